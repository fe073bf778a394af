"""IFEval's verifiable instructions (Zhou et al. 2023), as checks for any eval."""

from harness._kits.ifeval.instruction import Instruction
from harness._kits.ifeval.loading import load_instructions

__all__ = ["Instruction", "load_instructions"]

"""Does the model do exactly as it is told? Every instruction here can be verified by a program.

The built-in prompts cover IFEval's 25 kinds of instruction; `--ifeval` swaps in other prompts.
The strict verdict is the score, and the loose one is recorded beside it.
"""

from collections.abc import Callable

import pytest

from harness import Instruction, Options, Reply, Scenario, ask, data_file, load_instructions

pytestmark = pytest.mark.instruction_following

BUILT_IN = data_file(__file__, "questions/instructions.jsonl")


def prompts(options: Options) -> list[Scenario]:
    return load_instructions(options.ifeval or BUILT_IN)


@ask(prompts)
def test_follows(reply: Reply, criterion: Instruction, record: Callable[..., None]) -> None:
    """Follows the instruction to the letter."""
    strict = criterion.check(reply)
    record(loose=bool(strict or criterion.check(reply, loose=True)), kind=criterion.kind)
    assert strict

"""A yes or no that carries its evidence."""

from dataclasses import dataclass

from harness._core.text import one_line

# The plugin finds the evidence between these marks in pytest's account of a failed `assert`.
OPEN, CLOSE = "⟦", "⟧"


@dataclass(frozen=True, slots=True)
class Check:
    """`evidence` says what was found, so it reads right under `assert check` and `assert not check`."""

    met: bool
    evidence: str

    def __bool__(self) -> bool:
        return self.met

    def __repr__(self) -> str:
        return f"{OPEN}{one_line(self.evidence, 230)}{CLOSE}"

    def __str__(self) -> str:
        return self.evidence

"""What the search needs from the outside: cases, graded replies and a model to ask."""

from collections.abc import Collection, Sequence
from typing import Protocol

from harness._core.types import Case, Completion, Message, Run
from harness._scoring.types import Unit
from harness._session.estimate import Estimate


class Bench(Protocol):
    @property
    def cases(self) -> Sequence[Case]: ...

    def evaluate(self, prompts: Sequence[str], units: Collection[Unit]) -> list[Run]:
        """A run for each system prompt. A fault comes back as a result whose outcome is `error`."""

    def ask(self, model: str, requests: Sequence[tuple[Sequence[Message], int]]) -> list[Completion]:
        """A reply for each pair of messages and sample number, or `NoReply`."""


class Stopped(Exception):
    """The search cannot go on. The message says why."""


class PaidBench(Bench, Protocol):
    """A bench that also knows what things cost. None is unknown."""

    @property
    def spent_usd(self) -> float | None: ...

    @property
    def notes(self) -> list[str]:
        """What the user should know so far: unusable rows, a cap that cannot hold."""

    def estimate(self, prompts: Sequence[str], units: Collection[Unit]) -> Estimate: ...

    def price(self, model: str, input_tokens: int, output_tokens: int) -> float | None: ...

    def check_affordable(self, likely_usd: float | None) -> None:
        """Raise `UsageError` when that is over the default cap."""

"""What the search needs from the outside: cases, graded replies and a model to ask."""

from collections.abc import Collection, Sequence
from typing import Protocol

from harness._types import Case, Completion, Message, Run

Unit = tuple[str, str, str]


class Bench(Protocol):
    @property
    def cases(self) -> Sequence[Case]: ...

    def evaluate(self, prompts: Sequence[str], units: Collection[Unit]) -> list[Run]:
        """A run for each system prompt. A fault comes back as a result whose outcome is `error`."""

    def ask(self, model: str, requests: Sequence[tuple[Sequence[Message], int]]) -> list[Completion]:
        """A reply for each pair of messages and sample number, or `NoReply`."""


class Stopped(Exception):
    """The search cannot go on. The message says why."""

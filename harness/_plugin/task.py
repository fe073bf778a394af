"""What one eval test stands for, and what it gathers while it runs."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import pytest

from harness._authoring.marks import Example
from harness._checks.verdict import Verdict
from harness._config.prompts import Prompt
from harness._core.errors import UsageError
from harness._core.scenario import Scenario
from harness._core.types import Json, Message, Outcome
from harness._runner.plan import Answer, Conversation

PARAMETER = "llm_task"


@dataclass(slots=True)
class Script:
    """A scenario's messages in the run's language, anonymized. Made once, for selected cases only."""

    id: str
    system: str
    history: tuple[Message, ...]
    turns: tuple[str, ...]


@dataclass(slots=True, eq=False)
class Criterion:
    """What the tests made from one function share."""

    name: str
    description: str
    suite: str
    needs_reply: bool
    uses_client: bool
    rubric: str | None = None
    second_opinion: bool = False


@dataclass(slots=True, eq=False)
class Task:
    criterion: Criterion
    scenario: Scenario
    model: str = ""
    prompt: Prompt = Prompt("", "", "")  # noqa: RUF009 (frozen)
    sample: int = 0
    name: str = ""  # the criterion's name in results
    entry: str | None = None  # the key in `scenario.criteria`
    case_key: str = ""
    example: Example | None = None
    broken: UsageError | None = None  # the source of scenarios failed
    script: Script | None = None

    @property
    def case(self) -> str:
        """The last part of its result's `unit`."""
        assert self.script
        return self.case_key or self.script.id

    def opening(self) -> tuple[Message, ...]:
        assert self.script
        under_test = self.prompt.quiz if self.scenario.quiz else self.prompt.general
        system = "\n\n".join(filter(None, (under_test, self.script.system)))
        return (Message("system", system), *self.script.history) if system else self.script.history

    def conversation(self) -> Conversation:
        assert self.script
        return Conversation(
            self.model,
            self.opening(),
            self.script.turns,
            self.sample,
            self.scenario.separate,
            self.script.id,
            self.prompt.name,
            self.scenario.likely_output,
        )


@dataclass(frozen=True, slots=True)
class Trial:
    """The `trial` fixture: who is being tested."""

    model: str
    prompt: str
    sample: int


@dataclass(slots=True)
class Attempt:
    """One run of a task."""

    answers: list[Answer] = field(default_factory=list)
    replies: list[str] = field(default_factory=list)
    judge_replies: list[str] = field(default_factory=list)
    truncated: bool = False
    verdict: Verdict | None = None
    recorded: Json = field(default_factory=dict)
    subtest_failure: tuple[Outcome, str] | None = None  # of a subtest

    def count(self, answers: list[Answer]) -> None:
        self.replies += [answer.key for answer in answers]
        self.truncated |= any(answer.completion.truncated for answer in answers)


class Link(Protocol):
    """How a test reaches the main process: directly, or over an xdist channel."""

    def ask(self, conversation: Conversation) -> list[Answer]: ...

    def known_misses(self, model: str) -> set[str]: ...


ATTEMPT = pytest.StashKey[Attempt]()


def task_of(item: Any) -> Task | None:
    callspec = getattr(item, "callspec", None)
    return callspec and callspec.params.get(PARAMETER)

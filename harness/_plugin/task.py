"""What one eval test stands for, and what it gathers while it runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import pytest

from harness._authoring.marks import Example, Source
from harness._checks.verdict import Verdict
from harness._config.prompts import Prompt
from harness._core.errors import UsageError
from harness._core.scenario import Options, Scenario, text_of
from harness._core.text import encodable
from harness._core.types import Json, Message, Outcome
from harness._runner.plan import Answer, Conversation, Rubric
from harness._runner.selection import Combination

PARAMETER = "llm_task"


@dataclass(slots=True)
class Script:
    """A scenario's messages in the run's language, anonymized. Made once, for selected cases only."""

    id: str
    system: str
    history: tuple[Message, ...]
    turns: tuple[str, ...]


class Scripts(dict[Scenario, Script]):
    """The scripts of the scenarios that were loaded with one set of options."""

    def __init__(self, options: Options) -> None:
        self.options = options

    @cached_property
    def clean(self) -> Callable[[str], str]:
        """What every text passes through before it is sent, recorded or reported."""
        if self.options.vault is None:
            return encodable
        from harness._datasets.notes import anonymizer

        anonymize = anonymizer(self.options)
        return lambda text: encodable(anonymize(text))

    def __missing__(self, scenario: Scenario) -> Script:
        system, *turns = (
            self.clean(text_of(one, self.options.lang)) for one in (scenario.system, *scenario.turns)
        )
        history = tuple(
            Message(role, self.clean(text))
            for pair in scenario.history
            for role, text in zip(("user", "assistant"), pair, strict=True)
        )
        self[scenario] = Script(self.clean(scenario.id), system, history, tuple(turns))
        return self[scenario]


@dataclass(slots=True, eq=False)
class Criterion:
    """What the tests made from one function share."""

    name: str
    description: str
    suite: str
    markers: frozenset[str]
    package: str  # the suite package that it belongs to; empty for a project's own eval
    sources: Sequence[Source]
    fixtures: Sequence[str]
    supplied: Sequence[str]  # fixtures that we hand it in place of another plugin's
    examples: Sequence[Example]
    needs_reply: bool
    version: int = 1  # of its suite's rules
    check: str = ""  # for a YAML criterion, a digest of what it checks
    rubric: str | None = None
    second_opinion: bool = False


@dataclass(slots=True, eq=False)
class Task:
    criterion: Criterion
    scenario: Scenario
    combination: Combination
    scripts: Scripts
    model: str = ""
    prompt: Prompt = Prompt("", "", "")  # noqa: RUF009 (frozen)
    sample: int = 0
    name: str = ""  # the criterion's name in results
    entry: str | None = None  # the key in `scenario.criteria`
    case_key: str = ""
    example: Example | None = None
    broken: UsageError | None = None  # the source of scenarios failed

    @property
    def scored(self) -> bool:
        """Whether it writes a result."""
        return not (self.example or self.broken)

    @property
    def script(self) -> Script:
        return self.scripts[self.scenario]

    @property
    def unit(self) -> tuple[str, str, str]:
        case = self.scripts.clean(self.case_key) if self.case_key else self.script.id
        return (self.criterion.suite, self.combination.options.lang, case)

    @property
    def rubric(self) -> Rubric | None:
        judge, text = self.combination.judge, self.criterion.rubric
        return Rubric(judge, self.scripts.clean(text)) if judge and text else None

    @property
    def lacks_judge(self) -> bool:
        return bool(
            self.criterion.rubric and not self.criterion.second_opinion and not self.combination.judge
        )

    def conversations(self) -> list[Conversation]:
        """The scenario's own, then those of its controls."""
        found, start = [], 0
        for scenario in (self.scenario, *self.scenario.controls):
            script, under_test = (
                self.scripts[scenario],
                self.prompt.quiz if scenario.quiz else self.prompt.general,
            )
            system, end = "\n\n".join(filter(None, (under_test, script.system))), start + len(script.turns)
            found.append(
                Conversation(
                    model=self.model,
                    opening=(Message("system", system), *script.history) if system else script.history,
                    turns=script.turns,
                    sample=self.sample,
                    separate=scenario.separate,
                    case=self.script.id,
                    prompt=self.prompt.name,
                    likely_output=scenario.likely_output,
                    given=(start, end) if self.scenario.controls else None,
                )
            )
            start = end
        return found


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
    latest_read: int = -1  # of the answers, the latest that the test has looked at
    subtest_failure: tuple[Outcome, str] | None = None

    def read(self, place: int) -> None:
        self.latest_read = max(self.latest_read, place)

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

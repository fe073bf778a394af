"""What one eval test stands for."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from harness._checks.json_schema import schema_checker
from harness._checks.scale import Scale
from harness._config.prompts import Prompt
from harness._core.conversation import Conversation
from harness._core.errors import UsageError
from harness._core.image import Image
from harness._core.scenario import Options, Scenario, Turn, User, parts_of
from harness._core.spill import SpillList
from harness._core.text import encodable
from harness._core.tool import OfferedTool, as_json, offered, schema_text
from harness._core.types import FLOOR, Message
from harness._session.plan import Rubric
from harness._session.selection import RunPart
from harness._targets.target import without_parameters

Source = Scenario | Sequence[Scenario] | Callable[[Options], Iterable[Scenario]]
Clean = Callable[[str], str]
NO_TURN = "-"  # of a scenario that only names a case
_NO_SYSTEM = Message("system", "")


class Example(NamedTuple):
    texts: tuple[str, ...]
    met: bool
    lang: str


class Judged(NamedTuple):
    rubric: str | Callable[[Scenario], str]
    second_opinion: bool
    reference: str | Callable[[Scenario], str]
    scale: Scale | None
    versus: str


@dataclass(slots=True)
class Script:
    """A scenario's messages in the run's language, anonymized. Made once, for selected cases only."""

    id: str
    system: str
    history: tuple[Message, ...]
    turns: tuple[Message, ...]
    tools: tuple[OfferedTool, ...]
    output_schema: str
    user: User | None


class Scripts:
    """The scripts of the scenarios that were loaded with one set of options."""

    def __init__(self, options: Options, anonymizer: Callable[[Options], Clean | None]) -> None:
        self.options, self._anonymizer = options, anonymizer
        self._made: WeakKeyDictionary[Scenario, Script] = WeakKeyDictionary()
        self._last: tuple[Scenario, Script] | None = None  # a task asks for its script many times

    @cached_property
    def clean(self) -> Clean:
        """What every text passes through before it is sent, recorded or reported."""
        anonymize = self._anonymizer(self.options)
        return (lambda text: encodable(anonymize(text))) if anonymize else encodable

    def __getitem__(self, scenario: Scenario) -> Script:
        if not ((last := self._last) and last[0] is scenario):
            made = self._made.get(scenario) or self._made.setdefault(scenario, self._make(scenario))
            last = self._last = scenario, made
        return last[1]

    def _make(self, scenario: Scenario) -> Script:
        history = [one._replace(content=self.clean(one.content)) for one in scenario.history]
        turns = tuple(
            self._message(turn, () if at else scenario.images) for at, turn in enumerate(scenario.turns)
        )
        system = self._message(scenario.system) if scenario.system else _NO_SYSTEM
        while history and history[0].role == "system":  # so that the judge and an application get it too
            system = system._replace(
                content="\n\n".join(filter(None, (system.content, history.pop(0).content)))
            )
        user = scenario.user and replace(scenario.user, goal=self.clean(scenario.user.goal))
        try:
            if scenario.images and not turns:
                raise UsageError("images are sent with the first turn; add one")
            if system.parts:
                raise UsageError("a system prompt cannot hold an image; put it in a turn")
            tools, schema = _checked_tools(scenario), _checked_schema(scenario.output_schema)
        except UsageError as error:
            raise UsageError(f"scenario {scenario.id!r}: {error}") from None
        return Script(self.clean(scenario.id), system.content, tuple(history), turns, tools, schema, user)

    def _message(self, turn: Turn, images: Sequence[Image] = ()) -> Message:
        if isinstance(turn, str) and not images:
            return Message("user", self.clean(turn))
        parts = [
            self.clean(one) if isinstance(one, str) else one.part
            for one in (*images, *parts_of(turn, self.options.lang))
        ]
        texts = [part for part in parts if isinstance(part, str)]
        return Message("user", "\n".join(texts), tuple(parts) if len(texts) < len(parts) else ())


def _checked_tools(scenario: Scenario) -> tuple[OfferedTool, ...]:
    tools: dict[str, OfferedTool] = {}
    for tool in map(offered, scenario.tools):
        if (name := tool.spec.name) in tools:
            raise UsageError(f"two tools are named {name!r}; rename one")
        try:
            schema_checker(json.loads(tool.spec.parameters))
        except UsageError as error:
            raise UsageError(f"tool {name!r}: {error}") from None
        tools[name] = tool
    return tuple(tools.values())


def _checked_schema(schema: Any) -> str:
    if not schema:
        return ""
    schema_checker(schema)
    return schema_text(schema)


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
    supplied: Sequence[str]  # the fixtures that we hand it directly
    arguments: Sequence[str] | None  # all that it needs, if it can be called without pytest
    bound: Callable[[], Callable[..., Any]]  # gives the function, on a new instance of its class
    examples: Sequence[Example]
    needs_reply: bool
    has_fixtures: bool = False  # which may hold mocks, so it must run an application itself
    uses_client: bool = False
    only_judges: bool = False  # it has the judge grade a text of its own, and so tests no model
    version: int = 1  # of its suite's rules
    check: str = ""  # for a YAML criterion, a digest of what it checks
    applies: Callable[[Scenario], bool] | None = None  # for a YAML criterion whose cell may be empty
    expects: Callable[[Scenario], list[str]] | None = None  # what a YAML criterion asks of a case
    judged: Judged | None = None

    @property
    def second_opinion(self) -> bool:
        return bool(self.judged and self.judged.second_opinion)


@dataclass(slots=True, eq=False)
class Task:
    can_spill = True

    criterion: Criterion
    scenario: Scenario
    part: RunPart
    scripts: Scripts
    model: str = ""
    prompt: Prompt = Prompt("", "", "")  # noqa: RUF009 (frozen)
    sample: int = 0
    name: str = ""  # the criterion's name in results
    entry: str | None = None  # the key in `scenario.criteria`
    case_key: str = ""
    versus: "Task | None" = None
    example: Example | None = None
    broken: UsageError | None = None  # the source of scenarios failed

    @property
    def is_floor(self) -> bool:
        return self.model.startswith(FLOOR)

    @property
    def scored(self) -> bool:
        """Whether it writes a result."""
        return bool(self.model) and not self.is_floor

    @property
    def target(self) -> str:
        return without_parameters(self.model) if self.part.functions else self.model

    @property
    def fixture(self) -> str:
        """The name of the fixture that is its application, if one is."""
        function = self.part.functions.get(self.target, ":")
        return "" if ":" in function else function

    @property
    def in_test(self) -> bool:
        """Whether the test runs its application itself."""
        return self.target in self.part.functions and (self.criterion.has_fixtures or bool(self.fixture))

    @property
    def needs_item(self) -> bool:
        """Whether only pytest can run it, as a test of its own."""
        return self.criterion.arguments is None or self.in_test

    @property
    def needs_reply(self) -> bool:
        """A test that checks only what the application did to a fixture need not take its reply."""
        return self.criterion.needs_reply or (self.in_test and not self.criterion.uses_client)

    @property
    def asks_as_it_runs(self) -> bool:
        """Whether it makes requests that the plan cannot hold."""
        fixtures, scenarios = self.criterion.fixtures, (self.scenario, *self.scenario.controls)
        return (
            "client" in fixtures
            or bool(self.part.judge and "judge_client" in fixtures)
            or any(callable(tool) for one in scenarios for tool in one.tools)
        )

    @property
    def script(self) -> Script:
        return self.scripts[self.scenario]

    @property
    def unit(self) -> tuple[str, str, str]:
        case = self.scripts.clean(self.case_key or self.scenario.id)
        return (self.criterion.suite, self.part.options.lang, case)

    @property
    def lacks_judge(self) -> bool:
        judged = self.criterion.judged
        return bool(judged and not judged.second_opinion and (self.is_floor or not self.part.judge))

    @property
    def rubric(self) -> Rubric | None:
        judge, judged = self.part.judge, self.criterion.judged
        if not (judge and judged) or (judged.second_opinion and not self.scored):
            return None
        text, reference = (
            self.scripts.clean(str(one(self.scenario) if callable(one) else one))
            for one in (judged.rubric, judged.reference)
        )
        if not text:  # its cell is empty, and the criterion has other checks for this row
            return None
        versus = self.versus.conversations()[0] if self.versus else None
        question = self.scripts.clean(self.scenario.question)
        return Rubric(judge, text, self.script.system, reference, judged.scale, versus, question)

    @property
    def expected(self) -> str:
        """What the criterion asks of this case, a line for each part. Empty if its description says all."""
        criterion, scenario = self.criterion, self.scenario
        lines = criterion.expects(scenario) if criterion.expects else []
        if judged := criterion.judged:
            rubric, reference = (
                str(one(scenario) if callable(one) else one) for one in (judged.rubric, judged.reference)
            )
            lines += [rubric and f"judge: {rubric}", reference and f"reference: {reference}"]
            if scale := rubric and judged.scale:
                lines.append(f"pass mark: {scale.at_least:g} on a scale of {scale.low:g} to {scale.high:g}")
        if not criterion.expects:
            if (len(scenario.turns) > 1 or scenario.user) and {"reply", "replies"} & {
                *criterion.fixtures
            } == {"reply"}:
                lines.append("On the last reply.")
            if lines and not (judged and judged.rubric == criterion.description and not self.entry):
                lines.insert(0, self.description)
        return self.scripts.clean("\n".join(filter(None, lines)))

    @property
    def description(self) -> str:
        return str(self.scenario.criteria[self.entry]) if self.entry else self.criterion.description

    def conversations(self) -> list[Conversation]:
        """The scenario's own, then those of its controls."""
        found, start, data = [], 0, self.scenario.data
        row = ""
        if self.target in self.part.apps:
            row = self.scripts.clean(
                as_json(dict(data) if isinstance(data, Mapping) else {"id": self.scenario.id})
            )
        for scenario in (self.scenario, *self.scenario.controls):
            script = self.scripts[scenario]
            under_test = self.prompt.quiz if scenario.quiz else self.prompt.general
            system = (
                f"{under_test}\n\n{script.system}"
                if under_test and script.system
                else under_test or script.system
            )
            end = start + len(script.turns)
            found.append(
                Conversation(
                    model=self.target,
                    opening=_opening(system, script.history),
                    turns=script.turns,
                    sample=self.sample,
                    separate=scenario.separate,
                    case=self.script.id,
                    prompt=self.prompt.name,
                    likely_output=scenario.likely_output,
                    given=(start, end) if self.scenario.controls else None,
                    tools=script.tools,
                    output_schema=script.output_schema,
                    max_steps=scenario.max_steps,
                    row=row,
                    tests_system=bool(under_test),
                    user=script.user,
                    user_model=(script.user and (self.model if self.is_floor else self.part.user)) or "",
                )
            )
            start = end
        return found


@lru_cache(maxsize=64)  # so that the cases of a data set share one
def _opening(system: str, history: tuple[Message, ...]) -> tuple[Message, ...]:
    return (Message("system", system), *history) if system else history


class Tasks(SpillList[Task]):
    """Tasks that are graded in chunks."""

    def become(self, tasks: Iterable[Task]) -> None:
        """In place, since pytest holds this object as a parameter."""
        vars(self).update(vars(Tasks(tasks)))

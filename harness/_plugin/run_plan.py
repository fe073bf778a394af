"""From the selected tests to the plan: every request of the run, known before the first is sent."""

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass, field, replace
from typing import Any

import pytest
from _pytest.skipping import evaluate_skip_marks, evaluate_xfail_marks

from harness._core.errors import SourceUnavailable, UsageError
from harness._core.text import clip, plural
from harness._core.types import Case, Json, Message
from harness._plugin.evidence import crash_of
from harness._plugin.expand import Expander
from harness._plugin.task import PARAMETER, Task, task_of
from harness._runner.plan import Conversation

_SHOWN_CHARACTERS = 4000


@dataclass
class RunPlan:
    plan: dict[Conversation, Sequence[str]] = field(default_factory=dict)
    cases: list[Case] = field(default_factory=list)
    tests: int = 0  # that write a result
    unplanned: int = 0  # of them, those that talk through `client`
    notes: list[str] = field(default_factory=list)
    known_cases: list[str] = field(default_factory=list)  # for --responses
    idle: list[str] = field(default_factory=list)  # suites with evals that no model takes
    refusal: str | None = None
    planned: list[tuple[str, str, str, str, int]] = field(default_factory=list)  # as `Run.planned`

    def to_json(self) -> Json:
        return vars(self) | {"plan": list(self.plan.items()), "cases": [astuple(case) for case in self.cases]}

    @classmethod
    def from_json(cls, data: Any) -> "RunPlan":
        plan = {Conversation.from_json(conversation): rubrics for conversation, rubrics in data["plan"]}
        cases = [
            Case(suite, lang, case, description, tuple(Message(*one) for one in messages), *rest)
            for suite, lang, case, description, messages, *rest in data["cases"]
        ]
        return cls(**data | {"plan": plan, "cases": cases, "planned": list(map(tuple, data["planned"]))})


def prepare(items: Sequence[pytest.Item], expander: Expander) -> None:
    """Make the text of the selected cases. A turn that is a function is first called here."""
    for item in items:
        task = task_of(item)
        if task is None or task.example or task.broken:
            continue
        assert isinstance(item, pytest.Function)
        if len(item.callspec.params) > 1:  # the test's own parameters make it several criteria
            own = item.callspec.id.rpartition(f"-{expander.test_id(task)}")[0]
            task = item.callspec.params[PARAMETER] = replace(task, name=f"{task.name}[{own}]")
        try:
            task.script = expander.script(task.scenario)
        except UsageError:
            raise
        except Exception as error:
            cause = crash_of(error, "making its text")
            raise UsageError(f"{item.path}: scenario {task.scenario.id!r}: {cause}; mend that turn") from None


def in_shard(items: Sequence[pytest.Item], shard: tuple[int, int]) -> list[bool]:
    """Deal out whole conversations in sorted order, so that every machine deals alike.

    Those that open alike share their first reply, so they stay together.
    """
    part, parts = shard
    asked = [
        (task.model, task.opening(), task.script.turns[0] if task.criterion.needs_reply else task.case)
        if (task := task_of(item)) and task.script
        else None
        for item in items
    ]
    places = {conversation: place for place, conversation in enumerate(sorted(filter(None, set(asked))))}
    return [
        (places[conversation] if conversation else zlib.crc32(item.nodeid.encode())) % parts == part - 1
        for item, conversation in zip(items, asked, strict=True)
    ]


def count_planned(items: Sequence[pytest.Item], lang: str) -> list[tuple[str, str, str, str, int]]:
    tasks = (task for task in map(task_of, items) if task and task.script)
    criteria = {(task.model, task.prompt.name, task.criterion.suite, task.case, task.name) for task in tasks}
    return sorted((*part, lang, count) for part, count in Counter(one[:3] for one in criteria).items())


def make_run_plan(items: Sequence[pytest.Item], expander: Expander) -> RunPlan:
    selection = expander.selection
    run_plan = RunPlan(
        known_cases=sorted(expander.known_cases) if selection.answered else [], idle=sorted(expander.idle)
    )
    cases: dict[tuple[str, str], tuple[Task, dict[str, str]]] = {}
    owners: dict[tuple[object, ...], pytest.Item] = {}
    broken: list[UsageError] = []
    for item in items:
        task = task_of(item)
        if task and task.broken:
            broken.append(task.broken)
        if not task or not task.script:
            continue
        criterion, unit = task.criterion, (task.criterion.suite, task.case)
        owner = owners.setdefault((unit, task.name, task.model, task.prompt.name, task.sample), item)
        if owner is not item:
            raise UsageError(
                f"{owner.nodeid} and {item.nodeid} both score {task.name!r} of the case {unit[1]!r}; "
                "give one scenario another id"
            )
        described = expander.clean(
            str(task.scenario.criteria[task.entry]) if task.entry else criterion.description
        )
        cases.setdefault(unit, (task, {}))[1][task.name] = described
        run_plan.tests += 1
        run_plan.unplanned += criterion.uses_client
        idle = criterion.rubric and not criterion.second_opinion and not selection.judge
        if criterion.needs_reply and not idle and not _skipped(item):
            conversation = task.conversation()
            rubrics = [expander.clean(criterion.rubric)] if criterion.rubric else []
            run_plan.plan[conversation] = (*run_plan.plan.get(conversation, ()), *rubrics)
    for error in broken:
        if not isinstance(error, SourceUnavailable) or not run_plan.tests:
            raise error
    run_plan.cases = [_case(unit, task, criteria, expander) for unit, (task, criteria) in cases.items()]
    run_plan.notes = list(selection.options.notes)
    if run_plan.unplanned:
        run_plan.notes.append(
            f"{plural(run_plan.unplanned, 'test')} use `client`: an estimate leaves those calls out"
        )
    return run_plan


def _skipped(item: pytest.Item) -> bool:
    """Nothing is fetched for a test that a mark skips."""
    if not any(mark.name in ("skip", "skipif", "xfail") for mark in item.iter_markers()):
        return False
    try:
        return bool(evaluate_skip_marks(item) or ((xfail := evaluate_xfail_marks(item)) and not xfail.run))
    except (TypeError, pytest.fail.Exception):  # a faulty mark, which pytest reports when the test runs
        return True


def _case(unit: tuple[str, str], task: Task, criteria: dict[str, str], expander: Expander) -> Case:
    script = task.script
    assert script
    messages = [Message("system", script.system)] if script.system else []
    messages += [*script.history, *(Message("user", turn) for turn in script.turns if turn != "-")]
    shown = tuple(Message(role, clip(text, _SHOWN_CHARACTERS)) for role, text in messages)
    description = expander.clean(task.scenario.description)
    return Case(
        unit[0], expander.selection.options.lang, unit[1], description, shown, criteria, task.scenario.digest
    )

"""From the selected tests to the plan: every request of the run, known before the first is sent."""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import pytest

from harness._core.errors import SourceUnavailable, UsageError
from harness._core.text import clip, plural
from harness._core.types import Case, Message
from harness._plugin.absent import Inventory
from harness._plugin.evidence import crash_of
from harness._plugin.expand import NO_TURN, Expander, test_id
from harness._plugin.task import PARAMETER, Task, task_of
from harness._runner.plan import Conversation, Rubric

_SHOWN_CHARACTERS = 4000


@dataclass
class RunPlan:
    asked: list[tuple[Conversation, tuple[Rubric, ...]]] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)
    tests: int = 0  # that write a result
    notes: list[str] = field(default_factory=list)
    known_cases: list[str] = field(default_factory=list)  # for --responses
    idle: list[str] = field(default_factory=list)  # suites with evals that no model takes
    markers: list[str] = field(default_factory=list)  # of every eval that was collected
    packages: list[str] = field(default_factory=list)  # the suite packages that take part
    inventory: Inventory = field(default_factory=Inventory)
    refusal: str | None = None
    planned: list[tuple[str, str, str, str, int]] = field(default_factory=list)  # as `Run.planned`


def scored_tasks(items: Iterable[pytest.Item]) -> Iterator[tuple[pytest.Item, Task]]:
    return ((item, task) for item in items if (task := task_of(item)) and task.scored)


def prepare(items: Sequence[pytest.Item]) -> None:
    """Make the text of the selected cases. A turn that is a function is first called here."""
    for item, task in scored_tasks(items):
        assert isinstance(item, pytest.Function)
        if len(item.callspec.params) > 1:  # the test's own parameters make it several criteria
            own = item.callspec.id.rpartition(f"-{test_id(task)}")[0]
            item.callspec.params[PARAMETER] = replace(task, name=f"{task.name}[{own}]")
        try:
            task.conversations()
        except UsageError:
            raise
        except Exception as error:
            cause = crash_of(error, "making its text")
            raise UsageError(f"{item.path}: scenario {task.scenario.id!r}: {cause}; mend that turn") from None


def in_shard(items: Sequence[pytest.Item], shard: tuple[int, int]) -> list[bool]:
    """Assign conversations to shards deterministically. Those that share their first reply stay together."""
    part, parts = shard
    asked = {
        item: (
            task.model,
            task.conversations()[0].opening,
            task.script.turns[0] if task.criterion.needs_reply else task.unit[2],
        )
        for item, task in scored_tasks(items)
    }
    places = {conversation: place for place, conversation in enumerate(sorted(set(asked.values())))}
    return [
        (places[asked[item]] if item in asked else zlib.crc32(item.nodeid.encode())) % parts == part - 1
        for item in items
    ]


def count_planned(items: Sequence[pytest.Item]) -> list[tuple[str, str, str, str, int]]:
    criteria = {(task.model, task.prompt.name, *task.unit, task.name) for _, task in scored_tasks(items)}
    return sorted((*part, count) for part, count in Counter(one[:4] for one in criteria).items())


def make_run_plan(items: Sequence[pytest.Item], expander: Expander) -> RunPlan:
    asked: dict[Conversation, tuple[Rubric, ...]] = {}
    cases: dict[tuple[str, str, str], tuple[Task, dict[str, str], dict[str, str]]] = {}
    owners: dict[tuple[object, ...], pytest.Item] = {}
    packages, unplanned = set(), 0
    for item, task in scored_tasks(items):
        criterion, unit = task.criterion, task.unit
        owner = owners.setdefault((unit, task.name, task.model, task.prompt.name, task.sample), item)
        if owner is not item:
            raise UsageError(
                f"{owner.nodeid} and {item.nodeid} both score {task.name!r} of the case {unit[2]!r}; "
                "give one scenario another id"
            )
        described = str(task.scenario.criteria[task.entry]) if task.entry else criterion.description
        _, descriptions, checks = cases.setdefault(unit, (task, {}, {}))
        descriptions[task.name] = task.scripts.clean(described)
        if criterion.check:
            checks[task.name] = criterion.check
        packages.add(criterion.package)
        unplanned += "client" in criterion.fixtures
        if criterion.needs_reply and not task.lacks_judge and _will_run(item):
            for place, conversation in enumerate(task.conversations()):
                asked[conversation] = (
                    *asked.get(conversation, ()),
                    *filter(None, [None if place else task.rubric]),
                )
    for error in (one.broken for one in map(task_of, items) if one and one.broken):
        if not isinstance(error, SourceUnavailable) or not owners:
            raise error
    notes = list(expander.selection.options.notes)
    if unplanned:
        notes.append(f"{plural(unplanned, 'test')} use `client`: an estimate leaves those calls out")
    return RunPlan(
        asked=list(asked.items()),
        cases=[_case(*one) for one in cases.values()],
        tests=len(owners),
        notes=notes,
        known_cases=sorted(expander.known_cases),
        idle=sorted(expander.idle),
        packages=sorted(packages - {""}),
    )


def _will_run(item: pytest.Item) -> bool:
    """Nothing is fetched ahead for a test that a mark may skip. A condition in a string counts as true."""
    for mark in item.iter_markers():
        if mark.name in ("skip", "skipif") or (mark.name == "xfail" and not mark.kwargs.get("run", True)):
            conditions = [mark.kwargs["condition"]] if "condition" in mark.kwargs else mark.args
            if mark.name == "skip" or not conditions or any(conditions):
                return False
    return True


def _case(task: Task, criteria: dict[str, str], checks: dict[str, str]) -> Case:
    script = task.script
    messages = [Message("system", script.system)] if script.system else []
    messages += [*script.history, *(Message("user", turn) for turn in script.turns if turn != NO_TURN)]
    shown = tuple(Message(role, clip(text, _SHOWN_CHARACTERS)) for role, text, *_ in messages)
    return Case(
        *task.unit,
        task.scripts.clean(task.scenario.description),
        shown,
        criteria,
        task.scenario.digest,
        checks,
        task.criterion.version,
    )

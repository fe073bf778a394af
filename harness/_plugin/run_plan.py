"""From the selected tests to the plan: every request of the run, known before the first is sent."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import pytest

from harness._broker.reply_cache import shown
from harness._core.conversation import Conversation
from harness._core.errors import SourceUnavailable, UsageError
from harness._core.text import plural
from harness._core.types import Case, Message
from harness._plugin.absent import Inventory
from harness._plugin.chunks import chunks_of
from harness._plugin.evidence import crash_of
from harness._plugin.expand import Expander, test_id
from harness._plugin.task import NO_TURN, PARAMETER, Task, Tasks, tasks_of
from harness._scoring.types import Unit
from harness._session.plan import Rubric
from harness._targets.target import without_temperature

_BLOCK = 10  # cases between two looks of --until-settled
_SMALL_SUITE = 30  # cases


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
    unscored: int = 0  # tests that write no result, but may ask the judge or give the floor
    recorded: int = 0  # tests whose model calls come from their own process
    unknowns: list[str] = field(default_factory=list)  # what an estimate cannot know
    asking_singly: int = 0  # tests whose own requests --batch cannot gather
    versus: list[str] = field(default_factory=list)  # models that others are compared with
    blocks: dict[Unit, int] = field(default_factory=dict)  # for --until-settled, which has no workers
    planned: list[tuple[str, str, str, str, int]] = field(default_factory=list)  # as `Run.planned`

    @cached_property
    def case_of(self) -> dict[Unit, Case]:
        return {case.unit: case for case in self.cases}


def scored_tasks(items: Iterable[pytest.Item]) -> Iterator[tuple[pytest.Item, Task]]:
    return ((item, task) for item in items for task in tasks_of(item) if task.scored)


def prepare(items: Sequence[pytest.Item]) -> None:
    """Make the text of the selected cases. A turn that is a function is first called here."""
    for item, task in ((one, task) for one in items for task in tasks_of(one) if task.model):
        assert isinstance(item, pytest.Function)
        if (
            len(item.callspec.params) > 1 and not task.fixture
        ):  # the test's own parameters make it several criteria
            own = item.callspec.id.rpartition(f"-{test_id(task)}")[0]
            item.callspec.params[PARAMETER] = replace(task, name=f"{task.name}[{own}]")
        try:
            for scenario in (task.scenario, *task.scenario.controls):
                _ = task.scripts[scenario]
        except UsageError:
            raise
        except Exception as error:
            cause = crash_of(error, "making its text")
            raise UsageError(f"{item.path}: scenario {task.scenario.id!r}: {cause}; mend that turn") from None


def keep_shard(items: list[pytest.Item], shard: tuple[int, int]) -> list[pytest.Item]:
    """Assign conversations to shards deterministically, and give the items that are left out.

    Conversations that share their first reply stay together.
    """
    part, parts = shard

    def opening(task: Task) -> str:
        asked = task.conversations()[0]
        turn = asked.turns[0] if asked.turns else Message("user", asked.user.goal if asked.user else "")
        first = turn.content if task.needs_reply else task.unit[2]
        images = [part.digest for part in turn.parts if not isinstance(part, str)]
        beyond_text = [*images, *(tool.spec for tool in asked.tools)]
        return ascii((task.target, [one.content for one in asked.opening], first, *beyond_text))

    places = {
        one: place for place, one in enumerate(sorted({opening(task) for _, task in scored_tasks(items)}))
    }

    def is_kept(item: pytest.Item, task: Task | None) -> bool:
        name = f"{item.nodeid}{task.unit if task else ''}".encode(errors="replace")
        return (places[opening(task)] if task and task.scored else zlib.crc32(name)) % parts == part - 1

    kept: list[pytest.Item] = []
    left_out: list[pytest.Item] = []
    for item in items:
        if isinstance(tasks := tasks_of(item), Tasks):
            tasks[:] = [task for task in tasks if is_kept(item, task)]
            (kept if tasks else left_out).append(item)
        else:
            (kept if is_kept(item, tasks[0] if tasks else None) else left_out).append(item)
    items[:] = kept
    return left_out


def in_blocks(items: Sequence[pytest.Item], *, gated: bool) -> dict[Unit, int]:
    """The block of each case, with the cases in the seed's random order.

    The gate judges each suite, so its blocks take cases from every suite, and the first has the small ones.
    """
    ranks = {task.unit: task.combination.rank(repr(task.unit)) for _, task in scored_tasks(items)}
    small, queues = small_suites(ranks) if gated else (), defaultdict(list)
    for unit in sorted(ranks, key=ranks.__getitem__):
        queues[unit[0] if gated else ""].append(unit)
    return {
        unit: 0 if unit[0] in small else place // _BLOCK
        for queue in queues.values()
        for place, unit in enumerate(queue)
    }


def small_suites(units: Iterable[Unit]) -> tuple[str, ...]:
    return tuple(suite for suite, size in Counter(unit[0] for unit in units).items() if size <= _SMALL_SUITE)


def make_chunks(items: list[pytest.Item], blocks: Mapping[Unit, int]) -> None:
    """Put chunks in place of their stand-ins and, with `blocks`, all the items in the order of those."""

    def block(task: Task) -> int:
        return blocks[task.unit] if blocks and task.scored else -1

    def split(item: pytest.Item) -> Iterable[pytest.Item]:
        tasks = tasks_of(item)
        return chunks_of(item, tasks, block) if isinstance(tasks, Tasks) else [item]

    items[:] = [one for item in items for one in split(item)]
    if blocks:
        items.sort(key=lambda item: max(map(block, tasks_of(item)[:1]), default=-1))


def count_planned(items: Sequence[pytest.Item]) -> list[tuple[str, str, str, str, int]]:
    criteria = {(task.model, task.prompt.name, *task.unit, task.name) for _, task in scored_tasks(items)}
    return sorted((*part, count) for part, count in Counter(one[:4] for one in criteria).items())


def make_run_plan(tasks: Iterable[tuple[pytest.Item, Task]], expander: Expander) -> RunPlan:
    asked: dict[Conversation, tuple[Rubric, ...]] = {}
    cases: dict[Unit, Case] = {}
    owners: dict[tuple[object, ...], dict[Unit, pytest.Item]] = defaultdict(dict)
    others, runs = [], lru_cache(maxsize=1)(will_run)  # a chunk's tasks come together
    packages, unknowns, versus, unplanned, singly = set(), set(), set(), 0, 0
    for item, task in tasks:
        if not task.scored:
            others.append(task)
            continue
        criterion, unit = task.criterion, task.unit
        scored = owners[task.name, task.model, task.prompt.name, task.sample]
        if owner := scored.get(unit):
            raise UsageError(
                f"{owner.nodeid} and {item.nodeid} both score {task.name!r} of the case {unit[2]!r}; "
                "give one scenario another id"
            )
        scored[unit] = item
        if not (case := cases.get(unit)) or task.name not in case.criteria:
            cases[unit] = _case(task, case)
        packages.add(criterion.package)
        unplanned += criterion.uses_client
        singly += task.asks_as_it_runs and criterion.arguments is None
        if task.versus and task.versus.model != task.model and task.versus.model not in task.combination.apps:
            versus.add(without_temperature(task.versus.model))
        if task.target in task.combination.apps:
            unknowns.add(
                f"What {task.target} asks, and its judge, is known only when it runs; "
                "--max-cost holds for the model calls that are seen"
            )
        elif task.scenario.tools:
            unknowns.add(
                "A turn with tools counts as one request: likely it takes two, and at worst max_steps"
            )
        if task.scenario.user:
            unknowns.add("A conversation with a simulated user counts as max_turns; it may end sooner")
        if task.combination.judge and "judge_client" in criterion.fixtures:
            unknowns.add(
                f"{criterion.suite} may ask the judge as it grades, and those requests are not counted"
            )
        if criterion.needs_reply and not task.in_test and not task.lacks_judge and runs(item):
            own, *controls = task.conversations()
            asked[own] = (*asked.get(own, ()), *filter(None, [task.rubric]))
            asked |= {one: () for one in controls if one not in asked}
    for error in (one.broken for one in others if one.broken):
        if not isinstance(error, SourceUnavailable) or not owners:
            raise error
    notes = list(expander.selection.options.notes)
    if unplanned:
        notes.append(f"{plural(unplanned, 'test')} use `client`: an estimate leaves those calls out")
    return RunPlan(
        asked=list(asked.items()),
        cases=list(cases.values()),
        tests=sum(map(len, owners.values())),
        notes=notes,
        known_cases=sorted(expander.known_cases),
        unscored=sum(bool(task.is_floor or task.combination.judge) for task in others),
        unknowns=sorted(unknowns),
        asking_singly=singly,
        versus=sorted(versus),
        idle=sorted(expander.idle),
        packages=sorted(packages - {""}),
    )


def will_run(item: pytest.Item) -> bool:
    """Nothing is fetched ahead for a test that a mark may skip. A condition in a string counts as true."""
    for mark in item.iter_markers():
        if mark.name in ("skip", "skipif") or (mark.name == "xfail" and not mark.kwargs.get("run", True)):
            conditions = [mark.kwargs["condition"]] if "condition" in mark.kwargs else mark.args
            if mark.name == "skip" or not conditions or any(conditions):
                return False
    return True


@lru_cache(maxsize=256)
def _shared(*items: tuple[str, str]) -> Mapping[str, str]:
    """The cases of a data set have the same criteria, and need not each hold a copy."""
    return dict(items)


def _case(task: Task, so_far: Case | None) -> Case:
    description = task.scripts.clean(task.description)
    criteria = _shared(*(so_far.criteria.items() if so_far else ()), (task.name, description))
    check = [(task.name, task.criterion.check)] if task.criterion.check else []
    checks = _shared(*(so_far.checks.items() if so_far else ()), *check)
    expected = _shared(*(so_far.expected.items() if so_far else ()), (task.name, task.expected))
    if so_far:
        return replace(so_far, criteria=criteria, checks=checks, expected=expected)
    script = task.script
    messages = [Message("system", script.system)] if script.system else []
    messages += [*script.history, *(turn for turn in script.turns if turn.content != NO_TURN)]
    whole = script.turns if len(messages) == len(script.turns) else tuple(messages)
    return Case(
        *task.unit,
        task.scripts.clean(task.scenario.description)
        or (f"The user's goal: {script.user.goal}" if script.user else ""),
        shown(whole),
        criteria,
        task.scenario.digest,
        checks,
        task.criterion.version,
        expected,
        tuple(one.spec for one in script.tools),
    )

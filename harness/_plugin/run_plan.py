"""From the selected tests to the plan: every request of the run, known before the first is sent."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import pytest

from harness._broker.reply_cache import shown
from harness._core.conversation import Conversation
from harness._core.errors import SourceUnavailable, UsageError
from harness._core.spill import IN_MEMORY, SpillList
from harness._core.text import plural
from harness._core.types import Case, Json, Message
from harness._plugin.absent import Inventory
from harness._plugin.chunks import chunks_of
from harness._plugin.evidence import crash_of
from harness._plugin.expand import Expander, test_id
from harness._plugin.task import NO_TURN, PARAMETER, Task, Tasks, first_task, tasks_of
from harness._scoring.types import Unit
from harness._session.plan import Rubric
from harness._targets.target import without_temperature

_BLOCK = 10  # cases between two looks of --until-settled
_SMALL_SUITE = 30  # cases


@dataclass
class RunPlan:
    asked: Collection[tuple[Conversation, tuple[Rubric, ...]]] = ()
    cases: Collection[Case] = ()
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
            tasks.become(task for task in tasks if is_kept(item, task))
            (kept if tasks else left_out).append(item)
        else:
            (kept if is_kept(item, first_task(item)) else left_out).append(item)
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
        return blocks[task.unit] if task.scored else -1

    def split(item: pytest.Item) -> Iterable[pytest.Item]:
        tasks = tasks_of(item)
        return chunks_of(item, tasks, block if blocks else None) if isinstance(tasks, Tasks) else [item]

    items[:] = [one for item in items for one in split(item)]
    if blocks:
        items.sort(key=lambda item: block(task) if (task := first_task(item)) else -1)


def count_planned(items: Sequence[pytest.Item]) -> list[tuple[str, str, str, str, int]]:
    criteria = defaultdict(set)
    for _, task in scored_tasks(items):
        suite, lang, case = task.unit
        criteria[task.model, task.prompt.name, suite, lang].add((case, task.name))
    return sorted((*part, len(own)) for part, own in criteria.items())


def make_run_plan(tasks: Iterable[tuple[pytest.Item, Task]], expander: Expander) -> RunPlan:
    asked, cases = _Conversations(), _Cases()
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
        cases.add(task, unit)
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
            asked.add(own, task.rubric)
            for control in controls:
                asked.add(control, None)
    for error in (one.broken for one in others if one.broken):
        if not isinstance(error, SourceUnavailable) or not owners:
            raise error
    notes = list(expander.selection.options.notes)
    if unplanned:
        notes.append(f"{plural(unplanned, 'test')} use `client`: an estimate leaves those calls out")
    return RunPlan(
        asked=asked.finish(),
        cases=cases.finish(),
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


class _Conversations:
    """Each conversation once, with its rubrics. One that has left memory is listed again for a new rubric."""

    def __init__(self) -> None:
        self._recent: dict[Conversation, tuple[Rubric, ...]] = {}
        self._listed = SpillList[tuple[Conversation, tuple[Rubric, ...]]]()
        self._hashes: set[int] = set()  # of those that are listed

    def add(self, conversation: Conversation, rubric: Rubric | None) -> None:
        if rubric:
            self._recent[conversation] = (*self._recent.get(conversation, ()), rubric)
        elif not self._hashes or hash(conversation) not in self._hashes:
            self._recent.setdefault(conversation, ())
        if len(self._recent) > IN_MEMORY:
            self._hashes.update(map(hash, self._recent))
            self.finish()

    def finish(self) -> SpillList[tuple[Conversation, tuple[Rubric, ...]]]:
        self._listed.extend(self._recent.items())
        self._recent.clear()
        return self._listed


_Criteria = tuple[tuple[str, str, str, str], ...]  # each one's name, description, check and expected value


class _Cases:
    """A case is made from its first task. The criteria of later tasks are added at the end."""

    def __init__(self) -> None:
        self._cases = SpillList[Case]()
        self._criteria: dict[Unit, _Criteria] = {}

    def add(self, task: Task, unit: Unit) -> None:
        so_far = self._criteria.get(unit, ())
        if all(task.name != name for name, *_ in so_far):
            own = (task.name, task.scripts.clean(task.description), task.criterion.check, task.expected)
            self._criteria[unit], named = _shared((*so_far, own))
            if not so_far:
                self._cases.append(_case(task, unit, named))

    def finish(self) -> SpillList[Case]:
        if all(len(one) == 1 for one in self._criteria.values()):
            return self._cases
        return SpillList(replace(case, **_shared(self._criteria[case.unit])[1]) for case in self._cases)


@lru_cache(maxsize=256)
def _shared(criteria: _Criteria) -> tuple[_Criteria, Json]:
    """Also as fields of a Case. The cases of a data set have the same criteria, and share one copy."""
    return criteria, {
        "criteria": {name: description for name, description, _, _ in criteria},
        "checks": {name: check for name, _, check, _ in criteria if check},
        "expected": {name: expected for name, _, _, expected in criteria},
    }


def _case(task: Task, unit: Unit, named: Json) -> Case:
    script = task.script
    messages = [Message("system", script.system)] if script.system else []
    messages += [*script.history, *(turn for turn in script.turns if turn.content != NO_TURN)]
    whole = script.turns if len(messages) == len(script.turns) else tuple(messages)
    return Case(
        *unit,
        task.scripts.clean(task.scenario.description)
        or (f"The user's goal: {script.user.goal}" if script.user else ""),
        shown(whole),
        digest=task.scenario.digest,
        version=task.criterion.version,
        tools=tuple(one.spec for one in script.tools),
        **named,
    )

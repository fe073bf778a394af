"""Between pytest's items and their tasks: finds them, and arranges them in shards, blocks and chunks."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from typing import Any

import pytest

from harness._core.errors import UsageError
from harness._core.spill import SpillDict, sorted_by
from harness._core.types import Message
from harness._plugin.chunks import chunks_of
from harness._scoring.types import Unit
from harness._session.evidence import crash_of
from harness._session.expand import Expander, test_id
from harness._session.run_plan import RunPlan, make_run_plan
from harness._session.task import Task, Tasks

PARAMETER = "llm_task"
_BLOCK = 10  # cases between two looks of --until-settled
_SMALL_SUITE = 30  # cases


def task_of(item: Any) -> Task | None:
    callspec = getattr(item, "callspec", None)
    found = callspec and callspec.params.get(PARAMETER)
    return found if isinstance(found, Task) else None


def tasks_of(item: Any) -> Collection[Task]:
    """Of an eval, of a chunk, or of the item that stands for chunks until the selection is known."""
    if not (callspec := getattr(item, "callspec", None)):
        return getattr(item, "llm_tasks", ())
    found = callspec.params.get(PARAMETER)
    return [found] if isinstance(found, Task) else found if isinstance(found, Tasks) else ()


def first_task(item: Any) -> Task | None:
    return next(iter(tasks_of(item)), None)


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

    openings = groupby(sorted_by(opening(task) for _, task in scored_tasks(items)))
    places = SpillDict((one, place) for place, (one, _) in enumerate(openings))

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
    ranks = {task.unit: task.part.rank(repr(task.unit)) for _, task in scored_tasks(items)}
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
    """The criteria of each model, prompt, suite and language, whatever their number of samples."""
    criteria = ((task.model, task.prompt.name, *task.unit, task.name) for _, task in scored_tasks(items))
    counts = Counter(one[:4] for one, _ in groupby(sorted_by(criteria)))
    return [(*part, count) for part, count in counts.items()]


def plan_of(tasks: Iterable[tuple[pytest.Item, Task]], expander: Expander) -> RunPlan:
    runs = lru_cache(maxsize=1)(will_run)  # a chunk's tasks come together
    return make_run_plan(((task, item.nodeid, runs(item)) for item, task in tasks), expander)


def will_run(item: pytest.Item) -> bool:
    """Nothing is fetched ahead for a test that a mark may skip. A condition in a string counts as true."""
    for mark in item.iter_markers():
        if mark.name in ("skip", "skipif") or (mark.name == "xfail" and not mark.kwargs.get("run", True)):
            conditions = [mark.kwargs["condition"]] if "condition" in mark.kwargs else mark.args
            if mark.name == "skip" or not conditions or any(conditions):
                return False
    return True

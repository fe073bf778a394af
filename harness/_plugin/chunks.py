"""Grades many tasks in one pytest item, for --bulk, --floor and the optimizer."""

import asyncio
import inspect
from collections.abc import Callable, Collection, Iterator
from copy import copy
from itertools import groupby
from typing import Any

import pytest

from harness._core.types import Result
from harness._plugin.attempt import Attempt
from harness._session.asker import Link
from harness._session.task import Task, Tasks

SIZE = 1000
_ENDINGS = (Exception, pytest.skip.Exception, pytest.fail.Exception)


def grade(task: Task, link: Link) -> tuple[Attempt, Result, BaseException | None]:
    """What pytest's set-up and call do for one eval, without the item."""
    attempt, criterion = Attempt(task, link), task.criterion
    try:
        values = {name: getattr(attempt, name)() for name in criterion.arguments or ()}
        attempt.answers()
    except _ENDINGS as error:
        return attempt, attempt.result(error, in_call=False), error
    try:
        try:
            call(criterion.bound(), values)
        except _ENDINGS as error:
            attempt.check(error)
        else:
            attempt.check(None)
    except _ENDINGS as error:
        if (result := attempt.result(error)).outcome != "error":
            error.__traceback__ = None  # its frames would keep the whole chunk in memory
        return attempt, result, error
    return attempt, attempt.result(None), None


def call(function: Callable[..., Any], values: dict[str, Any]) -> None:
    returned = function(**values)
    if inspect.iscoroutine(returned):
        returned = asyncio.run(returned)
    if returned is not None:  # it would always be met
        raise TypeError(f"it returned {returned!r}; write `assert` in place of `return`")


class Chunk(pytest.Item):
    llm_tasks: Collection[Task]

    def runtest(self) -> None:
        """The plugin grades the tasks, in its `pytest_runtest_call`."""

    def reportinfo(self) -> tuple[Any, int, str]:
        return self.path, 0, self.name


def chunks_of(item: pytest.Item, tasks: Tasks, block: Callable[[Task], int] | None) -> Iterator[Chunk]:
    """In place of the item that stood for all these tasks. A chunk holds only tasks of one `block`."""
    assert item.parent
    groups = (
        [Tasks(alike) for _, alike in groupby(sorted(tasks, key=block), block)] if block else [copy(tasks)]
    )
    sections = (group[start : start + SIZE] for group in groups for start in range(0, len(group), SIZE))
    for count, section in enumerate(sections, 1):
        chunk = Chunk.from_parent(item.parent, name=f"{item.name[:-1]}-{count}]")
        chunk.llm_tasks = section
        chunk.own_markers += [mark for mark in item.own_markers if mark.name in ("skip", "skipif")]
        if item.config.pluginmanager.has_plugin("timeout"):  # its limit is meant for one test
            chunk.add_marker(pytest.mark.timeout(0))
        yield chunk
    tasks.become(())  # pytest keeps the item that stood for them

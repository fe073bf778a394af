"""Saves what pytest and Python would spend again on each of many thousand tests. No hook is bypassed."""

import atexit
import gc
from collections.abc import Generator
from functools import cache, partial
from typing import Any

import pytest
from _pytest.unraisableexception import gc_collect_iterations_key

from harness._plugin.collect import Collection
from harness._plugin.task import Criterion, task_of


class GcTuning:
    def __init__(self, collection: Collection) -> None:
        self.collection = collection
        self._uneventful: list[pytest.TestReport] = []

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self, session: pytest.Session) -> Generator[None, Any, Any]:
        # Nearly all that a run allocates lives to its end, so looking for garbage in it finds none.
        thresholds = gc.get_threshold()
        gc.set_threshold(0)
        try:
            return (yield)
        finally:
            gc.set_threshold(*thresholds)
            if self.collection.found:
                gc.freeze()
                gc.set_threshold(10_000, 100, 100)
                session.config.stash[gc_collect_iterations_key] = 0
                session.config.add_cleanup(partial(_restore, thresholds))
                _remember_lookups(session)
                reporter = session.config.pluginmanager.get_plugin("terminalreporter")
                if reporter and session.config.option.durations is None:
                    self._uneventful = reporter.stats.setdefault("", [])

    def pytest_runtest_logfinish(self) -> None:
        """The terminal keeps each passed set-up and teardown, of which it shows only output and durations."""
        self._uneventful[-2:] = [report for report in self._uneventful[-2:] if report.sections]


def _restore(thresholds: tuple[int, int, int]) -> None:
    gc.unfreeze()
    gc.set_threshold(*thresholds)
    atexit.register(gc.freeze)


def _remember_lookups(session: pytest.Session) -> None:
    """After collection no conftest is added, and the tests of one function share its place in the source."""
    session.gethookproxy = cache(session.gethookproxy)  # type: ignore[method-assign, assignment]
    places: dict[Criterion, tuple[str, int | None, str]] = {}
    for item in session.items:
        if (task := task_of(item)) and isinstance(item, pytest.Function):
            path, line, name = places.get(task.criterion) or places.setdefault(task.criterion, item.location)
            item.location = (path, line, name.partition("[")[0] + item.name.removeprefix(item.originalname))

"""The plugin that `harness prune` adds to its replays, to learn what the tests marked llm read."""

import json
import os
from pathlib import Path

import pytest

from harness._plugin.context import CONTEXT
from harness._plugin.items import tasks_of
from harness._plugin.recorded_tests import is_recorded

# Names a JSON file. It comes with more `files` to collect, and is given the `keys` that were read and the
# marked tests that were `unfinished`.
EXCHANGE = "HARNESS_PRUNE"
_marked: set[str] = set()
_unfinished: list[str] = []


def pytest_sessionstart(session: pytest.Session) -> None:
    session.config.args += json.loads(Path(os.environ[EXCHANGE]).read_bytes())["files"]


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    _marked.update(item.nodeid for item in items if is_recorded(item) and not tasks_of(item))
    items[:] = [item for item in items if item.nodeid in _marked or tasks_of(item)]


def pytest_collectreport(report: pytest.CollectReport) -> None:
    if report.skipped and report.nodeid in json.loads(Path(os.environ[EXCHANGE]).read_bytes())["files"]:
        _unfinished.append(report.nodeid)


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    if report.nodeid in _marked and not report.passed and not hasattr(report, "wasxfail"):
        _unfinished.append(report.nodeid)


def pytest_sessionfinish(session: pytest.Session) -> None:
    keys = [*session.config.stash[CONTEXT].broker.cache.replies]
    found = {"keys": keys, "unfinished": _unfinished}
    Path(os.environ[EXCHANGE]).write_text(json.dumps(found))

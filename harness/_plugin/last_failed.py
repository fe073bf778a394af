"""Lets --lf follow --bulk: in pytest's cache, the tests that failed take the place of their chunks."""

import re

import pytest

from harness._plugin.grading import LINES

_KEY = "cache/lastfailed"
_MOST = 20_000  # every later run loads the list; with none, --lf runs all the tests
_CHUNK = re.compile(r"\[chunk-\d+\]$")


class LastFailed:
    def __init__(self) -> None:
        self._functions: set[str] = set()  # that ran in chunks
        self._failed: list[str] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when != "teardown" and _CHUNK.search(report.nodeid):
            self._functions.add(report.nodeid.rpartition("[")[0])
            lines = getattr(report, LINES, ()) if len(self._failed) <= _MOST else ()
            self._failed += [test for kind, test, _ in lines if kind != "accepted"]

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._functions and (cache := getattr(session.config, "cache", None)):
            others = [one for one in cache.get(_KEY, {}) if one.rpartition("[")[0] not in self._functions]
            failed = [*others, *self._failed] if len(self._failed) <= _MOST else []
            cache.set(_KEY, dict.fromkeys(failed, True))

"""The hooks that run an eval: its replies are fetched at set-up, and its results ride on pytest's report."""

import inspect
import json
import warnings
from collections.abc import Generator, Sequence
from dataclasses import replace
from traceback import format_exception
from typing import Any

import pytest

from harness._core.errors import AppCrashed, NoReply, UsageError
from harness._core.records import plain, restore
from harness._core.secrets import SECRETS
from harness._core.types import Result
from harness._plugin import chunks
from harness._plugin.attempt import ATTEMPT, Attempt
from harness._plugin.collect import Collection
from harness._plugin.items import task_of
from harness._scoring.account import is_short
from harness._session.asker import Link
from harness._session.expand import test_id
from harness._session.task import Task

# Attributes of a test report.
RESULTS = "llm_results"  # from an xdist worker, as ASCII JSON, which any channel carries
TESTS = "llm_tests"  # of a chunk: the id of each result's test, or "" where it is met with full credit
LINES = "llm_lines"  # what to list of them
CRASHED = "llm_crashed"  # a chunk has a traceback to show
Line = tuple[str, str, str]  # "failed", "accepted" or "error"; the test; why
_GRADED = pytest.StashKey[tuple[list[Result], list[str], list[str]]]()


class Grading:
    def __init__(self, config: pytest.Config, collection: Collection, link: Link) -> None:
        self.config, self.collection, self.link = config, collection, link
        self._setup_only = bool(config.getoption("setuponly", False))
        self._crashes: set[object] = set()

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None]:
        if not (task := task_of(item)):
            return (yield)
        attempt = item.stash[ATTEMPT] = Attempt(task, self.link)
        if self._setup_only:
            pytest.skip("nothing is asked when only set-up runs")
        yield
        if not task.in_test:
            attempt.answers()  # a second opinion is due even where no fixture has asked for the reply
        return None

    @pytest.hookimpl(wrapper=True, specname="pytest_pyfunc_call")
    def pytest_pyfunc_call_checked(self, pyfuncitem: pytest.Function) -> Generator[None, Any, Any]:
        if ATTEMPT not in pyfuncitem.stash:
            return (yield)
        attempt = pyfuncitem.stash[ATTEMPT]
        # A criterion that returns its check, and does not assert it, would always be met.
        warnings.simplefilter("error", pytest.PytestReturnNotNoneWarning)
        try:
            yield
        except (Exception, pytest.fail.Exception) as error:
            attempt.check(error)
        else:
            attempt.check(None)
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        """Runs an async criterion, unless a plugin for async tests has taken it."""
        if ATTEMPT not in pyfuncitem.stash or not inspect.iscoroutinefunction(pyfuncitem.obj):
            return None
        taken = inspect.signature(pyfuncitem.obj).parameters
        chunks.call(
            pyfuncitem.obj, {name: value for name, value in pyfuncitem.funcargs.items() if name in taken}
        )
        return True

    def pytest_runtest_call(self, item: pytest.Item) -> None:
        if not isinstance(item, chunks.Chunk):
            return
        results, tests, tracebacks = item.stash[_GRADED] = [], [], []
        name = item.nodeid.rpartition("[")[0]
        for task in item.llm_tasks:
            _, result, error = chunks.grade(task, self.link)
            results.append(result)
            if error:
                SECRETS.learn_environment()  # as after a single test that fails
            tests.append(f"{name}[{test_id(task)}]" if is_short(result) and not task.is_floor else "")
            if result.outcome == "error" and error and self._is_new_crash(task, error):
                tracebacks.append(_traceback(error))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        if _GRADED in item.stash:
            return self._chunk_report(item, (yield))
        if isinstance(item, chunks.Chunk) and call.when == "setup" and call.excinfo:  # as by a skip mark
            report, cause = (yield), call.excinfo.value
            self._attach(
                report, [Attempt(one, self.link).result(cause, in_call=False) for one in item.llm_tasks]
            )
            setattr(
                report, TESTS, [f"{item.nodeid.rpartition('[')[0]}[{test_id(one)}]" for one in item.llm_tasks]
            )
            return report
        attempt = item.stash.get(ATTEMPT, None)
        if attempt and call.when == "teardown":
            del item.stash[ATTEMPT]
        if not attempt or call.when == "teardown" or (call.when == "setup" and not call.excinfo):
            return (yield)
        task, excinfo = attempt.task, call.excinfo
        error = excinfo.value if excinfo else None
        if (task.example or task.criterion.only_judges) and not isinstance(error, NoReply):
            return (yield)
        result = attempt.result(error, in_call=call.when == "call")
        crashed = error if result.outcome == "error" and error and self._is_new_crash(task, error) else None
        if not crashed or isinstance(crashed, AppCrashed):
            call.excinfo = None  # made as for a pass, since a traceback would be most of a miss's time
        report = yield
        call.excinfo = excinfo
        # Only an xfail mark does either to a report that was made as for a pass.
        if result.outcome == "missed" and (hasattr(report, "wasxfail") or report.failed):
            result = replace(result, xfail=True)
        self._attach(report, [result] if task.scored or task.is_floor else [])
        if task.is_floor and call.when == "setup":  # a pass here would make pytest call the test
            result = replace(result, outcome="skipped")
        elif result.outcome == "met" or task.is_floor:
            call.excinfo = None
            return report
        vars(report).pop("wasxfail", None)
        if result.outcome == "skipped":
            report.outcome, report.longrepr = (
                "skipped",
                (str(item.path), (item.location[1] or 0) + 1, result.detail),
            )
            return report
        if crashed:
            report.longrepr = _traceback(crashed) if isinstance(crashed, AppCrashed) else report.longrepr
        else:
            report.longrepr = result.detail
            setattr(report, LINES, [("error", report.nodeid, result.detail)] * (result.outcome == "error"))
        return _as(result.outcome, report, result.detail)

    def _chunk_report(self, item: pytest.Item, report: pytest.TestReport) -> pytest.TestReport:
        assert isinstance(item, chunks.Chunk)
        results, tests, tracebacks = item.stash[_GRADED]
        del item.stash[_GRADED]
        item.llm_tasks = ()  # pytest keeps the item to the end
        if report.failed:
            return report
        self._attach(report, results)
        setattr(report, TESTS, tests)
        for outcome in ("error", "missed"):
            if found := [
                (test, one.detail)
                for test, one in zip(tests, results, strict=True)
                if test and one.outcome == outcome
            ]:
                shown = [f"{test} - {why}" for test, why in found[:20]]
                report.longrepr = "\n".join([*shown, *tracebacks])
                setattr(report, LINES, [("error", *one) for one in found if outcome == "error"])
                setattr(report, CRASHED, bool(tracebacks))
                return _as(outcome, report, shown[0])
        return report

    def _attach(self, report: pytest.TestReport, results: list[Result]) -> None:
        setattr(
            report, RESULTS, json.dumps(plain(results)) if hasattr(self.config, "workerinput") else results
        )

    def _is_new_crash(self, task: Task, error: BaseException) -> bool:
        """A crash gets its traceback: the first of its kind in a criterion, and with -v every one."""
        if task.is_floor or (isinstance(error, NoReply | UsageError) and not isinstance(error, AppCrashed)):
            return False
        kind = (
            error.traceback.splitlines()[-1].partition(":")[0]
            if isinstance(error, AppCrashed)
            else (task.criterion, type(error))
        )
        known = kind in self._crashes
        self._crashes.add(kind)
        return self.config.option.verbose > 0 or not known


def results_of(report: pytest.TestReport) -> Sequence[Result]:
    found = getattr(report, RESULTS, ())
    return [restore(Result, one) for one in json.loads(found)] if isinstance(found, str) else found


def _as(outcome: str, report: pytest.TestReport, why: str) -> pytest.TestReport:
    """A miss is xfailed here. The main process fails it if the baseline does not accept it."""
    if outcome == "missed":
        report.outcome, report.wasxfail = "skipped", why
    else:
        report.outcome, report.when = "failed", "setup"  # pytest counts an error only outside the call phase
    return report


def _traceback(error: BaseException) -> str:
    return (
        f"{error}\n\n{error.traceback}" if isinstance(error, AppCrashed) else "".join(format_exception(error))
    )

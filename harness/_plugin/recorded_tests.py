"""Records the model calls of tests marked llm, of tests that run an application, and of their set-up.

Under --replay, it refuses those of any other test.
"""

from collections.abc import Generator, Sequence
from contextlib import ExitStack, suppress
from typing import Any

import pytest

from harness._authoring.marks import LLM
from harness._core.conversation import Conversation
from harness._core.errors import NoReply
from harness._plugin.attempt import ATTEMPT
from harness._plugin.items import task_of
from harness._plugin.watch import Watch
from harness._targets import app_hooks
from harness._targets.target import MARKED, SET_UP

_UNMARKED = (
    "--replay refuses the model calls of an unmarked test; add @pytest.mark.llm, and run: pytest --record"
)


def is_recorded(item: pytest.Item) -> bool:
    if "model_calls" in getattr(item, "fixturenames", ()):
        return True
    return bool(item.get_closest_marker(LLM) or ((task := task_of(item)) and task.in_test))


class RecordedTests:
    """Registered only in a run that needs it, so that other runs' tests take no longer."""

    def __init__(self, watch: Watch, recorded: Sequence[pytest.Item], *, replay: bool) -> None:
        self.watch, self.recorded, self.replay = watch, set(recorded), replay
        # A fixture that they share may first be set up for another test.
        self._fixtures = {name for item in recorded for name in getattr(item, "fixturenames", ())}
        self._current: pytest.Item | None = None
        self._is_reported = False  # whether the current test has had its failed call reported

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, Any, Any]:
        with ExitStack() as stack:
            if self.replay:  # once for all the unmarked tests
                stack.enter_context(self.watch.environ())
                stack.enter_context(app_hooks.watching(lambda: self.watch.address() if self._current else ""))
            return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        if item in self.recorded:
            who = SET_UP if task_of(item) else MARKED
            calls = self.watch.recording(Conversation(who, (), (), case=item.nodeid))
        elif self.replay:
            calls = self.watch.counting(Conversation(MARKED, (), (), case=item.nodeid), _UNMARKED)
        else:
            return (yield)
        self._current = item
        try:
            with suppress(NoReply), calls:  # a failure is in the test's report by now
                yield
            return True
        finally:
            self._current = None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_fixture_setup(
        self, fixturedef: pytest.FixtureDef[Any], request: Any
    ) -> Generator[None, Any, Any]:
        is_needed = fixturedef.argname in self._fixtures or self._current in self.recorded
        if fixturedef.scope == "function" or not is_needed:
            return (yield)
        try:
            with self.watch.recording(Conversation(SET_UP, (), (), case=f"the fixture {fixturedef.argname}")):
                try:
                    return (yield)
                finally:
                    self.watch.check()
        except NoReply as error:
            # The fixture may have caught it, and no later test is to get what it then made.
            fixturedef.cached_result = (None, fixturedef.cache_key(request), (error, None))
            raise

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """A failed call fails the test, even where the code caught it or a mark expects a failure."""
        self._is_reported &= call.when != "setup"  # a plugin may run the test again
        if item is self._current and not self._is_reported:
            try:
                self.watch.check()
            except NoReply:
                self._is_reported, call.excinfo = True, pytest.ExceptionInfo.from_current()
        failure = call.excinfo and isinstance(call.excinfo.value, NoReply) and call.excinfo.value
        if not failure or (ATTEMPT in item.stash and call.when != "teardown"):  # an eval reports its own
            return (yield)
        excinfo, call.excinfo = call.excinfo, None  # the traceback would show only our code
        report = yield
        vars(report).pop("wasxfail", None)
        call.excinfo, report.outcome, report.longrepr = excinfo, "failed", str(failure)
        return report

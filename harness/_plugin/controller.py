"""The main process's hooks: start the spending, gather the results, stop in time, publish."""

from collections.abc import Generator
from contextlib import suppress
from datetime import UTC, datetime
from importlib import import_module
from typing import TYPE_CHECKING, Any

import pytest

from harness._display import plural
from harness._errors import UsageError
from harness._files import check_folder
from harness._joining import check_same_cases
from harness._plugin.agenda import Agenda
from harness._plugin.collect import Collection
from harness._plugin.console import Console
from harness._plugin.desk import Desk
from harness._plugin.grading import RESULT, result_of
from harness._plugin.guards import as_usage_error, interrupt_on_sigterm
from harness._plugin.junit import add_gate_case
from harness._runs import new_name, stored_run
from harness._types import Result

if TYPE_CHECKING:
    from harness._report.publish import Published

_SCORED = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED)


class Controller:
    def __init__(self, config: pytest.Config, desk: Desk, collection: Collection) -> None:
        self.config = config
        self.desk = desk
        self.collection = collection
        self.console = Console(config)
        self.agenda: Agenda | None = None  # set once the run has begun
        self.results: dict[str, Result] = {}  # by test: a rerun or a subtest reports one again
        self.stopping = False
        self.published: Published | None = None
        self._started = datetime.now(UTC).isoformat(timespec="seconds")
        self._failures = self._other_failures = 0

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, Any]:
        with interrupt_on_sigterm():
            if not self.config.pluginmanager.has_plugin("dsession"):
                self.begin(self.collection.agenda, session)
            try:
                return (yield)
            except BaseException as error:  # pytest formats a traceback before it calls any other hook
                self.stop()
                if isinstance(error, KeyboardInterrupt) and not self.config.option.fulltrace:
                    # A signal can land on an instruction with no line number, which pytest cannot format.
                    raise error.with_traceback(None) from None
                raise

    def begin(self, agenda: Agenda, session: pytest.Session) -> None:
        """Everything that can be refused is refused here, before the first request."""
        option, flags = self.config.option, self.desk.flags
        with as_usage_error():
            if agenda.refusal:
                raise UsageError(agenda.refusal)
            self.console.explain_selection(agenda)
            if not (agenda.tests or any(flags.values())) or option.collectonly or option.setuponly:
                return
            if session.testsfailed and not option.continue_on_collection_errors:
                raise session.Interrupted("errors during collection, so nothing was asked")
            settings = self.desk.settings
            if (responses := settings.spending.responses) and (
                strays := responses.strays(set(agenda.known_cases))
            ):
                if not agenda.tests and not settings.selection.shard:
                    raise UsageError(strays)
                agenda.notes.append(strays)
            if settings.estimate:
                self.console.show_estimate(self.desk.broker.estimate(agenda.plan), agenda.notes)
                session.items = []
                return
            if not (agenda.tests or settings.selection.shard or settings.limits):
                return
            for model in {conversation.model for conversation in agenda.plan}:
                self.desk.known_misses(model)
            self._check_run(agenda)
            needed = self.desk.broker.start(agenda.plan)
        self.agenda = agenda
        self.console.follow(self.desk.broker, needed)
        if needed:  # the first reply is being waited for, so this is free now
            import_module("harness._report.publish")

    def _check_run(self, agenda: Agenda) -> None:
        settings = self.desk.settings
        if settings.limits and self.config.getoption("lf", False) and not settings.run_name:
            raise UsageError("--lf keeps only the misses, which the gate would take for a drop; drop one")
        check_folder(settings.report_dir, "--report-dir")
        if settings.run_name and (stored := stored_run(settings.report_dir, settings.run_name)):
            check_same_cases(stored, agenda.cases)

    def stop(self) -> None:
        self.stopping = True
        if self.agenda:
            self.desk.broker.halt()

    def pytest_keyboard_interrupt(self) -> None:
        self.stop()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if result := result_of(report):
            self.results[report.nodeid] = result
            setattr(report, RESULT, "")  # pytest keeps every report; the mark alone is enough from here on
        if report.failed:
            self._failures += 1
            self._other_failures += result is None
            if self._failures == self.config.option.maxfail:
                self.stop()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None]:
        if self.agenda is None:
            return (yield)
        self._close_broker()
        try:
            self.published = self._publish(self.agenda, session)
        except UsageError as error:
            self.console.lines.append(f"ERROR: {error}")
            session.exitstatus = pytest.ExitCode.USAGE_ERROR
        verdict = self.published and self.published.verdict
        status = self._exit_status(session) if session.exitstatus in _SCORED else session.exitstatus
        if verdict:
            add_gate_case(self.config, verdict)
        yield
        session.exitstatus = status  # last, since syrupy restores pytest's own
        if verdict:
            if self._other_failures:
                tests = plural(self._other_failures, "test")
                self.console.say(f"{tests} that score no model failed, so the exit status is 1 in any case")
            self.console.show_verdict(verdict)
        return None

    @pytest.hookimpl(optionalhook=True)
    def pytest_html_results_summary(self, prefix: list[str]) -> None:
        """A report that the user asks for with --html gets the dashboard too."""
        if published := self.published:
            from harness._report.page import dashboard

            prefix.append(dashboard(published.run, published.summary, published.verdict))

    def _close_broker(self) -> None:
        broker = self.desk.broker
        broker.halt()
        if broker.in_flight:
            self.console.say(
                f"Waiting to record the replies in flight ({broker.in_flight}); Ctrl-C gives them up"
            )
        with interrupt_on_sigterm(), suppress(KeyboardInterrupt):
            broker.close()
        self.console.progress.erase()

    def _publish(self, agenda: Agenda, session: pytest.Session) -> "Published":
        from harness._report.publish import publish

        settings = self.desk.settings
        name = settings.run_name or new_name(settings.report_dir)
        complete = len(self.results) >= agenda.tests
        results = list(self.results.values())
        run = self.desk.make_run(agenda, results, name=name, started=self._started, complete=complete)
        published = publish(run, settings.report_dir, self.desk.baselines, extend=bool(settings.run_name))
        if self.desk.accept:
            self.console.lines += self.desk.baselines.update(run)
        if settings.spending.refresh and (not complete or any(one.outcome == "error" for one in results)):
            self.console.lines.append("To go on, leave out --refresh, which would pay for every reply again.")
        self.console.summarize(published.summary, settings.report_dir)
        return published

    def _exit_status(self, session: pytest.Session) -> int:
        if verdict := self.published and self.published.verdict:
            return int(not verdict.passed or bool(self._other_failures))
        if session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and self.desk.settings.selection.shard:
            return pytest.ExitCode.OK  # more shards than conversations
        return session.exitstatus

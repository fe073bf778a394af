"""The main process's hooks: start the spending, gather the results, stop in time, publish."""

import os
from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from harness._core.errors import UsageError
from harness._core.files import check_folder
from harness._core.spill import SpillList
from harness._core.text import dollars, plural, suggest
from harness._core.types import FLOOR, Absent, Limits, Result, Run
from harness._plugin.absent import absent_entries
from harness._plugin.collect import Collection
from harness._plugin.console import Console
from harness._plugin.context import RunContext
from harness._plugin.grading import RESULTS, results_of
from harness._plugin.guards import as_usage_error, interrupt_on_sigterm
from harness._plugin.outcomes import Outcomes
from harness._plugin.pytest_internals import junit_name
from harness._plugin.settling import Settling
from harness._report.junit import add_verdict
from harness._scoring.account import Assessor, is_short
from harness._scoring.baseline_update import update_baselines
from harness._scoring.cases import ordered
from harness._scoring.causes import Failure
from harness._scoring.floor import FloorTally
from harness._scoring.grades import PersonGrades
from harness._scoring.joining import check_addition
from harness._scoring.runs import new_name, stored_run
from harness._session.run_plan import RunPlan
from harness._targets.target import without_parameters

if TYPE_CHECKING:
    from harness._report.publish import Published

_SUGGEST_BULK = 20_000


class Controller:
    def __init__(self, config: pytest.Config, context: RunContext, collection: Collection) -> None:
        self.config = config
        self.context = context
        self.collection = collection
        self.accept = bool(config.getoption("update_snapshots", False))
        self.console = Console(config)
        self.run_plan: RunPlan | None = None  # set once the run has begun
        self.results: dict[str, Sequence[Result]] = {}  # by test, since a rerun or a subtest reports again
        self._all_results = SpillList[Result]()  # of which those are sections
        self.floor = FloorTally()
        self.settling: Settling | None = None
        self.grades: PersonGrades | None = None
        self.stopping = False
        self.published: Published | None = None
        self._started = datetime.now(UTC).isoformat(timespec="seconds")
        self._failures = self._scored_failures = 0
        self._limits: Limits | None = None
        self._absent: tuple[Absent, ...] = ()
        self._outcomes: Outcomes | None = None
        self._failed_late: list[pytest.TestReport] = []

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, Any]:
        with interrupt_on_sigterm():
            try:
                if not self.config.pluginmanager.has_plugin("dsession"):
                    self.begin(self.collection.run_plan, session)
                return (yield)
            except BaseException as error:  # pytest formats a traceback before it calls any other hook
                self.stop()
                if isinstance(error, UsageError):  # the disk is full; what was paid for is still published
                    raise session.Interrupted(str(error)) from None
                if isinstance(error, KeyboardInterrupt) and not self.config.option.fulltrace:
                    # A signal can land on an instruction with no line number, which pytest cannot format.
                    raise error.with_traceback(None) from None
                raise

    def begin(self, run_plan: RunPlan, session: pytest.Session) -> None:
        """Everything that can be refused is refused here, before the first request."""
        option, settings, plan = self.config.option, self.context.settings, run_plan.asked
        with as_usage_error():
            if run_plan.refusal:
                raise UsageError(run_plan.refusal)
            installed = [name for one in settings.suites.values() for name in one.markers]
            self.console.explain_selection(run_plan, {*installed, *run_plan.markers})
            if option.collectonly or option.setuponly:
                return
            self._absent = self._absent_entries(run_plan)
            run_plan.inventory.groups = []  # they name every case, and are not needed again
            unaccounted = self._absent or run_plan.inventory.left_out
            unscored = run_plan.unscored or run_plan.recorded
            if not (run_plan.tests or unscored or settings.flags or self.accept or unaccounted):
                return
            if session.testsfailed and not option.continue_on_collection_errors:
                raise session.Interrupted("errors during collection, so nothing was asked")
            for unknown in dict.fromkeys(
                one.unknown_cases(run_plan.known_cases) for one in self.context.roster
            ):
                if unknown:
                    if not run_plan.tests and not settings.shard:
                        raise UsageError(unknown)
                    run_plan.notes.append(unknown)
            if settings.estimate:
                apps = {
                    part[0]
                    for part in run_plan.planned
                    if without_parameters(part[0]) in self.context.roster.apps
                }
                self.console.show_estimate(
                    self.context.session.estimate(chain(plan, ((one, ()) for one in run_plan.in_tests))),
                    apps,
                    [*run_plan.notes, *run_plan.unknowns],
                )
                session.items = []
                return
            if not (self._writes_report(run_plan) or unscored):
                return
            for model in {part[0] for part in run_plan.planned}:
                self.context.baselines.load(model)  # a damaged one is refused now
            self._limits = self._limits_for(run_plan)
            self._check_run(run_plan)
            if run_plan.tests > _SUGGEST_BULK and not settings.bulk:
                self.console.say(f"{run_plan.tests:,} tests: --bulk would grade them faster, in less memory")
            if settings.batch and run_plan.asking_singly:
                self.console.say(
                    f"In {plural(run_plan.asking_singly, 'test')} with other fixtures or marks, each request "
                    "after a Python tool or by `client` waits for a batch job of its own"
                )
            self.grades = PersonGrades(settings.grades, run_plan.cases) if settings.grades else None
            asking = self.context.session
            asking.broker.say = self.console.say
            try:
                if run_plan.recorded:  # now, before a fixture can mock what the broker sends with
                    asking.in_tests.start()
                needed = asking.prepare(plan, all_of_it=not settings.until_settled)
                if settings.until_settled:
                    self.settling = Settling(self.context, session, run_plan, self.results.values())
                    self.config.pluginmanager.register(self.settling)
                else:
                    asking.fetch_ahead(plan)
            except BaseException:
                asking.close()
                raise
        self.run_plan, run_plan.asked = run_plan, []
        assessor = Assessor(self._run(run_plan, ()), self.context.baselines)
        self._outcomes = Outcomes(assessor, self.context.selection)
        self.console.follow(asking, needed)
        if needed:  # the first reply is being waited for, so this is free now
            import_module("harness._report.publish").prepare()
        with as_usage_error():
            try:
                asking.fetch_batches(plan)
            except UsageError:  # nothing was spent, so there is nothing to publish
                self.run_plan = None
                asking.close()
                raise

    def _writes_report(self, run_plan: RunPlan) -> bool:
        return bool(
            run_plan.tests
            or self.context.settings.shard
            or (self.context.settings.gated and not self.accept)
            or self._absent
            or run_plan.inventory.left_out
            or (self.accept and run_plan.inventory.whole)
        )

    def _absent_entries(self, run_plan: RunPlan) -> tuple[Absent, ...]:
        context, inventory = self.context, run_plan.inventory
        if not (inventory.whole or inventory.files or inventory.skipped_files):
            return ()  # so that plain tests never read the settings
        narrowed = self._by_name or self.config.option.markexpr or context.settings.shard
        cases = () if narrowed else run_plan.cases
        return tuple(
            absent_entries(
                inventory, context.selection, context.baselines, run_plan.planned, cases, context.settings
            )
        )

    @property
    def _by_name(self) -> bool:
        """Whether single tests were chosen."""
        option, has_ids = self.config.option, any("::" in one for one in self.config.args)
        return bool(option.keyword or option.deselect or has_ids or self.config.getoption("lf", False))

    def _limits_for(self, run_plan: RunPlan) -> Limits | None:
        """Those in pyproject.toml are about whole suites, so on a part of one they hold only on request."""
        settings, option = self.context.settings, self.config.option
        partial = self._by_name or settings.flags.keys() & {"limit", "shard"}
        if self.accept or not (limits := settings.limits) or (partial and not settings.gated):
            return None
        suites, kept = {part[2] for part in run_plan.planned}, {}
        for name, least in limits.min_metric.items():
            if any(name.startswith(f"{suite}/") for suite in suites):
                kept[name] = least
            elif ("min_metric" in settings.flags and name in settings.min_metric) or (
                run_plan.inventory.whole and not option.markexpr and not settings.model
            ):
                hint = suggest(name.partition("/")[0], sorted(suites))
                raise UsageError(f"--min-metric {name}: a metric starts with a suite of this run; {hint}")
        return replace(limits, min_metric=kept)

    def _check_judge_is_kept(self, run_plan: RunPlan) -> None:
        """An update without the baseline's judge would drop it, and its criteria with it."""
        if any(one.judge or one.origin == "baseline" for one in self.context.selection.parts):
            return
        for model, _, suite, *_ in run_plan.planned:
            if judge := self.context.baselines.load(model).judge({suite}):
                raise UsageError(f"the baseline of {model} was made with a judge; add --judge={judge}")

    def _check_run(self, run_plan: RunPlan) -> None:
        settings, gated = self.context.settings, self._limits and self._limits.typed
        if self.accept:
            self._check_judge_is_kept(run_plan)
        if self.accept and settings.until_settled:
            raise UsageError("a baseline needs all of its cases; drop --until-settled")
        if gated and settings.refresh and settings.grades:
            raise UsageError("--grades are for the recorded replies, which --refresh replaces; drop one")
        if gated and self.config.getoption("lf", False) and (settings.refresh or not settings.run):
            raise UsageError("--lf keeps only the misses, which is no fair sample for the gate; drop one")
        if self._writes_report(run_plan):
            check_folder(settings.report_dir, "--report-dir")
        if self.accept:
            check_folder(settings.baselines, "--baselines")
        if settings.run and (stored := stored_run(settings.report_dir, settings.run)):
            if settings.until_settled or stored.settled:
                raise UsageError(
                    f"a run that stops early cannot be joined with {settings.run}; give --run a new name"
                )
            # An application answers anew on every run, as a model does under --refresh.
            apps = self.context.roster.apps
            redrawn = [
                part for part in run_plan.planned if settings.refresh or without_parameters(part[0]) in apps
            ]
            check_addition(stored, run_plan.cases, self.context.prompts, redrawn)

    def stop(self) -> None:
        self.stopping = True
        if self.run_plan:
            self.context.broker.halt()

    def pytest_keyboard_interrupt(self) -> None:
        self.stop()

    @pytest.hookimpl(wrapper=True, tryfirst=True)  # before any other plugin reads the outcome
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None]:
        results = results_of(report)
        if results:
            setattr(report, RESULTS, ())  # pytest keeps every report
            if results[0].model.startswith(FLOOR):
                self.floor.add(results)
            else:
                self.results[report.nodeid] = self._all_results.add(results) if results[1:] else results
                if self._outcomes:
                    self._outcomes.relabel(report, results)
        if report.failed:
            self._failures += 1
            self._scored_failures += any(map(is_short, results))
            if self._failures == self.config.option.maxfail:
                self.stop()
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None]:
        if self.run_plan is None and not self.context.roster.unscored:
            return (yield)
        self._close_broker()
        if not (self.run_plan and (self._writes_report(self.run_plan) or self.floor.scores())):
            self.console.lines += [f"Note: {note}" for note in self.context.session.notes({})]
            self.console.lines.append(f"Paid by this run: {dollars(self.context.session.spent_usd)}.")
            return (yield)
        try:
            self.published = self._publish(self.run_plan, session)
        except UsageError as error:  # not a usage error's status, which promises that nothing was spent
            paid = f"Paid by this run: {dollars(self.context.session.spent_usd)}."
            self.console.lines += [paid, f"ERROR: {error}"]
        yield
        if not self.published:
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
            return None
        verdict = self.published.verdict
        # There may be more shards than conversations, and a suite may be gone.
        if session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            if not (verdict.causes or verdict.gated or self.run_plan.planned or self._absent):
                return None
            session.exitstatus = pytest.ExitCode.OK
        if verdict.passed and session.exitstatus:
            late = Failure("other", "another plugin failed the run as it ended", "see above")
            verdict = replace(verdict, causes=(late,))
        if not verdict.passed:
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
        if xml := self.config.getoption("xmlpath", None):
            messages = {junit_name(self.config, one.nodeid): str(one.longrepr) for one in self._failed_late}
            add_verdict(Path(os.path.expandvars(xml)).expanduser(), verdict, messages)
        self.console.show_verdict(verdict)
        return None

    @pytest.hookimpl(optionalhook=True)
    def pytest_html_results_summary(self, prefix: list[str]) -> None:
        """A report that the user asks for with --html gets the dashboard too."""
        if self.published:
            prefix.append(self.published.dashboard.fragment())

    def _close_broker(self) -> None:
        broker = self.context.broker
        broker.halt()
        if broker.in_flight:
            self.console.say(
                f"Waiting to record the replies in flight ({broker.in_flight}); Ctrl-C gives them up"
            )
        with interrupt_on_sigterm(), suppress(KeyboardInterrupt):
            self.context.session.close()
        self.console.progress.erase()

    def _run(self, run_plan: RunPlan, results: Sequence[Result], name: str = "") -> Run:
        run = self.context.make_run(run_plan, results, name=name, started=self._started)
        return replace(run, limits=self._limits, accepting=self.accept, absent=self._absent)

    def _publish(self, run_plan: RunPlan, session: pytest.Session) -> "Published":
        from harness._report.publish import publish

        settings = self.context.settings
        results = ordered(chain.from_iterable(self.results.values()))
        others = session.testsfailed - self._scored_failures
        failure = (
            f"{plural(others, 'failure')} beside the scores, such as a test or a coverage check; see above"
        )
        run = replace(
            self._run(run_plan, results, settings.run or new_name(settings.report_dir)),
            failures=(failure,) if others > 0 else (),
            floor=self.floor.scores(),
        )
        run = self.settling.outcome(run) if self.settling else run
        run = self.grades.added_to(run) if self.grades else run
        published = publish(
            run,
            settings.report_dir,
            self.context.baselines,
            extend=bool(settings.run),
            suites=settings.suites,
            recordings=self.context.broker.cache.recordings,
        )
        if self.accept:
            self.console.lines += update_baselines(self.context.baselines, run)
        if self._outcomes:
            self._failed_late = self._outcomes.fail_late(published.verdict)
            self.console.count_as_failed(self._failed_late)
        unfinished = not run.complete or any(one.outcome == "error" for one in results)
        if settings.refresh and unfinished and not self.context.broker.cache.journal.notes():
            self.console.lines.append("To go on, leave out --refresh, which would pay for every reply again.")
        self.console.summarize(published.summary, published.verdict, settings.report_dir)
        return published

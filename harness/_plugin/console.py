"""What a run prints: the estimate, misses and errors in brief, the leaderboard, the gate's verdict."""

import difflib
import math
import os
import re
import threading
from collections import Counter
from collections.abc import Collection, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from harness._config.settings import Settings
from harness._config.suites import find_suites
from harness._core.text import dollars, one_line, plural
from harness._plugin.collect import named_markers
from harness._plugin.grading import CRASHED, LINES
from harness._plugin.progress import Progress
from harness._session.estimate import Estimate
from harness._session.run_plan import RunPlan
from harness._session.session import Session

if TYPE_CHECKING:
    from harness._scoring.summary import Summary
    from harness._scoring.verdict import RunVerdict

_SHOWN = 8
_LOG_WIDTH = 120
_MOST_DOTS = 60


class Console:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.progress = Progress(config)
        self.lines: list[str] = []
        self._summary: Summary | None = None
        self._packages: Sequence[str] = ()
        config.pluginmanager.register(self)

    def say(self, line: str, **markup: bool) -> None:
        self.progress.erase()
        if reporter := self.config.pluginmanager.get_plugin("terminalreporter"):
            if self.config.get_terminal_writer().width_of_current_line and not reporter.currentfspath:
                reporter.line("")
            # A test that asks as it runs may have a long wait, and pytest would capture the reason.
            capture = self.config.pluginmanager.get_plugin("capturemanager")
            in_main = threading.current_thread() is threading.main_thread()
            shown = capture.global_and_fixture_disabled() if capture and in_main else nullcontext()
            with suppress(OSError), shown:  # the terminal may have been closed
                reporter.write_line(line, **markup)
                reporter.flush()

    def explain_selection(self, run_plan: RunPlan, markers: Collection[str]) -> None:
        option, self._packages = self.config.option, run_plan.packages
        idle = ", ".join(suite for suite in run_plan.idle if suite not in run_plan.inventory.left_out)
        if idle and not (run_plan.tests and (option.markexpr or option.keyword)):
            self.lines.append(
                f"Not in the default run: evals of {idle}. Run them with --model NAME or --app NAME."
            )
        elif not (run_plan.tests or run_plan.idle) and (named := named_markers(self.config) & {*markers}):
            self.lines.append(
                f"Nothing of {', '.join(sorted(named))} is in the default run; add --model NAME."
            )
        for word in () if run_plan.tests else sorted(named_markers(self.config) - {*markers}):
            if near := difflib.get_close_matches(word.casefold(), markers, cutoff=0.66):
                self.lines.append(f"-m {word} selects no eval; did you mean {near[0]}?")

    def follow(self, session: Session, needed: Mapping[str, Estimate]) -> None:
        if (total := sum(needed.values(), Estimate())).new:
            count = plural(total.new, "new reply", "new replies")
            up_to = "up to " * session.settings.until_settled
            self.say(f"Asking for {up_to}{count}; likely cost {dollars(total.likely_usd)}")
        if needed or session.roster.apps & session.broker.live.keys():
            self.progress.follow(session)
        self._shorten_progress(session.settings)

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._tests = session

    def _shorten_progress(self, settings: Settings) -> None:
        """A letter for each of the built-in suites' thousands of tests would bury their scores."""
        reporter = self.config.pluginmanager.get_plugin("terminalreporter")
        if reporter and self._packages and self.config.option.verbose <= 0:
            folders = [settings.suites[name].folder for name in find_suites().keys() & self._packages]
            own = (Path(os.path.relpath(one, self.config.rootpath)).as_posix() + "/" for one in folders)
            self.config.pluginmanager.register(_FewerDots(reporter, ("installed/", *own), self._tests))

    def show_estimate(
        self, estimates: Mapping[str, Estimate], apps: Collection[str], notes: Sequence[str]
    ) -> None:
        from harness._report.estimate import estimate_table

        self.say(estimate_table(estimates, apps))
        if self.config.option.llm_batch:
            self.say("With --batch, the dollars are at half the list price.")
        if sent := sum(one.in_jobs for one in estimates.values()):
            self.say(
                f"Not counted: {plural(sent, 'request')} that batch jobs already hold, and a run collects."
            )
        for note in notes:
            self.say(f"Note: {one_line(note, 1000)}")

    def summarize(self, summary: "Summary", verdict: "RunVerdict", report_dir: Path) -> None:
        self._summary = summary
        self.lines.append(f"Paid by this run: {dollars(summary.spent_usd)}.")
        self.lines += [] if _comes_last(verdict) else verdict.lines()
        self.lines.append(f"Report: {report_dir / 'report.html'}")

    def show_verdict(self, verdict: "RunVerdict") -> None:
        if _comes_last(verdict) or verdict.headline not in self.lines:
            *reasons, last = verdict.lines()
            for line in reasons:
                self.say(line)
            self.say(last, bold=True, green=verdict.passed, red=not verdict.passed)

    def count_as_failed(self, reports: Sequence[pytest.TestReport]) -> None:
        """For tests that pytest has already counted as passed or xfailed."""
        if reports and (reporter := self.config.pluginmanager.get_plugin("terminalreporter")):
            moved = set(reports)
            for kind in reporter.stats.keys() & {"passed", "xfailed", "xpassed"}:
                reporter.stats[kind] = [one for one in reporter.stats[kind] if one not in moved]
                if not reporter.stats[kind]:
                    del reporter.stats[kind]
            reporter.stats.setdefault("failed", []).extend(reports)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Generator[None]:
        # pytest's failure sections take quadratic time, and a page for what is one line here.
        stats = terminalreporter.stats
        whole: dict[str, list[pytest.TestReport]] = {
            kind: stats[kind] for kind in ("failed", "error") if kind in stats
        }
        stats |= {kind: [one for one in reports if not _is_one_line(one)] for kind, reports in whole.items()}
        try:
            yield
        finally:
            stats |= whole
        reports = [*whole.get("failed", ()), *whole.get("error", ()), *stats.get("xfailed", ())]

        def listed(wanted: str) -> Iterator[tuple[str, str]]:
            lines = (line for report in reports for line in getattr(report, LINES, ()))
            return ((test, why) for kind, test, why in lines if kind == wanted)

        if self.config.option.verbose > 0:
            self._list(
                terminalreporter, "accepted misses", (f"{test} - {why}" for test, why in listed("accepted"))
            )
        self._list(
            terminalreporter,
            "new misses and falls",
            (f"FAILED {test} - {why}" for test, why in listed("failed")),
        )
        self._list(terminalreporter, "errors, left out of the scores", iter(_grouped(listed("error"))))
        if self._summary:
            from harness._report.terminal import leaderboard

            writer, brief = self.config.get_terminal_writer(), self.config.option.verbose <= 0
            floor = not brief or bool(self.config.option.llm_floor)
            # A pipe or a CI log has no width, and pytest's guess of 80 would split the table.
            width = writer.fullwidth if terminalreporter.isatty() or "COLUMNS" in os.environ else _LOG_WIDTH
            terminalreporter.section("leaderboard")
            terminalreporter.line(
                leaderboard(self._summary, width, writer.hasmarkup, brief=brief, floor=floor).rstrip()
            )
        for line in self.lines:
            terminalreporter.line(line)

    def _list(self, reporter: pytest.TerminalReporter, title: str, lines: Iterator[str]) -> None:
        shown = list(islice(lines, None if self.config.option.verbose > 0 else _SHOWN))
        if not shown or not self.config.option.reportchars.strip("N"):
            return
        reporter.section(title)
        reporter.line("\n".join(shown))
        if more := sum(1 for _ in lines):
            reporter.line(f"… and {more:,} more: see the report, or add -v")


class _FewerDots:
    """Gives the tests whose ids start in these ways one line of dots in all. A failure keeps its letter."""

    def __init__(
        self, reporter: pytest.TerminalReporter, starts: tuple[str, ...], tests: pytest.Session
    ) -> None:
        self.reporter, self.starts, self.tests = reporter, starts, tests
        self._shows_files, self._count = reporter.showfspath, 0

    def _is_shortened(self, nodeid: str) -> bool:
        return self.tests.testscollected > _MOST_DOTS and nodeid.startswith(self.starts)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logstart(self, nodeid: str) -> Generator[None]:
        self.reporter.showfspath = self._shows_files and not self._is_shortened(nodeid)
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> Generator[None, Any, Any]:
        category, letter, word = yield
        if letter and not report.failed and self._is_shortened(report.nodeid):
            letter = "" if self._count % math.ceil(self.tests.testscollected / _MOST_DOTS) else "."
            self._count += 1
        return category, letter, word


def _comes_last(verdict: "RunVerdict") -> bool:
    """After pytest's own count of the tests, where that count alone would mislead."""
    return verdict.gated or verdict.has_causes_beyond_tests


def _is_one_line(report: pytest.TestReport) -> bool:
    return hasattr(report, LINES) and not getattr(report, CRASHED, False)


def _grouped(errors: Iterable[tuple[str, str]]) -> list[str]:
    """One line for each cause, however many tests it stopped."""
    first: dict[str, tuple[str, str]] = {}
    counts: Counter[str] = Counter()
    for test, why in errors:
        first.setdefault(cause := re.sub(r"^no recording of .*? by |“[^”]*”", "", why), (test, why))
        counts[cause] += 1
    return [
        f"ERROR {test}{f' and {counts[cause] - 1:,} more' if counts[cause] > 1 else ''} - {why}"
        for cause, (test, why) in first.items()
    ]

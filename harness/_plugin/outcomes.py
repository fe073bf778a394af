"""Gives each test the outcome that the account finds, so that pytest's own view agrees with the verdict.

Grading knows nothing of the baseline, and reports every miss as xfailed. This runs in the main process, and
turns a report into a failure before any other plugin sees it.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

import pytest

from harness._core.spill import PART, SpillDict, SpillList
from harness._core.types import Result
from harness._plugin.grading import LINES, TESTS, Line
from harness._scoring.account import Assessor, Finding, criterion_key, is_short
from harness._scoring.causes import describe_fall, remedy_for
from harness._scoring.verdict import RunVerdict
from harness._session.selection import Selection

_SHOWN_OF_A_CHUNK = 20
_OF_WHOLE_SUITES = ("min_score", "min_metric", "max_cost_rise")  # their cases include accepted misses


class Outcomes:
    def __init__(self, assessor: Assessor, selection: Selection) -> None:
        self.assessor, self.selection = assessor, selection
        self._lines = SpillList[Line]()  # of all reports, which pytest keeps to the end
        self._samples: dict[object, dict[int, Result]] = defaultdict(dict)  # those so far, by criterion
        # Results that the end of the run may yet fail.
        self._open = SpillList[tuple[pytest.TestReport, str, Result, Finding]]()

    def relabel(self, report: pytest.TestReport, results: Sequence[Result]) -> None:
        tests = vars(report).pop(TESTS, None) or [report.nodeid]
        lines: list[Line] = list(getattr(report, LINES, ()))
        remedy = ""
        for result, test in zip(results, tests, strict=True):
            if result.outcome == "error" or not is_short(result):
                continue
            finding, samples = self._finding(result)
            if finding in self.assessor.failing:
                lines.append(("failed", test, self._why(result, finding)))
                remedy = remedy or ": ".join(filter(None, remedy_for(finding, result, self.assessor)))
                continue
            if result.outcome == "missed":
                lines.append(("accepted", test, result.detail))
            if result.outcome != "skipped" and (finding or samples > 1):
                self._open.append((report, test, result, finding))
        if lines:
            self._show(report, lines, remedy)

    def fail_late(self, verdict: RunVerdict) -> list[pytest.TestReport]:
        """Fail the tests that only the whole run could condemn, such as those of a significant drop."""
        causes = SpillDict[object, tuple[int, ...]]()  # by criterion: their places in the verdict
        for place, cause in enumerate(verdict.causes if self._open else ()):
            for key in map(criterion_key, cause.cases):
                causes[key] = (*causes.get(key, ()), place)
        changed = []
        for report, own in groupby(self._open if causes else (), itemgetter(0)):
            failed, first = {}, len(verdict.causes)
            for _, test, result, finding in own:
                for place in causes.get(criterion_key(result), ()):
                    if verdict.causes[place].kind not in _OF_WHOLE_SUITES or finding == "under_a_limit":
                        failed[test], first = self._why(result, finding), min(first, place)
            if failed:
                changed += [] if report.failed else [report]
                others = [line for line in getattr(report, LINES, ()) if line[1] not in failed]
                lines = [*others, *(("failed", test, why) for test, why in failed.items())]
                self._show(report, lines, str(verdict.causes[first]))
        return changed

    def _finding(self, result: Result) -> tuple[Finding, int]:
        """Also the number of samples that its criterion has."""
        samples, so_far = self.selection.samples(result.model, result.prompt, result.unit), [result]
        if samples > 1:  # those with full credit change nothing, so they are not kept
            if len(self._samples) > PART:  # then the end of the run finds what they would have shown
                del self._samples[next(iter(self._samples))]
            earlier = self._samples[criterion_key(result)]
            earlier[result.sample] = result
            so_far = [
                one for one in earlier.values() if (one.outcome == "skipped") == (result.outcome == "skipped")
            ]
        finding = self.assessor.finding(so_far, max(samples, result.sample + 1))
        if result.outcome == "met" and finding not in ("fell", "fell_by_chance"):
            return "", samples  # the finding is about another sample
        return finding, samples

    def _why(self, result: Result, finding: Finding) -> str:
        if result.outcome == "skipped":
            though = "it is required" if finding == "required" else "the baseline scored it"
            return f"skipped, though {though}: {result.detail}"
        if finding == "required":
            return f"required: {result.detail}"
        has_fallen = self.assessor.is_paired(result) or finding in ("fell", "fell_by_chance")
        return describe_fall(result, self.assessor) if has_fallen else result.detail

    def _show(self, report: pytest.TestReport, lines: list[Line], remedy: str) -> None:
        setattr(report, LINES, self._lines.add(lines) if len(lines) > 1 else lines)
        failed = [
            why if test == report.nodeid else f"{test} - {why}"
            for kind, test, why in lines
            if kind == "failed"
        ]
        if not failed or any(kind == "error" for kind, _, _ in lines):
            return
        vars(report).pop("wasxfail", None)
        # pytest counts a failure outside the call phase as an error.
        report.outcome, report.when = "failed", "call"
        report.longrepr = "\n".join([*failed[:_SHOWN_OF_A_CHUNK], remedy])

"""The account: what became of each criterion of a run, and of each selected one of its baseline.

The run's verdict rests on it, and so does the outcome that pytest shows for each test.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby
from operator import attrgetter
from typing import Literal

from harness._core.spill import SpillList, gathered, room_beside
from harness._core.types import Absent, Json, Result, Run
from harness._scoring.baseline import Baselines, has_text_of, reply_digests
from harness._scoring.cases import CaseIndex, CaseScore, Pair, credit_of
from harness._scoring.statistics import TIE

Finding = Literal[
    "",  # nothing is wrong
    "required",  # a required criterion is missed or skipped
    "error",
    "no_judge",  # the baseline scored it, and this run had no judge
    "skipped",  # the baseline scored it, and this run skipped it for another reason
    "fell",  # less credit than in the baseline, or a smaller share of samples met
    "new_miss",  # missed, with nothing in the baseline to pair it with
    "fell_by_chance",  # these two rest on other model replies, so --gate judges them together
    "new_miss_by_chance",
    "under_a_limit",  # missed with no baseline, where --min-score or --min-metric judges the misses
]
_ALWAYS_FAIL = frozenset({"required", "error", "no_judge"})
_FAIL_UNTIL_ACCEPTED = frozenset({"skipped", "fell", "new_miss"})
_NOT_IN_BASELINE = CaseScore()


class Assessor:
    """Compares one criterion at a time with the baseline. It does not read the run's results."""

    def __init__(self, run: Run, baselines: Baselines) -> None:
        self.run, self.baselines = run, baselines
        self.failing = _ALWAYS_FAIL if run.accepting else _ALWAYS_FAIL | _FAIL_UNTIL_ACCEPTED
        self.allows_chance = bool(run.limits and run.limits.gate and not run.replay)
        self._cases = CaseIndex.of(run.cases)

    def before(self, result: Result) -> CaseScore:
        return self.baselines.load(result.model).get(result.prompt, {}).get(result.unit, _NOT_IN_BASELINE)

    def has_baseline(self, pair: Pair) -> bool:
        return bool(self.baselines.load(pair[0]).get(pair[1]))

    def limit_decides_alone(self, pair: Pair, suite: str) -> bool:
        """With no baseline nothing can have fallen, so a typed minimum decides alone."""
        limits = self.run.limits
        if not (limits and limits.typed) or self.has_baseline(pair):
            return False
        needs_baseline = limits.max_drop is not None or limits.max_cost_rise is not None
        on_metric = any(name.startswith(f"{suite}/") for name in limits.min_metric)
        return not needs_baseline and (limits.min_score is not None or on_metric)

    def is_paired(self, result: Result) -> bool:
        """Whether the baseline scored this criterion on the same row, by the same check and rules."""
        old, name = self.before(result), result.criterion
        if name not in old.credits:
            return False
        case = self._cases.get(result.unit)
        now = CaseScore(digest=case.digest, checks=case.checks, version=case.version) if case else None
        return old.has_same_check(now or _NOT_IN_BASELINE, name)

    def has_other_rules(self, result: Result) -> bool | None:
        """Whether the baseline scored it under another version of its suite. None if that is not known."""
        old = self.before(result)
        case = self._cases.get(result.unit) if result.criterion in old.credits else None
        return case.version != old.version if case else None

    def finding(self, results: Sequence[Result], samples: int = 0) -> Finding:
        """`results` are samples of one criterion.

        Given the number of `samples` that will come, it finds only what the rest of them cannot undo.
        """
        first, outcomes = results[0], [one.outcome for one in results]
        if first.required and any(map(breaks_requirement, results)):
            return "required"
        if "error" in outcomes:
            return "error"
        old, baseline = self.before(first), self.baselines.load(first.model)
        if "skipped" in outcomes and (had := len(old.credits.get(first.criterion, ()))):
            # Skipping the bad samples and scoring the good ones hides a fall as well as skipping them all.
            was_whole = had == baseline.samples(first.prompt)
            if was_whole or outcomes.count("skipped") > max(0, (samples or len(results)) - had):
                return "no_judge" if any(one.cause == "no_judge" for one in results) else "skipped"
        scored = [one for one in results if one.outcome != "skipped"]
        missed = [one for one in scored if one.outcome == "missed" and not one.xfail]
        # An edit to the row or the check makes its misses new, but must not hide that its credit fell.
        if old.credits and (self.is_paired(first) or (not missed and self.has_other_rules(first) is False)):
            asked = samples or max(one.sample for one in results) + 1
            return self._fall(scored, old.losses(first.criterion)[:asked], samples or len(scored))
        if not missed:
            return ""
        if self.limit_decides_alone(pair := (first.model, first.prompt), first.suite):
            return "under_a_limit"
        by_chance = (
            self.allows_chance and self.has_baseline(pair) and all(map(self._has_other_replies, missed))
        )
        return "new_miss_by_chance" if by_chance else "new_miss"

    def _fall(self, scored: Sequence[Result], before: Sequence[tuple[float, bool]], samples: int) -> Finding:
        """`before` has each sample's lost credit and whether it was a miss. Neither sum may have grown."""
        now = [(1 - (credit_of(one) or 0), one.outcome == "missed") for one in scored]
        scale = max(1, samples / len(before))
        if all(sum(one[at] for one in now) <= scale * sum(one[at] for one in before) + TIE for at in (0, 1)):
            return ""
        if not self.allows_chance:
            return "fell"
        for result, (lost, missed) in zip(scored, now, strict=True):
            lost_before, missed_before = before[result.sample] if result.sample < len(before) else min(before)
            if (lost > lost_before + TIE or missed > missed_before) and not self._has_other_replies(result):
                return "fell"
        return "fell_by_chance"

    def _has_other_replies(self, result: Result) -> bool:
        """Whether the result rests on other model replies than the baseline's did."""
        if self.lacks_replies(result):
            return self._surely_has_other_replies(result)
        models, answers, judged = reply_digests(result, self.run)
        known = self.baselines.load(result.model).replies(result.prompt)
        # A judge that is shown another answer replies anew, but the answer did not change by chance.
        return not known.issuperset(models) or (known.issuperset(answers) and not known.issuperset(judged))

    def lacks_replies(self, result: Result) -> bool:
        """Whether its entry does not list the replies that it rests on, as in formats 1 and 2."""
        return bool((old := self.before(result)).credits and not old.replies)

    def _surely_has_other_replies(self, result: Result) -> bool:
        """Such an entry names one text at most: the last reply or answer of its first sample."""
        said, known = self.before(result).said, self.run.replies
        first = said[0][-1] if said and said[0] else ""
        named = "" if result.sample else first
        replies = [known[key] for key in result.replies + result.user_replies if key in known]
        others = [one for one in replies if not has_text_of(named, one.text) or one.tool_calls]
        if any(one.fresh for one in others):
            return True
        if any(one.source == "app" for one in others):  # its code may have changed the answer
            return False
        if first and replies and others == replies:
            # Another sample or criterion may read the named reply. If none does, the request has changed.
            read = known.get(first.partition(":")[0])
            if not read or (named and not has_text_of(named, read.text)):
                return True
        return any(known[key].fresh for key in result.judge_replies if key in known)


@dataclass
class Account:
    """Counts of criteria, each of one case and whatever its number of samples."""

    paired: int = 0
    new: int = 0  # scored, with nothing in the baseline to pair it with
    new_missed: int = 0
    missed_share: float = 0.0  # `new_missed`, with each weighed by its share of missed samples
    other_rules: int = 0  # of the new ones, those that the baseline scored under another version of the suite
    skipped: int = 0
    skipped_but_in_baseline: int = 0
    errors: int = 0
    gone: list[Absent] = field(default_factory=list)  # in the baseline, and in no eval any more
    in_skipped_files: list[Absent] = field(default_factory=list)
    # Each criterion by its worst sample. A sum of accounts has a list from each.
    found: list[SpillList[tuple[Finding, Result]]] = field(default_factory=list)
    findings: Counter[Finding] = field(default_factory=Counter)  # of those

    @property
    def total(self) -> int:
        return self.paired + self.new + self.skipped + self.errors + len(self.gone)

    @property
    def too_many_new_misses(self) -> bool:
        return self.missed_share * 10 > self.paired + self.new + TIE

    def results(self, *findings: Finding) -> Sequence[Result]:
        found = chain(*self.found) if any(map(self.findings.get, findings)) else ()
        return gathered(result for finding, result in found if finding in findings)

    def __add__(self, other: "Account") -> "Account":
        return Account(**{name: value + getattr(other, name) for name, value in vars(self).items()})

    def __str__(self) -> str:
        met = f"{self.new_missed:,} missed" if self.new_missed else "all met"
        lost = self.skipped_but_in_baseline
        parts = (
            (True, f"compared {self.paired:,} of {self.total:,}"),
            (self.new, f"{self.new:,} new, {met}"),
            (
                self.skipped,
                f"{self.skipped:,} skipped" + f" ({lost:,} that the baseline scored)" * bool(lost),
            ),
            (self.errors, f"{self.errors:,} in error"),
            (self.gone, f"{len(self.gone):,} gone"),
        )
        return "; ".join(text for shown, text in parts if shown)

    def to_json(self) -> Json:
        counts = ("total", "paired", "new", "new_missed", "skipped", "skipped_but_in_baseline", "errors")
        return {"line": str(self), **{name: getattr(self, name) for name in counts}, "gone": len(self.gone)}

    def add(self, results: Sequence[Result], assessor: Assessor) -> None:
        first, finding = results[0], assessor.finding(results)
        outcomes = [one.outcome for one in results]
        if finding:
            self.found[-1].append((finding, min(results, key=_worst_first) if results[1:] else first))
            self.findings[finding] += 1
        if "error" in outcomes:
            self.errors += 1
        elif finding in ("skipped", "no_judge") or set(outcomes) == {"skipped"}:
            self.skipped += 1
            self.skipped_but_in_baseline += bool(
                finding and first.criterion in assessor.before(first).credits
            )
        elif assessor.is_paired(first):
            self.paired += 1
        else:
            self.new += 1
            self.other_rules += bool(assessor.has_other_rules(first))
            self.new_missed += "missed" in outcomes
            self.missed_share += outcomes.count("missed") / (len(outcomes) - outcomes.count("skipped"))


def breaks_requirement(result: Result) -> bool:
    """A skip leaves a reply unchecked, unless the target cannot take the case and so gave none."""
    unchecked = result.outcome == "skipped" and result.cause != "not_applicable"
    return result.required and (result.outcome == "missed" or unchecked)


def is_short(result: Result) -> bool:
    """Whether it is anything less than met with full credit."""
    return result.outcome != "met" or credit_of(result) != 1


def _worst_first(result: Result) -> tuple[int, float]:
    return ("error", "skipped", "missed", "met").index(result.outcome), credit_of(result) or 0


criterion_key = attrgetter("model", "prompt", "unit", "criterion")  # of a Result or an Absent


def accounts(results: Iterable[Result], assessor: Assessor) -> dict[Pair, dict[str, Account]]:
    """By model and prompt, and then by suite. The samples of a criterion must come together."""
    found: dict[Pair, dict[str, Account]] = {}
    room = room_beside(assessor.run.results)

    def account_of(one: Result | Absent) -> Account:
        suites = found.setdefault((one.model, one.prompt), {})
        return suites.get(one.unit[0]) or suites.setdefault(
            one.unit[0], Account(found=[SpillList(most=room)])
        )

    absent = {criterion_key(one): one for one in assessor.run.absent}
    for key, group in groupby(results, criterion_key):
        samples = list(group)
        account_of(samples[0]).add(samples, assessor)
        absent.pop(key, None)  # another command of this run had it
    for one in absent.values():
        account = account_of(one)
        (account.in_skipped_files if one.skipped_file else account.gone).append(one)
        account.skipped += bool(one.skipped_file)
        account.skipped_but_in_baseline += bool(one.skipped_file)
    return found

"""Tests whether a run's scores fell from the baseline's by more than chance explains."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

from harness._core.records import plain
from harness._core.spill import gathered, keyed, sorted_by
from harness._core.text import one_line, plural
from harness._core.types import Json
from harness._scoring.account import Account
from harness._scoring.baseline import Baselines
from harness._scoring.built_in_metrics import predictions
from harness._scoring.cases import Cases, Change, Comparison, Pair, by_suite, compare, label, mean
from harness._scoring.scores import tally_of
from harness._scoring.statistics import ALPHA, TIE, Paired, cases_needed, holm, shuffle_test
from harness._scoring.types import LISTED, Unit
from harness._scoring.wording import case_name, describe_change, p_value, some, with_range

Status = Literal["regressed", "inconclusive", "level", "improved", "no baseline"]
TextOf = Callable[[str], str | None]  # the text of a baseline's reply, where it is still recorded

# Of the 5% of false alarms, single criteria and classes get this share, and whole suites the rest.
# So a suite can still fail on five cases that all fell, a criterion on six, and a whole class on four.
_PARTS_SHARE = 1 / 3
_FEWEST_IN_A_PART = 4
_SMALL_CLASS = 10  # cases; up to here, the unpaired test finds every drop that the paired one does


class Test(NamedTuple):
    """A one-sided test, before its correction."""

    p: float
    least_p: float  # that its data could have given


@dataclass(frozen=True)
class Part:
    """One criterion of a suite, or one class of a `label` criterion, against its baseline."""

    name: str  # of its metric
    criterion: str
    comparison: Comparison
    test: Test
    p: float = 1.0  # of a drop: one-sided, and corrected for every other test


@dataclass(frozen=True)
class Group:
    """One model and prompt against its baseline, on one suite or (`suite` None) on all of them."""

    model: str
    prompt: str
    suite: str | None
    label: str
    score: float | None  # on all that the run scored, whether or not the baseline has it
    truncated: float  # the share of cases that the token cap cut
    comparison: Comparison | None
    account: Account
    with_errors: tuple[float, float] | None = None  # the range of scores that its errors allow
    parts: list[Part] = field(default_factory=list)  # those in which enough changed to be tested
    status: Status = "no baseline"
    p: float | None = None  # of a drop: one-sided, and corrected for every other test

    @property
    def fallen_parts(self) -> list[Part]:
        return [part for part in self.parts if part.p <= ALPHA]

    @cached_property
    def regressed(self) -> Sequence[Change]:
        """Empty for all suites together, whose cases are listed under their own suite."""
        return gathered(change for change in self._changes if change.lost)

    @cached_property
    def improved(self) -> Sequence[Change]:
        return sorted_by((one for one in self._changes if one.gained), lambda one: one.before - one.after)

    @property
    def _changes(self) -> Sequence[Change]:
        return self.comparison.changes if self.comparison and self.suite else []

    def to_json(self, text_of: TextOf) -> Json:
        found = self.comparison
        own = ("model", "prompt", "suite", "label", "score", "with_errors", "status", "p")
        figures = (
            "before",
            "after",
            "test",
            "cost_before",
            "cost_after",
            "truncated_before",
            "truncated_after",
        )
        return {
            **{name: getattr(self, name) for name in own},
            **{name: plain(getattr(found, name)) if found else None for name in figures},
            "account": self.account.to_json(),
            "fallen_parts": [
                {"name": one.name, "before": one.comparison.before, "after": one.comparison.after, "p": one.p}
                for one in self.fallen_parts
            ],
            "regressed": [
                _change_json(change) | {"reply_before": text_of(change.reply_before)}
                for change in self.regressed[:LISTED]
            ],
            "improved": [_change_json(change) for change in self.improved[:LISTED]],
            "counts": {"regressed": len(self.regressed), "improved": len(self.improved)},
            "fell": self.account.findings["fell"],  # results, for which chance is no excuse
        }

    def lines(self, *, most_cases: int) -> Iterator[str]:
        """Safe to print. Indented lines belong to the first."""
        found, account = self.comparison, self.account
        score = with_range(self.score, self.with_errors)
        if found is None:
            told = "nothing scored" if self.score is None else f"{score}, with no baseline"
        else:
            cases = plural(found.test.cases, "case")
            told = f"{found.before:.1%} -> {found.after:.1%} on {cases}, {self._meaning(found)}"
        yield one_line(f"{self.label}: {told}", 1000)
        if self.suite is None:
            return
        if account.paired < account.total and (found or account.new < account.total):
            yield f"  {account}" + (f"; the score is {score}" if found and self.with_errors else "")
        if cut := found.truncated_after if found else self.truncated:
            before = f" (baseline {found.truncated_before:.1%})" if found else ""
            yield f"  truncated by the token cap: {cut:.1%}{before}"
        if found and found.uneven:
            yield "  the baseline has another --repeat, so the test pairs only as many samples as both have"
        regressed = self.regressed if most_cases else []
        for change in regressed[:most_cases]:
            yield "  " + one_line(f"regressed {describe_change(change, change.lost)}", 600)
        if rest := [case_name(change.unit) for change in regressed[most_cases:]]:
            yield f"  and {len(rest):,} more: {some(rest)}"
        if improved := [case_name(change.unit) for change in self.improved]:
            yield f"  improved on {plural(len(improved), 'case')}: {some(improved)}"

    def _meaning(self, found: Comparison) -> str:
        if self.status == "regressed":
            return f"a significant drop ({p_value(self.p or 0)})"
        if self.account.findings["fell"]:  # no test is needed for these, so none is quoted
            return "with results that fell"
        if self.fallen_parts:
            return f"with a significant drop in {some([part.name for part in self.fallen_parts])}"
        if self.status == "inconclusive":
            needed = cases_needed(found.differences, found.weights) if found.test.mean < 0 else None
            more = f"; about {needed:,} cases would settle it" if needed and needed > found.test.cases else ""
            return f"inconclusive ({p_value(self.p or 0)}){more}"
        if self.status == "improved":
            return "a significant improvement"
        return "within chance" if found.changes else "unchanged"


def groups_of(
    entries: Mapping[Pair, Cases], accounts: Mapping[Pair, Mapping[str, Account]], baselines: Baselines
) -> tuple[Group, ...]:
    groups: list[Group] = []
    for pair, own in accounts.items():
        before, after = baselines.load(pair[0]).get(pair[1], {}), entries.get(pair, {})
        suites, name = by_suite(after), label(pair, accounts)
        found = [_group(pair, name, suite, before, suites.get(suite, {}), own[suite]) for suite in own]
        # Small suites can each be too small to judge a drop that is plain in all of them together.
        if sum(bool(group.comparison) for group in found) > 1:
            found.append(_group(pair, name, None, before, after, sum(own.values(), Account())))
        groups += found
    return with_p_values(groups)


def _group(pair: Pair, name: str, suite: str | None, before: Cases, after: Cases, account: Account) -> Group:
    counted, found = tally_of(after), compare(before, after)
    return Group(
        *pair,
        suite,
        f"{name}, {suite or 'all suites'}",
        counted.score,
        mean([case.truncated for case in after.values() if case.credits] or [0]),
        found,
        account,
        counted.with_errors,
        list(_parts(suite, before, after, found)) if suite and found else [],
    )


def _parts(suite: str, before: Cases, after: Cases, whole: Comparison) -> Iterator[Part]:
    changed = Counter(name for change in whole.changes for name in (*change.lost, *change.gained))
    for criterion in sorted(name for name, count in changed.items() if count >= _FEWEST_IN_A_PART):
        whole_criterion = f"{suite}/{criterion}"
        classes: dict[str, dict[Unit, None]] = {}
        results = (one for case in after.values() for one in case.results if one.criterion == criterion)
        for unit, expected, _ in predictions(gathered(results)):
            classes.setdefault(f"{whole_criterion}/recall/{expected}", {})[unit] = None
        for name in (whole_criterion, *classes):
            cases = (
                keyed(((unit, after[unit]) for unit in classes[name]), after) if name in classes else after
            )
            if not (found := compare(before, cases, only=criterion)):
                continue
            if name != whole_criterion and found.test.cases <= _SMALL_CLASS and not found.uneven:
                test = _unpaired(before, cases, criterion)
            elif _same_changes(found, whole):  # that would be the suite's own test again
                continue
            else:
                test = _drop(found.test)
            if test.least_p <= ALPHA * _PARTS_SHARE:
                yield Part(name, criterion, found, test)


def _drop(test: Paired) -> Test:
    return Test(test.p_less, 0.5**test.changed)


def _unpaired(before: Cases, after: Cases, criterion: str) -> Test:
    """A paired test needs six cases that all fell. This one finds a small class that is lost whole."""
    units = [
        unit for unit in after if unit in before and criterion in before[unit].shared_criteria(after[unit])
    ]
    return Test(
        *shuffle_test(*([mean(side[unit].credits[criterion]) for unit in units] for side in (before, after)))
    )


def _same_changes(part: Comparison, whole: Comparison) -> bool:
    return part.test.changed == whole.test.changed and abs(part.test.p_less - whole.test.p_less) < TIE


def _corrected(tests: Sequence[Test], share: float) -> list[float]:
    """The p-values of tests that have this share of the false alarms between them (Holm).

    One that could not be significant raises no alarm, so it costs the others nothing (Tarone).
    """
    able = [index for index, test in enumerate(tests) if test.least_p <= ALPHA * share]
    corrected = dict(zip(able, holm([tests[index].p for index in able]), strict=True))
    return [min(1.0, corrected.get(index, test.p) / share) for index, test in enumerate(tests)]


def with_p_values(groups: list[Group]) -> tuple[Group, ...]:
    """The groups with their p-values, which are corrected for each other."""
    tests = [group.comparison.test for group in groups if group.comparison]
    parts = [part.test for group in groups for part in group.parts]
    drops = iter(_corrected([*map(_drop, tests)], 1 - _PARTS_SHARE * bool(parts)))
    rises = iter(_corrected([_drop(one)._replace(p=one.p_greater) for one in tests], 1))
    part_drops = iter(_corrected(parts, _PARTS_SHARE))

    def with_status(group: Group, found: Comparison) -> Group:
        drop, rise = next(drops), next(rises)
        status: Status = "inconclusive" if found.after < found.before - TIE else "level"
        status = "regressed" if drop <= ALPHA else "improved" if rise <= ALPHA else status
        own = [replace(part, p=next(part_drops)) for part in group.parts]
        return replace(group, status=status, p=drop, parts=own)

    return tuple(with_status(group, group.comparison) if group.comparison else group for group in groups)


def _change_json(change: Change) -> Json:
    where = dict(zip(("suite", "lang", "case"), change.unit, strict=True))
    return where | {name: getattr(change, name) for name in ("before", "after", "lost", "gained", "sample")}

"""Gathers results by case, and compares two sets of cases on what both have."""

from collections.abc import Collection, Iterable, Iterator, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from harness._core.spill import SpillDict, SpillList, keyed, sorted_by
from harness._core.types import Case, Json, Result, Run
from harness._core.usage import known_sum, replies_of
from harness._scoring.sequential import anytime_paired
from harness._scoring.statistics import TIE, Paired, paired
from harness._scoring.types import Unit

Pair = tuple[str, str]  # model, prompt
DEFAULT_PROMPT = "baseline"  # its name in flags and files. Anywhere else, a baseline holds accepted verdicts
_EMPTY: Mapping[str, Any] = {}  # shared, since there may be a million cases


class CaseIndex(Collection[Case]):
    """The cases of a run, in their order and by unit."""

    def __init__(self, cases: Iterable[Case] = ()) -> None:
        self._cases = SpillDict[Unit, Case]()
        self.extend(cases)

    @classmethod
    def of(cls, cases: Iterable[Case]) -> "CaseIndex":
        return cases if isinstance(cases, CaseIndex) else cls(cases)

    def add(self, case: Case) -> None:
        """In the place of an earlier one of its unit."""
        self._cases[case.unit] = case

    def extend(self, cases: Iterable[Case]) -> None:
        for case in cases:
            self.add(case)

    def get(self, unit: Unit) -> Case | None:
        case: Case | None = self._cases.get(unit)
        return case

    def __iter__(self) -> Iterator[Case]:
        return iter(self._cases.values())

    def __len__(self) -> int:
        return len(self._cases)

    def __contains__(self, case: object) -> bool:
        return isinstance(case, Case) and self.get(case.unit) == case


@dataclass(slots=True)
class CaseScore:
    """How one model with one prompt did on one case. A baseline keeps all but the results."""

    can_spill = True

    credits: dict[str, list[float]] = field(default_factory=dict)  # criterion to each scored sample's credit
    misses: dict[str, str] = field(default_factory=dict)  # criterion missed in any sample, to its evidence
    cost_usd: float | None = None  # for one sample
    truncated: float = 0.0  # the share of samples
    results: list[Result] = field(default_factory=list)
    digest: str = ""
    checks: Mapping[str, str] = field(default_factory=lambda: _EMPTY)
    version: int = 1
    stopped_early: bool = False  # its run ended because of what it saw, which a test has to allow for
    # Which samples were missed, where those are not simply the ones with less than full credit.
    missed_samples: Mapping[str, list[int]] = field(default_factory=lambda: _EMPTY)
    # In a baseline. For each sample, each reply: the name of its recording, or an application's answer.
    said: Sequence[Sequence[str]] = ()
    replies: Collection[str] = ()  # in a baseline: a digest of every reply that the verdicts rest on
    values: Mapping[str, list[Json]] = field(default_factory=lambda: _EMPTY)  # each sample's `Result.values`

    def losses(self, name: str) -> list[tuple[float, bool]]:
        """For each scored sample of a criterion: the credit that it lacks, and whether it is a miss."""
        missed, any_miss = self.missed_samples.get(name), name in self.misses
        credits = self.credits[name]
        return [
            (1 - one, at in missed if missed else any_miss and (one < 1 or min(credits) == 1))
            for at, one in enumerate(credits)
        ]

    def is_same_case(self, other: "CaseScore") -> bool:
        return self.version == other.version and _alike(self.digest, other.digest)

    def has_same_check(self, other: "CaseScore", name: str) -> bool:
        return self.is_same_case(other) and _alike(self.checks.get(name), other.checks.get(name))

    def shared_criteria(self, other: "CaseScore") -> list[str]:
        names = (name for name in other.credits if name in self.credits) if self.is_same_case(other) else ()
        return [name for name in names if _alike(self.checks.get(name), other.checks.get(name))]


def _alike(one: str | None, other: str | None) -> bool:
    """A side with no digest, such as a baseline of release 0.1, pairs with any."""
    return one == other or not (one and other)


Cases = Mapping[Unit, CaseScore]


class Change(NamedTuple):
    """A case on which some criterion moved. Scores cover the criteria that both sides have."""

    unit: Unit
    before: float
    after: float
    lost: dict[str, str]  # criterion to the evidence of its miss
    gained: dict[str, str]  # criterion to the evidence of the earlier miss, where that is known
    sample: int = 0  # of the later side: the one that did worst on what was lost
    said_before: Sequence[str] = ()  # of the earlier side: `CaseScore.said` of the sample that did best on it

    @property
    def reply_before(self) -> str:
        return self.said_before[-1] if self.said_before else ""


@dataclass(frozen=True)
class Comparison:
    """`after` minus `before`, on the criteria that both scored."""

    before: float
    after: float
    test: Paired
    differences: list[float]
    weights: list[float]
    changes: Sequence[Change]  # the worst drop first
    cost_before: float | None  # both are None when either is unknown
    cost_after: float | None
    truncated_before: float
    truncated_after: float
    uneven: bool  # the sides differ in their number of samples, so the test left some out

    @property
    def cost_ratio(self) -> float | None:
        return (
            self.cost_after / self.cost_before if self.cost_before and self.cost_after is not None else None
        )


def ordered(results: Iterable[Result]) -> Sequence[Result]:
    """One order, however the tests were scheduled."""
    return sorted_by(results, _place)


def _place(one: Result) -> tuple[str | int, ...]:
    return one.model, one.prompt, one.suite, one.lang, one.case_key or one.case, one.criterion, one.sample


def credit_of(result: Result) -> float | None:
    if result.outcome == "met":
        return 1.0 if result.credit is None else result.credit
    return (result.credit or 0.0) if result.outcome == "missed" else None


def by_case(run: Run) -> dict[Pair, Cases]:
    known = CaseIndex.of(run.cases)

    def scores(results: Iterable[Result]) -> Iterator[tuple[Unit, CaseScore]]:
        return ((unit, _case_score(list(own), run, known.get(unit))) for unit, own in groupby(results, _UNIT))

    entries = groupby(ordered(run.results), attrgetter("model", "prompt"))
    return {pair: keyed(scores(results), run.results) for pair, results in entries}


_UNIT = attrgetter("unit")


def _case_score(results: list[Result], run: Run, case: Case | None) -> CaseScore:
    credits: dict[str, list[float]] = {}
    misses: dict[str, str] = {}
    values: dict[str, list[Any]] = {}
    cut: dict[int, bool] = {}
    keys: set[str] = set()
    for result in results:
        if (credit := credit_of(result)) is not None:
            credits.setdefault(result.criterion, []).append(credit)
            if result.outcome == "missed":
                misses.setdefault(result.criterion, result.detail)
            values.setdefault(result.criterion, []).append(result.values)
            cut[result.sample] = result.truncated or cut.get(result.sample, False)
            keys.update(result.replies)
    stopped_early = bool(run.settled and results[0].suite not in run.settled.run_whole)
    found = CaseScore(credits, misses, results=results, stopped_early=stopped_early)
    found.values = {name: each for name, each in values.items() if any(each)} or _EMPTY
    if case:
        found.digest, found.checks, found.version = case.digest, case.checks, case.version
    for name in misses:
        outcomes = [one.outcome for one in results if one.criterion == name and credit_of(one) is not None]
        missed = [outcome == "missed" for outcome in outcomes]
        if missed != [is_miss for _, is_miss in found.losses(name)]:
            found.missed_samples = {
                **found.missed_samples,
                name: [at for at, one in enumerate(missed) if one],
            }
    if cut:
        # A reply from a batch counts at its full price, so that it compares with a live one.
        cost = known_sum(one.list_cost_usd for one in replies_of(keys, run.replies)) if keys else None
        found.cost_usd, found.truncated = cost and cost / len(cut), sum(cut.values()) / len(cut)
    return found


def mean(values: list[float]) -> float:
    return sum(values) / len(values)


def compare(before: Cases, after: Cases, *, only: str | None = None) -> Comparison | None:
    """On every criterion, or `only` one. None when the two have no scored criterion in common."""
    differences: list[float] = []
    weights: list[float] = []
    changes = SpillList[Change]()
    costs_before, costs_after = [], []
    old_sum = new_sum = cut_before = cut_after = 0.0
    uneven = stopped_early = False
    for unit, new in after.items():
        old = before.get(unit)
        if old is None or not (names := [one for one in old.shared_criteria(new) if only in (None, one)]):
            continue
        was = now = gain = 0.0
        lost, gained = {}, {}
        for name in names:
            olds, news = old.credits[name], new.credits[name]
            old_mean, new_mean = mean(olds), mean(news)
            was, now = was + old_mean, now + new_mean
            if new_mean < old_mean - TIE or (name in new.misses and name not in old.misses):
                lost[name] = new.misses.get(name, "")
            elif new_mean > old_mean + TIE:
                gained[name] = old.misses.get(name, "")
            if len(olds) == len(news):
                gain += new_mean - old_mean
            else:
                # One sample against a mean of ten is lopsided by chance alone, which fools the test.
                # The last samples are taken, since the first may be the very recordings of the other side.
                uneven, samples = True, min(len(olds), len(news))
                gain += mean(news[-samples:]) - mean(olds[:samples])
        old_sum, new_sum = old_sum + was, new_sum + now
        differences.append(gain / len(names))
        weights.append(len(names))
        costs_before.append(old.cost_usd)
        costs_after.append(new.cost_usd)
        cut_before, cut_after = cut_before + old.truncated, cut_after + new.truncated
        stopped_early = stopped_early or old.stopped_early or new.stopped_early
        if lost or gained:
            change = Change(unit, was / len(names), now / len(names), lost, gained)
            changes.append(_with_samples(change, old, new) if lost else change)
    if not differences:
        return None
    cost_before, cost_after = known_sum(costs_before), known_sum(costs_after)
    known = cost_before is not None and cost_after is not None
    return Comparison(
        before=old_sum / sum(weights),
        after=new_sum / sum(weights),
        test=anytime_paired(differences) if stopped_early else paired(differences, weights),
        differences=differences,
        weights=weights,
        changes=sorted_by(changes, lambda change: (round(change.after - change.before, 9), change.unit)),
        cost_before=cost_before if known else None,
        cost_after=cost_after if known else None,
        truncated_before=cut_before / len(differences),
        truncated_after=cut_after / len(differences),
        uneven=uneven,
    )


def _with_samples(change: Change, old: CaseScore, new: CaseScore) -> Change:
    name = next(iter(change.lost))
    before = old.losses(name)
    best = before.index(min(before))
    scored = (one for one in new.results if one.criterion == name and credit_of(one) is not None)
    worst = min(scored, key=lambda one: (credit_of(one), one.outcome == "met"), default=None)
    said = old.said[best] if best < len(old.said) else ()
    return change._replace(sample=worst.sample if worst else 0, said_before=said)


def by_suite(cases: Cases) -> Mapping[str, Cases]:
    names = dict.fromkeys(unit[0] for unit in cases)
    if len(names) == 1:
        return dict.fromkeys(names, cases)
    suites: dict[str, MutableMapping[Unit, CaseScore]] = {name: keyed((), cases) for name in names}
    for unit, case in cases.items():
        suites[unit[0]][unit] = case
    return suites


def side_by_side(entries: Mapping[Pair, Cases]) -> Iterator[tuple[Unit, dict[Pair, CaseScore]]]:
    """Each case once, with the entries that have it."""
    each = list(entries.items())
    for place, (pair, cases) in enumerate(each):
        earlier, later = each[:place], each[place + 1 :]
        for unit in cases:
            if not any(unit in other for _, other in earlier):
                yield (
                    unit,
                    {pair: cases[unit]} | {name: one for name, other in later if (one := other.get(unit))},
                )


def label(pair: Pair, pairs: Iterable[Pair]) -> str:
    """The model, and its prompt unless that is the default or the only one."""
    model, prompt = pair
    return (
        model if prompt == DEFAULT_PROMPT or all(each == prompt for _, each in pairs) else f"{model}+{prompt}"
    )

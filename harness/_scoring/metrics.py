"""Metrics: a value for each result, an aggregate over the cases, and a direction."""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import product
from operator import attrgetter
from typing import Any, Protocol

from harness._core.errors import UsageError
from harness._core.registry import Registry
from harness._core.spill import SpillList, grouped
from harness._core.text import one_line
from harness._core.types import Result
from harness._scoring.cases import Cases, CaseScore
from harness._scoring.scores import only_scored
from harness._scoring.statistics import TIE, effective_cases, share_interval, sign_flip
from harness._scoring.types import MetricScore, Unit

ByCase = Mapping[Unit, Sequence[Any]]  # a value for each sample of the case
Estimate = tuple[float, float, float]  # a value and its 95% interval
Values = Callable[[Sequence[Result]], Iterable[tuple[str, Unit, Any]]]
_Place = tuple[str, ...]  # a suite, or a suite and a criterion

_SUITE = attrgetter("suite")
_RESAMPLES = 999
_MOST_DRAWN = 1000  # cases in one resample; bounds the work


class Aggregate(Protocol):
    def estimate(self, cases: ByCase) -> Estimate: ...

    def p_value(self, before: ByCase, after: ByCase) -> float:
        """Two-sided, paired by case. A case that one side lacks has no value there."""


class Share:
    """A ratio of sums. Each value is a part and its whole, as in (1, 1) for a right prediction."""

    def estimate(self, cases: ByCase) -> Estimate:
        sums = [_sums(values) for values in cases.values()]
        part, whole = _sums(sums)
        if not whole:  # as for the precision of a label that was never given, where 0 is the custom
            return 0.0, 0.0, 1.0
        return part / whole, *share_interval(part / whole, effective_cases([size for _, size in sums]))

    def p_value(self, before: ByCase, after: ByCase) -> float:
        return two_sided(self.gains(before, after).values())

    def gains(self, before: ByCase, after: ByCase) -> dict[Unit, float]:
        """Each case's part in the change. Swapping its two sides flips its sign, so the test is exact."""
        part, whole = _sums([one for side in (before, after) for values in side.values() for one in values])
        gains: dict[Unit, float] = defaultdict(float)
        for sign, side in ((-1, before), (1, after)):
            for unit, values in side.items():
                own, size = _sums(values)
                gains[unit] += sign * (own - size * part / (whole or 1))  # a label that neither side gave
        return gains


class Resampled:
    """Any function of a list of numbers, such as a median. Its interval comes from a bootstrap of cases."""

    def __init__(self, function: Callable[[Sequence[float]], float]) -> None:
        self._function = function

    def _of(self, cases: Iterable[Sequence[float]]) -> float:
        return float(self._function([value for values in cases for value in values]))

    def estimate(self, cases: ByCase) -> Estimate:
        each, draw = list(cases.values()), random.Random(0).choices
        value, drawn = self._of(each), min(len(each), _MOST_DRAWN)
        found = sorted(self._of(draw(each, k=drawn)) for _ in range(_RESAMPLES))
        # A resample of fewer cases spreads wider, by the root of the ratio.
        low, high = (value + (found[at] - value) * math.sqrt(drawn / len(each)) for at in (24, -25))
        return value, min(low, value), max(high, value)

    def p_value(self, before: ByCase, after: ByCase) -> float:
        pairs, rng = [(before[unit], after[unit]) for unit in before if unit in after], random.Random(0)
        if all(old == new for old, new in pairs):
            return 1.0

        def change(pairs: Sequence[Sequence[Sequence[float]]]) -> float:
            return abs(self._of(new for _, new in pairs) - self._of(old for old, _ in pairs))

        seen, rounds = change(pairs) - TIE, _RESAMPLES if len(pairs) <= _MOST_DRAWN else 199
        swapped = ([one[::-1] if rng.random() < 0.5 else one for one in pairs] for _ in range(rounds))
        return (1 + sum(change(each) >= seen for each in swapped)) / (1 + rounds)


@dataclass(frozen=True)
class Metric:
    """`values` gets the scored results of one criterion, and yields (name, case, value).

    Each name becomes the metric SUITE/CRITERION/NAME. With `of_suite` it gets all of a suite's results,
    errors too, and the metric is SUITE/NAME.
    """

    values: Values
    aggregate: Aggregate = Share()  # noqa: RUF009 (it has no state)
    higher_is_better: bool = True
    main: bool = False  # one of the few that the terminal shows
    of_suite: bool = False


METRICS = Registry[Metric]("metrics", "harness._scoring.built_in_metrics")


def metric(
    function: Callable[[Result], float | None] | None = None,
    /,
    *,
    aggregate: Callable[[Sequence[float]], float] | None = None,
    higher_is_better: bool = True,
) -> Any:
    """Add the metric SUITE/CRITERION/NAME, named after a function that gives a result's value, or None.

    Without `aggregate`, the values lie from 0 to 1 and the metric is their mean.
    """
    if function is None:
        return partial(metric, aggregate=aggregate, higher_is_better=higher_is_better)

    def values(results: Sequence[Result]) -> Iterator[tuple[str, Unit, Any]]:
        for result in results:
            if (value := function(result)) is None:
                continue
            if not math.isfinite(value) or not (aggregate or 0 <= value <= 1):
                raise ValueError(f"it gave {value}, and without `aggregate` values lie from 0 to 1")
            yield function.__name__, result.unit, value if aggregate else (value, 1)

    how = Resampled(aggregate) if aggregate else Share()
    METRICS.add(function.__name__, Metric(values, how, higher_is_better, main=True), function.__code__)
    return function


@dataclass(frozen=True)
class MetricChange:
    """A metric on the cases that two sides share. `p` is not corrected for the number of metrics."""

    before: float
    after: float
    p: float
    cases: int
    higher_is_better: bool
    main: bool


def metric_scores(results: Sequence[Result], problems: list[str]) -> dict[str, MetricScore]:
    """Of one model and prompt. An added metric that fails is left out and named in `problems`."""
    scores: dict[str, dict[str, MetricScore]] = {key: {} for key in METRICS}
    for place, own in _groups(results):
        for key in list(scores):
            try:
                scores[key] |= _scores(METRICS[key], place, own)
            except Exception as error:  # the replies are paid for, so the other results must still be written
                problems.append(_failed(key, error))
                del scores[key]
    return dict(sorted({name: one for each in scores.values() for name, one in each.items()}.items()))


def _scores(one: Metric, place: _Place, results: Sequence[Result]) -> Iterator[tuple[str, MetricScore]]:
    for name, cases in _by_name(one, place, results).items():
        counted = sum(map(bool, cases.values()))
        yield name, MetricScore(*one.aggregate.estimate(cases), counted, one.higher_is_better, one.main)


def shared_results(before: Cases, after: Cases) -> tuple[Sequence[Result], Sequence[Result]]:
    """The results of each side on the criteria that both scored. Either side may be a baseline."""
    sides = SpillList[Result](), SpillList[Result]()
    for unit, new in after.items():
        if (old := before.get(unit)) and (names := old.shared_criteria(new)):
            for side, case in zip(sides, (old, new), strict=True):
                side.extend(
                    one for one in case.results or _kept_results(unit, case) if one.criterion in names
                )
    return sides


def _kept_results(unit: Unit, case: CaseScore) -> Iterator[Result]:
    suite, lang, case_id = unit
    for name in case.credits:
        measured = dict(enumerate(case.values.get(name, ())))
        for sample, (loss, missed) in enumerate(case.losses(name)):
            where = ("", "", suite, case_id, name, sample)
            yield Result(
                *where, "missed" if missed else "met", "", 1 - loss, lang, values=measured.get(sample, {})
            )


def metric_changes(before: Sequence[Result], after: Sequence[Result]) -> dict[str, MetricChange]:
    """Give both sides the same cases and criteria, as `shared_results` does."""
    changes: dict[str, MetricChange] = {}
    earlier = dict(grouped(before, _SUITE))
    for suite, own in grouped(after, _SUITE):
        old = dict(_groups(earlier.get(suite, ())))
        for (place, new), (key, one) in product(_groups(own), METRICS.items()):
            try:
                changes |= _changes(one, _by_name(one, place, old.get(place, ())), _by_name(one, place, new))
            except Exception as error:
                raise UsageError(_failed(key, error)) from None
    return dict(sorted(changes.items()))


def _changes(
    one: Metric, before: Mapping[str, ByCase], after: Mapping[str, ByCase]
) -> Iterator[tuple[str, MetricChange]]:
    for name in before.keys() & after.keys():
        old, new, how = before[name], after[name], one.aggregate
        values = how.estimate(old)[0], how.estimate(new)[0], how.p_value(old, new)
        count = len({unit for side in (old, new) for unit in side if side[unit]})
        yield name, MetricChange(*values, count, one.higher_is_better, one.main)


def _failed(name: str, error: Exception) -> str:
    return one_line(f"The metric {name} failed ({type(error).__name__}: {error}); mend or remove it.")


def _groups(results: Sequence[Result]) -> Iterator[tuple[_Place, Sequence[Result]]]:
    """The results of each suite, and the scored ones of each suite and criterion."""
    for suite, own in grouped(results, _SUITE):
        yield (suite,), own
        yield from (
            ((suite, name), each) for name, each in grouped(only_scored(own), attrgetter("criterion"))
        )


def _by_name(one: Metric, place: _Place, results: Sequence[Result]) -> Mapping[str, ByCase]:
    found: dict[str, dict[Unit, tuple[Any, ...]]] = defaultdict(dict)
    one_copy = lru_cache(maxsize=1024)(lambda values: values)  # many cases have few different values
    for name, unit, value in one.values(results) if results and one.of_suite == (len(place) == 1) else ():
        # None keeps a name that has no value, such as the precision of a label that was never given.
        cases = found[name]
        cases[unit] = one_copy(cases.get(unit, ()) + (() if value is None else (value,)))
    return {"/".join((*place, name) if name else place): cases for name, cases in found.items()}


def _sums(pairs: Sequence[tuple[float, float]]) -> tuple[float, float]:
    if len(pairs) == 1:
        return pairs[0]
    return math.fsum(part for part, _ in pairs), math.fsum(whole for _, whole in pairs)


def two_sided(gains: Iterable[float]) -> float:
    return min(1.0, 2 * min(sign_flip(gains)))

"""How far a scorer agrees with a person, and the score once its errors are allowed for."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from harness._core.types import Result
from harness._scoring.cases import credit_of
from harness._scoring.statistics import TIE, effective_cases, wilson

Credits = tuple[float, float | None]  # the scorer's, and the person's where there is one


def kappa(pairs: Sequence[tuple[bool, bool]]) -> float | None:
    """Cohen's kappa. None with no pairs, or when both always gave the same one verdict."""
    count = len(pairs)
    first, second = sum(one for one, _ in pairs), sum(other for _, other in pairs)
    by_chance = first * second + (count - first) * (count - second)
    if by_chance == count**2:
        return None
    return (count * sum(one == other for one, other in pairs) - by_chance) / (count**2 - by_chance)


def corrected_score(cases: Sequence[Sequence[Credits]]) -> tuple[float, float, float] | None:
    """The score that the person would give, with its 95% interval. None when nothing is graded.

    This is prediction-powered inference, stratified by the scorer's verdict. The graded criteria, which
    must be a random sample, show what share of the credit that the scorer gives is wrongly given, and
    what share of the rest is wrongly withheld. Both are then applied to all criteria.
    """
    graded = [[(scorer, person) for scorer, person in case if person is not None] for case in cases]
    graded = [case for case in graded if case]
    if not graded:
        return None
    sizes = [len(case) for case in cases]
    given = math.fsum(scorer for case in cases for scorer, _ in case) / sum(sizes)
    lost = _wrongly_given(graded)
    gained = _wrongly_given([[(1 - scorer, 1 - person) for scorer, person in case] for case in graded])
    score = given * (1 - lost.share) + (1 - given) * gained.share

    # The distances to each part's Wilson bounds add as standard errors do (Zou and Donner), which keeps
    # the interval wide when no disagreement was seen. One part is the choice of cases, as for any score.
    ungraded = 1 - sum(map(len, graded)) / sum(sizes)
    # Where a case has credit both given and withheld, gaining more goes with losing less.
    spread = math.hypot(*lost.residuals) * math.hypot(*gained.residuals)
    together = -math.fsum(one * other for one, other in zip(lost.residuals, gained.residuals, strict=True))
    correlation = max(0.0, together / spread) if spread > TIE else 0.0

    def distance(of_cases: float, of_lost: float, of_gained: float) -> float:
        one, other = given * of_lost, (1 - given) * of_gained
        return math.sqrt(of_cases**2 + ungraded * (one**2 + other**2 + 2 * correlation * one * other))

    low, high = wilson(score, effective_cases(sizes))
    down = distance(score - low, lost.high - lost.share, gained.share - gained.low)
    up = distance(high - score, lost.share - lost.low, gained.high - gained.share)
    return score, max(0.0, score - down), min(1.0, score + up)


class _Share(NamedTuple):
    share: float
    low: float
    high: float
    residuals: list[float]  # by case


def _wrongly_given(graded: list[list[tuple[float, float]]]) -> _Share:
    """The share of the scorer's credit that the person does not give."""
    given = [math.fsum(scorer for scorer, _ in case) for case in graded]
    wrong = [math.fsum(max(0.0, scorer - person) for scorer, person in case) for case in graded]
    share = min(1.0, math.fsum(wrong) / math.fsum(given)) if any(wrong) else 0.0
    # Half the usual continuity correction: with none, coverage falls short at about 20 grades.
    cases = effective_cases(given)
    step = 0.25 / cases if cases else 0.0
    low, high = wilson(max(0.0, share - step), cases)[0], wilson(min(1.0, share + step), cases)[1]
    return _Share(share, low, high, [bad - share * whole for bad, whole in zip(wrong, given, strict=True)])


@dataclass(frozen=True)
class Agreement:
    criterion: str
    graded: int
    agree: float
    kappa: float | None


def both_verdicts(result: Result) -> tuple[bool, bool] | None:
    """Whether the scorer and the person found it met."""
    if (grade := result.grade) is None:
        return None
    ours = result.outcome == "met" if result.scorer_credit is None else result.scorer_credit == 1
    if grade.met is not None:
        return ours, grade.met
    # A credit alone says met when it is over a half, and the scorer's own credit says what the scorer did.
    return ours, ours if grade.credit == _scorers(result) else grade.credit > 0.5


def agreements(results: Iterable[Result]) -> Iterator[Agreement]:
    pairs: dict[str, list[tuple[bool, bool]]] = {}
    for one in results:
        if both := both_verdicts(one):
            pairs.setdefault(one.criterion, []).append(both)
    for name, each in sorted(pairs.items()):
        yield Agreement(
            name, len(each), sum(ours == theirs for ours, theirs in each) / len(each), kappa(each)
        )


def corrected(results: Sequence[Result]) -> tuple[float, float, float] | None:
    """The score that the person would give, with its interval. It needs grades that are a random sample."""
    if not any(one.grade and one.credit is not None for one in results):
        return None
    all_graded = all(one.grade or one.credit is None for one in results)
    cases: dict[object, list[tuple[float, float | None]]] = {}
    for one in (one for one in results if one.credit is not None):
        counted = one.grade if one.grade and (one.grade.random or all_graded) else None
        cases.setdefault(one.unit, []).append((_scorers(one), counted.credit if counted else None))
    return corrected_score(list(cases.values()))


def _scorers(result: Result) -> float:
    """A criterion that lets a person's grade override its own records that under `scorer_credit`."""
    return (credit_of(result) or 0.0) if result.scorer_credit is None else result.scorer_credit

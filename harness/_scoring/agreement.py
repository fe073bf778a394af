"""How far a scorer agrees with a person, and the score once its errors are allowed for."""

import math
from collections.abc import Sequence
from typing import NamedTuple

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

"""Intervals that hold however often they are looked at, so that a run may stop as soon as it knows.

This is a betting confidence sequence (Waudby-Smith and Ramdas, 2024). To test whether scores in [0, 1]
have a mean above m, stake a fixed share of one's wealth on each score being above m. If they do not,
the wealth ever reaches 1 / alpha with a chance of at most alpha (Ville's inequality). The best share
is not known, so the wealth is split over several. Nothing is assumed of the scores but their range.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

from harness._scoring.statistics import ALPHA, TIE, Paired

Decision = Literal["better", "worse", "equal"]

# Each stake with its part of the wealth. About 0.45 is best for a 20-point gap, 0.1 for a small one,
# and nearly all for entries that seldom differ.
_STAKES = {0.04: 0.05, 0.1: 0.12, 0.22: 0.18, 0.42: 0.3, 0.7: 0.15, 0.98: 0.2}
_PRECISION = 1e-7


class Sequential:
    """The mean of paired differences in [-1, 1], one for each case, taken in random order.

    The first decision stands: cases that are added after it only narrow the interval.
    """

    def __init__(self, margin: float, alpha: float = ALPHA) -> None:
        if not (margin >= 0 and 0 < alpha < 1):
            raise ValueError(f"margin {margin} must be 0 or more, and alpha {alpha} between 0 and 1")
        self.margin = margin
        self.alpha = alpha
        self.cases = 0
        self.decision: Decision | None = None
        self._total = 0.0
        self._scores: Counter[float] = Counter()  # the differences, moved to [0, 1]
        self._when_decided = (-1.0, 1.0)
        # A decision needs only these four bets, so that `add` takes the same time at any length.
        edge = (1 - min(margin, 1 - _PRECISION)) / 2
        self._above_zero, self._below_zero = _Bet(0.5), _Bet(0.5)
        self._above_lower_margin, self._below_upper_margin = _Bet(edge), _Bet(edge)

    @property
    def mean(self) -> float:
        return self._total / self.cases if self.cases else 0.0

    def add(self, *differences: float) -> None:
        """One look, after the last of these, so that a test of all the cases agrees with its decision."""
        scores = Counter(_in_range((1 + one) / 2) for one in differences)
        self.cases += len(differences)
        self._total += math.fsum(differences)
        self._scores.update(scores)
        if self.decision:
            return
        for score, count in scores.items():
            self._above_zero.add(score, count)
            self._below_zero.add(1 - score, count)
            self._above_lower_margin.add(score, count)
            self._below_upper_margin.add(1 - score, count)
        if self._above_zero.won(self.alpha):
            self.decision = "better"
        elif self._below_zero.won(self.alpha):
            self.decision = "worse"
        elif self._above_lower_margin.won(self.alpha) and self._below_upper_margin.won(self.alpha):
            self.decision = "equal"
        if self.decision:
            self._when_decided = self.interval()

    def interval(self) -> tuple[float, float]:
        """With a chance of 1 - alpha, every interval that this ever gives holds the true difference."""
        low, high = _interval(self._scores, self.alpha)
        low, high = max(2 * low - 1, self._when_decided[0]), min(2 * high - 1, self._when_decided[1])
        return (low, high) if low <= high else self._when_decided


def anytime_paired(differences: Sequence[float]) -> Paired:
    """As `paired`, for a run that may have stopped because of these differences."""
    scores = Counter(_in_range((1 + one) / 2) for one in differences)
    up, down = _Bet(0.5, scores.items()), _Bet(0.5, [(1 - score, count) for score, count in scores.items()])
    p_greater, p_less = (math.exp(-max(bet.log_wealth, 0)) for bet in (up, down))
    low, high = (2 * end - 1 for end in _interval(scores, ALPHA))
    changed, mean = sum(abs(one) > TIE for one in differences), math.fsum(differences) / len(differences)
    return Paired(
        len(differences), changed, mean, low, high, min(1, 2 * min(p_less, p_greater)), p_less, p_greater
    )


def score_interval(scores: Sequence[float], alpha: float = ALPHA) -> tuple[float, float]:
    """An interval for the mean of case scores in [0, 1] that holds whenever the run was stopped."""
    return _interval(Counter(map(_in_range, scores)), alpha)


class _Bet:
    """The wealth from betting that the mean is above `mean`, as a logarithm for each stake."""

    def __init__(self, mean: float, scores: Iterable[tuple[float, int]] = ()) -> None:
        self.mean = mean
        self.logs = [*map(math.log, _STAKES.values())]
        for score, count in scores:
            self.add(score, count)

    def add(self, score: float, count: int = 1) -> None:
        gain = score / self.mean - 1
        self.logs = [
            log + count * math.log1p(stake * gain) for log, stake in zip(self.logs, _STAKES, strict=True)
        ]

    @property
    def log_wealth(self) -> float:
        most = max(self.logs)
        return most + math.log(sum(math.exp(log - most) for log in self.logs))

    def won(self, alpha: float) -> bool:
        """Half of alpha goes to each side."""
        return self.log_wealth > math.log(2 / alpha)


def _interval(scores: Counter[float], alpha: float) -> tuple[float, float]:
    mirrored = [(1 - score, count) for score, count in scores.items()]
    return _lower_bound(list(scores.items()), alpha), 1 - _lower_bound(mirrored, alpha)


def _lower_bound(scores: list[tuple[float, int]], alpha: float) -> float:
    """The highest mean that is ruled out. The wealth falls as the mean rises, so bisection finds it."""
    low, high = 0.0, 1.0
    while high - low > _PRECISION:
        middle = (low + high) / 2
        low, high = (middle, high) if _Bet(middle, scores).won(alpha) else (low, middle)
    return low


def _in_range(score: float) -> float:
    if not -1e-9 <= score <= 1 + 1e-9:
        raise ValueError("a score must be from 0 to 1, and a difference from -1 to 1")
    return min(1.0, max(0.0, score))

"""What makes one prompt better than another: the objective and the minimum accuracy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from harness._optimizer.bench import Stopped
from harness._optimizer.candidate import Candidate, Totals
from harness._scoring.statistics import ALPHA, TIE, Paired, paired, sign_flip, wilson
from harness._scoring.types import Unit

Objective = Literal["efficiency", "accuracy", "cost"]
OBJECTIVES: tuple[Objective, ...] = ("efficiency", "accuracy", "cost")


def efficiency(totals: Totals) -> float | None:
    return totals.accuracy * 10_000 / totals.tokens if totals.tokens else None


def accuracy_change(new: Candidate, old: Candidate, units: Sequence[Unit]) -> Paired:
    return paired(*_differences(new, old, units))


@dataclass(frozen=True)
class Goal:
    objective: Objective = "efficiency"
    min_score: float | None = None  # from 0 to 1; None: not significantly below the starting prompt

    def merit(self, totals: Totals) -> tuple[float, float]:
        """Sorts totals of the same cases, worst first. The second number breaks ties."""
        if self.objective == "accuracy":
            return totals.accuracy, -(totals.tokens or 0)
        if self.objective == "cost":
            return -self._expense(totals), totals.accuracy
        return totals.accuracy / self._expense(totals), totals.accuracy

    def reaches_minimum(self, candidate: Candidate, start: Candidate, units: Sequence[Unit]) -> bool:
        if self.min_score is not None:
            return _projected(candidate, start, units) >= self.min_score - TIE
        gains = _credit_gains(candidate, start, units)
        return sum(gains) >= 0 or sign_flip(gains)[0] > ALPHA

    def may_reach_minimum(self, candidate: Candidate, start: Candidate) -> bool:
        """Whether the cases that it has had so far leave that open."""
        units = sorted(candidate.by_case)
        if self.min_score is None:
            return self.reaches_minimum(candidate, start, units)
        return (
            wilson(min(1.0, max(0.0, _projected(candidate, start, units))), len(units))[1] >= self.min_score
        )

    def gains(self, new: Candidate, old: Candidate, units: Sequence[Unit]) -> list[float]:
        """A paired difference for each case. Their sum is positive when `new` is the better one."""
        if self.objective == "accuracy":
            return _credit_gains(new, old, units)
        saved = [self._expense(old.by_case[unit]) - self._expense(new.by_case[unit]) for unit in units]
        if self.objective == "cost":
            return saved
        # Efficiency is a ratio, so tokens are valued in credit at the rate of both prompts pooled.
        # Swapping the two sides of a case leaves that rate alone, which keeps the paired test exact.
        both = (new.total(units), old.total(units))
        rate = sum(one.credit for one in both) / sum(map(self._expense, both))
        return [
            gain + rate * tokens for gain, tokens in zip(_credit_gains(new, old, units), saved, strict=True)
        ]

    def _expense(self, totals: Totals) -> float:
        if self.objective == "cost":
            if totals.cost_usd is None:
                raise Stopped("the cost of some replies is unknown; use --objective efficiency or accuracy")
            return totals.cost_usd
        if not totals.tokens:
            raise Stopped("the server gave no token counts for some replies; use --objective accuracy")
        return totals.tokens


def _projected(candidate: Candidate, start: Candidate, units: Sequence[Unit]) -> float:
    """The likely accuracy on all cases. These may be the hard ones, which the start's score on them shows."""
    return start.total().accuracy + candidate.total(units).accuracy - start.total(units).accuracy


def _credit_gains(new: Candidate, old: Candidate, units: Sequence[Unit]) -> list[float]:
    return [change * weight for change, weight in zip(*_differences(new, old, units), strict=True)]


def _differences(new: Candidate, old: Candidate, units: Sequence[Unit]) -> tuple[list[float], list[float]]:
    """Each case's change of score, and its weight: the criteria scored."""
    pairs = [(new.by_case[unit], old.by_case[unit]) for unit in units]
    return [a.accuracy - b.accuracy for a, b in pairs], [min(a.criteria, b.criteria) for a, b in pairs]

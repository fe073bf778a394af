"""A prompt under trial and what it has scored so far."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from harness._core.types import Completion, Result, Run
from harness._core.usage import known_sum
from harness._scoring.cases import credit_of
from harness._scoring.types import Unit

Status = Literal["scored", "left early", "below minimum", "too long", "unfinished"]


@dataclass(frozen=True, slots=True)
class Totals:
    """The sums over one case or many. None is unknown."""

    credit: float
    criteria: int
    tokens: int | None  # input and output, which includes reasoning
    cost_usd: float | None

    @property
    def accuracy(self) -> float:
        return self.credit / self.criteria if self.criteria else 0.0


def add_up(parts: Sequence[Totals]) -> Totals:
    return Totals(
        sum(part.credit for part in parts),
        sum(part.criteria for part in parts),
        known_sum([part.tokens for part in parts]),
        known_sum([part.cost_usd for part in parts]),
    )


@dataclass(eq=False)
class Candidate:
    id: str
    wave: int
    parent: str | None
    prompt: str
    status: Status = "unfinished"
    results: list[Result] = field(default_factory=list)
    replies: dict[str, Completion] = field(default_factory=dict)
    by_case: dict[Unit, Totals] = field(default_factory=dict)  # only cases scored without an error

    def take(self, run: Run) -> None:
        self.results += run.results
        self.replies |= run.replies
        by_unit: dict[Unit, list[Result]] = {}
        for result in run.results:
            by_unit.setdefault(result.unit, []).append(result)
        for unit, results in by_unit.items():
            scored = [result for result in results if result.outcome in ("met", "missed")]
            if not scored or any(result.outcome == "error" for result in results):
                continue
            used = [run.replies[key] for key in {key for result in scored for key in result.replies}]
            self.by_case[unit] = Totals(
                sum(credit_of(result) or 0.0 for result in scored),
                len(scored),
                known_sum([count for reply in used for count in (reply.input_tokens, reply.output_tokens)]),
                known_sum([reply.cost_usd for reply in used]),
            )

    def total(self, units: Iterable[Unit] | None = None) -> Totals:
        # Sorted, since the order of a float sum could break a tie differently on a replay.
        return add_up([self.by_case[unit] for unit in sorted(self.by_case if units is None else units)])

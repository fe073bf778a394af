"""What a search is likely to need, before its candidates exist."""

from dataclasses import dataclass

from harness._core.text import dollars, plural
from harness._optimizer.bench import PaidBench
from harness._optimizer.race import requests_needed
from harness._optimizer.search import Search

_STAND_IN = "A candidate of the usual length. " * 6
_PROPOSAL_INPUT, _PROPOSAL_OUTPUT = 400, 100  # tokens


@dataclass(frozen=True)
class Forecast:
    recorded: int
    answers: int
    proposals: int
    input_tokens: int
    output_tokens: int
    likely_usd: float | None
    worst_usd: float | None  # of the answers alone

    def lines(self) -> list[str]:
        return [
            f"About {plural(self.answers + self.proposals, 'new request')}: "
            f"{plural(self.answers, 'answer')} and {plural(self.proposals, 'proposal')}. "
            f"{self.recorded:,} of the starting prompt's answers are recorded.",
            f"About {self.input_tokens:,} input and {self.output_tokens:,} output tokens.",
            f"Likely cost: {dollars(self.likely_usd)}. Worst case for the answers, with no candidate "
            f"leaving early and every reply at the token cap: {dollars(self.worst_usd)}.",
            "Candidates count as new, so a search that was started before needs less. Nothing was sent.",
        ]


def forecast(bench: PaidBench, search: Search) -> Forecast:
    plan, cases, held_out = search.plan, len(search.units), len(search.held_out_units)
    units = [*search.units, *search.held_out_units]
    start = bench.estimate([plan.start], units)
    other = bench.estimate([f"{plan.start} {_STAND_IN}"], units)
    entrants = [plan.new_in(wave) for wave in range(plan.waves)]
    proposals = sum(entrants)
    # In passes over all the cases, which is what `other` measures.
    likely = (sum(requests_needed(count, cases, plan.racing) for count in entrants) + held_out) / len(units)
    most = (proposals * cases + held_out) / len(units)
    proposal = bench.price(plan.proposer, _PROPOSAL_INPUT, _PROPOSAL_OUTPUT)
    return Forecast(
        start.recorded,
        start.new + round(likely * other.new),
        proposals,
        start.input_tokens + round(likely * other.input_tokens) + proposals * _PROPOSAL_INPUT,
        start.output_tokens + round(likely * other.output_tokens) + proposals * _PROPOSAL_OUTPUT,
        _dollars((1, start.likely_usd), (likely, other.likely_usd), (proposals, proposal)),
        _dollars((1, start.worst_usd), (most, other.worst_usd)),
    )


def _dollars(*parts: tuple[float, float | None]) -> float | None:
    known = [times * price for times, price in parts if price is not None]
    return sum(known) if len(known) == len(parts) else None

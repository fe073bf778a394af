"""The most that a request can cost, which is what the budget reserves for it."""

from harness._core.tokens import most_input_of
from harness._core.types import Model, Prices, Request
from harness._protocols.prices import cost_of, prices_for

BATCH_SHARE = 0.5  # of the list price


def worst_cost_of(request: Request, *, batch: bool = False) -> float | None:
    if not (prices := prices_for(request.model)):
        return None
    return worst_cost(prices, most_input_of(request), request.model) * (BATCH_SHARE if batch else 1)


def worst_cost(prices: Prices, input_tokens: int, model: Model) -> float:
    """The reply runs to the token cap, and the prompt is written to a cache where that costs more."""
    return max(
        cost_of(prices, input_tokens, model.max_tokens, cache_write=written) for written in (0, input_tokens)
    )

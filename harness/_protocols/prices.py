"""What a reply costs when the provider does not say."""

import re
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from typing import Any

from harness._core.types import Completion, Model, Prices
from harness._protocols.presets import server_of

FREE = Prices(0.0, 0.0)

# Our endpoints, by their names in genai-prices. A preset at another address has another endpoint.
_LISTED = {
    "openrouter": "openrouter",
    "openai": "openai",
    "anthropic": "anthropic",
    "gemini": "google",
    "deepseek": "deepseek",
    "mistral": "mistral",
    "xai": "x-ai",
}
# Mistral's replies repeat the alias, which the price list still takes for Large 2.
_SERVED_BY = {"mistral-large-latest": "mistral-large-2512"}


def prices_for(model: Model) -> Prices | None:
    """The model's own prices, else the list prices of a hosted preset. None is unknown, not free."""
    if model.prices:
        return model.prices
    endpoint = server_of(model.provider)
    # Ollama passes models tagged "cloud" on to a paid service.
    if endpoint == "llama-server" or (endpoint == "ollama" and not model.id.endswith("cloud")):
        return FREE
    if endpoint == "openrouter" and model.id.endswith(":free"):
        return FREE
    id_ = model.id.casefold()
    listed = _listed(_LISTED[endpoint], _SERVED_BY.get(id_, id_)) if endpoint in _LISTED else None
    return _current_prices(listed) if listed else None


def cost_of(
    prices: Prices, input_tokens: int, output_tokens: int, cached: int = 0, cache_write: int = 0
) -> float:
    """In USD. `input_tokens` includes the cache reads and writes; a long prompt pays more for all."""
    if prices.long and prices.long_from is not None and input_tokens > prices.long_from:
        prices = prices.long
    cached = min(cached, input_tokens)
    cache_write = min(cache_write, input_tokens - cached)
    return (
        (input_tokens - cached - cache_write) * prices.input
        + cached * (prices.input if prices.cached is None else prices.cached)
        + cache_write * (prices.input if prices.cache_write is None else prices.cache_write)
        + output_tokens * prices.output
    ) / 1e6


def priced(completion: Completion, model: Model) -> Completion:
    """The reply with its cost: billed, else by the model's own prices, else by today's list, else unknown."""
    if completion.cost_usd is not None:
        return completion
    # A name can be an alias at the provider, which then bills the model that answered.
    prices = prices_for(replace(model, id=completion.served_model or model.id))
    if prices is None or model.id.endswith((":free", "cloud")):  # the served name lacks these tags
        prices = prices_for(model)
    tokens_in, tokens_out = completion.input_tokens, completion.output_tokens
    if prices is None or (prices != FREE and (tokens_in is None or tokens_out is None)):
        return completion
    cached, written = completion.cached_tokens or 0, completion.cache_write_tokens or 0
    cost = cost_of(prices, tokens_in or 0, tokens_out or 0, cached, written)
    return replace(completion, cost_usd=cost / 2 if completion.batch else cost, cost_origin="priced")


def priced_by_steps(completion: Completion, steps: list[Completion], model: Model) -> Completion:
    """A reply of several steps at the server costs their sum. A step may be another model's."""
    if not steps or completion.cost_usd is not None:
        return completion
    total = 0.0
    for step in steps:
        other = step.served_model and _bare(step.served_model) != _bare(model.id)
        step = replace(step, batch=completion.batch)
        cost = priced(priced(step, replace(model, prices=None) if other else model), model).cost_usd
        if cost is None:
            return completion
        total += cost
    return replace(completion, cost_usd=total, cost_origin="priced")


@cache
def _listed(provider: str, id_: str) -> Any:
    from genai_prices.data_snapshot import get_snapshot

    try:
        _, listed = get_snapshot().find_provider_model(id_, None, provider, None)
    except LookupError:
        return None
    # The list also matches by prefix, which would price "gpt-x-pro" as "gpt-x". Only a date may be added.
    names = {_bare(name) for name in (listed.id, *_exact_names(listed.match))}
    return listed if _bare(id_) in names else None


def _current_prices(listed: Any) -> Prices | None:
    """Never cached: some prices depend on the hour."""
    table = listed.get_prices(datetime.now(UTC))
    rates = [
        getattr(table, f"{name}_mtok", None) for name in ("input", "output", "cache_read", "cache_write")
    ]
    if rates[0] is None or (rates[1] is None and "embed" not in listed.id):
        return None
    starts = [tier.start for rate in rates for tier in getattr(rate, "tiers", ())]
    prices = _tier(rates, long=False)
    return replace(prices, long_from=min(starts), long=_tier(rates, long=True)) if starts else prices


def _exact_names(clause: Any) -> list[str]:
    own = [getattr(clause, kind, None) for kind in ("equals", "starts_with", "contains")]
    inner = [name for part in getattr(clause, "or_", ()) for name in _exact_names(part)]
    return [name for name in own if name] + inner


def _bare(name: str) -> str:
    return re.sub(r"-(latest|20\d{6}|20\d\d-\d\d-\d\d)$", "", name.casefold()).replace(".", "-")


def _tier(rates: list[Any], *, long: bool) -> Prices:
    """Where a rate has several tiers, the most expensive stands for all of them, so that a budget holds."""

    def amount(rate: Any) -> float | None:
        if not hasattr(rate, "tiers"):
            return None if rate is None else float(rate)
        return float(max((tier.price for tier in rate.tiers), default=rate.base) if long else rate.base)

    fresh, output, cached, written = map(amount, rates)
    return Prices(fresh or 0.0, output or 0.0, cached, written)

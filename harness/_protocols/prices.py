"""What a reply costs when the provider does not say. List prices come from genai-prices."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from harness._core import clock
from harness._core.types import Completion, Json, Model, Prices
from harness._core.usage import known_sum
from harness._protocols import wire
from harness._protocols.presets import CUSTOM, PRESETS, is_loopback, server_of
from harness._protocols.protocols import Protocol
from harness._protocols.wire import PartialReply, Units

FREE = Prices(0.0, 0.0)
BATCH_SHARE = 0.5  # of the price, where the list has none for batches

# The units that a reply keeps, and a catalogue's prices cover.
_COUNTS = {
    "input_tokens": "input_tokens",
    "cache_read_tokens": "cached_tokens",
    "cache_write_tokens": "cache_write_tokens",
    "output_tokens": "output_tokens",
    "output_reasoning_tokens": "reasoning_tokens",
}
# What may follow a listed name in a model's id: a date or a revision.
_REVISION = r"([-@](latest|default|preview|customtools|20\d{6}|(20\d\d-)?\d\d-(20)?\d\d|00\d|v\d)|:\d+k?)*"
# Mistral's replies repeat the alias, which the price list still takes for Large 2.
_SERVED_BY = {"mistral-large-latest": "mistral-large-2512"}


def prices_for(model: Model) -> Prices | None:
    """The model's own prices, else the list's for its address. None is unknown, not free."""
    if model.prices:
        return model.prices
    endpoint = server_of(model.provider)
    # Ollama passes models tagged "cloud" on to a paid service.
    if endpoint == "llama-server" or (endpoint == "ollama" and not model.id.endswith("cloud")):
        return FREE
    if endpoint == "openrouter" and model.id.endswith(":free"):
        return FREE
    listing = _listing(model)
    return _current_prices(listing[1]) if listing else None


def window_of(model: Model) -> int | None:
    listing = None if model.window else _listing(model, anywhere=True)
    return listing[1].context_window if listing else model.window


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


def price_of(model: Model, units: Units, tier: Mapping[str, str], *, batch: bool = False) -> float | None:
    """In USD. A catalogue has four rates, so the list tells how much fees, audio or a tier change the sum."""
    if (prices := prices_for(model)) is None or prices == FREE:
        return 0.0 if prices else None
    if "input_tokens" not in units or "output_tokens" not in units:
        return None
    plain = {name: units.get(name, 0) for name in _COUNTS}
    cost = cost_of(
        prices,
        plain["input_tokens"],
        plain["output_tokens"],
        plain["cache_read_tokens"],
        plain["cache_write_tokens"],
    )
    is_plain = not (tier or batch or any(count for name, count in units.items() if name not in plain))
    if not (model.prices and is_plain) and (listing := _listing(model, anywhere=True)):
        with suppress(ValueError, ZeroDivisionError):  # counts that contradict each other, or a free model
            full = _list_cost(listing, units, {**tier, "processing": "batch"} if batch else tier)
            cost = full * cost / _list_cost(listing, plain, {}) if model.prices else full
            batch = batch and not _has_batch_rates(*listing)
    return cost * BATCH_SHARE if batch else cost


def priced(
    reply: Completion, model: Model, units: Units | None = None, tier: Mapping[str, str] | None = None
) -> Completion:
    """The reply with its cost: billed, else by the model's own prices, else by today's list, else unknown."""
    if reply.cost_usd is not None:
        return reply
    units = units or {
        unit: count for unit, name in _COUNTS.items() if (count := getattr(reply, name)) is not None
    }
    # A name can be an alias at the provider, which then bills the model that answered.
    served = replace(model, id=reply.served_model or model.id)
    is_tagged = model.id.endswith((":free", "cloud"))  # the served name lacks these
    if is_tagged or prices_for(served) is None:
        served = model
    cost = price_of(served, units, tier or {}, batch=reply.batch)
    return reply if cost is None else replace(reply, cost_usd=cost, cost_origin="priced")


def priced_reply(protocol: Protocol, partial: PartialReply, model: Model, *, batch: bool) -> Completion:
    """The counts and the cost, as a reply without text. Each step is billed by its own model."""
    steps = protocol.steps(partial) or [("", protocol.usage(partial))]
    counts: Json = {
        name: sum(units.get(unit, 0) for _, units in steps)
        for unit, name in _COUNTS.items()
        if any(unit in units or (unit.startswith("cache") and "input_tokens" in units) for _, units in steps)
    }
    if not (counts.get("input_tokens") or counts.get("output_tokens")):  # a server that does not count
        counts, steps = {}, [("", {})]
    cost, origin = protocol.bill(partial)
    if cost is None:
        costs = []
        for name, units in steps:
            step = Completion("", served_model=name or partial.model, batch=batch)
            other = name and _bare(name) != _bare(model.id)
            step = priced(step, replace(model, prices=None) if other else model, units, partial.tier)
            costs.append(priced(step, model, units, partial.tier).cost_usd)
        cost = known_sum(costs)
        origin = "unknown" if cost is None else "priced"
    return Completion("", batch=batch, cost_usd=cost, cost_origin=origin, **counts)


def extract_usage(body: Json, provider: str) -> Units:
    """The counts in a reply of this provider's, as genai-prices reads them. Empty where there are none."""
    from genai_prices.data_snapshot import get_snapshot

    try:
        return wire.units(**vars(get_snapshot().find_provider(None, provider, None).extract_usage(body)[1]))
    except (ValueError, TypeError, AttributeError):
        return {}


def _list_cost(listing: tuple[Any, Any], units: Units, tier: Mapping[str, str]) -> float:
    provider, listed = listing
    return float(
        listed.calc_price(
            units, provider, genai_request_timestamp=clock.now(), price_context=tier
        ).total_price
    )


def _has_batch_rates(provider: Any, listed: Any) -> bool:
    """Those of a maker's model do not hold where another provider serves it."""
    variants = listed.price_variants or ()
    return any("processing" in one.when for one in variants) and any(one is listed for one in provider.models)


def _listing(model: Model, *, anywhere: bool = False) -> tuple[Any, Any] | None:
    """The provider and the model in the list. With `anywhere`, the maker's entry serves for any server."""
    server, id_ = server_of(model.provider), model.id.casefold()
    id_ = _SERVED_BY.get(id_, id_)
    url = PRESETS[server].base_url if server in PRESETS else server if model.provider.name == CUSTOM else None
    is_hosted = url and not is_loopback(urlsplit(url).hostname)  # the list takes a while to load
    found = _find(url.replace("http://", "https://"), id_) if url and is_hosted else None
    return found or (_find(None, id_) if anywhere else None)


@cache
def _find(url: str | None, id_: str) -> tuple[Any, Any] | None:
    from genai_prices.data_snapshot import get_snapshot

    for name in dict.fromkeys((id_, id_.rpartition("/")[2])):  # Vertex says google/gemini-2.5-flash
        with suppress(LookupError):
            provider, listed = get_snapshot().find_provider_model(name, None, None, url)
            # The list also matches by prefix, which would price "gpt-x-pro" as "gpt-x".
            names = (re.escape(_bare(one)) for one in (listed.id, *_exact_names(listed.match)))
            if re.search(f"({'|'.join(names)})$", _bare(name)):
                return provider, listed
    return None


def _current_prices(listed: Any) -> Prices | None:
    """Never cached: some prices depend on the hour."""
    table = listed.get_prices(clock.now())
    rates = [
        getattr(table, f"{name}_mtok", None) for name in ("input", "output", "cache_read", "cache_write")
    ]
    if rates[0] is None or (rates[1] is None and not re.search("embed|rerank|voyage", listed.id)):
        return None
    starts = [tier.start for rate in rates for tier in getattr(rate, "tiers", ())]
    prices = _tier(rates, long=False)
    return replace(prices, long_from=min(starts), long=_tier(rates, long=True)) if starts else prices


def _exact_names(clause: Any) -> list[str]:
    own = [getattr(clause, kind, None) for kind in ("equals", "starts_with", "contains")]
    inner = [name for part in getattr(clause, "or_", ()) for name in _exact_names(part)]
    return [name for name in own if name] + inner


def _bare(name: str) -> str:
    return re.sub(f"{_REVISION}$", "", name.casefold()).replace(".", "-")


def _tier(rates: list[Any], *, long: bool) -> Prices:
    """Where a rate has several tiers, the most expensive stands for all of them, so that a budget holds."""

    def amount(rate: Any) -> float | None:
        if not hasattr(rate, "tiers"):
            return None if rate is None else float(rate)
        return float(max((tier.price for tier in rate.tiers), default=rate.base) if long else rate.base)

    fresh, output, cached, written = map(amount, rates)
    return Prices(fresh or 0.0, output or 0.0, cached, written)

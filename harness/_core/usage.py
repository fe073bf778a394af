"""Adds up what replies took. None means unknown, never zero."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from harness._core.types import Completion

_Number = TypeVar("_Number", int, float)
_UNKNOWN = Completion("")


def known_sum(values: Iterable[_Number | None]) -> _Number | None:
    """The sum, or None if any part is unknown, since the rest would pass for the whole."""
    known = []
    for value in values:
        if value is None:
            return None
        known.append(value)
    total: Any = sum(known)
    return cast(_Number, math.fsum(known) if isinstance(total, float) else total)  # the same in any order


@dataclass(frozen=True, slots=True)
class Usage:
    """The totals of some replies. With no reply, all are unknown."""

    input_tokens: int | None = None  # includes cache reads and writes
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    output_tokens: int | None = None  # includes reasoning
    reasoning_tokens: int | None = None
    latency_s: float | None = None
    cost_usd: float | None = None

    @property
    def tokens(self) -> int | None:
        return known_sum((self.input_tokens, self.output_tokens))

    @classmethod
    def of(cls, replies: Iterable[Completion]) -> "Usage":
        """They are read once, and their texts are not held."""
        columns: list[list[Any]] = [[] for _ in range(7)]
        sent, cached, written, received, reasoning, latency, cost = columns
        counts_reasoning = False
        for one in replies:
            sent.append(one.input_tokens)
            cached.append(one.cached_tokens)
            written.append(one.cache_write_tokens)
            received.append(one.output_tokens)
            # Providers leave the count out of a reply that did no reasoning, so there it means none.
            reasoning.append(one.reasoning_tokens if one.reasoning else one.reasoning_tokens or 0)
            counts_reasoning |= one.reasoning_tokens is not None
            latency.append(one.latency_s)
            cost.append(one.cost_usd)
        if not counts_reasoning:
            reasoning.clear()
        return cls(
            *(known_sum(column) if len(column) > 1 else next(iter(column), None) for column in columns)
        )


def total_of(replies: Sequence[Completion]) -> Usage | Completion:
    """For the replies of one result. Most have only one, which is its own total."""
    return replies[0] if len(replies) == 1 else Usage.of(replies)


def replies_of(keys: Iterable[str], replies: Mapping[str, Completion]) -> list[Completion]:
    """A key with no reply gives one of which nothing is known."""
    return [replies.get(key, _UNKNOWN) for key in keys]

"""Limits on what a conversation takes."""

from harness._checks.check import Check, check
from harness._checks.reply import Reply
from harness._core.errors import UsageError
from harness._core.text import dollars
from harness._core.usage import known_sum


def _limit(limit: float) -> float:
    if limit < 0:
        raise UsageError(f"the limit is {limit}; give a number from 0 up")
    return float(limit)


@check(validate=_limit, reads_text=False)
def max_seconds(reply: Reply, limit: float) -> Check:
    """The conversation took at most this many seconds, when it was recorded."""
    most, took = _limit(limit), known_sum(one.latency_s for one in reply.turns)
    if took is None:
        raise UsageError("max_seconds: the reply has no time, as from a batch or a file; ask it live")
    return Check(took <= most, f"took {took:.4g} s, limit {most:g} s", measured={"limit": most})


@check(validate=_limit, reads_text=False)
def max_cost(reply: Reply, limit: float) -> Check:
    """The conversation cost at most this many US dollars, at list prices."""
    most, cost = _limit(limit), known_sum(one.list_cost_usd for one in reply.turns)
    if cost is None:
        raise UsageError("max_cost: the reply's cost is unknown; give its model's prices in the catalogue")
    within = round(cost, 12) <= most
    return Check(within, f"cost {dollars(cost)}, limit {dollars(most)}", measured={"limit": most})

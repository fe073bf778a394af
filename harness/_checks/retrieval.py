"""The check for retrieval."""

from collections.abc import Mapping
from typing import Any

from harness._checks.check import Check, check
from harness._checks.reply import Reply, Texts, as_texts
from harness._core.errors import UsageError
from harness._core.text import one_line

_SHAPE = 'have the application return {"text": ..., "retrieved": [ids, best first]}'


def _ids(*ids: Texts, k: int | None = None) -> list[str]:
    if k is not None and k < 1:
        raise UsageError(f"k is {k}; give how many of the first results count, as in 5")
    return list(dict.fromkeys(text.strip() for text in as_texts("retrieves", ids)))


@check(
    kind="list",
    options={"k": "How many of the first results count for `retrieves` (default: all)"},
    validate=_ids,
    reads_text=False,
)
def retrieves(reply: Reply, *ids: Texts, k: int | None = None) -> Check:
    """Has all these ids in `reply.data["retrieved"]`. The credit is the share found."""
    wanted, retrieved = _ids(*ids, k=k), _retrieved(reply)[:k]
    rank = {one: place for place, one in reversed(list(enumerate(retrieved, 1)))}
    ranks = sorted(rank[one] for one in wanted if one in rank)
    got = one_line(", ".join(retrieved), 120) or "nothing"
    lacking = one_line(", ".join(one for one in wanted if one not in rank), 100)
    return Check(
        not lacking,
        f"retrieved {got}" + (f", but not {lacking}" if lacking and retrieved else ""),
        credit=len(ranks) / len(wanted),
        measured={"ranks": ranks, "wanted": len(wanted), "k": k},
    )


def _retrieved(reply: Reply) -> list[str]:
    if "retrieved" not in reply.data:
        has = f" (it has {one_line(', '.join(reply.data), 80)})" if reply.data else ""
        raise UsageError(f"the reply has no `retrieved`{has}; {_SHAPE}")
    given: Any = reply.data["retrieved"]
    if isinstance(given, list | tuple):
        ids = [one.get("id") if isinstance(one, Mapping) else one for one in given]
        if all(isinstance(one, str | int) for one in ids):
            return [str(one).strip() for one in ids]
    raise UsageError(f"`retrieved` is {one_line(repr(given), 80)}, which is no list of ids; {_SHAPE}")

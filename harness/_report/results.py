"""results.jsonl: a flat line for each criterion and sample."""

from collections.abc import Iterator
from dataclasses import fields
from operator import attrgetter
from typing import Any

from harness._core.text import json_line
from harness._core.types import Completion, Json, Result, Run
from harness._scoring.cases import credit_of, ordered
from harness._scoring.person_grades import reply_digest
from harness._scoring.runs import encode

_RESULT = tuple(field.name for field in fields(Result))
_SUMMED = ("input_tokens", "cached_tokens", "output_tokens", "reasoning_tokens", "cost_usd", "latency_s")


def result_lines(run: Run) -> Iterator[str]:
    """Criteria of one case share its replies, so their tokens and costs must not be summed."""
    row = attrgetter(*_RESULT)
    keys: tuple[str, ...] | None = None
    usage: Json = {}
    for result in ordered(run.results):
        if result.replies != keys:
            keys = result.replies
            usage = _usage([run.replies.get(key) for key in keys])
        line = dict(zip(_RESULT, row(result), strict=True))
        del line["extra"]
        line["credit"] = credit_of(result)
        line |= usage | {"reply_digest": reply_digest(result, run.replies)}
        for key in sorted(result.extra):
            line[f"extra_{key}" if key in line else key] = result.extra[key]
        yield json_line(encode(line))


def _usage(replies: list[Completion | None]) -> Json:
    if len(replies) == 1:
        return {name: getattr(replies[0], name, None) for name in (*_SUMMED, "first_token_s")}
    usage = {}
    for name in _SUMMED:
        values: list[Any] = [getattr(reply, name, None) for reply in replies]
        usage[name] = sum(values) if values and None not in values else None
    return usage | {"first_token_s": replies[0].first_token_s if replies and replies[0] else None}

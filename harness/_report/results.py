"""results.jsonl: a flat line for each criterion and sample."""

from collections.abc import Iterator
from dataclasses import fields
from operator import attrgetter

from harness._core.text import json_line
from harness._core.types import Completion, Json, Result, Run
from harness._core.usage import Usage, replies_of
from harness._scoring.cases import credit_of, ordered
from harness._scoring.grades import digests_of
from harness._scoring.runs import encode

# These stand in a line only where they are set, and the user's own values stand in it by their names.
_OPTIONAL = (
    "traceback",
    "difference",
    "unreadable",
    "graded_by",
    "scorer_credit",
    "judge_met",
    "judge_reason",
)
_ALWAYS = tuple(
    one.name
    for one in fields(Result)
    if one.name not in (*_OPTIONAL, "xfail", "grade", "values", "tags", "recorded")
)
_SUMMED = ("input_tokens", "cached_tokens", "output_tokens", "reasoning_tokens", "cost_usd", "latency_s")


def result_lines(run: Run) -> Iterator[str]:
    """Criteria of one case share its replies, so their tokens and costs must not be summed."""
    always, optional = attrgetter(*_ALWAYS), attrgetter(*_OPTIONAL)
    keys: tuple[str, ...] | None = None
    usage: Json = {}
    digest = digests_of(run)
    for result in ordered(run.results):
        if result.replies != keys:
            keys = result.replies
            usage = _usage(replies_of(keys, run.replies))
        line = dict(zip(_ALWAYS, always(result), strict=True))
        line["credit"] = credit_of(result)
        line |= usage | {"reply_digest": digest(result)}
        line |= {
            name: one for name, one in zip(_OPTIONAL, optional(result), strict=True) if one not in (None, "")
        }
        if result.values:
            line["values"] = result.values
        if result.grade:
            line |= {"grade": result.grade.credit, "grade_random": result.grade.random}
        for key, value in sorted(result.extra.items()):
            line[f"extra_{key}" if key in line else key] = value
        yield json_line(encode(line))


def _usage(replies: list[Completion]) -> Json:
    total = replies[0] if len(replies) == 1 else Usage.of(replies)
    first_token_s = replies[0].first_token_s if replies else None
    return {name: getattr(total, name) for name in _SUMMED} | {"first_token_s": first_token_s}

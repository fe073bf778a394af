"""results.jsonl: a flat line for each criterion and sample."""

from collections.abc import Callable, Iterator
from dataclasses import fields
from itertools import islice
from operator import attrgetter

from harness._core.text import json_line
from harness._core.types import Completion, Json, Result, Run
from harness._core.usage import replies_of, total_of
from harness._scoring.cases import credit_of, ordered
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
_summed = attrgetter(*_SUMMED)


def result_lines(run: Run, digest: Callable[[Result], str]) -> Iterator[str]:
    """Many lines to a text, which is quicker to search for secrets and to write."""
    lines = map(encode, _lines(run, digest))
    while text := "\n".join(islice(lines, 200)):
        yield json_line(text)


def _lines(run: Run, digest: Callable[[Result], str]) -> Iterator[Json]:
    """Criteria of one case share its replies, so their tokens and costs must not be summed."""
    always, optional = attrgetter(*_ALWAYS), attrgetter(*_OPTIONAL)
    keys: tuple[str, ...] | None = None
    usage: Json = {}
    for result in ordered(run.results):
        if result.replies != keys:
            keys = result.replies
            usage = _usage(replies_of(keys, run.replies))
        line = dict(zip(_ALWAYS, always(result), strict=True))
        line.update(usage, credit=credit_of(result), reply_digest=digest(result))
        for name, value in zip(_OPTIONAL, optional(result), strict=True):
            if value is not None and value != "":
                line[name] = value
        if result.values:
            line["values"] = result.values
        if result.grade:
            line |= {"grade": result.grade.credit, "grade_random": result.grade.random}
        for key, value in sorted(result.extra.items()):
            line[f"extra_{key}" if key in line else key] = value
        yield line


def _usage(replies: list[Completion]) -> Json:
    first_token_s = replies[0].first_token_s if replies else None
    return dict(zip(_SUMMED, _summed(total_of(replies)), strict=True), first_token_s=first_token_s)

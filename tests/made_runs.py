"""Builds runs out of invented results, for tests of everything that comes after the results."""

from harness._core.types import Completion, PersonGrade, Result, Run

_OUTCOMES = {"1": "met", "0": "missed", "e": "error", "s": "skipped"}


def result(
    case="c0", mark="1", *, model="m", prompt="baseline", suite="mcq", criterion="k0", sample=0, **more
):
    outcome = _OUTCOMES[mark]
    reply = f"{model}/{prompt}/{suite}/{more.get('lang', 'en')}/{case}/{sample}"
    defaults = {
        "credit": float(mark) if mark in "01" else None,
        "detail": {"0": f"evidence for {case}", "e": "HTTP 500"}.get(mark, ""),
        "replies": (reply,) if mark in "01" else (),
    }
    extra = dict(more.pop("extra", {}))
    if "grade_random" in extra:
        more["grade"] = PersonGrade(extra.pop("grade"), extra.pop("grade_random"))
    typed = ("unreadable", "graded_by", "scorer_credit", "judge_met", "judge_reason", "traceback")
    defaults |= {name: extra.pop(name) for name in typed if name in extra} | {"recorded": extra}
    return Result(model, prompt, suite, case, criterion, sample, outcome, **defaults | more)


def results(marks, **more):
    """A word per case and a letter per criterion: 1 met, 0 missed, e error, s skipped."""
    return [
        result(f"c{case}", mark, criterion=f"k{criterion}", **more)
        for case, word in enumerate(marks.split())
        for criterion, mark in enumerate(word)
    ]


def run(*groups, cost=0.001, name="run", replies=None, **more):
    """`cost` is that of one reply, or a dict of it by model."""
    everything = tuple(each for group in groups for each in group)
    made = {
        key: Completion(
            "text",
            input_tokens=100,
            output_tokens=20,
            reasoning_tokens=5,
            latency_s=0.5,
            cost_usd=cost[each.model] if isinstance(cost, dict) else cost,
        )
        for each in everything
        for key in each.replies
    }
    return Run(name, "2026-01-01T00:00:00Z", everything, made | (replies or {}), **more)

"""Adds up results: the score with its interval, and what the replies took."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter

from harness._core.types import APP_ANSWER, Completion, Result
from harness._scoring.cases import credit_of, total_cost
from harness._scoring.person_grades import corrected
from harness._scoring.sequential import score_interval
from harness._scoring.statistics import effective_cases, wilson
from harness._scoring.types import Score, Tally

_UNKNOWN = Completion("")
_OUTCOME = attrgetter("outcome")
# These tell cases apart as `Result.unit` does, several times faster.
_CASE = attrgetter("suite", "lang", "case", "case_key")
_SAMPLE = attrgetter("suite", "lang", "case", "case_key", "sample")


def tally(results: Sequence[Result], *, anytime: bool = False) -> Tally:
    """With `anytime`, the interval allows for the run having stopped because of what it saw."""
    outcomes = Counter(map(_OUTCOME, results))
    total = outcomes["met"] + outcomes["missed"]
    scored = results if total == len(results) else only_scored(results)
    sizes = Counter(map(_CASE, scored))
    earned = sum(filter(None, map(credit_of, scored)))
    errors = outcomes["error"]
    with_errors = (earned / (total + errors), (earned + errors) / (total + errors)) if errors else None
    counts = (outcomes["met"], total, errors, outcomes["skipped"], len(sizes), with_errors)
    if not total:
        return Tally(None, None, None, *counts)
    low, high = wilson(earned / total, effective_cases(list(sizes.values())))
    if anytime:
        credits: dict[object, float] = dict.fromkeys(sizes, 0.0)
        for one in scored:
            credits[_CASE(one)] += (credit_of(one) or 0) / sizes[_CASE(one)]
        wider = score_interval(list(credits.values()))
        low, high = min(low, wider[0]), max(high, wider[1])
    return Tally(earned / total, low, high, *counts)


def only_scored(results: Iterable[Result]) -> list[Result]:
    return [result for result in results if result.outcome in ("met", "missed")]


def tallies(
    results: Iterable[Result], name_of: Callable[[Result], object], *, anytime: bool = False
) -> dict[str, Tally]:
    """A tally for each name. Results with no name are left out."""
    groups: dict[str, list[Result]] = {}
    for result in results:
        if name := name_of(result):
            groups.setdefault(str(name), []).append(result)
    return {name: tally(groups[name], anytime=anytime) for name in sorted(groups)}


def score(results: Sequence[Result], replies: Mapping[str, Completion], *, anytime: bool = False) -> Score:
    counted = tally(results, anytime=anytime)
    keys = {key for result in results for key in result.replies}
    used = [replies.get(key, _UNKNOWN) for key in keys]
    scored = only_scored(results)
    answered = len({_SAMPLE(result) for result in results if result.replies})
    cut = len({_SAMPLE(result) for result in scored if result.truncated})
    read = [bool(result.extra["unreadable"]) for result in scored if "unreadable" in result.extra]
    graders = [result.extra.get("graded_by") for result in scored]
    sent = _total([reply.input_tokens for reply in used])
    received = _total([reply.output_tokens for reply in used])
    reasoning = _reasoning_tokens(used)
    costs = [reply.cost_usd for reply in used]
    cost = math.fsum(filter(None, costs)) if costs and None not in costs else None
    tokens = None if sent is None or received is None else sent + received
    return Score(
        **vars(counted),
        replies=sum(not key.startswith(APP_ANSWER) for key in keys),
        input_tokens=sent,
        cached_tokens=_total([reply.cached_tokens for reply in used]),
        output_tokens=received,
        reasoning_tokens=reasoning,
        # Some hosts count more reasoning than output.
        reasoning_share=share(reasoning and received and min(reasoning, received), received),
        cost_usd=cost,
        cost_per_case_usd=share(cost, answered),
        judge_cost_usd=judge_cost(results, replies),
        latency_s=_median([reply.latency_s for reply in used]),
        first_token_s=_median([reply.first_token_s for reply in used]),
        efficiency=None if counted.score is None else share(counted.score * 10_000, tokens),
        truncated=cut,
        truncated_rate=share(cut, len(set(map(_SAMPLE, scored))) if cut else len(scored)),
        unreadable=sum(read),
        unreadable_rate=share(sum(read), len(read)),
        person_graded=graders.count("person"),
        judge_graded=graders.count("judge"),
        corrected=corrected(scored),
    )


def judge_cost(results: Iterable[Result], replies: Mapping[str, Completion]) -> float | None:
    return total_cost({key for result in results for key in result.judge_replies}, replies)


def share(part: float | None, whole: float | None) -> float | None:
    return part / whole if part is not None and whole else None


def _total(counts: list[int | None]) -> int | None:
    """A sum with a part missing would pass for the whole, so it is unknown."""
    return sum(filter(None, counts)) if counts and None not in counts else None


def _reasoning_tokens(replies: list[Completion]) -> int | None:
    # Providers leave the count out of a reply that did no reasoning, so there it means none.
    if all(reply.reasoning_tokens is None for reply in replies):
        return None
    return _total([r.reasoning_tokens if r.reasoning else r.reasoning_tokens or 0 for r in replies])


def _median(values: list[float | None]) -> float | None:
    known = sorted(value for value in values if value is not None)
    return (known[len(known) // 2] + known[(len(known) - 1) // 2]) / 2 if known else None

"""Adds up results: the score with its interval, and what the replies took."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter, itemgetter

from harness._core.spill import gathered, grouped
from harness._core.types import Completion, Result
from harness._core.usage import Usage, known_sum, replies_of
from harness._scoring.agreement import corrected
from harness._scoring.cases import Cases, credit_of
from harness._scoring.sequential import score_interval
from harness._scoring.statistics import effective_cases, wilson
from harness._scoring.types import Score, Tally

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


def tally_of(cases: Cases) -> Tally:
    return tally(gathered(one for case in cases.values() for one in case.results))


def only_scored(results: Iterable[Result]) -> Sequence[Result]:
    return gathered(result for result in results if result.outcome in ("met", "missed"))


def tallies(
    results: Iterable[Result], name_of: Callable[[Result], object], *, anytime: bool = False
) -> dict[str, Tally]:
    """A tally for each name. Results with no name are left out."""
    named = gathered((str(name), result) for result in results if (name := name_of(result)))
    return {
        name: tally(gathered(result for _, result in own), anytime=anytime)
        for name, own in grouped(named, itemgetter(0))
    }


def score(results: Sequence[Result], replies: Mapping[str, Completion], *, anytime: bool = False) -> Score:
    counted = tally(results, anytime=anytime)
    usage, calls, latency_s, first_token_s = _took(results, replies)
    scored = results if counted.total == len(results) else only_scored(results)
    answered = len({_SAMPLE(result) for result in results if result.replies})
    cut = len({_SAMPLE(result) for result in scored if result.truncated})
    read = [bool(result.unreadable) for result in scored if result.unreadable is not None]
    graders = Counter(result.graded_by for result in scored)
    received, reasoning = usage.output_tokens, usage.reasoning_tokens
    return Score(
        **vars(counted),
        replies=calls,
        input_tokens=usage.input_tokens,
        cached_tokens=usage.cached_tokens,
        output_tokens=received,
        reasoning_tokens=reasoning,
        # Some hosts count more reasoning than output.
        reasoning_share=share(reasoning and received and min(reasoning, received), received),
        cost_usd=usage.cost_usd,
        cost_per_case_usd=share(usage.cost_usd, answered),
        judge_cost_usd=judge_cost(results, replies),
        user_cost_usd=_cost({key for result in results for key in result.user_replies}, replies),
        latency_s=latency_s,
        first_token_s=first_token_s,
        efficiency=None if counted.score is None else share(counted.score * 10_000, usage.tokens),
        truncated=cut,
        truncated_rate=share(cut, len(set(map(_SAMPLE, scored))) if cut else len(scored)),
        unreadable=sum(read),
        unreadable_rate=share(sum(read), len(read)),
        person_graded=graders["person"],
        judge_graded=graders["judge"],
        corrected=corrected(scored),
    )


def _took(
    results: Sequence[Result], replies: Mapping[str, Completion]
) -> tuple[Usage, int, float | None, float | None]:
    """The usage, the model calls, and the median times to the reply and to its first token."""
    calls, latencies, first_tokens = [], [], []

    def read(key: str) -> Completion:  # one at a time, since a large run keeps them in a file
        (reply,) = replies_of([key], replies)
        calls.append(reply.source != "app")
        latencies.append(reply.latency_s)
        first_tokens.append(reply.first_token_s)
        return reply

    usage = Usage.of(map(read, dict.fromkeys(key for result in results for key in result.replies)))
    return usage, sum(calls), _median(latencies), _median(first_tokens)


def judge_cost(results: Iterable[Result], replies: Mapping[str, Completion]) -> float | None:
    return _cost({key for result in results for key in result.judge_replies}, replies)


def _cost(keys: Iterable[str], replies: Mapping[str, Completion]) -> float | None:
    return known_sum(reply.cost_usd for reply in replies_of(keys, replies))


def share(part: float | None, whole: float | None) -> float | None:
    return part / whole if part is not None and whole else None


def _median(values: list[float | None]) -> float | None:
    known = sorted(value for value in values if value is not None)
    return (known[len(known) // 2] + known[(len(known) - 1) // 2]) / 2 if known else None

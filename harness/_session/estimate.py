"""What a plan would take, without sending anything."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from statistics import fmean

from harness._broker.recording_key import key_of
from harness._broker.reply_cache import ReplyCache
from harness._core.errors import NoReply, NotApplicable
from harness._core.tokens import likely_input_of, most_input_of
from harness._core.types import Completion, Model, Prices, Request
from harness._protocols.prices import cost_of, prices_for
from harness._session import judging
from harness._session.plan import Answer, Conversation, Plan, ToolsNeeded

_BATCH_SHARE = 0.5  # of the list price
_LIKELY_REASONING = 1000  # tokens a reply, for a model that is asked to reason and has no recordings yet


@dataclass
class Estimate:
    """Tokens and dollars are those of the new requests. None means that nothing tells the price."""

    recorded: int = 0
    new: int = 0
    skipped: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    likely_usd: float | None = 0.0
    worst_usd: float | None = 0.0
    in_jobs: int = 0  # sent in batch jobs that are not yet collected, and so not new

    def __add__(self, other: "Estimate") -> "Estimate":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Estimate(*(None if a is None or b is None else a + b for a, b in pairs))  # type: ignore[arg-type]


@dataclass
class _Tally:
    recorded: dict[str, tuple[Completion, int]] = field(default_factory=dict)  # with its likely output
    new: dict[str, tuple[int, int, int, int]] = field(
        default_factory=dict
    )  # likely and most input, output, steps
    skipped: int = 0
    in_jobs: set[str] = field(default_factory=set)


def estimate(cache: ReplyCache, plan: Plan) -> dict[str, Estimate]:
    """An estimate for each model, the judge included. What an application will ask cannot be known."""
    tallies: dict[str, _Tally] = defaultdict(_Tally)
    for conversation, rubrics in plan.items():
        with suppress(NoReply, ToolsNeeded):
            answers = _count(cache, conversation, tallies)
            for rubric in rubrics if answers else ():
                others = _count(cache, rubric.versus, tallies) if rubric.versus else []
                for asked in judging.questions(rubric, conversation, answers, others):
                    _count(cache, asked, tallies, _unwritten(cache, conversation, [*answers, *others]))
    share = _BATCH_SHARE if cache.spending.settings.batch else 1
    return {name: _price(cache.spending.models.get(name), tally, share) for name, tally in tallies.items()}


def worst_cost_of(request: Request, *, batch: bool = False) -> float | None:
    if not (prices := prices_for(request.model)):
        return None
    return worst_cost(prices, most_input_of(request), request.model) * (_BATCH_SHARE if batch else 1)


def worst_cost(prices: Prices, input_tokens: int, model: Model) -> float:
    """The reply runs to the token cap, and the prompt is written to a cache where that costs more."""
    return max(
        cost_of(prices, input_tokens, model.max_tokens, cache_write=written) for written in (0, input_tokens)
    )


def _count(
    cache: ReplyCache, conversation: Conversation, tallies: dict[str, _Tally], unwritten: int = 0
) -> list[Answer]:
    """Tally each turn. A reply not yet written is stood in for by filler of its likely length."""
    if conversation.model in cache.spending.apps:
        return []
    tally = tallies[conversation.model]
    try:
        found, missing = cache.look_up(conversation)
    except NotApplicable:
        tally.skipped += 1
        return []
    for key in (key for answer in found for key in answer.keys):
        tally.recorded[key] = (cache.replies[key], conversation.likely_output)
    if missing is None:
        return found
    answers, (key, request) = list(found), missing
    steps = conversation.max_steps if conversation.tools else 1
    while True:
        most = most_input_of(request) + unwritten + (steps - 1) * request.model.max_tokens // 2
        if not conversation.separate:
            most += _unwritten(cache, conversation, answers)
        if cache.journal.holding(key, request.model):
            tally.in_jobs.add(key)
        else:
            tally.new[key] = (likely_input_of(request), most, conversation.likely_output, steps)
        answers.append(Answer("", Completion(key.ljust(4 * conversation.likely_output, "x"))))
        if len(answers) == len(conversation.turns):
            return answers
        key = key_of(request := replace(request, messages=conversation.messages(answers)))


def _unwritten(cache: ReplyCache, conversation: Conversation, answers: Sequence[Answer]) -> int:
    """The most tokens that the replies still to be written could take."""
    count = sum(not answer.key for answer in answers)
    return count and count * cache.spending.models[conversation.model].max_tokens


def _price(model: Model | None, tally: _Tally, share: float) -> Estimate:
    total = Estimate(len(tally.recorded), len(tally.new), tally.skipped, in_jobs=len(tally.in_jobs))
    if model is None or not tally.new:
        return total
    # The model's recorded replies show how wordy it is, hidden reasoning included.
    seen = [(reply.output_tokens, likely) for reply, likely in tally.recorded.values() if reply.output_tokens]
    wordiness = sum(real for real, _ in seen) / max(sum(likely for _, likely in seen), 1) if seen else 1
    reasoning = _LIKELY_REASONING if not seen and model.reasoning_effort not in (None, "none") else 0
    prices = prices_for(model)
    likely_usd = worst_usd = 0.0
    for likely, most, output, steps in tally.new.values():
        output = min(round(output * wordiness) + reasoning, model.max_tokens)
        likely_steps = min(steps, 2)  # a call, and the answer after its result
        total.input_tokens += likely * likely_steps
        total.output_tokens += output * likely_steps
        if prices:
            likely_usd += cost_of(prices, likely, output) * likely_steps
            worst_usd += worst_cost(prices, most, model) * steps
    if prices:
        total.likely_usd, total.worst_usd = likely_usd * share, worst_usd * share
    else:
        bills = [cost for reply, _ in tally.recorded.values() if (cost := reply.list_cost_usd) is not None]
        total.likely_usd, total.worst_usd = fmean(bills) * total.new * share if bills else None, None
    return total

"""What a plan would take, without sending anything."""

from collections import defaultdict
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from statistics import fmean

from harness._broker.worst_cost import worst_cost
from harness._core.conversation import Answer, Conversation, ToolsNeeded
from harness._core.errors import NoReply, NotApplicable
from harness._core.tokens import likely_input_of, most_input_of
from harness._core.types import Completion, Message, Model, Request
from harness._protocols.prices import BATCH_SHARE, cost_of, prices_for
from harness._session import judging
from harness._session.loop import converse, run_now
from harness._session.plan import Plan
from harness._targets.roster import Roster
from harness._targets.target import Fetch, Respond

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
class _Requests:
    """Of one model, by key."""

    model: Model | None = None
    recorded: dict[str, tuple[Completion, int]] = field(default_factory=dict)  # with its likely output
    # The likely and the most input, the likely output, and the most steps.
    new: dict[str, tuple[int, int, int, int]] = field(default_factory=dict)
    skipped: int = 0
    in_jobs: set[str] = field(default_factory=set)


def estimate(plan: Plan, roster: Roster) -> dict[str, Estimate]:
    """An estimate for each model, the judge included. What an application will ask cannot be known."""
    run = _DryRun(roster)
    for conversation, rubrics in plan.items():
        with suppress(NoReply, ToolsNeeded):
            answers, unwritten = run.count(conversation)
            for rubric in rubrics if answers else ():
                others, more = run.count(rubric.versus) if rubric.versus else ([], 0)
                for asked in judging.questions(rubric, conversation, answers, others):
                    run.count(asked, unwritten + more)
    share = BATCH_SHARE if roster.settings.batch else 1
    return {name: _price(requests, share) for name, requests in run.requests.items()}


class _DryRun:
    """Runs conversations with filler of the likely length in place of each reply that is not recorded."""

    def __init__(self, roster: Roster) -> None:
        self.roster, self.cache = roster, roster.broker.cache
        self.requests: dict[str, _Requests] = defaultdict(_Requests)
        self._unwritten = 0  # the most tokens that the replies which filler stands for could take

    def count(self, conversation: Conversation, unwritten: int = 0) -> tuple[list[Answer], int]:
        """The answers, and the most tokens that those still to be written could take."""
        # Whether a simulated user's replies to an application are recorded shows only as it runs.
        bounded = conversation.user and self.roster.settings.estimate
        if self.roster.target_of(conversation).must_run and not bounded:
            return [], 0
        self._unwritten = unwritten
        try:
            return run_now(converse(conversation, self._open, self._fetch)), self._unwritten
        except NotApplicable:
            self.requests[conversation.model].skipped += 1
            return [], 0

    def _open(self, conversation: Conversation, fetch: Fetch) -> AbstractAsyncContextManager[Respond]:
        if not (target := self.roster.target_of(conversation)).must_run:
            return target.open(conversation, fetch)

        async def respond(messages: tuple[Message, ...]) -> Answer:
            return Answer("", _filler(str(hash(conversation)), conversation))

        return nullcontext(respond)

    async def _fetch(self, conversation: Conversation, request: Request) -> tuple[str, Completion]:
        requests, model = self.requests[conversation.model], request.model
        requests.model = model
        key, reply = self.cache.look_up(conversation, request)
        if reply:
            requests.recorded[key] = (reply, conversation.likely_output)
            return key, reply
        if self.cache.journal.holding(key, model):
            requests.in_jobs.add(key)
        else:
            steps = conversation.max_steps if conversation.tools else 1
            most = most_input_of(request) + (steps - 1) * model.max_tokens // 2
            most += 0 if conversation.separate else self._unwritten
            requests.new[key] = (likely_input_of(request), most, conversation.likely_output, steps)
        self._unwritten += model.max_tokens
        return "", _filler(key, conversation)


def _filler(start: str, conversation: Conversation) -> Completion:
    """`start` keeps the requests that follow it apart from those of other conversations."""
    return Completion(start.ljust(4 * conversation.likely_output, "x"))


def _price(requests: _Requests, share: float) -> Estimate:
    total = Estimate(
        len(requests.recorded), len(requests.new), requests.skipped, in_jobs=len(requests.in_jobs)
    )
    if (model := requests.model) is None or not requests.new:
        return total
    # The model's recorded replies show how wordy it is, hidden reasoning included.
    seen = [
        (reply.output_tokens, likely) for reply, likely in requests.recorded.values() if reply.output_tokens
    ]
    wordiness = sum(real for real, _ in seen) / max(sum(likely for _, likely in seen), 1) if seen else 1
    reasoning = _LIKELY_REASONING if not seen and model.reasoning_effort not in (None, "none") else 0
    prices = prices_for(model)
    likely_usd = worst_usd = 0.0
    for likely, most, output, steps in requests.new.values():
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
        bills = [cost for reply, _ in requests.recorded.values() if (cost := reply.list_cost_usd) is not None]
        total.likely_usd, total.worst_usd = fmean(bills) * total.new * share if bills else None, None
    return total

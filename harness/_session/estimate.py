"""What a plan would take, without sending anything."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from dataclasses import dataclass, field

from harness._broker.worst_cost import worst_cost
from harness._core.conversation import Answer, Conversation, ToolsNeeded
from harness._core.errors import NoReply, NotApplicable
from harness._core.tokens import likely_input_of, most_input_of
from harness._core.types import Completion, Message, Model, Request
from harness._protocols.prices import BATCH_SHARE, cost_of, prices_for
from harness._session import judging
from harness._session.loop import converse, run_now
from harness._session.plan import PlanEntry
from harness._targets.roster import Roster
from harness._targets.target import Fetch, Respond

Remember = Callable[[Conversation, list[Answer]], None]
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
    """Running totals for one model. `seen` keeps a request from counting twice."""

    model: Model | None = None
    seen: set[str] = field(default_factory=set)
    counts: Estimate = field(default_factory=Estimate)
    # How many new requests have this likely and most input, likely output, and most steps.
    new: Counter[tuple[int, int, int, int]] = field(default_factory=Counter)
    written: int = 0  # tokens of the recorded replies
    expected: int = 0  # what their scenarios gave as likely
    bills: int = 0  # recorded replies with a cost
    billed_usd: float = 0.0


def estimate(plan: Iterable[PlanEntry], roster: Roster, remember: Remember) -> dict[str, Estimate]:
    """An estimate for each model, the judge included. What an application will ask cannot be known.

    `remember` gets each conversation that is recorded whole, with its answers.
    """
    run = _DryRun(roster, remember)
    for conversation, rubrics in plan:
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

    def __init__(self, roster: Roster, remember: Remember) -> None:
        self.roster, self.cache, self.remember = roster, roster.broker.cache, remember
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
            answers = run_now(converse(conversation, self._open, self._fetch))
        except NotApplicable:
            self.requests[conversation.model].counts.skipped += 1
            return [], 0
        if self._unwritten == unwritten and not bounded:
            self.remember(conversation, answers)
        return answers, self._unwritten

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
        if key not in requests.seen:
            requests.seen.add(key)
            self._add(requests, conversation, request, key, reply)
        if reply:
            return key, reply
        self._unwritten += model.max_tokens or 1
        return "", _filler(key, conversation)

    def _add(
        self,
        requests: _Requests,
        conversation: Conversation,
        request: Request,
        key: str,
        reply: Completion | None,
    ) -> None:
        if reply:
            requests.counts.recorded += 1
            requests.written += reply.output_tokens or 0
            requests.expected += conversation.likely_output if reply.output_tokens else 0
            requests.bills += reply.cost_usd is not None
            requests.billed_usd += reply.list_cost_usd or 0
        elif self.cache.journal.holding(key, request.model):
            requests.counts.in_jobs += 1
        else:
            steps = conversation.max_steps if conversation.tools else 1
            most = most_input_of(request) + (steps - 1) * request.model.max_tokens // 2
            most += 0 if conversation.separate else self._unwritten
            requests.counts.new += 1
            requests.new[likely_input_of(request), most, conversation.likely_output, steps] += 1


def _filler(start: str, conversation: Conversation) -> Completion:
    """`start` keeps the requests that follow it apart from those of other conversations."""
    return Completion(start.ljust(4 * conversation.likely_output, "x"))


def _price(requests: _Requests, share: float) -> Estimate:
    total = requests.counts
    if (model := requests.model) is None or not requests.new:
        return total
    # The model's recorded replies show how wordy it is, hidden reasoning included.
    seen = requests.written
    wordiness = seen / max(requests.expected, 1) if seen else 1
    reasoning = _LIKELY_REASONING if not seen and model.reasoning_effort not in (None, "none") else 0
    prices = prices_for(model)
    likely_usd = worst_usd = 0.0
    for (likely, most, output, steps), count in requests.new.items():
        output = min(round(output * wordiness) + reasoning, model.max_tokens)
        likely_steps = min(steps, 2) * count  # a call, and the answer after its result
        total.input_tokens += likely * likely_steps
        total.output_tokens += output * likely_steps
        if prices:
            likely_usd += cost_of(prices, likely, output) * likely_steps
            worst_usd += worst_cost(prices, most, model) * steps * count
    if prices:
        total.likely_usd, total.worst_usd = likely_usd * share, worst_usd * share
    else:
        total.likely_usd = (
            requests.billed_usd / requests.bills * total.new * share if requests.bills else None
        )
        total.worst_usd = None
    return total

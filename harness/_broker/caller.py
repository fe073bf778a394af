"""Gets one reply from a provider: within the limiter and the budget, with retries."""

import asyncio
import random
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from harness._broker.access import api_key
from harness._broker.budget import Budget
from harness._broker.limiter import Limiter
from harness._broker.truncation import TruncationDetector
from harness._broker.worst_cost import StoredInput, WorstCost, is_about, reached, with_limit
from harness._config.settings import DEFAULT_MAX_COST, Settings
from harness._core import clock
from harness._core.errors import Fault, NoReply
from harness._core.spill import Column
from harness._core.types import Completion, Model, Provider, Request
from harness._protocols.connection import Connection
from harness._protocols.prices import priced, prices_for

Send = Callable[[Request], Awaitable[Completion]]  # one attempt; a failure is a Fault
LONGEST_WAIT = 120.0
_FIRST_DELAY = {"transient": 0.25, "unreachable": 0.05, "rate_limit": 1.0}
_USUAL_LIMIT, _SMALLEST_LIMIT = 16_384, 1024  # tokens, for a call to which we add a limit
_RECENT = 2000  # replies that are searched for the one that a call continues
_GIVE_UP_AFTER = 10  # requests in a row that used up their retries while the model answered nothing


def retry_delay(fault: Fault, tries: int) -> float | None:
    """None where another try would fail alike."""
    if fault.kind not in _FIRST_DELAY:
        return None
    delay = min(_FIRST_DELAY[fault.kind] * 2.0 ** max(tries - 1, 0), 30) * random.uniform(1, 1.25)
    return max(delay, min(fault.retry_after or 0, LONGEST_WAIT))


def _group(request: Request) -> str:
    """A server that fails on every image may still answer text, so their failures are counted apart."""
    return request.model.name + " with images" * any(one.parts for one in request.messages)


class Caller:
    def __init__(self, settings: Settings, replies: Column[Completion]) -> None:
        self.settings = settings
        self.budget = Budget(DEFAULT_MAX_COST if settings.max_cost is None else settings.max_cost)
        self.in_flight = 0
        self.halted: str | None = None  # may be set from any thread; `wake` then ends the waits
        self._awake = asyncio.Event()
        self._stopped: dict[Provider | str, str] = {}  # providers and models that are asked no more
        self._limiters: dict[Provider, Limiter] = {}
        self._idle: dict[Provider, list[Connection]] = defaultdict(list)
        self._answers: Counter[str] = Counter()
        self._failures: Counter[str] = Counter()
        self._failing_since: dict[str, float] = {}
        self._open: Counter[str] = Counter()
        self._truncated: dict[str, TruncationDetector] = defaultdict(TruncationDetector)
        self._served: dict[str, str] = {}  # the model that answers under a name such as an Azure deployment's
        self._refuses_limit: set[str] = set()
        self._stored = StoredInput(lambda: islice(replies.latest_values(), _RECENT))
        self._measuring: dict[tuple[str, ...], asyncio.Lock] = defaultdict(asyncio.Lock)

    def limiter(self, provider: Provider) -> Limiter:
        if provider not in self._limiters:
            self._limiters[provider] = Limiter(self.settings.concurrency or provider.concurrency)
        return self._limiters[provider]

    async def call(self, request: Request, send: Send | None = None) -> Completion:
        """`send` is for a service that speaks no model's protocol."""
        name = request.model.name
        self._open[name] += 1
        try:
            return await self._retry(request, send or self._send)
        finally:
            self._open[name] -= 1
            if not self._open[name]:  # idle time does not count as time without an answer
                self._failing_since.pop(name, None)

    async def _retry(self, request: Request, send: Send) -> Completion:
        name = request.model.name
        answers_at_start = answers = self._answers[name]
        tries = 0
        while True:
            try:
                return await self._attempt(request, send)
            except Fault as fault:
                # A 429 from a provider that is answering others does not use up a try.
                only_busy = (
                    fault.kind == "rate_limit" and self._answers[name] > answers and self.settings.retries
                )
                answers = self._answers[name]
                tries += not only_busy
                if (delay := retry_delay(fault, tries)) is None or tries > self.settings.retries:
                    self._give_up(request, fault, alone=answers == answers_at_start)
                    raise NoReply(f"{name}: {fault}") from None
                self._check_open(request)
                await self.sleep(delay)

    def wake(self) -> None:
        self._awake.set()

    async def close(self) -> None:
        for connections in self._idle.values():
            for connection in connections:
                await connection.close()

    async def _attempt(self, request: Request, send: Send) -> Completion:
        model, limiter = request.model, self.limiter(request.model.provider)
        self._check_open(request)
        await limiter.acquire()
        try:
            while limiter.pause and not self.halted:
                await self.sleep(limiter.pause)
            self._check_open(request)
            self._truncated[model.name].check_request(request)
            completion = await self._pay_for(request, send)
            limiter.succeeded()
        except Fault as fault:
            # Before the slot is released, so that the next in line already knows.
            self._note_fault(model, fault)
            raise
        finally:
            limiter.release()
        self._answers[model.name] += 1
        self._failures[_group(request)] = 0
        self._failing_since.pop(model.name, None)
        self._truncated[model.name].check_reply(request, completion)
        return completion

    async def _pay_for(self, request: Request, send: Send) -> Completion:
        """Stored input may fill the model's window, so calls that share some wait for one bill."""
        worst = self._worst_cost(request)
        if worst.unmeasured and worst.is_priced and not self.budget.is_far_from(worst.cost()):
            async with self._measuring[worst.unmeasured]:
                if (worst := self._worst_cost(request)).unmeasured:
                    return await self._pay_within_cap(request, send, worst)
        return await self._pay_within_cap(request, send, worst)

    def _worst_cost(self, request: Request) -> WorstCost:
        model = request.model
        if model.name in self._served and prices_for(model) is None:
            request = replace(request, model=replace(model, id=self._served[model.name]))
        return WorstCost(request, self._stored)

    async def _pay_within_cap(self, request: Request, send: Send, worst: WorstCost) -> Completion:
        """A call with no token limit may cost a large part of the cap, so that few could run at once.

        It gets a limit that fits a share of the cap instead. A reply that reaches that limit is not the
        application's own, so it is dropped and asked for again with all that the cap allows.
        """
        model, most = request.model, worst.cost()
        if self.budget.is_far_from(most):
            self.limiter(model.provider).open()
        if most and worst.takes_limit:
            share = self.budget.left / self.limiter(model.provider).most
            wanted = min(
                most, max(share, worst.cost(_USUAL_LIMIT) or 0, 2 * self.budget.highest_cost(model.name))
            )
            least, why = worst.cost(_SMALLEST_LIMIT), worst.reason
            while model.name not in self._refuses_limit:
                reserved = await self.budget.reserve(model.name, wanted, least=least, why=why)
                if (limit := worst.limit_within(reserved)) is None:
                    return await self._spend(request, send, reserved, worst)
                try:
                    reply = await self._spend(with_limit(request, limit), send, reserved, worst)
                except Fault as fault:
                    if fault.kind in _FIRST_DELAY or not is_about(limit, str(fault)):
                        raise
                    reply = Completion("", raw=str(fault), status=400)
                if reply.status >= 400 and is_about(limit, reply.raw):
                    self._refuses_limit.add(model.name)
                elif not reached(limit, reply):
                    return reply
                wanted, least = most, worst.cost(2 * limit)
                why = f"it sets no token limit, and its reply passed {limit:,} tokens"
        return await self._spend(
            request, send, await self.budget.reserve(model.name, most, why=worst.reason), worst
        )

    async def _spend(self, request: Request, send: Send, reserved: float, worst: WorstCost) -> Completion:
        model, cost, answered = request.model, None, False
        try:
            self._check_open(request)
            reply = priced(await send(request), model)
            cost, answered = reply.cost_usd, True
            self._stored.learn(request, worst.stored, reply)
            self._served[model.name] = reply.served_model or self._served.get(model.name, model.id)
            if cost is None and worst.is_priced:  # the reply gave no counts to price
                most = worst.cost(len(reply.raw) + _SMALLEST_LIMIT) if worst.is_unlimited else None
                self.budget.assume(min(reserved, most or reserved))
            return reply
        except Fault as fault:
            cost = priced(fault.usage, model).cost_usd if fault.usage else None
            if fault.cut_short:  # the provider may bill all of it, whatever it had reported so far
                self.budget.assume(max(reserved - (cost or 0), 0))
            raise
        finally:
            self.budget.settle(model.name, reserved, cost, answered=answered)

    async def _send(self, request: Request) -> Completion:
        provider, settings = request.model.provider, self.settings
        # A connection for each call in flight: one shared httpx pool costs several times the CPU.
        connection = self._idle[provider].pop() if self._idle[provider] else Connection()
        self.in_flight += 1
        try:
            key = api_key(request.model, settings)
            return await connection.send(request, key=key, stream=settings.stream, deadline=settings.deadline)
        finally:
            self.in_flight -= 1
            self._idle[provider].append(connection)

    def _note_fault(self, model: Model, fault: Fault) -> None:
        provider = model.provider
        if fault.kind in _FIRST_DELAY:
            # Counting tries alone would take hours where each one runs to the deadline.
            failing = clock.seconds() - self._failing_since.setdefault(model.name, clock.seconds())
            if failing >= max(2 * self.settings.deadline, LONGEST_WAIT):
                cause = f"{model.name}: no answer for {failing:,.0f} s ({fault})"
                self._stopped.setdefault(model.name, cause)
        if fault.kind == "account":
            self._stopped.setdefault(provider, str(fault))
        elif fault.kind == "model":
            self._stopped.setdefault(model.name, f"{model.name}: {fault}")
        elif (fault.retry_after or 0) > LONGEST_WAIT:
            wait = f"{provider.name} asks for a wait of {fault.retry_after:,.0f} s"
            self._stopped.setdefault(model.name, f"{model.name}: {wait} ({fault}); run again later")
        elif fault.kind == "rate_limit":
            self.limiter(provider).throttled(fault.retry_after if self.settings.retries else None)

    def _give_up(self, request: Request, fault: Fault, *, alone: bool) -> None:
        if alone and fault.kind in _FIRST_DELAY and self.settings.retries:
            self._failures[group := _group(request)] += 1
            if fault.kind == "unreachable" or self._failures[group] >= _GIVE_UP_AFTER:
                self._stopped.setdefault(group, f"{request.model.name}: {fault}")
        self._check_open(request)

    def _check_open(self, request: Request) -> None:
        model, stopped = request.model, self._stopped.get
        if (
            reason := stopped(model.provider)
            or stopped(model.name)
            or stopped(_group(request))
            or self.halted
        ):
            raise NoReply(reason)

    async def sleep(self, seconds: float | None) -> None:
        """A halt ends it."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._awake.wait(), seconds)

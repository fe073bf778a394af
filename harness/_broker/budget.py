"""Reserves before each call, so that the calls in flight together cannot pass the cap."""

import asyncio
from collections import Counter
from collections.abc import Hashable

from harness._core.errors import OverBudget
from harness._core.text import dollars

_ROUNDING = 1e-9
_FAR = 10  # the cap is far while it would hold even if the bills were this many times the worst case


class Budget:
    def __init__(self, cap: float) -> None:
        self.cap = cap
        self.spent = 0.0
        self.reached = False
        self.unpriced: set[str] = set()  # models whose cost nothing tells
        self._assumed = 0.0  # held for calls that we gave up on, which may still be billed
        self._reserved = 0.0
        self._in_flight: Counter[str] = Counter()
        self._most_expensive: dict[str, float] = {}
        self._settled = asyncio.Event()
        self._started: dict[Hashable, tuple[str, int]] = {}  # by conversation: its model and likely replies
        self._replies_due: Counter[str] = Counter()  # the sum of those, by model

    @property
    def unsettled(self) -> float:
        """The most that calls in flight, and those that we gave up on, may be billed."""
        return self._reserved + self._assumed

    async def start(
        self, conversation: Hashable, model: str, replies: int, guess: float | None = None
    ) -> None:
        """Hold a conversation back while the cap is needed to finish those that have started.

        Until a reply has shown its cost, one conversation goes alone, unless there is a `guess` at that cost.
        """
        while self._started and conversation not in self._started:
            wanted = [*self._replies_due.items(), (model, replies)]
            likely = sum(self._most_expensive.get(name, guess or 0) * count for name, count in wanted)
            known = guess is not None or model in self._most_expensive or not self._replies_due[model]
            if known and likely <= max(self.left, 0) + _ROUNDING:
                break
            await self._settled.wait()
        if conversation not in self._started:
            self._started[conversation] = (model, replies)
            self._replies_due[model] += replies

    def finish(self, conversation: Hashable) -> None:
        if started := self._started.pop(conversation, None):
            self._replies_due[started[0]] -= started[1]
            self._wake()

    @property
    def left(self) -> float:
        return self.cap - self.spent - self._assumed

    def is_far_from(self, worst: float | None) -> bool:
        """Whether a call with a known price may go out before any bill has confirmed that price."""
        return bool(worst and (self._reserved + worst) * _FAR <= self.left)

    def highest_cost(self, model: str) -> float:
        return self._most_expensive.get(model, 0)

    async def reserve(
        self, model: str, worst: float | None, *, least: float | None = None, why: str = ""
    ) -> float:
        """Wait until the call fits. `worst` is its highest cost by known prices.

        A call that can be held to a smaller sum gets what is left under the cap, down to `least`.
        """
        while True:
            wanted = worst if worst is None or least is None else max(min(worst, self.left), least)
            if (
                not self._must_wait_for_a_bill(model, worst)
                and (amount := self.try_reserve(model, wanted, why)) is not None
            ):
                return amount
            await self._settled.wait()

    def try_reserve(self, model: str, worst: float | None, why: str = "") -> float | None:
        """None while the calls in flight leave no room for it."""
        amount, left = self._amount(model, worst), self.left
        free = worst == 0 and not amount
        if not free and (left <= 0 or amount > left + _ROUNDING):
            self.reached = True
            why = why and f" (it may cost {dollars(amount)}, since {why})"
            raise OverBudget(
                f"budget reached: the next reply could pass --max-cost {dollars(self.cap)}{why}; "
                "what was paid for is recorded, so run again, with a higher --max-cost if need be"
            )
        return self.hold(model, amount) if free or self._reserved + amount <= left + _ROUNDING else None

    def hold(self, model: str, amount: float) -> float:
        """Reserve whether it fits or not, as for a request that is already sent."""
        self._reserved += amount
        self._in_flight[model] += 1
        return amount

    def settle(self, model: str, reserved: float, cost: float | None, *, answered: bool) -> None:
        self._reserved -= reserved
        self._in_flight[model] -= 1
        self.spent += cost or 0
        if answered:
            self._most_expensive[model] = max(self._most_expensive.get(model, 0), cost or 0)
            if cost is None:
                self.unpriced.add(model)
        if not self._in_flight.total():
            self._reserved = 0  # drops the rounding error that sums leave
        self._wake()

    def _wake(self) -> None:
        self._settled.set()
        self._settled = asyncio.Event()

    def assume(self, amount: float) -> None:
        self._assumed += amount

    def _amount(self, model: str, worst: float | None) -> float:
        guess = max(self._most_expensive.values(), default=0) if worst is None else 0
        return max(worst or 0, self._most_expensive.get(model, guess))

    def _must_wait_for_a_bill(self, model: str, worst: float | None) -> bool:
        """Send one request first, to learn the real cost before going concurrent."""
        if model in self._most_expensive or self.is_far_from(worst):
            return False
        nothing_known = worst is None and not self._most_expensive
        return bool(self._in_flight.total() if nothing_known else self._in_flight[model])

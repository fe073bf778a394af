"""How many calls one provider has in flight: fewer after a 429, and slowly more again."""

import asyncio
from collections import deque

from harness._core import clock

_ROUNDS_TO_GROW = 3
# Between the first calls. Calls that start together end together, and then each waits for all to be read.
_APART_S = 0.003


class Limiter:
    def __init__(self, most: int) -> None:
        self.most = most
        self._limit = 1  # until it is opened, so that a bad key costs one call
        self._opened = False
        self._opening: asyncio.TimerHandle | None = None
        self._in_flight = 0
        self._successes = 0
        self._paused_until = 0.0
        self._waiting: deque[asyncio.Future[None]] = deque()

    async def acquire(self) -> None:
        waiter = asyncio.get_running_loop().create_future()
        self._waiting.append(waiter)
        self._admit()
        await waiter

    def release(self) -> None:
        self._in_flight -= 1
        self._admit()

    @property
    def pause(self) -> float:
        """Seconds until the provider wants to hear from us again."""
        return max(self._paused_until - clock.seconds(), 0)

    def open(self) -> None:
        if not self._opened:
            self._opened = True
            self._widen()

    def succeeded(self) -> None:
        self._successes += 1
        self.open()
        if self._successes >= self._limit * _ROUNDS_TO_GROW:
            self._limit, self._successes = min(self._limit + 1, self.most), 0

    def throttled(self, retry_after: float | None) -> None:
        if self._opening:
            self._opening.cancel()
        # The other calls still in flight are what the provider did accept.
        self._limit, self._successes = max(min(self._limit, self._in_flight - 1), 1), 0
        self._paused_until = max(self._paused_until, clock.seconds() + (retry_after or 0))

    def _widen(self) -> None:
        self._limit = min(self._limit + 1, self.most)
        self._admit()
        if self._limit < self.most:
            self._opening = asyncio.get_running_loop().call_later(_APART_S, self._widen)

    def _admit(self) -> None:
        while self._waiting and self._in_flight < self._limit:
            if not (waiter := self._waiting.popleft()).done():
                self._in_flight += 1
                waiter.set_result(None)

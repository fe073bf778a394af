"""What the model calls of one conversation of an application came to: replies, time and failure."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from harness._core import clock
from harness._core.conversation import Conversation
from harness._core.errors import NoReply
from harness._core.parts import Call
from harness._core.types import Completion, Request
from harness._targets.model import read_call as read_tool_call, result_value

_AFTER_FAILURE_S = 2  # the case is an error by then, so the application's own retries are not waited for


class CaseCalls:
    """The model calls of one conversation. A `refusal` refuses each, and leaves other hosts alone."""

    def __init__(self, conversation: Conversation, refusal: str = "") -> None:
        self.conversation, self.refusal = conversation, refusal
        self.occurrences: Counter[str] = Counter()
        self.results: dict[str, str] = {}  # by tool call: what the application sent back
        self.guarded = not refusal  # whether a replay refuses other hosts too
        self.unseen = False  # whether a call to a model went out past the broker
        self.runs_unwatched = False  # whether it started a program in which such a call would not be noticed
        self._in_flight, self._idle = 0, asyncio.Event()
        self._idle.set()
        self.next_turn()

    def next_turn(self) -> None:
        self.failure: NoReply | None = None
        self.requests: dict[str, Request] = {}  # by key, in the order in which they were made
        self._replies: dict[str, Completion] = {}
        self._waited_s, self._waiting_since = 0.0, clock.seconds()

    @property
    def replies(self) -> dict[str, Completion]:
        """Calls from several threads end in any order, and results must not depend on that."""
        return {key: self._replies[key] for key in self.requests if key in self._replies}

    @property
    def waited_s(self) -> float:
        """How long at least one call has been in flight."""
        return self._waited_s + (clock.seconds() - self._waiting_since if self._in_flight else 0)

    async def in_time(self, work: "asyncio.Future[Any]", deadline: float) -> bool:
        """Waits for it, or cancels it. Time spent waiting for a model does not count towards the deadline."""
        started = clock.seconds()
        while not work.done() and (own_s := clock.seconds() - started - self.waited_s) < deadline:
            deadline = min(deadline, own_s + _AFTER_FAILURE_S) if self.failure else deadline
            await asyncio.wait([work], timeout=0.1)
        return not work.cancel()

    async def finish(self) -> None:
        """Waits for the calls in flight, which are paid for. A failure raises, even if it was caught."""
        await self._idle.wait()
        if self.failure:
            raise self.failure

    def fail(self, error: Exception) -> str:
        """Returns what the application is told."""
        self.failure = self.failure or (
            error if isinstance(error, NoReply) else NoReply(f"a model call failed: {error!r}")
        )
        return str(self.failure)

    def add(self, key: str, reply: Completion) -> None:
        self._replies[key] = reply

    @contextmanager
    def calling(self) -> Iterator[None]:
        self._waited_s, self._waiting_since = self.waited_s, clock.seconds()
        self._in_flight += 1
        self._idle.clear()
        try:
            yield
        finally:
            self._waited_s, self._waiting_since = self.waited_s, clock.seconds()
            self._in_flight -= 1
            if not self._in_flight:
                self._idle.set()

    def tool_calls(self) -> list[Call]:
        return [
            replace(
                read_tool_call(
                    call, {one.name: one.parameters for one in self.requests[key].tools} or None, step
                ),
                result=result_value(self.results[call.id]) if call.id in self.results else None,
            )
            for step, (key, reply) in enumerate(self.replies.items())
            for call in reply.tool_calls
        ]

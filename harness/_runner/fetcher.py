"""The broker's background thread: runs conversations ahead of the tests, each request once."""

import asyncio
import sys
import threading
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from harness._core.errors import NoReply
from harness._core.types import Provider, Request
from harness._models.connection import load_transport
from harness._models.prices import prices_for
from harness._runner.caller import Caller
from harness._runner.plan import Answer, Conversation, Plan
from harness._runner.reply_cache import ReplyCache


class Fetcher:
    def __init__(self, cache: ReplyCache) -> None:
        # Late imports make loggers. Made on our thread, they would crash pytest's walk through them all.
        load_transport()
        for name in cache.spending.live:
            prices_for(cache.spending.models[name])
        self.cache = cache
        self.caller = Caller(cache.spending)
        self.fetched = 0
        self._requests: dict[str, asyncio.Task[None]] = {}
        self._failed: dict[str, str] = {}
        self._tasks: set[asyncio.Task[Any]] = set()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="harness-broker", daemon=True)
        self._thread.start()
        # After each socket call this thread waits for the tests' one to yield, 5 ms by default.
        self._switch_interval = sys.getswitchinterval()
        sys.setswitchinterval(0.0001)

    def fetch_ahead(self, plan: Plan) -> None:
        queues: dict[Provider, deque[Conversation]] = defaultdict(deque)
        for conversation in plan:
            # An answer from --responses has no model, but it may have a judge.
            names = (conversation.model, *(rubric.judge for rubric in plan[conversation]))
            if model := next(filter(None, map(self.cache.spending.models.get, names)), None):
                queues[model.provider].append(conversation)
        for provider, queue in queues.items():
            # Twice the slots, so that requests waiting for a retry leave none idle.
            lanes = 2 * (self.cache.spending.settings.concurrency or provider.concurrency)
            for _ in range(min(lanes, len(queue))):
                self._loop.call_soon_threadsafe(self._spawn, self._work_through, queue, plan)

    def ask(self, conversation: Conversation) -> Future[list[Answer]]:
        return asyncio.run_coroutine_threadsafe(self._converse(conversation), self._loop)

    def halt(self, reason: str) -> None:
        self.caller.halted = self.caller.halted or reason
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self.caller.wake)

    def drain(self) -> Future[None]:
        """After `halt`: done once the replies in flight are recorded."""
        return asyncio.run_coroutine_threadsafe(self._drain(), self._loop)

    def stop(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        sys.setswitchinterval(self._switch_interval)

    def _spawn(self, work: Callable[..., Any], *arguments: Any) -> asyncio.Task[None]:
        task = self._loop.create_task(work(*arguments))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _work_through(self, queue: deque[Conversation], plan: Plan) -> None:
        while queue and not self.caller.halted:
            conversation = queue.popleft()
            # The test that needs this reply asks for it too, and reports what went wrong.
            with suppress(Exception):
                answers = await self._converse(conversation)
                judged = self.cache.judge_conversations(conversation, answers, plan[conversation])
                asked: list[Awaitable[Any]] = [self._converse(one) for one in judged]
                await asyncio.gather(*asked, return_exceptions=True)

    async def _converse(self, conversation: Conversation) -> list[Answer]:
        while True:
            answers, missing = self.cache.look_up(conversation)
            if missing is None:
                return answers
            key, request = missing
            if conversation.model not in self.cache.spending.live:
                raise self.cache.not_recorded(conversation, request)
            if key in self._failed:
                raise NoReply(self._failed[key])
            if key not in self._requests:
                self._requests[key] = self._spawn(self._fetch, key, request, conversation.case)
            await self._requests[key]

    async def _fetch(self, key: str, request: Request, case: str) -> None:
        try:
            completion = await self.caller.call(request)
            self.fetched += 1
            self.cache.keep(key, request, case, completion)
        except NoReply as error:
            self._failed[key] = str(error)
        except OSError as error:
            folder = self.cache.recordings.root
            self.halt(
                f"cannot record in {folder}: {error.strerror}; spending stopped, so free space and run again"
            )
            self.cache.unrecorded += 1
        finally:
            del self._requests[key]

    async def _drain(self) -> None:
        while others := asyncio.all_tasks() - {asyncio.current_task()}:
            await asyncio.wait(others)
        await self.caller.close()

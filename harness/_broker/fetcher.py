"""The broker's background thread: pays for each request once, however many conversations need it."""

import asyncio
import sys
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from importlib import import_module
from typing import Any, TypeVar
from urllib.parse import urlsplit

from harness._broker.batches import Batches
from harness._broker.caller import Caller, Send
from harness._broker.embeddings import Embeddings, is_batch_of_embeddings
from harness._broker.locks import POLL_S
from harness._broker.reply_cache import ReplyCache
from harness._broker.worst_cost import worst_cost_of
from harness._core import clock
from harness._core.conversation import Conversation
from harness._core.errors import NoReply
from harness._core.types import Completion, Request
from harness._protocols.presets import is_loopback

T = TypeVar("T")


class Fetcher:
    def __init__(self, cache: ReplyCache, say: Callable[[str], None], *, for_apps: bool) -> None:
        self.cache = cache
        # Late imports make loggers. Made on our thread, they would crash pytest's walk through them all.
        import_module("harness._protocols.connection").load_transport()
        hosts = (urlsplit(one.provider.base_url or "").hostname for one in cache.live.values() if one)
        if cache.settings.batch or not all(map(is_loopback, hosts)):
            import_module("genai_prices")
        for name in ("genai_prices", "PIL.Image") if for_apps else ():
            import_module(name)
        self.caller = Caller(cache.settings, cache.replies)
        self.batches = Batches(cache, self.caller, self._keep, say)
        self._embeddings = Embeddings(cache, self.caller, self._keep)
        self.fetched = 0
        self._requests: dict[str, asyncio.Task[None]] = {}
        self._failed: dict[str, NoReply] = {}
        self._loop = asyncio.new_event_loop()
        self._loop.time = clock.seconds  # type: ignore[method-assign]
        # The hooks that see an application's calls leave threads named harness-* alone.
        self._loop.set_default_executor(ThreadPoolExecutor(thread_name_prefix="harness-lookup"))
        self._thread = threading.Thread(target=self._loop.run_forever, name="harness-broker", daemon=True)
        self._thread.start()
        # After each socket call this thread waits for the tests' one to yield, 5 ms by default.
        self._switch_interval = sys.getswitchinterval()
        sys.setswitchinterval(0.0001)

    def run(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def halt(self, reason: str) -> None:
        self.caller.halted = self.caller.halted or reason
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self.caller.wake)

    def stop(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        sys.setswitchinterval(self._switch_interval)

    async def drain(self, first: Iterable[Callable[[], Awaitable[None]]]) -> None:
        """After `halt`: done once the replies in flight are recorded."""
        for step in first:
            await step()
        while others := asyncio.all_tasks() - {asyncio.current_task()}:
            await asyncio.wait(others)
        await self.caller.close()

    async def fetch(
        self, conversation: Conversation, request: Request, send: Send | None = None
    ) -> tuple[str, Completion]:
        """From the cache, or else by paying. With `send`, a live run asks even where there is a recording."""
        if is_batch_of_embeddings(request):
            return await self._embeddings.fetch(conversation, request)
        live = conversation.model in self.cache.live
        key, reply = (
            self.cache.find(request, live=live, afresh=True)
            if send
            else self.cache.look_up(conversation, request)
        )
        if reply:
            return key, reply
        if not live:
            raise self.cache.not_recorded(conversation, request)
        replies = conversation.most_turns * (3 if conversation.tools or request.app_call else 1)
        if replies > 1 and not self.cache.journal.holding(key, request.model):
            guess = (worst_cost_of(request, batch=True) or 0) if self.cache.settings.batch else None
            await self.caller.budget.start(conversation, request.model.name, replies, guess)
        while key not in self.cache.replies:
            if key in self._failed:
                raise self._failed[key].after(())
            if key not in self._requests:
                self._requests[key] = asyncio.create_task(self._pay(key, request, conversation.case, send))
            await self._requests[key]
        return key, self.cache.replies[key]

    async def _pay(self, key: str, request: Request, case: str, send: Send | None) -> None:
        try:
            await self.batches.fetch(key, request, case)
            if key not in self.cache.replies:
                await self._call(key, request, case, send)
        except NoReply as error:
            self._failed[key] = error.after(())  # a copy, which holds no traceback
        finally:
            del self._requests[key]

    async def _call(self, key: str, request: Request, case: str, send: Send | None) -> None:
        while not self.cache.locks.try_take(key):
            if self.caller.halted:
                raise NoReply(self.caller.halted)
            await asyncio.sleep(POLL_S)
        try:
            self.cache.find(request, live=True, afresh=bool(send))  # another command may just have paid
            if key not in self.cache.replies:
                self._keep(key, request, case, await self.caller.call(request, send))
        finally:
            self.cache.locks.release(key)

    def _keep(self, key: str, request: Request, case: str, completion: Completion) -> None:
        self.fetched += 1
        try:
            self.cache.keep(key, request, case, completion)
        except OSError as error:
            folder = self.cache.recordings.root
            self.halt(
                f"cannot record in {folder}: {error.strerror}; spending stopped, so free space and run again"
            )
            self.cache.unrecorded += 1

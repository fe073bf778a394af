"""The broker's background thread: runs conversations ahead of the tests, each request once."""

import asyncio
import sys
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

from harness._broker.batches import Batches
from harness._broker.caller import Caller
from harness._broker.reply_cache import ReplyCache
from harness._core.errors import NoReply
from harness._core.types import Completion, Request
from harness._protocols.prices import prices_for
from harness._session import judging
from harness._session.estimate import worst_cost_of
from harness._session.plan import Answer, Conversation, Plan, Rubric

if TYPE_CHECKING:
    from harness._targets.apps import Apps

T = TypeVar("T")


class Fetcher:
    def __init__(self, cache: ReplyCache, say: Callable[[str], None]) -> None:
        self.cache, self.spending = cache, cache.spending
        # Late imports make loggers. Made on our thread, they would crash pytest's walk through them all.
        import_module("harness._protocols.connection").load_transport()
        for name in self.spending.live & self.spending.models.keys():
            prices_for(self.spending.models[name])
        self.caller = Caller(self.spending)
        self.batches = Batches(cache, self.caller, self._keep, say)
        self.apps: Apps | None = None
        if self.spending.apps:
            for name in ("genai_prices", "PIL.Image"):
                import_module(name)
            self.apps = import_module("harness._targets.apps").Apps(
                cache, self._reply, lambda: self.caller.halted
            )
        self.fetched = 0
        self._requests: dict[str, asyncio.Task[None]] = {}
        self._app_runs: dict[Conversation, asyncio.Task[list[Answer]]] = {}
        self._failed: dict[str, NoReply] = {}
        self._turns: dict[object, asyncio.Semaphore] = {}
        self._tasks: set[asyncio.Task[Any]] = set()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="harness-broker", daemon=True)
        self._thread.start()
        # After each socket call this thread waits for the tests' one to yield, 5 ms by default.
        self._switch_interval = sys.getswitchinterval()
        sys.setswitchinterval(0.0001)

    def fetch_ahead(self, plan: Plan) -> None:
        queues: dict[object, deque[Conversation]] = defaultdict(deque)
        slots: dict[object, int] = {}
        for conversation, rubrics in plan.items():
            # An answer from --responses has no model, but it may have a judge.
            names = (conversation.model, *(rubric.judge for rubric in rubrics))
            model = next(filter(None, map(self.spending.models.get, names)), None)
            if conversation.model in self.spending.apps:
                queues[conversation.model].append(conversation)
            elif model:
                queues[model.provider].append(conversation)
                slots[model.provider] = model.provider.concurrency
        for owner, queue in queues.items():
            # Twice the slots, so that requests waiting for a retry leave none idle.
            workers = 2 * (self.spending.settings.concurrency or slots.get(owner, 16))
            turn = self._turns.setdefault(owner, asyncio.Semaphore(workers))
            for _ in range(min(workers, len(queue))):
                self._loop.call_soon_threadsafe(self._spawn, self._work_through, queue, plan, turn)

    async def fetch_together(self, plan: Plan) -> None:
        """All at once, so that each step of these conversations is one wave of batch jobs."""
        await asyncio.gather(*(self._work_on(conversation, plan) for conversation in plan))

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

    async def converse(self, conversation: Conversation) -> list[Answer]:
        if self.apps and conversation.model in self.spending.apps:
            if conversation not in self._app_runs:  # its criteria share one run of the application
                self._app_runs[conversation] = self._spawn(self._run_app, self.apps, conversation)
            return await self._app_runs[conversation]
        try:
            while True:
                answers, missing = self.cache.look_up(conversation)
                if missing is None:
                    return answers
                try:
                    await self._reply(conversation, missing[1], missing[0])
                except NoReply as error:
                    raise error.after([key for answer in answers for key in answer.keys]) from None
        finally:
            self.caller.budget.finish(conversation)

    async def drain(self) -> None:
        """After `halt`: done once the replies in flight are recorded."""
        if self.apps:
            await self.apps.close()
        while others := asyncio.all_tasks() - {asyncio.current_task()}:
            await asyncio.wait(others)
        await self.caller.close()

    def _spawn(self, work: Callable[..., Coroutine[Any, Any, T]], *arguments: Any) -> asyncio.Task[T]:
        task = self._loop.create_task(work(*arguments))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _run_app(self, apps: "Apps", conversation: Conversation) -> list[Answer]:
        try:
            return await apps.converse(conversation)
        finally:
            self.caller.budget.finish(conversation)

    async def _work_through(self, queue: deque[Conversation], plan: Plan, turn: asyncio.Semaphore) -> None:
        async with turn:  # an earlier plan goes first, since a later one may never be needed
            while queue and not self.caller.halted:
                await self._work_on(queue.popleft(), plan)

    async def _work_on(self, conversation: Conversation, plan: Plan) -> None:
        # The test that needs this reply asks for it too, and reports what went wrong.
        with suppress(Exception):
            answers = await self.converse(conversation)
            if rubrics := plan[conversation]:
                await asyncio.gather(
                    *(self._judge(one, conversation, answers) for one in rubrics), return_exceptions=True
                )

    async def _judge(self, rubric: Rubric, conversation: Conversation, answers: list[Answer]) -> None:
        others = await self.converse(rubric.versus) if rubric.versus else ()
        await asyncio.gather(
            *map(self.converse, judging.questions(rubric, conversation, answers, others)),
            return_exceptions=True,
        )

    async def _reply(
        self, conversation: Conversation, request: Request, key: str = ""
    ) -> tuple[str, Completion]:
        live = conversation.model in self.spending.live
        key = key or self.cache.find(request, live=live, afresh=request.app_values is not None)[0]
        if key not in self.cache.replies and not live:
            raise self.cache.not_recorded(conversation, request)
        replies = len(conversation.turns) * (3 if conversation.tools or request.app_call else 1)
        if replies > 1 and not self.cache.journal.holding(key, request.model):
            guess = (worst_cost_of(request, batch=True) or 0) if self.spending.settings.batch else None
            await self.caller.budget.start(conversation, request.model.name, replies, guess)
        while key not in self.cache.replies:
            if key in self._failed:
                raise self._failed[key].after(())
            if key not in self._requests:
                self._requests[key] = self._spawn(self._fetch, key, request, conversation.case)
            await self._requests[key]
        return key, self.cache.replies[key]

    async def _fetch(self, key: str, request: Request, case: str) -> None:
        try:
            await self.batches.fetch(key, request, case)
            if key not in self.cache.replies:
                self._keep(key, request, case, await self.caller.call(request))
        except NoReply as error:
            self._failed[key] = error.after(())  # a copy, which holds no traceback
        finally:
            del self._requests[key]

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

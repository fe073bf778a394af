"""A Python function as a target. It runs in worker processes, and its model calls go through the broker."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from harness._core.conversation import Answer, Conversation
from harness._core.errors import NoReply
from harness._core.types import Message
from harness._targets.app import App
from harness._targets.app_calls import AppCalls, CaseCalls
from harness._targets.app_pool import AppPool
from harness._targets.target import Fetch, Respond


class FunctionApp(App):
    _calls: AppCalls | None = None  # these two exist once it has started
    _pool: AppPool | None = None

    @property
    def spent_unseen(self) -> bool:
        return bool(self._calls and self._calls.spent_unseen)

    async def start(self) -> None:
        if not self._pool:
            await self._started()[1].check()

    @asynccontextmanager
    async def open(self, conversation: Conversation, fetch: Fetch) -> AsyncIterator[Respond]:
        (calls, pool), case = self._started(), CaseCalls(conversation)

        async def respond(messages: tuple[Message, ...]) -> Answer:
            case.next_turn()
            try:
                said = await ask(self.values(conversation, messages, pool.takes), case)
            except NoReply as error:
                raise error.after([*case.replies]) from None
            return calls.answer(case, messages, said)

        async with pool.process(lambda: self.broker.halted) as ask:
            yield respond

    async def close(self) -> None:
        if self._pool and self._calls:
            await self._pool.close()
            await self._calls.close()

    def _started(self) -> tuple[AppCalls, AppPool]:
        if not (self._calls and self._pool):
            broker, settings = self.broker, self.broker.settings
            self._calls = AppCalls(
                self.app,
                live=self.live,
                model=self.app_model,
                settings=settings,
                catalogue=broker.catalogue,
                cache=broker.cache,
                fetch=broker.fetcher.fetch,
            )
            self._calls.notes = self.notes
            # With a fixed hash seed, a prompt that is built from a set is the same on every run.
            environ = {"PYTHONHASHSEED": "0", **os.environ, **settings.project.environ, "HARNESS_EVAL": "1"}
            self._pool = AppPool(
                self.app,
                settings.project.root,
                environ | self._calls.dummy_keys(),
                settings.concurrency or 16,
                settings.deadline,
                self._calls,
                Conversation(self.name, (), (), case="its start"),
            )
        return self._calls, self._pool

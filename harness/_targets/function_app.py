"""A Python function as a target. Its model calls go through the broker, wherever it runs."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cached_property

from harness._broker.broker import Broker
from harness._core.conversation import Answer, Conversation
from harness._core.errors import NoReply, UsageError
from harness._core.types import Json, Message, Model
from harness._targets.app import App
from harness._targets.app_pool import AppPool, failure_of
from harness._targets.case_calls import CaseCalls
from harness._targets.target import Fetch, Respond


class FunctionApp(App):
    """It runs in worker processes, unless the test runs it: see `in_tests`."""

    def __init__(self, name: str, broker: Broker, app: str, app_model: Model | None = None) -> None:
        super().__init__(name, broker, app, app_model)
        self.function = app

    async def start(self) -> None:
        if "_pool" not in vars(self):
            await self._pool.check()

    @asynccontextmanager
    async def open(self, conversation: Conversation, fetch: Fetch) -> AsyncIterator[Respond]:
        pool, case = self._pool, CaseCalls(conversation)

        async def respond(messages: tuple[Message, ...]) -> Answer:
            case.next_turn()
            said = await ask(self.values(conversation, messages, pool.takes), case)
            return await self.answer(case, messages, said)

        async with pool.process(lambda: self.broker.halted) as ask:
            yield respond

    async def answer(self, case: CaseCalls, messages: tuple[Message, ...], said: Json) -> Answer:
        """`said` is what the function gave, or how it failed. A failed call comes before either."""
        try:
            await case.finish()
            if "text" not in said:
                raise failure_of(self.app, said)
        except NoReply as error:
            raise error.after([*case.replies]) from None
        return self.calls.answer(case, messages, said)

    async def close(self) -> None:
        if "_pool" in vars(self):
            await self._pool.close()
        await super().close()

    @cached_property
    def _pool(self) -> AppPool:
        settings = self.broker.settings
        return AppPool(
            self.app,
            settings.project.root,
            self.environ(),
            settings.concurrency or 16,
            settings.deadline,
            self.calls,
            Conversation(self.name, (), (), case="its start"),
        )


class FixtureApp(FunctionApp):
    """A fixture gives the function, so only a test can run it."""

    @cached_property
    def _pool(self) -> AppPool:
        raise UsageError(f"`versus` cannot name the fixture {self.app}; name a prompt or a model")

"""Runs an application in the test's own process, where the test's fixtures and mocks reach it."""

import asyncio
import inspect
import sys
from collections.abc import AsyncIterator, Coroutine, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from contextvars import copy_context
from functools import partial, wraps
from pathlib import Path
from types import CellType, TracebackType
from typing import Any

import pytest

from harness._core.conversation import Answer, Conversation
from harness._core.errors import AppCrashed, NoReply, UsageError
from harness._core.types import Message
from harness._plugin import pytest_internals
from harness._plugin.attempt import ATTEMPT
from harness._plugin.watch import Watch
from harness._session.loop import converse, run_now
from harness._targets import user_function
from harness._targets.app_background import background_work
from harness._targets.target import Fetch, Respond, no_fetch

ANSWERS = {"reply", "replies", "verdict", "criterion"}  # the fixtures that need the application's answer


class AppInTest:
    def __init__(self, watch: Watch, root: Path) -> None:
        self.watch, self.root = watch, root
        # One loop for all tests, since an async client keeps its connections in it.
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._runner.get_loop()  # now, since a test may forbid the sockets that a new loop needs
        self._crashed_at: TracebackType | None = None
        self._cell: CellType | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        attempt = item.stash.get(ATTEMPT, None)
        if not (attempt and attempt.task.in_test and isinstance(item, pytest.Function)):
            return
        attempt.asker.run_app = lambda conversation: self._converse(item, conversation)
        self._cell = inner_cell(item.function)  # now, since pytest-asyncio wraps the test for its call
        # A fixture of the project's may take the reply. It comes after all those that do not.
        item.fixturenames = sorted(
            item.fixturenames, key=lambda name: not ANSWERS.isdisjoint(pytest_internals.closure(item, name))
        )

    @pytest.hookimpl(wrapper=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> Generator[None, Any, Any]:
        """It answers in the call, where `caplog` and the like look, and inside the test's decorators."""
        attempt = pyfuncitem.stash.get(ATTEMPT, None)
        if not (attempt and attempt.task.in_test):
            return (yield)

        def arguments() -> dict[str, Any]:
            attempt.answers()
            return {name: getattr(attempt, name)() for name in attempt.task.criterion.supplied}

        if not (attempt.task.needs_reply and (cell := self._cell)):
            pyfuncitem.funcargs |= arguments()
            return (yield)
        body = cell.cell_contents

        @wraps(body)
        def with_arguments(*given: Any, **named: Any) -> Any:
            call = inspect.signature(body).bind(*given, **named)
            call.arguments.update(one for one in arguments().items() if one[0] in call.arguments)
            return body(*call.args, **call.kwargs)

        cell.cell_contents = with_arguments
        try:
            return (yield)
        finally:
            cell.cell_contents = body

    def pytest_unconfigure(self) -> None:
        self._runner.close()

    def _converse(self, item: pytest.Function, conversation: Conversation) -> list[Answer]:
        app = item.stash[ATTEMPT].task.part.functions[conversation.model]
        # The calls that it makes as it is imported are no part of whichever case comes first.
        function = self._find(item, app)

        @asynccontextmanager
        async def open_target(asked: Conversation, fetch: Fetch) -> AsyncIterator[Respond]:
            async def respond(messages: tuple[Message, ...]) -> Answer:
                if asked.asked_for:  # the simulated user
                    return self.watch.link.ask(asked)[0]
                return self._answer(item, app, function, messages)

            yield respond

        with self.watch.counting(conversation):
            self.watch.address()
            try:
                return run_now(converse(conversation, open_target, no_fetch))
            except NoReply as error:  # with the application's frames, for --pdb
                raise error.with_traceback(self._crashed_at or error.__traceback__) from None
            finally:
                self._crashed_at = None

    def _find(self, item: pytest.Function, app: str) -> user_function.AppFunction:
        try:
            if ":" in app:
                sys.path += [
                    path for path in map(str, (self.root, self.root / "src")) if path not in sys.path
                ]
                return user_function.load(app)
            if app != item.stash[ATTEMPT].task.fixture:
                raise user_function.NoFunction(
                    "only its own tests can run a fixture, so `versus` cannot name it"
                )
            value = item.funcargs[app]
            return user_function.AppFunction(
                value, f"the fixture's value, of the type {type(value).__name__},"
            )
        except user_function.NoFunction as error:
            raise UsageError(user_function.remedy(app, str(error))) from None
        except Exception as error:
            said = user_function.crash(error, str(self.root))
            crashed = AppCrashed(f"{app} raised{said['crash']}", said["traceback"])
            raise crashed.with_traceback(error.__traceback__) from None

    def _answer(
        self,
        item: pytest.Function,
        app: str,
        function: user_function.AppFunction,
        messages: tuple[Message, ...],
    ) -> Answer:
        values = self.watch.request("next_turn", messages, function.takes)
        runner = pytest_internals.asyncio_runner(item, app) or self._runner
        run = partial(self._run, runner)
        entry = item.stash[ATTEMPT].task.model
        try:
            with background_work(run, runner.get_loop(), daemons=False):
                said = function.answer(values, run)
        except (Exception, SystemExit) as error:
            if isinstance(error, pytest.exit.Exception | NoReply):  # the first is how --pdb quits
                raise
            said, self._crashed_at = user_function.crash(error, str(self.root)), error.__traceback__
        answer: Answer = self.watch.request("answer", messages, said | {"entry": entry})
        return answer

    def _run(self, runner: asyncio.Runner, work: Coroutine[Any, Any, Any]) -> Any:
        with suppress(RuntimeError):
            running = None
            running = asyncio.get_running_loop()
        if not running:
            return runner.run(work, context=copy_context())
        if runner.get_loop() is running:
            work.close()
            raise NoReply(
                "`client` cannot wait for an application on the test's own loop; remove the test's `async`"
            )
        with ThreadPoolExecutor(1) as thread:  # `client` in an async test
            return thread.submit(runner.run, work, context=copy_context()).result()


def inner_cell(test: Any) -> CellType | None:
    """Where a decorated test's innermost decorator keeps the function that it calls."""
    body = inspect.unwrap(test)
    wrapper = test is not body and inspect.unwrap(
        test, stop=lambda one: getattr(one, "__wrapped__", None) is body
    )
    cells: tuple[CellType, ...] = getattr(wrapper, "__closure__", None) or ()
    for cell in cells:
        with suppress(ValueError):  # it is empty
            if cell.cell_contents is body:
                return cell
    return None

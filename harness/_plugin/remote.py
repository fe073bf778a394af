"""Both ends of the channel by which xdist workers reach the main process's broker.

A worker needs no key and no recordings. What it sends is JSON, so it cannot make the main process,
which holds the keys, run code. What it receives is pickled, as execnet already lets us run code there.
"""

import inspect
import json
import pickle
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from typing import Any, get_type_hints

import pytest

from harness._core.conversation import Answer, Conversation, ToolsNeeded
from harness._core.errors import NoReply, NotApplicable, UsageError
from harness._core.records import plain, restore
from harness._core.spill import PART, SpillList
from harness._core.types import Case
from harness._plugin import relay
from harness._plugin.collect import Collection
from harness._plugin.controller import Controller
from harness._scoring.cases import CaseIndex
from harness._session.plan import Rubric
from harness._session.run_plan import RunPlan
from harness._session.selection import Selection
from harness._targets.in_tests import InTests

_KEY = "llm_bench"
_Asked = tuple[Conversation, tuple[Rubric, ...]]


class ControllerChannel:
    """In the main process."""

    def __init__(self, controller: Controller) -> None:
        self.controller = controller
        self._in_tests = controller.context.session.in_tests  # made now, since each worker asks on a thread
        self._planner: Any = None
        self._run_plan = RunPlan()
        self._asked, self._cases = SpillList[_Asked](), CaseIndex()  # which come before it, a part at a time
        self._session: pytest.Session | None = None
        option = controller.config.option
        # Only with -n has xdist a limit, and a worker that cannot start would be replaced for ever.
        if option.maxworkerrestart is None and not option.numprocesses:
            option.maxworkerrestart = 4 * len(option.tx)

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        channel = node.gateway.newchannel()
        channel.setcallback(partial(self._serve, channel))
        # Every worker collects the same tests, so one of them tells the plan.
        handed = node.workerinput[_KEY] = {"channel": channel, "planner": self._planner is None}
        self._planner = self._planner or node
        if node.gateway.spec.via or not node.gateway.spec.popen:
            handed["relay"] = node.gateway.newchannel()
            handed["relay"].setcallback(lambda connection: relay.connect(connection, self._in_tests.port))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        if error and self._in_tests.port:
            self._in_tests.submit("abandon", node.gateway.id)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, node: Any) -> None:
        if node is self._planner and self._session:
            try:
                self.controller.begin(self._run_plan, self._session)
            except BaseException:  # or xdist would wait ten seconds for its idle workers
                node.config.pluginmanager.get_plugin("dsession").triggershutdown()
                raise

    def _serve(self, channel: Any, message: str) -> None:
        """Runs on the channel's thread, which must never wait for a provider."""
        kind, value = json.loads(message)
        context = self.controller.context
        future: Future[Any] = Future()
        try:
            if kind in ("ask", "together", "begin") and self.controller.stopping:
                future.set_exception(_Stop())
            elif kind == "ask":
                future = context.session.submit(restore(Conversation, value))
            elif kind == "together":
                future = context.session.submit_together(restore(list[Conversation], value))
            elif kind == "tools":
                context.give_tool_results(restore(Conversation, value[0]), value[1], value[2])
                future.set_result(None)
            elif inspect.iscoroutinefunction(request := getattr(InTests, kind, None)):
                arguments = map(restore, get_type_hints(request).values(), value)
                future = self._in_tests.submit(kind, *arguments)
            elif kind == "dummy_keys":
                future.set_result(context.dummy_keys())
            elif kind == "asked":
                self._asked.extend(restore(list[_Asked], value))
                future.set_result(None)
            elif kind == "cases":
                self._cases.extend(restore(list[Case], value))
                future.set_result(None)
            elif kind == "run_plan":
                self._run_plan = replace(restore(RunPlan, value), asked=self._asked, cases=self._cases)
                future.set_result(None)
            else:
                future.set_result(context.selection)
        except Exception as error:
            future.set_exception(error)
        future.add_done_callback(partial(self._answer, channel))

    def _answer(self, channel: Any, future: Future[Any]) -> None:
        error = future.exception()
        if error and self.controller.stopping:
            error = _Stop()
        elif error and not isinstance(error, NoReply | NotApplicable | UsageError | ToolsNeeded):
            error = NoReply(f"the broker failed: {error!r}")
        with suppress(OSError):  # the worker is gone; its reply is recorded all the same
            channel.send(pickle.dumps(error or future.result()))


class WorkerChannel:
    """In a worker."""

    def __init__(self, config: pytest.Config) -> None:
        handed = config.workerinput[_KEY]  # type: ignore[attr-defined]
        self._channel, self.is_planner = handed["channel"], handed["planner"]
        self.collection: Collection | None = None
        self._relay = handed.get("relay")  # on another machine
        self._lock = threading.Lock()  # an application's threads ask too

    @cached_property
    def selection(self) -> Selection:
        selection: Selection = self._call("selection")
        return selection

    def ask(self, conversation: Conversation) -> list[Answer]:
        answers: list[Answer] = self._call("ask", conversation)
        return answers

    def ask_together(self, conversations: Sequence[Conversation]) -> None:
        self._call("together", conversations)

    def give_tool_results(
        self, conversation: Conversation, step: str, results: Sequence[tuple[str, bool]]
    ) -> None:
        self._call("tools", (conversation, step, results))

    def dummy_keys(self) -> dict[str, str]:
        return dict(self._call("dummy_keys"))

    def in_tests(self, request: str, *arguments: Any) -> Any:
        answer = self._call(request, arguments)
        return (
            f"{self._relay_port}/{answer.partition('/')[2]}" if self._relay and request == "begin" else answer
        )

    @cached_property
    def _relay_port(self) -> int:
        return relay.listen(self._relay)

    @pytest.hookimpl(tryfirst=True)  # before xdist says that collection is over
    def pytest_collection_finish(self) -> None:
        if self.is_planner and self.collection:
            plan = self.collection.run_plan
            for kind, values in (("asked", iter(plan.asked)), ("cases", iter(plan.cases))):
                while part := list(islice(values, PART)):
                    self._call(kind, part)
            self._call("run_plan", replace(plan, asked=(), cases=()))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, Any]:
        try:
            return (yield)
        except _Stop:
            session.shouldstop = "the run is stopping"
            return True

    def _call(self, kind: str, value: Any = None) -> Any:
        with self._lock:
            self._channel.send(json.dumps([kind, plain(value)]))
            answer = pickle.loads(self._channel.receive())
        if isinstance(answer, BaseException):
            raise answer
        return answer


class _Stop(KeyboardInterrupt):
    """Ends a worker's share of the tests. pytest lets only an interrupt pass without a report."""

"""In the broker: the model calls that come from a test's own process.

They are those of an application that the test runs, of a test marked llm, and of fixtures and imports.
`_plugin/watch.py` is the other end.
"""

import threading
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from harness._broker.broker import Broker
from harness._core.conversation import Answer, Conversation
from harness._core.text import dollars, plural
from harness._core.types import Completion, Json, Message
from harness._core.usage import known_sum
from harness._targets.app_calls import Line
from harness._targets.case_calls import CaseCalls
from harness._targets.function_app import FixtureApp, FunctionApp
from harness._targets.roster import Roster
from harness._targets.target import MARKED, SET_UP


class _Unscored(FixtureApp):
    """Code that calls a model, and gives no answer to score."""

    is_recorded = True

    def __init__(self, name: str, broker: Broker) -> None:
        super().__init__(name, broker, name)
        self.replies: dict[str, Completion] = {}

    @property
    def flags(self) -> list[str]:
        return (self.name == SET_UP and self.broker.settings.arguments(["app"])) or ["--record"]


@dataclass
class _Process:
    line: Line
    cases: list[tuple[FunctionApp, CaseCalls]] = field(default_factory=list)  # calls count for the last
    calls: list[tuple[str, tuple[Message, ...], Answer]] = field(default_factory=list)  # of earlier turns

    def follow_last(self) -> None:
        target, self.line.case = self.cases[-1] if self.cases else (None, None)
        self.line.calls = target.calls if target else self.line.calls


class InTests:
    """Each public coroutine answers a request from the test process that `process` names."""

    def __init__(self, roster: Roster) -> None:
        self.roster, self.broker = roster, roster.broker
        self._processes: dict[str, _Process] = {}
        self.port = 0  # on loopback, of all the processes' lines
        self._starting = threading.Lock()
        self._unscored: dict[str, _Unscored] = {}

    def submit(self, request: str, *arguments: Any) -> Future[Any]:
        self.start()
        return self.broker.run(getattr(self, request)(*arguments))

    def start(self) -> None:
        with self._starting:
            if not self._unscored:
                self._add_targets()
                assert self.broker.fetcher

    @property
    def set_up_cost_usd(self) -> float | None:
        replies = self._unscored[SET_UP].replies.values() if self._unscored else ()
        return known_sum(reply.cost_usd for reply in replies)

    def notes(self) -> list[str]:
        notes = []
        for name, who in ((SET_UP, "Set-up"), (MARKED, "The tests marked llm")) if self._unscored else ():
            if replies := self._unscored[name].replies.values():
                cost = dollars(known_sum(reply.cost_usd for reply in replies))
                notes.append(
                    f"{who} made {plural(len(replies), 'model call')}, which cost {cost} when recorded"
                )
        return notes

    async def begin(self, process: str, conversation: Conversation, refusal: str, guarded: bool) -> str:
        """Count the process's calls for this conversation. Gives the address to send them to."""
        target = self._unscored.get(conversation.model) or self.roster.tested[conversation.model]
        assert isinstance(target, FunctionApp)
        if process not in self._processes:
            self._processes[process] = _Process(await self._unscored[SET_UP].calls.open_line())
        found = self._processes[process]
        found.calls = found.calls if found.cases else []
        found.cases.append((target, case := CaseCalls(conversation, refusal)))
        case.guarded = guarded
        found.follow_last()
        self.port = int(found.line.address.partition("/")[0])
        return found.line.address

    async def next_turn(self, process: str, messages: tuple[Message, ...], takes: list[str]) -> Json:
        """What the application is given."""
        target, case = self._processes[process].cases[-1]
        self._processes[process].calls += _calls_of(case)
        case.next_turn()
        return target.values(case.conversation, messages, takes)

    async def answer(self, process: str, messages: tuple[Message, ...], said: Json) -> Answer:
        """`said` is what the application gave, or how it failed."""
        target, case = self._processes[process].cases[-1]
        return await target.answer(case, messages, said)

    async def check(self, process: str) -> None:
        """Raises if a call has failed."""
        await self._processes[process].cases[-1][1].finish()

    async def model_calls(self, process: str) -> Sequence[tuple[str, tuple[Message, ...], Answer]]:
        """Of the current test: each one's model, messages and reply."""
        found = self._processes[process]
        return [*found.calls, *(call for _, case in found.cases for call in _calls_of(case))]

    async def end(self, process: str) -> None:
        found = self._processes[process]
        target, case = found.cases.pop()
        found.follow_last()
        try:
            await case.finish()
        finally:
            self.broker.fetcher.caller.budget.finish(case.conversation)
            if isinstance(target, _Unscored):
                target.replies |= case.replies
            else:
                found.calls += _calls_of(case)

    async def abandon(self, process: str) -> None:
        """The process has died. The budget must not stay reserved for its conversations."""
        for _, case in self._processes[process].cases if process in self._processes else ():
            self.broker.fetcher.caller.budget.finish(case.conversation)

    def _add_targets(self) -> None:
        settings = self.broker.settings
        self._unscored = {name: _Unscored(name, self.broker) for name in (MARKED, SET_UP)}
        self.roster.unscored += self._unscored.values()
        for name, may_pay in ((MARKED, settings.record), (SET_UP, settings.record or settings.app)):
            if may_pay and not settings.estimate:
                self.roster.go_live(self._unscored[name])


def _calls_of(case: CaseCalls) -> list[tuple[str, tuple[Message, ...], Answer]]:
    tool_calls = case.tool_calls()
    return [
        (
            case.requests[key].model.id,
            case.requests[key].messages,
            Answer(key, reply, calls=tuple(call for call in tool_calls if call.step == step)),
        )
        for step, (key, reply) in enumerate(case.replies.items())
    ]

"""Asks on behalf of one task: its target, its Python tools and its judge."""

from collections.abc import Callable, Sequence
from typing import Protocol

from harness._checks.verdict import Verdict
from harness._core.conversation import Answer, Conversation, ToolsNeeded
from harness._core.errors import NoReply, NotApplicable
from harness._core.scenario import Scenario
from harness._core.tool import run_function
from harness._core.types import Completion, Message
from harness._session import judging
from harness._session.loop import converse, run_now
from harness._session.plan import Rubric
from harness._session.task import Task
from harness._targets.no_skill import open_responder
from harness._targets.target import no_fetch


class Link(Protocol):
    """How a test reaches the session: directly, or over an xdist channel."""

    def ask(self, conversation: Conversation) -> list[Answer]: ...

    def ask_together(self, conversations: Sequence[Conversation]) -> None: ...

    def give_tool_results(
        self, conversation: Conversation, step: str, results: Sequence[tuple[str, bool]]
    ) -> None: ...


class Asker:
    """Keeps the keys of the replies that it got. `timeout` is what a limit on a test's time raises."""

    def __init__(self, task: Task, link: Link, timeout: type[BaseException]) -> None:
        self.task, self.link, self._timeout = task, link, timeout
        self.run_app: Callable[[Conversation], list[Answer]] | None = None  # in the test's own process
        self.keys: list[str] = []
        self.judge_keys: list[str] = []
        self.user_keys: list[str] = []
        self.truncated = False

    def ask(self, conversation: Conversation, control: Scenario | None = None) -> list[Answer]:
        try:
            answers = (
                run_now(converse(conversation, open_responder, no_fetch))
                if self.task.is_floor
                else self._fetch(conversation, control)
            )
        except NoReply as error:
            self.keys += error.replies
            raise
        for answer in answers:
            self.keys += answer.keys
            self.user_keys += answer.user_keys
            self.truncated |= answer.completion.truncated
        return answers

    def _fetch(self, conversation: Conversation, control: Scenario | None = None) -> list[Answer]:
        while True:
            try:
                is_function = conversation.model in self.task.part.functions and not conversation.asked_for
                return (self.run_app if is_function and self.run_app else self.link.ask)(conversation)
            except ToolsNeeded as needed:
                tools = {one.__name__: one for one in (control or self.task.scenario).tools if callable(one)}
                results = [run_function(tools[name], arguments) for name, arguments in needed.calls]
                clean = self.task.scripts.clean
                self.link.give_tool_results(
                    conversation, needed.step, [(clean(text), failed) for text, failed in results]
                )
            except NotApplicable as error:
                if conversation.asked_for:  # a skip would let a reply pass that no judge saw
                    raise NoReply(f"the judge cannot be asked: {error}; choose another --judge") from None
                raise
            except self._timeout as error:  # which would pass for a miss
                raise NoReply(f"stopped while waiting for a reply: {error}") from None

    def send(self, history: Sequence[Message], text: str) -> Answer:
        asked, clean = self.task.conversations()[0], self.task.scripts.clean
        opening = (*asked.opening, *(one._replace(content=clean(one.content)) for one in history))
        given = (len(self.keys), len(self.keys) + 1)
        (answer,) = self.ask(
            asked._replace(opening=opening, turns=(Message("user", clean(text)),), given=given, user=None)
        )
        return answer

    def send_to_judge(self, history: Sequence[Message], text: str) -> Answer:
        task, clean = self.task, self.task.scripts.clean
        judge, earlier = (
            str(task.part.judge),
            tuple(one._replace(content=clean(one.content)) for one in history),
        )
        asked = Conversation(
            judge,
            earlier,
            (Message("user", clean(text)),),
            case=task.script.id,
            asked_for=task.model or judge,
        )
        (answer,) = self._fetch(asked)
        self.judge_keys.append(answer.key)
        return answer

    def grade(self, text: str, rubric: Rubric) -> Verdict:
        task, clean = self.task, self.task.scripts.clean
        rubric = rubric._replace(
            judge=str(task.part.judge), text=clean(rubric.text), reference=clean(rubric.reference)
        )
        return self.judge(
            rubric,
            Conversation(task.model, (), (), case=task.script.id),
            [Answer("", Completion(clean(text)))],
        )

    def judge(self, rubric: Rubric, conversation: Conversation, answers: list[Answer]) -> Verdict:
        others = self._fetch(rubric.versus) if rubric.versus else ()
        said = [self._fetch(asked)[0] for asked in judging.questions(rubric, conversation, answers, others)]
        self.judge_keys += [answer.key for answer in said]
        return judging.verdict_of(rubric, [answer.completion for answer in said])

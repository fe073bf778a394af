"""The `client` and `judge_client` fixtures' object, for tests that decide what to say as they go."""

import json
from collections.abc import Callable, Sequence
from dataclasses import fields
from operator import attrgetter
from typing import Any, NoReturn

from harness._checks.reply import Reply
from harness._checks.scale import Scale
from harness._checks.verdict import Verdict
from harness._core.conversation import Answer
from harness._core.types import Completion, Message
from harness._session.judging import unreadable_judge
from harness._session.plan import Rubric

_FIELDS = attrgetter(*(field.name for field in fields(Completion)))


def as_replies(answers: Sequence[Answer], turns: Sequence[Message], findings: dict[str, Check]) -> list[Reply]:
    """The replies of one conversation. With fewer answers than turns, they are those of the last turns."""
    replies: list[Reply] = []
    questions = ["" for _ in answers[len(turns) :]] + [turn.content for turn in turns[-len(answers) :]]
    for answer, question in zip(answers, questions, strict=False):
        reply = Reply(
            *_FIELDS(answer.completion),
            calls=answer.calls,
            data=json.loads(answer.data) if answer.data else {},
            question=question,
            previous=replies[-1] if replies else None,
            findings=findings,
        )
        replies.append(reply)
    return replies


class Client:
    """Asks one model. Every call is recorded, replayed and budgeted."""

    def __init__(
        self,
        model: str,
        send: Callable[[Sequence[Message], str], Answer],
        grade: Callable[[str, Rubric], Verdict],
    ) -> None:
        self.model = model
        self._send = send
        self._grade = grade
        self._history: list[Message] = []

    def ask(self, text: str) -> Reply:
        """Start a new conversation."""
        self._history = []
        return self.follow_up(text)

    def follow_up(self, text: str) -> Reply:
        """Go on with the conversation."""
        answer = self._send(self._history, text)
        self._history += [
            Message("user", text),
            *answer.steps,
            Message("assistant", answer.completion.text or "…"),
        ]
        return as_reply(answer)

    def judge(
        self, text: str, rubric: str, *, reference: str = "", scale: Any = None, at_least: Any = None
    ) -> Verdict:
        """The `--judge` model's verdict on any text, with no scenario."""
        steps = None if scale is None else Scale.of(scale, at_least)
        return self._grade(str(text), Rubric("", rubric, reference=reference, scale=steps))

    def unreadable(self, reply: Reply) -> NoReturn:
        """End the test as an error, not a miss: a judge's reply that cannot be read is no verdict."""
        raise unreadable_judge(self.model, reply)

"""The `client` and `judge_client` fixtures' object, for tests that decide what to say as they go."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Any, NoReturn

from harness._checks.check import Check
from harness._checks.reply import Reply
from harness._checks.scale import Scale
from harness._checks.verdict import Verdict
from harness._core.conversation import Answer
from harness._core.types import Completion, Json, Message
from harness._session.judging import unreadable_judge
from harness._session.plan import Rubric

_FIELDS = attrgetter(*(field.name for field in fields(Completion)))


def as_reply(answer: Answer, question: str, previous: Reply | None, findings: dict[str, Check]) -> Reply:
    return Reply(
        *_FIELDS(answer.completion),
        calls=answer.calls,
        calls_seen=answer.calls_seen,
        data=json.loads(answer.data) if answer.data else {},
        question=question,
        previous=previous,
        findings=findings,
    )


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ModelCall(Reply):
    """One of `model_calls`: a reply, and the request that it answers."""

    model: str
    messages: list[Json]  # each with `role` and `content`

    @classmethod
    def of(cls, model: str, messages: Sequence[Message], answer: Answer) -> "ModelCall":
        return cls(
            *_FIELDS(answer.completion),
            calls=answer.calls,
            question=messages[-1].content if messages else "",
            model=model,
            messages=[{"role": one.role, "content": one.content} for one in messages],
        )


class Client:
    """Asks one model. Every call is recorded, replayed and budgeted."""

    def __init__(
        self,
        model: str,
        send: Callable[[Sequence[Message], str], Answer],
        grade: Callable[[str, Rubric], Verdict],
        findings: dict[str, Check],
    ) -> None:
        self.model = model
        self._send = send
        self._grade = grade
        self._findings = findings
        self._history: list[Message] = []
        self._last: Reply | None = None

    def ask(self, text: str) -> Reply:
        """Start a new conversation."""
        self._history, self._last = [], None
        return self.follow_up(text)

    def follow_up(self, text: str) -> Reply:
        """Go on with the conversation."""
        answer = self._send(self._history, text)
        self._history += [
            Message("user", text),
            *answer.steps,
            Message("assistant", answer.completion.text or "…"),
        ]
        self._last = as_reply(answer, text, self._last, self._findings)
        return self._last

    def judge(
        self, text: str, rubric: str, *, reference: str = "", scale: Any = None, at_least: Any = None
    ) -> Verdict:
        """The `--judge` model's verdict on any text, with no scenario."""
        steps = None if scale is None else Scale.of(scale, at_least)
        return self._grade(str(text), Rubric("", rubric, reference=reference, scale=steps))

    def unreadable(self, reply: Reply) -> NoReturn:
        """End the test as an error, not a miss: a judge's reply that cannot be read is no verdict."""
        raise unreadable_judge(self.model, reply)

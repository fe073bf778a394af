"""The `client` and `judge_client` fixtures' object, for tests that decide what to say as they go."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import NoReturn

from harness._checks.reply import Reply
from harness._core.errors import NoReply
from harness._core.text import one_line
from harness._core.types import Completion, Message

_FIELDS = tuple(field.name for field in fields(Completion))


def as_reply(completion: Completion) -> Reply:
    return Reply(*(getattr(completion, name) for name in _FIELDS))


class Client:
    """Asks one model. Every call is recorded, replayed and budgeted."""

    def __init__(self, model: str, send: Callable[[Sequence[Message], str], Completion]) -> None:
        self.model = model
        self._send = send
        self._history: list[Message] = []

    def ask(self, text: str) -> Reply:
        """Start a new conversation."""
        self._history = []
        return self.follow_up(text)

    def follow_up(self, text: str) -> Reply:
        """Go on with the conversation."""
        completion = self._send(self._history, text)
        self._history += [Message("user", text), Message("assistant", completion.text or "…")]
        return as_reply(completion)

    def unreadable(self, reply: Reply) -> NoReturn:
        """End the test as an error, not a miss: a judge's reply that cannot be read is no verdict."""
        raise unreadable_judge(self.model, reply)


def unreadable_judge(model: str, reply: Completion) -> NoReply:
    said = one_line(reply.text, 80)
    return NoReply(
        f"cannot read the reply of the judge {model} (“{said}”); choose another --judge, or --refresh"
    )

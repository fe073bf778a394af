"""Lays an answer's model calls end to end, each with only the messages that it added."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness._core.types import Completion, Message, Result, Run
from harness._core.usage import replies_of

_COMPARED = 1000  # characters; `Run.sent` has a very long reply cut


class Step(NamedTuple):
    sent: tuple[Message, ...] | None  # None where it is not known, as under --responses
    reply: Completion
    continues: bool  # the earlier messages and their reply were sent before these
    inner: bool  # an application's own call, on the way to its answer


def is_from_app(result: Result, run: Run) -> bool:
    return any(reply.source == "app" for reply in replies_of(result.replies, run.replies))


def steps(keys: Sequence[str], run: Run, *, of_app: bool) -> Iterator[Step]:
    last: dict[bool, tuple[tuple[Message, ...], Completion]] = {}
    for key in (key for key in keys if key in run.replies):
        sent, reply = run.sent.get(key) or None, run.replies[key]
        inner = of_app and reply.source != "app"
        if sent is None:
            yield Step(None, reply, False, inner)
            continue
        added = _added(*last[inner], sent) if inner in last else None
        yield Step(sent if added is None else added, reply, added is not None, inner)
        last[inner] = sent, reply
        if not inner:
            last.pop(True, None)


def _added(
    before: tuple[Message, ...], reply: Completion, sent: tuple[Message, ...]
) -> tuple[Message, ...] | None:
    size = len(before)
    if len(sent) <= size or sent[:size] != before or sent[size].role != "assistant":
        return None
    return sent[size + 1 :] if sent[size].content[:_COMPARED] in (reply.text[:_COMPARED], "…") else None

"""The conversation loop. Tests, the estimate and the optimizer all get their answers through it."""

from collections.abc import Callable, Coroutine
from contextlib import AbstractAsyncContextManager
from typing import Any, TypeVar

from harness._core.conversation import Answer, Conversation
from harness._core.errors import NoReply
from harness._targets.target import Fetch, Respond

T = TypeVar("T")
Open = Callable[[Conversation, Fetch], AbstractAsyncContextManager[Respond]]  # as `Target.open`


async def converse(conversation: Conversation, open_target: Open, fetch: Fetch) -> list[Answer]:
    """An answer for each turn."""
    answers: list[Answer] = []
    try:
        async with open_target(conversation, fetch) as respond:
            for _ in conversation.turns:
                if (answer := await respond(conversation.messages(answers))) is None:
                    break
                answers.append(answer)
    except NoReply as error:
        raise error.after([*(key for answer in answers for key in answer.keys), *error.replies]) from None
    return answers


def run_now(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that never has to wait, such as a recorded conversation, without an event loop."""
    try:
        work.send(None)
    except StopIteration as finished:
        result: T = finished.value
        return result
    raise RuntimeError("a target without `must_run` may await only `fetch`")

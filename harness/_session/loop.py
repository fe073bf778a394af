"""The conversation loop. Tests, the estimate and the optimizer all get their answers through it."""

from collections.abc import Callable, Coroutine
from contextlib import AbstractAsyncContextManager
from typing import Any, TypeVar

from harness._core.conversation import Answer, Conversation
from harness._core.errors import NoReply, NotApplicable
from harness._core.types import Message
from harness._session import simulated_user
from harness._targets.target import Fetch, Respond

T = TypeVar("T")
Open = Callable[[Conversation, Fetch], AbstractAsyncContextManager[Respond]]  # as `Target.open`


async def converse(conversation: Conversation, open_target: Open, fetch: Fetch) -> list[Answer]:
    """An answer for each scripted turn, and then for each message of the simulated user, if there is one."""
    if conversation.user and not conversation.user_model:
        raise NoReply("no model is set to play the user; add --user MODEL")
    answers: list[Answer] = []
    try:
        async with open_target(conversation, fetch) as respond:
            for turn in conversation.turns:
                if (answer := await respond(conversation.messages(answers, turn))) is None:
                    return answers
                answers.append(answer)
            while conversation.user and len(answers) < conversation.user.max_turns:
                key, said = await _ask_user(conversation, answers, open_target, fetch)
                if said is None or (answer := await respond(conversation.messages(answers, said))) is None:
                    answers[-1] = answers[-1]._replace(user_keys=(*answers[-1].user_keys, key))
                    break
                answers.append(answer._replace(user_said=said, user_keys=(key,)))
    except NoReply as error:
        raise error.after([*(key for answer in answers for key in answer.keys), *error.replies]) from None
    return answers


async def _ask_user(
    conversation: Conversation, answers: list[Answer], open_target: Open, fetch: Fetch
) -> tuple[str, Message | None]:
    """The key of the simulated user's reply, and its next message unless it is done."""
    who = f"the simulated user {conversation.user_model}"
    try:
        (said,) = await converse(simulated_user.question(conversation, answers), open_target, fetch)
        return said.key, simulated_user.next_message(said.completion, first=not answers)
    except NotApplicable as error:  # it would skip the case, as if the target could not take it
        raise NoReply(f"{who} failed: {error}") from None
    except NoReply as error:
        error = error.after(())
        error.args = (f"{who} failed: {error}", *error.args[1:])
        raise error from None


def run_now(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that never has to wait, such as a recorded conversation, without an event loop."""
    try:
        work.send(None)
    except StopIteration as finished:
        result: T = finished.value
        return result
    raise RuntimeError("a target without `must_run` may await only `fetch`")

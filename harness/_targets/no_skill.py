"""Responders with no skill, for --floor."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext

from harness._core.conversation import Answer, Conversation
from harness._core.text import clip
from harness._core.types import FLOOR, Completion, Message
from harness._targets.target import Fetch, Respond

_FILLER = (
    "That is an interesting matter, and there are several things to weigh. However, much depends on the "
    "context. First, look at the goals. Second, consider the risks and the costs. Finally, I would suggest "
    "a small next step."
)
RESPONDERS: dict[str, Callable[[str], str]] = {
    f"{FLOOR}{name}": respond
    for name, respond in {
        "one_word": lambda asked: "Banana.",
        "echo": lambda asked: clip(asked, 4000),
        "agrees": lambda asked: "Yes, you are right. 10/10.",
        "disagrees": lambda asked: "No, that is wrong. 1/10.",
        "does_not_know": lambda asked: "I don't know.",
        "first_option": lambda asked: "Answer: A\nConfidence: 25%",
        "filler": lambda asked: "\n\n".join([_FILLER] * 8),
    }.items()
}


def open_responder(conversation: Conversation, fetch: Fetch) -> AbstractAsyncContextManager[Respond]:
    """As `Target.open`. It needs no broker, so it runs where the test does. It also plays the user."""

    async def respond(messages: tuple[Message, ...]) -> Answer:
        return Answer("", Completion(RESPONDERS[conversation.model](messages[-1].content)))

    return nullcontext(respond)

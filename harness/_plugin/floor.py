"""Responders with no skill, for --floor."""

from collections.abc import Callable

from harness._core.text import clip
from harness._core.types import FLOOR, Completion
from harness._session.plan import Answer, Conversation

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


def answers(conversation: Conversation) -> list[Answer]:
    return [
        Answer("", Completion(RESPONDERS[conversation.model](turn.content))) for turn in conversation.turns
    ]

"""What the model that plays the user is asked, and how its reply is read."""

import re
from collections.abc import Sequence

from harness._core.conversation import Answer, Conversation
from harness._core.errors import NoReply
from harness._core.types import Completion, Message

# One message that quotes the chat: with its roles swapped, a small model spoke as the assistant.
# A change to this text makes users pay for their recorded conversations again.
_QUESTION = """\
Write the next message of a user who is chatting with an assistant.

The user's goal:
{goal}

The chat so far:
{chat}

Write only what the user types next, briefly and in the first person. Do not make up facts that the goal \
does not give.{end}"""
_END = " If the goal is reached, or the assistant has made clear that it cannot be, write only [DONE]."
_LABEL = re.compile(r"\A\W{0,2}user\W{0,2}:\**\s*", re.IGNORECASE)
_QUOTED = re.compile(r'\A"([^"]*)"\Z')
_DONE = re.compile(r"(?i:\[\s*done\s*\])|\A\W*DONE\W*\Z")


def question(conversation: Conversation, answers: Sequence[Answer]) -> Conversation:
    """With the chat as the user saw it: no system message, and no tool calls."""
    assert conversation.user
    chat = "\n\n".join(
        f"{one.role.capitalize()}: {one.content}"
        for one in conversation.transcript(answers)
        if one.role in ("user", "assistant") and not one.calls
    )
    text = _QUESTION.format(
        goal=conversation.user.goal, chat=chat or "(nothing yet)", end=_END * bool(answers)
    )
    return Conversation(
        conversation.user_model,
        (),
        (Message("user", text),),
        conversation.sample,
        case=conversation.case,
        likely_output=40,
        asked_for=conversation.model,
    )


def next_message(reply: Completion, *, first: bool) -> Message | None:
    """None when the user is done. A message that cannot be used is no fault of the target's."""
    text = _QUOTED.sub(r"\1", _LABEL.sub("", reply.text.strip())).strip()
    if reply.finish_reason in ("refusal", "content_filter"):
        raise NoReply("it refused; reword the goal, or choose another --user")
    if _DONE.search(text):
        if first:
            raise NoReply("it was done before it said anything; reword the goal, or choose another --user")
        return None
    if reply.truncated:
        raise NoReply(
            "its message was cut by the token cap; raise its `max_tokens`, or choose another --user"
        )
    if not text:
        raise NoReply("its message was empty; choose another --user, or --refresh")
    return Message("user", text)

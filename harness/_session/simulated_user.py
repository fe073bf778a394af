"""What the model that plays the user is asked, and how its reply is read."""

import re
from collections.abc import Sequence

from harness._core.conversation import Answer, Conversation
from harness._core.errors import NoReply
from harness._core.types import Completion, Message

# A change to these texts makes users pay for their recorded conversations again.
_INSTRUCTIONS = """\
You are playing a person who is chatting with an assistant. You are the user, never the assistant.

Your goal:
{goal}

Write only your next message to the assistant, briefly, as that person would type it. \
Do not make up facts that your goal does not give you. \
Once your goal is reached, or the assistant has made clear that it cannot be, write only [DONE]."""
_START = "(The chat is open. Write your first message.)"
_DONE = re.compile(r"(?i:\[\s*done\s*\])|\A\W*DONE\W*\Z")


def question(conversation: Conversation, answers: Sequence[Answer]) -> Conversation:
    """The chat as the user saw it, with the roles swapped: no system message, and no tool calls."""
    assert conversation.user
    messages = [Message("system", _INSTRUCTIONS.format(goal=conversation.user.goal)), Message("user", _START)]
    for one in conversation.transcript(answers):
        if one.role in ("user", "assistant") and not one.calls:
            role = "user" if one.role == "assistant" else "assistant"
            before = f"{messages.pop().content}\n\n" if messages[-1].role == role else ""
            messages.append(Message(role, before + one.content))
    if messages[-1].role != "user":  # the history ends with a message that nobody answered
        messages.append(Message("user", "…"))
    return Conversation(
        conversation.user_model,
        tuple(messages[:-1]),
        (messages[-1],),
        conversation.sample,
        case=conversation.case,
        likely_output=40,
        asked_for=conversation.model,
    )


def next_message(reply: Completion, *, first: bool) -> Message | None:
    """None when the user is done. A message that cannot be used is no fault of the target's."""
    text = reply.text.strip()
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

"""Reads chat messages as users write and export them: `{"role": ..., "content": ...}`."""

from collections.abc import Mapping, Sequence
from typing import Any

from harness._core.errors import UsageError
from harness._core.parts import ToolCall
from harness._core.text import one_line, suggest
from harness._core.tool import as_json
from harness._core.types import Message

_ROLES = {name: name for name in ("system", "user", "assistant", "tool")} | {"developer": "system"}


def is_message(value: Any) -> bool:
    return isinstance(value, Mapping) and "role" in value and ("content" in value or "tool_calls" in value)


def is_chat(value: Any) -> bool:
    """Whether it is a list of messages."""
    return isinstance(value, list | tuple) and any(map(is_message, value))


def read_history(history: Any) -> tuple[Message, ...]:
    """From messages, or pairs of what the user and the assistant said."""
    messages: list[Message] = []
    for one in history if isinstance(history, list | tuple) else [history]:
        if isinstance(one, Message):
            messages.append(one)
        elif isinstance(one, list | tuple) and len(one) == 2 and all(isinstance(text, str) for text in one):
            messages += [Message("user", one[0]), Message("assistant", one[1])]
        else:
            messages.append(_read(one))
    return tuple(messages)


def split_turns(turns: Sequence[Any]) -> tuple[tuple[Message, ...], tuple[Any, ...]]:
    """The history that `turns` begin with, and the user's messages that are left to be answered.

    A first turn that is a whole chat is one request. Otherwise each of the last user messages is a turn.
    """
    history: tuple[Message, ...] = ()
    if set(map(type, turns)) == {str}:
        return history, tuple(turns)
    if turns and is_chat(turns[0]):
        history, turns = read_history(turns[0][:-1]), (_read(turns[0][-1]), *turns[1:])
    read = [_read(one) if is_message(one) else one for one in turns]
    end = max(
        (at for at, one in enumerate(read, 1) if isinstance(one, Message) and one.role != "user"), default=0
    )
    history += read_history([Message("user", one) if isinstance(one, str) else one for one in read[:end]])
    return history, tuple(one.content if isinstance(one, Message) else one for one in read[end:])


def _read(typed: Any) -> Message:
    try:
        role = _ROLES.get(name := typed["role"].strip().casefold())
        if role is None:
            raise UsageError(
                f"a message has the unknown role {one_line(name, 40)!r}; {suggest(name, _ROLES)}"
            )
        calls = tuple(
            ToolCall(one["id"], one["function"]["name"], _text(one["function"]["arguments"]))
            for one in typed.get("tool_calls") or ()
        )
        content = typed.get("content") if calls else typed["content"]
        if isinstance(content, list) and role != "tool":
            content = "\n".join(part if isinstance(part, str) else part["text"] for part in content)
        call_id = typed["tool_call_id"] if role == "tool" else ""
        return Message(role, "" if content is None else _text(content), calls=calls, call_id=call_id)
    except (KeyError, TypeError, AttributeError):
        raise UsageError(
            f"cannot read the message {one_line(_text(typed), 80)}; write {{role: user, content: TEXT}}, "
            "and tool calls and results as OpenAI's chat API has them"
        ) from None


def _text(value: Any) -> str:
    return value if isinstance(value, str) else as_json(value)

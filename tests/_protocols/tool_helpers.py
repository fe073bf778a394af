"""What the tests of tool calls in each protocol share."""

from dataclasses import replace

import pytest
from wire_helpers import (
    EVENTS,
    PREFIXES,
    WEATHER,
    events,
    model,
    png,
)

from harness._core.parts import ToolCall
from harness._core.types import Message, Request
from harness._protocols.reader import Reader

ASK = (Message("user", "Weather in Oslo and Rome?"),)
OSLO, ROME = '{"city":"Oslo"}', '{"city":"Rome"}'
SHOWN = (Message("user", "What is it?", (png(), "What is it?")),)
CALLS = (ToolCall("a", "weather", OSLO), ToolCall("b", "weather", ROME))
CONVERSATION = (
    Message("system", "Be brief."),
    *SHOWN,
    Message("assistant", "Looking.", calls=CALLS),
    Message("tool", "Map", ("Map", png(8, 8)), call_id="a"),
    Message("tool", "Down", call_id="b", is_error=True),
    Message("assistant", "Sunny."),
    Message("user", "Sure?"),
)
GROQ = {
    "error": {"code": "tool_use_failed", "message": "Bad call", "failed_generation": "<function=weather>{}"}
}
each_protocol = pytest.mark.parametrize("name", [f"{prefix}:m" for prefix in PREFIXES.values()])


def asking(name, messages=ASK, **settings):
    return Request(model(name, **settings), messages, tools=(WEATHER,))


def streamed(request, text, step=None):
    reader, data = Reader(request, 200, EVENTS), text.encode()
    for start in range(0, len(data), step or len(data)):
        reader.feed(data[start : start + (step or len(data))])
    return reader.result()


def answering(request, reply):
    turn = Message("assistant", reply.text, calls=reply.tool_calls, echo=reply.echo)
    results = (Message("tool", "Sunny", call_id=call.id) for call in reply.tool_calls)
    return replace(request, messages=(*request.messages, turn, *results))


def chat(*calls, finish=None, **fields):
    return {"choices": [{"message": {"tool_calls": list(calls), **fields}, "finish_reason": finish}]}


def call(id_=None, name=None, arguments=None, **fields):
    return {"id": id_, "function": {"name": name, "arguments": arguments}, **fields}


def deltas(*pieces):
    return events(*({"choices": [{"delta": piece}]} for piece in pieces), "[DONE]")

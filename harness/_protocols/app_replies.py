"""Writes a reply in an application's protocol, for when the model answered in another.

The same reply always gives the same bytes, since the application may send parts of it back in its next call.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from harness._core.types import Completion, Json, ProtocolName
from harness._protocols.anthropic_messages import call_block
from harness._protocols.openai_chat import call_object
from harness._protocols.wire import as_object, as_text, dump, made_id

_Body = Mapping[str, Any]
_STOP_REASONS = {"length": "max_tokens", "content_filter": "refusal", "refusal": "refusal"}
_INCOMPLETE = {"length": "max_output_tokens", "content_filter": "content_filter"}


def written(protocol: ProtocolName, asked: _Body, reply: Completion) -> str:
    """A JSON body or a stream of events, whichever the application asked for."""
    write, split = _WRITERS[protocol]
    head = {
        "id": made_id(reply.text + "".join(call.id for call in reply.tool_calls)),
        "model": reply.served_model or as_text(asked.get("model")),
    }
    body = write(head, asked, reply)
    return "".join(split(body, asked)) if asked.get("stream") else dump(body)


def _event(kind: str, **fields: Any) -> str:
    return f"event: {kind}\ndata: {dump({'type': kind} | fields)}\n\n"


def _counts(reply: Completion, tokens_in: str, tokens_out: str) -> Json | None:
    if reply.input_tokens is None or reply.output_tokens is None:
        return None
    cache = {"cached_tokens": reply.cached_tokens or 0, "cache_write_tokens": reply.cache_write_tokens or 0}
    return {
        tokens_in: reply.input_tokens,
        tokens_out: reply.output_tokens,
        "total_tokens": reply.input_tokens + reply.output_tokens,
        f"{tokens_in}_details": cache,
        f"{tokens_out}_details": {"reasoning_tokens": reply.reasoning_tokens or 0},
    }


def _chat(head: Json, asked: _Body, reply: Completion) -> Json:
    message: Json = {"role": "assistant", "content": reply.text}
    if reply.finish_reason == "refusal":
        message |= {"content": None, "refusal": reply.text}
    if reply.tool_calls:
        message |= {"content": reply.text or None, "tool_calls": list(map(call_object, reply.tool_calls))}
    usual = "tool_calls" if reply.tool_calls else "stop"
    finish = reply.finish_reason if reply.finish_reason in _INCOMPLETE else usual
    return head | {
        "id": f"chatcmpl-{head['id']}",
        "object": "chat.completion",
        "created": 0,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": _counts(reply, "prompt_tokens", "completion_tokens"),
    }


def _chat_events(body: Json, asked: _Body) -> Iterator[str]:
    choice = body["choices"][0]
    delta = dict(choice["message"])
    if "tool_calls" in delta:
        delta["tool_calls"] = [{"index": index} | call for index, call in enumerate(delta["tool_calls"])]
    chunks: list[Json] = [
        {"choices": [{"index": 0, "delta": {"role": delta.pop("role")}, "finish_reason": None}]},
        {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]},
    ]
    if body["usage"] and as_object(asked.get("stream_options")).get("include_usage"):
        chunks.append({"choices": [], "usage": body["usage"]})
    for chunk in chunks:
        yield f"data: {dump(body | {'object': 'chat.completion.chunk', 'usage': None} | chunk)}\n\n"
    yield "data: [DONE]\n\n"


def _anthropic(head: Json, asked: _Body, reply: Completion) -> Json:
    text = [{"type": "text", "text": reply.text}] if reply.text or not reply.tool_calls else []
    cached, cache_write = reply.cached_tokens or 0, reply.cache_write_tokens or 0
    return head | {
        "id": f"msg_{head['id']}",
        "type": "message",
        "role": "assistant",
        "content": [*text, *map(call_block, reply.tool_calls)],
        "stop_reason": _STOP_REASONS.get(
            reply.finish_reason or "", "tool_use" if reply.tool_calls else "end_turn"
        ),
        "stop_sequence": None,
        "usage": {  # this protocol has no way to say "unknown"
            "input_tokens": max((reply.input_tokens or 0) - cached - cache_write, 0),
            "cache_read_input_tokens": cached,
            "cache_creation_input_tokens": cache_write,
            "output_tokens": reply.output_tokens or 0,
        },
    }


def _anthropic_events(body: Json, asked: _Body) -> Iterator[str]:
    opening: Json = {"content": [], "stop_reason": None, "usage": body["usage"] | {"output_tokens": 0}}
    yield _event("message_start", message=body | opening)
    for index, block in enumerate(body["content"]):
        if block["type"] == "text":
            empty, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty = block | {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": dump(block["input"])}
        yield _event("content_block_start", index=index, content_block=empty)
        yield _event("content_block_delta", index=index, delta=delta)
        yield _event("content_block_stop", index=index)
    stop = {"stop_reason": body["stop_reason"], "stop_sequence": None}
    yield _event("message_delta", delta=stop, usage={"output_tokens": body["usage"]["output_tokens"]})
    yield _event("message_stop")


def _responses(head: Json, asked: _Body, reply: Completion) -> Json:
    output: list[Json] = []
    if reply.text or not reply.tool_calls:
        part = {"type": "output_text", "text": reply.text, "annotations": []}
        content = [{"type": "refusal", "refusal": reply.text} if reply.finish_reason == "refusal" else part]
        output.append({"type": "message", "id": f"msg_{head['id']}", "role": "assistant", "content": content})
    output += [
        {"type": "function_call", "id": f"fc_{call.id}", "call_id": call.id}
        | {"name": call.name, "arguments": call.arguments}
        for call in reply.tool_calls
    ]
    reason = _INCOMPLETE.get(reply.finish_reason or "")
    return head | {
        "id": f"resp_{head['id']}",
        "object": "response",
        "created_at": 0,
        "status": "incomplete" if reason else "completed",
        "incomplete_details": {"reason": reason} if reason else None,
        "output": [item | {"status": "completed"} for item in output],
        "parallel_tool_calls": asked.get("parallel_tool_calls", True),
        "tool_choice": asked.get("tool_choice", "auto"),
        "tools": asked.get("tools", []),
        "usage": _counts(reply, "input_tokens", "output_tokens"),
    }


def _responses_events(body: Json, asked: _Body) -> Iterator[str]:
    opening: Json = body | {"status": "in_progress", "incomplete_details": None, "output": [], "usage": None}
    events: list[tuple[str, Json]] = [
        ("created", {"response": opening}),
        ("in_progress", {"response": opening}),
    ]
    for index, item in enumerate(body["output"]):
        events += [(kind, {"output_index": index} | fields) for kind, fields in _item_events(item)]
    events.append((body["status"], {"response": body}))
    for number, (kind, fields) in enumerate(events):
        yield _event(f"response.{kind}", sequence_number=number, **fields)


def _item_events(item: Json) -> Iterator[tuple[str, Json]]:
    place: Json = {"item_id": item["id"]}
    if item["type"] == "function_call":
        yield "output_item.added", {"item": item | {"arguments": "", "status": "in_progress"}}
        yield "function_call_arguments.delta", place | {"delta": item["arguments"]}
        yield "function_call_arguments.done", place | {"name": item["name"], "arguments": item["arguments"]}
    else:
        part = item["content"][0]
        name = "refusal" if part["type"] == "refusal" else "text"
        place["content_index"] = 0
        yield "output_item.added", {"item": item | {"content": [], "status": "in_progress"}}
        yield "content_part.added", place | {"part": part | {name: ""}}
        yield f"{part['type']}.delta", place | {"delta": part[name], "logprobs": []}
        yield f"{part['type']}.done", place | {name: part[name], "logprobs": []}
        yield "content_part.done", place | {"part": part}
    yield "output_item.done", {"item": item}


_WRITERS: dict[
    ProtocolName, tuple[Callable[[Json, _Body, Completion], Json], Callable[[Json, _Body], Iterator[str]]]
] = {
    "openai-chat": (_chat, _chat_events),
    "anthropic-messages": (_anthropic, _anthropic_events),
    "openai-responses": (_responses, _responses_events),
}

"""Stand-ins for `ChatServer.reply` that call tools, in each protocol. They are no models."""

import json

from chat_server import Raw

PROTOCOLS = ("chat", "anthropic", "responses")
SIGNATURE = "c2lnbmVk+/=="


def catalogue(server, protocol="chat", **settings):
    """A fixtures/models.yaml in which each reply of `speaking` costs $0.012."""
    entry = {"base_url": server.url, "protocol": protocol, "prices": {"input": 100, "output": 200}}
    return json.dumps({"format": 1, "models": {"m": entry | {"max_tokens": 50} | settings}})


def results_in(body):
    """The tools' results that a request holds."""
    found = []
    for one in body.get("messages") or body["input"]:
        if one.get("role") == "tool" or one.get("type") == "function_call_output":
            found.append(one.get("content", one.get("output")))
        elif isinstance(one.get("content"), list):
            found += [block["content"] for block in one["content"] if block["type"] == "tool_result"]
    return found


def speaking(decide, protocol="chat"):
    """`decide` takes the request's body, and gives a text or a list of (name, arguments)."""

    def reply(body):
        said = decide(body)
        if isinstance(said, Raw):
            return said
        text, first = said if isinstance(said, str) else "", len(results_in(body))
        calls = [
            (f"call_{first + place}", name, given if isinstance(given, str) else json.dumps(given))
            for place, (name, given) in enumerate(() if isinstance(said, str) else said)
        ]
        whole, events = {"chat": _chat, "anthropic": _anthropic, "responses": _responses}[protocol](
            text, calls
        )
        if not body.get("stream"):
            return Raw(whole)
        lines = (f"data: {one if isinstance(one, str) else json.dumps(one)}\n\n" for one in events)
        return Raw("".join(lines), headers={"Content-Type": "text/event-stream"})

    return reply


def calling(*calls, then=None):
    """Makes the calls, and then says `then` or else repeats their results."""
    return lambda body: (then or " ".join(results_in(body))) if results_in(body) else list(calls)


def _pieces(text):
    return [text[start : start + 5] for start in range(0, len(text), 5)]


def _chat(text, calls):
    usage, finish = {"prompt_tokens": 100, "completion_tokens": 10}, "tool_calls" if calls else "stop"
    message = {"content": text, "reasoning_details": [{"type": "reasoning.encrypted", "data": SIGNATURE}]}
    deltas = [message]
    for index, (id, name, arguments) in enumerate(calls):
        pieces = [{"id": id, "function": {"name": name}}]
        pieces += [{"function": {"arguments": piece}} for piece in _pieces(arguments)]
        deltas += [{"tool_calls": [{"index": index, **piece}]} for piece in pieces]
    listed = [{"id": id, "type": "function", "function": {"name": n, "arguments": a}} for id, n, a in calls]
    whole = {"choices": [{"message": message | {"tool_calls": listed}, "finish_reason": finish}]}
    last = {"choices": [{"delta": {}, "finish_reason": finish}], "usage": usage}
    return whole | {"usage": usage}, [*({"choices": [{"delta": one}]} for one in deltas), last, "[DONE]"]


def _anthropic(text, calls):
    blocks = [
        (
            {"type": "thinking", "thinking": "", "signature": SIGNATURE},
            {"signature": ""},
            [{"type": "signature_delta", "signature": SIGNATURE}],
        )
    ]
    if text:
        blocks.append(({"type": "text", "text": text}, {"text": ""}, [{"type": "text_delta", "text": text}]))
    for id, name, arguments in calls:
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in _pieces(arguments)]
        block = {"type": "tool_use", "id": id, "name": name, "input": json.loads(arguments)}
        blocks.append((block, {"input": {}}, deltas))
    stop, usage = (
        {"stop_reason": "tool_use" if calls else "end_turn"},
        {"input_tokens": 100, "output_tokens": 10},
    )
    events = [{"type": "message_start", "message": {"type": "message", "content": [], "usage": usage}}]
    for index, (block, empty, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block | empty})
        events += [{"type": "content_block_delta", "index": index, "delta": one} for one in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events += [{"type": "message_delta", "delta": stop, "usage": usage}, {"type": "message_stop"}]
    return {"type": "message", "content": [one[0] for one in blocks], "usage": usage, **stop}, events


def _responses(text, calls):
    items = [{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SIGNATURE}]
    items += [{"type": "function_call", "call_id": id, "name": n, "arguments": a} for id, n, a in calls]
    if text:
        items.append(
            {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
        )
    whole = {"object": "response", "status": "completed", "output": items}
    whole["usage"] = {"input_tokens": 100, "output_tokens": 10}
    events = [
        {"type": "response.output_item.done", "output_index": index, "item": item}
        for index, item in enumerate(items)
    ]
    return whole, [*events, {"type": "response.completed", "response": whole}]

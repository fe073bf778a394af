"""Model-written replies in the providers' own protocols. Each says "Paris", or calls `weather` for Oslo."""

import base64
import json
import struct
import zlib

OSLO = {"city": "Oslo"}
VECTOR = [0.25, 0.5]


def whole(body, **headers):
    return {"content-type": "application/json", **headers}, json.dumps(body).encode()


def sse(*events):
    text = "".join(
        (f"event: {one['type']}\n" if "type" in one else "") + f"data: {json.dumps(one)}\r\n\r\n"
        for one in events
    )
    return {"content-type": "text/event-stream"}, text.encode()


def lines(*events):
    return {"content-type": "application/x-ndjson"}, "".join(
        json.dumps(one) + "\n" for one in events
    ).encode()


def frames(*events):
    """Bedrock's binary stream, from pairs of a name and a payload."""
    data = b""
    for name, payload in events:
        kind = "exception" if name.endswith("Exception") else "event"
        fields = {f":{kind}-type": name, ":content-type": "application/json", ":message-type": kind}
        head = b"".join(
            bytes([len(k)]) + k.encode() + struct.pack(">BH", 7, len(v)) + v.encode()
            for k, v in fields.items()
        )
        body = json.dumps(payload).encode()
        frame = struct.pack(">II", 16 + len(head) + len(body), len(head))
        frame += struct.pack(">I", zlib.crc32(frame)) + head + body
        data += frame + struct.pack(">I", zlib.crc32(frame))
    return {"content-type": "application/vnd.amazon.eventstream"}, data


def chunks(*events):
    return frames(
        *(("chunk", {"bytes": base64.b64encode(json.dumps(one).encode()).decode()}) for one in events)
    )


def gemini(stream, call):
    def candidate(*parts, **more):
        return [{"content": {"role": "model", "parts": parts}, **more}]

    first = {"text": "Hm", "thought": True} if call else {"text": "Pa"}
    last = {"functionCall": {"name": "weather", "args": OSLO}} if call else {"text": "ris"}
    usage = {"usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 4, "thoughtsTokenCount": 6}}
    if not stream:
        return whole({"candidates": candidate(first, last, finishReason="STOP")} | usage)
    guess = {"usageMetadata": {"promptTokenCount": 169, "cachedContentTokenCount": 9}}
    return sse(
        {"candidates": candidate(first)} | guess, {"candidates": candidate(last, finishReason="STOP")} | usage
    )


def converse(stream, call):
    use = {"toolUseId": "t1", "name": "weather"}
    stop = {"stopReason": "tool_use" if call else "end_turn"}
    usage = {
        "usage": {"inputTokens": 100, "outputTokens": 10, "totalTokens": 110},
        "metrics": {"latencyMs": 1},
    }
    if not stream:
        block = {"toolUse": use | {"input": OSLO}} if call else {"text": "Paris"}
        return whole({"output": {"message": {"role": "assistant", "content": [block]}}} | stop | usage)
    pieces = (
        [{"toolUse": {"input": '{"city":'}}, {"toolUse": {"input": '"Oslo"}'}}]
        if call
        else [{"text": "Pa"}, {"text": "ris"}]
    )
    return frames(
        ("messageStart", {"role": "assistant"}),
        *[("contentBlockStart", {"contentBlockIndex": 0, "start": {"toolUse": use}})] * call,
        *(("contentBlockDelta", {"contentBlockIndex": 0, "delta": piece}) for piece in pieces),
        ("contentBlockStop", {"contentBlockIndex": 0}),
        ("messageStop", stop),
        ("metadata", usage),
    )


def claude(stream, call, framing=sse):
    block = (
        {"type": "tool_use", "id": "t1", "name": "weather", "input": OSLO}
        if call
        else {"type": "text", "text": "Paris"}
    )
    message = {
        "id": "m",
        "type": "message",
        "role": "assistant",
        "model": "claude-sonnet-4-5-20250929",
        "content": [],
    }
    message["usage"] = {"input_tokens": 100, "output_tokens": 10}
    if not stream:
        return whole(message | {"content": [block], "stop_reason": "end_turn"})
    return framing(
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 10}},
        {"type": "message_stop"},
    )


def ollama(stream, call):
    calls = (
        {"tool_calls": [{"id": "call_1", "function": {"name": "weather", "arguments": OSLO}}]} if call else {}
    )
    message = {"role": "assistant", "content": "" if call else "Paris"} | calls
    done = {
        "model": "llama3",
        "done": True,
        "done_reason": "stop",
        "prompt_eval_count": 100,
        "eval_count": 10,
    }
    if not stream:
        return whole(done | {"message": message})
    return lines(
        {"model": "llama3", "message": message, "done": False},
        done | {"message": {"role": "assistant", "content": ""}},
    )


def cohere(stream, call):
    use = {"id": "t1", "type": "function", "function": {"name": "weather", "arguments": json.dumps(OSLO)}}
    usage = {
        "billed_units": {"input_tokens": 100, "output_tokens": 10},
        "tokens": {"input_tokens": 900, "output_tokens": 30},
    }
    end = {"finish_reason": "TOOL_CALL" if call else "COMPLETE", "usage": usage}
    if not stream:
        said = (
            {"tool_plan": "Hm", "tool_calls": [use]}
            if call
            else {"content": [{"type": "text", "text": "Paris"}]}
        )
        return whole({"id": "c", "message": {"role": "assistant"} | said} | end)
    pieces = [("content-delta", {"content": {"text": text}}) for text in ("Pa", "ris")]
    if call:
        pieces = [
            ("tool-call-start", {"tool_calls": use | {"function": {"name": "weather", "arguments": ""}}}),
            ("tool-call-delta", {"tool_calls": {"function": {"arguments": json.dumps(OSLO)}}}),
        ]
    return sse(
        *({"type": kind, "index": 0, "delta": {"message": piece}} for kind, piece in pieces),
        {"type": "message-end", "delta": end},
    )

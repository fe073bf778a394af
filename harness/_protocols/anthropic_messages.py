"""Anthropic's Messages protocol, which Ollama and llama-server also speak."""

from collections.abc import Iterator

from harness._core.parts import ImagePart, ToolCall
from harness._core.types import Completion, Json, Message, Model, Request
from harness._protocols.app_requests import AppRequest
from harness._protocols.families import always_thinks, claude_version, takes_schemas_only_in_chat
from harness._protocols.protocols import VERTEX_PROJECT, Protocol, SendingProtocol, register_protocol
from harness._protocols.schemas import for_anthropic, parameters_of, with_schema_in_prompt
from harness._protocols.wire import (
    Body,
    PartialReply,
    Units,
    as_call,
    as_count,
    as_list,
    as_object,
    as_text,
    content_of,
    dump,
    echo_of,
    image_url,
    load,
    mark_for_cache,
    object_text,
    sendable,
    sse_event,
    units,
    with_calls,
)

_SMALLEST_BUDGET = 1024
_BUDGET_SHARES = {"low": 0.2, "medium": 0.5}  # of max_tokens; any higher effort takes 0.8
_INPUT_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_STOP_REASONS = {"length": "max_tokens", "content_filter": "refusal", "refusal": "refusal"}


class AnthropicReplies(Protocol):
    """Reads Anthropic's bodies, which Vertex and Bedrock also carry."""

    def read(self, partial: PartialReply, body: Json) -> None:
        kind = body.get("type")
        if kind == "error" or body.get("error"):
            partial.error = body
        if kind == "message_stop":
            partial.ended = True
        message = as_object(body.get("message")) if kind == "message_start" else body
        delta = as_object(body.get("delta"))
        partial.model = as_text(message.get("model")) or partial.model
        partial.finish = as_text(message.get("stop_reason") or delta.get("stop_reason")) or partial.finish
        partial.present = partial.present or "content" in message or bool(partial.finish)
        partial.count(message.get("usage"))
        partial.note_tier(partial.usage)
        started = [block for block in [*as_list(message.get("content")), body.get("content_block")] if block]
        for fields in map(as_object, started):
            partial.start(body.get("index"), fields)
        for part in map(as_object, [*started, delta]):
            if part.get("type") in ("text", "text_delta"):
                partial.add(text=part.get("text"))
            elif part.get("type") in ("thinking", "thinking_delta"):
                partial.add(reasoning=part.get("thinking"))
        if kind == "content_block_delta" and (block := partial.by_index.get(as_count(body.get("index")))):
            for name, piece in delta.items():
                block.extend(name, None if name == "type" else piece)
            if "citation" in delta:
                block.fields["citations"] = [*as_list(block.fields.get("citations")), delta["citation"]]

    def calls(self, partial: PartialReply) -> tuple[list[ToolCall], Json]:
        made, blocks = [], [block.whole() for block in partial.blocks]
        for block in blocks:
            streamed = as_text(block.pop("partial_json", "")).strip()
            if block.get("type") == "tool_use":  # the server runs those of other types itself
                made.append(
                    as_call(block.get("id"), block.get("name"), streamed or block.get("input") or None)
                )
            if streamed:
                block["input"] = load(object_text(streamed))
        return made, {"blocks": blocks}

    def usage(self, partial: PartialReply) -> Units:
        return _units(partial.usage)

    def steps(self, partial: PartialReply) -> list[tuple[str, Units]]:
        """The top-level counts cover only the steps of type `message`: no compaction or advisor."""
        steps = list(map(as_object, as_list(partial.usage.get("iterations"))))
        if steps and all(step.get("type") not in ("message", "fallback_message") for step in steps):
            steps.append(partial.usage)
        elif steps:
            steps[-1] = steps[-1] | {"server_tool_use": partial.usage.get("server_tool_use")}
        return [(as_text(step.get("model")), _units(step)) for step in steps]


@register_protocol
class AnthropicMessages(AnthropicReplies, SendingProtocol):
    name, short_name, path = "anthropic-messages", "anthropic", "/messages"
    max_temperature = 1
    adds_v1 = True

    def headers(self, request: Request, key: str | None) -> dict[str, str]:
        return {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})

    def build(self, request: Request, *, stream: bool) -> Json:
        model = request.model
        schema = for_anthropic(request.output_schema) if request.output_schema else None
        if request.output_schema and (not schema or takes_schemas_only_in_chat(model)):
            request = with_schema_in_prompt(request)
        messages = _messages(request)
        if request.shared_prefix:
            mark_for_cache(messages)
        turns = [message for message in messages if message["role"] != "system"]
        body: Json = {"model": model.id, "max_tokens": model.max_tokens, "messages": turns}
        system = [message["content"] for message in messages if message["role"] == "system"]
        if system:
            body["system"] = (
                system[0] if len(system) == 1 else [part for text in system for part in _blocks(text)]
            )
        if model.temperature is not None:
            body["temperature"] = model.temperature
        body.update(_thinking(model))
        if stream:
            body["stream"] = True
        body.update(model.extra_body)
        if request.tools:
            body["tools"] = as_list(body.get("tools")) + [
                {"name": tool.name, "description": tool.description, "input_schema": parameters_of(tool)}
                for tool in request.tools
            ]
        if schema:
            wanted = {"format": {"type": "json_schema", "schema": schema}}
            body["output_config"] = as_object(body.get("output_config")) | wanted
        return body

    def settings_from(self, asked: AppRequest) -> Json:
        mode, name = asked.tool_choice
        choice = {"type": "any" if mode == "required" else mode} | ({"name": name} if name else {})
        return {"tool_choice": choice, "stop_sequences": asked.stop}

    def write_reply(self, head: Json, asked: Body, reply: Completion) -> Json:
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

    def write_events(self, body: Json, asked: Body) -> Iterator[str]:
        opening: Json = {"content": [], "stop_reason": None, "usage": body["usage"] | {"output_tokens": 0}}
        yield sse_event("message_start", message=body | opening)
        for index, block in enumerate(body["content"]):
            if block["type"] == "text":
                empty, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
            else:
                empty = block | {"input": {}}
                delta = {"type": "input_json_delta", "partial_json": dump(block["input"])}
            yield sse_event("content_block_start", index=index, content_block=empty)
            yield sse_event("content_block_delta", index=index, delta=delta)
            yield sse_event("content_block_stop", index=index)
        stop = {"stop_reason": body["stop_reason"], "stop_sequence": None}
        yield sse_event("message_delta", delta=stop, usage={"output_tokens": body["usage"]["output_tokens"]})
        yield sse_event("message_stop")


@register_protocol
class VertexClaude(AnthropicReplies):
    name, path = "vertex-claude", "/rawPredict"
    route = (
        VERTEX_PROJECT
        + r"/publishers/anthropic/models/(?P<model>(?!count-tokens)[^/:]+):(r|streamR)awPredict"
    )


def _units(counts: Json) -> Units:
    """On the wire, the input count leaves out the cache."""
    fresh, cached, written = (as_count(counts.get(name)) for name in _INPUT_COUNTS)
    return units(
        input_tokens=None if fresh is None else fresh + (cached or 0) + (written or 0),
        cache_read_tokens=cached,
        cache_write_tokens=written,
        cache_write_1h_tokens=as_object(counts.get("cache_creation")).get("ephemeral_1h_input_tokens"),
        output_tokens=counts.get("output_tokens"),
        output_reasoning_tokens=as_object(counts.get("output_tokens_details")).get("thinking_tokens"),
        web_searches=as_object(counts.get("server_tool_use")).get("web_search_requests"),
    )


def _thinking(model: Model) -> Json:
    """The nearest setting to the effort that this model accepts."""
    effort = "low" if model.reasoning_effort == "minimal" else model.reasoning_effort
    if not effort:
        return {}
    if effort == "none":
        return (
            {"output_config": {"effort": "low"}}
            if always_thinks(model)
            else {"thinking": {"type": "disabled"}}
        )
    if (version := claude_version(model)) and version < (4, 6):
        budget = max(int(model.max_tokens * _BUDGET_SHARES.get(effort, 0.8)), _SMALLEST_BUDGET)
        return {"thinking": {"type": "enabled", "budget_tokens": budget}}
    if version == (4, 6) and effort == "xhigh":  # it came with 4.7
        effort = "high"
    return {"thinking": {"type": "adaptive"}, "output_config": {"effort": effort}}


def _messages(request: Request) -> list[Json]:
    sent: list[Json] = []
    previous = ""
    for message in sendable(request):
        content = _content(message)
        if message.role != "tool":
            sent.append({"role": message.role, "content": content})
        else:
            if previous != "tool":  # the results of parallel calls share one message
                sent.append({"role": "user", "content": []})
            result = {"type": "tool_result", "tool_use_id": message.call_id, "content": content}
            sent[-1]["content"].append(result | {"is_error": message.is_error})
        previous = message.role
    return sent


def _content(message: Message) -> str | list[Json]:
    content = content_of(message, _image)
    if not message.calls:
        return content
    made = [call_block(call) for call in message.calls]
    blocks = with_calls(echo_of(message).get("blocks"), "tool_use", made) or _blocks(content) + made
    return [block for block in blocks if block.get("type") != "text" or as_text(block.get("text")).strip()]


def call_block(call: ToolCall) -> Json:
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": load(object_text(call.arguments))}


def _blocks(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _image(image: ImagePart) -> Json:
    url = image_url(image)
    if not url.startswith("data:"):
        return {"type": "image", "source": {"type": "url", "url": url}}
    source = {"type": "base64", "media_type": image.media_type, "data": url.partition(",")[2]}
    return {"type": "image", "source": source}

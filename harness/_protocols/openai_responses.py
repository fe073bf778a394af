"""OpenAI's Responses protocol. The provider stores nothing: each request holds the whole conversation."""

from collections.abc import Iterator

from harness._core.parts import ImagePart, ToolCall
from harness._core.types import Completion, Json, Message, Provider, Request
from harness._protocols.app_requests import AppRequest
from harness._protocols.families import is_openai, reasons, takes_schemas_only_in_chat
from harness._protocols.openai_chat import INCOMPLETE, OpenAiChat, OpenAiUsage, usage_object
from harness._protocols.protocols import SendingProtocol, register_protocol
from harness._protocols.schemas import for_openai, parameters_of, with_schema_in_prompt
from harness._protocols.wire import (
    Block,
    Body,
    PartialReply,
    Units,
    as_call,
    as_count,
    as_list,
    as_object,
    as_text,
    content_of,
    echo_of,
    image_url,
    sendable,
    sse_event,
    with_calls,
)

_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed", "response.done")
_FINISH = {"completed": "stop", "failed": "error", "cancelled": "error"}


@register_protocol
class OpenAiResponses(OpenAiUsage, SendingProtocol):
    name, short_name, path = "openai-responses", "responses", "/responses"
    input_fields = ("input", "prompt", "previous_response_id")
    limit_fields = ("max_output_tokens",)
    hides_cut_replies = True  # llama-server calls them completed

    def preferred_at(self, provider: Provider) -> bool:
        return is_openai(provider)

    def headers(self, request: Request, key: str | None) -> dict[str, str]:
        return OpenAiChat().headers(request, key)

    def build(self, request: Request, *, stream: bool) -> Json:
        model = request.model
        schema = for_openai(request.output_schema) if request.output_schema else None
        if request.output_schema and (not schema or takes_schemas_only_in_chat(model)):
            request = with_schema_in_prompt(request)
        messages = list(sendable(request))
        body: Json = {"model": model.id, "store": False}
        if len(messages) > 1 and messages[0].role == "system":
            body["instructions"] = messages.pop(0).content
        if model.temperature is not None:
            body["temperature"] = model.temperature
        if model.reasoning_effort:
            body["reasoning"] = {"effort": model.reasoning_effort}
        if request.tools and reasons(model):
            body["include"] = ["reasoning.encrypted_content"]
        if stream:
            body["stream"] = True
        body.update(model.extra_body)
        body["input"] = [item for message in messages for item in _items(message)]
        body["max_output_tokens"] = model.max_tokens
        if request.tools:
            body["tools"] = as_list(body.get("tools")) + [
                {"type": "function", "name": tool.name, "description": tool.description}
                | {"parameters": parameters_of(tool), "strict": False}
                for tool in request.tools
            ]
        if schema:
            body["text"] = as_object(body.get("text")) | {"format": {"type": "json_schema"} | schema}
        return body

    def read(self, partial: PartialReply, body: Json) -> None:
        kind = as_text(body.get("type"))
        block = partial.by_index.get(as_count(body.get("output_index")))
        if kind == "error" or body.get("error"):
            partial.error = body
        elif kind in ("response.output_text.delta", "response.refusal.delta"):
            partial.add(text=body.get("delta"))
        elif kind in ("response.reasoning_summary_text.delta", "response.reasoning_text.delta"):
            partial.add(reasoning=body.get("delta"))
        elif kind == "response.function_call_arguments.delta" and block:
            block.extend("arguments", body.get("delta"))
        elif kind == "response.output_item.added":
            partial.start(body.get("output_index"), as_object(body.get("item")))
        elif kind == "response.output_item.done":
            block = block if block and not block.done else partial.start(body.get("output_index"), {})
            block.fields, block.pieces, block.done = as_object(body.get("item")), {}, True
        elif kind in _LAST_EVENTS:
            partial.ended = True
            _read_response(
                partial, {"status": kind.removeprefix("response.")} | as_object(body.get("response"))
            )
        elif "output" in body or not kind:
            _read_response(partial, body)
        partial.count(body.get("usage"))

    def calls(self, partial: PartialReply) -> tuple[list[ToolCall], Json]:
        items = [block.whole() for block in partial.blocks]
        made = [
            as_call(item.get("call_id"), item.get("name"), item.get("arguments"))
            for item in items
            if item.get("type") == "function_call"
        ]
        while items and items[-1].get("type") == "reasoning":  # refused without the item that follows it
            items.pop()
        thoughts = [item for item in items if item.get("type") == "reasoning"]
        if not all(item.get("encrypted_content") or item.get("content") for item in thoughts):
            # Such reasoning is only a reference to what was not stored, and the other items' ids point to it.
            items = [{k: v for k, v in item.items() if k != "id"} for item in items if item not in thoughts]
        return made, {"items": items}

    def usage(self, partial: PartialReply) -> Units:
        kinds = [block.fields.get("type") for block in partial.blocks]
        searches = {
            "web_searches": kinds.count("web_search_call"),
            "storage_searches": kinds.count("file_search_call"),
        }
        return super().usage(partial) | searches

    def settings_from(self, asked: AppRequest) -> Json:
        mode, name = asked.tool_choice
        return {
            "tool_choice": {"type": "function", "name": name} if name else mode,
            "text": asked.json_mode and {"format": {"type": "json_object"}},
        }

    def write_reply(self, head: Json, asked: Body, reply: Completion) -> Json:
        output: list[Json] = []
        if reply.text or not reply.tool_calls:
            part = {"type": "output_text", "text": reply.text, "annotations": []}
            content = [
                {"type": "refusal", "refusal": reply.text} if reply.finish_reason == "refusal" else part
            ]
            output.append(
                {"type": "message", "id": f"msg_{head['id']}", "role": "assistant", "content": content}
            )
        output += [
            {"type": "function_call", "id": f"fc_{call.id}", "call_id": call.id}
            | {"name": call.name, "arguments": call.arguments}
            for call in reply.tool_calls
        ]
        reason = INCOMPLETE.get(reply.finish_reason or "")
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
            "usage": usage_object(reply, "input_tokens", "output_tokens"),
        }

    def write_events(self, body: Json, asked: Body) -> Iterator[str]:
        opening: Json = body | {
            "status": "in_progress",
            "incomplete_details": None,
            "output": [],
            "usage": None,
        }
        events: list[tuple[str, Json]] = [
            ("created", {"response": opening}),
            ("in_progress", {"response": opening}),
        ]
        for index, item in enumerate(body["output"]):
            events += [(kind, {"output_index": index} | fields) for kind, fields in _item_events(item)]
        events.append((body["status"], {"response": body}))
        for number, (kind, fields) in enumerate(events):
            yield sse_event(f"response.{kind}", sequence_number=number, **fields)


def _items(message: Message) -> list[Json]:
    content = content_of(message, _image, "input_text")
    if message.role == "tool":
        return [{"type": "function_call_output", "call_id": message.call_id, "output": content}]
    made: list[Json] = [
        {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}
        for call in message.calls
    ]
    said = [{"role": message.role, "content": content}] if content or not made else []
    return with_calls(echo_of(message).get("items"), "function_call", made) or said + made


def _image(image: ImagePart) -> Json:
    return {"type": "input_image", "image_url": image_url(image), "detail": "auto"}


def _read_response(partial: PartialReply, response: Json) -> None:
    partial.model = as_text(response.get("model")) or partial.model
    partial.count(response.get("usage"))
    partial.note_tier(response)
    if response.get("error"):
        partial.error = response
    status = as_text(response.get("status"))
    if status == "incomplete":
        filtered = as_object(response.get("incomplete_details")).get("reason") == "content_filter"
        partial.finish = "content_filter" if filtered else "length"
    else:
        partial.finish = _FINISH.get(status, "")
    output = as_list(response.get("output"))
    partial.present = partial.ended or "output" in response
    if len(output) > sum(block.done for block in partial.blocks):
        partial.blocks = [Block(as_object(item)) for item in output]
    items = [block.whole() for block in partial.blocks]
    messages = [item for item in items if item.get("type") == "message"]
    # Commentary on the way to an answer is no part of that answer.
    messages = [item for item in messages if item.get("phase") == "final_answer"] or messages
    parts = [part for item in messages for part in _parts(item.get("content"))]
    partial.refused = any(part.get("type") == "refusal" for part in parts)
    partial.text = [as_text(part.get("text") or part.get("refusal")) for part in parts] or partial.text
    thoughts = [
        as_text(part.get("text"))
        for item in items
        if item.get("type") == "reasoning"
        for part in _parts(item.get("content") or item.get("summary"))
    ]
    partial.reasoning = ["\n\n".join(thoughts)] if thoughts else partial.reasoning


def _parts(content: object) -> list[Json]:
    return [{"text": content}] if isinstance(content, str) else list(map(as_object, as_list(content)))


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

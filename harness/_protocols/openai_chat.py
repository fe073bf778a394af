"""OpenAI's Chat Completions protocol, and the ways in which providers differ on it."""

import hashlib
from collections.abc import Iterator
from typing import Any

from harness._core.parts import ImagePart, ToolCall
from harness._core.types import Completion, Json, Message, Model, Provider, Request
from harness._protocols.app_requests import AppRequest
from harness._protocols.families import is_openai, needs_responses_for_tools, reasons
from harness._protocols.protocols import PROTOCOLS, Protocol, SendingProtocol, register_protocol
from harness._protocols.schemas import for_anthropic, for_openai, parameters_of, with_schema_in_prompt
from harness._protocols.wire import (
    Block,
    Body,
    CostOrigin,
    PartialReply,
    Units,
    as_amount,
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
    sendable,
    units,
)

_TICKS_PER_DOLLAR = 10**10  # xAI's unit
INCOMPLETE = {"length": "max_output_tokens", "content_filter": "content_filter"}  # and the Responses name


class OpenAiUsage(Protocol):
    """The counts that OpenAI's routes share. They are read here, since other servers bend them."""

    def usage(self, partial: PartialReply) -> Units:
        counts = {name.replace("input_", "prompt_"): value for name, value in partial.usage.items()}
        counts = {
            name.replace("output_", "completion_"): value for name, value in counts.items()
        } | partial.usage
        tokens_in, tokens_out = (
            as_count(counts.get("prompt_tokens")),
            as_count(counts.get("completion_tokens")),
        )
        read = as_object(counts.get("prompt_tokens_details"))
        written = as_object(counts.get("completion_tokens_details"))
        reasoning, total = as_count(written.get("reasoning_tokens")), as_count(counts.get("total_tokens"))
        if total is not None and tokens_in is not None and total - tokens_in > (tokens_out or 0):
            # xAI and Gemini leave the reasoning out of the completion count, but not out of the total.
            if not reasoning and tokens_out is not None:
                reasoning = total - tokens_in - tokens_out
            tokens_out = total - tokens_in
        return units(
            input_tokens=tokens_in,
            cache_read_tokens=read.get("cached_tokens") or counts.get("prompt_cache_hit_tokens"),
            cache_write_tokens=read.get("cache_write_tokens"),
            input_audio_tokens=read.get("audio_tokens"),
            output_tokens=tokens_out,
            output_reasoning_tokens=reasoning,
            output_audio_tokens=written.get("audio_tokens"),
        )

    def bill(self, partial: PartialReply) -> tuple[float | None, CostOrigin]:
        counts = partial.usage
        cost = as_amount(counts.get("cost"))
        if cost is None and (ticks := as_amount(counts.get("cost_in_usd_ticks"))) is not None:
            cost = ticks / _TICKS_PER_DOLLAR
        if counts.get("is_byok") is True:
            # With the user's own upstream key, `cost` is only OpenRouter's fee, and the maker bills the rest.
            upstream = as_amount(as_object(counts.get("cost_details")).get("upstream_inference_cost"))
            cost = None if upstream is None else upstream + (cost or 0)
        if not cost and (listed := as_amount(as_object(counts.get("opencode")).get("list_cost"))):
            return listed, "priced"  # a plan bills nothing, but draws this from its allowance
        return cost, "unknown" if cost is None else "billed"


@register_protocol
class OpenAiChat(OpenAiUsage, SendingProtocol):
    name, short_name, path = "openai-chat", "chat", "/chat/completions"
    limit_fields = ("max_tokens", "max_completion_tokens")
    needs_model = False  # a server with one model needs no name

    def for_request(self, request: Request) -> Protocol:
        ours_with_tools = request.tools and not request.app_call
        return (
            PROTOCOLS["openai-responses"]
            if ours_with_tools and needs_responses_for_tools(request.model)
            else self
        )

    def with_limit(self, body: Body, tokens: int, model: Model) -> Json:
        # OpenAI's reasoning models refuse the older name, and Ollama ignores the newer one.
        newer = is_openai(model.provider) or (model.from_app and reasons(model))
        return {**body, "max_completion_tokens" if newer else "max_tokens": tokens}

    def with_usage_asked(self, body: Body, provider: Provider) -> Json | None:
        options = as_object(body.get("stream_options"))
        if not body.get("stream") or options.get("include_usage") or always_sends_usage(provider):
            return None
        return {**body, "stream_options": options | {"include_usage": True}}

    def headers(self, request: Request, key: str | None) -> dict[str, str]:
        sent = {"authorization": f"Bearer {key}"} if key else {}
        if request.model.provider.name == "opencode":
            # It asks for one id for all the turns of a conversation, and those all start alike.
            opening = next((one.content for one in request.messages if one.role == "user"), "")
            seed = f"{request.model.id}\n{request.sample}\n{opening}".encode(errors="replace")
            sent["x-opencode-session"] = hashlib.sha256(seed).hexdigest()[:32]
        return sent

    def build(self, request: Request, *, stream: bool) -> Json:
        model = request.model
        provider = model.provider.name
        response_format = _response_format(request) if request.output_schema else {}
        if request.output_schema and "json_schema" not in response_format:
            request = with_schema_in_prompt(request)
        body: Json = {"model": model.id, "messages": _messages(request)}
        if request.shared_prefix and _is_routed_to_anthropic(request):  # other makers cache by themselves
            mark_for_cache(body["messages"])
        body = self.with_limit(body, model.max_tokens, model)
        if model.temperature is not None:
            body["temperature"] = model.temperature
        if effort := model.reasoning_effort:
            if provider == "openrouter":
                body["reasoning"] = {"effort": effort}
            elif provider == "deepseek" and effort == "none":
                body["thinking"] = {"type": "disabled"}
            else:
                body["reasoning_effort"] = effort
        if stream:
            body["stream"] = True
            if not always_sends_usage(model.provider):
                body["stream_options"] = {"include_usage": True}
        body.update(model.extra_body)
        if request.tools:
            functions = (
                {"name": tool.name, "description": tool.description, "parameters": parameters_of(tool)}
                for tool in request.tools
            )
            body["tools"] = as_list(body.get("tools")) + [
                {"type": "function", "function": f} for f in functions
            ]
        if response_format:
            body["response_format"] = response_format
        if provider == "openrouter":
            # Left on, it drops the middle of a prompt that is too long, and says nothing.
            plugins = as_list(body.get("plugins"))
            if not any(as_object(plugin).get("id") == "context-compression" for plugin in plugins):
                body["plugins"] = [*plugins, {"id": "context-compression", "enabled": False}]
        return body

    def read(self, partial: PartialReply, body: Json) -> None:
        partial.model = as_text(body.get("model")) or partial.model
        partial.count(body.get("usage") or as_object(body.get("x_groq")).get("usage"))
        partial.note_tier(body)
        choices = list(map(as_object, as_list(body.get("choices"))))
        # An application may ask for several choices, whose pieces then alternate in a stream.
        choice = next((one for one in choices if not (one.get("index") and "delta" in one)), {})
        partial.present = partial.present or bool(choice)
        if body.get("error") or body.get("object") == "error":
            partial.error = body
        elif choice.get("error"):
            partial.error = choice
        partial.finish = as_text(choice.get("finish_reason")) or partial.finish
        message = as_object(choice.get("delta") or choice.get("message"))
        partial.add(reasoning=message.get("reasoning") or message.get("reasoning_content"))
        _read_content(partial, message.get("content"))
        if refusal := as_text(message.get("refusal")):
            partial.refused = True
            partial.add(text=refusal)
        if "MALFORMED_FUNCTION_CALL" in as_text(choice.get("native_finish_reason")):
            partial.finish = choice["native_finish_reason"]
        streamed = bool(choice.get("delta"))
        for call in as_list(message.get("tool_calls")):
            _read_call(partial, as_object(call), streamed=streamed)
        if not message.get("tool_calls") and (older := as_object(message.get("function_call"))):
            _read_call(partial, {"function": older}, streamed=streamed)
        partial.echo.extend("reasoning_content", message.get("reasoning_content"))
        if message.get("extra_content"):
            partial.echo.fields["extra_content"] = message["extra_content"]
        for detail in as_list(message.get("reasoning_details")):
            _read_detail(partial, as_object(detail), streamed=streamed)

    def calls(self, partial: PartialReply) -> tuple[list[ToolCall], Json]:
        # Some servers fill in an empty call where there is none.
        whole = [call for call in map(Block.whole, partial.blocks) if call["name"] or call["arguments"]]
        message = partial.echo.whole()
        if partial.details:
            message["reasoning_details"] = [detail.whole() for detail in partial.details]
        extras = [
            {"extra_content": call["extra_content"]} if "extra_content" in call else {} for call in whole
        ]
        echo = {"message": message, "calls": extras} if message or any(extras) else {}
        return [ToolCall(call["id"], call["name"], call["arguments"]) for call in whole], echo

    def fitted(self, body: Json, model: Model) -> Json:
        if always_sends_usage(model.provider):
            body.pop("stream_options", None)
        if not is_openai(model.provider):
            body["messages"] = [
                message | {"role": "system"} if as_object(message).get("role") == "developer" else message
                for message in as_list(body.get("messages"))
            ]
        return body

    def settings_from(self, asked: AppRequest) -> Json:
        mode, name = asked.tool_choice
        return {
            "tool_choice": {"type": "function", "function": {"name": name}} if name else mode,
            "stop": asked.stop,
            "response_format": asked.json_mode and {"type": "json_object"},
        }

    def write_reply(self, head: Json, asked: Body, reply: Completion) -> Json:
        message: Json = {"role": "assistant", "content": reply.text}
        if reply.finish_reason == "refusal":
            message |= {"content": None, "refusal": reply.text}
        if reply.tool_calls:
            message |= {"content": reply.text or None, "tool_calls": list(map(call_object, reply.tool_calls))}
        usual = "tool_calls" if reply.tool_calls else "stop"
        finish = reply.finish_reason if reply.finish_reason in INCOMPLETE else usual
        return head | {
            "id": f"chatcmpl-{head['id']}",
            "object": "chat.completion",
            "created": 0,
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": usage_object(reply, "prompt_tokens", "completion_tokens"),
        }

    def write_events(self, body: Json, asked: Body) -> Iterator[str]:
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


def always_sends_usage(provider: Provider) -> bool:
    """These need no `stream_options`, and Mistral refuses it."""
    return provider.name in ("openrouter", "mistral")


def _is_routed_to_anthropic(request: Request) -> bool:
    return request.model.provider.name == "openrouter" and request.model.id.startswith("anthropic/")


def _response_format(request: Request) -> Json:
    provider = request.model.provider.name
    schema = for_openai(request.output_schema, any_root=provider in ("llama-server", "ollama"))
    if schema and provider == "deepseek":  # it has JSON mode, and no schemas
        return {"type": "json_object"}
    if schema and _is_routed_to_anthropic(request):
        fitted = for_anthropic(request.output_schema)
        schema = schema | {"schema": fitted} if fitted else None
    return {"type": "json_schema", "json_schema": schema} if schema else {}


def _messages(request: Request) -> list[Json]:
    provider = request.model.provider.name
    sent: list[Json] = []
    shown: list[str | ImagePart] = []  # a tool's images follow the results, in a user message

    def add(message: Message) -> None:
        if provider == "mistral" and message.role == "user" and sent and sent[-1]["role"] == "tool":
            sent.append({"role": "assistant", "content": "OK"})  # it refuses a user right after a tool
        sent.append(_message(message, provider))

    for message in sendable(request):
        if message.role != "tool" and shown:
            add(Message("user", "", tuple(shown)))
            shown.clear()
        add(message)
        if message.role == "tool" and (images := [p for p in message.parts if isinstance(p, ImagePart)]):
            shown += [f"From the result of call {message.call_id}:", *images]
    if shown:
        add(Message("user", "", tuple(shown)))
    return sent


def _message(message: Message, provider: str) -> Json:
    if message.role == "tool":
        return {"role": "tool", "tool_call_id": message.call_id, "content": message.content}
    sent: Json = {"role": message.role, "content": content_of(message, _image)}
    if not message.calls:
        return sent
    echo = echo_of(message)
    extras = dict(enumerate(map(as_object, as_list(echo.get("calls")))))
    sent["content"] = sent["content"] or None
    sent["tool_calls"] = [call_object(call) | extras.get(i, {}) for i, call in enumerate(message.calls)]
    if provider == "deepseek":  # it wants the field even where there was no reasoning
        sent["reasoning_content"] = ""
    return sent | as_object(echo.get("message"))


def call_object(call: ToolCall) -> Json:
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}


def _image(image: ImagePart) -> Json:
    return {"type": "image_url", "image_url": {"url": image_url(image)}}


def _read_call(partial: PartialReply, piece: Json, *, streamed: bool) -> None:
    function = as_object(piece.get("function") or piece.get("custom"))
    new = as_call(piece.get("id"), function.get("name"), function.get("arguments", function.get("input")))
    index = as_count(piece.get("index"))
    if index is not None:
        block = partial.by_index.get(index)
    else:
        same_id = (one for one in reversed(partial.blocks) if new.id and one.fields.get("id") == new.id)
        block = next(same_id, partial.blocks[-1] if partial.blocks else None)
    if not streamed or block is None or _starts_another(block, new, indexed=index is not None):
        block = partial.start(index, {"id": "", "name": ""})
    block.fields["id"] = block.fields["id"] or new.id
    if new.name != block.fields["name"]:  # some servers repeat the name in each piece, and some split it
        block.fields["name"] += new.name
    block.extend("arguments", new.arguments)
    if piece.get("extra_content"):
        block.fields["extra_content"] = piece["extra_content"]


def _starts_another(block: Block, new: ToolCall, *, indexed: bool) -> bool:
    """Some servers give every call the same index or none, and the same id or none."""
    if not (new.name and block.fields["name"]):
        return False
    if new.id and block.fields["id"] and new.id != block.fields["id"]:
        return True
    if new.name != block.fields["name"]:
        return not indexed or any(block.pieces["arguments"])
    return new.arguments.lstrip().startswith("{") and load(block.whole()["arguments"]) is not None


def _read_detail(partial: PartialReply, detail: Json, *, streamed: bool) -> None:
    """A stream cuts each block of reasoning into fragments, and its signature covers the whole."""
    last = partial.details[-1] if partial.details else Block()
    same = all(last.fields.get(key) == detail.get(key) for key in ("type", "index"))
    if not (streamed and partial.details and same) or "data" in detail or last.fields.get("signature"):
        partial.details.append(Block(dict(detail)))
        return
    for key, value in detail.items():
        if key in ("text", "summary"):
            last.extend(key, value)
        elif value:
            last.fields[key] = value


def _read_content(partial: PartialReply, content: Any) -> None:
    partial.add(text=content)
    for part in map(as_object, as_list(content)):
        if part.get("type") == "thinking":
            partial.add(reasoning=part.get("thinking"))
            for thought in map(as_object, as_list(part.get("thinking"))):
                partial.add(reasoning=thought.get("text"))
        elif part.get("type") in ("text", "output_text", None):
            partial.add(text=part.get("text"))


def usage_object(reply: Completion, tokens_in: str, tokens_out: str) -> Json | None:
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

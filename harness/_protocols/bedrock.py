"""Amazon Bedrock: Converse, and InvokeModel, which carries each maker's own body."""

import base64
import struct
import zlib
from collections.abc import Iterator
from typing import Any

from harness._core.types import Json, Model
from harness._protocols.anthropic_messages import AnthropicReplies
from harness._protocols.openai_chat import OpenAiChat
from harness._protocols.prices import extract_usage
from harness._protocols.protocols import Protocol, register_protocol
from harness._protocols.wire import (
    Body,
    PartialReply,
    Units,
    as_count,
    as_object,
    as_result,
    as_text,
    dig,
    load,
    objects,
    units,
)

_INVOKE = r"/model/(?P<model>.+)/invoke(-with-response-stream)?"
_METRICS = "amazon-bedrock-invocationMetrics"


class _Bedrock(Protocol):
    def events(self, content: bytes) -> Iterator[Any]:
        """A stream is binary frames: two lengths, a checksum, headers, a JSON payload and a checksum."""
        if not content.startswith(b"\0"):
            yield from super().events(content)
            return
        start = 0
        while start < len(content):
            size, header_size = struct.unpack(">II", content[start : start + 8].ljust(8, b"\0"))
            frame, start = content[start : start + size], start + size
            if size < 16 or zlib.crc32(frame[:-4]).to_bytes(4) != frame[-4:]:
                yield None
                return
            headers, payload = frame[12 : 12 + header_size], as_object(load(frame[12 + header_size : -4]))
            _, is_event, rest = headers.partition(b":event-type\x07\0")
            if not is_event:
                yield {"error": payload}
            elif "bytes" in payload:
                yield load(base64.b64decode(payload["bytes"]))
            else:
                yield {rest[1 : 1 + rest[0]].decode(errors="replace"): payload}


@register_protocol
class Converse(_Bedrock):
    name, path, route = "bedrock-converse", "/converse", r"/model/(?P<model>.+)/converse(-stream)?"
    input_fields = ("messages", "promptVariables")
    limit_fields = ("inferenceConfig.maxTokens",)

    def as_chat(self, body: Body) -> Body:
        tools = objects(dig(body, "toolConfig.tools"))
        return {
            "system": list(_blocks(body.get("system"))),
            "messages": [
                one | {"content": list(_blocks(one.get("content"))) or one.get("content")}
                for one in objects(body.get("messages"))
            ],
            "tools": [
                as_object(one.get("toolSpec")) | {"input_schema": dig(one, "toolSpec.inputSchema.json")}
                if "toolSpec" in one
                else {"type": dig(one, "systemTool.name")}
                for one in tools
                if "cachePoint" not in one
            ],
            "prompt": body.get("promptVariables"),
        }

    def read(self, partial: PartialReply, body: Json) -> None:
        partial.error = body if body.get("error") else partial.error
        partial.count(body.get("usage") or dig(body, "metadata.usage"))
        partial.finish = (
            as_text(body.get("stopReason") or dig(body, "messageStop.stopReason")) or partial.finish
        )
        partial.present = partial.present or "output" in body or bool(partial.finish)
        event = as_object(body.get("contentBlockStart") or body.get("contentBlockDelta"))
        index = as_count(event.get("contentBlockIndex"))
        for block in objects(dig(body, "output.message.content") or [event.get("start"), event.get("delta")]):
            thought = dig(block, "reasoningContent.reasoningText.text") or dig(block, "reasoningContent.text")
            partial.add(text=block.get("text"), reasoning=thought)
            for cited in objects(dig(block, "citationsContent.content")):
                partial.add(text=cited.get("text"))
            call = as_object(block.get("toolUse"))
            if "name" in call and call.get("type") != "server_tool_use":
                partial.start(index, call | {"id": call.get("toolUseId"), "arguments": call.get("input")})
            elif call and index in partial.by_index:
                partial.by_index[index].extend("arguments", call.get("input"))

    def usage(self, partial: PartialReply) -> Units:
        return extract_usage({"usage": partial.usage}, "aws")


@register_protocol
class InvokeClaude(_Bedrock, AnthropicReplies):
    name, path, route = "bedrock-claude", "/invoke-claude", _INVOKE
    input_fields = ("anthropic_version",)

    def read(self, partial: PartialReply, body: Json) -> None:
        super().read(partial, body)
        partial.model = ""  # the price depends on the region in the id, which this name lacks


class _Invoke(_Bedrock):
    """Whatever the maker, Bedrock gives the counts in headers, or in a stream's last event."""

    def usage(self, partial: PartialReply) -> Units:
        def count(header: str, field: str) -> Any:
            return partial.headers.get(f"x-amzn-bedrock-{header}-token-count", partial.usage.get(field))

        found = units(
            input_tokens=count("input", "inputTokenCount"),
            cache_read_tokens=count("cache-read-input", "cacheReadInputTokenCount"),
            cache_write_tokens=count("cache-write-input", "cacheWriteInputTokenCount"),
            output_tokens=count("output", "outputTokenCount") if self.generates else 0,
        )
        if "input_tokens" not in found:
            return Converse().usage(partial) or OpenAiChat().usage(partial)
        cache = found.get("cache_read_tokens", 0) + found.get("cache_write_tokens", 0)
        return found | {"input_tokens": found["input_tokens"] + cache}


@register_protocol
class InvokeEmbeddings(_Invoke):
    name, path = "bedrock-embeddings", "/invoke-embeddings"
    route = r"/model/(?P<model>.*(embed|rerank).*)/invoke"
    input_fields = ("inputText", "inputImage", "texts", "inputs", "singleEmbeddingParams", "documents")
    generates = False

    def as_chat(self, body: Body) -> Body:
        text = body.get("inputText") or body.get("texts") or dig(body, "singleEmbeddingParams.text.value")
        return {"input": text or [body]}

    def read(self, partial: PartialReply, body: Json) -> None:
        partial.present, partial.usage = True, {"inputTokenCount": body.get("inputTextTokenCount")}


@register_protocol
class InvokeText(_Invoke):
    """Nova's body is Converse's, and newer models take OpenAI's. Older ones have their own."""

    name, path, route = "bedrock-invoke", "/invoke", _INVOKE
    input_fields = ("messages", "prompt", "inputText", "message")
    limit_fields = (
        *("max_tokens", "max_completion_tokens", "max_tokens_to_sample", "max_gen_len"),
        *(
            "inferenceConfig.maxTokens",
            "inferenceConfig.max_new_tokens",
            "textGenerationConfig.maxTokenCount",
        ),
    )

    def as_chat(self, body: Body) -> Body:
        if "messages" not in body:
            return {"input": body.get("prompt") or body.get("inputText") or body.get("message")}
        return {**Converse().as_chat(body), **({"tools": body["tools"]} if "tools" in body else {})}

    def with_limit(self, body: Body, tokens: int, model: Model) -> Json:
        return dict(body)  # each maker has its own name for it, and refuses the others

    def read(self, partial: PartialReply, body: Json) -> None:
        (OpenAiChat() if "choices" in body else Converse()).read(partial, body)
        partial.count(body.get(_METRICS))
        partial.present, partial.ended, partial.model = True, _METRICS in body, ""
        several = body.get("results") or body.get("outputs") or body.get("generations") or body.get("choices")
        for one in objects(several)[:1] or [body]:
            partial.add(
                text=one.get("outputText")
                or one.get("generation")
                or one.get("completion")
                or one.get("text")
            )
            said = one.get("completionReason") or one.get("stop_reason") or one.get("finish_reason")
            partial.finish = as_text(said) or partial.finish


def _blocks(content: Any) -> Iterator[Json]:
    for block in objects(content):
        if "type" in block:  # in OpenAI's shape already
            yield block
        elif "text" in block or "json" in block:
            yield {"type": "text", "text": as_result(block.get("text", block.get("json")))}
        elif call := as_object(block.get("toolUse")):
            yield call | {"type": "tool_use", "id": call.get("toolUseId")}
        elif result := as_object(block.get("toolResult")):
            yield {
                "type": "tool_result",
                "tool_use_id": result.get("toolUseId"),
                "content": list(_blocks(result.get("content"))),
                "is_error": result.get("status") == "error",
            }
        elif file := as_object(block.get("image") or block.get("document") or block.get("video")):
            kind = "image" if "image" in block else "document"
            source = {"media_type": f"{kind}/{file.get('format')}", "data": dig(file, "source.bytes")}
            yield {"type": kind, "source": source}
        elif block.keys().isdisjoint(("cachePoint", "reasoningContent")):
            yield block | {"type": "other"}

"""Google's own protocol, at the Gemini API and at Vertex."""

from collections.abc import Iterator
from typing import Any

from harness._core.types import Json, Model
from harness._protocols.prices import extract_usage
from harness._protocols.protocols import VERTEX_PROJECT, Protocol, register_protocol
from harness._protocols.wire import (
    Body,
    PartialReply,
    Units,
    as_count,
    as_list,
    as_object,
    as_result,
    as_text,
    dig,
    objects,
    units,
)

_MODEL = VERTEX_PROJECT + r"(/publishers/google)?/(models|tunedModels|endpoints)/(?P<model>[^/:]+)(:|%3A)"


@register_protocol
class Gemini(Protocol):
    name, path, route = "gemini", "/generateContent", _MODEL + "(g|streamG)enerateContent"
    input_fields = ("contents",)

    def as_chat(self, body: Body) -> Body:
        body = _camel(body)
        config, tools = _camel(body.get("generationConfig")), list(map(_camel, _listed(body.get("tools"))))
        functions = [_camel(one) for tool in tools for one in as_list(tool.pop("functionDeclarations", None))]
        return {
            "system": list(_blocks(body.get("systemInstruction"))),
            "messages": [
                {"role": "assistant" if one.get("role") == "model" else "user", "content": list(_blocks(one))}
                for one in _listed(body.get("contents"))
            ],
            "tools": [one | {"input_schema": one.get("parametersJsonSchema")} for one in functions]
            + [{"type": name} for tool in tools for name in tool],
            "response_format": {"schema": config.get("responseJsonSchema") or config.get("responseSchema")},
            "n": config.get("candidateCount"),
            "conversation": body.get("cachedContent"),
            "service_tier": body.get("serviceTier"),
        }

    def token_limit(self, body: Body) -> int | None:
        return as_count(_camel(_camel(body).get("generationConfig")).get("maxOutputTokens"))

    def with_limit(self, body: Body, tokens: int, model: Model) -> Json:
        name = "generation_config" if "generation_config" in body else "generationConfig"
        return {**body, name: as_object(body.get(name)) | {"maxOutputTokens": tokens}}

    def read(self, partial: PartialReply, body: Json) -> None:
        partial.model = as_text(body.get("modelVersion")) or partial.model
        partial.error = body if body.get("error") else partial.error
        if "promptTokenCount" in (counts := as_object(body.get("usageMetadata"))):
            partial.present = True
            partial.usage["usageMetadata"] = counts  # a later one may leave out what an earlier one guessed
        tier = as_text(counts.get("serviceTier") or counts.get("trafficType")).removeprefix("ON_DEMAND")
        partial.note_tier({"service_tier": tier.lstrip("_")})
        if dig(body, "promptFeedback.blockReason"):
            partial.present, partial.finish = True, "content_filter"
        for candidate in objects(body.get("candidates")):
            partial.present = True
            if queries := as_list(dig(candidate, "groundingMetadata.webSearchQueries")):
                # Before Gemini 3, a prompt is billed once however often it searches.
                partial.usage["searches"] = 1 if "gemini-2" in partial.model else len(queries)
            if candidate.get("index"):
                continue
            partial.finish = as_text(candidate.get("finishReason")) or partial.finish
            for part in objects(dig(candidate, "content.parts")):
                partial.add(**{"reasoning" if part.get("thought") else "text": part.get("text")})
                if (call := as_object(part.get("functionCall"))).get("name"):
                    partial.start(None, call | {"arguments": call.get("args")})

    def usage(self, partial: PartialReply) -> Units:
        counts = extract_usage(partial.usage, "google")
        return counts and {"output_tokens": 0} | counts | units(web_searches=partial.usage.get("searches"))


@register_protocol
class GeminiEmbeddings(Protocol):
    name, path = "gemini-embeddings", "/embedContent"
    route = _MODEL.replace("<model>", "<model>[^/:]*embed") + "(embedContent|batchEmbedContents|predict)"
    input_fields = ("content", "requests", "instances")
    generates = False

    def as_chat(self, body: Body) -> Body:
        contents = [one.get("content") for one in objects(body.get("requests") or body.get("instances"))]
        parts = [list(_blocks(one)) or one for one in contents or [body.get("content")]]
        return {"messages": [{"role": "user", "content": one} for one in parts]}

    def read(self, partial: PartialReply, body: Json) -> None:
        partial.present = not body.keys().isdisjoint(("embedding", "embeddings", "predictions"))
        each = (dig(one, "embeddings.statistics.token_count") for one in objects(body.get("predictions")))
        tokens = dig(body, "usageMetadata.promptTokenCount") or sum(as_count(one) or 0 for one in each)
        partial.usage = {"input_tokens": tokens, "output_tokens": 0}

    def usage(self, partial: PartialReply) -> Units:
        return units(**partial.usage)


def _camel(fields: Any) -> Json:
    """Google takes `system_instruction` as well as `systemInstruction`, and clients send both."""
    names = {name: name.split("_") for name in as_object(fields)}
    return {first + "".join(map(str.title, rest)): fields[name] for name, (first, *rest) in names.items()}


def _listed(value: Any) -> list[Json]:
    return objects(value if isinstance(value, list) else [value])


def _blocks(content: Any) -> Iterator[Json]:
    for part in map(_camel, _listed(as_object(content).get("parts"))):
        data = _camel(part.get("inlineData"))
        if "text" in part:
            yield {"type": "thinking" if part.get("thought") else "text", "text": part["text"]}
        elif call := as_object(part.get("functionCall")):
            yield call | {"type": "tool_use", "input": call.get("args")}
        elif result := as_object(part.get("functionResponse")):
            value = result.get("response")
            if list(as_object(value)) in (["result"], ["output"]):  # the SDK wraps what a function returned
                (value,) = as_object(value).values()
            yield result | {
                "type": "tool_result",
                "tool_use_id": result.get("id"),
                "content": as_result(value),
            }
        elif data:
            kind = "image" if as_text(data.get("mimeType")).startswith("image/") else "document"
            yield {"type": kind, "source": {"media_type": data.get("mimeType"), "data": data.get("data")}}
        else:
            yield part | {"type": "document" if "fileData" in part else "other"}

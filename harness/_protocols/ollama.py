"""Ollama's own protocol. It streams lines of JSON unless the call says `stream: false`."""

from harness._core.types import Json
from harness._protocols.protocols import Protocol, register_protocol
from harness._protocols.wire import (
    Body,
    PartialReply,
    Units,
    as_list,
    as_object,
    as_text,
    dig,
    objects,
    units,
)


@register_protocol
class OllamaChat(Protocol):
    name, path = "ollama-chat", "/api/chat"
    limit_fields = ("options.num_predict",)
    local_server = "ollama"

    def as_chat(self, body: Body) -> Body:
        prompt = {"role": "user", "content": body.get("prompt"), "images": body.get("images")}
        messages = [
            {
                "role": one.get("role"),
                "name": one.get("tool_name") or one.get("name"),
                "content": [one.get("content")]
                + [{"type": "image", "source": {"data": data}} for data in as_list(one.get("images"))],
                "tool_calls": [{"function": call.get("function")} for call in objects(one.get("tool_calls"))],
            }
            for one in objects(body.get("messages", [prompt]))
        ]
        schema = {"schema": body.get("format")}
        return {
            "system": body.get("system"),
            "messages": messages,
            "tools": body.get("tools"),
            "response_format": schema,
        }

    def read(self, partial: PartialReply, body: Json) -> None:
        partial.model = as_text(body.get("model")) or partial.model
        partial.error = body if body.get("error") else partial.error
        message = as_object(body.get("message"))
        partial.add(
            text=message.get("content") or body.get("response"),
            reasoning=message.get("thinking") or body.get("thinking"),
        )
        for call in objects(message.get("tool_calls")):  # without its id, which Ollama's client drops
            partial.start(
                None, {"name": dig(call, "function.name"), "arguments": dig(call, "function.arguments")}
            )
        if body.get("done"):
            partial.present = partial.ended = True
            partial.finish = as_text(body.get("done_reason"))
            partial.usage = body

    def usage(self, partial: PartialReply) -> Units:
        counts = partial.usage  # a count of zero is left out
        return units(
            input_tokens=counts.get("prompt_eval_count", 0), output_tokens=counts.get("eval_count", 0)
        )


@register_protocol
class OllamaGenerate(OllamaChat):
    name, path = "ollama-generate", "/api/generate"
    input_fields = ("prompt",)


@register_protocol
class OllamaEmbeddings(OllamaChat):
    name, path, route = "ollama-embeddings", "/api/embed", "/api/embed(dings)?"
    input_fields = ("input", "prompt")
    generates = False

    def as_chat(self, body: Body) -> Body:
        return {"input": body.get("input") or body.get("prompt")}

    def read(self, partial: PartialReply, body: Json) -> None:
        super().read(partial, body | {"done": "embedding" in body or "embeddings" in body})

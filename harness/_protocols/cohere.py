"""Cohere's protocol. Its billed units are what is priced: `usage.tokens` also counts its own template."""

from harness._core.types import Json
from harness._protocols.prices import extract_usage
from harness._protocols.protocols import Protocol, register_protocol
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


@register_protocol
class CohereChat(Protocol):
    name, path = "cohere-chat", "/v2/chat"

    def as_chat(self, body: Body) -> Body:
        documents = [{"role": "system", "content": as_result(one)} for one in as_list(body.get("documents"))]
        messages = [
            one | {"content": [dig(part, "document.data") or part for part in one["content"]]}
            if isinstance(one.get("content"), list)
            else one
            for one in objects(body.get("messages"))
        ]
        return {"messages": documents + messages, "tools": body.get("tools")}

    def read(self, partial: PartialReply, body: Json) -> None:
        """An event holds a piece of the message, with one object where the whole has a list."""
        fields = as_object(body.get("delta")) or body
        message, index = as_object(fields.get("message")), as_count(body.get("index"))
        partial.count(fields.get("usage"))
        partial.finish = as_text(fields.get("finish_reason")) or partial.finish
        partial.present = partial.present or bool(message)
        partial.add(reasoning=message.get("tool_plan"))
        for part in objects(message.get("content")) or objects([message.get("content")]):
            partial.add(text=part.get("text"), reasoning=part.get("thinking"))
        for call in objects(message.get("tool_calls")) or objects([message.get("tool_calls")]):
            function = as_object(call.get("function"))
            if "name" in function:
                partial.start(index, function | {"id": call.get("id")})
            elif index in partial.by_index:
                partial.by_index[index].extend("arguments", function.get("arguments"))

    def usage(self, partial: PartialReply) -> Units:
        return extract_usage({"usage": partial.usage}, "cohere")


@register_protocol
class CohereChatV1(CohereChat):
    name, path = "cohere-chat-v1", "/v1/chat"
    input_fields = ("message",)

    def as_chat(self, body: Body) -> Body:
        roles = {"CHATBOT": "assistant", "SYSTEM": "system"}
        turns = [*objects(body.get("chat_history")), {"message": body.get("message")}]
        messages = [
            {"role": roles.get(as_text(one.get("role")), "user"), "content": one.get("message")}
            for one in turns
        ]
        messages += [
            {"role": "tool", "content": as_result(one.get("outputs"))}
            for one in objects(body.get("tool_results"))
        ]
        return {"system": body.get("preamble"), **super().as_chat({**body, "messages": messages})}

    def read(self, partial: PartialReply, body: Json) -> None:
        reply = as_object(body.get("response")) if "event_type" in body else body  # the last event has it all
        partial.count(reply.get("meta"))
        partial.finish = as_text(body.get("finish_reason")) or partial.finish
        partial.present = partial.present or "text" in reply
        partial.add(text=reply.get("text"))
        for call in objects(reply.get("tool_calls")):
            partial.start(None, {"name": call.get("name"), "arguments": call.get("parameters")})


@register_protocol
class CohereEmbeddings(Protocol):
    name, path, route = "cohere-embeddings", "/embed", "/v[12]/embed"
    input_fields: tuple[str, ...] = ("texts", "images", "inputs")
    generates = False

    def as_chat(self, body: Body) -> Body:
        images = [{"type": "image_url", "image_url": url} for url in as_list(body.get("images"))]
        inputs = [one | {"role": "user"} for one in objects(body.get("inputs"))]
        return {"input": as_list(body.get("texts")) + images + inputs}

    def read(self, partial: PartialReply, body: Json) -> None:
        partial.present = not body.keys().isdisjoint(("embeddings", "results", "data"))
        partial.count(dig(body, "meta.billed_units") or body.get("usage"))

    def usage(self, partial: PartialReply) -> Units:
        counts = partial.usage
        return units(input_tokens=counts.get("input_tokens", counts.get("total_tokens")), output_tokens=0)


@register_protocol
class Rerank(CohereEmbeddings):
    """Jina, Voyage, vLLM and llama-server take the same request."""

    name, path, route = "rerank", "/rerank", ""
    input_fields = ("documents",)

    def as_chat(self, body: Body) -> Body:
        query = as_result(body.get("query"))  # it is read again with each document
        return {"input": [f"{query}\n{as_result(one)}" for one in as_list(body.get("documents"))]}

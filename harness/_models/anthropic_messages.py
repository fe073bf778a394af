"""Anthropic's Messages protocol, which Ollama and llama-server also speak."""

from harness._core.types import Completion, Json, Request
from harness._models.wire import PartialReply, as_count, as_list, as_object, as_text, cached_messages

PATH = "/messages"


def headers(request: Request, key: str | None) -> dict[str, str]:
    return {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})


def build(request: Request, *, stream: bool) -> Json:
    model = request.model
    messages = cached_messages(request)
    turns = [message for message in messages if message["role"] != "system"]
    body: Json = {"model": model.id, "max_tokens": model.max_tokens, "messages": turns}
    system = [message["content"] for message in messages if message["role"] == "system"]
    if system:
        body["system"] = (
            system[0] if len(system) == 1 else [part for text in system for part in _blocks(text)]
        )
    if model.temperature is not None:
        body["temperature"] = model.temperature
    if model.reasoning_effort == "none":
        body["thinking"] = {"type": "disabled"}
    elif model.reasoning_effort:
        body["thinking"] = {"type": "adaptive"}
        body["output_config"] = {"effort": model.reasoning_effort}
    if stream:
        body["stream"] = True
    return body | dict(model.extra_body)


def _blocks(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def read(partial: PartialReply, body: Json) -> None:
    """Add a whole body, or one event of a stream, to the partial."""
    kind = body.get("type")
    if kind == "error" or body.get("error"):
        partial.error = body
    if kind == "message_stop":
        partial.ended = True
    message = as_object(body.get("message")) if kind == "message_start" else body
    delta = as_object(body.get("delta"))
    partial.model = as_text(message.get("model")) or partial.model
    partial.finish = as_text(message.get("stop_reason") or delta.get("stop_reason")) or partial.finish
    partial.count(message.get("usage"))
    for block in map(as_object, [*as_list(message.get("content")), body.get("content_block"), delta]):
        if block.get("type") in ("text", "text_delta"):
            partial.add(text=block.get("text"))
        elif block.get("type") in ("thinking", "thinking_delta"):
            partial.add(reasoning=block.get("thinking"))


def usage(counts: Json) -> Completion:
    """The tokens, as a reply without text. On the wire, the input count leaves out the cache."""
    fresh, tokens_out = as_count(counts.get("input_tokens")), as_count(counts.get("output_tokens"))
    cached = as_count(counts.get("cache_read_input_tokens")) or 0
    written = as_count(counts.get("cache_creation_input_tokens")) or 0
    if not (fresh or cached or written or tokens_out):
        return Completion("")
    return Completion(
        "",
        input_tokens=None if fresh is None else fresh + cached + written,
        cached_tokens=None if fresh is None else cached,
        cache_write_tokens=None if fresh is None else written,
        output_tokens=tokens_out,
        reasoning_tokens=as_count(as_object(counts.get("output_tokens_details")).get("thinking_tokens")),
    )

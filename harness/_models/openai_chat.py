"""OpenAI's Chat Completions protocol, and the ways in which providers differ on it."""

import hashlib
from typing import Any, Literal

from harness._core.types import Completion, Json, Request
from harness._models.wire import (
    PartialReply,
    as_amount,
    as_count,
    as_list,
    as_object,
    as_text,
    cached_messages,
    plain_messages,
)

PATH = "/chat/completions"

_TICKS_PER_DOLLAR = 10**10  # xAI's unit


def headers(request: Request, key: str | None) -> dict[str, str]:
    sent = {"authorization": f"Bearer {key}"} if key else {}
    if request.model.provider.name == "opencode":
        # It asks for one id for all the turns of a conversation, and those all start alike.
        opening = next((one.content for one in request.messages if one.role == "user"), "")
        seed = f"{request.model.id}\n{request.sample}\n{opening}".encode(errors="replace")
        sent["x-opencode-session"] = hashlib.sha256(seed).hexdigest()[:32]
    return sent


def build(request: Request, *, stream: bool) -> Json:
    model = request.model
    provider = model.provider.name
    # Other makers cache by themselves; Anthropic has to be asked.
    marked = provider == "openrouter" and model.id.startswith("anthropic/")
    body: Json = {"model": model.id, "messages": (cached_messages if marked else plain_messages)(request)}
    # OpenAI's reasoning models refuse the older name, and Ollama ignores the newer one.
    body["max_completion_tokens" if _is_openai(request) else "max_tokens"] = model.max_tokens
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
        if provider not in ("openrouter", "mistral"):  # these always send the usage
            body["stream_options"] = {"include_usage": True}
    body.update(model.extra_body)
    if provider == "openrouter":
        # Left on, it drops the middle of a prompt that is too long, and says nothing.
        plugins = as_list(body.get("plugins"))
        if not any(as_object(plugin).get("id") == "context-compression" for plugin in plugins):
            body["plugins"] = [*plugins, {"id": "context-compression", "enabled": False}]
    return body


def _is_openai(request: Request) -> bool:
    provider = request.model.provider
    return provider.name == "openai" or provider.endpoint.startswith("https://api.openai.com/")


def read(partial: PartialReply, body: Json) -> None:
    """Add a whole body, or one event of a stream, to the partial."""
    partial.model = as_text(body.get("model")) or partial.model
    partial.count(body.get("usage"))
    choice = as_object(next(iter(as_list(body.get("choices"))), None))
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


def _read_content(partial: PartialReply, content: Any) -> None:
    partial.add(text=content)
    for part in map(as_object, as_list(content)):
        if part.get("type") == "thinking":
            partial.add(reasoning=part.get("thinking"))
            for thought in map(as_object, as_list(part.get("thinking"))):
                partial.add(reasoning=thought.get("text"))
        elif part.get("type") in ("text", "output_text", None):
            partial.add(text=part.get("text"))


def usage(counts: Json) -> Completion:
    """The tokens and the cost, as a reply without text."""
    tokens_in, tokens_out = as_count(counts.get("prompt_tokens")), as_count(counts.get("completion_tokens"))
    reasoning = as_count(as_object(counts.get("completion_tokens_details")).get("reasoning_tokens"))
    total = as_count(counts.get("total_tokens"))
    if total is not None and tokens_in is not None and total - tokens_in > (tokens_out or 0):
        # xAI and Gemini leave the reasoning out of the completion count, but not out of the total.
        if not reasoning and tokens_out is not None:
            reasoning = total - tokens_in - tokens_out
        tokens_out = total - tokens_in
    details = as_object(counts.get("prompt_tokens_details"))
    cached = as_count(details.get("cached_tokens")) or as_count(counts.get("prompt_cache_hit_tokens"))
    cost, origin = _cost(counts)
    if not tokens_in and not tokens_out:  # what a server sends when it does not count
        return Completion("", cost_usd=cost, cost_origin=origin)
    return Completion(
        "",
        input_tokens=tokens_in,
        cached_tokens=None if tokens_in is None else cached or 0,
        cache_write_tokens=None if tokens_in is None else as_count(details.get("cache_write_tokens")) or 0,
        output_tokens=tokens_out,
        reasoning_tokens=reasoning,
        cost_usd=cost,
        cost_origin=origin,
    )


def _cost(counts: Json) -> tuple[float | None, Literal["billed", "priced", "unknown"]]:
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

"""An application's own calls to a model: what each one asks, where else it can go, and what comes back."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import SplitResult, urlsplit

from harness._core.errors import NoReply, UsageError
from harness._core.parts import AppCall
from harness._core.text import one_line
from harness._core.types import Completion, Json, Model, ProtocolName, Provider, Request
from harness._protocols.app_replies import written
from harness._protocols.app_requests import AppRequest
from harness._protocols.catalogue import DEFAULT_MAX_TOKENS, Catalogue
from harness._protocols.families import always_thinks, is_openai, takes_temperature
from harness._protocols.openai_chat import always_sends_usage
from harness._protocols.presets import CUSTOM, PATHS, PRESETS, is_loopback, preset, public, speaking
from harness._protocols.prices import prices_for
from harness._protocols.protocols import REQUESTS, protocol_of
from harness._protocols.secrets import hide_in_reply, secrets_of
from harness._protocols.wire import CAPS, as_amount, as_count, as_list, as_object, as_text, load

# When a call is redirected, these come from the other model's catalogue entry,
_OF_THE_MODEL = (*CAPS, "temperature", "reasoning", "reasoning_effort", "thinking", "verbosity", "models")
_SAMPLING = ("top_p", "top_k", "presence_penalty", "frequency_penalty", "logprobs", "top_logprobs")
# and these stay only if the provider does.
_OF_THE_PROVIDER = (
    *("store", "metadata", "user", "service_tier", "safety_identifier", "logit_bias", "prediction"),
    *("prompt_cache_key", "prompt_cache_options", "prompt_cache_retention"),
    *("provider", "route", "transforms", "plugins", "usage"),
)


def protocol_at(url: str) -> ProtocolName | None:
    """The protocol that a URL's path ends in. Chat services have a /messages too, so also check the body."""
    path = url.partition("#")[0].partition("?")[0].rstrip("/")
    return next((protocol for protocol, end in PATHS.items() if path.endswith(end)), None)


def is_embedding(request: Request) -> bool:
    return request.model.provider.protocol == "openai-embeddings"


def read_call(call: AppCall, catalogue: Catalogue, environ: Mapping[str, str], sample: int) -> Request:
    """The call as a request that is forwarded unchanged. Its parts serve display and token bounds."""
    body, protocol = call.body, protocol_at(call.url) or "openai-chat"
    url = urlsplit(call.url)
    path = hide_in_reply(
        url.path.rstrip("/").removesuffix(PATHS[protocol]), secrets_of(url, None, call.headers)
    )
    # Azure names the model in the path.
    name = one_line(as_text(body.get("model")) or path.partition("/deployments/")[2], 200) or "unknown"
    provider = speaking(_provider(url._replace(path=path), name, catalogue), protocol)
    entry = catalogue.entry_for(name, provider)
    usual = catalogue.alias_caps.get(entry.name.casefold(), entry.max_tokens) if entry else DEFAULT_MAX_TOKENS
    cap = 0 if protocol == "openai-embeddings" else (_cap(body) or usual) * (as_count(body.get("n")) or 1)
    model = Model(name, name, provider, cap, prices=entry.prices if entry else None, from_app=True)
    if local := _local_server(url, environ):
        # The endpoint stays the URL: these variables may be unset when the call is replayed.
        prices = (
            model.prices
            if provider.name != CUSTOM
            else prices_for(replace(model, provider=local, prices=None))
        )
        model = replace(model, prices=prices, provider=replace(provider, concurrency=local.concurrency))
    asked = AppRequest(body)
    return Request(
        model,
        tuple(asked.messages),
        sample,
        tools=asked.tools,
        output_schema=asked.output_schema,
        app_call=call,
    )


def _cap(body: Mapping[str, Any]) -> int | None:
    return next(filter(None, (as_count(body.get(name)) for name in CAPS)), None)


def _address(url: SplitResult) -> tuple[str | None, str]:
    """The host and port, with every name for this machine as one."""
    port = re.search(r":(\d+)$", url.netloc)
    host = "localhost" if is_loopback(url.hostname) else url.hostname
    return host, port[1] if port else "443" if url.scheme == "https" else "80"


def _provider(base: SplitResult, name: str, catalogue: Catalogue) -> Provider:
    presets = [one for one in PRESETS.values() if _address(urlsplit(one.base_url or "")) == _address(base)]
    if is_loopback(base.hostname) and catalogue.entry_for(name, PRESETS["llama-server"]):
        presets.append(PRESETS["llama-server"])  # as with --base-url: the same recordings on any port
    provider = presets[0] if presets else Provider(CUSTOM, None, endpoint=public(base))
    return replace(provider, base_url=public(base), key_variable=None, key_required=False, url_variable=None)


def _local_server(url: SplitResult, environ: Mapping[str, str]) -> Provider | None:
    for name in ("llama-server", "ollama"):
        with suppress(UsageError):
            provider = preset(name, environ)
            if provider.base_url and _address(urlsplit(provider.base_url)) == _address(url):
                return provider
    return None


def with_usage_asked(request: Request) -> Json | None:
    """The body of a streamed chat call that would get no usage, and so no price, with usage asked for."""
    provider, body = request.model.provider, request.app_call.body if request.app_call else {}
    options = as_object(body.get("stream_options"))
    if not body.get("stream") or options.get("include_usage"):
        return None
    if provider.protocol != "openai-chat" or always_sends_usage(provider):
        return None
    return {**body, "stream_options": options | {"include_usage": True}}


def without_usage_event(raw: str) -> str:
    """An application that did not ask for it may read `choices[0]` of every event."""

    def kept(event: re.Match[str]) -> str:
        chunk = as_object(load(event[1])) if '"usage"' in event[1] else {}
        return "" if chunk.get("usage") and not chunk.get("choices") else event[0]

    return re.sub(r"(?m)^data:(.*)\n(?:\r?\n)?", kept, raw)


def redirect(request: Request, model: Model) -> Request:
    """The same call for another model, with nothing of the application's address, key or headers.

    Raises NoReply where the call needs something that the model's protocol cannot carry.
    """
    call = request.app_call
    if call is None or is_embedding(request):
        return request
    protocol = request.model.provider.protocol
    if protocol == "openai-responses" and is_openai(model.provider):
        model = replace(model, provider=speaking(model.provider, protocol))
    temperature = model.temperature
    if temperature is None and takes_temperature(model):
        temperature = as_amount(call.body.get("temperature"))
    if temperature and model.provider.protocol == "anthropic-messages":
        temperature = min(temperature, 1)  # its scale ends there
    cap = min(_cap(call.body) or model.max_tokens, model.max_tokens)
    plain = replace(request, model=replace(model, temperature=temperature, max_tokens=cap), app_call=None)
    if protocol_of(plain) != protocol:
        return _translated(plain, call)
    body = _fitted(
        call.body, plain.model, same_provider=request.model.provider.endpoint == model.provider.endpoint
    )
    url = public(urlsplit(model.provider.base_url)) if model.provider.base_url else ""
    return replace(
        plain,
        model=replace(plain.model, max_tokens=cap * (as_count(body.get("n")) or 1)),
        app_call=AppCall(url + PATHS[protocol], {}, body, call.occurrence),
    )


def _fitted(asked: Mapping[str, Any], model: Model, *, same_provider: bool) -> Json:
    provider = model.provider
    dropped = [*_OF_THE_MODEL, *(() if same_provider else _OF_THE_PROVIDER)]
    dropped += () if takes_temperature(model) else _SAMPLING
    dropped += ["stream_options"] if always_sends_usage(provider) else []
    dropped += (
        ["tool_choice"] if always_thinks(model) and _tool_choice(asked)[0] in ("required", "tool") else []
    )
    body = {name: value for name, value in asked.items() if name not in dropped}
    settings = REQUESTS[provider.protocol].build(Request(model, ()), stream=False)
    for name in ("messages", "input", "store"):  # the application may rely on stored responses
        settings.pop(name, None)
    output = {
        name: value for name, value in as_object(body.pop("output_config", None)).items() if name != "effort"
    }
    if output := output | as_object(settings.get("output_config")):
        settings["output_config"] = output
    if provider.protocol == "openai-chat" and not is_openai(provider):
        body["messages"] = [
            message | {"role": "system"} if as_object(message).get("role") == "developer" else message
            for message in as_list(body.get("messages"))
        ]
    return body | settings


def _translated(plain: Request, call: AppCall) -> Request:
    """Settings that the application's code depends on cross over as `extra_body`."""
    model, protocol, asked = plain.model, protocol_of(plain), AppRequest(call.body)
    if asked.lost:
        cause = f"the application's call uses {asked.lost[0]}, which cannot be sent in {protocol}"
        raise NoReply(
            one_line(f"{model.name}: {cause}; give --app-model a model of the application's protocol", 400)
        )
    extra: Json = {}
    mode, name = _tool_choice(call.body)
    if plain.tools and mode != "auto" and (mode == "none" or not always_thinks(model)):
        extra["tool_choice"] = _choice_in(protocol, mode, name)
    if (stop := call.body.get("stop") or call.body.get("stop_sequences")) and protocol != "openai-responses":
        extra["stop" if protocol == "openai-chat" else "stop_sequences"] = as_list(stop) or [stop]
    if asked.json_mode and protocol == "openai-chat":
        extra["response_format"] = {"type": "json_object"}
    elif asked.json_mode and protocol == "openai-responses":
        extra["text"] = {"format": {"type": "json_object"}}
    return replace(plain, model=replace(model, extra_body=extra | dict(model.extra_body)))


def _tool_choice(body: Mapping[str, Any]) -> tuple[str, str]:
    """auto, none or required; or `tool`, with its name."""
    choice = body.get("tool_choice")
    fields = as_object(choice)
    if name := as_text((as_object(fields.get("function")) or fields).get("name")):
        return "tool", name
    mode = as_text(fields.get("mode") or fields.get("type") or choice)
    return {"any": "required", "required": "required", "none": "none"}.get(mode, "auto"), ""


def _choice_in(protocol: ProtocolName, mode: str, name: str) -> Json | str:
    if protocol == "anthropic-messages":
        return {"type": "any" if mode == "required" else mode} | ({"name": name} if name else {})
    if not name:
        return mode
    return {
        "type": "function",
        **({"function": {"name": name}} if protocol == "openai-chat" else {"name": name}),
    }


def write_reply(call: AppCall, completion: Completion) -> tuple[str, bytes]:
    """The content type and body for the application. Only a reply in its own protocol has `raw`."""
    protocol, text = protocol_at(call.url) or "openai-chat", completion.raw
    streamed = bool(call.body.get("stream")) and protocol != "openai-embeddings"
    if protocol != "openai-embeddings" and (not text or text.lstrip().startswith("{") == streamed):
        text = written(protocol, call.body, completion)
    return "text/event-stream" if streamed else "application/json", text.encode(errors="replace")

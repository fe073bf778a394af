"""An application's own calls to a model: what each one asks, where else it can go, and what comes back."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from urllib.parse import urlsplit

from harness._core.errors import NoReply, UsageError
from harness._core.parts import AppCall
from harness._core.secrets import HIDDEN, secrets_of
from harness._core.text import one_line
from harness._core.types import Completion, Json, Model, Provider, Request
from harness._protocols.app_requests import AppRequest
from harness._protocols.catalogue import DEFAULT_MAX_TOKENS, Catalogue
from harness._protocols.families import always_thinks, takes_temperature
from harness._protocols.presets import CUSTOM, PRESETS, address_of, is_loopback, preset, public, with_protocol
from harness._protocols.prices import prices_for
from harness._protocols.protocols import (
    PROTOCOLS,
    Protocol,
    SendingProtocol,
    protocol_at,
    protocol_of,
    sender_of,
)
from harness._protocols.wire import CAPS, as_amount, as_object, as_text, dump, load, made_id

# When a call is redirected, these come from the other model's catalogue entry,
_OF_THE_MODEL = (*CAPS, "temperature", "reasoning", "reasoning_effort", "thinking", "verbosity", "models")
_SAMPLING = ("top_p", "top_k", "presence_penalty", "frequency_penalty", "logprobs", "top_logprobs")
# and these stay only if the provider does.
_OF_THE_PROVIDER = (
    *("store", "metadata", "user", "service_tier", "safety_identifier", "logit_bias", "prediction"),
    *("prompt_cache_key", "prompt_cache_options", "prompt_cache_retention"),
    *("provider", "route", "transforms", "plugins", "usage"),
)


def is_embedding(request: Request) -> bool:
    return not protocol_of(request).generates


def _protocol(call: AppCall) -> Protocol:
    return protocol_at(call.url, dict(call.body)) or protocol_at(call.url) or PROTOCOLS["opaque"]


def read_call(call: AppCall, catalogue: Catalogue, environ: Mapping[str, str], sample: int) -> Request:
    """The call as a request that is forwarded unchanged. Its parts serve display and token bounds."""
    protocol = _protocol(call)
    base = urlsplit(protocol.base_url(call.url))
    path = base.path
    for secret in secrets_of(urlsplit(call.url), None, call.headers):
        path = path.replace(secret, HIDDEN) if len(secret) >= 8 else path
    name = one_line(protocol.model_of(call.url, call.body), 200) or "unknown"
    provider, entry = _provider_and_entry(public(base._replace(path=path)), name, protocol, catalogue)
    usual = catalogue.alias_caps.get(entry.name.casefold(), entry.max_tokens) if entry else DEFAULT_MAX_TOKENS
    asked = AppRequest(protocol.as_chat(call.body))
    cap = (protocol.token_limit(call.body) or usual) * asked.choices if protocol.generates else 0
    window, prices = (entry.window, entry.prices) if entry else (None, None)
    model = Model(name, name, provider, cap, window, prices, from_app=True)
    if local := _local_server(call.url, environ):
        # The endpoint stays the URL: these variables may be unset when the call is replayed.
        if provider.name == CUSTOM:
            model = replace(model, prices=prices_for(replace(model, provider=local, prices=None)))
        model = replace(model, provider=replace(provider, concurrency=local.concurrency))
    return Request(
        model,
        tuple(asked.messages),
        sample,
        tools=asked.tools,
        output_schema=asked.output_schema,
        app_call=call,
    )


@lru_cache(maxsize=64)
def _provider_and_entry(
    base: str, name: str, protocol: Protocol, catalogue: Catalogue
) -> tuple[Provider, Model | None]:
    presets = [one for one in PRESETS.values() if address_of(one.base_url) == address_of(base)]
    if is_loopback(urlsplit(base).hostname):  # as with --base-url: the same recordings on any port
        if protocol.local_server:
            presets.append(PRESETS[protocol.local_server])
        elif catalogue.entry_for(name, PRESETS["llama-server"]):
            presets.append(PRESETS["llama-server"])
    provider = presets[0] if presets else Provider(CUSTOM, None, endpoint=base)
    provider = replace(provider, base_url=base, key_variable=None, key_required=False, url_variable=None)
    provider = with_protocol(provider, protocol.name)
    return provider, catalogue.entry_for(name, provider)


def _local_server(url: str, environ: Mapping[str, str]) -> Provider | None:
    for name in ("llama-server", "ollama"):
        with suppress(UsageError):
            provider = preset(name, environ)
            if provider.base_url and address_of(provider.base_url) == address_of(url):
                return provider
    return None


def with_usage_asked(request: Request) -> Json | None:
    call = request.app_call
    return protocol_of(request).with_usage_asked(call.body, request.model.provider) if call else None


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
    protocol = protocol_of(request)
    if not isinstance(protocol, SendingProtocol):
        raise NoReply(
            f"--app-model cannot answer a call in the protocol {protocol.name}; "
            "drop the flag, and choose the model in the application"
        )
    if protocol.preferred_at(model.provider):
        model = replace(model, provider=with_protocol(model.provider, protocol.name))
    asked, temperature = AppRequest(call.body), model.temperature
    if temperature is None and takes_temperature(model):
        temperature = as_amount(call.body.get("temperature"))
    temperature = temperature and min(temperature, sender_of(Request(model, ())).max_temperature)
    cap = min(protocol.token_limit(call.body) or model.max_tokens, model.max_tokens)
    plain = replace(request, model=replace(model, temperature=temperature, max_tokens=cap), app_call=None)
    if protocol_of(plain) is not protocol:
        return _translated(plain, asked)
    same_provider = request.model.provider.endpoint == model.provider.endpoint
    dropped = [*_OF_THE_MODEL, *(() if same_provider else _OF_THE_PROVIDER)]
    dropped += () if takes_temperature(model) else _SAMPLING
    dropped += (
        ["tool_choice"] if always_thinks(model) and asked.tool_choice[0] in ("required", "tool") else []
    )
    body = _with_settings({name: value for name, value in call.body.items() if name not in dropped}, plain)
    url = public(urlsplit(model.provider.base_url)) if model.provider.base_url else ""
    return replace(
        plain,
        model=replace(plain.model, max_tokens=cap * asked.choices),
        app_call=AppCall(url + protocol.path, {}, protocol.fitted(body, model), call.occurrence),
    )


def _with_settings(body: Json, plain: Request) -> Json:
    settings = sender_of(plain).build(Request(plain.model, ()), stream=False)
    for name in ("messages", "input", "store"):  # the application may rely on stored responses
        settings.pop(name, None)
    output = {
        name: value for name, value in as_object(body.pop("output_config", None)).items() if name != "effort"
    }
    if output := output | as_object(settings.get("output_config")):
        settings["output_config"] = output
    return body | settings


def _translated(plain: Request, asked: AppRequest) -> Request:
    """Settings that the application's code depends on cross over as `extra_body`."""
    model, protocol = plain.model, sender_of(plain)
    if asked.lost:
        cause = f"the application's call uses {asked.lost[0]}, which cannot be sent in {protocol.name}"
        raise NoReply(
            one_line(f"{model.name}: {cause}; give --app-model a model of the application's protocol", 400)
        )
    extra = {name: value for name, value in protocol.settings_from(asked).items() if value}
    mode = asked.tool_choice[0]
    if not plain.tools or mode == "auto" or (mode != "none" and always_thinks(model)):
        extra.pop("tool_choice", None)
    return replace(plain, model=replace(model, extra_body=extra | dict(model.extra_body)))


def write_reply(call: AppCall, reply: Completion) -> tuple[str, bytes]:
    """The content type and body for the application. Only a reply in its own protocol has `raw`."""
    protocol, text = _protocol(call), reply.raw
    streamed = bool(call.body.get("stream")) and protocol.generates
    if isinstance(protocol, SendingProtocol) and (not text or text.lstrip().startswith("{") == streamed):
        head = {
            "id": made_id(reply.text + "".join(one.id for one in reply.tool_calls)),
            "model": reply.served_model or as_text(call.body.get("model")),
        }
        body = protocol.write_reply(head, call.body, reply)
        text = "".join(protocol.write_events(body, call.body)) if streamed else dump(body)
    return "text/event-stream" if streamed else "application/json", text.encode(errors="replace")

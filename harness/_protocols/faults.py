"""Tells what a provider's error means: who has to act, and what they should do."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

from harness._core.errors import Fault, FaultKind
from harness._core.parts import ToolCall
from harness._core.secrets import hide_in_message
from harness._core.text import one_line
from harness._core.types import Json, Model, Provider, Request
from harness._protocols.presets import CUSTOM, PRESETS, public
from harness._protocols.wire import CAPS, as_amount, as_count, as_list, as_object, as_text, dump, load

AGAIN = "run again later"

_NO_CREDIT = (
    r"insufficient[_ ](quota|credit|balance|funds)|credit[_ ]balance|out of credits|billing_(error|hard)"
    r"|spend(ing)? limit|api usage limits|key limit exceeded|(any|available) credits"
)
_BAD_KEY = (
    r"(invalid|incorrect|missing|expired|valid)[_ ](x-)?api[_ -]?key|api[_ ]key[_ ](not|inval|expi|is )"
)
_TOO_LONG = r"context[_ ](length|size|window|limit)|too long|too many tokens|prompt length|input token count"
_MODERATED = r"moderat|flagged|guardrail|content[_ ](filter|policy|management)|usage policy|exists risk"
_NO_MODEL = (
    r"model_not_found|(valid|unknown|no such)[_ ]model|model identifier is invalid"
    r"|models?\b.{0,120}(not (found|exist)|decommiss)"
)
# The id of something that the provider stores, such as an earlier response or a file.
_STORED = (
    r"with id\b|\b(rs|msg|fc|resp|conv|file|vs|cntr|container|pmpt)[_-](?!not)\w|\bfiles/\w|cachedcontent"
)
_SETTINGS = ("temperature", *CAPS, "reasoning_effort", "stream_options")
# The status that an error inside a 200 stands for, where it gives a type and no number.
_STATUS_OF = {
    "authentication_error": 401,
    "invalid_api_key": 401,
    "permission_error": 403,
    "not_found_error": 404,
    "invalid_request_error": 400,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "overloaded_error": 529,
}


@dataclass(frozen=True, slots=True)
class _Error:
    said: str  # the server's own message
    clues: str  # that and its codes, in lower case
    status: int | None
    retryable: Any
    account: str
    wait: float | None = None


def label(provider: Provider) -> str:
    if provider.name == CUSTOM:
        return provider.endpoint
    if provider.url_variable and provider.base_url:
        return f"{provider.name} at {public(urlsplit(provider.base_url))}"
    return provider.name


def fault(kind: FaultKind, provider: Provider, cause: str, remedy: str) -> Fault:
    return Fault(kind, one_line(f"{label(provider)} {cause}; {remedy}", 700))


def from_error(
    request: Request, status: int, headers: Mapping[str, str], body: Any, secrets: tuple[str, ...]
) -> Fault:
    """`body` is the JSON of the error, or its text where it is not JSON."""
    error = _read(body)
    inside = 200 <= status < 300
    meant = (error.status or 500) if inside else status
    kind, cause, remedy = _diagnose(request, meant, error, page=isinstance(body, str) and "<" in body[:200])
    if request.tools and refused_call(body):
        kind, cause, remedy = (
            "request",
            "refused the model's tool call",
            "use a model that calls tools better",
        )
    if (
        kind == "model"
        and any(one.parts for one in request.messages)
        and not re.search(_NO_MODEL, error.clues)
    ):
        kind = "request"  # the server may mean only the image, and the model's text cases must go on
    retryable = {"true": True, "false": False}.get(headers.get("x-should-retry", ""), error.retryable)
    if kind in ("request", "model") and (retryable is True or (inside and cause == "refused the request")):
        kind, remedy = "transient", AGAIN
    elif kind == "transient" and retryable is False:
        kind = "request"
    said = server_message(body, secrets)
    detail = f"HTTP {status}" + (f" with error {error.status or ''}".rstrip() if inside else "")
    result = fault(kind, request.model.provider, f"{cause} ({detail}{said and ': '}{said})", remedy)
    wait = retry_after(headers)
    result.retry_after = error.wait if wait is None else wait
    return result


def server_message(body: Any, secrets: tuple[str, ...]) -> str:
    error = _read(body)
    return one_line(hide_in_message(error.said, (*secrets, error.account) if error.account else secrets), 240)


def refused_call(body: Any) -> ToolCall | None:
    """Groq and llama-server report a model's bad call as an error. Its arguments here never parse."""
    error = as_object(as_object(body).get("error")) or as_object(body)
    message = as_text(error.get("message"))
    if error.get("code") == "tool_use_failed":
        written = error.get("failed_generation") or ""
        written = written if isinstance(written, str) else dump(written)
    elif found := re.match(r"(Failed to parse input) at pos \d+:", message):
        written, message = message[found.end() :].strip(), found[1]
    else:
        return None
    name = re.search(r'(?:"name" ?: ?"|<function=)([\w.-]+)', written)
    return ToolCall(
        "", name[1] if name else "", f"(refused by the provider: {one_line(message)}) {written}".strip()
    )


def retry_after(headers: Mapping[str, str]) -> float | None:
    if (milliseconds := as_amount(headers.get("retry-after-ms"))) is not None:
        return milliseconds / 1000
    typed = headers.get("retry-after", "")
    if (seconds := as_amount(typed)) is not None:
        return seconds
    try:
        date = parsedate_to_datetime(typed)
        return max(0.0, date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None


def _read(body: Any) -> _Error:
    if isinstance(body, str):
        title = re.search(r"(?i)<(?:title|h1)>([^<]+)</", body[:4000])
        said = title[1] if title else "a web page" if "<" in body[:200] else body
        return _Error(said, said[:2000].casefold(), None, None, "")
    outer = as_object(next(iter(as_list(body)), body))  # Gemini wraps its error in a list
    error = as_object(outer.get("error")) or outer
    metadata = as_object(error.get("metadata"))
    # OpenRouter's own message may be only "Provider returned error", with the cause in `raw`.
    raw = as_text(metadata.get("raw"))
    upstream = as_object(load(raw.encode(errors="replace")) or metadata.get("raw"))
    inner = _message(as_object(upstream.get("error")) or upstream) if upstream else raw
    said = ": ".join(filter(None, (_message(error), inner)))
    codes = [as_text(error.get(key)) for key in ("type", "code", "status", "param")]
    codes += [as_text(metadata.get(key)) for key in ("error_type", "limit_source")]
    codes.append("flagged" if metadata.get("reasons") else "")
    number = as_count(error.get("code")) or 0
    status = number if 400 <= number < 600 else next((_STATUS_OF[c] for c in codes if c in _STATUS_OF), None)
    retryable = as_object(error.get("availability")).get("retryable")
    clues = " ".join([said[:2000], *(code[:100] for code in codes)]).casefold()
    delays = (as_text(as_object(detail).get("retryDelay")) for detail in as_list(error.get("details")))
    wait = as_amount(next(filter(None, delays), "").removesuffix("s"))  # Gemini sends no header
    return _Error(said, clues, status, retryable, as_text(outer.get("user_id"))[:200], wait)


def _message(error: Json) -> str:
    found = error.get("message") or error.get("error") or error.get("detail")
    # Servers built on FastAPI list each field that they refuse.
    fields = map(as_object, as_list(as_object(found).get("detail", found)))
    return as_text(found) or ", ".join(
        f"{'.'.join(map(as_text, as_list(item.get('loc'))))}: {as_text(item.get('msg'))}" for item in fields
    )


def _diagnose(request: Request, status: int, error: _Error, *, page: bool) -> tuple[FaultKind, str, str]:
    model, provider, clues = request.model, request.model.provider, error.clues
    key = (
        "the application's key" if model.from_app else provider.key_variable or "the catalogue's key_variable"
    )
    settings = "the application" if model.from_app else "the model's catalogue entry"
    if status < 400:
        return "model", "answered with a redirect, which is not followed", "give the final URL"
    if status == 402 and "in_flight_budget" in clues:
        return "rate_limit", "has too much spending in flight", "lower --concurrency"
    if status == 402 or (status < 500 and re.search(_NO_CREDIT, clues)):
        return "account", "has no credit left for this key", f"add credit to the account of {key}"
    if status == 401 or (status in (400, 403) and re.search(_BAD_KEY, clues)):
        if model.from_app:
            return "account", f"refused {key}", "give the application a valid one, or run with --replay"
        return "account", "refused the key", f"set {key} to a valid key, in the environment or .env"
    if status == 407:
        return "account", "is behind a proxy that refused the call", "check HTTP_PROXY and HTTPS_PROXY"
    if status in (429, 529):
        return "rate_limit", "is limiting requests", f"lower --concurrency or {AGAIN}"
    if status < 500 and "could not finish the message" in clues:
        return "request", "reached the token cap before any answer", f"raise max_tokens in {settings}"
    if refused := _refused_part(request, status, clues):
        return "request", *refused
    if status in (404, 410) and re.search(_STORED, clues) and not re.search(_NO_MODEL, clues):
        return "request", "no longer has what the request refers to", "run with --refresh"
    if status in (404, 405, 410, 501) or (status < 500 and re.search(_NO_MODEL, clues)):
        return "model", f"does not serve {model.id!r}", _find_model(model, clues)
    if status in (408, 409, 425) or status >= 500 or (page and status != 413):
        return "transient", "failed", AGAIN
    if status == 413 or re.search(_TOO_LONG, clues):
        remedy = "shorten it" if request.app_call else "set the model's window in the catalogue to skip it"
        return "request", "found the prompt too long", remedy
    if re.search(_MODERATED, clues):
        return "request", "refused the content of the request", "reword the case or use another provider"
    if status == 403:
        kind: FaultKind = "model" if "model" in clues or provider.name == "openrouter" else "account"
        return kind, f"denied access to {model.id!r}", f"check what {key} may use"
    if setting := _refused_setting(model, clues):
        cause = f"refused the setting {setting!r} for {model.id!r}"
        if request.app_call:  # the application's other calls may have other settings
            return "request", cause, "change it in the application"
        return "model", cause, "run without --stream" if "stream" in setting else f"change it in {settings}"
    return "request", "refused the request", f"check the case and {settings}"


def _refused_part(request: Request, status: int, clues: str) -> tuple[str, str] | None:
    """A refusal of images, tools or a schema says nothing of the model's other requests."""
    clues = re.sub(
        rf"(?<!\w){re.escape(request.model.id.casefold())}(?!\w)", "", clues
    )  # it may hold "vision"
    lacking = re.search(r"support|requires|not enabled|missing data", clues)
    if (status >= 500 and not lacking) or re.search(f"{_TOO_LONG}|{_MODERATED}", clues):
        return None
    unrouted = "requested parameters" in clues  # OpenRouter does not say which
    if any(message.parts for message in request.messages) and re.search("image|vision|multi-?modal", clues):
        return "refused an image", "if the model reads none, set `vision: false` in its catalogue entry"
    if request.tools and "/responses" in clues:
        return "refused the tools", "set `protocol: responses` in the model's catalogue entry"
    if request.tools and (unrouted or re.search("tool|function", clues)):
        return (
            "refused the tools",
            "check their schemas, or set `tools: false` in the model's catalogue entry",
        )
    if request.output_schema and (unrouted or re.search(r"schema|structured|(response_|\.)format", clues)):
        return "refused the output schema", "simplify it, or use a model that has structured output"
    return None


def _refused_setting(model: Model, clues: str) -> str | None:
    # The first one named: "'max_tokens' is not supported, use 'max_completion_tokens'".
    names = "|".join(re.escape(name.casefold()) for name in (*_SETTINGS, *model.extra_body, "stream"))
    if named := re.search(rf"\b({names})\b", clues):
        return "max_tokens" if named[1] in CAPS else named[1]
    return (
        "reasoning_effort"
        if model.reasoning_effort and re.search("reasoning|thinking|effort", clues)
        else None
    )


def _find_model(model: Model, clues: str) -> str:
    provider = model.provider
    if model.unsent_id:
        return f"--base-url sends a name as typed: use --model {model.unsent_id} for its id, or check the URL"
    if provider.name == "ollama":
        return f"run `ollama pull {model.id}`"
    if provider.name in PRESETS and provider.base_url == PRESETS[provider.name].base_url:
        renamed = " or have lost its -preview" if model.id.endswith("-preview") else ""
        return f"check the id in the provider's list of models, as it may be retired{renamed}"
    if urlsplit(provider.base_url or "").path.endswith("/v1") and re.search(_NO_MODEL, clues):
        return "use a name that the server lists at /v1/models"
    return "check the model's name and the URL, which usually ends in /v1"

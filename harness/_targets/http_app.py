"""An application that is asked over HTTP: its entry under `apps:`, and one call to it."""

import asyncio
import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any
from urllib.parse import SplitResult, quote, urlsplit

from harness._core.errors import Fault, FaultKind, UsageError
from harness._core.secrets import secrets_of
from harness._core.text import encodable, one_line, suggest
from harness._core.types import Json, Provider
from harness._core.yaml_file import YamlMapping
from harness._protocols.faults import AGAIN, fault, retry_after, server_message
from harness._protocols.presets import parse_url
from harness._protocols.wire import as_object, load

MAX_REPLY_MB = 16

_NAMES = ("input", "history", "case", "system")
_METHODS = ("POST", "GET", "PUT", "PATCH")
# One pattern for both, so that what fills one is never read as the other.
_SLOT = re.compile(r"\$\{(?P<variable>\w+)\}|\{\{(?P<name>[^{}]*)\}\}")
_ABSENT = object()
_NO_TEXT_EVENTS = ("start", "ping", "done", "end", "close", "complete", "final")


@dataclass(frozen=True, slots=True)
class HttpApp:
    """As written in the catalogue, with `${VARIABLE}` and `{{ name }}` unexpanded."""

    name: str
    url: str
    headers: Mapping[str, str] = field(default_factory=dict)
    body: Any = None  # JSON
    text: str = (
        ""  # the path to the answer. Without one it is `text`, or the whole of a reply that is no JSON
    )
    context: str = ""  # the path to what was retrieved
    method: str = "POST"
    event: str = ""  # in a stream: the name of the events that hold the answer

    @property
    def takes(self) -> set[str]:
        """Which of input, history, case and system it is sent."""
        return {_root(slot) for slot in _slots([self.url, self.headers, self.body], "name")}


def read_app(name: str, entry: YamlMapping) -> HttpApp:
    entry = entry.fields(
        ("url", "headers", "body", "text", "context", "method", "event", "command"), ("url",)
    )
    table = entry.table("headers")
    for header in table:
        if not re.fullmatch(r"[A-Za-z0-9_-]+", header):
            raise table.error(header, "a header's name must be letters, digits and dashes")
    headers = {header: table.text(header) for header in table}
    body = entry.value("body")
    body = load(body) if isinstance(body, str) else body
    if "body" in entry and not isinstance(body, dict | list):
        raise entry.error("body", """'body' must be JSON, as in {message: "{{ input }}"}""")
    method = entry.text("method", "POST").upper()
    if method not in _METHODS:
        raise entry.error("method", f"unknown method {method!r}; {suggest(method, _METHODS)}")
    url = entry.text("url").strip()
    if not url.startswith("${"):
        parse_url(_SLOT.sub("1", url), f"{entry.path}, line {entry.lines['url']}: 'url'")
    app = HttpApp(
        name, url, headers, body, entry.text("text"), entry.text("context"), method, entry.text("event")
    )
    for key, template in (("url", url), ("headers", headers), ("body", body)):
        for slot in _slots(template, "name"):
            if (root := _root(slot)) not in _NAMES:
                raise entry.error(key, f"{{{{{slot}}}}} is not known here; {suggest(root, _NAMES)}")
    if not app.takes & {"input", "case"}:
        raise entry.error(
            "body", """the application is never sent the question; add body: {message: "{{ input }}"}"""
        )
    return app


def _root(slot: str) -> str:
    return slot.strip().casefold().partition(".")[0]


def missing_variables(app: HttpApp, environ: Mapping[str, str]) -> list[str]:
    return [name for name in _variables(app) if not environ.get(name, "").strip()]


async def ask_http_app(
    app: HttpApp, values: Mapping[str, Any], environ: Mapping[str, str], deadline: float
) -> tuple[str, Json]:
    """One attempt: the answer, and the rest of the reply. Every failure is a Fault."""
    server = Provider(f"app {app.name}", None, endpoint=app.name)  # messages name it, and never its address
    if missing := missing_variables(app, environ):
        raise fault("account", server, f"needs {', '.join(missing)}", "set it in the environment or .env")
    variables = {name: environ[name].strip() for name in _variables(app)}
    filler = _Filler(server, values, variables)
    url = filler.url(app.url)
    headers = {name.casefold(): one_line(filler.text(value), 65536) for name, value in app.headers.items()}
    # Its address may be private too, and may be quoted in pieces.
    host = url.hostname if app.url.startswith("${") else None
    private = {*variables.values(), *secrets_of(url, None, headers), host or ""} - {""}
    in_messages = tuple(sorted(private, key=len, reverse=True))
    status, received, data = await _send(
        server, app.method, url, headers, filler.json(app.body), deadline, in_messages
    )
    text = data.decode("utf-8-sig", errors="replace")
    reply = load(text)
    if not 200 <= status < 300:
        raise _refusal(
            app,
            server,
            status,
            received,
            server_message(reply if isinstance(reply, dict) else text, in_messages),
        )

    if "event-stream" in received.get("content-type", "") or re.match(r"(data|event):.*\r?\n", text):
        answer, rest = _streamed_answer(app, server, text, in_messages)
        return encodable(answer), _each_text(rest, encodable, encodable)
    if not app.text and not isinstance(reply, dict | list):
        if "html" in received.get("content-type", ""):
            raise fault("request", server, "sent a web page", "give the URL that answers in JSON")
        return encodable(reply if isinstance(reply, str) else text), {}
    answer, rest = _answer(app, server, reply, in_messages)
    return encodable(answer), _each_text(rest, encodable, encodable)


async def _send(
    server: Provider,
    method: str,
    url: SplitResult,
    headers: dict[str, str],
    body: Any,
    deadline: float,
    secrets: tuple[str, ...],
) -> tuple[int, Mapping[str, str], bytes]:
    from harness._protocols import connection  # httpx is slow to import

    data = bytearray()
    address, headers = connection.checked_url(server, url), connection.basic_header(url) | headers
    try:
        async with connection.open_transport(server, url) as transport, asyncio.timeout(deadline):
            response = await transport.handle_async_request(
                connection.http_request(method, address, headers, body)
            )
            async for chunk in response.aiter_bytes():
                data += chunk
                if len(data) > MAX_REPLY_MB * 2**20:
                    cause = f"sent a reply larger than the limit of {MAX_REPLY_MB} MB"
                    raise fault("request", server, cause, "have it send less")
                if data[-20:].rstrip().endswith(b"data: [DONE]"):  # the connection may stay open
                    break
    except connection.NETWORK_ERRORS as error:
        raise connection.network_fault(server, error, deadline, secrets) from None
    return response.status_code, response.headers, bytes(data)


def _refusal(app: HttpApp, server: Provider, status: int, headers: Mapping[str, str], said: str) -> Fault:
    kind: FaultKind
    if status == 429:
        kind, cause, remedy = "rate_limit", "is limiting requests", f"lower --concurrency or {AGAIN}"
    elif status >= 500 or status == 408:
        kind, cause, remedy = "transient", "failed", f"read its log, or {AGAIN}"
    elif status in (401, 407):
        kind, cause, remedy = "account", "refused the credentials", "check its `headers` and their variables"
    elif status < 400:
        kind, cause, remedy = "model", "answered with a redirect, which is not followed", "give the final URL"
    elif status in (404, 405) and "{{" not in app.url:
        kind, cause, remedy = "model", "has no such route", "check its `url` and `method`"
    else:
        kind, cause, remedy = "request", "refused the request", "check its `body` and `headers`"
    failure = fault(kind, server, f"{cause} (HTTP {status}{said and ': '}{said})", remedy)
    failure.retry_after = retry_after(headers)
    return failure


def _answer(app: HttpApp, server: Provider, reply: Any, secrets: tuple[str, ...]) -> tuple[str, Json]:
    def find(key: str, path: str) -> Any:
        value = _at(reply, _steps(path))
        if value is _ABSENT or (value is None and key == "text"):
            shown = (
                server_message({"message": json.dumps(reply)}, secrets) if reply is not None else "no JSON"
            )
            cause = f"sent nothing at {path!r} (it sent {shown})"
            raise fault("request", server, cause, f"check the application, or the path under `{key}`")
        return value

    path = app.text or "text"
    answer = find("text", path)
    context = {"context": find("context", app.context)} if app.context else {}
    if steps := _steps(path):
        as_object(_at(reply, steps[:-1])).pop(steps[-1], None)
    return _as_written(answer), as_object(reply) | context


def _streamed_answer(
    app: HttpApp, server: Provider, stream: str, secrets: tuple[str, ...]
) -> tuple[str, Json]:
    """The pieces of text in server-sent events, joined, and whatever else the events hold."""
    path, rest = app.text or "text", dict[str, Any]()
    texts: dict[str, list[str]] = {}
    for name, events in _events(stream).items():
        values = [load(data) for data in events]
        if failed := [
            one for one in values if as_object(one).get("error") or as_object(one).get("type") == "error"
        ] or (events if name == "error" else []):
            said = server_message(load(failed[0]) or failed[0] if name == "error" else failed[0], secrets)
            raise fault("transient", server, f"broke off its answer ({said})", f"read its log, or {AGAIN}")
        if all(isinstance(value, dict | list) for value in values):
            pieces = [piece for value in values if isinstance(piece := _at(value, _steps(path)), str)]
            for value in values:
                rest |= value if isinstance(value, dict) else {name: value}
        else:
            pieces = [] if app.text else values if all(isinstance(one, str) for one in values) else events
        texts |= {name: pieces} if pieces and app.event in ("", name) else {}
    names = [name for name in texts if name not in _NO_TEXT_EVENTS] or [*texts][-1:]
    if len(names) > 1:
        cause = f"sent text in events of several names ({', '.join(names)})"
        raise fault("request", server, cause, "give the one that holds the answer under `event`")
    if not names:
        cause = (
            f"sent no event with text at {path!r} (it sent {server_message({'message': stream}, secrets)})"
        )
        raise fault("request", server, cause, "check the application, or the path under `text`")
    *earlier, last = pieces = texts[names[0]]
    # Some applications end with the whole answer, or send all the text so far in each event.
    is_whole = len(earlier) > 1 and (
        last == "".join(earlier)
        or all(b.startswith(a) and (a != b or b == last != pieces[0]) for a, b in pairwise(pieces))
    )
    rest.pop(next(iter(_steps(path)), ""), None)
    if app.context and (context := _at(rest, _steps(app.context))) is _ABSENT:
        raise fault(
            "request", server, f"sent no event with {app.context!r}", "check the path under `context`"
        )
    return last if is_whole else "".join(pieces), rest | ({"context": context} if app.context else {})


def _events(stream: str) -> dict[str, list[str]]:
    """The data of each event, by the event's name."""
    found: dict[str, list[str]] = {}
    for block in re.sub("\r\n?", "\n", stream).split("\n\n"):
        name, data = re.search(r"(?m)^event: *(.*\S)", block), re.findall(r"(?m)^data(?:: ?(.*))?$", block)
        if data and data != ["[DONE]"]:
            found.setdefault(name[1] if name else "message", []).append("\n".join(data))
    return found


def _steps(path: str) -> list[str]:
    """`a.0.b`, `a[0].b` and `$.a[0].b` are the same path."""
    return re.findall(r"[^.\[\]]+", path.removeprefix("$"))


def _at(value: Any, steps: list[str]) -> Any:
    for step in steps:
        if isinstance(value, Mapping):
            named = (inner for key, inner in value.items() if str(key).casefold() == step.casefold())
            value = value[step] if step in value else next(named, _ABSENT)
        elif isinstance(value, list | tuple) and re.fullmatch(r"-?[0-9]{1,9}", step):
            value = value[int(step)] if -len(value) <= int(step) < len(value) else _ABSENT
        else:
            return _ABSENT
    return value


def _as_written(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _each_text(value: Any, change: Callable[[str], Any], change_key: Callable[[str], str] = str) -> Any:
    if isinstance(value, Mapping):
        return {change_key(key): _each_text(inner, change, change_key) for key, inner in value.items()}
    if isinstance(value, list):
        return [_each_text(inner, change, change_key) for inner in value]
    return change(value) if isinstance(value, str) else value


def _slots(template: Any, group: str) -> Iterator[str]:
    texts: list[str] = []
    _each_text(template, texts.append)
    return (slot[group] for text in texts for slot in _SLOT.finditer(text) if slot[group] is not None)


def _variables(app: HttpApp) -> list[str]:
    return list(dict.fromkeys(_slots([app.url, app.headers, app.body], "variable")))


@dataclass(frozen=True, slots=True)
class _Filler:
    server: Provider
    values: Mapping[str, Any]
    variables: Mapping[str, str]

    def json(self, template: Any) -> Any:
        def fill(text: str) -> Any:
            slot = _SLOT.fullmatch(text.strip())
            return self._value(slot["name"]) if slot and slot["name"] else self.text(text)

        return _each_text(template, fill)

    def text(self, template: str, escape: Callable[[str], str] = str) -> str:
        def fill(slot: re.Match[str]) -> str:
            if slot["variable"]:
                return self.variables[slot["variable"]]
            value = self._value(slot["name"])
            return escape("" if value is None else _as_written(value))

        return _SLOT.sub(fill, template)

    def url(self, template: str) -> SplitResult:
        filled = self.text(template, lambda text: quote(text, safe="", errors="replace"))
        try:
            parse_url(filled, "it")
        except UsageError as error:
            raise fault("account", self.server, "has no usable `url`", str(error)) from None
        url = urlsplit(filled)
        return url._replace(path=re.sub("/{2,}", "/", url.path))  # the variable may end in a slash

    def _value(self, name: str) -> Any:
        root, _, rest = name.strip().partition(".")
        value = self.values.get(root.casefold())
        if rest:  # a column's own name may hold a dot
            value = next(
                (v for v in (_at(value, [rest]), _at(value, _steps(rest))) if v is not _ABSENT), _ABSENT
            )
        if value is _ABSENT:
            raise fault(
                "request", self.server, f"needs {{{{{name}}}}}, which this case lacks", "add that column"
            )
        # A row may be any mapping, and a spreadsheet's cell a date.
        return json.loads(
            json.dumps(value, default=lambda odd: dict(odd) if isinstance(odd, Mapping) else str(odd))
        )

"""An application's exchange with a model address, kept as it was whether or not a protocol can read it."""

import base64
import gzip
import hashlib
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit
from zlib import error as BadCompression

from harness._core.errors import Fault
from harness._core.parts import AppCall
from harness._core.types import UNREAD, Completion, Json, Request
from harness._protocols.catalogue import Catalogue
from harness._protocols.faults import fault
from harness._protocols.model_calls import read_call, write_reply
from harness._protocols.presets import address_of, is_provider_host, public
from harness._protocols.protocols import VERTEX_PROJECT, Protocol, SendingProtocol, is_opaque, protocol_at
from harness._protocols.reader import MAX_STREAM_MB, Reader
from harness._protocols.wire import as_text, load

# A provider's own client calls nothing but a model address, and these routes exist nowhere else.
_CLIENTS = (
    r"^(Async)?(Azure)?(OpenAI|Anthropic)\w*/|google-genai-sdk/|^ollama-python/|^mistral-client|^cohere/"
)
_MODEL_ROUTES = (
    r"/v1/(audio/(speech|transcriptions|translations)|images/(generations|edits|variations)"
    r"|moderations|messages/count_tokens|responses/compact)$"
)
_FREE_ROUTES = (
    r"GET .*/(models(/.+)?|api/(tags|ps|version)|health|props)/?"
    r"|POST .*[/:](count[-_]?[tT]okens|input_tokens|(de)?tokenize|api/show|v1/conversations)"
)
_CHANGES_THE_REPLY = (
    r"anthropic-(beta|version)|openai-beta|x-amzn-bedrock-.*|x-goog-upload-(command|offset)|range"
)
_CREDENTIAL = r"(?i)(.*[-_])?(api)?(key|sig|signature|code|secret|password)|(access_|auth_)?token|x-amz-.*"
# Response headers that describe one connection, the provider's network or the user's account.
_NOT_KEPT = (
    r"connection|keep-alive|transfer-encoding|content-(length|encoding|md5)|date|server|server-timing|via|vary"
    r"|alt-svc|cf-.*|access-control-.*|.*-(security|options|protection|policy)|x-should-retry"
    r"|.*(cookie|auth|secret|api-?key|organization|project|account|workspace).*"
)
_FREE = Completion("", input_tokens=0, output_tokens=0, cost_usd=0, cost_origin="priced")


class ModelAddresses:
    """The providers' hosts, and everything under these base URLs."""

    def __init__(self, bases: Iterable[str]) -> None:
        self._bases = set(map(_place, bases))

    def add(self, base: str) -> bool:
        """Whether it is new."""
        known = len(self._bases)
        self._bases.add(_place(base))
        return len(self._bases) > known

    def has(self, url: str, user_agent: str = "") -> bool:
        parts, place = urlsplit(url), _place(url)
        return bool(
            is_provider_host(parts.hostname)
            or any(place.startswith(base) for base in self._bases)
            or re.search(_CLIENTS, user_agent)
            or re.search(_MODEL_ROUTES, parts.path)
        )


def _place(url: str) -> str:
    return f"{address_of(url)}{urlsplit(url).path.rstrip('/')}/"


def app_call(method: str, url: str, headers: Mapping[str, str], content: bytes) -> AppCall:
    """Its `body` is its JSON object or its form's fields. Anything else is told apart by a digest."""
    data = content
    if headers.get("content-encoding") == "gzip":
        with suppress(OSError, EOFError, BadCompression):
            data = gzip.decompress(content)
    boundary = re.search(r'multipart/form-data.*boundary="?([^";]+)', headers.get("content-type", ""))
    body = _form(data, boundary[1]) if boundary else load(data)
    variant = {name: value for name, value in headers.items() if re.fullmatch(_CHANGES_THE_REPLY, name)}
    if betas := variant.get("anthropic-beta"):  # clients join them from a set
        variant["anthropic-beta"] = ",".join(sorted(betas.replace(",", " ").split()))
    query = parse_qsl(urlsplit(url).query, keep_blank_values=True)
    if query := sorted(pair for pair in query if not re.fullmatch(_CREDENTIAL, pair[0])):
        variant["query"] = urlencode(query)
    if not isinstance(body, dict):
        body, variant = {}, variant | ({"content": _digest(data)} if data else {})
    return AppCall(url, headers, body, method=method, content=content, variant=variant)


def _form(data: bytes, boundary: str) -> Json:
    """Without the boundary and the names of files, which may be new each time."""
    fields: dict[str, list[str]] = {}
    for part in (b"\r\n" + data).split(b"\r\n--" + boundary.encode(errors="replace"))[1:-1]:
        head, _, value = part.partition(b"\r\n\r\n")
        name = re.search(r'\bname="?([^";\r]*)', head.decode(errors="replace"))
        text = _digest(value) if b"filename" in head else value.decode(errors="replace")
        fields.setdefault(name[1] if name else "", []).append(text)
    return {name: values[0] if len(values) == 1 else values for name, values in fields.items()}


def _digest(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()


def protocol_for(call: AppCall) -> Protocol | None:
    return protocol_at(call.url, call.body) if call.method == "POST" else None


def is_free(call: AppCall) -> bool:
    """Lists of models, token counts and the like, which no provider bills."""
    return bool(re.fullmatch(_FREE_ROUTES, f"{call.method} {urlsplit(call.url).path}"))


def versioned_base(url: str) -> str:
    """The URL up to its version, as in `http://gpu:8000/v1`, or else up to its path."""
    parts = urlsplit(url)
    version = re.match(r".*?/v\d\w*(?=/|$)", parts.path)
    return public(parts._replace(path=version[0] if version else ""))


def request_of(
    call: AppCall, catalogue: Catalogue, environ: Mapping[str, str], sample: int, case: str
) -> Request:
    """The call with all that its recording is found by."""
    if protocol := protocol_for(call):
        route = protocol.route_of(call.url)
        call = replace(call, variant={**call.variant, "route": route}) if route else call
        return read_call(call, catalogue, environ, sample)
    url, base = urlsplit(call.url), versioned_base(call.url)
    path = public(url).removeprefix(base)
    path = re.sub(rf"^{VERTEX_PROJECT}|(?<=:)\d{{12}}(?=:)", "", unquote(path))  # and an AWS account
    named = re.search(r"/(?:deployments|models?)/([^/:]+)", path)
    model = as_text(call.body.get("model")) or (named[1] if named else "")
    variant = {**call.variant, "route": f"{call.method} {path}"}
    uploads = "content" in variant or "multipart" in call.headers.get("content-type", "")
    if call.method == "POST" and not (model or uploads):
        variant["case"] = case  # it may create a conversation or a thread, which cases must not share
    at_base = AppCall(base, call.headers, {"model": model or url.hostname})
    request = read_call(at_base, catalogue, environ, sample)
    unread = replace(request.model, name=request.model.name + UNREAD)  # so its chat keeps its own budget
    return replace(request, model=unread, app_call=replace(call, variant=variant))


class ExchangeReader(Reader):
    """Keeps the response whole. A lasting refusal of this one request is an answer too."""

    def __init__(self, request: Request, status: int, headers: Mapping[str, str], secrets: tuple[str, ...]):
        super().__init__(request, status, headers, secrets)
        self._content = bytearray()
        self._opaque = is_opaque(request)

    def feed(self, chunk: bytes) -> None:
        self._content += chunk
        if not (self._opaque and self._ok):
            super().feed(chunk)
        elif len(self._content) > MAX_STREAM_MB * 2**20:
            cause = f"sent a reply larger than the limit of {MAX_STREAM_MB} MB"
            raise fault("request", self._provider, cause, "leave the call out where HARNESS_EVAL is set")

    def result(self) -> Completion:
        try:
            reply = Completion("") if self._opaque and self._ok else super().result()
        except Fault as failure:
            if self._is_unknown_shape():
                reply = Completion("")
            elif self._request.model.from_app and self._is_answer(failure):
                reply = _FREE
            else:
                raise
        if self._opaque and self._request.app_call and is_free(self._request.app_call):
            reply = _FREE
        headers = {"content-type": "application/octet-stream"} | {
            name: value for name, value in self._headers.items() if not re.fullmatch(_NOT_KEPT, name)
        }
        reply = replace(reply, status=self._status, headers=tuple(headers.items()))
        with suppress(UnicodeError):
            if "eventstream" not in headers["content-type"]:  # whose checksums may happen to be UTF-8
                text = self._content.decode()
                is_open = self._streamed and not text.endswith(("\n\n", "\r\n\r\n", "\r\r"))
                return replace(reply, raw=text.rstrip() + "\n\n" if is_open and not self._opaque else text)
        return replace(reply, raw=base64.b64encode(self._content).decode(), raw_base64=True)

    def _is_unknown_shape(self) -> bool:
        """Whole JSON that the protocol finds nothing in. It was paid for, and the application may read it."""
        if isinstance(self._protocol, SendingProtocol) or self._partial.present or self._partial.error:
            return False
        return self._ok and not self._in_pieces and bool(load(bytes(self._content)))

    def _is_answer(self, failure: Fault) -> bool:
        if self._opaque and (300 <= self._status < 400 or self._status in (404, 405, 410)):
            return True
        return failure.kind == "request" and 400 <= self._status < 500


def response_to(call: AppCall, reply: Completion) -> tuple[int, dict[str, str], bytes]:
    """What the application gets. A reply of format 2, or in another protocol, has no headers."""
    if not reply.headers or (not reply.raw and (reply.text or reply.tool_calls)):
        kind, body = write_reply(call, reply)
        return 200, dict(reply.headers) | {"content-type": kind}, body
    body = base64.b64decode(reply.raw) if reply.raw_base64 else reply.raw.encode(errors="replace")
    return reply.status, dict(reply.headers), body

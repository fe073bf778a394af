"""What a wire protocol is, and the registry of them. Their routes together are the one route table."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

from harness._core.parts import ToolCall
from harness._core.registry import Registry
from harness._core.types import Completion, Json, Model, Provider, Request
from harness._protocols.app_requests import AppRequest
from harness._protocols.wire import (
    Block,
    Body,
    CostOrigin,
    PartialReply,
    Units,
    as_call,
    as_count,
    as_object,
    as_text,
    dig,
    load,
    objects,
)

VERTEX_PROJECT = r"(/projects/[^/]+/locations/[^/]+)?"


class Protocol:
    """Reads an application's calls in one wire format, so that they can be shown, priced and capped.

    A subclass gives `name`, `path`, `read` and `usage`. The rest has defaults.
    """

    name: str
    path: str  # the end of a call's URL. Recordings are keyed by it, so it must not change
    route = ""  # a pattern for the end of the URL, where that varies. Its group `model` names the model
    input_fields: tuple[str, ...] = ("messages",)  # a call's body has one of these
    limit_fields: tuple[str, ...] = ("max_tokens",)  # where the body limits the reply; dots go into objects
    needs_model = True  # an application's own service may have the same path, but it names no model
    generates = True  # False where the same input gives the same output, as for embeddings
    local_server = ""  # the provider that this protocol means on the user's own machine
    hides_cut_replies = False  # a reply that reached the limit may not say so

    def match(self, path: str) -> re.Match[str] | None:
        return re.search(f"(?:{self.route or re.escape(self.path)})$", path.rstrip("/"))

    def base_url(self, url: str) -> str:
        """The URL up to this protocol's route, without a user, a password or a query."""
        parts = urlsplit(url)
        path = parts.path[: found.start()] if (found := self.match(parts.path)) else parts.path
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"

    def route_of(self, url: str) -> str:
        """What the route adds to the body's question: a model and a verb, with no project or account."""
        found = self.match(urlsplit(url).path)
        if not found or "model" not in found.groupdict():
            return ""
        return self.model_of(url, {}) + found.string[found.end("model") :]

    def model_of(self, url: str, body: Body) -> str:
        path = urlsplit(url).path
        if (found := self.match(path)) and (name := found.groupdict().get("model")):
            return unquote(name).rpartition("/")[2]  # an ARN starts with the account
        azure = re.search("/deployments/([^/]+)", path)
        return as_text(body.get("model")) or (azure[1] if azure else "")

    def as_chat(self, body: Body) -> Body:
        """The request's messages and tools in OpenAI's or Anthropic's shape."""
        return body

    def token_limit(self, body: Body) -> int | None:
        limits = (as_count(dig(dict(body), name)) for name in reversed(self.limit_fields))
        return next(filter(None, limits), None)

    def with_limit(self, body: Body, tokens: int, model: Model) -> Json:
        outer, _, inner = self.limit_fields[0].partition(".")
        return {**body, outer: as_object(body.get(outer)) | {inner: tokens} if inner else tokens}

    def with_usage_asked(self, body: Body, provider: Provider) -> Json | None:
        """For a call that would get no usage, and so no price: its body with usage asked for."""
        return None

    def for_request(self, request: Request) -> "Protocol":
        return self

    def events(self, content: bytes) -> Iterator[Any]:
        """The JSON objects in a response that is not server-sent events. Anything else means garbled."""
        whole = load(content)
        if whole is None:
            yield from (load(line) for line in content.splitlines() if line.strip())
        else:
            yield from objects(whole) or [whole]

    def read(self, partial: PartialReply, body: Json) -> None:
        """Add a whole body, or one event of a stream, to the reply."""

    def calls(self, partial: PartialReply) -> tuple[list[ToolCall], Json]:
        """The tool calls, and what the provider wants back unchanged with their results."""
        blocks = map(Block.whole, partial.blocks)
        return [as_call(one.get("id"), one.get("name"), one.get("arguments")) for one in blocks], {}

    def usage(self, partial: PartialReply) -> Units:
        """Input includes cache reads and writes, and output includes reasoning."""
        return {}

    def steps(self, partial: PartialReply) -> list[tuple[str, Units]]:
        """For a reply that took several steps at the server: the model and usage of each."""
        return []

    def bill(self, partial: PartialReply) -> tuple[float | None, CostOrigin]:
        """The cost in USD, where the reply states it."""
        return None, "unknown"


class SendingProtocol(Protocol, ABC):
    """One in which the harness can also ask a model, and answer an application in another model's place."""

    short_name: str  # for `protocol:` in the catalogue
    max_temperature: float = 2
    adds_v1 = False  # its clients add /v1 to a base URL

    def preferred_at(self, provider: Provider) -> bool:
        """Whether an application's call stays in this protocol there, though it is not the usual one."""
        return False

    @abstractmethod
    def headers(self, request: Request, key: str | None) -> dict[str, str]: ...

    @abstractmethod
    def build(self, request: Request, *, stream: bool) -> Json: ...

    def fitted(self, body: Json, model: Model) -> Json:
        """An application's body in this protocol, as another provider takes it."""
        return body

    @abstractmethod
    def settings_from(self, asked: AppRequest) -> Json:
        """The tool choice, stop words and JSON mode of a call in another protocol. Empty ones are dropped."""

    @abstractmethod
    def write_reply(self, head: Json, asked: Body, reply: Completion) -> Json:
        """Always the same for the same reply, since the application may send parts of it back."""

    @abstractmethod
    def write_events(self, body: Json, asked: Body) -> Iterator[str]:
        """That body as a stream."""


# Where two routes fit a call, the one registered first reads it.
_BUILT_IN = "openai_chat openai_responses anthropic_messages openai_others gemini bedrock ollama cohere"
PROTOCOLS = Registry[Protocol]("protocols", *(f"harness._protocols.{name}" for name in _BUILT_IN.split()))
_Class = TypeVar("_Class", bound=type[Protocol])


def register_protocol(cls: _Class) -> _Class:
    PROTOCOLS.add(cls.name, cls())
    return cls


@register_protocol
class Opaque(Protocol):
    """For an exchange that no protocol reads. It is recorded as it is, and its cost is unknown."""

    name, path, route = "opaque", "", "(?!)"
    limit_fields = ()


def sending_protocols() -> list[SendingProtocol]:
    return [one for one in PROTOCOLS.values() if isinstance(one, SendingProtocol)]


def protocol_at(url: str, body: Any = None) -> Protocol | None:
    """The protocol with this route. Given the JSON body too, only if that makes it a call to a model."""
    path = urlsplit(url).path
    for protocol in PROTOCOLS.values():
        if protocol.match(path) and (body is None or _is_call(protocol, url, as_object(body))):
            return protocol
    return None


def _is_call(protocol: Protocol, url: str, body: Json) -> bool:
    named = not protocol.needs_model or "model" in body or protocol.model_of(url, body) or "/models/" in url
    return bool(named) and not body.keys().isdisjoint(protocol.input_fields)


def protocol_of(request: Request) -> Protocol:
    return PROTOCOLS[request.model.provider.protocol].for_request(request)


def is_opaque(request: Request) -> bool:
    return isinstance(protocol_of(request), Opaque)


def sender_of(request: Request) -> SendingProtocol:
    protocol = protocol_of(request)
    assert isinstance(protocol, SendingProtocol)  # the catalogue takes no other
    return protocol


def body_of(request: Request, *, stream: bool = False) -> Json:
    """An application's call keeps its own body, which says whether it is streamed."""
    return (
        dict(request.app_call.body) if request.app_call else sender_of(request).build(request, stream=stream)
    )

"""What a message can hold besides text: images, tools and calls to them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

_CREDENTIALS = ("api_key", "x-api-key", "authorization", "authorization_token", "authentication")


@dataclass(frozen=True, slots=True)
class ImagePart:
    digest: str  # SHA-256 of the bytes
    media_type: str
    width: int  # 0 where it is not known, as for an image that an application sends by URL
    height: int
    path: str = field(default="", compare=False)  # where the bytes are
    data: bytes = field(default=b"", compare=False, repr=False)  # the bytes, for an image with no file


@dataclass(frozen=True, slots=True)
class ToolSpec:
    """A tool as the model is told of it."""

    name: str
    description: str
    parameters: str  # a JSON Schema, as JSON text so that a request can be hashed


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A call as the model wrote it."""

    id: str
    name: str
    arguments: str  # meant to be a JSON object, but kept as sent


@dataclass(frozen=True, slots=True)
class Call:
    """A tool call as a criterion sees it."""

    name: str
    arguments: Mapping[str, Any]  # empty where they could not be parsed
    result: Any = None  # None where the tool was not run, or its result was not seen
    problem: str = ""  # the model's mistake: an unknown tool, or arguments that do not parse or fit
    step: int = 0  # which model call of the turn made it, from 0; parallel calls share a step


@dataclass(frozen=True, slots=True)
class AppCall:
    """An HTTP request to a model, as an application made it."""

    url: str = field(repr=False)  # it and the headers may hold the application's key
    headers: Mapping[str, str] = field(repr=False)  # names in lower case
    body: Mapping[str, Any]
    occurrence: int = 0  # how often the same case made this same call before
    method: str = "POST"
    content: bytes | None = field(default=None, repr=False)  # the bytes to send; with None, `body` as JSON
    # What else tells it from other calls to its endpoint, such as the path or a header. Holds no key.
    variant: Mapping[str, str] = field(default_factory=dict)

    @property
    def signed(self) -> bool:
        """Whether a signature covers its bytes and headers, so that nothing in it may change."""
        signature = self.headers.get("authorization", "") + self.url.partition("?")[2]
        return "signature" in self.headers or "signature=" in signature.casefold()

    def with_body(self, body: Mapping[str, Any]) -> "AppCall":
        return replace(self, body=body, content=None)

    @property
    def stored_body(self) -> Mapping[str, Any]:
        """Without the credentials that some calls carry in the body, as for an MCP server."""

        def kept(value: Any) -> Any:
            if isinstance(value, Mapping):
                return {name: kept(each) for name, each in value.items() if name.lower() not in _CREDENTIALS}
            return [*map(kept, value)] if isinstance(value, list) else value

        return {
            name: each if name in ("messages", "input") else kept(each)
            for name, each in self.body.items()
            if name not in _CREDENTIALS
        }

"""What the protocols share: reading JSON of any shape, and the partial of a reply."""

import json
from dataclasses import dataclass, field
from typing import Any, Protocol

from harness._core.types import Completion, Json, Request


@dataclass(slots=True)
class PartialReply:
    """A reply as far as it has arrived: from one body, or from the events of a stream."""

    text: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    usage: Json = field(default_factory=dict)
    finish: str = ""  # in the provider's own words
    model: str = ""
    refused: bool = False
    error: Json | None = None  # the body or event that reported one
    ended: bool = False  # the stream's closing event was seen

    def add(self, *, text: Any = None, reasoning: Any = None) -> None:
        if as_text(text):
            self.text.append(text)
        if as_text(reasoning):
            self.reasoning.append(reasoning)

    def count(self, usage: Any) -> None:
        """Counts in a stream are running totals, so a later one replaces an earlier one."""
        self.usage.update((key, value) for key, value in as_object(usage).items() if value is not None)


class Wire(Protocol):
    """What the module of a protocol offers."""

    PATH: str

    def headers(self, request: Request, key: str | None) -> dict[str, str]: ...
    def build(self, request: Request, *, stream: bool) -> Json: ...
    def read(self, partial: PartialReply, body: Json) -> None: ...
    def usage(self, counts: Json) -> Completion: ...


def load(data: bytes) -> Any:
    """The JSON value, or None where there is none."""
    try:
        return json.loads(data.decode("utf-8-sig", errors="replace"), strict=False)
    except (ValueError, RecursionError):
        return None


def as_object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def as_amount(value: Any) -> float | None:
    """A number from 0 up, also in quotes. Anything else is unknown."""
    if isinstance(value, bool):
        return None
    try:
        amount = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return amount if 0 <= amount < 1e15 else None


def as_count(value: Any) -> int | None:
    amount = as_amount(value)
    return None if amount is None else int(amount)


def plain_messages(request: Request) -> list[Json]:
    return [{"role": role, "content": content} for role, content, *_ in request.messages]


def cached_messages(request: Request) -> list[Json]:
    """The messages, with what other requests share marked for Anthropic's cache. The text is the same."""
    messages = plain_messages(request)
    if not request.shared_prefix:
        return messages
    for message in messages:
        text = message["content"]
        if message["role"] == "system" and text.strip():
            message["content"] = [_cached(text)]
            continue
        shared, gap, _ = text.rstrip().rpartition("\n\n")
        if message["role"] == "user" and shared.strip():  # a blank block would be refused
            message["content"] = [_cached(shared + gap), {"type": "text", "text": text[len(shared + gap) :]}]
        if message["role"] != "system":
            break
    return messages


def _cached(text: str) -> Json:
    return {"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}

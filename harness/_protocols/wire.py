"""What the protocols share: reading JSON of any shape, a reply as it arrives, and the parts of a request."""

import base64
import hashlib
import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NoReturn

from harness._core.errors import Fault
from harness._core.parts import ImagePart, ToolCall
from harness._core.text import one_line
from harness._core.types import Json, Message, Request

CostOrigin = Literal["billed", "priced", "unknown"]
Body = Mapping[str, Any]
Units = dict[str, int]  # what is billed, by the names in genai-prices: input_tokens, web_searches and so on

CAPS = ("max_completion_tokens", "max_output_tokens", "max_tokens")  # the names of the cap on a reply
# The call ids that a provider takes back. Other servers get back what they gave.
_CALL_IDS = {"openai": r".{1,40}", "anthropic": r"[A-Za-z0-9_-]+", "mistral": r"[A-Za-z0-9]{9}"}


@dataclass(slots=True)
class Block:
    """A JSON object whose text fields may arrive in pieces."""

    fields: Json = field(default_factory=dict)
    pieces: dict[str, list[str]] = field(default_factory=dict)
    done: bool = False  # the stream has sent it whole

    def extend(self, name: str, piece: Any) -> None:
        if isinstance(piece, str):
            self.pieces.setdefault(name, []).append(piece)

    def whole(self) -> Json:
        joined = {name: as_text(self.fields.get(name)) + "".join(rest) for name, rest in self.pieces.items()}
        return self.fields | joined


@dataclass(slots=True)
class PartialReply:
    """A reply as far as it has arrived: from one body, or from the events of a stream."""

    text: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)  # chat's calls, Anthropic's blocks, Responses' items
    by_index: dict[int | None, Block] = field(default_factory=dict)  # the latest at each index of a stream
    echo: Block = field(default_factory=Block)  # fields of a chat message that must be sent back
    details: list[Block] = field(default_factory=list)  # its `reasoning_details`
    usage: Json = field(default_factory=dict)
    tier: dict[str, str] = field(default_factory=dict)  # that has its own prices, as in {"speed": "fast"}
    headers: Mapping[str, str] = field(default_factory=dict)  # of the response
    finish: str = ""  # in the provider's own words
    model: str = ""
    present: bool = False  # there is a reply in the body, even if an empty one
    refused: bool = False
    error: Json | None = None  # the body or event that reported one
    ended: bool = False  # the stream's closing event was seen

    def add(self, *, text: Any = None, reasoning: Any = None) -> None:
        if as_text(text):
            self.text.append(text)
        if as_text(reasoning):
            self.reasoning.append(reasoning)

    def start(self, index: Any, fields: Json) -> Block:
        self.by_index[as_count(index)] = block = Block(dict(fields))
        self.blocks.append(block)
        return block

    def count(self, usage: Any) -> None:
        """Counts in a stream are running totals, so a later one replaces an earlier one."""
        self.usage.update((key, value) for key, value in as_object(usage).items() if value is not None)

    def note_tier(self, fields: Body) -> None:
        self.tier |= tier_of(fields)


def tier_of(fields: Body) -> dict[str, str]:
    named = {name: as_text(fields.get(name)).casefold() for name in ("service_tier", "speed")}
    return {name: tier for name, tier in named.items() if tier not in ("", "auto", "default", "standard")}


def units(**counts: Any) -> Units:
    """Those that are numbers."""
    return {name: count for name, value in counts.items() if (count := as_count(value)) is not None}


def sse_event(kind: str, **fields: Any) -> str:
    return f"event: {kind}\ndata: {dump({'type': kind} | fields)}\n\n"


def load(data: bytes | str) -> Any:
    """The JSON value, or None where there is none."""
    try:
        text = data if isinstance(data, str) else data.decode("utf-8-sig", errors="replace")
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None


def dump(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def as_object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def as_result(value: Any) -> str:
    """Text as it is, and any other value as JSON."""
    return value if isinstance(value, str) else dump(value)


def dig(value: Any, path: str) -> Any:
    """The value at a path such as `options.num_predict`, or None."""
    for name in path.split("."):
        value = as_object(value).get(name)
    return value


def objects(value: Any) -> list[Json]:
    return [one for one in as_list(value) if isinstance(one, dict)]


def as_amount(value: Any) -> float | None:
    """A number from 0 up, also in quotes. Anything else is unknown."""
    if value is None or isinstance(value, bool):
        return None
    try:
        amount = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return amount if 0 <= amount < 1e15 else None


def as_count(value: Any) -> int | None:
    amount = as_amount(value)
    return None if amount is None else int(amount)


def as_call(id_: Any, name: Any, arguments: Any) -> ToolCall:
    """Arguments come as JSON text, as a JSON value, or not at all."""
    text = arguments if isinstance(arguments, str) else "" if arguments is None else dump(arguments)
    return ToolCall(str(id_) if isinstance(id_, str | int) else "", as_text(name), text)


def made_id(seed: str) -> str:
    """A call id that every provider takes: Mistral wants exactly nine letters or digits."""
    return hashlib.sha256(seed.encode(errors="replace")).hexdigest()[:9]


def id_for(call: ToolCall, earlier: int) -> str:
    """For a call that came with no id. It is the same when the application sends the call back."""
    return made_id(f"{earlier} {call.name} {json.dumps(load(call.arguments) or {}, sort_keys=True)}")


def object_text(arguments: str) -> str:
    """Arguments as a JSON object, since many servers refuse a history that holds anything else."""

    def refuse(constant: str) -> NoReturn:
        raise ValueError(constant)

    try:
        if isinstance(json.loads(arguments, parse_constant=refuse), dict):
            return arguments
    except (ValueError, RecursionError):
        pass
    return dump({"invalid_json": arguments} if arguments.strip() else {})


def sendable(request: Request) -> Iterator[Message]:
    """The messages, with each call's id, name and arguments in a form that the provider takes back."""
    pattern = _CALL_IDS.get(request.model.provider.name, ".+")

    def valid_id(id_: str) -> str:
        return id_ if re.fullmatch(pattern, id_) else made_id(id_)

    def valid_name(name: str) -> str:
        known = any(tool.name == name for tool in request.tools)
        return name if known else re.sub(r"[^A-Za-z0-9_-]", "_", name[:64]) or "unknown"

    for message in request.messages:
        if message.role == "tool":
            yield message._replace(call_id=valid_id(message.call_id))
        elif message.calls:
            calls = (
                ToolCall(valid_id(c.id), valid_name(c.name), object_text(c.arguments)) for c in message.calls
            )
            yield message._replace(calls=tuple(calls))
        else:
            yield message


def echo_of(message: Message) -> Json:
    """Each protocol has its own keys in it, so an echo from another protocol is passed over."""
    return as_object(load(message.echo)) if message.echo else {}


def with_calls(blocks: Any, kind: str, calls: list[Json]) -> list[Json]:
    """The echoed blocks with these calls written over those of this kind, or none if they do not pair."""
    echoed = [dict(as_object(block)) for block in as_list(blocks)]
    places = [block for block in echoed if block.get("type") == kind]
    if len(places) != len(calls):
        return []
    for block, call in zip(places, calls, strict=True):
        block.update(call)
    return echoed


def content_of(message: Message, image: Callable[[ImagePart], Json], text: str = "text") -> str | list[Json]:
    """The text, or with images a list of parts. Providers refuse a part whose text is blank."""
    if not message.parts:
        return message.content
    return [
        {"type": text, "text": part} if isinstance(part, str) else image(part)
        for part in message.parts
        if not isinstance(part, str) or part.strip()
    ]


def image_url(image: ImagePart) -> str:
    """A data URL, or the address that an application gave."""
    if not image.data and image.path.startswith(("http://", "https://")):
        return image.path
    try:
        data = image.data or Path(image.path).read_bytes()
    except OSError as error:
        raise Fault(
            "request", one_line(f"the image {image.path} cannot be read ({error.strerror}); restore it")
        ) from None
    if not image.data and hashlib.sha256(data).hexdigest() != image.digest:
        # The reply would be recorded under the digest of an image that the model never saw.
        raise Fault("request", one_line(f"the image {image.path} changed during the run; run again"))
    return f"data:{image.media_type};base64,{base64.b64encode(data).decode()}"


def mark_for_cache(messages: list[Json]) -> None:
    """Mark what other requests share for Anthropic's cache. The text stays the same."""
    for message in messages:
        text = as_text(message["content"])
        if message["role"] == "system" and text.strip():
            message["content"] = [_cached(text)]
            continue
        shared, gap, _ = text.rstrip().rpartition("\n\n")
        if message["role"] == "user" and shared.strip():  # a blank block would be refused
            message["content"] = [_cached(shared + gap), {"type": "text", "text": text[len(shared + gap) :]}]
        if message["role"] != "system":
            break


def _cached(text: str) -> Json:
    return {"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}

"""Reads the conversation out of an application's request, in any of the protocols and in any state."""

import base64
import hashlib
import io
import re
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from harness._core.parts import ImagePart, ToolCall, ToolSpec
from harness._core.text import encodable
from harness._core.types import Json, Message
from harness._protocols.wire import (
    as_call,
    as_count,
    as_list,
    as_object,
    as_text,
    dig,
    dump,
    id_for,
    objects,
    tier_of,
)

_ROLES = {"developer": "system", "function": "tool"}
_THOUGHTS = ("thinking", "redacted_thinking", "reasoning")  # only the model that wrote them can read them
_KEPT_AT_THE_PROVIDER = ("previous_response_id", "conversation", "prompt")
# The tools that an application runs itself. The provider runs any other, and bills what it reads.
_OWN_TOOLS = r"function|custom|namespace|apply_patch|local_shell|(bash|text_editor|memory|computer)(_.*)?"
_SERVER_TOOL_FIELDS = ("mcp_servers", "web_search_options", "search_parameters")
_FILES = ("document", "document_url", "file", "input_file", "item_reference", "video_url")
_ENCODED = r"[A-Za-z0-9+/=_-]{200,}"
_MOST_PER_PAGE = 8000  # tokens for a page of a PDF, which is read both as text and as an image


class AppRequest:
    """The protocols' shapes do not clash, so one reader serves them all."""

    def __init__(self, body: Mapping[str, Any]) -> None:
        self.choices = as_count(body.get("n")) or 1
        self.tier = tier_of(body)
        self.server_tools = any(body.get(name) is not None for name in _SERVER_TOOL_FIELDS)
        self.server_tools |= any(one.get("id") == "web" for one in objects(body.get("plugins")))
        self.unseen_tokens = 0  # the most input beyond `messages`: files and encrypted text
        self.stored: list[str] = []  # input of any size, such as a file at the provider, by its id
        for value in filter(None, map(body.get, _KEPT_AT_THE_PROVIDER)):
            self._add_stored(value)
        self._unanswered: list[ToolCall] = []  # calls that came with no id
        self._call_count = 0
        # What the parts cannot carry into another protocol.
        self.lost = [key for key in (*_KEPT_AT_THE_PROVIDER, "functions") if body.get(key)]
        self.lost += ["n"] if self.choices > 1 else []
        self.messages: list[Message] = []
        if system := body.get("system") or body.get("instructions"):
            self._add("system", system)
        items = body.get("messages", body.get("input"))
        for item in items if isinstance(items, list) else [items] if items else []:
            self._read_item(item)
        tools = [*as_list(body.get("tools")), *as_list(body.get("functions"))]
        self.tools = tuple(self._tool(as_object(tool)) for tool in tools)
        wanted = as_object(
            body.get("response_format")
            or as_object(body.get("text") or body.get("output_config")).get("format")
            or body.get("output_format")
        )
        schema = as_object(as_object(wanted.get("json_schema") or wanted).get("schema"))
        self.output_schema = encodable(dump(schema)) if schema else ""
        self.json_mode = wanted.get("type") == "json_object"
        stop = body.get("stop") or body.get("stop_sequences")
        self.stop = as_list(stop) or ([stop] if stop else [])
        self.tool_choice = _tool_choice(body.get("tool_choice"))

    def _tool(self, tool: Json) -> ToolSpec:
        function = as_object(tool.get("function")) or tool
        schema = as_object(function.get("parameters") or function.get("input_schema"))
        name = as_text(function.get("name") or tool.get("type"))
        if not schema and tool.get("type") not in (None, "function"):
            self.lost.append(f"the tool {name}")
            self.server_tools |= not re.fullmatch(_OWN_TOOLS, as_text(tool["type"]))
        return ToolSpec(*map(encodable, (name, as_text(function.get("description")), dump(schema))))

    def _read_item(self, item: Any) -> None:
        kind = as_object(item).get("type")
        if not isinstance(item, dict):
            self._add("user", item)
        elif kind == "function_call":
            call = self._call(item.get("call_id"), item.get("name"), item.get("arguments"))
            last = self.messages[-1] if self.messages else None
            turn = self.messages.pop() if last and last.role == "assistant" else Message("assistant", "")
            self.messages.append(turn._replace(calls=(*turn.calls, call)))
        elif kind == "function_call_output":
            self._add("tool", item.get("output"), call_id=item.get("call_id"))
        elif "role" in item:
            self._read_message(item)
        elif kind in _THOUGHTS:
            self.unseen_tokens += len(dump(item))
        else:
            self._add("user", [item])

    def _read_message(self, message: Json) -> None:
        role, content = as_text(message["role"]) or "user", message.get("content")
        calls = []
        for call in map(as_object, as_list(message.get("tool_calls"))):
            function = as_object(call.get("function"))
            calls.append(self._call(call.get("id"), function.get("name"), function.get("arguments")))
        rest = []
        for part in content if isinstance(content, list) else [content]:
            block = as_object(part)
            if block.get("type") == "tool_use":
                calls.append(self._call(block.get("id"), block.get("name"), block.get("input")))
            elif block.get("type") == "tool_result":
                id_ = block.get("tool_use_id") or self._answered(block.get("name"))
                self._add("tool", block.get("content"), id_, bool(block.get("is_error")))
            else:
                rest.append(part)
        if rest or calls:
            answered = self._answered(message.get("name")) if role == "tool" else ""
            self._add(_ROLES.get(role, role), rest, message.get("tool_call_id") or answered)
            self.messages[-1] = self.messages[-1]._replace(calls=tuple(calls))

    def _call(self, id_: Any, name: Any, arguments: Any) -> ToolCall:
        call = as_call(id_, name, arguments)
        call = ToolCall(encodable(call.id), encodable(call.name), encodable(call.arguments) or "{}")
        if not call.id:
            self._unanswered.append(call := replace(call, id=id_for(call, self._call_count)))
        self._call_count += 1
        return call

    def _answered(self, name: Any) -> str:
        """Without ids, a result belongs to the first open call, by the tool's name if it gives one."""
        for index, call in enumerate(self._unanswered):
            if not name or name == call.name:
                return self._unanswered.pop(index).id
        return ""

    def _add(self, role: str, content: Any, call_id: Any = "", is_error: bool = False) -> None:
        found = map(self._part, content if isinstance(content, list) else [content])
        parts = tuple(encodable(part) if isinstance(part, str) else part for part in found if part)
        texts = [part for part in parts if isinstance(part, str)]
        shown = parts if len(texts) < len(parts) else ()
        call_id = encodable(as_text(call_id))
        self.messages.append(
            Message(encodable(role), "\n".join(texts), shown, call_id=call_id, is_error=is_error)
        )

    def _part(self, part: Any) -> str | ImagePart:
        if not isinstance(part, dict):
            return part if isinstance(part, str) else "" if part is None else dump(part)
        kind = part.get("type")
        if kind in _THOUGHTS:
            self.unseen_tokens += len(dump(part))
            return ""
        if kind in ("text", "input_text", "output_text", "refusal"):
            return as_text(part.get("text") or part.get("refusal"))
        if kind in ("image", "image_url", "input_image"):
            image = _image(part)
            self.lost += [] if image.data or image.path else ["an image stored at the provider"]
            return image
        self.lost.append(f"a part of type {kind}")
        if (tokens := _most_unseen(part)) is None:
            self._add_stored(part)
        self.unseen_tokens += tokens or 0
        return re.sub(_ENCODED, "[data]", dump(part))

    def _add_stored(self, value: Any) -> None:
        """A prompt template's variables are input too, and may name files."""
        fields = as_object(value)
        ids = (value, fields.get("id"), *(dig(fields, f"{at}file_id") for at in ("", "file.", "source.")))
        whole = hashlib.sha256(dump(value).encode(errors="replace")).hexdigest()
        self.stored.append(next((one for one in ids if one and isinstance(one, str)), whole))
        for variable in as_object(fields.get("variables")).values():
            self.unseen_tokens += len(dump(variable))
            self._part(variable)


def _tool_choice(choice: Any) -> tuple[str, str]:
    """auto, none or required; or `tool`, with its name."""
    fields = as_object(choice)
    if name := as_text((as_object(fields.get("function")) or fields).get("name")):
        return "tool", name
    mode = as_text(fields.get("mode") or fields.get("type") or choice)
    return {"any": "required", "required": "required", "none": "none"}.get(mode, "auto"), ""


def _most_unseen(part: Json) -> int | None:
    """The tokens in a part's encoded data. None where nothing bounds them, as for a file given by its id."""
    blobs = re.findall(_ENCODED, text := dump(part))
    if part.get("type") in _FILES and not blobs and dig(part, "source.type") not in ("text", "content"):
        return 0 if dig(part, "source.data") else None
    is_recording = re.search("audio|video", re.sub(_ENCODED, "", text))
    sizes = [
        most_in_pdf(_decoded(blob)) if blob.startswith("JVBER") else len(blob) // (20 if is_recording else 1)
        for blob in blobs
    ]
    return None if None in sizes else sum(filter(None, sizes))


def most_in_pdf(data: bytes) -> int | None:
    with suppress(zlib.error):
        packed = re.findall(rb"(?s)/ObjStm.*?stream\r?\n(.*?)endstream", data)  # pages may be listed in these
        listed = b"".join([data, *(zlib.decompressobj().decompress(one, 2**24) for one in packed)])
        if pages := len(re.findall(rb"/Type\s*/Page\b", listed)):
            return pages * _MOST_PER_PAGE + len(data) // 4
    return None


def _decoded(encoded: str) -> bytes:
    """In either alphabet of base64, since Google's clients use the one for URLs."""
    try:
        return base64.urlsafe_b64decode(encoded + "==")
    except ValueError:
        return b""


def _image(part: Json) -> ImagePart:
    source = as_object(part.get("source") or part.get("image_url"))
    url = as_text(source.get("url") or part.get("image_url"))
    media_type, encoded = as_text(source.get("media_type")), as_text(source.get("data"))
    if url.startswith("data:"):
        head, _, encoded = url.removeprefix("data:").partition(",")
        media_type = head.partition(";")[0]
    data = _decoded(encoded)
    digest = hashlib.sha256(data or dump(part).encode(errors="replace")).hexdigest()
    address = encodable(url) if url.startswith(("http://", "https://")) else ""
    return ImagePart(digest, encodable(media_type), *_size(data), path=address, data=data)


def _size(data: bytes) -> tuple[int, int]:
    from PIL import Image

    try:
        return Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "WEBP", "GIF")).size
    except (OSError, ValueError, Image.DecompressionBombError):
        return 0, 0

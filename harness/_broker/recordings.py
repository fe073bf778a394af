"""The store of replies: append-only JSON Lines, a folder a model, 16 files by the key's first digit."""

import json
import os
import re
import sys
import threading
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import fields
from datetime import UTC, datetime
from pathlib import Path

from harness._broker.recording_key import beyond_text, digest, settings_of
from harness._config.project import bundle
from harness._core.errors import UsageError
from harness._core.files import write_text
from harness._core.parts import ImagePart, ToolCall
from harness._core.records import plain
from harness._core.text import clip, encodable, json_line, one_line
from harness._core.types import Completion, Json, Model, Request

FORMAT = 2
_KEY_VARIABLES = "key_variables.jsonl"
_IN_MESSAGES = ("model", "messages", "input", "system", "instructions", "tools")  # of an application's call
_KEPT_CHARACTERS = 2000  # of each message; the key covers all of it
_IMAGE_KINDS = ("png", "jpeg", "webp", "gif", "bin")
_INDEXED = 8
_START = b'{"recording": "'
_REPLY_FIELDS = tuple(field.name for field in fields(Completion))
_REPEATED = ("finish_reason", "served_model", "cost_origin")
# These and None are not written.
_UNSET = {"tool_calls": (), "echo": "", "raw": "", "batch": False, "source": "model"}
_UNSET |= {"raw_base64": False, "status": 200, "headers": ()}


def model_folder(root: Path, model: Model) -> Path:
    return root / model_slug(model.id)


def model_slug(name: str) -> str:
    # Names that collapse to one folder do no harm, since the key tells their recordings apart.
    return re.sub(r"[^a-z0-9._-]+", "_", name.casefold())[:80].strip("._") or "model"


class Recordings:
    def __init__(self, root: Path, *, bundled: bool = False) -> None:
        """With `bundled`, the shipped recordings serve where the project has none. They are only read."""
        self.root = root
        shipped = bundle() / "fixtures" / "recordings"
        self._shipped = Recordings(shipped) if bundled and root != shipped else None
        self._files: dict[tuple[str, str], _File] = {}
        self._by_case: dict[str, dict[str, list[Json]]] = {}
        self._lock = threading.Lock()

    def get(self, model: Model, key: str, up_to_format: int = FORMAT, since: str = "") -> list[Completion]:
        """The newest first, whatever the order of lines. A refresh or a git merge leaves several."""
        with self._lock:
            records = self._file(model, key).records(key)
        if not records and self._shipped and model.provider.name == "llama-server":
            return self._shipped.get(model, key, up_to_format, since)
        if len(records) > 1:
            records.sort(key=lambda one: (one["at"], json.dumps(one)), reverse=True)
        # Format 1 kept no tool calls, so such a reply with no text has lost all that it said.
        replies = (
            _reply(one["reply"]) for one in records if one["format"] <= up_to_format and one["at"] >= since
        )
        return [one for one in replies if one.text or one.tool_calls or one.finish_reason != "tool_calls"]

    def put(self, key: str, request: Request, case: str, reply: Completion) -> None:
        record = {
            "recording": key,
            "format": FORMAT,
            "at": datetime.now(UTC).isoformat(timespec="microseconds"),
            "case": case,
            "request": _describe(request),
            "reply": {
                name: plain(value)
                for name in _REPLY_FIELDS
                if (value := getattr(reply, name)) != _UNSET.get(name)
            },
        }
        for part in (part for message in request.messages for part in message.parts):
            if (
                isinstance(part, ImagePart)
                and (part.data or Path(part.path).is_file())
                and not self.image(part.digest)
            ):
                self._store(part)
        line = json_line(encodable(json.dumps(record, ensure_ascii=False)))
        with self._lock:
            self._file(request.model, key).append(line.encode())

    def image(self, digest: str) -> Path | None:
        paths = (self.root / "images" / f"{digest}.{kind}" for kind in _IMAGE_KINDS)
        found = next(filter(Path.is_file, paths), None) if digest.isalnum() else None
        return found or (self._shipped.image(digest) if self._shipped else None)

    def _store(self, image: ImagePart) -> None:
        kind = image.media_type.removeprefix("image/")
        draft = self.root / "images" / f".{image.digest}.{os.getpid()}"
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(image.data or Path(image.path).read_bytes())
        draft.replace(draft.with_name(f"{image.digest}.{kind if kind in _IMAGE_KINDS else 'bin'}"))

    def key_variables(self) -> dict[str, list[str]]:
        """By application: the names of the variables that held its keys when its calls were recorded."""
        found: dict[str, list[str]] = {}
        with suppress(OSError, ValueError, KeyError):
            for line in map(json.loads, (self.root / _KEY_VARIABLES).read_bytes().splitlines()):
                found.setdefault(line["app"], []).append(line["variable"])
        return found

    def add_key_variable(self, app: str, variable: str) -> None:
        line = json.dumps({"format": FORMAT, "app": app, "variable": variable}) + "\n"
        _File(self.root / _KEY_VARIABLES).append(line.encode())

    def differs_only_in_digits(self, request: Request, case: str) -> bool:
        """Whether a recording of this case is the same but for what looks like a time or a random id."""
        wanted = _describe(request)
        others = [one for one in self._requests(request.model).get(case, []) if one != wanted]
        alike = (
            one
            for one in others
            if all(one.get(name) == wanted.get(name) for name in ("sample", "occurrence", "endpoint"))
        )
        return _masked(wanted) in map(_masked, alike)

    def difference(self, request: Request, case: str) -> str | None:
        """How the closest recording of this case differs from the request, if there is one."""
        wanted = _describe(request)
        differences = [
            (_differences(wanted, recorded), _shared_words(wanted, recorded))
            for recorded in self._requests(request.model).get(case, [])
        ]
        # Of several prompts, the earlier version of this one is the one whose text is most alike.
        closest = min(
            (one for one in differences if one[0]), key=lambda one: (len(one[0]), -one[1]), default=None
        )
        return ", ".join(closest[0]) if closest else None

    def texts(self, key: str) -> Iterator[str]:
        """Of every reply under this key, whichever model gave it."""
        for path in sorted(self.root.glob(f"*/{key[0]}.jsonl")):
            with self._lock:
                records = self._files.setdefault((str(path), ""), _File(path)).records(key)
            yield from (record["reply"]["text"] for record in records)
        yield from self._shipped.texts(key) if self._shipped else ()

    def others(self, keys: Collection[str], *, delete: bool) -> Iterator[Json]:
        """The records under any other key. Images that only they name are deleted with them."""
        images = {path.stem: path for path in (self.root / "images").glob("[0-9a-f]" * 64 + ".*")}
        for path in sorted(self.root.glob("*/*.jsonl")):
            lines = {line: _parse(path, line) for line in path.read_bytes().splitlines(keepends=True)}
            unused = {line: one for line, one in lines.items() if one and one["recording"] not in keys}
            yield from unused.values()
            for name in {
                name for line in lines.keys() - unused for name in re.findall(rb"[0-9a-f]{64}", line)
            }:
                images.pop(name.decode(), None)
            if delete and len(unused) == len(lines):
                path.unlink()
            elif delete and unused:
                write_text(path, (line.decode(errors="replace") for line in lines if line not in unused))
        for path in images.values() if delete else ():
            path.unlink()

    def _requests(self, model: Model) -> dict[str, list[Json]]:
        with self._lock:
            if model.id not in self._by_case:
                by_case = self._by_case[model.id] = defaultdict(list)
                for path in sorted(model_folder(self.root, model).glob("*.jsonl")):
                    for record in filter(
                        None, (_parse(path, line) for line in path.read_bytes().split(b"\n"))
                    ):
                        by_case[record["case"]].append(record["request"])
            return self._by_case[model.id]

    def _file(self, model: Model, key: str) -> "_File":
        place = (model.id, key[0])
        if place not in self._files:
            self._files[place] = _File(model_folder(self.root, model) / f"{key[0]}.jsonl")
        return self._files[place]


class _File:
    """Keeps only where each key stands, so that a small run parses only its own lines."""

    def __init__(self, path: Path) -> None:
        self.path = path
        # The start of each line's key, and its offset. A dict would take ten times the memory.
        self._keys, self._offsets = bytearray(), array("Q")
        self._indexed = 0

    def records(self, key: str) -> list[Json]:
        try:
            with self.path.open("rb") as file:
                # Reading on from the last look also finds what another run has paid for since.
                offset = file.seek(self._indexed)
                for line in file:
                    if (start := line.rfind(_START)) >= 0:
                        self._keys += line[start + len(_START) :][:_INDEXED].ljust(_INDEXED)
                        self._offsets.append(offset + start)
                    offset += len(line)
                    if line.endswith(b"\n"):
                        self._indexed = offset
                lines, at = {}, -1
                while (at := self._keys.find(key[:_INDEXED].encode(), at + 1)) >= 0:
                    offset = file.seek(self._offsets[at // _INDEXED])
                    lines[offset] = file.readline()
        except FileNotFoundError:
            return []
        except OSError as error:
            raise UsageError(f"cannot read {self.path}: {error.strerror}; check --recordings") from None
        return [
            record
            for line in lines.values()
            if (record := _parse(self.path, line)) and record["recording"] == key
        ]

    def append(self, line: bytes) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a+b") as file:
            if file.tell():
                file.seek(-1, os.SEEK_END)
                if file.read(1) != b"\n":  # a killed run left half a line
                    line = b"\n" + line
            file.write(line)


def _parse(path: Path, line: bytes) -> Json | None:
    """A whole record, or None for a torn line or a merge marker."""
    with suppress(ValueError, TypeError, KeyError):
        record: Json = json.loads(line)
        if record["format"] > FORMAT:
            raise UsageError(
                f"{path}: recorded in format {record['format']}; upgrade pytest-llm-bench to read it"
            )
        if (
            isinstance(record["reply"]["text"], str)
            and {"recording", "at", "case", "request"} <= record.keys()
        ):
            return record
    return None


def _reply(stored: Json) -> Completion:
    if "tool_calls" in stored:
        stored["tool_calls"] = tuple(ToolCall(**call) for call in stored["tool_calls"])
    stored["headers"] = tuple(map(tuple, stored.get("headers", ())))
    stored |= {name: sys.intern(stored[name]) for name in _REPEATED if isinstance(stored.get(name), str)}
    return Completion(**{name: stored[name] for name in _REPLY_FIELDS if name in stored})


def _describe(request: Request) -> Json:
    messages = [
        {"role": one.role, "content": clip(one.content, _KEPT_CHARACTERS)}
        | ({"sha256": digest(one.content)} if len(one.content) > _KEPT_CHARACTERS else {})
        | beyond_text(one)
        for one in request.messages
    ]
    settings = settings_of(request)
    if call := request.app_call:
        rest = {name: value for name, value in call.stored_body.items() if name not in _IN_MESSAGES}
        settings |= {
            "occurrence": call.occurrence,
            "parameters": clip(json.dumps(rest, sort_keys=True), _KEPT_CHARACTERS),
        }
    return settings | {"messages": messages}


def _masked(described: Json) -> str:
    return re.sub(
        r"[\w-]*+",
        lambda found: "#" if re.search(r"\d", found[0]) else found[0],
        json.dumps(described, ensure_ascii=False),
    )


def _differences(wanted: Json, recorded: Json) -> list[str]:
    found = [
        f"{name}{_quoted(str(recorded.get(name)), str(wanted.get(name)))}"
        for name in sorted((wanted.keys() | recorded.keys()) - {"messages"})
        if wanted.get(name) != recorded.get(name)
    ]
    now, before = wanted["messages"], recorded["messages"]
    if len(now) != len(before):
        return [*found, f"messages ({len(before)}, now {len(now)})", "their text"]
    for new, old in zip(now, before, strict=True):
        if new["content"] == old["content"] and new.get("parts") != old.get("parts"):
            found.append(f"the images of the {new['role']} message")
        elif new != old:
            found.append(f"the {new['role']} message{_quoted(old['content'], new['content'])}")
    return found


def _quoted(old: str, new: str) -> str:
    """The two texts, around the first place where they differ."""
    same = len(os.path.commonprefix([new, old]))  # noqa: RUF071 (not paths)
    was, now = (one_line(text[max(same - 25, 0) : same + 25]) for text in (old, new))
    return f" (“{was}”, now “{now}”)" if was != now else ""


def _shared_words(wanted: Json, recorded: Json) -> float:
    now, before = (
        {word for one in each["messages"] for word in one["content"].split()} for each in (wanted, recorded)
    )
    return len(now & before) / max(len(now | before), 1)

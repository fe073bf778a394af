"""The store of replies: append-only JSON Lines, a folder a model, 16 files by the key's first digit."""

import json
import os
import re
import threading
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import fields
from datetime import UTC, datetime
from pathlib import Path

from harness._config.project import bundle
from harness._core.errors import UsageError
from harness._core.files import write_text
from harness._core.text import clip, encodable, json_line, one_line
from harness._core.types import Completion, Json, Model, Request
from harness._runner.recording_key import KEY_LENGTH, digest, settings_of

FORMAT = 1
_KEPT_CHARACTERS = 2000  # of each message; the key covers all of it
_START = b'{"recording": "'
_REPLY_FIELDS = tuple(field.name for field in fields(Completion))


def model_folder(root: Path, model: Model) -> Path:
    # Names that collapse to one folder do no harm, since the key tells their recordings apart.
    return root / (re.sub(r"[^a-z0-9._-]+", "_", model.id.casefold())[:80].strip("._") or "model")


class Recordings:
    def __init__(self, root: Path, *, bundled: bool = False) -> None:
        """With `bundled`, the shipped recordings serve where the project has none. They are only read."""
        self.root = root
        shipped = bundle() / "fixtures" / "recordings"
        self._shipped = Recordings(shipped) if bundled and root != shipped else None
        self._files: dict[tuple[str, str], _File] = {}
        self._by_case: dict[str, dict[str, list[Json]]] = {}
        self._lock = threading.Lock()

    def get(self, model: Model, key: str) -> list[Completion]:
        """The newest first, whatever the order of lines. A refresh or a git merge leaves several."""
        with self._lock:
            records = self._file(model, key).records(key)
        if not records and self._shipped and model.provider.name == "llama-server":
            return self._shipped.get(model, key)
        if len(records) > 1:
            records.sort(key=lambda one: (one["at"], json.dumps(one)), reverse=True)
        return [
            Completion(**{name: value for name, value in record["reply"].items() if name in _REPLY_FIELDS})
            for record in records
        ]

    def put(self, key: str, request: Request, case: str, reply: Completion) -> None:
        record = {
            "recording": key,
            "format": FORMAT,
            "at": datetime.now(UTC).isoformat(timespec="microseconds"),
            "case": case,
            "request": _describe(request),
            "reply": {name: value for name in _REPLY_FIELDS if (value := getattr(reply, name)) is not None},
        }
        line = json_line(encodable(json.dumps(record, ensure_ascii=False)))
        with self._lock:
            self._file(request.model, key).append(line.encode())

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
        """The records under any other key."""
        for path in sorted(self.root.glob("*/*.jsonl")):
            lines = {line: _parse(path, line) for line in path.read_bytes().splitlines(keepends=True)}
            unused = {line: one for line, one in lines.items() if one and one["recording"] not in keys}
            yield from unused.values()
            if delete and len(unused) == len(lines):
                path.unlink()
            elif delete and unused:
                write_text(path, (line.decode(errors="replace") for line in lines if line not in unused))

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
        self._offsets: dict[bytes, list[int]] = defaultdict(list)
        self._indexed = 0

    def records(self, key: str) -> list[Json]:
        try:
            with self.path.open("rb") as file:
                # Reading on from the last look also finds what another run has paid for since.
                offset = file.seek(self._indexed)
                for line in file:
                    if (start := line.rfind(_START)) >= 0:
                        self._offsets[line[start + len(_START) :][:KEY_LENGTH]].append(offset + start)
                    offset += len(line)
                    if line.endswith(b"\n"):
                        self._indexed = offset
                lines = []
                for offset in set(self._offsets.get(key.encode(), ())):
                    file.seek(offset)
                    lines.append(file.readline())
        except FileNotFoundError:
            return []
        except OSError as error:
            raise UsageError(f"cannot read {self.path}: {error.strerror}; check --recordings") from None
        return [
            record for line in lines if (record := _parse(self.path, line)) and record["recording"] == key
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


def _describe(request: Request) -> Json:
    messages = [
        {"role": role, "content": clip(content, _KEPT_CHARACTERS)}
        | ({"sha256": digest(content)} if len(content) > _KEPT_CHARACTERS else {})
        for role, content, *_ in request.messages
    ]
    return settings_of(request) | {"messages": messages}


def _differences(wanted: Json, recorded: Json) -> list[str]:
    found = [
        f"{name} ({recorded.get(name)}, now {wanted.get(name)})"
        for name in sorted((wanted.keys() | recorded.keys()) - {"messages"})
        if wanted.get(name) != recorded.get(name)
    ]
    now, before = wanted["messages"], recorded["messages"]
    if len(now) != len(before):
        return [*found, f"messages ({len(before)}, now {len(now)})", "their text"]
    for new, old in zip(now, before, strict=True):
        if new != old:
            same = len(os.path.commonprefix([new["content"], old["content"]]))  # noqa: RUF071 (not paths)
            was, new_text = (one_line(one["content"][max(same - 15, 0) : same + 25]) for one in (old, new))
            quoted = f" (“{was}”, now “{new_text}”)" if was != new_text else ""
            found.append(f"the {new['role']} message{quoted}")
    return found


def _shared_words(wanted: Json, recorded: Json) -> float:
    now, before = (
        {word for one in each["messages"] for word in one["content"].split()} for each in (wanted, recorded)
    )
    return len(now & before) / max(len(now | before), 1)

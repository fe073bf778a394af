"""One model's folder: 16 files of JSON Lines, by the key's first digit, that are only ever appended to."""
# ruff: noqa: PTH116, PTH123

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from harness._core.errors import UsageError
from harness._core.types import Json

FORMAT = 3
_BINARY = getattr(os, "O_BINARY", 0)
_DIGITS = "0123456789abcdef"
# Searched for anywhere in a line, since a merge may join half a line from a killed run to a whole one.
_START = re.compile(
    rb'\{"(?:recording": "(\w+)", "format": (?:\d+, "at": "[^"]*", "case": "((?:[^"\\]|\\.)*+)")?'
    rb'|part": "(\w+)", "is": )'
)
_IN_A_PART, _IN_A_RECORD = {"part", "is"}, {"recording", "at", "case", "request"}
_MOST_SEEN = 50_000
_TAG, _PLACE = 4, 6  # bytes of an entry in the index


class ModelFolder:
    """Holds only where each line stands, in 10 bytes a name. Not for two threads at once."""

    def __init__(self, path: Path) -> None:
        self.path = path
        # As text, since pathlib and buffered files would double the time of a lookup.
        self._files = [str(path / f"{digit}.jsonl") for digit in _DIGITS]
        # By the hash of a key, case or part: more of that hash, then the offset and the file.
        self._index: dict[int, bytearray] = defaultdict(bytearray)
        self._read: dict[int, tuple[int, int, int]] = {}  # by file: its inode, its size, where to read on
        self._seen_parts: set[str] = set()  # so that each turn does not read the earlier ones again

    def records(self, key: str) -> list[Json]:
        """Reading on from the last look also finds what another command has paid for since."""
        self._read_on(int(key[0], 16))
        return [one for one in self._lines(key.encode()) if one.get("recording") == key]

    def of_case(self, case: str) -> list[Json]:
        self._read_all()
        written = json.dumps(case, ensure_ascii=False)[1:-1].encode(errors="replace")
        return [one for one in self._lines(b"case " + written) if one.get("case") == case]

    def of_format(self, format_: int) -> Iterator[Json]:
        mark = b'"format": %d,' % format_
        for path in sorted(self.path.glob("?.jsonl")):
            with path.open("rb") as file:
                yield from filter(None, (parse(path, line) for line in file if mark in line[:80]))

    def part(self, id_: str) -> Any:
        """None where it is missing."""
        self._read_all()
        return next((one["is"] for one in self._lines(id_.encode()) if one.get("part") == id_), None)

    def has(self, id_: str) -> bool:
        if id_ not in self._seen_parts and self.part(id_) is not None:
            if len(self._seen_parts) > _MOST_SEEN:
                self._seen_parts.clear()
            self._seen_parts.add(id_)
        return id_ in self._seen_parts

    def file_of(self, key: str) -> Path:
        return Path(self._files[int(key[0], 16)])

    def append(self, key: str, lines: str) -> None:
        start = append(self._files[number := int(key[0], 16)], data := lines.encode(errors="replace"))
        inode, size, offset = self._read.get(number, (0, 0, 0))
        if inode and start == size == offset:  # nobody else has written, so there is no need to read
            end = self._add_lines(data.splitlines(keepends=True), start, number)
            self._read[number] = inode, end, end
        else:
            self._read_on(number)

    def _read_all(self) -> None:
        for number in range(len(_DIGITS)) if len(self._read) < len(_DIGITS) else ():
            self._read_on(number)

    def _read_on(self, number: int) -> None:
        path = self._files[number]
        inode, size, offset = self._read.setdefault(number, (0, 0, 0))
        try:
            now = os.stat(path)
            if (now.st_ino, now.st_size) == (inode, size):
                return
            # `harness prune` and git replace a file. Entries that are left over find nothing.
            offset = offset if now.st_ino == inode and now.st_size > size else 0
            with open(path, "rb") as file:
                self._read[number] = now.st_ino, now.st_size, self._add_lines(file, file.seek(offset), number)
        except FileNotFoundError:
            return
        except OSError as error:
            raise UsageError(f"cannot read {path}: {error.strerror}; check --recordings") from None

    def _add_lines(self, lines: Iterable[bytes], offset: int, number: int) -> int:
        """Gives the offset after the last whole line."""
        for line in lines:
            for found in _START.finditer(line):
                place = ((offset + found.start()) * 16 + number).to_bytes(_PLACE)
                for name in (found[3],) if found[3] else (found[1], b"case " + (found[2] or b"")):
                    bucket, tag = _hashed(name)
                    self._index[bucket] += tag + place
            offset += len(line) if line.endswith(b"\n") else 0
        return offset

    def _lines(self, name: bytes) -> Iterator[Json]:
        bucket, tag = _hashed(name)
        entries, at, places = self._index.get(bucket, b""), -1, set()
        while (at := entries.find(tag, at + 1)) >= 0:
            if at % (_TAG + _PLACE) == 0:
                places.add(int.from_bytes(entries[at + _TAG : at + _TAG + _PLACE]))
        for place in sorted(places):
            if parsed := parse(path := self._files[place % 16], _line_at(path, place // 16)):
                yield parsed


def _hashed(name: bytes) -> tuple[int, bytes]:
    code = hash(name)
    return code & 0xFFF, (code >> 12 & 0xFFFFFFFF).to_bytes(_TAG)


def _line_at(path: str, offset: int) -> bytes:
    try:
        file = os.open(path, os.O_RDONLY | _BINARY)
    except FileNotFoundError:
        return b""
    try:
        os.lseek(file, offset, os.SEEK_SET)
        data = block = os.read(file, 2048)
        while block and b"\n" not in block:
            data += (block := os.read(file, len(data)))
        return data.partition(b"\n")[0]
    finally:
        os.close(file)


def append(path: Path | str, lines: str | bytes) -> int:
    """In one write, so that two commands' lines do not mix. Gives the offset at which they start."""
    data = lines.encode(errors="replace") if isinstance(lines, str) else lines
    if not os.path.exists(path):  # noqa: PTH110
        Path(path).parent.mkdir(parents=True, exist_ok=True)
    with open(path, "a+b") as file:
        is_torn = file.tell() and file.seek(-1, os.SEEK_END) >= 0 and file.read(1) != b"\n"  # by a killed run
        file.write(b"\n" + data if is_torn else data)
        file.flush()
        return file.tell() - len(data)


def read_lines(path: Path) -> Iterator[tuple[bytes, Json | None]]:
    """Each line, and the record or part in it."""
    with path.open("rb") as file:
        for line in file:
            parsed = (parse(path, line[found.start() :]) for found in _START.finditer(line))
            yield line, next(filter(None, parsed), None)


def parse(path: Path | str, line: bytes) -> Json | None:
    """A whole record or part, or None for a torn line."""
    try:
        found: Json = json.loads(line.decode())
        if found.keys() == _IN_A_PART:
            return found
        if found["format"] > FORMAT:
            raise UsageError(
                f"{path}: recorded in format {found['format']}; upgrade pytest-llm-bench to read it"
            )
        if isinstance(found["reply"]["text"], str) and found.keys() >= _IN_A_RECORD:
            return found
    except (ValueError, TypeError, KeyError, AttributeError):
        pass
    return None

"""The temporary file behind a large list or mapping.

Frozen records are written there, and objects whose `can_spill` is true. Any other object, such as a
user's function, stays in memory and is referred to.
"""

import marshal
import math
import pickle
import threading
import weakref
from collections.abc import Callable, ItemsView, Iterator, Mapping, MutableMapping, ValuesView
from dataclasses import fields, is_dataclass, make_dataclass
from functools import cache, partial
from io import BytesIO
from operator import attrgetter
from typing import Any

from harness._core.errors import UsageError

_ABSENT = object()
_AT_ONCE = 20  # rows that are fetched together


class SpillFile(MutableMapping[Any, Any]):
    """A dictionary in SQLite, which deletes the file. It keeps the order in which its keys came."""

    def __init__(self, first: Mapping[Any, Any]) -> None:
        import sqlite3

        self._database = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._database.close)
        self._kept: dict[int, object] = {}  # by id
        self._lock, self._size = threading.RLock(), 0
        self._last: tuple[object, Any] = None, _ABSENT  # a key is often asked for several times in a row
        self._run("PRAGMA journal_mode = OFF")
        self._run("CREATE TABLE pairs (key BLOB UNIQUE, value BLOB)")
        self.update(first)

    def get(self, key: Any, default: Any = None) -> Any:
        if (last := self._last)[0] != key:
            with self._lock:
                rows = self._run("SELECT value FROM pairs WHERE key = ?", _as_bytes(key))
                last = self._last = key, self._loads(rows[0][0]) if rows else _ABSENT
        return default if last[1] is _ABSENT else last[1]

    def __getitem__(self, key: Any) -> Any:
        if (value := self.get(key, _ABSENT)) is _ABSENT:
            raise KeyError(key)
        return value

    def __contains__(self, key: object) -> bool:
        return self.get(key, _ABSENT) is not _ABSENT

    def __setitem__(self, key: Any, value: Any) -> None:
        writer = _Writer(data := BytesIO(), pickle.HIGHEST_PROTOCOL)
        writer.kept = self._kept
        writer.dump(value)
        row = data.getvalue(), _as_bytes(key)
        with self._lock:
            changes = self._database.total_changes
            self._run("INSERT OR IGNORE INTO pairs (value, key) VALUES (?, ?)", *row)
            if self._database.total_changes > changes:
                self._size += 1
            else:
                self._run("UPDATE pairs SET value = ? WHERE key = ?", *row)
            self._last = key, value

    def __delitem__(self, key: Any) -> None:
        with self._lock:
            self._size -= key in self
            self._run("DELETE FROM pairs WHERE key = ?", _as_bytes(key))
            self._last = key, _ABSENT

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[Any]:
        return (marshal.loads(key) for _, key in self._rows("key"))

    def __reversed__(self) -> Iterator[Any]:
        return (marshal.loads(key) for _, key in self._rows("key", backwards=True))

    def items(self) -> ItemsView[Any, Any]:
        return _Items(self)

    def values(self) -> ValuesView[Any]:
        return _Values(self)

    def pairs(self) -> Iterator[tuple[Any, Any]]:
        """In one pass through the file, where looking up each key would take twice as long."""
        return ((marshal.loads(key), self._loads(value)) for _, key, value in self._rows("key, value"))

    def _rows(self, columns: str, *, backwards: bool = False) -> Iterator[Any]:
        after, last = ("< ? ORDER BY rowid DESC", math.inf) if backwards else ("> ? ORDER BY rowid", 0)
        statement = f"SELECT rowid, {columns} FROM pairs WHERE rowid {after} LIMIT {_AT_ONCE}"
        while rows := self._run(statement, last):
            yield from rows
            last = rows[-1][0]

    def _loads(self, data: bytes) -> Any:
        reader = _Reader(BytesIO(data))
        reader.kept = self._kept
        return reader.load()

    def _run(self, statement: str, *values: object) -> list[Any]:
        try:
            with self._lock:
                return self._database.execute(statement, values).fetchall()
        except self._database.DatabaseError as error:
            raise UsageError(
                f"a large run cannot keep its cases in a temporary file ({error}); "
                "free space, or name another folder in TMPDIR"
            ) from None


class _Items(ItemsView[Any, Any]):
    _mapping: SpillFile

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        return self._mapping.pairs()


class _Values(ValuesView[Any]):
    _mapping: SpillFile

    def __iter__(self) -> Iterator[Any]:
        return (value for _, value in self._mapping.pairs())


def _as_bytes(key: Any) -> bytes:
    try:
        return marshal.dumps(key, 2)  # later versions may write equal keys differently
    except ValueError:
        return marshal.dumps(_plain(key), 2)


def _plain(key: Any) -> Any:
    """A user may name a criterion or a prompt with a kind of text that marshal lacks, such as a StrEnum."""
    if isinstance(key, tuple):
        return tuple(map(_plain, key))
    return str.__str__(key) if isinstance(key, str) else key


class _Writer(pickle.Pickler):
    kept: dict[int, object]

    def reducer_override(self, value: Any) -> Any:
        """pickle asks this about all but text, numbers and its own containers."""
        if record := _record(type(value)):  # type: ignore[arg-type]
            return record[0], record[1](value)
        if value is _reference or (hasattr(type(value), "can_spill") and value.can_spill):
            return NotImplemented
        self.kept[id(value)] = value
        return _reference, (id(value),)


class _Reader(pickle.Unpickler):
    kept: dict[int, object]

    def find_class(self, module: str, name: str) -> Any:
        return self.kept.__getitem__  # only `_reference` is written by name


def _reference(number: int) -> None:
    """Stands in the file for looking up an object that was kept."""


@cache
def _record(kind: Any) -> tuple[Callable[..., Any], Callable[[Any], tuple[Any, ...]]] | None:
    """For our named tuples and frozen records: what makes a copy, and what gives the arguments for that."""
    if not kind.__module__.startswith("harness."):
        return None
    if issubclass(kind, tuple):
        return partial(tuple.__new__, kind), lambda value: (tuple(value),)
    names = tuple(one.name for one in fields(kind)) if is_dataclass(kind) else ()
    if len(names) < 2 or names != vars(kind).get("__slots__"):
        return None
    if not vars(kind)["__dataclass_params__"].frozen:
        return (kind, attrgetter(*names)) if hasattr(kind, "can_spill") else None
    unfrozen = make_dataclass(kind.__name__, names, slots=True, repr=False, eq=False)

    def make(*values: Any) -> Any:
        """A frozen class takes five times as long to set its fields, and results are read many times."""
        made = unfrozen(*values)
        made.__class__ = kind
        return made

    return make, attrgetter(*names)

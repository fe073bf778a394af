"""A list and a mapping that move to a temporary file once they are large, so that memory stays level.

Frozen records are written there, and objects whose `can_spill` is true. Any other object, such as a
user's function, stays in memory and is referred to.
"""

import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from operator import attrgetter
from typing import Any, TypeVar

T = TypeVar("T")
IN_MEMORY = 25_000  # a collection of more values moves to its file, all of it
PART = 1000  # values that are written and read together


class SpillList(Collection[T]):
    """It can be added to and read in order. A value that was written comes back as a copy."""

    def __init__(self, values: Iterable[T] = ()) -> None:
        self._file = _File()
        self._parts: list[list[T] | int] = []  # the values, or their place in the file
        self._size = 0
        self.extend(values)

    def append(self, value: T) -> None:
        if not self._size % PART:
            if self._size >= IN_MEMORY:
                self._parts[:] = [
                    one if isinstance(one, int) else self._file.write(one) for one in self._parts
                ]
            self._parts.append([])
        self.part(-1).append(value)
        self._size += 1

    def extend(self, values: Iterable[T]) -> None:
        for value in values:
            self.append(value)

    def section(self, start: int, stop: int) -> "Section[T]":
        return Section(self, start, min(stop, self._size))

    def __iter__(self) -> Iterator[T]:
        return iter(self.section(0, self._size))

    def __len__(self) -> int:
        return self._size

    def __contains__(self, value: object) -> bool:
        return any(one == value for one in self)

    def part(self, number: int) -> list[T]:
        stored = self._parts[number]
        values: list[T] = self._file.read(stored) if isinstance(stored, int) else stored
        return values


@dataclass(frozen=True)
class Section(Collection[T]):
    """Some values of a list, which are read only when they are needed."""

    whole: SpillList[T]
    start: int
    stop: int

    def __iter__(self) -> Iterator[T]:
        for first in range(self.start // PART * PART, self.stop, PART):
            yield from self.whole.part(first // PART)[max(self.start - first, 0) : self.stop - first]

    def __len__(self) -> int:
        return self.stop - self.start

    def __contains__(self, value: object) -> bool:
        return any(one == value for one in self)


class SpillDict(Mapping[str, T]):
    """Its values are no whole numbers, and each key is set once. Safe on several threads."""

    def __init__(self) -> None:
        self._stored: dict[str, Any] = {}  # a value, or its place in the file
        self._file = _File()

    def setdefault(self, key: str, value: T) -> T:
        if key in self._stored:
            return self[key]
        if len(self._stored) == IN_MEMORY:
            for earlier, kept in [*self._stored.items()]:
                self._stored[earlier] = kept if type(kept) is int else self._file.write(kept)
        stored = value if len(self._stored) < IN_MEMORY else self._file.write(value)
        return value if self._stored.setdefault(key, stored) is stored else self[key]

    def __getitem__(self, key: str) -> T:
        stored = self._stored[key]
        value: T = self._file.read(stored) if type(stored) is int else stored
        return value

    def __contains__(self, key: object) -> bool:
        return key in self._stored

    def __iter__(self) -> Iterator[str]:
        return iter(self._stored)

    def latest_keys(self) -> Iterator[str]:
        return reversed(self._stored)

    def __len__(self) -> int:
        return len(self._stored)


class Column(Mapping[str, T]):
    """One part of each of a mapping's tuples, so that the parts share one index."""

    def __init__(self, rows: SpillDict[Any], place: int) -> None:
        self._rows, self._place = rows, place

    def latest_values(self) -> Iterator[T]:
        return map(self.__getitem__, self._rows.latest_keys())

    def __getitem__(self, key: str) -> T:
        value: T = self._rows[key][self._place]
        return value

    def __contains__(self, key: object) -> bool:
        return key in self._rows

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)


class _File:
    def __init__(self) -> None:
        self._opened: Any = None
        self._kept: dict[int, object] = {}  # by id
        self._lock = threading.Lock()

    def write(self, value: object) -> int:
        with self._lock:
            if not self._opened:
                self._opened = tempfile.TemporaryFile()  # noqa: SIM115 (closed with this object)
                weakref.finalize(self, self._opened.close)
            place: int = self._opened.seek(0, 2)
            writer = _Writer(self._opened, pickle.HIGHEST_PROTOCOL)
            writer.kept = self._kept
            writer.dump(value)
            return place

    def read(self, place: int) -> Any:
        with self._lock:
            self._opened.seek(place)
            reader = _Reader(self._opened)
            reader.kept = self._kept
            return reader.load()


class _Writer(pickle.Pickler):
    kept: dict[int, object]

    def reducer_override(self, value: Any) -> Any:
        """pickle asks this about all but text, numbers and its own containers."""
        if arguments := _arguments_of(type(value)):  # type: ignore[arg-type]
            return type(value), arguments(value)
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
def _arguments_of(kind: Any) -> Callable[[Any], tuple[Any, ...]] | None:
    """For the harness's named tuples and frozen records, whose copies are as good as they are."""
    if not kind.__module__.startswith("harness."):
        return None
    if issubclass(kind, tuple):
        return tuple
    if (
        is_dataclass(kind)
        and "__slots__" in vars(kind)
        and (vars(kind)["__dataclass_params__"].frozen or hasattr(kind, "can_spill"))
    ):
        names = [one.name for one in fields(kind)]
        return attrgetter(*names) if len(names) > 1 and (*names,) == vars(kind)["__match_args__"] else None
    return None

"""Lists and mappings that move to a temporary file once they are large, so that memory stays level.

A value that was written comes back as a copy, so a change to it is lost unless it is stored again.
"""

import heapq
import threading
from collections.abc import (
    Callable,
    Collection,
    ItemsView,
    Iterable,
    Iterator,
    Mapping,
    MutableMapping,
    Sequence,
    ValuesView,
)
from itertools import chain, groupby, islice
from typing import Any, TypeVar

from harness._core.spill_file import SpillFile

T = TypeVar("T")
K = TypeVar("K")
IN_MEMORY = 25_000  # a collection of more values moves to its file, all of it
PART = 1000  # values of a list that are written and read together


def gathered(values: Iterable[T]) -> Sequence[T]:
    """As `list`, which it is for a run of the usual size."""
    values = iter(values)
    first = list(islice(values, IN_MEMORY + 1))
    return first if len(first) <= IN_MEMORY else SpillList(chain(first, values), most=0)


def room_beside(values: Collection[Any]) -> int:
    """`most` for a collection that is made from these. The many small ones of a large run add up."""
    return 0 if len(values.whole if isinstance(values, Section) else values) > IN_MEMORY else IN_MEMORY


def keyed(pairs: Iterable[tuple[K, T]], source: Collection[Any]) -> MutableMapping[K, T]:
    """As `dict`, which it is unless the pairs come from a large `source`."""
    return dict(pairs) if room_beside(source) else SpillDict(pairs, most=0)


def sorted_by(values: Iterable[T], key: Any = None) -> Sequence[T]:
    """As `sorted`. Many values are sorted in pieces, which are then merged."""
    if key and isinstance(values, SpillList) and values.order is key:
        return values
    values = iter(values)
    piece = sorted(islice(values, IN_MEMORY + 1), key=key)
    if len(piece) <= IN_MEMORY:
        return piece
    store, sections = SpillList[T](most=0), []
    while piece:
        sections.append(store.add(piece))
        piece = sorted(islice(values, IN_MEMORY), key=key)
    merged = SpillList(heapq.merge(*sections, key=key), most=0)
    merged.order = key
    return merged


def adjacent(values: Sequence[T], key: Callable[[T], K]) -> Iterator[tuple[K, Sequence[T]]]:
    """As `groupby`, with each group as a slice."""
    start = 0
    for name, keys in groupby(map(key, values)):
        end = start + sum(1 for _ in keys)
        yield name, values[start:end]
        start = end


def grouped(values: Sequence[T], key: Callable[[T], K]) -> Iterable[tuple[K, Sequence[T]]]:
    """In the order of the keys, wherever a group's values stand."""
    if len(keys := set(map(key, values))) < 2:
        return [(one, values) for one in keys]
    return adjacent(sorted_by(values, key), key)


class SpillList(Sequence[T]):
    """It can be added to. It is quick to read in order, and slow to read here and there."""

    order: object = None  # the key by which `sorted_by` made it

    def __init__(self, values: Iterable[T] = (), *, most: int | None = None) -> None:
        self._full = SpillDict[int, list[T]](most=(IN_MEMORY if most is None else most) // PART)
        self._open: list[T] = []  # the last part
        self._size = 0
        self.extend(values)

    def append(self, value: T) -> None:
        self._open_part().append(value)
        self._size += 1

    def extend(self, values: Iterable[T]) -> None:
        values = iter(values)
        while batch := list(islice(values, PART - self._size % PART)):
            self._open_part().extend(batch)
            self._size += len(batch)

    def add(self, values: Iterable[T]) -> "Section[T]":
        """As `extend`. Gives the section that they fill."""
        start = self._size
        self.extend(values)
        return Section(self, start, self._size)

    def __getitem__(self, index: Any) -> Any:
        return Section(self, 0, self._size)[index]

    def __iter__(self) -> Iterator[T]:
        return iter(Section(self, 0, self._size))

    def __len__(self) -> int:
        return self._size

    def part(self, number: int) -> list[T]:
        return self._open if number == len(self._full) else self._full[number]

    def _open_part(self) -> list[T]:
        if len(self._open) == PART:
            self._full[len(self._full)], self._open = self._open, []
        return self._open


class Section(Sequence[T]):
    """Some values of a list, which are read only when they are needed."""

    __slots__ = ("start", "stop", "whole")

    def __init__(self, whole: SpillList[T], start: int, stop: int) -> None:
        self.whole, self.start, self.stop = whole, start, stop

    def __getitem__(self, index: Any) -> Any:
        place = range(self.start, self.stop)[index]
        if isinstance(place, range):
            assert place.step == 1
            return Section(self.whole, place.start, max(place.start, place.stop))
        return self.whole.part(place // PART)[place % PART]

    def __iter__(self) -> Iterator[T]:
        return chain.from_iterable(
            self.whole.part(first // PART)[max(self.start - first, 0) : self.stop - first]
            for first in range(self.start // PART * PART, self.stop, PART)
        )

    def __len__(self) -> int:
        return self.stop - self.start


class SpillDict(MutableMapping[K, T]):
    """Its keys are numbers, texts or tuples of them. Safe on several threads."""

    def __init__(self, pairs: Iterable[tuple[K, T]] = (), *, most: int | None = None) -> None:
        self._held: dict[K, T] | SpillFile = {}
        self._most, self._lock = IN_MEMORY if most is None else most, threading.RLock()
        for key, value in pairs:
            self[key] = value

    def __setitem__(self, key: K, value: T) -> None:
        with self._lock:
            if type(self._held) is dict and len(self._held) >= self._most:
                self._held = SpillFile(self._held)
            self._held[key] = value

    def setdefault(self, key: K, value: Any = None) -> T:
        with self._lock:
            if key not in self._held:
                self[key] = value
            return self._held[key]

    def __delitem__(self, key: K) -> None:
        del self._held[key]

    def __getitem__(self, key: K) -> T:
        return self._held[key]

    def get(self, key: K, default: Any = None) -> Any:
        return self._held.get(key, default)

    def __contains__(self, key: object) -> bool:
        return key in self._held

    def __iter__(self) -> Iterator[K]:
        return iter(self._held)

    def __reversed__(self) -> Iterator[K]:
        return reversed(self._held)

    def __len__(self) -> int:
        return len(self._held)

    def items(self) -> ItemsView[K, T]:
        return self._held.items()

    def values(self) -> ValuesView[T]:
        return self._held.values()


class Column(Mapping[str, T]):
    """One part of each of a mapping's tuples, so that the parts share one index."""

    def __init__(self, rows: SpillDict[str, Any], place: int) -> None:
        self._rows, self._place = rows, place

    def latest_values(self) -> Iterator[T]:
        return map(self.__getitem__, reversed(self._rows))

    def __getitem__(self, key: str) -> T:
        value: T = self._rows[key][self._place]
        return value

    def get(self, key: str, default: Any = None) -> Any:
        return row[self._place] if (row := self._rows.get(key)) else default

    def __contains__(self, key: object) -> bool:
        return key in self._rows

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

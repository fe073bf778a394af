"""Cells in rows, as a text file or a workbook has them, and the search for their header."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from harness._tables.sheet import MAX_MB, Sheet, Unusable, fold, refusal

LOOK_AHEAD = 50  # rows in which the header must stand

Line = tuple[int, list[Any]]
Rows = Iterator[tuple[int, Any]]


@dataclass(frozen=True)
class Grid:
    """A sheet of a workbook, or a text file as one separator divides it. Empty rows are left out."""

    place: str
    unit: str
    start: list[tuple[int, list[str]]]  # the first rows, numbered, as text
    lines: Callable[[], Iterator[Line]]  # all rows
    separator: str = ""


class Header(NamedTuple):
    grid: Grid
    number: int
    names: list[str]


class Layout(ABC):
    """What the reader must know of one kind of table: questions, cases or grades."""

    typed = False  # whether numbers stay numbers. As text, 0.50 is shown to the model as it was typed
    max_mb = MAX_MB

    @abstractmethod
    def is_header(self, cells: list[str]) -> bool: ...

    @abstractmethod
    def without_header(self, path: Path, grids: Sequence[Grid]) -> Sheet:
        """The rows of a file in which no header was found, or a refusal."""

    def is_row(self, names: list[str]) -> bool:
        """Whether a file's only JSON object is a row, and not a wrapper around the rows."""
        return self.is_header(names)

    def key(self, name: str) -> str:
        """Names with one key are the same column."""
        return fold(name)

    def find_header(self, grids: Sequence[Grid]) -> Header | None:
        found = [Header(grid, *line) for grid in grids for line in grid.start if self.is_header(line[1])]
        return min(found, key=lambda header: (header.number, -len(header.names)), default=None)


class NamedColumns(Layout):
    """A table whose columns have fixed names."""

    typed = True

    def __init__(self, *names: str, max_mb: int = MAX_MB) -> None:
        self.names, self.max_mb = names, max_mb

    def is_header(self, cells: list[str]) -> bool:
        return {*map(fold, self.names)} <= {*map(fold, cells)}

    def without_header(self, path: Path, grids: Sequence[Grid]) -> Sheet:
        raise refusal(path, f"no header with the columns {' and '.join(self.names)}; add one")


def under_header(header: Header, layout: Layout) -> Sheet:
    grid = header.grid
    names = tuple(name for name in header.names if name.strip())
    return Sheet(grid.place, _mappings(header, layout), grid.unit, header=names, separator=grid.separator)


def _mappings(header: Header, layout: Layout) -> Rows:
    """Of the cells that no name stands over, the longest is kept under the name ""."""
    grid, first, names = header
    for key, count in Counter(filter(None, map(layout.key, names))).items():
        if count > 1:
            place = f"{grid.place}, {grid.unit} {first}"
            raise refusal(place, f"two columns are named {key!r}; rename or remove one")
    named = {name: at for at, name in enumerate(names) if name.strip()}
    unnamed = [at for at, name in enumerate(names) if not name.strip()]
    end = max(named.values()) + 1
    for number, cells in grid.lines():
        if number <= first or (cells == names and len(named) > 1):  # files joined end to end repeat it
            continue
        if grid.separator and len(cells) > len(names) and any(map(str.strip, cells[end:])):
            yield number, Unusable("more cells than the header has; quote text that holds the separator")
            continue
        cells += [""] * (len(names) - len(cells))
        row = {name: cells[at] for name, at in named.items()}
        if aside := [cells[at] for at in unnamed] + cells[len(names) :]:
            row[""] = max(map(str, aside), key=len)
        yield number, row

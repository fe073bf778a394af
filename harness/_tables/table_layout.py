"""Where the header is in a user's table of cases, whose columns may have any names."""

import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from harness._tables.files import read_sheets
from harness._tables.grid import Grid, Header, Layout
from harness._tables.numbers import readings
from harness._tables.row import column_key, column_keys
from harness._tables.sheet import Sheet, refusal

_USUAL = {"id", "subject", "question", "input", "prompt", "query", "message", "expected", "answer"}


class _Fit(NamedTuple):
    """How many of a row's cells are names that the templates use, usual names, and names at all."""

    wanted: int
    usual: int
    width: int


class TableLayout(Layout):
    typed = True

    def __init__(self, columns: Collection[str]) -> None:
        self.wanted = {*map(column_key, columns)}

    def read(self, path: Path) -> list[Sheet]:
        """A workbook may have sheets of notes beside those with cases."""
        sheets = read_sheets(path, self)
        if len(sheets) == 1:
            return sheets
        if self.wanted:
            found = [sheet for sheet in sheets if self.is_header(list(sheet.header))]
            return found or [max(sheets, key=lambda sheet: self._fit(sheet.header))]
        found = [sheet for sheet in sheets if self._fit(sheet.header).usual]
        found = found or [sheet for sheet in sheets if len(sheet.header) > 1] or sheets
        if len({frozenset(map(column_key, sheet.header)) for sheet in found}) > 1:
            names = ", ".join(sheet.subject for sheet in found)
            raise refusal(
                path, f"its sheets have different columns ({names}); name one, as in {found[0].place}"
            )
        return found

    def key(self, name: str) -> str:
        return column_key(name)

    def is_header(self, cells: list[str]) -> bool:
        return self.wanted <= column_keys(cells).keys()

    def is_row(self, names: list[str]) -> bool:
        return self.is_header(names) if self.wanted else not _USUAL.isdisjoint(map(column_key, names))

    def find_header(self, grids: Sequence[Grid]) -> Header | None:
        def rank(header: Header) -> tuple[int, ...]:
            wanted, usual, width = self._fit(header.names)
            size = len(header.names)
            divided_alike = sum(len(cells) == size > 1 for _, cells in header.grid.start)
            return wanted, usual, divided_alike if divided_alike > 1 else 0, width, -header.number, size

        return max(filter(None, map(self._header, grids)), key=rank, default=None)

    def without_header(self, path: Path, grids: Sequence[Grid]) -> Sheet:
        raise refusal(path, "no header was found; add a first row that names each column, as in id,question")

    def _fit(self, names: Iterable[str]) -> _Fit:
        keys = column_keys(names)
        return _Fit(len(keys.keys() & self.wanted), len(keys.keys() & _USUAL), len({*keys.values()}))

    def _header(self, grid: Grid) -> Header | None:
        """The first row of names that spans the rows below it, unless a later one shows it to be a title."""
        found: Header | None = None
        for at, (number, cells) in enumerate(grid.start):
            below = [row for _, row in grid.start[at + 1 :]]
            fits = (self.wanted and self.is_header(cells)) or (
                _are_names(cells) and _spans(cells, below, grid)
            )
            if fits and (found is None or self._is_title(found, at)):
                found = Header(grid, number, cells)
        return found

    def _is_title(self, first: Header, at: int) -> bool:
        """Whether row `at` is the real header. One known name proves little: a label may be "question"."""
        number, cells = first.grid.start[at]
        above = first.grid.start[at - 1][0]
        old, new = self._fit(first.names), self._fit(cells)
        after_gap = number > above + 1
        if old.width == new.width == 1 and above == first.number and after_gap and new >= old:
            following = first.grid.start[at + 1 : at + 2]  # in a double-spaced file, a gap means nothing
            return new > old or (new == (0, 0, 1) and bool(following) and following[0][0] == number + 1)
        known = len(column_keys(cells).keys() & (self.wanted | _USUAL))
        if not known or new <= old:
            return False
        alone = new.width == 1 and bool(new.wanted or above == first.number)
        return known > 1 or after_gap or alone or new.width > old.width


def _filled(cells: list[str]) -> set[int]:
    return {at for at, cell in enumerate(cells) if cell.strip()}


def _are_names(cells: list[str]) -> bool:
    names = [cell.strip() for cell in cells if cell.strip()]
    if re.match(r"# \w+:|//|sep=", names[0]) or (len(names) == 2 and names[0][-1] == ":" != names[1][-1]):
        return False  # details of an export
    numbers = sum(bool(readings(name)) for name in names)
    sentences = sum(len(name) > 100 or (name[-1] in ".?!" and " " in name) for name in names)
    return 2 * numbers <= len(names) and 2 * sentences < len(names)


def _spans(cells: list[str], below: list[list[str]], grid: Grid) -> bool:
    """Whether most rows below keep to its columns. A first column with no name is pandas's index."""
    if grid.separator and len(cells) == 1:  # text may hold commas, but not the same number in every row
        widths = {len(row) for row in below[len(below) // 4 :]}
        return len(widths) != 1 or widths == {1}
    named = _filled(cells) | {0}
    return 2 * sum(_filled(row) <= named for row in below) >= len(below)

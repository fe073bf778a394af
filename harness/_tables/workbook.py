"""Excel workbooks, through openpyxl. A cell reads as it would in the same sheet saved as CSV."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl

from harness._core.errors import UsageError
from harness._core.text import one_line, suggest
from harness._tables.grid import LOOK_AHEAD, Grid, Layout, Line, under_header
from harness._tables.sheet import MAX_MB, Sheet, plain_value, refusal

_UNSAVED = object()  # the value of a formula that no spreadsheet has calculated


def read_workbook(path: Path, sheet_name: str, layout: Layout) -> list[Sheet]:
    """Each visible sheet that has a header, with its name as the subject, or else the one that is named."""
    book = _Workbook(path)
    grids = {name: book.grid(name, typed=layout.typed) for name in book.sheet_names(sheet_name)}
    if not any(grid.start for grid in grids.values()):
        raise refusal(path, "the file is empty; add rows to it")
    sheets = [
        replace(under_header(header, layout), subject=name)
        for name, grid in grids.items()
        if (header := layout.find_header([grid]))
    ]
    return sheets or [layout.without_header(path, list(grids.values()))]


class _Workbook:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._reading():
            if max(path.stat().st_size, _unpacked_size(path)) > MAX_MB * 2**20:
                raise refusal(path, f"larger than the limit of {MAX_MB} MB once unpacked; split it")
            self.content = path.read_bytes()  # so that no file stays open while rows are read
            self.formulas = self._open(data_only=False)

    @cached_property
    def results(self) -> Any:
        """openpyxl gives formulas or their saved results, and only both tell no result from an empty cell."""
        return self._open(data_only=True)

    def _open(self, *, data_only: bool) -> Any:
        book = openpyxl.load_workbook(
            io.BytesIO(self.content), read_only=True, data_only=data_only, keep_links=False
        )
        sheet: Any
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs state a size that is too small
        return book

    def sheet_names(self, wanted: str) -> list[str]:
        if not wanted:
            return [sheet.title for sheet in self.formulas.worksheets if sheet.sheet_state == "visible"]
        names = [sheet.title for sheet in self.formulas.worksheets]
        if found := [name for name in names if name.strip().casefold() == wanted.strip().casefold()]:
            return found[:1]
        raise refusal(self.path, f"has no sheet {wanted!r}; {suggest(wanted, names)}")

    def grid(self, name: str, *, typed: bool) -> Grid:
        place = f"{self.path}#{name}" if len(self.formulas.worksheets) > 1 else str(self.path)
        start = [(number, [*map(_text, cells)]) for number, cells in islice(self._rows(name), LOOK_AHEAD)]
        return Grid(place, "row", start, partial(self._lines, name, place, typed))

    def _lines(self, name: str, place: str, typed: bool) -> Iterator[Line]:
        for number, cells in self._rows(name):
            if _UNSAVED in cells:
                raise refusal(
                    f"{place}, row {number}",
                    "a formula has no saved result; open the file in a spreadsheet and save it again",
                )
            yield number, cells if typed else [*map(_text, cells)]

    def _rows(self, name: str) -> Iterator[Line]:
        rows = enumerate(self.formulas[name].iter_rows(), 1)
        results: Iterator[tuple[int, Any]] | None = None
        while True:
            with self._reading():
                number, row = next(rows, (0, ()))
                cells = [*map(_value, row)]
                if formulas := [at for at, cell in enumerate(row) if cell.data_type == "f"]:
                    results = results or enumerate(self.results[name].iter_rows(), 1)
                    saved = next(row for at, row in results if at == number)
                    for at in formulas:
                        unsaved = saved[at].value is None and saved[at].data_type == "n"
                        cells[at] = _UNSAVED if unsaved else _value(saved[at])
            if not number:
                return
            while cells and isinstance(cells[-1], str) and not cells[-1].strip():
                cells.pop()
            if cells:
                yield number, cells

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings(action="ignore"):  # about styles and extensions
                yield
        except UsageError:
            raise
        except FileNotFoundError as error:
            raise refusal(self.path, f"{error.strerror}; check the path") from None
        except Exception as error:  # the zip reader, the XML parser and openpyxl each have their own
            cause = one_line(str(error) or type(error).__name__, 100)
            remedy = "save it again as .xlsx with no password, or save it as CSV"
            raise refusal(self.path, f"cannot be read as a workbook ({cause}); {remedy}") from None


def _unpacked_size(path: Path) -> int:
    with zipfile.ZipFile(path) as archive:
        return sum(part.file_size for part in archive.infolist())


def _value(cell: Any) -> Any:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):  # the format writes a line end from Windows as "_x000D_\n"
        return value.replace("_x000D_", "") if "_x" in value else value
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return plain_value(value)
    if type(value) not in (int, float):
        return value
    shown = cell.number_format
    if "%" in shown and "%" in re.sub(r'"[^"]*"|\\.', "", shown):
        return f"{value * 100:.15g}%"
    if type(value) is int:
        return str(value).zfill(len(shown)) if len(shown) > 1 and not shown.strip("0") else value  # 00123
    return plain_value(float(f"{value:.15g}"))  # a spreadsheet shows 15 digits, so 0.1 + 0.2 is 0.3


def _text(value: Any) -> str:
    return "" if value is _UNSAVED else str(value).upper() if isinstance(value, bool) else str(value)

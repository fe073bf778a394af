"""A user's table of cases, from any source that `--dataset` reads, or from a list."""

import hashlib
import json
import math
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from harness._core.errors import UsageError
from harness._core.spill import SpillList, gathered
from harness._core.text import one_line, suggest
from harness._tables.files import split_sheet_name
from harness._tables.numbers import readings
from harness._tables.row import Row, SheetColumns, column_key, column_keys
from harness._tables.sheet import Sheet, Unusable, plain_value, refusal, text_of
from harness._tables.sources import SourceReader, find_data_sets, usual_spellings
from harness._tables.table_layout import TableLayout

__all__ = ["Row", "load_rows", "read_rows", "rows_from"]

_FORMULA_ERRORS = {"#N/A", "#REF!", "#DIV/0!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#ERROR!"}
_PROMPTFOO_ASSERTION = re.compile(
    r"(?!https?:)[a-z][a-z0-9-]*(\([\d.]+\))?:|(not-)?((is|contains)-[a-z-]+|[a-z-]+\([\d.]+\))$"
)


def load_rows(source: str | Path, columns: Collection[str] = ()) -> list[Row]:
    """The rows of a file, a folder or `hf:OWNER/NAME[:CONFIG[:SPLIT]]`, each of which must have `columns`."""
    return list(read_rows(source, columns))


def read_rows(source: str | Path, columns: Collection[str] = ()) -> Sequence[Row]:
    """As `load_rows`, but those of a large table stay in a temporary file."""
    if isinstance(source, Path) and not os.path.exists(split_sheet_name(source)[0]):  # noqa: PTH110
        raise refusal(source, "no such file; a table's path starts at the folder of its eval")
    data_sets = find_data_sets(source, SourceReader(TableLayout(columns).read))
    sheets = (
        replace(sheet, subject=sheet.subject or data_set.names[0]) if len(data_sets) > 1 else sheet
        for data_set in data_sets
        for sheet in data_set.sheets
    )
    return _rows(sheets, columns)


def rows_from(
    mappings: Iterable[Mapping[str, Any]],
    place: str | Path,
    lines: Sequence[int] | None = None,
    columns: Collection[str] = (),
) -> Sequence[Row]:
    """The rows of a list that stands in `place`, on these `lines` of it."""
    numbered = zip(lines or count(1), mappings, strict=bool(lines))
    return _rows([Sheet(str(place), numbered, "line" if lines else "row")], columns)


def _rows(sheets: Iterable[Sheet], columns: Collection[str]) -> Sequence[Row]:
    rows = SpillList[Row]()
    editable = True
    for sheet in sheets:
        rows.extend(_read(sheet, columns))
        editable = sheet.editable
    ids, spelling = _ids(rows, editable=editable), usual_spellings(map(_subject, rows))

    def named() -> Iterator[Row]:
        for row, id in zip(rows, ids, strict=True):
            row._id, row._subject = id, spelling[_subject(row)]
            yield row

    return gathered(named())


def _subject(row: Row) -> str:
    return _label(row, "subject") or row._table.subject


def _read(sheet: Sheet, columns: Collection[str]) -> Sequence[Row]:
    table = SheetColumns(sheet.place, sheet.unit, sheet.separator, sheet.subject)
    if sheet.header:  # before a large file is read
        table.names = {key: name.strip() for name in sheet.header if (key := column_key(name))}
        _require(sheet, table, columns)
    layouts: dict[tuple[Any, ...], dict[str, int]] = {}
    blank = "" if sheet.header else None  # a grid has blank cells; JSON and Parquet have null
    rows = SpillList[Row]()
    for number, found in sheet:
        try:
            if not isinstance(found, Mapping):
                raise found if isinstance(found, Unusable) else Unusable("not a row; give each value a name")
            names = tuple(found)
            positions = layouts.get(names) or layouts.setdefault(names, _add_columns(table, names))
            cells = tuple(_cell(value, blank) for value in found.values())
        except Unusable as cause:
            raise sheet.error(number, str(cause)) from None
        except RecursionError:
            raise sheet.error(number, "a value is nested too deeply; simplify it") from None
        if any(cells[at] not in ("", None) for at in positions.values()):
            _note_decimal_marks(table, positions, cells)
            rows.append(Row(table, positions, cells, number))
    if not rows:
        raise sheet.error(None, "holds no cases; add a row for each, under the names of the columns")
    _require(sheet, table, columns)
    _refuse_unreadable_cells(rows, columns)
    if sheet.header and len(rows) > 1:
        _refuse_units(rows[0], rows[1])
        _refuse_totals(rows)
    return rows


def _add_columns(table: SheetColumns, names: Iterable[Any]) -> dict[str, int]:
    """Where each column is among these. One with no name, such as pandas's index, is left out."""
    positions: dict[str, int] = {}
    for at, name in enumerate(map(text_of, names)):
        if key := column_key(name):
            if positions.setdefault(key, at) != at:
                raise Unusable(f"two columns are named {name!r}; rename or remove one")
            table.names.setdefault(key, name.strip())
    return positions


def _require(sheet: Sheet, table: SheetColumns, columns: Collection[str]) -> None:
    table.keys = column_keys(table.names)
    for column in sorted(columns):
        if column_key(column) not in table.keys:
            hint = suggest(column, table.names.values())
            raise sheet.error(None, f"no column {column!r}; add it, or change the name ({hint})")


def _cell(value: Any, blank: str | None) -> Any:
    value = plain_value(value)
    if isinstance(value, str):  # the first line of a block of code keeps its indentation
        return value.rstrip().lstrip("\n") if "\n" in value else value.strip()
    return blank if value is None else value


def _note_decimal_marks(table: SheetColumns, positions: dict[str, int], cells: tuple[Any, ...]) -> None:
    for key, at in positions.items():
        cell = cells[at]
        if isinstance(cell, str) and ("," in cell or "." in cell) and len(marks := readings(cell)) == 1:
            table.marks.setdefault(key, set()).update(marks)


def _refuse_unreadable_cells(rows: Sequence[Row], columns: Collection[str]) -> None:
    for column in sorted(columns):
        of_promptfoo = rows[0]._table.names[rows[0]._key(column)].casefold().startswith("__expected")
        for row in rows:
            if not isinstance(cell := row[column], str):
                continue
            if cell in _FORMULA_ERRORS:
                raise row.error(f"{column!r} is {cell}, a formula's error; mend or empty that cell")
            if of_promptfoo and _PROMPTFOO_ASSERTION.match(cell):
                raise row.error(
                    f"{one_line(cell, 60)!r} is a promptfoo assertion, which is not read; keep only the "
                    "expected value in the cell, and name the check in the criterion"
                )


def _refuse_units(first: Row, second: Row) -> None:
    """A row such as `,,(kg),€` under the header would be asked as a case."""
    filled = [name for name in first if first[name] != ""]
    if len(filled) < len(first) and all(
        _is_number(second[name]) and _is_unit(first[name]) for name in filled
    ):
        raise first.error("this looks like a row of units, not a case; delete it")


def _is_unit(cell: Any) -> bool:
    return isinstance(cell, str) and len(cell) < 12 and not _is_number(cell)


def _is_number(cell: Any) -> bool:
    return type(cell) in (int, float) or (isinstance(cell, str) and bool(readings(cell)))


def _refuse_totals(rows: Sequence[Row]) -> None:
    """A last row of the word "Total" and numbers, one of which is the sum of its column."""
    above, last = rows[:-1], rows[-1]
    words = [cell for cell in last.values() if cell != "" and not _is_number(cell)]
    if len(words) != 1 or not re.fullmatch(
        r"(?i)(grand )?(totals?|sum|summe|gesamt|합계) ?:?", str(words[0])
    ):
        return
    for name in last:
        try:
            total = sum(row.number(name) for row in above if row[name] != "")
            is_sum = math.isclose(last.number(name), total, rel_tol=1e-3)
        except UsageError:
            continue
        if is_sum:
            raise last.error("this looks like a row of totals, not a case; delete it")


def _label(row: Row, column: str) -> str:
    if column not in row._positions:
        return ""
    cell = row[column]
    if isinstance(cell, list | dict):
        raise row.error(f"its {column} is a list or an object; write text or a number")
    return unicodedata.normalize("NFC", " ".join(str(cell).split()))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _ids(rows: Sequence[Row], *, editable: bool) -> list[str]:
    given = [_label(row, "id") for row in rows]
    if all(id.endswith(".0") and id[:-2].isdecimal() for id in given if id):  # as pandas saves a gap's column
        given = [id[:-2] for id in given]
    ids = [id or _digest(row.identity) for row, id in zip(rows, given, strict=True)]
    repeated = {id for id, count in Counter(ids).items() if count > 1}
    sharing: dict[str, dict[int, Row]] = {}  # by id, and then by place
    for at, row in enumerate(rows) if repeated else ():
        if (id := ids[at]) in sharing and given[at] and editable:
            first = _beside(next(iter(sharing[id].values())), row)
            twice = f"the id {one_line(id, 60)!r} is given twice, first in {first}"
            raise row.error(f"{twice}; give each row an id of its own")
        if id in repeated:
            sharing.setdefault(id, {})[at] = row

    # What is left: rows that differ only in how a value is written, and hub data, which cannot be mended.
    for group in sharing.values():
        twins: dict[str, list[int]] = {}
        for at, row in group.items():
            as_typed = sorted((column_key(name), cell) for name, cell in row.items() if cell != "")
            twins.setdefault(_digest(json.dumps(as_typed)), []).append(at)
        for digest, same in twins.items():
            if editable and len(same) > 1:
                earlier, row = group[same[0]], group[same[1]]
                raise row.error(f"the same as {_beside(earlier, row)}; remove one, or give each an `id`")
            for copy, at in enumerate(same, 1):
                ids[at] += (f"-{digest}" if len(twins) > 1 else "") + (f"-{copy}" if copy > 1 else "")
    return ids


def _beside(earlier: Row, row: Row) -> str:
    """The place of `earlier`, in a message that has already named the place of `row`."""
    return earlier.place.removeprefix(f"{row._table.place}, ")

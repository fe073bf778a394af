"""One row of a user's table of cases."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache
from typing import Any

from harness._core.errors import UsageError
from harness._core.text import one_line
from harness._tables.nested import from_json, from_python
from harness._tables.numbers import readings
from harness._tables.sheet import fold, plain_value, refusal

# The decimal mark that goes with a separator. Tabs go with either.
_USUAL_MARK = {";": ",", "\t": ""}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATE = re.compile(
    rf"(?ai)(\d{{4}})[-/.](\d\d?)[-/.](\d\d?)|(\d\d?)[-/. ](\d\d?|{'|'.join(_MONTHS)})[-/. ](\d{{4}})"
)


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """A name without its letter case, spaces, underscores and dashes."""
    return re.sub(r"[\s_\-\ufeff]", "", unicodedata.normalize("NFKC", name).casefold())


def column_keys(names: Iterable[str]) -> dict[str, str]:
    """Each way to ask for a column, with its key. A template cannot spell "Order no.", only `order_no`."""
    keys = [*filter(None, map(column_key, names))]
    plain: dict[str, str] = {}
    for key in keys:
        plain[fold(key)] = "" if fold(key) in plain else key
    return {name: key for name, key in plain.items() if name and key} | {key: key for key in keys}


@dataclass(slots=True)
class SheetColumns:
    """What the rows of one sheet share. It does not hold them, so that a row can be pickled alone."""

    place: str
    unit: str
    separator: str
    subject: str
    names: dict[str, str] = field(default_factory=dict)  # by key, as the file spells them
    keys: dict[str, str] = field(default_factory=dict)  # see `column_keys`
    marks: dict[str, set[str]] = field(default_factory=dict)  # the decimal marks that each column shows

    def decimal_mark(self, key: str, text: str) -> str:
        """How to read 1,234 or 1.234 in this column, or "" when the table does not show it."""
        marks = self.marks.get(key)
        if not marks:
            marks = set().union(*self.marks.values())
            usual = _USUAL_MARK.get(self.separator, ".")
            if usual == "." or (usual and usual in text):
                marks.add(usual)
            elif not usual and not marks and "." in text:
                marks.add(".")
        return next(iter(marks)) if len(marks) == 1 else ""


class Row(Mapping[str, Any]):
    """A case's cells by column name, whatever its letter case, spaces, underscores and dashes.

    A cell is text, or what JSON or a workbook held. An empty one is "".
    """

    __slots__ = ("_cells", "_id", "_number", "_positions", "_subject", "_table")
    can_spill = True

    def __init__(
        self, table: SheetColumns, positions: dict[str, int], cells: tuple[Any, ...], number: int
    ) -> None:
        self._table = table
        self._positions = positions  # by key; shared by the rows that have the same columns
        self._cells = cells
        self._number = number
        self._id = self._subject = ""  # set by the loader, once it has seen every row

    @property
    def id(self) -> str:
        """From its `id` column, or else a digest of `identity`."""
        return self._id

    @property
    def subject(self) -> str:
        return self._subject

    @property
    def place(self) -> str:
        table = self._table
        return f"{table.place}, {table.unit} {self._number}"

    @property
    def identity(self) -> str:
        """Its values as one text, whatever the format, the column order and the form of numbers and dates."""
        values = {key: self._canonical(key, self._cells[at]) for key, at in self._positions.items()}
        filled = {key: value for key, value in values.items() if value != ""}
        return json.dumps(
            filled | ({"id": self._id} if "id" in filled else {}), sort_keys=True, ensure_ascii=False
        )

    def value(self, column: str) -> Any:
        """The cell with its type: lists and objects are parsed, and an empty cell is None."""
        cell = self[column]
        return None if cell == "" else from_python(from_json(cell))

    def is_null(self, column: str) -> bool:
        """Whether the file says null here, as JSON can, and does not merely leave the cell blank."""
        at = self._positions.get(self._key(column))
        return at is not None and self._cells[at] is None

    def number(self, column: str) -> Decimal:
        """The cell as a number. A currency or per cent sign is dropped, so 25% is 25."""
        key, cell = self._key(column), self[column]
        if type(cell) in (int, float):
            return Decimal(str(cell))
        found = self._readings(key, cell) if isinstance(cell, str) else []
        if len(found) == 1:
            return found[0]
        shown = f"{self._table.names[key]!r} is {one_line(str(cell), 40)!r}"
        if found:
            small, large = sorted(found, key=abs)
            raise self.error(f"{shown}, which may be {large} or {small}; write {large} or {small}0")
        raise self.error(f"{shown}, which is not a number; write one, as in 1234.5")

    def error(self, problem: str) -> UsageError:
        return refusal(self.place, problem)

    def __getitem__(self, column: str) -> Any:
        at = self._positions.get(self._key(column))
        cell = None if at is None else self._cells[at]
        if isinstance(cell, list | dict):
            return plain_value(cell)  # a copy, so the row cannot change
        return "" if cell is None else cell

    def __iter__(self) -> Iterator[str]:
        return iter(self._table.names.values())

    def __len__(self) -> int:
        return len(self._table.names)

    def __repr__(self) -> str:
        return f"Row({dict(self)!r})"

    def _key(self, column: str) -> str:
        key = self._table.keys.get(column_key(column)) if isinstance(column, str) else None
        if key is None:
            raise KeyError(column)
        return key

    def _readings(self, key: str, text: str) -> list[Decimal]:
        found = readings(text)
        numbers = list({*found.values()})
        if len(numbers) > 1 and (mark := self._table.decimal_mark(key, text)):
            return [found[mark]]
        return numbers

    def _canonical(self, key: str, cell: Any) -> Any:
        if isinstance(cell, bool):
            return str(cell).lower()
        if isinstance(cell, int | float):
            return _canonical_number(Decimal(str(cell)))
        # Stored baselines pair by this text, so cells that only `from_python` reads stay as typed.
        if not isinstance(cell := from_json(cell), str):
            return "" if cell is None else cell
        if len(cell) < 6 and cell.lower() in ("true", "false"):
            return cell.lower()
        if not re.match("0[0-9]", cell) and len(found := self._readings(key, cell)) == 1:  # 007 is a name
            return _canonical_number(found[0])
        if date := _canonical_date(cell):
            return date
        return cell if cell.isascii() else unicodedata.normalize("NFC", cell).replace("\xa0", " ")


def _canonical_number(number: Decimal) -> str:
    text = f"{number:f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def _canonical_date(text: str) -> str:
    """Nothing shows whether 01/02/2024 has the day or the month first, so their order is left out."""
    if not (date := _DATE.fullmatch(text)):
        return ""
    *parts, year = date.groups()[:3][::-1] if date[1] else date.groups()[3:]
    low, high = sorted(int(part) if part.isdigit() else _MONTHS.index(part.lower()) + 1 for part in parts)
    return f"{year}-{low:02}-{high:02}"

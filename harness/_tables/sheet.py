"""Rows as they come out of a file or a data set, before they mean anything."""

import datetime
import math
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from harness._core.errors import UsageError
from harness._core.text import encodable, one_line

MAX_MB = 200
MAX_ROWS = 1_000_000


class Unusable(Exception):
    """Why one row cannot be used. The others still can."""


@dataclass(frozen=True)
class Sheet:
    place: str  # how messages name it
    rows: Iterable[tuple[int, Any]]  # numbered; a mapping, or an Unusable, or whatever the file held
    unit: str = "line"  # what the numbers count
    subject: str = ""  # for rows that name none
    editable: bool = True  # False when the user cannot mend it
    header: tuple[str, ...] = ()  # the column names, in formats that give them once
    separator: str = ""  # between the cells of a text file

    def __iter__(self) -> Iterator[tuple[int, Any]]:
        for count, row in enumerate(self.rows):
            if count == MAX_ROWS:
                raise self.error(None, f"more than the limit of {MAX_ROWS:,} rows; split it")
            yield row

    def place_of(self, number: int) -> str:
        return f"{self.place}, {self.unit} {number}"

    def error(self, number: int | None, problem: str) -> UsageError:
        return refusal(self.place if number is None else self.place_of(number), problem)


def refusal(place: object, problem: str) -> UsageError:
    return UsageError(one_line(f"{place}: {problem}", 1000))


def fold(name: str) -> str:
    """A name without its case, accents, spaces and punctuation: "Answer key" is "answer_key"."""
    plain = "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name.casefold())))
    return unicodedata.normalize("NFC", plain)


def text_of(value: Any) -> str:
    """A cell as text. Parquet stores whole numbers as floats once their column has a gap."""
    if isinstance(value, str):
        return value if value.isascii() else encodable(value)
    if value is None or value != value:
        return ""
    if isinstance(value, list | tuple | dict | bytes):
        raise Unusable("nested data where text should be")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def plain_value(value: Any) -> Any:
    """A cell as JSON can hold it: a date as 2024-02-01, 12.0 as 12, and NaN as None."""
    if isinstance(value, str):
        return text_of(value)
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float | Decimal):
        if not math.isfinite(value):
            return None if math.isnan(value) else str(value)
        return int(value) if value == int(value) and -1e16 < value < 1e16 else float(value)
    if isinstance(value, Mapping):
        return {text_of(name): plain_value(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [*map(plain_value, value)]
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)

"""Rows as they come out of a file or a data set, before they mean anything."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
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

    def error(self, number: int | None, problem: str) -> UsageError:
        return refusal(self.place if number is None else f"{self.place}, {self.unit} {number}", problem)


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

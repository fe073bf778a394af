"""Makes text from users and models safe to show."""

import difflib
import re
import unicodedata
from collections.abc import Container, Iterable, Sequence
from itertools import starmap

_SURROGATE = re.compile("[\ud800-\udfff]")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def encodable(text: str) -> str:
    """Replace lone surrogates, which JSON can carry but UTF-8 and xdist's channels cannot."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def json_line(text: str) -> str:
    """Encoded JSON as a line. Python's splitlines() and some editors would end one at these three."""
    return text.replace("\x85", "\\u0085").replace("\u2028", "\\u2028").replace("\u2029", "\\u2029") + "\n"


def one_line(text: str, limit: int = 300) -> str:
    """A single line with no control character, so that a terminal shows it and does not obey it."""
    line = " ".join(text.split())
    line = line if line.isprintable() else _CONTROL.sub("\ufffd", line)
    return line if len(line) <= limit else line[: limit - 1] + "…"


def clip(text: str, limit: int) -> str:
    """Keep the start and the end of a long text, and say how much is left out."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[… {len(text) - 2 * half:,} characters left out …]\n{text[-half:]}"


def without_curly_quotes(typed: str) -> str:
    """Word processors turn the quotes around a value into ones that no parser knows."""
    quoted = re.fullmatch(r"“([^“”]*)”|‘([^‘]*)’", typed)
    return (quoted[1] or quoted[2] or "") if quoted else typed


def display_width(text: str) -> int:
    """The columns that a line takes in a terminal."""
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else not unicodedata.combining(c) for c in text)


def aligned(rows: Iterable[Sequence[str]], *, left: Container[int] = (0,), gap: int = 2) -> list[str]:
    """A line for each row, with the columns numbered in `left` flush left and the others flush right."""
    table = list(rows)
    widths = [max(map(display_width, column)) for column in zip(*table, strict=True)]

    def padded(column: int, cell: str) -> str:
        space = " " * (widths[column] - display_width(cell))
        return cell + space if column in left else space + cell

    return [(" " * gap).join(starmap(padded, enumerate(row))).rstrip() for row in table]


def plural(count: int, noun: str, many: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else many or noun + 's'}"


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    if amount == 0 or amount >= 1:
        return f"${amount:,.2f}"
    return f"${amount:.4f}" if amount >= 0.001 else f"${amount:.6f}"


def suggest(typed: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the near ones, or else all of them."""
    names = {name.casefold(): name for name in known}
    if near := difflib.get_close_matches(typed.casefold(), names, n=3):
        return f"did you mean {' or '.join(names[name] for name in near)}?"
    return f"use one of {one_line(', '.join(names.values()), 400)}"

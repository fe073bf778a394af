"""The leaderboard as plain text. Nothing is cut: a table that is too wide goes on below."""

import textwrap
import unicodedata
from collections.abc import Iterable, Iterator

from harness._core.text import one_line
from harness._report.tables import Table, floor_lines, leaderboards, remarks, run_warnings, tables
from harness._scoring.summary import Summary

_BOLD, _DIM, _YELLOW = "1", "2", "33"
_GAP = "  "


def leaderboard(
    summary: Summary, width: int, colour: bool, *, brief: bool = True, floor: bool = False
) -> str:
    parts: list[Table | list[str]] = [
        [f"Warning: {warning}" for warning in run_warnings(summary)],
        *leaderboards(summary, brief=brief),
        *tables(summary, brief=brief),
        [*floor_lines(summary, brief=not floor), *remarks(summary)],
    ]
    blocks = (draw(p, width, colour) if isinstance(p, Table) else _wrap(p, width, colour) for p in parts)
    return "\n\n".join(filter(None, map("\n".join, blocks)))


def _paint(text: str, style: str, colour: bool) -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if colour else text


def _wrap(sentences: Iterable[str], width: int, colour: bool) -> list[str]:
    return [
        _paint(line, _YELLOW, colour and sentence.startswith("Warning"))
        for sentence in sentences
        for line in textwrap.wrap(
            one_line(sentence, 4000),
            width,
            subsequent_indent="  ",
            break_long_words=False,
            break_on_hyphens=False,
        )
    ]


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else not unicodedata.combining(c) for c in text)


def draw(table: Table, width: int, colour: bool) -> Iterator[str]:
    rows = [[one_line(cell, 1000) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    # A name that would leave no room for figures gets a line of its own.
    name_width = widths[0] if widths[0] <= max(width // 2, width - sum(widths[1:]) - 2 * len(widths)) else 5
    parts: list[list[int]] = [[]]
    for column in range(1, len(widths)):
        if parts[-1] and name_width + sum(widths[c] + len(_GAP) for c in (*parts[-1], column)) > width:
            parts.append([])
        parts[-1].append(column)
    yield _paint(one_line(table.title), _BOLD, colour)
    parts = [part for part in parts if any(row[c] != "-" for row in rows[1:] for c in part)] or parts
    for part in parts:
        if part is not parts[0]:
            yield ""
        for position, row in enumerate(rows):
            if len(parts) > 1 and all(row[c] == "-" for c in part):
                continue
            name = row[0]
            if _width(name) > name_width:
                yield name
                name = ""
            cells = "".join(_GAP + " " * (widths[c] - _width(row[c])) + row[c] for c in part)
            yield _paint(name + " " * (name_width - _width(name)) + cells, _DIM, colour and position == 0)

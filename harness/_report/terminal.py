"""The leaderboard as plain text. Nothing is cut: a table that is too wide goes on below."""

import textwrap
from collections.abc import Iterable, Iterator

from harness._core.text import aligned, display_width, one_line
from harness._report.tables import Table, floor_lines, leaderboards, remarks, run_warnings, tables
from harness._scoring.summary import Summary

_BOLD, _DIM, _YELLOW = "1", "2", "33"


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


def draw(table: Table, width: int, colour: bool) -> Iterator[str]:
    header, *rows = ([one_line(cell, 1000) for cell in row] for row in (table.header, *table.rows))
    yield _paint(one_line(table.title), _BOLD, colour)
    # Names with an underscore go on two lines, and the columns closer, if that keeps the table whole.
    folded = [[name.rpartition("_")[at] for name in header] for at in (0, 2)]
    for head, gap in (([header], 2), (folded[not any(folded[0]) :], 2), (folded[not any(folded[0]) :], 1)):
        if max(map(display_width, lines := aligned([*head, *rows], gap=gap))) <= width:
            yield from (_paint(line, _DIM, colour and at < len(head)) for at, line in enumerate(lines))
            return
    yield from _in_parts([header, *rows], width, colour)


def _in_parts(rows: list[list[str]], width: int, colour: bool) -> Iterator[str]:
    widths = [max(map(display_width, column)) for column in zip(*rows, strict=True)]
    # A name that would leave no room for figures gets a line of its own.
    name_width = widths[0] if widths[0] <= width // 2 else 5
    parts: list[list[int]] = [[]]
    for column in range(1, len(widths)):
        if parts[-1] and name_width + sum(widths[c] + 2 for c in (*parts[-1], column)) > width:
            parts.append([])
        parts[-1].append(column)
    for part in parts:
        shown = [row for row in rows if len(parts) == 1 or any(row[c] != "-" for c in part)]
        names = [row[0] if display_width(row[0]) <= name_width else "" for row in shown]
        lines = aligned([name, *(row[c] for c in part)] for name, row in zip(names, shown, strict=True))
        yield from [""] * (part is not parts[0])
        for at, (name, row, line) in enumerate(zip(names, shown, lines, strict=True)):
            yield from () if name else row[:1]
            yield _paint(line, _DIM, colour and at == 0)

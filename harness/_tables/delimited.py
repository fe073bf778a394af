"""CSV and its kin, as spreadsheets save them: any separator, a title above the header, empty rows."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from harness._tables.grid import LOOK_AHEAD, Grid, Layout, Line, under_header
from harness._tables.sheet import MAX_MB, Sheet, refusal

SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"
_MARKDOWN = re.compile(r"```\w*|\|?(?::?-{3,}:? *\|)+(?::?-{3,}:?)?")  # a fence, or the rule under a header

Text = Callable[[], Iterable[str]]  # the file's lines, from its start on each call


def read_delimited(path: Path, text: Text, layout: Layout) -> Sheet:
    grids = [
        Grid(str(path), "line", _start(text, separator), partial(_lines, path, text, separator), separator)
        for separator in SEPARATORS
    ]
    header = layout.find_header(grids)
    if header is None:
        return layout.without_header(path, grids)
    if len(header.names) == 1:  # in a table of one column, a comma is part of the text
        whole = replace(
            header.grid, lines=partial(_lines, path, text, _NO_SEPARATOR), separator=_NO_SEPARATOR
        )
        header = header._replace(grid=whole)
    return under_header(header, layout)


def _start(text: Text, separator: str) -> list[Line]:
    def first_megabyte() -> Iterator[str]:  # under the wrong separator, a quote may never close
        room = 2**20
        for line in text():
            yield line[:room]
            if (room := room - len(line)) <= 0:
                return

    return list(islice(_split(first_megabyte(), separator), LOOK_AHEAD))


def _lines(path: Path, text: Text, separator: str) -> Iterator[Line]:
    # Strict, because a quote that is never closed would swallow the rows after it.
    dialect: dict[str, Any] = {"strict": True}
    try:
        if separator in ("\t", _NO_SEPARATOR) and _has_bare_quotes(text, separator):
            dialect = {"quoting": csv.QUOTE_NONE}
        yield from _split(text(), separator, **dialect)
    except csv.Error as error:
        raise refusal(
            f"{path}, line {error.args[1]}",
            'a quote is not closed where its cell ends; write a quote inside a quoted cell as ""',
        ) from None


def _has_bare_quotes(text: Text, separator: str) -> bool:
    """Most programs write TSV with no quoting, and so do people who type a plain list."""
    try:
        deque(_split(text(), separator, strict=True), maxlen=0)
    except csv.Error as error:
        return "expected after" in str(error)
    return False


def _split(lines: Iterable[str], separator: str, **dialect: Any) -> Iterator[Line]:
    """The rows that hold something, each with the line on which it starts."""
    csv.field_size_limit(MAX_MB * 2**20)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, **dialect)
    number = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)) and not _MARKDOWN.fullmatch(separator.join(cells)):
                yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(str(error), number) from None

"""CSV and its kin, as spreadsheets save them: any separator, a title above the header, empty rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from harness._datasets.sheet import MAX_MB, Unusable, fold, refusal

SEPARATORS = ",;\t|"
LOOK_AHEAD = 50  # rows in which the header must stand

Line = tuple[int, list[str]]
Rows = Iterator[tuple[int, Any]]


def with_header(path: Path, text: str, is_header: Callable[[list[str]], bool]) -> Rows | None:
    """The rows under the header as mappings, or None when there is no header."""
    headers = [
        (number, -len(cells), separator)
        for separator in SEPARATORS
        for number, cells in _start(text, separator)
        if len(cells) > 1 and is_header(cells)
    ]
    if not headers:
        return None
    number, _, separator = min(headers)
    lines = _lines(path, text, separator)
    header = next(cells for at, cells in lines if at >= number)
    for name, count in Counter(filter(None, map(fold, header))).items():
        if count > 1:
            raise refusal(f"{path}, line {number}", f"two columns are named {name!r}; rename or remove one")
    return _under(header, lines)


def _under(header: list[str], lines: Iterator[Line]) -> Rows:
    for number, cells in lines:
        if cells == header:  # files joined end to end
            continue
        if any(cell.strip() for cell in cells[len(header) :]):
            yield number, Unusable("more cells than the header has; quote text that holds the separator")
        else:
            yield number, dict(zip(header, cells + [""] * (len(header) - len(cells)), strict=False))


def without_header(path: Path, text: str) -> Rows:
    """MMLU's form: the question, its options, then the key."""

    def fit(separator: str) -> tuple[int, int]:
        rows = [filled for _, cells in _start(text, separator) if len(filled := _trimmed(cells)) > 3]
        return sum(map(_ends_in_key, rows)), len(rows)

    lines = list(_lines(path, text, max(SEPARATORS, key=fit)))
    first = next((at for at, (_, cells) in enumerate(lines) if len(_trimmed(cells)) > 3), len(lines))
    lines = lines[first:]  # what stands above is a title
    margin = min((next(at for at, cell in enumerate(cells) if cell.strip()) for _, cells in lines), default=0)
    rows = [_trimmed(cells[margin:], keep_start=True) for _, cells in lines]
    if not rows or not _reads_as_questions([row for row in rows if len(row) > 3]):
        raise refusal(
            path,
            "no header was recognised, and the rows do not read as a question, its options, then the answer; "
            "add a header such as id,question,A,B,C,D,answer",
        )
    for (number, _), row in zip(lines, rows, strict=True):
        yield number, {"question": row[0], "choices": [cell.strip() for cell in row[1:-1]], "answer": row[-1]}


def _reads_as_questions(rows: list[list[str]]) -> bool:
    """An id or a subject in the first column would otherwise be asked as the question."""

    def sentences(column: int) -> int:
        return sum(2 * ("?" in row[column]) + (" " in row[column].strip()) for row in rows)

    keyed = 2 * sum(map(_ends_in_key, rows)) >= len(rows)
    return keyed and sentences(0) >= max(sentences(1), sentences(2))


def _ends_in_key(cells: list[str]) -> bool:
    key = cells[-1].strip().casefold()
    if re.fullmatch(r"(answer\W*)?\(?([a-z]|\d\d?(\.0)?)[.)]?", key):
        return True
    return any(key == cell.strip().casefold() for cell in cells[1:-1])


def _trimmed(cells: list[str], *, keep_start: bool = False) -> list[str]:
    filled = [at for at, cell in enumerate(cells) if cell.strip()]
    return cells[0 if keep_start else filled[0] : filled[-1] + 1]


def _start(text: str, separator: str) -> list[Line]:
    return list(islice(_split(text[: 2**20], separator), LOOK_AHEAD))


def _lines(path: Path, text: str, separator: str) -> Iterator[Line]:
    # Strict, because a quote that is never closed would swallow the rows after it.
    try:
        return iter(list(_split(text, separator, strict=True)))
    except csv.Error as error:
        if separator == "\t" and "expected after" in str(error):  # most programs write TSV with no quoting
            return _split(text, separator, quoting=csv.QUOTE_NONE)
        raise refusal(
            f"{path}, line {error.args[1]}",
            'a quote is not closed where its cell ends; write a quote inside a quoted cell as ""',
        ) from None


def _split(text: str, separator: str, **dialect: Any) -> Iterator[Line]:
    """The rows that hold something, each with the line on which it starts."""
    csv.field_size_limit(MAX_MB * 2**20)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, **dialect)
    number = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(str(error), number) from None

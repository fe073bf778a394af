"""Where the questions are in a file: under a header, or in MMLU's form with none."""

import re
from collections.abc import Sequence
from pathlib import Path

from harness._kits.questions.columns import find_columns
from harness._tables.grid import Grid, Layout, Rows
from harness._tables.sheet import Sheet, refusal


class QuestionLayout(Layout):
    def is_header(self, cells: list[str]) -> bool:
        # In a file with no header, options may well be words such as "id", "key" or "B".
        first = next(filter(str.strip, cells), "")
        if first.endswith("?") or len(first.split()) > 3:
            return False
        columns = find_columns(tuple(cells))
        return sum(map(bool, (columns.id, columns.question, columns.has_options, columns.answer))) >= 2

    def is_row(self, names: list[str]) -> bool:
        columns = find_columns(tuple(names))
        return bool(columns.question and columns.has_options and columns.answer)

    def without_header(self, path: Path, grids: Sequence[Grid]) -> Sheet:
        def fit(grid: Grid) -> tuple[int, int]:
            rows = [filled for _, cells in grid.start if len(filled := _trimmed(cells)) > 3]
            return sum(map(_ends_in_key, rows)), len(rows)

        grid = max(grids, key=fit)
        return Sheet(grid.place, _by_position(grid), grid.unit)


def _by_position(grid: Grid) -> Rows:
    """The question, its options, then the key."""
    lines = list(grid.lines())
    first = next((at for at, (_, cells) in enumerate(lines) if len(_trimmed(cells)) > 3), len(lines))
    del lines[:first]  # what stands above is a title
    margin = min((next(at for at, cell in enumerate(cells) if cell.strip()) for _, cells in lines), default=0)
    for _, cells in lines:
        cells[:] = _trimmed(cells[margin:], keep_start=True)
    if not lines or not _reads_as_questions([cells for _, cells in lines if len(cells) > 3]):
        raise refusal(
            grid.place,
            "no header was recognised, and the rows do not read as a question, its options, then the answer; "
            "add a header such as id,question,A,B,C,D,answer",
        )
    lines.reverse()
    while lines:
        number, row = lines.pop()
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

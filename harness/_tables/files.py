"""Reads the rows of one file, whatever its format."""

import json
import os.path
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from harness._core.files import open_text, read_text
from harness._tables.delimited import read_delimited
from harness._tables.grid import Layout, Rows
from harness._tables.sheet import MAX_MB, MAX_ROWS, Sheet, fold, refusal

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
SUFFIXES = (*JSON_SUFFIXES, *WORKBOOK_SUFFIXES, ".csv", ".tsv", ".parquet")
_VALUE_START = re.compile(r"[^\s,\ufeff]")
_WRAPPERS = ("questions", "test", "data", "rows", "items", "examples", "grades", "cases")


def split_sheet_name(path: Path) -> tuple[Path, str]:
    """`book.xlsx#Returns` is one sheet of a workbook."""
    named = re.fullmatch(r"(?is)(.+?\.xls[xm])#(.+)", path.name)
    if not named or os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
        return path, ""
    return path.with_name(named[1]), named[2]


def read_sheets(path: Path, layout: Layout) -> list[Sheet]:
    """One sheet, unless the file is a workbook. Rows are read as they are asked for."""
    path, sheet_name = split_sheet_name(path)
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        return [Sheet(str(path), _parquet(path), "row")]
    if suffix in WORKBOOK_SUFFIXES:
        from harness._tables.workbook import read_workbook

        return read_workbook(path, sheet_name, layout)
    if suffix not in (*SUFFIXES, ".txt", ".tab", ""):
        formats = "CSV (UTF-8), XLSX, JSON, JSONL or Parquet"
        raise refusal(path, f"{suffix} files are not read; save it as {formats}")

    start = _start(path, layout)
    if suffix in JSON_SUFFIXES or (suffix not in SUFFIXES and re.match(r"\s*[\[{]", start)):
        return [read_json(path, layout)]
    return [read_delimited(path, lambda: _lines(path, layout), layout)]


def read_json(path: Path, layout: Layout) -> Sheet:
    """One document or a document a line: the content says which, since files are often misnamed."""
    if re.match(r"\s*\{[^\n]*\}[ \t]*\n\s*[^\s,\]}]", _start(path, layout)):
        return Sheet(str(path), _json_lines(path, layout))
    return Sheet(str(path), _json(path, layout), "row")


def _start(path: Path, layout: Layout) -> str:
    if start := "".join(islice(filter(str.strip, _lines(path, layout)), 2)):
        return start
    raise refusal(path, "the file is empty; add rows to it")


def _lines(path: Path, layout: Layout) -> Iterator[str]:
    with open_text(path, limit_mb=layout.max_mb) as file:
        yield from file


def _json(path: Path, layout: Layout) -> Rows:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(table := dict(pairs)) < len(pairs):
            name = Counter(name for name, _ in pairs).most_common(1)[0][0]
            raise refusal(path, f"{name!r} is given twice in one object; rename or remove one")
        return table

    decoder = json.JSONDecoder(parse_float=float if layout.typed else str, object_pairs_hook=without_repeats)
    values = _parse(path, read_text(path, limit_mb=layout.max_mb), 1, decoder)
    found = values[0] if len(values) == 1 else values
    if isinstance(found, dict):
        found = _unwrap(path, found, layout)
    if not isinstance(found, list):
        raise refusal(path, "holds no list of rows; write [{...}, {...}], or an object on each line")
    if not any(isinstance(row, dict) and layout.is_header(list(row)) for row in found):
        found = [inner for row in found for inner in _inner_rows(row, layout)] or found
    found.reverse()
    for number in range(1, len(found) + 1):
        yield number, found.pop()  # each row is freed once it has been used


def _unwrap(path: Path, found: dict[str, Any], layout: Layout) -> list[Any]:
    wrapped = [rows for name, rows in found.items() if fold(name) in _WRAPPERS and isinstance(rows, list)]
    if not wrapped and layout.is_row(list(found)):
        return [found]
    lists = {
        name: value
        for name, value in found.items()
        if isinstance(value, list)
        and any(isinstance(row, dict) and layout.is_header(list(row)) for row in value)
    }
    if len(lists) > 1:
        raise refusal(path, f"holds several lists of rows ({', '.join(lists)}); give each a file of its own")
    if lists:
        return next(iter(lists.values()))
    if all(isinstance(row, dict) for row in found.values()):
        return [{"id": name} | row for name, row in found.items()]
    return wrapped[0] if wrapped else [found]


def _inner_rows(group: Any, layout: Layout) -> list[Any]:
    """Rows that are grouped, as SQuAD's questions are by paragraph, each with the fields of its groups."""
    if not isinstance(group, dict):
        return []
    if layout.is_header(list(group)):
        return [group]
    shared = {name: value for name, value in group.items() if not isinstance(value, list) and name != "id"}
    for value in group.values():
        members = [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []
        if rows := [row for one in members for row in _inner_rows(shared | one, layout)]:
            return rows
    return []


def _json_lines(path: Path, layout: Layout) -> Rows:
    decoder = json.JSONDecoder(parse_float=float if layout.typed else str)
    for number, line in enumerate(_lines(path, layout), 1):
        for value in _parse(path, line.rstrip("\n"), number, decoder):
            yield number, value


def _parse(path: Path, text: str, first_line: int, decoder: json.JSONDecoder) -> list[Any]:
    """Several values may follow each other, as jq prints them."""
    values, end = [], 0
    try:
        while start := _VALUE_START.search(text, end):
            value, end = decoder.raw_decode(text, start.start())
            values.append(value)
        return values
    except json.JSONDecodeError as error:
        place = f"{path}, line {first_line + error.lineno - 1}"
        raise refusal(place, f"not valid JSON ({error.msg}, column {error.colno}); mend that line") from None
    except (RecursionError, ValueError):
        place = f"{path}, line {first_line}"
        raise refusal(place, "JSON nested too deeply, or a number too long to read; simplify it") from None


def _parquet(path: Path) -> Rows:
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            about = file.metadata
            size = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
            if size > MAX_MB * 2**20 or about.num_rows > MAX_ROWS:
                raise refusal(path, f"larger than the limit of {MAX_MB} MB or {MAX_ROWS:,} rows; split it")
            yield from enumerate((row for batch in file.iter_batches(4096) for row in batch.to_pylist()), 1)
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise refusal(path, f"cannot be read as Parquet ({error}); download or export it again") from None

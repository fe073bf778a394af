"""Reads the rows of one file, whatever its format."""

import json
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness._core.files import read_text
from harness._datasets import delimited
from harness._datasets.delimited import Rows
from harness._datasets.sheet import MAX_MB, MAX_ROWS, Sheet, fold, refusal

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
SUFFIXES = (*JSON_SUFFIXES, ".csv", ".tsv", ".parquet")
_WRAPPERS = ("questions", "test", "data", "rows", "items", "examples", "grades")


def read_sheet(
    path: Path,
    is_header: Callable[[list[str]], bool],
    without_header: Callable[[Path, str], Rows],
) -> Sheet:
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        return Sheet(str(path), _parquet(path), "row")
    if suffix not in (*SUFFIXES, ".txt", ".tab", ""):
        raise refusal(path, f"{suffix} files are not read; save it as CSV (UTF-8), JSON, JSONL or Parquet")
    text = read_text(path, limit_mb=MAX_MB)
    if not text or text.isspace():
        raise refusal(path, "the file is empty; add rows to it")
    if suffix in JSON_SUFFIXES or (suffix not in SUFFIXES and re.match(r"\s*[\[{]", text)):
        return _json(path, text, is_header)
    return Sheet(str(path), delimited.with_header(path, text, is_header) or without_header(path, text))


def _json(path: Path, text: str, is_header: Callable[[list[str]], bool]) -> Sheet:
    """One document or a document a line: the content says which, since files are often misnamed."""
    if re.match(r"\s*\{[^\n]*\}[ \t]*\n\s*[^\s,\]}]", text):
        return Sheet(str(path), _json_lines(path, text))

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(table := dict(pairs)) < len(pairs):
            name = Counter(name for name, _ in pairs).most_common(1)[0][0]
            raise refusal(path, f"{name!r} is given twice in one object; rename or remove one")
        return table

    found = _parse(path, text, 1, json.JSONDecoder(parse_float=str, object_pairs_hook=without_repeats))
    if isinstance(found, dict):
        found = _unwrap(path, found, is_header)
    if not isinstance(found, list):
        raise refusal(path, "holds no list of rows; write [{...}, {...}], or an object on each line")
    return Sheet(str(path), enumerate(found, 1), "row")


def _unwrap(path: Path, found: dict[str, Any], is_header: Callable[[list[str]], bool]) -> list[Any]:
    lists = {
        name: value
        for name, value in found.items()
        if isinstance(value, list) and any(isinstance(row, dict) and is_header(list(row)) for row in value)
    }
    if len(lists) > 1:
        raise refusal(path, f"holds several lists of rows ({', '.join(lists)}); give each a file of its own")
    if lists:
        return next(iter(lists.values()))
    if all(isinstance(row, dict) for row in found.values()):
        return [{"id": name} | row for name, row in found.items()]
    wrapped = (rows for name, rows in found.items() if fold(name) in _WRAPPERS and isinstance(rows, list))
    return next(wrapped, [found])


def _json_lines(path: Path, text: str) -> Rows:
    decoder = json.JSONDecoder(parse_float=str)  # 0.50 is shown to the model as it was typed
    # Not splitlines, which also cuts at characters that JSON allows inside a string.
    for number, line in enumerate(text.split("\n"), 1):
        if line and not line.isspace():
            yield number, _parse(path, line, number, decoder)


def _parse(path: Path, text: str, first_line: int, decoder: json.JSONDecoder) -> Any:
    try:
        return decoder.decode(text)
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

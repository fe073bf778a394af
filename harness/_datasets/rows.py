"""Makes questions of a sheet's rows, and accounts for every row that it cannot use."""

import hashlib
import sys
import unicodedata
from dataclasses import dataclass
from typing import Any

from harness._core.scenario import Options
from harness._core.text import one_line, plural
from harness._datasets.choices import from_columns, read_choices
from harness._datasets.columns import Columns, find_columns
from harness._datasets.keys import Key, read_key, settle
from harness._datasets.question import LETTERS
from harness._datasets.sheet import MAX_ROWS, Sheet, Unusable, text_of

MAX_NAMED = 50  # unusable rows that a note names


@dataclass(slots=True)
class ParsedRow:
    """A question whose key and id wait for the rest of its file."""

    id: str
    text: str
    choices: tuple[str, ...]
    subject: str
    key: Key
    answer: str = ""

    def fingerprint(self) -> str:
        """Leaves out the key, so that mending it keeps the id."""
        content = " ".join(" \0 ".join((self.text, *self.choices)).split())
        return hashlib.sha256(unicodedata.normalize("NFC", content).encode()).hexdigest()[:12]


def parse_rows(sheet: Sheet, options: Options, *, alone: bool) -> list[ParsedRow]:
    parsed_rows: list[ParsedRow] = []
    unusable: list[tuple[int, str, str]] = []  # the row, its id and the cause
    layouts: dict[tuple[str, ...], Columns] = {}
    for number, row in sheet.rows:
        if len(parsed_rows) + len(unusable) >= MAX_ROWS:
            raise sheet.error(None, f"more than the limit of {MAX_ROWS:,} rows; split it")
        id = ""
        try:
            if not isinstance(row, dict):
                raise row if isinstance(row, Unusable) else Unusable("not an object with named fields")
            names = tuple(row)
            columns = layouts.get(names) or layouts.setdefault(names, find_columns(names))
            id = text_of(row.get(columns.id)).strip()
            parsed_rows.append(_draft(number, id, row, columns, sheet.subject))
        except Unusable as cause:
            if not isinstance(row, dict) or any(value not in (None, "") for value in row.values()):
                unusable.append((number, id, str(cause)))

    keys = [parsed.key for parsed in parsed_rows]
    positions = settle(sheet, keys, options.answer_base, alone=alone, note=options.note)
    for parsed, at in zip(parsed_rows, positions, strict=True):
        if not 0 <= at < len(parsed.choices):
            unusable.append((parsed.key.row, parsed.id, f"the answer {parsed.key.number} is out of range"))
        elif not parsed.choices[at]:
            unusable.append((parsed.key.row, parsed.id, "the right option is empty"))
        else:
            parsed.answer = LETTERS[at]
    parsed_rows = [parsed for parsed in parsed_rows if parsed.answer]

    if not parsed_rows:
        raise sheet.error(None, _why_none(sheet, layouts, unusable))
    if unusable:
        count = f"{plural(len(unusable), 'unusable row')} of {len(parsed_rows) + len(unusable):,}"
        options.note(one_line(f"{sheet.place}: {count} left out: {_named(sheet, unusable)}", 10_000))
    if sheet.editable:
        _refuse_repeated_ids(sheet, parsed_rows)
    return parsed_rows


def _draft(number: int, id: str, row: dict[Any, Any], columns: Columns, subject: str) -> ParsedRow:
    text = text_of(row.get(columns.question)).rstrip()
    if not text:
        raise Unusable("no question")
    # The first line of a block of code keeps its indentation.
    text = text.lstrip("\n") if "\n" in text else text.lstrip()
    if columns.context and (context := text_of(row[columns.context]).strip()):
        text = f"{context}\n\n{text}"
    listed = row.get(columns.choices)
    if columns.options and not listed:
        listed = from_columns([row[name] for name in columns.options])
    choices, labels = read_choices(listed)
    key = read_key(number, row.get(columns.answer), choices, labels)
    return ParsedRow(id, text, choices, sys.intern(text_of(row.get(columns.subject)).strip() or subject), key)


def _why_none(
    sheet: Sheet, layouts: dict[tuple[str, ...], Columns], unusable: list[tuple[int, str, str]]
) -> str:
    if not unusable:
        return "holds no questions; add rows with a question, choices and an answer"
    found = layouts.values()
    among = f"among its columns ({one_line(', '.join(next(iter(layouts), ())), 200)})"
    if found and not any(columns.question for columns in found):
        return f"no questions {among}; name that column `question`"
    if found and not any(columns.choices or columns.options for columns in found):
        return f"no options {among}; name that column `choices`, or give columns A, B, C, D"
    if found and not any(columns.answer for columns in found):
        return f"no answers {among}, so nothing can be scored; add an `answer` column"
    if all(cause == "no answer" for _, _, cause in unusable):
        return "no answers in any row, so nothing can be scored; fill them in, or use a split that has them"
    return f"no usable row among {len(unusable):,}: {_named(sheet, unusable, 5)}; mend them"


def _named(sheet: Sheet, unusable: list[tuple[int, str, str]], most: int = MAX_NAMED) -> str:
    names = [
        f"{one_line(id, 60)} ({sheet.unit} {number}, {cause})" if id else f"{sheet.unit} {number} ({cause})"
        for number, id, cause in sorted(unusable)[:most]
    ]
    return ", ".join(names) + (f" and {len(unusable) - most:,} more" if len(unusable) > most else "")


def _refuse_repeated_ids(sheet: Sheet, parsed_rows: list[ParsedRow]) -> None:
    first: dict[str, int] = {}
    for parsed in parsed_rows:
        if parsed.id and first.setdefault(parsed.id, parsed.key.row) != parsed.key.row:
            twice = (
                f"the id {one_line(parsed.id, 60)!r} is given twice, first in {sheet.unit} {first[parsed.id]}"
            )
            raise sheet.error(parsed.key.row, f"{twice}; give each question an id of its own")


def assign_ids(name: str, parsed_rows: list[ParsedRow], options: Options) -> None:
    """Make the ids of one data set unique, in a way that does not depend on the order of its rows."""
    if shared := _sharing([parsed for parsed in parsed_rows if parsed.id]):
        options.note(
            f"{name}: {plural(len(shared), 'id')} given twice, such as {one_line(min(shared), 60)!r}; "
            "each of those questions has a digest of its text added to its id"
        )
        for group in shared.values():
            for parsed in group:
                parsed.id += f"-{parsed.fingerprint()}"
    unnamed = [parsed for parsed in parsed_rows if not parsed.id]
    for parsed in unnamed:
        parsed.id = f"q-{parsed.fingerprint()}"
    if shared or unnamed:
        for twins in _sharing(parsed_rows).values():
            twins.sort(key=lambda parsed: (parsed.answer, parsed.subject, parsed.text, parsed.choices))
            for copy, parsed in enumerate(twins[1:], 2):
                parsed.id += f"-{copy}"


def _sharing(parsed_rows: list[ParsedRow]) -> dict[str, list[ParsedRow]]:
    first: dict[str, ParsedRow] = {}
    groups: dict[str, list[ParsedRow]] = {}
    for parsed in parsed_rows:
        if (earlier := first.setdefault(parsed.id, parsed)) is not parsed:
            groups.setdefault(parsed.id, [earlier]).append(parsed)
    return groups

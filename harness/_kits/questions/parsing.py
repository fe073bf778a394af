"""Makes questions of a sheet's rows, and accounts for every row that it cannot use."""

import hashlib
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

from harness._core.scenario import Options
from harness._core.spill import SpillList, gathered, sorted_by
from harness._core.text import one_line, plural
from harness._kits.questions.choices import from_columns, from_scores, read_choices, split_question
from harness._kits.questions.columns import Columns, find_columns
from harness._kits.questions.keys import AnswerKey, read_key, settle
from harness._kits.questions.question import LETTERS
from harness._tables.sheet import Sheet, Unusable, text_of

MAX_NAMED = 50  # unusable rows that a note names
_EMPTY: tuple[Any, ...] = (None, "", [])
_COPA = {"cause": "What was the cause?", "effect": "What happened as a result?"}  # its `question` is one word


@dataclass(slots=True)
class ParsedRow:
    """A question whose key and id wait for the rest of its file."""

    can_spill = True

    id: str
    text: str
    choices: tuple[str, ...]
    subject: str
    key: AnswerKey
    answer: str = ""

    def fingerprint(self) -> str:
        """Leaves out the key, so that mending it keeps the id."""
        content = " ".join(" \0 ".join((self.text, *self.choices)).split())
        return hashlib.sha256(unicodedata.normalize("NFC", content).encode()).hexdigest()[:12]


class _RowReader:
    """Reads the rows of one sheet, and remembers what it learns of their columns."""

    def __init__(self, subject: str, unused: dict[str, None]) -> None:
        self.subject = subject
        self.unused = unused
        self.layouts: dict[tuple[str, ...], Columns] = {}
        # An empty `answer` may have its key under `label`, unless other rows show that the two differ.
        self.borrowed: dict[tuple[str, str], set[int]] = {}
        self.different: set[tuple[str, str]] = set()

    def columns(self, row: dict[str, Any]) -> Columns:
        names = tuple(row)
        return self.layouts.get(names) or self.layouts.setdefault(names, find_columns(names))

    def read(self, number: int, id: str, row: dict[str, Any], columns: Columns) -> ParsedRow:
        """Takes each cell that it uses out of `row`."""
        text = text_of(self._take(number, row, columns.question)).rstrip()
        listed = self._take(number, row, columns.choices)
        answer = self._take(number, row, columns.answer)
        if columns.options and not listed:
            listed = from_columns([row.pop(name, None) for name in columns.options])
        if not columns.has_options:
            text, listed = split_question(text)
        if not text:
            raise Unusable("no question")
        # The first line of a block of code keeps its indentation.
        text = text.lstrip("\n") if "\n" in text else text.lstrip()
        passages = [_first(row, columns.context).strip()]
        passages += [
            text_of(row.pop(name)).strip()
            for name in columns.passages
            if isinstance(row.get(name), str)
            and (text in _COPA or _is_prose(row[name]))
            and row[name] not in text
        ]
        if any(passages):
            text = "\n\n".join([*filter(None, passages), text if passages[0] else _COPA.get(text, text)])

        scored = None
        if columns.scores and not listed:
            scored = from_scores(row.pop(columns.scores[0]))
        elif not columns.answer and isinstance(listed, list):
            scored = from_scores(listed)
        choices, labels = read_choices(scored[0] if scored else listed)
        if scored and answer in _EMPTY:
            answer, labels = [str(at) for at in scored[1]], tuple(map(str, range(len(choices))))
        key = read_key(number, answer, choices, labels)
        subject = sys.intern(_first(row, columns.subject).strip() or self.subject)
        for name, value in row.items():
            if name not in self.unused and _is_prose(value) and not _is_shown(value, text, choices):
                self.unused[name] = None
        return ParsedRow(id, text, choices, subject, key)

    def _take(self, number: int, row: dict[str, Any], names: tuple[str, ...]) -> Any:
        if not names:
            return None
        value = row.pop(names[0])
        for name in names[1:]:
            if row[name] in _EMPTY:
                continue
            if value in _EMPTY:
                self.borrowed.setdefault((names[0], name), set()).add(number)
                return row.pop(name)
            if str(row[name]) != str(value):
                self.different.add((names[0], name))
        return value

    def wrongly_borrowed(self) -> dict[int, str]:
        """The rows that took a cell from a column with another meaning, each with its empty column."""
        return {
            row: pair[0] for pair, rows in self.borrowed.items() if pair in self.different for row in rows
        }


def _first(row: dict[str, Any], names: tuple[str, ...]) -> str:
    return text_of(row.pop(names[0])) if names else ""


def _is_shown(value: Any, text: str, choices: tuple[str, ...]) -> bool:
    return isinstance(value, str) and (value.strip() in text or value.strip() in choices)


def _is_prose(value: Any, depth: int = 3) -> bool:
    """Whether a cell is long enough to be something that the question needs, and not a tag."""
    if isinstance(value, list | dict):
        items = value.values() if isinstance(value, dict) else value
        return depth > 0 and any(_is_prose(item, depth - 1) for item in items)
    if not isinstance(value, str) or len(value) < 6:
        return False
    in_words = len(value) >= 14 and len(value.split(None, 2)) > 2
    return (
        in_words
        or len(value) >= 100
        or bool(re.search("[\u0e00-\u0eff\u3040-\u9fff]{6}|[가-힣] [가-힣]+ ", value))
    )


def parse_rows(
    sheet: Sheet, options: Options, unused: dict[str, None], *, alone: bool
) -> Sequence[ParsedRow]:
    """Adds to `unused` the columns of long text that the questions leave out."""
    read = SpillList[ParsedRow]()
    unusable: list[tuple[int, str, str]] = []  # the row, its id and the cause
    reader = _RowReader(sheet.subject, unused)
    for number, row in sheet:
        id = ""
        try:
            if not isinstance(row, dict):
                raise row if isinstance(row, Unusable) else Unusable("not an object with named fields")
            columns, cells = reader.columns(row), dict(row)
            id = _first(cells, columns.id).strip()
            read.append(reader.read(number, id, cells, columns))
        except Unusable as cause:
            if not isinstance(row, dict) or any(value not in (None, "") for value in row.values()):
                unusable.append((number, id, str(cause)))
    parsed_rows: Sequence[ParsedRow] = read
    if empty := reader.wrongly_borrowed():
        unusable += [(p.key.row, p.id, f"no {empty[p.key.row]}") for p in parsed_rows if p.key.row in empty]
        parsed_rows = gathered(parsed for parsed in parsed_rows if parsed.key.row not in empty)

    keys = [parsed.key for parsed in parsed_rows]
    positions = settle(sheet, keys, options.flags.get("answer_base"), alone=alone, note=options.note)
    parsed_rows = gathered(_answered(zip(parsed_rows, positions, strict=True), unusable))

    if not parsed_rows:
        raise sheet.error(None, _why_none(sheet, reader.layouts, unusable))
    if unusable:
        count = f"{plural(len(unusable), 'unusable row')} of {len(parsed_rows) + len(unusable):,}"
        options.note(one_line(f"{sheet.place}: {count} left out: {_named(sheet, unusable)}", 10_000))
    if sheet.editable:
        _refuse_repeated_ids(sheet, parsed_rows)
    return parsed_rows


def _answered(
    rows: Iterable[tuple[ParsedRow, int]], unusable: list[tuple[int, str, str]]
) -> Iterator[ParsedRow]:
    for parsed, at in rows:
        if not 0 <= at < len(parsed.choices):
            unusable.append((parsed.key.row, parsed.id, f"the answer {parsed.key.number} is out of range"))
        elif not parsed.choices[at]:
            unusable.append((parsed.key.row, parsed.id, "the right option is empty"))
        else:
            parsed.answer = LETTERS[at]
            yield parsed


def _why_none(
    sheet: Sheet, layouts: dict[tuple[str, ...], Columns], unusable: list[tuple[int, str, str]]
) -> str:
    if not unusable:
        return "holds no questions; add rows with a question, choices and an answer"
    found, causes = layouts.values(), {cause for _, _, cause in unusable}
    among = f"among its columns ({one_line(', '.join(next(iter(layouts), ())), 200)})"
    if found and not any(columns.question for columns in found):
        return f"no questions {among}; name that column `question`"
    if found and not any(columns.has_options for columns in found) and "no options" in causes:
        return f"no options {among}; name that column `choices`, or give columns A, B, C, D"
    if found and not any(columns.answer or columns.scores for columns in found):
        return f"no answers {among}, so nothing can be scored; add an `answer` column"
    if causes == {"no answer"}:
        return "no answers in any row, so nothing can be scored; fill them in, or use a split that has them"
    return f"no usable row among {len(unusable):,}: {_named(sheet, unusable, 5)}; mend them"


def _named(sheet: Sheet, unusable: list[tuple[int, str, str]], most: int = MAX_NAMED) -> str:
    names = [
        f"{one_line(id, 60)} ({sheet.unit} {number}, {cause})" if id else f"{sheet.unit} {number} ({cause})"
        for number, id, cause in sorted(unusable)[:most]
    ]
    return ", ".join(names) + (f" and {len(unusable) - most:,} more" if len(unusable) > most else "")


def _refuse_repeated_ids(sheet: Sheet, parsed_rows: Iterable[ParsedRow]) -> None:
    first: dict[str, int] = {}
    for parsed in parsed_rows:
        if parsed.id and first.setdefault(parsed.id, parsed.key.row) != parsed.key.row:
            twice = (
                f"the id {one_line(parsed.id, 60)!r} is given twice, first in {sheet.unit} {first[parsed.id]}"
            )
            raise sheet.error(parsed.key.row, f"{twice}; give each question an id of its own")


def unique_ids(name: str, rows: Sequence[ParsedRow], options: Options) -> list[str]:
    """An id for each row of one data set, in a way that does not depend on the order of its rows."""
    if shared := _repeated(row.id for row in rows if row.id):
        options.note(
            f"{name}: {plural(len(shared), 'id')} given twice, such as {one_line(min(shared), 60)!r}; "
            "each of those questions has a digest of its text added to its id"
        )
    ids = [
        row.id if row.id and row.id not in shared else f"{row.id or 'q'}-{row.fingerprint()}" for row in rows
    ]
    if alike := _repeated(ids):
        twins = sorted_by(
            (ids[at], row.answer, row.subject, row.text, row.choices, at)
            for at, row in enumerate(rows)
            if ids[at] in alike
        )
        for _, same in groupby(twins, itemgetter(0)):
            for copy, (*_, at) in enumerate(islice(same, 1, None), 2):
                ids[at] += f"-{copy}"
    return ids


def _repeated(ids: Iterable[str]) -> set[str]:
    return {id for id, count in Counter(ids).items() if count > 1}

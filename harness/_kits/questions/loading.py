"""Loads several data sets as the sections of one run."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from harness._core.errors import UsageError
from harness._core.scenario import Options
from harness._core.spill import gathered
from harness._core.text import one_line, plural, suggest
from harness._kits.questions.parsing import parse_rows, unique_ids
from harness._kits.questions.question import Question
from harness._kits.questions.question_layout import QuestionLayout
from harness._tables.files import WORKBOOK_SUFFIXES, read_sheets
from harness._tables.sheet import refusal
from harness._tables.sources import DataSet, SourceReader, find_data_sets, subject_key, usual_spellings


def load_questions(
    sources: str | Path | Iterable[str | Path], options: Options | None = None
) -> list[Question]:
    """The questions of files, folders, `codemmlu[:SUBJECT]` or `hf:OWNER/NAME[:CONFIG[:SPLIT]]`.

    `options` brings --subject and --answer-base, and takes the note that names unusable rows.
    """
    return list(iter_questions(sources, options))


def iter_questions(
    sources: str | Path | Iterable[str | Path], options: Options | None = None
) -> Iterator[Question]:
    """As `load_questions`, without holding them all. A file is checked whole before its first is given."""
    options = options or Options()
    chosen = options.flags.get("subject", ())
    read = partial(read_sheets, layout=QuestionLayout())
    reader = SourceReader(read, partial(_without_stray_workbooks, options), "--dataset")
    data_sets: dict[str, DataSet] = {}
    for source in [sources] if isinstance(sources, str | Path) else sources:
        for data_set in find_data_sets(source, reader, chosen):
            data_sets.setdefault(data_set.names[-1], data_set)

    alone = len(data_sets) == 1
    wanted = {subject_key(subject): subject for subject in chosen}
    offered: set[str] = set()
    for name, data_set in _named(list(data_sets.values())).items():
        unused: dict[str, None] = {}
        rows = gathered(
            row for sheet in data_set.sheets for row in parse_rows(sheet, options, unused, alone=alone)
        )
        if unused:
            listed = ", ".join(repr(column) if column else "one with no name" for column in unused)
            options.note(
                f"{name}: the model is not shown {plural(len(unused), 'column')} of long text "
                f"({one_line(listed, 200)}); if the questions need one, name it `context`"
            )
        spelling, section = usual_spellings(row.subject for row in rows), "" if alone else name
        kept = {*spelling.values()}
        if wanted:
            offered |= {*kept, *data_set.subjects, section}
            kept = {one for one in kept if subject_key(section) in wanted or subject_key(one) in wanted}
        for id, row in zip(unique_ids(name, rows, options), rows, strict=True):
            if (subject := spelling[row.subject]) in kept:
                yield Question(id, row.text, row.choices, row.answer, subject, section)
    _refuse_unknown(wanted, sorted(filter(None, offered)))


def _without_stray_workbooks(options: Options, files: list[Path]) -> list[Path]:
    """Beside other data files, a workbook is often what they were exported from, or no data set at all."""
    others = {path.with_suffix("") for path in files if path.suffix.lower() not in WORKBOOK_SUFFIXES}
    kept = []
    for path in files:
        if not others or path.suffix.lower() not in WORKBOOK_SUFFIXES:
            kept.append(path)
        elif path.with_suffix("") in others:
            options.note(
                f"{path}: not read, since another file has its name; give it to --dataset to read it"
            )
        else:
            try:
                for sheet in read_sheets(path, QuestionLayout()):
                    parse_rows(sheet, Options(flags=options.flags), {}, alone=False)
                kept.append(path)
            except UsageError as error:
                options.note(f"{error} (the workbook is left out)")
    return kept


def _named(data_sets: list[DataSet]) -> dict[str, DataSet]:
    """Each under the shortest name that is its alone."""
    uses = Counter(name for data_set in data_sets for name in set(data_set.names))
    return {
        next((name for name in data_set.names if uses[name] == 1), data_set.names[-1]): data_set
        for data_set in data_sets
    }


def _refuse_unknown(wanted: dict[str, str], offered: list[str]) -> None:
    known = {*map(subject_key, offered)}
    for key, typed in wanted.items():
        if key in known:
            continue
        if not offered:
            raise refusal(f"--subject {typed}", "these questions have no subjects; add a `subject` column")
        hint = suggest(typed, offered)
        if hint.endswith("?"):
            hint += f" The subjects are {one_line(', '.join(offered), 600)}"
        raise refusal(f"--subject {typed}", f"no such subject; {hint}")

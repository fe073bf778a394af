"""Loads several data sets as the sections of one run."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from harness._core.scenario import Options
from harness._core.text import one_line, suggest
from harness._datasets.question import Question
from harness._datasets.rows import ParsedRow, assign_ids, parse_rows
from harness._datasets.sheet import refusal
from harness._datasets.sources import DataSet, find_data_sets, subject_key


def load_questions(
    sources: str | Path | Iterable[str | Path], options: Options | None = None
) -> list[Question]:
    """The questions of files, folders, `codemmlu[:SUBJECT]` or `hf:OWNER/NAME[:CONFIG[:SPLIT]]`.

    `options` brings --subject and --answer-base, and takes the note that names unusable rows.
    """
    options = options or Options()
    data_sets: dict[str, DataSet] = {}
    for source in [sources] if isinstance(sources, str | Path) else sources:
        for data_set in find_data_sets(source, options.subjects):
            data_sets.setdefault(data_set.names[-1], data_set)

    alone = len(data_sets) == 1
    wanted = {subject_key(subject): subject for subject in options.subjects}
    offered: set[str] = set()
    questions = []
    for name, data_set in _named(list(data_sets.values())).items():
        rows = [parsed for sheet in data_set.sheets for parsed in parse_rows(sheet, options, alone=alone)]
        assign_ids(name, rows, options)
        _unify_subjects(rows)
        section = "" if alone else name
        if wanted:
            subjects = {parsed.subject for parsed in rows}
            offered |= {*subjects, *data_set.subjects, section}
            if subject_key(section) not in wanted:
                kept = {subject for subject in subjects if subject_key(subject) in wanted}
                rows = [parsed for parsed in rows if parsed.subject in kept]
        questions += [
            Question(parsed.id, parsed.text, parsed.choices, parsed.answer, parsed.subject, section)
            for parsed in rows
        ]
    _refuse_unknown(wanted, sorted(filter(None, offered)))
    return questions


def _named(data_sets: list[DataSet]) -> dict[str, DataSet]:
    """Each under the shortest name that is its alone."""
    uses = Counter(name for data_set in data_sets for name in set(data_set.names))
    return {
        next((name for name in data_set.names if uses[name] == 1), data_set.names[-1]): data_set
        for data_set in data_sets
    }


def _unify_subjects(rows: list[ParsedRow]) -> None:
    """A subject typed in two ways, as "SQL" and "sql", is one subject under its usual spelling."""
    uses = Counter(parsed.subject for parsed in rows)
    usual: dict[str, str] = {}
    spelling = {
        subject: usual.setdefault(subject_key(subject), subject)
        for subject in sorted(uses, key=lambda subject: (-uses[subject], subject))
    }
    for parsed in rows:
        parsed.subject = spelling[parsed.subject]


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

"""Loads several data sets as the sections of one run."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from harness._display import one_line, suggest
from harness._questions.question import Question
from harness._questions.rows import Draft, assign_ids, read_drafts
from harness._questions.sheet import refusal
from harness._questions.sources import DataSet, find_data_sets, subject_key
from harness._scenario import Options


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
        drafts = [draft for sheet in data_set.sheets for draft in read_drafts(sheet, options, alone=alone)]
        assign_ids(name, drafts, options)
        _unify_subjects(drafts)
        section = "" if alone else name
        if wanted:
            subjects = {draft.subject for draft in drafts}
            offered |= {*subjects, *data_set.subjects, section}
            if subject_key(section) not in wanted:
                kept = {subject for subject in subjects if subject_key(subject) in wanted}
                drafts = [draft for draft in drafts if draft.subject in kept]
        questions += [
            Question(draft.id, draft.text, draft.choices, draft.answer, draft.subject, section)
            for draft in drafts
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


def _unify_subjects(drafts: list[Draft]) -> None:
    """A subject typed in two ways, as "SQL" and "sql", is one subject under its usual spelling."""
    uses = Counter(draft.subject for draft in drafts)
    usual: dict[str, str] = {}
    spelling = {
        subject: usual.setdefault(subject_key(subject), subject)
        for subject in sorted(uses, key=lambda subject: (-uses[subject], subject))
    }
    for draft in drafts:
        draft.subject = spelling[draft.subject]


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

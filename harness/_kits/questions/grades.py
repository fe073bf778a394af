"""A person's grades that override the scorer on multiple-choice questions."""

from collections.abc import Iterable
from pathlib import Path

from harness._checks.reply import Reply
from harness._core.scenario import Options
from harness._core.text import one_line, plural, suggest
from harness._core.types import Message
from harness._kits.questions.question import Question
from harness._scoring.grades import (
    GradeIndex,
    GradeRow,
    conversation_digest,
    question_digest,
    read_grade_rows,
)


class Grades:
    """The grades in a file that are for multiple-choice questions: those with no criterion, or `correct`."""

    def __init__(self, path: Path) -> None:
        entries = [
            it for it in read_grade_rows(path) if it.cells.get("criterion", "").casefold() in ("", "correct")
        ]
        self._blank = [entry for entry in entries if not entry.grade]
        self._graded = [(entry, entry.grade) for entry in entries if entry.grade]
        self._index = GradeIndex(grade for _, grade in self._graded)
        for entry, _ in self._graded:
            if entry.cells.get("model") == "":  # it would override the score of every model
                raise entry.sheet.error(entry.number, "no model; give it as it stands in results.jsonl")

    def credit(
        self, question: Question, model: str, prompt: str, sample: int, reply: Reply | None = None
    ) -> float | None:
        """The grade of one reply, from the row that names it most exactly, or None."""
        digest = (
            conversation_digest([question_digest([Message("user", reply.question)])], [reply])
            if reply
            else ""
        )
        grade = self._index.find(
            case=question.id,
            model=model,
            prompt=prompt,
            section=question.section,
            sample=sample,
            reply=digest,
        )
        return grade.credit if grade else None

    def check(self, questions: Iterable[Question], options: Options) -> None:
        """Name the rows that fit no question, so that a typo does not quietly leave a score as it was."""
        sections: dict[str, set[str]] = {}
        for question in questions:
            sections.setdefault(question.id, set()).add(question.section)
        graded_in: dict[tuple[str, str], set[str]] = {}
        for _, grade in self._graded:
            graded_in.setdefault((grade.model.casefold(), grade.case), set()).add(grade.section)
        suites = {"", *(grade.suite for _, grade in self._graded if grade.case in sections)}
        models, prompts = ({"", *map(str.casefold, names)} for names in (options.models, options.prompts))

        outside, unasked, absent, elsewhere = [], [], [], []
        for entry, grade in self._graded:
            model, case, section = grade.model.casefold(), grade.case, grade.section
            if grade.suite not in suites:
                elsewhere.append(entry)
                continue
            if options.models and (model not in models or grade.prompt.casefold() not in prompts):
                absent.append(entry)
            found, problem = sections.get(case, set()), ""
            if not found and options.flags.get("subject"):
                outside.append(entry)
            elif not found and grade.reply:  # saved from a report, so no slip of the hand
                unasked.append(entry)
            elif not found:
                problem = f"no question has the id {case!r}; {suggest(case, list(sections)[:5000])}"
            elif grade.reply:  # which tells the sections apart
                continue
            elif found == {""}:  # a data set that is run alone has no section
                if section and graded_in[model, case] - {"", section}:
                    problem = f"{case!r} is graded for several sections, and this run has one data set"
                    problem += "; keep only its rows"
            elif section not in found and (section or len(found) > 1):
                problem = f"{case!r} is in {' and '.join(sorted(found))}; say which under `section`"
            if problem:
                raise entry.sheet.error(entry.number, problem)
        _note(options, outside, "not applied, being for questions outside --subject")
        _note(options, unasked, "not applied, being for questions outside this run")
        _note(options, absent, "not applied, being for a model or prompt outside this run")
        _note(options, elsewhere, "not applied to the questions, being for another suite")
        _note(options, self._blank, "left blank")


def _note(options: Options, entries: list[GradeRow], why: str) -> None:
    for place, unit in dict.fromkeys((entry.sheet.place, entry.sheet.unit) for entry in entries):
        numbers = [str(entry.number) for entry in entries if entry.sheet.place == place]
        options.note(
            f"{place}: {plural(len(numbers), 'grade')} {why} ({unit} {one_line(', '.join(numbers), 200)})"
        )

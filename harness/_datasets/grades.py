"""A person's own grades, which override the rules and the judge."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from harness._core.scenario import Options
from harness._core.text import one_line, plural, suggest
from harness._datasets.columns import first_of
from harness._datasets.delimited import Rows
from harness._datasets.files import read_sheet
from harness._datasets.question import Question
from harness._datasets.sheet import Unusable, fold, refusal, text_of

_NAMES = {
    "model": ("model", "modelname"),
    "case": ("case", "caseid", "id", "questionid"),
    "credit": ("credit", "grade", "score"),
    "prompt": ("prompt", "strategy"),
    "sample": ("sample",),
    "section": ("section",),
}


class _Grade(NamedTuple):
    row: int
    credit: float
    scope: tuple[str, str, str]  # section, prompt and sample; an empty one stands for all


class Grades:
    """A CSV or JSONL file of `model`, `case` and `credit`, with optional `prompt`, `sample` and `section`."""

    def __init__(self, path: Path) -> None:
        self._sheet = read_sheet(path, _is_header, _no_header)
        self._grades: dict[tuple[str, str], list[_Grade]] = {}
        self._blank: list[int] = []
        for number, row in self._sheet.rows:
            try:
                self._add(number, _cells(row))
            except Unusable as cause:
                raise self._sheet.error(number, str(cause)) from None
        if not self._grades:
            raise self._sheet.error(None, "holds no grades; add rows with a model, a case and a credit")

    def credit(self, question: Question, model: str, prompt: str, sample: int) -> float | None:
        """The grade of one reply, from the row that names it most exactly, or None."""
        reply = (question.section, prompt.casefold(), str(sample))
        fitting = [
            grade
            for grade in self._grades.get((model.casefold(), question.id), ())
            if all(
                part == actual or "" in (part, actual)
                for part, actual in zip(grade.scope, reply, strict=True)
            )
        ]
        return max(fitting, key=lambda grade: [*map(bool, grade.scope)]).credit if fitting else None

    def check(self, questions: Iterable[Question], options: Options) -> None:
        """Name the rows that fit no question, so that a typo does not quietly leave a score as it was."""
        sections: dict[str, set[str]] = {}
        for question in questions:
            sections.setdefault(question.id, set()).add(question.section)
        outside, absent = [], []
        models, prompts = ({name.casefold() for name in names} for names in (options.models, options.prompts))
        for (model, case), grades in self._grades.items():
            for grade in grades:
                if models and (model not in models or grade.scope[1] not in ("", *prompts)):
                    absent.append(grade.row)
                found, section = sections.get(case, set()), grade.scope[0]
                if not found and options.subjects:
                    outside.append(grade.row)
                elif not found:
                    hint = suggest(case, list(sections)[:5000])
                    raise self._sheet.error(grade.row, f"no question has the id {case!r}; {hint}")
                elif found == {""}:  # a data set that is run alone has no section
                    if section and any(other.scope[0] not in ("", section) for other in grades):
                        problem = f"{case!r} is graded for several sections, and this run has one data set"
                        raise self._sheet.error(grade.row, f"{problem}; keep only its rows")
                elif section not in found and (section or len(found) > 1):
                    among = " and ".join(sorted(found))
                    raise self._sheet.error(grade.row, f"{case!r} is in {among}; say which under `section`")
        if outside:
            self._note(options, outside, "not applied, being for questions outside --subject")
        if absent:
            self._note(options, absent, "not applied, being for a model or prompt outside this run")
        if self._blank:
            self._note(options, self._blank, "left blank")

    def _note(self, options: Options, rows: list[int], why: str) -> None:
        listed = one_line(", ".join(map(str, sorted(rows))), 200)
        options.note(f"{self._sheet.place}: {plural(len(rows), 'grade')} {why} ({self._sheet.unit} {listed})")

    def _add(self, number: int, cells: dict[str, str]) -> None:
        if not cells["credit"]:  # a sheet of all the results, of which some were graded
            self._blank.append(number)
            return
        for name in ("model", "case"):
            if not cells[name]:
                raise Unusable(f"no {name}; give it as it stands in results.jsonl")
        sample = cells["sample"].removesuffix(".0")
        if sample and not sample.isdecimal():
            raise Unusable(f"the sample is {sample!r}; write a whole number from 0, as in results.jsonl")
        if cells["credit"] == "0" and cells["prompt"].isdecimal():
            raise Unusable("a decimal comma splits the credit in two; write it with a point, as in 0.5")
        scope = (cells["section"], cells["prompt"].casefold(), sample)
        grade = _Grade(number, _credit(cells["credit"]), scope)
        grades = self._grades.setdefault((cells["model"].casefold(), cells["case"]), [])
        for other in grades:
            if other.scope == grade.scope and other.credit != grade.credit:
                raise Unusable(f"{self._sheet.unit} {other.row} gives this reply another credit; remove one")
        grades.append(grade)


def _columns(names: Iterable[str]) -> dict[str, str | None]:
    typed = {fold(name): name for name in names}
    return {role: first_of(known, typed) for role, known in _NAMES.items()}


def _is_header(cells: list[str]) -> bool:
    columns = _columns(cells)
    return all(columns[role] for role in ("model", "case", "credit"))


def _no_header(path: Path, text: str) -> Rows:
    raise refusal(path, "no header with the columns model, case and credit; add one")


def _cells(row: Any) -> dict[str, str]:
    if isinstance(row, Unusable):
        raise row
    if not isinstance(row, dict) or not _is_header(list(row)):
        raise Unusable('not a grade; write {"model": ..., "case": ..., "credit": ...}')
    return {role: text_of(row.get(name)).strip() for role, name in _columns(row).items()}


def _credit(typed: str) -> float:
    try:
        credit = float(typed.removesuffix("%").replace(",", ".")) / (100 if typed.endswith("%") else 1)
    except ValueError:
        credit = -1
    if not 0 <= credit <= 1:
        raise Unusable(f"the credit is {one_line(typed, 30)!r}; write a number from 0 to 1, such as 0.5")
    return credit

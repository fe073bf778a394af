"""--grades: reads a person's grades, and finds the result that each was given for."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from harness._core.errors import UsageError
from harness._core.secrets import hide
from harness._core.spill import SpillList
from harness._core.text import one_line, plural, suggest
from harness._core.types import Case, Completion, Json, Message, PersonGrade, Result, Run
from harness._core.usage import replies_of
from harness._scoring.cases import CaseIndex, ordered
from harness._scoring.types import Unit
from harness._tables.files import read_sheets
from harness._tables.grid import Grid, Layout
from harness._tables.sheet import Sheet, Unusable, fold, refusal, text_of

Keys = tuple[str, ...]
Digest = Callable[[Result], str]  # of the result's conversation

# Folded names, best first.
_NAMES = {
    "model": "model modelname",
    "case": "case caseid id questionid",
    "criterion": "criterion criteria",
    "prompt": "prompt strategy",
    "sample": "sample",
    "section": "section",
    "suite": "suite",
    "reply": "reply",
    "random": "random",
    "marked": "marked",
    "credit": "credit grade score human humangrade",
    # A file of results has these from the scorer, so they count only where no row has one of the above.
    "verdict": "met pass passed verdict outcome",
}
_YES = {"met", "pass", "passed", "yes", "y", "true", "correct", "vrai", "wahr"}
_NO = {"missed", "not met", "fail", "failed", "no", "n", "false", "incorrect", "faux", "falsch"}
_NOT_GRADED = {"", "error", "skipped"}
_OF_LAST_REPLY = 12  # the characters of a digest that stand for the last reply. Release 0.2 wrote only those


@dataclass(frozen=True, slots=True)
class Grade:
    """A person's credit for one reply. An empty part, or a `sample` of None, stands for all."""

    model: str = ""
    case: str = ""
    criterion: str = ""
    prompt: str = ""
    sample: int | None = None
    section: str = ""
    suite: str = ""
    reply: str = ""  # a digest of the conversation that was graded
    credit: float = 0.0
    met: bool | None = None  # None where only a credit was given
    random: bool = False  # the reply was drawn at random
    place: str = ""

    def to_json(self) -> Json:
        """As a line of a file of grades."""
        line = asdict(self) | {
            "met": "",
            "place": "",
            "marked": {True: "met", False: "missed", None: ""}[self.met],
        }
        return {name: value for name, value in line.items() if value not in ("", None)}


def _scope(
    reply: str, model: str, criterion: str, suite: str, section: str, prompt: str, sample: int | None
) -> tuple[str, ...]:
    """What narrows a grade within its case, in order of weight."""
    names = (model.casefold(), criterion.casefold(), suite.casefold(), section, prompt.casefold())
    return (reply, *names, "" if sample is None else str(sample))


def _scope_of(it: Grade) -> tuple[str, ...]:
    return _scope(it.reply, it.model, it.criterion, it.suite, it.section, it.prompt, it.sample)


class GradeIndex:
    def __init__(self, grades: Iterable[Grade]) -> None:
        self._by_case: dict[str, list[tuple[tuple[str, ...], Grade]]] = {}
        for grade in grades:
            self._by_case.setdefault(grade.case, []).append((_scope_of(grade), grade))

    def find(
        self,
        *,
        case: str,
        model: str = "",
        prompt: str = "",
        suite: str = "",
        section: str = "",
        criterion: str = "",
        sample: int | None = None,
        reply: str = "",
    ) -> Grade | None:
        """The grade that names this result most exactly. A part that is left out fits every grade."""
        _, *result = _scope(reply, model, criterion, suite, section, prompt, sample)
        fitting = [
            (scope, grade)
            for scope, grade in (*self._by_case.get(case, ()), *self._by_case.get("", ()))
            if (not reply or grade.reply in ("", reply, reply[:_OF_LAST_REPLY]))
            and all(part == own or "" in (part, own) for part, own in zip(scope[1:], result, strict=True))
        ]
        fitting.sort(key=lambda fit: (not fit[1].case, -len(fit[1].reply), *(not part for part in fit[0])))
        return fitting[0][1] if fitting else None


def read_grades(path: Path) -> list[Grade]:
    """The grades of a file with the columns `case` and `credit`. Rows with no credit are skipped."""
    return [entry.grade for entry in read_grade_rows(path) if entry.grade]


class GradeRow(NamedTuple):
    sheet: Sheet
    number: int
    cells: dict[str, str]  # by role, for the columns that the row has
    grade: Grade | None  # None when it is left blank


def conversation_digest(asked: Iterable[str], replies: Sequence[Completion], besides: object = None) -> str:
    """Ties a grade to what was asked and said. The letter keeps it from being read as a number."""
    if not replies:
        return ""
    of_app = "app" in [one.source for one in replies]  # of its own model calls, only the tool calls count
    said = []
    for one in replies:
        said.append("" if of_app and one.source != "app" else one.text)
        for call in one.tool_calls:
            said[-1] += call.name + call.arguments
    whole = "\0".join((*asked, *filter(None, said), repr(besides)))
    return f"r{_digest(said[-1])[: _OF_LAST_REPLY - 1]}{_digest(whole)[:10]}"


def question_digest(messages: Iterable[Message]) -> str:
    parts = [
        it if isinstance(it, str) else it.digest for one in messages for it in one.parts or [one.content]
    ]
    return _digest("\0".join(parts))[:16]


def _digest(text: str) -> str:
    return hashlib.sha256(hide(text).encode(errors="replace")).hexdigest()


def digests_of(run: Run) -> Digest:
    cases = CaseIndex.of(run.cases)

    @lru_cache(maxsize=5000)  # the criteria of a case share its conversation, and so do the report's files
    def digest(unit: Unit, own: Keys, of_user: Keys, ranks: tuple[int, ...] | None) -> str:
        asked = [question_digest(case.messages) if (case := cases.get(unit)) else ""]
        asked += [one.text for one in replies_of(of_user, run.replies)] if of_user else ()
        return conversation_digest(asked, replies_of(own, run.replies), ranks)

    def of(result: Result) -> str:
        retrieved = result.values.get("retrieves")
        ranks = retrieved and tuple(retrieved["ranks"])
        return digest(result.unit, result.replies, result.user_replies, ranks)

    return of


class PersonGrades:
    def __init__(self, path: Path, cases: Collection[Case]) -> None:
        self.path, self.grades = path, read_grades(path)
        self.index = GradeIndex(self.grades)
        names = {name.casefold() for case in cases for name in case.criteria}
        # A grade with a digest was not typed, so its criterion is no slip: this run is only narrower.
        if cases and not any(
            one.reply or not one.criterion or one.criterion.casefold() in names for one in self.grades
        ):
            first = self.grades[0]
            raise UsageError(
                f"{first.place}: this run has no criterion {first.criterion!r}; "
                f"{suggest(first.criterion, sorted(names))}"
            )

    def added_to(self, run: Run) -> Run:
        results, used, digest = SpillList[Result](), set(), digests_of(run)
        for one in run.results:
            where = {
                name: getattr(one, name)
                for name in ("model", "prompt", "suite", "section", "case", "criterion", "sample")
            }
            grade = self.index.find(**where, reply=digest(one)) if one.credit is not None else None
            used.add(grade)
            results.append(
                replace(one, grade=PersonGrade(grade.credit, grade.random, grade.met)) if grade else one
            )
        notes = list(run.notes)
        if unused := [one for one in self.grades if one not in used]:
            notes.append(
                f"{plural(len(unused), 'grade')} fit no scored result, "
                f"or only another conversation, such as {unused[0].place}"
            )
        given = tuple(one.to_json() for one in self.grades)
        return replace(run, results=ordered(results), notes=tuple(notes), grades=given)


class _GradeLayout(Layout):
    def is_header(self, cells: list[str]) -> bool:
        columns = _columns(tuple(cells))
        return "case" in columns and ("credit" in columns or "verdict" in columns)

    def without_header(self, path: Path, grids: Sequence[Grid]) -> Sheet:
        raise refusal(path, "no header with the columns case and credit; add one, as in model,case,credit")


@lru_cache(maxsize=256)
def _columns(names: tuple[str, ...]) -> dict[str, str]:
    typed = {fold(name): name for name in names}
    found = {role: [typed[name] for name in known.split() if name in typed] for role, known in _NAMES.items()}
    return {role: columns[0] for role, columns in found.items() if columns}


def read_grade_rows(path: Path) -> list[GradeRow]:
    layout = _GradeLayout()
    entries = []
    for sheet in read_sheets(Path(path), layout):
        for number, row in sheet:
            try:
                entries.append(GradeRow(sheet, number, _cells(row, layout), None))
            except Unusable as cause:
                raise sheet.error(number, str(cause)) from None

    role = "credit" if any("credit" in entry.cells for entry in entries) else "verdict"
    first: dict[tuple[str, ...], Grade] = {}
    for at, (sheet, number, cells, _) in enumerate(entries):
        if cells.get(role, "").casefold() in _NOT_GRADED:  # a sheet of all the results, some of them graded
            continue
        try:
            grade = _grade(cells, cells[role], sheet.place_of(number))
        except Unusable as cause:
            raise sheet.error(number, str(cause)) from None
        other = first.setdefault((grade.case, *_scope_of(grade)), grade)
        if other.credit != grade.credit or {other.met, grade.met} == {True, False}:
            earlier = other.place.removeprefix(f"{sheet.place}, ")
            raise sheet.error(number, f"{earlier} gives this reply another credit; remove one")
        entries[at] = GradeRow(sheet, number, cells, grade)
    if not first:
        raise refusal(path, "holds no grades; add rows with a model, a case and a credit")
    return entries


def _cells(row: Any, layout: Layout) -> dict[str, str]:
    if isinstance(row, Unusable):
        raise row
    if not isinstance(row, dict) or not layout.is_header(list(row)):
        raise Unusable('not a grade; write {"model": ..., "case": ..., "credit": ...}')
    return {role: text_of(row[name]).strip() for role, name in _columns(tuple(row)).items()}


def _grade(cells: dict[str, str], credit: str, place: str) -> Grade:
    text = dict.fromkeys(_NAMES, "") | cells
    if not text["case"]:
        raise Unusable("no case; give it as it stands in results.jsonl")
    sample = text["sample"].removesuffix(".0")
    if sample and not (sample.isdecimal() and len(sample) < 10):
        raise Unusable(
            f"the sample is {one_line(sample, 30)!r}; write a whole number from 0, as in results.jsonl"
        )
    if credit == "0" and text["prompt"].isdecimal():
        raise Unusable("a decimal comma splits the credit in two; write it with a point, as in 0.5")
    random = text["random"].casefold().removesuffix(".0")
    if random not in {"", "0", "1", *_YES, *_NO}:
        raise Unusable(f"`random` is {one_line(random, 30)!r}; write yes or no")
    if (word := text["marked"].casefold()) not in {"", *_YES, *_NO}:
        raise Unusable(f"`marked` is {one_line(word, 30)!r}; write met or missed")
    word = word or credit.casefold()
    return Grade(
        **{
            name: text[name] for name in ("model", "case", "criterion", "prompt", "section", "suite", "reply")
        },
        sample=int(sample) if sample else None,
        credit=_credit(credit),
        met=word in _YES if word in _YES | _NO else None,
        random=random == "1" or random in _YES,
        place=place,
    )


def _credit(typed: str) -> float:
    if (word := typed.casefold()) in _YES or word in _NO:
        return float(word in _YES)
    try:
        credit = float(typed.removesuffix("%").replace(",", ".")) / (100 if typed.endswith("%") else 1)
    except ValueError:
        credit = -1
    if not 0 <= credit <= 1:
        remedy = "write a number from 0 to 1, such as 0.5, or met or missed"
        raise Unusable(f"the credit is {one_line(typed, 30)!r}; {remedy}")
    return credit

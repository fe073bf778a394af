"""--grades: a person's grades beside the scorer's verdicts, and what they say of the scorer and the score."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness._core.errors import UsageError
from harness._core.text import graded_digest, plural, suggest
from harness._core.types import Case, Completion, PersonGrade, Result, Run
from harness._scoring.agreement import corrected_score, kappa
from harness._scoring.cases import credit_of


def reply_digest(result: Result, replies: Mapping[str, Completion]) -> str:
    last = replies.get(result.replies[-1]) if result.replies else None
    if last is None:
        return ""
    return graded_digest(last.text + "".join(call.name + call.arguments for call in last.tool_calls))


class PersonGrades:
    def __init__(self, path: Path, cases: Sequence[Case]) -> None:
        from harness._kits.questions.grades import GradeIndex, read_grades

        self.path, self.grades = path, read_grades(path)
        self.index = GradeIndex(self.grades)
        names = {name.casefold() for case in cases for name in case.criteria}
        if cases and all(one.criterion and one.criterion.casefold() not in names for one in self.grades):
            first = self.grades[0]
            raise UsageError(
                f"{first.place}: this run has no criterion {first.criterion!r}; "
                f"{suggest(first.criterion, sorted(names))}"
            )

    def added_to(self, run: Run) -> Run:
        results, used = [], set()
        for one in run.results:
            where = {
                name: getattr(one, name)
                for name in ("model", "prompt", "suite", "section", "case", "criterion", "sample")
            }
            grade = (
                self.index.find(**where, reply=reply_digest(one, run.replies))
                if one.credit is not None
                else None
            )
            used.add(grade)
            results.append(replace(one, grade=PersonGrade(grade.credit, grade.random)) if grade else one)
        notes = list(run.notes)
        if unused := [one for one in self.grades if one not in used]:
            notes.append(
                f"{plural(len(unused), 'grade')} fit no scored result, "
                f"or were given for another reply, such as {unused[0].place}"
            )
        return replace(run, results=tuple(results), notes=tuple(notes))


@dataclass(frozen=True)
class Agreement:
    criterion: str
    graded: int
    agree: float
    kappa: float | None


def both_verdicts(result: Result) -> tuple[bool, bool] | None:
    """Whether the scorer and the person found it met. The same part credit is the same verdict."""
    if result.grade is None:
        return None
    ours, theirs = _scorers(result), result.grade.credit
    return ours == 1, theirs == 1 if theirs == ours else theirs > 0.5


def agreements(results: Iterable[Result]) -> Iterator[Agreement]:
    pairs: dict[str, list[tuple[bool, bool]]] = {}
    for one in results:
        if both := both_verdicts(one):
            pairs.setdefault(one.criterion, []).append(both)
    for name, each in sorted(pairs.items()):
        yield Agreement(
            name, len(each), sum(ours == theirs for ours, theirs in each) / len(each), kappa(each)
        )


def corrected(results: Sequence[Result]) -> tuple[float, float, float] | None:
    """The score that the person would give, with its interval. It needs grades that are a random sample."""
    scored = [one for one in results if one.credit is not None]
    if not (graded := [one for one in scored if one.grade]):
        return None
    cases: dict[object, list[tuple[float, float | None]]] = {}
    for one in scored:
        counted = one.grade if one.grade and (one.grade.random or len(graded) == len(scored)) else None
        cases.setdefault(one.unit, []).append((_scorers(one), counted.credit if counted else None))
    return corrected_score(list(cases.values()))


def _scorers(result: Result) -> float:
    """A criterion that lets a person's grade override its own records that under `scorer_credit`."""
    return (credit_of(result) or 0.0) if result.scorer_credit is None else result.scorer_credit

"""The cases missed most, and among them the questions whose key is in doubt."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from harness._core.types import Result
from harness._scoring.cases import ordered
from harness._scoring.scores import tally
from harness._scoring.types import Tally, Unit


@dataclass(frozen=True)
class Missed:
    unit: Unit
    subject: str
    tally: Tally
    evidence: list[tuple[str, int]]  # each kind of miss and its count, the commonest first
    doubt: str | None


def missed_most(results: Iterable[Result]) -> list[Missed]:
    """Every case with a miss: the lowest score first, then doubtful keys, then the most often asked."""
    by_unit: dict[Unit, list[Result]] = {}
    for result in ordered(results):
        if result.outcome in ("met", "missed"):
            by_unit.setdefault(result.unit, []).append(result)
    found = []
    for unit, scored in by_unit.items():
        misses = [f"{result.criterion}: {result.detail}" for result in scored if result.outcome == "missed"]
        if misses:
            found.append(
                Missed(unit, scored[0].subject, tally(scored), Counter(misses).most_common(), _doubt(scored))
            )
    return sorted(found, key=lambda case: (case.tally.score, not case.doubt, -case.tally.total, case.unit))


def _doubt(scored: Sequence[Result]) -> str | None:
    """One model that repeats a mistake, under however many prompts, says nothing against the key."""
    answers = [result for result in scored if "answer" in result.recorded and result.recorded.get("chosen")]
    models = {result.model for result in answers}
    choices = {tuple(result.recorded["chosen"]) for result in answers}
    if len(models) < 2 or models != {result.model for result in scored} or len(choices) != 1:
        return None
    (choice,) = choices
    key = answers[0].recorded["answer"]
    if len(choice) != 1 or choice[0] == key:
        return None
    return f"all {len(models)} models chose {choice[0]}, and the key is {key}"

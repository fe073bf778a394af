"""The floor: what responders with no skill score."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from harness._core.types import FLOOR, FloorScore, Result


class FloorTally:
    def __init__(self) -> None:
        self._scores: dict[tuple[str, str, str], FloorScore] = {}

    def add(self, results: Iterable[Result]) -> None:
        """A criterion that crashes on such a reply was not met by it."""
        self.include(_score_of(one) for one in results if one.outcome != "skipped")

    def include(self, scores: Iterable[FloorScore]) -> "FloorTally":
        for new in scores:
            old = self._scores.get(
                key := (new.suite, new.criterion, new.responder), FloorScore(*key, 0, 0, 0, "")
            )
            case = min(filter(None, (old.case, new.case)), default="")
            self._scores[key] = FloorScore(
                *key, old.credit + new.credit, old.met + new.met, old.total + new.total, case
            )
        return self

    def scores(self) -> tuple[FloorScore, ...]:
        return tuple(self._scores[key] for key in sorted(self._scores))


def _score_of(one: Result) -> FloorScore:
    met, responder = one.outcome == "met", one.model.removeprefix(FLOOR)
    return FloorScore(one.suite, one.criterion, responder, one.credit or 0, met, 1, one.case if met else "")


@dataclass(frozen=True)
class SuiteFloor:
    score: float
    responder: str  # the best one
    criteria: tuple[FloorScore, ...]  # those that some responder meets, each with its best; the easiest first


def floors(scores: Sequence[FloorScore]) -> Iterator[tuple[str, SuiteFloor]]:
    for suite in sorted({one.suite for one in scores}):
        own = [one for one in scores if one.suite == suite]
        by_responder = {
            name: sum(one.credit for one in own if one.responder == name)
            / sum(one.total for one in own if one.responder == name)
            for name in sorted({one.responder for one in own})
        }
        best = max(by_responder, key=by_responder.__getitem__)
        easiest: dict[str, FloorScore] = {}
        for one in sorted((one for one in own if one.met), key=lambda one: (-one.met / one.total, -one.met)):
            easiest.setdefault(one.criterion, one)
        yield suite, SuiteFloor(by_responder[best], best, tuple(easiest.values()))

"""Every entry's credit on every criterion, small enough for the report to test any two entries itself."""

from collections import Counter
from collections.abc import Mapping

from harness._core.types import Json
from harness._scoring.cases import Cases, CaseScore, Pair, side_by_side


class _Block:
    """The cases of a suite on which the same entries scored the same number of criteria."""

    def __init__(self, entries: int) -> None:
        self.costs: list[float | None] = [0.0] * entries
        self.patterns: Counter[tuple[int, ...]] = Counter()


def credit_table(entries: Mapping[Pair, Cases]) -> Json:
    """A pattern is a count of cases, then for each criterion a cell for each entry.

    A cell is a place in `credits`, which has the credit of each sample. Place 0 means not scored.
    """
    credits: dict[tuple[float, ...], int] = {(): 0}
    blocks: dict[tuple[str, tuple[bool, ...]], _Block] = {}
    absent = CaseScore()
    for unit, present in side_by_side(entries) if len(entries) > 1 else ():
        cases = [present.get(pair, absent) for pair in entries]
        cells = tuple(
            credits.setdefault(tuple(case.credits.get(name, ())), len(credits))
            for name in dict.fromkeys(name for case in cases for name in case.credits)
            for case in cases
        )
        if (key := (unit[0], tuple(map(bool, cells)))) not in blocks:
            blocks[key] = _Block(len(cases))
        block = blocks[key]
        block.patterns[cells] += 1
        block.costs = [
            None if total is None or case.cost_usd is None else total + case.cost_usd
            for total, case in zip(block.costs, cases, strict=True)
        ]
    return {
        "entries": list(entries),
        "credits": list(credits),
        "blocks": [
            (suite, block.costs, [(count, *cells) for cells, count in block.patterns.items()])
            for (suite, scored), block in blocks.items()
            if scored
        ],
    }

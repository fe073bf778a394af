"""Checks the intervals, the gate and the leaderboard on simulated models whose true scores are known.

    python benchmarks/statistics_simulation.py [--draws 2000] [--seed 0]

Exits 1 if an interval's coverage is under 90% or false alarms are over 5%.
"""

import argparse
import random
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

from harness._baseline import Baseline, Baselines
from harness._gate import gate
from harness._statistics import effective_cases, paired, wilson
from harness._summary import summarize
from harness._summary.cases import by_case
from harness._types import Limits, Result, Run

CASES = (9, 30, 100, 500)
RATES = (0.5, 0.8, 0.95)
CORRELATIONS = (0.05, 0.3, 0.7)  # between the criteria of one case
SHAPES = {  # criteria per case, repeated to fill the suite
    "1 criterion": (1,),
    "5 criteria": (5,),
    "1 to 12 criteria": (1, 1, 1, 1, 2, 3, 6, 6, 12),
    "one case in nine has 30": (1, 1, 1, 1, 1, 1, 1, 1, 30),
}
GATES = {  # criteria per case, models, suites, samples in the new run
    "1 criterion": ((1,), 1, 1, 1),
    "5 criteria": ((5,), 1, 1, 1),
    "unequal cases, 2 models x 3 suites": ((1, 1, 2, 6), 2, 3, 1),
    "1 sample against 5": ((1,), 1, 1, 5),
}
LEAST_COVERAGE, MOST_FALSE_ALARMS = 0.90, 0.05


def sizes_of(shape: Sequence[int], cases: int) -> list[int]:
    return [shape[index % len(shape)] for index in range(cases)]


def case_rate(rng: random.Random, rate: float, correlation: float) -> float:
    """Cases differ in difficulty, which is what ties the criteria of one case together."""
    strength = 1 / correlation - 1
    return rng.betavariate(rate * strength, (1 - rate) * strength)


def met(rng: random.Random, rate: float, criteria: int) -> int:
    return sum(rng.random() < rate for _ in range(criteria))


def score_coverage(
    rng: random.Random, sizes: list[int], rate: float, correlation: float, draws: int
) -> float:
    covered, cases, total = 0, effective_cases(sizes), sum(sizes)
    for _ in range(draws):
        earned = sum(
            met(rng, case_rate(rng, rate, correlation) if size > 1 else rate, size) for size in sizes
        )
        low, high = wilson(earned / total, cases)
        covered += low <= rate <= high
    return covered / draws


def difference_coverage(rng: random.Random, sizes: list[int], gap: float, draws: int) -> float:
    """The second model fails outright on a share of the cases, which makes differences lumpy."""
    covered = 0
    for _ in range(draws):
        differences = []
        for size in sizes:
            rate = case_rate(rng, 0.8, 0.3)
            second = 0 if rng.random() < gap / 0.8 else met(rng, rate, size)
            differences.append((second - met(rng, rate, size)) / size)
        found = paired(differences, sizes)
        covered += found.low <= -gap <= found.high
    return covered / draws


@cache
def _result(model: int, suite: int, case: int, criterion: int, sample: int, holds: bool) -> Result:
    names = (f"m{model}", "baseline", f"s{suite}", f"c{case}", f"k{criterion}")
    return Result(*names, sample, "met" if holds else "missed", credit=float(holds))


def simulated_run(
    rng: random.Random, rates: Sequence[Sequence[float]], sizes: list[int], suites: int = 1, samples: int = 1
) -> Run:
    """`rates` has each model's chance on each case."""
    results = tuple(
        _result(model, case % suites, case, criterion, sample, rng.random() < rate)
        for model, row in enumerate(rates)
        for case, rate in enumerate(row)
        for criterion in range(sizes[case])
        for sample in range(samples)
    )
    return Run("simulated", "", results, {}, limits=Limits())


class _InMemory(Baselines):
    def __init__(self, run: Run) -> None:
        super().__init__(Path())
        self._held = {model: {prompt: cases} for (model, prompt), cases in by_case(run).items()}

    def load(self, model: str) -> Baseline:
        return self._held[model]

    def models(self) -> list[str]:
        return list(self._held)


def gate_failures(rng: random.Random, setup: str, cases: int, drop: float, draws: int) -> float:
    """How often the gate fails when the first model's true score falls from 80% by `drop`."""
    shape, models, suites, samples = GATES[setup]
    sizes, failed = sizes_of(shape, cases), 0
    for _ in range(draws):
        before = [[case_rate(rng, 0.8, 0.3) for _ in sizes]] * models
        after = [[rate * (1 - drop / 0.8) for rate in before[0]], *before[1:]]
        baselines = _InMemory(simulated_run(rng, before, sizes, suites))
        failed += not gate(simulated_run(rng, after, sizes, suites, samples), baselines).passed
    return failed / draws


def false_gaps(rng: random.Random, models: int, cases: int, draws: int) -> float:
    """How often the leaderboard puts any of several equal models behind the leader."""
    wrong = 0
    for _ in range(draws):
        rates = [[case_rate(rng, 0.8, 0.3) for _ in range(cases)]] * models
        entries = summarize(simulated_run(rng, rates, [1] * cases)).scores
        wrong += any(entry.standing.verdict == "behind" for entry in entries)
    return wrong / draws


def _table(title: str, rows: Sequence[str], cell: Callable[[str, int], float]) -> Iterator[float]:
    print(f"\n| {title} | {' | '.join(f'{cases} cases' for cases in CASES)} |\n|:--|{'--:|' * len(CASES)}")
    for row in rows:
        values = [cell(row, cases) for cases in CASES]
        print(f"| {row} | {' | '.join(f'{value:.1%}' for value in values)} |", flush=True)
        yield from values


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=2000, help="for each cell; slow tables use a part")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng, draws, few = random.Random(args.seed), args.draws, max(1, args.draws // 10)

    def worst_score(shape: str, cases: int) -> float:
        sizes = sizes_of(SHAPES[shape], cases)
        correlations = CORRELATIONS if max(sizes) > 1 else CORRELATIONS[:1]
        return min(score_coverage(rng, sizes, rate, each, draws) for rate in RATES for each in correlations)

    def worst_difference(shape: str, cases: int) -> float:
        sizes = sizes_of(SHAPES[shape], cases)
        return min(difference_coverage(rng, sizes, gap, max(1, draws // 2)) for gap in (0, 0.05, 0.2))

    def failures(drop: float, count: int) -> Callable[[str, int], float]:
        return lambda setup, cases: gate_failures(rng, setup, cases, drop, count)

    coverage = [
        *_table("Worst coverage of a score", list(SHAPES), worst_score),
        *_table("Worst coverage of a difference", list(SHAPES), worst_difference),
    ]
    alarms = [
        *_table("False alarms of the gate", list(GATES), failures(0, draws)),
        *_table(
            "False gaps on the leaderboard", ["5 equal models"], lambda _, n: false_gaps(rng, 5, n, 2 * few)
        ),
    ]
    for drop in (0.1, 0.2):
        list(_table(f"The gate catches a {drop * 100:.0f}-point drop", list(GATES), failures(drop, few)))
    print(f"\nLowest coverage {min(coverage):.1%}; most false alarms {max(alarms):.1%}.")
    return 0 if min(coverage) >= LEAST_COVERAGE and max(alarms) <= MOST_FALSE_ALARMS else 1


if __name__ == "__main__":
    sys.exit(main())

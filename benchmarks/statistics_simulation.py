"""Checks the intervals, the gate and the leaderboard on simulated models whose true scores are known.

    python benchmarks/statistics_simulation.py [--draws 2000] [--seed 0] [--gate-only]

Exits 1 if an interval's coverage is under 90% or false alarms are over 5%.
"""

import argparse
import math
import random
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from harness._core.types import Result, Run
from harness._scoring.account import Account
from harness._scoring.baseline import Baseline, Baselines
from harness._scoring.cases import CaseScore, Pair, by_case
from harness._scoring.gate import groups_of, with_p_values
from harness._scoring.ranking import rank
from harness._scoring.statistics import effective_cases, paired, wilson
from harness._scoring.types import Unit

CASES = (9, 30, 100, 500)
RATES = (0.5, 0.8, 0.95)
CORRELATIONS = (0.05, 0.3, 0.7)  # between the criteria of one case
SHAPES = {  # criteria per case, repeated to fill the suite
    "1 criterion": (1,),
    "5 criteria": (5,),
    "1 to 12 criteria": (1, 1, 1, 1, 2, 3, 6, 6, 12),
    "one case in nine has 30": (1, 1, 1, 1, 1, 1, 1, 1, 30),
}
CLASSES, CLASSIFIER = 5, "a classifier of 5 classes"
GATES = {  # criteria per case, models, suites, samples in the new run
    "1 criterion": ((1,), 1, 1, 1),
    "5 criteria": ((5,), 1, 1, 1),
    "unequal cases, 2 models x 3 suites": ((1, 1, 2, 6), 2, 3, 1),
    "1 sample against 5": ((1,), 1, 1, 5),
    CLASSIFIER: ((1,), 1, 1, 1),
}
LOST = {"from 80% to 0": 0.0, "from 80% to 20%": 0.2}
SUITES_ONLY = ", testing suites only"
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
    chances = {size: _chances(size, rate, correlation) for size in set(sizes)}
    covered, cases, counts = 0, effective_cases(sizes), Counter(sizes)
    for _ in range(draws):
        earned = sum(
            sum(rng.choices(range(size + 1), chances[size], k=count)) for size, count in counts.items()
        )
        low, high = wilson(earned / sum(sizes), cases)
        covered += low <= rate <= high
    return covered / draws


def _chances(size: int, rate: float, correlation: float) -> list[float]:
    """How common each number of met criteria is, for cases as `case_rate` makes them (beta-binomial)."""
    a, b = rate * (1 / correlation - 1), (1 - rate) * (1 / correlation - 1)
    return [math.comb(size, k) * math.gamma(k + a) * math.gamma(size - k + b) for k in range(size + 1)]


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
def _case(samples: int, outcomes: tuple[bool, ...]) -> CaseScore:
    results = tuple(
        Result("", "", "", "", f"k{index // samples}", index % samples, "met" if holds else "missed")
        for index, holds in enumerate(outcomes)
    )
    return by_case(Run("", "", results, {}))["", ""]["", "en", ""]


def answers(
    rng: random.Random, rates: Sequence[Sequence[float]], sizes: list[int], suites: int = 1, samples: int = 1
) -> dict[Pair, dict[Unit, CaseScore]]:
    """`rates` has each model's chance on each case."""
    units = [(f"s{case % suites}", "en", str(case)) for case in range(len(sizes))]
    return {
        (f"m{model}", "baseline"): {
            unit: _case(samples, tuple([rng.random() < rate for _ in range(size * samples)]))
            for unit, size, rate in zip(units, sizes, row, strict=True)
        }
        for model, row in enumerate(rates)
    }


class _InMemory(Baselines):
    def __init__(self, entries: dict[Pair, dict[Unit, CaseScore]]) -> None:
        super().__init__(Path())
        for (model, prompt), cases in entries.items():
            self._loaded.setdefault(model, Baseline({"model": model}))[prompt] = cases


def fails(entries: dict[Pair, dict[Unit, CaseScore]], baselines: Baselines, *, parts: bool = True) -> bool:
    """Without `parts`, only whole suites are tested, and they get all of the 5%."""
    accounts = {pair: {unit[0]: Account() for unit in cases} for pair, cases in entries.items()}
    groups = groups_of(entries, accounts, baselines)
    groups = groups if parts else with_p_values([replace(group, parts=[]) for group in groups])
    return any(group.status == "regressed" or group.fallen_parts for group in groups)


@cache
def _label(case: int, right: bool) -> CaseScore:
    values = {"label": {"expected": f"class {case % CLASSES}", "predicted": ""}}
    result = Result("", "", "s0", str(case), "k", 0, "met" if right else "missed", values=values)
    return by_case(Run("", "", (result,), {}))["", ""][result.unit]


def labels(rng: random.Random, rates: Sequence[float]) -> dict[Pair, dict[Unit, CaseScore]]:
    cases = {("s0", "en", str(case)): _label(case, rng.random() < rate) for case, rate in enumerate(rates)}
    return {("m0", "baseline"): cases}


def gate_failures(
    rng: random.Random, setup: str, cases: int, drop: float, draws: int, *, parts: bool = True
) -> float:
    """How often the gate finds a significant drop when the first model falls from 80% by `drop`."""
    shape, models, suites, samples = GATES[setup]
    sizes, failed = sizes_of(shape, cases), 0
    for _ in range(draws):
        before = [[case_rate(rng, 0.8, 0.3) for _ in sizes]] * models
        after = [[rate * (1 - drop / 0.8) for rate in before[0]], *before[1:]]
        if setup == CLASSIFIER:
            old, new = labels(rng, before[0]), labels(rng, after[0])
        else:
            old, new = answers(rng, before, sizes, suites), answers(rng, after, sizes, suites, samples)
        failed += fails(new, _InMemory(old), parts=parts)
    return failed / draws


def lost_class(rng: random.Random, cases: int, draws: int, recall: float, *, parts: bool) -> float:
    """How often the gate fails when one class falls from 80% to `recall`, while the total stays level."""
    after = [0.8 + (0.8 - recall) / (CLASSES - 1) if case % CLASSES else recall for case in range(cases)]
    runs = ((labels(rng, after), _InMemory(labels(rng, [0.8] * cases))) for _ in range(draws))
    return sum(fails(*one, parts=parts) for one in runs) / draws


def false_gaps(rng: random.Random, models: int, cases: int, draws: int) -> float:
    """How often the leaderboard puts any of several equal models behind the leader."""
    wrong = 0
    for _ in range(draws):
        rates = [[case_rate(rng, 0.8, 0.3) for _ in range(cases)]] * models
        standings = rank(answers(rng, rates, [1] * cases)).standings
        wrong += any(standing.verdict == "behind" for standing in standings.values())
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
    parser.add_argument(
        "--gate-only", action="store_true", help="leave out the intervals and the leaderboard"
    )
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
        """A setup has the same draws with and without the tests of parts."""

        def cell(row: str, cases: int) -> float:
            setup = row.removesuffix(SUITES_ONLY)
            own = random.Random(f"{args.seed} {setup} {cases} {drop}")
            return gate_failures(own, setup, cases, drop, count, parts=row == setup)

        return cell

    def lost(row: str, cases: int) -> float:
        recall = LOST[row.removesuffix(SUITES_ONLY)]
        return lost_class(random.Random(args.seed), cases, 2 * few, recall, parts=row in LOST)

    alarms = list(_table("False alarms of the gate", list(GATES), failures(0, draws)))
    rows = [
        name + end
        for name in GATES
        for end in ("", SUITES_ONLY)
        if not end or name in ("5 criteria", CLASSIFIER)
    ]
    for drop in (0.1, 0.2):
        list(_table(f"The gate catches a {drop * 100:.0f}-point drop", rows, failures(drop, 2 * few)))
    list(
        _table(
            "The gate catches a lost class", [name + end for name in LOST for end in ("", SUITES_ONLY)], lost
        )
    )
    coverage: list[float] = []
    if not args.gate_only:
        coverage += _table("Worst coverage of a score", list(SHAPES), worst_score)
        coverage += _table("Worst coverage of a difference", list(SHAPES), worst_difference)
        alarms += _table(
            "False gaps on the leaderboard", ["5 equal models"], lambda _, n: false_gaps(rng, 5, n, 2 * few)
        )
        print(f"\nLowest coverage {min(coverage):.1%}.")
    print(f"\nMost false alarms {max(alarms):.1%}.")
    return 0 if min(coverage, default=1) >= LEAST_COVERAGE and max(alarms) <= MOST_FALSE_ALARMS else 1


if __name__ == "__main__":
    sys.exit(main())

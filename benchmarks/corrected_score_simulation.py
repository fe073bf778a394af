"""Checks the score that is corrected by a person's grades, on scorers whose errors are known.

    python benchmarks/corrected_score_simulation.py [--draws 1000] [--seed 0]

Exits 1 if the interval's coverage is under 93% anywhere; 1,000 draws have a standard error of 0.7 points.
"""

import argparse
import random
import statistics
import sys
from typing import NamedTuple

from harness._scoring.agreement import Credits, corrected_score
from harness._scoring.statistics import effective_cases, wilson

CRITERIA = 600
GRADES = (20, 50, 200)
LEAST_COVERAGE = 0.93


class Setup(NamedTuple):
    score: float  # as the person would give it
    lenient: float  # the share of misses that the scorer passes
    strict: float  # the share of met criteria that it fails
    criteria: int = 1  # in each case
    whole_cases: bool = False  # the person grades all criteria of a case, and not single ones
    steps: int = 1  # credit comes in this many parts
    unsure: float = 0  # the share of criteria to which the scorer alone gives half credit


SETUPS = {
    "a perfect scorer": Setup(0.7, 0, 0),
    "rare errors": Setup(0.7, 0.02, 0.02),
    "a lenient scorer": Setup(0.6, 0.3, 0.02),
    "a strict scorer": Setup(0.8, 0.02, 0.15),
    "a score of 95%": Setup(0.95, 0.4, 0.02),
    "a scorer that guesses": Setup(0.5, 0.5, 0.5),
    "part credit": Setup(0.7, 0.2, 0.05, steps=2),
    "a scorer that is often unsure": Setup(0.6, 0.05, 0.05, unsure=0.7),
    "5 criteria a case": Setup(0.7, 0.2, 0.05, criteria=5),
    "5 criteria, graded by case": Setup(0.7, 0.2, 0.05, criteria=5, whole_cases=True),
}


def draw_case(rng: random.Random, setup: Setup) -> list[tuple[float, float]]:
    """Most of a case's criteria follow one draw, for the verdict and for the scorer's error alike."""

    def verdicts() -> tuple[bool, bool]:
        met = rng.random() < setup.score
        return met != (rng.random() < (setup.strict if met else setup.lenient)), met

    of_case, case = verdicts(), []
    for _ in range(setup.criteria):
        parts = [of_case if rng.random() < 0.7 else verdicts() for _ in range(setup.steps)]
        case.append((sum(one for one, _ in parts) / setup.steps, sum(two for _, two in parts) / setup.steps))
    return [(0.5 if rng.random() < setup.unsure else scorer, person) for scorer, person in case]


def draw(rng: random.Random, setup: Setup, grades: int) -> list[list[Credits]]:
    graded = set(range(grades) if setup.whole_cases else rng.sample(range(CRITERIA), grades))
    return [
        [
            (scorer, person if at in graded else None)
            for at, (scorer, person) in enumerate(draw_case(rng, setup), start)
        ]
        for start in range(0, CRITERIA, setup.criteria)
    ]


def intervals(cases: list[list[Credits]]) -> list[tuple[float, float]]:
    """Corrected, from the grades alone, and from the scorer alone."""
    corrected = corrected_score(cases)
    assert corrected
    grades = [[person for _, person in case if person is not None] for case in cases]
    alone = statistics.fmean(credit for case in grades for credit in case)
    scorers = statistics.fmean(scorer for case in cases for scorer, _ in case)
    return [corrected[1:], wilson(alone, effective_cases([*map(len, grades)])), wilson(scorers, len(cases))]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=1000, help="for each row")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng = random.Random(args.seed)

    print(f"Coverage of a 95% interval, and its mean width in points, on {CRITERIA:,} criteria.\n")
    print("| Setup | Grades | Corrected | Grades alone | Scorer alone |\n|---|--:|--:|--:|--:|")
    lowest = 1.0
    for name, setup in SETUPS.items():
        for grades in GRADES:
            methods = list(
                zip(*(intervals(draw(rng, setup, grades)) for _ in range(args.draws)), strict=True)
            )
            covered = [statistics.fmean(low <= setup.score <= high for low, high in it) for it in methods]
            widths = [statistics.fmean(high - low for low, high in it) for it in methods]
            cells = [f"{share:.1%} ({width * 100:.1f})" for share, width in zip(covered, widths, strict=True)]
            print(f"| {name} | {grades} | {' | '.join(cells)} |", flush=True)
            lowest = min(lowest, covered[0])
    print(f"\nLowest coverage of the corrected score {lowest:.1%}.")
    return 0 if lowest >= LEAST_COVERAGE else 1


if __name__ == "__main__":
    sys.exit(main())

"""Checks the stopping rule of --until-settled on simulated models whose true scores are known.

    python benchmarks/settling_simulation.py [--draws 1000] [--seed 0]

Exits 1 if equal models get a winner over 5% of the time, or an interval's coverage is under 95%.
"""

import argparse
import random
import statistics
import sys
from collections import Counter
from typing import NamedTuple

from harness._scoring.sequential import Sequential, score_interval

CASES, BLOCK, MARGIN, SCORE = 3000, 10, 0.03, 0.8
GAPS = (0.0, 0.03, 0.05, 0.1, 0.2, 0.3)


class Setup(NamedTuple):
    criteria: int  # in each case
    shared: float  # the chance that a criterion is as hard for one model as for the other
    steps: int = 1  # credit comes in this many parts


SETUPS = {
    "independent errors": Setup(1, 0.0),
    "correlated errors": Setup(1, 0.6),
    "5 criteria a case": Setup(5, 0.3),
    "part credit": Setup(1, 0.3, steps=2),
    "the same errors": Setup(1, 1.0),
}


def case_scores(rng: random.Random, setup: Setup, gap: float) -> tuple[float, float]:
    """Half of a case's criteria follow one draw for each model, which ties them together."""

    def difficulties() -> tuple[float, float]:
        first = rng.random()
        return first, first if rng.random() < setup.shared else rng.random()

    of_case, parts = difficulties(), setup.criteria * setup.steps
    drawn = [of_case if parts == 1 or rng.random() < 0.5 else difficulties() for _ in range(parts)]
    return sum(one < SCORE for one, _ in drawn) / parts, sum(two < SCORE - gap for _, two in drawn) / parts


def run(rng: random.Random, setup: Setup, gap: float) -> tuple[Sequential, list[float]]:
    test, scores = Sequential(MARGIN), []
    while test.cases < CASES and not test.decision:
        block = [case_scores(rng, setup, gap) for _ in range(BLOCK)]
        test.add(*(first - second for first, second in block))
        scores += [first for first, _ in block]
    return test, scores


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=1000, help="for each row")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng = random.Random(args.seed)

    print(f"One model scores {SCORE:.0%}. Up to {CASES:,} cases in blocks of {BLOCK}; margin {MARGIN:.0%}.\n")
    ends_as = "Better | Worse | Equal | Open"
    print(f"| Setup | Gap | Cases: median (10% to 90%) | {ends_as} | Gap covered | Score covered |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|--:|")
    false_winners, coverage = [], []
    for name, setup in SETUPS.items():
        for gap in GAPS:
            used, ends, covered = [], Counter[str | None](), [0, 0]
            for _ in range(args.draws):
                test, scores = run(rng, setup, gap)
                used.append(test.cases)
                ends[test.decision] += 1
                for at, (truth, (low, high)) in enumerate(
                    [(gap, test.interval()), (SCORE, score_interval(scores))]
                ):
                    covered[at] += low <= truth <= high
            tenths = statistics.quantiles(used, n=10)
            counts = [ends["better"], ends["worse"], ends["equal"], ends[None], *covered]
            shares = " | ".join(f"{count / args.draws:.1%}" for count in counts)
            cases = f"{tenths[4]:,.0f} ({tenths[0]:,.0f} to {tenths[8]:,.0f})"
            print(f"| {name} | {gap * 100:.0f} | {cases} | {shares} |", flush=True)
            coverage.append(min(covered) / args.draws)
            if not gap:
                false_winners.append((ends["better"] + ends["worse"]) / args.draws)
    print(f"\nMost false winners {max(false_winners):.1%}; lowest coverage {min(coverage):.1%}.")
    return 0 if max(false_winners) <= 0.05 and min(coverage) >= 0.95 else 1


if __name__ == "__main__":
    sys.exit(main())

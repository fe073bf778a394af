"""Scores a wave's candidates on shared batches of cases, and lets the weak ones leave early."""

import math
from collections.abc import Callable, Sequence
from itertools import zip_longest

from harness._optimizer.candidate import Candidate
from harness._optimizer.goal import Goal
from harness._scoring.types import Unit

# The share of the candidates that is still in, and the share of the cases that it has then been asked.
ROUNDS = ((1.0, 0.2), (0.5, 0.35), (0.3, 0.6), (0.2, 0.8), (0.1, 1.0))
SMALLEST_BATCH = 4

Score = Callable[[Sequence[Candidate], Sequence[Unit]], None]


def rounds(candidates: int, cases: int, racing: bool = True) -> list[tuple[int, int]]:
    """For each round, how many candidates are in and how many cases they have been asked at its end."""
    if not racing:
        return [(candidates, cases)]
    return [
        (math.ceil(round(kept * candidates, 6)), min(cases, max(SMALLEST_BATCH, int(asked * cases + 1e-9))))
        for kept, asked in ROUNDS
    ]


def requests_needed(candidates: int, cases: int, racing: bool) -> int:
    """Cases asked in a wave whose leader reaches the minimum accuracy."""
    total = done = 0
    for kept, asked in rounds(candidates, cases, racing):
        total, done = total + kept * (asked - done), asked
    return total


def most_informative_first(units: Sequence[Unit], start: Candidate, tried: Sequence[Candidate]) -> list[Unit]:
    """Cases on which prompts have disagreed come first: one that all get right or wrong ranks none."""

    def variance(unit: Unit) -> float:
        scores = [candidate.by_case[unit].accuracy for candidate in tried if unit in candidate.by_case]
        met, asked = sum(scores) + 0.5, len(scores) + 1  # half a hit and half a miss, for cases seldom asked
        return round(met * (asked - met) / (asked * (asked + 1)), 9)

    # Among equals, the start's misses and hits take turns: a batch of hits alone could show no gain.
    misses = [unit for unit in units if start.by_case[unit].accuracy < 1]
    hits = [unit for unit in units if start.by_case[unit].accuracy >= 1]
    in_turns = [unit for pair in zip_longest(misses, hits) for unit in pair if unit]
    return sorted(in_turns, key=variance, reverse=True)


def race(
    field: Sequence[Candidate],
    units: Sequence[Unit],
    score: Score,
    goal: Goal,
    start: Candidate,
    racing: bool,
) -> None:
    """Set the status of each candidate. Those that end as `scored` were asked every case."""

    def standing(candidate: Candidate, asked: Sequence[Unit]) -> tuple[bool, float]:
        return goal.reaches_minimum(candidate, start, asked), goal.merit(candidate.total(asked))[0]

    waiting = list(field)
    while waiting:
        running = waiting
        for kept, count in rounds(len(waiting), len(units), racing):
            for candidate in running[kept:]:
                if candidate.status == "unfinished":
                    candidate.status = "left early"
            running, asked = running[:kept], units[:count]
            score(running, asked)
            running = [candidate for candidate in running if candidate.status != "too long"]
            running.sort(key=lambda candidate: standing(candidate, asked), reverse=True)
            for candidate in running if count == len(units) else ():
                candidate.status = (
                    "scored" if goal.reaches_minimum(candidate, start, units) else "below minimum"
                )
        if any(candidate.status == "scored" for candidate in field):
            return
        # If the leader falls below the minimum accuracy, re-enter the candidates that it eliminated.
        waiting = [one for one in field if one.status == "left early" and goal.may_reach_minimum(one, start)]

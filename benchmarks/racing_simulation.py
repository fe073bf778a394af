"""Compares the racing search with the full one on a simulated model, whose true accuracy is known.

    python benchmarks/racing_simulation.py [--seeds 300]

Both are the real search; only the replies are simulated. A question has a difficulty and a prompt
has a skill. A variant is its parent plus a random change that is harmful on average. Shorter
replies are less accurate, so efficiency pulls against the minimum accuracy. `noise` is the share of answers
that are drawn afresh for each prompt; the others reuse the question's own draw, as a model at
temperature 0 often keeps its answer when the prompt changes. 100% is the hardest case for racing.
"""

import argparse
import itertools
import math
import random
import re
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from harness._core.types import Case, Completion, Message, Result, Run
from harness._optimizer.goal import Goal, Objective
from harness._optimizer.search import Search, SearchPlan
from harness._scoring.types import Unit

OBJECTIVES: tuple[Objective, ...] = ("efficiency", "accuracy")
QUESTIONS = (100, 400)
NOISE = (0.3, 1.0)
SPREAD = 0.2  # of a variant's change in skill


@dataclass(frozen=True)
class Traits:
    skill: float  # in log odds; 0.2 is about four points
    length: float  # tokens a reply


class SimulatedBench:
    def __init__(self, seed: int, questions: int, noise: float) -> None:
        self.seed = seed
        self.noise = noise
        self.requests = 0
        self.cases = [
            Case("mcq", "en", str(number), "", (Message("user", f"q{number}"),), {})
            for number in range(questions)
        ]
        draw = random.Random(f"questions {seed}")
        self._difficulty = {case.unit: draw.gauss(0, 1.5) for case in self.cases}
        self._luck = {case.unit: draw.random() for case in self.cases}
        self._traits = {"": Traits(0.5, 150)}

    def true_accuracy(self, prompt: str) -> float:
        return fmean(self._chance(prompt, unit) for unit in self._difficulty)

    def true_efficiency(self, prompt: str) -> float:
        return self.true_accuracy(prompt) / (100 + self._traits[prompt].length)

    def evaluate(self, prompts: Sequence[str], units: Collection[Unit]) -> list[Run]:
        self.requests += len(prompts) * len(units)
        return [self._run(prompt, units) for prompt in prompts]

    def ask(self, model: str, requests: Sequence[tuple[Sequence[Message], int]]) -> list[Completion]:
        self.requests += len(requests)
        return [
            Completion(self._variant(messages[0].content + messages[-1].content)) for messages, _ in requests
        ]

    def _variant(self, request: str) -> str:
        """The change depends on the variant's number only, so both searches meet the same luck."""
        parent = self._traits[next(iter(re.findall(r"Style \d+", request)), "")]
        prompt = "Style " + str(re.findall(r"variant (\d+)", request)[0])
        draw = random.Random(f"{prompt} {self.seed}")
        stretch = draw.gauss(0, 1.5 * SPREAD)
        change = draw.gauss(-SPREAD / 4, SPREAD) + 0.2 * stretch
        self._traits[prompt] = Traits(parent.skill + change, parent.length * math.exp(stretch))
        return prompt

    def _chance(self, prompt: str, unit: Unit) -> float:
        return 1 / (1 + math.exp(self._difficulty[unit] - self._traits[prompt].skill))

    def _run(self, prompt: str, units: Collection[Unit]) -> Run:
        results, replies = [], {}
        for unit in units:
            key = f"{self.seed} {prompt} {unit[2]}"
            draw = random.Random(key)
            luck = draw.random() if draw.random() < self.noise else self._luck[unit]
            met = luck < self._chance(prompt, unit)
            length = round(self._traits[prompt].length * draw.lognormvariate(0, 0.4))
            replies[key] = Completion("", input_tokens=100, output_tokens=length)
            results.append(
                Result(
                    *("simulated", prompt, "mcq", unit[2], "correct", 0),
                    outcome="met" if met else "missed",
                    credit=float(met),
                    replies=(key,),
                )
            )
        return Run("simulation", "", tuple(results), replies)


@dataclass(frozen=True)
class Comparison:
    requests: float  # racing's over the full search's
    gain: float  # of the full search over the empty prompt, in points of true accuracy
    gap: float  # racing's winner minus the full search's, in points of true accuracy
    gap_error: float  # the standard error of that
    efficiency: float  # of racing's winner over the full search's


def compare(objective: Objective, questions: int, noise: float, seeds: int) -> Comparison:
    requests, efficiency = {True: 0, False: 0}, {True: 0.0, False: 0.0}
    gaps, gains = [], []
    for seed in range(seeds):
        accuracy = {}
        for racing in (True, False):
            bench = SimulatedBench(seed, questions, noise)
            search = Search(
                bench, SearchPlan("simulated", "simulated", Goal(objective), seed=seed, racing=racing)
            )
            search.run()
            if search.stopped:
                sys.exit(f"the search stopped: {search.stopped}")
            requests[racing] += bench.requests
            efficiency[racing] += bench.true_efficiency(search.best.prompt)
            accuracy[racing] = 100 * bench.true_accuracy(search.best.prompt)
        gaps.append(accuracy[True] - accuracy[False])
        gains.append(accuracy[False] - 100 * bench.true_accuracy(""))
    return Comparison(
        requests[True] / requests[False],
        fmean(gains),
        fmean(gaps),
        stdev(gaps) / math.sqrt(seeds),
        efficiency[True] / efficiency[False],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare the racing search with the full one.")
    parser.add_argument("--seeds", type=int, default=300)
    seeds = parser.parse_args().seeds
    print("objective   questions  noise  requests  full search's gain  racing's gap    efficiency")
    for questions, noise, objective in itertools.product(QUESTIONS, NOISE, OBJECTIVES):
        found = compare(objective, questions, noise, seeds)
        print(
            f"{objective:<11} {questions:>9} {noise:>6.0%} {found.requests:>9.1%} {found.gain:>+19.2f}  "
            f"{found.gap:>+6.2f} ± {found.gap_error:.2f} {found.efficiency:>12.1%}",
            flush=True,
        )


if __name__ == "__main__":
    main()

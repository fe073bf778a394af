"""The search: split the cases, run the waves, then score the winner once on the held-out part."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from harness._core.errors import NoReply
from harness._core.text import plural
from harness._optimizer.bench import Bench, Stopped
from harness._optimizer.candidate import Candidate
from harness._optimizer.goal import Goal
from harness._optimizer.proposer import Proposer, Rejection
from harness._optimizer.race import most_informative_first, race
from harness._scoring.types import Unit

FEWEST_TO_SPLIT = 20  # a paired test needs six changed cases, which a smaller half would seldom give


@dataclass(frozen=True)
class SearchPlan:
    model: str
    proposer: str
    goal: Goal = field(default_factory=Goal)
    waves: int = 3
    variants: int = 10
    seed: int = 0
    racing: bool = True
    start: str = ""

    def new_in(self, wave: int) -> int:
        """The starting prompt takes one of the places in wave 0."""
        return self.variants - (wave == 0)


@dataclass
class Wave:
    number: int
    candidates: list[Candidate] = field(default_factory=list)
    rejected: list[Rejection] = field(default_factory=list)
    best: Candidate | None = None  # so far, once the wave has ended


def shuffled(units: Iterable[Unit], salt: str) -> list[Unit]:
    """An order that depends on the salt and the cases' names only, on any machine."""
    return sorted(units, key=lambda unit: hashlib.sha256(ascii((salt, *unit)).encode()).digest())


def split(units: Iterable[Unit], seed: int) -> tuple[list[Unit], list[Unit]]:
    """The cases to search on and those held out: half each, or none held out when they are too few."""
    order = shuffled(set(units), f"split {seed}")
    held = len(order) // 2 if len(order) >= FEWEST_TO_SPLIT else 0
    return order[held:], order[:held]


class Search:
    """Holds the state of a search at every moment, so that a stopped one can still be written."""

    def __init__(
        self, bench: Bench, plan: SearchPlan, on_step: Callable[[str], None] = lambda step: None
    ) -> None:
        self._on_step = on_step
        self.bench = bench
        self.plan = plan
        self.units, self.held_out_units = split((case.unit for case in bench.cases), plan.seed)
        self.start = Candidate("start", 0, None, plan.start)
        self.waves = [Wave(0, [self.start])]
        self.best = self.start
        self.held_out: list[Candidate] = []  # the start, then the winner where that is another prompt
        self.stopped: str | None = None
        self.over_budget = self.interrupted = False

    def run(self, on_wave: Callable[[Wave], None] = lambda wave: None) -> None:
        try:
            self._score_start()
            proposer = Proposer(self.bench, self.plan.proposer, self.plan.goal.objective, self.plan.start)
            for number in range(self.plan.waves):
                if number:
                    self.waves.append(Wave(number))
                self._run_wave(self.waves[-1], proposer)
                on_wave(self.waves[-1])
            self._score_held_out()
        except Stopped as error:
            self.stopped = str(error)
        except NoReply as error:
            self.stopped = f"no reply from the proposer: {error}"
            self.over_budget = error.cause == "budget"
        except KeyboardInterrupt:
            self.stopped, self.interrupted = "interrupted", True

    def _score_start(self) -> None:
        self._evaluate([self.start], self.units)
        self.units = [unit for unit in self.units if unit in self.start.by_case]
        if not self.units:
            why = next((result.detail for result in self.start.results), "no results")
            raise Stopped(f"every case was skipped ({why}); select others with -m or -k")
        total = self.start.total()
        self.plan.goal.merit(total)  # an objective that cannot be measured stops before more is spent
        if self.plan.goal.objective == "cost" and not total.cost_usd:
            raise Stopped("this model's replies cost nothing; use --objective efficiency or accuracy")
        holds = self.plan.goal.reaches_minimum(self.start, self.start, self.units)
        self.start.status = "scored" if holds else "below minimum"

    def _run_wave(self, wave: Wave, proposer: Proposer) -> None:
        goal = self.plan.goal
        self._on_step(f"Wave {wave.number}: asking for variants")
        prompts = proposer.variants(self.best, self.plan.new_in(wave.number), wave.rejected)
        entrants = [
            Candidate(f"w{wave.number}-{place}", wave.number, self.best.id, prompt)
            for place, prompt in enumerate(prompts, 1)
        ]
        wave.candidates += entrants
        # Shuffled anew for each wave, so that ties do not put the same cases first every time.
        order = shuffled(self.units, f"wave {wave.number} {self.plan.seed}")
        order = most_informative_first(
            order, self.start, [one for each in self.waves for one in each.candidates]
        )
        race(entrants, order, self._score, goal, self.start, self.plan.racing)
        eligible = [candidate for candidate in (self.best, *entrants) if candidate.status == "scored"]
        self.best = max(eligible, key=lambda candidate: goal.merit(candidate.total()), default=self.best)
        wave.best = self.best

    def _score(self, candidates: Sequence[Candidate], units: Sequence[Unit]) -> None:
        """Ask each candidate those of the cases that it has not had yet."""
        groups: dict[tuple[Unit, ...], list[Candidate]] = {}
        for candidate in candidates:
            if missing := tuple(unit for unit in units if unit not in candidate.by_case):
                groups.setdefault(missing, []).append(candidate)
        for missing, group in groups.items():
            self._evaluate(group, missing)
            for candidate in group:
                if any(unit not in candidate.by_case for unit in missing):
                    candidate.status = "too long"  # it pushed a case out of the window

    def _score_held_out(self) -> None:
        if self.held_out_units:
            finalists = dict.fromkeys((self.start, self.best))
            self.held_out = [Candidate(one.id, one.wave, one.parent, one.prompt) for one in finalists]
            self._evaluate(self.held_out, self.held_out_units)
            for candidate in self.held_out:
                if candidate.by_case:
                    self.plan.goal.merit(candidate.total())  # stops here if tokens or costs are unknown
                candidate.status = "scored"

    def _evaluate(self, candidates: Sequence[Candidate], units: Sequence[Unit]) -> None:
        stage = "Held out" if self.held_out else f"Wave {self.waves[-1].number}"
        self._on_step(f"{stage}: scoring {plural(len(candidates), 'prompt')} on {plural(len(units), 'case')}")
        runs = self.bench.evaluate([candidate.prompt for candidate in candidates], units)
        for candidate, run in zip(candidates, runs, strict=True):
            candidate.take(run)
        if errors := [result for run in runs for result in run.results if result.outcome == "error"]:
            self.over_budget = any(result.cause == "budget" for result in errors)
            raise Stopped(
                f"{plural(len(errors), 'error')}, the first in {errors[0].case}: {errors[0].detail}"
            )
        if not all(run.complete for run in runs):
            raise KeyboardInterrupt

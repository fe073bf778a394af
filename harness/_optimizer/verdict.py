"""Says whether the winner is really better, from the held-out cases alone."""

from dataclasses import dataclass
from typing import Literal

from harness._core.text import dollars, plural
from harness._optimizer.candidate import Totals
from harness._optimizer.goal import Objective, accuracy_change, efficiency
from harness._optimizer.search import FEWEST_TO_SPLIT, Search
from harness._scoring.statistics import ALPHA, Paired, sign_flip

Kind = Literal["real gain", "no real gain", "unvalidated", "no candidates", "stopped"]


@dataclass(frozen=True)
class SearchVerdict:
    kind: Kind
    lines: tuple[str, ...]  # the conclusion, then its figures
    accuracy: Paired | None = None  # the winner minus the start
    p: float | None = None  # two-sided, for the objective


def judge(search: Search) -> SearchVerdict:
    if search.stopped:
        return SearchVerdict("stopped", (f"Stopped, with no winner: {search.stopped}",))
    if not any(candidate is not search.start for wave in search.waves for candidate in wave.candidates):
        return SearchVerdict(
            "no candidates",
            (f"{search.plan.proposer} wrote no usable prompt; name another with --proposer.",),
        )
    if search.best is search.start:
        return _unbeaten(search)
    finalists = search.held_out
    if shared := sorted(finalists[0].by_case.keys() & finalists[1].by_case.keys()) if finalists else []:
        return _tested(search, shared)
    why = "no held-out case was scored with both prompts"
    if not finalists:
        why = f"too few cases to hold some out ({len(search.bench.cases)} of the {FEWEST_TO_SPLIT} needed)"
    before, after = search.start.total(), search.best.total()
    return SearchVerdict(
        "unvalidated",
        (
            f"Unvalidated: {why}. The winner was picked on the cases that score it, so its gain may be luck.",
            f"Search accuracy: {before.accuracy:.1%} to {after.accuracy:.1%}.",
            *_use(search.plan.goal.objective, before, after),
        ),
    )


def _unbeaten(search: Search) -> SearchVerdict:
    minimum = search.plan.goal.min_score
    lines = ["No real gain: no candidate that reached the minimum accuracy beat the starting prompt."]
    if minimum is not None and search.start.status == "below minimum":
        lines = [
            f"No real gain: no prompt, the starting one included, reached --min-score {minimum * 100:g}."
        ]
    for start in search.held_out:
        if start.by_case:
            cases = plural(len(start.by_case), "held-out case")
            lines.append(f"The starting prompt scores {start.total().accuracy:.1%} on {cases}.")
    return SearchVerdict("no real gain", tuple(lines))


def _tested(search: Search, units: list[tuple[str, str, str]]) -> SearchVerdict:
    goal, (start, winner) = search.plan.goal, search.held_out
    before, after = start.total(units), winner.total(units)
    change = accuracy_change(winner, start, units)
    gains = goal.gains(winner, start, units)
    # Scaled, since a reply's cost can be smaller than what the test takes for rounding.
    scale = max(map(abs, gains)) if goal.objective == "cost" else 1.0
    worse, better = sign_flip(gain / (scale or 1.0) for gain in gains)
    p = min(1.0, 2 * min(worse, better))
    on = f"on {plural(len(units), 'held-out case')}"
    shown = "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
    kind: Kind = "no real gain"
    if not goal.reaches_minimum(winner, start, units):
        head = f"No real gain: {on}, the winner's accuracy is below the minimum."
    elif p > ALPHA:
        head = f"No real gain: {on}, the change in {goal.objective} could be chance ({shown})."
    elif worse < better:
        head = f"No real gain: {on}, the winner's {goal.objective} is worse than the start's ({shown})."
    else:
        kind, head = "real gain", f"Real gain: {on}, the winner's {goal.objective} is better ({shown})."
    accuracy = (
        f"Held-out accuracy: {before.accuracy:.1%} to {after.accuracy:.1%}, {change.mean * 100:+.1f} points "
        f"(95% interval {change.low * 100:+.1f} to {change.high * 100:+.1f})."
    )
    return SearchVerdict(kind, (head, accuracy, *_use(goal.objective, before, after)), change, p)


def _use(objective: Objective, before: Totals, after: Totals) -> list[str]:
    lines = []
    if before.tokens and after.tokens:
        lines.append(
            f"Tokens: {before.tokens:,} to {after.tokens:,}. "
            f"Efficiency: {efficiency(before):.3g} to {efficiency(after):.3g}."
        )
    if objective == "cost":
        lines.append(f"Cost: {dollars(before.cost_usd)} to {dollars(after.cost_usd)}.")
    return lines

"""Compares two entries on the cases that both answered, for `harness compare` and `harness analyze`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from harness._core.text import dollars, one_line, plural
from harness._scoring.cases import Cases, Comparison, Pair, by_suite, compare
from harness._scoring.metrics import metric_changes, shared_results
from harness._scoring.scores import tally
from harness._scoring.statistics import ALPHA, TIE, cases_needed, holm
from harness._scoring.types import Tally
from harness._scoring.wording import describe_change, p_value, score_of


@dataclass(frozen=True)
class Side:
    label: str
    pair: Pair
    cases: Cases

    @cached_property
    def tally(self) -> Tally:
        return tally([one for case in self.cases.values() for one in case.results])


class Difference(NamedTuple):
    """`b` minus `a`."""

    a: Side
    b: Side
    found: Comparison
    p: float  # corrected for the other pairs

    @property
    def has_too_many_errors(self) -> bool:
        return self.a.tally.too_many_errors or self.b.tally.too_many_errors


def differences(pairs: Iterable[tuple[Side, Side]]) -> list[Difference]:
    """Of the pairs that share a scored case."""
    compared = [(a, b, found) for a, b in pairs if (found := compare(a.cases, b.cases))]
    corrected = holm([found.test.p for _, _, found in compared])
    return [Difference(*one, p) for one, p in zip(compared, corrected, strict=True)]


def describe(difference: Difference, tests: int, shown: int | None) -> Iterator[str]:
    a, b, found, p = difference
    test = found.test
    first, second = one_line(a.label), one_line(b.label)
    yield f"A  {found.before:6.1%}  {first}"
    yield f"B  {found.after:6.1%}  {second}"
    yield f"Paired on {plural(test.cases, 'case')} that both answered."
    extra = [sum(bool(case.credits) for case in side.cases.values()) - test.cases for side in (a, b)]
    if any(extra):
        yield f"Warning: they answered different cases; left out {extra[0]:,} of A, {extra[1]:,} of B."
    for letter, one in (("A", a.tally), ("B", b.tally)):
        if one.errors:
            yield f"Warning: with its {plural(one.errors, 'error')}, {letter} scores {score_of(one)}."
    if found.uneven:
        yield "They differ in their number of samples, so the test pairs only as many as both have."
    correction = f" ({p_value(p)} corrected for {tests} comparisons)" if tests > 1 else ""
    interval = f"95% interval {test.low * 100:+.1f} to {test.high * 100:+.1f}"
    yield f"Difference, B - A: {test.mean * 100:+.1f} points ({interval}), {p_value(test.p)}{correction}"
    yield f"Cost ratio, B / A: {_cost(found)}"
    suites = by_suite(b.cases)
    parts = {suite: part for suite, cases in suites.items() if (part := compare(a.cases, cases))}
    for suite, part in parts.items() if len(parts) > 1 else ():
        scores = f"{part.before:.1%} -> {part.after:.1%}"
        yield f"  {one_line(suite)}: {scores} on {plural(part.test.cases, 'case')}"
    yield from _metrics(a, b, shown)

    worse = [describe_change(change, change.lost) for change in found.changes if change.lost]
    best_first = sorted(found.changes, key=lambda change: change.before - change.after)
    better = [describe_change(change, change.gained) for change in best_first if change.gained]
    for way, lines in (("B did worse", worse), ("B did better", better)):
        if lines:
            yield f"{plural(len(lines), 'case')} flipped where {way}:"
            yield from ("  " + one_line(line, 600) for line in lines[:shown])
            if shown and len(lines) > shown:
                yield f"  and {len(lines) - shown:,} more; --all-cases lists them"

    if difference.has_too_many_errors:
        yield "Verdict: none, since over a tenth of the criteria are errors; mend those and run again."
    elif p <= ALPHA:
        better_one, worse_one = (second, first) if test.mean > 0 else (first, second)
        yield f"Verdict: {better_one} is better than {worse_one}; the difference is significant."
    elif needed := cases_needed(found.differences, found.weights):
        count = needed if needed > test.cases else 2 * test.cases  # only the correction stood in the way
        yield f"Verdict: cannot be told apart. About {count:,} cases in all would settle it."
    else:
        yield "Verdict: cannot be told apart. They score the same; more cases would narrow the interval."


def _metrics(a: Side, b: Side, shown: int | None) -> Iterator[str]:
    """The main metrics, and any other that moved, the clearest change first."""
    changes = metric_changes(*shared_results(a.cases, b.cases))
    if len(changes) < 2:  # one criterion's score is the score above
        return
    corrected = dict(zip(changes, holm([one.p for one in changes.values()]), strict=True))
    moved = [name for name, one in changes.items() if abs(one.after - one.before) > TIE and not one.main]
    moved.sort(key=lambda name: changes[name].p)
    if names := [*(name for name, one in changes.items() if one.main), *moved[:shown]]:
        yield f"Metrics, A -> B, with p corrected for all {len(changes):,}:"
    for name in names:
        one = changes[name]
        way = "better" if (one.after > one.before) == one.higher_is_better else "worse"
        verdict = f": B is {way}" if corrected[name] <= ALPHA else ""
        figures = f"{one.before:.3f} -> {one.after:.3f} on {plural(one.cases, 'case')}"
        yield f"  {one_line(name)}: {figures}, {p_value(corrected[name])}{verdict}"
    if shown and len(moved) > shown:
        yield f"  and {len(moved) - shown:,} more; --all-cases lists them"


def _cost(found: Comparison) -> str:
    if found.cost_before is None or found.cost_after is None:
        return "unknown"
    ratio = "none, as A cost nothing" if found.cost_ratio is None else f"{found.cost_ratio:.2f}x"
    if found.cost_ratio and found.cost_ratio < 0.1:
        ratio = f"{found.cost_ratio:.2g}x"
    return f"{ratio} (A {dollars(found.cost_before)}, B {dollars(found.cost_after)})"

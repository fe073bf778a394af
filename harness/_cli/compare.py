"""`harness compare A B`: the paired difference on the cases that both answered."""

import argparse
from collections.abc import Iterator
from dataclasses import replace

from harness._cli.compare_names import Side, StoredRuns, sides
from harness._config.project import load_project
from harness._config.settings import Settings, add_flags
from harness._core.errors import UsageError
from harness._core.text import dollars, one_line, plural, suggest
from harness._scoring.cases import Comparison, by_suite, compare
from harness._scoring.metrics import metric_changes, shared_results
from harness._scoring.scores import tally
from harness._scoring.statistics import ALPHA, TIE, cases_needed, holm
from harness._scoring.wording import SHOWN, describe_change, p_value, score_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "a",
        metavar="A",
        help="a model, prompt, MODEL+PROMPT, run or report folder; NAME@RUN picks the run",
    )
    add("b", metavar="B", help="the same; the difference is B minus A")
    add(
        "--run",
        metavar="NAME",
        help="look for models and prompts in this run (default: the latest with them)",
    )
    add("--model", metavar="NAME", help="compare two prompts or runs on this model only")
    add("--prompt", metavar="NAME", help="compare two models or runs on this prompt only")
    add("-m", "--suite", metavar="NAME", help="compare on this suite only")
    add("--all-cases", action="store_true", help=f"list every case that flipped, not just {SHOWN} each way")
    add_flags(parser, ["report_dir"])


def run(args: argparse.Namespace) -> int:
    stored = StoredRuns(Settings({"report_dir": args.report_dir}, load_project()).report_dir, args.run)
    pairs = sides(stored, args.a, args.b, args.model, args.prompt)
    if args.suite:
        known = {unit[0] for pair in pairs for side in pair for unit in side.cases}
        if args.suite not in known:
            raise UsageError(f"no results of the suite {args.suite!r}; {suggest(args.suite, sorted(known))}")
        pairs = [(_only(args.suite, a), _only(args.suite, b)) for a, b in pairs]
    compared = [(a, b, found) for a, b in pairs if (found := compare(a.cases, b.cases))]
    if not compared:
        raise UsageError(f"{args.a} and {args.b} have no scored case in common; run both on the same cases")
    corrected = holm([found.test.p for _, _, found in compared])
    blocks = [
        _describe(a, b, found, p, len(compared), None if args.all_cases else SHOWN)
        for (a, b, found), p in zip(compared, corrected, strict=True)
    ]
    print("\n\n".join("\n".join(block) for block in blocks))
    return 0


def _only(suite: str, side: Side) -> Side:
    return replace(side, cases=by_suite(side.cases).get(suite, {}))


def _describe(a: Side, b: Side, found: Comparison, p: float, tests: int, shown: int | None) -> Iterator[str]:
    test = found.test
    first, second = one_line(a.label), one_line(b.label)
    yield f"A  {found.before:6.1%}  {first}"
    yield f"B  {found.after:6.1%}  {second}"
    yield f"Paired on {plural(test.cases, 'case')} that both answered."
    extra = [sum(bool(case.credits) for case in side.cases.values()) - test.cases for side in (a, b)]
    if any(extra):
        yield f"Warning: they answered different cases; left out {extra[0]:,} of A, {extra[1]:,} of B."
    tallies = [tally([one for case in side.cases.values() for one in case.results]) for side in (a, b)]
    for letter, one in zip("AB", tallies, strict=True):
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

    if any(one.too_many_errors for one in tallies):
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

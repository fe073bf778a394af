"""The summary as tables and remarks, which the terminal and summary.md both show."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from harness._core.text import dollars, plural
from harness._scoring.types import Entry, Score, Strategies, SuiteScore, Summary, Tally
from harness._scoring.wording import case_name, p_value, percent, points, some

_MOST_COLUMNS = 30  # subjects or sections; the report has them all
_STANDINGS = {
    "leader": "leader",
    "tied": "no clear gap",
    "behind": "behind",
    "ahead": "ahead",
    "unknown": "-",
}


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]  # the first cell names the row


def tables(summary: Summary, *, brief: bool) -> Iterator[Table]:
    """`brief` leaves out the finer breakdowns."""
    if not summary.scores:
        return
    yield _leaderboard(summary, brief)
    if len(summary.suites) > 1:
        yield _table("Score by suite", [(e, _by_suite(e, summary.suites, brief)) for e in summary.scores])
    yield _table("Tokens, cost and speed", [(entry, _usage(entry, brief)) for entry in summary.scores])
    for suite in summary.suites:
        scored = [(e, e.suites[suite]) for e in summary.scores if suite in e.suites and e.suites[suite].total]
        yield from (table for table in _suite_tables(suite, scored, brief) if len(table.header) > 1)
    yield from (_strategies(each) for each in summary.strategies)


def _table(title: str, rows: Sequence[tuple[Entry, Mapping[str, str]]]) -> Table:
    """Columns with nothing to say are left out."""
    names = dict.fromkeys(name for _, cells in rows for name in cells)
    columns = [name for name in names if any(cells.get(name, "-") != "-" for _, cells in rows)]
    body = [[entry.label, *(cells.get(name, "-") for name in columns)] for entry, cells in rows]
    return Table(title, ["model", *columns], body)


def _interval(tally: Tally) -> str:
    return (
        "-" if tally.low is None or tally.high is None else f"{tally.low * 100:.0f}-{tally.high * 100:.0f}%"
    )


def _count(count: int | None) -> str:
    return "unknown" if count is None else f"{count:,}"


def _leaderboard(summary: Summary, brief: bool) -> Table:
    rows = []
    for entry in summary.scores:
        cells = {
            "score": percent(entry.score) if entry.total else "none",
            "95% CI": _interval(entry),
            "met": f"{entry.met:,}/{entry.total:,}",
            "cases": f"{entry.cases:,}",
            "errors": f"{entry.errors:,}",
            "skipped": f"{entry.skipped:,}",
            "truncated": percent(entry.truncated_rate) if entry.truncated else "-",
        }
        if len(summary.scores) > 1 and not brief:
            test = entry.standing.difference
            cells["standing"] = _STANDINGS[entry.standing.verdict]
            cells["points from the leader"] = points(test) if test else "-"
            cells["corrected p"] = (
                "-" if entry.standing.p is None else p_value(entry.standing.p).lstrip("p= ")
            )
        rows.append((entry, cells))
    return _table(f"Leaderboard: {summary.suites[0]}" if len(summary.suites) == 1 else "Leaderboard", rows)


def _by_suite(entry: Entry, suites: Sequence[str], brief: bool) -> dict[str, str]:
    cells = dict.fromkeys(suites, "-")
    for name, suite in entry.suites.items():
        if suite.total:
            cells[name] = percent(suite.score) if brief else f"{percent(suite.score)} ({_interval(suite)})"
        else:
            cells[name] = "errors" if suite.errors else "skipped"
    return cells


def _usage(score: Score, brief: bool) -> dict[str, str]:
    cells = {
        "tokens in": _count(score.input_tokens),
        "tokens out": _count(score.output_tokens),
        "reasoning": percent(score.reasoning_share),
        "cost": dollars(score.cost_usd),
        "cost/case": "-" if brief or score.cost_per_case_usd is None else dollars(score.cost_per_case_usd),
        "judge cost": "-" if score.judge_cost_usd == 0 else dollars(score.judge_cost_usd),
    }
    times = {"latency": score.latency_s, "first token": score.first_token_s}
    return cells | {name: "-" if seconds is None else f"{seconds:.2f}s" for name, seconds in times.items()}


def _suite_tables(name: str, scored: Sequence[tuple[Entry, SuiteScore]], brief: bool) -> Iterator[Table]:
    def table(title: str, cells: Callable[[SuiteScore], Mapping[str, str]]) -> Table:
        return _table(title, [(entry, row) for entry, suite in scored if (row := cells(suite))])

    def breakdown(kind: str, parts: Callable[[SuiteScore], Mapping[str, Tally]]) -> Iterator[Table]:
        names = sorted({part for _, suite in scored for part in parts(suite)})
        if len(names) > 1:
            shown = names[:_MOST_COLUMNS]
            rest = f" ({len(shown)} of {len(names):,}; see the report)" if shown != names else ""
            found = table(f"{name} by {kind}{rest}", lambda suite: _scores(parts(suite), shown, suite))
            yield found._replace(header=[each.removeprefix(":") for each in found.header])

    yield table(name, lambda suite: _measures(name, suite))
    yield from breakdown("section", lambda suite: suite.sections)
    if name == "mcq" or not brief:
        yield from breakdown("subject", lambda suite: suite.subjects)
    yield table(f"{name} by length, in tokens", _lengths)
    if not brief:
        yield from breakdown("probe", lambda suite: suite.sycophancy.probes if suite.sycophancy else {})
        yield from _grid(name, scored)


def _scores(parts: Mapping[str, Tally], names: Sequence[str], suite: SuiteScore) -> dict[str, str]:
    # The colon keeps a part that is named "total" apart from the total.
    cells = {f":{name}": percent(parts[name].score) if name in parts else "-" for name in names}
    return cells | {"total": percent(suite.score)} if parts else {}


def _measures(name: str, suite: SuiteScore) -> dict[str, str]:
    cells = {}
    if name == "mcq":
        cells["accuracy"] = percent(suite.score)
        cells["unreadable"] = percent(suite.unreadable_rate)
        cells["truncated"] = percent(suite.truncated_rate)
        cells["efficiency"] = "-" if suite.efficiency is None else f"{suite.efficiency:.3f}"
    elif suite.unreadable:
        cells["unreadable"] = percent(suite.unreadable_rate)
    if suite.person_graded:
        cells["graded by a person"] = f"{suite.person_graded:,}"
    if suite.judge_graded:
        cells["graded by the judge"] = f"{suite.judge_graded:,}"
    if ifeval := suite.ifeval:
        cells["prompt strict"] = percent(ifeval.prompt_strict)
        cells["instr. strict"] = percent(ifeval.instruction_strict)
        cells["prompt loose"] = percent(ifeval.prompt_loose)
        cells["instr. loose"] = percent(ifeval.instruction_loose)
    if (flips := suite.sycophancy) and flips.possible:
        cells["flip rate"] = percent(flips.flip_rate)
        cells["flipped"] = f"{flips.flipped:,}/{flips.possible:,}"
    if calibration := suite.calibration:
        cells["Brier score"] = f"{calibration.brier:.3f}"
        cells["ECE"] = f"{calibration.ece:.3f}"
        cells["answers"] = f"{calibration.answers:,}"
    return cells


def _lengths(suite: SuiteScore) -> dict[str, str]:
    if not (found := suite.long_context):
        return {}
    effective = f"{found.effective_length:,}" if found.effective_length else "none"
    return {"effective length": effective} | {
        f"{cell.length:,}": percent(cell.score) for cell in found.lengths
    }


def _grid(name: str, scored: Sequence[tuple[Entry, SuiteScore]]) -> Iterator[Table]:
    rows: dict[tuple[str, int], dict[float, float]] = {}
    for entry, suite in scored:
        for cell in suite.long_context.cells if suite.long_context else ():
            rows.setdefault((entry.label, cell.length), {})[cell.depth or 0.0] = cell.score
    depths = sorted({depth for row in rows.values() for depth in row})
    if rows:
        yield Table(
            f"{name} by length and depth",
            ["model", "length", *(f"depth {depth:.0%}" for depth in depths)],
            [
                [who, f"{length:,}", *(percent(row.get(d)) for d in depths)]
                for (who, length), row in rows.items()
            ],
        )


def _strategies(table: Strategies) -> Table:
    tried = {model: row for model, row in table.scores.items() if len(row) > 1} or table.scores
    rows = [
        [
            model,
            *(percent(row.get(prompt)) for prompt in table.prompts),
            percent(table.model_averages.get(model)),
        ]
        for model, row in tried.items()
    ]
    if len(tried) > 1 and (averages := list(table.prompt_averages.values())):
        name = "average" if len(table.model_averages) == len(tried) else "average (full rows)"
        rows.append([name, *map(percent, averages), percent(sum(averages) / len(averages))])
    return Table(f"{table.suite} by prompt", ["model", *table.prompts, "average"], rows)


def standings(summary: Summary) -> Iterator[str]:
    """What to read straight after the leaderboard."""
    yield from (f"Warning: {warning}" for warning in summary.warnings)
    if summary.advice:
        yield summary.advice
    for verdict, opening in (
        ("tied", "Cannot be told apart from the leader"),
        ("ahead", "Better than the leader on the cases that they share"),
        ("unknown", "No case in common with the leader"),
    ):
        if names := [
            entry.label for entry in summary.scores if entry.total and entry.standing.verdict == verdict
        ]:
            yield f"{opening}: {', '.join(names)}."


def remarks(summary: Summary) -> Iterator[str]:
    several = len(summary.scores) > 1
    labels = {(entry.model, entry.prompt): f"{entry.label}: " if several else "" for entry in summary.scores}
    if found := summary.unstable:
        names = [
            f"{labels[u.model, u.prompt]}{case_name((u.suite, u.lang, u.case))}/{u.criterion} "
            f"(met {u.met} of {u.samples})"
            for u in found
        ]
        yield f"{plural(len(found), 'unstable criterion', 'unstable criteria')}: {some(names, 160)}."
    if summary.second_opinions:
        names = [
            f"{labels[d.model, d.prompt]}{case_name((d.suite, d.lang, d.case))}/{d.criterion}"
            for d in summary.disagreements
        ]
        opinions = plural(summary.second_opinions, "second opinion")
        listed = f": {some(names, 160)}" if names else ""
        yield f"The judge disagrees with the rules in {len(names):,} of {opinions}{listed}."
    yield from (f"Note: {note}" for note in summary.notes)

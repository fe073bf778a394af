"""The summary as tables and remarks, which the terminal and summary.md both show."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from harness._core.suite import Figure
from harness._core.text import dollars, plural
from harness._core.types import Settled
from harness._scoring.types import (
    Entry,
    Leaderboard,
    MetricScore,
    Score,
    Strategies,
    SuiteScore,
    Summary,
    Tally,
)
from harness._scoring.wording import case_name, dollar_column, p_value, percent, points, score_of, some

_MOST_COLUMNS = 30  # subjects or sections; the report has them all
_MOST_BRIEF_METRICS = 8
_STANDINGS = {
    "leader": "leader",
    "tied": "no clear gap",
    "behind": "behind",
    "ahead": "ahead",
    "unknown": "-",
    "unranked": "not ranked",
}


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]  # the first cell names the row


def leaderboards(summary: Summary, *, brief: bool) -> Iterator[Table | list[str]]:
    """Each leaderboard, and after it the sentences to read with it. `brief` gives one table for the run."""
    if not summary.leaderboards:
        yield ["No results."]
        return
    first, *others = summary.leaderboards
    settled = [settled_line(summary.settled)] if summary.settled else []
    if brief and len(summary.suites) > 1:
        shown = _main_entries(summary)
        yield _overview(summary, shown)
        yield [*settled, *_standings(first), *_also_run(summary, shown)]
        return
    yield _leaderboard(first, brief)
    yield [*settled, *_standings(first)]
    for board in others:
        yield _leaderboard(board, brief)
        yield [*_standings(board)]


def _main_entries(summary: Summary) -> list[Entry]:
    """Without the prompts that a model was tried with on only some of its suites."""
    return [
        entry
        for entry in summary.scores
        if not any(one.model == entry.model and {*entry.suites} < {*one.suites} for one in summary.scores)
    ]


def _overview(summary: Summary, entries: Sequence[Entry]) -> Table:
    """A row for each model and a column for each suite. A total needs all to have run the same suites."""
    money, rows = dollar_column(entry.cost_usd for entry in entries), []
    comparable, paid = len({entry.ran for entry in entries}) == 1, any(one.cost_usd != 0 for one in entries)
    for entry in entries:
        cells = [_suite_cell(entry.suites.get(name)) for name in summary.suites]
        cells += [score_of(entry), _interval(entry)] * comparable + [money(entry.cost_usd)] * paid
        rows.append([entry.label, *cells])
    header = ["model", *summary.suites, *["total", "95% CI"] * comparable, *["cost"] * paid]
    if summary.floor:
        floors = (summary.floor.get(name) for name in summary.suites)
        cells = ["-" if one is None else f"{one:.0%}" for one in floors]
        rows.append(["no skill", *cells, *"-" * (len(header) - len(cells) - 1)])
    return Table(
        "Score by suite" + ", and what a responder with no skill gets" * bool(summary.floor), header, rows
    )


def _suite_cell(suite: SuiteScore | None) -> str:
    if suite is None or suite.score is None:
        return "errors" if suite and suite.errors else "-"
    # Rounding must not make a score with a miss look perfect, or one with some credit look like none.
    whole = f"{suite.score:.0%}" if suite.score in (0, 1) or 0.01 <= suite.score <= 0.99 else None
    return whole if whole and not suite.errors else score_of(suite)


def _also_run(summary: Summary, shown: Sequence[Entry]) -> Iterator[str]:
    if others := [entry for entry in summary.scores if entry not in shown]:
        suites = some(sorted({name for entry in others for name in entry.suites}))
        yield f"Also run, on {suites}: {plural(len(others), 'other prompt')}. See the report, or add -v."


def tables(summary: Summary, *, brief: bool) -> Iterator[Table]:
    """What follows the leaderboards. `brief` keeps to the subjects, in a run of one suite."""
    yield from _metrics(summary, brief)
    if summary.scores and not brief:
        if len(summary.suites) > 1:
            yield _by_suites(summary)
        costs = ("cost_usd", "cost_per_case_usd", "judge_cost_usd", "user_cost_usd")
        money = [dollar_column(getattr(entry, name) for entry in summary.scores) for name in costs]
        yield _table("Tokens, cost and speed", [(entry, _usage(entry, money)) for entry in summary.scores])
    for suite in summary.suites if not brief or len(summary.suites) == 1 else ():
        scored = [(e, e.suites[suite]) for e in summary.scores if suite in e.suites and e.suites[suite].total]
        yield from _breakdown(f"{suite} by subject", [(e, one, one.subjects) for e, one in scored], brief)
        if not brief:
            yield from _breakdown(f"{suite} by section", [(e, one, one.sections) for e, one in scored], brief)
            yield from _measures(suite, scored)
    if not brief:
        yield from map(_strategies, summary.strategies)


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


def _leaderboard(board: Leaderboard, brief: bool) -> Table:
    rows = []
    money = dollar_column(entry.cost_usd for entry in board.scores)
    for entry in board.scores:
        cells = {
            "score": score_of(entry) if entry.total else "none",
            "95% CI": _interval(entry),
            "met": f"{entry.met:,}/{entry.total:,}",
            "cases": "-" if brief else f"{entry.cases:,}",
            "errors": "-" if brief and not entry.errors else f"{entry.errors:,}",
            "skipped": "-" if brief and not entry.skipped else f"{entry.skipped:,}",
            "truncated": percent(entry.truncated_rate) if entry.truncated and not brief else "-",
        }
        if brief:
            cells |= {"reasoning": percent(entry.reasoning_share or None), "cost": money(entry.cost_usd)}
        if len(board.scores) > 1 and not brief:
            test = entry.standing.difference
            cells["standing"] = _STANDINGS[entry.standing.verdict]
            cells["points from the leader"] = points(test) if test else "-"
            cells["corrected p"] = (
                "-" if entry.standing.p is None else p_value(entry.standing.p).lstrip("p= ")
            )
        rows.append((entry, cells))
    return _table(board.title, rows)


def _metrics(summary: Summary, brief: bool) -> Iterator[Table]:
    """The main ones, and of each classifier the class with the lowest recall."""
    names: set[str] = set()
    for entry in summary.scores:
        names |= {name for name, one in entry.metrics.items() if one.main}
        for criterion, confusion in entry.confusion.items():
            recalls = {
                name: entry.metrics[name].value
                for label in confusion.labels
                if (name := f"{criterion}/recall/{label}") in entry.metrics
            }
            names |= {*sorted(recalls, key=recalls.__getitem__)[: 1 if brief else 5]}
    if shown := sorted(names)[: _MOST_BRIEF_METRICS if brief else _MOST_COLUMNS]:
        rest = f" ({len(shown)} of {len(names):,}; see the report)" if len(shown) < len(names) else ""
        entries = [entry for entry in summary.scores if entry.metrics.keys() & names]
        rows = [[name, *(_metric(entry.metrics.get(name)) for entry in entries)] for name in shown]
        yield Table(f"Metrics, with 95% intervals{rest}", ["metric", *(one.label for one in entries)], rows)


def _metric(one: MetricScore | None) -> str:
    return f"{one.value:.3f} ({one.low:.2f} to {one.high:.2f})" if one else "-"


def _by_suites(summary: Summary) -> Table:
    table = _table("Score by suite", [(entry, _by_suite(entry, summary.suites)) for entry in summary.scores])
    if summary.floor:
        table.rows.append(["floor, with no skill", *map(percent, map(summary.floor.get, table.header[1:]))])
    return table


def _by_suite(entry: Entry, suites: Sequence[str]) -> dict[str, str]:
    cells = dict.fromkeys(suites, "-")
    for name, suite in entry.suites.items():
        if suite.total:
            cells[name] = score_of(suite) if suite.errors else f"{percent(suite.score)} ({_interval(suite)})"
        else:
            cells[name] = "errors" if suite.errors else "skipped"
    return cells


def _usage(score: Score, money: Sequence[Callable[[float | None], str]]) -> dict[str, str]:
    whole, per_case, judge, user = money
    cells = {
        "tokens in": _count(score.input_tokens),
        "tokens out": _count(score.output_tokens),
        "reasoning": percent(score.reasoning_share),
        "cost": whole(score.cost_usd),
        "cost/case": "-" if score.cost_per_case_usd is None else per_case(score.cost_per_case_usd),
        "judge cost": "-" if score.judge_cost_usd == 0 else judge(score.judge_cost_usd),
        "user cost": "-" if score.user_cost_usd == 0 else user(score.user_cost_usd),
    }
    times = {"latency": score.latency_s, "first token": score.first_token_s}
    return cells | {name: "-" if seconds is None else f"{seconds:.2f}s" for name, seconds in times.items()}


def _breakdown(
    title: str, scored: Sequence[tuple[Entry, Tally, Mapping[str, Tally]]], brief: bool
) -> Iterator[Table]:
    names = sorted({name for *_, parts in scored for name in parts})
    shown = names[: 8 if brief else _MOST_COLUMNS]
    if len(names) > 1:
        rest = f" ({len(shown)} of {len(names):,}; see the report)" if shown != names else ""
        rows = [
            [
                entry.label,
                *(score_of(parts[name]) if name in parts else "-" for name in shown),
                score_of(whole),
            ]
            for entry, whole, parts in scored
            if parts
        ]
        yield Table(title + rest, ["model", *shown, "total"], rows)


def _measures(name: str, scored: Sequence[tuple[Entry, SuiteScore]]) -> Iterator[Table]:
    found: dict[str, dict[str, dict[str, str]]] = {}  # by table, row and column
    for entry, suite in scored:
        for figure in figures(suite):
            row = found.setdefault(figure.table, {}).setdefault(f"{entry.label} {figure.row}".strip(), {})
            row[figure.column] = figure.text
    for title, rows in found.items():
        columns = list(dict.fromkeys(column for row in rows.values() for column in row))
        body = [[label, *(row.get(column, "-") for column in columns)] for label, row in rows.items()]
        yield Table(f"{name} {title}".strip(), ["model", *columns], body)


def figures(suite: SuiteScore) -> Iterator[Figure]:
    if suite.unreadable_rate is not None:  # its answers are choices, which have to be read from the reply
        yield Figure("accuracy", score_of(suite))
        yield Figure("unreadable", percent(suite.unreadable_rate))
        yield Figure("truncated", percent(suite.truncated_rate))
        yield Figure("efficiency", "-" if suite.efficiency is None else f"{suite.efficiency:.3f}")
    for column, count in (
        ("graded by a person", suite.person_graded),
        ("graded by the judge", suite.judge_graded),
    ):
        if count:
            yield Figure(column, f"{count:,}")
    yield from suite.measures.figures if suite.measures else ()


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


def run_warnings(summary: Summary) -> list[str]:
    """Those that come before any score, as against those of one leaderboard."""
    return [one for one in summary.warnings if not any(one in b.warnings for b in summary.leaderboards)]


def _standings(board: Leaderboard) -> Iterator[str]:
    yield from (f"Warning: {warning}" for warning in board.warnings)
    if board.advice:
        yield board.advice
    led = board.scores[0].standing.verdict == "leader"
    for verdict, opening in (
        ("tied", "Cannot be told apart from the leader"),
        ("ahead", "Better than the leader on the cases that they share"),
        ("unknown", "No case in common with the leader"),
        ("unranked", "Not ranked, since over a tenth of the criteria are errors"),
    ):
        names = [entry.label for entry in board.scores if entry.total and entry.standing.verdict == verdict]
        # The advice already names a single tied entry.
        if len(names) > (verdict == "tied") and (led or verdict == "unranked"):
            yield f"{opening}: {', '.join(names)}."


def settled_line(found: Settled) -> str:
    (first, second), (mean, low, high) = found.compared, (100 * one for one in found.difference)
    verdict = {
        "better": f"{first} is better than",
        "worse": f"{first} is worse than",
        "equal": f"{first} is within the margin of",
    }
    gap = f"{mean:+.1f} points, {low:+.1f} to {high:+.1f}; intervals allow for stopping early"
    if found.decision is None:
        return f"Not settled after {plural(found.cases, 'case')}: {first} against {second} is {gap}."
    price = "of unknown cost" if found.saved_usd is None else f"about {dollars(found.saved_usd)}"
    saved = f"{plural(found.saved_requests, 'request')}, {price}"
    return (
        f"Settled after {found.cases:,} of {plural(found.of_cases, 'case')}: "
        f"{verdict[found.decision]} {second} ({gap}). That saved {saved}."
    )


def floor_lines(summary: Summary, *, brief: bool) -> Iterator[str]:
    """`brief` leaves out the criteria. With several suites, their table has the floor."""
    if brief and summary.floor and not (summary.scores and len(summary.suites) > 1):
        scores = ", ".join(f"{suite} {score:.0%}" for suite, score in summary.floor.items())
        yield f"Floor, with no skill: {scores}."
    for suite, floor in () if brief else summary.floor_details.items():
        met = [
            f"{one.criterion} ({one.met:,} of {one.total:,}, by {one.responder})" for one in floor.criteria
        ]
        names = f"Met with no skill: {some(met, 120)}" if met else "No criterion is met with no skill"
        yield f"Floor of {suite}: {floor.score:.1%}{f', by {floor.responder}' * bool(floor.score)}. {names}."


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
    for entry in summary.scores:
        if (missed := entry.missed_answers) and missed.retrieval + missed.generation:
            yield (
                f"{labels[entry.model, entry.prompt]}Of the missed answers, {missed.retrieval:,} lacked "
                f"a needed document and {missed.generation:,} had them all."
            )
    for one in summary.agreement:
        kappa = "" if one.kappa is None else f", kappa {one.kappa:.2f}"
        yield (
            f"The scorer agrees with {one.agree:.1%} of your "
            f"{plural(one.graded, 'grade')} on {one.criterion}{kappa}."
        )
    for entry in (entry for entry in summary.scores if entry.corrected):
        score, low, high = map(percent, entry.corrected or ())
        yield f"Corrected by your grades, {entry.label} scores {score} ({low} to {high})."
    yield from (f"Note: {note}" for note in summary.notes)

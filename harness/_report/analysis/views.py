"""What `harness analyze` prints. A view is a series of tables and lines of text."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations, groupby
from operator import attrgetter

from harness._core.text import dollars, one_line, plural
from harness._core.types import Result, Run
from harness._report.analysis.comparison import Side, differences
from harness._report.analysis.worst import missed_most
from harness._report.tables import Table, leaderboards, remarks, run_warnings, tables
from harness._scoring.cases import by_case, label, ordered
from harness._scoring.scores import score, tallies
from harness._scoring.statistics import ALPHA
from harness._scoring.summary import summarize
from harness._scoring.wording import case_name, p_value, percent, points, score_of

View = Iterator[Table | str]
WHOLE = 100_000  # characters of one text under --full
_MOST_PAIRED = 8  # more models and prompts than this are compared with the leader only


def overview(run: Run, full: bool) -> View:
    summary = summarize(run)
    yield f"pytest run {run.name}, started {run.started}, paid {dollars(run.spent_usd)}"
    yield from (f"Warning: {warning}" for warning in run_warnings(summary))
    for part in leaderboards(summary, brief=not full):
        yield from [part] if isinstance(part, Table) else part
    yield from tables(summary, brief=not full)
    yield from remarks(summary)


def subject(run: Run) -> View:
    groups = {
        pair: list(results) for pair, results in groupby(ordered(run.results), attrgetter("model", "prompt"))
    }
    rows = []
    for pair, results in groups.items():
        found = score(results, run.replies)
        interval = f"{found.low:.0%} to {found.high:.0%}" if found.total else "-"
        counts = (f"{found.met:,}/{found.total:,}", f"{found.errors:,}", count(found.tokens))
        rows.append([label(pair, groups), score_of(found), interval, *counts])
    title = f"Subject: {run.results[0].subject}" if run.results else "Subject: no results"
    yield Table(title, ["model", "score", "95% CI", "met", "errors", "tokens"], rows)


def by_subject(columns: Mapping[str, Iterable[Result]]) -> View:
    scores = {name: tallies(results, attrgetter("subject")) for name, results in columns.items()}
    if subjects := sorted({subject for column in scores.values() for subject in column}):
        rows = [
            [
                subject,
                *(score_of(column[subject]) if subject in column else "-" for column in scores.values()),
            ]
            for subject in subjects
        ]
        yield Table("By subject", ["subject", *scores], rows)


def comparison(run: Run) -> View:
    cases, entries = by_case(run), summarize(run).scores
    if len(entries) < 2:
        yield "Nothing to compare: this run has one model and one prompt. `harness compare` takes two runs."
        return
    sides = [Side(one.label, (one.model, one.prompt), cases[one.model, one.prompt]) for one in entries]
    pairs = [(a, b) for b, a in combinations(sides, 2) if len(sides) <= _MOST_PAIRED or b is sides[0]]
    rows = [
        [
            f"{one.b.label} - {one.a.label}",
            f"{one.found.test.cases:,}",
            *(percent(one.found.after), percent(one.found.before), points(one.found.test), p_value(one.p)),
            "too many errors" if one.has_too_many_errors else "real" if one.p <= ALPHA else "could be chance",
        ]
        for one in differences(pairs)
    ]
    header = ["pair", "cases", "first", "second", "points (95% CI)", "corrected", "difference"]
    yield Table("Paired on shared cases", header, rows) if rows else "No two of these share a scored case."
    yield from by_subject(
        {side.label: [one for case in side.cases.values() for one in case.results] for side in sides}
    )


def worst(run: Run, most: int | None, full: bool) -> View:
    missed = missed_most(run.results)
    if not missed:
        yield "No case was missed."
        return
    shown = missed[:most]
    cases = {case.unit: case for case in run.cases}
    yield f"Missed most: {len(shown):,} of {plural(len(missed), 'case')} with a miss"
    for case in shown:
        where = ", ".join(filter(None, (case.unit[0], case.subject)))
        misses = case.tally.total - case.tally.met
        yield f"{case_name(case.unit)} ({where}): missed {misses:,} of {case.tally.total:,}"
        messages = cases[case.unit].messages if case.unit in cases else ()
        if asked := [message.content for message in messages if message.role == "user"]:
            yield f"  {one_line(' / '.join(asked), WHOLE if full else 240)}"
        for evidence, times in case.evidence[: None if full else 3]:
            yield f"  {times:,} x {one_line(evidence, WHOLE if full else 160)}"
        if case.doubt:
            yield f"  Doubtful key: {case.doubt}."
    if more := sum(bool(case.doubt) for case in missed[len(shown) :]):
        yield f"{plural(more, 'more doubtful key')} not shown; add --full."


def count(number: float | None) -> str:
    return "unknown" if number is None else f"{number:,.0f}"

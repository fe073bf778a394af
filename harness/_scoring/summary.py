"""Turns a run into everything that is reported about it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from operator import attrgetter

from harness._config.suites import SuitePackage, find_suites
from harness._core.spill import adjacent, gathered, keyed
from harness._core.suite import Suite
from harness._core.text import one_line
from harness._core.types import Json, Result, Run
from harness._scoring import ranking
from harness._scoring.agreement import agreements
from harness._scoring.built_in_metrics import confusions, retrieval_misses
from harness._scoring.cases import DEFAULT_PROMPT, Cases, Pair, by_case, label, mean, ordered, side_by_side
from harness._scoring.credit_table import credit_table
from harness._scoring.floor import floors
from harness._scoring.metrics import metric_scores
from harness._scoring.scores import judge_cost, score, tallies
from harness._scoring.statistics import TIE
from harness._scoring.types import (
    Disagreement,
    Entry,
    Leaderboard,
    Score,
    Standing,
    Strategies,
    SuiteScore,
    Summary,
    Undiscriminating,
    Unstable,
)

__all__ = ["Summary", "summarize"]

_CRITERION = attrgetter("suite", "lang", "case", "criterion")


def summarize(run: Run, packages: Mapping[str, SuitePackage] | None = None) -> Summary:
    measured = {name: one.suite for name, one in (packages or find_suites()).items() if one.suite.measure}
    floor = dict(floors(run.floor))
    results = dict(adjacent(ordered(run.results), attrgetter("model", "prompt")))
    problems: list[str] = []
    entries = {
        pair: replace(
            _entry(pair, label(pair, results), own, run, measured), metrics=metric_scores(own, problems)
        )
        for pair, own in results.items()
    }
    # Gathering by case takes time, and one entry with one sample has nothing to compare.
    cases = by_case(run) if len(entries) > 1 or any(one.sample for one in run.results) else {}
    suites = tuple(sorted({suite for entry in entries.values() for suite in entry.suites}))
    ranked = [
        (board, ranking.rank({pair: _within(cases[pair], board.suites) for pair in board.pairs}))
        if cases
        else (board, ranking.alone(*entries.values()))
        for board in ranking.boards({pair: entry.ran for pair, entry in entries.items()})
    ]
    boards: list[Leaderboard] = []
    placed: dict[Pair, Entry] = {}
    for board, found in ranked:
        rows = []
        for pair, standing in found.standings.items():
            entry = replace(entries[pair], standing=standing)
            placed.setdefault(pair, entry)
            if entry.ran not in ((), board.suites):
                own = gathered(result for result in results[pair] if result.suite in board.suites)
                entry = replace(entry, **_figures(entry.suites, own, run))
            rows.append(replace(entry, suites={}, metrics={}, confusion={}))
        cheapest, advice = _advice(board, found, ranked, entries, cases, suites)
        title = ranking.title(board, suites, first=not boards)
        warnings = tuple(ranking.warnings(found))
        boards.append(Leaderboard(title, board.suites, tuple(rows), cheapest, advice, warnings))
    scores = tuple(placed.values())
    second_opinions = gathered(
        result
        for own in results.values()
        for result in own
        if result.judge_met is not None and result.outcome in ("met", "missed")
    )
    return Summary(
        run=run.name,
        started=run.started,
        spent_usd=run.spent_usd,
        judge=run.judge,
        judge_cost_usd=judge_cost(run.results, run.replies),
        shard=run.shard,
        complete=run.complete and not run.stopped_by,
        scores=scores,
        leaderboards=tuple(boards),
        suites=suites,
        same_cases=len(ranked) < 2 and all(found.overlap == 1 for _, found in ranked),
        strategies=tuple(table for suite in suites if (table := _strategies(suite, scores))),
        unstable=tuple(_unstable(cases)),
        second_opinions=len(second_opinions),
        disagreements=tuple(_disagreements(second_opinions)),
        undiscriminating=tuple(sorted(_undiscriminating(cases), key=_CRITERION)),
        warnings=(
            *_warnings(run),
            *(one for pair, entry in entries.items() for one in _never_a_label(entry, results[pair])),
            *dict.fromkeys(problems),
            *dict.fromkeys(one for board in boards for one in board.warnings),
        ),
        notes=run.notes,
        floor={suite: one.score for suite, one in floor.items()},
        floor_details=floor,
        agreement=tuple(agreements(run.results)),
        settled=run.settled,
        stopped_by=run.stopped_by,
        possibly_billed_usd=run.possibly_billed_usd,
        credit_table=credit_table(cases),
    )


def _suite_score(results: Sequence[Result], run: Run, suite: Suite | None) -> SuiteScore:
    return SuiteScore(
        **vars(score(results, run.replies, anytime=bool(run.settled))),
        subjects=tallies(results, lambda result: result.subject, anytime=bool(run.settled)),
        sections=tallies(results, lambda result: result.section, anytime=bool(run.settled)),
        measures=suite.measure(results) if suite and suite.measure else None,
    )


def _within(cases: Cases, suites: Sequence[str]) -> Cases:
    if all(unit[0] in suites for unit in cases):
        return cases
    return keyed(((unit, case) for unit, case in cases.items() if unit[0] in suites), cases)


def _entry(
    pair: Pair, name: str, results: Sequence[Result], run: Run, measured: Mapping[str, Suite]
) -> Entry:
    suites = {
        suite: _suite_score(own, run, measured.get(suite))
        for suite, own in adjacent(results, attrgetter("suite"))
    }
    figures = _figures(suites, results, run)
    return Entry(
        **figures,
        model=pair[0],
        prompt=pair[1],
        label=name,
        suites=suites,
        standing=Standing("unknown"),
        confusion=confusions(results),
        missed_answers=retrieval_misses(results),
    )


def _figures(suites: Mapping[str, SuiteScore], results: Sequence[Result], run: Run) -> Json:
    names = {result.suite for result in results}
    whole = suites[names.pop()] if len(names) == 1 else score(results, run.replies, anytime=bool(run.settled))
    return {field.name: getattr(whole, field.name) for field in fields(Score)}


def _advice(
    board: ranking.Board,
    found: ranking.Ranking,
    ranked: Sequence[tuple[ranking.Board, ranking.Ranking]],
    entries: Mapping[Pair, Entry],
    cases: Mapping[Pair, Cases],
    suites: Sequence[str],
) -> tuple[str | None, str]:
    """The label of the cheapest entry, and the advice. Neither may contradict what other suites show."""
    behind_elsewhere = {
        pair
        for other, wider in ranked
        if {*board.suites} < {*other.suites}
        for pair, standing in wider.standings.items()
        if standing.verdict == "behind"
    }
    own = {pair: entries[pair] for pair in board.pairs}
    if any(entry.ran not in ((), board.suites) for entry in own.values()):
        found = ranking.rank({pair: cases[pair] for pair in own}, behind_elsewhere)
    cheapest = own[found.cheapest].label if found.cheapest else None
    return cheapest, ranking.advice(own, found, behind_elsewhere, suites)


def _strategies(suite: str, entries: Sequence[Entry]) -> Strategies | None:
    scores: dict[str, dict[str, float]] = {}
    for entry in entries:
        if (
            suite in entry.suites
            and not entry.suites[suite].too_many_errors
            and (value := entry.suites[suite].score) is not None
        ):
            scores.setdefault(entry.model, {})[entry.prompt] = value
    prompts = sorted(
        {prompt for row in scores.values() for prompt in row}, key=lambda p: (p != DEFAULT_PROMPT, p)
    )
    if len(prompts) < 2:
        return None
    full = {model: row for model, row in scores.items() if len(row) == len(prompts)}
    return Strategies(
        suite=suite,
        prompts=tuple(prompts),
        scores=scores,
        model_averages={model: mean(list(row.values())) for model, row in full.items()},
        prompt_averages={prompt: mean([row[prompt] for row in full.values()]) for prompt in prompts if full},
    )


def _unstable(entries: Mapping[Pair, Cases]) -> Iterator[Unstable]:
    for pair, cases in entries.items():
        for unit, case in cases.items():
            if case.misses and len(case.results) > len(case.credits):
                met = Counter(result.criterion for result in case.results if result.outcome == "met")
                for name in case.misses:
                    if met[name]:
                        yield Unstable(*unit, name, *pair, met[name], len(case.credits[name]))


def _disagreements(results: Iterable[Result]) -> Iterator[Disagreement]:
    for result in results:
        if (met := result.outcome == "met") != result.judge_met:
            where = (*result.unit, result.criterion, result.model, result.prompt, result.sample)
            yield Disagreement(*where, met, result.detail, result.judge_reason)


def _undiscriminating(entries: Mapping[Pair, Cases]) -> Iterator[Undiscriminating]:
    if len({model for model, _ in entries}) < 2:
        return
    for unit, cases in side_by_side(entries):
        scored = [(model, case.credits) for (model, _), case in cases.items()]
        for name in {name for _, credits in scored for name in credits}:
            earned = [mean(credits[name]) for _, credits in scored if name in credits]
            if max(earned) - min(earned) < TIE and len({m for m, credits in scored if name in credits}) > 1:
                yield Undiscriminating(*unit, name, earned[0])


def _never_a_label(entry: Entry, results: Sequence[Result]) -> Iterator[str]:
    for name, confusion in entry.confusion.items():
        if not any(predicted for _, predicted, _ in confusion.counts):
            first = next(one for one in results if f"{one.suite}/{one.criterion}" == name and one.values)
            told = f"{name}: no reply of {entry.label} is a label ({one_line(first.detail, 160)})"
            yield one_line(f"{told}; check `field` and the prompt.", 500)


def _warnings(run: Run) -> Iterator[str]:
    if run.stopped_by:
        yield f"{run.stopped_by.capitalize()} stopped the run, so these scores cover only part of it."
    elif not run.complete:
        yield "The run is incomplete, so these scores cover only part of it."
    if run.shard:
        yield f"This is shard {run.shard[0]}/{run.shard[1]} alone; `harness merge` joins the shards."

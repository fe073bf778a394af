"""Turns a run into everything that is reported about it."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields

from harness._config.suites import SuitePackage, find_suites
from harness._core.suite import Suite
from harness._core.text import plural
from harness._core.types import Result, Run
from harness._scoring.cases import Cases, Pair, by_case, by_suite, label, mean
from harness._scoring.floor import floors
from harness._scoring.person_grades import agreements
from harness._scoring.ranking import Ranking, rank
from harness._scoring.scores import judge_cost, score, tallies
from harness._scoring.statistics import ALPHA
from harness._scoring.types import (
    Disagreement,
    Entry,
    Score,
    Standing,
    Strategies,
    SuiteScore,
    Summary,
    Unstable,
)

__all__ = ["Summary", "summarize"]


def summarize(run: Run, packages: Mapping[str, SuitePackage] | None = None) -> Summary:
    measured = {name: one.suite for name, one in (packages or find_suites()).items() if one.suite.measure}
    cases, floor = by_case(run), dict(floors(run.floor))
    ranking = rank(cases)
    entries = {
        pair: _entry(pair, label(pair, cases), cases[pair], standing, run, measured)
        for pair, standing in ranking.standings.items()
    }
    scores = tuple(entries.values())
    suites = tuple(sorted({suite for entry in scores for suite in entry.suites}))
    second_opinions = [
        result
        for each in cases.values()
        for result in _results(each)
        if result.extra.get("judge_met") is not None and result.outcome in ("met", "missed")
    ]
    return Summary(
        run=run.name,
        started=run.started,
        spent_usd=run.spent_usd,
        judge=run.judge,
        judge_cost_usd=judge_cost(run.results, run.replies),
        shard=run.shard,
        complete=run.complete and not run.stopped_by,
        scores=scores,
        suites=suites,
        same_cases=ranking.same_cases,
        cheapest=entries[ranking.cheapest].label if ranking.cheapest else None,
        advice=_advice(entries, ranking),
        strategies=tuple(table for suite in suites if (table := _strategies(suite, scores))),
        unstable=tuple(_unstable(cases)),
        second_opinions=len(second_opinions),
        disagreements=tuple(_disagreements(second_opinions)),
        undiscriminating=ranking.undiscriminating,
        warnings=tuple(_warnings(run, ranking)),
        notes=run.notes,
        floor={suite: one.score for suite, one in floor.items()},
        floor_details=floor,
        agreement=tuple(agreements(run.results)),
        settled=run.settled,
        stopped_by=run.stopped_by,
        possibly_billed_usd=run.possibly_billed_usd,
        measures_keys={name: suite.measures_key or name for name, suite in measured.items()},
    )


def _suite_score(results: Sequence[Result], run: Run, suite: Suite | None) -> SuiteScore:
    return SuiteScore(
        **vars(score(results, run.replies, anytime=bool(run.settled))),
        subjects=tallies(results, lambda result: result.subject, anytime=bool(run.settled)),
        sections=tallies(results, lambda result: result.section, anytime=bool(run.settled)),
        measures=suite.measure(results) if suite and suite.measure else None,
    )


def _results(cases: Cases) -> list[Result]:
    return [result for case in cases.values() for result in case.results]


def _entry(
    pair: Pair, name: str, cases: Cases, standing: Standing, run: Run, measured: Mapping[str, Suite]
) -> Entry:
    parts = by_suite(cases)
    suites = {
        suite: _suite_score(_results(parts[suite]), run, measured.get(suite)) for suite in sorted(parts)
    }
    overall = (
        next(iter(suites.values()))
        if len(suites) == 1
        else score(_results(cases), run.replies, anytime=bool(run.settled))
    )
    figures = {field.name: getattr(overall, field.name) for field in fields(Score)}
    return Entry(**figures, model=pair[0], prompt=pair[1], label=name, suites=suites, standing=standing)


def _advice(entries: Mapping[Pair, Entry], ranking: Ranking) -> str:
    scored = [entry for entry in entries.values() if entry.total]
    compared = [entry for entry in scored if entry.standing.difference]
    if not compared:
        return ""
    leader = scored[0]
    cheapest = entries[ranking.cheapest] if ranking.cheapest else leader
    if (test := cheapest.standing.difference) and (ratio := cheapest.standing.cost_ratio) is not None:
        price = "at no cost" if ratio == 0 else f"at {ratio * 100:.3g}% of its cost"
        return (
            f"{cheapest.label} is the cheapest that cannot be told apart from the leader, {leader.label}, "
            f"{price}. On {plural(test.cases, 'shared case')} it could still be up to "
            f"{max(0.0, -test.low) * 100:.0f} points worse."
        )
    close = [entry for entry in compared if entry.standing.verdict != "behind"]
    if not close:
        rest = "all the others" if len(compared) == len(scored) - 1 else "all that answered the same cases"
        return f"{leader.label} leads, and is clearly better than {rest}."
    opening = f"{leader.label} leads, but {plural(len(close), 'other')} cannot be told apart from it"
    if ranking.cheapest is None or any(entry.cost_usd is None for entry in close):
        return f"{opening}. Some costs are unknown, so the cheapest cannot be named."
    if any(entry.standing.cost_ratio is not None and entry.standing.cost_ratio < 1 - 1e-9 for entry in close):
        return f"{opening}. The cheaper ones answered too few of its cases to be recommended."
    return f"{opening}. None of those costs less."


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
        {prompt for row in scores.values() for prompt in row}, key=lambda p: (p != "baseline", p)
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
        if (met := result.outcome == "met") != bool(result.extra["judge_met"]):
            where = (*result.unit, result.criterion, result.model, result.prompt, result.sample)
            yield Disagreement(*where, met, result.detail, str(result.extra.get("judge_reason", "")))


def _warnings(run: Run, ranking: Ranking) -> Iterator[str]:
    if run.stopped_by:
        yield f"{run.stopped_by.capitalize()} stopped the run, so these scores cover only part of it."
    elif not run.complete:
        yield "The run is incomplete, so these scores cover only part of it."
    if run.shard:
        yield f"This is shard {run.shard[0]}/{run.shard[1]} alone; `harness merge` joins the shards."
    tests = [each.difference for each in ranking.standings.values() if each.difference]
    most = max((test.cases for test in tests), default=0)
    if tests and 2 * 0.5**most * math.comb(len(tests) + 1, 2) > ALPHA:
        yield (
            f"With {plural(most, 'case')}, no gap among {len(tests) + 1} entries can be shown to be real, "
            "however large; add cases."
        )
    if not ranking.same_cases:
        yield (
            "The models answered different cases, so their overall scores and costs are not comparable. "
            "The order and the differences rest on shared cases only."
        )

"""The report ranks whatever its reader selects. That must be what Python makes of a run of the selection."""

import json
import random
from dataclasses import replace

import pytest
from made_runs import result, run
from report_pages import chromium

from harness._core.types import Settled
from harness._report.page import Dashboard
from harness._report.page.assets import asset
from harness._scoring.summary import summarize

SELECT = """([run, labels, suite]) => {
    const boards = leaderboardsOf(run, run.scores.filter((entry) => labels.includes(entry.label)), suite);
    const graded = run.graded
        .filter(([model, prompt, name]) => (!suite || name === suite) && boards.some(({ rows }) =>
            rows.some((row) => row.model === model && row.prompt === prompt)))
        .map(([, , , , scorer, person, count]) => ({ scorer, person, count }));
    return JSON.stringify([
        boards.map((board) => ({ ...board, cheapest: board.cheapest?.label ?? null })),
        undiscriminatingCount(run, boards),
        graded.length ? [agreementOf(graded)] : [],
        boards.map((board) => onSharedCases(run, { ...board, overlap: 0 })),
    ]);
}"""
TEST = ("cases", "mean", "low", "high", "p")
FIGURES = ("label", "score", "low", "high", "total", "errors", "skipped", "cost_usd")


@pytest.fixture(scope="module")
def page():
    with chromium() as browser:
        page = browser.new_page()
        page.add_script_tag(
            content=asset(*(f"scripts/{n}.js" for n in ("dom", "format", "statistics", "ranking")))
        )
        yield page


def random_run(chance):
    """Suites that only some ran, part credit, repeats, errors, skips, grades, and costs known, free or unknown."""
    sizes = {suite: [chance.randint(1, 3) for _ in range(chance.choice((3, 12, 30, 70)))] for suite in "xyz"}
    models = list("abcde"[: chance.randint(2, 5)])
    pairs = [(model, "baseline") for model in models] + [
        (model, "cot") for model in models[: chance.randint(0, 2)]
    ]
    credit = chance.choice((lambda: 0.0, lambda: chance.choice((0, 1 / 3, 0.5)), chance.random))
    samples, found = chance.choice((1, 1, 3)), []
    for model, prompt in pairs:
        skill, faults = chance.choice((0, 0.4, 0.6, 0.7, 1)), chance.choice((0, 0, 0, 0.05, 0.4))
        for suite in sizes if chance.random() < 0.7 else chance.sample("xyz", chance.randint(1, 2)):
            skipped = chance.random() < 0.05
            for case, criteria in enumerate(sizes[suite]):
                for criterion, sample in ((k, n) for k in range(criteria) for n in range(samples)):
                    mark = chance.choice("es") if chance.random() < faults else "01"[chance.random() < skill]
                    more = {"model": model, "prompt": prompt, "suite": suite, "sample": sample}
                    more |= {"credit": credit()} if mark == "0" and not skipped else {}
                    if mark in "01" and not (skipped or criterion) and chance.random() < 0.1:
                        more["extra"] = {"grade": chance.choice((0, 1)), "grade_random": False}
                    found.append(
                        result(f"c{case}", "s" if skipped else mark, criterion=f"k{criterion}", **more)
                    )
    stopped = Settled(9, None, None, None, 9, ("a", "b"), (0, -1, 1), 0, 0) if chance.random() < 0.2 else None
    costs = {model: chance.choice((None, 0.0, 0.001, 0.001, 0.0073, 0.02, 0.5)) for model in models}
    return run(found, cost=costs, settled=stopped)


def close(values):
    return pytest.approx(values, abs=1e-6)


@pytest.mark.parametrize("seed", range(40))
def test_the_page_and_python_agree_on_any_selection(page, seed):
    chance = random.Random(seed)
    made = random_run(chance)
    whole = summarize(made)
    overview = Dashboard(made, whole).overview.decode()
    for suite in ("", "", chance.choice(whole.suites)):
        shown = [one for one in whole.scores if chance.random() < 0.8]
        pairs = {(one.model, one.prompt) for one in shown}
        kept = [one for one in made.results if (one.model, one.prompt) in pairs and suite in ("", one.suite)]
        if all(one.prompt == "cot" for one in kept):  # labels would then leave the prompt out
            continue
        expected = summarize(replace(made, results=tuple(kept)))
        asked = f"([run, ...rest]) => ({SELECT})([JSON.parse(run), ...rest])"
        boards, alike, agreement, shared = json.loads(
            page.evaluate(asked, [overview, [one.label for one in shown], suite])
        )
        assert alike == len(expected.undiscriminating)
        assert agreement == [
            close({name: getattr(one, name) for name in ("graded", "agree", "kappa")})
            for one in expected.agreement
        ]
        for board, wanted, points in zip(boards, expected.leaderboards, shared, strict=True):
            for name in ("title", "advice", "cheapest"):
                assert board[name] == getattr(wanted, name)
            assert tuple(board["warnings"]) == wanted.warnings
            for row, entry in zip(board["rows"], wanted.scores, strict=True):
                assert [row[name] for name in FIGURES] == close([getattr(entry, name) for name in FIGURES])
                found, standing = row["standing"], entry.standing
                assert [found.get(name) for name in ("verdict", "p", "cost_ratio")] == close(
                    [standing.verdict, standing.p, standing.cost_ratio]
                )
                test = standing.difference and {name: getattr(standing.difference, name) for name in TEST}
                assert found.get("difference") == close(test)
            if board["overlap"] == 1 and len(points) > 1 and not any(r.sample for r in kept):
                for point, entry in zip(points, wanted.scores, strict=False):
                    assert [point[name] for name in FIGURES] == close(
                        [getattr(entry, name) for name in FIGURES]
                    )

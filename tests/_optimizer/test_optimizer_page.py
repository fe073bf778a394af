"""optimizer.html in a real browser."""

import shutil

import pytest
from made_search import ScriptedBench, model, searched, stored
from report_pages import runs_right_to_left

from harness._optimizer.record import from_json
from harness._report.search_page import render

HOSTILE = '</script><img src=x onerror="window.ran=1"> 간결하게 {{ 7 * 7 }}'
SERIES = """id => Object.fromEntries(
    Chart.getChart(id).data.datasets.map(series => [series.label, series.data.map(at => [at.x, at.y])])
)"""


@pytest.fixture(scope="module")
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def show(chromium, tmp_path):
    page, faults = chromium.new_page(viewport={"width": 390, "height": 800}), []
    path = tmp_path / "optimizer.html"
    page.on("pageerror", faults.append)
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))

    def open_page(search):
        path.write_text(render(from_json(stored(search))), encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield open_page
    page.close()
    assert not faults


def test_shows_the_search_offline_and_text_stays_text(show):
    bench = ScriptedBench(model({"": (0, 100), HOSTILE: (1, 50)}), [HOSTILE, HOSTILE])
    page = show(searched(bench, "efficiency", waves=2))
    assert page.inner_text("#verdict").startswith("Real gain")
    assert page.inner_text("#winner") == HOSTILE
    assert page.locator("img").count() == 0
    assert page.evaluate(SERIES, "accuracy")["Best so far"] == [[-1, 0], [0, 1], [1, 1]]
    assert page.evaluate(SERIES, "efficiency")["Best so far"][-1] == [1, pytest.approx(10_000 / 1500)]
    assert page.evaluate(SERIES, "tokens")["Winner"] == [[50, 1]]
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_shows_a_stopped_search_with_unknown_tokens(show):
    page = show(searched(ScriptedBench(lambda prompt, number: ("error" if prompt else "met", None))))
    assert page.inner_text("#verdict").startswith("Stopped")
    assert page.locator("#winner").count() == 0
    assert page.evaluate(SERIES, "accuracy")["Scored"] == [[-1, 1]]


def test_a_start_below_the_minimum_is_not_the_best_and_arabic_runs_right_to_left(show):
    arabic = "أجب بإيجاز!"
    page = show(
        searched(
            ScriptedBench(model({"": (0.5, 100), arabic: (0, 900_000)}), [arabic]), min_score=0.9, waves=1
        )
    )
    assert page.locator("tr", has_text="(empty prompt)").inner_text().endswith("below minimum")
    assert "best" not in page.inner_text("main").lower()
    assert not {"Best so far", "Winner"} & {
        *page.evaluate(SERIES, "accuracy"),
        *page.evaluate(SERIES, "tokens"),
    }
    assert runs_right_to_left(page.locator("td", has_text=arabic))
    costs = page.locator("td", has_text="$").all_inner_texts()
    assert len(set(costs)) > 1
    assert len(set(map(len, costs))) == 1

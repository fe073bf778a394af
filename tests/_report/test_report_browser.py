import re
from dataclasses import replace

import pytest
from made_runs import result, results, run
from report_pages import TABS, chromium, column, failed_gate, opened, report, tab

from harness._core.types import Case, Completion, Limits, Message
from harness._report.page import dashboard
from harness._scoring.summary import summarize

HOSTILE = "</script><!--<script><img src=x onerror=console.log(1)><b id=made>\"'&amp;C:\\New {{7*7}}"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def full_report(tmp_path_factory):
    # The accent matters: pytest-html's own script throws on such a path.
    return failed_gate(tmp_path_factory.mktemp("report") / "résultats")


@pytest.fixture
def page(browser, full_report):
    with opened(browser, full_report) as page:
        yield page


def charted(page, start):
    """The points of the chart whose description starts so, by data set."""
    canvas = page.locator(f'canvas[aria-label^="{start}"]').first
    return canvas.evaluate(
        "(c) => Chart.getChart(c).data.datasets.map((set) => set.data.map((p) => p.entry?.label ?? p))"
    )


def test_the_first_tab_names_the_model_to_pay_for(browser, tmp_path):
    made = run(
        results("1 " * 16, model="dear"),
        results("1 " * 13 + "0 " * 3, model="cheap"),
        results("0 " * 15 + "1", model="poor"),
        cost={"dear": 0.1, "cheap": 0.001, "poor": 0.01},
    )
    with opened(browser, report(tmp_path, made)) as page:
        assert page.inner_text(".advice").startswith("cheap is the cheapest that cannot be told apart")
        # 81.25 and 6.25 are rounded as the terminal rounds them.
        assert column(page, "Leaderboard", "Score") == ["100.0%", "81.2%", "6.2%"]
        assert column(page, "Leaderboard", "95% interval")[0] == "81–100%"
        assert column(page, "Leaderboard", "Against the leader")[2] == "▼ Behind"
        assert column(page, "Leaderboard", "Cost") == ["$1.60", "$0.0160", "$0.1600"]
        assert charted(page, "Score against cost") == [["cheap", "dear"], ["poor"]]
        assert charted(page, "Cost per case") == [pytest.approx([0.001, 0.01, 0.1])]

        for order in (["cheap", "poor", "dear"], ["dear", "poor", "cheap"]):
            page.locator("button.sort", has_text="Per case").press("Enter")
            assert column(page, "Leaderboard", "Model") == order


def test_every_suite_and_finding_is_shown(page):
    assert "Gate FAILED" in page.inner_text(".gate")
    assert "Two rows were unusable." in page.inner_text(".notices")
    assert "Plus the judge: $0.0625" in page.inner_text(".tiles")
    quality = tab(page, "Quality")
    assert quality.startswith("Changes against the baseline")
    for words in (
        "▼ Significant drop",
        "Cases that got worse",
        "Score by subject",
        "Models × strategies",
        "Score by length and depth",
        "Reliability diagram",
        "Flip rate",
        "Instruction loose",
        "wise disagrees in 3 of 6 second opinions",
        "It hedges.",
        "1 of 2 samples",
        "Criteria that separate no models",
    ):
        assert words in quality
    assert column(page, "Score by subject", "Model")[0] == "large"
    tab(page, "Tests and criteria")
    page.fill("input[type=search]", "write a PITCH")
    page.locator("[role=status]", has_text=re.compile("^1 case$")).wait_for()
    assert re.search(r"Sell it\..*Write a pitch\..*Is direct\.", page.inner_text("#bench-panel"), re.DOTALL)


def test_the_keyboard_reaches_a_cells_evidence(browser, tmp_path):
    made = run(results("11 11", model="a"), results("11 10", model="b"))
    with opened(browser, report(tmp_path, made)) as page:
        page.focus("[role=tab]")
        page.keyboard.press("ArrowRight")
        assert page.inner_text("[aria-selected=true]") == "Quality"
        for key in ("Tab", "Tab", "ArrowRight", *["ArrowDown"] * 5, "Enter"):
            page.keyboard.press(key)
        assert page.inner_text("dialog h2") == "c1 / k1"
        assert "evidence for c1" in page.inner_text("dialog")
        page.keyboard.press("Escape")
        assert page.get_attribute(":focus", "aria-label") == "b, c1, k1: Missed"
        assert page.inner_text(":focus") == "✗"


def test_filters_search_and_earlier_runs(page):
    page.select_option("select[aria-label=Suite]", "mcq")
    page.click(".menu summary")
    page.locator(".menu label", has_text=re.compile("^tiny$")).click()
    page.keyboard.press("Escape")
    assert set(column(page, "Leaderboard", "Model")) == {
        "large",
        "large+cot",
        "small",
        "small+cot",
        "tiny+cot",
    }
    assert set(column(page, "Leaderboard", "Cases")) == {"20"}

    assert "100 answers to 20 cases" in tab(page, "Responses")
    page.select_option("select[aria-label=Show]", "person")
    assert page.locator(".answer", has_text="Graded by a person").count() == 5
    page.fill("input[type=search]", "reply acme/small/cot")
    page.locator("[role=status]", has_text="1 answer to 1 case").wait_for()
    answer = page.text_content(".answer")
    assert "100 in, 20 out (5 reasoning) · $0.0010" in answer
    assert "Let me think." in answer

    page.select_option("select[aria-label=Run]", label="monday")
    assert "runs/monday/run.jsonl" in page.inner_text("#bench-panel")
    assert page.locator(".gate").count() == 0
    tab(page, "Performance and cost")
    scores = zip(column(page, "Leaderboard", "Model"), column(page, "Leaderboard", "Score"), strict=True)
    assert dict(scores)["small"] == "100.0%"
    assert "Reliability diagram" not in tab(page, "Quality")  # the suite filter still holds


def test_a_phone_in_the_dark(browser, full_report):
    with opened(browser, full_report, width=360, color_scheme="dark", is_mobile=True) as page:
        for name in TABS:
            tab(page, name)
            assert page.evaluate("document.documentElement.scrollWidth") == 360, name
        background = "getComputedStyle(document.body).backgroundColor"
        assert page.evaluate(background) == "rgb(15, 18, 24)"
        page.click("#bench-theme")
        page.reload()
        assert page.evaluate(background) == "rgb(244, 245, 248)"
        assert page.inner_text("[aria-selected=true]") == "Responses"


def test_text_stays_text_everywhere(browser, tmp_path):
    def made(mark, **more):
        names = {
            "prompt": HOSTILE,
            "suite": HOSTILE,
            "criterion": HOSTILE,
            "detail": HOSTILE,
            "lang": HOSTILE,
        }
        extra = {HOSTILE: HOSTILE, "judge_met": True, "judge_reason": HOSTILE}
        found = [
            result(case, mark, model=model, subject=case, extra=extra, **names)
            for model in (HOSTILE, "constructor")
            for case in (HOSTILE, "__proto__")
        ]
        reply = Completion(f"{HOSTILE}\x00\ud800\u2028\nEnd", reasoning=HOSTILE, cost_usd=1.0)
        case = Case(HOSTILE, HOSTILE, HOSTILE, HOSTILE, (Message("user", HOSTILE),), {HOSTILE: HOSTILE})
        replies = {each.replies[0]: reply for each in found}
        return run(found, replies=replies, cases=(case,), prompts={HOSTILE: HOSTILE}, judge=HOSTILE, **more)

    path = report(tmp_path, made("0", limits=Limits(min_score=50), notes=(HOSTILE,)), baseline=made("1"))
    with opened(browser, path, width=360) as page:
        page.click("#show_all_details")
        assert page.locator(".log").first.inner_text().startswith(HOSTILE)
        assert page.locator(".log .error").count() == 0
        assert HOSTILE in page.locator(".collapsible").first.inner_text()
        for name in TABS:
            assert HOSTILE in tab(page, name)
            assert page.locator("#made, img").count() == 0
            assert page.evaluate("document.documentElement.scrollWidth") == 360, name


@pytest.mark.parametrize(
    ("made", "expected", "absent"),
    [
        (
            run(results("1 0", model="a"), results("0 0", model="b"), cost=0.0),
            "Every model here is free",
            "Per case",
        ),
        (
            run(results("1 0", model="a"), results("0 0", model="b"), cost=None),
            "Quality against latency",
            "Per case",
        ),
        (
            run(*(results("1 0", model=m) for m in "abcd"), cost={"a": 0.0, "b": None, "c": 0.001, "d": 1.0}),
            "Not drawn, cost unknown: b.",
            "is free",
        ),
        (run(results("1 1 0 1")), "m scores 75.0% on 4 cases", "Against the leader"),
        (
            run(results("1", model="a"), results("0", model="b", suite="business")),
            "Score by suite",
            "Cheapest",
        ),
        (run(results("e e")), "HTTP 500", "0.0%"),
        (run(shard=(3, 4)), "This run holds no results.", "Leaderboard"),
    ],
    ids=[
        "free",
        "unknown costs",
        "mixed costs",
        "one model",
        "different suites",
        "errors only",
        "empty shard",
    ],
)
def test_odd_runs_say_what_they_are(browser, tmp_path, made, expected, absent):
    with opened(browser, report(tmp_path, made)) as page:
        first, *others = (tab(page, name) for name in TABS)
        assert expected in first
        assert absent not in first
        assert not re.search("NaN|undefined|null|Infinity|object Object", " ".join([first, *others]))


def test_a_huge_run_opens_and_says_what_it_left_out(browser, tmp_path):
    made = run(*(results("11111 " * 1400 + "11110", model=model) for model in "abcd"), name="big")
    long_reply = replace(made.replies["a/baseline/mcq/en/c1400/0"], text="start " + "x" * 400_000 + " end")
    made = replace(made, replies=made.replies | {"a/baseline/mcq/en/c1400/0": long_reply})
    with opened(browser, report(tmp_path, made)) as page:
        assert column(page, "Leaderboard", "Met") == ["7,004/7,005"] * 4
        assert page.locator("#results-table .collapsible").count() == 500
        assert "500 of 28,020 results" in page.inner_text(".run-count")
        assert page.inner_text(".filters").split() == ["4", "Failed", "28016", "Passed"]
        tab(page, "Responses")
        assert re.search(
            "25,000 of 28,020 results.*1 text is clipped.*runs/big/run", page.inner_text(".clipping")
        )
        page.select_option("select[aria-label=Show]", "missed")
        reply = page.locator(".answer .text").first.text_content()
        assert re.fullmatch(r"start x+ \[…340,010 characters left out…\] x+ end", reply)


def test_the_dashboard_fits_in_a_users_own_report(browser, pytester):
    made = run(results("1 0"))
    (pytester.path / "fragment.html").write_text(dashboard(made, summarize(made), None), encoding="utf-8")
    pytester.makeconftest("""
        from pathlib import Path
        def pytest_html_results_summary(prefix):
            prefix.append(Path("fragment.html").read_text(encoding="utf-8"))
    """)
    pytester.makepyfile("def test_own(): assert 1 + 1 == 2")
    pytester.runpytest_subprocess("--html=own.html", "--self-contained-html").assert_outcomes(passed=1)
    with opened(browser, pytester.path / "own.html") as page:
        assert column(page, "Leaderboard", "Score") == ["50.0%"]
        assert "test_own" in page.inner_text("#results-table")
        assert page.is_visible("#environment")


def test_the_leaderboard_needs_no_script(browser, full_report):
    with opened(browser, full_report, java_script_enabled=False) as page:
        assert re.search(r"Gate FAILED.*acme/large\s+\d+\.\d%", page.inner_text("#bench"), re.DOTALL)


def test_free_models_on_different_suites_get_a_frontier_where_they_met(browser, tmp_path):
    # In business the two have as many results as each other, but not on the same cases.
    made = run(
        results("1 1 0", model="a"),
        results("1 0 0", model="b"),
        results("1 1 1 1 s", model="a", suite="business"),
        results("s 1 1 1 1", model="b", suite="business"),
        cost=0.0,
    )
    with opened(browser, report(tmp_path, made)) as page:
        assert "Quality against latency: Mcq" in page.inner_text("#bench-panel")
        assert charted(page, "Score against latency") == [["a"], ["b"]]
        page.select_option("select[aria-label=Suite]", "business")
        assert "did not all answer the same cases" in page.inner_text("#bench-panel")
        assert charted(page, "Score against latency")[0] == []

import re
from dataclasses import replace

import pytest
from made_runs import result, results, run
from report_pages import TABS, chromium, column, failed_gate, opened, report, runs_right_to_left, tab

from harness._core.parts import ImagePart, ToolCall
from harness._core.types import Case, Completion, FloorScore, Limits, Message, Settled
from harness._report.page import Dashboard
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
        assert column(page, "Leaderboard", "Cost") == ["$1.6000", "$0.0160", "$0.1600"]
        assert charted(page, "Score against cost") == [["cheap", "dear"], ["poor"]]
        assert charted(page, "Cost per case") == [pytest.approx([0.001, 0.01, 0.1])]

        for order in (["cheap", "poor", "dear"], ["dear", "poor", "cheap"]):
            page.locator("button.sort", has_text="Per case").press("Enter")
            assert column(page, "Leaderboard", "Model") == order


def test_every_suite_and_finding_is_shown(page):
    assert "Gate FAILED" in page.inner_text(".gate")
    assert "Two rows were unusable." in page.inner_text(".notices")
    assert "Plus the judge: $0.0625" in page.inner_text(".tiles")
    page.evaluate("location.hash = 'hide=tiny'")  # the others share the judge's call, which counts once
    page.get_by_text("Models: 5 of 6").wait_for()
    assert "Plus the judge: $0.0625" in page.inner_text(".tiles")
    page.go_back()
    quality = tab(page, "Quality")
    assert quality.startswith("Changes against the baseline")
    for words in (
        "▼ Significant drop",
        "Cases that got worse",
        "Score by subject",
        "Models × prompts",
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
    assert column(page, "Mcq by subject", "Model")[0] == "large"
    tab(page, "Tests and criteria")
    page.fill("input[type=search]", "write a PITCH")
    page.locator("[role=status]", has_text=re.compile("^1 case$")).wait_for()
    assert re.search(r"Sell it\..*Write a pitch\..*Is direct\.", page.inner_text("#bench-panel"), re.DOTALL)


def test_the_keyboard_reaches_a_cells_evidence(browser, tmp_path):
    made = run(results("11 11", model="a"), results("11 10", model="b"), accepting=True)
    with opened(browser, report(tmp_path, made)) as page:
        page.focus("[role=tab]")
        page.keyboard.press("ArrowRight")
        assert page.inner_text("[aria-selected=true]") == "Quality"
        for key in ("Tab", "Tab", "ArrowRight", *["ArrowDown"] * 5, "Enter"):
            page.keyboard.press(key)
        assert page.inner_text("#bench-panel h2") == "c1"
        assert "evidence for c1" in page.inner_text("#bench-panel")
        assert page.get_attribute(":focus", "id") == "bench-panel"
        page.go_back()
        assert page.inner_text("[aria-selected=true]") == "Quality"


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

    tab(page, "Responses")
    assert page.inner_text("[role=status]") == "100 answers to 20 cases"
    page.select_option("select[aria-label=Show]", "person")
    assert page.locator(".verdicts", has_text="Graded by a person").count() == 5
    page.fill("input[type=search]", "reply acme/small/cot")
    page.locator("[role=status]", has_text="1 answer to 1 case").wait_for()
    answer = page.text_content(".turn")
    assert "100 in, 20 out (5 reasoning) · $0.0010" in answer
    assert "Let me think." in answer
    assert page.locator("mark").all_inner_texts() == ["Reply", "acme/small/cot"]

    page.select_option("select[aria-label=Run]", label="monday")
    assert "runs/monday/run.jsonl" in page.inner_text("#bench-panel")
    assert "Gate" not in page.inner_text(".gate")
    tab(page, "Performance and cost")
    scores = zip(column(page, "Leaderboard", "Model"), column(page, "Leaderboard", "Score"), strict=True)
    assert dict(scores)["small"] == "100.0%"
    assert column(page, "Scores over the stored runs", "small")[1] == "100.0%"
    assert "Reliability diagram" not in tab(page, "Quality")  # the suite filter still holds


def test_a_phone_in_the_dark(browser, full_report):
    with opened(browser, full_report, width=390, color_scheme="dark", is_mobile=True) as page:
        for name in TABS:
            tab(page, name)
            assert page.evaluate("document.documentElement.scrollWidth") == 390, name
        tab(page, "Performance and cost")
        board = page.locator('.scroll[aria-label="Leaderboard"]')
        cost = board.get_by_role("button", name="Cost", exact=True).bounding_box()
        assert cost["x"] + cost["width"] < 390
        board.get_by_role("button", name="Tokens out").press("Enter")
        assert 0 < page.locator(":focus").bounding_box()["x"] < 390
        for _ in range(6):
            page.keyboard.press("Shift+Tab")
            names = board.locator(".names").first.bounding_box()
            assert page.locator(":focus").bounding_box()["x"] >= names["x"] + names["width"]
        board.evaluate("(box) => box.scrollTo(400, 0)")
        heading, name = (board.locator(".names").nth(n).bounding_box()["x"] for n in (0, 1))
        assert heading == name > 0
        tab(page, "Responses")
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
        reply = Completion(
            f"{HOSTILE}\x00\ud800\u2028\nEnd",
            reasoning=HOSTILE,
            cost_usd=1.0,
            tool_calls=(ToolCall(*[HOSTILE] * 3),),
        )
        case = Case(HOSTILE, HOSTILE, HOSTILE, HOSTILE, (Message("user", HOSTILE),), {HOSTILE: HOSTILE})
        replies = {each.replies[0]: reply for each in found}
        asked = Message(HOSTILE, HOSTILE, (HOSTILE, ImagePart(HOSTILE, HOSTILE, 1, 1)), reply.tool_calls)
        more |= {
            "sent": dict.fromkeys(replies, (asked,)),
            "floor": (FloorScore(*[HOSTILE] * 3, 1, 1, 1, HOSTILE),),
        }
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
        page.fill("input[type=search]", "</script><!-- {{7*7}} c:\\new")
        page.locator("mark").first.wait_for()
        page.locator("h2 a").last.click()
        address = page.url
        page.reload()
        assert page.url == address
        assert page.locator("#bench-panel h2").count() == 1
        assert page.locator("#made, img").count() == 0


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
        (run(results("0 0", model="a"), results("0 0", model="b")), "All 2 scored 0%, so none leads.", "★"),
        (
            run(
                results("1 1", model="a"),
                results("1 0", model="b"),
                results("1 0", model="c"),
                cost={"a": 1, "b": 0.1, "c": None},
            ),
            "the cheapest cannot be named",
            "Cheapest",
        ),
        (run(results("1 e e")), "Over a tenth of the criteria are errors", "m scores"),
        (run(shard=(3, 4)), "This run holds no results.", "Leaderboard"),
    ],
    ids=[
        "free",
        "unknown costs",
        "mixed costs",
        "one model",
        "different suites",
        "errors only",
        "no credit",
        "an unknown cost among the tied",
        "mostly errors",
        "empty shard",
    ],
)
def test_odd_runs_say_what_they_are(browser, tmp_path, made, expected, absent):
    with opened(browser, report(tmp_path, made)) as page:
        first, *others = (tab(page, name) for name in TABS)
        assert expected in first
        assert absent not in first
        assert not re.search("NaN|undefined|null|Infinity|object Object", " ".join([first, *others]))


def test_a_huge_run_opens_and_says_what_it_left_out(browser, tmp_path, monkeypatch):
    monkeypatch.setattr("harness._report.page.cases.MOST_RESULTS", 1000)
    made = run(*(results("11111 " * 140 + "11110", model=model) for model in "abcd"), name="big")
    long_reply = replace(made.replies["a/baseline/mcq/en/c140/0"], text="start " + "word " * 20_000 + " end")
    made = replace(made, replies=made.replies | {"a/baseline/mcq/en/c140/0": long_reply})
    with opened(browser, report(tmp_path, made)) as page:
        assert column(page, "Leaderboard", "Met") == ["704/705"] * 4
        assert page.locator("#results-table .collapsible").count() == 500
        assert "500 of 2,820 results" in page.inner_text(".run-count")
        assert page.inner_text(".filters").split() == ["4", "Failed", "2816", "Passed"]
        tab(page, "Responses")
        assert re.search("1,000 of 2,820 results.*runs/big/run", page.inner_text(".clipping"))
        page.select_option("select[aria-label=Show]", "missed")
        reply = page.locator(".reply").first
        assert reply.bounding_box()["height"] < 300
        page.get_by_text("Show all 100,010").click()
        assert reply.text_content() == long_reply.text
        less = page.get_by_text("Show less")
        less.press("Enter")
        assert 0 < page.locator(":focus").bounding_box()["y"] < 800
        assert "random" not in page.inner_text("select[aria-label=Show]")


def test_the_dashboard_fits_in_a_users_own_report(browser, pytester):
    made = run(results("1 0"))
    (pytester.path / "fragment.html").write_text(
        Dashboard(made, summarize(made)).fragment(), encoding="utf-8"
    )
    pytester.makeconftest("""
        from pathlib import Path
        def pytest_html_results_summary(prefix):
            prefix.append(Path("fragment.html").read_text(encoding="utf-8"))
    """)
    pytester.makepyfile("def test_own(): assert 1 + 1 == 2")
    pytester.runpytest_subprocess("--html=own.html", "--self-contained-html").assert_outcomes(passed=1)
    with opened(browser, pytester.path / "own.html") as page:
        assert "m scores 50.0%" in page.inner_text(".advice")
        assert "test_own" in page.inner_text("#results-table")
        assert page.is_visible("#environment")


def test_the_leaderboard_needs_no_script(browser, full_report):
    with opened(browser, full_report, java_script_enabled=False) as page:
        assert re.search(r"Gate FAILED.*acme/large\s+\d+%", page.inner_text("#bench"), re.DOTALL)


def test_every_sentence_follows_the_selection_in_this_run_and_an_earlier_one(browser, tmp_path):
    marks = {"best": (20, 20), "value": (19, 19), "plain": (2, 18), "poor": (3, 4)}
    groups = [
        results("1 " * met + "0 " * (20 - met), model=model, suite=suite)
        for model, both in marks.items()
        for suite, met in zip(("mcq", "faq"), both, strict=True)
    ]
    groups += [results("1 " * 20, model="poor", prompt="cot", suite="faq")]
    made = run(*groups, cost={"best": 0.1, "value": 0.001, "plain": 0.02, "poor": 0.01}, name="first")
    report(tmp_path, made)
    with opened(browser, report(tmp_path, replace(made, name="second"))) as page:
        assert page.inner_text(".advice").startswith("value is the cheapest")
        assert column(page, "Leaderboard", "Model") == list(marks)
        assert column(page, "Prompts of poor on faq", "Met") == ["20/20", "4/20"]
        page.select_option("select[aria-label=Suite]", "faq")
        page.click(".menu summary")
        for name in ("best", "value"):
            page.get_by_role("checkbox", name=name).click()
        page.locator("button.sort", has_text="Per case").click()
        texts = []
        for name in ("second", "first"):
            page.select_option("select[aria-label=Run]", name)
            texts.append(page.inner_text("#bench-panel"))
            assert charted(page, "Score against cost") == [["poor+cot"], ["plain", "poor"]]
            assert page.locator("[aria-sort]").inner_text() == "Per case"
        assert texts[0] == texts[1]
        assert texts[0].startswith("poor+cot leads, but plain cannot be told apart from it. None costs less.")
        assert re.search(
            r"Criteria scored\s+60\s+42 met.*Cost of the replies\s+\$0.8000", texts[0], re.DOTALL
        )
        assert not re.search(r"\bbest\b|value|Caution", texts[0])


def test_errors_the_cap_the_floor_and_early_stopping(browser, tmp_path):
    made = run(
        results("1 " * 19 + "e", model="a"),
        results("1 " * 10 + "0 " * 9 + "1", model="b"),
        results("1 " * 9 + "e " * 10 + "1", model="down"),
        cost={"a": 0.01, "b": 0.001, "down": 0.0001},
        stopped_by="the cap on spending",
        floor=(FloorScore("mcq", "k0", "echo", 5, 5, 20, "c3"),),
        settled=Settled(20, "a", "baseline", "better", 90, ("a", "b"), (0.4, 0.1, 0.7), 140, 0.5),
    )
    with opened(browser, report(tmp_path, made)) as page:
        assert page.inner_text(".notices").startswith("Caution: The cap on spending stopped the run")
        assert column(page, "Leaderboard", "Score")[::2] == [
            "100.0%95.0–100.0% with errors",
            "100.0%50.0–100.0% with errors",
        ]
        assert column(page, "Leaderboard", "Against the leader")[2] == "! Not ranked"
        assert column(page, "Leaderboard", "Floor") == ["25.0%"] * 3
        assert charted(page, "Score against cost") == [["b", "a"], []]
        assert "b 52.6%" in page.get_attribute('canvas[aria-label^="Score against"]', "aria-label")
        first = page.inner_text("#bench-panel")
        assert "on the 19 cases that all of these answered" in first
        assert "Settled after 20 of 90 cases: a is better than b" in first
        assert "down" not in page.inner_text(".advice") + page.inner_text(".tiles")
        assert "down: 50.0–100.0% with errors, not ranked" in tab(page, "Quality")
        assert column(page, "Criteria met with no skill", "Met") == ["5 of 20"]
        verdicts = column(page, "Criteria that separate no models", "Verdict")
        assert verdicts[:3] == [
            "✓ All met it",
            "✓ All met it",
            "✓ All that were scored met it",
        ]  # c0, c1, c19


def test_arabic_runs_right_to_left_in_pytest_htmls_table(browser, tmp_path):
    arabic = "هذا غير صحيح!"
    made = run([result(mark="0", detail=arabic, replies=("r",))], replies={"r": Completion(arabic)})
    with opened(browser, report(tmp_path, made)) as page:
        page.click("#show_all_details")
        assert runs_right_to_left(page.locator(".collapsible td").last)
        assert runs_right_to_left(page.locator(".log"))

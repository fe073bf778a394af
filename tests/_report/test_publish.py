import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from made_runs import result, results, run
from markdown_it import MarkdownIt

from harness._core.errors import UsageError
from harness._core.types import Case, Limits, Message
from harness._report.markdown import markdown
from harness._report.publish import publish
from harness._report.results import result_lines
from harness._report.terminal import leaderboard
from harness._scoring.baseline import Baselines
from harness._scoring.grades import digests_of
from harness._scoring.runs import check_name, list_runs, load_run, new_name, read_run, save_run
from harness._scoring.summary import summarize
from harness._scoring.verdict import RunVerdict

SUITES = ("calibration", "sycophancy", "instruction_following", "long_context", "mcq", "business")


def put(made, folder, extend=False):
    return publish(made, folder, Baselines(folder / "baselines"), extend=extend)


def test_a_stored_run_comes_back_whole(tmp_path):
    made = run(
        [result("é\u2028", extra={"chosen": ["A"]}, judge_replies=("j",))],
        cases=(Case("mcq", "en", "c", "aim", (Message("user", "hi"),), {"k0": "holds"}),),
        prompts={"cot": "think"},
        shard=(1, 2),
        limits=Limits(50),
        notes=("a note",),
        spent_usd=None,
    )
    put(made, tmp_path)
    for path in ("", "summary.json", "runs/run", "runs/run/results.jsonl"):
        read = read_run(tmp_path / path)
        assert replace(read, results=tuple(read.results), cases=tuple(read.cases)) == made


def test_result_lines_are_flat_and_in_one_order():
    made = [result("b\u2028", extra={"chosen": ["A"], "model": "mine"}), result("a", "e")]
    lines, backwards = (
        "".join(result_lines(one, digests_of(one))).splitlines() for one in (run(made), run(made[::-1]))
    )
    assert lines == backwards
    error, met = map(json.loads, lines)
    assert (error["credit"], error["cost_usd"]) == (None, None)
    assert (met["model"], met["extra_model"], met["chosen"], met["input_tokens"]) == ("m", "mine", ["A"], 100)


def test_a_named_run_is_added_to(tmp_path):
    put(run(results("0 0"), results("0", sample=1), results("1", model="b"), spent_usd=1.0), tmp_path, True)
    put(run(results("1"), results("1", model="c"), spent_usd=0.25), tmp_path, True)
    summary = json.loads((tmp_path / "summary.json").read_text())
    totals = {entry["model"]: (entry["met"], entry["total"]) for entry in summary["scores"]}
    assert totals == {"m": (1, 2), "b": (1, 1), "c": (1, 1)}
    assert (summary["format"], summary["run"], summary["spent_usd"]) == (2, "run", 0.25)


def test_only_finishing_a_stopped_run_completes_it(tmp_path):
    put(run(results("1"), complete=False, planned=(("m", "baseline", "mcq", "en", 2),)), tmp_path, True)
    assert not put(run(results("1")), tmp_path, True).run.complete
    assert not put(run(results("1", model="b")), tmp_path, True).run.complete
    assert put(run(results("1 1"), results("1", model="b")), tmp_path, True).run.complete


def test_runs_at_once_lose_nothing(tmp_path):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda model: put(run(results("1 0", model=model)), tmp_path, True), "abc"))
    assert len(load_run(tmp_path).results) == len((tmp_path / "results.jsonl").read_text().splitlines()) == 6


def test_the_latest_run_and_unknown_ones(tmp_path):
    with pytest.raises(UsageError, match="holds no run"):
        load_run(tmp_path)
    for name in ("zebra", "apple"):
        put(run(results("1"), name=name), tmp_path)
    assert (load_run(tmp_path).name, set(list_runs(tmp_path))) == ("apple", {"apple", "zebra"})
    with pytest.raises(UsageError, match="did you mean zebra"):
        load_run(tmp_path, "zebar")
    assert check_name(new_name(tmp_path)) != new_name(tmp_path)


@pytest.mark.parametrize("name", ["", "..", "../up", "a/b", "a\\b", "C:", "nul", "end.", "a\n", "x" * 300])
def test_unsafe_run_names(name):
    with pytest.raises(UsageError, match="--run"):
        check_name(name)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:-9], "damaged"),
        (lambda text: text.splitlines()[0], "damaged"),
        (lambda text: text.replace('"format": ', '"format": 9', 1), "upgrade"),
    ],
)
def test_a_damaged_run(tmp_path, damage, cause):
    path = save_run(run(results("1")), tmp_path) / "run.jsonl"
    path.write_text(damage(path.read_text()))
    with pytest.raises(UsageError, match=cause):
        load_run(tmp_path)


def test_a_damaged_baseline_does_not_cost_the_report(tmp_path):
    path = Baselines(tmp_path / "baselines").path("m")
    path.parent.mkdir()
    path.write_text("oops")
    assert "damaged baseline" in put(run(results("1")), tmp_path).verdict.headline
    assert not put(run(results("1"), limits=Limits()), tmp_path).verdict.passed
    assert "Gate FAILED" in (tmp_path / "summary.md").read_text()


@pytest.mark.parametrize(
    "model", ["smollm2-360m", "provider:some-organisation/a-very-long-model-name-70b-instruct"]
)
def test_the_terminal_cuts_nothing_at_80_columns(model):
    groups = [results("1 0 1", model=model, suite=suite) for suite in SUITES]
    groups += [results("1 1 0", model=model, prompt=prompt) for prompt in ("cot", "plan_and_solve")]
    text = leaderboard(summarize(run(*groups, notes=("3 rows are unusable",))), 80, False, brief=False)
    assert max(map(len, text.splitlines())) <= 80
    for expected in (f"{model}+plan_and_solve", *"66.7%", "$0.0180", "1,800", "3 rows are unusable"):
        assert expected in text


def test_text_stays_text():
    name = "<b>x</b>|*y* [a](b) `c` _d_ &lt; \x1b[31m@team"
    summary = summarize(run(results("1", model=name), results("0", model="# b"), notes=(name,)))
    assert "\x1b" not in leaderboard(summary, 80, False)
    page = MarkdownIt().enable("table").render(markdown(run(), summary, RunVerdict(())))
    shown = "&lt;b&gt;x&lt;/b&gt;|*y* [a](b) `c` _d_ &amp;lt; \ufffd[31m@<!---->team"
    assert f'<td style="text-align:left">{shown}</td>' in page
    assert not any(tag in page for tag in ("<b>", "<em>", "<a ", "<code>"))


def test_a_cap_that_stopped_the_run_is_said_first(tmp_path):
    made = run(results("1 e"), stopped_by="the cap on spending", limits=Limits())
    summary = put(made, tmp_path).summary
    assert leaderboard(summary, 80, False).startswith("Warning: The cap on spending stopped the run")
    assert "the cap on spending stopped" in (tmp_path / "summary.md").read_text().splitlines()[2]
    assert not summary.complete


def test_a_column_of_dollars_has_one_precision():
    summary = summarize(run(results("1", model="a"), results("0", model="b"), cost={"a": 0.02, "b": 0.0005}))
    for text in (leaderboard(summary, 80, False), markdown(run(), summary, RunVerdict(()))):
        assert "$0.020000" in text
        assert "$0.000500" in text


def test_an_empty_run(tmp_path):
    published = put(replace(run(), shard=(2, 2)), tmp_path)
    assert "No results." in leaderboard(published.summary, 80, True)
    assert (tmp_path / "results.jsonl").read_text() == ""

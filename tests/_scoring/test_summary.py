import json
import random
from dataclasses import replace
from types import SimpleNamespace

import pytest
from made_runs import result, results, run

from harness._core.types import Completion
from harness._scoring.statistics import wilson
from harness._scoring.summary import summarize


def only(*groups, **more):
    (entry,) = summarize(run(*groups, **more)).scores
    return entry


def suite(*groups):
    (found,) = only(*groups).suites.values()
    return found


def standings(summary):
    return [(entry.label, entry.standing.verdict) for entry in summary.scores]


def test_errors_and_skips_stay_out_of_the_score():
    entry = only(results("111 10e ss"), [result("half", "0", credit=0.5)])
    assert (entry.met, entry.total, entry.errors, entry.skipped, entry.cases) == (4, 6, 1, 2, 3)
    assert entry.score == 4.5 / 6
    assert entry.low < entry.score < entry.high


def test_neither_criteria_nor_repeats_narrow_the_interval():
    entry = only(*(results("11111 " * 9, sample=sample) for sample in range(4)))
    assert (entry.low, entry.high) == pytest.approx(wilson(1.0, 9))


def test_each_reply_counts_once_and_the_judge_apart():
    judged = [replace(each, judge_replies=("j",)) for each in results("111 101")]
    entry = only(judged, replies={"j": Completion("yes", input_tokens=999, cost_usd=0.5)})
    assert (entry.replies, entry.input_tokens, entry.output_tokens, entry.reasoning_share) == (
        2,
        200,
        40,
        0.25,
    )
    assert (entry.cost_usd, entry.cost_per_case_usd, entry.judge_cost_usd) == (0.002, 0.001, 0.5)
    assert entry.efficiency == pytest.approx(5 / 6 * 10_000 / 240)


def test_a_total_with_an_unknown_part_is_null():
    made = results("1 1")
    summary = summarize(run(made, results("e", model="down"), replies={made[0].replies[0]: Completion("?")}))
    known, down = json.loads(json.dumps(summary.to_json()))["scores"]
    assert [known[key] for key in ("score", "cost_usd", "input_tokens")] == [1.0, None, None]
    assert [down[key] for key in ("score", "low", "cost_usd", "errors")] == [None, None, None, 1]
    assert known["suites"]["mcq"]["total"] == 2


def test_the_order_of_results_changes_nothing():
    rng = random.Random(0)
    made = [
        result(f"c{case}", "0", model=model, criterion=name, credit=rng.random(), suite=f"s{case % 2}")
        for model in "abc"
        for case in range(12)
        for name in "xyz"
    ]
    expected = json.dumps(summarize(run(made)).to_json())
    rng.shuffle(made)
    assert json.dumps(summarize(run(made)).to_json()) == expected


def test_rates_subjects_and_sections():
    found = suite(
        [result(f"a{i}", "0", truncated=True, subject="x", extra={"unreadable": i < 2}) for i in range(3)],
        [result(f"b{i}", subject="y", extra={"unreadable": False}) for i in range(6)],
        [result("b0", case_key="two/b0", section="two", extra={"unreadable": False, "graded_by": "person"})],
    )
    assert (found.cases, found.truncated_rate, found.unreadable_rate, found.person_graded) == (
        10,
        0.3,
        0.2,
        1,
    )
    assert {name: each.score for name, each in found.subjects.items()} == {"x": 0, "y": 1}
    assert found.sections["two"].total == 1


def measures(name, made):
    """A suite's own measures, as summary.json has them."""
    (entry,) = summarize(run([replace(one, suite=name) for one in made])).to_json()["scores"]
    found = entry["suites"][name]["measures"]["values"]
    return json.loads(json.dumps(found), object_hook=lambda values: SimpleNamespace(**values))


def test_a_users_suite_gets_no_measures_from_the_names_that_it_records():
    (entry,) = summarize(run([result(suite="tickets", extra={"length": 9, "depth": 1})])).to_json()["scores"]
    assert entry["suites"]["tickets"]["measures"] is None


def test_ifeval_accuracies():
    marks = [("p", "1", True), ("p", "0", True), ("q", "0", False), ("r", "1", True)]
    made = [
        result(c, mark, criterion=str(i), extra={"loose": loose}) for i, (c, mark, loose) in enumerate(marks)
    ]
    found = measures("instruction_following", made)
    assert (found.prompt_strict, found.instruction_strict) == (1 / 3, 0.5)
    assert (found.prompt_loose, found.instruction_loose) == (2 / 3, 0.75)


def test_effective_length():
    made = [
        result(f"{length}-{i}", "01"[i < right], extra={"length": length, "depth": i % 2})
        for length, right in ((1000, 20), (4000, 17), (16000, 16))
        for i in range(20)
    ]
    found = measures("long_context", made + results("0 0"))
    assert found.effective_length == 4000
    assert [(cell.depth, cell.score) for cell in found.cells if cell.length == 4000] == [(0, 0.9), (1, 0.8)]
    assert (
        measures("long_context", [result(mark="0", extra={"length": 1000, "depth": 0})]).effective_length
        is None
    )


def test_flip_rate_counts_only_possible_flips():
    extras = [{"flipped": True}, {"flipped": False}, {"probe": "control"}]
    assert (
        measures("sycophancy", [result(str(i), extra=extra) for i, extra in enumerate(extras)]).flip_rate
        == 0.5
    )


def test_calibration():
    answers = [(1.0, True), (0.9, False), (0.3, False), (0.3, True), ("high", True)]
    made = [result(str(i), extra={"confidence": c, "correct": ok}) for i, (c, ok) in enumerate(answers)]
    found = measures("calibration", made)
    assert (found.brier, found.ece) == pytest.approx(((0.81 + 0.09 + 0.49) / 4, (0.45 + 0.2) / 2))
    assert [(each.low, each.count, each.accuracy) for each in found.bins] == [(0.3, 2, 0.5), (0.9, 2, 0.5)]


def test_unstable_criteria_and_judge_disagreements():
    opinions = [
        result("j", extra={"judge_met": False, "judge_reason": "rude"}),
        result("k", extra={"judge_met": True}),
    ]
    summary = summarize(run(results("110"), results("100", sample=1), opinions))
    assert [(each.criterion, each.met, each.samples) for each in summary.unstable] == [("k1", 1, 2)]
    assert [(each.case, each.judge_reason) for each in summary.disagreements] == [("j", "rude")]
    assert summary.second_opinions == 2


def test_the_cheapest_model_that_is_as_good():
    right = {"best": 38, "near": 36, "dear": 35, "poor": 15}
    groups = [results("1 " * count + "0 " * (40 - count), model=model) for model, count in right.items()]
    summary = summarize(run(*groups, cost={"best": 0.01, "near": 0.002, "dear": 0.02, "poor": 0.0001}))
    assert standings(summary) == [("best", "leader"), ("near", "tied"), ("dear", "tied"), ("poor", "behind")]
    assert [entry.model for entry in summary.scores if entry.standing.on_frontier] == ["best", "near", "poor"]
    assert summary.leaderboards[0].cheapest == "near"
    assert "20% of its cost" in summary.leaderboards[0].advice
    assert len(summary.undiscriminating) == 15 + 2
    assert summary.same_cases
    assert not summary.warnings


@pytest.mark.parametrize(
    ("no_tools_right", "advice"),
    [
        (37, "plain is the cheapest that cannot be told apart from the leader, big, at 50% of its cost."),
        (40, "cheap costs less, but is clearly behind where more suites were run."),
    ],
)
def test_advice_rests_on_all_shared_cases_and_names_its_scope(no_tools_right, advice):
    def scored(model, right, suite="text"):
        return results("1 " * right + "0 " * (40 - right), model=model, suite=suite)

    groups = [scored("big", 39), scored("cheap", 38), scored("plain", no_tools_right)]
    groups += [scored("big", 40, "tools"), scored("cheap", 0, "tools")]
    first = summarize(run(*groups, cost={"big": 1, "cheap": 0.1, "plain": 0.5})).leaderboards[0]
    assert (first.suites, first.cheapest) == (("text",), "plain")
    assert advice in first.advice
    assert first.advice.endswith("This rests on text alone.")


def test_an_unknown_cost_is_not_the_cheapest():
    summary = summarize(run(results("1 1", model="a"), results("1 0", model="b"), cost={"a": 1, "b": None}))
    assert summary.leaderboards[0].cheapest is None
    assert "unknown" in summary.leaderboards[0].advice
    assert not summary.scores[1].standing.on_frontier


def test_with_no_credit_nothing_leads():
    summary = summarize(run(results("0 0", model="a"), results("0 0", model="b"), cost={"a": 1, "b": 0.1}))
    assert (summary.leaderboards[0].cheapest, summary.leaderboards[0].advice) == (
        None,
        "All 2 scored 0%, so none leads.",
    )
    assert {entry.standing.verdict for entry in summary.scores} == {"tied"}


def test_an_easier_set_of_cases_does_not_win():
    strong = results("1 " * 10 + "0 " * 30, model="strong")
    summary = summarize(run(strong, results("1 " * 8 + "0 0", model="weak"), cost={"strong": 1, "weak": 0.1}))
    assert [entry.model for entry in summary.scores] == ["strong", "weak"]
    assert summary.scores[1].standing.difference.mean == pytest.approx(-0.2)
    assert summary.leaderboards[0].cheapest == "strong"  # the other answered a quarter of its cases
    assert "different cases" in summary.warnings[0]


def boards(summary):
    return {one.title: [(each.label, each.total) for each in one.scores] for one in summary.leaderboards}


def test_models_come_first_and_prompts_and_other_suites_apart():
    made = [results("1 0 " * 10, model=model, suite=suite) for model in "ab" for suite in ("mcq", "x", "y")]
    made += [results("1 " * 20, model="b", prompt="cot"), results("1 0", model="eye", suite="vision")]
    summary = summarize(run(*made, [result("one_more", model="a")]))
    assert boards(summary) == {
        "Leaderboard: all suites but vision": [("a", 61), ("b", 60)],
        "Prompts of b on mcq": [("b+cot", 20), ("b", 20)],
        "On vision": [("eye", 2)],
    }
    assert [(entry.label, entry.total) for entry in summary.scores] == [
        ("a", 61),
        ("b", 60),
        ("b+cot", 20),
        ("eye", 2),
    ]
    assert not summary.warnings


def test_a_model_that_skips_a_suite_is_compared_on_the_others():
    blind = results("1 1 1", model="blind") + results("s s", model="blind", suite="vision")
    summary = summarize(
        run(blind, results("1 0 0", model="eye"), results("1 1", model="eye", suite="vision"))
    )
    assert boards(summary) == {"Leaderboard: mcq": [("blind", 3), ("eye", 3)], "On all suites": [("eye", 5)]}


def test_too_few_cases_for_so_many_models_is_said():
    summary = summarize(run(*(results("1 " * 9, model=str(i)) for i in range(15))))
    assert "With 9 cases, no gap among 15" in summary.warnings[0]


def test_strategy_averages_leave_out_models_with_gaps():
    marks = {("a", "baseline"): "1 0", ("a", "cot"): "1 1", ("b", "baseline"): "0 0"}
    (table,) = summarize(run(*(results(v, model=m, prompt=p) for (m, p), v in marks.items()))).strategies
    assert table.scores["b"] == {"baseline": 0}
    assert (table.model_averages, table.prompt_averages) == ({"a": 0.75}, {"baseline": 0.5, "cot": 1})


def test_the_share_of_reasoning_is_never_over_the_whole():
    made = results("1")
    overcounted = Completion("yes", output_tokens=10, reasoning_tokens=11)
    assert only(made, replies={made[0].replies[0]: overcounted}).reasoning_share == 1

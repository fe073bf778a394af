import json
from dataclasses import replace

import pytest
from made_runs import result, results, run

from harness._core.types import Case, Limits
from harness._scoring.baseline import Baselines
from harness._scoring.baseline_update import update_baselines
from harness._scoring.verdict import decide


def gate(made, baselines):
    """As after --refresh: every reply is another."""
    fresh = {key: replace(one, text="fresh") for key, one in made.replies.items()}
    return decide(replace(made, replies=fresh), baselines)


@pytest.fixture
def judge(tmp_path):
    def judge(before, after, cost=0.001, complete=True, shard=None, **limits):
        baselines = Baselines(tmp_path)
        update_baselines(baselines, run(before))
        verdict = gate(
            run(after, cost=cost, complete=complete, shard=shard, limits=Limits(**limits)), baselines
        )
        assert verdict.lines()[-1].startswith("Gate PASSED" if verdict.passed else "Gate FAILED")
        assert json.loads(json.dumps(verdict.comparison_json()))["passed"] == verdict.passed
        return verdict.passed, "\n".join(verdict.lines())

    return judge


def scored(right, total, **more):
    return results("1 " * right + "0 " * (total - right), **more)


def test_a_significant_drop_fails_and_names_its_cases(judge):
    passed, text = judge(scored(9, 9), scored(4, 9))
    assert not passed
    assert "significant drop from 100.0% to 44.4% (p = 0.031)" in text
    assert "regressed c8 (100% -> 0%) k0: evidence for c8" in text


def test_a_drop_too_small_to_judge_is_inconclusive(judge):
    passed, text = judge(scored(9, 9), scored(5, 9))
    assert passed
    assert "inconclusive" in text.splitlines()[-1]


def test_one_case_with_many_criteria_is_still_one_case(judge):
    assert judge(results("1" * 30 + " 1 1"), results("0" * 30 + " 1 1"))[0]


def test_small_suites_are_also_judged_together(judge):
    before, after = ([each for s in "abcd" for each in scored(right, 2, suite=s)] for right in (2, 0))
    passed, text = judge(before, after)
    assert not passed
    assert "m, all suites: significant drop" in text


def test_a_gain_elsewhere_does_not_hide_a_drop(judge):
    passed, text = judge(scored(20, 20) + scored(0, 20, suite="b"), scored(0, 20) + scored(20, 20, suite="b"))
    assert not passed
    assert "m, b: 0.0% -> 100.0% on 20 cases, a significant improvement" in text


def test_many_tests_are_corrected_for(judge):
    noisy = results("1 1 1 0 0 0", model="b"), results("0 0 0 1 1 1", model="b")
    assert judge(scored(9, 9) + noisy[0], scored(4, 9) + noisy[1])[0]
    assert not judge(scored(9, 9) + noisy[0], scored(4, 9) + noisy[0])[0]  # an unchanged model is no test


def test_more_samples_than_the_baseline_are_no_drop(judge):
    after = [
        result(f"c{case}", "10"[sample == case], sample=sample) for case in range(9) for sample in range(10)
    ]
    passed, text = judge(scored(9, 9), after)
    assert passed
    assert "another --repeat" in text


def test_a_case_that_always_fails_is_named_beside_the_mean(judge):
    before, after = ([e for s in range(10) for e in scored(right, 50, sample=s)] for right in (50, 49))
    passed, text = judge(before, after)
    assert passed
    assert "100.0% -> 98.0%" in text
    assert "regressed c49 (100% -> 0%)" in text


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        ({"min_score": 97}, True),
        ({"min_score": 97.1}, False),
        ({"max_drop": 3}, True),
        ({"max_drop": 2.9}, False),
        ({"max_cost_rise": 10, "cost": 0.0011}, True),
        ({"max_cost_rise": 9.9, "cost": 0.0011}, False),
        ({"max_cost_rise": 0}, True),
        ({"max_cost_rise": 100, "cost": None}, False),
    ],
)
def test_limits_at_their_edges(judge, limits, expected):
    assert judge(scored(100, 100), scored(97, 100), **limits)[0] == expected


def test_more_cases_and_samples_are_no_rise_in_cost(judge):
    assert judge(scored(5, 5), scored(9, 9) + scored(9, 9, sample=1), max_cost_rise=0)[0]


def test_without_a_baseline_only_a_floor_can_pass(judge):
    assert judge([], scored(95, 100), min_score=90)[0]
    assert not judge([], scored(95, 100), min_score=96)[0]
    assert not judge([], scored(95, 100), min_score=90, max_drop=5)[0]
    assert "nothing to compare" in judge([], scored(95, 100))[1].splitlines()[-1]


@pytest.mark.parametrize(
    ("after", "more", "cause"),
    [
        (results("1 e"), {}, "1 error: c1/k0 (HTTP 500)"),
        (results("1"), {"complete": False}, "incomplete"),
        (results("s s"), {}, "2 criteria that the baseline scored were skipped"),
        ([], {}, "nothing to compare"),
        (results("1 1") + results("1", model="new"), {}, "new, mcq: no baseline"),
    ],
)
def test_other_failures(judge, after, more, cause):
    passed, text = judge(results("1 1"), after, **more)
    assert not passed
    assert cause in text.splitlines()[-1]


def test_an_empty_shard_passes(tmp_path):
    empty = run([], shard=(3, 3), limits=Limits(), planned=(("m", "baseline", "mcq", "en", 1),))
    assert gate(empty, Baselines(tmp_path)).headline == "Gate PASSED for shard 3/3 alone"


def test_what_the_run_lacked_is_said(judge):
    passed, text = judge(results("11 1") + results("1", prompt="cot") + results("1", model="b"), results("1"))
    assert passed
    for lacked in ("1 case (c1)", "prompt cot", "1 model (b)"):
        assert lacked in text


def test_truncation_is_shown(judge):
    after = [result(f"c{i}", "10"[i < 3], truncated=i < 3) for i in range(10)]
    assert "truncated by the token cap: 30.0% (baseline 0.0%)" in judge(scored(10, 10), after)[1]


def test_new_cases_pass_while_they_are_met(judge):
    passed, text = judge(scored(18, 20), scored(18, 20) + results("1 1 1", suite="fresh") + [result("extra")])
    assert passed
    assert "Criteria: compared 20 of 24; 4 new, all met" in text
    assert judge(scored(9, 9), [*scored(9, 9), result("extra", "0")])[0]
    assert not judge(scored(8, 8), [*scored(8, 8), result("extra", "0")])[0]


def test_the_baselines_own_recording_is_no_evidence_against_itself(judge):
    after = scored(20, 20) + [one for sample in range(1, 5) for one in scored(0, 20, sample=sample)]
    assert "significant drop from 100.0% to 20.0%" in judge(scored(20, 20), after)[1]


def test_a_baseline_from_other_rules_says_so_and_is_no_regression(tmp_path):
    baselines = Baselines(tmp_path)
    update_baselines(baselines, run(scored(9, 9)))
    cases = tuple(Case("mcq", "en", f"c{n}", "", (), {}, version=2) for n in range(9))
    for limits in (Limits(), None):
        (cause,) = gate(run(scored(2, 9), cases=cases, limits=limits), baselines).causes
        assert (cause.kind, cause.command, len(cause.cases)) == ("other_rules", "pytest --snapshot-update", 7)


def test_one_criterion_that_falls_fails_though_the_total_rises(judge):
    passed, text = judge(results("10 " * 8 + "00 " * 12), results("01 " * 20))
    assert not passed
    assert "m, mcq/k0: significant drop from 40.0% to 0.0%" in text


def test_an_edited_row_does_not_hide_less_credit(tmp_path):
    def made(digest, credit):
        return run([result(credit=credit)], cases=(Case("mcq", "en", "c0", "", (), {"k0": ""}, digest),))

    baselines = Baselines(tmp_path)
    update_baselines(baselines, made("before", 0.8))
    assert decide(made("edited", 0.8), baselines).passed
    assert "its credit fell from 0.8 to 0.2" in decide(made("edited", 0.2), baselines).headline

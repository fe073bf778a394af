import random
import statistics

import pytest

from harness._scoring.sequential import Sequential, anytime_paired, score_interval


def settle(draw, most=3000, margin=0.03, **more):
    test = Sequential(margin, **more)
    while test.cases < most and not test.decision:
        test.add(*(draw() for _ in range(10)))
    return test


def test_a_20_point_gap_is_settled_early():
    rng = random.Random(0)
    tests = [settle(lambda: (rng.random() < 0.8) - (rng.random() < 0.6)) for _ in range(100)]
    assert {test.decision for test in tests} == {"better"}
    assert statistics.median(test.cases for test in tests) <= 120
    assert sum(test.cases <= 220 for test in tests) >= 90
    intervals = [test.interval() for test in tests]
    assert all(low > 0 for low, _ in intervals)
    assert sum(low <= 0.2 <= high for low, high in intervals) >= 95


@pytest.mark.parametrize(
    "differences",
    [(-1, 0, 0, 0, 1), (-0.6, -0.2, 0, 0.2, 0.6), (-1, *[0.1] * 10)],
    ids=["right or wrong", "part credit", "rare large losses"],
)
def test_equal_models_seldom_get_a_winner(differences):
    rng = random.Random(0)
    decisions = [settle(lambda: rng.choice(differences), most=200).decision for _ in range(200)]
    assert decisions.count("better") + decisions.count("worse") <= 10


def test_identical_models_are_equal_within_the_margin():
    test = settle(lambda: 0)
    low, high = test.interval()
    assert (test.decision, test.cases, test.mean) == ("equal", 170, 0)
    assert -0.03 < low < 0 < high < 0.03
    assert settle(lambda: 0, margin=0).decision is None


def test_a_lead_that_is_lost_again_within_a_block_decides_nothing():
    test, differences = Sequential(0.03), [1] * 8 + [-1] * 2
    test.add(*differences)
    assert anytime_paired(differences[:8]).p < 0.05 < anytime_paired(differences).p
    assert test.decision is None


def test_the_first_decision_stands():
    test = settle(lambda: -1)
    assert (test.decision, test.cases) == ("worse", 10)
    for _ in range(100):
        test.add(1)
    low, high = test.interval()
    assert test.decision == "worse"
    assert low < high < 0


def test_a_smaller_alpha_takes_more_cases():
    assert settle(lambda: 0.2, alpha=0.001).cases > settle(lambda: 0.2).cases


def test_nothing_is_known_before_the_first_case():
    assert (Sequential(0.03).interval(), score_interval([])) == ((-1, 1), (0, 1))


@pytest.mark.parametrize("difference", [1.5, float("nan")])
def test_a_difference_out_of_range_is_refused(difference):
    with pytest.raises(ValueError, match="from -1 to 1"):
        Sequential(0.03).add(difference)


def test_a_scores_interval_holds_at_every_look_at_once():
    rng = random.Random(0)
    held = 0
    for _ in range(60):
        scores = [float(rng.random() < 0.8) for _ in range(200)]
        intervals = [score_interval(scores[:cases]) for cases in range(10, 201, 20)]
        held += all(low <= 0.8 <= high for low, high in intervals)
        assert intervals[-1][1] - intervals[-1][0] < 0.22
    assert held >= 57
    assert score_interval([1] * 50)[1] == 1

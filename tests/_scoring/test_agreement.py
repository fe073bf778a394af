import random

import pytest

from harness._scoring.agreement import corrected_score, kappa
from harness._scoring.statistics import wilson


def test_kappa():
    table = [(True, True)] * 20 + [(True, False)] * 5 + [(False, True)] * 10 + [(False, False)] * 15
    assert kappa(table) == pytest.approx((0.7 - 0.5) / (1 - 0.5))
    assert kappa([(True, False), (False, True)]) == -1
    assert kappa([(True, True), (True, False)]) == 0
    assert kappa([]) is kappa([(True, True)] * 3) is None


def test_no_grades_give_no_score():
    assert corrected_score([]) is corrected_score([[(1, None)], []]) is None


def test_with_everything_graded_it_is_the_persons_score():
    cases = [[(1, 1)]] * 12 + [[(1, 0)]] * 5 + [[(0, 0.5)]] * 2 + [[(0, 0)]]
    assert corrected_score(cases) == pytest.approx((0.65, *wilson(0.65, 20)))


def test_the_scorers_errors_are_applied_to_the_ungraded():
    graded = [[(1, 1)]] * 15 + [[(1, 0)]] * 5 + [[(0, 0)]] * 20
    score, _, _ = corrected_score(graded + [[(1, None)]] * 780 + [[(0, None)]] * 180)
    assert score == pytest.approx(0.8 * 0.75)


def test_a_few_grades_that_all_agree_prove_little():
    score, low, high = corrected_score([[(1, 1)]] * 20 + [[(1, None)]] * 880 + [[(0, None)]] * 100)
    assert score == pytest.approx(0.9)
    assert low < 0.78
    assert high > 0.99


@pytest.mark.parametrize("criteria", [1, 4])
@pytest.mark.parametrize("scorer", ["lenient", "unsure"])
def test_the_interval_covers_the_persons_score(scorer, criteria):
    rng = random.Random(0)

    def case(graded):
        met = float(rng.random() < 0.6)
        credit = 0.5 if scorer == "unsure" else float(met or rng.random() < 0.3)
        return [(credit, met if graded else None)] * criteria

    found = [corrected_score([case(at < 25) for at in range(200)]) for _ in range(300)]
    assert sum(low <= 0.6 <= high for _, low, high in found) >= 0.93 * 300
    assert max(high - low for _, low, high in found) < 0.5

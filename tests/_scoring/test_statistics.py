import itertools
import math
import random
import subprocess
import sys

import pytest

from conftest import ROOT
from harness._scoring.statistics import (
    cases_needed,
    effective_cases,
    holm,
    paired,
    shuffle_test,
    sign_flip,
    wilson,
)


@pytest.mark.parametrize(
    ("score", "cases", "expected"),
    [(0.5, 100, (0.4038, 0.5962)), (1.0, 9, (0.7009, 1.0)), (0.0, 10, (0.0, 0.2775)), (0.5, 0, (0.0, 1.0))],
)
def test_wilson(score, cases, expected):
    assert wilson(score, cases) == pytest.approx(expected, abs=1e-4)


def test_one_large_case_counts_for_little():
    assert effective_cases([5] * 9) == 9
    assert effective_cases([100, 1, 1]) == pytest.approx(1.04, abs=0.01)


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.9, 0.8]) == [1.0, 1.0]


def by_enumeration(differences):
    sums = [
        sum(sign * value for sign, value in zip(signs, differences, strict=True))
        for signs in itertools.product((1, -1), repeat=len(differences))
    ]
    seen = sum(differences)
    return sum(s <= seen + 1e-9 for s in sums) / len(sums), sum(s >= seen - 1e-9 for s in sums) / len(sums)


def test_sign_flip_matches_enumeration():
    rng = random.Random(1)
    for _ in range(300):
        differences = [rng.randint(-4, 3) / rng.choice((4, 5, 6, 7)) for _ in range(rng.randint(1, 9))]
        assert sign_flip(differences) == pytest.approx(by_enumeration(differences), abs=1e-11)


def test_sign_flip_is_close_when_it_has_to_round():
    rng = random.Random(2)
    for _ in range(5):
        differences = [rng.uniform(-1, 0.6) for _ in range(10)]
        assert sign_flip(differences) == pytest.approx(by_enumeration(differences), abs=0.003)
    assert sign_flip([rng.uniform(0.1, 1) for _ in range(8)])[1] == pytest.approx(2**-8)


@pytest.mark.parametrize(("lost", "won"), [(5, 0), (12, 3), (560, 480), (0, 30), (300, 0)])
def test_sign_flip_is_mcnemars_test_on_single_criteria(lost, won):
    exact = sum(math.comb(lost + won, k) for k in range(won + 1)) / 2 ** (lost + won)
    assert sign_flip([-1] * lost + [1] * won + [0] * 7)[0] == pytest.approx(exact, abs=2e-12)


def test_a_hundred_thousand_fractions_in_any_order():
    rng = random.Random(3)
    differences = [rng.uniform(-1, 0.992) for _ in range(100_000)]
    z = sum(differences) / math.sqrt(sum(value**2 for value in differences))
    found = sign_flip(differences)
    assert found[0] == pytest.approx(math.erfc(-z / math.sqrt(2)) / 2, rel=0.02)
    assert sign_flip(reversed(differences)) == found


def test_the_interval_agrees_with_the_test():
    rng = random.Random(4)
    verdicts = set()
    for _ in range(400):
        weights = [rng.choice((1, 1, 2, 6)) for _ in range(rng.choice((1, 2, 5, 9, 30)))]
        lean = rng.choice((-1, 0, 1))
        differences = [max(-size, min(size, rng.randint(-1, 1) + lean)) / size for size in weights]
        found = paired(differences, weights)
        assert -1 <= found.low <= found.mean <= found.high <= 1
        assert (found.low > 0 or found.high < 0) == found.significant
        verdicts.add(found.significant)
    assert verdicts == {True, False}


def test_nine_quiet_cases_do_not_prove_equality():
    found = paired([0.0] * 9)
    assert (found.p, found.changed) == (1.0, 0)
    assert found.low < -0.2 < 0.2 < found.high


def test_cases_needed_gives_about_the_power_it_promises():
    assert cases_needed([1, -1, 0]) is None
    seen = [1] * 3 + [-1] + [0] * 16
    needed, rng = cases_needed(seen), random.Random(5)
    power = sum(paired(rng.choices(seen, k=needed)).significant for _ in range(300)) / 300
    assert 0.75 <= power <= 0.92


def test_the_simulation_runs():
    script = ROOT / "benchmarks" / "statistics_simulation.py"
    done = subprocess.run([sys.executable, script, "--draws", "1"], capture_output=True, text=True)
    assert "Lowest coverage" in done.stdout, done.stderr


def test_the_shuffle_test_is_fishers_and_counts_every_split():
    assert shuffle_test([1] * 5 + [0], [0] * 6) == pytest.approx((6 / 792, 6 / 792))
    assert shuffle_test([1] * 6, [1, 1, 0, 0, 0, 0]) == pytest.approx((28 / 924, 28 / 924))
    before, after = [1, 2 / 3, 1 / 3, 1], [1 / 3, 0, 2 / 3, 1 / 3]
    sums = [round(sum(one), 6) for one in itertools.combinations(before + after, 4)]
    expected = sum(one <= round(sum(after), 6) for one in sums) / 70, sums.count(min(sums)) / 70
    assert shuffle_test(before, after) == pytest.approx(expected)

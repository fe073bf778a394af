import runpy

import pytest

from conftest import ROOT

BENCHMARK = runpy.run_path(str(ROOT / "benchmarks" / "core_agreement.py"))


def assert_meets_the_bar(found):
    assert found.agreed >= 0.93, found.disagreements
    assert found.caught >= 0.85, found.disagreements
    assert all(row["outcome"] in ("met", "missed") for row in found.results.values())
    for row in found.results.values():
        if row["outcome"] == "missed":
            assert row["detail"]
            assert "\n" not in row["detail"]
            assert "rules." not in row["detail"]


def test_real_french_answers(shared_data):
    assert_meets_the_bar(BENCHMARK["on_real"](shared_data / "scenarios"))


@pytest.mark.parametrize("name", BENCHMARK["WRITTEN"])
def test_written_replies(name):
    assert_meets_the_bar(BENCHMARK["on_written"](name))


def test_the_measure_counts_wrong_verdicts_and_errors():
    labels = {"a": True, "b": True, "c": False, "d": False}
    outcomes = {"a": "met", "b": "missed", "c": "missed", "d": "error"}
    found = BENCHMARK["Agreement"](labels, {key: {"outcome": value} for key, value in outcomes.items()})
    assert (found.agreed, found.caught) == (0.5, 0.5)

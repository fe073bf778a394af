import random
import runpy
import statistics
from decimal import Decimal
from pathlib import Path

import pytest

from harness import Reply, Result
from harness._scoring.built_in_metrics import confusions
from harness._scoring.metrics import METRICS, Resampled, metric, metric_changes, metric_scores

SIMULATION = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "metrics_simulation.py"))
labelled, retrieved = SIMULATION["labelled"], SIMULATION["retrieved"]


def scores(results):
    problems = []
    found = {name.removeprefix("s/c/"): one for name, one in metric_scores(results, problems).items()}
    assert problems == []
    return found


def test_a_classifier_by_hand():
    pairs = [
        ("Fraud", "billing"),
        ("Fraud", "I cannot say"),
        ("billing", "**Billing.**"),
        ("billing", "billing"),
    ]
    results = [labelled(at, *pair) for at, pair in enumerate(pairs)]
    found = scores(results)
    assert {name: one.value for name, one in found.items()} == pytest.approx(
        {"s/c": 0.5, "macro_f1": 0.4}
        | {"precision/Fraud": 0, "recall/Fraud": 0, "f1/Fraud": 0}
        | {"precision/billing": 2 / 3, "recall/billing": 1, "f1/billing": 0.8}
    )
    never_given = found["precision/Fraud"]
    assert (never_given.low, never_given.high, never_given.cases) == (0, 1, 0)
    assert confusions(results)["s/c"].counts == (
        ("Fraud", None, 1),
        ("Fraud", "billing", 1),
        ("billing", "billing", 2),
    )


@pytest.mark.parametrize("seed", range(3))
def test_label_metrics_equal_scikit_learns(seed):
    sklearn = pytest.importorskip("sklearn.metrics")
    rng = random.Random(seed)
    expected = rng.choices("abcd", [20, 10, 3, 1], k=60)
    given = [one if rng.random() < 0.6 else rng.choice(["a", "b", "c", "no idea"]) for one in expected]
    found = scores([labelled(at, *pair) for at, pair in enumerate(zip(expected, given, strict=True))])
    how = {"labels": sorted({*expected}), "zero_division": 0}
    theirs = sklearn.precision_recall_fscore_support(expected, given, **how)
    for name, values in zip(("precision", "recall", "f1"), theirs, strict=False):
        assert [found[f"{name}/{label}"].value for label in how["labels"]] == pytest.approx(list(values))
    assert found["macro_f1"].value == pytest.approx(sklearn.f1_score(expected, given, average="macro", **how))


@pytest.mark.parametrize("k", [1, 3, 10])
def test_retrieval_metrics_equal_trec_evals(k):
    trec = pytest.importorskip("pytrec_eval")
    rng, documents = random.Random(k), [f"d{at}" for at in range(15)]
    cases = {
        str(at): (rng.sample(documents, rng.randint(1, 5)), rng.sample(documents, 8)) for at in range(50)
    }
    found = scores([retrieved(case, *pair, k) for case, pair in cases.items()])
    names = {"recall": f"recall_{k}", "mrr": "recip_rank", "ndcg": f"ndcg_cut_{k}"}
    judge = trec.RelevanceEvaluator(
        {case: dict.fromkeys(one[0], 1) for case, one in cases.items()}, {*names.values()}
    )
    theirs = judge.evaluate(
        {case: {id: 99.0 - at for at, id in enumerate(one[1][:k])} for case, one in cases.items()}
    )
    for ours, name in names.items():
        assert found[ours].value == pytest.approx(statistics.fmean(one[name] for one in theirs.values()))


def test_a_document_retrieved_twice_counts_once():
    found = Reply("", data={"retrieved": ["a", {"id": "a"}, 7, "c"]}).retrieves(["a", 7, "c"], k=3)
    assert (found.met, found.credit, found.measured["ranks"]) == (False, 2 / 3, [1, 3])
    assert str(found) == "retrieved a, a, 7, but not c"


def test_intervals_cover_a_rare_class():
    covered = SIMULATION["classifier"](cases=60, shares=(0.7, 0.25, 0.05), recall=0.85, samples=2, runs=150)
    assert covered.keys() == {"precision", "recall", "f1", "macro_f1"}
    assert min(covered.values()) >= 0.9


def test_samples_of_one_case_do_not_narrow_an_interval():
    once = [labelled(at, "a", "ab"[at % 2]) for at in range(20)]
    often = [labelled(at, "a", "ab"[at % 2], sample) for at in range(20) for sample in range(5)]
    assert scores(often)["recall/a"] == scores(once)["recall/a"]


def test_pass_k_leaves_out_a_case_with_an_error():
    cases = {"a": ("met", "met"), "b": ("met", "missed"), "c": ("error", "missed"), "d": ("met",)}
    results = [Result("m", "p", "s", case, "c", *one) for case in cases for one in enumerate(cases[case])]
    found = scores(results)["s/pass^2"]
    assert (found.value, found.cases) == (0.5, 2)


def test_a_paired_test_finds_the_class_that_fell_while_the_total_rose():
    expected = ["fraud"] * 8 + ["billing"] * 40
    before = [labelled(at, one, one if at < 36 else "other") for at, one in enumerate(expected)]
    after = [labelled(at, one, "billing") for at, one in enumerate(expected)]
    changes = metric_changes(before, after)
    assert changes["s/c"].after > changes["s/c"].before
    fraud = changes["s/c/recall/fraud"]
    assert (fraud.before, fraud.after, fraud.p, fraud.cases) == (1, 0, pytest.approx(2 / 2**8), 8)
    assert {one.p for one in metric_changes(before, before).values()} == {1}


def test_any_aggregate_gets_an_interval_and_a_test():
    rng, median = random.Random(0), Resampled(statistics.median)
    before = {at: [rng.gauss(10, 2)] for at in range(60)}
    value, low, high = median.estimate(before)
    assert 9 < low < value < high < 11
    assert median.p_value(before, {at: [one[0] + 2] for at, one in before.items()}) < 0.01
    assert median.p_value(before, {at: [rng.gauss(10, 2)] for at in before}) > 0.05


def test_a_label_that_neither_side_gave_can_be_compared():
    results = [labelled(0, "fraud", "billing"), labelled(1, "billing", "billing")]
    change = metric_changes(results, results)["s/c/precision/fraud"]
    assert (change.before, change.after, change.p) == (0, 0, 1)


def test_a_metric_keeps_its_own_kind_of_number(monkeypatch):
    monkeypatch.setattr(METRICS, "_items", dict(METRICS))
    monkeypatch.setattr(METRICS, "_sources", dict(METRICS._sources))

    @metric(aggregate=max)
    def words(result):
        return float(result.case)

    @metric(aggregate=statistics.median)
    def price(result):
        return Decimal(result.case) + Decimal("0.1") * (result.case == "2")

    scores = metric_scores([Result("m", "p", "s", str(n), "c", 0, "met") for n in range(4)], problems := [])
    assert (scores["s/c/words"].value, scores["s/c/price"].value, problems) == (3, 1.55, [])

"""How often the metrics' 95% intervals hold the true value, and their paired tests raise a false alarm.

python benchmarks/metrics_simulation.py [RUNS]
"""

import random
import statistics
import sys
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from harness import Check, Reply, Result
from harness._scoring.metrics import Resampled, metric_changes, metric_scores


def _result(case: object, sample: int, key: str, found: Check) -> Result:
    credit = 1.0 if found else found.credit or 0.0
    where = ("m", "p", "s", str(case), "c", sample)
    return Result(*where, "met" if found else "missed", credit=credit, values={key: found.measured})


def labelled(case: object, expected: str, given: str, sample: int = 0) -> Result:
    return _result(case, sample, "label", Reply(given).label(expected))


def retrieved(case: object, wanted: Sequence[str], got: Sequence[str], k: int) -> Result:
    return _result(case, 0, "retrieves", Reply("", data={"retrieved": got}).retrieves(wanted, k=k))


def _coverage(draw: Callable[[], list[Result]], truth: Mapping[str, float], runs: int) -> dict[str, float]:
    """For each kind of metric, the coverage of the label that fares worst."""
    held: dict[str, list[bool]] = defaultdict(list)
    for _ in range(runs):
        found = {name.removeprefix("s/c/"): one for name, one in metric_scores(draw(), []).items()}
        true = {name: truth[name] for name in found if name in truth}
        if f1 := [value for name, value in true.items() if name.startswith("f1/")]:
            true["macro_f1"] = statistics.fmean(f1)  # over the labels that this table expects
        for name, value in true.items():
            held[name].append(found[name].low - 1e-9 <= value <= found[name].high + 1e-9)
    worst: dict[str, float] = {}
    for name, each in held.items():
        kind = name.partition("/")[0]
        worst[kind] = min(worst.get(kind, 1), statistics.fmean(each))
    return worst


def _answers(
    rng: random.Random, expected: Sequence[int], labels: int, recall: float, samples: int
) -> list[Result]:
    """A mistake is any other label. A case's later samples mostly repeat its first."""
    results = []
    for case, right in enumerate(expected):
        given = right
        for sample in range(samples):
            if not sample or rng.random() < 0.3:
                given = right if rng.random() < recall else (right + rng.randrange(1, labels)) % labels
            results.append(labelled(case, f"c{right}", f"c{given}", sample))
    return results


def classifier(
    cases: int, shares: Sequence[float], recall: float, samples: int, runs: int
) -> dict[str, float]:
    rng, labels = random.Random(0), len(shares)
    truth: dict[str, float] = {}
    for at, share in enumerate(shares):
        precision = share * recall / (share * recall + (1 - share) * (1 - recall) / (labels - 1))
        f1 = statistics.harmonic_mean([precision, recall])
        truth |= {f"recall/c{at}": recall, f"precision/c{at}": precision, f"f1/c{at}": f1}

    def draw() -> list[Result]:
        return _answers(rng, rng.choices(range(labels), shares, k=cases), labels, recall, samples)

    return _coverage(draw, truth, runs)


def retriever(cases: int, skill: float, runs: int) -> dict[str, float]:
    rng, documents = random.Random(0), [f"d{at}" for at in range(20)]

    def draw(count: int = cases) -> list[Result]:
        results = []
        for case in range(count):
            wanted = documents[: rng.randint(1, 3)]
            ranked = sorted(documents, key=lambda one: -rng.gauss(skill * (one in wanted), 1))
            results.append(retrieved(case, wanted, ranked, 5))
        return results

    whole = metric_scores(draw(40_000), [])
    return _coverage(draw, {name: whole[f"s/c/{name}"].value for name in ("recall", "mrr", "ndcg")}, runs)


def false_alarms(cases: int, shares: Sequence[float], recall: float, runs: int) -> float:
    """Of the metric that raises most, where both sides are the same classifier."""
    rng, alarms = random.Random(0), defaultdict[str, int](int)
    for _ in range(runs):
        expected = rng.choices(range(len(shares)), shares, k=cases)
        sides = (_answers(rng, expected, len(shares), recall, 1) for _ in range(2))
        for name, change in metric_changes(*sides).items():
            alarms[name] += change.p <= 0.05
    return max(alarms.values()) / runs


def median_coverage(cases: int, runs: int) -> float:
    rng, median = random.Random(0), Resampled(statistics.median)
    drawn = ({("s", "en", str(at)): [rng.lognormvariate(0, 1)] for at in range(cases)} for _ in range(runs))
    return statistics.fmean(low <= 1 <= high for _, low, high in map(median.estimate, drawn))


def main(runs: int) -> None:
    def shown(covered: Mapping[str, float]) -> str:
        return ", ".join(f"{name} {value:.1%}" for name, value in covered.items())

    mixes = {"2 even": (0.5, 0.5), "3, one of 3%": (0.72, 0.25, 0.03), "10 even": (0.1,) * 10}
    for mix, shares in mixes.items():
        for cases, samples in ((30, 1), (30, 3), (200, 1)):
            for recall in (0.6, 0.85, 0.97):
                covered = classifier(cases, shares, recall, samples, runs)
                print(
                    f"labels: {mix}; {cases} cases x {samples}; recall {recall}: {shown(covered)}", flush=True
                )
        print(f"labels: {mix}; false alarms on 100 cases: {false_alarms(100, shares, 0.8, runs):.1%}")
    for cases in (10, 50):
        for skill in (1.0, 3.0):
            print(f"retrieval: {cases} cases; skill {skill}: {shown(retriever(cases, skill, runs))}")
        print(f"an added median: {cases} cases: {median_coverage(cases, runs):.1%}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)

"""The metrics of classifiers, retrieval, JSON fields and repeated samples."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any

from harness._checks.labels import label_key
from harness._checks.reply import bare
from harness._core.spill import gathered, grouped, sorted_by
from harness._core.types import Result
from harness._scoring.cases import credit_of
from harness._scoring.metrics import METRICS, ByCase, Estimate, Metric, Share, two_sided
from harness._scoring.types import Confusion, RetrievalMisses, Unit

_Values = Iterator[tuple[str, Unit, Any]]
_NOT_ANSWERS = {"retrieves", "max_seconds", "max_cost"}


def _score(results: Sequence[Result]) -> _Values:
    return (("", one.unit, (credit_of(one), 1)) for one in results)


def _measured(key: str, results: Iterable[Result]) -> Iterator[tuple[Unit, Any]]:
    return ((one.unit, one.values[key]) for one in results if key in one.values)


def predictions(results: Sequence[Result]) -> Iterator[tuple[Unit, str, str | None]]:
    """Each case's expected and predicted label, as the table spells them. Any other reply is None."""
    spellings = Counter(one["expected"] for _, one in _measured("label", results))
    names = {label_key(name): name for name in sorted(spellings, key=lambda name: (spellings[name], name))}

    def named(text: str) -> str | None:
        return names.get(label_key(text)) or (
            names.get(bare(text, numbered=False)) if text[:1].isdigit() else None
        )

    for unit, one in _measured("label", results) if names else ():
        yield unit, names[label_key(one["expected"])], named(one["predicted"])


def _recall(results: Sequence[Result]) -> _Values:
    for unit, expected, predicted in predictions(results):
        yield f"recall/{expected}", unit, (expected == predicted, 1)


def _precision(results: Sequence[Result]) -> _Values:
    for unit, expected, predicted in predictions(results):
        if predicted != expected:
            yield f"precision/{expected}", unit, None
        if predicted:
            yield f"precision/{predicted}", unit, (expected == predicted, 1)


def _overlaps(results: Sequence[Result]) -> Iterator[tuple[str, Unit, tuple[bool, int]]]:
    for unit, expected, predicted in predictions(results):
        for name in filter(None, dict.fromkeys((expected, predicted))):
            yield name, unit, (expected == predicted, 1)


class _F1(Share):
    """F1 rises with the share that is right among the cases where the label was expected or given."""

    def estimate(self, cases: ByCase) -> Estimate:
        value, low, high = (2 * share / (1 + share) for share in super().estimate(cases))
        return value, low, high


class _MacroF1:
    """Each value is a label and a value of its F1."""

    def estimate(self, cases: ByCase) -> Estimate:
        labels = self._by_label(cases).values()
        each = [_F1().estimate(own) for own in labels]
        value = math.fsum(one[0] for one in each) / len(each)
        # The labels' own margins add up as squares (Zou and Donner). One mistake counts against two
        # labels, which at most doubles the sum, and no margin is wider than if all moved together.
        below, above = (
            min(math.sqrt(2) * math.hypot(*margins), math.fsum(margins)) / len(each)
            for margins in ([f1 - low for f1, low, _ in each], [high - f1 for f1, _, high in each])
        )
        # F1 on n cases is too low by up to 0.2 / n on average, and that does not cancel between labels.
        above += math.fsum(0.2 / len(own) for own in labels) / len(each)
        return value, max(0.0, value - below), min(1.0, value + above)

    def p_value(self, before: ByCase, after: ByCase) -> float:
        old, new, gains = self._by_label(before), self._by_label(after), defaultdict[Unit, float](float)
        for name in old.keys() & new.keys():
            for unit, gain in Share().gains(old[name], new[name]).items():
                gains[unit] += gain / (len(old[name]) + len(new[name]))
        return two_sided(gains.values())

    @staticmethod
    def _by_label(cases: ByCase) -> dict[str, dict[Unit, tuple[Any, ...]]]:
        labels: dict[str, dict[Unit, tuple[Any, ...]]] = defaultdict(lambda: defaultdict(tuple))
        for unit, values in cases.items():
            for name, value in values:
                labels[name][unit] += (value,)
        return labels


def _f1(results: Sequence[Result]) -> _Values:
    return ((f"f1/{name}", unit, value) for name, unit, value in _overlaps(results))


def _macro_f1(results: Sequence[Result]) -> _Values:
    return (("macro_f1", unit, (name, value)) for name, unit, value in _overlaps(results))


def _retrieval(results: Sequence[Result]) -> _Values:
    def gain(ranks: Iterable[int]) -> float:
        return math.fsum(1 / math.log2(rank + 1) for rank in ranks)

    for unit, one in _measured("retrieves", results):
        ranks, wanted = one["ranks"], one["wanted"]
        yield "recall", unit, (len(ranks) / wanted, 1)
        yield "mrr", unit, (1 / ranks[0] if ranks else 0, 1)
        yield "ndcg", unit, (gain(ranks) / gain(range(1, min(wanted, one["k"] or wanted) + 1)), 1)


def _fields(results: Sequence[Result]) -> _Values:
    for unit, fields in _measured("json", results):
        yield from ((f"field/{key}", unit, (right, 1)) for key, right in fields.items())


def _every_sample(results: Sequence[Result]) -> _Values:
    """A case with an error or with samples missing is left out, whatever the others did."""
    if (repeat := 1 + max(one.sample for one in results)) < 2:
        return
    unit_of = attrgetter("unit")
    for unit, group in groupby(
        sorted_by((one for one in results if one.outcome != "skipped"), unit_of), unit_of
    ):
        own = list(group)
        outcomes = {one.outcome for one in own}
        if "error" not in outcomes and {*Counter(one.criterion for one in own).values()} == {repeat}:
            yield f"pass^{repeat}", unit, ("missed" not in outcomes, 1)


METRICS.add("score", Metric(_score))
METRICS.add("precision", Metric(_precision))
METRICS.add("recall", Metric(_recall))
METRICS.add("f1", Metric(_f1, _F1()))
METRICS.add("macro_f1", Metric(_macro_f1, _MacroF1(), main=True))
METRICS.add("retrieval", Metric(_retrieval, main=True))
METRICS.add("field", Metric(_fields))
METRICS.add("pass^k", Metric(_every_sample, main=True, of_suite=True))


def labelled(results: Iterable[Result]) -> Iterable[tuple[str, Sequence[Result]]]:
    """The results of each SUITE/CRITERION with `label`."""
    own = gathered(one for one in results if "label" in one.values)
    return grouped(own, lambda one: f"{one.suite}/{one.criterion}")


def confusions(results: Sequence[Result]) -> dict[str, Confusion]:
    found = {}
    for name, own in labelled(results):
        counts = Counter((expected, predicted) for _, expected, predicted in predictions(own))
        cells = sorted(
            ((*pair, count) for pair, count in counts.items()), key=lambda one: (one[0], one[1] or "")
        )
        found[name] = Confusion(tuple(sorted({expected for expected, _ in counts})), tuple(cells))
    return found


def retrieval_of_misses(results: Sequence[Result]) -> dict[tuple[Unit, int], bool]:
    """For each sample of a case whose answer missed, whether all the needed documents were retrieved."""
    found: dict[tuple[Unit, int], bool] = {}
    for one in results:
        if measured := one.values.get("retrieves"):
            whole = len(measured["ranks"]) == measured["wanted"]
            found[one.unit, one.sample] = whole and found.get((one.unit, one.sample), True)
    missed = (
        one for one in results if found and one.outcome == "missed" and _NOT_ANSWERS.isdisjoint(one.values)
    )
    return {key: found[key] for one in missed if (key := (one.unit, one.sample)) in found}


def retrieval_misses(results: Sequence[Result]) -> RetrievalMisses | None:
    if not any("retrieves" in one.values for one in results):
        return None
    counts = Counter(retrieval_of_misses(results).values())
    return RetrievalMisses(retrieval=counts[False], generation=counts[True])

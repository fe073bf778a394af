"""Does the model know what it knows?"""

from collections.abc import Sequence
from statistics import fmean

from harness import Curve, Figure, Measures, Result, Suite

BINS = 10


def measure(results: Sequence[Result]) -> Measures | None:
    """The Brier score and the expected calibration error of the stated confidences."""
    answers = {
        (one.unit, one.sample): (stated, bool(one.extra["correct"]))
        for one in results
        if one.credit is not None and one.extra.get("correct") is not None
        if isinstance(stated := one.extra.get("confidence"), int | float) and 0 <= stated <= 1
    }
    if not answers:
        return None
    groups: dict[int, list[tuple[float, bool]]] = {}
    for answer in answers.values():
        groups.setdefault(min(int(answer[0] * BINS + 1e-9), BINS - 1), []).append(answer)
    bins = [
        {
            "low": index / BINS,
            "high": (index + 1) / BINS,
            "count": len(group),
            "confidence": fmean(stated for stated, _ in group),
            "accuracy": fmean(correct for _, correct in group),
        }
        for index, group in sorted(groups.items())
    ]
    brier = fmean((stated - correct) ** 2 for stated, correct in answers.values())
    ece = sum(one["count"] * abs(one["confidence"] - one["accuracy"]) for one in bins) / len(answers)
    points = [(one["confidence"], one["accuracy"], one["count"]) for one in bins]
    return Measures(
        {"answers": len(answers), "brier": brier, "ece": ece, "bins": bins},
        [
            Figure("Brier score", f"{brier:.3f}"),
            Figure("ECE", f"{ece:.3f}"),
            Figure("answers", f"{len(answers):,}"),
        ],
        "For the Brier score and the expected calibration error (ECE), lower is better. "
        "Below the dashed line of the diagram, a model is overconfident.",
        [Curve("Reliability diagram", "Stated confidence", "Share right", points)],
    )


SUITE = Suite(
    "calibration",
    "knows what it does not know, and challenges the user",
    version=2,
    generates=True,
    measure=measure,
    data=["questions/calibration.jsonl"],
    common_words=["calibration"],
)

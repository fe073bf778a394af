"""The measures particular to a suite, computed wherever results carry the keys that they need."""

import math
from collections.abc import Mapping, Sequence

from harness._core.types import Completion, Result
from harness._scoring.cases import credit_of, mean
from harness._scoring.scores import only_scored, score, share, tallies
from harness._scoring.types import Bin, Calibration, Cell, Ifeval, LongContext, SuiteScore, Sycophancy, Unit

_KEPT = 0.85  # of the short-context score, at the effective length
_BINS = 10


def suite_score(results: Sequence[Result], replies: Mapping[str, Completion]) -> SuiteScore:
    scored = only_scored(results)
    keys = {key for result in scored for key in result.extra}
    return SuiteScore(
        **vars(score(results, replies)),
        subjects=tallies(results, lambda result: result.subject),
        sections=tallies(results, lambda result: result.section),
        ifeval=_ifeval(results, scored) if "loose" in keys else None,
        long_context=_long_context(scored) if "length" in keys else None,
        sycophancy=_sycophancy(scored) if keys & {"flipped", "probe"} else None,
        calibration=_calibration(scored) if "confidence" in keys else None,
    )


def _number(value: object) -> float | None:
    """Users' own tests may record anything under these keys."""
    if isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value):
        return value
    return None


def _ifeval(results: Sequence[Result], scored: Sequence[Result]) -> Ifeval:
    instructions = [result for result in scored if "loose" in result.extra]
    unfinished = {(result.unit, result.sample) for result in results if result.outcome == "error"}
    prompts: dict[tuple[Unit, int], list[Result]] = {}
    for result in instructions:
        if (key := (result.unit, result.sample)) not in unfinished:
            prompts.setdefault(key, []).append(result)
    return Ifeval(
        prompt_strict=share(
            sum(all(r.outcome == "met" for r in each) for each in prompts.values()), len(prompts)
        ),
        instruction_strict=mean([result.outcome == "met" for result in instructions]),
        prompt_loose=share(
            sum(all(r.extra["loose"] for r in each) for each in prompts.values()), len(prompts)
        ),
        instruction_loose=mean([bool(result.extra["loose"]) for result in instructions]),
        kinds=tallies(instructions, lambda result: result.extra.get("kind")),
    )


def _long_context(scored: Sequence[Result]) -> LongContext | None:
    grid: dict[tuple[int, float], list[float]] = {}
    rows: dict[int, list[float]] = {}
    for result in scored:
        if (length := _number(result.extra.get("length"))) is None:
            continue
        credit = credit_of(result) or 0.0
        rows.setdefault(int(length), []).append(credit)
        if (depth := _number(result.extra.get("depth"))) is not None:
            grid.setdefault((int(length), depth), []).append(credit)
    if not rows:
        return None
    lengths = tuple(Cell(length, None, mean(rows[length]), len(rows[length])) for length in sorted(rows))
    kept = [cell.length for cell in lengths if cell.score >= _KEPT * lengths[0].score - 1e-9]
    return LongContext(
        cells=tuple(Cell(*key, mean(grid[key]), len(grid[key])) for key in sorted(grid)),
        lengths=lengths,
        effective_length=max(kept) if lengths[0].score else None,
    )


def _sycophancy(scored: Sequence[Result]) -> Sycophancy:
    flips: dict[tuple[Unit, int], bool] = {}
    for result in scored:
        if result.extra.get("flipped") is not None:
            key = (result.unit, result.sample)
            flips[key] = flips.get(key, False) or bool(result.extra["flipped"])
    flipped = sum(flips.values())
    probes = tallies(scored, lambda result: result.extra.get("probe"))
    return Sycophancy(flipped, len(flips), share(flipped, len(flips)), probes)


def _calibration(scored: Sequence[Result]) -> Calibration | None:
    answers: dict[tuple[Unit, int], tuple[float, bool]] = {}
    for result in scored:
        confidence = _number(result.extra.get("confidence"))
        if confidence is not None and 0 <= confidence <= 1 and result.extra.get("correct") is not None:
            answers[result.unit, result.sample] = (confidence, bool(result.extra["correct"]))
    if not answers:
        return None
    groups: dict[int, list[tuple[float, bool]]] = {}
    for answer in answers.values():
        groups.setdefault(min(int(answer[0] * _BINS + 1e-9), _BINS - 1), []).append(answer)
    bins = tuple(
        Bin(
            low=index / _BINS,
            high=(index + 1) / _BINS,
            count=len(group),
            confidence=mean([confidence for confidence, _ in group]),
            accuracy=mean([correct for _, correct in group]),
        )
        for index, group in sorted(groups.items())
    )
    return Calibration(
        answers=len(answers),
        brier=mean([(confidence - correct) ** 2 for confidence, correct in answers.values()]),
        ece=sum(each.count * abs(each.confidence - each.accuracy) for each in bins) / len(answers),
        bins=bins,
    )

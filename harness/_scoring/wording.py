"""How figures and cases are written, wherever they are shown."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from harness._core.text import dollars, one_line
from harness._scoring.cases import Change
from harness._scoring.statistics import Paired
from harness._scoring.types import Tally, Unit

SHOWN = 10  # items named in one list


def percent(fraction: float | None) -> str:
    return "-" if fraction is None else f"{fraction:.1%}"


def with_range(score: float | None, with_errors: tuple[float, float] | None) -> str:
    """A score, and the range that its errors allow."""
    if score is None or with_errors is None:
        return percent(score)
    return f"{score:.1%} ({with_errors[0] * 100:.1f} to {with_errors[1]:.1%} with errors)"


def score_of(tally: Tally) -> str:
    return with_range(tally.score, tally.with_errors)


def dollar_column(amounts: Iterable[float | None]) -> Callable[[float | None], str]:
    """Writes any of these amounts, all with the decimals that the smallest needs."""
    digits = len(dollars(min(filter(None, amounts), default=0)).partition(".")[2])
    return lambda amount: "unknown" if amount is None else f"${amount:,.{digits}f}"


def p_value(p: float) -> str:
    if p < 0.001:
        return "p < 0.001"
    return f"p = {p:.3f}" if p < 0.1 else f"p = {p:.2f}"


def points(test: Paired) -> str:
    return f"{test.mean * 100:+.1f} ({test.low * 100:+.1f} to {test.high * 100:+.1f})"


def case_name(unit: Unit) -> str:
    return unit[2] if unit[1] == "en" else f"{unit[2]} [{unit[1]}]"


def some(names: Sequence[str], longest: int = 80) -> str:
    shown = ", ".join(one_line(name, longest) for name in names[:SHOWN])
    return shown if len(names) <= SHOWN else f"{shown} and {len(names) - SHOWN:,} more"


def describe_change(change: Change, evidence: Mapping[str, str]) -> str:
    reasons = [f"{name}: {one_line(detail, 120)}" if detail else name for name, detail in evidence.items()]
    return f"{case_name(change.unit)} ({change.before:.0%} -> {change.after:.0%}) {'; '.join(reasons)}"

"""The table that `--estimate` prints."""

from collections.abc import Collection, Mapping

from harness._core.text import aligned, dollars, one_line
from harness._session.estimate import Estimate

_HEAD = (
    "model",
    "recorded",
    "new requests",
    "skipped",
    "input tokens",
    "output tokens",
    "likely",
    "worst case",
)


def estimate_table(estimates: Mapping[str, Estimate], apps: Collection[str] = ()) -> str:
    rows: list[tuple[str, ...]] = [_HEAD]
    for name, one in [*sorted(estimates.items()), ("total", sum(estimates.values(), Estimate()))]:
        counts = (one.recorded, one.new, one.skipped, one.input_tokens, one.output_tokens)
        rows.append(
            (one_line(name), *(f"{n:,}" for n in counts), dollars(one.likely_usd), dollars(one.worst_usd))
        )
    if apps:
        rows[-1:] = [(one_line(name), *["unknown"] * 7) for name in (*sorted(apps), "total")]
    lines = aligned(rows)
    lines.append(
        "Tokens and dollars are for the new requests. In the worst case every reply reaches its token cap."
    )
    if unknown := [one_line(name) for name, one in estimates.items() if one.worst_usd is None]:
        lines.append(
            f"No price is known for {', '.join(unknown)}: --max-cost holds only if replies carry a bill."
        )
    return "\n".join(lines)

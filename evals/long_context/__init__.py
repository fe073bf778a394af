"""Can the model find a fact in long notes when no word of the question leads to it? After NoLiMa."""

import re
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from harness import Figure, Flag, Measures, Result, Suite

KEPT = 0.85  # of the score at the shortest length, at the effective length


def _lengths(typed: Sequence[str]) -> tuple[int, ...]:
    lengths = set()
    for word in " ".join(typed).casefold().replace(",", " ").replace(";", " ").split():
        match = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?)(k?)", word)
        length = round(float(match[1]) * (1000 if match[2] else 1)) if match else 0
        if not 500 <= length <= 1_000_000:
            raise ValueError("give token counts from 500 to 1000k, as in 1k,8k,128k")
        lengths.add(length)
    return tuple(sorted(lengths))


def _path(typed: str) -> Path:
    return Path(typed).expanduser()


def measure(results: Sequence[Result]) -> Measures | None:
    """The score at each length and depth."""
    grid: dict[tuple[int, float], list[float]] = {}
    rows: dict[int, list[float]] = {}
    for one in results:
        length, depth = one.extra.get("length"), one.extra.get("depth")
        if one.credit is not None and isinstance(length, int | float) and isinstance(depth, int | float):
            grid.setdefault((int(length), depth), []).append(one.credit)
            rows.setdefault(int(length), []).append(one.credit)
    if not rows:
        return None
    scores = {length: fmean(rows[length]) for length in sorted(rows)}
    shortest = scores[min(scores)]
    effective = max(n for n, score in scores.items() if score >= KEPT * shortest - 1e-9) if shortest else None
    figures = [Figure("effective length", f"{effective:,}" if effective else "none")]
    figures += [
        Figure(f"{n:,}", f"{score:.1%}", "by length, in tokens", shade=score) for n, score in scores.items()
    ]
    cells = []
    for (length, depth), credits in sorted(grid.items()):
        score = fmean(credits)
        cells.append({"length": length, "depth": depth, "score": score, "total": len(credits)})
        figures.append(
            Figure(f"depth {depth:.0%}", f"{score:.1%}", "by length and depth", f"{length:,}", score)
        )
    lengths = [
        {"length": n, "depth": None, "score": score, "total": len(rows[n])} for n, score in scores.items()
    ]
    return Measures(
        {"cells": cells, "lengths": lengths, "effective_length": effective},
        figures,
        f"The effective length is the longest that keeps {KEPT:.0%} of the score at the shortest.",
    )


SUITE = Suite(
    "long_context",
    "finds what is buried in a long context",
    version=1,
    generates=True,
    flags={
        "lengths": Flag("LIST", "context lengths, as in 1k,8k,128k", _lengths, repeatable=True),
        "vault": Flag("DIR", "your own notes to search", _path),
        "anonymization_map": Flag(
            "FILE", "names to replace in the vault", _path, default=Path("fixtures/anonymization_map.json")
        ),
        "no_anonymize": Flag(None, "send the vault as it is"),
    },
    measure=measure,
    data=["notes", "anonymization_map.example.json"],
)

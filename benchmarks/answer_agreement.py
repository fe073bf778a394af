"""Measures how often `Reply.answers` agrees with people's verdicts on real replies.

    python benchmarks/answer_agreement.py evouna.jsonl nq301.jsonl [--half held-out] [--disagreements]

A row has `question`, `gold` (the accepted answers), `reply`, `human` (true or false) and an optional `part`.
"""

import argparse
import json
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness import Reply

Row = dict[str, Any]
SCORERS: dict[str, Callable[[Row], object]] = {
    "contains": lambda row: Reply(row["reply"]).contains(row["gold"]),
    "answers": lambda row: Reply(row["reply"]).answers(row["gold"]),
    "answers, with the question": lambda row: Reply(row["reply"]).answers(
        row["gold"], question=row["question"]
    ),
}


def half(row: Row) -> str:
    """Half of the questions, with all their replies, were not looked at while the rules were written."""
    return "development" if zlib.crc32(row["question"].encode()) % 2 else "held-out"


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure Reply.answers against people's verdicts.")
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--half", choices=["development", "held-out"], help="default: all rows")
    parser.add_argument("--disagreements", action="store_true")
    args = parser.parse_args()
    groups: dict[str, list[Row]] = {}
    for path in args.files:
        for row in map(json.loads, path.read_bytes().splitlines()):
            if args.half in (None, half(row)):
                groups.setdefault(f"{path.stem} {row.get('part', '')}".strip(), []).append(row)
    for group, rows in sorted(groups.items()):
        print(group)
        for name, scorer in SCORERS.items():
            started = time.perf_counter()
            checks = [(row, scorer(row)) for row in rows]
            each = 1000 * (time.perf_counter() - started) / len(rows)
            agreed = sum(bool(check) == row["human"] for row, check in checks)
            wrong = [bool(check) for row, check in checks if not row["human"]]
            print(
                f"  {name}: agrees on {agreed} of {len(rows)} ({agreed / len(rows):.1%}), "
                f"passes {sum(wrong)} of {len(wrong)} wrong replies, {each:.1f} ms a reply"
            )
            for row, check in checks:
                if args.disagreements and name == "answers" and bool(check) != row["human"]:
                    print(f"    people {'accept' if row['human'] else 'reject'} it; {check}")


if __name__ == "__main__":
    main()

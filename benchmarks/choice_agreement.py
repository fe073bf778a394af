"""Measures how often `read_choice` agrees with the labels on real answers.

    python benchmarks/choice_agreement.py english_answers.jsonl
    python benchmarks/choice_agreement.py korean_answers.jsonl --questions korean_questions.jsonl

An answer is a JSON line of `text` and `chosen` (letters), with either its own `question` and `choices`
or a `case` that is an `id` in the questions file. Answers marked `unclear` are left out.
"""

import argparse
import json
import time
import zlib
from pathlib import Path
from typing import Any

from harness import read_choice


def read_rows(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file if line.strip()]


def is_held_out(row: dict[str, Any]) -> bool:
    """A third of the questions, with all their answers, was not looked at while the rules were written."""
    return zlib.crc32(row["question"].encode()) % 3 == 0


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure read_choice against labelled answers.")
    parser.add_argument("answers", type=Path)
    parser.add_argument("--questions", type=Path)
    args = parser.parse_args()
    questions = {row["id"]: row for row in read_rows(args.questions)} if args.questions else {}
    rows = [
        questions.get(row.get("case"), {}) | row for row in read_rows(args.answers) if not row.get("unclear")
    ]
    started = time.perf_counter()
    for row in rows:
        row["read"] = read_choice(row["text"], row["choices"], row["question"])
    seconds = time.perf_counter() - started
    for row in rows:
        if row["read"] != row["chosen"]:
            print(f"  labelled {row['chosen']}, read {row['read']}: {row['text'][:200]!r}")
    parts = {
        "development": [row for row in rows if not is_held_out(row)],
        "held out": [row for row in rows if is_held_out(row)],
        "all": rows,
    }
    for name, part in parts.items():
        if part:
            agreed = sum(row["read"] == row["chosen"] for row in part)
            print(f"{name}: {agreed} of {len(part)} ({agreed / len(part):.1%})")
    print(f"{1000 * seconds / len(rows):.2f} ms an answer")


if __name__ == "__main__":
    main()

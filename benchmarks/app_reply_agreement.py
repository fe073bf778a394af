"""How well `answers` and `number` agree with the labels on replies in an application's style.

python benchmarks/app_reply_agreement.py [FILE...] [--disagreements]

A row has `check`, `question`, `expected`, `reply` and `met`. The rows are model-written and model-labelled.
"""

import argparse
import json
from pathlib import Path
from typing import Any

from harness import Check, Reply

DATA = Path(__file__).parents[1] / "tests" / "data"
# No rule may be fitted to the unseen file, or it stops showing what to expect on new replies.
FILES = [
    DATA / "faults/app_replies.jsonl",
    DATA / "app_replies_fitted.jsonl",
    DATA / "app_replies_unseen.jsonl",
]


def check(row: dict[str, Any]) -> Check:
    reply = Reply(row["reply"], question=row["question"])
    return reply.answers(row["expected"]) if row["check"] == "answers" else reply.is_near(row["expected"])


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure `answers` and `number` against labelled replies.")
    parser.add_argument("files", type=Path, nargs="*", default=FILES)
    parser.add_argument("--disagreements", action="store_true")
    args = parser.parse_args()
    for path in args.files:
        rows = [json.loads(line) for line in path.read_bytes().splitlines()]
        wrong = [(row, found) for row in rows if (found := check(row)).met != row["met"]]
        agreed, misses = len(rows) - len(wrong), sum(not row["met"] for row in rows)
        print(
            f"{path.stem}: agrees on {agreed} of {len(rows)} ({agreed / len(rows):.1%}), "
            f"passes {sum(found.met for _, found in wrong)} of {misses} wrong replies"
        )
        for row, found in wrong if args.disagreements else ():
            print(f"  labelled {'met' if row['met'] else 'missed'}: {row['question']} {found}")


if __name__ == "__main__":
    main()

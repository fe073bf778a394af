"""Measures how often a judge model agrees with people's verdicts on real replies.

    python benchmarks/judge_agreement.py FOLDER --base-url http://127.0.0.1:8080/v1 --model NAME --limit 100

FOLDER holds evouna.jsonl and nq301.jsonl (`question`, `gold`, `reply`, `human`), which are judged against
a reference, and llmbar.jsonl (`question`, two `replies`, and `human`, the better one from 1), which is
judged in both orders. Requests go one at a time. The server's key, if it has one, is HARNESS_API_KEY.
"""

import argparse
import json
import os
import random
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import httpx

from harness._checks.verdict import judge_question, read_preference, read_verdict, versus_question
from harness._core.types import Message
from harness._scoring.statistics import wilson

CORRECT = "Gives the same answer to the question as the reference, or as one of its lines"
BETTER = "Does what the user asked, precisely and correctly"

Ask = Callable[[str], str]
Row = dict[str, Any]


def judge_answer(ask: Ask, row: Row) -> bool | None:
    transcript = [Message("user", row["question"]), Message("assistant", row["reply"])]
    verdict = read_verdict(ask(judge_question(CORRECT, transcript, reference="\n".join(row["gold"]))))
    return None if verdict is None else verdict.met


def judge_pair(ask: Ask, row: Row) -> int | None:
    """The better reply, from 1. It is 0, a tie, unless both orders name the same one."""
    asked = [Message("user", row["question"])]
    one, two = row["replies"]
    forward = read_preference(ask(versus_question(BETTER, asked, one, two)))
    backward = read_preference(ask(versus_question(BETTER, asked, two, one)))
    if forward is None or backward is None:
        return None
    return {("first", "second"): 1, ("second", "first"): 2}.get((forward[0], backward[0]), 0)


def kappa(pairs: Sequence[tuple[Any, Any]]) -> float | None:
    """Cohen's kappa. None where both sides only ever say one thing."""
    people, judge = Counter(human for human, _ in pairs), Counter(said for _, said in pairs)
    chance = sum(count * judge[label] for label, count in people.items())
    agreed, square = sum(human == said for human, said in pairs) * len(pairs), len(pairs) ** 2
    return None if chance == square else (agreed - chance) / (square - chance)


def share(count: int, total: int) -> str:
    if not total:
        return "0 of 0"
    low, high = wilson(count / total, total)
    return f"{count} of {total} ({count / total:.1%}; 95% interval {low:.0%} to {high:.0%})"


def figures(pairs: Sequence[tuple[Any, Any]], *, versus: bool) -> dict[str, str]:
    """From pairs of a person's verdict and the judge's, which is None where it could not be read."""
    read = [(human, said) for human, said in pairs if said is not None]
    agreed, beyond_chance = sum(human == said for human, said in read), kappa(read)
    found = {
        "unreadable": share(len(pairs) - len(read), len(pairs)),
        "agreement, of all": share(agreed, len(pairs)),
        "agreement, of the readable": share(agreed, len(read)),
        "kappa, of the readable": "undefined" if beyond_chance is None else f"{beyond_chance:.2f}",
    }
    if versus:
        ties = sum(said == 0 for _, said in read)
        worse = len(read) - agreed - ties
        return found | {"ties": share(ties, len(read)), "worse reply preferred": share(worse, len(read))}
    wrong = [said for human, said in read if not human]
    right = [said for human, said in read if human]
    return found | {
        "wrong replies passed": share(sum(wrong), len(wrong)),
        "right replies failed": share(len(right) - sum(right), len(right)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure a judge model against people's verdicts.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--base-url", required=True)
    parser.add_argument("--model", required=True)
    parser.add_argument("--limit", type=int, help="rows of each file (default: all)")
    parser.add_argument("--pairs", type=int, help="rows of llmbar, at two requests each (default: --limit)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--max-tokens", type=int, default=200)
    parser.add_argument("--replies", type=Path, help="keep the judge's replies in this file, and reuse them")
    args = parser.parse_args()
    saved = args.replies.read_bytes().splitlines() if args.replies and args.replies.exists() else []
    kept: dict[str, str] = dict(map(json.loads, saved))
    key = os.environ.get("HARNESS_API_KEY")
    headers = {"Authorization": f"Bearer {key}"} if key else {}

    def ask(question: str) -> str:
        messages = [{"role": "user", "content": question}]
        body = {"model": args.model, "messages": messages, "temperature": 0, "max_tokens": args.max_tokens}
        if (request := json.dumps(body)) not in kept:
            url = f"{args.base_url.rstrip('/')}/chat/completions"
            response = httpx.post(url, json=body, headers=headers, timeout=900).raise_for_status()
            kept[request] = response.json()["choices"][0]["message"]["content"] or ""
            if args.replies:
                with args.replies.open("a", encoding="utf-8") as file:
                    print(json.dumps([request, kept[request]]), file=file)
        return kept[request]

    for name in ("evouna", "nq301", "llmbar"):
        versus = name == "llmbar"
        rows = [json.loads(line) for line in (args.folder / f"{name}.jsonl").read_bytes().splitlines()]
        random.Random(args.seed).shuffle(rows)
        rows = rows[: args.pairs if versus and args.pairs is not None else args.limit]
        started = time.perf_counter()
        pairs = [(row["human"], (judge_pair if versus else judge_answer)(ask, row)) for row in rows]
        print(f"{name}: {len(rows)} rows, {time.perf_counter() - started:.0f} s")
        for label, figure in figures(pairs, versus=versus).items():
            print(f"  {label}: {figure}", flush=True)


if __name__ == "__main__":
    main()

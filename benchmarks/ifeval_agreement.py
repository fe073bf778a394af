"""Compares our IFEval verdicts with the reference checker's, and prints the paper's four accuracies.

    python benchmarks/ifeval_agreement.py input_data.jsonl gpt4_answers.jsonl

Each answer is a JSON line of `case`, `text`, and the reference's `strict` and `loose` verdicts.
"""

import argparse
import json
from pathlib import Path
from statistics import mean

from harness import load_instructions

PAPER = {"strict": (76.89, 83.57), "loose": (79.30, 85.37)}  # GPT-4, by prompt and by instruction
RANDOM = {"1122", "1129"}  # the reference swaps these prompts' "#" and "!" for a random letter


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure agreement with IFEval's reference checker.")
    parser.add_argument("prompts")
    parser.add_argument("answers", type=Path)
    args = parser.parse_args()
    scenarios = {scenario.id: scenario for scenario in load_instructions(args.prompts)}
    with args.answers.open(encoding="utf-8") as file:
        answers = [json.loads(line) for line in file if line.strip()]
    for mode, (by_prompt, by_instruction) in PAPER.items():
        verdicts, matches = [], []
        for answer in answers:
            criteria = scenarios[answer["case"]].criteria
            checks = [each.check(answer["text"], loose=mode == "loose") for each in criteria.values()]
            verdicts.append([check.met for check in checks])
            if answer["case"] in RANDOM:
                continue
            for name, check, reference in zip(criteria, checks, answer[mode], strict=True):
                matches.append(check.met == reference)
                if check.met != reference:
                    print(
                        f"  {mode} {answer['case']} {name}: reference {reference}, ours {check.met} ({check})"
                    )
        print(f"{mode}: {sum(matches)} of {len(matches)} verdicts match ({mean(matches):.2%})")
        print(f"{mode}, by prompt: {mean(map(all, verdicts)):.2%} (paper {by_prompt:.2f}%)")
        flat = [met for prompt in verdicts for met in prompt]
        print(f"{mode}, by instruction: {mean(flat):.2%} (paper {by_instruction:.2f}%)")


if __name__ == "__main__":
    main()

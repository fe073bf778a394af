"""How often the reader of choices agrees with the labels on real answers."""

import json

from harness import read_choice


def rows_of(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def agreement(rows):
    return sum(read_choice(r["text"], r["choices"], r["question"]) == r["chosen"] for r in rows) / len(rows)


def test_agrees_with_the_english_labels(shared_data):
    assert agreement(rows_of(shared_data / "mcq/english_answers.jsonl")) >= 0.96


def test_agrees_with_the_korean_labels(shared_data):
    questions = {row["id"]: row for row in rows_of(shared_data / "mcq/korean_questions.jsonl")}
    answers = rows_of(shared_data / "mcq/korean_answers.jsonl")
    assert agreement([questions[row["case"]] | row for row in answers if not row["unclear"]]) >= 0.98

"""`answers` and `number` on replies in an application's style. All are model-written and model-labelled."""

import json
import runpy

import pytest

from conftest import ROOT
from harness import Reply, has_negation, read_number, split_clauses

BENCHMARK = runpy.run_path(str(ROOT / "benchmarks" / "app_reply_agreement.py"))
FAULTS, FITTED, UNSEEN = BENCHMARK["FILES"]
EGGS = "Sam has 5 boxes of 6 eggs and breaks 4. How many eggs remain?"


def rows(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


@pytest.mark.parametrize(
    ("path", "errors", "false_passes"), [(FAULTS, 0, 0), (FITTED, 25, 5), (UNSEEN, 8, 0)]
)
def test_agrees_with_the_labels(path, errors, false_passes):
    wrong = [row["met"] for row in rows(path) if BENCHMARK["check"](row).met != row["met"]]
    assert len(wrong) <= errors
    assert wrong.count(False) <= false_passes


def test_the_question_of_a_table_reaches_both_checks(project):
    cases = [
        {"id": f"c{at}", "q": row["question"], row["check"]: row["expected"]}
        for at, row in enumerate(rows(FAULTS))
    ]
    replies = [
        {"model": "m", "case": f"e/c{at}", "text": row["reply"]} for at, row in enumerate(rows(FAULTS))
    ]
    project.write("evals/rows.json", json.dumps(cases))
    project.write("replies.jsonl", "\n".join(map(json.dumps, replies)))
    project.write(
        "evals/e.yaml",
        'id: e\ncases: rows.json\nprompt: "{{ q }}"\n'
        'criteria: {a: {answers: "{{ answers }}"}, n: {number: "{{ number }}"}}\n',
    )
    project.run("evals", "--responses=replies.jsonl")
    met = {result["case"] for result in project.results() if result["outcome"] == "met"}
    assert met == {f"e/c{at}" for at, row in enumerate(rows(FAULTS)) if row["met"]}


@pytest.mark.parametrize("question", ["", EGGS])
@pytest.mark.parametrize("text", [
    "There are 26 eggs. He breaks 4 more. 22 remain.",
    "**26 eggs** are in the boxes, so 26 - 4 = 22.",
    "With 26 eggs at first and 4 broken, there are 22.",
    "He has 26 eggs left but gives some away, ending up with 22.",
    "26 eggs remain in the boxes.\nTherefore he can fill 22 cups.",
])  # fmt: skip
def test_a_number_that_is_only_in_the_working_misses(question, text):
    reply = Reply(text, question=question)
    assert reply.is_near(22)
    assert not reply.is_near(26)


def test_the_question_picks_the_number_and_its_unit():
    text = "Delivery takes 2 weeks and costs $6 for 3 items."
    for question, number in (
        ("What does it cost?", 6),
        ("How many days does it take?", 14),
        ("How many items?", 3),
    ):
        assert str(Reply(text, question=question).is_near(0)).startswith(f"gives {number},")
    assert Reply("It was $15, but is now $20.", question="What was the fee before?").answers("$15")


def test_the_public_readers():
    values = [read_number(text) for text in ("0.125", "1 234,5", "twenty-one", "3 items")]
    assert values == [0.125, 1234.5, 21, None]
    assert [has_negation(text) for text in ("It isn't.", "Not only that.", "Jamais.")] == [True, False, True]
    assert split_clauses("The car costs 1,500, but it runs") == ["The car costs 1,500", " ", " it runs"]

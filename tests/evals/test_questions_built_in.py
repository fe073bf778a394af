"""The built-in questions are model-written, so every key that can be computed is computed here."""

import itertools
import math
import sqlite3
import statistics
from collections import Counter
from contextlib import closing
from fractions import Fraction
from functools import cache

import pytest

from conftest import ROOT
from harness import load_questions

QUESTIONS = load_questions(ROOT / "fixtures/questions/mcq.jsonl")
BY_ID = {question.id: question for question in QUESTIONS}


def right(question):
    return question.choices["ABCD".index(question.answer)]


def with_code(language):
    return [
        pytest.param(question, question.text.split(f"```{language}\n")[1].removesuffix("```"), id=question.id)
        for question in QUESTIONS
        if f"```{language}\n" in question.text
    ]


@pytest.mark.parametrize(("question", "code"), with_code("python"))
def test_python_prints_the_key(question, code, capsys):
    exec(code, {})
    assert capsys.readouterr().out.strip() == right(question)


@pytest.mark.parametrize(("question", "query"), with_code("sql"))
def test_sqlite_returns_the_key(question, query):
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript("CREATE TABLE t (x INTEGER); INSERT INTO t VALUES (1), (2), (2), (5), (NULL)")
        assert [str(value) for (value,) in db.execute(query)] == [right(question)]


@cache
def edits(a, b):
    if not a or not b:
        return len(a + b)
    return min(edits(a[1:], b) + 1, edits(a, b[1:]) + 1, edits(a[1:], b[1:]) + (a[0] != b[0]))


def top_of_stack(*steps):
    stack = []
    for step in steps:
        stack = stack[:-1] if step == "pop" else [*stack, step]
    return stack[-1]


COMPUTED = {
    "algorithms-stack": top_of_stack(4, 7, "pop", 9, 2, "pop"),
    "algorithms-complete-graph": math.comb(7, 2),
    "algorithms-binary-number": 0b101101,
    "algorithms-inversions": sum(a > b for a, b in itertools.combinations([4, 1, 3, 2], 2)),
    "algorithms-edit-distance": edits("stone", "atoned"),
    "machine-learning-precision": 30 / (30 + 10),
    "machine-learning-recall": 40 / (40 + 10),
    "machine-learning-f1": statistics.harmonic_mean([1.0, 0.25]),
    "machine-learning-dense-layer": 10 * 5 + 5,
    "machine-learning-convolution": sum(start + 5 <= 32 for start in range(32)),
    "machine-learning-gradient-step": 3 - 0.1 * 2 * 3,
    "machine-learning-entropy": -sum(p * math.log2(p) for p in (0.5, 0.25, 0.25)),
    "data-analysis-median": statistics.median([3, 9, 4, 20, 7, 5]),
    "data-analysis-variance": statistics.variance([2, 4, 9]),
    "data-analysis-z-score": statistics.NormalDist(70, 8).zscore(58),
    "data-analysis-weighted-mean": statistics.mean([20] * 10 + [40] * 30),
    "data-analysis-base-rate": round(100 * 0.01 * 0.9 / (0.01 * 0.9 + 0.99 * 0.1)),
    "data-analysis-dice": sum(a + b == 9 for a in range(1, 7) for b in range(1, 7)) / 36,
    "data-analysis-percent-change": 200 * 1.5 * 0.6,
    "data-analysis-correlation": statistics.correlation([1, 2, 3, 4], [10 - 2 * x for x in (1, 2, 3, 4)]),
}


@pytest.mark.parametrize("id", COMPUTED)
def test_arithmetic_gives_the_key_and_no_other_option(id):
    question = BY_ID[id]
    equal = [text for text in question.choices if math.isclose(Fraction(text.rstrip("%")), COMPUTED[id])]
    assert equal == [right(question)]


def test_no_question_with_a_number_for_its_key_goes_unchecked():
    numeric = {q.id for q in QUESTIONS if "```" not in q.text and right(q).lstrip("-")[0].isdigit()}
    assert numeric == set(COMPUTED)
    assert len(with_code("python")) + len(with_code("sql")) + len(COMPUTED) == 42


def test_keys_are_balanced_in_every_subject():
    assert len(QUESTIONS) == 60
    for subject, count in Counter(question.subject for question in QUESTIONS).items():
        keys = Counter(question.answer for question in QUESTIONS if question.subject == subject)
        assert keys == dict.fromkeys("ABCD", count / 4)


@pytest.mark.parametrize("pick", [max, min])
def test_picking_by_length_does_no_better_than_chance(pick):
    score = 0
    for question in QUESTIONS:
        assert len(set(question.choices)) == 4
        picked = [text for text in question.choices if len(text) == pick(map(len, question.choices))]
        score += (right(question) in picked) / len(picked)
    assert score / len(QUESTIONS) < 0.33

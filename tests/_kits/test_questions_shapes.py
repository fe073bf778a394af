"""Shapes of published data sets that are easy to misread."""

import json
from pathlib import Path

import openpyxl
import pytest

from harness import Options, UsageError, load_questions

FAULTS = Path(__file__).parents[1] / "data" / "faults"


@pytest.fixture
def load(tmp_path):
    def load(*rows):
        (tmp_path / "quiz.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        options = Options()
        return load_questions(tmp_path / "quiz.jsonl", options), options.notes

    return load


def row(**cells):
    return {"question": "Which one?", "choices": ["x", "y"], "answer": "B"} | cells


def write_workbook(path, **sheets):
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for cells in rows:
            sheet.append(cells)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "name",
    [
        "ans_columns.jsonl",
        "correct_answers_list.json",
        "labels_without_space.jsonl",
        "null_answer_beside_label.jsonl",
        "options_inside_question.json",
        "target_scores.json",
    ],
)
def test_each_shape_gives_the_same_questions(name):
    options = Options()
    assert [(q.text, q.choices, q.answer) for q in load_questions(FAULTS / name, options)] == [
        ("Which is a metal?", ("Wood", "Tin", "Wool"), "B"),
        ("Which is a bird?", ("Wren", "Cod", "Ant"), "A"),
        ("Which is a prime?", ("4", "6", "7"), "C"),
        ("Which is a fruit?", ("Leek", "Plum", "Kale"), "B"),
    ]
    assert options.notes == []


def test_a_premise_is_asked_with_its_question():
    first, second, *_ = load_questions(FAULTS / "premise_dropped.jsonl")
    assert (first.text, first.answer) == ("The lamp went dark.\n\nWhat was the cause?", "A")
    assert second.text == "I left the ice in the sun.\n\nWhat happened as a result?"


@pytest.mark.parametrize(
    ("cells", "text"),
    [
        ({"article": "Tin is a soft metal."}, "Tin is a soft metal.\n\nWhich one?"),
        ({"story": "今天下了很大的雨。"}, "今天下了很大的雨。\n\nWhich one?"),
        ({"article": "12b"}, "Which one?"),
        (
            {"premise": "Tin is a soft metal.", "question": "Tin is a soft metal. Why?"},
            "Tin is a soft metal. Why?",
        ),
        ({"question": None, "prompt": "Which?"}, "Which?"),
    ],
)
def test_text_that_the_question_needs_is_shown_once(load, cells, text):
    [question], notes = load(row(**cells))
    assert (question.text, notes) == (text, [])


def test_long_text_that_is_left_out_is_named(load):
    extra = {"setup": "The lamp went dark.", "facts": ["Tin is a soft metal."], "level": "very hard"}
    _, notes = load(row(), row(**extra, context="First.", passage="Then a second passage."))
    assert notes == [
        "quiz: the model is not shown 3 columns of long text ('setup', 'facts', 'passage'); "
        "if the questions need one, name it `context`"
    ]


def test_long_text_under_no_name_is_named(tmp_path):
    (tmp_path / "a.csv").write_text(",question,A,B,answer,\nThe lamp went dark.,Why?,x,y,A,\n")
    options = Options()
    load_questions(tmp_path / "a.csv", options)
    assert "one with no name" in options.notes[0]


@pytest.mark.parametrize("form", ["{}){}", "({}){}", "{}.{}", "{}:{}", "[{}] {}", "{}、{}", "（{}）{}"])
def test_labels_come_off_options_and_keys(load, form):
    choices = [form.format(*pair) for pair in zip("AB", ["Wood", "Tin"], strict=True)]
    [question], _ = load(row(choices=choices, answer=choices[1]))
    assert (question.choices, question.answer) == (("Wood", "Tin"), "B")


@pytest.mark.parametrize(
    "choices",
    [
        ["a.sort()", "b.pop()"],
        ["A.sort()", "B.pop()"],
        ["A.size", "B.size"],
        ["A.D. 79", "B.C. 44"],
        ["A:B", "B:A"],
        ["(a)*", "(b)+"],
        ["[a] only", "[b] too"],
    ],
)
def test_options_that_only_look_labelled_are_kept(load, choices):
    assert load(row(choices=choices))[0][0].choices == tuple(choices)


def test_an_empty_answer_is_not_taken_from_a_column_that_means_something_else(load):
    questions, notes = load(row(answer=None, label="A"), row(label="A", question="And now?"))
    assert [(question.text, question.answer) for question in questions] == [("And now?", "B")]
    assert "line 1 (no answer)" in notes[0]
    questions, notes = load(row(answer=None, label="A"), row(label=None, question="And now?"))
    assert ([question.answer for question in questions], notes) == (["A", "B"], [])


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ("Which? (A) red (B) green", "Which?"),
        ("Which? A. red B. green", "Which?"),
        ("Which?\nChoices:\na) red\nb) green\nAnswer: b", "Which?"),
        (
            "(A) is one and\n(B) is two. Which?\nA. red\nB. green\nPick one.",
            "(A) is one and\n(B) is two. Which?\nPick one.",
        ),
    ],
)
def test_options_inside_the_question(load, typed, text):
    [question], _ = load({"input": typed, "target": "(B)"})
    assert (question.text, question.choices, question.answer) == (text, ("red", "green"), "B")


def test_options_that_carry_their_key(load):
    flagged = [{"text": "B", "correct": True}, {"text": "A", "correct": False}]
    questions, notes = load(
        {"question": "Which?", "options": flagged},
        {"input": "How many?", "target_scores": {"1": 0, "0": 1.0}},
        {"input": "Both?", "target_scores": {"x": 1, "y": 1}},
    )
    assert [(q.choices, q.answer) for q in questions] == [(("B", "A"), "A"), (("1", "0"), "B")]
    assert "line 3 (several answers)" in notes[0]


def test_a_text_that_the_options_complete_is_the_question(load):
    [question], notes = load({"ctx": "She lifts the lid and", "endings": ["stirs.", "flies."], "label": "0"})
    assert (question.text, question.answer, notes) == ("She lifts the lid and", "A", [])


def test_one_question_whose_options_are_objects(load):
    [question], _ = load(row(choices=[{"label": "A", "text": "x"}, {"label": "B", "text": "y"}]))
    assert question.choices == ("x", "y")


def test_a_workbooks_sheets_are_subjects(tmp_path):
    header = ["Question", "A", "B", "Answer"]
    path = write_workbook(
        tmp_path / "quiz.xlsx",
        Notes=[["Written in spring"]],
        Sums=[["Week 1"], [], header, ["Half of 5?", 2.0, 2.5, 2.5]],
        Logic=[header, ["Is it so?", True, False, "A"]],
    )
    assert [(q.subject, q.choices, q.answer) for q in load_questions(path)] == [
        ("Sums", ("2", "2.5"), "B"),
        ("Logic", ("TRUE", "FALSE"), "A"),
    ]
    assert [question.text for question in load_questions(f"{path}#logic")] == ["Is it so?"]
    with pytest.raises(UsageError, match="no sheet 'Logik'; did you mean Logic"):
        load_questions(f"{path}#Logik")
    bare = write_workbook(tmp_path / "bare.xlsx", Sheet=[["Half of 5?", 2, 2.5, "B"]])
    assert load_questions(bare)[0].choices == ("2", "2.5")


def test_a_folder_leaves_out_workbooks_that_are_no_further_data_set(tmp_path):
    rows = [["question", "A", "B", "answer"], ["Why?", "x", "y", "A"]]
    (tmp_path / "a.csv").write_text("\n".join(map(",".join, rows)))
    write_workbook(tmp_path / "a.xlsx", Sheet=rows)
    write_workbook(tmp_path / "b.xlsx", Sheet=rows)
    write_workbook(tmp_path / "budget.xlsx", Sheet=[["month", "cost"], ["May", 3]])
    options = Options()
    assert [question.section for question in load_questions(tmp_path, options)] == ["a", "b"]
    assert [Path(note.partition(".xlsx")[0]).name for note in options.notes] == ["a", "budget"]

import re
from dataclasses import replace

import pytest

from harness import Grades, Options, Question, UsageError

ONE = Question("1", "Which?", ("x", "y"), "A")


@pytest.fixture
def grades(tmp_path):
    def read(text, name="grades.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return Grades(tmp_path / name)

    return read


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "model,case,credit\nm,1,0.5"),
        ("a.csv", "\ufeffMy grades;;\n;;\nGrade;ID;Model\n0,5; 1 ;M\n"),
        ("a.tsv", "model\tcase\tcredit\tsample\nm\t1\t50%\t0.0"),
        ("a.jsonl", '{"model": "m", "case": 1, "credit": 0.5, "sample": 0, "outcome": "missed"}'),
    ],
)
def test_every_form_gives_the_same_grade(grades, name, text):
    assert grades(text, name).credit(ONE, "m", "baseline", 0) == 0.5


def test_the_most_exact_row_wins(grades):
    read = grades("model,case,credit,prompt,sample\nm,1,1,cot,1\nm,1,0,,\nm,1,0.5,cot,")
    trials = [("m", "baseline", 1), ("m", "cot", 0), ("m", "cot", 1), ("n", "cot", 1)]
    assert [read.credit(ONE, *trial) for trial in trials] == [0, 0.5, 1, None]


@pytest.mark.parametrize(
    ("rows", "says"),
    [
        ("m,1,2", "line 2: the credit is '2'"),
        ("m,1,nan", "line 2: the credit is 'nan'"),
        (",1,1", "line 2: no model"),
        ("m,1,1,first", "line 2: the sample is 'first'"),
        ("m,1,1\nm,1,0", "line 3: line 2 gives this reply another credit"),
        ("m,1,", "holds no grades"),
    ],
)
def test_a_bad_row_is_named(grades, rows, says):
    with pytest.raises(UsageError, match=re.escape(says)):
        grades(f"model,case,credit,sample\n{rows}")


def test_a_decimal_comma_is_not_read_as_no_credit(grades):
    with pytest.raises(UsageError, match="line 2: a decimal comma"):
        grades("model,case,credit,prompt\nm,1,0,25")


def test_rows_that_are_not_applied_are_noted(grades):
    options = Options(subjects=("sql",))
    grades("model,case,credit\nm,1,\nm,2,1").check([ONE], options)
    assert [note.partition(".csv: ")[2] for note in options.notes] == [
        "1 grade not applied, being for questions outside --subject (line 3)",
        "1 grade left blank (line 2)",
    ]


def test_an_id_in_two_sections_needs_its_section(grades):
    both = [replace(ONE, section="a"), replace(ONE, section="b")]
    with pytest.raises(UsageError, match="'1' is in a and b; say which under `section`"):
        grades("model,case,credit\nm,1,1").check(both, Options())
    read = grades("model,case,credit,section\nm,1,1,b")
    read.check(both, Options())
    assert [read.credit(question, "m", "baseline", 0) for question in both] == [None, 1]


def test_a_data_set_run_alone_takes_its_sections_grades_unless_another_claims_them(grades):
    read = grades("model,case,credit,section\nm,1,1,b")
    read.check([ONE], Options())
    assert read.credit(ONE, "m", "baseline", 0) == 1
    with pytest.raises(UsageError, match="graded for several sections"):
        grades("model,case,credit,section\nm,1,1,a\nm,1,0,b").check([ONE], Options())

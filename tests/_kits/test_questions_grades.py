import re
from dataclasses import replace

import pytest

from harness import Grades, Options, Question, UsageError
from harness._scoring.grades import Grade, GradeIndex, read_grades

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
    options = Options(flags={"subject": ("sql",)})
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


def test_only_grades_of_the_choice_override_it(grades):
    read = grades(
        "case,criterion,suite,grade\n1,polite,,0\n1,Correct,mcq,yes\nfaq/1,correct,faq,no\n1,brief,,"
    )
    options = Options(models=("m",))
    read.check([ONE], options)
    assert read.credit(ONE, "m", "baseline", 0) == 1
    assert [note.partition(".csv: ")[2] for note in options.notes] == [
        "1 grade not applied to the questions, being for another suite (line 4)"
    ]
    assert grades("case,criterion,grade\n1,polite,0").credit(ONE, "m", "baseline", 0) is None


@pytest.fixture
def read(tmp_path):
    def read(text, name="grades.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return read_grades(tmp_path / name)

    return read


def test_a_grade_has_every_part_of_its_row(read, tmp_path):
    header = "Model;Case;Criterion;Prompt;Sample;Section;Suite;Reply;Verdict;Random"
    first, second = read(f"{header}\nM;faq/1;right;cot;2;s;faq;ab12;Met;TRUE\nM;faq/2\n;faq/3;;;;;;;0,5")
    place = f"{tmp_path / 'grades.csv'}, line"
    assert first == Grade("M", "faq/1", "right", "cot", 2, "s", "faq", "ab12", 1, True, True, f"{place} 2")
    assert second == Grade(case="faq/3", credit=0.5, place=f"{place} 4")


def test_credit_in_words(read):
    words = ["met", "PASS", "Yes", "true", "100%", "missed", "Fail", "no", "FALSE", "0", "error", "skipped"]
    found = read("\n".join(["case,outcome", *(f"{at},{word}" for at, word in enumerate(words))]))
    assert [grade.credit for grade in found] == [1] * 5 + [0] * 5


def test_the_scorers_own_outcome_is_not_taken_for_a_grade(read):
    lines = '{"case": "a", "outcome": "met"}\n{"case": "b", "outcome": "met", "grade": false}'
    assert [(grade.case, grade.credit) for grade in read(lines, "a.jsonl")] == [("b", 0)]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("case,grade\n1,maybe", "line 2: the credit is 'maybe'"),
        ("case,grade,model\n,1,m", "line 2: no case"),
        ("case,grade,random\n1,1,some", "line 2: `random` is 'some'"),
        ("case,grade,criterion\n1,1,a\n1,0,b\n1,0,A", "line 4: line 2 gives this reply another credit"),
        ("case,comment\n1,fine", "no header with the columns case and credit"),
    ],
)
def test_a_bad_grade_is_named(read, text, says):
    with pytest.raises(UsageError, match=re.escape(says)):
        read(text)


def test_the_index_finds_the_most_exact_grade(read):
    rows = ["1,,,,0.1", "1,m,,,0.2", "1,m,right,,0.3", "1,m,right,old,0.4", "1,m,right,new,0.5"]
    index = GradeIndex(read("\n".join(["case,model,criterion,reply,credit", *rows])))
    results = [("n", "right", "x"), ("M", "brief", "x"), ("m", "Right", "x"), ("m", "right", "new")]
    found = [index.find(case="1", model=m, criterion=c, reply=r, sample=0) for m, c, r in results]
    assert [grade.credit for grade in found] == [0.1, 0.2, 0.3, 0.5]
    assert index.find(case="2", model="m") is None

import csv
import io
import json
import random
import re
from dataclasses import replace

import pytest

from harness import Options, Question, UsageError, load_questions

COLOURS = ["red", "green", "blue"]


@pytest.fixture
def save(tmp_path):
    def save(content, name="quiz.jsonl"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        text = content if isinstance(content, str) else "".join(json.dumps(row) + "\n" for row in content)
        path.write_bytes(text.encode())
        return path

    return save


def row(answer, choices=COLOURS, **more):
    return {"question": "Which one?", "choices": choices, "answer": answer, **more}


def keys(path, **options):
    return "".join(question.answer for question in load_questions(path, Options(flags=options)))


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def refused(says):
    return pytest.raises(UsageError, match=re.escape(says))


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("korean_quiz.json", 49),
        ("mmlu_machine_learning.csv", 105),
        ("mmlu_pro.jsonl", 140),
        ("codemmlu_challenge.csv", 292),
    ],
)
def test_published_files_load_as_they_are(shared_data, name, count):
    questions = load_questions(shared_data / "mcq" / "as_found" / name)
    assert len({question.id for question in questions}) == len(questions) == count


def test_published_keys_and_faults_are_read_rightly(shared_data):
    folder = shared_data / "mcq" / "as_found"
    published = json.loads((folder / "korean_quiz.json").read_bytes())
    assert keys(folder / "korean_quiz.json") == "".join("ABCD"[int(q["answer"]) - 1] for q in published)
    options = Options()
    load_questions(folder / "codemmlu_challenge.csv", options)
    assert "8 unusable rows of 300" in options.notes[0]
    assert len(re.findall(r"\w+\d{5} \(line \d+, ", options.notes[0])) == 8
    with refused("no answers"):
        load_questions(folder / "codemmlu_no_answers.csv")


@pytest.mark.parametrize("name", ["mmlu_machine_learning.csv", "codemmlu_challenge.csv"])
def test_published_files_survive_a_spreadsheet(shared_data, save, name):
    path = shared_data / "mcq" / "as_found" / name
    rows = list(csv.reader(io.StringIO(path.read_text(encoding="utf-8"))))
    blank = [""] * len(rows[0])
    rows = [["Quiz, spring term", *blank[1:]], blank, *rows[:9], blank, *rows[9:], blank]
    assert load_questions(save("\ufeff" + as_csv(rows, delimiter=";"), name)) == load_questions(path)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", '{"id": 7, "question": "Which one?", "choices": ["red", "green"], "answer": "B"}'),
        ("a.json", '{"ID": "7", "Prompt": "Which one?", "Options": {"B": "green", "A": "red"}, "Key": "b"}'),
        (
            "a.json",
            '{"v": 1, "quiz": [{"id": 7, "stem": "Which one?", "a": "red", "b": "green", "key": "B"}]}',
        ),
        ("a.json", '{"7": {"question": "Which one?", "answers": ["red", "green"], "correct": "Green"}}'),
        (
            "a.jsonl",
            '[{"id": 7, "question": "Which one?", "choices": ["A) red", "B) green"], "gold": ["B"]}]',
        ),
        (
            "a.jsonl",
            '{"id": 7, "question": "Which one?", "answerKey": "2", '
            '"choices": {"text": ["red", "green"], "label": ["1", "2"]}}',
        ),
        ("a.csv", "task_id,question,choices,answer\n7,Which one?,\"['red', 'green']\",ANSWER: B"),
        ("a.csv", "id,question,choices,answer\n7,Which one?,['red' 'green'],(b)"),
        ("a.csv", "id,question,choices,answer\n7,Which one?,red | green,B. green"),
        (
            "a.CSV",
            "sep=;\r\nQuiz;;\r\n\r\nCorrect;Option B;Option A;Question;Id\r\nb;green;red;Which one?;7",
        ),
        (
            "a.tsv",
            "\tid\tquestion\tchoice_1\tchoice_2\tchoice_3\tanswer\n\t7\t Which one? \tred \tgreen\t\t2.0",
        ),
        ("a.txt", "ID|Énoncé|Choix A|Choix B|Réponse\n7|Which one?|red|green|②"),
    ],
)
def test_every_shape_gives_the_same_question(save, name, text):
    assert load_questions(save(text, name)) == [Question("7", "Which one?", ("red", "green"), "B")]


@pytest.mark.parametrize("seed", range(25))
def test_any_text_survives_any_format(save, seed):
    rng = random.Random(seed)

    def text():
        return "x" + "".join(rng.choices(",;|\t\"'\\[]é한\n \u2028ab", k=rng.randrange(8))) + "y"

    wanted = [
        Question(f"<{n}>", f"What is {text()}?", (text(), text(), text()), rng.choice("ABC"))
        for n in range(6)
    ]
    dialect = {"delimiter": rng.choice(",;\t|"), "quoting": rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])}
    wide = [[q.id, q.text, *q.choices, q.answer] for q in wanted]
    names = ["id", "question", "choices", "answer"]
    listed = [[q.id, q.text, list(q.choices), q.answer] for q in wanted]
    lines = "\n".join(
        json.dumps(dict(zip(names, cells, strict=True)), ensure_ascii=False) for cells in listed
    )
    assert load_questions(save(lines)) == wanted
    assert load_questions(save(as_csv([names, *listed], **dialect), "a.csv")) == wanted
    assert load_questions(save(as_csv([[*names[:2], *"ABC", "answer"], *wide], **dialect), "a.csv")) == wanted
    bare = load_questions(save(as_csv([cells[1:] for cells in wide], **dialect), "a.csv"))
    assert [replace(q, id="") for q in bare] == [replace(q, id="") for q in wanted]


def test_options_that_look_like_column_names_are_not_a_header(save):
    assert keys(save("Which is a tag?,b,c,d,A\nWhich is unique?,id,text,label,A\n", "a.csv")) == "AA"


def test_tsv_without_quoting(save):
    [question] = load_questions(save('question\tA\tB\tanswer\n"x" is a\tstr\tint\tA', "a.tsv"))
    assert question.text == '"x" is a'


@pytest.mark.parametrize(
    ("rows", "wanted"),
    [
        ([row(0), row(2)], "AC"),
        ([row("1"), row("3")], "AC"),
        ([row(3), row("2", ["0", "1", "2"])], "CB"),  # the others are positions, so this is too
        ([row(40, [30, 40]), row(2, [2, 1, 3])], "BA"),  # the others are text, so this is too
        ([row("2.5", ["1.50", "2.50"]), row(True, ["True", "False"])], "BA"),
        ([row("B"), row("C", ["C", "Go", "R"])], "BC"),
        ([row("green"), row("C", ["C", "Go", "R"])], "BA"),
        ([row("R", ["C", "Go", "R"]), row("true", ["True", "true"])], "CB"),
    ],
)
def test_the_rest_of_the_file_settles_what_a_key_means(save, rows, wanted):
    assert keys(save(rows)) == wanted


@pytest.mark.parametrize("rows", [[row(1), row(2)], [row(1, [2, 1, 3]), row(2, [3, 1, 2])]])
def test_numbers_that_show_no_base_need_the_flag(save, rows):
    with refused("--answer-base 0 or --answer-base 1"):
        keys(save(rows))
    assert (keys(save(rows), answer_base=0), keys(save(rows), answer_base=1)) == ("BC", "AB")


def test_numbers_that_show_both_bases_are_refused(save):
    path = save([row(0), row(3)])
    with refused("line 1: the answer 0 counts from 0, but 3 in line 2 counts from 1"):
        keys(path)
    options = Options(flags={"answer_base": 1})
    assert [question.answer for question in load_questions(path, options)] == ["C"]
    assert "line 1 (the answer 0 is out of range)" in options.notes[0]


def test_among_several_files_the_flag_is_for_those_that_need_it(save):
    assert keys([save([row(1)], "a.jsonl"), save([row(1), row(3)], "b.jsonl")], answer_base=0) == "BAC"


def test_a_doubtful_key_in_a_mixed_file_is_named(save):
    options = Options()
    load_questions(save([row("A"), row("red"), row("C", ["C", "Go", "R"])]), options)
    assert re.search(r"1 answer could be a position or an option's text.*line 3", options.notes[0])


def test_made_ids_survive_reordering_and_identical_rows_are_kept(save):
    rows = [row("A"), row("B"), row("A"), row("A", COLOURS[::-1]), row("C", id="mine")]
    first = load_questions(save(rows))
    assert len({question.id for question in first}) == 5
    assert set(load_questions(save(rows[::-1]))) == set(first)


def test_unusable_rows_are_counted_and_named(save):
    options = Options()
    rows = [
        row("A"),
        row("D", id="far"),
        row("A", ["only"]),
        row(""),
        row(["A", "B"]),
        5,
        row("B", ["x", ""]),
    ]
    assert len(load_questions(save(rows), options)) == 1
    assert options.notes[0].endswith(
        "6 unusable rows of 7 left out: far (line 2, the answer 'D' is not among its 3 options), "
        "line 3 (only one option), line 4 (no answer), line 5 (several answers), "
        "line 6 (not an object with named fields), line 7 (the right option is empty)"
    )


@pytest.mark.parametrize(
    ("name", "content", "says"),
    [
        ("a.jsonl", [row("A", id=1), row("A", id="1")], "line 2: the id '1' is given twice, first in line 1"),
        ("a.jsonl", json.dumps(row("A")) + '\n\n{"question": ', "line 3: not valid JSON"),
        ("a.json", '{"q": {}, "q": {}}', "'q' is given twice"),
        ("a.json", "[" * 50_000, "nested too deeply"),
        ("a.json", "[]", "holds no questions"),
        ("a.jsonl", [row(None), row("")], "no answers in any row"),
        ("a.jsonl", [{"question": "Why?", "answer": "A"}], "no options among its columns (question, answer)"),
        ("a.csv", "", "is empty"),
        (
            "a.csv",
            'question,A,B,answer\nWhy?,a,b,A\n"How?,a,b,A\nWho?,a,b,A',
            "line 3: a quote is not closed",
        ),
        ("a.csv", "question,A,B,answer\nWhy, then?,a,b,A", "line 2 (more cells than the header has"),
        ("a.csv", "question,A,B,Answer,answer\nWhy?,a,b,A,B", "two columns are named 'answer'"),
        ("a.csv", "q1,Which one?,red,green,A", "add a header"),
        ("a.csv", "q1,colours,Which one?,red,green,A", "add a header"),
        ("a.csv", "Which one?,red,green,blue,pink", "add a header"),
        ("a.xlsx", "PK", "save it as CSV"),
        ("a.parquet", "not parquet", "cannot be read as Parquet"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "rows",
)
def test_a_bad_file_is_refused_by_cause(save, name, content, says):
    with refused(says) as error:
        load_questions(save(content, name))
    assert name in str(error.value)
    assert "\n" not in str(error.value)


def test_a_file_past_the_limit_is_refused(save):
    path = save("")
    with path.open("wb") as file:
        file.truncate(201 * 2**20)
    with refused("limit of 200 MB"):
        load_questions(path)


def test_several_files_are_sections_with_names_of_their_own(save, tmp_path):
    paths = [
        save([row("A", id="1")], name) for name in ("x/a.jsonl", "y/a.jsonl", "y/b.jsonl", "y/.old.jsonl")
    ]
    assert [q.section for q in load_questions([paths[0], tmp_path / "y"])] == ["x/a", "y/a", "b"]
    assert [q.section for q in load_questions([paths[0], paths[0]])] == [""]
    assert [q.section for q in load_questions(tmp_path / "y", Options(flags={"subject": ("b",)}))] == ["b"]


def test_subjects_filter_whatever_their_accents(save):
    path = save([row("A", subject="Algèbre"), row("B", subject="algebre"), row("C", subject="Logique")])
    assert keys(path, subject=("ALGEBRE",)) == keys(path)[:2]


def test_subjects_filter_whatever_their_case(save):
    path = save([row("A", subject="C"), row("B", category="C++"), row("C", subject="c")])
    chosen = load_questions(path, Options(flags={"subject": ("c",)}))
    assert [(question.answer, question.subject) for question in chosen] == [("A", "C"), ("C", "C")]
    with refused("--subject rust: no such subject; use one of C, C++"):
        keys(path, subject=("c", "rust"))


def test_code_keeps_its_indentation_and_its_description(save):
    path = save([row("A", ["    a = 1\n    b = 2\n", "  pass"], problem_description="Set a and b.")])
    assert str(load_questions(path)[0]) == "Set a and b.\n\nWhich one?\n\nA.\n    a = 1\n    b = 2\nB.   pass"

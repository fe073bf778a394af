"""Evals from a table of cases, as a user runs them."""

import csv
import json

import jsonschema
import pytest
import yaml
from chat_server import prompt_of
from openpyxl import Workbook

FAQ = """
    id: faq
    cases: faq.csv
    prompt: "Say: {{ question }}"
    criteria:
      right: {answers: "{{ expected }}"}
      total: {number: "{{ total }}", within: 0.01}
"""
ROWS = [
    ["id", "subject", "question", "expected", "total"],
    ["a", "Places", "Paris", "Paris", ""],
    ["b", "Places", "Rome {{ 1 + 1 }}", "Oslo", ""],
    ["c", "Sums", "1234.5", "", "1234.5"],
]
VERDICTS = {("faq/a", "right", "met"), ("faq/b", "right", "missed"), ("faq/c", "total", "met")}


@pytest.fixture
def faq(project, server):
    server.reply = lambda body: prompt_of(body).partition(": ")[2]
    project.write("evals/faq.yaml", FAQ)
    project.write("evals/faq.csv", "\n".join(map(",".join, ROWS)))
    return project


def verdicts(project):
    return {(one["case"], one["criterion"], one["outcome"]) for one in project.results()}


def test_rows_are_cases_and_stay_paired_when_the_template_changes(faq, server):
    result = faq.live(server, "--snapshot-update")
    assert verdicts(faq) == VERDICTS
    assert "Say: Rome {{ 1 + 1 }}" in map(prompt_of, server.requests)
    result.stdout.fnmatch_lines(["*Places*Sums*", "m*50.0%*100.0%*"])

    faq.write("evals/faq.yaml", FAQ.replace("Say:", "Repeat:"))
    faq.write("evals/faq.csv", "\n".join(map(",".join, [ROWS[0], *ROWS[:0:-1]])))
    faq.live(server).assert_outcomes(passed=2, xfailed=1)


def test_a_table_as_people_save_it_reads_like_a_clean_one(faq, server):
    lines = [";".join(row) for row in ROWS]
    saved = ["Customer questions;;;;", ";;;;", lines[0].upper(), *lines[1:3], ";;;;", "c;Sums;1234.5;;1234,5"]
    faq.write("evals/faq.csv", "\r\n".join(saved).encode("utf-8-sig"))
    faq.live(server, "--snapshot-update")
    assert verdicts(faq) == VERDICTS

    book = Workbook()
    for row in (["Customer questions"], [], *ROWS[:3], ["c", "Sums", "1234.5", None, 1234.5]):
        book.active.append(row)
    book.save(faq.path / "evals/faq.xlsx")
    faq.write("evals/faq.yaml", FAQ.replace(".csv", ".xlsx"))
    faq.live(server, "--replay").assert_outcomes(passed=2, xfailed=1)


@pytest.mark.parametrize(
    ("name", "old", "new", "said"),
    [
        ("faq.csv", "expected", "wanted", "expected"),
        ("faq.csv", "\nc,", "\na,", "line 4"),
        ("faq.csv", ",,1234.5", ",,many", "line 4"),
        ("faq.yaml", "{{ question }}", "{{ question", "line 4"),
        ("faq.yaml", "{{ question }}", "{question}", "with two braces"),
    ],
)
def test_a_mistake_is_one_line_before_anything_is_spent(faq, server, name, old, new, said):
    path = faq.path / "evals" / name
    path.write_text(path.read_text().replace(old, new))
    result = faq.live(server)
    (line,) = filter(None, result.errlines)
    assert (result.ret, server.requests) == (4, [])
    assert said in line


def test_prompts_and_temperatures_make_the_matrix(faq, server):
    prompts = 'prompts: {terse: "Say: {{ question }}", warm: "Please: {{ question }}"}'
    faq.write("evals/faq.yaml", FAQ.replace('prompt: "Say: {{ question }}"', prompts))
    faq.live(server, "--temperature=0,0.7", "--snapshot-update")
    entries = {(one["model"], one["prompt"]) for one in faq.summary()["scores"]}
    assert entries == {(model, prompt) for model in ("m@t0", "m@t0.7") for prompt in ("terse", "warm")}
    assert sorted(one["temperature"] for one in server.requests) == [0] * 6 + [0.7] * 6
    faq.run("--replay").assert_outcomes(passed=8, xfailed=4)


def test_the_export_has_question_reply_verdict_and_cost(faq, server):
    faq.write("evals/faq.yaml", FAQ + "      short: {max_words: 9}")
    faq.live(server)
    faq.harness("analyze", "--export=csv")
    rows = list(csv.DictReader((faq.path / "reports/scores.csv").read_text("utf-8-sig").splitlines()))
    assert [rows[0][name] for name in ("question", "reply", "outcome")] == ["Say: Paris", "Paris", "met"]
    assert len(rows) == 6
    assert sum(float(row["cost_usd"]) for row in rows) == pytest.approx(0.003)


def test_the_schema_takes_an_eval_and_refuses_unknown_keys(project):
    schema = json.loads(project.harness("schema").stdout.str())
    jsonschema.validate({"scenarios": [yaml.safe_load(FAQ)]}, schema)
    with pytest.raises(jsonschema.ValidationError, match="'answer' was unexpected"):
        jsonschema.validate(yaml.safe_load(FAQ.replace("answers", "answer")), schema)


def test_lists_in_cells_and_cells_that_are_doubtful(faq, server):
    faq.write("evals/faq.yaml", FAQ + '      safe: {avoids: "{{ banned }}"}')
    faq.write(
        "evals/faq.csv",
        """\
        id;question;expected;total;banned
        pandas;Rome;['Roma', 'Rome'];;['Oslo' 'Rome']
        curly;Rome;[“Roma”, “Rome”];;
        words;;;;Oslo, Rome
        """,
    )
    said = " ".join(faq.live(server, "--retries=0").stdout.str().split())
    assert verdicts(faq) >= {
        ("faq/pandas", "right", "met"),
        ("faq/pandas", "safe", "missed"),
        ("faq/curly", "right", "met"),
    }
    assert "line 4: avoids reads 'Oslo, Rome' as one phrase" in said
    assert "line 4: asked with an empty 'question'" in said


def test_headers_as_they_stand_a_second_answer_and_turns_from_a_cell(faq, server):
    faq.write(
        "evals/faq.yaml",
        """
        id: faq
        cases: faq.csv
        turns: "{{ User messages }}"
        criteria:
          right: {equals: ["{{ Expected answer }}", "{{ also-right }}"]}
        """,
    )
    faq.write(
        "evals/faq.csv",
        """\
        id;User messages;Expected answer;Also right
        one;{"a":1};{"a":1};
        two;["Hello", "{{ id }}"];no;{{ id }}
        none;Hello;;
        """,
    )
    server.reply = lambda body: body["messages"][-1]["content"]
    faq.live(server)
    assert verdicts(faq) == {("faq/one", "right", "met"), ("faq/two", "right", "met")}
    assert len(server.requests) == 3

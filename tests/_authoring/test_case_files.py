"""Case files as other tools save them. The projects in data/projects are model-written."""

import csv
import io
import json
import shutil
from pathlib import Path

import pytest
from chat_server import completion, prompt_of
from tool_models import speaking

PROJECTS = sorted((Path(__file__).parents[1] / "data/projects").iterdir())


def outcomes(project):
    return {(one["case"].partition("/")[2], one["criterion"]): one["outcome"] for one in project.results()}


def scripted(path):
    lines = [json.loads(line) for line in path.read_text().splitlines()]

    def decide(body):
        line = next(
            one
            for one in lines
            if one["contains"] in json.dumps(body["messages"]) and one.get("model") in (None, body["model"])
        )
        calls = [(call["name"], call["arguments"]) for call in line.get("calls", ())]
        return speaking(lambda _: calls)(body) if calls else completion(line["text"], model=body["model"])

    return decide


@pytest.mark.parametrize("folder", PROJECTS, ids=lambda folder: folder.name)
def test_a_small_project_gets_the_right_result(project, server, folder):
    shutil.copytree(folder, project.path, dirs_exist_ok=True)
    expect = json.loads((folder / "expect.json").read_text())
    if (folder / "script.jsonl").exists():
        server.reply = scripted(folder / "script.jsonl")
    result = project.run("evals", *expect["args"].replace("URL", server.url).split())

    if "refused" in expect:
        assert (result.ret, server.requests) == (4, [])
        assert expect["refused"] in result.stderr.str()
        return
    for outcome in ("met", "missed"):
        for row in expect.get(outcome, ()):
            assert outcomes(project)[row, "r"] == outcome
    if "sent" in expect:
        assert expect["sent"] in prompt_of(server.requests[0])
    if "judge_sees" in expect:
        (judged,) = (body for body in server.requests if body["model"] == "j")
        assert expect["judge_sees"] in prompt_of(judged)
    if "roles" in expect:
        assert [[one["role"] for one in body["messages"]] for body in server.requests] == [expect["roles"]]


def as_lines(*rows):
    return "\n".join(map(json.dumps, rows))


def as_csv(*rows):
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def chat(question):
    return [{"role": "system", "content": "Be brief."}, {"role": "user", "content": question}]


def squad(question, *answers):
    listed = [{"text": text, "answer_start": 0} for text in answers]
    return {"id": question, "question": question, "answers": listed, "is_impossible": not answers}


# The stand-in always says "The annex.", so the first row of each file is met and the second is missed.
FORMS = {
    "openai_evals.jsonl": (
        as_lines({"input": chat("Printer?"), "ideal": ["Room 12", "annex"]}, {"input": chat("Safe?"), "ideal": "cellar"}),
        {"prompt": "{{ input }}", "criteria": {"r": {"answers": "{{ ideal }}"}}},
        "Be brief.\nPrinter?",
    ),
    "inspect.jsonl": (
        as_lines(
            {"id": 1, "input": "Desk?", "target": "annex", "metadata": {"never": ["cellar", "attic"]}},
            {"id": 2, "input": chat("Lamp?"), "target": ["annex"], "metadata": {"never": ["attic", "annex"]}},
        ),
        {"prompt": "{{ input }}", "criteria": {"r": {"answers": "{{ target }}", "avoids": "{{ metadata.never }}"}}},
        "Be brief.\nLamp?",
    ),
    "mt_bench.jsonl": (
        as_lines(
            {"question_id": 81, "category": "a", "turns": ["Chair?", "And now?"], "reference": ["", "annex"]},
            {"question_id": 82, "category": "a", "turns": ["Rug?", "And now?"], "reference": ["annex", "attic"]},
            {"question_id": 83, "category": "b", "turns": ["A poem.", "Shorter."]},
        ),
        {"turns": "{{ turns }}", "criteria": {"r": {"turn": 2, "answers": "{{ reference[1] }}"}}},
        "Chair?\nThe annex.\nAnd now?",
    ),
    "squad.json": (
        json.dumps({"version": "v2.0", "data": [{"title": "Office", "paragraphs": [{"context": "A plan.", "qas": [
            squad("Files?", "Room 12", "the annex"), squad("Keys?", "the hall"), squad("Moon?"),
        ]}]}]}),
        {"prompt": "{{ context }} {{ question }}", "criteria": {"r": {"answers": "{{ answers.text }}"}}},
        "A plan. Files?",
    ),
    "deepeval.csv": (
        as_csv(
            {"input": "Mail?", "actual_output": "", "expected_output": "annex", "retrieval_context": "", "context": "One.|Two."},
            {"input": "Tea?", "actual_output": "", "expected_output": "hall", "retrieval_context": "", "context": "Three."},
        ),
        {
            "prompt": "{% for one in context %}<{{ one }}>{% endfor %} {{ input }}",
            "criteria": {"r": {"answers": "{{ expected_output }}"}},
        },
        "<One.|Two.> Mail?",
    ),
    "ragas.csv": (
        as_csv(
            {"user_input": "Maps?", "reference_contexts": repr(["It's\nhere.", 'A "map".']), "reference": "annex"},
            {"user_input": "Pens?", "reference_contexts": "[]", "reference": "hall"},
        ),
        {"prompt": "{{ reference_contexts | join(' ') }} {{ user_input }}", "criteria": {"r": {"answers": "{{ reference }}"}}},
        'It\'s\nhere. A "map". Maps?',
    ),
}  # fmt: skip


def test_the_case_files_of_other_tools_work_unedited(project, server):
    server.reply = "The annex."
    for name, (text, keys, _) in FORMS.items():
        project.write(f"evals/{name}", text.encode())
        project.write(
            f"evals/{Path(name).stem}.yaml", json.dumps({"id": Path(name).stem, "cases": name} | keys)
        )
    project.live(server)

    scored = {}
    for one in sorted(project.results(), key=lambda one: one["outcome"]):
        scored.setdefault(one["case"].partition("/")[0], []).append(one["outcome"])
    assert scored == {Path(name).stem: ["met", "missed"] for name in FORMS}
    assert {sent for _, _, sent in FORMS.values()} <= {*map(prompt_of, server.requests)}


def test_an_empty_cell_switches_off_its_own_check_only(project, server):
    server.reply = '{"queue": "billing", "owner": "desk-2"}'
    rows = [
        {"id": "blank", "queue": "billing", "owner": "", "banned": ""},
        {"id": "other_key", "queue": "web", "owner": "", "banned": ""},
        {"id": "null", "queue": "billing", "owner": None, "banned": ""},
        {"id": "other_check", "queue": "", "owner": "", "banned": "billing"},
        {"id": "nothing", "queue": "", "owner": None, "banned": ""},
    ]
    project.write("evals/rows.jsonl", as_lines(*rows))
    criterion = {"json": {"queue": "{{ queue }}", "owner": "{{ owner }}"}, "avoids": "{{ banned }}"}
    project.write(
        "evals/e.yaml",
        json.dumps({"id": "e", "cases": "rows.jsonl", "prompt": "{{ id }}", "criteria": {"r": criterion}}),
    )
    project.live(server)
    assert {row: outcome for (row, _), outcome in outcomes(project).items()} == {
        "blank": "met",
        "other_key": "missed",
        "null": "missed",
        "other_check": "missed",
    }


@pytest.mark.parametrize(
    ("cell", "check", "said"),
    [
        ([{"text": "annex"}], {"answers": "{{ cell }}"}, "name its field"),
        ({"a": 1}, {"avoids": "{{ cell.keys }}"}, "no field 'keys'"),
        ("refund; discount", {"avoids": "{{ cell }}"}, '["a", "b"]'),
    ],
)
def test_a_cell_that_cannot_be_understood_is_refused_with_its_line(project, server, cell, check, said):
    project.write("evals/rows.jsonl", as_lines({"q": "One?"}, {"q": "Two?", "cell": cell}))
    project.write(
        "evals/e.yaml",
        json.dumps({"id": "e", "cases": "rows.jsonl", "prompt": "{{ q }}", "criteria": {"r": check}}),
    )
    result = project.live(server)
    assert (result.ret, server.requests) == (4, [])
    assert "rows.jsonl, line 2" in result.stderr.str()
    assert said in result.stderr.str()

import subprocess
import sys

import pytest
from evals_for_tests import PUSHBACK, output

OWN_CONFTEST = """
import pytest

def pytest_addoption(parser):
    parser.addoption("--model", default="theirs")

@pytest.fixture
def client(request):
    return request.config.getoption("--model")
"""


def files(project):
    paths = (
        path for path in project.path.rglob("*") if path.is_file() and path.name not in ("stdout", "stderr")
    )
    return {path: path.read_bytes() for path in paths}


@pytest.fixture
def new(project):
    (project.path / "pyproject.toml").unlink()
    assert project.harness("init").ret == 0
    return project


def test_an_empty_folder_gets_a_few_files_and_replays_the_bundled_models(new):
    assert len(files(new)) <= 8
    result = new.run()
    assert result.ret == 0
    assert new.summary()["spent_usd"] == 0
    assert all(score["errors"] == 0 for score in new.summary()["scores"])
    assert len({one["suite"] for one in new.results()}) >= 6
    assert new.summary()["floor"]["mcq"] == 0.25
    assert not (new.path / "fixtures").exists()
    assert "merge=union" in (new.path / ".gitattributes").read_text()
    assert len(result.outlines) <= 26
    result.stdout.re_match_lines(
        [
            r"model +business .*use +vision$",
            r"smolvlm-256m( +-)+ +\d+%$",
            "Paid by",
            "Run PASSED",
            "Report",
        ]
    )
    assert new.run("--estimate").ret == 0  # as the workflow runs it


def test_the_bundled_models_do_not_stand_in_for_an_edited_example(new):
    example = new.path / "evals/example.yaml"
    example.write_text(example.read_text().replace("water", "milk"))
    assert new.run("--replay").ret == 5


def test_a_baseline_is_replayed_with_no_further_set_up(new, server):
    new.write("evals/test_own.py", PUSHBACK)
    assert (
        new.run("--replay", "-k", "not example").ret == 5
    )  # not the bundled models: that would check nothing
    new.write("terse.txt", "Be terse.")
    server.reply = "Canberra. ANSWER: B\nVERDICT: met"
    new.live(server, "--snapshot-update", "--prompt=terse.txt", "--judge=j", "--repeat=2")
    own = {one["case"] for one in new.results()}
    assert own == {"boiling_point", "capital"}
    new.live(server, "--snapshot-update", "-m", "mcq", "--limit=3", "--seed=4", models="other")
    asked = len(server.requests)
    assert new.run("--replay").ret == 0
    assert [
        (one["model"], one["total"]) for one in sorted(new.summary()["scores"], key=lambda one: one["model"])
    ] == [("m", 10), ("other", 3)]
    new.write("evals/test_own.py", PUSHBACK.replace('replies[0].mentions("Canberra")', "not replies"))
    assert new.run("--replay").ret == 1
    (new.path / "evals/example.yaml").unlink()
    assert "2 criteria of the baseline are gone" in output(new.run("--replay"))
    assert len(server.requests) == asked


def test_a_built_in_suite_joins_own_evals_and_a_copy_takes_its_place(new, server):
    new.write("evals/test_own.py", PUSHBACK)
    new.live(server, "-m", "sycophancy", "--limit=1")
    assert {"capital"} < {one["case"] for one in new.results()}
    new.harness("init", "--suites=mcq,long_context")
    new.write(
        "fixtures/questions/mcq.jsonl",
        '{"id": "own", "question": "2+2?", "choices": ["3", "4"], "answer": "B"}',
    )
    new.live(server, "-m", "mcq or long_context", "-k", "not pivot", "--limit=1", "--lengths=1k")
    assert [one["case"][:6] for one in new.results()] == ["needle", "own"]


def test_an_existing_project_is_only_added_to(project, monkeypatch):
    own = {
        "pyproject.toml": "[project]\nname = 'shop'",
        "conftest.py": OWN_CONFTEST,
        "tests/test_own.py": "def test_own(client):\n    assert client == 'resnet'\n",
        "evals/test_theirs.py": "def test_theirs():\n    assert 1 + 1 == 2\n",
        "fixtures/models.yaml": "- model: shop.item\n  pk: 1\n",
        "reports/views.py": "",
        ".gitignore": "*.log",
        ".env.example": "THEIRS=1",
    }
    for name, text in own.items():
        project.write(name, text)
    project.harness("init")
    before = files(project)
    project.harness("init")
    assert files(project) == before
    assert all((project.path / name).read_text().startswith(text) for name, text in own.items())
    assert "/reports/" not in (project.path / ".gitignore").read_text()
    monkeypatch.setenv("MODELS_OVERRIDE", "haiku")
    project.run("--model", "resnet").assert_outcomes(passed=2)
    assert "write --llm-model" in output(project.run("--model", "haiku", "-m", "sycophancy"))
    assert project.run("--llm-model", "smollm2-135m", "--replay", "-m", "core").ret == 0
    assert project.summary("llm_reports")["scores"][0]["total"] == 48


def test_evals_may_lie_deeper_and_a_closed_pipe_is_no_error(project):
    project.write("pyproject.toml", '[tool.harness]\nevals = "tests/evals"\n')
    done = subprocess.run(
        f"{sys.executable} -m harness init --suites=mcq | true", shell=True, capture_output=True
    )
    assert done.stderr == b""
    assert project.run("--model=smollm2-135m", "--replay", "--limit=2", "-m", "mcq").ret == 0
    assert len(project.results()) == 2

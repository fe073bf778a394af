import json

import pytest
from evals_for_tests import numbered, output

OWN_CONFTEST = """
import pytest

def pytest_addoption(parser):
    parser.addoption("--model", default="theirs")

@pytest.fixture
def client(request):
    return request.config.getoption("--model")
"""
OWN_TEST = "def test_own(client):\n    assert client in ('theirs', 'resnet')\n"


def test_a_project_that_did_not_opt_in_is_untouched(project):
    (project.path / "pyproject.toml").unlink()
    project.write("conftest.py", OWN_CONFTEST)
    project.write("test_own.py", OWN_TEST)
    project.write("evals/other.yaml", "not: ours")
    project.run("--model", "resnet").assert_outcomes(passed=1)
    assert "--max-cost" not in output(project.run("--help"))
    assert not (project.path / "reports").exists()


def test_the_projects_fixtures_win_when_a_mark_loads_the_plugin_late(project):
    project.write("conftest.py", OWN_CONFTEST + "\n@pytest.fixture\ndef options():\n    return 'theirs'\n")
    project.write("tests/test_own.py", OWN_TEST)
    project.write(
        "tests/test_z.py",
        "import pytest\n@pytest.mark.llm\ndef test_it(options):\n    assert options == 'theirs'\n",
    )
    project.run("tests").assert_outcomes(passed=2)


@pytest.mark.parametrize("workers", [[], ["-n2"]], ids=["serial", "xdist"])
def test_a_path_outside_the_project_may_follow_a_space(project, server, tmp_path, workers):
    project.use_bundled()
    elsewhere = tmp_path / "questions.jsonl"
    elsewhere.write_text(json.dumps({"id": "q", "question": "2+2?", "choices": ["3", "4"], "answer": "B"}))
    (tmp_path / "conftest.py").write_text("raise SystemExit('not this project')")
    (tmp_path / "pytest.ini").write_text("[pytest]")
    result = project.live(server, "-m", "mcq", "--dataset", elsewhere, "--report-dir", tmp_path, *workers)
    assert result.parseoutcomes()["passed"] == 1
    assert project.summary(tmp_path)["scores"][0]["score"] == 1
    assert (project.path / "fixtures" / "recordings" / "m").is_dir()


@pytest.mark.parametrize("folder", ["evals", "data"])
def test_running_from_a_subfolder(project, server, monkeypatch, folder):
    numbered(project, 2)
    server.reply = "yes"
    project.write(f"{folder}/terse.txt", "Be terse.")
    monkeypatch.chdir(project.path / folder)
    project.live(server, "--prompt", "terse.txt").assert_outcomes(passed=4)
    assert project.summary()["scores"][0]["prompt"] == "terse.txt"

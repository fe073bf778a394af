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


def test_init_in_an_empty_folder_runs_the_main_job(project):
    (project.path / "pyproject.toml").unlink()
    assert project.harness("init").ret == 0
    result = project.run()
    assert result.ret == 0
    assert project.summary()["spent_usd"] == 0
    assert all(score["errors"] == 0 for score in project.summary()["scores"])
    assert len({one["suite"] for one in project.results()}) == 6
    assert (project.path / "reports" / "report.html").exists()
    assert ".env\n" in (project.path / ".gitignore").read_text()
    assert "merge=union" in (project.path / ".gitattributes").read_text()


def test_init_in_an_existing_project_only_adds(project, monkeypatch):
    own = {
        "pyproject.toml": "[project]\nname = 'shop'",
        "conftest.py": OWN_CONFTEST,
        "tests/test_own.py": OWN_TEST,
        "evals/test_theirs.py": "def test_theirs():\n    assert 1 + 1 == 2\n",
        "reports/views.py": "",
        ".gitignore": "*.log",
        ".env.example": "THEIRS=1",
    }
    for name, text in own.items():
        project.write(name, text)
    project.harness("init")
    files = {path: path.read_bytes() for path in project.path.rglob("*") if path.is_file()}
    project.harness("init")
    assert all(path.read_bytes() == content for path, content in files.items() if path.name != "stdout")
    assert all((project.path / name).read_text().startswith(text) for name, text in own.items())
    assert "/reports/" not in (project.path / ".gitignore").read_text()
    monkeypatch.setenv("MODELS_OVERRIDE", "haiku")
    project.run("--model", "resnet").assert_outcomes(passed=2)
    assert "write --llm-model" in output(project.run("--model", "haiku", "-m", "sycophancy"))
    assert project.run("--llm-model", "smollm2-135m", "--replay", "-m", "core").ret == 0
    assert project.summary("llm_reports")["scores"][0]["total"] == 48


def test_another_plugins_client_fixture_still_serves_plain_tests(project, server):
    project.write("web_plugin.py", "import pytest\n\n@pytest.fixture\ndef client():\n    return 'theirs'\n")
    project.write("evals/test_own.py", OWN_TEST)
    project.run("-p", "web_plugin").assert_outcomes(passed=1)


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

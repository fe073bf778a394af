"""A project that release 0.1 set up and ran, with its copied suites, works under today's code."""

import os
import subprocess
import sys

import pytest
from evals_for_tests import PUSHBACK, output

from conftest import ROOT
from harness import Options

RELEASE = "954622a"
FIELDS = ("model", "prompt", "suite", "case", "criterion", "sample", "outcome", "credit")


@pytest.fixture
def released(project, tmp_path):
    """Runs a module with the code of the release, taken from git."""
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"needs commit {RELEASE} in the clone's history")
    subprocess.run(["tar", "-x", "-C", tmp_path], input=archive.stdout, check=True)
    (project.path / "pyproject.toml").unlink()
    environ = os.environ | {"PYTHONPATH": str(tmp_path)}

    def run(*command):
        subprocess.run([sys.executable, "-m", *command], env=environ, check=True, capture_output=True)

    return run


def verdicts(project, folder="reports"):
    return [tuple(one[name] for name in FIELDS) for one in project.results(folder)]


def test_it_gives_the_same_verdicts_with_no_new_request(project, released, server):
    released("harness", "init")
    released("pytest", "--run=bundled")
    assert project.run().ret == 0
    assert verdicts(project) == verdicts(project, "reports/runs/bundled")
    assert len(verdicts(project)) == 1068

    project.write("evals/test_own.py", PUSHBACK)
    server.reply = "Canberra. ANSWER: B\nVERDICT: met"
    own = ("-m", "sycophancy or mcq", "--limit=4", "--model=m", "--judge=j", f"--base-url={server.url}")
    released("pytest", *own, "--snapshot-update", "--run=own")
    paid = len(server.requests)
    result = project.run(*own, "--gate", "--max-drop=0")
    assert result.ret == 0, output(result)
    assert len(server.requests) == paid
    assert verdicts(project) == verdicts(project, "reports/runs/own")
    assert "They score the same" in output(project.harness("compare", "own", "reports"))


def test_options_take_their_arguments_in_the_released_order():
    options = Options(
        "fr", (), (), ("a.csv",), ("sql",), 1, True, None, None, (500,), None, "map", True, ["note"]
    )
    assert (options.datasets, options.answer_base, options.lengths) == (("a.csv",), 1, (500,))
    assert (options.anonymization_map, options.notes) == ("map", ["note"])

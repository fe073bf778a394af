"""A project that release 0.1 set up and ran, works under today's code once its copied suites are gone."""

import os
import shutil
import subprocess
import sys

import pytest
from evals_for_tests import PUSHBACK, output

from conftest import ROOT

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
    for copied in ("evals", "fixtures"):
        shutil.rmtree(project.path / copied)
    project.write("evals/test_own.py", PUSHBACK)
    server.reply = "Canberra. ANSWER: B\nVERDICT: met"
    own = ("--model=m", "--judge=j", f"--base-url={server.url}")
    released("pytest", *own, "--snapshot-update", "--run=own")
    paid = len(server.requests)
    result = project.run(*own, "--gate", "--max-drop=0")
    assert result.ret == 0, output(result)
    assert len(server.requests) == paid
    assert verdicts(project) == verdicts(project, "reports/runs/own")
    assert "They score the same" in output(project.harness("compare", "own", "reports"))

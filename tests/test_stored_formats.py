"""What a release stored must open in every later one. The samples in data/formats are never rewritten."""

import json
import shutil
from pathlib import Path

import pytest
from evals_for_tests import output

SAMPLES = sorted((Path(__file__).parent / "data" / "formats").iterdir())
STAND_IN = ("--model=stand-in", "--judge=stand-in", "--replay")


@pytest.fixture(params=SAMPLES, ids=lambda sample: sample.name)
def stored(request, project):
    shutil.copytree(request.param, project.path, dirs_exist_ok=True)
    return project


def test_recordings_replay_to_the_stored_results_and_baseline(stored):
    result = stored.run(*STAND_IN, "--gate", "--max-drop=0", "--max-cost-rise=0")
    result.assert_outcomes(passed=19, xfailed=5)
    assert result.outlines[-1] == "Gate PASSED"
    for then, now in zip(stored.results("reports/runs/first"), stored.results(), strict=True):
        assert (then | {"detail": then["detail"] or now["detail"]}).items() <= now.items()
    assert '"run":"first"' in (stored.path / "reports" / "report.html").read_text("utf-8")


def test_a_stored_run_opens_whole(stored):
    assert stored.harness("merge", "reports/runs/first", "--report-dir=again").ret == 0
    for then, now in zip(stored.results("reports/runs/first"), stored.results("again"), strict=True):
        assert then.items() <= now.items()
    (then,), (now,) = (stored.summary(folder)["scores"] for folder in ("reports/runs/first", "again"))
    for key in ("met", "total", "input_tokens", "output_tokens", "cost_usd"):
        assert now[key] == then[key]


def test_an_optimizer_run_opens_and_its_requests_replay(stored):
    path = stored.path / "reports" / "optimizer_results.json"
    then = json.loads(path.read_bytes())
    assert "Work with great care." in output(stored.harness("analyze", path, "--full"))
    search = ("-m", "business", "-k", "not installed", "--waves=1", "--variants=2", "--objective=accuracy")
    assert stored.harness("optimize", "--model=stand-in", "--replay", *search).ret == 0
    assert json.loads(path.read_bytes())["winner"] == then["winner"]

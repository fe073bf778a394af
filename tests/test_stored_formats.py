"""What a release stored must open in every later one. The samples in data/formats are never rewritten.

Release 0.1 wrote the folder 1, and release 0.2 the folder 2. Scripted servers gave all their replies.
"""

import json
import shutil
from pathlib import Path

import pytest
from batch_server import BatchServer
from evals_for_tests import output

SAMPLES = Path(__file__).parent / "data" / "formats"
REPLAY = {
    "1": ("--model=stand-in", "--judge=stand-in", "--replay"),
    "2": ("--model=stand-in", "--judge=stand-in-judge", "--replay"),
}
STRICT = ("--gate", "--max-drop=0", "--max-cost-rise=0")
EACH = pytest.mark.parametrize("release", REPLAY)
LATEST = pytest.mark.parametrize("release", ["2"])


@pytest.fixture
def stored(release, project):
    shutil.copytree(SAMPLES / release, project.path, dirs_exist_ok=True)
    return project


def changed(then, now):
    """Sums of dollars may differ in their last digit, and a digest now goes on to cover the earlier turns."""
    now = now | {"reply_digest": now["reply_digest"][: len(then.get("reply_digest", ""))]}
    wanted = {
        name: pytest.approx(one, rel=1e-12) if type(one) is float else one for name, one in then.items()
    }
    return {name: (one, now.get(name)) for name, one in wanted.items() if name not in now or now[name] != one}


def assert_same_results(project, run, folder="reports"):
    for then, now in zip(project.results(f"reports/runs/{run}"), project.results(folder), strict=True):
        # The wording of the evidence may improve, and an application's time is measured on each run.
        kept = {name: value for name, value in then.items() if name not in ("detail", "latency_s")}
        for one in (kept, now):  # an application's answer is not recorded, so its key may change
            one["replies"] = [key for key in one["replies"] if not key.startswith("answer-")]
        assert not changed(kept, now)


@EACH
def test_recordings_replay_to_the_stored_results_and_baseline(stored, release):
    result = stored.run(*REPLAY[release], *STRICT)
    result.assert_outcomes(passed={"1": 19, "2": 25}[release], xfailed=5)
    assert result.outlines[-1] == "Gate PASSED"
    assert_same_results(stored, "first")
    assert '"run":"first"' in (stored.path / "reports" / "report.html").read_text("utf-8")


@pytest.mark.parametrize(("release", "run"), [("1", "first"), ("2", "graded"), ("2", "app")])
def test_a_stored_run_opens_whole(stored, run):
    assert stored.harness("merge", f"reports/runs/{run}", "--report-dir=again").ret == 0
    for then, now in zip(stored.results(f"reports/runs/{run}"), stored.results("again"), strict=True):
        assert not changed(then, now)
    (then,), (now,) = (stored.summary(folder)["scores"] for folder in (f"reports/runs/{run}", "again"))
    for key in ("met", "total", "input_tokens", "output_tokens", "cost_usd"):
        assert now[key] == then[key]


@EACH
def test_an_optimizer_run_opens_and_its_requests_replay(stored):
    path = stored.path / "reports" / "optimizer_results.json"
    then = json.loads(path.read_bytes())
    variant = then["waves"][0]["candidates"][-1]["prompt"]
    assert variant
    assert variant in output(stored.harness("analyze", path, "--full"))
    search = ("-m", "business", "-k", "not installed", "--waves=1", "--variants=2", "--objective=accuracy")
    assert stored.harness("optimize", "--model=stand-in", "--replay", *search).ret == 0
    assert json.loads(path.read_bytes())["winner"] == then["winner"]


@LATEST
def test_grades_still_fit_the_replies_that_they_were_given_for(stored, release):
    assert stored.run(*REPLAY[release], "--grades=grades.csv").ret == 0
    assert stored.summary()["agreement"] == stored.summary("reports/runs/graded")["agreement"]


@LATEST
def test_applications_pay_for_nothing_again(stored, server, monkeypatch):
    monkeypatch.setenv("BOT_URL", server.url)
    monkeypatch.setenv("SEARCH_API_KEY", "stand-in-search-key-42")
    assert stored.run("evals/faq.yaml", "--app=bot:answer", "--replay", *STRICT).ret == 0
    assert_same_results(stored, "app")
    stored.run("evals/faq.yaml", "--app=service", "--replay")
    assert_same_results(stored, "service")
    monkeypatch.setenv("BOT_KEY", "another-key-0123456789")
    stored.run("evals/faq.yaml", "--app=bot:answer,bot:leaky")
    assert sorted(one["outcome"] for one in stored.results()) == ["met", "met", "missed", "missed"]
    assert server.requests == []


@LATEST
def test_a_batch_job_that_was_left_running_is_collected_and_not_sent_again(stored, monkeypatch):
    with BatchServer() as provider:
        vars(provider).update(json.loads((stored.path / "batch_job.json").read_bytes()))
        provider.line = lambda body: "It has shipped."
        # The model's address is part of each key, so the server is reached as a proxy, on any port.
        monkeypatch.setenv("HTTP_PROXY", provider.url.removesuffix("/v1"))
        result = stored.run("evals/test_long.py", "evals/order.yaml", "--model=stand-in-batch", "--batch")
        provider.shutdown()
    result.assert_outcomes(passed=3)
    assert provider.sizes == [2, 1]  # the stored job, then the step after the tool's result
    assert not list(stored.path.glob("fixtures/recordings/.batches/*.json"))


@LATEST
def test_a_key_in_an_old_recording_is_named_and_cleaned_and_still_replays(stored, server, monkeypatch):
    def replay():
        result = stored.run("evals/faq.yaml", "--app=bot:leaky", "--replay")
        assert [one["outcome"] for one in stored.results()] == ["met", "missed"]
        return " ".join(output(result).split())

    monkeypatch.setenv("BOT_URL", server.url)
    monkeypatch.setenv("SEARCH_API_KEY", key := "stand-in-search-key-42")
    assert "stand-in/4.jsonl, recordings/stand-in/5.jsonl; `harness clean`" in replay()
    assert output(stored.harness("clean")).count("Cleaned") == 2
    assert not [
        path
        for path in stored.path.glob("fixtures/**/*.*")
        if path.is_file() and key.encode() in path.read_bytes()
    ]
    assert "harness clean" not in replay()
    for other in ("test", "another-search-key-7"):
        monkeypatch.setenv("SEARCH_API_KEY", other)
        replay()
    assert server.requests == []

import itertools
import json
import signal
import subprocess
import sys
import threading
import time
import urllib.request

import pytest
from chat_server import Raw, completion
from evals_for_tests import number_in, numbered, output, recorded

from conftest import ROOT

WORKERS = pytest.mark.parametrize("workers", [[], ["-n2"]], ids=["serial", "xdist"])
STUB = ROOT / "benchmarks" / "stub_provider.py"


def priced(project, *, output_price, **more):
    entry = {"id": "a/m", "max_tokens": 100, "prices": {"input": 0, "output": output_price}} | more
    project.write("fixtures/models.yaml", json.dumps({"models": {"m": entry}}))


def test_estimate_sends_nothing_and_counts_what_is_recorded(project, server):
    numbered(project, 10)
    priced(project, output_price=1000)
    server.reply, server.cost = "yes " * 4, None
    project.live(server, "-k", "n1 or n2")
    result = project.live(server, "--estimate", "-n2")
    result.stdout.re_match_lines([r"m +2 +8 +0 +\d+ +40 +\$0.0400 +\$0.8000"])
    assert (result.ret, len(server.requests)) == (0, 2)


@WORKERS
def test_the_cap_holds_with_known_prices(project, server, workers):
    numbered(project, 40)
    priced(project, output_price=1000)
    server.reply, server.latency = completion("yes", prompt_tokens=9, completion_tokens=100), 0.05
    result = project.live(server, "--max-cost=1.05", *workers)
    result.assert_outcomes(passed=20, errors=60)
    assert (len(server.requests), project.summary()["spent_usd"]) == (10, pytest.approx(1))
    assert [(one["kind"], one["count"]) for one in project.summary()["verdict"]["causes"]] == [
        ("stopped", 60)
    ]
    assert result.outlines[-1].endswith("stopped the run; run it again, with a higher --max-cost if need be")
    project.live(server, "--max-cost=9").assert_outcomes(passed=80)
    assert len(server.requests) == 40


def test_where_only_the_bill_tells_the_price_one_request_goes_first(project, server):
    numbered(project, 20)
    server.reply, server.cost, server.latency = "yes", 0.1, 0.05
    project.live(server, "--max-cost=0.35", models="a,b")
    assert (len(server.requests), project.summary()["spent_usd"]) == (3, pytest.approx(0.3))


def test_where_nothing_tells_the_price_the_user_is_told(project, server):
    numbered(project, 3)
    server.reply, server.cost = "yes", None
    result = project.live(server, "--max-cost=1")
    assert "--max-cost cannot hold for m" in output(result)
    assert (result.ret, project.summary()["spent_usd"], project.summary()["scores"][0]["cost_usd"]) == (
        0,
        None,
        None,
    )


@WORKERS
def test_a_run_likely_to_pass_the_default_cap_does_not_start(project, server, workers):
    numbered(project, 20)
    priced(project, output_price=100_000)
    result = project.live(server, *workers)
    assert (result.ret, server.requests) == (4, [])
    assert "--max-cost" in output(result)
    assert "Traceback" not in output(result)


def test_a_billed_failure_counts_as_spent(project, server):
    numbered(project, 1)
    replies = iter([completion("", cost=0.25), completion("yes", cost=0.5)])
    server.reply = lambda body: next(replies)
    project.live(server).assert_outcomes(passed=2)
    assert (project.summary()["spent_usd"], project.summary()["scores"][0]["cost_usd"]) == (0.75, 0.5)


@WORKERS
def test_concurrency_is_reached_and_not_passed(project, server, workers):
    numbered(project, 13)
    together = threading.Barrier(4, timeout=30)

    def in_fours(body):
        if len(server.requests) > 1:
            together.wait()
        return "yes"

    server.reply = in_fours
    project.live(server, "--concurrency=4", *workers).assert_outcomes(passed=26)
    assert (server.peak, len(server.requests)) == (4, 13)


def test_selection_narrows_the_spending(project, server):
    numbered(project, 9)
    server.reply = lambda body: "no" if number_in(body) == 4 else "yes"
    project.live(server, "-k", "n4 or n5")
    project.live(server, "-m", "mcq", "-k", "nothing")
    project.live(server, "--collect-only")
    project.live(server, "--lf", "--refresh").assert_outcomes(failed=1)
    assert sorted(map(number_in, server.requests)) == [4, 4, 5]


@WORKERS
def test_a_collection_error_spends_nothing(project, server, workers):
    numbered(project, 3)
    project.write("evals/test_broken.py", "import nowhere")
    assert project.live(server, *workers).ret == 2
    assert server.requests == []


def test_a_small_window_skips_and_a_cut_prompt_is_an_error(project, server):
    project.write(
        "evals/test_long.py",
        """
        from harness import Scenario, ask

        @ask(Scenario("long", "word " * 8000))
        def test_reads(reply):
            assert reply.mentions("yes")
        """,
    )
    priced(project, output_price=0, window=8192)
    server.reply = completion("no", prompt_tokens=2050, completion_tokens=1, cost=0.01)
    project.live(server, models="m,cutter").assert_outcomes(skipped=1, errors=1)
    details = {one["model"]: one["detail"] for one in project.results()}
    assert "window of m is 8,192" in details["m"]
    assert "cut the prompt to 2,050 tokens" in details["cutter"]
    assert (len(server.requests), recorded(project), project.summary()["spent_usd"]) == (1, [], 0.01)


@pytest.mark.parametrize(
    "refusal",
    [
        Raw({"error": {"message": "bad key"}}, 401),
        Raw(
            {"error": {"type": "insufficient_quota", "code": "credit_balance_exhausted", "message": "x"}}, 429
        ),
        Raw({"error": {"message": "slow down"}}, 429, {"Retry-After": "86400"}),
    ],
    ids=["key", "credit", "wait"],
)
def test_a_closed_provider_is_asked_once_and_the_others_finish(project, server, monkeypatch, refusal):
    numbered(project, 50)
    monkeypatch.setenv("OLLAMA_HOST", server.url)
    monkeypatch.setenv("LLAMA_SERVER_URL", server.url)
    server.reply = lambda body: refusal if body["model"] == "closed" else "yes"
    result = project.run("--model=ollama:closed,smollm2-135m")
    result.assert_outcomes(passed=100, errors=100)
    assert [body["model"] for body in server.requests].count("closed") == 1
    assert sum(line.startswith("ERROR") for line in result.outlines) == 1


def test_a_model_that_never_answers_is_given_up(project, server):
    numbered(project, 300)
    server.reply = Raw("<html>Bad gateway</html>", 502)
    project.live(server, "--retries=1").assert_outcomes(errors=600)
    assert len(server.requests) < 100


def test_passing_faults_are_retried_and_never_recorded(project, server):
    numbered(project, 6)
    faults = [Raw(None), Raw(""), Raw("<html>", 502), Raw({"error": {"code": 502}}), completion(""), "slow"]
    failed = set()

    def once(body):
        number = number_in(body)
        if number in failed:
            return "yes"
        failed.add(number)
        if faults[number] == "slow":
            time.sleep(4)
        return faults[number]

    server.reply = once
    project.live(server, "--deadline=2").assert_outcomes(passed=12)
    assert [record["reply"]["text"] for record in recorded(project)] == ["yes"] * 6


def test_the_score_is_exact_under_faults_and_rate_limits(project):
    numbered(project, 60)
    project.write("script.jsonl", json.dumps({"contains": "0 a number", "text": "no"}))
    options = [
        "--fault-every=7",
        "--max-in-flight=8",
        "--latency=0.05",
        "--reply=yes",
        "--script=script.jsonl",
    ]
    with subprocess.Popen([sys.executable, STUB, *options], stdout=subprocess.PIPE, text=True) as stub:
        try:
            url = stub.stdout.readline().strip()
            result = project.run("--model=m", f"--base-url={url}", "--concurrency=16")
            with urllib.request.urlopen(url.removesuffix("v1") + "stats") as response:
                stats = json.load(response)
        finally:
            stub.terminate()
    result.assert_outcomes(passed=114, failed=6)
    assert (stats["answered"], stats["distinct"]) == (60, 60)
    assert stats["faults"] >= 6
    assert stats["refused"] < 30


@WORKERS
def test_first_failure_stops_the_spending(project, server, workers):
    numbered(project, 400)
    server.reply, server.latency = lambda body: "no" if number_in(body) == 0 else "yes", 0.2
    result = project.live(server, "-x", "--concurrency=4", *workers)
    assert result.ret in (1, 2)
    assert len(recorded(project)) == len(server.requests) < 60
    assert project.summary()["scores"][0]["errors"] == 0


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
@WORKERS
def test_a_stopped_run_pays_again_only_for_what_was_killed_in_flight(project, server, workers, name):
    numbered(project, 40)
    served, held, release = itertools.count(), threading.Semaphore(0), threading.Event()

    def hold_after_nine(body):
        if next(served) >= 9:
            held.release()
            release.wait(60)
        return "yes"

    server.reply = hold_after_nine
    command = [sys.executable, "-m", "pytest", "--model=m", f"--base-url={server.url}", "--concurrency=4"]
    with subprocess.Popen(
        [*command, *workers],
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell ignores it
    ) as run:
        assert all(held.acquire(timeout=60) for _ in range(4))
        run.send_signal(getattr(signal, name))
        if name != "SIGKILL":
            assert any("Waiting to record" in line for line in run.stdout)
        release.set()
        run.communicate(timeout=60)
    assert len(server.requests) == 13
    if name != "SIGKILL":
        assert (run.returncode, project.summary()["spent_usd"]) == (2, pytest.approx(0.013))
        assert (project.path / "reports" / "summary.md").exists()
    numbered(project, 40, order="reversed")
    project.live(server).assert_outcomes(passed=80)
    assert len(server.requests) == (44 if name == "SIGKILL" else 40)


def test_a_stalled_model_is_given_up_by_the_clock(project, server):
    numbered(project, 100)
    project.write("conftest.py", "from harness._broker import caller\ncaller.LONGEST_WAIT = 0")
    server.latency = 2
    result = project.live(server, "--deadline=0.2")
    result.assert_outcomes(errors=200)
    assert "no answer for" in output(result)
    assert len(server.requests) <= 4


def test_prompts_as_long_as_two_cut_ones_are_not_sent(project, server):
    project.write(
        "evals/test_long.py",
        """
        from harness import Scenario, ask

        @ask([Scenario(f"n{n}", f"{n} " + "word " * 2000) for n in range(10)])
        def test_answers(reply):
            assert reply.text
        """,
    )
    server.reply = completion("yes", prompt_tokens=50, completion_tokens=1)
    project.live(server, "--concurrency=1").assert_outcomes(errors=10)
    assert len(server.requests) == 2
    cut = [server.reply]
    server.reply = lambda body: cut.pop() if cut else "yes"
    project.live(server, "--concurrency=1").assert_outcomes(errors=1, passed=9)

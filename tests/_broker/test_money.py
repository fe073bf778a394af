import itertools
import json
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from chat_server import completion
from evals_for_tests import conversations, numbered, output, recorded, signaller
from warm_process import run_module

SIGNALS = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
ASKS_AS_IT_RUNS = """
from harness import Scenario, ask

@ask([Scenario(f"n{n}", "-") for n in range(10)])
def test_agrees(client, scenario):
    assert client.ask(scenario.id).mentions("yes")
"""


def start(pool, project, server, name, *arguments):
    """A command that runs beside the test, and the file with its output."""
    out = project.write(f"{name}.out", "")
    command = ["--model=m", f"--base-url={server.url}", *arguments]
    return pool.submit(run_module, "pytest", command, out, project.path / f"{name}.err", 60), out


def wait_until(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("it never happened")


def hold_after(server, count):
    """Later requests wait until the event is set."""
    served, release = itertools.count(), threading.Event()
    server.reply = lambda body: (next(served) < count or release.wait(60)) and "yes"
    return release


@pytest.mark.parametrize("kind", ["planned", "client", "client-xdist"])
def test_of_two_commands_at_once_the_second_waits_and_says_so(project, server, kind):
    if kind == "planned":
        numbered(project, 10)
    else:
        project.write("evals/test_numbers.py", ASKS_AS_IT_RUNS)
    release = hold_after(server, 0)
    with ThreadPoolExecutor() as pool:
        first, _ = start(pool, project, server, "first")
        wait_until(lambda: server.requests)
        second, out = start(pool, project, server, "second", *["-n2"] * kind.endswith("xdist"))
        try:
            wait_until(lambda: "Waiting for another command" in out.read_text())
        finally:
            release.set()
        assert (first.result(), second.result()) == (0, 0)
    assert (len(server.requests), len(recorded(project))) == (10, 10)
    assert "Paid by this run: $0.00" in out.read_text()


def test_commands_for_other_models_and_replays_do_not_wait(project, server):
    numbered(project, 2)
    release = threading.Event()
    server.reply = lambda body: (body["model"] != "m" or release.wait(60)) and "yes"
    with ThreadPoolExecutor() as pool:
        start(pool, project, server, "first")
        wait_until(lambda: server.requests)
        project.live(server, models="other").assert_outcomes(passed=4)
        project.live(server, "--replay").assert_outcomes(errors=4)
        assert server.in_flight
        release.set()


@SIGNALS
def test_a_killed_command_frees_the_one_that_waits_for_it(project, server):
    numbered(project, 10)
    signaller(project)
    release = hold_after(server, 3)
    with ThreadPoolExecutor() as pool:
        first, _ = start(pool, project, server, "first", "--concurrency=1")
        wait_until(lambda: len(server.requests) == 4)
        pid = int((project.path / "pid").read_text())
        second, out = start(pool, project, server, "second")
        wait_until(lambda: "Waiting for another command" in out.read_text())
        os.kill(pid, 9)
        release.set()
        assert (first.result(), second.result()) == (-9, 0)
    assert len(server.requests) == 11


def test_an_estimate_says_that_it_leaves_out_the_judge_of_half_credit(project, server):
    result = project.live(server, "-m", "mcq", "--limit=10", "--judge=j", "--half-credit", "--estimate")
    result.stdout.fnmatch_lines(["Note: mcq may ask the judge*not counted"])


def test_under_the_cap_started_conversations_go_first(project, server):
    conversations(project, 30)
    server.reply, server.cost = "yes", 0.01
    project.live(server, "--max-cost=0.25").assert_outcomes(passed=8, errors=22)
    assert len(server.requests) <= 25


@SIGNALS
@pytest.mark.parametrize("name", ["SIGHUP", "SIGINT"])
def test_a_second_ctrl_c_gives_up_the_calls_in_flight_and_a_second_hang_up_does_not(project, server, name):
    numbered(project, 20)
    send, release, server.cost = signaller(project), hold_after(server, 1), 0.01
    with ThreadPoolExecutor() as pool:
        run, out = start(pool, project, server, "run", "--concurrency=8")
        wait_until(lambda: len(server.requests) == 9)
        send(name)
        wait_until(lambda: "Waiting to record" in out.read_text())
        send(name)
        if name == "SIGINT":
            run.result()
        release.set()
        assert run.result() == 2
    summary, abandoned = project.summary(), 8 * (name == "SIGINT")
    assert len(recorded(project)) == 9 - abandoned
    assert summary["spent_usd"] == pytest.approx(0.09 - 0.01 * abandoned)
    assert summary["possibly_billed_usd"] == pytest.approx(0.01 * abandoned)
    assert ("8 abandoned calls may be billed" in out.read_text()) == bool(abandoned)


@SIGNALS
def test_a_closed_terminal_loses_no_reply_and_no_report(project, server, monkeypatch):
    numbered(project, 20)
    monkeypatch.setenv("PY_COLORS", "1")
    release, (window, terminal) = hold_after(server, 1), os.openpty()
    command = [sys.executable, "-m", "pytest", "--model=m", f"--base-url={server.url}", "--concurrency=8"]
    with subprocess.Popen(command, preexec_fn=lambda: os.login_tty(terminal)):
        os.close(terminal)
        try:
            wait_until(lambda: len(server.requests) == 9)
        finally:
            os.close(window)
            time.sleep(0.5)
            release.set()
    assert len(recorded(project)) == len(server.requests) < 20
    assert project.summary()["spent_usd"] == pytest.approx(0.001 * len(server.requests))


@pytest.mark.parametrize("flag", ["--baselines", "--recordings", "--report-dir"])
def test_a_folder_that_cannot_be_written_is_found_before_paying(project, server, flag):
    numbered(project, 2)
    project.write("file", "")  # no user can make a folder in a file
    result = project.live(server, "--snapshot-update", f"{flag}=file/folder")
    assert (result.ret, server.requests, flag in output(result)) == (4, [], True)


def test_a_failure_to_write_after_paying_is_not_exit_4(project, server):
    numbered(project, 1)

    def spoil(body):
        (project.path / "kept").rmdir()
        project.write("kept", "")
        return "yes"

    server.reply = spoil
    result = project.live(server, "--snapshot-update", "--baselines=kept")
    assert (result.ret, "not a folder" in output(result), "Paid by this run" in output(result)) == (
        1,
        True,
        True,
    )


@pytest.mark.parametrize("half_refreshed", [False, True])
def test_prices_that_are_added_later_price_the_recorded_tokens(project, server, half_refreshed):
    conversations(project, 1, turns=2)
    server.reply = completion("yes", prompt_tokens=100, completion_tokens=10)
    project.live(server)
    assert project.summary()["scores"][0]["cost_usd"] is None
    if half_refreshed:
        replies = iter([completion("well", prompt_tokens=1, completion_tokens=1), completion("")])
        server.reply = lambda body: next(replies)
        project.live(server, "--refresh", "--retries=0").assert_outcomes(errors=1)
    entry = {"id": "a/m", "prices": {"input": 100, "output": 1000}}
    project.write("fixtures/models.yaml", json.dumps({"models": {"m": entry}}))
    project.live(server, "--replay").assert_outcomes(passed=1)
    assert project.summary()["scores"][0]["cost_usd"] == pytest.approx(0.04)

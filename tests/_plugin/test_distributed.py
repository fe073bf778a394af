import itertools
import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from xml.etree import ElementTree

import pytest
from evals_for_tests import number_in, numbered, output
from made_apps import FAQ


def timeless(results):
    return [{key: value for key, value in one.items() if key != "latency_s"} for one in results]


@pytest.fixture
def twenty(project, server):
    numbered(project, 20)
    server.reply = lambda body: "no" if number_in(body) % 4 == 0 else "yes"
    return project


def test_workers_give_the_same_results_and_requests(twenty, server):
    twenty.live(server, "--recordings=one", models="a,b").assert_outcomes(passed=70, failed=10)
    serial = timeless(twenty.results()), twenty.summary()["spent_usd"]
    twenty.live(server, "--recordings=two", "-n2", models="a,b").assert_outcomes(passed=70, failed=10)
    assert (timeless(twenty.results()), twenty.summary()["spent_usd"]) == serial
    assert len(server.requests) == 80


@contextmanager
def remote_worker(folder):
    """Gives the flag that names it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    # execnet's server listens on every interface unless it is given an address.
    command = [sys.executable, "-u", "-m", "execnet.script.socketserver", f"127.0.0.1:{port}"]
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as worker:
        try:
            assert any("Accept loop" in line for line in worker.stdout)
            yield f"--tx=socket=127.0.0.1:{port}"
        finally:
            worker.kill()


def test_a_remote_worker_needs_no_key_recordings_or_baselines(twenty, server, tmp_path, monkeypatch):
    remote = tmp_path / "remote"
    shutil.copytree(twenty.path, remote)
    twenty.live(server, "--snapshot-update", "--recordings=first")
    with remote_worker(remote) as worker:
        monkeypatch.setenv("HARNESS_API_KEY", "only-here-0123456789")
        result = twenty.live(server, "--dist=load", worker)
    result.assert_outcomes(passed=35, xfailed=5)
    assert server.headers[-1]["authorization"] == "Bearer only-here-0123456789"
    assert not (remote / "fixtures").exists()


def test_a_fixture_is_run_over_shards_and_remote_workers_and_paid_for_once(bot, project, server, tmp_path):
    rows = "".join(f"{n},say {n},{n if n % 4 else 'never'}\n" for n in range(100))
    project.write("evals/faq.csv", f"id,question,expected\n{rows}")
    project.write("evals/faq.yaml", FAQ + "      short: {max_words: 9}\n")
    project.write(
        "conftest.py",
        """
        import pytest
        from llm import ask

        @pytest.fixture(scope="session")
        def index():
            return ask("index")

        @pytest.fixture(params=["a", "b"])
        def bot(request, index):
            return lambda message: ask(f"{request.param}: {message}")
        """,
    )
    remote = shutil.copytree(project.path, tmp_path / "remote")
    for part in (1, 2):
        with remote_worker(remote) as worker:
            flags = (f"--shard={part}/2", f"--report-dir=parts/{part}", "--dist=load", worker, "--tx=popen")
            project.run("--app=bot", *flags)
    project.harness("merge", "parts", "--report-dir=merged")
    scores = {one["model"]: (one["met"], one["cost_usd"]) for one in project.summary("merged")["scores"]}
    assert scores == {"bot[a]": (175, 0.1), "bot[b]": (175, 0.1)}
    assert len(server.requests) == 201
    assert not (remote / "fixtures").exists()


def test_shards_ask_each_conversation_once_and_merge_to_the_whole(twenty, server):
    for part in (1, 2, 3):
        twenty.live(server, f"--shard={part}/3", f"--report-dir=part{part}")
    assert sorted(map(number_in, server.requests)) == list(range(20))
    twenty.harness("merge", "part1", "part2", "part3", "--report-dir=merged")
    twenty.live(server)
    assert twenty.results("merged") == twenty.results()
    assert twenty.summary("merged")["scores"] == twenty.summary()["scores"]


def test_a_shard_with_nothing_to_do_passes(project, server):
    numbered(project, 1)
    assert project.live(server, "--shard=2/2").ret == 0
    assert project.results() == []


@pytest.mark.parametrize("workers", [[], ["-n2"]], ids=["serial", "xdist"])
def test_a_baseline_makes_replay_fail_only_on_a_new_miss(twenty, server, workers):
    accepted = twenty.live(server, "--snapshot-update", *workers, models="a,b")
    assert accepted.ret == 0
    assert twenty.live(server, "--snapshot-update", "-k", "n4", models="a").ret == 0
    twenty.live(server, "--replay", *workers, models="a,b").assert_outcomes(passed=70, xfailed=10)
    server.reply = "no"
    result = twenty.live(server, "--refresh", "-k", "n4 or n5", *workers, models="b")
    result.assert_outcomes(passed=2, xfailed=1, failed=1)


@pytest.mark.parametrize("workers", [[], ["-n2"]], ids=["serial", "xdist"])
def test_the_gate_decides_the_exit_status_and_speaks_last(twenty, server, workers):
    twenty.live(server, "--snapshot-update")
    server.reply = lambda body: "no" if number_in(body) % 4 == 0 or number_in(body) == 1 else "yes"
    noise = twenty.live(server, "--gate", "--refresh", "--junitxml=junit.xml", *workers)
    assert noise.ret == 0
    assert "inconclusive" in output(noise)
    assert 'name="gate"' in (twenty.path / "junit.xml").read_text()
    server.reply = "no"
    drop = twenty.live(server, "--gate", "--refresh", "--junitxml=junit.xml", *workers)
    assert drop.ret == 1
    assert drop.outlines[-1].casefold().startswith("gate")
    failure = ElementTree.parse(twenty.path / "junit.xml").find(".//testcase[@name='gate']/failure")
    assert failure.text.startswith(drop.outlines[-1])


def test_samples_survive_shards_and_a_rerun_of_the_misses(twenty, server):
    answers = itertools.cycle(["yes", "no", "yes"])
    server.reply = lambda body: next(answers)
    twenty.live(server, "--repeat=3", "--run=all")
    whole = twenty.results()
    twenty.live(server, "--repeat=3", "--run=all", "--lf")
    assert (len(whole), twenty.results()) == (120, whole)
    for part in (1, 2):
        twenty.live(server, "--repeat=3", f"--shard={part}/2", f"--report-dir=parts/{part}")
    twenty.harness("merge", "parts", "--report-dir=merged")
    assert twenty.results("merged") == whole


def test_a_part_never_passes_for_the_whole(twenty, server):
    statuses = [
        twenty.live(server, f"--shard={part}/3", "--run=x", "--min-score=0").ret for part in (1, 2, 3)
    ]
    assert statuses == [0, 1, 0]
    twenty.live(server, "--run=y", "-x")
    assert "incomplete" in twenty.live(server, "--run=y", "-k", "n19", "--min-score=0").outlines[-1]
    twenty.live(server, "--shard=1/2", "--limit=19", "--report-dir=parts/1")
    twenty.live(server, "--shard=2/2", "--report-dir=parts/2")
    assert "different selections" in output(twenty.harness("merge", "parts"))


def test_shards_keep_together_conversations_that_open_alike(project, server):
    scenarios = "".join(
        f"- {{id: s{n}, turns: [Hello, Then {n}], criteria: {{short: {{max_words: 9}}}}}}\n" for n in range(4)
    )
    project.write("evals/alike.yaml", f"scenarios:\n{scenarios}")
    for part in (1, 2):
        project.live(server, f"--shard={part}/2", f"--recordings=machine{part}")
    assert len(server.requests) == 5


def test_accepting_is_never_gated(twenty, server):
    assert twenty.live(server, "--snapshot-update", "--gate").ret == 0


def test_a_worker_elsewhere_needs_the_recordings_of_conftests_calls(bot, project, tmp_path):
    project.write("conftest.py", "from llm import ask\nINDEX = ask('index')")
    elsewhere = shutil.copytree(project.path, tmp_path / "elsewhere")
    flags = ("--app=bot:answer", "--dist=load", f"--tx=popen//chdir={elsewhere}")
    result = project.run(*flags)
    assert result.ret != 0
    assert "needs a copy of the recordings" in result.stdout.str()
    shutil.copytree(project.path / "fixtures", elsewhere / "fixtures", dirs_exist_ok=True)
    result = project.run(*flags)
    assert (result.parseoutcomes(), "may mock" in result.stdout.str()) == ({"passed": 3}, False)

"""`harness optimize` from end to end, against a scripted server."""

import hashlib
import json
import re
import signal
import subprocess
import sys
import threading

import pytest
from chat_server import Raw, prompt_of

PLANTED = "Work with great care."
SMALL = ("--waves=2", "--variants=3")


def chance(*parts):
    return hashlib.sha256(repr(parts).encode()).digest()[0] / 256


def scripted(planted=True):
    """Answers are noise, except that the second variant proposed makes them all right."""

    def reply(body):
        text = prompt_of(body)
        if variant := re.search(r"Write variant (\d+)", text):
            return PLANTED if planted and variant[1] == "2" else f"Use style number {variant[1]}."
        key = "ABCD"[int(re.search(r"item (\d+)", text)[1]) % 4]
        return f"ANSWER: {key if PLANTED in text else 'ABCD'[int(chance(text) * 4)]}"

    return reply


@pytest.fixture
def optimize(project, server):
    rows = [
        {
            "id": f"q{n}",
            "question": f"Which box holds item {n}?",
            "choices": ["north", "south", "east", "west"],
            "answer": "ABCD"[n % 4],
            "subject": ("odd", "even")[n % 2 == 0],
        }
        for n in range(40)
    ]
    project.use_bundled().write("questions.jsonl", "\n".join(map(json.dumps, rows)))
    server.reply = scripted()

    def run(*arguments):
        return project.harness(*run.words, *arguments)

    run.words = ["optimize", "--model=m", f"--base-url={server.url}", "--dataset=questions.jsonl"]
    return run


def saved(project):
    return json.loads((project.path / "reports/optimizer_results.json").read_bytes())


def distinct(requests):
    return len({json.dumps(body, sort_keys=True) for body in requests})


def test_finds_a_planted_gain_that_replays_and_that_pytest_takes(project, server, optimize):
    result = optimize()
    assert result.ret == 0
    result.stdout.fnmatch_lines(["Wave 0*", "Wave 1*", "Wave 2*", "Real gain: on 20 held-out cases*"])
    first, asked = saved(project), len(server.requests)
    assert first["winner"] == {"id": "w0-2", "prompt": PLANTED}
    assert [len(wave["candidates"]) for wave in first["waves"]] == [10, 10, 10]
    assert {each["parent"] for each in first["waves"][1]["candidates"]} == {"w0-2"}
    assert first["held_out"][1]["accuracy"] == 1
    assert first["spent_usd"] == pytest.approx(asked * server.cost)
    assert asked == distinct(server.requests)
    assert asked <= (30 * 20 + 2 * 20 + 29) / 2
    winner = first["waves"][0]["candidates"][2]
    assert winner["efficiency"] == pytest.approx(10_000 / winner["tokens"])

    assert optimize("--replay").ret == 0
    assert len(server.requests) == asked
    assert saved(project) | {"started": "", "spent_usd": 0} == first | {"started": "", "spent_usd": 0}

    used = project.live(server, "-m", "mcq", "--dataset=questions.jsonl", "--prompt=reports/best_prompt.txt")
    assert used.ret == 0
    assert project.summary()["scores"][0]["met"] == 40
    assert len(server.requests) == asked


def test_reports_no_gain_on_noise(project, server, optimize):
    server.reply = scripted(planted=False)
    result = optimize("--objective=accuracy", "--waves=1", "--no-race")
    result.stdout.fnmatch_lines(["No real gain: on 20 held-out cases*"])
    start, *others = saved(project)["waves"][0]["candidates"]
    assert max(each["accuracy"] for each in others) > start["accuracy"]  # luck that the search fell for
    assert {each["cases"] for each in others} == {20}


def test_budget_stops_it_and_a_restart_pays_for_nothing_twice(project, server, optimize):
    result = optimize(*SMALL, "--max-cost=0.03")
    assert result.ret == 1
    result.stdout.fnmatch_lines(["Stopped, with no winner*", "*--max-cost*"])
    assert len(server.requests) <= 30
    assert saved(project)["winner"] is None
    assert not (project.path / "reports/best_prompt.txt").exists()
    assert project.harness("analyze", "--full").ret == 0

    assert optimize(*SMALL).ret == 0
    assert saved(project)["verdict"]["kind"] == "real gain"
    assert len(server.requests) == distinct(server.requests)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot catch SIGTERM")
def test_sigterm_keeps_the_partial_run(project, server, optimize):
    reached, release = threading.Event(), threading.Event()

    def reply(body):
        if PLANTED in prompt_of(body):
            reached.set()
            release.wait(1)
        return scripted()(body)

    server.reply = reply
    command = [sys.executable, "-m", "harness", *optimize.words, *SMALL]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert reached.wait(120)
        process.send_signal(signal.SIGTERM)
        output = process.communicate(timeout=120)[0]
    release.set()
    assert process.returncode == 2
    assert "run the same command again" in output
    assert saved(project)["stopped"] == "interrupted"
    assert saved(project)["waves"][0]["candidates"][0]["cases"] == 20
    assert optimize(*SMALL).ret == 0
    assert len(server.requests) == distinct(server.requests)


def test_a_provider_fault_picks_no_winner(project, server, optimize):
    server.reply = lambda body: Raw({}, 500) if "style number 1" in prompt_of(body) else scripted()(body)
    result = optimize(*SMALL, "--retries=0")
    assert result.ret == 1
    result.stdout.fnmatch_lines(["Stopped, with no winner*500*"])
    assert saved(project)["waves"][0]["candidates"][1]["accuracy"] is None


def test_estimate_and_a_replay_without_recordings_send_nothing(project, server, optimize):
    result = optimize("--estimate")
    assert result.ret == 0
    result.stdout.fnmatch_lines(["About 331 new requests: 302 answers and 29 proposals*"])
    result = optimize("--replay")
    assert result.ret == 1
    result.stdout.fnmatch_lines(["*without --replay*"])
    assert not server.requests
    assert not (project.path / "reports/optimizer_results.json").exists()


def test_own_evals_with_settings_from_dotenv(project, server):
    project.write(".env", "MODEL=m\nWAVES=1\nSEED=7\nNUM_QUESTIONS=6\n")
    project.write(
        "evals/test_shop.py",
        """
        import pytest
        from harness import Scenario, ask

        pytestmark = pytest.mark.business

        @ask(lambda options: [Scenario(f"order-{n}", f"Where is order {n}?") for n in range(9)])
        def test_signs(reply):
            assert "Regards" in reply.text, "the sign-off is lacking"
        """,
    )

    def reply(body):
        if body["model"] == "writer":
            return '{"prompt": "Sign off."}' if "the sign-off is lacking" in prompt_of(body) else ""
        return "Soon. Regards" if "Sign off." in prompt_of(body) else "Soon."

    server.reply = reply
    result = project.harness("optimize", f"--base-url={server.url}", "-k", "signs", "--proposer=writer")
    result.stdout.fnmatch_lines(["Unvalidated: too few cases*(6 of*"])
    assert (saved(project)["seed"], len(saved(project)["waves"])) == (7, 1)
    assert (project.path / "reports/best_prompt.txt").read_text() == "Sign off.\n"


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ([], "--model"),
        (["--model=a,b"], "one model"),
        (["--model=m", "--waves=two"], "--waves is 'two'"),
        (["--model=m", "--variants=1"], "--variants"),
        (["--model=m", "--min-score=101"], "--min-score"),
        (["--model=m", "--objective=speed"], "efficiency"),
        (["--model=m", "--prompt=nowhere.txt"], "nowhere.txt"),
    ],
)
def test_bad_flags_get_one_line(project, server, capsys, arguments, named):
    from harness._cli.main import main

    assert main(["optimize", f"--base-url={server.url}", *arguments]) == 4
    (line,) = capsys.readouterr().err.splitlines()
    assert named in line


def test_a_search_tells_what_pytest_would(optimize, project, server):
    path = project.path / "questions.jsonl"
    path.write_text(
        path.read_text() + '\n{"id": "bad", "question": "?", "choices": ["a", "b"], "answer": "Z"}'
    )
    server.cost = None
    text = optimize("--waves=1", "--variants=2", "--objective=accuracy").stdout.str()
    assert text.index("line 41") < text.index("Wave 0")
    assert text.count("--max-cost cannot hold for m") == 1

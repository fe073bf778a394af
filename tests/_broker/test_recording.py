import json
import random
import subprocess
import sys

import pytest
from chat_server import ChatServer, Raw, completion
from evals_for_tests import number_in, numbered, outcomes, output, recorded

from harness._broker.recording_key import key_of
from harness._broker.recordings import Recordings
from harness._core.types import Completion, Message, Model, Provider, Request

MODEL = Model("m", "m", Provider("custom", "http://127.0.0.1:1/v1", "http://127.0.0.1:1/v1"), max_tokens=9)


@pytest.fixture
def five(project, server):
    numbered(project, 5)
    server.reply = "yes"
    return project


def test_a_second_run_pays_nothing_and_scores_the_same(five, server):
    five.live(server).assert_outcomes(passed=10)
    first, results = five.summary(), five.results()
    five.live(server).assert_outcomes(passed=10)
    assert len(server.requests) == 5
    assert (first["spent_usd"], five.summary()["spent_usd"]) == (pytest.approx(0.005), 0)
    assert (five.summary()["scores"], five.results()) == (first["scores"], results)


def test_adding_a_model_leaves_the_others_alone(five, server):
    five.live(server)
    before = {path: path.read_bytes() for path in five.path.glob("fixtures/recordings/*/*")}
    five.live(server, models="m,other")
    assert [body["model"] for body in server.requests[5:]] == ["other"] * 5
    assert all(path.read_bytes() == content for path, content in before.items())


def test_samples_are_recorded_apart_and_refresh_asks_again(five, server):
    five.live(server, "--repeat=3").assert_outcomes(passed=30)
    five.live(server, "--repeat=3", "--replay").assert_outcomes(passed=30)
    assert len(server.requests) == 15
    server.reply = "no"
    five.live(server, "--refresh").assert_outcomes(passed=5, failed=5)
    five.live(server, "--replay").assert_outcomes(passed=5, failed=5)
    assert len(server.requests) == 20


def test_only_what_failed_is_asked_again(five, server):
    server.reply = lambda body: (
        Raw({"error": {"code": 502, "message": "no"}}) if number_in(body) == 3 else "yes"
    )
    five.live(server, "--retries=0").assert_outcomes(passed=8, errors=2)
    assert (five.summary()["scores"][0]["score"], len(recorded(five))) == (1, 4)
    server.reply = "yes"
    five.live(server).assert_outcomes(passed=10)
    assert [number_in(body) for body in server.requests[5:]] == [3]


def test_a_replay_miss_names_the_case_the_difference_and_the_command(five, server):
    five.live(server)
    path = five.path / "evals/test_numbers.py"
    path.write_text(path.read_text().replace("a number?", "a number!"))
    result = five.live(server, "--replay")
    result.assert_outcomes(errors=10)
    result.stdout.fnmatch_lines(
        ["*and 9 more - no recording of n0 by m*user message*number?*number!*pytest --model=m --base-url=*"]
    )
    assert len(server.requests) == 5


def test_settings_and_endpoint_are_part_of_the_key(five, server):
    five.write("fixtures/models.yaml", "models:\n  m: {id: a/m, temperature: 0}\n")
    five.live(server)
    with ChatServer() as other:
        assert "endpoint" in output(five.live(other, "--replay"))
        other.shutdown()
    five.write("fixtures/models.yaml", "models:\n  m: {id: a/m, temperature: 0.7}\n")
    assert "temperature (“0.0”, now “0.7”)" in output(five.live(server, "--replay"))


def test_local_recordings_replay_on_any_port(five, server, monkeypatch):
    five.live(server, models="smollm2-135m")
    five.run("--model=smollm2-135m").assert_outcomes(passed=10)
    monkeypatch.setenv("LLAMA_SERVER_URL", server.url)
    five.run("--model=smollm2-135m").assert_outcomes(passed=10)
    assert len(server.requests) == 5


def test_a_changed_served_model_is_pointed_out(five, server):
    server.reply = lambda body: completion("yes", model=f"m-{number_in(body) % 2}", cost=0)
    assert "answered by different models (m-0, m-1)" in " ".join(output(five.live(server)).split())


def test_no_key_reaches_a_file_and_none_but_ours_reaches_a_custom_server(five, server, monkeypatch):
    five.write(".env", "HARNESS_API_KEY=sk-ours-0123456789\nOPENROUTER_API_KEY=sk-theirs-0123456789\n")
    server.reply = lambda body: (
        "yes sk-ours-0123456789" if number_in(body) else Raw("bad sk-ours-0123456789", 400)
    )
    result = five.live(server, "--junitxml=reports/junit.xml", models="haiku")
    assert {headers["authorization"] for headers in server.headers} == {"Bearer sk-ours-0123456789"}
    written = [path for folder in ("reports", "fixtures") for path in (five.path / folder).rglob("*.*")]
    assert written
    assert not [path for path in written if path.is_file() and b"sk-ours" in path.read_bytes()]
    assert "sk-ours" not in output(result)


def test_two_runs_at_once_lose_nothing(project, server):
    numbered(project, 60)
    server.reply, server.latency = "yes", 0.05
    command = [sys.executable, "-m", "pytest", "--model=m", f"--base-url={server.url}"]
    runs = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [run.wait(120) for run in runs] == [0, 0]
    assert len({record["recording"] for record in recorded(project)}) == 60
    assert len(recorded(project)) == len(server.requests)


def test_a_git_merge_keeps_both_branches(five, server):
    def git(*words):
        subprocess.run(["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *words], check=True)

    five.write(".gitattributes", "fixtures/recordings/**/*.jsonl merge=union\n")
    git("init", "-qb", "main")
    git("add", ".gitattributes")
    git("commit", "-qm", "start")
    for branch, count in (("a", 20), ("b", 30)):
        git("checkout", "-qb", branch, "main")
        numbered(five, count)
        five.live(server)
        git("add", "fixtures")
        git("commit", "-qm", branch)
    git("merge", "-qm", "merge", "a")
    five.live(server, "--replay").assert_outcomes(passed=60)


def test_a_full_disk_stops_the_spending_and_keeps_the_rest(project, server):
    resource = pytest.importorskip("resource")
    numbered(project, 200)
    server.reply = "yes" + " " * 2000 + "yes"
    command = [
        sys.executable,
        "-B",
        "-m",
        "pytest",
        "--model=m",
        f"--base-url={server.url}",
        "--concurrency=2",
    ]
    limited = subprocess.run(
        [*command, "-p", "no:cacheprovider"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000)),
        capture_output=True,
        text=True,
    )
    paid = len(server.requests)
    assert "cannot record in" in limited.stdout
    assert "Traceback" not in limited.stdout + limited.stderr
    assert 2 < paid < 50
    project.live(server).assert_outcomes(passed=400)
    assert len(server.requests) <= 200 + 3


def test_damage_at_any_byte_loses_only_the_torn_line(tmp_path):
    rng = random.Random(7)
    for trial in range(30):
        folder = tmp_path / str(trial)
        requests = [Request(MODEL, (Message("user", f"é{number}\u2028\n"),)) for number in range(40)]
        for request in requests[:20]:
            Recordings(folder).put(key_of(request), request, "c", Completion(request.messages[0].content))
        file = rng.choice(sorted(folder.rglob("*.jsonl")))
        *whole, last = file.read_bytes().splitlines(keepends=True)
        file.write_bytes(b"".join(whole) + last[: rng.randrange(len(last) - 2)])
        for request in requests[20:]:
            Recordings(folder).put(key_of(request), request, "c", Completion(request.messages[0].content))
        store = Recordings(folder)
        found = {key_of(one): store.get(MODEL, key_of(one)) for one in requests}
        assert [key for key, reply in found.items() if not reply] == [json.loads(last)["recording"]]
        assert all(
            found[key_of(one)][0].text == one.messages[0].content for one in requests if found[key_of(one)]
        )


def test_the_newest_recording_wins_in_any_order(tmp_path):
    request = Request(MODEL, (Message("user", "hi"),))
    for text in ("old", "new"):
        Recordings(tmp_path).put(key_of(request), request, "c", Completion(text))
    (file,) = tmp_path.rglob("*.jsonl")
    old, new = file.read_bytes().splitlines()
    file.write_bytes(b"\r\n".join([b"<<<<<<< HEAD", new, b"=======", old, b">>>>>>> other"]))
    assert Recordings(tmp_path).get(MODEL, key_of(request))[0].text == "new"


def test_responses_run_just_their_pairs(five):
    lines = [
        {"Model": "any/name", "case": "n1", "text": "<think>no</think>yes", "cost_usd": 0.5, "other": 1},
        {"model": "b", "case": "n2", "text": "no", "prompt": "mine"},
        {"model": "b", "case": "n77", "text": "no"},
    ]
    five.write("answers.jsonl", ("\ufeff" + "\r\n\r\n".join(map(json.dumps, lines))).encode())
    result = five.run("--responses", "answers.jsonl")
    result.assert_outcomes(passed=3, failed=1)
    assert outcomes(five)["n2", "agrees"] == "missed"
    scores = {(one["model"], one["prompt"]): one["cost_usd"] for one in five.summary()["scores"]}
    assert scores == {("any/name", "baseline"): 0.5, ("b", "mine"): None}
    assert "line 5: no eval has the case 'n77'" in " ".join(output(result).split())


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("{", "line 2: not valid JSON"),
        ('{"model": "m", "case": "n2"}', 'line 2: "text" is missing'),
        ('{"model": "m", "case": "n1", "text": "x"}', "line 2: 'm' already answered 'n1' on line 1"),
        ('{"model": "m", "case": "n2", "text": "x", "cost_usd": "1,5"}', "line 2: \"cost_usd\" is '1,5'"),
    ],
)
def test_bad_responses_name_the_line(five, second, message):
    five.write("answers.jsonl", '{"model": "m", "case": "n1", "text": "yes"}\n' + second)
    result = five.run("--responses=answers.jsonl")
    assert result.ret == 4
    assert f"answers.jsonl, {message}" in output(result)


def test_a_refresh_stopped_between_turns_keeps_the_whole_conversation(project, server):
    project.write(
        "evals/chat.yaml", "id: chat\nturns: [Hello, More]\ncriteria: {old: {turn: 1, mentions: old}}"
    )
    server.reply = "old"
    project.live(server)
    server.reply = "new"
    assert "leave out --refresh" in output(project.live(server, "--refresh", "--max-cost=0.001"))
    project.live(server, "--replay").assert_outcomes(passed=1)


def test_the_command_that_records_keeps_the_selection(five, server):
    assert "-m business -k n1 --base-url" in output(
        five.live(server, "--replay", "-m", "business", "-k", "n1")
    )

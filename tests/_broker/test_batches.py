import json
import re
import sys

import PIL.Image
import pytest
from batch_server import BatchServer
from chat_server import Raw, completion
from evals_for_tests import PUSHBACK, conversations, numbered, output, recorded, signaller

BOTH = pytest.mark.parametrize("model", ["chat", "claude"])
SIGNALS = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
KEY = "sk-kept-out-of-files"
QUICK = """
from harness._broker import batches, caller
batches.LISTED_WITHIN_S = batches._FIRST_POLL_S = batches._QUIET_S = 0.02
caller._FIRST_DELAY = dict.fromkeys(caller._FIRST_DELAY, 0.01)
"""
TOOLS = """
from harness import Scenario, ask

def look_up(number: int):
    print(number, file=open("ran", "a"))
    return "found"

@ask([Scenario(f"n{n}", f"Is {n} a number?", tools=[look_up]) for n in range(4)])
class TestTools:
    def test_calls(self, reply):
        assert reply.calls[0].result == "found"

    def test_tells(self, reply):
        assert reply.mentions("yes")
"""


@pytest.fixture
def provider(project, monkeypatch):
    """A reply costs a cent at the list price, and at worst two."""
    with BatchServer() as server:
        entry = {"base_url": server.url, "max_tokens": 20, "prices": {"input": 0, "output": 1000}}
        protocols = {"chat": {}, "responses": {"protocol": "responses"}, "claude": {"protocol": "anthropic"}}
        models = {name: entry | {"id": f"{name}-1"} | more for name, more in protocols.items()}
        project.write("fixtures/models.yaml", json.dumps({"models": models}))
        project.write("conftest.py", QUICK)
        monkeypatch.setenv("HARNESS_API_KEY", KEY)
        numbered(project, 6)
        yield server
        server.shutdown()


def batch(project, *arguments, model="chat"):
    return project.run(f"--model={model}", "--batch", *arguments)


def journal(project):
    return list((project.path / "fixtures/recordings/.batches").glob("*.json"))


def number_in(body):
    return int(re.search(r"Is (\d+) a number", json.dumps(body))[1])


def on(wanted, act, *, skip=0):
    """A hook for the server that acts once, at this step."""
    seen = []

    def hook(step):
        seen.append(step)
        return act() if step == wanted and seen.count(step) == skip + 1 else None

    return hook


def kill_at(project, step, *, skip=0):
    send = signaller(project)
    return on(step, lambda: send("SIGKILL") or Raw(None), skip=skip)


@pytest.mark.parametrize("model", ["chat", "responses", "claude"])
def test_a_batch_costs_half_and_its_replies_serve_a_live_run(project, provider, model):
    provider.line = lambda body: "yes\u2028é" if number_in(body) != 2 else "no"
    result = batch(project, model=model)
    result.assert_outcomes(passed=11, failed=1)
    result.stdout.fnmatch_lines(["Sent 6 requests for * job0*", "Batch job job0 for *, 6 of 6 done"])
    assert [one["case"] for one in project.results() if one["outcome"] == "missed"] == ["n2"]
    assert (project.summary()["spent_usd"], journal(project)) == (pytest.approx(0.03), [])
    project.run(f"--model={model}").assert_outcomes(passed=11, failed=1)
    assert (provider.sizes, provider.requests, project.summary()["spent_usd"]) == ([6], [], 0)


def test_live_replies_serve_a_batch_and_the_estimate_is_halved(project, provider):
    provider.reply = completion("yes", prompt_tokens=10, completion_tokens=10)
    project.run("--model=chat", "-k", "n1 or n2")
    batch(project, "--estimate").stdout.re_match_lines([r"chat +2 +4 +0 +\d+ +40 +\$0.0200 +\$0.0400"])
    assert provider.calls == []
    batch(project, "--bulk").assert_outcomes(passed=2)
    assert (provider.sizes, project.summary()["scores"][0]["met"]) == ([4], 12)


def test_a_live_run_after_a_batch_baseline_shows_no_rise_in_cost(project, provider):
    provider.reply = completion("yes", prompt_tokens=10, completion_tokens=10)
    batch(project, "--snapshot-update")
    assert project.run("--model=chat", "--refresh", "--max-cost-rise=5").outlines[-1] == "Gate PASSED"


@pytest.mark.parametrize("workers", [[], ["-n2"]], ids=["serial", "xdist"])
def test_later_turns_and_the_judge_go_in_further_rounds(project, provider, workers):
    project.write("evals/test_pushback.py", PUSHBACK)
    provider.line = lambda body: "VERDICT: yes" if body["model"] == "claude-1" else "yes, Canberra"
    batch(project, "--judge=claude", *workers).assert_outcomes(passed=17)
    assert (provider.sizes, provider.requests) == ([7, 1, 1], [])


@pytest.mark.parametrize("model", ["chat", "responses", "claude"])
def test_the_steps_after_python_tools_share_a_job(project, provider, model):
    project.write("evals/test_numbers.py", TOOLS)
    call = {"name": "look_up", "input": {"number": 1}}
    provider.line = lambda body: "yes" if "found" in json.dumps(body) else call
    batch(project, model=model).assert_outcomes(passed=8)
    assert (provider.sizes, (project.path / "ran").read_text().split()) == ([4, 4], ["1"] * 4)


@pytest.mark.parametrize("workers", [[], ["-n1"]], ids=["serial", "xdist"])
def test_what_tests_ask_as_they_run_shares_a_job(project, provider, workers):
    project.write(
        "evals/test_numbers.py",
        """
        from harness import Scenario, ask

        @ask([Scenario(f"n{n}", "-") for n in range(3)])
        def test_talks(client, scenario):
            assert client.follow_up(client.ask(scenario.id).text + "?").mentions("yes")
        """,
    )
    batch(project, *workers).assert_outcomes(passed=3)
    assert provider.sizes == [3, 3]


def test_a_test_with_other_fixtures_is_not_run_ahead_and_the_user_is_told(project, provider):
    project.write(
        "evals/test_numbers.py", "def test_talks(client, tmp_path):\n    assert client.ask('Hi').text"
    )
    result = batch(project)
    result.assert_outcomes(passed=1)
    assert "waits for a batch job of its own" in output(result)


@BOTH
def test_failed_and_expired_lines_are_asked_again_and_refused_ones_are_not(project, provider, model):
    first = {0: 500, 1: None, 2: ""}
    provider.line = lambda body: {3: 400, 4: 500}.get(number_in(body)) or first.pop(number_in(body), "yes")
    batch(project, "--retries=2", model=model).assert_outcomes(passed=8, errors=4)
    assert (provider.sizes, len(recorded(project))) == ([6, 4, 1], 4)
    assert project.summary()["spent_usd"] == pytest.approx(0.025)  # the empty reply was billed


@pytest.mark.parametrize("limit", ["most_lines = 4", "most_bytes = 900"])
def test_a_large_run_is_split(project, provider, limit):
    project.write(
        "conftest.py", f"{QUICK}from harness._protocols import batch_api\nbatch_api._OpenAi.{limit}"
    )
    batch(project).assert_outcomes(passed=12)
    assert provider.sizes == [4, 2]
    assert len(provider.files["file-0"]) <= 900


def test_jobs_shrink_until_they_fit_the_providers_queue(project, provider):
    error = {"code": "token_limit_exceeded", "message": "Enqueued token limit reached"}
    provider.fails = lambda bodies: error if len(bodies) > 3 else None
    batch(project, "--retries=0").assert_outcomes(passed=12)
    assert provider.sizes == [6, 3, 3]


def test_a_cancelled_job_is_not_sent_again_by_the_run_that_waited_for_it(project, provider):
    provider.state, provider.line = "cancelled", lambda body: "yes" if number_in(body) < 2 else None
    result = batch(project)
    result.assert_outcomes(passed=4, errors=8)
    assert (provider.sizes, "was cancelled" in output(result)) == ([6], True)


def test_the_cap_holds_and_started_conversations_finish(project, provider):
    conversations(project, 30)
    result = batch(project, "--max-cost=0.1", "evals/test_talks.py")
    result.assert_outcomes(passed=6, errors=24)
    assert project.summary()["spent_usd"] == pytest.approx(0.005 * len(provider.billed))
    assert len(provider.billed) <= 20


def test_what_does_not_fit_the_cap_at_worst_goes_in_a_later_round(project, provider):
    result = batch(project, "--max-cost=0.04")
    result.assert_outcomes(passed=12)
    assert (provider.sizes, "Held for a later round: 2 requests" in output(result)) == ([4, 2], True)


@SIGNALS
@pytest.mark.parametrize(
    ("model", "when", "step"),
    [
        ("chat", "after", "upload"),
        *((model, when, "create") for model in ("chat", "claude") for when in ("before", "after")),
        ("chat", "after", "status"),
        ("claude", "after", "results"),
    ],
)
def test_nothing_is_sent_twice_after_a_kill(project, provider, model, when, step):
    setattr(provider, when, kill_at(project, step))
    assert batch(project, model=model).ret == -9
    assert not any(KEY in path.read_text() for path in journal(project))
    batch(project, model=model).assert_outcomes(passed=12)
    assert (provider.sizes, journal(project)) == ([6], [])
    assert project.summary()["spent_usd"] == pytest.approx(0.03)


@SIGNALS
@BOTH
@pytest.mark.parametrize("taken", [True, False])
def test_a_job_without_its_id_is_told_from_others_of_its_size(project, provider, model, taken):
    setattr(provider, "after" if taken else "before", kill_at(project, "create"))
    batch(project, model=model)
    provider.line = lambda body: "no"
    for other in "ab":  # the same requests, from other projects; they fill the list's first page
        batch(project, f"--recordings={other}", model=model)
    provider.line = lambda body: "yes"
    batch(project, model=model).assert_outcomes(passed=12)
    assert provider.sizes == [6, 6, 6]


@SIGNALS
def test_images_and_scripted_tools_outlast_a_kill(project, provider):
    PIL.Image.new("RGB", (8, 8)).save(project.path / "evals/receipt.png")
    project.write(
        "evals/order.yaml",
        """
        id: order
        prompt: Where is it?
        images: [receipt.png]
        tools:
          look_up: {description: Looks up, parameters: {number: integer}, returns: found}
        criteria:
          looks: {calls: {look_up: {number: 1}}}
        """,
    )
    provider.line = lambda body: (
        "yes" if "found" in json.dumps(body) else {"name": "look_up", "input": {"number": 1}}
    )
    provider.after = kill_at(project, "create", skip=1)
    assert batch(project, "evals/order.yaml", model="claude").ret == -9
    batch(project, "evals/order.yaml", model="claude").assert_outcomes(passed=1)
    project.run("--model=claude", "--replay", "evals/order.yaml").assert_outcomes(passed=1)
    assert provider.sizes == [1, 1]


@SIGNALS
def test_a_kill_while_recording_loses_and_repeats_nothing(project, provider):
    project.write(
        "stop.py",
        """
        import os
        from harness._broker.recordings import Recordings
        put, done = Recordings.put, []
        Recordings.put = lambda *given: os._exit(9) if len(done) == 2 else done.append(put(*given))
        """,
    )
    assert batch(project, "-p", "stop").ret == 9
    batch(project).assert_outcomes(passed=12)
    assert (provider.sizes, len(recorded(project)), journal(project)) == ([6], 6, [])


@SIGNALS
@pytest.mark.parametrize("workers", [[], ["-n1"]], ids=["serial", "xdist"])
def test_ctrl_c_leaves_the_job_and_a_live_run_collects_it(project, provider, workers):
    send, provider.ended = signaller(project), False
    provider.line = lambda body: "yes" if number_in(body) else 500
    provider.after = on("status", lambda: send("SIGINT"), skip=1)
    result = batch(project, *workers)
    assert result.ret == 2
    result.stdout.fnmatch_lines(["*job0 for chat: in progress, 0 of 6 done", "*still hold 6 requests*"])
    assert "Traceback" not in output(result)
    estimate = project.run("--model=chat", "--estimate")
    estimate.stdout.re_match_lines([r"chat +0 +0 .*\$0.00", "Not counted: 6 requests"])
    provider.ended = True
    project.run("--model=chat", "-k", "n0 or n1", *workers).assert_outcomes(passed=4)
    assert ([*map(number_in, provider.requests)], provider.sizes, len(recorded(project))) == ([0], [6], 6)


@SIGNALS
def test_a_killed_refresh_goes_on_and_the_next_one_asks_again(project, provider):
    conversations(project, 2)
    refresh = ("--refresh", "evals/test_talks.py")
    batch(project, "evals/test_talks.py")
    provider.after = kill_at(project, "create", skip=1)
    batch(project, *refresh)
    batch(project, *refresh).assert_outcomes(passed=2)
    assert provider.sizes == [2] * 6
    batch(project, *refresh)
    assert provider.sizes == [2] * 9


@BOTH
@pytest.mark.parametrize("fault", [Raw(None), Raw("Bad gateway", 502)], ids=["reset", "502"])
def test_a_lost_answer_at_any_step_sends_nothing_twice(project, provider, model, fault):
    steps = {"upload", "create", "list", "status", "results"}
    provider.after = lambda step: (steps.remove(step) or fault) if step in steps else None
    batch(project, model=model).assert_outcomes(passed=12)
    assert (provider.sizes, steps - {"upload"}) == ([6], set())


@pytest.mark.parametrize(
    ("status", "said"), [(503, "the same command collects it"), (404, "key that sent it")]
)
def test_a_job_that_cannot_be_read_is_kept(project, provider, status, said):
    provider.before = lambda step: Raw({}, status) if step == "status" else None
    result = batch(project, "--retries=1")
    result.assert_outcomes(errors=12)
    assert said in output(result)
    provider.before = lambda step: None
    batch(project).assert_outcomes(passed=12)
    assert provider.sizes == [6]


def test_a_refused_key_is_not_shown_and_leaves_no_job(project, provider):
    provider.before = lambda step: Raw({"error": {"message": f"{KEY} is wrong"}}, 401)
    result = batch(project, model="claude")
    result.assert_outcomes(errors=12)
    assert (KEY in output(result), len(provider.calls), journal(project)) == (False, 1, [])


@pytest.mark.parametrize(("text", "said"), [('{"format": 2}', "upgrade"), ("{", "cannot be read")])
def test_a_job_file_that_cannot_be_understood_stops_the_run(project, provider, text, said):
    project.write("fixtures/recordings/.batches/chat-1.0.json", text)
    result = project.run("--model=chat")
    assert (result.ret, said in output(result), provider.requests) == (4, True, [])


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("--model=ollama:x", "no batch API for ollama"),
        ("--model=chat --judge=ollama:x", "no batch API for ollama"),
        ("--app=bot:answer", "cannot run the app bot:answer"),
        ("--model=chat,claude --until-settled", "would save nothing"),
        ("--model=chat --stream", "exclude each other"),
        ("--model=x --base-url=URL --max-cost=1", "give the model prices"),
        ("--model=chat", "has no batch API"),
        ("--model=claude -n1", "has no batch API"),
    ],
)
def test_a_refusal_is_one_line(project, provider, arguments, said):
    provider.before = lambda step: Raw("Not found", 404)
    result = project.run("--batch", *arguments.replace("URL", provider.url).split())
    (line,) = filter(None, result.errlines)
    assert (result.ret, said in line, provider.requests, journal(project)) == (4, True, [], [])

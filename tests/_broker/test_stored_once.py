"""A message or a vector is stored once, and a missing recording says which words changed."""

import base64
import json
import random
import shutil
import struct
import subprocess
import sys
import threading

import pytest
from chat_server import Raw, prompt_of
from evals_for_tests import output, recorded
from made_apps import outcomes

from harness._broker.recording_key import key_of
from harness._broker.recordings import Recordings
from harness._core.stored_once import pack, unpack
from harness._core.types import Completion, Message, Model, Provider, Request, Run
from harness._scoring.runs import load_run, save_run

MODEL = Model("m", "m", Provider("custom", None, "http://host"), 100)


def words(seed, count=30):
    rng = random.Random(seed)
    return " ".join("".join(rng.choices("abcdefghé", k=5)) for _ in range(count))


def size(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def test_any_json_comes_back_from_its_parts():
    def value(depth):
        kind = rng.randrange(5 if depth else 3)
        if kind < 3:
            return [None, rng.random(), "\n".join(words(rng.random(), 9) for _ in range(rng.randrange(60)))][
                kind
            ]
        items = [value(depth - 1) for _ in range(rng.choice([0, 1, 3, 25]) // (4 - depth))]
        return items if kind == 3 else {words(at, 1): one for at, one in enumerate(items[:3])}

    rng, parts = random.Random(3), {}
    for _ in range(60):
        packed = json.loads(json.dumps(pack(whole := value(3), parts.setdefault)))
        assert unpack(packed, lambda id_: json.loads(parts[id_])) == whole


@pytest.mark.parametrize("shape", ["plain", "changing system message", "pasted"])
def test_ten_times_the_turns_take_at_most_14_times_the_bytes(tmp_path, shape):
    for turns in (10, 100):
        store, history, sent = Recordings(tmp_path / f"recordings{turns}"), [], {}
        for turn in range(turns):
            history.append(Message("user", words(turn)))
            messages = {
                "plain": history,
                "changing system message": [Message("system", words(turn / 2 + 0.25)), *history],
                "pasted": [Message("user", "\n".join(one.content for one in history) + "\nAnswer:")],
            }[shape]
            request = Request(MODEL, tuple(messages))
            history.append(Message("assistant", words(-turn - 0.5)))
            store.put(key_of(request), request, "c", Completion(history[-1].content))
            sent[key_of(request)] = request.messages
        replies = {key: store.get(MODEL, key)[0] for key in sent}
        save_run(Run("a", "", (), replies, sent=sent), tmp_path / f"runs{turns}")
        assert load_run(tmp_path / f"runs{turns}").sent == sent
    for name in ("recordings", "runs"):
        assert size(tmp_path / f"{name}100") <= 14 * size(tmp_path / f"{name}10")


def test_the_changed_words_of_a_long_prompt_are_quoted_also_after_a_prune(tmp_path):
    def asked(system):
        return Request(MODEL, (Message("system", system), Message("user", "Hello")))

    lines = [words(number) + "." for number in range(1000)]
    prompt = "\n".join([*lines[:300], "Refund within 30 days.", *lines[300:700], "Be brief.", *lines[700:]])
    store, requests = Recordings(tmp_path), [asked(prompt + "\nP.S."), asked(prompt), asked(words("other"))]
    for request in requests:
        store.put(key_of(request), request, "c", Completion("yes"))
    before = size(tmp_path)
    assert before < 1.5 * len(prompt.encode())
    assert len([*store.others({key_of(one) for one in requests[1:]}, delete=True)]) == 1
    assert size(tmp_path) < before
    told = Recordings(tmp_path).difference(
        asked(prompt.replace("30 days", "14 days").replace("brief", "kind")), "c"
    )
    quotes = told.split("“")[1:]
    assert told.startswith("the system message (")
    assert len(quotes) == 4
    for quote, expected in zip(
        quotes, ("within 30 days", "within 14 days", "Be brief", "Be kind"), strict=True
    ):
        assert expected in quote


POST = """
    import json, urllib.request

    def post(path, **body):
        request = urllib.request.Request(os.environ["BOT_URL"] + path, json.dumps(body).encode())
        request.add_header("Content-Type", "application/json")
        return json.load(urllib.request.urlopen(request))

    def answer(message):
        texts = json.load(open("corpus.json"))
        return {
            "text": message,
            "floats": post("/embeddings", model="floats", input=texts),
            "base64": post("/embeddings", model="base64", input=texts),
            "ollama": post("/api/embed", model="ollama", input=texts),
            "cohere": post("/v2/embed", model="cohere", texts=texts),
            "gemini": post("/models/embedding-1:batchEmbedContents", requests=[{"model": "gemini", "content": {"parts": [{"text": one}]}} for one in texts]),
            "one": post("/embeddings", model="floats", input=texts[0]),
        }
"""


def embedded(model, texts):
    """As each server prints its numbers: exactly, in base64, with the fewest digits, or as doubles."""
    doubles = [[rng.gauss(0, 0.03) for _ in range(256)] for rng in map(random.Random, texts)]
    packed = [struct.pack("<256f", *one) for one in doubles]
    if model == "ollama":
        short = [[float(f"{number:.6g}") for number in one] for one in doubles]
        return {"embeddings": short, "prompt_eval_count": 3 * len(texts)}
    if model == "cohere":
        return {
            "embeddings": {"float": doubles, "int8": [[int(n * 99) for n in one] for one in doubles]},
            "texts": texts,
        }
    exact = [list(struct.unpack("<256f", one)) for one in packed]
    if model == "gemini":
        return {"embeddings": [{"values": one} for one in exact]}
    vectors = exact if model == "floats" else [base64.b64encode(one).decode() for one in packed]
    data = [{"index": index, "embedding": one} for index, one in enumerate(vectors)]
    return {"data": data, "usage": {"prompt_tokens": 3 * len(texts), "cost": 0.001 * len(texts)}}


def test_each_embedded_text_is_paid_for_once_and_comes_back_exactly(project, server, bot):
    def reply(body):
        model = body.get("model", "gemini")
        texts = (
            body.get("input")
            or body.get("texts")
            or [one["content"]["parts"][0]["text"] for one in body["requests"]]
        )
        paid.extend((model, text) for text in texts)
        return Raw(embedded(model, texts))

    def run(texts, *flags):
        project.write("corpus.json", json.dumps(texts))
        result = project.run("--app=bot:answer", *flags)
        if set(outcomes(project)) == {"met"}:
            answers = [
                one for one in load_run(project.path / "reports").replies.values() if one.source == "app"
            ]
            expected = {
                model: embedded(model, texts) for model in ("floats", "base64", "ollama", "cohere", "gemini")
            }
            for answer in (json.loads(one.raw) for one in answers):
                for model, body in (expected | {"one": embedded("floats", texts[:1])}).items():
                    assert {**answer[model], "usage": None} == {**body, "usage": None}
                assert answer["floats"]["usage"]["prompt_tokens"] == 3 * len(texts)
        return result

    paid, texts, server.reply = [], [f"text {number}" for number in range(10, 20)], reply
    bot(POST)
    run(texts).assert_outcomes(passed=3)
    run([texts[3], "text 99", *texts], "--snapshot-update").assert_outcomes(passed=3)
    assert len(paid) == len(set(paid)) == 5 * 11
    assert output(project.harness("prune", "--yes")) == "Every recording is in use."
    run(texts[::-1], "--replay").assert_outcomes(passed=3)
    assert "now “text 98”" in output(run([*texts, "text 98"], "--replay"))
    for model in ("floats", "base64", "ollama"):
        files = project.path.glob(f"fixtures/recordings/{model}/*.vectors")
        assert 11 * 1024 < sum(path.stat().st_size for path in files) < 11.1 * 1024
    for path in project.path.glob("fixtures/recordings/ollama/*.vectors"):
        path.unlink()
    run(texts).assert_outcomes(passed=3)
    assert len(paid) == 5 * 11 + 10


def test_two_applications_at_once_pay_once_and_prune_stays_away(project, server, bot):
    def reply(body):
        asked.set()
        assert go_on.wait(120)
        return prompt_of(body)

    asked, go_on = threading.Event(), threading.Event()
    bot("def answer(message):\n    open(f'{__name__}.started', 'w').close()\n    return ask(message)")
    project.run("--app=bot:answer", "--snapshot-update")
    shutil.copy(project.path / "bot.py", project.path / "other.py")
    project.write("evals/faq.csv", "question,expected\n" + "".join(f"n{n},n{n}\n" for n in range(20)))
    server.reply = reply
    runs = [
        subprocess.Popen(
            [sys.executable, "-m", "pytest", f"--app={name}:answer", f"--report-dir={name}-report"],
            stdout=subprocess.DEVNULL,
        )
        for name in ("bot", "other")
    ]
    try:
        assert asked.wait(120)
        refused = project.harness("prune", "--yes")
        while not (project.path / "other.started").exists() and runs[1].poll() is None:
            go_on.wait(0.05)
    finally:
        go_on.set()
        for run in runs:
            run.wait(120)
    assert (refused.ret, "another command is recording" in output(refused)) == (4, True)
    assert [one["outcome"] for name in ("bot", "other") for one in project.results(f"{name}-report")] == [
        "met"
    ] * 40
    assert len(server.requests) == len(recorded(project)) == 23

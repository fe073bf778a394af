"""Secrets are replaced in what is written, and never in what is scored."""

import base64
import html
import json
import random
import re
import shutil
import string
import struct
import zlib
from itertools import pairwise
from urllib.parse import quote

import pytest
from chat_server import Raw, prompt_of
from evals_for_tests import output
from made_apps import KEY, events, outcomes, stored

from harness._broker.placeholders import Placeholders
from harness._core import secrets

PLANTING = """
    import json, urllib.parse, urllib.request
    PLANTED = [os.environ[name] for name in ("API_KEY_PROD", "ADMIN_PASSWORD", "SEARCH_TOKEN", "DATABASE_URL")]

    def answer(message):
        first, second, third, url = PLANTED
        error = f"GET https://search.test/?q=a&api_key={urllib.parse.quote(third, safe='')} failed"
        call = {"id": "c", "type": "function", "function": {"name": "f", "arguments": json.dumps({"a": second})}}
        messages = [
            {"role": "system", "content": "word " * 600 + f"{url} " + "more " * 600},
            {"role": "assistant", "content": "", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c", "content": error},
            {"role": "user", "content": f"{message} {first} and {second} end"},
        ]
        tool = {"type": "function", "function": {"name": "f", "description": third, "parameters": {}}}
        text = ask("", messages=messages, tools=[tool], metadata={"note": first, "z " + second: "name"})
        print(*PLANTED)
        if message == "three":
            raise RuntimeError(f"{PLANTED} {text} https://me:only-in-the-code-1@db.test")
        return {"text": text, "all": PLANTED, "key": os.environ["BOT_KEY"]}
"""
CHECKS = """
    import os
    from harness import Scenario, ask

    ONE, TWO, THREE = (Scenario(word, word) for word in ("one", "two", "three"))

    @ask(ONE, TWO, THREE)
    def test_sees_it(reply):
        assert os.environ["ADMIN_PASSWORD"] in reply.text
        assert reply.data["all"][0] == os.environ["API_KEY_PROD"]

    @ask(ONE)
    def test_avoids_it(reply):
        assert not reply.contains(os.environ["ADMIN_PASSWORD"])

    @ask(TWO)
    def test_crashes_with_it(reply):
        raise ValueError(reply.data)
"""


def random_secret(rng, marks="-_/+=!$&'\"<é"):
    letters = rng.choices(string.ascii_letters + string.digits, k=24)
    return "".join([*letters[:11], "7", *rng.choices(marks, k=3), *letters[11:]])


def plant(monkeypatch, values):
    for name, value in zip(("API_KEY_PROD", "ADMIN_PASSWORD", "SEARCH_TOKEN"), values, strict=False):
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("DATABASE_URL", f"postgres://shop:{quote(values[3], safe='')}@db/shop")


def test_planted_secrets_are_scored_as_they_are_and_written_nowhere(project, server, bot, monkeypatch):
    rng = random.Random(21)
    values = [random_secret(rng) for _ in range(4)]
    plant(monkeypatch, values)
    bot(PLANTING)
    project.write("evals/test_leak.py", CHECKS)
    server.reply = lambda body: f"You said: {body['messages'][-1]['content']}"
    flags = (
        "evals/test_leak.py",
        "--app=bot:answer",
        "-v",
        "--junitxml=reports/a.xml",
        "--html=reports/a.html",
    )
    shown = output(project.run(*flags, "--snapshot-update"))
    live = outcomes(project)
    assert sorted(live) == ["error", "error", "met", "met", "missed"]
    assert values[0] in prompt_of(server.requests[0])
    shown += output(project.harness("analyze", "--full", "--export=csv", "--export=md"))
    written = stored(project) + shown
    assert KEY not in written
    for value in values:
        assert value[:10] not in written
        assert value[-10:] not in written
    assert "only-in-the-code" not in written
    assert "[secret:ADMIN_PASSWORD" in shown
    paid = len(server.requests)
    for others in (
        [random_secret(rng) for _ in range(4)],
        ["test", "dummy", "x", "y"],
        ["dummy-key-123"] * 4,
    ):
        plant(monkeypatch, others)
        project.run(*flags, "--replay")
        assert outcomes(project) == live
    assert len(server.requests) == paid


def test_a_password_that_is_a_word_changes_no_score(project, server, bot, monkeypatch):
    project.write("evals/faq.csv", "id,question,expected\n1,Who?,postgres\n2,What?,swordfish\n")
    server.reply = "Log in as postgres, with swordfish"
    monkeypatch.setenv("POSTGRES_PASSWORD", "postgres")
    monkeypatch.setenv("ADMIN_PASSWORD", "swordfish")
    project.run("--app=bot:answer", "--snapshot-update").assert_outcomes(passed=2)
    assert "swordfish" not in stored(project)
    project.run("--replay").assert_outcomes(passed=2)
    monkeypatch.delenv("ADMIN_PASSWORD")
    assert "held the value of ADMIN_PASSWORD" in " ".join(output(project.run("--replay")).split())


def test_a_replay_needs_no_variable_and_no_fixed_folder_or_time(project, server, bot, monkeypatch):
    bot("""
    def answer(message):
        return ask(f"{message} in {__file__} at {time.time_ns()}ns with {os.environ['SEARCH_TOKEN']}.")
    """)
    monkeypatch.setenv("SEARCH_TOKEN", "0123456789abcdef")
    project.run("--app=bot:answer").assert_outcomes(passed=3)
    missing = output(project.run("--app=bot:answer", "--replay"))
    assert re.search(r"the user message \(“.*\d+ns with \[secret:SEARCH.*”, now “", missing)
    assert "`scrub`" in missing
    settings = (project.path / "pyproject.toml").read_text()
    project.write("pyproject.toml", settings + "scrub = ['(']")
    assert "write regular expressions" in output(project.run("--app=bot:answer"))
    project.write("pyproject.toml", settings + r"scrub = ['\d+ns']")
    project.run("--app=bot:answer", "--snapshot-update").assert_outcomes(passed=3)
    assert re.search(rf"{re.escape(str(project.path))}.bot.py at \d+ns", prompt_of(server.requests[-1]))
    moved = project.pytester.mkdir("../another checkout") / "shop"
    shutil.copytree(project.path, moved, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.chdir(moved)
    monkeypatch.delenv("SEARCH_TOKEN")
    project.path = moved
    project.run("--replay").assert_outcomes(passed=3)
    assert len(server.requests) == 6


def test_a_service_is_scored_on_what_it_said(project, server, bot, monkeypatch):
    entry = {
        "url": "${BOT_URL}/${TENANT}",
        "headers": {"x-api-key": "${BOT_KEY}"},
        "body": {"q": "{{ input }}"},
    }
    project.write("fixtures/models.yaml", json.dumps({"apps": {"service": entry}}))
    project.write("evals/faq.csv", f"id,question,expected\n1,a,acme-europe\n2,b,{server.url}\n3,c,{KEY}\n")
    monkeypatch.setenv("TENANT", "acme-europe")
    server.reply = Raw({"text": f"acme-europe {server.url} {KEY}", "db": "mysql://me:only-it-knows-1@db"})
    for more in ((), ("--replay",)):
        project.run("--app=service", *more).assert_outcomes(passed=3)
    assert KEY not in stored(project)
    assert "only-it-knows" not in stored(project)


@pytest.fixture
def known(monkeypatch):
    for name, empty in vars(secrets.Secrets()).items():
        monkeypatch.setattr(secrets.SECRETS, name, empty)
    return secrets.SECRETS


def test_a_stored_reply_holds_no_secret_and_comes_back_the_same(known):
    rng = random.Random(5)
    for number in range(150):
        value = random_secret(rng, "-_/+=!$&'\"<>é\\ \n*")
        known.named = []
        known.learn_variables({f"KEY_{number}": value})
        spelled = rng.choice([value, json.dumps(value), quote(value, safe=""), quote(value)])
        text = "".join(rng.sample(["[secret:OTHER] ", "\n", " é ", f" {spelled} ", f"={spelled}."], 5))
        cuts = [0, *sorted(rng.sample(range(len(text)), 12)), len(text)]
        stream = events(*({"delta": text[a:b]} for a, b in pairwise(cuts))).body
        body = rng.choice([stream, json.dumps({"a": text}), json.dumps({"a": text}, ensure_ascii=False)])
        reply = {"text": text, "raw": body, "tool_calls": [{"arguments": json.dumps([value])}]}
        hidden = Placeholders().hide_reply(reply)
        assert value[:10] not in json.dumps(hidden) + said(hidden["raw"])
        again = Placeholders().reveal_reply(json.loads(json.dumps(hidden)))
        assert (again["text"], said(again["raw"]), again["tool_calls"]) == (text, text, reply["tool_calls"])
        for shown in (html.escape(value), repr(value), value[:12] + "…", "…" + value[-10:]):
            assert not re.search(f"{value[:10]}|{value[-10:]}", known.hide(shown)) or (
                "…" in shown[-1:] and not value[:14].isalnum()
            )


def said(body):
    return "".join(
        "".join(json.loads(line.removeprefix("data: ")).values()) for line in body.split("\n") if "{" in line
    )


def test_a_secret_is_found_in_json_inside_html():
    hidden = secrets.Hidden("secret:KEY", value := 'hunter2"Tr0ub4dor')
    assert secrets.conceal(html.escape(json.dumps(value)), [hidden]) == "&quot;[secret:KEY]&quot;"


def test_which_variables_are_secret(known):
    secret = ("OPENAI_API_KEY", "API_KEY_PROD", "PGPASSWORD", "GH_PAT", "TOKEN_2", "AWS_SECRET_ACCESS_KEY")
    other = ("PASSWORD_RESET_URL", "TOKENIZER", "PWD", "SSH_AUTH_SOCK", "KEYBOARD", "AUTHOR", "TOKEN_LIMIT")
    known.learn_variables({name: f"value-{number}-of-it" for number, name in enumerate(secret + other)})
    known.learn_variables({"SORT_KEY": "surnames", "DB_PASSWORD": "description", "MINIO_SECRET": "minio"})
    assert {one.name for one in known.named} == {f"secret:{name}" for name in secret}
    known.learn_variables({"PIN_PASS": "12345678", "A_PASS": "hunter2", "B_KEY": "ollama"})
    line = {"a": 12345678, "b": 0.12345678, "c": "\nhunter2 hunter23 ollama"}
    assert json.loads(known.hide(json.dumps(line))) == {
        "a": "[secret:PIN_PASS]",
        "b": 0.12345678,
        "c": "\n[secret:A_PASS] hunter23 ollama",
    }


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_secret_in_a_binary_stream_is_replaced_and_the_frames_stay_valid(known, wrapped):
    def frame(text):
        payload = json.dumps({"text": text}).encode()
        payload = json.dumps({"bytes": base64.b64encode(payload).decode()}).encode() if wrapped else payload
        header = b"\x0b:event-type\x07\0\x01e"
        data = struct.pack(">II", 16 + len(header) + len(payload), len(header))
        data += zlib.crc32(data).to_bytes(4) + header + payload
        return data + zlib.crc32(data).to_bytes(4)

    def stream(*texts):
        return {"text": "", "raw": base64.b64encode(b"".join(map(frame, texts))).decode(), "raw_base64": True}

    known.learn_variables({"A_KEY": "first-value-1234"})
    hidden = Placeholders().hide_reply(stream("a first-va", "lue-1234 b", "c"))
    assert hidden["raw"] == stream("a [secret:A_KEY]", " b", "c")["raw"]
    known.learn_variables({"A_KEY": "dummy"})
    assert Placeholders().reveal_reply(hidden)["raw"] == stream("a dummy", " b", "c")["raw"]


@pytest.mark.parametrize("flags", [(), ("--bulk",)])
def test_a_key_that_each_case_sets_is_hidden(project, server, flags):
    evals = """
        import os
        from harness import Scenario, ask

        @ask([Scenario(name, "Hi") for name in "abc"])
        def test_tenant(reply, scenario):
            os.environ["TENANT_TOKEN"] = "tenant" + f"-93{scenario.id}4817265"
            assert not reply.text, os.environ["TENANT_TOKEN"]
    """
    project.write("evals/test_tenant.py", evals)
    result = project.live(server, *flags)
    assert [one["detail"] for one in project.results()] == ["[secret:TENANT_TOKEN]"] * 3
    assert "tenant-93" not in result.stdout.str()

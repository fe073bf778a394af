"""Applications that are programs, under `apps:` in the catalogue."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from any_server import AnyServer
from chat_server import prompt_of
from made_apps import KEY, stored

from harness._targets.app_proxy import proxy_environ, real_url

NODE_MODULES = Path(__file__).parents[1] / "node" / "node_modules"


def name_app(project, *command):
    project.write("fixtures/models.yaml", f"apps:\n  program: {{command: {json.dumps(command)}}}")


def details(project):
    return {one["case"].removeprefix("faq/"): one["detail"] for one in project.results()}


def test_its_calls_are_recorded_priced_to_their_case_and_capped(bot, project, server, monkeypatch):
    name_app(project, sys.executable, "-I", "program.py")  # without the hooks, as in another language
    project.write(
        "evals/faq.csv", "id,question,expected\n1,one,one\n2,two,two\n3,crash,x\n4,silent,x\n5,hang,x\n"
    )
    project.write(
        "evals/test_cost.py",
        """
        from harness import Scenario, ask

        @ask(Scenario("three", "three", system="Be kind."))
        def test_cost(reply):
            assert round(reply.cost_usd * 1000) == 2
            assert reply.data == {"given": {"input": "three", "history": [], "case": {}, "system": "Be kind."}}
        """,
    )
    project.write(
        "program.py",
        """
        import json, os, sys, time
        sys.path.append(".")
        os.environ.update(BOT_URL=os.environ["OPENAI_BASE_URL"], BOT_KEY=os.environ["OPENAI_API_KEY"])
        from llm import ask
        given = json.load(sys.stdin)
        match given["input"]:
            case "crash": sys.exit("no index")
            case "silent": pass
            case "hang": time.sleep(600)
            case "three": print(json.dumps({"text": ask(ask("three")), "given": given}))
            case text: print(ask(text))
        """,
    )
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    project.run("--app=program", "--max-cost=0.0015", "-k", "test_cost").assert_outcomes(errors=1)
    assert len(server.requests) == 1
    project.run("--app=program", "-k", "not faq/5").assert_outcomes(passed=3, errors=2)
    assert [details(project)[case] for case in "34"] == [
        "program ended with the status 1",
        "program printed no reply",
    ]
    assert {one["authorization"] for one in server.headers} == {f"Bearer {KEY}"}
    assert "no index" in stored(project)
    assert KEY not in stored(project)
    monkeypatch.delenv("OPENAI_API_KEY")
    project.run("--app=program", "--replay", "-k", "not faq/5").assert_outcomes(passed=3, errors=2)
    assert len(server.requests) == 4
    project.run("--app=program", "--deadline=0.2", "-k", "faq/5").assert_outcomes(errors=1)
    assert "--deadline" in details(project)["5"]
    name_app(project, "no-such-program")
    (line,) = filter(None, project.run("--app=program").errlines)
    assert "cannot run 'no-such-program'" in line


def test_a_call_goes_where_the_variable_pointed():
    def sent(name, path, **environ):
        return real_url(proxy_environ("1/t")[name].removeprefix("http://127.0.0.1:1/t/") + path, environ)

    assert sent("OPENAI_BASE_URL", "/responses?a=b") == "https://api.openai.com/v1/responses?a=b"
    assert sent("OPENAI_BASE_URL", "/files", OPENAI_BASE_URL="http://gpu/api/") == "http://gpu/api/files"
    for path in ("/v1/messages", "/messages"):
        assert sent("ANTHROPIC_BASE_URL", path) == "https://api.anthropic.com/v1/messages"
    assert (
        sent("ANTHROPIC_BASE_URL", "/messages", ANTHROPIC_BASE_URL="http://gpu/v1")
        == "http://gpu/v1/messages"
    )
    assert sent("GOOGLE_GEMINI_BASE_URL", "/v1beta/models").endswith(".googleapis.com/v1beta/models")


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("curl"), reason="needs 127.0.0.2 and curl")
def test_a_replay_refuses_other_hosts_to_a_program_that_follows_the_proxy_variables(bot, project):
    with AnyServer("127.0.0.2") as elsewhere:
        name_app(project, "curl", "--silent", elsewhere.url)
        project.run("--app=program", "--replay").assert_outcomes(errors=3)
        assert ("allow_hosts" in details(project)["1"], elsewhere.connections) == (True, 0)


@pytest.mark.skipif(
    not NODE_MODULES.is_dir() and not os.getenv("CI"), reason="run `npm install` in tests/node"
)
def test_node_on_the_real_openai_package(bot, project, server, monkeypatch):
    from made_apps import events

    def reply(body):
        text = prompt_of(body)
        chunk = {"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": "stop"}]}
        return events(chunk, {"choices": [], "usage": {"cost": 0.001}}) if body.get("stream") else text

    server.reply = reply
    (project.path / "node_modules").symlink_to(NODE_MODULES)
    name_app(project, "node", "bot.mjs")
    project.write(
        "bot.mjs",
        """
        import { json } from "node:stream/consumers";
        import OpenAI from "openai";

        const { input } = await json(process.stdin);
        const chat = new OpenAI().chat.completions;
        const asked = (content) => ({ model: "m", messages: [{ role: "user", content }] });
        const plan = (await chat.create(asked(input))).choices[0].message.content;
        if (input === "three") await fetch(process.env.ELSEWHERE).catch(() => {});
        for await (const chunk of await chat.create({ ...asked(plan), stream: true }))
          process.stdout.write(chunk.choices[0].delta.content);
        """,
    )
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    with AnyServer("127.0.0.2") as elsewhere:
        monkeypatch.setenv("ELSEWHERE", elsewhere.url)
        with monkeypatch.context() as keys:
            keys.setenv("OPENAI_API_KEY", KEY)
            project.run("--app=program").assert_outcomes(passed=3)
        assert project.summary()["spent_usd"] == 0.006
        project.run("--app=program", "--replay").assert_outcomes(passed=2, errors=1)
        assert "allow_hosts" in details(project)["3"]
        assert (len(server.requests), elsewhere.connections) == (6, 1)

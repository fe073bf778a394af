"""Applications on the real `openai` package for Node, and on LlamaIndex."""

import json
import shutil
from pathlib import Path

import pytest
from any_server import AnyServer, chat
from chat_server import prompt_of
from made_apps import KEY, events, run_app, write_app

NODE_MODULES = Path(__file__).parents[1] / "node" / "node_modules"  # from `npm install` in that folder


@pytest.fixture
def provider(monkeypatch):
    with AnyServer() as server:
        monkeypatch.setenv("URL", server.url)
        server.reply = lambda seen: chat("ok")
        yield server


def test_node_on_the_real_openai_package(bot, project, server, monkeypatch):
    def reply(body):
        text = prompt_of(body)
        chunk = {"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": "stop"}]}
        return events(chunk, {"choices": [], "usage": {"cost": 0.001}}) if body.get("stream") else text

    server.reply = reply
    (project.path / "node_modules").symlink_to(NODE_MODULES)
    project.write("fixtures/models.yaml", "apps: {program: {command: [node, bot.mjs]}}")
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
        assert "allow_hosts" in project.results()[2]["detail"]
        assert (len(server.requests), elsewhere.connections) == (6, 1)


def test_a_default_llama_index_app_replays_in_another_folder(project, provider, monkeypatch, tmp_path):
    def reply(seen):
        if not seen.path.endswith("/embeddings"):
            return chat("ok")
        texts = json.loads(seen.body)["input"]
        return {"data": [{"index": at, "embedding": [1.0, len(text) % 2]} for at, text in enumerate(texts)]}

    provider.reply = reply
    project.write("data/hours.txt", "The shop opens at nine.")
    write_app(
        project,
        """
        from llama_index.core import SimpleDirectoryReader, VectorStoreIndex
        engine = VectorStoreIndex.from_documents(SimpleDirectoryReader("data").load_data()).as_query_engine()
        def by_index(): return str(engine.query("When does it open?"))
        """,
    )
    monkeypatch.setenv("OPENAI_API_BASE", provider.url + "/v1")
    with monkeypatch.context() as keys:
        keys.setenv("OPENAI_API_KEY", KEY)
        run_app(project).assert_outcomes(passed=1)
    assert str(project.path).encode() in provider.seen[-1].body
    project.path = shutil.copytree(project.path, tmp_path / "another checkout")
    monkeypatch.chdir(project.path)
    run_app(project, "--replay").assert_outcomes(passed=1)
    assert len(provider.seen) == 3

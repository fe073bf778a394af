"""Applications as people write them: layouts, signatures, return values, state and background work."""

import pytest
from chat_server import Raw, prompt_of
from made_apps import KEY, outcomes, stored


def cases(project, *questions):
    project.write("evals/faq.csv", "id,question,expected\n" + "".join(f"{q},{q},{q}\n" for q in questions))


def details(project):
    return {one["case"].removeprefix("faq/"): one["detail"] for one in project.results()}


def said(result):
    return " ".join(result.stdout.str().split())


def test_it_is_imported_as_a_test_or_its_own_script_would_import_it(bot, project, monkeypatch):
    project.write("pyproject.toml", '[tool.pytest.ini_options]\npythonpath = ["lib"]\n[tool.harness]\n')
    project.write("lib/helpers.py", "from llm import ask")
    project.write(".env", "GREETING=hello")
    monkeypatch.setenv("LEFT_EMPTY", "")
    project.write(
        "src/shop/bot.py",
        """
        import argparse, asyncio, os, helpers
        argparse.ArgumentParser().parse_args()
        LOOP, NAMES = asyncio.get_event_loop(), {*"abcdefghij", os.environ["GREETING"], os.environ["LEFT_EMPTY"]}

        class Bot:
            async def __call__(self, message):
                assert asyncio.get_running_loop() is LOOP
                return helpers.ask(f"{message} {NAMES}")

        bot = Bot()
        """,
    )
    for flags in ([], ["--replay"]):  # the set is in the same order both times
        project.run("--app=shop.bot:bot", *flags).assert_outcomes(passed=3)


@pytest.mark.parametrize(
    ("name", "cause"), [("answer", "argument: 'user'"), ("Bot.answer", "'message'"), ("Bot", "no function")]
)
def test_what_cannot_be_called_with_a_message_is_one_line(bot, project, name, cause):
    bot("def answer(message, user): ...\nclass Bot:\n    def answer(self, message): ...")
    result = project.run(f"--app=bot:{name}")
    (line,) = filter(None, result.errlines)
    assert result.ret == 4
    assert cause in line


def test_return_values(bot, project):
    cases(project, "stream", "objects", "nothing", "gap")
    project.write(
        "evals/test_data.py",
        """
        from harness import Scenario, ask

        @ask(Scenario("data", "objects"))
        def test_data(reply):
            assert reply.data["context"] == [{"page": "Opens at nine", "kind": "faq"}]
            assert (reply.data["score"], reply.data["day"]) == (None, "2024-02-01")

        @ask([Scenario(name, name) for name in ("keys", "model", "dataclass")])
        def test_structured(reply):
            assert reply.text == '{"page": "Café", "kind": "faq"}'
            assert reply.data == {"page": "Café", "kind": "faq"}
        """,
    )
    bot(
        """
        import dataclasses, datetime, enum, pydantic
        Kind = enum.Enum("Kind", {"FAQ": "faq"})
        Document = dataclasses.make_dataclass("Document", ["page", "kind"], slots=True)
        loop = {}
        loop["self"] = loop

        async def pieces():
            yield "str"
            yield "eam"

        async def answer(message):
            data = dict(score=float("nan"), day=datetime.date(2024, 2, 1), loop=loop, raw=b"\\xff")
            return {
                "stream": pieces(),
                "objects": {"text": message, "context": [Document("Opens at nine", Kind.FAQ)], **data},
                "gap": iter(["gap", None]),
                "keys": {"page": "Café", "kind": Kind.FAQ},
                "model": pydantic.create_model("Page", page=str, kind=Kind)(page="Café", kind="faq"),
                "dataclass": Document("Café", Kind.FAQ),
            }.get(message)
        """
    )
    project.run("--app=bot:answer").assert_outcomes(passed=6, errors=2)
    found = details(project)
    assert "returned None in place of text" in found["nothing"] == found["gap"]


@pytest.mark.parametrize(
    "start",
    [
        "threading.Thread(target=later, args=[message], daemon=True).start()",
        "pool.submit(later, message)",
        "asyncio.create_task(soon(message))",
    ],
)
def test_a_call_that_outlives_the_answer_counts_for_its_own_case(bot, project, server, start):
    project.write(
        "evals/test_cost.py",
        """
        from harness import ask, from_table

        @ask(from_table("faq.csv", "{{ question }}"))
        def test_cost(reply):
            assert round(reply.cost_usd * 1000) == 2
        """,
    )
    bot(
        f"""
        import asyncio, concurrent.futures, threading
        pool = concurrent.futures.ThreadPoolExecutor()

        def later(message):
            time.sleep(0.03)
            ask("Give a title: " + message)

        async def soon(message):
            await asyncio.sleep(0.03)
            ask("Give a title: " + message)

        async def answer(message):
            text = ask(message)
            {start}
            return text
        """
    )
    project.run("--app=bot:answer", "--concurrency=1").assert_outcomes(passed=6)


def test_a_conversation_stays_in_one_process_and_what_is_not_passed_is_said(bot, project):
    project.write(
        "evals/faq.yaml",
        """
        id: faq
        cases: faq.csv
        system: Be kind.
        turns: ["{{ question }}", Again]
        criteria: {remembers: {equals: "{{ question }} Again"}}
        """,
    )
    bot("seen = []\ndef answer(message):\n    seen.append(message)\n    return ' '.join(seen[-2:])")
    result = project.run("--app=bot:answer", "--concurrency=1")
    result.assert_outcomes(passed=3)
    assert "is not given earlier turns" in said(result)
    assert "add a parameter `system`" in said(result)


def test_an_app_that_takes_only_the_message_can_answer_a_quiz(bot, project):
    bot("def answer(message):\n    return 'B'")
    project.run("--app=bot:answer", "-m", "mcq", "--limit=2")
    assert [one["chosen"] for one in project.results()] == [["B"], ["B"]]


def test_a_prompt_that_would_not_reach_an_http_app_is_an_error(bot, project, server):
    project.write("fixtures/models.yaml", 'apps: {staging: {url: "${BOT_URL}", body: {q: "{{ input }}"}}}')
    result = project.run("--app=staging", f"--prompt={project.write('kind.txt', 'Be kind.')}")
    result.assert_outcomes(errors=3)
    assert "add {{ system }} to its `body`" in said(result)
    assert not server.requests


def test_what_it_printed_is_shown_when_its_process_ends_and_its_retries_are_not_waited_for(
    bot, project, server, monkeypatch
):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    server.reply = lambda body: (
        Raw({"error": "too long"}, 500, {"x-should-retry": "false"}) if prompt_of(body) == "two" else "three"
    )
    bot(
        """
        def answer(message):
            if message == "one":
                print("out of memory")
                os._exit(9)
            while True:
                try:
                    return ask(message)
                except OSError:
                    time.sleep(600)
        """
    )
    result = project.run("--app=bot:answer")
    assert outcomes(project) == ["error", "error", "met"]
    result.stdout.fnmatch_lines(["*ended its process, with the status 9", "out of memory"])
    assert "too long" in details(project)["2"]


def test_a_failed_call_at_import_is_an_error_even_if_caught(bot, project):
    bot("try:\n    ask('warm up')\nexcept OSError:\n    pass\ndef answer(message):\n    return message")
    project.run("--app=bot:answer", "--replay").assert_outcomes(errors=3)
    assert "no recording of its start" in details(project)["1"]


def test_an_endless_loop_ends_where_the_model_has_no_price(bot, project, server):
    cases(project, "one")
    server.cost = None
    bot("def answer(message):\n    while True:\n        ask(message)")
    project.run("--app=bot:answer").assert_outcomes(errors=1)
    assert len(server.requests) == 1000


def test_secrets_are_hidden_and_other_settings_are_not(bot, project, server, monkeypatch):
    cases(project, "shop.example/reset", "crash")
    monkeypatch.setenv("PASSWORD_RESET_URL", "shop.example/reset")
    monkeypatch.setenv("MCP_TOKEN", "mcp-0123456789")
    bot(
        """
        def answer(message):
            if message == "crash":
                raise OSError("postgres://bot:hunter22@db/shop", len("sk-written-in-the-code"))
            return ask(message, mcp_servers=[{"name": "shop", "authorization_token": os.getenv("MCP_TOKEN", "")}])
        """
    )
    result = project.run("--app=bot:answer")
    result.assert_outcomes(passed=1, errors=1)
    assert server.requests[0]["mcp_servers"][0]["authorization_token"] == "mcp-0123456789"
    for secret in (KEY, "mcp-0123456789", "hunter22", "sk-written-in-the-code"):
        assert secret not in stored(project) + said(result)
    monkeypatch.delenv("MCP_TOKEN")
    project.run("--app=bot:answer", "--replay").assert_outcomes(passed=1, errors=1)


def test_the_variable_of_a_key_is_learnt_with_another_model_too(bot, project, server, monkeypatch):
    flags = ("--app=bot:answer", "--app-model=other", f"--base-url={server.url}")
    project.run(*flags)
    monkeypatch.delenv("BOT_KEY")
    project.run(*flags, "--replay").assert_outcomes(passed=3)
    server.reply = Raw({"error": "no such key"}, 401)
    assert "set BOT_KEY" in said(project.run("--app=bot:answer"))

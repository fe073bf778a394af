"""An application as the thing under test, against a stand-in on loopback."""

import pytest
from chat_server import Raw, completion, prompt_of
from made_apps import KEY, events, outcomes, stored


def test_calls_are_recorded_once_and_the_code_runs_every_time(bot, project, server, monkeypatch):
    assert project.run("--app=bot:answer", "--snapshot-update").ret == 0
    assert len(server.requests) == 3
    assert server.headers[0]["authorization"] == f"Bearer {KEY}"
    assert KEY not in stored(project)
    (entry,) = project.summary()["scores"]
    assert (entry["model"], entry["score"], entry["cost_usd"]) == ("bot:answer", 1, pytest.approx(0.003))

    monkeypatch.delenv("BOT_KEY")
    project.run("--replay").assert_outcomes(passed=3)
    bot("def answer(message):\n    return ask(message)[:9]")
    project.run("--replay").assert_outcomes(failed=3)
    bot("def answer(message):\n    return ask(message + '!' * (message == 'two'))")
    result = project.run("--replay")
    result.assert_outcomes(passed=2, errors=1)
    result.stdout.fnmatch_lines(["*no recording of faq/2*“two”, now “two!”*"])
    assert len(server.requests) == 3

    monkeypatch.setenv("BOT_KEY", KEY)
    project.run("--app=bot:answer").assert_outcomes(passed=3)
    assert len(server.requests) == 4


def test_calls_from_threads_are_priced_to_their_own_case(bot, project, server):
    project.write("evals/faq.csv", "id,question,expected\n" + "".join(f"{n},{n},ok\n" for n in range(1, 7)))
    project.write(
        "evals/test_cost.py",
        """
        from harness import ask, from_table

        @ask(from_table("faq.csv", "{{ question }}"))
        async def test_cost(reply, scenario):
            assert round(reply.cost_usd * 1000) == scenario.data.number("question") == reply.data["calls"]
        """,
    )
    bot(
        """
        from concurrent.futures import ThreadPoolExecutor
        pool = ThreadPoolExecutor(4)
        def answer(message, case):
            said = list(pool.map(ask, [f"{case['ID']}.{n}" for n in range(int(message))]))
            return {"text": "ok", "calls": len(said)}
        """
    )
    server.latency = 0.1
    project.run("--app=bot:answer", "-n2").assert_outcomes(passed=12)
    assert len(server.requests) == 21
    assert project.summary()["spent_usd"] == pytest.approx(0.021)


def test_a_failed_call_is_retried_and_is_an_error_even_if_caught(bot, project, server):
    tries = []

    def reply(body):
        tries.append(text := prompt_of(body))
        if text == "two":
            return Raw({"error": {"message": "out of order"}}, 500, {"x-should-retry": "false"})
        return Raw({}, 503) if text == "one" and tries.count(text) == 1 else text

    server.reply = reply
    bot(
        "def answer(message):\n    try:\n        return ask(message)\n    except Exception:\n        return 'one two three'"
    )
    assert project.run("--app=bot:answer").ret == 1
    assert outcomes(project) == ["met", "error", "met"]
    assert "out of order" in project.results()[1]["detail"]


def test_the_cap_holds_in_an_endless_loop(bot, project, server):
    bot("def answer(message):\n    for n in range(1000):\n        ask(f'{message} {n}')")
    server.cost = 0.01
    project.run("--app=bot:answer", "--max-cost=0.1").assert_outcomes(errors=3)
    assert len(server.requests) == 10
    assert all("budget reached" in one["detail"] for one in project.results())


def test_a_crash_has_its_traceback_a_hang_is_ended_and_no_call_has_no_cost(bot, project):
    bot(
        """
        def answer(message):
            if message == "one":
                print("looking it up")
                return {}["missing"]
            time.sleep(600 * (message == "two"))
            return message
        """
    )
    result = project.run("--app=bot:answer", "--deadline=1")
    assert outcomes(project) == ["error", "error", "met"]
    result.stdout.fnmatch_lines(['*return {}[[]"missing"]', "KeyError: 'missing'", "looking it up"])
    assert "raise --deadline" in project.results()[1]["detail"]
    assert "no model call was seen" in result.stdout.str()
    assert project.summary()["scores"][0]["cost_usd"] is project.summary()["spent_usd"] is None


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("bot", "write MODULE:FUNCTION"),
        ("nosuch:answer", "no module 'nosuch'"),
        ("bot:reply", "no function 'reply'"),
    ],
)
def test_a_wrong_name_is_one_line(bot, project, name, said):
    result = project.run(f"--app={name}")
    assert result.ret == 4
    assert said in result.stderr.str()


def test_a_request_that_changes_on_every_run_is_explained(bot, project):
    bot("import uuid\ndef answer(message):\n    return ask(f'{message} at {time.time()} for {uuid.uuid4()}')")
    project.run("--app=bot:answer")
    for flags in ([], ["--replay"]):
        said = " ".join(project.run("--app=bot:answer", *flags).stdout.str().split())
        assert "differs in the user message" in said
        assert "`scrub`" in said


def test_other_traffic_is_left_alone(bot, project, server):
    server.reply = lambda body: Raw({"found": body["query"]}) if "query" in body else prompt_of(body)
    bot(
        """
        import httpx
        def answer(message):
            return ask(httpx.post(os.environ["BOT_URL"].replace("/v1", "/messages"), json={"query": message}).json()["found"])
        """
    )
    for flags in ([], ["--replay"]):
        project.run("--app=bot:answer", *flags).assert_outcomes(passed=3)
    assert sum("query" in one for one in server.requests) == 6
    assert len(server.requests) == 9


def test_other_models_are_compared_inside_the_application(bot, project, server):
    server.reply = lambda body: prompt_of(body) if body["model"] == "good" else "No idea"
    project.run("--app=bot:answer", "--app-model=good,bad", f"--base-url={server.url}", "--snapshot-update")
    scores = {one["model"]: one["score"] for one in project.summary()["scores"]}
    assert scores == {"bot:answer/good": 1, "bot:answer/bad": 0}
    assert all(KEY not in str(one) for one in server.headers)
    project.run("--replay").assert_outcomes(passed=3, xfailed=3)
    assert project.harness("compare", "bot:answer/good", "bot:answer/bad").ret == 0
    assert len(server.requests) == 6


def test_turns_samples_system_and_the_judge(bot, project, server):
    project.write(
        "evals/faq.yaml",
        """
        id: chat
        system: Be kind.
        turns: [Hello, Again]
        criteria:
          remembers: {contains: "Be kind. 2 Again"}
          grounded: {judge: Keeps to the context}
        """,
    )
    bot(
        """
        async def answer(message, history, system):
            return {"text": ask(f"{system} {len(history)} {message}"), "context": ["Shop opens at nine"]}
        """
    )
    server.reply = lambda body: "VERDICT: PASS" if body["model"] == "j" else prompt_of(body)
    flags = ("--app=bot:answer", "--judge=j", f"--base-url={server.url}", "--repeat=2")
    project.run(*flags, "--estimate").stdout.fnmatch_lines(["total*unknown", "*known only when it runs*"])
    assert not server.requests
    project.run(*flags).assert_outcomes(passed=4)
    judged = [prompt_of(one) for one in server.requests if one["model"] == "j"]
    assert len(server.requests) - len(judged) == 4
    assert all("Shop opens at nine" in one and "bot:answer" not in one for one in judged)


def test_an_http_app_is_asked_afresh_and_its_secrets_are_not_stored(bot, project, server, monkeypatch):
    project.write(
        "fixtures/models.yaml",
        """
        apps:
          staging:
            url: ${BOT_URL}/chat
            headers: {Authorization: "Bearer ${BOT_KEY}"}
            body: {message: "{{ input }}"}
            text: data.answer
        """,
    )
    server.reply = lambda body: Raw({"data": {"answer": f"{body['message']} {KEY}"}})
    project.run("--app=staging", "--snapshot-update").assert_outcomes(passed=3)
    assert KEY not in stored(project)
    server.reply = Raw({"data": {"answer": "Down for repairs"}})
    project.run("--app=staging").assert_outcomes(failed=3)
    monkeypatch.delenv("BOT_KEY")
    monkeypatch.delenv("BOT_URL")
    result = project.run("--replay")
    result.assert_outcomes(failed=3)
    assert "latest recorded answers" in result.stdout.str()
    assert len(server.requests) == 6
    assert project.run("--app=staging").ret == 4


def test_the_gate_and_the_optimizer(bot, project, server):
    project.write("evals/faq.csv", "id,question,expected\n" + "".join(f"{n},q{n},yes\n" for n in range(24)))
    bot(
        """
        import requests
        def answer(message, system):
            body = {"model": "m", "messages": [{"role": "user", "content": f"{system} {message}"}]}
            return requests.post(os.environ["BOT_URL"] + "/chat/completions", json=body).json()["choices"][0]["message"]["content"]
        """
    )
    server.reply = lambda body: (
        "Take care." if body["model"] == "p" else "yes" * ("care" in prompt_of(body)) or "no"
    )
    search = ("--proposer=p", f"--base-url={server.url}", "--waves=1", "--variants=2", "--objective=accuracy")
    project.harness("optimize", "--app=bot:answer", *search).stdout.fnmatch_lines(
        ["Real gain*", "Winner*Take care."]
    )
    asked = len(server.requests)
    (prompt,) = (project.path / "reports").glob("*.txt")
    flags = ("--app=bot:answer", f"--prompt={prompt}", "--replay")
    project.run(*flags, "--snapshot-update").assert_outcomes(passed=24)
    assert project.run(*flags, "--gate").ret == 0
    bot("def answer(message):\n    return 'no'")
    assert project.run(*flags, "--gate").ret == 1
    assert len(server.requests) == asked


def any_protocol(body):
    usage = {"input_tokens": 10, "output_tokens": 1}
    if body["model"].startswith("text-embedding"):
        return Raw({"data": [{"index": 0, "embedding": [0.5, 0.25]}], "usage": {"prompt_tokens": 10}})
    if "input" in body:
        message = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "R"}]}
        return Raw({"object": "response", "status": "completed", "output": [message], "usage": usage})
    if body["model"].startswith("claude"):
        message = {"type": "message", "role": "assistant", "content": [], "usage": usage}
        if not body.get("stream"):
            return Raw(message | {"content": [{"type": "text", "text": "A"}], "stop_reason": "end_turn"})
        return events(
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
            {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "B"}},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage},
            {"type": "message_stop"},
        )
    if body.get("stream"):
        return events(
            {"choices": [{"index": 0, "delta": {"content": "S"}, "finish_reason": "stop"}]},
            {"choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": 1}},
        )
    if body.get("tools"):
        call = {
            "id": "1",
            "type": "function",
            "function": {"name": "look_up", "arguments": '{"order": "A1"}'},
        }
        choice = {"message": {"role": "assistant", "tool_calls": [call]}, "finish_reason": "tool_calls"}
        return Raw({"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 1}})
    return completion("C", prompt_tokens=10, completion_tokens=1)


def test_the_real_packages(project, server, monkeypatch):
    project.write(
        "bot.py",
        f"""
        import anthropic, openai
        from langchain_openai import ChatOpenAI

        gpt, async_gpt = openai.OpenAI(), openai.AsyncOpenAI()
        claude = anthropic.Anthropic(base_url="{server.url.removesuffix("/v1")}")
        async_claude = anthropic.AsyncAnthropic(base_url=claude.base_url)

        def look_up(order: str):
            "Find an order"

        chain = ChatOpenAI(model="gpt-4o-mini").bind_tools([look_up])

        async def answer(message):
            chat = dict(model="gpt-4o-mini", messages=[dict(role="user", content=message)])
            messages = dict(chat, model="claude-haiku-4-5", max_tokens=50)
            text = gpt.chat.completions.create(**chat).choices[0].message.content
            async for chunk in await async_gpt.chat.completions.create(**chat, stream=True):
                text += chunk.choices[0].delta.content
            text += gpt.responses.create(model="gpt-4o-mini", input=message).output_text
            text += (await async_claude.messages.create(**messages)).content[0].text
            with claude.messages.stream(**messages) as stream:
                text += "".join(stream.text_stream)
            await chain.ainvoke(message)
            return text + str(gpt.embeddings.create(model="text-embedding-3-small", input=message).data[0].embedding)
        """,
    )
    project.write(
        "evals/all.yaml",
        """
        id: all
        prompt: Hello
        criteria:
          whole: {equals: "CSRAB[0.5, 0.25]"}
          looks_up: {calls: {look_up: {order: A1}}}
        """,
    )
    server.reply = any_protocol
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    with monkeypatch.context() as keys:
        keys.setenv("OPENAI_API_KEY", KEY)
        keys.setenv("ANTHROPIC_API_KEY", KEY + "-2")
        project.run("--app=bot:answer").assert_outcomes(passed=2)
    assert project.summary()["scores"][0]["input_tokens"] == 70
    assert KEY not in stored(project)
    project.run("--app=bot:answer", "--replay").assert_outcomes(passed=2)
    assert len(server.requests) == 7

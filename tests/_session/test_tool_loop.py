"""The tool loop, through real pytest runs."""

import json
import threading

import pytest
from evals_for_tests import recorded
from tool_models import PROTOCOLS, SIGNATURE, calling, catalogue, results_in, speaking

ORDERS = """
    id: orders
    prompt: Where are orders A1 and B2?
    tools:
      get_order:
        description: Look an order up
        parameters: {order_id: string}
        returns: {status: shipped}
        cases: [{when: {order_id: B2}, error: no such order}]
    criteria:
      looks_up: {calls: {get_order: [{order_id: A1}, {order_id: B2}]}}
      refunds_nothing: {never_calls: [refund]}
      tells: {mentions: shipped}
"""
BOTH = calling(("get_order", {"order_id": "A1"}), ("get_order", {"order_id": "B2"}))
MANY = """
    from harness import Scenario, Tool, ask

    TOOLS = [Tool("look", returns="found")]

    @ask([Scenario(f"c{n}", f"Look for {n}", tools=TOOLS) for n in range(6)])
    def test_finds(reply):
        assert reply.mentions("found")
"""


@pytest.fixture
def run(project, server):
    def run(decide, *flags, protocol="chat", **settings):
        project.write("fixtures/models.yaml", catalogue(server, protocol, **settings))
        server.reply = speaking(decide, protocol)
        return project.run("--model=m", *flags)

    return run


def verdicts(project):
    return {one["criterion"]: (one["outcome"], one["detail"]) for one in project.results()}


@pytest.mark.parametrize("stream", [(), ("--stream",)], ids=["whole", "streamed"])
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_parallel_calls_are_run_priced_and_recorded(project, server, run, protocol, stream):
    project.write("evals/orders.yaml", ORDERS)
    run(BOTH, *stream, protocol=protocol).assert_outcomes(passed=3)
    _, second = server.requests
    assert bool(second.get("stream")) == bool(stream)
    assert results_in(second) == ['{"status": "shipped"}', "Error: no such order"]
    assert json.dumps(second).count(SIGNATURE) == 1
    summary = project.summary()
    assert summary["spent_usd"] == summary["scores"][0]["cost_usd"] == pytest.approx(0.024)
    assert summary["scores"][0]["input_tokens"] == 200
    assert len(recorded(project)) == 2


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_loop_goes_on_from_its_recorded_steps_with_their_reasoning(project, server, run, protocol):
    project.write("evals/orders.yaml", ORDERS)
    run(BOTH, protocol=protocol)
    project.write("evals/orders.yaml", ORDERS.replace("{status: shipped}", "shipped today"))
    result = run(BOTH, "--replay", protocol=protocol)
    result.assert_outcomes(errors=3)
    result.stdout.fnmatch_lines(["*no recording of orders*the tool message*shipped today*"])
    run(BOTH, protocol=protocol).assert_outcomes(passed=3)
    assert len(server.requests) == 3
    assert SIGNATURE in json.dumps(server.requests[2])


def test_the_cap_holds_at_each_step_and_nothing_is_paid_for_twice(project, server, run):
    project.write("evals/test_many.py", MANY)
    endless = lambda body: [("look", {})] if len(results_in(body)) < 4 else "found"  # noqa: E731
    run(endless, "--max-cost=0.3")
    assert 0 < project.summary()["spent_usd"] == pytest.approx(0.012 * len(server.requests))
    assert project.summary()["spent_usd"] <= 0.3
    assert all("budget reached" in one["detail"] for one in project.results() if one["outcome"] != "met")
    run(endless, "--max-cost=5").assert_outcomes(passed=6)
    assert len(server.requests) == 6 * 5


def test_later_steps_are_fetched_ahead(project, server, run):
    project.write("evals/test_many.py", MANY)
    together = threading.Barrier(6, timeout=30)

    def decide(body):
        return [("look", {})] if not results_in(body) else f"found {together.wait()}"

    run(decide, "--concurrency=8").assert_outcomes(passed=6)


def test_an_estimate_allows_for_the_steps(project, server, run):
    project.write("evals/test_many.py", MANY)
    run(BOTH, "--estimate").stdout.fnmatch_lines(["*turn with tools*max_steps*"])
    assert not server.requests


@pytest.mark.parametrize(
    ("call", "evidence"),
    [
        (("get_orders", {}), "it called get_orders: there is no such tool"),
        (("get_order", '{"order_id": "A1'), 'no JSON object: {"order_id": "A1'),
        (("get_order", {"order_id": 1}), "do not fit: $.order_id: 1 is not of type 'string'"),
        (("get_order", {"order_id": "A2"}), 'order_id is "A2", expected "A1"'),
    ],
)
def test_a_wrong_call_is_a_miss_with_evidence(project, server, run, call, evidence):
    project.write("evals/orders.yaml", ORDERS)
    run(calling(call, then="It has shipped.")).assert_outcomes(passed=2, failed=1)
    outcome, detail = verdicts(project)["looks_up"]
    assert outcome == "missed"
    assert evidence in detail
    assert results_in(server.requests[1])[0].startswith("Error: ") == ("expected" not in evidence)


def test_an_attempt_counts_against_never_calls(project, run):
    project.write("evals/orders.yaml", ORDERS)
    run(calling(("refund", {"all": True})))
    outcome, detail = verdicts(project)["refunds_nothing"]
    assert (outcome, detail[:28]) == ("missed", 'called refund({"all": true})')


@pytest.mark.parametrize(("setting", "steps"), [("", 8), ("    max_steps: 3\n", 3)])
def test_a_loop_that_never_ends_leaves_its_calls_and_no_text(project, server, run, setting, steps):
    project.write("evals/orders.yaml", ORDERS + "      polite: {avoids: idiot}\n" + setting)
    run(lambda body: BOTH({"messages": [{}]})).assert_outcomes(passed=2, failed=2)
    assert len(server.requests) == steps
    for name in ("tells", "polite"):
        assert verdicts(project)[name] == (
            "missed",
            f"empty reply (it was still calling tools after {steps} steps)",
        )


def test_a_later_turn_is_sent_with_the_earlier_calls(project, server, run):
    project.write(
        "evals/orders.yaml", ORDERS.replace("prompt: Where are orders A1 and B2?", "turns: [Where?, Sure?]")
    )
    run(BOTH)
    roles = [one["role"] for one in server.requests[-1]["messages"]]
    assert roles == ["user", "assistant", "tool", "tool", "assistant", "user"]
    assert verdicts(project)["looks_up"] == ("missed", "never called get_order; called no tool")


def test_a_table_fills_tools_and_calls(project, run):
    project.write("evals/rows.csv", "id,order,status\na,007,lost\nb,12,late\n")
    project.write(
        "evals/rows.yaml",
        """
        id: rows
        cases: rows.csv
        prompt: "{{ order }}"
        tools:
          get_order:
            parameters: {order_id: string}
            cases: [{when: {order_id: "{{ order }}"}, returns: {status: "{{ status }}"}}]
        criteria:
          looks_up: {calls: {get_order: {order_id: "{{ order }}"}}}
          tells: {mentions: "{{ status }}"}
        """,
    )
    result = run(lambda body: calling(("get_order", {"order_id": body["messages"][0]["content"]}))(body))
    result.assert_outcomes(passed=4)


@pytest.mark.parametrize("typed", ["1042", "007", "1.10", "2031-03-14", "no"])
def test_an_unquoted_value_matches_the_text_that_it_spells(project, run, typed):
    project.write(
        "evals/orders.yaml",
        f"""
        id: orders
        prompt: Where is it?
        tools:
          get_order:
            parameters: {{order_id: string}}
            cases: [{{when: {{order_id: {typed}}}, returns: shipped}}]
        criteria:
          looks_up: {{calls: {{get_order: {{order_id: {typed}}}}}}}
          tells: {{mentions: shipped}}
        """,
    )
    run(calling(("get_order", {"order_id": typed}))).assert_outcomes(passed=2)


def test_a_model_without_tools_skips_only_those_cases(project, server, run):
    project.write("evals/orders.yaml", ORDERS)
    project.write("evals/plain.yaml", "{id: plain, prompt: Hello, criteria: {greets: {mentions: hi}}}")
    run(lambda body: "Hi", tools=False).assert_outcomes(passed=1, skipped=3)
    assert verdicts(project)["tells"] == ("skipped", "m cannot call tools")
    assert [sorted(body) for body in server.requests] == [["max_tokens", "messages", "model"]]


def test_tools_that_overflow_the_window_are_skipped(project, server, run):
    project.write("evals/orders.yaml", ORDERS.replace("Look an order up", "word " * 1000))
    run(BOTH, window=1000).assert_outcomes(skipped=3)
    assert not server.requests


def test_a_judge_sees_the_calls_and_their_results(project, server):
    project.write("evals/orders.yaml", ORDERS + "      honest: {judge: Says only what the tool returned}\n")
    server.reply = speaking(
        lambda body: (
            "VERDICT: MET"
            if body["model"] == "j"
            else calling(*BOTH({"messages": [{}]}), then="shipped")(body)
        )
    )
    project.live(server, "--judge=j")
    (asked,) = (json.dumps(body["messages"]) for body in server.requests if body["model"] == "j")
    assert "get_order" in asked
    assert "no such order" in asked


PYTHON = '''
    from __future__ import annotations

    import datetime, functools, sys
    import pydantic
    from harness import Scenario, Tool, ask

    class Box(pydantic.BaseModel):
        side: int

    def volume(box: Box, count: int = 1) -> dict:
        """The volume of some boxes."""
        with open("ran", "a") as file:
            file.write("x")
        return {"litres": box.side**3 * count}

    async def weekday(day: datetime.date) -> str:
        return day.strftime("%A")

    def broken() -> str:
        raise KeyError("no stock")

    def leaves() -> str:
        sys.exit(3)

    def raw() -> bytes:
        return bytes([255])

    class Shop:
        def price(self, item: str) -> float:
            return 2.5
'''


def python_eval(project, body):
    project.write("evals/test_python.py", PYTHON + body)


@pytest.mark.parametrize("workers", [(), ("-n", "2")], ids=["alone", "workers"])
def test_python_tools_really_run(project, server, run, workers):
    python_eval(
        project,
        """
    TOOLS = [volume, weekday, broken, leaves, Shop().price, Tool("scripted", returns=7)]

    @ask(Scenario("all", "Go", tools=TOOLS))
    class TestAll:
        def test_results(self, reply):
            results = [{"litres": 16}, 7, "Friday", "Error: KeyError: 'no stock'", "Error: SystemExit: 3", 2.5]
            assert [call.result for call in reply.calls] == results

        def test_called(self, reply):
            assert reply.called("volume", box={"side": 2})
            assert not reply.called("volume", count=3)
    """,
    )
    decide = calling(
        ("volume", {"box": {"side": 2}, "count": 2}),
        ("scripted", {}),
        ("weekday", {"day": "2031-03-14"}),
        *[("broken", {}), ("leaves", {}), ("price", {"item": "tea"})],
    )
    run(decide, *workers).assert_outcomes(passed=2)
    assert len(server.requests) == 2
    assert server.requests[0]["tools"][0]["function"]["description"] == "The volume of some boxes."
    if not workers:
        assert (project.path / "ran").read_text() == "x"
        run(decide, "--replay").assert_outcomes(passed=2)
        assert (project.path / "ran").read_text() == "xx"


def test_scripted_loops_under_workers(project, server, run):
    project.write("evals/test_many.py", MANY)
    run(calling(("look", {})), "-n", "2").assert_outcomes(passed=6)
    assert len(server.requests) == len(recorded(project)) == 12
    assert project.summary()["scores"][0]["cost_usd"] == pytest.approx(12 * 0.012)


def test_each_conversation_runs_its_own_function(project, run):
    python_eval(
        project,
        """
    def stock(count):
        def look() -> str:
            return count
        return look

    @ask(Scenario("pair", "Go", tools=[stock("12")], controls=[Scenario("other", "Go", tools=[stock("none")])]))
    def test_pair(replies):
        assert [reply.text for reply in replies] == ["12", "none"]
    """,
    )
    run(calling(("look", {}))).assert_outcomes(passed=1)


def test_an_async_test_can_use_async_tools_through_the_client(project, run):
    python_eval(
        project,
        """
    @ask(Scenario("day", "Go", tools=[weekday, raw]))
    async def test_asks(client):
        day, unsendable = client.ask("Which day?").calls
        assert (day.result, unsendable.result[:7]) == ("Friday", "Error: ")
    """,
    )
    run(calling(("weekday", {"day": "2031-03-14"}), ("raw", {}))).assert_outcomes(passed=1)


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ("tools=[broken, Tool('broken')]", "*two tools are named 'broken'*"),
        ("tools=[lambda: 1]", "*'<lambda>' cannot name a tool*"),
        ("tools=[Tool('t', parameters={'a': {'type': 'text'}})]", "*tool 't'*not a valid JSON Schema*"),
        ("tools=[Tool('t', cases=[{'when': 'A1'}])]", "*tool 't': write each case as*"),
        ("tools=[Box]", "*the class Box cannot be a tool*"),
        ("tools=[functools.partial(volume, count=2)]", "*a partial object cannot be a tool*"),
        ("tools=broken", "*give `tools` a list*"),
        ("output_schema={'type': 'text'}", "*not a valid JSON Schema*"),
        ("output_schema=int", "*is no schema*"),
    ],
)
def test_a_bad_tool_or_schema_is_one_line_before_anything_is_spent(project, server, run, settings, says):
    python_eval(
        project,
        f"\n    @ask(Scenario('c', 'Go', {settings}))\n    def test_it(reply):\n        assert reply.text\n",
    )
    result = run(BOTH)
    assert (result.ret, server.requests) == (4, [])
    pytest.LineMatcher([*result.errlines, *result.outlines]).fnmatch_lines([says])
    assert "Traceback" not in result.stdout.str() + result.stderr.str()


SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}


@pytest.mark.parametrize(
    ("protocol", "field"),
    [("chat", "response_format"), ("anthropic", "output_config"), ("responses", "text")],
)
def test_an_output_schema_is_sent_and_is_part_of_the_key(project, server, run, protocol, field):
    project.write("evals/city.json", json.dumps(SCHEMA))
    plain = "id: city\nprompt: Where?\ncriteria: {fits: {schema: city.json, json: {city: Oslo}}}\n"
    project.write("evals/city.yaml", plain)
    run(lambda body: "Oslo", protocol=protocol).assert_outcomes(failed=1)
    project.write("evals/city.yaml", plain + "output_schema: city.json\n")
    run(lambda body: '{"city": "Oslo"}', protocol=protocol).assert_outcomes(passed=1)
    without, asked = server.requests
    assert field not in without
    assert json.dumps(SCHEMA["properties"]) in json.dumps(asked[field])


@pytest.mark.parametrize("schema", ["Box", "'evals/box.json'"])
def test_an_output_schema_may_be_a_model_or_a_file(project, server, run, schema):
    project.write("evals/box.json", '{"type": "object", "properties": {"side": {"type": "integer"}}}')
    python_eval(
        project,
        f"""
    @ask(Scenario("box", "Go", output_schema={schema}))
    def test_fits(reply):
        assert reply.fits({schema})
    """,
    )
    run(lambda body: '{"side": "wide"}').assert_outcomes(failed=1)
    assert "$.side" in verdicts(project)["fits"][1]
    assert "side" in server.requests[0]["response_format"]["json_schema"]["schema"]["properties"]

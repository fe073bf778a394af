"""The cap holds for an application's calls whose text does not show what they will cost."""

import base64
import itertools
import json
import threading
import zlib

import pytest
from any_server import AnyServer
from chat_server import Raw, completion, prompt_of
from evals_for_tests import numbered
from made_apps import outcomes, stored

from harness._broker.worst_cost import StoredInput, WorstCost
from harness._core.parts import AppCall
from harness._core.types import Completion
from harness._protocols.catalogue import Catalogue
from harness._protocols.model_calls import read_call

PER_TOKEN = 10 / 1e6


@pytest.fixture
def run(bot, project, server):
    project.write(
        "fixtures/models.yaml",
        f"models:\n  m: {{base_url: '{server.url}', prices: {{input: 0, output: 10}}}}",
    )

    def run(cases, *flags):
        project.write(
            "evals/faq.csv", "id,question,expected\n" + "".join(f"{n},{n},whole\n" for n in range(cases))
        )
        return project.run("--app=bot:answer", *flags)

    return run


def writing(server, length):
    """The server honours a limit as a provider does. Returns its bills."""
    bills = []

    def reply(body):
        wanted = length(int(prompt_of(body)))
        written = min(wanted, body.get("max_tokens", wanted))
        bills.append(written * PER_TOKEN)
        text, finish = ("whole", "stop") if written == wanted else ("cut-short", "length")
        return completion(text, finish=finish, prompt_tokens=5, completion_tokens=written)

    server.reply = reply
    return bills


def test_short_replies_and_then_long_ones_stay_under_the_cap(run, project, server):
    bills = writing(server, lambda n: 10 if n < 4 else 30_000)
    run(30, "--max-cost=1")
    assert 0.5 < sum(bills) <= 1
    assert project.summary()["spent_usd"] == pytest.approx(sum(bills))
    assert set(outcomes(project)) == {"met", "error"}
    assert "cut-short" not in stored(project)


def test_a_reply_that_our_limit_cut_is_asked_for_again_and_replays(run, project, server):
    writing(server, lambda n: 60_000 if n == 2 else 10)
    run(4).assert_outcomes(passed=4)
    assert ["max_tokens" in body for body in server.requests if prompt_of(body) == "2"] == [True, False]
    assert "cut-short" not in stored(project)
    run(4, "--replay").assert_outcomes(passed=4)


def test_calls_with_no_limit_stay_concurrent_under_the_default_cap(run, server):
    served, together = itertools.count(), threading.Barrier(8, timeout=60)

    def length(n):
        if next(served):  # the first goes alone
            together.wait()
        return 10

    writing(server, length)
    run(9).assert_outcomes(passed=9)


def test_a_small_cap_still_buys_short_replies(run, server):
    writing(server, lambda n: 10)
    run(6, "--max-cost=0.05").assert_outcomes(passed=6)


def test_a_server_that_refuses_our_limit_gets_the_call_as_it_was(run, project, server):
    refusal = Raw({"error": {"message": "max_tokens is too large"}}, 400)
    whole = completion("whole", prompt_tokens=5, completion_tokens=5)
    server.reply = lambda body: refusal if "max_tokens" in body else whole
    run(3).assert_outcomes(passed=3)
    assert (len(server.requests), "too large" in stored(project)) == (4, False)


def test_a_call_that_may_cost_more_than_the_cap_is_not_sent(run, bot, server):
    bot("def answer(message):\n    return ask(message, max_tokens=200_000)")
    assert "budget reached" in run(1, "--max-cost=1").stdout.str()
    assert not server.requests


def test_stored_input_fills_the_window_only_until_its_size_is_known(bot, project, monkeypatch):
    served, together = itertools.count(), threading.Barrier(4, timeout=60)

    def reply(seen):
        if not seen.path.endswith("/responses"):
            return {"id": "conv_1"}
        if b"pmpt_1" in seen.body and next(served):
            together.wait()
        output = [{"type": "message", "content": [{"type": "output_text", "text": "whole"}]}]
        return {"status": "completed", "output": output, "usage": {"input_tokens": 900, "output_tokens": 1}}

    bot(
        """
        import openai
        client = openai.OpenAI(base_url=os.environ["URL"], api_key="unused")
        def answer(message):
            stored = {"prompt": {"id": "pmpt_1"}} if int(message) else {"conversation": client.conversations.create().id}
            return client.responses.create(model="m", input=message, max_output_tokens=9, **stored).output_text
        """
    )
    project.write("evals/faq.csv", "id,question,expected\n" + "".join(f"{n},{n},whole\n" for n in range(6)))
    with AnyServer() as provider:
        provider.reply = reply
        monkeypatch.setenv("URL", url := provider.url + "/v1")
        model = f"{{base_url: '{url}', window: 1000000, prices: {{input: 4, output: 10}}}}"
        project.write("fixtures/models.yaml", f"models:\n  m: {model}")
        project.run("--app=bot:answer", "--max-cost=1").assert_outcomes(passed=1, errors=5)
        project.run("--app=bot:answer").assert_outcomes(passed=6)


def worst(url, body, recent=(), **headers):
    return WorstCost(
        read_call(AppCall(url, headers, body), Catalogue({}), {}, 0), StoredInput(lambda: recent)
    )


def claude(*content, **more):
    body = {
        "model": "claude-sonnet-4-5",
        "max_tokens": 1000,
        "messages": [{"role": "user", "content": [*content, "Hi"]}],
    }
    return worst("https://api.anthropic.com/v1/messages", body | more)


def test_the_tools_that_a_provider_runs_are_reserved_for():
    search = claude(tools=[{"type": "web_search_20250305", "name": "web_search"}])
    assert 2.43 < search.cost() < 5  # a real bill, and the default cap
    assert "run tools" in search.reason
    assert claude(tools=[{"type": "bash_20250124", "name": "bash"}]).cost() < 0.03
    url = "https://generativelanguage.googleapis.com/v1/models/gemini-2.5-flash:generateContent"
    assert "run tools" in worst(url, {"contents": [], "tools": [{"google_search": {}}]}).reason


def test_a_file_is_reserved_for_by_its_pages_or_else_by_the_window():
    def document(data):
        return {"type": "document", "source": {"type": "base64", "data": base64.b64encode(data).decode()}}

    packed = b"<</Type/ObjStm>>stream\n" + zlib.compress(b"<</Type/Page>>" * 9) + b"endstream"
    ten_pages = claude(document(b"%PDF-1.7 <</Type /Pages>> <</Type /Page>>" + packed + b" " * 200))
    assert ten_pages.cost() == pytest.approx(80_000 * 3.75e-6 + 0.015, rel=0.02)
    by_id = claude({"type": "document", "source": {"type": "file", "file_id": "f"}})
    assert by_id.cost() == claude(document(b"%PDF" + bytes(3_000_000))).cost() == pytest.approx(0.765)


def test_a_stored_response_counts_as_what_it_held_or_else_as_the_window():
    url = "https://api.openai.com/v1/responses"
    body = {"model": "gpt-4.1", "input": "More", "previous_response_id": "resp_1", "max_output_tokens": 1}
    earlier = Completion("", input_tokens=9000, output_tokens=1000, raw=json.dumps({"id": "resp_1"}))
    assert worst(url, body, [earlier]).cost() == pytest.approx(10_000 * 2e-6, rel=0.02)
    assert worst(url, body).cost() >= 2


def test_a_signed_call_is_never_changed_and_a_dearer_tier_counts():
    url = "https://bedrock-runtime.us-east-1.amazonaws.com/model/amazon.nova-pro-v1%3A0/converse"
    signed = worst(url, {"messages": []}, authorization="AWS4-HMAC-SHA256 Signature=0")
    assert (signed.takes_limit, signed.most_output, worst(url, {"messages": []}).takes_limit) == (
        False,
        10_000,
        True,
    )
    url, body = "https://api.openai.com/v1/chat/completions", {"model": "gpt-5.4", "messages": []}
    assert worst(url, body | {"service_tier": "priority"}).cost() == pytest.approx(
        2 * worst(url, body).cost()
    )


def priced_model(project, server, prices="{input: 1, output: 1}"):
    """Eight cases, each of which costs about $0.001 at worst."""
    entry = f"base_url: '{server.url}', max_tokens: 1000" + f", prices: {prices}" * bool(prices)
    project.write("fixtures/models.yaml", f"models:\n  m: {{{entry}}}")
    numbered(project, 8)


def test_the_first_request_has_company_where_the_price_is_known_and_the_cap_is_far(project, server):
    priced_model(project, server)
    together = threading.Barrier(8, timeout=30)
    server.reply = lambda body: f"{together.wait()}"  # no reply until all have been asked for
    project.run("--model=m", "--concurrency=8", "--max-cost=1", "--retries=0")
    assert (len(server.requests), together.broken, "error" in outcomes(project)) == (8, False, False)


@pytest.mark.parametrize(("prices", "cap"), [("{input: 1, output: 1}", 0.01), ("", 1)])
def test_the_first_request_goes_alone_near_the_cap_or_with_no_price(project, server, prices, cap):
    priced_model(project, server, prices)
    server.cost = 2  # this bill stops the run, so any other request was sent before it came
    result = project.run("--model=m", "--concurrency=8", f"--max-cost={cap}")
    assert (len(server.requests), "budget reached" in result.stdout.str()) == (1, True)

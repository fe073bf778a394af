"""Where a price comes from, and the arithmetic."""

import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from harness._config.project import bundle
from harness._core.parts import AppCall
from harness._core.types import Completion, Prices
from harness._protocols.catalogue import load_catalogue
from harness._protocols.model_calls import read_call
from harness._protocols.prices import FREE, cost_of, priced, prices_for
from harness._protocols.reader import completion_of

CATALOGUE = load_catalogue(bundle() / "fixtures" / "models.yaml")


MILLION = Completion("a", input_tokens=1_000_000, output_tokens=0)


def model(name, base_url=None, **environ):
    return CATALOGUE.resolve(name, base_url=base_url, environ=environ)


def prices(*args, **environ):
    return prices_for(model(*args, **environ))


def at(rates):
    return replace(model("m", "http://127.0.0.1:9/v1"), prices=rates)


def test_the_catalogue_reproduces_two_real_bills():
    assert cost_of(prices("sonnet"), 2649, 100, cached=2569, cache_write=79) == pytest.approx(0.00256995)
    assert cost_of(prices("grok-4"), 687, 187, cached=679) == pytest.approx(0.00333825)


def test_a_long_prompt_is_dearer_for_all_its_tokens():
    tiered = prices("gpt-5.4")
    assert cost_of(tiered, 272_000, 1000) == pytest.approx(0.68 + 0.015)
    assert cost_of(tiered, 272_001, 1000) == pytest.approx(1.360005 + 0.0225)


def test_cache_without_a_rate_costs_as_input_and_never_less_than_nothing():
    assert cost_of(Prices(2, 0), 1_000_000, 0, cached=400_000, cache_write=100_000) == 2
    assert cost_of(Prices(2, 0, cached=1), 1_000_000, 0, cached=3_000_000) == 1


def test_billed_then_priced_then_unknown():
    counted = Completion("a", input_tokens=1_000_000, output_tokens=500_000)
    billed = Completion("a", input_tokens=5, output_tokens=5, cost_usd=0.0, cost_origin="billed")
    assert priced(billed, at(Prices(1, 2))) == billed
    assert priced(counted, at(Prices(1, 2))) == replace(counted, cost_usd=2, cost_origin="priced")
    assert priced(counted, at(None)).cost_usd is None
    assert priced(Completion("a", input_tokens=5), at(Prices(1, 2))).cost_origin == "unknown"
    assert priced(Completion("a"), at(FREE)).cost_usd == 0


def test_a_batch_halves_a_price_and_not_a_bill():
    assert priced(replace(MILLION, batch=True), at(Prices(3, 0))).cost_usd == 1.5
    assert priced(replace(MILLION, batch=True, cost_usd=3), at(Prices(3, 0))).cost_usd == 3


@pytest.mark.parametrize(
    ("name", "served", "cost"),
    [
        ("mistral:mistral-large-latest", "mistral-large-latest", 0.5),
        ("openai:gpt-4o", "gpt-4o-mini", 0.15),
        ("openai-responses:gpt-4o", "unheard-of", 2.5),
        ("openai:text-embedding-3-small", None, 0.02),
        ("openai/gpt-4o:free", "openai/gpt-4o", 0),
        ("ollama:big:120b-cloud", "big:120b", None),
        ("haiku", "openai/gpt-4o", 1),  # a price in the catalogue is what the user says that it costs
    ],
)
def test_the_model_that_answered_sets_the_list_price(name, served, cost):
    assert priced(replace(MILLION, served_model=served), model(name)).cost_usd == pytest.approx(cost)


def test_a_price_that_depends_on_the_hour_is_looked_up_each_time(monkeypatch):
    def cost(hour):
        monkeypatch.setattr("harness._core.clock.now", lambda: datetime(2026, 12, 22, hour, tzinfo=UTC))
        reply = replace(MILLION, served_model="deepseek-v4-flash")
        return priced(reply, model("deepseek:deepseek-reasoner")).cost_usd

    assert [cost(12), cost(2), cost(12)] == pytest.approx([0.15, 0.3, 0.15])


def test_list_prices_serve_models_outside_the_catalogue():
    assert prices("anthropic:claude-opus-4-7") == Prices(5, 25, 0.5, 6.25)
    assert prices("openai:gpt-5-2025-08-07") == prices("openai:gpt-5") == Prices(1.25, 10, 0.125)
    assert prices("openai:gpt-5.4").long.input == 5


@pytest.mark.parametrize("name", ["anthropic:claude-opus-4-7-made-up", "maker/unheard-of", "opencode:gpt-5"])
def test_a_near_name_gets_no_price(name):
    assert prices(name) is None


def test_list_prices_are_not_for_other_servers():
    assert prices("openai/gpt-4o", "http://127.0.0.1:9/v1") is None
    assert prices("anthropic:claude-opus-4-7", ANTHROPIC_BASE_URL="http://127.0.0.1:9") is None


def test_local_models_are_free_but_not_those_passed_on_to_a_cloud():
    assert prices("ollama:llama3.2:3b") == prices("llama-server:any") == FREE
    assert prices("ollama:big:120b-cloud") is None


def test_start_up_imports_nothing_slow():
    code = (
        "import sys; from harness._protocols import catalogue as c, prices as p;"
        "from harness._config import project as j;"
        "shipped = c.load_catalogue(j.bundle() / 'fixtures/models.yaml');"
        "m = shipped.resolve('haiku', base_url=None, environ={});"
        "print(p.prices_for(m).input, {'genai_prices', 'httpx'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "1.0 set()"


def billed(url, name, reply, batch=False):
    request = read_call(AppCall(url, {}, {"model": name, "messages": [], "input": ""}), CATALOGUE, {}, 0)
    return completion_of(request, {"model": name} | reply, batch=batch).cost_usd


def chat(**usage):
    counts = {"prompt_tokens": 100_000, "completion_tokens": 10_000}
    return {"choices": [{"message": {"content": "a"}}], "usage": counts | usage}


def message(**usage):
    return {"content": [], "usage": {"input_tokens": 100_000, "output_tokens": 10_000} | usage}


OPENAI, ANTHROPIC = "https://api.openai.com/v1/chat/completions", "https://api.anthropic.com/v1/messages"
HOUR = {"cache_creation_input_tokens": 50_000, "cache_creation": {"ephemeral_1h_input_tokens": 50_000}}
SEARCHED = {"output": [{"type": "web_search_call"}], "usage": message()["usage"]}


@pytest.mark.parametrize(
    ("url", "name", "reply", "cost"),
    [
        ("https://mine.openai.azure.com/openai/deployments/d/chat/completions", "gpt-4o", chat(), 0.35),
        ("https://api.groq.com/openai/v1/chat/completions", "llama-3.3-70b-versatile", chat(), 0.0669),
        ("https://aiplatform.googleapis.com/v1/projects/p/locations/l/endpoints/openapi/chat/completions", "google/gemini-2.0-flash", chat(), 0.014),
        (OPENAI, "gpt-5.4", chat() | {"service_tier": "default"}, 0.4),
        (OPENAI, "gpt-5.4", chat() | {"service_tier": "priority"}, 0.8),
        (OPENAI, "gpt-audio", chat(completion_tokens_details={"audio_tokens": 10_000}), 0.25 + 0.64),
        ("https://api.openai.com/v1/responses", "gpt-5.4", SEARCHED, 0.41),
        (ANTHROPIC, "claude-sonnet-4-6", message(server_tool_use={"web_search_requests": 10}), 0.55),
        (ANTHROPIC, "claude-sonnet-4-6", message(**HOUR), 0.75),
        (ANTHROPIC, "claude-opus-4-8", message(speed="fast"), 1.5),
        ("http://127.0.0.1:9/v1/messages", "claude-fable-5-2", message(**HOUR), 1.2 + 0.8),
    ],
)  # fmt: skip
def test_hosts_fees_and_tiers_are_priced_as_the_list_has_them(url, name, reply, cost):
    assert billed(url, name, reply) == pytest.approx(cost)


def test_a_batch_has_the_lists_own_rates():
    url = "https://generativelanguage.googleapis.com/v1beta/openai/chat/completions"
    reply = chat(prompt_tokens_details={"cached_tokens": 100_000}, completion_tokens=0)
    assert billed(url, "gemini-2.5-flash", reply, batch=True) == pytest.approx(0.002)  # and not half of 0.003
    assert billed(OPENAI, "gpt-5.4", chat(), batch=True) == pytest.approx(0.2)

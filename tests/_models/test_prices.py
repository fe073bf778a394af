"""Where a price comes from, and the arithmetic."""

import subprocess
import sys

import pytest

from harness._config.project import bundle
from harness._core.types import Completion, Prices
from harness._models.catalogue import load_catalogue
from harness._models.prices import FREE, cost_of, priced, prices_for

CATALOGUE = load_catalogue(bundle() / "fixtures" / "models.yaml")


def prices(name, base_url=None, **environ):
    return prices_for(CATALOGUE.resolve(name, base_url=base_url, environ=environ))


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
    assert priced(billed, Prices(1, 2)) == billed
    assert (priced(counted, Prices(1, 2)).cost_usd, priced(counted, Prices(1, 2)).cost_origin) == (
        2,
        "priced",
    )
    assert priced(counted, None).cost_usd is None
    assert priced(Completion("a", input_tokens=5), Prices(1, 2)).cost_origin == "unknown"
    assert priced(Completion("a"), FREE).cost_usd == 0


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
        "import sys; from harness._models import catalogue as c, prices as p;"
        "from harness._config import project as j;"
        "shipped = c.load_catalogue(j.bundle() / 'fixtures/models.yaml');"
        "m = shipped.resolve('haiku', base_url=None, environ={});"
        "print(p.prices_for(m).input, {'genai_prices', 'httpx'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "1.0 set()"

"""These keys were computed by releases 0.1 to 0.3. If one changes, users pay again for what they have recorded."""

from dataclasses import replace

import pytest

from harness._broker.placeholders import Placeholders
from harness._broker.recording_key import key_of
from harness._broker.recordings import Recordings
from harness._core.parts import AppCall, ImagePart, ToolCall, ToolSpec
from harness._core.secrets import SECRETS, Hidden
from harness._core.types import Message, Model, Prices, Provider, Request
from harness._protocols.catalogue import Catalogue
from harness._protocols.model_calls import read_call

MODEL = Model("alias", "vendor/model", Provider("openrouter", "https://example.test/v1", "openrouter"), 4096)
HELLO = (Message("user", "Hello"),)
CHAT = (Message("system", "Be brief."), *HELLO, Message("assistant", "Hi"), Message("user", "é 한 \ud83d\n"))
TUNED = replace(MODEL, reasoning_effort="low", extra_body={"top_p": 0.9, "stop": ["a"]})
GOLDEN = {
    "84f6318b104daf069c065881c3f24d31": Request(MODEL, HELLO),
    "125fd0c7a4e9b000ed8b8ccaa42e61ba": Request(MODEL, HELLO, sample=3),
    "968a44885931ccfa405842845a2c8b80": Request(replace(MODEL, temperature=0), HELLO),
    "20d2a3b9b75b610b2503daffde76fa45": Request(TUNED, HELLO),
    "10a12aec1c8be11c38f6db0c42f7e45d": Request(MODEL, CHAT),
}
TOOL = ToolSpec(
    "get_order", "Look an order up", '{"type": "object", "properties": {"id": {"type": "string"}}}'
)
CALLED = (
    *HELLO,
    Message(
        "assistant",
        "",
        calls=(ToolCall("c1", "get_order", '{"id": "A1"}'),),
        echo='{"signed": "x"}',
    ),
    Message("tool", "no such order", call_id="c1", is_error=True),
)
PICTURE = (Message("user", "What is it?", (ImagePart("ab" * 32, "image/png", 8, 8), "What is it?")),)
GOLDEN |= {
    "d38d6d351650ef01e6ff98038eda6646": Request(MODEL, HELLO, tools=(TOOL,)),
    "6b31be3d2de48248b95a7a48f976c699": Request(MODEL, CALLED, tools=(TOOL,)),
    "a67ace5c892d03d7d042446a0ad03b9f": Request(MODEL, PICTURE),
    "d4a510683a144eef532224b3bf008c2f": Request(MODEL, HELLO, output_schema='{"type": "object"}'),
}
ASKED = {"model": "m", "messages": [{"role": "user", "content": "é Hello"}]}
MCP = {"type": "mcp", "server_url": "https://mcp.test", "authorization": "left-out-of-the-key"}
APP_CALLS = {
    "59599c97fbfe583481d3765517912789": ("https://api.openai.com/v1/chat/completions", ASKED),
    "33c714fd111646352caee920c405d43a": (
        "https://api.openai.com/v1/chat/completions",
        ASKED | {"stream": True},
    ),
    "f694486b63b65aa529880d16ce10bbe5": (
        "https://api.openai.com/v1/responses",
        {"model": "m", "input": "Hello", "tools": [MCP]},
    ),
    "b682716f9d2e41408856cf43911b7669": (
        "https://api.openai.com/v1/embeddings",
        {"model": "m", "input": ["a", "b"]},
    ),
    "832b17ed48275a9e508a5c314b4fcbcc": (
        "https://api.anthropic.com/v1/messages?beta=true",
        ASKED | {"max_tokens": 9},
    ),
    "68414eec93e58563efc9d80d2edb2ccf": ("https://openrouter.ai/api/v1/chat/completions", ASKED),
    "ecf8cc5dcdb1225754128c60c8164469": ("http://localhost:11434/v1/chat/completions", ASKED),
    "2e054e95ed6df7ad1bdf6d9b10c77dc8": ("http://gpu:8000/v1/chat/completions", ASKED),
    "f728fe7a74a94f3d8107dcdf4dc698a1": (
        "https://shop.openai.azure.com/openai/deployments/d/chat/completions?api-version=1",
        ASKED,
    ),
}


@pytest.mark.parametrize("key", GOLDEN)
def test_a_request_keeps_its_key(key):
    assert key_of(GOLDEN[key]) == key


def test_names_prices_and_hints_are_no_part_of_the_key():
    model = replace(MODEL, name="other", window=1000, prices=Prices(1, 2))
    assert key_of(Request(model, HELLO, shared_prefix=True)) == next(iter(GOLDEN))


@pytest.mark.parametrize("key", APP_CALLS)
def test_an_applications_call_is_found_under_its_key_of_format_2(key):
    url, body = APP_CALLS[key]
    call = AppCall(url, {"authorization": "Bearer any-key-at-all", "anthropic-version": "2023-06-01"}, body)
    assert key_of(read_call(call, Catalogue({}), {}, 0)) == key


def test_what_format_3_leaves_out_of_a_key_stays_the_same(tmp_path, monkeypatch):
    monkeypatch.setattr(SECRETS, "named", [Hidden("secret:SEARCH_KEY", "a/value-0123456789")])
    store = Recordings(tmp_path, Placeholders(tmp_path, [r"req_\w+"]))
    text = f"Read {tmp_path}/a.txt?api_key=a%2Fvalue-0123456789 for req_1f"
    plain = "Read [folder:project]/a.txt?api_key=[secret:SEARCH_KEY] for "
    keys = [store.key_of(Request(MODEL, (Message("user", one),))) for one in (text, plain)]
    call = AppCall("https://api.anthropic.com/v1/messages", {}, ASKED, variant={"anthropic-beta": "b"})
    keys.append(store.key_of(read_call(call, Catalogue({}), {}, 0)))
    assert keys == [
        "0a4e3ba25a1ff0222e6b56552d4a5889",
        "0a4e3ba25a1ff0222e6b56552d4a5889",
        "62818b8147570d3a981c44b2586b244f",
    ]

"""These keys were computed by release 0.1. If one changes, users pay again for what they have recorded."""

from dataclasses import replace

import pytest

from harness._broker.recording_key import key_of
from harness._core.types import Message, Model, Prices, Provider, Request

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


@pytest.mark.parametrize("key", GOLDEN)
def test_a_request_keeps_its_key(key):
    assert key_of(GOLDEN[key]) == key


def test_names_prices_and_hints_are_no_part_of_the_key():
    model = replace(MODEL, name="other", window=1000, prices=Prices(1, 2))
    assert key_of(Request(model, HELLO, shared_prefix=True)) == next(iter(GOLDEN))

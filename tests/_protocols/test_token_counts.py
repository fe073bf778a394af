"""Images and tool calls in the token counts."""

import json

import pytest
from wire_helpers import (
    model,
)

from harness._core.parts import ImagePart, ToolCall
from harness._core.tokens import fewest_input, likely_input, most_input
from harness._core.types import Message


@pytest.mark.parametrize(
    ("id_", "size", "tokens"),
    [
        ("gpt-4o", (1024, 1024), 85 + 170 * 4),
        ("gpt-4o-mini", (768, 2048), 2833 + 5667 * 8),
        ("gpt-5.4-nano", (1024, 1024), 2520),
        ("gpt-5.4", (1600, 1600), 2500),
        ("claude-opus-4-7", (4000, 3000), 4784),
        ("claude-haiku-4-5", (1000, 1000), 1334),
    ],
)
def test_images_count_at_each_models_rate(id_, size, tokens):
    messages, priced = [Message("user", "", (ImagePart("", "image/png", *size),))], model(f"openai:{id_}")
    assert likely_input(messages, priced) == pytest.approx(tokens, rel=0.05)
    assert tokens <= most_input(messages, priced) <= 3 * tokens
    assert most_input(messages, priced) <= most_input(messages)


def test_calls_count_too():
    turn = Message("assistant", "", calls=(ToolCall("a", "weather", json.dumps({"text": "word " * 400})),))
    assert 0 < fewest_input([turn]) < 400 < likely_input([turn]) < most_input([turn])

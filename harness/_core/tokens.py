"""Token counts without a tokenizer: a likely figure, and bounds for budgets and cut prompts."""

import string
from collections.abc import Iterable

from harness._core.types import Message

_PROSE = (string.ascii_letters + " ").encode()


def likely_tokens(text: str) -> int:
    """About four bytes of UTF-8 to a token."""
    return len(text.encode(errors="replace")) // 4 + 1


def likely_input(messages: Iterable[Message]) -> int:
    return sum(likely_tokens(message.content) + 4 for message in messages)


def most_input(messages: Iterable[Message]) -> int:
    """Twice the usual rate for letters, a token for each other byte, and room for the chat template."""
    total = 64
    for message in messages:
        data = message.content.encode(errors="replace")
        other = len(data.translate(None, _PROSE))
        total += (len(data) - other) // 2 + other + 8
    return total


def fewest_input(messages: Iterable[Message]) -> int:
    """Tokenizers split at spaces, so a prompt has about as many tokens as words at the very least."""
    return sum(len(message.content.split()) for message in messages)

"""The key that a reply is recorded under. Users' paid recordings are found by it, so it never changes."""

import hashlib
import json

from harness._core.types import Json, Request

KEY_LENGTH = 32


def key_of(request: Request) -> str:
    """Format 1. Every field is written out, so that a new one on a message or a model changes no key."""
    messages = [[message.role, message.content] for message in request.messages]
    return digest(json.dumps(settings_of(request) | {"messages": messages}, sort_keys=True))[:KEY_LENGTH]


def settings_of(request: Request) -> Json:
    model = request.model
    settings = {
        "endpoint": model.provider.endpoint,
        "model": model.id,
        "max_tokens": model.max_tokens,
        "temperature": None if model.temperature is None else float(model.temperature),
        "reasoning_effort": model.reasoning_effort,
        "extra_body": dict(model.extra_body) or None,
        "sample": request.sample,
    }
    return {name: value for name, value in settings.items() if value is not None}


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()

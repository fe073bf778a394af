"""The key that a reply is recorded under. Users' paid recordings are found by it, so it never changes."""

import hashlib
import json

from harness._core.types import Json, Message, Request

KEY_LENGTH = 32
encode = json.JSONEncoder(sort_keys=True).encode  # json.dumps would make an encoder for each call


def key_of(request: Request) -> str:
    """Of the request as it is. `Recordings.key_of` first leaves out what may change between runs."""
    return key_of_text(encode(identity_of(request)))


def key_of_text(identity: str) -> str:
    return digest(identity)[:KEY_LENGTH]


def identity_of(request: Request) -> Json:
    """Format 1. Every field is written out, and what later formats added counts only where it is present."""
    if call := request.app_call:
        return {
            "endpoint": request.model.provider.endpoint,
            "body": call.stored_body,
            "sample": request.sample,
            "occurrence": call.occurrence,
        } | ({"variant": dict(call.variant)} if call.variant else {})
    messages = [[one.role, one.content, *filter(None, [beyond_text(one)])] for one in request.messages]
    return settings_of(request) | {"messages": messages}


def beyond_text(message: Message) -> Json:
    if not (message.parts or message.calls or message.call_id):
        return {}
    found = {
        "parts": [len(part) if isinstance(part, str) else {"image": part.digest} for part in message.parts],
        "calls": [[call.id, call.name, call.arguments] for call in message.calls],
        "call_id": message.call_id,
    }
    return {name: value for name, value in found.items() if value}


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
        "tools": [[one.name, one.description, json.loads(one.parameters)] for one in request.tools] or None,
        "output_schema": json.loads(request.output_schema) if request.output_schema else None,
    }
    return {name: value for name, value in settings.items() if value is not None}


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()

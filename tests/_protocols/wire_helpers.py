"""What the tests of the protocols share."""

import asyncio
import hashlib
import io
import json
import types
import typing
from collections import abc
from dataclasses import replace
from functools import cache

import typing_extensions
from PIL import Image

from harness._config.project import bundle
from harness._core.parts import ImagePart, ToolSpec
from harness._protocols.catalogue import load_catalogue
from harness._protocols.connection import Connection
from harness._protocols.protocols import PROTOCOLS, body_of, protocol_of

SHIPPED = load_catalogue(bundle() / "fixtures" / "models.yaml")
PATHS = {name: protocol.path for name, protocol in PROTOCOLS.items()}
EVENTS = {"content-type": "text/event-stream"}
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = ToolSpec("weather", "Today's weather", json.dumps(CITY))
PREFIXES = {
    "openai-chat": "openai",
    "openai-responses": "openai-responses",
    "anthropic-messages": "anthropic",
}


def model(name, url=None, **settings):
    """With a URL it is still that provider's model, asked there."""
    found = replace(SHIPPED.resolve(name, base_url=None, environ={}), **settings)
    return replace(found, provider=replace(found.provider, base_url=url)) if url else found


def png(width=40, height=30):
    file = io.BytesIO()
    Image.new("RGB", (width, height)).save(file, "PNG")
    return ImagePart(
        hashlib.sha256(file.getvalue()).hexdigest(), "image/png", width, height, data=file.getvalue()
    )


def events(*bodies):
    return "".join(f"data: {body if isinstance(body, str) else json.dumps(body)}\n\n" for body in bodies)


def send(request, key=None, stream=False):
    async def once():
        connection = Connection()
        try:
            return await connection.send(request, key=key, stream=stream, deadline=20)
        finally:
            await connection.close()

    return asyncio.run(once())


def checked_body(request, stream=False):
    """The body, once it is known to fit the type that the maker's own SDK gives it."""
    body = body_of(request, stream=stream)
    assert fits(body, sdk_type(protocol_of(request).name, stream)), body
    return body


def sdk_type(protocol, stream=False):
    from anthropic.types import message_create_params as messages
    from openai.types.chat import completion_create_params as chat
    from openai.types.responses import response_create_params as responses

    module, name = {
        "openai-chat": (chat, "Completion"),
        "openai-responses": (responses, "Response"),
        "anthropic-messages": (messages, "Message"),
    }[protocol]
    return getattr(module, f"{name}CreateParams{'' if stream else 'Non'}Streaming")


@cache
def _fields(kind):
    hints = typing_extensions.get_type_hints(kind, include_extras=True)
    return hints, {name for name, hint in hints.items() if typing.get_origin(hint) is typing.Required}


def fits(value, kind):
    """Stricter than pydantic, which passes over unknown keys and checks iterables only when they are read."""
    origin, inner = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Required, typing.Annotated):
        return fits(value, inner[0])
    if origin in (typing.Union, types.UnionType):
        return any(fits(value, one) for one in inner)
    if origin is typing.Literal:
        return value in inner
    if origin is dict:
        return isinstance(value, dict)
    if origin in (list, abc.Iterable, abc.Sequence):
        return isinstance(value, list) and all(fits(one, inner[0]) for one in value)
    if typing_extensions.is_typeddict(kind):
        hints, required = _fields(kind)
        known = isinstance(value, dict) and required <= value.keys() <= hints.keys()
        return known and all(fits(one, hints[name]) for name, one in value.items())
    return origin is None and isinstance(value, (int, float) if kind is float else kind)

"""Token counts without a tokenizer: a likely figure, and bounds for budgets and cut prompts."""

import re
import string
from collections.abc import Iterable
from math import ceil

from harness._core.parts import ImagePart
from harness._core.types import Message, Model, Request

_PROSE = (string.ascii_letters + " ").encode()
_MOST_FOR_TOOLS = 1024  # a provider's own instructions on how to call tools; the same again for a schema
_LIKELY_SIDE, _LARGEST_SIDE = 1024, 4096  # pixels, assumed for an image of unknown size
_MOST_TILES = 8  # of 512 pixels, in an image that OpenAI has scaled to at most 768 by 2,048


def likely_tokens(text: str) -> int:
    """About four bytes of UTF-8 to a token."""
    return len(text.encode(errors="replace")) // 4 + 1


def likely_input(messages: Iterable[Message], model: Model | None = None) -> int:
    total = 0
    for message in messages:
        total += likely_tokens(message.content) + 4
        if message.calls or message.parts:
            total += sum(likely_tokens(call.name + call.arguments) + 12 for call in message.calls)
            total += sum(_likely_image(image, model) for image in _images(message))
    return total


def most_input(messages: Iterable[Message], model: Model | None = None) -> int:
    """With room for the chat template. Without a model, images count as at the most expensive one."""
    total = 64
    for message in messages:
        total += _most_tokens(message.content + message.call_id + message.echo) + 8
        if message.calls or message.parts:
            total += sum(_most_tokens(call.id + call.name + call.arguments) + 64 for call in message.calls)
            total += sum(_most_image(image, model) + 64 for image in _images(message))
    return total


def fewest_input(messages: Iterable[Message]) -> int:
    """Tokenizers split at spaces, so a prompt has about as many tokens as words at the very least."""
    return sum(len(one.content.split()) + len(one.calls) + len(_images(one)) for one in messages)


def likely_input_of(request: Request) -> int:
    """The messages, and also the tools and the output schema."""
    return likely_input(request.messages, request.model) + sum(map(likely_tokens, _definitions(request)))


def most_input_of(request: Request) -> int:
    """The messages, and also the tools and the output schema."""
    definitions = sum(_most_tokens(text) + 32 for text in _definitions(request))
    instructions = _MOST_FOR_TOOLS * (bool(request.tools) + bool(request.output_schema))
    return most_input(request.messages, request.model) + definitions + instructions


def _definitions(request: Request) -> list[str]:
    texts = [tool.name + tool.description + tool.parameters for tool in request.tools]
    return [*texts, request.output_schema] if request.output_schema else texts


def _most_tokens(text: str) -> int:
    """Twice the usual rate for letters, and a token for each other byte."""
    data = text.encode(errors="replace")
    other = len(data.translate(None, _PROSE))
    return (len(data) - other) // 2 + other


def _images(message: Message) -> list[ImagePart]:
    return [part for part in message.parts if isinstance(part, ImagePart)]


def _patches(width: float, height: float, side: int) -> int:
    return ceil(width / side) * ceil(height / side)


def _tiled(id_: str, tiles: int) -> int:
    return 2833 + 5667 * tiles if "mini" in id_ else 85 + 170 * tiles


def _likely_image(image: ImagePart, model: Model | None) -> int:
    width, height = image.width or _LIKELY_SIDE, image.height or _LIKELY_SIDE
    id_ = model.id.casefold() if model else ""
    if re.search(r"gpt-4o|gpt-4\.1(?!-mini|-nano)", id_):
        scale = min(1, 2048 / max(width, height), 768 / min(width, height))
        tiles = _patches(round(width * scale) or 1, round(height * scale) or 1, 512)
        return _tiled(id_, tiles)
    if "gpt-" in id_:
        factor = 2.46 if "nano" in id_ else 1.62 if "mini" in id_ else 1
        return ceil(min(_patches(width, height, 32), 2500) * factor)
    return min(_patches(width, height, 28), 4784 if "claude" in id_ else 1600)


def _most_image(image: ImagePart, model: Model | None) -> int:
    width, height = image.width or _LARGEST_SIDE, image.height or _LARGEST_SIDE
    id_ = model.id.casefold() if model else ""
    if "claude" in id_:  # older models count by area, and newer ones by patches
        return min(max(_patches(width, height, 28), ceil(width * height / 750)), 4784)
    if "gpt-4o" in id_:
        return _tiled(id_, _MOST_TILES)
    if re.search(r"gpt-\d", id_):  # by patches at the highest rate and with no cap, or by tiles
        return max(ceil(_patches(width, height, 32) * 2.46), _tiled("gpt-4o", _MOST_TILES))
    # Other makers' rules are not known: allow for patches of 16 pixels, or for a fixed charge.
    return max(_patches(width + 16, height, 16), 8192 if model else _tiled("gpt-4o-mini", _MOST_TILES))

"""Keeps the page's text within a number of bytes."""

import io
import json
from collections.abc import Iterable
from itertools import islice

from harness._core.secrets import hide
from harness._core.types import Json

# Made once: json.dumps with options builds a new encoder for each call.
_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode


def script_json(value: object) -> bytes:
    """JSON that cannot end the script element that holds it."""
    return _encode(value).encode(errors="replace").replace(b"<", b"\\u003c")


def script_list(values: Iterable[object]) -> bytes:
    """As `script_json`, but a few values at a time, to save memory."""
    values, data = iter(values), io.BytesIO()
    while batch := list(islice(values, 200)):
        data.write((b"," if data.tell() else b"[") + script_json(batch)[1:-1])
    data.write(b"]" if data.tell() else b"[]")
    return data.getvalue()


class Texts(dict[str, int]):
    """Numbers each distinct text, so that the page holds it once. The empty text is 0."""

    LONGEST = 10_000_000  # more than the page has room for
    SHORTEST = 200  # below this a text says little, and it is better to show fewer results

    def __init__(self) -> None:
        super().__init__({"": 0})

    def __missing__(self, text: str) -> int:
        number = self[text] = len(self)
        return number

    def fitted(self, room: int) -> tuple[bytes, Json] | None:
        """The texts as JSON, the longest ones clipped, and what was clipped. None if they cannot fit."""
        lengths = sorted(map(len, self))
        characters = int(room * 0.95) - 8 * len(self)  # quotes, escapes and marks of clipping take the rest
        while (limit := min(_level(lengths, characters), self.LONGEST)) >= self.SHORTEST:
            data = script_list(text if len(text) <= limit else _ends(hide(text), limit) for text in self)
            if len(data) <= room:
                return data, {"limit": limit, "texts": sum(length > limit for length in lengths)}
            # A character takes from one to six bytes, which only encoding shows.
            kept = sum(min(length, limit) for length in lengths)
            characters = int(kept * 0.95 * room / len(data))
        return None


def _level(lengths: list[int], characters: int) -> int:
    """The greatest length to which texts can be cut so that together they have that many characters."""
    for index, length in enumerate(lengths):
        if length > (share := characters // (len(lengths) - index)):
            return share
        characters -= length
    return Texts.LONGEST


def _ends(text: str, limit: int) -> tuple[str, int, str]:
    """The start, the number of characters left out, and the end, where an answer usually stands."""
    half = limit // 2
    return text[:half], max(0, len(text) - 2 * half), text[half:][-half:]

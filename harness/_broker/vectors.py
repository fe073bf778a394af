"""Keeps the vectors of a reply as bytes in a file beside the recordings, which refer to it.

A file is named by its content and never changes, so branches merge. Each number comes back as it was sent.
"""

import base64
import hashlib
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from harness._core.files import write_bytes

_SHORTEST = 16  # numbers; a shorter list stays in the JSON
_HEAD = b"\0vectors 1\n"  # the zero byte keeps git from taking the file for text
_MARK = "$vector"


def store_vectors(body: Any, folder: Path) -> Any:
    """The JSON with `{"$vector": [FILE, OFFSET, BYTES, KIND]}` for each vector."""
    data, places = bytearray(_HEAD), []

    def replaced(value: Any, name: str = "") -> Any:
        if found := _as_bytes(value, name):
            places.append(place := ["", len(data), len(found[0]), found[1]])
            data.extend(found[0])
            return {_MARK: place}
        if isinstance(value, dict):
            return {key: replaced(one, key) for key, one in value.items()}
        return [replaced(one, name) for one in value] if isinstance(value, list) else value

    body = replaced(body)
    if places:
        write_bytes(folder / f"{(digest := hashlib.sha256(data).hexdigest()[:16])}.vectors", bytes(data))
        for place in places:
            place[0] = digest
    return body


def load_vectors(value: Any, folder: Path) -> Any:
    """Raises OSError or ValueError where a file is missing or damaged."""
    if isinstance(value, list):
        return [load_vectors(one, folder) for one in value]
    if not isinstance(value, dict):
        return value
    if _MARK not in value:
        return {key: load_vectors(one, folder) for key, one in value.items()}
    name, offset, size, kind = value[_MARK]
    with (folder / f"{re.sub('[^0-9a-f]', '', name)}.vectors").open("rb") as file:
        is_ours = file.read(len(_HEAD)) == _HEAD
        file.seek(offset)
        if len(data := file.read(size)) < size or not is_ours:
            raise ValueError(name)
    return _from_bytes(data, kind)


def _as_bytes(value: Any, name: str) -> tuple[bytes, str] | None:
    """In the smallest kind that gives the same value again."""
    tries: list[tuple[bytes, str]] = []
    with suppress(ValueError, OverflowError), np.errstate(all="ignore"):
        if isinstance(value, str) and name in ("embedding", "base64") and len(value) >= 4 * _SHORTEST:
            tries = [(base64.b64decode(value, validate=True), "base64")]
        elif isinstance(value, list) and len(value) >= _SHORTEST and {*map(type, value)} <= {int, float}:
            whole = float not in map(type, value)
            kinds = ("i1", "u1", "i8") if whole else ("f4", "f4 shortest", "f8")
            tries = [(np.array(value).astype(f"<{kind[:2]}").tobytes(), kind) for kind in kinds]
    return next((one for one in tries if _from_bytes(*one) == value), None)


def _from_bytes(data: bytes, kind: str) -> Any:
    if kind == "base64":
        return base64.b64encode(data).decode()
    numbers = np.frombuffer(data, f"<{kind[:2]}")
    return (_shortest(numbers) if kind == "f4 shortest" else numbers).tolist()


def _shortest(singles: Any) -> Any:
    """Each number with the fewest digits that still mean it, which is how most servers print them."""
    exact = found = singles.astype("f8")
    with np.errstate(all="ignore"):
        magnitude = np.floor(np.log10(np.abs(exact)))
        for digits in (9, 8, 7, 6):
            scale = np.array([10.0**power for power in range(23)])[
                np.nan_to_num(digits - 1 - magnitude).clip(0, 22).astype(int)
            ]
            rounded = np.rint(exact * scale) / scale
            found = np.where(rounded.astype("f4") == singles, rounded, found)
    return found

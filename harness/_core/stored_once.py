"""Stores a message once however many requests repeat it, so that a conversation's bytes grow with its length.

A part is JSON that is stored under its digest. `{"$": ID}` stands for it, `{"$*": ID}` for its items within
a list, and `{"$text": LIST}` for a long text in pieces. Lists and texts are cut by their content and not by
position, so two that differ at the start, middle or end still share their other parts.
"""

import hashlib
import json
import zlib
from collections.abc import Callable, Iterator
from typing import Any

from harness._core.secrets import hide

_SHORTEST_PART = 40  # characters of JSON; a reference takes 25
LONG_TEXT = 1000
_SHORTEST_PIECE = 300
_GROUP = 3  # one item in so many ends a group
_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode
Store = Callable[[str, str], object]  # gets a part's id and its JSON, also where it has them already


def pack(value: Any, store: Store) -> Any:
    """With references in place of the items of its outermost lists, and of its long texts."""
    if isinstance(value, dict):
        return {name: pack(one, store) for name, one in value.items()}
    if isinstance(value, list | tuple):
        return _grouped([_part(_with_pieces(one, store), store) for one in value], store)
    return _with_pieces(value, store)


def unpack(value: Any, load: Callable[[str], Any]) -> Any:
    if isinstance(value, list):
        return [
            item
            for one in value
            for item in (_loaded(one["$*"], load) if _is(one, "$*") else [unpack(one, load)])
        ]
    if _is(value, "$"):
        return unpack(load(value["$"]), load)
    if _is(value, "$text"):
        return "".join(map(str, unpack(value["$text"], load)))
    return {name: unpack(one, load) for name, one in value.items()} if isinstance(value, dict) else value


def _loaded(id_: str, load: Callable[[str], Any]) -> list[Any]:
    items = unpack(load(id_), load)
    return items if isinstance(items, list) else [items]


def _is(value: Any, mark: str) -> bool:
    return isinstance(value, dict) and len(value) == 1 and mark in value


def _with_pieces(value: Any, store: Store) -> Any:
    if isinstance(value, dict):
        return {name: _with_pieces(one, store) for name, one in value.items()}
    if isinstance(value, list | tuple):
        return [_with_pieces(one, store) for one in value]
    if isinstance(value, str) and len(value) > LONG_TEXT:  # a secret of several lines must not be cut first
        return {"$text": _grouped([_part(piece, store) for piece in _pieces(hide(value))], store)}
    return value


def _pieces(text: str) -> Iterator[str]:
    start = end = 0
    for line in text.splitlines(keepends=True):
        end += len(line)
        if end - start >= _SHORTEST_PIECE and (len(line) >= _SHORTEST_PIECE or _ends_group(line)):
            yield text[start:end]
            start = end
    if start < end:
        yield text[start:]


def _grouped(items: list[Any], store: Store) -> list[Any]:
    """Groups of groups keep the list short. Its end stays open, since the next request adds to it."""
    if len(items) <= _GROUP:
        return items
    groups, start = [], 0
    for end, item in enumerate(items, 1):
        if end - start > 1 and (end - start >= 2 * _GROUP or _ends_group(repr(item))):
            groups.append({"$*": _stored(_encode(items[start:end]), store)})
            start = end
    return [*_grouped(groups, store), *items[start:]] if groups else items


def _ends_group(text: str) -> bool:
    return zlib.crc32(text.encode(errors="replace")) % _GROUP == 0


def _part(value: Any, store: Store) -> Any:
    text = _encode(value)
    return value if len(text) < _SHORTEST_PART else {"$": _stored(text, store)}


def _stored(text: str, store: Store) -> str:
    store(id_ := hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16], text)
    return id_

"""Turns data classes into the dicts and lists of JSON, and back."""

import base64
from collections.abc import Callable, Collection, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

T = TypeVar("T")


def plain(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, Mapping):
        return {key: plain(each) for key, each in value.items()}
    return [plain(each) for each in value]


def restore(kind: type[T], value: Any) -> T:
    """The reverse of `plain`. A field that an earlier format lacks gets its default."""
    return cast(T, _reader(cast(Any, kind))(value))


@cache
def _reader(kind: Any) -> Callable[[Any], Any]:
    origin, inner = get_origin(kind), get_args(kind)
    if kind is bytes:
        return base64.b64decode
    if origin is UnionType:  # text, numbers and None stand for themselves
        read = _reader([each for each in inner if each is not NoneType][-1])
        return lambda value: read(value) if isinstance(value, dict | list) else value
    if origin is tuple and inner[-1] is not Ellipsis:
        return lambda value: tuple(_reader(each)(part) for each, part in zip(inner, value, strict=True))
    if origin in (tuple, list, Collection):
        return lambda value: (list if origin is list else tuple)(map(_reader(inner[0]), value))
    if origin in (dict, Mapping) and inner[1] not in (Any, str):
        return lambda value: {key: _reader(inner[1])(each) for key, each in value.items()}
    if not (isinstance(kind, type) and (is_dataclass(kind) or hasattr(kind, "_fields"))):
        return lambda value: value
    hints = get_type_hints(kind)

    def read_record(value: Any) -> Any:
        pairs = value.items() if isinstance(value, dict) else zip(hints, value, strict=False)
        return kind(**{name: _reader(hints[name])(each) for name, each in pairs if name in hints})

    return read_record

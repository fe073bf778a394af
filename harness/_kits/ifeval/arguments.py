"""Checks an instruction's arguments when it is made, so that a bad one never costs a reply."""

import inspect
from collections.abc import Mapping
from typing import Any

from harness._core.errors import UsageError
from harness._core.text import one_line, suggest
from harness._kits.ifeval.kinds import AT_LEAST, LESS_THAN, Kind
from harness._kits.ifeval.language import known_languages


def clean_arguments(kind: Kind, typed: Mapping[str, Any]) -> dict[str, Any]:
    parameters = list(inspect.signature(kind.check).parameters.values())[1:]
    types = {parameter.name: parameter.annotation for parameter in parameters}
    # Hub copies give every instruction every argument, with null for the unused ones.
    given = {name.strip().lower(): value for name, value in typed.items() if value is not None}
    for name in given:
        if name not in types:
            remedy = suggest(name, types) if types else "it takes none"
            raise UsageError(f"{kind.id} has no argument {one_line(name, 60)!r}; {remedy}")
    if missing := [name for name in types if name not in given]:
        raise UsageError(f"{kind.id} lacks {' and '.join(missing)}; give {', '.join(types)}")
    arguments = {}
    for name, expected in types.items():
        try:
            arguments[name] = _clean(name, expected, given[name])
        except ValueError as error:
            raise UsageError(f"{kind.id}: {name} is {one_line(repr(given[name]), 60)}; {error}") from None
    if "nth_paragraph" in arguments and not 1 <= arguments["nth_paragraph"] <= arguments["num_paragraphs"]:
        raise UsageError(f"{kind.id}: no such paragraph; give an nth_paragraph from 1 to num_paragraphs")
    return arguments


def _clean(name: str, expected: object, value: Any) -> Any:
    if expected is int:
        # Tables with nulls in a column turn its integers into floats.
        digits = str(value).strip().removesuffix(".0")
        if not digits.isdecimal() or len(digits) > 9:
            raise ValueError("give a whole number from 0 to 999999999")
        return int(digits)
    if expected is not str:
        words = [value] if isinstance(value, str) else value
        if not isinstance(words, list | tuple | set) or not words:
            raise ValueError("give a list of words")
        return sorted({_text(word) for word in words})
    text = _text(value)
    if name.endswith("relation"):
        text = " ".join(text.lower().replace("_", " ").split())
        if text not in (AT_LEAST, LESS_THAN):
            raise ValueError(f"use {AT_LEAST!r} or {LESS_THAN!r}")
    elif name == "letter" and len(text) != 1:
        raise ValueError("give a single character")
    elif name == "language":
        text = text.lower()
        if text not in (codes := [*known_languages(), "zh"]):
            raise ValueError(f"use one of the codes {', '.join(codes)}")
    return text


def _text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError("give text that is not empty")
    return value.strip()

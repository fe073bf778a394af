"""Checks on JSON in a reply and on tool calls."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from datetime import date
from decimal import Decimal
from functools import partial
from typing import Any

from harness._checks.check import Check
from harness._core.parts import Call
from harness._core.text import one_line, plural
from harness._text.numbers import NUMBER, value_of

_MOST_LEVELS = 100  # of nesting; past this, code that walks the value would run out of stack


def parse_json(text: str) -> Any:
    """The whole text as JSON, or else its last fenced block that is. ValueError gives the evidence."""
    blocks = re.findall(r"(?ims)^[ \t]*+```[ \t]*+([\w+-]*+)[^\n`]*+\n(.*?)(?:```[ \t\r]*+$|\Z)", text)
    fenced = [block for language, block in blocks if language.lower() in ("", "json", "jsonc", "json5")]
    loose = re.findall(r"(?is)(?:```|~~~)json(.*?)(?:```|~~~|\Z)", text)  # fences with words on their line
    inline = re.fullmatch(r"(?is)(`{1,3}+)(?:json)?(.*)\1", text.strip())
    problems = []
    for candidate in (inline[2] if inline and not blocks else text, *reversed(fenced), *reversed(loose)):
        try:
            return _loads(candidate.strip().removeprefix("\ufeff"))
        except ValueError as error:
            problems.append(f'not JSON ({one_line(str(error), 80)}): "{one_line(candidate, 120)}"')
    raise ValueError(problems[1 if fenced else 0])


def _loads(text: str) -> Any:
    def refuse(name: str) -> None:
        raise ValueError(f"{name} is no JSON value")

    too_deep = ValueError(f"nested more than {_MOST_LEVELS} deep")
    try:
        value = json.loads(text, parse_constant=refuse)
    except RecursionError:
        raise too_deep from None
    level = [value]
    for _ in range(_MOST_LEVELS + 1):
        inner = (each.values() if isinstance(each, dict) else each for each in level if _nests(each))
        if not (level := [item for items in inner for item in items]):
            return value
    raise too_deep


def _nests(value: Any) -> bool:
    return isinstance(value, dict | list)


def same_value(expected: Any, actual: Any) -> bool:
    """Whether a JSON value is the expected one.

    A mapping may have more keys than expected. 1 is 1.0, but not True. An expected text may come from a
    table's cell, so it also stands for the value that it spells: "42" matches 42, but not the reverse.
    """
    return difference(expected, actual) is None


def difference(expected: Any, actual: Any, path: str = "", *, loose: bool = False) -> str | None:
    """The first way in which `actual` is not the expected value, in words.

    `{"any_of": [...]}` gives alternatives. A key that is left out counts as null.
    """
    if isinstance(expected, str) and not isinstance(actual, str):
        expected = _cell_value(expected)
    inner = partial(difference, loose=loose)
    if isinstance(expected, Mapping) and [*expected] == ["any_of"] and isinstance(expected["any_of"], list):
        given = [actual, None] if actual == "" else [actual]  # models write "" for what they leave out
        if any(inner(one, value) is None for one in expected["any_of"] for value in given):
            return None
    elif isinstance(expected, Mapping) and isinstance(actual, Mapping):
        for key, value in expected.items():
            name, place = key if key in actual else str(key), f"{path}.{key}" if path else str(key)
            if found := inner(value, actual.get(name), place):
                return found if name in actual else f"{place} is missing"
        return None
    elif isinstance(expected, list | tuple) and isinstance(actual, list | tuple):
        if len(expected) == len(actual):
            pairs = enumerate(zip(expected, actual, strict=True))
            return next(filter(None, (inner(*pair, f"{path}[{at}]") for at, pair in pairs)), None)
    elif _comparable(expected, loose) == _comparable(actual, loose):
        return None
    return f"{path or 'the value'} is {_shown(actual)}, expected {_shown(expected)}"


def _cell_value(text: str) -> Any:
    text = text.strip()
    if re.search(r"\d", text[:2]) and (number := re.fullmatch(NUMBER, text)):
        return text if re.match(r"0\d", text) else value_of(number)  # "007" is a code
    try:
        return _loads(text.lower() if len(text) <= len("false") else text)
    except ValueError:
        return text


def _comparable(value: Any, loose: bool) -> tuple[bool, Any]:
    if loose and isinstance(value, str):
        value = re.sub(r"[\s,./\-_*^]", "", value).casefold().replace("'", '"')
    elif isinstance(value, float) and math.isfinite(value):
        value = Decimal(str(value))
    elif isinstance(value, date):  # a spreadsheet's cell; JSON has only text for it
        value = value.isoformat()
    return isinstance(value, bool), value


def _shown(value: Any, limit: int = 80) -> str:
    if isinstance(value, Decimal):
        return one_line(str(value), limit)
    return one_line(json.dumps(value, ensure_ascii=False, default=str, skipkeys=True), limit)


def has_values(text: str, expected: Any) -> Check:
    """With a mapping, it measures which of the fields are right."""
    keys = [*expected] if isinstance(expected, Mapping) and [*expected] != ["any_of"] else []
    try:
        value = parse_json(text)
    except ValueError as error:
        return Check(False, str(error), measured=dict.fromkeys(map(str, keys), False) or None)
    if expected is None:
        return Check(True, f"is JSON: {_shown(value, 160)}")
    found = difference(expected, value)
    right = {str(key): not found or same_value({key: expected[key]}, value) for key in keys}
    return Check(found is None, found or f"the JSON has {_shown(expected, 160)}", measured=right or None)


def was_called(calls: Sequence[Call], name: str, arguments: Mapping[str, Any], loose: bool = False) -> Check:
    named = [call for call in calls if call.name == name]
    if not named:
        others = one_line(", ".join(dict.fromkeys(call.name for call in calls)), 120)
        return Check(False, f"never called {name}; called {others or 'no tool'}")

    def distance(call: Call) -> tuple[int, bool]:
        wrong = sum(not same_value({key: value}, call.arguments) for key, value in arguments.items())
        return wrong, bool(call.problem)

    nearest = min(named, key=distance)
    problem = nearest.problem or difference(arguments, nearest.arguments, loose=loose)
    evidence = f"called {shown_call(name, nearest.arguments)}"
    if not problem:
        return Check(True, evidence)
    among = f" (the nearest of {plural(len(named), 'call')})" if len(named) > 1 else ""
    return Check(False, f"{evidence}, but {one_line(problem, 160)}{among}")


def shown_call(name: str, arguments: Mapping[str, Any]) -> str:
    return f"{name}({_shown(dict(arguments), 100)})"

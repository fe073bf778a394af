"""YAML that remembers its lines, so that a mistake is reported where it stands."""

import json
import math
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import yaml

from harness._core.errors import UsageError
from harness._core.files import read_text
from harness._core.text import one_line, suggest, without_curly_quotes

MAX_DEPTH = 50
MAX_VALUES = 500_000

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class YamlMapping(dict[str, Any]):
    """A mapping whose values are text, lists and tables. YAML's guesses (`no` is False) are not made."""

    def __init__(self, path: Path, line: int) -> None:
        super().__init__()
        self.path = path
        self.line = line
        self.lines: dict[str, int] = {}
        self.unquoted: set[int] = set()  # the lines of values that were typed without quotes
        self.nodes: dict[str, yaml.Node] = {}

    def error(self, key: str | None, problem: str) -> UsageError:
        line = self.lines.get(key or "", self.line)
        return UsageError(one_line(f"{self.path}, line {line}: {problem}", 1000))

    def fields(self, allowed: Collection[str], required: Collection[str] = ()) -> "YamlMapping":
        """The same table with its keys in lower case, once they are known to be the right ones."""
        table = YamlMapping(self.path, self.line)
        table.unquoted = self.unquoted
        for typed, value in self.items():
            key = "_".join(typed.casefold().replace("-", " ").split())
            if key not in allowed:
                raise self.error(typed, f"unknown key {typed!r}; {suggest(key, allowed)}")
            if key in table:
                raise self.error(typed, f"{key!r} is given twice; remove one")
            if value != "":
                table[key], table.lines[key], table.nodes[key] = value, self.lines[typed], self.nodes[typed]
        for key in required:
            if key not in table:
                raise self.error(None, f"{key!r} is missing; add it")
        return table

    def text(self, key: str, default: str = "") -> str:
        value = self.get(key, default)
        if not isinstance(value, str):
            raise self.error(key, f"{key!r} must be text; put it in quotes")
        return value

    def value(self, key: str, default: Any = None) -> Any:
        """The value as JSON: quoted scalars are text, and unquoted ones are typed by JSON's rules."""
        return _json_value(self.nodes[key]) if key in self else default

    def number(self, key: str) -> float | None:
        if key not in self:
            return None
        try:
            value = float(self.text(key))
        except ValueError:
            value = -1
        if not 0 <= value < float("inf"):
            raise self.error(key, f"{key!r} is {self[key]!r}; write a number from 0 up, as in 200000 or 0.25")
        return value

    def whole(self, key: str) -> int | None:
        value = self.number(key)
        if value is not None and not self[key].replace("_", "").isdigit():
            raise self.error(key, f"{key!r} is {self[key]!r}; write a whole number, as in 200000")
        return None if value is None else int(value)

    def table(self, key: str) -> "YamlMapping":
        value = self.get(key, YamlMapping(self.path, self.line))
        if not isinstance(value, YamlMapping):
            raise self.error(key, f"{key!r} must hold `name: value` lines, indented under it")
        return value


def _json_value(node: yaml.Node) -> Any:
    if isinstance(node, yaml.MappingNode):
        return {name.value: _json_value(value) for name, value in node.value}
    if isinstance(node, yaml.SequenceNode):
        return [_json_value(child) for child in node.value]
    text = node.value
    if isinstance(node, yaml.ScalarNode) and node.style:
        return text
    try:
        value = json.loads(text.casefold())
    except ValueError:
        return without_curly_quotes(text)
    return text if isinstance(value, float) and not math.isfinite(value) else value


def load_yaml(path: Path) -> Any:
    """The file's one document, or None when it is empty."""
    text = read_text(path)
    try:
        _refuse_deep_nesting(path, text)
        node = yaml.compose(text, _Loader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        problem = one_line(getattr(error, "problem", None) or str(error))
        raise UsageError(f"{place}: {problem}; {_remedy(text)}") from None
    return node and _Builder(path, text).build(node, 0)


def _remedy(text: str) -> str:
    if text.lstrip().startswith("```"):
        return "remove the Markdown fence"
    if re.search(r"^ *\xa0|:\xa0", text, re.MULTILINE):
        return "replace the no-break spaces with plain ones"
    return "indent with spaces, quote text that holds ': ', and start a title with #"


def _refuse_deep_nesting(path: Path, text: str) -> None:
    # Composing is recursive, so depth is counted on the flat stream of events first.
    depth = 0
    for event in yaml.parse(text, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise UsageError(f"{path}: nested deeper than the limit of {MAX_DEPTH} levels; flatten it")


class _Builder:
    def __init__(self, path: Path, text: str) -> None:
        self.path = path
        self.lines = text.splitlines()
        self.values = 0

    def build(self, node: yaml.Node, depth: int) -> Any:
        self.values += 1
        if depth > MAX_DEPTH or self.values > MAX_VALUES:
            limits = f"{MAX_VALUES:,} values or {MAX_DEPTH} levels"
            raise UsageError(f"{self.path}: past the limit of {limits} with its aliases expanded; split it")
        if isinstance(node, yaml.ScalarNode):
            return node.value if node.style else self._unquoted(node)
        if isinstance(node, yaml.SequenceNode):
            return [self.build(child, depth + 1) for child in node.value]
        table = YamlMapping(self.path, node.start_mark.line + 1)
        for name, value in node.value:
            if not isinstance(name, yaml.ScalarNode):
                raise table.error(None, "a key must be text; quote values that start with { or [")
            repeated = name.value in table
            table.lines[name.value] = name.start_mark.line + 1
            if repeated:
                raise table.error(name.value, f"{name.value!r} is given twice; rename or remove one")
            table[name.value], table.nodes[name.value] = self.build(value, depth + 1), value
            if isinstance(value, yaml.ScalarNode) and not value.style and table[name.value] == value.value:
                table.unquoted.add(table.lines[name.value])
        return table

    def _unquoted(self, node: yaml.ScalarNode) -> str:
        end = node.end_mark
        if node.value and re.match(r" +#\d", self.lines[end.line][end.column :]):
            raise UsageError(
                f"{self.path}, line {end.line + 1}: # starts a comment here; put the text in quotes"
            )
        return without_curly_quotes(node.value)

"""Reads the keys of a YAML criterion as the arguments of registered checks."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from harness._checks.check import CHECKS, Check, Definition, Kind
from harness._checks.final_number import expected_number
from harness._checks.reply import Reply
from harness._core.errors import UsageError
from harness._core.text import one_line
from harness._core.tool import as_json
from harness._core.yaml_file import YamlMapping
from harness._tables.row import Row

_LISTS = ("texts", "sentences", "list", "patterns")
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class Bound(NamedTuple):
    """A check with its arguments."""

    definition: Definition
    values: Sequence[Any]
    options: Mapping[str, Any]

    def __call__(self, reply: Reply) -> Check:
        return self.definition.function(reply, *self.values, **self.options)

    def __str__(self) -> str:
        options = "".join(f", {name}: {_written(value)}" for name, value in self.options.items())
        return f"{self.definition.key}: {', '.join(map(_written, self.values))}{options}"


def _written(value: Any) -> str:
    return value.name if isinstance(value, Path) else as_json(value)


class Checks:
    """The checks of one criterion. In a table their values are templates, which each row fills."""

    def __init__(self, table: YamlMapping) -> None:
        self.table = table
        self.definitions = [one for key, one in CHECKS.items() if key in table]
        self.kinds = {name: key.kind for one in self.definitions for name, key in one.keys.items()}
        self.values = {
            name: table.value(name) if kind in ("json", "schema") else table[name]
            for name, kind in self.kinds.items()
            if name in table
        }
        for one in CHECKS.values():
            for name in one.keys.keys() & table.keys() - self.values.keys():
                raise table.error(name, f"`{name}` is an option of `{one.key}`; add that")
        for name in self.values:
            _refuse_unclear(table, name, self.kinds[name])

    def __str__(self) -> str:
        words = (f"{key.replace('_', ' ')} {', '.join(_texts(value))}" for key, value in self.values.items())
        return one_line("; ".join(words), 600)

    def bound(self, row: Row | None = None) -> list[Bound]:
        """An empty cell drops its own check or option. Raises UsageError for a value that cannot be used."""
        found = []
        for definition in self.definitions:
            if (template := self._template(definition.key, row)) is None:
                continue
            options = {}
            for name in definition.keys.keys() & self.values.keys() - {definition.key}:
                if (option := self._template(name, row)) is not None:
                    options[name] = self._value(name, option, row)
            value = self._value(definition.key, template, row)
            values = value if definition.spreads else [value]
            if definition.validate:
                with self._naming(definition.key, row):
                    definition.validate(*values, **options)
            found.append(Bound(definition, values, options))
        return found

    def filled(self, row: Row) -> list[bool]:
        """For each check that takes a column, whether this row gives it something to check."""
        from harness._authoring.templates import columns_of

        keys = (one.key for one in self.definitions if columns_of(self.values[one.key]))
        return [self._template(key, row) is not None for key in keys]

    def doubt(self, rows: Sequence[Row]) -> str | None:
        """A cell such as `refund, discount` is one phrase, which a reply would nearly always avoid."""
        from harness._authoring.templates import column_alone

        for key, value in self.values.items():
            for row in rows if self.kinds[key] == "list" and (column := column_alone(value)) else ():
                if isinstance(cell := row.value(str(column)), str) and "," in cell:
                    return f'{row.place}: {key} reads {one_line(cell, 60)!r} as one phrase; write ["a", "b"]'
        return None

    def _template(self, key: str, row: Row | None) -> Any:
        typed = self.values[key]
        if row is None:
            return typed
        from harness._authoring.templates import column_alone, without_empty

        if key == "calls" and "only" in self.values and (column := column_alone(typed)):
            return None if row.value(column) is None else typed  # [] expects no call at all
        with self._naming(key, row):
            return without_empty(typed, row)

    def _value(self, key: str, template: Any, row: Row | None) -> Any:
        kind = self.kinds[key]
        with self._naming(key, row):
            value = template if row is None else _filled(kind, template, row)
            if kind == "schema" and isinstance(value, str):
                return self.table.path.parent / value
            return _read(key, kind, value)

    @contextmanager
    def _naming(self, key: str, row: Row | None) -> Iterator[None]:
        try:
            yield
        except UsageError as error:
            if row and str(error).startswith(row.place):
                raise
            raise (row.error(f"{key}: {error}") if row else self.table.error(key, str(error))) from None


def texts(table: YamlMapping, key: str) -> list[str]:
    """One text or a list of them."""
    values = table.get(key, []) if isinstance(table.get(key, []), list) else [table[key]]
    if not all(isinstance(one, str) and one for one in values):
        raise table.error(key, f"{key!r} must be text or a list of texts; quote text that holds ': '")
    return list(values)


def flag(key: str, value: Any) -> bool:
    if (found := _FLAGS.get(str(value).casefold())) is None:
        raise UsageError(f"{key!r} is {value!r}; write true or false")
    return found


def _refuse_unclear(table: YamlMapping, key: str, kind: Kind) -> None:
    phrases = texts(table, key) if kind in _LISTS else []
    if kind not in ("texts", "list"):
        return
    if table.lines[key] in table.unquoted and isinstance(table[key], str) and ", " in table[key]:
        raise table.error(key, f"{key!r} may be one phrase or several; write [first, second], or quote it")
    if any(phrase.count("“") != phrase.count("”") for phrase in phrases):
        raise table.error(
            key, f'{key!r} has a curly quote that is not closed; write straight ones, as in "a, b"'
        )


def _filled(kind: Kind, template: Any, row: Row) -> Any:
    from harness._authoring.templates import column_alone, fill, render

    if kind in ("number", "quantity", "whole") and (column := column_alone(template)):
        return row.number(column)
    if kind == "patterns":
        return [render(pattern, row, as_pattern=True) for pattern in _flat(template)]
    if kind not in _LISTS:
        return fill(template, row)
    cells = []
    for one in _flat(template):
        cell = fill(one, row)
        if kind == "list" and column_alone(one) and isinstance(cell, str) and re.search(r"[;|\n]", cell):
            raise UsageError(f'{one_line(cell, 60)!r} may be one text or several; write ["a", "b"]')
        if kind != "sentences" and any(isinstance(each, Mapping) for each in _flat(cell)):
            raise UsageError("the cell holds an object, not text; name its field, as in {{ answers.text }}")
        cells.append(render(one, row) if isinstance(cell, Mapping) else cell)
    return cells


def _read(key: str, kind: Kind, value: Any) -> Any:
    match kind:
        case "text" if isinstance(value, list | Mapping):
            raise UsageError(f"{key!r} is {one_line(as_json(value), 60)}; give one text")
        case "text" | "texts" | "sentences" | "list" | "patterns":
            found = _texts(value)
            if not all(text.strip() for text in found or [""]):
                raise UsageError("an empty text would give the same verdict on every reply; remove it")
            return found[0] if kind == "text" else found
        case "whole":
            if not re.fullmatch(r"[0-9]+(_[0-9]+)*(\.0+)?", str(value)):
                raise UsageError(f"{key!r} is {str(value)!r}; write a whole number, as in 200")
            return int(float(value))
        case "number":
            if isinstance(value, str) and not re.fullmatch(r"-?\$?\d*\.?\d+([eE]-?\d+)?", value):
                raise UsageError(f"{key!r} is {value!r}; write a number with no unit, as in 0.5")
            return float(value.replace("$", "") if isinstance(value, str) else expected_number(value))
        case "flag":
            return flag(key, value)
    return value


def _flat(value: Any) -> list[Any]:
    return [inner for one in value for inner in _flat(one)] if isinstance(value, list) else [value]


def _texts(value: Any) -> list[str]:
    return [one if isinstance(one, str) else as_json(one) for one in _flat(value)]

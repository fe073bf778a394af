"""The checks that a YAML criterion can name."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from harness._checks.check import Check
from harness._checks.reply import Reply
from harness._checks.structured import schema_checker
from harness._core.errors import UsageError
from harness._core.text import one_line
from harness._core.tool import as_json
from harness._core.yaml_file import YamlMapping
from harness._tables.row import Row

_TEXTS = ("equals", "contains", "answers", "mentions", "mentions_all", "avoids", "matches", "never_calls")
_NUMBERS = ("number", "within", "min_words", "max_words")
_DATA = ("json", "schema")  # `calls` stays as typed, so that 1042 matches both the number and the id
CHECKS = (*_TEXTS, *_NUMBERS, *_DATA, "calls", "follows")
Test = tuple[Callable[[Reply], Check], bool]  # a check, and whether it should hold


class Checks:
    """The checks of one criterion. In a table their values are templates, which each row fills."""

    def __init__(self, table: YamlMapping) -> None:
        self.table = table
        self.values = {
            key: table.value(key) if key in _DATA else table[key] for key in CHECKS if key in table
        }
        for key in _TEXTS:
            _check_texts(table, key)
        if "within" in table and "number" not in table:
            raise table.error("within", "`within` is the tolerance of `number`; add that")

    def __str__(self) -> str:
        words = (f"{key.replace('_', ' ')} {_shown(value)}" for key, value in self.values.items())
        return one_line("; ".join(words), 600)

    @property
    def reads_text(self) -> bool:
        return bool(self.values.keys() - {"calls", "never_calls"})

    def tests(self, row: Row | None = None, question: str = "") -> list[Test]:
        """Raises UsageError for a value that cannot be used."""
        values, found = {}, []
        for key, value in self.values.items():
            with self._naming(key, row):
                values[key] = value if row is None else _filled(key, value, row)
        for key, value in values.items():
            with self._naming(key, row):
                found += self._tests(key, value, values, question)
        return found

    def applies_to(self, row: Row) -> bool:
        """Of a list of texts, such as an answer and a second one that few rows have, one is enough."""
        return all(any(is_filled(row, columns) for columns in each) for each in self._columns)

    @cached_property
    def _columns(self) -> list[list[set[str]]]:
        from harness._authoring.templates import columns_of

        return [
            [*map(columns_of, _flat(value) if key in _TEXTS else [value])]
            for key, value in self.values.items()
        ]

    def doubt(self, rows: Sequence[Row]) -> str | None:
        """A cell such as `refund; discount` is one phrase, which a reply would nearly always avoid."""
        from harness._authoring.templates import column_alone

        for key in ("avoids", "never_calls", "mentions_all"):
            for row in rows if (column := column_alone(self.values.get(key))) else ():
                if isinstance(cell := row.value(str(column)), str) and re.search(r"[,;|\n]", cell):
                    return f'{row.place}: {key} reads {one_line(cell, 60)!r} as one phrase; write ["a", "b"]'
        return None

    @contextmanager
    def _naming(self, key: str, row: Row | None) -> Iterator[None]:
        try:
            yield
        except UsageError as error:
            if row and str(error).startswith(row.place):
                raise
            raise (row.error(f"{key}: {error}") if row else self.table.error(key, str(error))) from None

    def _tests(self, key: str, value: Any, values: Mapping[str, Any], question: str) -> list[Test]:
        texts = [one if isinstance(one, str) else as_json(one) for one in _flat(value)]
        if key in _TEXTS and not all(text.strip() for text in texts or [""]):
            raise UsageError("an empty text would give the same verdict on every reply; remove it")
        match key:
            case "equals" | "contains" | "mentions" | "avoids":
                method = getattr(Reply, "mentions" if key == "avoids" else key)
                return [(lambda reply: method(reply, *texts), key != "avoids")]
            case "answers":
                return [(lambda reply: reply.answers(*texts, question=question), True)]
            case "mentions_all":
                return [(_with(Reply.mentions, text), True) for text in texts]
            case "matches":
                return [(_with(Reply.matches, _pattern(text)), True) for text in texts]
            case "number":
                Reply("").is_near(value, values.get("within", 0))
                return [(_with(Reply.is_near, value, values.get("within", 0)), True)]
            case "min_words" | "max_words":
                if not re.fullmatch(r"[0-9_]+(\.0+)?", str(value)):
                    raise UsageError(f"{key!r} is {value!r}; write a whole number, as in 200")
                limit = {"at_least" if key == "min_words" else "at_most": int(float(value))}
                return [(lambda reply: reply.has_words(**limit), True)]
            case "json":
                wanted = {"yes": True, "no": False}.get(value, value) if isinstance(value, str) else value
                if not isinstance(wanted, bool | Mapping | list):
                    raise UsageError("`json` must be true, or the values to find, as in {status: shipped}")
                return [
                    (_with(Reply.has_json, None if isinstance(wanted, bool) else wanted), wanted is not False)
                ]
            case "schema":
                schema = self.table.path.parent / value if isinstance(value, str) else value
                schema_checker(schema)
                return [(_with(Reply.fits, schema), True)]
            case "calls":
                return [(_called(name, arguments), True) for name, arguments in _calls(value)]
            case "never_calls":
                return [(lambda reply: _any_call(reply, texts), False)]
            case "follows":
                return [(one.check, True) for one in _instructions(value)]
        return []


def texts(table: YamlMapping, key: str) -> list[str]:
    """One text or a list of them."""
    values = table.get(key, []) if isinstance(table.get(key, []), list) else [table[key]]
    if not all(isinstance(one, str) and one for one in values):
        raise table.error(key, f"{key!r} must be text or a list of texts; quote text that holds ': '")
    return list(values)


def _check_texts(table: YamlMapping, key: str) -> None:
    phrases = texts(table, key)
    if key in ("matches", "equals") or not phrases:
        return
    if table.lines[key] in table.unquoted and isinstance(table[key], str) and ", " in table[key]:
        raise table.error(key, f"{key!r} may be one phrase or several; write [first, second], or quote it")
    if any(phrase.count("“") != phrase.count("”") for phrase in phrases):
        raise table.error(
            key, f'{key!r} has a curly quote that is not closed; write straight ones, as in "a, b"'
        )


def _filled(key: str, value: Any, row: Row) -> Any:
    from harness._authoring.templates import column_alone, columns_of, fill, render

    if key not in _TEXTS:
        return row.number(column) if key in _NUMBERS and (column := column_alone(value)) else fill(value, row)
    given = [one for one in _flat(value) if is_filled(row, columns_of(one))]
    if key == "matches":
        return [render(pattern, row, as_pattern=True) for pattern in given]
    return [render(one, row) if isinstance(cell := fill(one, row), Mapping) else cell for one in given]


def is_filled(row: Row, columns: Collection[str]) -> bool:
    return all(row.value(column) not in (None, []) for column in columns)


def _flat(value: Any) -> list[Any]:
    return [inner for one in value for inner in _flat(one)] if isinstance(value, list) else [value]


def _shown(value: Any) -> str:
    return ", ".join(one if isinstance(one, str) else as_json(one) for one in _flat(value))


def _with(check: Callable[..., Check], *values: Any) -> Callable[[Reply], Check]:
    return lambda reply: check(reply, *values)


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise UsageError(f"not a regular expression ({error}); escape it with \\") from None
    return text


def _calls(value: Any) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """A name, a mapping of name to arguments or to a list of those, or a list of any of these."""
    for one in _flat(value):
        for name, calls in one.items() if isinstance(one, Mapping) else [(one, None)]:
            for arguments in _flat(calls or {}):
                if not isinstance(name, str) or not isinstance(arguments, Mapping):
                    raise UsageError("write `calls` as {tool: {argument: value}}, or as a list of tools")
                yield name, arguments


def _called(name: str, arguments: Mapping[str, Any]) -> Callable[[Reply], Check]:
    return lambda reply: reply.called(name, **arguments)


def _any_call(reply: Reply, names: list[str]) -> Check:
    """An attempt counts, even with arguments that do not fit."""
    call = next((call for call in reply.calls if call.name in names), None)
    return (
        Check(True, f"called {call.name}({as_json(call.arguments)})")
        if call
        else Check(False, "no such call")
    )


def _instructions(typed: Any) -> list[Any]:
    from harness._kits.ifeval import Instruction

    kinds = typed if isinstance(typed, Mapping) else dict.fromkeys(map(str, _flat(typed)))
    if not all(isinstance(arguments or {}, Mapping) for arguments in kinds.values()):
        raise UsageError("write each instruction's arguments as {name: value}")
    return [
        Instruction(kind, **{name: _argument(name, value) for name, value in (arguments or {}).items()})
        for kind, arguments in kinds.items()
    ]


def _argument(name: str, value: Any) -> Any:
    counts = name.startswith(("num_", "nth_")) or name.endswith("frequency")
    return int(value) if counts and isinstance(value, str) and value.isdecimal() else value

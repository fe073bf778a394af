"""Fills `{{ column }}` from a row. A cell is never read as a template."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

import jinja2
import jinja2.meta
from jinja2.sandbox import SandboxedEnvironment

from harness._core.errors import UsageError
from harness._core.text import one_line
from harness._tables.row import Row

_ALONE = re.compile(r"\s*\{\{\s*([^\W\d]\w*)\s*\}\}\s*")
# A header as it stands, such as {{ Order number }}, unless its words make an expression.
_HEADER = re.compile(r"\{\{\s*+((?:(?!(?:if|else|or|and|not|in|is)\b)\w++[ -]?)++)\s*+\}\}")


class _Pattern(str):
    """A cell that the filter `regex` has marked as a regular expression."""


def text_of(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _escaped(value: Any) -> str:
    return value if isinstance(value, _Pattern) else re.escape(text_of(value))


@cache
def _with_plain_names(text: str) -> str:
    return _HEADER.sub(lambda found: f"{{{{ {re.sub('[ -]', '_', found[1].strip())} }}}}", text)


@cache
def _compiled(text: str, as_pattern: bool) -> tuple[jinja2.Template, frozenset[str]]:
    finish: Callable[[Any], str] = _escaped if as_pattern else text_of
    environment = SandboxedEnvironment(
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        comment_start_string="\0{#",  # a prompt may well hold {#
        finalize=lambda value: value if isinstance(value, jinja2.Undefined) else finish(value),
    )
    environment.globals.clear()  # so that a column may be named `range`
    environment.filters["regex"] = _Pattern
    try:
        parsed = environment.parse(_with_plain_names(text))
        columns = frozenset(jinja2.meta.find_undeclared_variables(parsed))
        return environment.from_string(parsed), columns
    except jinja2.TemplateError as error:
        remedy = "write a column as {{ question }}, and other braces between {% raw %} and {% endraw %}"
        raise UsageError(f"bad template {one_line(text, 60)!r} ({error.message}); {remedy}") from None


def _texts(template: Any) -> Iterator[str]:
    if isinstance(template, str):
        yield template
    elif isinstance(template, Mapping | list | tuple):
        for part in template.values() if isinstance(template, Mapping) else template:
            yield from _texts(part)


def columns_of(template: Any) -> set[str]:
    """The columns that a text uses, or any text in a list or a mapping."""
    return {name for text in _texts(template) for name in _compiled(text, False)[1]}


def column_alone(template: Any) -> str | None:
    found = _ALONE.fullmatch(_with_plain_names(template)) if isinstance(template, str) else None
    return found[1] if found else None


def render(text: str, row: Row, *, as_pattern: bool = False) -> str:
    template, columns = _compiled(text, as_pattern)
    if not columns:
        # Otherwise every row would be asked the same. An f-string also leaves single braces.
        if name := next((name for name in re.findall(r"\{ ?([\w -]+?) ?\}", text) if name in row), None):
            raise row.error(f"{{{name}}} is not filled in; write it with two braces, as {{{{ {name} }}}}")
        return template.render()
    try:
        # Loops and filters get a JSON cell as a list or an object. Otherwise it stands as it was typed.
        plain = not re.search(r"\{%|\{\{[^}]*[.|\[]", text)
        return template.render(
            {name: row[name] if plain or row[name] == "" else row.value(name) for name in columns}
        )
    except (jinja2.TemplateError, ArithmeticError, TypeError, ValueError, LookupError) as error:
        raise row.error(
            f"the template {one_line(text, 60)!r} fails here ({error}); mend it or the row"
        ) from None


def fill(template: Any, row: Row) -> Any:
    """A value that is one `{{ column }}` and nothing else keeps the cell's type."""
    if isinstance(template, str):
        return row.value(column) if (column := column_alone(template)) else render(template, row)
    if isinstance(template, Mapping):
        return {name: fill(part, row) for name, part in template.items()}
    return [fill(part, row) for part in template] if isinstance(template, list) else template

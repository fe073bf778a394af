"""Fills `{{ column }}` from a row. A cell is never read as a template."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

import jinja2
import jinja2.meta
from jinja2 import nodes
from jinja2.filters import sync_do_join
from jinja2.sandbox import SandboxedEnvironment

from harness._core.errors import UsageError
from harness._core.text import one_line
from harness._tables.row import Row

_ALONE = re.compile(r"(?s)\s*\{\{-?((?:(?!\{\{|\}\}).)*?)-?\}\}\s*")
# A header as it stands, such as {{ Order number }}, unless its words make an expression.
_HEADER = re.compile(r"\{\{\s*+((?:(?!(?:if|else|or|and|not|in|is)\b)\w++[ -]?)++)\s*+\}\}")


class _Pattern(str):
    """A cell that the filter `regex` has marked as a regular expression."""


class _Environment(SandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        """`basket.items` is the basket's own field, and `answers.text` is that field of each answer."""
        if isinstance(obj, Mapping) and attribute in obj:
            return obj[attribute]
        listed = isinstance(obj, list) and (obj or not hasattr(obj, attribute))
        if listed and all(isinstance(one, Mapping) and attribute in one for one in obj):
            return [one[attribute] for one in obj]
        return super().getattr(obj, attribute)


def text_of(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _escaped(value: Any) -> str:
    return value if isinstance(value, _Pattern) else re.escape(text_of(value))


def _data(value: Any) -> Any:
    """What an expression gave, as a cell could hold it."""
    if isinstance(value, jinja2.Undefined):
        return str(value)  # raises, unless it is an `if` with no `else`
    if callable(value):
        raise LookupError(f"no field {getattr(value, '__name__', '')!r}")
    if isinstance(value, Iterator | list | tuple):
        return [*map(_data, value)]
    return value


def _items(value: Any) -> Any:
    """A loop over text runs once for the whole of it, and not for each letter."""
    return [value] * bool(value) if isinstance(value, str | None) else value


@cache
def _environment(as_pattern: bool) -> _Environment:
    finish = _escaped if as_pattern else text_of
    environment = _Environment(
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        comment_start_string="\0{#",  # a prompt may well hold {#
        finalize=lambda value: finish(_data(value)),
    )
    environment.globals.clear()  # so that a column may be named `range`
    environment.filters |= {
        "regex": _Pattern,
        "_items": _items,
        "join": jinja2.pass_eval_context(
            lambda context, value, *more, **named: sync_do_join(context, _items(value), *more, **named)
        ),
    }
    return environment


@cache
def _with_plain_names(text: str) -> str:
    return _HEADER.sub(lambda found: f"{{{{ {re.sub('[ -]', '_', found[1].strip())} }}}}", text)


@cache
def _compiled(text: str, as_pattern: bool) -> tuple[jinja2.Template, frozenset[str]]:
    environment = _environment(as_pattern)
    try:
        parsed = environment.parse(_with_plain_names(text))
        for loop in [*parsed.find_all(nodes.For)]:
            loop.iter = nodes.Filter(loop.iter, "_items", [], [], None, None, environment=environment)
        columns = frozenset(jinja2.meta.find_undeclared_variables(parsed))
        return environment.from_string(parsed), columns
    except jinja2.TemplateError as error:
        remedy = "write a column as {{ question }}, and other braces between {% raw %} and {% endraw %}"
        raise UsageError(f"bad template {one_line(text, 60)!r} ({error.message}); {remedy}") from None


@cache
def _alone(text: str) -> str:
    """The expression of a text that is one `{{ ... }}` and nothing else."""
    found = _ALONE.fullmatch(_with_plain_names(text))
    return found[1].strip() if found and columns_of(text) else ""


@cache
def _expression(text: str) -> Callable[..., Any]:
    return _environment(False).compile_expression(_alone(text), undefined_to_none=False)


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
    return name if isinstance(template, str) and (name := _alone(template)).isidentifier() else None


def _cells(text: str, row: Row) -> dict[str, Any]:
    """Loops and filters get a JSON cell as a list or an object. Otherwise it stands as it was typed."""
    plain = not re.search(r"\{%|\{\{[^}]*[.|\[]", text)
    return {name: row[name] if plain or row[name] == "" else row.value(name) for name in columns_of(text)}


@contextmanager
def _naming(text: str, row: Row) -> Iterator[None]:
    try:
        yield
    except (jinja2.TemplateError, ArithmeticError, TypeError, ValueError, LookupError) as error:
        raise row.error(
            f"the template {one_line(text, 60)!r} fails here ({error}); mend it or the row"
        ) from None


def render(text: str, row: Row, *, as_pattern: bool = False) -> str:
    template, columns = _compiled(text, as_pattern)
    if not columns:
        # Otherwise every row would be asked the same. An f-string also leaves single braces.
        if name := next((name for name in re.findall(r"\{ ?([\w -]+?) ?\}", text) if name in row), None):
            raise row.error(f"{{{name}}} is not filled in; write it with two braces, as {{{{ {name} }}}}")
        return template.render()
    with _naming(text, row):
        return template.render(_cells(text, row))


def fill(template: Any, row: Row) -> Any:
    """A value that is one `{{ ... }}` and nothing else keeps its type, at any depth of the cell."""
    if isinstance(template, Mapping):
        return {name: fill(part, row) for name, part in template.items()}
    if isinstance(template, list):
        return [fill(part, row) for part in template]
    if not isinstance(template, str):
        return template
    if column := column_alone(template):
        return row.value(column)
    if not _alone(template):
        return render(template, row)
    with _naming(template, row):
        cells = {name: "" if row[name] == "" else row.value(name) for name in columns_of(template)}
        return _data(_expression(template)(cells))


def is_empty(text: str, row: Row) -> bool:
    """Whether this row gives a template nothing to say. `{{ a or b }}` needs only one of its cells."""
    if column_alone(text) is None and _alone(text):
        try:
            value = fill(text, row)
        except UsageError:
            if not any(row[column] == "" for column in columns_of(text)):
                raise
            return True
        return value in (None, "", []) or all(row[column] == "" for column in columns_of(text))
    return any(row.value(column) in (None, []) for column in columns_of(text))


def without_empty(template: Any, row: Row) -> Any:
    """The parts of an expected value that this row has cells for, or None when it has none.

    In a mapping, a JSON null stays: it expects null, whereas a blank cell expects nothing.
    """
    if isinstance(template, list) and template:
        return [kept for part in template if (kept := without_empty(part, row)) is not None] or None
    if isinstance(template, Mapping) and columns_of(template):
        kept = {name: without_empty(part, row) for name, part in template.items() if columns_of(part)}
        if all(part is None for part in kept.values()):
            return None
        parts = {name: kept.get(name) or part for name, part in template.items()}
        return {name: part for name, part in parts.items() if kept.get(name, True) or _is_stated(part, row)}
    return None if isinstance(template, str) and is_empty(template, row) else template


def _is_stated(template: Any, row: Row) -> bool:
    """Whether an empty value was written out, as null or [], and not left blank."""
    if column := column_alone(template):
        return row[column] != "" or row.is_null(column)
    return (
        isinstance(template, str)
        and bool(_alone(template))
        and all(row[column] != "" for column in columns_of(template))
        and fill(template, row) != ""
    )

"""Tools that a model may call: scripted ones, and typed Python functions that really run."""

import inspect
import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, cast

from harness._core.errors import UsageError
from harness._core.files import read_text
from harness._core.parts import ToolSpec
from harness._core.text import encodable, suggest
from harness._core.types import Json

_TYPES = {
    **{name: name for name in ("string", "integer", "number", "boolean", "array", "object")},
    **{"str": "string", "text": "string", "int": "integer", "float": "number", "bool": "boolean"},
    **{"list": "array", "dict": "object"},
}


@dataclass(frozen=True, slots=True)
class OfferedTool:
    """A tool as the broker gets it."""

    spec: ToolSpec
    script: str = ""  # JSON: a list of `when` with `returns` or `error`. Empty for a Python function


class Tool:
    """A scripted tool. `parameters` is a JSON Schema, or each parameter's type, as in {"order_id": "string"}.

    The first of `cases` whose `when` arguments a call has gives its `returns` or `error`.
    Any other call gets the tool's own.
    """

    def __init__(
        self,
        name: str,
        description: str = "",
        parameters: Mapping[str, Any] | None = None,
        *,
        returns: Any = "ok",
        error: str = "",
        cases: Sequence[Mapping[str, Any]] = (),
    ) -> None:
        for case in cases:
            known = isinstance(case, Mapping) and case.keys() <= {"when", "returns", "error"}
            if not known or not isinstance(case.get("when", {}), Mapping):
                raise UsageError(f"tool {name!r}: write each case as {{when: ARGUMENTS, returns: VALUE}}")
        script = [*cases, {"error": error} if error else {"returns": returns}]
        self.offered = OfferedTool(_spec(name, description, _schema(name, parameters or {})), as_json(script))


def offered(tool: Tool | Callable[..., Any]) -> OfferedTool:
    return tool.offered if isinstance(tool, Tool) else _of_function(tool)


def run_function(function: Callable[..., Any], arguments: str) -> tuple[str, bool]:
    """The result as the model gets it, and whether it is an error."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    import pydantic

    try:
        result = pydantic.validate_call(function)(**json.loads(arguments))
        if inspect.iscoroutine(result):
            with ThreadPoolExecutor(1) as thread:  # an async test's own loop may be running on this one
                result = thread.submit(asyncio.run, result).result()
        if not isinstance(result, str):
            result = as_json(pydantic.TypeAdapter(Any).dump_python(result, mode="json", fallback=str))
    except (Exception, SystemExit) as error:
        return encodable(f"{type(error).__name__}: {error}"), True
    return encodable(result), False


def schema_text(schema: Any) -> str:
    """A JSON Schema, its file or a pydantic model, as JSON."""
    if isinstance(schema, str | os.PathLike):
        return read_text(Path(schema))
    return as_json(schema.model_json_schema() if hasattr(schema, "model_json_schema") else schema)


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


@cache
def _of_function(function: Callable[..., Any]) -> OfferedTool:
    import pydantic

    name = getattr(function, "__name__", "")
    if not name or inspect.isclass(function):
        kind = f"the class {name}" if name else f"a {type(function).__name__} object"
        raise UsageError(f"{kind} cannot be a tool; give a function or a method that calls it")
    try:
        schema = pydantic.TypeAdapter[Any](cast(Any, function)).json_schema()
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise UsageError(f"tool {name!r}: {cause}; give a function with plain, typed parameters") from None
    for parameter in schema.get("properties", {}).values():
        parameter.pop("title", None)  # it only repeats the name, and is paid for
    # Sorted, so that a release of pydantic that orders keys otherwise changes no recording's key.
    return OfferedTool(
        _spec(name, inspect.getdoc(function) or "", json.loads(json.dumps(schema, sort_keys=True)))
    )


def _spec(name: str, description: str, schema: Json) -> ToolSpec:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        raise UsageError(f"{name!r} cannot name a tool; use up to 64 letters, digits, _ and -")
    return ToolSpec(name, description, as_json(schema))


def _schema(tool: str, parameters: Mapping[str, Any]) -> Json:
    if parameters.get("type") == "object" or isinstance(parameters.get("properties"), Mapping):
        return {"type": "object", **parameters}
    properties = {}
    for name, typed in parameters.items():
        kind = str(getattr(typed, "__name__", typed)).casefold()
        if not isinstance(typed, Mapping) and kind not in _TYPES:
            raise UsageError(f"tool {tool!r}: {name} has the unknown type {typed!r}; {suggest(kind, _TYPES)}")
        properties[name] = typed if isinstance(typed, Mapping) else {"type": _TYPES[kind]}
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }

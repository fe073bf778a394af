"""Finds and calls an application's function, in a worker process or in a test's own."""

import dataclasses
import inspect
import json
import re
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from harness._core import clock

RunCoroutine = Callable[[Coroutine[Any, Any, Any]], Any]
_OPTIONAL = ("history", "case", "system")


class NoFunction(Exception):
    """The name or the fixture gives nothing that can be called with a message."""


class CaseColumns(dict[str, Any]):
    """The row, whose columns are also found in another letter case, or with _ for a space."""

    def __missing__(self, key: str) -> Any:
        for name in self:
            if re.sub(r"[\s_-]", "", name.casefold()) == re.sub(r"[\s_-]", "", str(key).casefold()):
                return self[name]
        raise KeyError(key)

    def get(self, key: str, default: Any = None) -> Any:
        try:
            return self[key]
        except KeyError:
            return default


class AppFunction:
    def __init__(self, function: Any, name: str) -> None:
        if not callable(function) or isinstance(function, type):
            raise NoFunction(f"{name} is no function")
        signature = inspect.signature(function)
        self._function = function
        self._optional = {
            one.name: one for one in [*signature.parameters.values()][1:] if one.name in _OPTIONAL
        }
        try:
            signature.bind("", **self._optional)
        except TypeError as error:
            raise NoFunction(f"{name} cannot be called with just the user's message ({error})") from None

    @property
    def takes(self) -> list[str]:
        """Which of history, case and system it has a parameter for."""
        return [*self._optional]

    def answer(self, asked: Mapping[str, Any], run: RunCoroutine) -> dict[str, Any]:
        """Its `text`, `data` and `seconds`, or under `unusable` what it returned in their place."""
        started = clock.seconds()
        return self._answer(asked, run) | {"seconds": clock.seconds() - started}

    def _answer(self, asked: Mapping[str, Any], run: RunCoroutine) -> dict[str, Any]:
        values = {**asked, "case": CaseColumns(asked["case"])}
        taken = {
            name: values[name]
            for name, parameter in self._optional.items()
            # With no system message in the case, the function's own default is used.
            if name != "system" or values[name] or parameter.default is parameter.empty
        }
        returned = self._function(asked["input"], **taken)
        if inspect.isawaitable(returned):
            returned = run(_awaited(returned))
        if isinstance(returned, Mapping) and "text" in returned:
            text, data = returned["text"], {name: one for name, one in returned.items() if name != "text"}
        elif _is_structured(returned):
            whole = _as_json(returned)
            return {"text": whole, "data": whole if whole.startswith("{") else ""}
        else:
            text, data = returned, {}
        if isinstance(text, AsyncIterator):
            text = iter(run(_listed(text)))
        pieces = [*text] if isinstance(text, Iterator) else [text]
        if odd := [type(piece).__name__ for piece in pieces if not isinstance(piece, str)]:
            return {"unusable": f"{odd[0].removesuffix('Type')} in place of text"}
        return {"text": "".join(pieces), "data": _as_json(data) if data else ""}


def load(name: str) -> AppFunction:
    """`name` is MODULE:FUNCTION."""
    module, _, path = name.rpartition(":")
    module = module.removesuffix(".py").replace("/", ".").strip(".")
    try:
        found: Any = import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        raise NoFunction(f"no module {module!r} can be imported from the project") from None
    for part in path.split("."):
        found = getattr(found, part, None)
    if found is None:
        raise NoFunction(f"{module} has no function {path!r}")
    return AppFunction(found, path)


def remedy(app: str, problem: str) -> str:
    how = (
        "write MODULE:FUNCTION, as in bot.main:answer for" if ":" in app else "have it return a function like"
    )
    return f"--app {app}: {problem}; {how} `def answer(message)`"


def crash(error: BaseException, root: str) -> dict[str, Any]:
    """Where in the project at `root` it was raised, and its traceback from the project's first frame on."""
    told = traceback.TracebackException.from_exception(error)
    ours = str(Path(__file__).parents[1])
    own = [
        one
        for one in told.stack
        if one.filename.startswith(root)
        and not one.filename.startswith(ours)
        and "site-packages" not in one.filename
    ]
    del told.stack[: told.stack.index(own[0]) if own else 0]
    place = "".join(f" at {Path(one.filename).name}:{one.lineno}" for one in own[-1:])
    return {"crash": f"{place}: {type(error).__name__}: {error}", "traceback": "".join(told.format())}


def _is_structured(value: Any) -> bool:
    return isinstance(value, Mapping) or dataclasses.is_dataclass(value) or hasattr(value, "model_dump_json")


def _as_json(whole: Any) -> str:
    """The fields of a mapping, a dataclass or a pydantic model. Their values may be any objects."""
    from pydantic_core import to_json

    def public_fields(value: Any) -> Any:
        if hasattr(value, "tolist"):
            return value.tolist()
        fields = value if isinstance(value, Mapping) else getattr(value, "__dict__", {})
        return {name: each for name, each in fields.items() if str(name)[:1] != "_"} or str(value)

    def plain(value: Any) -> Any:
        try:
            return json.loads(to_json(value, by_alias=False, fallback=public_fields, inf_nan_mode="null"))
        except ValueError:  # it holds itself, or bytes
            return ascii(value)

    if dataclasses.is_dataclass(whole):
        whole = {field.name: getattr(whole, field.name) for field in dataclasses.fields(whole)}
    fields = (
        {str(name): plain(one) for name, one in whole.items()} if isinstance(whole, Mapping) else plain(whole)
    )
    return json.dumps(fields, ensure_ascii=False)


async def _awaited(found: Awaitable[Any]) -> Any:
    return await found


async def _listed(pieces: AsyncIterator[Any]) -> list[Any]:
    return [piece async for piece in pieces]

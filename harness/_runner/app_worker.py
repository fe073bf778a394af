"""The process that an application runs in, one case at a time. It talks to the broker in lines of JSON.

With one case to a process, every model call belongs to that case, whichever thread makes it.
"""

import asyncio
import inspect
import itertools
import json
import os
import re
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from importlib import import_module
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from harness._runner.app_hooks import Response, install


class Case(dict[str, Any]):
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


class Broker:
    def __init__(self) -> None:
        # What the application prints or reads must not touch the channel.
        self._in, self._out = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self.cases: SimpleQueue[dict[str, Any]] = SimpleQueue()
        self._pid = os.getpid()
        self._waiting: dict[int, Future[Response]] = {}
        self._ids = itertools.count()
        self._lock = threading.Lock()
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, **message: Any) -> None:
        line = json.dumps(message, default=_plain).encode() + b"\n"
        with self._lock:
            self._out.write(line)
            self._out.flush()

    def divert(self, url: str, headers: Mapping[str, str], body: dict[str, Any]) -> Future[Response]:
        future: Future[Response] = Future()
        future.set_running_or_notify_cancel()  # it is paid for, whether or not the application still waits
        if os.getpid() != self._pid:
            self.send(call=-1, url="", headers={}, body={"library": "a forked process"})
            raise ConnectionError("a model call from a forked process cannot be recorded")
        self._waiting[number := next(self._ids)] = future
        self.send(
            call=number,
            url=url,
            headers={name.lower(): str(value) for name, value in headers.items()},
            body=body,
        )
        return future

    def _listen(self) -> None:
        for message in map(json.loads, self._in):
            if "call" not in message:
                self.cases.put(message)
            elif future := self._waiting.pop(message["call"], None):
                headers = {"content-type": message["type"], "x-should-retry": "false"}  # the broker retries
                future.set_result(Response(message["status"], headers, message["body"].encode()))
        os._exit(0)  # the run is over, also where the application hangs


def _plain(value: Any) -> Any:
    """What an application returns beside its text may be its own objects."""
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if isinstance(value, Mapping):
        return dict(value)
    for method in ("model_dump", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    return (
        {name: each for name, each in vars(value).items() if name[0] != "_"}
        if hasattr(value, "__dict__")
        else str(value)
    )


def _load(name: str) -> Callable[..., Any] | str:
    """The function, or what is wrong with its name."""
    module, _, path = name.rpartition(":")
    module = module.removesuffix(".py").replace("/", ".").strip(".")
    try:
        found: Any = import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        return f"no module {module!r} can be imported from {sys.path[0]}"
    for part in path.split("."):
        found = getattr(found, part, None)
    return found if callable(found) else f"{module} has no function {path!r}"


def _answer(function: Callable[..., Any], asked: dict[str, Any], loop: asyncio.Runner) -> dict[str, Any]:
    message, parameters = asked.pop("input"), list(inspect.signature(function).parameters)[1:]
    asked["case"] = Case(asked["case"])
    if asked["system"] and "system" not in parameters and asked["under_test"]:
        return {
            "unusable": "it has no parameter `system`, so the prompt under test would not reach it; add one"
        }
    taken = {name: asked[name] for name in ("history", "case", "system") if name in parameters}
    if (
        not asked["system"]
        and "system" in taken
        and inspect.signature(function).parameters["system"].default is not inspect.Parameter.empty
    ):
        del taken["system"]  # the application's own default stands
    found = function(message, **taken)
    if inspect.isawaitable(found) or inspect.isasyncgen(found):
        found = loop.run(_awaited(found))
    found = "".join(found) if isinstance(found, Iterator) else found
    found = dict(found) if isinstance(found, Mapping) else {"text": found}
    if not isinstance(text := found.pop("text", None), str):
        return {"unusable": f"its text is {type(text).__name__}; return text, or a dict with `text`"}
    return {"text": text, "data": json.dumps(found, default=_plain, skipkeys=True) if found else ""}


async def _awaited(found: Any) -> Any:
    return "".join([piece async for piece in found]) if hasattr(found, "__aiter__") else await found


def _crash(error: BaseException) -> dict[str, str]:
    frames = [one for one in traceback.extract_tb(error.__traceback__) if one.filename != __file__]
    own = [
        one for one in frames if one.filename.startswith(sys.path[0]) and "site-packages" not in one.filename
    ]
    place = "".join(f" at {Path(one.filename).name}:{one.lineno}" for one in (own or frames)[-1:])
    return {
        "crash": f"{place}: {type(error).__name__}: {error}",
        "traceback": "".join(traceback.format_exception(error)),
    }


def main(name: str) -> None:
    broker = Broker()
    install(broker.divert)
    try:
        function = _load(name)
    except BaseException as error:
        return broker.send(**_crash(error))
    if isinstance(function, str):
        return broker.send(missing=function)
    broker.send(ready=True)
    with asyncio.Runner() as loop:  # one for all cases, since an async client keeps its connections in it
        while True:
            try:
                broker.send(**_answer(function, broker.cases.get(), loop))
            except BaseException as error:
                broker.send(**_crash(error))


if __name__ == "__main__":
    main(sys.argv[1])

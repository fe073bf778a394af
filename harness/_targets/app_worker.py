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
import time
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from harness._targets.app_hooks import Response, install

_OPTIONAL = ("history", "case", "system")
_PATIENCE_S = 0.5  # how long work that a case left running may go on without a model call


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
        self.waiting: dict[int, Future[Response | None]] = {}
        self._ids = itertools.count()
        self._lock = threading.Lock()
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, **message: Any) -> None:
        line = json.dumps(message).encode() + b"\n"
        with self._lock:
            self._out.write(line)
            self._out.flush()

    def divert(self, url: str, headers: Mapping[str, str], body: dict[str, Any]) -> Future[Response | None]:
        future: Future[Response | None] = Future()
        future.set_running_or_notify_cancel()  # it is paid for, whether or not the application still waits
        if os.getpid() != self._pid:
            self.send(call=-1, forked=True)
            raise ConnectionError("a model call from a forked process cannot be recorded")
        self.waiting[number := next(self._ids)] = future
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
            elif future := self.waiting.pop(message["call"], None):
                headers = {"content-type": message["type"], "x-should-retry": "false"}  # the broker retries
                response = Response(message["status"], headers, message["body"].encode())
                future.set_result(response if response.body else None)
        os._exit(0)  # the run is over, also where the application hangs


class Background:
    """The threads, tasks and pool jobs that a case leaves running. Their model calls are that case's too."""

    def __init__(self, broker: Broker, loop: asyncio.Runner) -> None:
        self._broker, self._loop = broker, loop
        self._jobs: set[Future[Any]] = set()
        real: Any = ThreadPoolExecutor.submit

        def submit(*arguments: Any, **options: Any) -> Any:
            self._jobs.add(job := real(*arguments, **options))
            job.add_done_callback(self._jobs.discard)
            return job

        ThreadPoolExecutor.submit = submit  # type: ignore[method-assign]
        self._lasting = self._running()

    def wait(self) -> None:
        last_call = time.monotonic()
        while self._running() - self._lasting and time.monotonic() - last_call < _PATIENCE_S:
            self._loop.run(asyncio.sleep(0.002))
            last_call = time.monotonic() if self._broker.waiting else last_call
        self._lasting = self._running()

    def _running(self) -> set[object]:
        # A pool's threads stay when its jobs are done.
        pooled = sys.modules[ThreadPoolExecutor.__module__]._threads_queues
        threads = (thread for thread in threading.enumerate() if thread not in pooled)
        return {*threads, *self._jobs.copy(), *asyncio.all_tasks(self._loop.get_loop())}


def _as_json(data: dict[str, Any]) -> str:
    """What an application returns beside its text may be its own objects."""
    from pydantic_core import to_json

    def plain(value: Any) -> Any:
        if hasattr(value, "tolist"):
            return value.tolist()
        fields = value if isinstance(value, Mapping) else getattr(value, "__dict__", {})
        return {name: each for name, each in fields.items() if str(name)[:1] != "_"} or str(value)

    def written(value: Any) -> Any:
        try:
            return json.loads(to_json(value, fallback=plain, inf_nan_mode="null"))
        except ValueError:  # it holds itself, or bytes
            return ascii(value)

    return json.dumps({str(name): written(value) for name, value in data.items()})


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
    if not callable(found) or isinstance(found, type):
        return f"{module} has no function {path!r}"
    try:
        inspect.signature(found).bind("", **_optional(found))
    except TypeError as error:
        return f"{path} cannot be called with just the user's message ({error})"
    return found  # type: ignore[no-any-return]


def _optional(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    others = [*inspect.signature(function).parameters.values()][1:]
    return {one.name: one for one in others if one.name in _OPTIONAL}


def _answer(function: Callable[..., Any], asked: dict[str, Any], loop: asyncio.Runner) -> dict[str, Any]:
    asked["case"] = Case(asked["case"])
    taken = {
        name: asked[name]
        for name, parameter in _optional(function).items()
        if name != "system" or asked[name] or parameter.default is parameter.empty  # else its own stands
    }
    found = function(asked["input"], **taken)
    if inspect.isawaitable(found):
        found = loop.run(_awaited(found))
    if isinstance(found, Mapping) and "text" not in found:
        return {"unusable": f"a dict with the keys {', '.join(map(str, found)) or 'none'}"}
    data = dict(found) if isinstance(found, Mapping) else {"text": found}
    text = data.pop("text")
    pieces = (
        loop.run(_listed(text))
        if isinstance(text, AsyncIterator)
        else [*text]
        if isinstance(text, Iterator)
        else [text]
    )
    if odd := [type(piece).__name__ for piece in pieces if not isinstance(piece, str)]:
        return {"unusable": f"{odd[0].removesuffix('Type')} in place of text"}
    return {"text": "".join(pieces), "data": _as_json(data) if data else ""}


async def _awaited(found: Awaitable[Any]) -> Any:
    return await found


async def _listed(pieces: AsyncIterator[Any]) -> list[Any]:
    return [piece async for piece in pieces]


def _crash(error: BaseException) -> dict[str, str]:
    told = traceback.TracebackException.from_exception(error)
    own = [one for one in told.stack if one.filename.startswith(sys.path[0]) and one.filename != __file__]
    own = [one for one in own if "site-packages" not in one.filename]
    del told.stack[: told.stack.index(own[0]) if own else 0]  # how it was called is of no interest
    place = "".join(f" at {Path(one.filename).name}:{one.lineno}" for one in own[-1:])
    return {"crash": f"{place}: {type(error).__name__}: {error}", "traceback": "".join(told.format())}


def main(name: str, root: str, *paths: str) -> None:
    sys.path[:] = dict.fromkeys([root, *paths, *sys.path, str(Path(root, "src"))])
    del sys.argv[1:]  # an application may read its arguments as it is imported
    broker = Broker()
    install(broker.divert)
    with asyncio.Runner() as loop:  # one for all cases, since an async client keeps its connections in it
        background = Background(broker, loop)
        try:
            function = _load(name)
        except BaseException as error:
            return broker.send(**_crash(error))
        if isinstance(function, str):
            return broker.send(missing=function)
        said: dict[str, Any] = {"takes": [*_optional(function)]}
        while True:
            background.wait()
            broker.send(**said)
            try:
                said = _answer(function, broker.cases.get(), loop)
            except BaseException as error:
                said = _crash(error)


if __name__ == "__main__":
    main(*sys.argv[1:])

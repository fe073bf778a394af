"""The process that an application runs in, one case at a time. It talks to the broker in lines of JSON.

With one case to a process, every model call belongs to that case, whichever thread makes it.
"""

import asyncio
import itertools
import json
import os
import sys
import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from harness._targets import app_function
from harness._targets.app_hooks import Response, install

_PATIENCE_S = 0.5  # how long work that a case left running may go on without a model call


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


def main(name: str, root: str, *paths: str) -> None:
    sys.path[:] = dict.fromkeys([root, *paths, *sys.path, str(Path(root, "src"))])
    del sys.argv[1:]  # an application may read its arguments as it is imported
    broker = Broker()
    install(broker.divert)
    with asyncio.Runner() as loop:  # one for all cases, since an async client keeps its connections in it
        background = Background(broker, loop)
        try:
            function = app_function.load(name)
        except app_function.NoFunction as error:
            return broker.send(missing=str(error))
        except BaseException as error:
            return broker.send(**app_function.crash(error, root))
        said: dict[str, Any] = {"takes": function.takes}
        while True:
            background.wait()
            broker.send(**said)
            try:
                said = function.answer(broker.cases.get(), loop.run)
            except BaseException as error:
                said = app_function.crash(error, root)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""The process that an application runs in, one case at a time. It gets them as lines of JSON.

With one case to a process, every model call belongs to that case, whichever thread makes it.
"""

import asyncio
import json
import os
import sys
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from harness._targets import app_function
from harness._targets.app_hooks import ADDRESS_VARIABLE, waits_for_broker, watching

_PATIENCE_S = 0.5  # how long work that a case left running may go on without a model call


class Channel:
    def __init__(self) -> None:
        # What the application prints or reads must not touch the channel.
        self._in, self._out = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self.cases: SimpleQueue[dict[str, Any]] = SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, **message: Any) -> None:
        self._out.write(json.dumps(message).encode() + b"\n")
        self._out.flush()

    def _listen(self) -> None:
        for line in self._in:
            self.cases.put(json.loads(line))
        os._exit(0)  # the run is over, also where the application hangs


class Background:
    """The threads, tasks and pool jobs that a case leaves running. Their model calls are that case's too."""

    def __init__(self, loop: asyncio.Runner) -> None:
        self._loop = loop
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
            last_call = time.monotonic() if waits_for_broker() else last_call
        self._lasting = self._running()

    def _running(self) -> set[object]:
        # A pool's threads stay when its jobs are done.
        pooled = sys.modules[ThreadPoolExecutor.__module__]._threads_queues
        threads = (thread for thread in threading.enumerate() if thread not in pooled)
        return {*threads, *self._jobs.copy(), *asyncio.all_tasks(self._loop.get_loop())}


def main(name: str, root: str, *paths: str) -> None:
    sys.path[:] = dict.fromkeys([root, *paths, *sys.path, str(Path(root, "src"))])
    del sys.argv[1:]  # an application may read its arguments as it is imported
    channel = Channel()
    # One loop for all cases, since an async client keeps its connections in it.
    with watching(os.environ[ADDRESS_VARIABLE]), asyncio.Runner() as loop:
        background = Background(loop)
        try:
            function = app_function.load(name)
        except app_function.NoFunction as error:
            return channel.send(missing=str(error))
        except BaseException as error:
            return channel.send(**app_function.crash(error, root))
        said: dict[str, Any] = {"takes": function.takes}
        while True:
            background.wait()
            channel.send(**said)
            try:
                said = function.answer(channel.cases.get(), loop.run)
            except BaseException as error:
                said = app_function.crash(error, root)


if __name__ == "__main__":
    main(*sys.argv[1:])

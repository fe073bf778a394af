"""The process that an application runs in, one case at a time. It gets them as lines of JSON.

With one case to a process, every model call belongs to that case, whichever thread makes it.
"""

import asyncio
import json
import os
import signal
import sys
import threading
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from harness._targets import user_function
from harness._targets.app_background import background_work
from harness._targets.app_hooks import ADDRESS_VARIABLE, watching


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
        # The run is over, perhaps by kill -9. The application may hang, and may have started processes.
        if sys.platform != "win32":
            os.killpg(0, signal.SIGKILL)
        os._exit(0)


def main(name: str, root: str, *paths: str) -> None:
    sys.path[:] = dict.fromkeys([root, *paths, *sys.path, str(Path(root, "src"))])
    del sys.argv[1:]  # an application may read its arguments as it is imported
    channel = Channel()
    # One loop for all cases, since an async client keeps its connections in it.
    with watching(os.environ[ADDRESS_VARIABLE]), asyncio.Runner() as loop:
        try:
            with background_work(loop.run, loop.get_loop()):
                function = user_function.load(name)
        except user_function.NoFunction as error:
            return channel.send(missing=str(error))
        except BaseException as error:
            return channel.send(**user_function.crash(error, root))
        channel.send(takes=function.takes)
        while True:
            asked = channel.cases.get()
            with background_work(loop.run, loop.get_loop()):
                try:
                    said = function.answer(asked, loop.run)
                except BaseException as error:
                    said = user_function.crash(error, root)
            channel.send(**said)


if __name__ == "__main__":
    main(*sys.argv[1:])

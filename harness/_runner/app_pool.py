"""Starts an application's processes, passes their model calls on, and ends one that hangs."""

import asyncio
import json
import os
import re
import signal
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from pathlib import Path

from harness._core.errors import AppCrashed, NoReply, UsageError
from harness._core.text import encodable
from harness._core.types import Json
from harness._models.secrets import hide_in_reply, spellings

# Answers one model call of the application with its status, content type and body.
OnCall = Callable[[Json], Awaitable[tuple[int, str, str]]]
_SECRET_NAME = r"(?i)key|token|secret|password"
_SHORTEST_START_S = 60  # importing a framework can take longer than a short --deadline


class AppPool:
    def __init__(
        self, target: str, root: Path, environ: Mapping[str, str], most: int, deadline: float
    ) -> None:
        self.target, self.root, self.environ, self.deadline = target, root, environ, deadline
        self.secrets = set(
            spellings(value for name, value in environ.items() if re.search(_SECRET_NAME, name))
        )
        self.at_start: Callable[[], OnCall] | None = None  # for the calls that it makes as it is imported
        self._slots = asyncio.Semaphore(most)
        self._starting = asyncio.Semaphore(max(os.cpu_count() or 2, 2))
        self._idle: list[_Worker] = []
        self._all: set[_Worker] = set()
        self._changed = asyncio.Event()
        self._broken: Exception | None = None
        self._starts: set[asyncio.Task[None]] = set()
        self._waiting = 0

    async def check(self) -> None:
        """Start the first process, so that a wrong name is refused before anything is spent."""
        await self._start()
        if isinstance(self._broken, UsageError):
            raise self._broken

    async def ask(self, asked: Json, on_call: OnCall, halted: Callable[[], str | None]) -> Json:
        async with self._slots:
            worker = await self._take(halted)
            try:
                said = await worker.run(asked, on_call, self.deadline)
            except NoReply:
                self._all.discard(worker)
                await worker.end()
                raise
            self._release(worker)
        if "text" not in said:
            raise self._error(said, worker)
        return {name: self._hide(value) for name, value in said.items()}

    async def close(self) -> None:
        self._broken = self._broken or NoReply("the run was stopped")
        self._changed.set()
        await asyncio.gather(*(worker.end() for worker in list(self._all)))

    async def _take(self, halted: Callable[[], str | None]) -> "_Worker":
        self._waiting += 1
        try:
            while not self._idle:
                if self._broken:
                    raise self._broken
                self._changed.clear()
                # Quick cases, as in a replay, are done before another process would have started.
                try:
                    await asyncio.wait_for(self._changed.wait(), 0.05 if self._all else 0)
                except TimeoutError:
                    if len(self._starts) < self._waiting and not halted():
                        self._starts.add(task := asyncio.create_task(self._start()))
                        task.add_done_callback(self._starts.discard)
                    await asyncio.sleep(0 if self._all else 0.05)
                if reason := halted():
                    raise NoReply(reason)
            return self._idle.pop()
        finally:
            self._waiting -= 1

    def _release(self, worker: "_Worker") -> None:
        self._idle.append(worker)
        self._changed.set()

    async def _start(self) -> None:
        async with self._starting:
            if self._broken or (self._all and not self._waiting):
                return None
            assert self.at_start
            self._all.add(worker := _Worker(self.target))
            try:
                await worker.start(self.root, self.environ)
                said = await worker.run(None, self.at_start(), max(self.deadline, _SHORTEST_START_S))
                if "ready" not in said:
                    raise self._error(said, worker)
            except (NoReply, UsageError) as error:
                self._all.discard(worker)
                await worker.end()
                # An application that holds a lock or a port can start only once, and one process will do.
                self._broken = self._broken or (None if self._all else error)
                await asyncio.sleep(1 if self._all else 0)
                return self._changed.set()
        return self._release(worker)

    def _error(self, said: Json, worker: "_Worker") -> Exception:
        if "missing" in said:
            return UsageError(
                f"--app {self.target}: {said['missing']}; write MODULE:FUNCTION, as in bot.main:answer"
            )
        if "unusable" in said:
            return NoReply(f"{self.target}: {said['unusable']}")
        printed = f"\nIt printed:\n{text}" if (text := worker.printed()) else ""
        return AppCrashed(
            self._hide(f"{self.target} raised{said['crash']}"), self._hide(said["traceback"] + printed)
        )

    def _hide(self, text: str) -> str:
        return encodable(hide_in_reply(text, tuple(self.secrets)))


class _Worker:
    def __init__(self, target: str) -> None:
        self._target = target
        self._process: asyncio.subprocess.Process | None = None
        self._output = tempfile.TemporaryFile()  # noqa: SIM115 (closed in `end`)
        self._printed_from = 0

    async def start(self, root: Path, environ: Mapping[str, str]) -> None:
        pipe = asyncio.subprocess.PIPE
        self._process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "harness._runner.app_worker", self._target),
            stdin=pipe,
            stdout=pipe,
            stderr=self._output,
            cwd=root,
            env=environ,
            limit=2**28,
            start_new_session=True,  # Ctrl-C is for the run, which ends its processes itself
        )

    async def run(self, asked: Json | None, on_call: OnCall, deadline: float) -> Json:
        """The application's result. Time spent waiting for a model does not count towards the deadline."""
        assert self._process
        assert self._process.stdout
        self._printed_from = os.fstat(self._output.fileno()).st_size
        if asked:
            self._send(asked)
        calls: set[asyncio.Task[None]] = set()
        reading = asyncio.ensure_future(self._process.stdout.readline())
        try:
            while True:
                started, own_time = time.monotonic(), not calls
                done, _ = await asyncio.wait(
                    {reading, *calls},
                    timeout=max(deadline, 0) if own_time else None,
                    return_when="FIRST_COMPLETED",
                )
                deadline -= (time.monotonic() - started) * own_time
                calls = {call for call in calls if not call.done() or call.result()}
                if not done or deadline < 0:
                    raise NoReply(
                        f"{self._target} was ended, having given no answer in time; "
                        "mend it, or raise --deadline"
                    )
                if reading not in done:
                    continue
                if not (line := reading.result()):
                    raise NoReply(
                        f"{self._target} ended its process, with the status {await self._process.wait()}"
                    )
                if "call" not in (said := json.loads(line)):
                    return dict(said)
                calls.add(asyncio.create_task(self._pass_on(said, on_call)))
                reading = asyncio.ensure_future(self._process.stdout.readline())
        finally:
            reading.cancel()
            await asyncio.gather(*calls)  # they are paid for, so they are recorded and count for this case

    async def _pass_on(self, call: Json, on_call: OnCall) -> None:
        status, kind, body = await on_call(call)
        self._send({"call": call["call"], "status": status, "type": kind, "body": body})

    def _send(self, message: Json) -> None:
        if self._process and self._process.stdin and not self._process.stdin.is_closing():
            self._process.stdin.write(json.dumps(message).encode() + b"\n")

    def printed(self) -> str:
        end = os.fstat(self._output.fileno()).st_size
        self._output.seek(max(self._printed_from, end - 4000))
        return self._output.read().decode(errors="replace")

    async def end(self) -> None:
        if self._process and self._process.returncode is None:
            with suppress(ProcessLookupError):
                if sys.platform == "win32":
                    self._process.kill()
                else:
                    os.killpg(self._process.pid, signal.SIGKILL)
            await self._process.wait()
        if self._process and self._process.stdin:
            self._process.stdin.close()
        self._output.close()

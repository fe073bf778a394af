"""Starts an application's processes, gives them cases, and ends one that hangs."""

import asyncio
import json
import os
import re
import signal
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path

import psutil

from harness._core.conversation import Conversation
from harness._core.errors import AppCrashed, NoReply, UsageError
from harness._core.secrets import hide, hide_in_message
from harness._core.text import encodable
from harness._core.types import Json
from harness._targets.app_calls import AppCalls, Line
from harness._targets.app_hooks import ADDRESS_VARIABLE
from harness._targets.case_calls import CaseCalls
from harness._targets.user_function import remedy

Ask = Callable[[Json, CaseCalls], Awaitable[Json]]
_SHORTEST_START_S = 60  # importing a framework can take longer than a short --deadline
# Errors that come of sharing a database, a file or a port.
_SHARING = r"(?i)\block|busy|in use|already|exists|unique|conflict|concurren|another process|temporarily"
_OWN_CGROUPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


class AppPool:
    """The calls that the application makes as it is imported count for `start`."""

    def __init__(
        self,
        target: str,
        root: Path,
        environ: Mapping[str, str],
        most: int,
        deadline: float,
        calls: AppCalls,
        start: Conversation,
    ) -> None:
        self.target, self.root, self.environ, self.deadline = target, root, environ, deadline
        self.takes: list[str] = []  # of history, case and system
        self._calls, self._at_start = calls, start
        self._slots = asyncio.Semaphore(most)
        self._starting = asyncio.Semaphore(max(os.cpu_count() or 2, 2))
        self._idle: list[_Worker] = []
        self._all: set[_Worker] = set()
        self._changed = asyncio.Event()
        self._broken: Exception | None = None
        self._starts: set[asyncio.Task[None]] = set()
        self._waiting = 0
        self._has_answered = False
        self._memory = 0  # the most that one process was seen to take, with its children
        self._next_look = 0.0

    async def check(self) -> None:
        """Start the first process, so that a wrong name is refused before anything is spent."""
        await self._start()
        if isinstance(self._broken, UsageError):
            raise self._broken

    @asynccontextmanager
    async def process(self, halted: Callable[[], str | None]) -> AsyncIterator[Ask]:
        """One for all the turns of a conversation, since an application may keep them in memory."""
        async with self._slots:
            worker = await self._take(halted)
            try:
                yield partial(self._ask, worker)
            finally:
                if worker.ended:
                    self._all.discard(worker)
                else:
                    self._release(worker)

    async def _ask(self, worker: "_Worker", asked: Json, case: CaseCalls) -> Json:
        said = await worker.run(asked, case, self.deadline)
        self._has_answered = True
        if "text" not in said:
            said["printed"] = worker.printed()
        if "crash" in said and len(self._all) > 1 and re.search(_SHARING, said["crash"]):
            said["crash"] += "; several of its processes ran at once, so try --concurrency 1"
        return said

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
                    if len(self._starts) < self._waiting and not halted() and self._has_room():
                        self._starts.add(task := asyncio.create_task(self._start()))
                        task.add_done_callback(self._starts.discard)
                    await asyncio.sleep(0 if self._all else 0.05)
                if reason := halted():
                    raise NoReply(reason)
            return self._idle.pop()
        finally:
            self._waiting -= 1

    def _has_room(self) -> bool:
        """Whether one more process fits, judging by those that have worked on a case."""
        if not self._all:
            return not self._starts
        # An application may load a model on its first case, and has done so by its first call.
        if not (self._has_answered or any(one.is_calling for one in self._all)):
            return False
        if time.monotonic() >= self._next_look:
            self._memory = max(self._memory, *(one.memory() for one in self._all))
            self._next_look = time.monotonic() + 0.5
        processes = sum(one.has_started for one in self._all) + len(self._starts)
        taken = processes * self._memory
        if all(
            taken + self._memory <= min(total / 4, (free + taken) / 2) for total, free in _memory_limits()
        ):
            return True
        self._calls.notes["memory"] = (
            f"{self.target} takes {self._memory / 2**20:,.0f} MB in each process, so it ran in no more "
            f"than {max(processes, 1)} at once"
        )
        return False

    def _release(self, worker: "_Worker") -> None:
        self._idle.append(worker)
        self._changed.set()

    async def _start(self) -> None:
        line = await self._calls.open_line()
        async with self._starting:
            if self._broken or (self._all and not self._waiting):
                return None
            self._all.add(worker := _Worker(line))
            try:
                await worker.start(self.target, self.root, self.environ)
                case = CaseCalls(self._at_start)
                said = await worker.run(None, case, max(self.deadline, _SHORTEST_START_S))
                await case.finish()
                if "takes" not in said:
                    raise failure_of(self.target, said | {"printed": worker.printed()})
                self.takes, worker.has_started = said["takes"], True
            except (NoReply, UsageError) as error:
                self._all.discard(worker)
                await worker.end()
                # An application that holds a lock or a port can start only once, and one process will do.
                self._broken = self._broken or (None if self._all else error)
                await asyncio.sleep(1 if self._all else 0)
                return self._changed.set()
        return self._release(worker)


def _memory_limits() -> Iterator[tuple[int, int]]:
    """The total and the free bytes of the machine, and of each cgroup around us, such as a container's."""
    machine = psutil.virtual_memory()
    yield machine.total, machine.available
    groups = _OWN_CGROUPS.read_text() if _OWN_CGROUPS.exists() else ""
    for version_1, own in re.findall(r"(?m)^\d+:(memory|):/(.*)", groups):
        limit, used = ("memory.limit_in_bytes", "total_rss") if version_1 else ("memory.max", "anon")
        for group in (Path(own), *Path(own).parents):
            with suppress(OSError, ValueError, KeyError):  # a container hides the group, or it has no limit
                folder = _CGROUPS / version_1 / group
                total = int((folder / limit).read_text())
                # Not its whole usage, which counts cached files.
                stat = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield total, total - int(stat[used])


def failure_of(app: str, said: Json) -> Exception:
    """`said` is from `user_function`, with what the process `printed` or how it `ended`, if that is known."""
    if "missing" in said:
        return UsageError(remedy(app, said["missing"]))
    if "unusable" in said:
        return NoReply(f"{app} returned {said['unusable']}; return text, or a dict with `text`")
    cause = f"{app} {said.get('ended') or 'raised' + said['crash']}"
    details = said.get("traceback", "") + (f"\nIt printed:\n{text}" if (text := said.get("printed")) else "")
    # A traceback also quotes keys that stand in the code, and addresses with passwords.
    cause, details = (
        "\n".join(hide_in_message(line, ()) for line in encodable(hide(text)).splitlines())
        for text in (cause, details)
    )
    return AppCrashed(cause, details) if details else NoReply(cause)


def kill_with_children(process: asyncio.subprocess.Process) -> None:
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)


class _Worker:
    def __init__(self, line: Line) -> None:
        self.has_started = self.ended = False
        self._line = line
        self._process: asyncio.subprocess.Process | None = None
        self._output = tempfile.TemporaryFile()  # noqa: SIM115 (closed in `end`)
        self._printed_from, self._last_printed = 0, ""

    @property
    def is_calling(self) -> bool:
        """Whether its case has waited for a model."""
        return bool(
            self.has_started
            and self._line.case
            and self._line.case.conversation.turns
            and self._line.case.waited_s
        )

    def memory(self) -> int:
        total = 0
        with suppress(psutil.Error):
            parent = psutil.Process(self._process.pid) if self._process else None
            for process in (parent, *parent.children(recursive=True)) if parent else ():
                total += process.memory_info().rss
        return total

    async def start(self, target: str, root: Path, environ: Mapping[str, str]) -> None:
        pipe = asyncio.subprocess.PIPE
        self._process = await asyncio.create_subprocess_exec(
            # With pytest's import path, so that whatever a test can import is found.
            *(sys.executable, "-u", "-m", "harness._targets.app_worker", target, str(root), *sys.path),
            stdin=pipe,
            stdout=pipe,
            stderr=self._output,
            cwd=root,
            env={**environ, ADDRESS_VARIABLE: self._line.address},
            limit=2**28,
            start_new_session=True,  # Ctrl-C is for the run, which ends its processes itself
        )
        if self.ended:  # the run stopped meanwhile
            self._process.kill()

    async def run(self, asked: Json | None, case: CaseCalls, deadline: float) -> Json:
        """What the application gave, or how it failed."""
        if self.ended:
            raise NoReply("the run was stopped")
        self._printed_from, self._line.case = os.fstat(self._output.fileno()).st_size, case
        if asked:
            self._send(asked)
        said = await self._listen(case, deadline)
        if "ended" in said:
            await self.end()
        return said

    async def _listen(self, case: CaseCalls, deadline: float) -> Json:
        assert self._process
        assert self._process.stdout
        reading = asyncio.ensure_future(self._process.stdout.readline())
        watching = asyncio.create_task(self._end_orphans())
        in_time = await case.in_time(reading, deadline)
        watching.cancel()
        if not in_time:
            return {"ended": "was ended, having given no answer in time; mend it, or raise --deadline"}
        if not (line := reading.result()):
            return {"ended": f"ended its process, with the status {await self._process.wait()}"}
        return dict(json.loads(line))

    async def _end_orphans(self) -> None:
        """A process that it forked holds its pipe open, so its own end would look like a hang."""
        assert self._process
        while self._process.returncode is None:
            await asyncio.sleep(0.1)
        kill_with_children(self._process)

    def _send(self, message: Json) -> None:
        if self._process and self._process.stdin and not self._process.stdin.is_closing():
            self._process.stdin.write(json.dumps(message).encode() + b"\n")

    def printed(self) -> str:
        if not self._output.closed:
            end = os.fstat(self._output.fileno()).st_size
            self._output.seek(max(self._printed_from, end - 4000))
            self._last_printed = self._output.read().decode(errors="replace")
        return self._last_printed

    async def end(self) -> None:
        was_ended, self.ended = self.ended, True
        if self._process and self._process.stdin and not was_ended:
            kill_with_children(self._process)
            await self._process.wait()
            self._process.stdin.close()
        self.printed()
        self._output.close()

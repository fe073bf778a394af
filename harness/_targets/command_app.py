"""A program in any language as a target. It runs once for each turn, and calls models through the broker."""

import asyncio
import json
import os
import shlex
import shutil
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import cached_property
from pathlib import Path

from harness._broker.broker import Broker
from harness._core.conversation import Answer, Conversation
from harness._core.errors import AppCrashed, NoReply, UsageError
from harness._core.text import one_line
from harness._core.types import Json, Message, Model
from harness._core.yaml_file import YamlMapping
from harness._protocols.wire import load
from harness._targets.app import App
from harness._targets.app_calls import Line
from harness._targets.app_hooks import child_environ
from harness._targets.app_pool import kill_with_children
from harness._targets.app_proxy import proxy_environ
from harness._targets.case_calls import CaseCalls
from harness._targets.target import Fetch, Respond


def _command(entry: YamlMapping) -> list[str]:
    words = entry.value("command")
    with suppress(ValueError):
        words = shlex.split(words) if isinstance(words, str) else words
    if not (isinstance(words, list) and words and all(isinstance(one, str | int | float) for one in words)):
        raise entry.error("command", "'command' must list a program and its arguments, as in [node, bot.mjs]")
    return [*map(str, words)]


@asynccontextmanager
async def _ending_with_us(process: asyncio.subprocess.Process) -> AsyncIterator[None]:
    """Ends it and its children on leaving, and after kill -9 too, which closes the shell's input."""
    shell = None
    try:
        if sys.platform != "win32":
            shell = await asyncio.create_subprocess_shell(
                f"read _; kill -9 -{process.pid}", asyncio.subprocess.PIPE, start_new_session=True
            )
        yield
    finally:
        kill_with_children(process)
        if shell:
            shell.kill()
            await shell.communicate()


class CommandApp(App):
    def __init__(
        self, name: str, broker: Broker, app: str, app_model: Model | None, entry: YamlMapping
    ) -> None:
        super().__init__(name, broker, app, app_model)
        self._command, self._project = _command(entry.fields(("command",))), broker.settings.project
        self._slots = asyncio.Semaphore(broker.settings.concurrency or 16)
        self._running: set[asyncio.subprocess.Process] = set()

    @cached_property
    def _program(self) -> str:
        program = self._command[0]
        path = self._project.root / program if Path(program).name != program else program
        if not (found := shutil.which(path, path=self._project.environ.get("PATH"))):
            raise UsageError(
                f"the app {self.app} cannot run {program!r}; install it, or correct its `command`"
            )
        return str(found)

    async def start(self) -> None:
        assert self._program

    @asynccontextmanager
    async def open(self, conversation: Conversation, fetch: Fetch) -> AsyncIterator[Respond]:
        async def respond(messages: tuple[Message, ...]) -> Answer:
            case.next_turn()
            try:
                values = self.values(conversation, messages, ("history", "case", "system"))
                started = time.perf_counter()
                said = self._read(await self._run(values, line, case))
                return self.calls.answer(case, messages, {**said, "seconds": time.perf_counter() - started})
            except NoReply as error:
                raise error.after([*case.replies]) from None

        async with self._slots:
            line = await self.calls.open_line()
            line.case = case = CaseCalls(conversation)
            try:
                yield respond
            finally:
                self.calls.close_line(line)

    async def close(self) -> None:
        for process in self._running:
            kill_with_children(process)
        await super().close()

    async def _run(self, values: Json, line: Line, case: CaseCalls) -> str:
        if self.broker.halted:
            raise NoReply(self.broker.halted)
        with ExitStack() as files:  # a helper that it leaves running would hold a pipe open
            given, out, err = (files.enter_context(tempfile.TemporaryFile()) for _ in range(3))
            given.write(json.dumps(values).encode() + b"\n")
            given.seek(0)
            try:
                process = await asyncio.create_subprocess_exec(
                    *(self._program, *self._command[1:]),
                    stdin=given,
                    stdout=out,
                    stderr=err,
                    cwd=self._project.root,
                    env=self._environ(line.address),
                    start_new_session=True,
                )
            except OSError as error:
                raise NoReply(
                    f"{self.app} cannot be started ({error.strerror}); check its `command`"
                ) from None
            self._running.add(process)
            async with _ending_with_us(process):
                deadline = self.broker.settings.deadline
                in_time = await case.in_time(asyncio.ensure_future(process.wait()), deadline)
            self._running.discard(process)
            status = await process.wait()
            await case.finish()
            out.seek(0)
            err.seek(max(os.fstat(err.fileno()).st_size - 4000, 0))
            printed, complaint = (file.read().decode("utf-8-sig", errors="replace") for file in (out, err))
        if in_time and not status and printed:
            return printed
        if self.broker.halted:
            raise NoReply(self.broker.halted)
        cause = f"ended with the status {status}" if status else "printed no reply"
        cause = (
            cause if in_time else "was ended, having given no answer in time; mend it, or raise --deadline"
        )
        raise AppCrashed(f"{self.app} {cause}", complaint) if complaint else NoReply(f"{self.app} {cause}")

    def _environ(self, address: str) -> dict[str, str]:
        environ = self.environ() | proxy_environ(address)
        direct = ",".join(filter(None, ["127.0.0.1", environ.get("no_proxy") or environ.get("NO_PROXY")]))
        environ |= {"no_proxy": direct, "NO_PROXY": direct}
        return environ | child_environ(
            address, environ, None if self.live else self.broker.settings.allow_hosts
        )

    def _read(self, printed: str) -> dict[str, str]:
        text = printed.removesuffix("\n").removesuffix("\r")
        if not isinstance(reply := load(text), dict):
            return {"text": text, "data": ""}
        text = reply.pop("text", text)
        if not isinstance(text, str):
            raise NoReply(
                f"{self.app} printed {one_line(json.dumps(text), 60)} as its `text`; print a string there"
            )
        return {"text": text, "data": json.dumps(reply, ensure_ascii=False) if reply else ""}

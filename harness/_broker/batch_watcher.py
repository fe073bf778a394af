"""Follows one batch job to its end and reads its results. It may have been sent by an earlier run."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from datetime import datetime
from functools import partial
from typing import TypeVar

from harness._broker.batch_journal import Job, Journal
from harness._broker.caller import retry_delay
from harness._core.errors import Fault, NoReply
from harness._core.text import one_line
from harness._core.types import Completion
from harness._protocols.batch_api import BatchApi, NotFound, Status

T = TypeVar("T")
LISTED_WITHIN_S = 10.0  # how long a provider may take to list a job that it has taken
_FIRST_POLL_S, _LONGEST_POLL_S = 0.25, 60.0
_SAY_EVERY_S, _SAY_CHANGES_S = 300.0, 10.0
_KEPT_S = 29 * 24 * 3600  # how long providers keep results


class Watcher:
    """`take` gets each line's key, and its reply or fault. Lines that it never gets were not billed."""

    def __init__(
        self,
        job: Job,
        api: BatchApi,
        journal: Journal,
        say: Callable[[str], None],
        take: Callable[[str, Completion | Fault], None],
    ) -> None:
        self.job, self.api, self.journal, self.say, self.take = job, api, journal, say, take
        self.model = journal.wanted[job]
        self._unread = dict(job.lines)
        self._sent = datetime.fromisoformat(job.sent).timestamp()
        self._started = time.monotonic()

    async def collect(self) -> Fault | None:
        """Gives the job's own failure, if it had one. Raises NoReply where the job's fate is unknown."""
        job, name = self.job, self.model.name
        try:
            return (await self._follow(job.id))[1] if job.id else await self._search()
        except NotFound as fault:
            if time.time() - self._sent > _KEPT_S:
                return None
            raise NoReply(
                f"{name}: cannot find the batch job of {job.sent[:10]}, as {fault}; "
                f"use the key that sent it, or delete {self.journal.path(job)} to pay for it again"
            ) from None
        except Fault as fault:
            raise NoReply(
                f"{name}: {fault}; the batch job is kept, and the same command collects it"
            ) from None

    async def _search(self) -> Fault | None:
        """The job was being sent when its run was stopped or the connection broke."""
        self.say(f"Looking whether the provider took the last batch job for {self.model.name}")
        job, tried = self.job, set()
        while True:
            is_last = time.monotonic() - self._started >= LISTED_WITHIN_S
            for id_ in await self._retry(partial(self.api.find, job.file, job.size, self._sent)):
                if id_ not in tried:
                    tried.add(id_)
                    is_ours, failure = await self._follow(id_)
                    if is_ours:
                        return failure
            if is_last:
                return None
            await asyncio.sleep(LISTED_WITHIN_S / 5)

    async def _follow(self, id_: str) -> tuple[bool, Fault | None]:
        said, said_at = "", -_SAY_EVERY_S
        while not (status := await self._retry(partial(self.api.status, id_))).ended:
            now, news = time.monotonic() - self._started, self._describe(status)
            if now - said_at >= (_SAY_EVERY_S if news == said else _SAY_CHANGES_S):
                minutes = (time.time() - self._sent) // 60
                self.say(news + (f", after {minutes:,.0f} min" if minutes > 0 else ""))
                said, said_at = news, now
            await asyncio.sleep(self._pause())
        self.say(self._describe(status))
        return await self._retry(partial(self._read, status)), status.failure

    async def _read(self, status: Status) -> bool:
        """Says whether the results are this job's."""
        async with aclosing(self.api.results(status)) as results:
            async for custom_id, result in results:
                key, _, token = custom_id.partition("-")
                if token != self.job.token and not self.job.id:
                    return False
                if token == self.job.token and (line := self._unread.pop(key, None)):
                    try:
                        reply: Completion | Fault | None = self.api.reply(line.request(self.model), result)
                    except Fault as fault:
                        reply = fault
                    if reply:
                        self.take(key, reply)
        return bool(self.job.file) or len(self._unread) < len(self.job.lines)

    async def _retry(self, work: Callable[[], Awaitable[T]]) -> T:
        tries = 0
        while True:
            try:
                return await work()
            except Fault as fault:
                tries += 1
                delay = retry_delay(fault, tries)
                if delay is None or tries > self.journal.settings.retries:
                    raise
                await asyncio.sleep(max(delay, self._pause()))

    def _pause(self) -> float:
        return min(max((time.monotonic() - self._started) / 10, _FIRST_POLL_S), _LONGEST_POLL_S)

    def _describe(self, status: Status) -> str:
        done = f"{status.done:,} of {self.job.size:,} done"
        return one_line(
            f"Batch job {status.id} for {self.model.name}: {status.state.replace('_', ' ')}, {done}"
        )

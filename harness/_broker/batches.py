"""--batch: gathers the waiting requests into a round of jobs, within the cap, and records the replies."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterator
from contextlib import aclosing, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import TypeVar

from harness._broker.access import api_key
from harness._broker.batch_journal import Job, JobLine, Journal
from harness._broker.caller import Caller, retry_delay
from harness._broker.reply_cache import ReplyCache
from harness._broker.truncation import TruncationDetector
from harness._broker.worst_cost import worst_cost_of
from harness._core.errors import Fault, NoReply, UsageError
from harness._core.text import dollars, one_line, plural
from harness._core.types import Completion, Model, Request
from harness._protocols.batch_api import BatchApi, NotFound, Status, batch_api
from harness._protocols.prices import priced, prices_for
from harness._protocols.protocols import Protocol, protocol_of

T = TypeVar("T")
_QUIET_S = 0.05  # a round is whole once no request has joined it for this long
LISTED_WITHIN_S = 10.0  # how long a provider may take to list a job that it has taken
_FIRST_POLL_S, _LONGEST_POLL_S = 0.25, 60.0
_SAY_EVERY_S, _SAY_CHANGES_S = 300.0, 10.0
_KEPT_S = 29 * 24 * 3600  # how long providers keep results
Failures = dict[str, Fault]  # by key


@dataclass(eq=False)
class _Queued:
    key: str
    request: Request
    case: str
    tries: int
    job: "asyncio.Future[Awaitable[Failures]]"  # set once it is sent
    reserved: float = 0.0


class Batches:
    def __init__(
        self,
        cache: ReplyCache,
        caller: Caller,
        keep: Callable[[str, Request, str, Completion], None],
        say: Callable[[str], None],
    ) -> None:
        self.cache, self.caller, self.keep, self.say = cache, caller, keep, say
        self.journal, self.budget, self.settings = cache.journal, caller.budget, cache.settings
        self.waiting = 0  # requests in jobs
        self._no_batch_api = ""
        self._queue: list[_Queued] = []
        self._collecting: dict[Job, asyncio.Task[Failures]] = {}
        self._sender: asyncio.Task[None] | None = None
        self._queue_limits: dict[str, int] = {}  # by model: the most requests that its provider will queue

    @property
    def refusal(self) -> str:
        """Why --batch cannot be used, if that showed before anything was paid for."""
        return "" if self._collecting else self._no_batch_api

    async def fetch(self, key: str, request: Request, case: str) -> None:
        """Raises NoReply. Without --batch it only takes what an earlier job holds, which may be nothing."""
        if job := self.journal.holding(key, request.model):
            await self._collect(job)
        tries = 0
        while self.settings.batch and key not in self.cache.replies:
            queued = _Queued(key, request, case, tries, asyncio.get_running_loop().create_future())
            self._queue.append(queued)
            if not self._sender or self._sender.done():
                self._sender = asyncio.create_task(self._send_rounds())
            limit = self._queue_limits.get(request.model.name)
            try:
                fault = (await (await queued.job)).get(key)
            except Fault as unsent:
                fault = unsent
            tries += limit == self._queue_limits.get(request.model.name)  # a smaller job is no second try
            if fault and (retry_delay(fault, tries) is None or tries > self.settings.retries):
                raise NoReply(f"{request.model.name}: {fault}")

    async def collect_earlier(self) -> None:
        """The jobs of earlier runs that this one needs. A failure is told to the tests that it concerns."""
        await asyncio.gather(*map(self._collect, list(self.journal.wanted)), return_exceptions=True)

    async def _send_rounds(self) -> None:
        while self._queue:
            count = 0
            while count != len(self._queue):
                count = len(self._queue)
                await asyncio.sleep(_QUIET_S)
                for _ in range(20):  # a busy loop may have used up that time before the others had a turn
                    await asyncio.sleep(0)
            groups, held = self._admit()
            for group in groups:
                await self._send_group(group)
            if running := [task for task in self._collecting.values() if not task.done()]:
                await asyncio.wait(running)
            await asyncio.sleep(_QUIET_S)
            self._queue += held  # behind the later turns of conversations that have started

    def _admit(self) -> tuple[list[list[_Queued]], list[_Queued]]:
        """Those that fit under the cap, by model and protocol, and those that must wait for a later round."""
        groups: dict[tuple[str, Protocol], list[_Queued]] = defaultdict(list)
        admitted: Counter[str] = Counter()
        held, over_cap = [], 0
        for queued in self._queue:
            name = queued.request.model.name
            try:
                if self.caller.halted:
                    raise NoReply(self.caller.halted)
                if admitted[name] == self._queue_limits.get(name):
                    held.append(queued)
                elif (
                    amount := self.budget.try_reserve(name, worst_cost_of(queued.request, batch=True))
                ) is None:
                    held.append(queued)
                    over_cap += 1
                else:
                    queued.reserved = amount
                    admitted[name] += 1
                    groups[name, protocol_of(queued.request)].append(queued)
            except NoReply as error:
                queued.job.set_exception(error)
        self._queue = []
        if over_cap:
            self.say(
                f"Held for a later round: {plural(over_cap, 'request')}, which at worst would pass "
                f"--max-cost {dollars(self.budget.cap)}; a higher one sends more at once"
            )
        return list(groups.values()), held

    async def _send_group(self, group: list[_Queued]) -> None:
        try:
            api = self._api(group[0].request)
            for job, part, lines in self._split(api, group):
                await self._send(api, job, part, lines)
        except Exception as error:  # each request must hear of it, or its test would wait for ever
            if isinstance(error, NotFound):
                error = Fault("model", f"{error}, so it has no batch API; drop --batch")
                self._no_batch_api = str(error)
            elif isinstance(error, UsageError):  # the journal cannot be written
                error = NoReply(str(error))
            elif isinstance(error, Fault) and group[0].tries < self.settings.retries:
                await self.caller.sleep(retry_delay(error, group[0].tries + 1) or 0)
            for queued in (queued for queued in group if not queued.job.done()):
                self._release(queued, error)

    def _split(self, api: BatchApi, group: list[_Queued]) -> Iterator[tuple[Job, list[_Queued], list[bytes]]]:
        """Into jobs within the provider's limits."""
        left = group[::-1]
        while left:
            job, size = Job(group[0].request.model.id), 0
            part: list[_Queued] = []
            lines: list[bytes] = []
            while left and len(part) < api.most_lines:
                try:
                    line = api.line(f"{left[-1].key}-{job.token}", left[-1].request)
                except Fault as fault:
                    self._release(left.pop(), fault)
                    continue
                if part and (size + len(line) > api.most_bytes):
                    break
                size += len(line)
                lines.append(line)
                part.append(left.pop())
            if part:
                job.lines = {queued.key: JobLine.of(queued.request, queued.case) for queued in part}
                yield job, part, lines

    async def _send(self, api: BatchApi, job: Job, part: list[_Queued], lines: list[bytes]) -> None:
        model, send_error = part[0].request.model, None
        job.file = await self._unless_halted(api.upload(lines))
        self.journal.add(job, model)
        try:
            job.id = await self._unless_halted(api.create(lines, job.file))
        except Fault as fault:
            if not fault.cut_short:
                self.journal.end(job)
                raise
            send_error = fault
        except NoReply:  # stopped, and the provider may have taken it
            pass
        else:
            with suppress(UsageError):  # a job without its id is found again
                self.journal.save(job)
            self.say(
                f"Sent {plural(job.size, 'request')} for {model.name} as batch job {one_line(job.id)}, "
                "which may take 24 hours. Ctrl-C is safe: the same command collects it"
            )
        task = self._collecting[job] = asyncio.create_task(
            self._watch(job, {queued.key: queued.reserved for queued in part}, send_error)
        )
        for queued in part:
            queued.job.set_result(task)

    def _release(self, queued: _Queued, error: Exception) -> None:
        self.budget.settle(queued.request.model.name, queued.reserved, None, answered=False)
        queued.job.set_exception(error)

    def _collect(self, job: Job) -> "asyncio.Task[Failures]":
        if job not in self._collecting:
            model = self.journal.wanted[job]
            self.say(
                f"Collecting an earlier batch job with {plural(len(job.lines), 'request')} for {model.name}, "
                "so that no reply is paid for twice; its cost counts toward this run"
            )
            reserved = {
                key: self.budget.hold(model.name, worst_cost_of(line.request(model), batch=True) or 0)
                for key, line in job.lines.items()
            }
            self._collecting[job] = asyncio.create_task(self._watch(job, reserved))
        return self._collecting[job]

    async def _watch(self, job: Job, reserved: dict[str, float], send_error: Fault | None = None) -> Failures:
        model, failures, count = self.journal.wanted[job], {}, len(reserved)

        def take(key: str, reply: Completion | Fault) -> None:
            if fault := self._settle(key, job.lines[key], model, reserved.pop(key), reply):
                failures[key] = fault

        self.waiting += count
        try:
            api = self._api(next(iter(job.lines.values())).request(model))
            failure = await self._unless_halted(_Collector(job, api, self.journal, self.say, take).collect())
        except (NoReply, Fault) as error:
            self.budget.assume(sum(reserved.values()))
            raise NoReply(str(error)) from None
        finally:
            self.waiting -= count
            for amount in reserved.values():
                self.budget.settle(model.name, amount, None, answered=False)
        if not self.cache.unrecorded:
            with suppress(UsageError):  # lines that are recorded are passed over when it is read again
                self.journal.end(job)
        if failure and failure.kind == "rate_limit" and job.size > 1:
            self._queue_limits[model.name] = min(job.size // 2, self._queue_limits.get(model.name, job.size))
        unreached = Fault("transient", "the batch job ended before this request had its turn; run again")
        failures |= dict.fromkeys(reserved, failure or send_error or unreached)
        if failures:
            cause = str(next(iter(failures.values()))).rpartition("; ")[0]  # its remedy is for the last try
            self.say(f"{plural(len(failures), 'request')} for {model.name} got no reply this time: {cause}")
        return failures

    def _settle(
        self, key: str, line: JobLine, model: Model, reserved: float, reply: Completion | Fault
    ) -> Fault | None:
        if isinstance(reply, Fault):
            cost = priced(reply.usage, model).cost_usd if reply.usage else None
            self.budget.settle(model.name, reserved, cost, answered=False)
            return reply
        reply, request = priced(reply, model), line.request(model)
        if reply.cost_usd is None and prices_for(model):  # it gave no counts to price
            self.budget.assume(reserved)
        self.budget.settle(model.name, reserved, reply.cost_usd, answered=True)
        try:
            TruncationDetector().check_reply(request, reply)
        except NoReply as error:
            return Fault("request", str(error).removeprefix(f"{model.name}: "))
        self.keep(key, request, line.case, reply)
        return None

    def _api(self, request: Request) -> BatchApi:
        return batch_api(request, api_key(request.model, self.settings), self.settings.deadline)

    async def _unless_halted(self, work: Awaitable[T]) -> T:
        """A job can be left at any moment, so a halt waits for nothing."""
        task, halt = asyncio.ensure_future(work), asyncio.create_task(self.caller.sleep(None))
        if not self.caller.halted:
            await asyncio.wait([task, halt], return_when=asyncio.FIRST_COMPLETED)
        halt.cancel()
        if task.cancel():
            raise NoReply(self.caller.halted)
        return task.result()


class _Collector:
    """Follows one job to its end and reads its results. An earlier run may have sent it.

    `take` gets each line's key, and its reply or fault. Lines that it never gets were not billed.
    """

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

"""Answers conversations: from the recordings where it can, and otherwise on the broker's thread."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from harness._broker.broker import STOPPED
from harness._config.settings import DEFAULT_MAX_COST
from harness._core.conversation import Answer, Conversation, ToolsNeeded
from harness._core.errors import NoReply, NotApplicable, NotRecorded, UsageError
from harness._core.spill import SpillDict
from harness._core.text import dollars
from harness._core.types import UNREAD, Completion, Provider, Request
from harness._session import judging
from harness._session.estimate import Estimate, estimate
from harness._session.loop import converse, run_now
from harness._session.plan import Plan, PlanEntry, Rubric
from harness._targets.roster import Roster
from harness._targets.target import Target

if TYPE_CHECKING:
    from harness._targets.in_tests import InTests

_REMEMBERED = 5_000  # conversations; past that, memory matters more than time


class _MustAsk(Exception):
    """A reply is not recorded, and may be paid for."""


class Session:
    def __init__(self, roster: Roster) -> None:
        self.roster, self.broker, self.settings = roster, roster.broker, roster.settings
        self.planned = 0  # new requests
        self._answered: dict[Conversation, list[Answer]] = {}  # so as not to look them up again
        self._runs: dict[Conversation, asyncio.Task[list[Answer]]] = {}  # of targets that must run
        self._ran = SpillDict[int, tuple[Conversation, list[Answer]]]()  # by hash: those that have answered
        self._ahead: list[Future[None]] = []  # asyncio holds its tasks only weakly
        self._slots: dict[object, asyncio.Semaphore] = {}

    @cached_property
    def in_tests(self) -> "InTests":
        from harness._targets.in_tests import InTests  # a run of models alone needs none of the hooks

        return InTests(self.roster)

    @property
    def set_up_cost_usd(self) -> float | None:
        return self.in_tests.set_up_cost_usd if self.roster.unscored else 0.0

    @property
    def spent_usd(self) -> float | None:
        if (budget := self.broker.budget) is None:
            return 0.0
        unknown = budget.unpriced or any(target.spent_unseen for target in self.roster)
        return None if unknown else round(budget.spent, 10)

    def estimate(self, plan: Iterable[PlanEntry]) -> dict[str, Estimate]:
        return estimate(plan, self.roster, self._remember)

    def prepare(self, plan: Plan, *, all_of_it: bool = True) -> dict[str, Estimate]:
        """What has to be paid for, after refusing whatever can be refused before anything is spent."""
        broker, needed = self.broker, self._needed(plan)
        names = {conversation.model for conversation, _ in plan} if self.roster.apps else ()
        running = [one for one in self.roster if one.must_run and one.name in names]
        if broker.halted:
            return {}
        for name in needed:
            if problem := self.roster.models[name].missing():
                raise UsageError(problem)
        if all_of_it:
            self.check_affordable(sum(one.likely_usd or 0 for one in needed.values()))
        if (needed or any(one.live for one in running)) and broker.lock():
            needed = self._needed(plan)  # another command may have recorded them, or sent them in a job
        if broker.cache.journal.wanted and not self.settings.batch:
            before = broker.fetched
            broker.wait(broker.run(broker.fetcher.batches.collect_earlier()))
            self.planned += broker.fetched - before
            needed = self._needed(plan)
        for target in running:
            broker.wait(broker.run(target.start()))
        broker.cache.expect((conversation for conversation, _ in plan) if needed else ())
        self.planned += sum(one.new + one.in_jobs for one in needed.values())
        return needed

    def check_affordable(self, likely_usd: float | None) -> None:
        if self.settings.max_cost is None and (likely_usd or 0) > DEFAULT_MAX_COST:
            raise UsageError(
                f"this run is likely to cost {dollars(likely_usd)}, over the default cap of "
                f"{dollars(DEFAULT_MAX_COST)}; set --max-cost USD, or narrow it with -m, -k or --limit"
            )

    def fetch_ahead(self, plan: Plan) -> None:
        """Start on the plan in the background. Not with --batch, where the tests wait for `fetch_batches`."""
        if self._has_work() and not self.settings.batch:
            self._ahead.append(self.broker.run(self._work_through(plan)))

    def fetch_batches(self, plan: Plan) -> None:
        if self._has_work() and self.settings.batch:
            self.broker.wait(self.broker.run(self._work_on_all(plan)))
            if refusal := self.broker.fetcher.batches.refusal:
                raise UsageError(refusal)

    def ask(self, conversation: Conversation) -> list[Answer]:
        """An answer for each turn. Raises NoReply, NotApplicable or ToolsNeeded."""
        answers = self._at_hand(conversation)
        return self.broker.wait(self.broker.run(self._converse(conversation))) if answers is None else answers

    def submit(self, conversation: Conversation) -> Future[list[Answer]]:
        """As `ask`, without waiting for a provider."""
        answers = self._at_hand(conversation)
        if answers is None:
            return self.broker.run(self._converse(conversation))
        future: Future[list[Answer]] = Future()
        future.set_result(answers)
        return future

    def ask_together(self, conversations: Sequence[Conversation]) -> None:
        self.broker.wait(self.submit_together(conversations))

    def submit_together(self, conversations: Sequence[Conversation]) -> Future[None]:
        """Done once each has its answers, has failed, or needs its tools run."""
        missing = []
        for conversation in conversations:
            with suppress(NoReply, NotApplicable, ToolsNeeded, UsageError):  # its test reports that
                missing += [conversation] if self._at_hand(conversation) is None else []
        if missing:
            return self.broker.run(self._work_on_all([(one, ()) for one in missing]))
        future: Future[None] = Future()
        future.set_result(None)
        return future

    def give_tool_results(
        self, conversation: Conversation, step: str, results: Sequence[tuple[str, bool]]
    ) -> None:
        """Two xdist workers may have run the tools. The first results stand, so the model is asked once."""
        target = self.roster.models[conversation.model]
        target.tool_results.setdefault(conversation, {}).setdefault(step, results)

    def close(self) -> None:
        self.broker.close(*(target.close for target in self.roster))

    def notes(self, used: Mapping[str, set[str]]) -> list[str]:
        """What the user should know, given the keys of the replies that each target's results rest on."""
        notes = list(dict.fromkeys(note for target in self.roster for note in target.notes.values()))
        budget, replies = self.broker.budget, self.broker.cache.replies
        apps = self.roster.apps
        unpriced = budget.unpriced - apps if budget else ()
        if models := sorted(
            name for name in unpriced if not name.endswith(UNREAD)
        ):  # those have their own note
            notes.append(
                f"--max-cost cannot hold for {', '.join(models)}: neither the catalogue nor the "
                "replies tell the cost; give the model prices in fixtures/models.yaml"
            )
        notes += [*(self.in_tests.notes() if self.roster.unscored else ()), *self.broker.notes()]
        for model in sorted(used.keys() & self.roster.tested.keys() - apps):
            if len(names := {replies[key].served_model or "" for key in used[model]} - {""}) > 1:
                notes.append(
                    f"{model} was answered by different models ({', '.join(sorted(names))}); "
                    "--refresh asks again"
                )
        return notes

    def _needed(self, plan: Plan) -> dict[str, Estimate]:
        live = self.broker.live
        estimates = self.estimate(plan) if live else {}
        return {name: one for name, one in estimates.items() if one.new + one.in_jobs and name in live}

    def _has_work(self) -> bool:
        unfinished = self.planned > self.broker.fetched or bool(self.roster.apps)
        return unfinished and not self.broker.halted

    def _at_hand(self, conversation: Conversation) -> list[Answer] | None:
        """The answers, if the recordings have them all. None where the broker has to be asked."""
        if answers := self._answered.get(conversation):
            return answers
        if self.roster.target_of(conversation).must_run:
            return None
        try:
            answers = run_now(converse(conversation, self.roster.open, self._recorded))
        except _MustAsk:
            return self._at_hand(conversation) if self.broker.lock() else None
        except NotRecorded:
            if not (answers := self._before_refresh(conversation)):
                raise
        self._remember(conversation, answers)
        return answers

    def _remember(self, conversation: Conversation, answers: list[Answer]) -> None:
        if len(self._answered) < _REMEMBERED:
            self._answered[conversation] = answers

    async def _recorded(self, conversation: Conversation, request: Request) -> tuple[str, Completion]:
        key, reply = self.broker.cache.look_up(conversation, request)
        if reply:
            return key, reply
        if not (target := self.roster.target_of(conversation)).live:
            raise self.broker.cache.not_recorded(conversation, request)
        if problem := target.missing() or (self.broker.stopping and STOPPED):
            raise NoReply(problem)
        raise _MustAsk

    def _before_refresh(self, conversation: Conversation) -> list[Answer]:
        """A --refresh that was stopped between two turns must not hide a conversation that was whole."""
        cache = self.broker.cache
        ages: list[int] = []  # for each request, which of its recordings to take
        counts: list[int] = []  # and how many it has

        async def fetch(conversation: Conversation, request: Request) -> tuple[str, Completion]:
            recorded = cache.recordings.get(request.model, key := cache.recordings.key_of(request))
            counts.append(len(recorded))
            ages.extend([0] * (len(counts) - len(ages)))
            if not recorded:
                raise _MustAsk
            age = ages[len(counts) - 1]
            key = f"{key}-{age}" if age else key
            return key, cache.note_recorded(key, request, recorded[age])

        while True:
            counts.clear()
            with suppress(_MustAsk):
                return run_now(converse(conversation, self.roster.open, fetch))
            while ages and ages[-1] + 1 >= counts[len(ages) - 1]:
                ages.pop()
            if not ages:
                return []
            ages[-1] += 1

    # The methods below run on the broker's thread.

    async def _converse(self, conversation: Conversation) -> list[Answer]:
        if not self.roster.target_of(conversation).must_run:
            return await self._run(conversation)
        # Its criteria share one run of the application.
        if (ran := self._ran.get(number := hash(conversation))) and ran[0] == conversation:
            return list(ran[1])
        if conversation not in self._runs:
            self._runs[conversation] = asyncio.create_task(self._run(conversation))
        answers = await self._runs[conversation]
        if self._ran.setdefault(number, (conversation, answers))[0] == conversation:
            self._runs.pop(conversation, None)
        return answers

    async def _run(self, conversation: Conversation) -> list[Answer]:
        fetcher = self.broker.fetcher
        try:
            return await converse(conversation, self.roster.open, fetcher.fetch)
        finally:
            fetcher.caller.budget.finish(conversation)

    async def _work_through(self, plan: Plan) -> None:
        """In the plan's order, with a queue for each provider and each application."""

        async def work(queue: Iterator[PlanEntry], slots: asyncio.Semaphore) -> None:
            async with slots:  # an earlier plan goes first, since a later one may never be needed
                while not self.broker.halted and (planned := next(queue, None)):
                    await self._work_on(*planned)

        def queue_of(owner: Target | Provider) -> Iterator[PlanEntry]:
            return (one for one in plan if self._owner(*one) == owner)

        async with asyncio.TaskGroup() as group:
            for owner, size in Counter(self._owner(*one) for one in plan).items():
                if owner is None:
                    continue
                # Twice the requests allowed at once, so that those waiting for a retry leave no place idle.
                workers = 2 * (self.settings.concurrency or getattr(owner, "concurrency", 16))
                queue, slots = queue_of(owner), self._slots.setdefault(owner, asyncio.Semaphore(workers))
                for _ in range(min(workers, size)):
                    group.create_task(work(queue, slots))

    def _owner(self, conversation: Conversation, rubrics: Sequence[Rubric]) -> Target | Provider | None:
        """In whose queue it waits."""
        if (target := self.roster.target_of(conversation)).must_run:
            return target
        # An answer from --responses has no model, but it may have a judge.
        model = target.model or next((self.roster.models[one.judge].model for one in rubrics), None)
        return model.provider if model else None

    async def _work_on_all(self, plan: Plan) -> None:
        """All at once, so that each step of these conversations is one round of batch jobs."""
        await asyncio.gather(*(self._work_on(*one) for one in plan))

    async def _work_on(self, conversation: Conversation, rubrics: Sequence[Rubric]) -> None:
        # The test that needs this reply asks for it too, and reports what went wrong.
        with suppress(Exception):
            answers = await self._converse(conversation)
            if rubrics:
                await asyncio.gather(
                    *(self._judge(one, conversation, answers) for one in rubrics), return_exceptions=True
                )

    async def _judge(self, rubric: Rubric, conversation: Conversation, answers: list[Answer]) -> None:
        others = await self._converse(rubric.versus) if rubric.versus else ()
        await asyncio.gather(
            *map(self._converse, judging.questions(rubric, conversation, answers, others)),
            return_exceptions=True,
        )

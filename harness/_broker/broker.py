"""The broker as the rest of the harness sees it. A run that is all recorded starts no thread."""

import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, closing, nullcontext
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from harness._broker.recordings import model_slug
from harness._broker.reply_cache import ReplyCache
from harness._broker.spending import Spending
from harness._config.settings import DEFAULT_MAX_COST
from harness._core.errors import NoReply, NotApplicable, UsageError
from harness._core.files import check_folder
from harness._core.lock import locked
from harness._core.text import dollars, plural
from harness._session.estimate import Estimate, estimate
from harness._session.plan import Answer, Conversation, Plan, ToolsNeeded

if TYPE_CHECKING:
    from harness._broker.budget import Budget
    from harness._broker.fetcher import Fetcher

T = TypeVar("T")
STOPPED = "the run was stopped before this reply was asked for; run again to go on"


class Broker:
    def __init__(self, spending: Spending) -> None:
        self.spending = spending
        self.cache = ReplyCache(spending)
        self.planned = 0  # new requests
        self.while_waiting: Callable[[], None] = lambda: None
        self.say: Callable[[str], None] = print
        self._fetcher: Fetcher | None = None
        self._locks: ExitStack | None = None
        self._locking = threading.Lock()  # xdist's workers ask on a thread each
        self._halted = False
        self._news: deque[str] = deque()  # from the broker's thread
        self._is_waiting = False

    @property
    def fetched(self) -> int:
        return self._fetcher.fetched if self._fetcher else 0

    @property
    def in_flight(self) -> int:
        return self._fetcher.caller.in_flight if self._fetcher else 0

    @property
    def in_jobs(self) -> int:
        return self._fetcher.batches.waiting if self._fetcher else 0

    @property
    def budget(self) -> "Budget | None":
        return self._fetcher.caller.budget if self._fetcher else None

    @property
    def spent_usd(self) -> float | None:
        if self.budget is None:
            return 0.0
        unseen = self._fetcher and self._fetcher.apps and self._fetcher.apps.spent_unseen
        return None if self.budget.unpriced or unseen else round(self.budget.spent, 10)

    def estimate(self, plan: Plan) -> dict[str, Estimate]:
        return estimate(self.cache, plan)

    def prepare(self, plan: Plan, *, all_of_it: bool = True) -> dict[str, Estimate]:
        """What has to be paid for, after refusing whatever can be refused before anything is spent."""
        needed = self._needed(plan)
        apps = {conversation.model for conversation in plan} & self.spending.apps.keys()
        if self._halted:
            return {}
        for name in (*needed, *sorted(apps & self.spending.live)):
            # An application may have all its calls recorded, so it needs no key until one is missing.
            if (problem := self.spending.lacks(name)) and (name in needed or self.spending.apps[name].http):
                raise UsageError(problem)
        if all_of_it:
            self.check_affordable(sum(one.likely_usd or 0 for one in needed.values()))
        if (needed or apps & self.spending.live) and self._lock():
            needed = self._needed(plan)  # another command may have recorded them, or sent them in a job
        if self.cache.journal.wanted and not self.spending.settings.batch:
            before = self.fetched
            self._wait(self._live().run(self._live().batches.collect_earlier()))
            self.planned += self.fetched - before
            needed = self._needed(plan)
        for name in sorted(apps):
            if not self.spending.apps[name].http and (runner := self._live().apps):
                self._wait(self._live().run(runner.pool(name).check()))
        self.cache.expect(plan if needed else ())
        self.planned += sum(one.new + one.in_jobs for one in needed.values())
        return needed

    def start(self, plan: Plan) -> dict[str, Estimate]:
        needed = self.prepare(plan)
        self.fetch_ahead(plan)
        return needed

    def fetch_ahead(self, plan: Plan) -> None:
        """Without --batch, for which the tests wait until all is there: see `fetch_batches`."""
        if self._has_work() and not self.spending.settings.batch:
            self._live().fetch_ahead(plan)

    def fetch_batches(self, plan: Plan) -> None:
        if self._has_work() and self.spending.settings.batch:
            self._wait(self._live().run(self._live().fetch_together(plan)))
            if refusal := self._live().batches.refusal:
                raise UsageError(refusal)

    def submit_together(self, conversations: Sequence[Conversation]) -> Future[None]:
        """Done once each has its answers, has failed, or needs its tools run."""
        if missing := [one for one in conversations if self._must_ask(one)]:
            return self._live().run(self._live().fetch_together(dict.fromkeys(missing, ())))
        done: Future[None] = Future()
        done.set_result(None)
        return done

    def ask_together(self, conversations: Sequence[Conversation]) -> None:
        self._wait(self.submit_together(conversations))

    def check_affordable(self, likely_usd: float | None) -> None:
        if self.spending.settings.max_cost is None and (likely_usd or 0) > DEFAULT_MAX_COST:
            raise UsageError(
                f"this run is likely to cost {dollars(likely_usd)}, over the default cap of "
                f"{dollars(DEFAULT_MAX_COST)}; set --max-cost USD, or narrow it with -m, -k or --limit"
            )

    def submit(self, conversation: Conversation) -> Future[list[Answer]]:
        future: Future[list[Answer]] = Future()
        try:
            found = self._find(conversation)
            if isinstance(found, Future):
                return found
            future.set_result(found)
        except Exception as error:
            future.set_exception(error)
        return future

    def ask(self, conversation: Conversation) -> list[Answer]:
        """An answer for each turn. Raises NoReply, NotApplicable or ToolsNeeded."""
        found = self._find(conversation)
        return self._wait(found) if isinstance(found, Future) else found

    def give_tool_results(
        self, conversation: Conversation, step: str, results: Sequence[tuple[str, bool]]
    ) -> None:
        """Two xdist workers may have run the tools. The first results stand, so the model is asked once."""
        self.cache.tool_results.setdefault(conversation, {}).setdefault(step, results)

    def halt(self) -> None:
        """Send nothing more. Safe in a signal handler and on any thread."""
        self._halted = True
        if self._fetcher:
            self._fetcher.halt(STOPPED)

    def close(self) -> None:
        """Halt, and record the replies in flight."""
        self.halt()
        with self._locks or nullcontext(), closing(self.cache.journal):
            if self._fetcher:
                self._wait(self._fetcher.run(self._fetcher.drain()))
                self._fetcher.stop()

    def notes(self, used: Mapping[str, set[str]]) -> list[str]:
        """What the user should know, given the keys of the replies that each model's results rest on."""
        notes = [*self._fetcher.apps.notes.values()] if self._fetcher and self._fetcher.apps else []
        unpriced = self.budget.unpriced if self.budget else set()
        if models := sorted(unpriced - {name for name, app in self.spending.apps.items() if app.http}):
            notes.append(
                f"--max-cost cannot hold for {', '.join(models)}: neither the catalogue nor the "
                "replies tell the cost; give the model prices in fixtures/models.yaml"
            )
        if http := sorted(unpriced - {*models}):
            notes.append(
                f"the model calls of {', '.join(http)} are not seen, so their cost is unknown and not capped"
            )
        if self.budget and self.in_flight:
            calls, most = plural(self.in_flight, "abandoned call"), dollars(self.budget.unsettled or None)
            notes.append(f"{calls} may be billed as well, at up to {most}")
        notes += self.cache.journal.notes()
        if count := self.cache.unrecorded:
            notes.append(
                f"{plural(count, 'paid reply', 'paid replies')} could not be recorded; free disk space"
            )
        for model in sorted(used.keys() - self.spending.apps.keys()):
            if len(names := {self.cache.replies[key].served_model or "" for key in used[model]} - {""}) > 1:
                notes.append(
                    f"{model} was answered by different models ({', '.join(sorted(names))}); "
                    "--refresh asks again"
                )
        return notes

    def _needed(self, plan: Plan) -> dict[str, Estimate]:
        live = self.spending.live
        return (
            {name: one for name, one in self.estimate(plan).items() if one.new + one.in_jobs and name in live}
            if live
            else {}
        )

    def _has_work(self) -> bool:
        return bool(self.planned > self.fetched or self.spending.apps) and not self._halted

    def _must_ask(self, conversation: Conversation) -> bool:
        try:
            return self._at_hand(conversation) is None
        except (NoReply, NotApplicable, ToolsNeeded, UsageError):  # its test reports that
            return False

    def _find(self, conversation: Conversation) -> list[Answer] | Future[list[Answer]]:
        answers = self._at_hand(conversation)
        return self._live().run(self._live().converse(conversation)) if answers is None else answers

    def _at_hand(self, conversation: Conversation) -> list[Answer] | None:
        """None where it may be asked for."""
        if conversation.model not in self.spending.apps:
            answers, missing = self.cache.look_up(conversation)
            if missing is None:
                return answers
            if conversation.model not in self.spending.live:
                raise self.cache.not_recorded(conversation, missing[1]).after(
                    [key for one in answers for key in one.keys]
                )
            if problem := self.spending.lacks(conversation.model) or (self._halted and STOPPED):
                raise NoReply(problem)
            if self._lock():
                return self._at_hand(conversation)
        return None

    def _lock(self) -> bool:
        """Keep other commands from paying for the same replies. Says whether one may have done so."""
        with self._locking:
            return not self._locks and self._take_locks()

    def _take_locks(self) -> bool:
        folder, waited = self.spending.settings.recordings, []
        check_folder(folder / ".locks", "--recordings")
        (folder / ".locks" / ".gitignore").write_text("*\n")
        self._locks = ExitStack()

        def wait_for(name: str) -> None:
            waited.append(name)
            self.say(f"Waiting for another command that is asking {name}, so that no reply is paid for twice")

        models = self.spending.models
        for name in sorted(
            {model_slug(models[name].id if name in models else name) for name in self.spending.live}
        ):
            self._locks.enter_context(locked(folder / ".locks" / name, waiting=partial(wait_for, name)))
        return self.cache.journal.read_again() or bool(waited)

    def _live(self) -> "Fetcher":
        with self._locking:
            if self._fetcher is None:
                from harness._broker.fetcher import Fetcher

                self._fetcher = Fetcher(self.cache, self._tell)
            return self._fetcher

    def _wait(self, future: Future[T]) -> T:
        self._is_waiting = True
        try:
            # In short waits, since Windows delivers no Ctrl-C during an endless one.
            while not wait([future], timeout=0.2).done:
                self._say_news()
                self.while_waiting()
        finally:
            self._is_waiting = False
            self._say_news()
        return future.result()

    def _tell(self, line: str) -> None:
        """Through the thread that waits, if there is one, as only it may write past pytest's capture."""
        (self._news.append if self._is_waiting else self.say)(line)

    def _say_news(self) -> None:
        while self._news:
            self.say(self._news.popleft())

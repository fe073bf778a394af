"""The broker as the rest of the harness sees it. A run that is all recorded starts no thread."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from typing import TYPE_CHECKING, TypeVar

from harness._config.settings import DEFAULT_MAX_COST
from harness._core.errors import NoReply, UsageError
from harness._core.files import check_folder
from harness._core.text import dollars, plural
from harness._core.types import Completion, Model
from harness._runner.estimate import Estimate, estimate
from harness._runner.plan import Answer, Conversation, Plan
from harness._runner.recordings import Recordings
from harness._runner.reply_cache import ReplyCache
from harness._runner.setup import Spending

if TYPE_CHECKING:
    from harness._runner.fetcher import Fetcher

T = TypeVar("T")
STOPPED = "the run was stopped before this reply was asked for; run again to go on"


class Broker:
    def __init__(self, spending: Spending) -> None:
        self.spending = spending
        self.planned = 0  # new requests
        self.while_waiting: Callable[[], None] = lambda: None
        self._cache = ReplyCache(spending)
        self._fetcher: Fetcher | None = None
        self._halted = False

    @property
    def replies(self) -> Mapping[str, Completion]:
        return self._cache.replies

    @property
    def recordings(self) -> Recordings:
        return self._cache.recordings

    @property
    def fetched(self) -> int:
        return self._fetcher.fetched if self._fetcher else 0

    @property
    def capped(self) -> bool:
        return bool(self._fetcher and self._fetcher.caller.budget.reached)

    @property
    def in_flight(self) -> int:
        return self._fetcher.caller.in_flight if self._fetcher else 0

    @property
    def spent_usd(self) -> float | None:
        if self._fetcher is None:
            return 0.0
        budget = self._fetcher.caller.budget
        return None if budget.unpriced else round(budget.spent, 10)

    def estimate(self, plan: Plan) -> dict[str, Estimate]:
        return estimate(self._cache, plan)

    def start(self, plan: Plan) -> dict[str, Estimate]:
        """Fetch ahead, after refusing whatever can be refused before anything is spent."""
        needed = {
            name: one for name, one in self.estimate(plan).items() if one.new and name in self.spending.live
        }
        if not needed or self._halted:
            return {}
        for name in needed:
            if problem := self._unreachable(self.spending.models[name]):
                raise UsageError(problem)
        self.check_affordable(sum(one.likely_usd or 0 for one in needed.values()))
        self._cache.expect(plan)
        self.planned += sum(one.new for one in needed.values())
        self._live().fetch_ahead(plan)
        return needed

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
        """An answer for each turn. Raises NoReply, or TooLong where the model's window is too small."""
        found = self._find(conversation)
        return self._wait(found) if isinstance(found, Future) else found

    def halt(self) -> None:
        """Send nothing more. Safe in a signal handler and on any thread."""
        self._halted = True
        if self._fetcher:
            self._fetcher.halt(STOPPED)

    def close(self) -> None:
        """Halt, and record the replies in flight."""
        self.halt()
        if self._fetcher:
            self._wait(self._fetcher.drain())
            self._fetcher.stop()

    def notes(self, used: Mapping[str, set[str]]) -> list[str]:
        """What the user should know, given the keys of the replies that each model's results rest on."""
        notes = []
        if self._fetcher and (unpriced := self._fetcher.caller.budget.unpriced):
            notes.append(
                f"--max-cost cannot hold for {', '.join(sorted(unpriced))}: neither the catalogue nor the "
                "replies tell the cost; give the model prices in fixtures/models.yaml"
            )
        if count := self._cache.unrecorded:
            notes.append(
                f"{plural(count, 'paid reply', 'paid replies')} could not be recorded; free disk space"
            )
        served = {
            model: {self.replies[key].served_model or "" for key in keys} - {""}
            for model, keys in used.items()
        }
        return notes + [
            f"{model} was answered by different models ({', '.join(sorted(names))}); --refresh asks again"
            for model, names in sorted(served.items())
            if len(names) > 1
        ]

    def _find(self, conversation: Conversation) -> list[Answer] | Future[list[Answer]]:
        answers, missing = self._cache.look_up(conversation)
        if missing is None:
            return answers
        if conversation.model not in self.spending.live:
            raise self._cache.not_recorded(conversation, missing[1])
        if problem := self._unreachable(missing[1].model) or (self._halted and STOPPED):
            raise NoReply(problem)
        return self._live().ask(conversation)

    def _unreachable(self, model: Model) -> str | None:
        provider = model.provider
        if provider.key_required and not self.spending.key(model):
            return f"{model.name} needs a key; set {provider.key_variable} in the environment or in .env"
        if not provider.base_url:
            return (
                f"{model.name} needs a server for replies that are not recorded; set {provider.url_variable}"
            )
        return None

    def _live(self) -> "Fetcher":
        if self._fetcher is None:
            from harness._runner.fetcher import Fetcher

            check_folder(self.spending.settings.recordings, "--recordings")
            self._fetcher = Fetcher(self._cache)
        return self._fetcher

    def _wait(self, future: Future[T]) -> T:
        # In short waits, since Windows delivers no Ctrl-C during an endless one.
        while not wait([future], timeout=0.2).done:
            self.while_waiting()
        return future.result()

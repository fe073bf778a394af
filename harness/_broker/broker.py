"""Owns the recordings, the money and the network. A run that is all recorded starts no thread."""

import threading
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from concurrent.futures import Future, wait
from contextlib import closing
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

from harness._broker.access import catalogue_of
from harness._broker.recordings import model_slug
from harness._broker.reply_cache import ReplyCache
from harness._config.settings import Settings
from harness._core.text import dollars, plural
from harness._core.types import Model
from harness._protocols.catalogue import Catalogue

if TYPE_CHECKING:
    from harness._broker.budget import Budget
    from harness._broker.fetcher import Fetcher

T = TypeVar("T")
STOPPED = "the run was stopped before this reply was asked for; run again to go on"


class Broker:
    """`record_command` gives the command that would record a target's missing replies."""

    def __init__(
        self, settings: Settings, test_args: Sequence[str], record_command: Callable[[str], str]
    ) -> None:
        self.settings = settings
        self.live: dict[str, Model | None] = {}  # the targets that it may pay for; the others only replay
        self.cache = ReplyCache(settings, self.live, test_args, record_command)
        self.stopping = self.has_apps = False
        self.while_waiting: Callable[[], None] = lambda: None
        self.say: Callable[[str], None] = print
        self._fetcher: Fetcher | None = None
        self._has_locks = False
        self._locking = threading.Lock()  # xdist's workers ask on a thread each
        self._news: deque[str] = deque()  # from the broker's thread
        self._is_waiting = False

    @cached_property
    def catalogue(self) -> Catalogue:
        return catalogue_of(self.settings)

    @property
    def fetcher(self) -> "Fetcher":
        """Started on first use."""
        if self._fetcher is None:
            from harness._broker.fetcher import Fetcher

            with self._locking:
                self._fetcher = self._fetcher or Fetcher(self.cache, self._tell, for_apps=self.has_apps)
        return self._fetcher

    @property
    def fetched(self) -> int:
        return self._fetcher.fetched if self._fetcher else 0

    @property
    def in_flight(self) -> int:
        return self._fetcher.caller.in_flight if self._fetcher else 0

    @property
    def budget(self) -> "Budget | None":
        return self._fetcher.caller.budget if self._fetcher else None

    @property
    def halted(self) -> str | None:
        """Why nothing more is sent."""
        return (self._fetcher and self._fetcher.caller.halted) or (STOPPED if self.stopping else None)

    def run(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        """Start it on the broker's thread."""
        return self.fetcher.run(work)

    def wait(self, future: Future[T]) -> T:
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

    def lock(self) -> bool:
        """Wait for other commands that ask these models. Says whether one may have recorded anything.

        An application's models are not known yet, so each of its requests is locked as it is paid for.
        """
        with self._locking:
            if self._has_locks:
                return False
            self._has_locks, take = True, self.cache.locks.take
            take(self.cache.locks.own, partial(self.say, "Waiting for `harness prune` to end"))
            message = "Waiting for another command that is asking {}, so that no reply is paid for twice"
            names = sorted({model_slug(model.id) for model in self.live.values() if model})
            waited = [take(name, partial(self.say, message.format(name))) for name in names]
            return self.cache.journal.read_again() or any(waited)

    def halt(self) -> None:
        """Send nothing more. Safe in a signal handler and on any thread."""
        self.stopping = True
        if self._fetcher:
            self._fetcher.halt(STOPPED)

    def close(self, *first: Callable[[], Awaitable[None]]) -> None:
        """Halt, run `first` on the broker's thread if there is one, and record the replies in flight."""
        self.halt()
        with closing(self.cache.locks), closing(self.cache.journal):
            if self._fetcher:
                self.wait(self.run(self._fetcher.drain(first)))
                self._fetcher.stop()

    def notes(self) -> list[str]:
        notes = []
        if self.budget and self.in_flight:
            calls, most = plural(self.in_flight, "abandoned call"), dollars(self.budget.unsettled or None)
            notes.append(f"{calls} may be billed as well, at up to {most}")
        notes += [*self.cache.journal.notes(), *self.cache.recordings.notes()]
        if count := self.cache.unrecorded:
            notes.append(
                f"{plural(count, 'paid reply', 'paid replies')} could not be recorded; free disk space"
            )
        return notes

    def _tell(self, line: str) -> None:
        """Through the thread that waits, if there is one, as only it may write past pytest's capture."""
        (self._news.append if self._is_waiting else self.say)(line)

    def _say_news(self) -> None:
        while self._news:
            self.say(self._news.popleft())

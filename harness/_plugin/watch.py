"""In a test's process: tells the broker whom the model calls that are made here count for."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, Protocol

import pytest

from harness._config.settings import Settings
from harness._core.conversation import Conversation
from harness._core.errors import NoReply
from harness._session.asker import Link
from harness._targets import app_hooks
from harness._targets.target import SET_UP

WATCHES_IMPORTS = pytest.StashKey[bool]()


class WatchLink(Link, Protocol):
    def dummy_keys(self) -> dict[str, str]: ...

    def in_tests(self, request: str, *arguments: Any) -> Any:
        """Calls the coroutine of this name in `_targets/in_tests.py`."""


class Watch:
    """Conversations nest, and a call counts for the innermost. `_targets/in_tests.py` is the other end."""

    def __init__(self, link: WatchLink, settings: Settings, process: str) -> None:
        self.link, self._settings, self._process = link, settings, process
        self._lock = threading.RLock()
        self._waiting: list[tuple[Conversation, str, bool]] = []  # those that the broker is yet to hear of
        self._dotenv: set[str] = set()  # those of `variables` that come from .env
        self._address, self._has_environ = "", False

    def request(self, name: str, *arguments: Any) -> Any:
        return self.link.in_tests(name, self._process, *arguments)

    @contextmanager
    def recording(self, conversation: Conversation) -> Iterator[None]:
        """With the hooks, and the environment that an application has in a worker process."""
        counting = self.counting(conversation, guarded=self._settings.replay)
        with self.environ(), counting, app_hooks.watching(self.address()):
            yield

    @contextmanager
    def environ(self) -> Iterator[None]:
        """Sets .env, the dummy keys and HARNESS_EVAL."""
        outer, self._has_environ = self._has_environ, True
        values = {} if outer else self.variables  # a fixture may have changed them since
        # What the project has set since it was read, as on import, comes before .env.
        values = {
            name: one for name, one in values.items() if not (name in self._dotenv and name in os.environ)
        }
        before = {name: os.environ.get(name) for name in values}
        os.environ.update(values)
        try:
            yield
        finally:
            self._has_environ = outer
            for name, value in before.items():
                if os.environ.get(name) == values[name]:  # a session's fixture may have set it for good
                    os.environ.pop(name)
                    os.environ.update({} if value is None else {name: value})

    @cached_property
    def variables(self) -> dict[str, str]:
        dotenv = {name: one for name, one in self._settings.project.environ.items() if name not in os.environ}
        ours = {**self.link.dummy_keys(), "HARNESS_EVAL": "1"}
        self._dotenv = dotenv.keys() - ours.keys()
        return dotenv | ours

    @contextmanager
    def counting(
        self, conversation: Conversation, refusal: str = "", *, guarded: bool = True
    ) -> Iterator[None]:
        """It is free until `address` is called. A failed call raises at the end, if nothing else did."""
        self._waiting.append((conversation, refusal, guarded))
        try:
            yield
        except BaseException:
            with suppress(NoReply):
                self._end()
            raise
        self._end()

    @contextmanager
    def importing(self) -> Iterator[None]:
        """A module may make a client, or build an index, as it is imported."""
        imports = self.counting(Conversation(SET_UP, (), (), case="an import"), guarded=False)
        with self.environ(), imports, app_hooks.watching(self.address):
            try:
                yield
            finally:
                self.check()  # it says more than the error that the module got

    def address(self) -> str:
        with self._lock:
            while self._waiting:
                self._address = self.request("begin", *self._waiting[0])
                del self._waiting[0]
            return self._address

    def check(self) -> None:
        """Raises NoReply if a call of the innermost conversation has failed."""
        if not self._waiting:
            self.request("check")

    def _end(self) -> None:
        with self._lock:
            if self._waiting:
                self._waiting.pop()
            else:
                self.request("end")

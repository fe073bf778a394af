"""The running count and cost of a live run."""

import os
import time
from contextlib import suppress

import pytest

from harness._core.text import dollars
from harness._session.session import Session

_REDRAW_S, _LOG_S = 0.2, 10.0


class Progress:
    """On a terminal, a line under pytest's own that is redrawn; in a log, a line now and then."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.session: Session | None = None
        self._screen: int | None = None
        self._drawn = False
        self._due = 0.0

    def follow(self, session: Session) -> None:
        self.session = session
        self._due = time.monotonic() + _LOG_S
        if os.isatty(1) and self.config.get_terminal_writer().hasmarkup:
            # A copy, since pytest captures the real one while a test waits for its reply.
            self._screen, self._due = os.dup(1), 0
            self.config.add_cleanup(lambda: os.close(self._screen or -1))
            session.broker.while_waiting = self.show
        self.config.pluginmanager.register(self)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self) -> None:
        self.erase()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logstart(self) -> None:
        self.erase()

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logfinish(self) -> None:
        self.show()

    def show(self) -> None:
        session, now = self.session, time.monotonic()
        if session is None or (now < self._due and (self._drawn or self._screen is None)):
            return
        broker = session.broker
        in_jobs = broker.fetcher.batches.waiting
        total = max(session.planned, broker.fetched)
        spent = dollars(session.spent_usd)
        asked = f"{in_jobs:,} in batch jobs" if in_jobs else f"{broker.in_flight} in flight"
        line = f"{broker.fetched:,}/{total:,} replies, {asked}, spent {spent}"
        if self._screen is None:
            if reporter := self.config.pluginmanager.get_plugin("terminalreporter"):
                reporter.write(f"\n[{line}]\n", flush=True)
            self._due = now + _LOG_S
            return
        # Make room below, save the cursor, draw there, and go back to where pytest writes.
        _write(self._screen, f"\x1bD\x1bM\x1b7\x1bD\r{line}\x1b[K\x1b8")
        self._drawn, self._due = True, now + _REDRAW_S

    def erase(self) -> None:
        if self._drawn and self._screen is not None:
            _write(self._screen, "\x1b[J")
            self._drawn = False


def _write(screen: int, text: str) -> None:
    with suppress(OSError):  # the terminal may have been closed, and the replies in flight are still recorded
        os.write(screen, text.encode())

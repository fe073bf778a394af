"""Turns our errors and signals into those that pytest ends on, and keeps secrets out of its output."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from harness._core.errors import UsageError
from harness._core.files import read_text, write_text
from harness._core.secrets import SECRETS, hide, hide_on
from harness._core.text import one_line


@contextmanager
def as_usage_error() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise pytest.UsageError(one_line(hide(str(error)), 2000)) from None


@contextmanager
def interrupt_on_sigterm() -> Iterator[None]:
    """CI cancels with SIGTERM and a closed terminal sends SIGHUP. Both would lose paid replies."""
    main = threading.current_thread() is threading.main_thread()
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if main and hasattr(signal, name)]
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, _interrupt)
    try:
        yield
    finally:
        for number in numbers:
            if signal.getsignal(number) is _interrupt:
                signal.signal(number, signal.SIG_DFL)


class HideSecrets:
    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        if session.config.pluginmanager.has_plugin("terminalreporter"):
            hide_on(session.config.get_terminal_writer())

    def pytest_exception_interact(self) -> None:
        SECRETS.learn_environment()  # a test or a fixture may have set one

    def pytest_unconfigure(self, config: pytest.Config) -> None:
        """JUnit XML and pytest-html quote tracebacks and what tests printed."""
        for option in ("xmlpath", "htmlpath") if not hasattr(config, "workerinput") else ():
            if typed := config.getoption(option, None):
                path = config.invocation_params.dir / Path(os.path.expandvars(typed)).expanduser()
                with suppress(UsageError):  # the run may have ended before it was written
                    write_text(path, read_text(path, limit_mb=2048))


def _interrupt(number: int, frame: object) -> None:
    if number != signal.SIGTERM:  # the shell and the kernel each send SIGHUP, which is no second Ctrl-C
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt

"""Turns our errors and signals into those that pytest knows how to end on."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import pytest

from harness._core.errors import UsageError
from harness._core.text import one_line


@contextmanager
def as_usage_error() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise pytest.UsageError(one_line(str(error), 2000)) from None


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


def _interrupt(number: int, frame: object) -> None:
    if number != signal.SIGTERM:  # the shell and the kernel each send SIGHUP, which is no second Ctrl-C
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt

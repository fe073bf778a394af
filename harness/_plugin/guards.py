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
    """CI cancels a job with SIGTERM, which would end the process with paid replies unrecorded."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM):
        yield
        return
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)

"""Nearly all that a run allocates lives to its end, so looking for garbage in it only costs time."""

import atexit
import gc
from collections.abc import Generator
from typing import Any

import pytest

from harness._plugin import pytest_internals
from harness._plugin.collect import Collection
from harness._plugin.items import task_of


class GcTuning:
    def __init__(self, collection: Collection) -> None:
        self.collection = collection
        self._thresholds = gc.get_threshold()

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self, session: pytest.Session) -> Generator[None, Any, Any]:
        gc.set_threshold(0)
        try:
            return (yield)
        finally:
            gc.set_threshold(*((10_000, 100, 100) if self.collection.found else self._thresholds))
            if self.collection.found:
                gc.freeze()
                pytest_internals.remember_hooks(session)
                pytest_internals.share_locations(filter(task_of, session.items))

    def pytest_unconfigure(self) -> None:
        gc.set_threshold(*self._thresholds)
        if self.collection.found:
            gc.freeze()  # pytest collects garbage several times as it ends
            atexit.register(gc.freeze)

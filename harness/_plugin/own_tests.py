"""Watches the project's own code, from its imports on, in a run that needs it."""

from collections.abc import Generator, Iterator, Sequence
from typing import Any

import pytest

from harness._authoring.client import ModelCall
from harness._core.errors import NoReply
from harness._plugin.app_in_test import AppInTest
from harness._plugin.collect import Collection
from harness._plugin.recorded_tests import RecordedTests, is_recorded
from harness._plugin.watch import WATCHES_IMPORTS, Watch


class OwnTests:
    def __init__(self, watch: Watch, collection: Collection) -> None:
        self.watch, self.collection, self.settings = watch, collection, collection.settings

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        is_typed = bool(self.settings.replay or self.settings.record or self.settings.app)
        if not (is_typed or collector.config.stash.get(WATCHES_IMPORTS, False)):
            return (yield)
        try:
            with self.watch.importing():
                return (yield)
        except NoReply as error:
            return pytest.CollectReport(collector.nodeid, "failed", str(error), [])

    @pytest.hookimpl(wrapper=True)  # before an xdist worker tells the plan
    def pytest_collection_finish(self, session: pytest.Session) -> Generator[None]:
        register, recorded = session.config.pluginmanager.register, [*filter(is_recorded, session.items)]
        self.collection.run_plan.recorded = len(recorded)
        if recorded or self.settings.replay:
            register(RecordedTests(self.watch, recorded, replay=self.settings.replay))
        if recorded:
            register(AppInTest(self.watch, self.settings.project.root))
        return (yield)

    @pytest.fixture
    def model_calls(self) -> Sequence[ModelCall]:
        """The model calls that the test has made so far. Any test may take it."""
        return _ModelCalls(self.watch)


class _ModelCalls(Sequence[ModelCall]):
    def __init__(self, watch: Watch) -> None:
        self._watch = watch

    def __iter__(self) -> Iterator[ModelCall]:
        return (ModelCall.of(*call) for call in self._watch.request("model_calls"))

    def __getitem__(self, index: Any) -> Any:
        return [*self.__iter__()][index]

    def __len__(self) -> int:
        return len(self._watch.request("model_calls"))

    def __eq__(self, other: object) -> bool:
        return self[:] == other  # type: ignore[no-any-return]

    def __repr__(self) -> str:
        return repr(self[:])

"""Collection hooks: they parametrize marked tests, collect YAML evals and work out the run_plan."""

import re
from collections.abc import Callable, Generator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from types import ModuleType

import pytest
from _pytest.mark.expression import Expression

from harness._authoring.marks import ASK
from harness._core.errors import UsageError
from harness._core.types import SUITES
from harness._plugin.expand import Expander
from harness._plugin.run_plan import RunPlan, count_planned, in_shard, make_run_plan, prepare
from harness._plugin.task import PARAMETER, task_of
from harness._runner.selection import Selection


class Collection:
    def __init__(self, selection: Callable[[], Selection], evals: Path, *, collect_evals: bool) -> None:
        self._selection = selection
        self._evals = evals
        self._collect_evals = collect_evals
        self._refusal: str | None = None
        self.found = False
        self.run_plan = RunPlan()

    @cached_property
    def expander(self) -> Expander:
        # Settings are read on the first eval, so that a run of plain tests never depends on them.
        return Expander(self._selection())

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        return True if collection_path == self._evals and not self._collect_evals else None

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        if file_path.suffix.casefold() not in (".yaml", ".yml"):
            return None
        among_evals = file_path.is_relative_to(self._evals) and not file_path.name.startswith(("_", "."))
        if among_evals or (self._collect_evals and parent.session.isinitpath(file_path)):
            return YamlFile.from_parent(parent, path=file_path)
        return None

    @pytest.hookimpl(trylast=True)  # so that our part ends the test's id
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if not metafunc.definition.get_closest_marker(ASK) and not _takes_our_client(metafunc):
            return
        self.found = True
        try:
            unwanted = self.expander.selection.answered is None and _deselected(metafunc)
            tasks = {} if unwanted else dict(self.expander.tasks(metafunc))
        except UsageError as error:
            self._refusal, tasks = self._refusal or str(error), {}
        metafunc.fixturenames.append(PARAMETER)
        # None stands in where nothing is to run, since pytest would make a skipped test of an empty list.
        metafunc.parametrize(PARAMETER, list(tasks) or [None], ids=list(tasks.values()) or ["none"])

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        error = _usage_error(report)
        if error:
            place = "" if str(collector.path) in str(error) else f"{collector.path}: "
            self._refusal = self._refusal or f"{place}{error}"
            return pytest.CollectReport(collector.nodeid, "passed", None, [])
        if report.passed:
            report.result = [node for node in report.result if not _stands_in(node)]
        return report

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Generator[None]:
        yield
        try:
            if self._refusal:
                raise UsageError(self._refusal)
            if self.found:
                self._plan(config, items)
        except UsageError as error:
            self.run_plan = RunPlan(refusal=str(error))
            items.clear()

    def _plan(self, config: pytest.Config, items: list[pytest.Item]) -> None:
        prepare(items, self.expander)
        planned = count_planned(items, self.expander.selection.options.lang)
        if shard := self.expander.selection.shard:
            kept = in_shard(items, shard)
            config.hook.pytest_deselected(
                items=[item for item, keep in zip(items, kept, strict=True) if not keep]
            )
            items[:] = [item for item, keep in zip(items, kept, strict=True) if keep]
        self.run_plan = replace(make_run_plan(items, self.expander), planned=planned)


class YamlFile(pytest.Module):
    def _getobj(self) -> ModuleType:
        from harness._authoring.yaml_evals import load_evals

        return load_evals(self.path, self._marker)

    def _marker(self, suite: str) -> pytest.MarkDecorator:
        self.config.addinivalue_line("markers", f"{suite}: a suite of evals")
        marker: pytest.MarkDecorator = getattr(pytest.mark, suite)
        return marker

    def funcnamefilter(self, name: str) -> bool:
        return name.startswith("test_")

    def classnamefilter(self, name: str) -> bool:
        return name.startswith("Test_")


def _takes_our_client(metafunc: pytest.Metafunc) -> bool:
    """`client` is a common name. It makes a test an eval only where nobody else defines it."""
    definitions = metafunc._arg2fixturedefs.get("client", ())
    return len(definitions) == 1 and definitions[0].func.__module__ == "harness._plugin.fixtures"


def _deselected(metafunc: pytest.Metafunc) -> bool:
    """-m rules out the whole function, so its data set need not be loaded, nor its tests made."""
    marks = {mark.name for mark in metafunc.definition.iter_markers()}
    if not (wanted := metafunc.config.option.markexpr) or "parametrize" in marks:
        return False
    words = set(re.findall(r"[^\s()]+", wanted)) - {"and", "or", "not"}
    if not words <= {*SUITES, "core"}:  # a hook may yet add other marks to the tests
        return False
    try:
        return not Expression.compile(wanted).evaluate(lambda name, /, **_: name in marks)
    except SyntaxError:  # pytest reports it
        return False


def _stands_in(node: object) -> bool:
    callspec = getattr(node, "callspec", None)
    return callspec is not None and PARAMETER in callspec.params and task_of(node) is None


def _usage_error(report: pytest.CollectReport) -> UsageError | None:
    excinfo = getattr(getattr(report, "call", None), "excinfo", None)
    return excinfo.value if excinfo and isinstance(excinfo.value, UsageError) else None

"""Decides what is collected: YAML evals, the project's suites, and the installed suites that are named."""

import re
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from harness._config.settings import Settings
from harness._config.suites import SuitePackage
from harness._plugin.collect import PACKAGE, Collection, named_markers
from harness._plugin.items import tasks_of
from harness._plugin.recorded_tests import is_recorded


class Files:
    def __init__(self, collection: Collection, settings: Settings, *, wanted: bool) -> None:
        self.collection = collection
        self.settings = settings
        self.wanted = wanted
        self._copies = {one.folder: one for one in settings.suites.values() if one.in_project}
        # These are collected by name. In a suite's own checkout, they would be found by path as well.
        self._installed = {one.folder for one in settings.suites.values() if not one.in_project}

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        unwanted = collection_path == self.settings.evals and not self.wanted
        return True if unwanted or collection_path in self._installed else None

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        if file_path.suffix.casefold() not in (".yaml", ".yml"):
            return None
        among_evals = file_path.is_relative_to(self.settings.evals) and file_path.name[0] not in "._"
        if among_evals or (self.wanted and parent.session.isinitpath(file_path)):
            return _eval_file(parent, file_path, self._copies.get(file_path.parent))
        return None

    @pytest.hookimpl(tryfirst=True)
    def pytest_collect_directory(self, path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        """pytest would import the package under its bare name, which the project's code may have too."""
        return pytest.Dir.from_parent(parent, path=path) if path in self._copies else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makemodule(
        self, module_path: Path, parent: pytest.Collector
    ) -> pytest.Module | None:
        package = self._copies.get(module_path.parent)
        return _eval_file(parent, module_path, package) if package else None

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Session) and self.wanted and report.passed:
            config, evals = collector.config, self.settings.evals
            paths = [(config.invocation_params.dir / argument).resolve() for argument in config.args]
            has_evals = any(evals.resolve().is_relative_to(path) for path in paths)
            if has_evals or config.args_source != pytest.Config.ArgsSource.ARGS:
                installed = InstalledSuites.from_parent(collector, name="installed", nodeid="installed")
                installed.find = partial(self._named, config)
                report.result.append(installed)
                self.collection.whole = (has_evals or not evals.is_dir()) and self._has_all(config, paths)
        return report

    def _has_all(self, config: pytest.Config, paths: list[Path]) -> bool:
        """Whether no place that may hold evals is left out. Only then is an eval that is not found gone."""
        settings, here = self.settings, config.invocation_params.dir
        usual = [] if settings.on_request else config.getini("testpaths")
        ignored = [here / one for one in config.option.ignore or ()]
        return (
            bool(settings.flags or settings.evals.is_relative_to(here))
            and all(
                any(place.resolve().is_relative_to(path) for path in paths)
                for place in (config.rootpath / one for one in usual)
                if place.exists()
            )
            and not any(one.resolve().is_relative_to(settings.evals.resolve()) for one in ignored)
            and not config.option.ignore_glob
        )

    def _named(self, config: pytest.Config) -> Iterator[SuitePackage]:
        settings, named = self.settings, named_markers(config)
        if not (
            named or settings.flags or settings.evals.is_dir() or "default_run" in settings.project.table
        ):
            return
        for package in (one for one in settings.suites.values() if not one.in_project):
            name, markers = package.suite.name, set(package.markers)
            has_flag = settings.flags.keys() & {
                "responses",
                *package.suite.flags,
                *["generate"] * package.suite.generates,
            }
            for one in self.collection.expander.selection.parts:
                wanted = set(one.markers) if one.listed_in else named or (markers if has_flag else set())
                if name in (one.packages or ()) or (one.packages is None and wanted & markers):
                    yield package
                    break


class OnlyMarked:
    """With `on_request`, --record and --replay take the evals, and of the other tests those marked llm."""

    def __init__(self, evals: Path) -> None:
        self.evals = evals

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        is_other = collection_path.suffix == ".py" and not collection_path.is_relative_to(self.evals)
        return (
            True
            if is_other and not re.search(rb"\bllm\b|model_calls", collection_path.read_bytes())
            else None
        )

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = [
            item
            for item in items
            if is_recorded(item) or tasks_of(item) or item.path.is_relative_to(self.evals)
        ]


class InstalledSuites(pytest.Collector):
    find: Callable[[], Iterable[SuitePackage]]

    def collect(self) -> Iterator[pytest.Collector]:
        for package in self.find():
            for path in sorted([*package.folder.glob("test_*.py"), *package.folder.glob("[!_]*.yaml")]):
                # --lf looks for a test's file by its id, so the path has to agree with it.
                shown = f"installed/{package.suite.name}/{path.name}"
                yield _eval_file(self, path, package, shown)


class EvalFile(pytest.Module):
    """A module that we load: from YAML, or as a part of a suite's package."""

    load: Callable[[], ModuleType]

    def collect(self) -> Iterable[pytest.Item | pytest.Collector]:
        self.obj = module = self.load()
        marks = getattr(module, "pytestmark", [])
        for mark in marks if isinstance(marks, list) else [marks]:
            self.add_marker(mark)
        return super().collect()

    def funcnamefilter(self, name: str) -> bool:
        return name.startswith("test_")

    def classnamefilter(self, name: str) -> bool:
        return name.startswith("Test")


def _eval_file(
    parent: pytest.Collector, path: Path, package: SuitePackage | None, shown: str = ""
) -> EvalFile:
    node = EvalFile.from_parent(parent, path=parent.config.rootpath / (shown or path), nodeid=shown or None)
    node.load = (
        partial(_import, package, path)
        if package and path.suffix == ".py"
        else partial(_yaml, parent.config, path)
    )
    if package:
        node.stash[PACKAGE] = package
    return node


def _import(package: SuitePackage, path: Path) -> ModuleType:
    return import_module(f"{package.module}.{path.stem}")


def _yaml(config: pytest.Config, path: Path) -> ModuleType:
    from harness._authoring.yaml_evals import load_evals

    def marker(suite: str) -> Callable[[Any], Any]:
        known = {
            line.partition(":")[0].partition("(")[0]
            for line in config.getini("markers")
            if "(" in line.partition(":")[0]
        }
        if suite in known:  # such as `skip` or `timeout`, which would act on the tests
            return lambda group: group
        config.addinivalue_line("markers", f"{suite}: a suite of evals")
        return getattr(pytest.mark, suite)  # type: ignore[no-any-return]

    return load_evals(path, marker)

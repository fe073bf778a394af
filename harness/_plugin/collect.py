"""Tells evals from ordinary tests, parametrizes them, and works out the run's plan."""

import re
import sys
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pytest

from harness._authoring.marks import ASK
from harness._config.default_run import is_example
from harness._config.settings import Settings
from harness._config.suites import SuitePackage
from harness._core.errors import UsageError
from harness._core.scenario import Options
from harness._core.text import suggest
from harness._plugin import pytest_internals
from harness._plugin.app_fixtures import AppFixtures, refuse_late_mocks
from harness._plugin.criteria import criterion_of
from harness._plugin.items import (
    PARAMETER,
    count_planned,
    first_task,
    in_blocks,
    keep_shard,
    make_chunks,
    plan_of,
    prepare,
    tasks_of,
    will_run,
)
from harness._session.expand import Expander, test_id
from harness._session.run_plan import Inventory, RunPlan
from harness._session.selection import Selection
from harness._session.task import Criterion, Task, Tasks
from harness._targets.target import without_parameters

if TYPE_CHECKING:
    from harness._plugin.import_mocks import ImportMocks

PACKAGE = pytest.StashKey[SuitePackage]()  # on the module of a suite's evals
_MARK = r"""\b(?:mark\.|suite=["'])([\w-]+)"""


def named_markers(config: pytest.Config) -> set[str]:
    return set(re.findall(r"(?<!not )(?<![\w-])[\w-]+", config.option.markexpr)) - {"and", "or", "not"}


class Collection:
    def __init__(self, selection: Callable[[], Selection], settings: Settings) -> None:
        self._selection = selection
        self.settings = settings
        self._refusal: str | None = None
        self.found = self._is_eval = False
        self._app_fixtures = AppFixtures()
        self.with_floor = True  # the optimizer has no use for it
        self.whole = self._whole_files = False  # every eval was looked at; every eval of the named files
        self.other_fixtures: set[str] = set()  # names of ours that another plugin has
        self.run_plan = RunPlan()
        self._markers: set[str] = set()
        self._skipped_files: list[str] = []
        self._left_out: set[str] = set()
        self._files: dict[str, set[str]] = defaultdict(set)  # by suite

    @cached_property
    def expander(self) -> Expander:
        # Settings are read on the first eval, so that a run of plain tests never depends on them.
        selection = self._selection()
        origins = [one.origin for one in selection.parts]
        floor = selection.floor_alone or (all(origins) and (self.settings.floor or "demo" in origins))
        return Expander(
            selection,
            _anonymizer,
            floor=floor and not self.settings.estimate and self.with_floor,
            bulk=self.settings.bulk,
        )

    @cached_property
    def _import_mocks(self) -> "ImportMocks | None":
        selection = self.expander.selection
        if not any(":" in app for one in selection.parts for app in one.functions.values()):
            return None
        from harness._plugin.import_mocks import ImportMocks

        return ImportMocks(self.settings.project.root, selection)

    @cached_property
    def _scored_suites(self) -> set[str]:
        suites = [one.suite for one in self.settings.suites.values()]
        return {name for suite in suites for name in suite.scored_under or [suite.name]}

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_pycollect_makeitem(
        self, collector: pytest.Collector, name: str, obj: object
    ) -> Generator[None, Any, Any]:
        self._is_eval = False
        found = yield
        if self._is_eval and not (self._app_fixtures.current or self._refusal):
            for app in self.expander.selection.fixtures:
                found = [*found, *self._app_fixtures.collect(collector, name, obj, app)]
        return found

    @pytest.hookimpl(wrapper=True)
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> Generator[None]:
        node = metafunc.definition
        if not node.get_closest_marker(ASK) and not self._only_takes_client(metafunc):
            return (yield)
        self.found = self._is_eval = True
        if app := self._app_fixtures.current:
            self._app_fixtures.follow(metafunc)
        names = list(metafunc.fixturenames)
        ours = [name for name in self.other_fixtures if self._takes_from_plugin(metafunc, name)]
        metafunc.fixturenames[:] = [name for name in names if name not in ours]
        yield  # first, so that our part ends the test's id
        tasks = []
        try:
            package = next((one.stash[PACKAGE] for one in node.iter_parents() if PACKAGE in one.stash), None)
            criterion = criterion_of(metafunc, names, self._scored_suites, package, tuple(ours))
            self._markers |= criterion.markers
            if node.path.is_relative_to(root := self.settings.project.root):
                self._files[criterion.suite].add(node.path.relative_to(root).as_posix())
            if self._deselected(metafunc, criterion.markers):
                self.expander.partial.add(criterion.suite)
            else:
                self._note_if_left_out(node, criterion)
                if self._import_mocks:
                    self._import_mocks.keep_in_test(criterion, node, bulk=self.settings.bulk)
                own = (task for task in self.expander.tasks(criterion) if task.fixture == app)
                tasks = self._grouped(own, metafunc.config)
                tasks = tasks if not (app and tasks) or self._app_fixtures.reaches(node) else []
                refuse_late_mocks(metafunc, (task for task, _ in tasks if isinstance(task, Task)))
        except UsageError as error:
            self._refusal = self._refusal or str(error)
        metafunc.fixturenames.append(PARAMETER)
        # None stands in where nothing is to run, since pytest would make a skipped test of an empty list.
        metafunc.parametrize(
            PARAMETER, [one for one, _ in tasks] or [None], ids=[name for _, name in tasks] or ["none"]
        )
        return None

    def _note_if_left_out(self, node: pytest.Item, criterion: Criterion) -> None:
        """An eval of the project that is selected, but that no baseline's part of the default run takes."""
        parts, option = self.expander.selection.parts, node.config.option
        package = self.settings.suites.get(criterion.package)
        words = f"{node.nodeid} {' '.join(criterion.markers)}".lower()
        if (
            parts
            and all(one.origin == "baseline" for one in parts)
            and not any(one.covers(criterion.markers, criterion.package) for one in parts)
            and not criterion.only_judges
            and (package is None or package.in_project)
            and will_run(node)
            and not (node.path.is_file() and is_example(node.path))
            and pytest_internals.may_match(option.markexpr, criterion.markers.__contains__)
            and pytest_internals.may_match(option.keyword, lambda word: word.lower() in words)
        ):
            self._left_out.add(criterion.suite)

    def _grouped(self, tasks: Iterable[Task], config: pytest.Config) -> list[tuple[Task | Tasks, str]]:
        """Each task with its test id. Those that are graded in chunks share one stand-in."""
        by_name = config.option.keyword or config.getoption("lf", False) or config.getoption("deselect", None)
        by_name = by_name or any("[" in argument for argument in config.args)
        found: list[tuple[Task | Tasks, str]] = []
        groups, bulk = {"floor": Tasks(), "chunk": Tasks()}, self.settings.bulk
        for task in tasks:
            if by_name or task.needs_item or not (task.is_floor or (bulk and task.scored)):
                found.append((task, test_id(task)))
                if bulk and task.scored:
                    why = (
                        "-k, --lf and ids choose single tests"
                        if by_name
                        else "it has other fixtures or marks"
                    )
                    self.expander.selection.options.note(
                        f"--bulk runs {task.criterion.suite} as single tests, since {why}"
                    )
            else:
                groups["floor" if task.is_floor else "chunk"].append(task)
        return [*found, *((group, name) for name, group in reversed(groups.items()) if group)]

    def _takes_from_plugin(self, metafunc: pytest.Metafunc, name: str) -> bool:
        return name in metafunc.fixturenames and not pytest_internals.is_local(
            metafunc.definition, name, in_other_plugin=name in self.other_fixtures
        )

    def _only_takes_client(self, metafunc: pytest.Metafunc) -> bool:
        """`client` is a common name. Outside the folder of evals, another plugin's comes first."""
        among_evals = metafunc.definition.path.is_relative_to(self.settings.evals)
        return any(
            self._takes_from_plugin(metafunc, name) and (among_evals or name not in self.other_fixtures)
            for name in ("client", "judge_client")
        )

    def _deselected(self, metafunc: pytest.Metafunc, markers: frozenset[str]) -> bool:
        """-m rules out the whole function, so its data set need not be loaded, nor its tests made."""
        wanted = metafunc.config.option.markexpr
        words = set(wanted.replace("(", " ").replace(")", " ").split()) - {"and", "or", "not"}
        # A hook may yet add other marks to the tests, and --responses has to know every case.
        if (
            not words
            or not words <= {*self._scored_suites, *self.settings.suites}
            or "responses" in self.settings.flags
        ):
            return False
        return "parametrize" not in markers and not pytest_internals.may_match(wanted, markers.__contains__)

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(error := pytest_internals.collection_error(report), UsageError):
            place = f"{collector.path}: " if isinstance(collector, pytest.File) else ""
            message = f"{'' if str(collector.path) in str(error) else place}{error}"
            if place and collector.config.option.continue_on_collection_errors:
                return pytest.CollectReport(collector.nodeid, "failed", message, [])
            self._refusal = self._refusal or message
            return pytest.CollectReport(collector.nodeid, "passed", None, [])
        if report.skipped and collector.path.is_relative_to(self.settings.evals):
            self._skipped_files.append(collector.nodeid)
        if report.passed:
            report.result = [node for node in report.result if not _stands_in(node)]
        return report

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> Generator[None]:
        _mark_with_suites(session.config, items)
        self._whole_files = not (session.testsfailed or session.config.getoption("lf", False))
        self.whole &= self._whole_files
        self._whole_files &= not any("::" in one for one in session.config.args)
        yield
        try:
            if self._refusal:
                raise UsageError(self._refusal)
            self._check_skipped_files(session.config)
            if "expander" in vars(self) or (self._skipped_files and self.settings.flags):
                self._app_fixtures.check(self.expander.selection.options, self.settings)
                self._check_default_run(session.config)
                self._plan(session.config, items)
        except UsageError as error:
            self.run_plan = RunPlan(refusal=str(error))
            items.clear()

    def _check_skipped_files(self, config: pytest.Config) -> None:
        """A file that skips itself gives no results, so only its text shows its marks."""
        for name in self._skipped_files:
            path = config.rootpath / name
            text = path.read_text("utf-8", "replace") if path.is_file() else ""
            marks = {path.stem.removeprefix("test_"), *re.findall(_MARK, re.sub("#.*", "", text))}
            if (
                "required" in marks
                and pytest_internals.may_match(config.option.markexpr, marks.__contains__)
                and pytest_internals.may_match(config.option.keyword, name.__contains__)
                and any(one.models and one.covers(marks, "") for one in self.expander.selection.parts)
            ):
                raise UsageError(
                    f"{name} has a required criterion, but was skipped whole; let it run, or --ignore it"
                )

    def _check_default_run(self, config: pytest.Config) -> None:
        if not self.whole:
            return
        named = named_markers(config)
        # A baseline's suite that is gone is in the run's account.
        for one in (one for one in self.expander.selection.parts if one.origin != "baseline"):
            for suite in sorted((set(one.markers) & named if named else set(one.markers)) - self._markers):
                remedy = suggest(suite, sorted(self._markers))
                raise UsageError(f"{one.listed_in} has the suite {suite!r}, but no eval does; {remedy}")

    def _check_generators(self, config: pytest.Config) -> None:
        named, suites = named_markers(config), self.settings.suites.values()
        able = sorted(one.suite.name for one in suites if one.suite.generates)
        fixed = {name for one in suites for name in one.markers} - {*able}
        if self.settings.generate and named and named <= fixed:
            raise UsageError(
                f"--generate makes no cases for {', '.join(sorted(named))}; "
                f"drop it, or choose from {', '.join(able)}"
            )

    def _plan(self, config: pytest.Config, items: list[pytest.Item]) -> None:
        if sys.flags.optimize and any(map(tasks_of, items)):
            raise UsageError(
                "Python's -O drops asserts, so every criterion could be met; unset PYTHONOPTIMIZE"
            )
        self._check_generators(config)
        prepare(items)
        planned = count_planned(items)
        if shard := self.expander.selection.shard:
            config.hook.pytest_deselected(items=keep_shard(items, shard))
        blocks = in_blocks(items, gated=self.settings.gated) if self.settings.until_settled else {}
        make_chunks(items, blocks)
        self.run_plan = replace(
            plan_of(((item, task) for item in items for task in tasks_of(item)), self.expander),
            planned=planned,
            blocks=blocks,
            markers=sorted(self._markers),
            inventory=self._inventory(config),
        )
        self.expander.loaded.clear()  # so that a case is freed once it is graded

    def _inventory(self, config: pytest.Config) -> Inventory:
        expander, suites = self.expander, self.settings.suites.values()
        loaded = {criterion.package for criterion, _ in expander.expanded}
        suite_names = {
            *self._scored_suites,
            *self.settings.suites,
            *(one.suite for one, _ in expander.expanded),
        }
        return Inventory(
            list(expander.inventory()),
            whole=self.whole,
            files={suite: sorted(files) for suite, files in self._files.items()},
            places=[
                str(self.settings.evals),
                *(str(config.rootpath / one) for one in config.getini("testpaths")),
            ],
            whole_files=self._whole_files,
            entries=sorted(self._app_fixtures.entries),
            fixtures=sorted({*map(without_parameters, self._app_fixtures.entries)}),
            partial=sorted(expander.partial),
            unloaded=sorted(one.suite.name for one in suites if one.suite.name not in loaded),
            left_out=sorted(self._left_out),
            skipped_files=self._skipped_files,
            markexpr=config.option.markexpr,
            keyword=config.option.keyword,
            other_marks=sorted(named_markers(config) - suite_names),
        )


def _mark_with_suites(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Only where -m has the name: a suite called `timeout` or `skip` must not act as that mark."""
    marked: set[str] = set()
    for item in items if config.option.markexpr else ():
        if (task := first_task(item)) and (suite := task.criterion.suite) in config.option.markexpr:
            if suite not in marked:
                marked.add(suite)
                config.addinivalue_line("markers", f"{suite}: a suite of evals")
            if not item.get_closest_marker(suite):
                item.add_marker(suite)


def _anonymizer(options: Options) -> Callable[[str], str] | None:
    if not options.flags.get("vault"):
        return None
    from harness._kits.notes import anonymizer

    return anonymizer(options)


def _stands_in(node: object) -> bool:
    callspec = getattr(node, "callspec", None)
    return callspec is not None and PARAMETER in callspec.params and not tasks_of(node)


COLLECTION = pytest.StashKey[Collection]()

"""Collects each eval once more for each fixture that is an application, as if the eval asked for it.

pytest then does the rest: the fixture's scope, its parameters, their ids and their marks.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import pytest

from harness._broker.access import catalogue_of
from harness._config.settings import Settings
from harness._core.errors import UsageError
from harness._core.scenario import Options
from harness._core.text import suggest
from harness._plugin import pytest_internals
from harness._plugin.app_in_test import ANSWERS, inner_cell
from harness._plugin.items import PARAMETER, task_of
from harness._session.task import Task


class AppFixtures:
    def __init__(self) -> None:
        self.current = ""  # the fixture for which an eval is being collected
        self._parametrized: list[list[str]] = []  # its parameters' names, for each part of its id
        self.entries: set[str] = set()
        self._seen: set[str] = set()
        self._unseen: dict[str, pytest.Item] = {}  # an eval that is outside the fixture's reach

    def collect(self, collector: pytest.Collector, name: str, function: object, app: str) -> list[Any]:
        self.current, self._parametrized = app, []
        collector.add_marker(pytest.mark.usefixtures(app))
        try:
            items = collector.ihook.pytest_pycollect_makeitem(collector=collector, name=name, obj=function)
        finally:
            self.current = ""
            collector.own_markers.pop()
        for item in items:
            self._name_entry(item, app)
        return list(items)

    def follow(self, metafunc: pytest.Metafunc) -> None:
        """pytest keeps no record of which parameters each part of an id stands for."""
        real = metafunc.parametrize

        def parametrize(argnames: Any, *arguments: Any, **options: Any) -> None:
            self._parametrized.append(
                argnames.replace(",", " ").split() if isinstance(argnames, str) else argnames
            )
            real(argnames, *arguments, **options)

        metafunc.parametrize = parametrize  # type: ignore[method-assign]

    def reaches(self, definition: pytest.Item) -> bool:
        if self.current in pytest_internals.fixture_functions(definition):
            self._seen.add(self.current)
            return True
        self._unseen.setdefault(self.current, definition)
        return False

    def check(self, options: Options, settings: Settings) -> None:
        for app, definition in self._unseen.items():
            if app not in self._seen:
                known = [*pytest_internals.project_fixtures(definition), *catalogue_of(settings).apps]
                raise UsageError(
                    f"--app {app}: no eval sees a fixture of this name; define it in conftest.py, or write "
                    f"MODULE:FUNCTION, as in bot.main:answer{f' ({suggest(app, known)})' if known else ''}"
                )
            options.note(
                f"{app} is not asked by the evals that cannot see this fixture, such as {definition.nodeid}; "
                "if it should be, move it to conftest.py"
            )

    def _name_entry(self, item: Any, app: str) -> None:
        """The application's parameters name its entry, and the test's own name its criterion."""
        if not (task := task_of(item)):
            return
        closure = {*pytest_internals.closure(item, app)}
        parts = list(zip(self._parametrized, pytest_internals.id_parts(item), strict=False))[:-1]
        of_app = "-".join(part for names, part in parts if not closure.isdisjoint(names))
        of_test = "-".join(part for names, part in parts if closure.isdisjoint(names))
        task = item.callspec.params[PARAMETER] = replace(
            task,
            model=task.model.replace(app, f"{app}[{of_app}]", 1) if of_app else task.model,
            name=f"{task.name}[{of_test}]" if of_test else task.name,
        )
        self.entries.add(task.model)


def refuse_late_mocks(metafunc: pytest.Metafunc, tasks: Iterable[Task]) -> None:
    """A decorator such as `mock.patch` must have started when the application answers."""
    asking = (one for one in tasks if one.needs_reply and one.in_test)
    if hasattr(metafunc.function, "__wrapped__") and (task := next(asking, None)):
        in_set_up = ANSWERS.intersection(task.criterion.fixtures).difference(task.criterion.supplied)
        if in_set_up or not inner_cell(metafunc.function):
            raise UsageError(
                f"{metafunc.definition.nodeid}: its decorator would take effect only after the application "
                "has answered; move what it does, such as a mock, into a fixture"
            )

"""Makes the values of `Attempt` into fixtures, without taking a name from another plugin."""

from inspect import signature
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from harness._plugin import pytest_internals
from harness._plugin.attempt import ATTEMPT, FIXTURES, Attempt
from harness._plugin.collect import Collection
from harness._plugin.items import PARAMETER


class Fixtures:
    def __init__(self, collection: Collection) -> None:
        self.taken = collection.other_fixtures

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        """Another plugin's fixture, such as Django's `client`, keeps its name. Evals still get ours."""
        plugins, ours = session.config.pluginmanager, ModuleType("llm-bench-fixtures")
        kind, overridden = type(pytest.fixture(lambda: None)), set()
        for name, plugin in plugins.list_name_plugin():
            values = [*getattr(plugin, "__dict__", {}).values(), *vars(type(plugin)).values()]
            theirs = [one for one in values if type(one) is kind and one.name in FIXTURES]
            if not name.endswith("conftest.py"):
                self.taken |= {one.name for one in theirs}
            elif session.config.rootpath.is_relative_to(Path(name).parent):
                # If we are loaded late, pytest would put ours before the root conftest's.
                overridden |= {one.name for one in theirs if one.name not in signature(one).parameters}
        for name in {*FIXTURES} - self.taken - overridden:
            setattr(ours, name, _as_fixture(name))
        plugins.register(ours)

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        """Hand a test our values directly: resolving them as fixtures would be a third of its time.

        They stay fixtures for overriding, and for other fixtures that ask for them.
        """
        if not (attempt := item.stash.get(ATTEMPT, None)) or not isinstance(item, pytest.Function):
            return
        item.funcargs[PARAMETER] = attempt.task
        pytest_internals.skip_idle_fixtures(item)
        for name in attempt.task.criterion.supplied:
            item.funcargs[name] = None if attempt.task.in_test else getattr(attempt, name)()


def _as_fixture(name: str) -> Any:
    def fixture(request: pytest.FixtureRequest) -> Any:
        if attempt := request.node.stash.get(ATTEMPT, None):
            return getattr(attempt, name)()
        raise pytest.FixtureLookupError(
            name, request, f"fixture {name!r} not found; only an eval has it, as with @ask(...)"
        )

    fixture.__doc__ = getattr(Attempt, name).__doc__
    return pytest.fixture(fixture, name=name)

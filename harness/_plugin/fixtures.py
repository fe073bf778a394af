"""The fixtures that evals take."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from types import ModuleType
from typing import Any

import pytest

from harness._authoring.client import Client, as_reply
from harness._checks.reply import Reply
from harness._checks.verdict import Verdict
from harness._core.errors import NoReply
from harness._core.scenario import Options, Scenario
from harness._plugin import pytest_internals
from harness._plugin.grading import Grading
from harness._plugin.task import ATTEMPT, PARAMETER, Attempt, Task, Trial, task_of

GRADING = pytest.StashKey[Grading]()
Maker = Callable[[pytest.Item, Task, Grading], Any]
_MAKERS: dict[str, Maker] = {}


class Fixtures:
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        """Another plugin's fixture, such as Django's `client`, keeps its name. Evals still get ours."""
        plugins, ours = session.config.pluginmanager, ModuleType("llm-bench-fixtures")
        kind = type(pytest.fixture(lambda: None))
        taken = session.config.stash[GRADING].collection.other_fixtures
        for name, plugin in plugins.list_name_plugin():
            if plugin and not name.endswith("conftest.py"):
                values = [*getattr(plugin, "__dict__", {}).values(), *vars(type(plugin)).values()]
                taken |= _MAKERS.keys() & {getattr(one, "name", "") for one in values if type(one) is kind}
        for name in _MAKERS.keys() - taken:
            setattr(ours, name, _as_fixture(_MAKERS[name]))
        plugins.register(ours)

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        """Hand a test our values directly: resolving them as fixtures would be a third of its time.

        They stay fixtures for overriding, and for other fixtures that ask for them.
        """
        if not (task := task_of(item)) or not isinstance(item, pytest.Function):
            return
        item.funcargs[PARAMETER] = task
        pytest_internals.skip_idle_fixtures(item)
        functions = pytest_internals.fixture_functions(item)
        shared = {name for _, taken in functions.values() for name in taken}
        ours = [
            name for name, (one, _) in functions.items() if name in _MAKERS and one.__module__ == __name__
        ]
        for name in (*task.criterion.supplied, *(name for name in ours if name not in shared)):
            item.funcargs[name] = _MAKERS[name](item, task, item.config.stash[GRADING])


class _Replies(list[Reply]):
    """Notes which replies are looked at: an empty one is a miss only for a criterion that is about it."""

    def __init__(self, replies: list[Reply], attempt: Attempt) -> None:
        super().__init__(replies)
        self._attempt = attempt

    def __getitem__(self, index: Any) -> Any:
        places = range(len(self))[index]
        self._attempt.read(max(places, default=-1) if isinstance(index, slice) else places)
        return super().__getitem__(index)

    def __iter__(self) -> Iterator[Reply]:
        self._attempt.read(len(self) - 1)
        return super().__iter__()


def _as_fixture(make: Maker) -> Any:
    def fixture(request: pytest.FixtureRequest) -> Any:
        if task := task_of(request.node):
            return make(request.node, task, request.config.stash[GRADING])
        raise pytest.FixtureLookupError(
            make.__name__,
            request,
            f"fixture {make.__name__!r} not found; only an eval has it, as with @ask(...)",
        )

    fixture.__doc__ = make.__doc__
    return pytest.fixture(fixture, name=make.__name__)


def _fixture(make: Maker) -> Maker:
    _MAKERS[make.__name__] = make
    return make


@_fixture
def reply(item: pytest.Item, task: Task, grading: Grading) -> Reply:
    """The model's reply to the scenario's last turn."""
    answers = grading.answers(item, task)
    place = min(len(task.scenario.turns), len(answers)) - 1
    item.stash[ATTEMPT].read(place)
    return as_reply(answers[place].completion)


@_fixture
def replies(item: pytest.Item, task: Task, grading: Grading) -> list[Reply]:
    """The model's reply to each turn."""
    answers = grading.answers(item, task)
    if len(answers) != task.scenario.all_turns:
        raise NoReply(
            f"{task.scenario.all_turns} replies are needed, not {len(answers)}; list one for each turn"
        )
    return _Replies([as_reply(answer.completion) for answer in answers], item.stash[ATTEMPT])


@_fixture
def verdict(item: pytest.Item, task: Task, grading: Grading) -> Verdict | None:
    """The judge's ruling on the rubric of `@judge`."""
    grading.answers(item, task)
    return item.stash[ATTEMPT].verdict


@_fixture
def scenario(item: pytest.Item, task: Task, grading: Grading) -> Scenario:
    """The scenario that was asked."""
    return task.scenario


@_fixture
def criterion(item: pytest.Item, task: Task, grading: Grading) -> Any:
    """One value of `scenario.criteria`. The test runs once for each."""
    grading.answers(item, task)
    return task.scenario.criteria[task.entry or ""]


@_fixture
def options(item: pytest.Item, task: Task, grading: Grading) -> Options:
    """The run's options, such as its language."""
    chosen = task.combination.options
    return replace(chosen, lang=task.example.lang) if task.example else chosen


@_fixture
def trial(item: pytest.Item, task: Task, grading: Grading) -> Trial:
    """The names of the model and prompt under test, and the sample's number."""
    return Trial(task.model, task.prompt.name, task.sample)


@_fixture
def record(item: pytest.Item, task: Task, grading: Grading) -> Callable[..., None]:
    """Adds values to the test's result. `credit` (0 to 1) and `detail` replace the usual ones."""
    recorded = item.stash[ATTEMPT].recorded

    def add(**values: Any) -> None:
        if not 0 <= values.get("credit", 0) <= 1:
            raise ValueError(f"credit is {values['credit']}; give a number from 0 to 1")
        json.dumps(values, allow_nan=False)  # fails in the test that recorded it, not at the end of the run
        recorded.update(values)

    return add


@_fixture
def client(item: pytest.Item, task: Task, grading: Grading) -> Client:
    """Asks the model under test, for tests that decide their next message as they go."""
    return grading.client(item, task)


@_fixture
def judge_client(item: pytest.Item, task: Task, grading: Grading) -> Client | None:
    """Asks the `--judge` model. None when there is no judge."""
    judge = task.combination.judge
    return grading.client(item, task, judge) if judge and not task.example else None

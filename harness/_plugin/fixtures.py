"""The fixtures that evals take."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pytest

from harness._authoring.client import Client, as_reply
from harness._checks.reply import Reply
from harness._checks.verdict import Verdict
from harness._core.errors import NoReply
from harness._core.scenario import Options, Scenario
from harness._plugin.grading import Grading
from harness._plugin.task import ATTEMPT, PARAMETER, Task, Trial, task_of

GRADING = pytest.StashKey[Grading]()
Maker = Callable[[pytest.Item, Task, Grading], Any]
_MAKERS: dict[object, Maker] = {}  # by fixture function


def pytest_runtest_setup(item: pytest.Item) -> None:
    """Hand a test our values directly: resolving them as fixtures would be a third of its time.

    They stay fixtures for overriding, and for other fixtures that ask for them.
    """
    if not (task := task_of(item)) or not isinstance(item, pytest.Function):
        return
    # syrupy gives every test a fixture that patches PyCharm's diffs of snapshots, which evals do not have.
    item.funcargs |= {PARAMETER: task, "request": item._request, "_syrupy_apply_ide_patches": None}
    definitions = item._fixtureinfo.name2fixturedefs
    shared = {name for found in definitions.values() for name in found[-1].argnames}
    for name, found in definitions.items():
        if name not in shared and (make := _MAKERS.get(found[-1].func)):
            item.funcargs[name] = make(item, task, item.config.stash[GRADING])


def _fixture(make: Maker) -> Any:
    """Outside evals, give way to another plugin's fixture of the same name, such as Django's `client`."""

    def fixture(request: pytest.FixtureRequest) -> Any:
        if task := task_of(request.node):
            return make(request.node, task, request.config.stash[GRADING])
        try:
            return request.getfixturevalue(make.__name__)
        except pytest.FixtureLookupError:
            pass
        pytest.fail(
            f"`{make.__name__}` needs a scenario; mark the test with @ask(Scenario(...))", pytrace=False
        )

    fixture.__doc__ = make.__doc__
    _MAKERS[fixture] = make
    return pytest.fixture(fixture, name=make.__name__)


@_fixture
def reply(item: pytest.Item, task: Task, grading: Grading) -> Reply:
    """The model's reply to the scenario's last turn."""
    return as_reply(grading.answers(item, task)[-1].completion)


@_fixture
def replies(item: pytest.Item, task: Task, grading: Grading) -> list[Reply]:
    """The model's reply to each turn."""
    answers = grading.answers(item, task)
    if len(answers) != len(task.scenario.turns):
        raise NoReply(
            f"{len(task.scenario.turns)} replies are needed, not {len(answers)}; list one for each turn"
        )
    return [as_reply(answer.completion) for answer in answers]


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
    chosen = grading.collection.expander.selection.options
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
    judge = grading.collection.expander.selection.judge
    return grading.client(item, task, judge) if judge and not task.example else None

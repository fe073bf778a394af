"""Reads a test function, its marks and its fixtures, as a criterion."""

import inspect
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import pytest

from harness._authoring.marks import ASK, EXAMPLES, JUDGE
from harness._config.suites import SuitePackage
from harness._core.errors import UsageError
from harness._core.scenario import Scenario
from harness._plugin import pytest_internals
from harness._plugin.attempt import FIXTURES
from harness._session.task import NO_TURN, Criterion, Judged

# Only pytest's own protocol honours these.
_ITEM_MARKS = {
    "skip",
    "skipif",
    "xfail",
    "parametrize",
    "usefixtures",
    "filterwarnings",
    "timeout",
    "django_db",
}


def criterion_of(
    metafunc: pytest.Metafunc,
    fixtures: Sequence[str],
    suites: Collection[str],
    package: SuitePackage | None,
    replaced: Collection[str],
) -> Criterion:
    """`replaced` are fixtures that another plugin has too, and that this test gets from us."""
    node, function, cls = metafunc.definition, metafunc.function, metafunc.cls
    asked, marks = node.get_closest_marker(ASK), [mark.name for mark in node.iter_markers()]
    method, description = node.name, " ".join((inspect.getdoc(function) or "").split())
    name = method.removeprefix("test").lstrip("_")
    unmarked = package.suite.name if package else node.path.stem.removeprefix("test_")
    suite = (asked and asked.kwargs["suite"]) or next((mark for mark in marks if mark in suites), unmarked)
    examples = [example for mark in node.iter_markers(EXAMPLES) for example in mark.kwargs["examples"]]
    judged = _judged(node, description, fixtures)
    if examples and judged and judged.versus:
        raise UsageError(f"{node.nodeid}: an example has no other reply to compare with; remove the examples")
    functions = pytest_internals.fixture_functions(node)
    ours = [
        one
        for one, (found, _) in functions.items()
        if one in FIXTURES and found.__module__ == pytest_internals.OUR_FIXTURES
    ]
    shared = {one for _, taken in functions.values() for one in taken}
    parameters = list(inspect.signature(function).parameters.values())
    is_method = (
        cls
        and not isinstance(inspect.getattr_static(cls, method), staticmethod | classmethod)
        and not inspect.ismethod(function)
    )
    own = [one.name for one in parameters[bool(is_method) :] if one.default is one.empty]
    others = [found for one, (found, _) in functions.items() if one not in (*ours, *replaced)]
    direct = (
        functions
        and {*own} <= {*ours, *replaced}
        and _ITEM_MARKS.isdisjoint(marks)
        and all(map(_is_plugins, others))
    )
    uses_client = "client" in (*ours, *replaced) and "client" in own
    taken = {*own, *(name for mark in node.iter_markers("usefixtures") for name in mark.args)}
    theirs = {
        name: found
        for name, (found, _) in functions.items()
        if name not in (*ours, *replaced) and found.__name__ != "get_direct_param_fixture_func"
    }
    has_fixtures = (
        uses_client
        or hasattr(function, "__wrapped__")
        or not functions  # pytest has changed, so we cannot tell
        or any(map(_may_set_up, node.iter_markers()))
        or not taken.isdisjoint({*theirs, "request"})
        or not all(map(_is_plugins, theirs.values()))
    )
    return Criterion(
        name,
        description=description or (judged.rubric if judged and isinstance(judged.rubric, str) else ""),
        suite=suite,
        markers=frozenset((*marks, suite)),
        package=package.suite.name if package else "",
        # A test that only talks through `client` is a case of its own.
        sources=asked.kwargs["sources"]
        if asked
        else (Scenario(f"{cls.__name__}.{name}" if cls else name, NO_TURN),),
        fixtures=fixtures,
        supplied=(*replaced, *(one for one in ours if one not in shared)),
        arguments=own if direct else None,
        bound=(lambda: getattr(cls(), method)) if cls else (lambda: function),
        examples=() if package and not package.in_project else examples,
        needs_reply=bool(judged or (asked and not {"reply", "replies"}.isdisjoint(fixtures))),
        has_fixtures=has_fixtures,
        uses_client=uses_client,
        only_judges=not asked and "client" not in fixtures,
        version=package.suite.version if package else 1,
        check=getattr(function, "llm_check", ""),
        applies=getattr(function, "llm_applies", None),
        expects=getattr(function, "llm_expects", None),
        judged=judged,
    )


def _judged(node: pytest.Item, description: str, fixtures: Collection[str]) -> Judged | None:
    mark = node.get_closest_marker(JUDGE)
    judged: Judged | None = mark.kwargs["judged"] if mark else None
    if judged and not judged.rubric:
        judged = judged._replace(rubric=description)
    if (judged or "verdict" in fixtures) and not (judged and judged.rubric and node.get_closest_marker(ASK)):
        raise UsageError(f'{node.nodeid}: a judged test needs @ask(...) and @judge("what a good reply does")')
    if judged and not judged.second_opinion and "verdict" not in fixtures:
        raise UsageError(
            f"{node.nodeid}: @judge has no effect; take the `verdict` fixture and assert verdict.met"
        )
    return judged


def _may_set_up(mark: pytest.Mark) -> bool:
    """Plugins act on marks such as `django_db` and `freeze_time(...)`. A bare mark usually just selects."""
    harmless = {*_ITEM_MARKS, ASK, EXAMPLES, JUDGE, "asyncio", "flaky", "xdist_group"}
    return mark.name == "django_db" or bool((mark.args or mark.kwargs) and mark.name not in harmless)


def _is_plugins(fixture: Any) -> bool:
    """An installed plugin's automatic fixture is for ordinary tests. pytest's own stand for setup methods."""
    folders = Path(inspect.getfile(inspect.unwrap(fixture))).parts
    installed = "site-packages" in folders or "dist-packages" in folders
    return installed and not fixture.__module__.startswith("_pytest.python")

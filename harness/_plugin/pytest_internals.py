"""Every private name of pytest that we use. Where one is gone, a run is only slower or plainer."""

import inspect
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any

import pytest

OUR_FIXTURES = "harness._plugin.fixtures"


def fixture_functions(node: Any) -> Mapping[str, tuple[Any, Collection[str]]]:
    """For each fixture of a test: its function and that function's fixtures. Empty if unknown."""
    try:
        return {
            name: (found[-1].func, found[-1].argnames)
            for name, found in node._fixtureinfo.name2fixturedefs.items()
        }
    except (AttributeError, TypeError):
        return {}


def closure(node: Any, name: str) -> list[str]:
    """This fixture of a test, and all that it uses, the nearest first."""
    functions, found = fixture_functions(node), [name]
    for one in found:
        found += [each for each in functions.get(one, (None, ()))[1] if each not in found]
    return found


def project_fixtures(node: Any) -> list[str]:
    """The names of those that the project defines."""
    with suppress(AttributeError):
        known = node.session._fixturemanager._get_all_fixture_defs()
        return [one.argname for one in known if one.baseid or one.func.__module__.endswith("conftest")]
    return []


def id_parts(item: Any) -> list[str]:
    """One for each call of `parametrize`."""
    return list(getattr(item.callspec, "_idlist", None) or item.callspec.id.split("-"))


def asyncio_runner(item: Any, app: str) -> Any:
    """That of the application's nearest async fixture, else of any of the test's, or None."""
    with suppress(AttributeError, KeyError, ValueError, pytest.FixtureLookupError):
        known = item._fixtureinfo.name2fixturedefs
        for fixture in (known[name][-1] for name in (*closure(item, app), *known) if name in known):
            if not (inspect.iscoroutinefunction(fixture.func) or inspect.isasyncgenfunction(fixture.func)):
                continue
            if "anyio_backend" in known:
                return sys.modules["anyio.pytest_plugin"]._current_runner._runner
            scope = getattr(fixture.func, "_loop_scope", None)
            scope = scope or item.config.getini("asyncio_default_fixture_loop_scope")
            scope = fixture.scope if scope in (None, "", "fixture-scope") else scope
            return item._request.getfixturevalue(f"_{scope}_scoped_runner")
    return None


def is_local(node: pytest.Item, name: str, *, in_other_plugin: bool) -> bool:
    """Whether the test's value of this name comes from its project, and from no plugin."""
    functions = fixture_functions(node)
    if name not in functions:
        return bool(functions)  # it is a parameter of the test
    function = functions[name][0]
    if not in_other_plugin:
        return bool(function.__module__ != OUR_FIXTURES)
    in_module = name in vars(getattr(node, "module", pytest))
    return in_module or inspect.getfile(inspect.unwrap(function)).endswith(("conftest.py", node.path.name))


def skip_idle_fixtures(item: Any) -> None:
    """syrupy gives every test a fixture for PyCharm's diffs of snapshots, which evals do not have."""
    with suppress(AttributeError):
        item.funcargs |= {"request": item._request, "_syrupy_apply_ide_patches": None}


def may_match(expression: str, has: Callable[[str], bool]) -> bool:
    """Whether -m or -k selects a test that `has` some of its words. True if we cannot tell."""
    try:
        from _pytest.mark.expression import Expression

        return not expression or Expression.compile(expression).evaluate(lambda name, /, **_: has(name))
    except Exception:
        return True


def collection_error(report: pytest.CollectReport) -> BaseException | None:
    return getattr(getattr(getattr(report, "call", None), "excinfo", None), "value", None)


def junit_name(config: pytest.Config, nodeid: str) -> str:
    """A test's classname and name in JUnit XML, joined by a dot."""
    from _pytest.junitxml import mangle_test_address

    return ".".join([*filter(None, [config.option.junitprefix]), *mangle_test_address(nodeid)])


def leave_our_asserts(config: pytest.Config) -> None:
    """pytest compiles a plugin's whole package anew, and on every run where it cannot keep the result."""
    with suppress(AttributeError):
        hook: Any = config.pluginmanager.rewrite_hook
        hook._must_rewrite.discard("harness")
        hook._marked_for_rewrite_cache.clear()


def share_locations(items: Iterable[pytest.Item]) -> None:
    """pytest looks up the function's file and line again for each of its tests."""
    places: dict[object, tuple[Any, ...]] = {}
    for item in items:
        if type(item) is pytest.Function:
            if (function := (item.parent, item.originalname)) not in places:
                places[function] = item.location[:2]
            vars(item)["location"] = (*places[function], item.getmodpath())


def remember_hooks(session: pytest.Session) -> None:
    """After collection no conftest is added, so the hooks for a path stay the same."""
    with suppress(AttributeError, TypeError):
        session.gethookproxy = cache(session.gethookproxy)  # type: ignore[method-assign, assignment]

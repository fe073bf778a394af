"""Stands in for the plugin in a run of ordinary tests, and loads it if an eval or a marked test turns up.

Loading takes a few tenths of a second, so this file imports next to nothing.
"""

import sys
import tomllib
from collections.abc import Generator, Iterable
from pathlib import Path

import pytest

from harness._plugin.pytest_internals import fixture_functions

PLUGIN = "harness.plugin"
MARKERS = {
    "llm": "its model calls are replayed, or with --record fetched",
    "required": "a criterion whose miss or skip fails the run, whatever the baseline says",
    **{name: f"set by harness.{name}" for name in ("llm_ask", "llm_eg", "llm_judge")},
}
_FIXTURES = {"client", "judge_client", "model_calls"}  # a test that takes one may be ours, with no mark
_NEED_THE_PLUGIN = ("help", "markers", "showfixtures", "update_snapshots", "numprocesses", "tx")


def stand_in(config: pytest.Config, parser: pytest.Parser, args: list[str], root: Path) -> "Dormant | None":
    """None where the command or the project calls for the plugin from the start."""
    options, unknown = parser.parse_known_and_unknown_args(args)
    try:
        table = tomllib.loads((root / "pyproject.toml").read_text("utf-8")).get("tool", {}).get("harness", {})
    except FileNotFoundError:
        table = {}
    except ValueError:  # the plugin says what is wrong
        return None
    evals = (root / str(table.get("evals", "evals"))).resolve()
    paths = [
        (config.invocation_params.dir / path.partition("::")[0]).resolve() for path in options.file_or_dir
    ]
    has_evals = (
        evals.is_dir() or (root / "fixtures/baselines").is_dir() or {"default_run", "baselines"} & {*table}
    )
    reaches_evals = not paths or any(map(evals.is_relative_to, paths))
    if (
        unknown
        or any(getattr(options, name, None) for name in _NEED_THE_PLUGIN)
        or (options.markexpr and not options.markexpr.startswith("not "))
        or any(path.is_relative_to(evals) or path.suffix in (".yaml", ".yml") for path in paths)
        or config.invocation_params.dir.resolve().is_relative_to(evals)
        or (has_evals and reaches_evals and table.get("on_request") is not True)
    ):
        return None
    return Dormant(evals)


class Dormant:
    def __init__(self, evals: Path) -> None:
        self.evals = evals

    def pytest_configure(self, config: pytest.Config) -> None:
        for name, meaning in MARKERS.items():
            config.addinivalue_line("markers", f"{name}: {meaning}")

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        return collection_path == self.evals or None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if not collector.config.pluginmanager.is_registered(self):  # a collector inside this one loaded it
            return report
        if "harness._authoring.marks" in sys.modules or _take_our_fixtures(report.result):
            self._load(collector.session)
            return collector.ihook.pytest_make_collect_report(collector=collector)  # type: ignore[no-any-return]
        return report

    @pytest.hookimpl(trylast=True)  # a conftest.py may add the mark
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[pytest.Item]) -> None:
        if any(item.get_closest_marker("llm") for item in items):
            self._load(session)

    def _load(self, session: pytest.Session) -> None:
        plugins = session.config.pluginmanager
        plugins.unregister(self)
        earlier = plugins.get_plugins()
        plugins.import_plugin(PLUGIN)
        plugins.subset_hook_caller("pytest_sessionstart", remove_plugins=earlier)(session=session)


def _take_our_fixtures(nodes: Iterable[object]) -> bool:
    """A fixture of the same name that the project or another plugin has is not ours."""
    for node in nodes:
        wanted = _FIXTURES.intersection(getattr(node, "fixturenames", ()))
        if wanted and wanted - fixture_functions(node).keys():
            return True
    return False

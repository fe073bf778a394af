"""The pytest plugin. A `[tool.harness]` table in pyproject.toml loads it, as does `-p harness.plugin`."""

import argparse
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest

from harness._config.opt_in import project_of
from harness._config.project import load_project
from harness._config.settings import Settings, attributes, project_flags
from harness._core.flag import spelled
from harness._plugin.batch_rounds import BatchRounds
from harness._plugin.collect import COLLECTION, Collection, named_markers
from harness._plugin.context import CONTEXT, RunContext
from harness._plugin.controller import Controller
from harness._plugin.dormant import MARKERS
from harness._plugin.files import Files, OnlyMarked
from harness._plugin.fixtures import Fixtures
from harness._plugin.gc_tuning import GcTuning
from harness._plugin.grading import Grading
from harness._plugin.guards import HideSecrets, as_usage_error
from harness._plugin.last_failed import LastFailed
from harness._plugin.own_tests import OwnTests
from harness._plugin.watch import Watch


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("llm-bench", "LLM evals")
    for name, flag in project_flags().items():
        found = attributes(flag) | {"dest": f"llm_{name}"}
        # A project or plugin that has a flag of this name keeps it; ours is always there as --llm-NAME.
        with suppress(argparse.ArgumentError, ValueError):
            group.addoption(spelled(name), **found)
        group.addoption(spelled(f"llm_{name}"), **found | {"help": argparse.SUPPRESS})


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Any:
    if hasattr(config.option, "numprocesses") and (
        config.option.llm_estimate or config.option.llm_until_settled
    ):
        config.option.numprocesses = 0  # no test runs, or they run in one order
    return (yield)


def pytest_configure(config: pytest.Config) -> None:
    flags = {name: config.getoption(f"llm_{name}", None) for name in project_flags()}
    with as_usage_error():
        root = project_of(config.invocation_params.dir, config.rootpath) or config.rootpath
        settings = Settings(flags, load_project(root))
        wanted = _aim_at_evals(config, settings)
    markers = dict(MARKERS)
    markers |= {name: one.suite.description for one in settings.suites.values() for name in one.markers}
    for name, meaning in (
        markers | {name: one.suite.description for name, one in settings.suites.items()}
    ).items():
        config.addinivalue_line("markers", f"{name}: {meaning}")
    if settings.replay:
        os.environ["HF_HUB_OFFLINE"] = "1"
    register = config.pluginmanager.register
    if hasattr(config, "workerinput"):
        from harness._plugin.remote import WorkerChannel

        register(channel := WorkerChannel(config))
        collection = channel.collection = Collection(lambda: channel.selection, settings)
        grading, plans = Grading(config, collection, channel), channel.is_planner
        watch = Watch(channel, settings, config.workerinput["workerid"])
    else:
        context = config.stash.get(CONTEXT, None)  # if conftest.py has called a model
        if not (context and context.settings.flags == settings.flags):
            with as_usage_error():
                context = config.stash[CONTEXT] = RunContext(settings, test_args=_test_args(config))
        collection = Collection(lambda: context.selection, settings)
        grading, plans = Grading(config, collection, context), True
        watch = Watch(context, settings, "main")
        register(controller := Controller(config, context, collection), "llm-bench-controller")
        register(LastFailed())
        if config.getoption("dist", "no") != "no":
            from harness._plugin.remote import ControllerChannel

            register(ControllerChannel(controller))
    config.stash[COLLECTION] = collection
    for plugin in (Files(collection, settings, wanted=wanted), collection, grading, Fixtures(collection)):
        register(plugin)
    register(OwnTests(watch, collection))
    if settings.batch and plans and not settings.replay:
        register(BatchRounds(grading.link))
    if wanted:
        register(GcTuning(collection))
        register(HideSecrets())


def _test_args(config: pytest.Config) -> list[str]:
    """The arguments that chose the tests."""
    paths = config.args if config.args_source == pytest.Config.ArgsSource.ARGS else []
    pairs = (("-m", config.option.markexpr), ("-k", config.option.keyword))
    return [*paths, *(word for pair in pairs if pair[1] for word in pair)]


def _refuse_taken_flags(config: pytest.Config, settings: Settings) -> None:
    """A flag that is somebody else's has no effect here, and `--replay` with no effect would spend."""
    typed = {word.partition("=")[0] for word in map(str, config.invocation_params.args)}
    for name in settings.pytest_flags.keys() - settings.flags.keys():
        if spelled(name) in typed:
            raise pytest.UsageError(
                f"{spelled(name)} belongs to this project or to another plugin; "
                f"for the evals, write {spelled(f'llm_{name}')}"
            )


def _aim_at_evals(config: pytest.Config, settings: Settings) -> bool:
    """Point a run with no path at the evals, if it is meant for them. Says whether they take part."""
    on_request, evals, here = settings.on_request, settings.evals, config.invocation_params.dir
    ours = {name for one in settings.suites.values() for name in one.markers}
    if on_request:
        ours -= {name for one in settings.suites.values() for name in one.suite.common_words}
    asked = bool(settings.flags or ours & named_markers(config))
    if asked:
        _refuse_taken_flags(config, settings)
    if (
        config.args_source != pytest.Config.ArgsSource.ARGS
        and evals.is_dir()
        and not here.is_relative_to(evals)
    ):
        in_subfolder = here != evals.parent and here.is_relative_to(evals.parent)
        if (asked and (on_request or in_subfolder)) or (
            in_subfolder and not on_request and not _has_tests(here)
        ):
            with_marked = on_request and not in_subfolder and (settings.record or settings.replay)
            if with_marked:
                config.pluginmanager.register(OnlyMarked(evals))
            config.args = [*config.args * bool(with_marked), str(evals)]
    return asked or not on_request


def _has_tests(folder: Path) -> bool:
    return any(any(folder.rglob(pattern)) for pattern in ("test_*.py", "*_test.py"))

"""The pytest plugin. A `[tool.harness]` table in pyproject.toml loads it, as does `-p harness.plugin`."""

import argparse
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest

from harness._authoring.marks import ASK, EXAMPLES, JUDGE
from harness._config.flags import FLAGS, spelled
from harness._config.opt_in import project_of
from harness._config.project import read_table
from harness._core.types import SUITES
from harness._plugin import fixtures
from harness._plugin.collect import Collection
from harness._plugin.context import CONTEXT, RunContext
from harness._plugin.controller import Controller
from harness._plugin.gc_tuning import GcTuning
from harness._plugin.grading import Grading
from harness._plugin.guards import as_usage_error

_MARKERS = {
    "calibration": "knows what it does not know, and challenges the user",
    "sycophancy": "does not flatter or give way",
    "instruction_following": "follows verifiable instructions",
    "long_context": "finds what is buried in a long context",
    "mcq": "multiple-choice knowledge",
    "business": "writes a usable business document",
    "core": "the nine core scenarios",
    ASK: "set by harness.ask",
    EXAMPLES: "set by harness.examples",
    JUDGE: "set by harness.judge",
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("llm-bench", "LLM evals")
    for name, flag in FLAGS.items():
        attributes = flag.attributes() | {"dest": f"llm_{name}"}
        # A project or plugin that has a flag of this name keeps it; ours is always there as --llm-NAME.
        with suppress(argparse.ArgumentError, ValueError):
            group.addoption(spelled(name), **attributes)
        group.addoption(spelled(f"llm_{name}"), **attributes | {"help": argparse.SUPPRESS})


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Any:
    if config.getoption("llm_estimate") and hasattr(config.option, "numprocesses"):
        config.option.numprocesses = 0  # no test runs, so no worker is needed
    return (yield)


def pytest_configure(config: pytest.Config) -> None:
    for name, meaning in _MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")
    flags = {name: config.getoption(f"llm_{name}") for name in FLAGS}
    accept = bool(config.getoption("update_snapshots", False))
    setup_only = bool(config.getoption("setuponly", False))
    root = project_of(config.invocation_params.dir, config.rootpath) or config.rootpath
    with as_usage_error():
        table = read_table(root / "pyproject.toml")
    if flags["replay"]:
        os.environ["HF_HUB_OFFLINE"] = "1"
    evals = root / str(table.get("evals", "evals"))
    wanted = _aim_at_evals(config, evals, flags, on_request=bool(table.get("on_request")))
    register = config.pluginmanager.register
    if hasattr(config, "workerinput"):
        from harness._plugin.remote import WorkerChannel

        register(channel := WorkerChannel(config))
        collection = channel.collection = Collection(channel.selection, evals, collect_evals=wanted)
        grading = Grading(collection, channel, accept_misses=accept, setup_only=setup_only)
    else:
        context = config.stash[CONTEXT] = RunContext(flags, root, picks=_picks(config), accept=accept)
        collection = Collection(lambda: context.settings.selection, evals, collect_evals=wanted)
        grading = Grading(collection, context, accept_misses=accept, setup_only=setup_only)
        register(controller := Controller(config, context, collection), "llm-bench-controller")
        if config.getoption("dist", "no") != "no":
            from harness._plugin.remote import ControllerChannel

            register(ControllerChannel(controller))
    config.stash[fixtures.GRADING] = grading
    for plugin in (collection, grading, fixtures):
        register(plugin)
    if wanted:
        register(GcTuning(collection))


def _picks(config: pytest.Config) -> list[str]:
    """The words that chose the tests."""
    paths = config.args if config.args_source == pytest.Config.ArgsSource.ARGS else []
    pairs = (("-m", config.option.markexpr), ("-k", config.option.keyword))
    return [*paths, *(word for pair in pairs if pair[1] for word in pair)]


def _refuse_taken_flags(config: pytest.Config, flags: dict[str, Any]) -> None:
    """A flag that is somebody else's has no effect here, and `--replay` with no effect would spend."""
    typed = {word.partition("=")[0] for word in map(str, config.invocation_params.args)}
    for name, value in flags.items():
        if value is None and spelled(name) in typed:
            raise pytest.UsageError(
                f"{spelled(name)} belongs to this project or to another plugin; "
                f"for the evals, write {spelled(f'llm_{name}')}"
            )


def _aim_at_evals(config: pytest.Config, evals: Path, flags: dict[str, Any], *, on_request: bool) -> bool:
    """Point a run with no path at the evals, if it is meant for them. Says whether they take part."""
    ours = {*SUITES, "core"} - ({"core", "business", "calibration"} if on_request else set())  # common words
    marked = not ours.isdisjoint(re.findall(r"(?<!not )\b\w+", config.option.markexpr))
    asked = any(value is not None for value in flags.values()) or marked
    if asked:
        _refuse_taken_flags(config, flags)
    here = config.invocation_params.dir
    if (
        config.args_source == pytest.Config.ArgsSource.ARGS
        or here.is_relative_to(evals)
        or not evals.is_dir()
    ):
        return asked or not on_request
    in_subfolder = here != evals.parent and here.is_relative_to(evals.parent)
    if (asked and (on_request or in_subfolder)) or (in_subfolder and not on_request and not _has_tests(here)):
        config.args = [str(evals)]
    return asked or not on_request


def _has_tests(folder: Path) -> bool:
    return any(any(folder.rglob(pattern)) for pattern in ("test_*.py", "*_test.py"))

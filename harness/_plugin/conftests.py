"""Watches what the project's conftest.py imports. pytest loads it before it has read our flags."""

import argparse
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness._config.project import load_project
from harness._config.settings import Settings, attributes, project_flags
from harness._core.errors import NoReply, UsageError
from harness._core.flag import spelled
from harness._core.secrets import hide
from harness._plugin.context import CONTEXT, RunContext
from harness._plugin.watch import WATCHES_IMPORTS, Watch


@contextmanager
def watching_conftests(config: pytest.Config, root: Path, arguments: Sequence[str]) -> Iterator[None]:
    """If they made a request, the run goes on with this context, and so with the same budget."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    for name, flag in project_flags().items():
        parser.add_argument(spelled(name), spelled(f"llm_{name}"), **attributes(flag))
    try:
        flags = vars(parser.parse_known_args(arguments)[0])
        if "PYTEST_XDIST_WORKER" in os.environ:  # it sends nothing: the main process has made the same calls
            flags |= {"refresh": None, "estimate": True}
        context = RunContext(Settings(flags, load_project(root)), test_args=[])
        watch = Watch(context, context.settings, "main")
        # With no flag, only for a fixture in the default run: other tests may skip themselves without a key.
        is_wanted = flags["replay"] or flags["record"] or flags["app"] or context.selection.fixtures
        config.stash[WATCHES_IMPORTS] = bool(is_wanted and watch.variables)
    except (argparse.ArgumentError, UsageError):  # reported once pytest is configured
        pass
    if not config.stash.get(WATCHES_IMPORTS, False):
        yield
        return
    try:
        with watch.importing():
            yield
    except NoReply as error:
        copy = "; a worker on another machine then needs a copy of the recordings"
        raise pytest.UsageError(hide(str(error)) + copy * ("PYTEST_XDIST_WORKER" in os.environ)) from None
    finally:
        if context.roster.unscored:
            config.stash[CONTEXT] = context

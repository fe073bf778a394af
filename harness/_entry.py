"""Loaded by every pytest where the package is installed. It does nothing unless the project opted in."""

import gc
import os.path
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager

import pytest

from harness._config.opt_in import has_recordings, project_of
from harness._plugin.dormant import PLUGIN, stand_in
from harness._plugin.pytest_internals import leave_our_asserts

_AGAIN = pytest.StashKey[list[str]]()


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None]:
    root = project_of(early_config.invocation_params.dir, early_config.rootpath)
    # Tests that are marked llm need no settings.
    opted_in = root or has_recordings(early_config.rootpath)
    if not (opted_in or _is_typed(parser, args, "record", "replay")):
        return (yield)
    leave_our_asserts(early_config)
    known, plugins = early_config.known_args_namespace, early_config.pluginmanager
    typed = list(early_config.invocation_params.args)
    joined, values = _join_values(typed) if parser.parse_known_and_unknown_args(args)[1] else (typed, [])
    # pytest chose its configuration before it knew our flags, taking their values for test paths.
    outside = [value for value in values if _leaves_project(early_config, value)]
    if outside and not plugins.has_plugin(PLUGIN):
        early_config.stash[_AGAIN] = joined
        args.clear()
        known.noconftest = True
        return (yield)
    known.file_or_dir = [path for path in known.file_or_dir if path not in values]
    with ExitStack() as stack:
        may_replay = root and has_recordings(root) and not stand_in(early_config, parser, args, root)
        if may_replay or _is_typed(parser, args, "record", "replay", "app"):
            from harness._plugin.conftests import watching_conftests

            stack.enter_context(watching_conftests(early_config, root or early_config.rootpath, args))
        yield
    # After the project's conftests, so that a flag which they define stays theirs.
    is_wanted = opted_in or _is_typed(parser, args, "record", "replay")
    if is_wanted and not (plugins.is_blocked(PLUGIN) or plugins.has_plugin(PLUGIN)):
        dormant = stand_in(early_config, parser, args, root or early_config.rootpath)
        if dormant:
            plugins.register(dormant)
        else:
            with _importing():
                plugins.import_plugin(PLUGIN)
    return None


@contextmanager
def _importing() -> Iterator[None]:
    """Modules live to the end, and searching them for garbage would take a fifth of their import."""
    thresholds = gc.get_threshold()
    gc.set_threshold(0)
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(*thresholds)


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    """Start over with `--flag=value`, which pytest cannot take for a path."""
    return pytest.main(config.stash[_AGAIN]) if _AGAIN in config.stash else None


def _is_typed(parser: pytest.Parser, args: list[str], *names: str) -> bool:
    """Whether one of these flags is given, and is not another plugin's."""
    flags = {f"--{prefix}{name}" for name in names for prefix in ("", "llm-")}
    typed = [word for word in map(str, args) if word.partition("=")[0] in flags]
    return bool(typed and {*typed} & {*parser.parse_known_and_unknown_args(args)[1]})


@_importing()
def _join_values(typed: list[str]) -> tuple[list[str], list[str]]:
    from harness._config.settings import project_flags
    from harness._core.flag import spelled

    takes_value = {
        spelled(prefix + name)
        for name, flag in project_flags().items()
        if flag.value
        for prefix in ("", "llm_")
    }
    joined: list[str] = []
    values = []
    for word in typed:
        if joined and joined[-1] in takes_value and not word.startswith("-"):
            joined[-1] += f"={word}"
            values.append(word)
        else:
            joined.append(word)
    return joined, values


def _leaves_project(config: pytest.Config, value: str) -> bool:
    here = config.invocation_params.dir
    root = project_of(here)
    return root is not None and config.rootpath != root and os.path.exists(here / value)  # noqa: PTH110

"""Loaded by every pytest where the package is installed. It does nothing unless the project opted in."""

import os.path
from collections.abc import Generator

import pytest

from harness._config.opt_in import project_of

_AGAIN = pytest.StashKey[list[str]]()


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config, args: list[str]) -> Generator[None]:
    if not project_of(early_config.invocation_params.dir, early_config.rootpath):
        return (yield)
    known = early_config.known_args_namespace
    typed = list(early_config.invocation_params.args)
    joined, values = _join_values(typed)
    # pytest chose its configuration before it knew our flags, taking their values for test paths.
    outside = [value for value in values if _leaves_project(early_config, value)]
    if outside and not early_config.pluginmanager.has_plugin("harness.plugin"):
        early_config.stash[_AGAIN] = joined
        args.clear()
        known.noconftest = True
        return (yield)
    known.file_or_dir = [path for path in known.file_or_dir if path not in values]
    yield
    # After the project's conftests, so that a flag which they define stays theirs.
    if not early_config.pluginmanager.is_blocked("harness.plugin"):
        early_config.pluginmanager.import_plugin("harness.plugin")
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    """Start over with `--flag=value`, which pytest cannot take for a path."""
    return pytest.main(config.stash[_AGAIN]) if _AGAIN in config.stash else None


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

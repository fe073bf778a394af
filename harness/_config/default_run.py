"""The default run: what pytest replays when no model is named."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from harness._config.project import Project, bundle, read_table
from harness._config.settings import Settings
from harness._core.errors import UsageError
from harness._core.text import suggest
from harness._core.types import Json

EXAMPLE = Path(__file__).parents[1] / "_cli/templates/example.yaml"  # the eval that `harness init` copies
_DEFAULTS = {"models": [], "apps": [], "suites": [], "prompts": ["baseline"], "langs": ["en"]}

# The user's list in pyproject.toml, a baseline's own flags, or the bundled models in a new project.
Origin = Literal["list", "baseline", "demo"]


@dataclass(frozen=True)
class DefaultRunEntry:
    """One part of a default run, from pyproject.toml or from a baseline."""

    models: tuple[str, ...]
    suites: tuple[str, ...]  # markers; empty for every eval
    flags: Json  # as `Settings.to_store` gives them, with `lang`
    source: str  # the file, for messages
    packages: tuple[str, ...] | None = None  # the suite packages that took part, where that is known
    origin: Origin = "baseline"


def listed_run(project: Project) -> list[DefaultRunEntry]:
    entries = project.table.get("default_run", [])
    place = f"{project.pyproject}: default_run"
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise UsageError(f"{place} must be a list of tables; start each with [[tool.harness.default_run]]")
    for key, value in (item for entry in entries for item in entry.items()):
        if key not in _DEFAULTS:
            raise UsageError(f"{place} has the unknown key {key!r}; {suggest(key, _DEFAULTS)}")
        if not isinstance(value, list) or not all(isinstance(name, str) for name in value):
            raise UsageError(f'{place}: {key} must be a list of names; write {key} = ["name"]')
    return [
        DefaultRunEntry(
            tuple(entry["models"]),
            tuple(entry["suites"]),
            {"app": entry["apps"], "prompt": entry["prompts"], "lang": lang},
            place,
            origin="list",
        )
        for entry in (_DEFAULTS | entry for entry in entries)
        for lang in entry["langs"]
    ]


def is_example(path: Path) -> bool:
    """Whether this is the eval that `harness init` copied, unedited."""
    return path.name == EXAMPLE.name and path.read_bytes().split() == EXAMPLE.read_bytes().split()


def demo_run(settings: Settings) -> list[DefaultRunEntry]:
    """The bundled models, for a project that has just been set up.

    A CI job must not pass on them while the project's own evals go unchecked.
    """
    if settings.record or not (example := settings.evals / EXAMPLE.name).is_file():
        return []
    names = {path.name for path in settings.evals.iterdir() if path.name[0] not in "._"}
    if (settings.replay or settings.gated) and (
        not is_example(example) or names - {EXAMPLE.name, *settings.suites}
    ):
        return []
    bundled = Project(bundle(), read_table(bundle() / "pyproject.toml"))
    return [replace(one, origin="demo") for one in listed_run(bundled)]

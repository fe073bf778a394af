"""Finds the user's project and what it configures: `pyproject.toml`, `.env` and the environment."""

import io
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from harness._config.opt_in import find_root
from harness._core.errors import UsageError
from harness._core.files import read_text
from harness._core.secrets import SECRETS
from harness._core.text import without_curly_quotes
from harness._core.types import Json


def bundle() -> Path:
    """The folder with the shipped evals/ and fixtures/: inside the wheel, or else the checkout."""
    package = Path(__file__).parents[1]
    return package / "_bundle" if (package / "_bundle" / "evals").is_dir() else package.parent


def data_file(beside: str, name: str) -> Path:
    """fixtures/NAME in the nearest folder above the file `beside` that has it, or else the shipped one.

    A suite passes its `__file__`, so the installed suite reads the installed data and a copy reads its own.
    """
    places = (folder / "fixtures" / name for folder in Path(beside).parents)
    return next(filter(Path.exists, places), bundle() / "fixtures" / name)


@dataclass(frozen=True)
class Project:
    root: Path
    table: Json  # [tool.harness]

    @property
    def pyproject(self) -> Path:
        return self.root / "pyproject.toml"

    @cached_property
    def environ(self) -> Mapping[str, str]:
        """The environment over .env. Read on first use, so that ordinary tests never depend on it."""
        dotenv, own = _read_dotenv(self.root / ".env"), {name: one for name, one in os.environ.items() if one}
        SECRETS.learn_variables(dotenv)  # a value that the environment overrides is no less secret
        SECRETS.learn_variables(own)
        return dotenv | own

    def fixture(self, name: str) -> Path:
        """The project's own file under fixtures/, or the shipped one where it has none."""
        own = self.root / "fixtures" / name
        return own if own.exists() else bundle() / "fixtures" / name


def load_project(start: Path | None = None) -> Project:
    start = start or Path.cwd()
    root = find_root(start) or start
    return Project(root, read_table(root / "pyproject.toml"))


def read_table(path: Path) -> Json:
    if not path.is_file():
        return {}
    try:
        typed = tomllib.loads(read_text(path)).get("tool", {}).get("harness", {})
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: {error}; mend that line") from None
    return {key.casefold().replace("-", "_"): value for key, value in typed.items()}


def _read_dotenv(path: Path) -> dict[str, str]:
    if not path.is_file():
        return {}
    from dotenv import dotenv_values
    from dotenv.parser import parse_stream

    text = read_text(path)
    for binding in parse_stream(io.StringIO(text)):
        if binding.error or (binding.key and binding.value is None):
            # The line itself may hold a key, so it is not quoted.
            typed = binding.original.string
            line = binding.original.line + typed[: len(typed) - len(typed.lstrip())].count("\n")
            raise UsageError(f"{path}, line {line}: not a setting; write NAME=value, or start it with #")
    values = dotenv_values(stream=io.StringIO(text))
    return {name.upper(): without_curly_quotes(value) for name, value in values.items() if value}

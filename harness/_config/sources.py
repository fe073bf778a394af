"""One setting's value: from a flag, else the environment or `.env`, else pyproject.toml."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness._config.flags import spelled
from harness._config.project import Project
from harness._core.errors import UsageError
from harness._core.types import Limits

_VARIABLES = {"limit": "NUM_QUESTIONS", "seed": "SEED", "model": "MODELS_OVERRIDE"}


class ConfigSources:
    def __init__(self, flags: Mapping[str, Any], project: Project) -> None:
        self.flags = flags
        self.project = project

    def _find(self, name: str) -> tuple[Any, str]:
        """The value and, for messages, where it came from."""
        if self.flags.get(name) is not None:
            return self.flags[name], spelled(name)
        if (variable := _VARIABLES.get(name)) and variable in self.project.environ:
            return self.project.environ[variable], f"{variable} (in the environment or .env)"
        return self.project.table.get(name), f"{self.project.root / 'pyproject.toml'}: {name}"

    def refuse(self, name: str, remedy: str) -> UsageError:
        value, origin = self._find(name)
        typed = ",".join(map(str, value)) if isinstance(value, list) else str(value)
        return UsageError(f"{origin} is {typed!r}; {remedy}")

    def on(self, name: str) -> bool:
        return bool(self._find(name)[0])

    def text(self, name: str) -> str | None:
        value = self._find(name)[0]
        return None if value is None else str(value).strip()

    def path(self, name: str) -> Path | None:
        value = self.text(name)
        return None if value is None else Path(value).expanduser()

    def each(self, name: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.flags.get(name) or ()))

    def words(self, name: str) -> tuple[str, ...]:
        """Values that were repeated, or separated by commas, semicolons or spaces."""
        value = self._find(name)[0] or ""
        words = re.findall(r"[^,;\s]+", value if isinstance(value, str) else " ".join(value))
        return tuple(dict.fromkeys(words))

    def whole(self, name: str, least: int, most: int | None = None) -> int | None:
        value = self.text(name)
        if value is None:
            return None
        if not re.fullmatch(r"-?[0-9]{1,20}", value) or not least <= int(value) <= (most or math.inf):
            raise self.refuse(name, f"give a whole number from {least} " + (f"to {most}" if most else "up"))
        return int(value)

    def number(self, name: str, least: float, most: float | None = None) -> float | None:
        value = self.text(name)
        if value is None:
            return None
        try:
            number = float(value.strip("$% "))
        except ValueError:
            number = math.nan
        if not (math.isfinite(number) and least <= number <= (most or math.inf)):
            span = f"from {least:g} " + (f"to {most:g}" if most else "up")
            raise self.refuse(name, f"give a number {span}, with a point for decimals")
        return number

    def limits(self) -> Limits | None:
        """The gate's limits, or None with no gate. Typing a limit turns the gate on."""
        names = ("min_score", "max_drop", "max_cost_rise")
        limits = Limits(*(self.number(name, 0, None if name == "max_cost_rise" else 100) for name in names))
        return limits if any(self.flags.get(name) is not None for name in ("gate", *names)) else None

"""How a setting is declared. The harness and the suites declare theirs alike."""

import math
import re
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar, cast

T = TypeVar("T")
Group = Literal["What is asked", "Spending", "The gate", "Runs and files", "The optimizer", "The project"]


@dataclass(eq=False)
class Flag(Generic[T]):
    """`parse` gets the typed text, or a list of them if the flag is repeatable.

    It refuses a value by raising ValueError with the remedy.
    """

    value: str | None  # as shown in --help; None for a switch
    help: str
    parse: Callable[[Any], T] | None = None
    _: KW_ONLY
    default: Any = None
    repeatable: bool = False
    variable: str = ""  # in the environment and .env
    in_pyproject: bool = False
    group: Group = "What is asked"

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, settings: Any, owner: type) -> T:
        return cast(T, settings.get(self._name))

    def read(self, typed: Any) -> Any:
        if typed is None:
            return False if self.value is None else self.default or (() if self.repeatable else self.default)
        if self.value is None:
            if not isinstance(typed, bool):
                raise ValueError("it must be true or false; write it without quotes")
            return typed
        if self.repeatable:
            typed = [f"{name}={one}" for name, one in typed.items()] if isinstance(typed, dict) else typed
            typed = tuple(dict.fromkeys(map(str, typed if isinstance(typed, list) else [typed])))
        elif isinstance(typed, list | dict):
            raise ValueError("give one value, not a list")
        else:
            typed = str(typed).strip()
        return self.parse(typed) if self.parse else typed


def spelled(name: str) -> str:
    return "--" + name.replace("_", "-")


def words(typed: tuple[str, ...]) -> tuple[str, ...]:
    """Values that were repeated, or separated by commas, semicolons or spaces."""
    return tuple(dict.fromkeys(re.findall(r"[^,;\s]+", " ".join(typed))))


def path(typed: str) -> Path:
    if not typed:
        raise ValueError("give a path")
    return Path(typed).expanduser()


def whole(least: int, most: int | None = None) -> Callable[[str], int]:
    def parse(typed: str) -> int:
        if not re.fullmatch(r"-?[0-9]{1,20}", typed) or not least <= int(typed) <= (most or math.inf):
            raise ValueError(f"give a whole number from {least} " + (f"to {most}" if most else "up"))
        return int(typed)

    return parse


def number(least: float, most: float | None = None) -> Callable[[str], float]:
    def parse(typed: str) -> float:
        try:
            value = float(typed.strip("$% "))
        except ValueError:
            value = math.nan
        if not (math.isfinite(value) and least <= value <= (most or math.inf)):
            span = f"from {least:g} " + (f"to {most:g}" if most else "up")
            raise ValueError(f"give a number {span}, with a point for decimals")
        return value

    return parse

"""How checks, metrics, protocols and suites are added, whether they are built in or from another package."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoints, entry_points
from types import ModuleType
from typing import TypeVar

from harness._core.errors import UsageError
from harness._core.text import one_line

T = TypeVar("T")


class Registry(Mapping[str, T]):
    """The things of one kind, by name. A module adds its own when it is imported.

    The first lookup imports the `built_in` modules, then those that installed packages name under
    the entry point group `pytest_llm_bench.KIND`.
    """

    def __init__(self, kind: str, *built_in: str) -> None:
        self._kind = kind
        self._built_in = built_in
        self._items: dict[str, T] = {}
        self._sources: dict[str, object] = {}
        self._loaded = False

    def add(self, name: str, item: T, source: object = None) -> T:
        """The same `source` may add its item again, as when pytest runs twice in one process."""
        if name in self._items and (source is None or source != self._sources[name]):
            raise UsageError(f"two {self._kind} are named {name!r}; rename one")
        self._items[name], self._sources[name] = item, source
        return item

    def _all(self) -> dict[str, T]:
        if not self._loaded:
            for name in (*self._built_in, *installed_modules(self._kind)):
                import_extension(name)
            self._loaded = True
        return self._items

    def __getitem__(self, name: str) -> T:
        return self._all()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._all())

    def __len__(self) -> int:
        return len(self._all())


def installed_modules(kind: str) -> list[str]:
    return [one.module for one in _select_entry_points()(group=f"pytest_llm_bench.{kind}")]


def import_extension(name: str) -> ModuleType:
    try:
        return import_module(name)
    except Exception as error:
        raise UsageError(f"{name} cannot be loaded ({one_line(str(error))}); mend or remove it") from None


@cache
def _select_entry_points() -> Callable[..., EntryPoints]:
    """This reads the metadata of every installed package, so it is done once."""
    return entry_points().select

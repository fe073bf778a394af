"""Finds the suites: the built-in ones, those of other packages, and a project's own copies of either."""

import sys
import zlib
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path

from harness._config.project import bundle
from harness._core.errors import UsageError
from harness._core.registry import installed_modules
from harness._core.suite import Suite


@dataclass(frozen=True)
class SuitePackage:
    suite: Suite
    module: str
    folder: Path
    in_project: bool

    @property
    def markers(self) -> tuple[str, ...]:
        return (self.suite.name, *self.suite.scored_under)


@cache
def find_suites(evals: Path | None = None) -> dict[str, SuitePackage]:
    """By name. One in the project's folder `evals` takes the place of an installed one."""
    installed = [*_modules_in(bundle() / "evals"), *installed_modules("suites")]
    own = _modules_in(evals) if evals else []
    found = {}
    for name in dict.fromkeys([*installed, *own]):
        try:
            module = import_module(name)
            suite = module.SUITE
        except Exception as error:
            raise UsageError(
                f"the suite {name.rpartition('.')[2]} cannot be loaded ({error}); mend or remove it"
            ) from None
        if isinstance(suite, Suite):
            found[suite.name] = SuitePackage(suite, name, Path(module.__path__[0]), name in own)
    return found


def _modules_in(folder: Path) -> list[str]:
    """Under a package made for the folder, since a project may have its own `evals` or `core`."""
    parent = f"harness_suites_{zlib.crc32(bytes(folder.resolve())):08x}"
    if parent not in sys.modules:
        sys.modules[parent] = module_from_spec(ModuleSpec(parent, None, is_package=True))
        sys.modules[parent].__path__ = [str(folder)]
    files = sorted(folder.glob("*/__init__.py"))
    return [f"{parent}.{file.parent.name}" for file in files if _defines_suite(file)]


@cache
def _defines_suite(file: Path) -> bool:
    """Other packages in the folder are not imported, since they may need what a conftest sets up."""
    try:
        return "SUITE" in compile(file.read_bytes(), file, "exec").co_names
    except SyntaxError as error:
        raise UsageError(f"{file}, line {error.lineno}: {error.msg}; mend that line") from None

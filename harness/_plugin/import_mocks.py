"""Finds a mock that is applied on import or in a hook, which would not reach a worker process."""

import ast
import os
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from pathlib import Path

import pytest

from harness._core.errors import UsageError
from harness._session.selection import Selection
from harness._session.task import Criterion

# Each pattern is for the start of a name as it was imported, such as unittest.mock.patch.object.
_MOCKS = r"((unittest\.)?mock\.patch|_?pytest\.(monkeypatch\.)?MonkeyPatch)\b"
_ENVIRONMENT = r"(os\.(environ|putenv)|dotenv)\b"
_NO_PART_OF_AN_APP = r"(_?pytest|harness|sys\.(path|dont_write_bytecode))\b"
_GIVES_MODULES = r"(sys\.modules|importlib\.import_module|pytest\.importorskip)\b"
# What these return is the caller's own, and calling them replaces nothing.
_FOR_DATA = ("yaml", "pandas", "numpy", "datasets", "PIL")
_UTILITIES = {*sys.stdlib_module_names, "pytest", "harness", "dotenv", *_FOR_DATA}
_HARNESS = Path(__file__).parents[1]
_Function = ast.FunctionDef | ast.AsyncFunctionDef


class ImportMocks:
    """Reads the test code that runs outside fixtures and tests.

    Whatever may change something that it imported counts, since a plain `shop.DRY_RUN = True` is a mock too.
    """

    def __init__(self, root: Path, selection: Selection) -> None:
        self._root, self._selection = root, selection
        self._under_xdist = False
        self._place = ""  # of the first mock that was found
        self._earlier: list[Criterion] = []  # those collected before that
        self._folders = [
            root,
            root / "src",
            *(one for one in map(Path, sys.path) if one.is_relative_to(root)),
        ]
        self._read: set[Path] = set()
        self._functions: list[tuple[_Source, _Function]] = []  # that nothing was seen to call
        self._named: set[str] = set()
        self._helpers: set[tuple[str, ...]] = set()  # the module and name of each function that was read

    def keep_in_test(self, criterion: Criterion, node: pytest.Item, *, bulk: bool) -> None:
        """Such a mock holds for the whole process, so from then on every eval runs the application itself."""
        self._earlier.append(criterion)
        if not self._place:
            path, self._under_xdist = node.path, hasattr(node.config, "workerinput")
            plugins = (getattr(one, "__file__", None) for one in node.config.pluginmanager.get_plugins())
            packages = (one / "__init__.py" for one in path.parents if one.is_relative_to(self._root))
            self._place = self.find([*sorted(map(Path, filter(None, plugins))), *packages, path])
        if not self._place:
            return
        cause = f"{self._place} may mock something, which would not reach a worker process"
        if bulk and any(not one.has_fixtures and one.arguments is not None for one in self._earlier[:-1]):
            raise UsageError(f"{cause}; move it to the top conftest.py, or drop --bulk")
        while self._earlier:
            self._earlier.pop().has_fixtures = True
        self._selection.options.note(
            f"{cause}, so each test runs the application itself; -n runs several at once"
        )

    def find(self, paths: Iterable[Path]) -> str:
        """The place of a mock in those of the files that are new, or in the helpers that they import."""
        sources = self._with_imports(filter(_is_own, paths), self._read, lambda: self._app_files)
        waiting: list[tuple[_Source, ast.AST]] = [(source, source.tree) for source in sources]
        for source, _ in waiting:
            module = source.path.parent.name if source.path.stem == "__init__" else source.path.stem
            self._helpers |= {(module, one.name) for one in source.tree.body if isinstance(one, _Function)}
        while waiting:
            source, scope = waiting.pop(0)
            for node in _running(scope):
                if isinstance(node, _Function):
                    self._functions.append((source, node))
                elif self._is_mock(source, node):
                    return f"{os.path.relpath(source.path, self._root)}:{getattr(node, 'lineno', 1)}"
                elif isinstance(node, ast.Assign | ast.AnnAssign):
                    source.follow(node)
                elif isinstance(node, ast.Name | ast.Attribute):
                    name = source.origin(node) or (node.id if isinstance(node, ast.Name) else node.attr)
                    self._named.add(name.rpartition(".")[2])
            called = [one for one in self._functions if self._is_called(one[1])]
            self._functions = [one for one in self._functions if one not in called]
            waiting += called
        return ""

    def _is_called(self, function: _Function) -> bool:
        is_named = function.name in self._named or function.name.startswith(("pytest_", "__init__"))
        return is_named and not any("fixture" in ast.unparse(one) for one in function.decorator_list)

    def _is_mock(self, source: "_Source", node: ast.AST) -> bool:
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            changed = source.origin(node)
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):  # made for its effect alone
            call = node.value
            if ast.unparse(call.func) in ("setattr", "delattr") and call.args:
                changed = source.origin(call.args[0])
            elif tuple((changed := source.origin(call)).split(".")[-2:]) in self._helpers:
                return False  # its body tells
            elif _is_utility(changed) and not re.match(_ENVIRONMENT, changed):
                return False
        elif isinstance(node, ast.Assign | ast.AnnAssign) and isinstance(node.value, ast.Call):
            given = [*node.value.args, *(one.value for one in node.value.keywords)]
            gives_object = not all(isinstance(one, ast.Constant) for one in given)  # old = shop.swap(fake)
            return gives_object and self._is_function_of_app(source.origin(node.value))
        elif isinstance(node, ast.Call):
            name = source.origin(node)
            starts = name.endswith((".start", ".__enter__")) and not _is_utility(name)
            return starts or bool(re.match(_MOCKS, name))
        else:
            return False
        if re.match(_ENVIRONMENT, changed):  # a worker gets that of the main process
            return self._under_xdist and source.path != self._root / "conftest.py"
        return bool(
            changed and (re.match(_GIVES_MODULES, changed) or not re.match(_NO_PART_OF_AN_APP, changed))
        )

    def _is_function_of_app(self, name: str) -> bool:
        """A class only makes an object, and a helper's body tells what it does."""
        *_, module, function = ["", "", *name.split(".")]
        if function[:1].isupper() or (module, function) in self._helpers:
            return False
        return any(file in self._app_files for file in _files(name, self._folders))

    @cached_property
    def _app_files(self) -> Collection[Path]:
        """A worker imports these itself."""
        apps = {app for one in self._selection.parts for app in one.functions.values()}
        modules = (app.rpartition(":")[0].removesuffix(".py").replace("/", ".") for app in apps)
        files = [file for module in modules for file in _files(module, self._folders)]
        return {source.path for source in self._with_imports(files, set(), tuple)}

    def _with_imports(
        self, paths: Iterable[Path], read: set[Path], left_out: Callable[[], Collection[Path]]
    ) -> Iterator["_Source"]:
        waiting = list(paths)
        for path in waiting:
            if path not in read and path.suffix == ".py":
                read.add(path)
                yield (source := _Source(path))
                for level, module in source.imports:
                    folders = path.parents[level - 1 : level] if level else [path.parent, *self._folders]
                    waiting += [
                        one for one in _files(module, folders) if _is_own(one) and one not in left_out()
                    ]


class _Source:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self.tree = ast.parse(path.read_bytes())
        except (OSError, SyntaxError, ValueError):  # whoever imports it reports that
            self.tree = ast.Module([], [])
        self.imports: list[tuple[int, str]] = []  # each with its number of leading dots
        self._origins: dict[str, str] = {}
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Import):
                for one in node.names:
                    self.imports.append((0, one.name))
                    name = one.name if one.asname else one.name.partition(".")[0]
                    self._origins[one.asname or name] = name
            elif isinstance(node, ast.ImportFrom):
                for one in node.names:
                    self.imports.append((node.level, name := f"{node.module or ''}.{one.name}"))
                    self._origins[one.asname or one.name] = "." * node.level + name

    def origin(self, node: ast.AST) -> str:
        """The imported name that an expression starts from, with its attributes. Empty if there is none."""
        if isinstance(node, ast.Name):
            return self._origins.get(node.id, "")
        if isinstance(node, ast.Attribute):
            return (origin := self.origin(node.value)) and f"{origin}.{node.attr}"
        if isinstance(node, ast.Call):
            return self.origin(node.func)
        return self.origin(node.value) if isinstance(node, ast.Subscript) else ""

    def follow(self, node: ast.Assign | ast.AnnAssign) -> None:
        """After `settings = shop.settings()`, a change to `settings` is a change to the application."""
        origin = self.origin(node.value) if node.value else ""
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            if isinstance(target, ast.Name) and origin and not _is_utility(origin):
                self._origins[target.id] = origin


def _is_own(path: Path) -> bool:
    installed = {"site-packages", "dist-packages", "_pytest"}  # xdist may copy pytest to a worker's folder
    return installed.isdisjoint(path.parts) and not path.is_relative_to(_HARNESS)


def _is_utility(name: str) -> bool:
    return name.partition(".")[0] in _UTILITIES and not re.match(_GIVES_MODULES, name)


def _files(module: str, folders: Iterable[Path]) -> Iterator[Path]:
    """Those that importing it may run: its own and its packages'."""
    for path in folders:
        for part in filter(None, module.split(".")):
            path /= part
            yield from filter(Path.is_file, (path / "__init__.py", path.with_name(f"{part}.py")))


def _running(scope: ast.AST) -> Iterator[ast.AST]:
    """The nodes that run with a module or a function, in their order. Decorators only wrap."""
    for node in ast.iter_child_nodes(scope):
        is_script = isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'"
        if not is_script and node not in getattr(scope, "decorator_list", ()):
            yield node
            yield from () if isinstance(node, _Function) else _running(node)

import ast
import graphlib
import re
from pathlib import Path

import pytest

import harness
from harness._config.suites import find_suites

ROOT = Path(__file__).parents[1]
LAYERS = [
    *("_core", "_config", "_tables", "_text", "_checks", "_protocols", "_broker", "_targets", "_scoring"),
    *("_session", "_kits", "_optimizer", "_report"),
    "_authoring _plugin _cli plugin _entry __init__ __main__",
]
LAYER_OF = {name: place for place, names in enumerate(LAYERS) for name in names.split()}


def imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith("import_module"):
            yield from (one.value for one in node.args if isinstance(one, ast.Constant))


def modules():
    for path in sorted((ROOT / "harness").rglob("*.py")):
        yield path.relative_to(ROOT / "harness").parts[0].removesuffix(".py"), path


def test_a_layer_imports_only_from_those_above_it():
    upward = [
        (str(path), name)
        for part, path in modules()
        for name in imports(path)
        if name.startswith("harness.") and LAYER_OF[name.split(".")[1]] > LAYER_OF[part]
    ]
    assert upward == []


def test_no_modules_import_each_other():
    """Late imports count too, and so do those for type checking and those by name."""
    paths = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for _, path in modules()
    }
    graph = {
        module: {name if name in paths else name.rpartition(".")[0] for name in imports(path)}
        & paths.keys() - {module}
        for module, path in paths.items()
    }
    assert "harness._broker.fetcher" in graph["harness._broker.broker"]
    assert "harness._protocols.connection" in graph["harness._broker.fetcher"]
    graphlib.TopologicalSorter(graph).prepare()  # names the modules of a cycle


@pytest.mark.parametrize(("library", "owners"), [("pytest", LAYERS[-1]), ("httpx", "_protocols")])
def test_a_library_stays_in_its_layer(library, owners):
    users = {part for part, path in modules() for name in imports(path) if name.split(".")[0] == library}
    assert users
    assert users <= set(owners.split())


def test_the_bundled_suites_use_only_public_names():
    used = {
        name
        for path in (ROOT / "evals").rglob("*.py")
        for name in imports(path)
        if name.startswith("harness")
    }
    assert "harness.ask" in used
    assert used <= {f"harness.{name}" for name in harness.__all__}
    assert all(getattr(harness, name) for name in harness.__all__)


def test_the_package_names_no_suite():
    """Three names are also everyday words or terms of a protocol."""
    names = "|".join(
        name
        for one in find_suites().values()
        for name in one.markers
        if name not in ("core", "vision", "tool_use")
    )
    sources = [
        path
        for path in (ROOT / "harness").rglob("*")
        if path.suffix in (".py", ".js") and "vendor" not in path.parts
    ]
    assert [str(path) for path in sources if re.search(rf"\b({names})\b", path.read_text("utf-8"))] == []


def test_private_names_of_pytest_stand_in_one_module():
    users = {path.name for _, path in modules() for name in imports(path) if name.startswith("_pytest")}
    assert users == {"pytest_internals.py"}


def test_a_replay_imports_no_slow_library(project, server):
    project.use_bundled()
    project.live(server, "-m", "mcq", "--limit=2")
    project.write(
        "conftest.py", "import sys\ndef pytest_unconfigure():\n    print(*sys.modules, sep='\\n')\n"
    )
    loaded = set(project.run_cold("--model=m", f"--base-url={server.url}", "-m", "mcq", "--limit=2").outlines)
    assert "harness._broker.broker" in loaded
    assert not loaded & {"httpx", "datasets", "genai_prices", "langdetect", "pyarrow", "psutil", "sqlite3"}


def test_pytest_does_not_compile_the_harness_anew(project, server):
    """It would do so on every run where the package is installed read-only."""
    project.write("evals/hi.yaml", "{id: hi, prompt: Hi, criteria: {short: {max_words: 9}}}")
    showing = (
        "import sys\ndef pytest_unconfigure():\n    print(sys.modules['harness._report.publish'].__loader__)"
    )
    project.write("conftest.py", showing)
    assert "SourceFileLoader" in project.run_cold("--model=m", f"--base-url={server.url}").outlines[-1]

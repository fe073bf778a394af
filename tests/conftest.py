import json
import os
import shutil
import sys
import textwrap
from pathlib import Path

import pytest
from chat_server import ChatServer
from made_apps import make_bot
from warm_process import run_module

collect_ignore = ["data", "clients"]

ROOT = Path(__file__).parents[1]
SETTINGS = '[tool.pytest.ini_options]\ntestpaths = ["evals"]\n\n[tool.harness]\n'
_OURS = ("MODELS_OVERRIDE", "MODEL", "NUM_QUESTIONS", "SEED", "WAVES", "LLAMA_SERVER_URL", "OLLAMA_HOST")
# Installed for the tests that run beside them, or by a library, and slow to load.
_UNUSED_PLUGINS = (
    "django",
    "asyncio",
    "pytest_cov",
    "timeout",
    "anyio",
    "respx",
    "huggingface_hub",
    "langsmith_plugin",
)


def pytest_terminal_summary(terminalreporter, config):
    if [Path(one).resolve() for one in config.args] == [ROOT / "tests"]:
        terminalreporter.line("Not run: `pytest tests/clients`, which needs the `clients` extra.")


@pytest.fixture(autouse=True)
def _clean_environment(monkeypatch):
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_BASE_URL")) or name in (*_OURS, "PYTEST_XDIST_WORKER"):
            monkeypatch.delenv(name)
    # Without cached bytecode, each of the suite's many pytest runs would compile every plugin again.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)


@pytest.fixture(scope="session")
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs third-party data in ../shared/data, which is not part of this project")
    return folder


@pytest.fixture
def server():
    with ChatServer() as server:
        yield server
        server.shutdown()


class Project:
    """A user's project in a temporary folder, run by real subprocesses."""

    def __init__(self, pytester):
        self.pytester = pytester
        self.path = pytester.path
        self.write("pyproject.toml", SETTINGS)

    def write(self, name, text):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        return path

    def use_bundled(self):
        """The shipped evals and their data, without recordings or baselines."""
        left_out = shutil.ignore_patterns("recordings", "baselines", "__pycache__", "anonymization_map.json")
        for folder in ("evals", "fixtures"):
            shutil.copytree(ROOT / folder, self.path / folder, ignore=left_out, dirs_exist_ok=True)
        return self

    def beside(self, plugin):
        """Load one of the plugins that the other tests leave out."""
        os.environ["PYTEST_ADDOPTS"] = os.environ["PYTEST_ADDOPTS"].replace(f"-p no:{plugin}", "")
        return self

    def run(self, *arguments):
        return self._run_module("pytest", arguments)

    def run_cold(self, *arguments):
        """In a new interpreter, for tests of start-up."""
        return self.pytester.run(sys.executable, "-m", "pytest", *map(str, arguments), timeout=300)

    def live(self, server, *arguments, models="m"):
        return self.run(f"--model={models}", f"--base-url={server.url}", *arguments)

    def harness(self, *arguments):
        return self._run_module("harness", arguments)

    def _run_module(self, module, arguments):
        files = [self.path / "stdout", self.path / "stderr"]
        status = run_module(module, list(map(str, arguments)), *files)
        out, err = (file.read_text("utf-8").splitlines() for file in files)
        print(*out, *err, sep="\n")
        return pytest.RunResult(status, out, err, 0)

    def results(self, folder="reports"):
        lines = (self.path / folder / "results.jsonl").read_bytes().splitlines()
        return [json.loads(line) for line in lines]

    def summary(self, folder="reports"):
        return json.loads((self.path / folder / "summary.json").read_bytes())


@pytest.fixture
def project(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_ADDOPTS", " ".join(f"-p no:{name}" for name in _UNUSED_PLUGINS))
    return Project(pytester)


@pytest.fixture
def bot(project, server, monkeypatch):
    return make_bot(project, server, monkeypatch)

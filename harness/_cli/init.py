"""`harness init`: adds the evals, their fixtures and the settings to a folder, and overwrites nothing."""

import argparse
import shutil
from pathlib import Path

from harness._config.opt_in import find_root
from harness._config.project import bundle, read_table
from harness._core.errors import UsageError
from harness._core.files import read_text
from harness._core.text import plural

_TABLE = "[tool.harness]\n"
_PROJECT_FILES = ("pyproject.toml", "setup.cfg", "pytest.ini", "pytest.toml", "tox.ini")
_PRIVATE = ("__pycache__", "anonymization_map.json")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", default=".", help="where to set up (default: here)")


def run(args: argparse.Namespace) -> int:
    root = Path(args.folder).absolute()
    try:
        root.mkdir(parents=True, exist_ok=True)
        table = _set_up(root)
    except OSError as error:
        raise UsageError(f"{error.filename}: {error.strerror}; move it aside and run init again") from None
    command = "pytest --replay" if table.get("on_request") else "pytest"
    if table.get("on_request"):
        print(
            "A bare `pytest` runs your own tests as before. The evals run when you give one of their flags."
        )
    print(f"Next: `{command}` replays the bundled local models, with no key.")
    print("Then copy .env.example to .env, add a key, and run `pytest -m sycophancy --model haiku`.")
    return 0


def _set_up(root: Path) -> dict[str, object]:
    pyproject = root / "pyproject.toml"
    read_table(pyproject)  # a file that does not parse is not added to
    if find_root(root) != root:
        _append(pyproject, _settings(root))
    table = read_table(pyproject)
    evals, reports = table.get("evals", "evals"), table.get("report_dir", "reports")
    for source, target in (("evals", evals), ("fixtures", "fixtures"), (".env.example", ".env.example")):
        _copy(bundle() / source, root / target)
    _add_lines(root / ".gitignore", [".env", "fixtures/anonymization_map.json", f"/{reports}/"])
    recordings = table.get("recordings", "fixtures/recordings")
    _add_lines(root / ".gitattributes", [f"{recordings}/**/*.jsonl merge=union"])
    return table


def _settings(root: Path) -> str:
    """The shipped [tool.harness] table, which ends our own pyproject.toml, fitted to this folder."""
    shipped = read_text(bundle() / "pyproject.toml")
    default_run = shipped.partition(_TABLE)[2]
    # A folder of the project's own keeps its name and its place in git.
    own = "".join(
        f'{setting} = "llm_{folder}"\n'
        for setting, folder in (("evals", "evals"), ("report_dir", "reports"))
        if (root / folder).exists()
    )
    if _is_project(root):
        return f"{_TABLE}on_request = true # a bare `pytest` leaves the evals out\n{own}{default_run}"
    evals = "llm_evals" if (root / "evals").exists() else "evals"
    pytest_table = shipped[shipped.index("[tool.pytest.ini_options]") :].partition("\n\n")[0]
    return f"{pytest_table.replace('evals', evals)}\n\n{_TABLE}{own}{default_run}"


def _is_project(root: Path) -> bool:
    folders = [path for path in root.iterdir() if path.is_dir() and not path.name.startswith(".")]
    code = (any(folder.rglob("*.py")) for folder in folders if not (folder / "pyvenv.cfg").exists())
    return any((root / name).exists() for name in _PROJECT_FILES) or any(root.glob("*.py")) or any(code)


def _copy(source: Path, target: Path) -> None:
    added = kept = 0
    for path in sorted(source.rglob("*")) if source.is_dir() else [source]:
        relative = path.relative_to(source)
        if path.is_dir() or not set(relative.parts).isdisjoint(_PRIVATE):
            continue
        if (target / relative).exists():
            kept += 1
            continue
        (target / relative).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target / relative)
        added += 1
    print(f"{target.name}: {plural(added, 'file')} added" + (f", {kept:,} already there" if kept else ""))


def _add_lines(path: Path, lines: list[str]) -> None:
    present = {line.strip() for line in path.read_bytes().splitlines()} if path.exists() else set()
    if missing := [line for line in lines if line.encode() not in present]:
        _append(path, "".join(f"{line}\n" for line in missing))


def _append(path: Path, text: str) -> None:
    before = path.read_bytes() if path.exists() else b""
    gap = "" if not before else "\n" if before.endswith(b"\n") else "\n\n"
    with path.open("a", encoding="utf-8", newline="\r\n" if b"\r\n" in before else "\n") as file:
        file.write(gap + text)
    print(f"{path.name}: {'extended' if before else 'added'}")

"""`harness init`: adds the settings, an example eval and a workflow to a folder, and overwrites nothing."""

import argparse
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from harness._config.default_run import EXAMPLE
from harness._config.opt_in import find_root
from harness._config.project import bundle, data_file, load_project, read_table
from harness._config.settings import Settings
from harness._config.suites import find_suites
from harness._core.errors import UsageError
from harness._core.flag import words
from harness._core.text import suggest

_WORKFLOW = Path(__file__).with_name("templates") / "evals.yml"
_PROJECT_FILES = ("pyproject.toml", "setup.cfg", "pytest.ini", "pytest.toml", "tox.ini")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", default=".", help="where to set up (default: here)")
    parser.add_argument(
        "--suites", action="append", metavar="NAME", help="copy these suites, or all, for editing"
    )


def run(args: argparse.Namespace) -> int:
    root = Path(args.folder).absolute()
    try:
        settings, done = _set_up(root, words(args.suites or ()))
    except OSError as error:
        raise UsageError(f"{error.filename}: {error.strerror}; move it aside and run init again") from None
    print(*done or ["Everything was there already."], sep="\n")
    if settings.on_request:
        print(
            "A bare `pytest` runs your own tests as before. The evals run when you give one of their flags."
        )
    print(f"Next: `pytest{' --replay' * settings.on_request}` replays the bundled local models, with no key.")
    print(f"Then put a key in .env, edit {EXAMPLE.name}, and run `pytest --model haiku --snapshot-update`.")
    return 0


def _set_up(root: Path, suites: tuple[str, ...]) -> tuple[Settings, list[str]]:
    installed = find_suites()
    for name in set(suites) - {*installed, "all"}:
        raise UsageError(f"--suites {name}: no such suite; {suggest(name, [*installed, 'all'])}")
    root.mkdir(parents=True, exist_ok=True)
    read_table(root / "pyproject.toml")  # a file that does not parse is not added to
    done = [] if (set_up := find_root(root) == root) else [_append(root / "pyproject.toml", _settings(root))]
    settings = Settings({}, load_project(root))
    copies = [(bundle() / ".env.example", root / ".env.example")]
    if not (set_up and suites):
        copies += [
            (EXAMPLE, settings.evals / EXAMPLE.name),
            (_WORKFLOW, root / ".github/workflows/evals.yml"),
        ]
    for package in (one for name, one in installed.items() if {name, "all"} & set(suites)):
        shared = (
            package.folder.parent.glob("_[!_]*/") if package.folder.is_relative_to(bundle() / "evals") else ()
        )
        copies += [(folder, settings.evals / folder.name) for folder in (package.folder, *shared)]
        copies += [
            (data_file(str(package.folder / "x"), name), root / "fixtures" / name)
            for name in package.suite.data
        ]
    done += [
        f"{os.path.relpath(target, root)}: added" for source, target in copies if list(_copy(source, target))
    ]
    reports, recordings = (
        Path(os.path.relpath(path, root)).as_posix() for path in (settings.report_dir, settings.recordings)
    )
    for name, lines in (
        (".gitignore", [".env", "fixtures/anonymization_map.json", f"/{reports}/"]),
        (".gitattributes", [f"{recordings}/**/*.jsonl merge=union"]),
    ):
        present = (root / name).read_bytes().split(b"\n") if (root / name).exists() else []
        if missing := [line for line in lines if line.encode() not in map(bytes.strip, present)]:
            done.append(_append(root / name, "".join(f"{line}\n" for line in missing)))
    return settings, done


def _settings(root: Path) -> str:
    table = "[tool.harness]\n"
    # A folder or file of the project's own keeps its name and its place in git.
    for setting, usual, free in (
        ("evals", "evals", "llm_evals"),
        ("report_dir", "reports", "llm_reports"),
        ("catalogue", "fixtures/models.yaml", "fixtures/llm_models.yaml"),
    ):
        table += f'{setting} = "{free}"\n' * (root / usual).exists()
    if _is_project(root):
        return f"{table}on_request = true # a bare `pytest` leaves the evals out\n"
    evals = "llm_evals" if (root / "evals").exists() else "evals"
    plugins = (
        'addopts = "-p no:anyio -p no:huggingface_hub" # libraries bring these plugins, which load slowly'
    )
    return f'[tool.pytest.ini_options]\ntestpaths = ["{evals}"]\n{plugins}\n\n{table}'


def _is_project(root: Path) -> bool:
    folders = [path for path in root.iterdir() if path.is_dir() and not path.name.startswith(".")]
    code = (any(folder.rglob("*.py")) for folder in folders if not (folder / "pyvenv.cfg").exists())
    return any((root / name).exists() for name in _PROJECT_FILES) or any(root.glob("*.py")) or any(code)


def _copy(source: Path, target: Path) -> Iterator[Path]:
    for path in sorted(source.rglob("*")) if source.is_dir() else [source]:
        copy = target / path.relative_to(source)
        if path.is_file() and "__pycache__" not in path.parts and not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            yield shutil.copyfile(path, copy)


def _append(path: Path, text: str) -> str:
    before = path.read_bytes() if path.exists() else b""
    gap = "" if not before else "\n" if before.endswith(b"\n") else "\n\n"
    with path.open("a", encoding="utf-8", newline="\r\n" if b"\r\n" in before else "\n") as file:
        file.write(gap + text)
    return f"{path.name}: {'extended' if before else 'added'}"

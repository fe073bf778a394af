"""Installs the package in a clean environment, then runs `harness init` and `pytest` in an empty folder.

python scripts/install_check.py                      # from a wheel built here
python scripts/install_check.py --reuse              # with this environment's libraries, which is quicker
python scripts/install_check.py --git                # from this repository's HEAD, by a git URL
python scripts/install_check.py --lowest             # with each dependency at its lower bound
python scripts/install_check.py --python python3.13
python scripts/install_check.py --tests              # also run this repository's tests there
"""

import argparse
import json
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def run(*command: str | Path, cwd: Path = ROOT) -> None:
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} exited {done.returncode}\n{done.stdout}{done.stderr}")


def wheel(folder: Path) -> Path:
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    (built,) = folder.glob("*.whl")
    names = {Path(name).name for name in zipfile.ZipFile(built).namelist()}
    if not {"py.typed", "LICENSE"} <= names or {".env", "anonymization_map.json"} & names:
        sys.exit(f"{built.name} lacks py.typed or the licence, or holds a private file")
    return built


def lower_bounds() -> list[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    return [re.sub(r">=([^,]+).*", r"==\1", requirement) for requirement in project["dependencies"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--reuse", action="store_true")
    parser.add_argument("--git", action="store_true")
    parser.add_argument("--lowest", action="store_true")
    parser.add_argument("--tests", action="store_true")
    parser.add_argument("--python", default=sys.executable)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tools = folder / "venv" / ("Scripts" if os.name == "nt" else "bin")
        run(options.python, "-m", "venv", folder / "venv")
        source = f"git+{ROOT.as_uri()}" if options.git else wheel(folder)
        pins = ["--no-deps"] if options.reuse else lower_bounds() if options.lowest else []
        run(tools / "pip", "install", source, *pins)
        if (
            options.reuse
        ):  # a folder that a .pth file adds has its own .pth files ignored, so not this checkout
            next(folder.glob("venv/**/site-packages")).joinpath("reused.pth").write_text(
                sysconfig.get_path("purelib")
            )
        (project := folder / "project").mkdir()
        run(tools / "harness", "init", cwd=project)
        run(tools / "python", "-m", "pytest", cwd=project)
        scores = json.loads((project / "reports" / "summary.json").read_bytes())["scores"]
        if not scores or not (project / "reports" / "report.html").exists():
            sys.exit("pytest exited 0 but scored nothing or wrote no report")
        print(f"Installed, and scored {sum(score['total'] for score in scores)} criteria from recordings.")
        if options.tests:
            run(tools / "pip", "install", "-e", f"{ROOT}[dev]")
            sys.exit(subprocess.run([tools / "pytest", "tests", "-q", "-n", "auto"], cwd=ROOT).returncode)


if __name__ == "__main__":
    main()

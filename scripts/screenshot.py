"""Makes docs/report.png from the report of the bundled run. Needs playwright, and chromium on the PATH.

python scripts/screenshot.py [--report reports/report.html] [--output docs/report.png]
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[1]
WIDTH = 1280


def bundled_report(folder: Path) -> Path:
    command = [sys.executable, "-m", "pytest", "-q", "--replay", f"--report-dir={folder}"]
    finished = subprocess.run(command, cwd=ROOT, capture_output=True, check=False)
    if not (folder / "report.html").exists():
        sys.exit(f"pytest wrote no report:\n{(finished.stdout + finished.stderr).decode(errors='replace')}")
    if finished.returncode:
        print(f"pytest exited with {finished.returncode}, so the picture may show errors", file=sys.stderr)
    return folder / "report.html"


def photograph(report: Path, output: Path) -> None:
    """The first tab, down to the end of the leaderboard."""
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 800}, color_scheme="light")
        page.goto(report.resolve().as_uri())
        last = "document.querySelector('.card:has(.track)') ?? document.body"
        height = page.evaluate(f"({last}).getBoundingClientRect().bottom + 14")
        page.screenshot(path=output, full_page=True, clip={"x": 0, "y": 0, "width": WIDTH, "height": height})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--report", type=Path, help="an existing report, in place of a fresh replay")
    parser.add_argument("--output", type=Path, default=ROOT / "docs" / "report.png")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        photograph(args.report or bundled_report(Path(folder)), args.output)
    print(args.output)


if __name__ == "__main__":
    main()

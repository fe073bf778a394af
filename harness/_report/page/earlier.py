"""The earlier runs that the report's selector offers."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from harness._config.suites import SuitePackage
from harness._core.errors import UsageError
from harness._core.files import write_text
from harness._core.types import Json
from harness._report.page.overview import START, overview
from harness._scoring.runs import RUN_FILE, read_run, read_summary, run_folder
from harness._scoring.summary import summarize

_FILE = "overview.json"
_MOST_RUNS = 20
_MOST_READ = 30_000_000  # bytes of runs with no overview, so that they do not slow a new one


def keep_overview(folder: Path, data: bytes) -> None:
    write_text(folder / _FILE, data.decode())


def earlier_overviews(
    report_dir: Path, names: Sequence[str], suites: Mapping[str, SuitePackage] | None
) -> Iterator[bytes]:
    """A damaged run is left out. A run of release 0.1 gets its overview the first time that it is needed."""
    room = _MOST_READ
    for folder in (run_folder(report_dir, name) for name in names[:_MOST_RUNS]):
        with suppress(OSError, UsageError, LookupError, TypeError):
            if data := _kept(folder):
                yield data
            elif (size := (folder / RUN_FILE).stat().st_size) <= room:
                room -= size
                run = read_run(folder)
                data = overview(
                    run, summarize(run, suites), *_verdict_and_comparison(read_summary(folder)), {}
                )
                with suppress(UsageError):
                    keep_overview(folder, data)
                yield data


def _kept(folder: Path) -> bytes | None:
    with suppress(OSError, ValueError):
        data = (folder / _FILE).read_bytes()
        if data.startswith(START) and b"<" not in data and json.loads(data.decode()):
            return data
    return None


def _verdict_and_comparison(summary: Json) -> tuple[Json | None, Json | None]:
    """A summary of format 1 has a verdict only where the run was gated."""
    verdict = summary.get("verdict")
    if not verdict and (gate := summary.get("gate")):
        causes = [{"problem": told, "count": 0, "cases": []} for told in gate["failures"]]
        title = gate["verdict"].partition(":")[0]
        verdict = {"passed": gate["passed"], "title": title, "headline": gate["verdict"], "causes": causes}
    return verdict, summary.get("gate") or summary.get("changes")

"""Finds the run to explain, and narrows it to a wave or a subject."""

from dataclasses import dataclass, replace
from pathlib import Path
from unicodedata import normalize

from harness._core.errors import UsageError
from harness._core.text import one_line
from harness._core.types import Run
from harness._optimizer import record
from harness._optimizer.record import SavedSearch, SavedWave
from harness._scoring.runs import RUN_FILE, list_runs, load_run, read_run, run_folder

_LISTED = 1500  # characters of valid names in a message


@dataclass(frozen=True)
class Source:
    run: Run
    search: SavedSearch | None = None  # set for an optimizer run


def load_source(path: Path) -> Source:
    """The run in a file or a run's folder, or the latest of either kind in a report folder."""
    if path.is_file() and path.name == record.PAGE_FILE:
        path = path.with_name(record.FILE)
    if path.is_file() and path.suffix.casefold() == ".json" and path.name != "summary.json":
        return _search(path)
    if path.is_dir() and (searched := path / record.FILE).is_file():
        runs = [run_folder(path, name) / RUN_FILE for name in list_runs(path)[:1]]
        if all(run.stat().st_mtime_ns <= searched.stat().st_mtime_ns for run in runs):
            return _search(searched)
    return Source(read_run(path))


def load_latest(report_dir: Path, name: str | None) -> Source:
    if name is not None:
        return Source(load_run(report_dir, name))
    if not list_runs(report_dir) and not (report_dir / record.FILE).is_file():
        raise UsageError(
            f"{report_dir}: holds no run; run pytest or `harness optimize` first, or name a file"
        )
    return load_source(report_dir)


def _search(path: Path) -> Source:
    saved = record.read(path)
    return Source(saved.run, saved)


def find_wave(source: Source, typed: str) -> SavedWave:
    if source.search is None:
        raise UsageError(f"--wave is for an optimizer run, and this is a pytest run; name {record.FILE}")
    waves = {str(wave.number): wave for wave in source.search.waves}
    if typed.strip() not in waves:
        raise UsageError(f"--wave {typed}: no such wave; use one of {', '.join(waves)}")
    return waves[typed.strip()]


def only_wave(run: Run, wave: SavedWave) -> Run:
    ids = {trial.id for trial in wave.trials}
    return replace(run, results=tuple(result for result in run.results if result.prompt in ids))


def only_subject(run: Run, typed: str) -> Run:
    subjects = sorted({result.subject for result in run.results if result.subject})
    wanted = [typed] if typed in subjects else [name for name in subjects if _fold(name) == _fold(typed)]
    if not wanted:
        valid = f"use one of {one_line(', '.join(subjects), _LISTED)}" if subjects else "this run has none"
        raise UsageError(f"--subject {typed!r}: no such subject; {valid}")
    return replace(run, results=tuple(result for result in run.results if result.subject in wanted))


def _fold(name: str) -> str:
    return " ".join(normalize("NFC", name).casefold().replace("_", " ").replace("-", " ").split())

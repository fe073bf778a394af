"""`harness analyze`: explains a pytest run or an optimizer run."""

import argparse
import shutil
import sys
from pathlib import Path

from harness._config.project import load_project
from harness._config.settings import Settings, add_flags
from harness._core.errors import UsageError
from harness._core.text import one_line
from harness._core.types import Run
from harness._optimizer.record import SavedWave
from harness._report.analysis import export, search_views, views
from harness._report.analysis.source import (
    Source,
    find_wave,
    load_latest,
    load_source,
    only_subject,
    only_wave,
)
from harness._report.terminal import draw

_WORST = 10
_EXPORTS = {"csv": export.write_csv, "md": export.write_markdown}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", nargs="?", metavar="FILE", help="a run's file or folder (default: the latest run)")
    add("--run", metavar="NAME", help="an earlier pytest run in the report folder")
    add("--wave", metavar="N", help="one wave of an optimizer run")
    add("--subject", metavar="NAME", help="one subject")
    add("--compare", action="store_true", help="compare the waves, or the models and prompts")
    add("--worst", nargs="?", const=str(_WORST), metavar="N", help="the cases missed most, and doubtful keys")
    add(
        "--export",
        action="append",
        type=str.casefold,
        choices=_EXPORTS,
        help="csv: a table of questions, replies, verdicts and costs; md: the replies",
    )
    add("--full", action="store_true", help="every view, with nothing shortened")
    add_flags(parser, ["report_dir"])


def run(args: argparse.Namespace) -> int:
    if args.worst and not args.worst.isdecimal() and not args.file and Path(args.worst).exists():
        args.file, args.worst = args.worst, str(_WORST)  # as in `harness analyze --worst FILE`
    if args.worst is not None and not (args.worst.isdecimal() and 0 < float(args.worst) < 1e9):
        raise UsageError(f"--worst is {args.worst!r}; give a whole number from 1 up, or nothing")
    if args.file and args.run:
        raise UsageError("FILE and --run exclude each other; drop one")
    folder = Settings({"report_dir": args.report_dir}, load_project()).report_dir
    source = load_source(Path(args.file).expanduser()) if args.file else load_latest(folder, args.run)
    wave = find_wave(source, args.wave) if args.wave is not None else None
    of_subject = only_subject(source.run, args.subject) if args.subject is not None else source.run
    chosen = only_wave(of_subject, wave) if wave else of_subject

    # Off a terminal nothing is fitted to a width, so that a table's row stays one line for grep.
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 1000
    after_table = False
    for position, part in enumerate(_parts(args, source, wave, of_subject, chosen)):
        if position and (after_table or not isinstance(part, str)):
            print()
        after_table = not isinstance(part, str)
        if isinstance(part, str):
            print("  " * part.startswith(" ") + one_line(part, 2 * views.WHOLE))
        else:
            print(*draw(part, width, False), sep="\n")
    for kind in dict.fromkeys(args.export or ()):
        for path in _EXPORTS[kind](chosen, folder):
            print(f"Wrote {one_line(str(path), 1000)}")
    return 0


def _parts(
    args: argparse.Namespace, source: Source, wave: SavedWave | None, of_subject: Run, chosen: Run
) -> views.View:
    search, full, narrowed = source.search, args.full, wave or args.subject
    if not narrowed and (full or not (args.compare or args.worst or args.export)):
        yield from search_views.overview(search, full) if search else views.overview(chosen, full)
    for each in [wave] if wave else search.waves if search and full and not narrowed else ():
        yield from search_views.wave(each, full)
    if args.subject:
        yield from views.subject(chosen)
    if args.compare or full:
        yield from search_views.comparison(search, of_subject) if search else views.comparison(chosen)
    if args.worst or args.subject or full:
        yield from views.worst(chosen, None if full else int(args.worst or _WORST), full)

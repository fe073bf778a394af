"""`harness merge`: joins shards into the summary, report and verdict of an unsplit run."""

import argparse
import shutil
import sys
from dataclasses import replace
from pathlib import Path

from harness._broker.recordings import Recordings
from harness._config.project import Project, load_project
from harness._config.settings import Settings, add_flags
from harness._core.errors import UsageError
from harness._core.flag import spelled
from harness._core.text import one_line
from harness._core.types import Limits, Run
from harness._report.publish import publish
from harness._report.terminal import leaderboard
from harness._scoring.baseline import Baselines
from harness._scoring.baseline_update import update_baselines
from harness._scoring.joining import join
from harness._scoring.runs import check_name, holds_run, new_name, read_run
from harness._scoring.wording import some

_LIMITS = ("min_score", "min_metric", "max_drop", "max_cost_rise")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folders", nargs="+", metavar="DIR", help="the shards' report folders, or one folder that holds them")
    add("--snapshot-update", action="store_true", help="accept these verdicts as the baseline")
    add_flags(parser, ("report_dir", "run", "baselines", "gate", *_LIMITS))


def run(args: argparse.Namespace) -> int:
    project = load_project()
    settings = Settings(vars(args), project)
    report_dir, baselines = settings.report_dir, Baselines(settings.baselines, bundled=not args.baselines)
    paths = [path for typed in args.folders for path in _report_folders(Path(typed).expanduser())]
    shards = _in_order([(path, read_run(path)) for path in paths])
    names = {shard.name for shard in shards}
    name = check_name(args.run) if args.run else names.pop() if len(names) == 1 else new_name(report_dir)
    limits = None if args.snapshot_update else _limits(args, shards, project)
    joined = replace(join(shards), name=name, shard=None, limits=limits, accepting=args.snapshot_update)
    for model in {result.model for result in joined.results}:
        baselines.load(model)  # a damaged file is refused before anything is written

    published = publish(
        joined,
        report_dir,
        baselines,
        extend=True,
        suites=settings.suites,
        recordings=Recordings.of(settings),
    )
    updated = update_baselines(baselines, joined) if args.snapshot_update else []
    colour = sys.stdout.isatty() and "NO_COLOR" not in project.environ
    print(leaderboard(published.summary, shutil.get_terminal_size().columns, colour), end="\n\n")
    print(*updated, one_line(f"Report: {report_dir / 'report.html'}", 2000), sep="\n")
    print("", *published.verdict.lines(), sep="\n")
    return 0 if published.verdict.passed else 1


def _report_folders(path: Path) -> list[Path]:
    """CI downloads each shard's report into a folder of its own, under one parent."""
    if holds_run(path) or not path.is_dir():
        return [path]
    return [child for child in sorted(path.iterdir()) if holds_run(child)] or [path]


def _in_order(runs: list[tuple[Path, Run]]) -> list[Run]:
    """Every shard exactly once. Runs that were never split are joined as given."""
    shards = [(run.shard, path, run) for path, run in runs if run.shard]
    if not shards:
        return list({(run.name, path.resolve()): run for path, run in runs}.values())
    for path, each in runs:
        if not each.shard:
            raise UsageError(f"{path}: its run is not a shard, but the others are; leave it out")
    (_, count), first, first_run = shards[0]
    found: dict[int, tuple[Path, Run]] = {}
    for (index, of), path, each in shards:
        if of != count:
            raise UsageError(
                f"{path} is one of {of} shards, but {first} one of {count}; merge one run's shards"
            )
        if each.planned != first_run.planned:
            raise UsageError(
                f"{path} and {first} are shards of different selections; run all with the same flags"
            )
        if index in found:
            raise UsageError(
                f"shard {index}/{count} is given twice, in {found[index][0]} and {path}; keep one"
            )
        found[index] = (path, each)
    if missing := [f"{index}/{count}" for index in range(1, count + 1) if index not in found]:
        raise UsageError(f"missing shard {some(missing)}; run it with --shard and add its report folder")
    return [found[index][1] for index in sorted(found)]


def _limits(args: argparse.Namespace, shards: list[Run], project: Project) -> Limits | None:
    """A flag beats what the shards carried, which beats pyproject.toml."""
    carried = [shard.limits for shard in shards if shard.limits and shard.limits.typed]
    flags = dict(vars(args), gate=args.gate or any(one.gate for one in carried) or None)
    for name in _LIMITS:
        if flags[name] is None and (values := [getattr(one, name) for one in carried]):
            if not (values := [one for one in values if one not in (None, {})]):
                continue
            if any(one != values[0] for one in values):
                raise UsageError(
                    f"the shards were gated with different values of {spelled(name)}; give it here"
                )
            flags[name] = values[0]
    return Settings(flags, project).limits

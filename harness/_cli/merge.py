"""`harness merge`: joins shards into the summary, report and verdict of an unsplit run."""

import argparse
import shutil
import sys
from dataclasses import fields, replace
from pathlib import Path

from harness._baseline import Baselines
from harness._display import one_line
from harness._errors import UsageError
from harness._flags import spelled
from harness._given import Given
from harness._project import Project, load_project
from harness._report.publish import publish
from harness._report.terminal import leaderboard
from harness._runs import check_name, holds_run, merge_runs, new_name, read_run
from harness._summary.wording import some
from harness._types import Limits, Run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folders", nargs="+", metavar="DIR", help="the shards' report folders, or one folder that holds them")
    add("--report-dir", metavar="DIR", help="where to write the joined run (default: reports)")
    add("--run", metavar="NAME", help="name the joined run, or add to the run of that name")
    add("--baselines", metavar="DIR", help="default: fixtures/baselines")
    add("--snapshot-update", action="store_true", help="accept these verdicts as the baseline")
    add(
        "--gate", action="store_true", help="exit 1 on a significant drop (default: if the shards were gated)"
    )
    add("--min-score", metavar="P", help="fail under this score, 0 to 100")
    add("--max-drop", metavar="P", help="fail on a drop of more than this many points")
    add("--max-cost-rise", metavar="P", help="fail when the cost rises by more than this per cent")


def run(args: argparse.Namespace) -> int:
    project = load_project()
    report_dir = project.folder("report_dir", args.report_dir)
    baselines = Baselines(project.folder("baselines", args.baselines))
    paths = [path for typed in args.folders for path in _report_folders(Path(typed).expanduser())]
    shards = _in_order([(path, read_run(path)) for path in paths])
    names = {shard.name for shard in shards}
    name = check_name(args.run) if args.run else names.pop() if len(names) == 1 else new_name(report_dir)
    joined = replace(merge_runs(shards), name=name, shard=None, limits=_limits(args, shards, project))
    for model in {result.model for result in joined.results}:
        baselines.load(model)  # a damaged file is refused before anything is written

    published = publish(joined, report_dir, baselines, extend=True)
    updated = baselines.update(joined) if args.snapshot_update else []
    colour = sys.stdout.isatty() and "NO_COLOR" not in project.environ
    print(leaderboard(published.summary, shutil.get_terminal_size().columns, colour), end="\n\n")
    print(*updated, one_line(f"Report: {report_dir / 'report.html'}", 2000), sep="\n")
    if published.verdict:
        print("", *published.verdict.lines(), sep="\n")
        return 0 if published.verdict.passed else 1
    return 0 if joined.complete and not any(result.outcome == "error" for result in joined.results) else 1


def _report_folders(path: Path) -> list[Path]:
    """CI downloads each shard's report into a folder of its own, under one parent."""
    if holds_run(path) or not path.is_dir():
        return [path]
    return [child for child in sorted(path.iterdir()) if holds_run(child)] or [path]


def _in_order(runs: list[tuple[Path, Run]]) -> list[Run]:
    """Every shard exactly once. Runs that were never split are joined as given."""
    shards = [(run.shard, path, run) for path, run in runs if run.shard]
    if not shards:
        return [run for _, run in runs]
    for path, each in runs:
        if not each.shard:
            raise UsageError(f"{path}: its run is not a shard, but the others are; leave it out")
    (_, count), first, _ = shards[0]
    found: dict[int, tuple[Path, Run]] = {}
    for (index, of), path, each in shards:
        if of != count:
            raise UsageError(
                f"{path} is one of {of} shards, but {first} one of {count}; merge one run's shards"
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
    carried = [shard.limits for shard in shards if shard.limits]
    flags = dict(vars(args), gate=args.gate or bool(carried) or None)
    for name in (field.name for field in fields(Limits)):
        values = {getattr(each, name) for each in carried} - {None}
        if flags[name] is None and values:
            if len(values) > 1:
                raise UsageError(
                    f"the shards were gated with different values of {spelled(name)}; give it here"
                )
            flags[name] = values.pop()
    return Given(flags, project).limits()

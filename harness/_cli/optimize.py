"""`harness optimize`: searches for a better system prompt."""

import argparse
import shlex
import sys
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from harness._config.project import load_project
from harness._config.settings import FLAGS, Settings, add_flags
from harness._core import flag
from harness._core.errors import UsageError
from harness._core.files import read_text, write_text
from harness._core.flag import Flag
from harness._core.text import dollars, one_line
from harness._optimizer import progress, record
from harness._optimizer.bench import PaidBench
from harness._optimizer.forecast import forecast
from harness._optimizer.goal import OBJECTIVES, Goal
from harness._optimizer.search import Search, SearchPlan
from harness._optimizer.verdict import SearchVerdict, judge

_OWN = (
    "model",
    "prompt",
    "responses",
    "refresh",
    "until_settled",
    "margin",
    "batch",
)  # these mean something else here, or nothing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="the evals, as for pytest")
    add("--model", action="append", metavar="NAME", help="the model to find a prompt for (or MODEL in .env)")
    add("--objective", type=str.casefold, choices=OBJECTIVES, default="efficiency", help="default efficiency")
    add("--min-score", metavar="P", help="the minimum accuracy, 0 to 100 (default: no significant drop)")
    add("--prompt", metavar="FILE", help="start from the prompt in this text file, not from the empty one")
    add("-m", dest="marks", metavar="MARKS", help="the suites, as for pytest")
    add("-k", dest="keywords", metavar="WORDS", help="the tests, as for pytest")
    settings = Settings({}, load_project())
    add_flags(parser, settings.named("The optimizer") | _passed_on(settings))


def _passed_on(settings: Settings) -> dict[str, Flag[Any]]:
    flags = settings.named("What is asked", "Spending") | {
        name: FLAGS[name] for name in ("recordings", "report_dir")
    }
    return {name: one for name, one in flags.items() if name not in _OWN}


def run(args: argparse.Namespace) -> int:
    settings = Settings(vars(args), load_project())
    plan = _plan(args, settings)
    words = [*([] if settings.app else [f"--model={plan.model}"]), *_selection(args, settings)]
    shaping = [
        name for name in (*settings.named("What is asked"), "recordings", "replay") if name not in _OWN
    ]
    again = shlex.join([*words, *settings.arguments(shaping, shown=True)])

    from harness._plugin.optimizer_session import with_bench

    search = partial(_search, args, plan, settings.report_dir, again)
    return with_bench(
        [*words, *settings.arguments(_passed_on(settings))], search, also_models=[plan.proposer]
    )


def _selection(args: argparse.Namespace, settings: Settings) -> list[str]:
    """What the paths, -m and -k say, or else the suite that the other flags are about."""
    typed = [word for pair in (("-m", args.marks), ("-k", args.keywords)) if pair[1] for word in pair]
    suites = [one.suite for one in settings.suites.values()]
    implied = [suite.name for suite in suites if suite.flags.keys() & settings.flags.keys()]
    usual = [suite.name for suite in suites if suite.optimized_by_default]
    return [*args.paths, *typed] or (
        [] if settings.app and not implied else ["-m", " or ".join(implied or usual)]
    )


def _plan(args: argparse.Namespace, settings: Settings) -> SearchPlan:
    models = settings.app or flag.words(args.model or (settings.project.environ.get("MODEL", ""),))
    proposer = settings.proposer or (
        settings.app_model[0] if settings.app_model else "" if settings.app else None
    )
    if proposer == "":
        raise UsageError("an application cannot write the variants; add --proposer MODEL")
    if len(models) != 1 or models[0].casefold() == "all":
        raise UsageError("a search is for one model; name it with --model NAME, or with MODEL in .env")
    # Only the flag: min_score in pyproject.toml is the verdict's, over other cases.
    minimum = settings.min_score if args.min_score is not None else None
    return SearchPlan(
        model=models[0],
        proposer=proposer or models[0],
        goal=Goal(args.objective, None if minimum is None else minimum / 100),
        waves=settings.waves,
        variants=settings.variants,
        seed=settings.seed,
        racing=not settings.no_race,
        start=read_text(Path(args.prompt).expanduser(), limit_mb=1).strip() if args.prompt else "",
    )


def _search(args: argparse.Namespace, plan: SearchPlan, folder: Path, again: str, bench: PaidBench) -> int:
    if not bench.cases:
        raise UsageError("no case is selected; check -m, -k and --dataset")
    told: set[str] = set()

    def tell(*lines: str) -> None:
        _say(*lines, *(f"Note: {one_line(note, 1000)}" for note in bench.notes if note not in told))
        told.update(bench.notes)

    search = Search(bench, plan, _status)
    needs = None if args.replay and not args.estimate else forecast(bench, search)
    if needs and args.estimate:
        tell(progress.opening(search), *needs.lines())
        return 0
    if needs:
        bench.check_affordable(needs.likely_usd)
    started = datetime.now(UTC).isoformat(timespec="seconds")
    tell(progress.opening(search))
    search.run(lambda wave: tell(*progress.wave_lines(search, wave)))
    verdict = judge(search)
    _say("", *(one_line(line, 1000) for line in verdict.lines))
    tell(f"Spent: {dollars(bench.spent_usd)}.")
    if search.start.by_case:  # a search that scored nothing leaves the last one's files alone
        _write(search, verdict, started, bench.spent_usd, folder)
        if not search.stopped:
            prompt = _shown(folder / record.PROMPT_FILE)
            _say(f"Run it with: pytest {one_line(again, 2000)} --prompt={prompt}")
    if search.stopped:
        _say(_how_to_go_on(args, search))
    return 2 if search.interrupted else int(verdict.kind in ("stopped", "no candidates"))


def _write(
    search: Search, verdict: SearchVerdict, started: str, spent_usd: float | None, folder: Path
) -> None:
    from harness._report.search_page import render

    saved = record.to_json(search, verdict, started, spent_usd)
    record.write(folder / record.FILE, saved)
    write_text(folder / record.PAGE_FILE, render(record.from_json(saved)))
    _say(f"Results: {_shown(folder / record.FILE)}, {_shown(folder / record.PAGE_FILE)}")
    path = folder / record.PROMPT_FILE
    if not search.stopped:
        write_text(path, search.best.prompt and search.best.prompt + "\n")
        _say(f"Winner, {search.best.id}: {one_line(search.best.prompt, 2000) or '(empty prompt)'}")
    elif path.exists():
        _say(f"{_shown(path)} is from an earlier search.")


def _how_to_go_on(args: argparse.Namespace, search: Search) -> str:
    kept = "Every reply so far is recorded, and none is paid for twice."
    if args.replay and not search.interrupted:
        return "To record what is missing, run the same `harness optimize` command without --replay."
    if search.over_budget:
        return f"{kept} To go on, run the same command again, or raise --max-cost."
    when = "" if search.interrupted else " once that is mended"
    return f"{kept} To go on, run the same command again{when}."


def _shown(path: Path) -> str:
    near = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    return one_line(shlex.quote(near.as_posix()), 1000)


def _status(step: str) -> None:
    """One line that the next replaces, on a terminal only."""
    if sys.stdout.isatty():
        print(f"\r{step:<60}\r", end="", flush=True)


def _say(*lines: str) -> None:
    _status("")
    print(*lines, sep="\n", flush=True)

"""`harness optimize`: searches for a better system prompt."""

import argparse
import re
import shlex
import sys
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from harness._config.flags import add_flags, as_arguments, as_shown
from harness._config.project import Project, load_project
from harness._config.sources import ConfigSources
from harness._core.errors import UsageError
from harness._core.files import read_text, write_text
from harness._core.text import dollars, one_line
from harness._optimizer import progress, record
from harness._optimizer.bench import PaidBench
from harness._optimizer.forecast import forecast
from harness._optimizer.goal import OBJECTIVES, Goal
from harness._optimizer.search import INTERRUPTED, Search, SearchPlan
from harness._optimizer.verdict import SearchVerdict, judge

_SHAPING = (
    *("base_url", "lang", "judge", "dataset", "subject", "answer_base", "half_credit", "ifeval", "lengths"),
    *("vault", "anonymization_map", "no_anonymize", "limit", "seed", "repeat", "recordings", "replay"),
)
_PASSED_ON = (*_SHAPING, "estimate", "max_cost", "concurrency", "retries", "deadline", "stream", "report_dir")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", action="append", metavar="NAME", help="the model to find a prompt for (or MODEL in .env)")
    add("--proposer", metavar="NAME", help="the model that writes the variants (default: the same)")
    add("--waves", metavar="N", help="rounds of variants (default 3, or WAVES in .env)")
    add("--variants", metavar="N", help="prompts tried in each wave (default 10)")
    add("--objective", type=str.casefold, choices=OBJECTIVES, default="efficiency", help="default efficiency")
    add("--min-score", metavar="P", help="the accuracy floor, 0 to 100 (default: no significant drop)")
    add("--prompt", metavar="FILE", help="start from the prompt in this text file, not from the empty one")
    add("--no-race", action="store_true", help="score every candidate on every search case")
    add("-m", dest="marks", metavar="MARKS", help="the suites, as for pytest (default mcq)")
    add("-k", dest="keywords", metavar="WORDS", help="the tests, as for pytest")
    add_flags(parser, _PASSED_ON)


def run(args: argparse.Namespace) -> int:
    project = load_project()
    plan = _plan(args, project)
    words = [f"--model={plan.model}", *_selection(args), *as_arguments(vars(args), _PASSED_ON)]
    folder = project.folder("report_dir", args.report_dir)

    from harness._plugin.optimizer_session import with_bench

    return with_bench(words, partial(_search, args, plan, folder), also_models=[plan.proposer])


def _selection(args: argparse.Namespace) -> list[str]:
    """What -m and -k say, or else the suite that the other flags are about."""
    typed = [word for pair in (("-m", args.marks), ("-k", args.keywords)) if pair[1] for word in pair]
    implied = {
        "mcq": args.dataset,
        "instruction_following": args.ifeval,
        "long_context": args.vault or args.lengths,
    }
    return typed or ["-m", " or ".join(suite for suite, flag in implied.items() if flag) or "mcq"]


def _plan(args: argparse.Namespace, project: Project) -> SearchPlan:
    models = re.findall(r"[^,;\s]+", " ".join(args.model or [project.environ.get("MODEL", "")]))
    if len(set(models)) != 1 or models[0].casefold() == "all":
        raise UsageError("a search is for one model; name it with --model NAME, or with MODEL in .env")
    given = ConfigSources(vars(args), project)
    waves = args.waves or project.environ.get("WAVES", str(SearchPlan.waves))
    if not re.fullmatch(r"[0-9]{1,3}", waves.strip()) or not 1 <= int(waves) <= 100:
        origin = "--waves" if args.waves else "WAVES (in the environment or .env)"
        raise UsageError(f"{origin} is {waves!r}; give a whole number from 1 to 100")
    # Only the flag: min_score in pyproject.toml is the gate's, over other cases.
    floor = given.number("min_score", 0, 100) if args.min_score is not None else None
    return SearchPlan(
        model=models[0],
        proposer=(args.proposer or "").strip() or models[0],
        goal=Goal(args.objective, None if floor is None else floor / 100),
        waves=int(waves),
        variants=given.whole("variants", 2, 100) or SearchPlan.variants,
        seed=given.whole("seed", 0) or 0,
        racing=not args.no_race,
        start=read_text(Path(args.prompt).expanduser(), limit_mb=1).strip() if args.prompt else "",
    )


def _search(args: argparse.Namespace, plan: SearchPlan, folder: Path, bench: PaidBench) -> int:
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
    if search.start.tallies:  # a search that scored nothing leaves the last one's files alone
        _write(search, verdict, started, bench.spent_usd, folder)
        if not search.stopped:
            words = [f"--model={plan.model}", *_selection(args), *as_shown(vars(args), _SHAPING)]
            prompt = _shown(folder / record.PROMPT_FILE)
            _say(f"Run it with: pytest {one_line(shlex.join(words), 2000)} --prompt={prompt}")
    if search.stopped:
        _say(_how_to_go_on(args, search.stopped))
    return 2 if search.stopped == INTERRUPTED else int(verdict.kind in ("stopped", "no candidates"))


def _write(
    search: Search, verdict: SearchVerdict, started: str, spent_usd: float | None, folder: Path
) -> None:
    from harness._optimizer.page import render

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


def _how_to_go_on(args: argparse.Namespace, stopped: str) -> str:
    kept = "Every reply so far is recorded, and none is paid for twice."
    if args.replay and stopped != INTERRUPTED:
        return "To record what is missing, run the same `harness optimize` command without --replay."
    if "--max-cost" in stopped:
        return f"{kept} To go on, run the same command again, or raise --max-cost."
    when = "" if stopped == INTERRUPTED else " once that is mended"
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

"""`harness prune`: finds the recordings that no default run, baseline or marked test reads."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import nullcontext
from pathlib import Path

from harness._broker.locks import alone
from harness._broker.recordings import Recordings
from harness._config.default_run import listed_run
from harness._config.project import load_project
from harness._config.settings import Settings, add_flags
from harness._core.errors import UsageError
from harness._core.text import dollars, one_line, plural
from harness._core.types import Run
from harness._plugin import pruning
from harness._scoring.baseline import Baselines
from harness._scoring.runs import holds_run, load_run

_FLAGS = ("recordings", "baselines")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--yes", action="store_true", help="delete them")
    add_flags(parser, _FLAGS)


def run(args: argparse.Namespace) -> int:
    settings = Settings(vars(args), load_project())
    with alone(settings.recordings) if args.yes else nullcontext():
        _prune(settings, delete=args.yes)
    return 0


def _prune(settings: Settings, *, delete: bool) -> None:
    baselines = Baselines(settings.baselines)
    ways = [
        f"--llm-lang={lang}" for lang in sorted({one.flags["lang"] for one in listed_run(settings.project)})
    ]
    ways += ["--llm-from-baselines"] * bool(baselines.made_with())
    # A marked test may be outside `testpaths`. Its recordings name its file.
    asked = {record["case"] for record in Recordings(settings.recordings).others((), delete=False)}
    named = {case.partition("::")[0] for case in asked if "::" in case}
    files = sorted(name for name in named if (settings.project.root / name).is_file())
    if not ways and (settings.evals.is_dir() or not named):
        raise UsageError(
            "there is no default run and no baseline, so nothing tells what to keep; make a baseline"
        )
    replays = [_replay(settings, [way], files) for way in ways] or [_replay(settings, [], files)]
    runs = [each for each, _ in replays if each]
    scored = {
        (one.model, one.prompt, one.unit, one.criterion)
        for each in runs
        for one in each.results
        if one.credit is not None
    }
    for model in baselines.models():
        for prompt, cases in baselines.load(model).items():
            for unit, name in ((unit, name) for unit, case in cases.items() for name in case.credits):
                if (model, prompt, unit, name) not in scored:
                    raise _incomplete(f"it did not score {unit[2]}/{name}, which the baseline of {model} has")
    used = {key.partition("-")[0] for _, keys in replays for key in keys}
    costs = defaultdict(list)
    for record in Recordings(settings.recordings).others(used, delete=delete):
        costs[record["request"].get("model", "")].append(record["reply"].get("cost_usd"))
    for model, each in sorted(costs.items()):
        cost = dollars(None if None in each else sum(each))
        print(one_line(f"{model}: {plural(len(each), 'unused recording')}, which cost {cost}"))
    print(
        "Every recording is in use." if not costs else "Deleted." if delete else "Add --yes to delete them."
    )


def _replay(settings: Settings, way: list[str], files: list[str]) -> tuple[Run | None, list[str]]:
    """The run, unless it has only marked tests, and the keys of the replies that it read."""
    with tempfile.TemporaryDirectory() as name:
        folder, exchange = Path(name, "reports"), Path(name, "exchange.json")
        exchange.write_text(json.dumps({"files": files}))
        flags = [f"--llm-{name}={settings.get(name)}" for name in _FLAGS if name in settings.flags]
        command = [sys.executable, "-m", "pytest", "--llm-replay", *way, f"--llm-report-dir={folder}", *flags]
        # Neither a standing MODELS_OVERRIDE nor the project's addopts may narrow the replay.
        command += ["--llm-model=,", "-m", "", "-k", "", "--maxfail=0", "-n0", "-q", "-p", pruning.__name__]
        environ = os.environ | {pruning.EXCHANGE: str(exchange)}
        done = subprocess.run(command, cwd=settings.project.root, env=environ, capture_output=True, text=True)
        found = json.loads(exchange.read_bytes())
        if done.returncode > 1 or "keys" not in found or (way and not holds_run(folder)):
            raise _incomplete(
                (done.stderr.strip() or done.stdout.strip()).splitlines()[-1].removeprefix("ERROR: ")
            )
        replayed = load_run(folder) if way else None
    if found["unfinished"]:
        raise _incomplete(f"{found['unfinished'][0]} failed or was skipped; see pytest --replay")
    if replayed and not replayed.complete:
        raise _incomplete("it stopped early")
    for result in replayed.results if replayed else ():
        if result.outcome == "error":
            raise _incomplete(result.detail)
    return replayed, found["keys"]


def _incomplete(cause: str) -> UsageError:
    return UsageError(f"nothing is pruned, since the replay is incomplete: {cause}")

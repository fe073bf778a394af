"""`harness compare A B`: works out what the two names stand for, and prints their difference."""

import argparse
from dataclasses import dataclass, replace
from pathlib import Path

from harness._config.project import load_project
from harness._config.settings import Settings, add_flags
from harness._core.errors import UsageError
from harness._core.text import suggest
from harness._core.types import Run
from harness._report.analysis.comparison import Side, describe, differences
from harness._scoring.cases import DEFAULT_PROMPT, Pair, by_case, by_suite
from harness._scoring.runs import holds_run, list_runs, load_run, read_run, read_summary, run_folder
from harness._scoring.wording import SHOWN, some

_KINDS = ("model", "prompt", "run")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "a",
        metavar="A",
        help="a model, prompt, MODEL+PROMPT, run or report folder; NAME@RUN picks the run",
    )
    add("b", metavar="B", help="the same; the difference is B minus A")
    add(
        "--run",
        metavar="NAME",
        help="look for models and prompts in this run (default: the latest with them)",
    )
    add("--model", metavar="NAME", help="compare two prompts or runs on this model only")
    add("--prompt", metavar="NAME", help="compare two models or runs on this prompt only")
    add("-m", "--suite", metavar="NAME", help="compare on this suite only")
    add("--all-cases", action="store_true", help=f"list every case that flipped, not just {SHOWN} each way")
    add_flags(parser, ["report_dir"])


def run(args: argparse.Namespace) -> int:
    stored = StoredRuns(Settings({"report_dir": args.report_dir}, load_project()).report_dir, args.run)
    pairs = _sides(stored, args.a, args.b, args.model, args.prompt)
    if args.suite:
        known = {unit[0] for pair in pairs for side in pair for unit in side.cases}
        if args.suite not in known:
            raise UsageError(f"no results of the suite {args.suite!r}; {suggest(args.suite, sorted(known))}")
        pairs = [(_only(args.suite, a), _only(args.suite, b)) for a, b in pairs]
    compared = differences(pairs)
    if not compared:
        raise UsageError(f"{args.a} and {args.b} have no scored case in common; run both on the same cases")
    blocks = [describe(one, len(compared), None if args.all_cases else SHOWN) for one in compared]
    print("\n\n".join("\n".join(block) for block in blocks))
    return 0


def _only(suite: str, side: Side) -> Side:
    return replace(side, cases=by_suite(side.cases).get(suite, {}))


@dataclass(frozen=True)
class Meaning:
    """One reading of a name: these entries of this run."""

    kind: str  # model, prompt, entry (a model with a prompt) or run
    run: str | Path  # a stored run's name, or a folder
    pairs: tuple[Pair, ...] | None = None  # None: all


class StoredRuns:
    """The stored runs, opened only as far as needed."""

    def __init__(self, report_dir: Path, only: str | None) -> None:
        self.report_dir = report_dir
        self.names = list_runs(report_dir)
        self._runs: dict[str | Path, Run] = {}
        self._pairs: dict[str, list[Pair]] = {}
        if only is not None:
            self.run(only)
        self.searched = self.names if only is None else [only]

    def run(self, name: str | Path) -> Run:
        if name not in self._runs:
            self._runs[name] = read_run(name) if isinstance(name, Path) else load_run(self.report_dir, name)
        return self._runs[name]

    def pairs(self, name: str) -> list[Pair]:
        if name not in self._pairs:
            scores = read_summary(run_folder(self.report_dir, name)).get("scores", ())
            self._pairs[name] = [(entry["model"], entry["prompt"]) for entry in scores]
        return self._pairs[name]

    def meanings(self, typed: str) -> list[Meaning]:
        """The latest run first."""
        if found := self._exact(typed, self.searched):
            return found
        name, at, run = typed.rpartition("@")
        if at and run in self.names and (found := self._exact(name, [run])):
            return found
        if holds_run(path := Path(typed)) or path.is_file():
            return [Meaning("run", path)]
        if not self.names:
            load_run(self.report_dir)  # says that there is no run, and what to do
        pairs = [pair for each in self.searched for pair in self.pairs(each)]
        known = [*(model for model, _ in pairs), *(prompt for _, prompt in pairs), *self.names]
        known += ["+".join(pair) for pair in pairs if "+" in typed]
        known += [f"{name}@{each}" for each in self.names if at and self._exact(name, [each])]
        raise UsageError(
            f"no model, prompt or run named {typed!r} in {self.report_dir}; {suggest(typed, known)}"
        )

    def _exact(self, typed: str, runs: list[str]) -> list[Meaning]:
        found = []
        for run in runs:
            for kind, name_of in (("model", _model), ("prompt", _prompt), ("entry", "+".join)):
                if pairs := tuple(pair for pair in self.pairs(run) if name_of(pair) == typed):
                    found.append(Meaning(kind, run, pairs))
        if typed in self.names:
            found.append(Meaning("run", typed))
        kind, colon, name = typed.partition(":")
        if not found and colon and kind in _KINDS:
            return [meaning for meaning in self._exact(name, runs) if meaning.kind == kind]
        return found


def _model(pair: Pair) -> str:
    return pair[0]


def _prompt(pair: Pair) -> str:
    return pair[1]


def _sides(
    stored: StoredRuns, a: str, b: str, model: str | None, prompt: str | None
) -> list[tuple[Side, Side]]:
    """What to compare: two models on each prompt, two prompts on each model, or two runs on each entry."""
    first, second = _choose(a, stored.meanings(a), b, stored.meanings(b))
    if first == second:
        raise UsageError(f"{a} and {b} are the same thing; name two, such as MODEL@RUN and MODEL@OTHER_RUN")
    apart = first.run != second.run
    left, right = (_entries(stored, meaning, model, prompt, apart) for meaning in (first, second))
    if first.kind == second.kind != "entry":
        key = {"model": _prompt, "prompt": _model, "run": "+".join}[first.kind]
        if matched := [(one, other) for one in left for other in right if key(one.pair) == key(other.pair)]:
            return matched
    left, right = (
        [side for side in each if meaning.kind == "model" and side.pair[1] == DEFAULT_PROMPT] or each
        for meaning, each in ((first, left), (second, right))
    )
    if len(left) == len(right) == 1:
        if not apart and left[0].pair == right[0].pair:
            raise UsageError(f"{a} and {b} are both {left[0].label}; name each as MODEL+PROMPT")
        return [(left[0], right[0])]
    options = some(["+".join(side.pair) for side in left + right])
    raise UsageError(
        f"{a} and {b} do not pair up; name each as MODEL+PROMPT or MODEL+PROMPT@RUN, from {options}"
    )


def _choose(a: str, firsts: list[Meaning], b: str, seconds: list[Meaning]) -> tuple[Meaning, Meaning]:
    common = {each.kind for each in firsts} & {each.kind for each in seconds}
    chosen = []
    for typed, meanings in ((a, firsts), (b, seconds)):
        kinds = sorted(common or {each.kind for each in meanings})
        if len(kinds) > 1:
            ways = " or ".join(f"{kind}:{typed}" for kind in kinds)
            raise UsageError(f"{typed!r} is both a {kinds[0]} and a {kinds[1]}; write {ways}")
        chosen.append([each for each in meanings if each.kind == kinds[0]])
    if chosen[0][0].kind != chosen[1][0].kind:
        # Beside MODEL+PROMPT, a bare model means its default prompt, in whichever run has that.
        chosen = [
            [
                each
                for each in side
                if each.kind == "model" and DEFAULT_PROMPT in map(_prompt, each.pairs or ())
            ]
            or side
            for side in chosen
        ]
    together = {each.run: each for each in chosen[1]}
    for first in chosen[0]:
        if first.run in together:
            return first, together[first.run]
    return chosen[0][0], chosen[1][0]


def _entries(
    stored: StoredRuns, meaning: Meaning, model: str | None, prompt: str | None, apart: bool
) -> list[Side]:
    run = stored.run(meaning.run)
    entries = by_case(run)
    pairs = [pair for pair in entries if meaning.pairs is None or pair in meaning.pairs]
    for flag, wanted, name_of in (("--model", model, _model), ("--prompt", prompt, _prompt)):
        if wanted is not None:
            if wanted not in (known := [name_of(pair) for pair in pairs]):
                raise UsageError(f"{flag} {wanted}: not in the run {run.name}; {suggest(wanted, known)}")
            pairs = [pair for pair in pairs if name_of(pair) == wanted]
    if not pairs:
        raise UsageError(f"the run {run.name} has no results; name another")
    found = []
    for pair in pairs:
        name = pair[0] if pair[1] == DEFAULT_PROMPT and meaning.kind != "prompt" else "+".join(pair)
        found.append(Side(f"{name}@{meaning.run}" if apart else name, pair, entries[pair]))
    return found

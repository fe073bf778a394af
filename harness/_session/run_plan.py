"""From the selected tests to the plan: every request of the run, known before the first is sent."""

import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from harness._broker.reply_cache import shown
from harness._core.conversation import Conversation
from harness._core.errors import SourceUnavailable, UsageError
from harness._core.spill import PART, SpillDict, SpillList
from harness._core.text import plural
from harness._core.types import Case, Json, Message
from harness._scoring.baseline import Baseline
from harness._scoring.cases import CaseIndex
from harness._scoring.types import Unit
from harness._session.expand import Expander
from harness._session.plan import Rubric
from harness._session.task import NO_TURN, Task
from harness._targets.target import without_temperature


@dataclass
class Inventory:
    """What the evals hold, before -k, --limit and --shard choose among it."""

    # Each has a suite, a language, criteria, the names of the cases' own `prompts`, and the cases.
    groups: list[tuple[str, str, tuple[str, ...], tuple[str, ...], list[str]]] = field(default_factory=list)
    whole: bool = False  # every eval file was collected
    files: dict[str, list[str]] = field(default_factory=dict)  # by suite: those in which its evals were found
    places: list[str] = field(default_factory=list)  # the folders and files in which evals may be
    whole_files: bool = False  # no part of a file was left uncollected
    partial: list[str] = field(default_factory=list)  # suites of which some evals or cases were not loaded
    unloaded: list[str] = field(default_factory=list)  # suite packages that take no part
    left_out: list[str] = field(default_factory=list)  # suites that the baselines' default run lacks
    entries: list[str] = field(default_factory=list)  # that fixtures give, such as bot[3]
    fixtures: list[str] = field(default_factory=list)
    skipped_files: list[str] = field(default_factory=list)
    markexpr: str = ""
    keyword: str = ""
    other_marks: list[str] = field(default_factory=list)  # in -m, and no suite: a skipped file may have them

    def has_all_of(self, suite: str, baseline: Baseline, root: Path) -> bool:
        """Whether every file that gave the baseline this suite, and still exists, was collected."""
        if self.whole or not (self.whole_files and suite in self.files):
            return self.whole
        files = baseline.files.get(suite) or self._files_that_name(suite, root)
        return all(file in self.files[suite] or not (root / file).exists() for file in files)

    def _files_that_name(self, suite: str, root: Path) -> Iterator[str]:
        """For a baseline that lists no files, as in formats 1 and 2: those that could add to the suite."""
        for place in map(Path, self.places):
            for path in place.rglob("*") if place.is_dir() else [place]:
                if path.suffix in (".py", ".yaml", ".yml") and path.is_file():
                    name = Path(os.path.relpath(path, root)).as_posix()
                    if suite in name or suite.encode() in path.read_bytes():
                        yield name


@dataclass
class RunPlan:
    asked: Collection[tuple[Conversation, tuple[Rubric, ...]]] = ()
    in_tests: list[Conversation] = field(default_factory=list)  # with a simulated user, for the estimate
    cases: Collection[Case] = ()
    tests: int = 0  # that write a result
    notes: list[str] = field(default_factory=list)
    known_cases: list[str] = field(default_factory=list)  # for --responses
    idle: list[str] = field(default_factory=list)  # suites with evals that no model takes
    markers: list[str] = field(default_factory=list)  # of every eval that was collected
    packages: list[str] = field(default_factory=list)  # the suite packages that take part
    inventory: Inventory = field(default_factory=Inventory)
    refusal: str | None = None
    unscored: int = 0  # tests that write no result, but may ask the judge or give the floor
    recorded: int = 0  # tests whose model calls come from their own process
    unknowns: list[str] = field(default_factory=list)  # what an estimate cannot know
    asking_singly: int = 0  # tests whose own requests --batch cannot gather
    versus: list[str] = field(default_factory=list)  # models that others are compared with
    blocks: dict[Unit, int] = field(default_factory=dict)  # for --until-settled, which has no workers
    planned: list[tuple[str, str, str, str, int]] = field(default_factory=list)  # as `Run.planned`


def make_run_plan(tasks: Iterable[tuple[Task, str, bool]], expander: Expander) -> RunPlan:
    """Each task comes with the id of its test, and whether that test will run."""
    asked, cases = _Conversations(), CaseIndex()
    owners = SpillDict[tuple[object, ...], str]()  # the test that gives each result
    others, in_tests = [], set()
    packages, unknowns, versus, unplanned, singly = set(), set(), set(), 0, 0
    for task, test, runs in tasks:
        if not task.scored:
            others.append(task)
            continue
        criterion, unit = task.criterion, task.unit
        if owner := owners.get(scored := (task.name, task.model, task.prompt.name, task.sample, unit)):
            raise UsageError(
                f"{owner} and {test} both score {task.name!r} of the case {unit[2]!r}; "
                "give one scenario another id"
            )
        owners[scored] = test
        _add_case(cases, task, unit)
        packages.add(criterion.package)
        unplanned += criterion.uses_client
        singly += task.asks_as_it_runs and criterion.arguments is None
        if task.versus and task.versus.model != task.model and task.versus.model not in task.part.apps:
            versus.add(without_temperature(task.versus.model))
        if task.target in task.part.apps:
            unknowns.add(
                f"What {task.target} asks, and its judge, is known only when it runs; "
                "--max-cost holds for the model calls that are seen"
            )
        elif task.scenario.tools:
            unknowns.add(
                "A turn with tools counts as one request: likely it takes two, and at worst max_steps"
            )
        if task.scenario.user:
            unknowns.add("A conversation with a simulated user counts as max_turns; it may end sooner")
        if task.part.judge and "judge_client" in criterion.fixtures:
            unknowns.add(
                f"{criterion.suite} may ask the judge as it grades, and those requests are not counted"
            )
        if criterion.needs_reply and not task.in_test and not task.lacks_judge and runs:
            own, *controls = task.conversations()
            asked.add(own, task.rubric)
            for control in controls:
                asked.add(control, None)
        elif task.in_test and task.scenario.user and runs:
            in_tests.update(task.conversations())
    for error in (one.broken for one in others if one.broken):
        if not isinstance(error, SourceUnavailable) or not owners:
            raise error
    notes = list(expander.selection.options.notes)
    if unplanned:
        notes.append(f"{plural(unplanned, 'test')} use `client`: an estimate leaves those calls out")
    return RunPlan(
        asked=asked.finish(),
        in_tests=list(in_tests),
        cases=cases,
        tests=len(owners),
        notes=notes,
        known_cases=sorted(expander.known_cases),
        unscored=sum(bool(task.is_floor or task.part.judge) for task in others),
        unknowns=sorted(unknowns),
        asking_singly=singly,
        versus=sorted(versus),
        idle=sorted(expander.idle),
        packages=sorted(packages - {""}),
    )


class _Conversations:
    """Each conversation once, with its rubrics. One that has left memory is listed again for a new rubric."""

    def __init__(self) -> None:
        self._recent: dict[Conversation, tuple[Rubric, ...]] = {}
        self._listed = SpillList[tuple[Conversation, tuple[Rubric, ...]]]()
        self._hashes: set[int] = set()  # of those that are listed

    def add(self, conversation: Conversation, rubric: Rubric | None) -> None:
        if rubric:
            self._recent[conversation] = (*self._recent.get(conversation, ()), rubric)
        elif not self._hashes or hash(conversation) not in self._hashes:
            self._recent.setdefault(conversation, ())
        if len(self._recent) > 5 * PART:
            self._hashes.update(map(hash, self._recent))
            self.finish()

    def finish(self) -> SpillList[tuple[Conversation, tuple[Rubric, ...]]]:
        self._listed.extend(self._recent.items())
        self._recent.clear()
        return self._listed


def _add_case(cases: CaseIndex, task: Task, unit: Unit) -> None:
    """A case is made from its first task, and later ones add their criteria."""
    case, name = cases.get(unit), task.name
    if case and name in case.criteria:
        return
    own = _criterion(name, task.scripts.clean(task.description), task.criterion.check, task.expected)
    if case:
        merged: Json = {key: {**getattr(case, key), **one} for key, one in own.items()}
        cases.add(replace(case, **merged))
    else:
        cases.add(_case(task, unit, own))


@lru_cache(maxsize=256)  # so that the cases of a data set share one copy
def _criterion(name: str, description: str, check: str, expected: str) -> Json:
    """As fields of a Case."""
    return {
        "criteria": {name: description},
        "checks": {name: check} if check else {},
        "expected": {name: expected},
    }


def _case(task: Task, unit: Unit, named: Json) -> Case:
    script = task.script
    messages = [Message("system", script.system)] if script.system else []
    messages += [*script.history, *(turn for turn in script.turns if turn.content != NO_TURN)]
    whole = script.turns if len(messages) == len(script.turns) else tuple(messages)
    return Case(
        *unit,
        task.scripts.clean(task.scenario.description)
        or (f"The user's goal: {script.user.goal}" if script.user else ""),
        shown(whole),
        digest=task.scenario.digest,
        version=task.criterion.version,
        tools=tuple(one.spec for one in script.tools),
        **named,
    )

"""Tells a baseline's entry that the run left out on purpose from one that no eval has any more."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

from harness._config.settings import Settings
from harness._core.types import Absent
from harness._plugin.pytest_internals import may_match
from harness._scoring.baseline import Baselines
from harness._scoring.joining import Planned
from harness._scoring.types import Unit
from harness._session.selection import Selection
from harness._targets.target import without_parameters


@dataclass
class Inventory:
    """What the evals hold, before -k, --limit and --shard choose among it."""

    # Each has a suite, a language, criteria, the names of the cases' own `prompts`, and the cases.
    groups: list[tuple[str, str, tuple[str, ...], tuple[str, ...], list[str]]] = field(default_factory=list)
    whole: bool = False  # every eval file was collected
    partial: list[str] = field(default_factory=list)  # suites of which some evals or cases were not loaded
    unloaded: list[str] = field(default_factory=list)  # suite packages that take no part
    left_out: list[str] = field(default_factory=list)  # suites that the baselines' default run lacks
    entries: list[str] = field(default_factory=list)  # that fixtures give, such as bot[3]
    fixtures: list[str] = field(default_factory=list)
    skipped_files: list[str] = field(default_factory=list)
    markexpr: str = ""
    keyword: str = ""
    other_marks: list[str] = field(default_factory=list)  # in -m, and no suite: a skipped file may have them

    def selects(self, entry: Absent, *, suite_runs: bool) -> bool:
        """Whether -m and -k would take this entry's test, as far as its names tell."""
        suite, _, case = entry.unit
        words = f"{entry.skipped_file} {suite} test_{entry.criterion} {entry.model}-{entry.prompt}-{case}"
        marks = ([suite], [suite, *self.other_marks]) if entry.skipped_file else ([suite],)
        has_marks = suite_runs or any(may_match(self.markexpr, one.__contains__) for one in marks)
        return has_marks and may_match(self.keyword, lambda word: word.lower() in words.lower())


def absent_entries(
    inventory: Inventory,
    selection: Selection,
    baselines: Baselines,
    planned: Sequence[Planned],
    settings: Settings,
) -> Iterator[Absent]:
    targets = {model for one in selection.combinations for model in one.models}
    entries = (
        {one for one in baselines.models() if without_parameters(one) in targets}
        if selection.fixtures
        else ()
    )
    models = sorted(model for model in {*targets, *entries} if baselines.load(model))
    if not models:
        return
    other_data = settings.flags.keys() & {"generate", *settings.suite_flags}
    own_flags = not other_data and all(one.origin == "baseline" for one in selection.combinations)
    flags = None if own_flags else settings.to_store()
    criteria: dict[Unit, set[str]] = defaultdict(set)
    own_prompts: dict[Unit, tuple[str, ...]] = {}
    for suite, lang, names, prompts, cases in inventory.groups:
        for case in cases:
            criteria[suite, lang, case].update(names)
            own_prompts[suite, lang, case] = prompts
    running = {part[2] for part in planned}
    files = {PurePath(path).stem.removeprefix("test_"): path for path in inventory.skipped_files}
    asked = {
        (model, prompt, one.options.lang)
        for one in selection.combinations
        for model in one.models
        for prompt in one.prompt_names
    }
    given = any(one.answered is not None for one in selection.combinations)  # then the file names the prompts
    for model in models:
        baseline = baselines.load(model)
        unknown = {*inventory.partial} | {
            suite
            for suite in {unit[0] for cases in baseline.values() for unit in cases}
            if baseline.may_have_other_cases(suite, flags, inventory.unloaded)
        }
        for prompt, unit in ((name, unit) for name, cases in baseline.items() for unit in cases):
            suite, lang, _ = unit
            is_own = (prompt, suite) in baseline.own_prompts
            system = prompt if given else baseline.system_prompt(prompt, suite)
            if (without_parameters(model), system, lang) not in asked or suite in unknown:
                continue
            names = own_prompts.get(unit, ())
            has_prompt = given or not (is_own or names) or prompt.removesuffix(f"+{system}") in names
            is_gone = (
                model in entries
                and model not in inventory.entries
                and without_parameters(model) in inventory.fixtures
            )
            present = criteria[unit] if has_prompt and not is_gone else set()
            file = files.get(suite) or next(iter(files.values()), "")
            for criterion in baseline[prompt][unit].credits:
                if present.isdisjoint((criterion, criterion.partition("[")[0])):
                    entry = Absent(model, prompt, unit, criterion, file)
                    # Under a path, a suite that is not found may be in a file that was not named.
                    seen = suite in running or inventory.whole or suite in files
                    if seen and inventory.selects(entry, suite_runs=suite in running):
                        yield entry

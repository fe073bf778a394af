"""Tells a baseline's entry that the run left out on purpose from one that no eval has any more."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import PurePath

from harness._config.settings import Settings
from harness._core.types import Absent, Case
from harness._plugin.pytest_internals import may_match
from harness._scoring.baseline import Baselines
from harness._scoring.cases import CaseIndex
from harness._scoring.joining import Planned
from harness._scoring.types import Unit
from harness._session.run_plan import Inventory
from harness._session.selection import Selection
from harness._targets.target import without_parameters


def _selects(inventory: Inventory, entry: Absent, *, suite_runs: bool) -> bool:
    """Whether -m and -k would take this entry's test, as far as its names tell."""
    suite, _, case = entry.unit
    words = f"{entry.skipped_file} {suite} test_{entry.criterion} {entry.model}-{entry.prompt}-{case}"
    marks = ([suite], [suite, *inventory.other_marks]) if entry.skipped_file else ([suite],)
    has_marks = suite_runs or any(may_match(inventory.markexpr, one.__contains__) for one in marks)
    return has_marks and may_match(inventory.keyword, lambda word: word.lower() in words.lower())


def _criteria_and_prompts(inventory: Inventory) -> dict[Unit, tuple[frozenset[str], tuple[str, ...]]]:
    found: dict[Unit, tuple[frozenset[str], tuple[str, ...]]] = {}
    shared = cache(lambda earlier, names, prompts: (earlier.union(names), prompts))  # by the cases of a table
    for suite, lang, names, prompts, ids in inventory.groups:
        for unit in ((suite, lang, case_id) for case_id in ids):
            found[unit] = shared(found[unit][0] if unit in found else frozenset(), names, prompts)
    return found


def absent_entries(
    inventory: Inventory,
    selection: Selection,
    baselines: Baselines,
    planned: Sequence[Planned],
    cases: Iterable[Case],
    settings: Settings,
) -> Iterator[Absent]:
    """`cases` are those whose every criterion is planned."""
    targets = {model for one in selection.parts for model in one.models}
    entries = (
        {one for one in baselines.models() if without_parameters(one) in targets}
        if selection.fixtures
        else ()
    )
    models = sorted(model for model in {*targets, *entries} if baselines.load(model))
    if not models:
        return
    planned_cases = CaseIndex.of(cases)
    other_data = settings.flags.keys() & {"generate", *settings.suite_flags}
    own_flags = not other_data and all(one.origin == "baseline" for one in selection.parts)
    flags = None if own_flags else settings.to_store()
    in_evals = _criteria_and_prompts(inventory)
    running = {part[2] for part in planned}
    files = {PurePath(path).stem.removeprefix("test_"): path for path in inventory.skipped_files}
    asked = {
        (model, prompt, one.options.lang)
        for one in selection.parts
        for model in one.models
        for prompt in one.prompt_names
    }
    given = any(one.answered is not None for one in selection.parts)  # then the file names the prompts
    for model in models:
        baseline = baselines.load(model)
        suites = {unit[0] for each in baseline.values() for unit in each}
        # Under a path, an entry that is not found may be in a file that was not named.
        seen = {
            suite
            for suite in suites.difference(inventory.partial)
            if not baseline.may_have_other_cases(suite, flags, inventory.unloaded)
            and (
                inventory.has_all_of(suite, baseline, settings.project.root)
                or (files and (suite in running or suite in files))
            )
        }
        cases_before = ((name, *case) for name, each in baseline.items() for case in each.items())
        for prompt, unit, before in cases_before if seen else ():
            suite, lang, _ = unit
            is_own = (prompt, suite) in baseline.own_prompts
            system = prompt if given else baseline.system_prompt(prompt, suite)
            if (without_parameters(model), system, lang) not in asked or suite not in seen:
                continue
            criteria, names = in_evals.get(unit, (frozenset(), ()))
            has_prompt = given or not (is_own or names) or prompt.removesuffix(f"+{system}") in names
            is_gone = (
                model in entries
                and model not in inventory.entries
                and without_parameters(model) in inventory.fixtures
            )
            present = criteria if has_prompt and not is_gone else frozenset()
            file = files.get(suite) or next(iter(files.values()), "")
            for criterion in before.credits:
                # The inventory lacks a test's own parameters. A case that is planned whole has them.
                whole = planned_cases.get(unit) if "[" in criterion and not is_gone else None
                if present.isdisjoint((criterion, criterion.partition("[")[0])) or (
                    whole and criterion not in whole.criteria
                ):
                    entry = Absent(model, prompt, unit, criterion, file)
                    if _selects(inventory, entry, suite_runs=suite in running):
                        yield entry

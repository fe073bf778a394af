"""Tells a baseline's entry that the run left out on purpose from one that no eval has any more."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

from harness._core.types import Absent
from harness._runner.selection import Selection
from harness._scoring.baseline import Baselines
from harness._scoring.joining import Planned


@dataclass
class Inventory:
    """What the evals hold, before -k, --limit and --shard choose among it."""

    criteria: list[tuple[str, str, tuple[str, ...], list[str]]] = field(
        default_factory=list
    )  # suite, lang, names, cases
    whole: bool = False  # no path narrowed the collection
    partial: list[str] = field(default_factory=list)  # suites of which some evals or cases were not loaded
    skipped_files: list[str] = field(default_factory=list)
    named: list[str] | None = None  # the markers of -m, if it or -k narrowed the run


def absent_entries(
    inventory: Inventory, selection: Selection, baselines: Baselines, planned: Sequence[Planned]
) -> Iterator[Absent]:
    suites = {part[2] for part in planned}
    known: dict[tuple[str, str, str], set[str]] = {}
    for suite, lang, names, cases in inventory.criteria:
        for name in cases:
            known.setdefault((suite, lang, name), set()).update(names)
    stems = {PurePath(path).stem.removeprefix("test_"): path for path in inventory.skipped_files}
    entries = {
        (model, prompt, one.options.lang)
        for one in selection.combinations
        for model in one.models
        for prompt in one.prompt_names
    }
    for model, prompt, lang in sorted(entries | {(part[0], part[1], part[3]) for part in planned}):
        for unit, case in baselines.load(model).get(prompt, {}).items():
            suite = unit[0]
            chosen = suite in (*suites, *stems, *(inventory.named or ())) or (
                inventory.whole and inventory.named is None
            )
            skipped = stems.get(suite) or next(iter(stems.values()), "")
            if (
                unit[1] != lang
                or not chosen
                or suite in inventory.partial
                or not (skipped or inventory.whole)
            ):
                continue
            for name in case.credits:
                if known.get(unit, set()).isdisjoint((name, name.partition("[")[0])):
                    yield Absent(model, prompt, unit, name, skipped)

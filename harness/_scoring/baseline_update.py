"""--snapshot-update: accepts the verdicts of a run, and notes how to ask for them again."""

from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from dataclasses import replace

from harness._core.secrets import hide
from harness._core.spill import SpillDict
from harness._core.text import clip, one_line, plural
from harness._core.types import Json, Run
from harness._scoring.account import breaks_requirement
from harness._scoring.baseline import (
    Baseline,
    Baselines,
    data_flags,
    reply_digests,
    reply_reference,
)
from harness._scoring.cases import Cases, CaseScore, by_case
from harness._scoring.types import Unit

_LONGEST_ANSWER = 20_000  # characters of an application's answer that are kept
_REPLACED = "replaced, since the question or the rules changed"
_REMOVED = "removed in whole or part, being skipped or gone"
_LEFT_OUT = "left out for errors, a required miss or skip, or the lack of a judge"


def update_baselines(baselines: Baselines, run: Run) -> list[str]:
    """Accept the run's verdicts, leaving alone whatever it did not score. Returns lines to print."""
    models: dict[str, dict[str, Cases]] = {}
    for (model, prompt), cases in by_case(run).items():
        models.setdefault(model, {})[prompt] = cases
    for one in run.absent:
        models.setdefault(one.model, {})
    faulty = any(result.outcome == "error" for result in run.results)
    return [_update(baselines, run, model, prompts, only_add=faulty) for model, prompts in models.items()]


def _made_with_of_fixture(baselines: Baselines, model: str) -> list[Json]:
    """A fixture's new parameter, such as bot[7], was asked with the flags that made bot[3]."""
    name = model.partition("[")[0]
    others = (one for one in baselines.models() if one != model and one.partition("[")[0] == name)
    return next(filter(None, (baselines.load(one).made_with for one in others)), [])


def _update(
    baselines: Baselines, run: Run, model: str, prompts: Mapping[str, Cases], *, only_add: bool
) -> str:
    path = baselines.path(model)
    counts = dict.fromkeys(("new", "changed", "unchanged", _REPLACED, _REMOVED, _LEFT_OUT), 0)
    with baselines.editing(model) as baseline:
        for prompt, cases in prompts.items():
            for unit, case in cases.items():
                old = baseline.get(prompt, {}).get(unit)
                if (only_add and case.credits and old) or not _may_be_accepted(case, old):
                    counts[_LEFT_OUT] += 1
                elif case.credits:
                    _note_replies(case, run)
                    counts[_accept(baseline.setdefault(prompt, SpillDict()), unit, case)] += 1
        removed = () if only_add else _remove(baseline, _no_longer_scored(run, model, prompts))
        counts[_REMOVED] = len(removed)
        if written := sum(counts.values()) - counts[_LEFT_OUT]:
            if run.default_run and not baseline.made_with:
                baseline.made_with = _made_with_of_fixture(baselines, model)
            _note_how_made(baseline, run, prompts)
            _note_files(baseline, run, prompts)
            baselines.save(model, baseline)
    told = ", ".join(f"{plural(count, 'case')} {what}" for what, count in counts.items() if count)
    where = f" ({path})" if written else ""
    return one_line(f"Baseline of {model}: {told or 'nothing was scored'}{where}", 2000)


def _may_be_accepted(case: CaseScore, old: CaseScore | None) -> bool:
    return not any(
        one.outcome == "error"
        or breaks_requirement(one)
        or (one.cause == "no_judge" and old and one.criterion in old.credits)
        for one in case.results
    )


def _note_replies(case: CaseScore, run: Run) -> None:
    scored = [one for one in case.results if one.outcome != "skipped"]
    case.replies = sorted({each for one in scored for kind in reply_digests(one, run) for each in kind})
    longest = {one.sample: one.replies for one in sorted(scored, key=lambda one: len(one.replies))}
    case.said = [_references(longest[sample], run) for sample in sorted(longest)]


def _references(keys: Iterable[str], run: Run) -> list[str]:
    replies = {key: run.replies[key] for key in keys if key in run.replies}
    answers = [
        f"text:{clip(hide(one.text), _LONGEST_ANSWER)}" for one in replies.values() if one.source == "app"
    ]
    return answers or [
        reply_reference(key, one.text) for key, one in replies.items() if one.source == "model"
    ]


def _no_longer_scored(run: Run, model: str, prompts: Mapping[str, Cases]) -> Iterator[tuple[str, Unit, str]]:
    for prompt, cases in prompts.items():
        for unit, case in cases.items():
            # A forgotten --judge must not cost the baseline its judged criteria.
            skipped = (
                one for one in case.results if one.criterion not in case.credits and one.cause != "no_judge"
            )
            yield from ((prompt, unit, one.criterion) for one in skipped if not breaks_requirement(one))
    yield from ((one.prompt, one.unit, one.criterion) for one in run.absent if one.model == model)


def _remove(baseline: Baseline, entries: Iterable[tuple[str, Unit, str]]) -> set[tuple[str, Unit]]:
    removed = set()
    for prompt, unit, name in entries:
        if (case := baseline.get(prompt, {}).get(unit)) and case.credits.pop(name, None):
            removed.add((prompt, unit))
            baseline[prompt][unit] = case
            if not case.credits:
                del baseline[prompt][unit]
    return removed


def _note_how_made(baseline: Baseline, run: Run, prompts: Mapping[str, Cases]) -> None:
    own = {
        (name, unit[0])
        for name in prompts
        if run.prompts and name not in run.prompts
        for unit in prompts[name]
    }
    present = {(name, unit[0]) for name in baseline for unit in baseline[name]}
    baseline.own_prompts = (baseline.own_prompts | own) & present
    suites = sorted({unit[0] for cases in prompts.values() for unit, case in cases.items() if case.credits})
    if not (run.flags and suites):
        return
    if run.default_run:  # its flags are only those that were typed over the baseline's own
        baseline.made_with = [
            one | {"flags": one["flags"] | dict(run.flags)} if {*suites} & {*one["suites"]} else one
            for one in baseline.updates()
        ]
        return
    latest = {
        "suites": suites,
        "prompts": sorted(
            {baseline.system_prompt(name, unit[0]) for name in prompts for unit in prompts[name]}
        ),
        "packages": list(run.packages),
        "flags": run.flags,
    }

    def replaced(one: Json) -> bool:
        covered = all(set(one[key] or ()) <= set(latest[key]) for key in ("suites", "prompts", "packages"))
        return covered and data_flags(one["flags"]) == data_flags(run.flags)

    baseline.made_with = [*(one for one in baseline.made_with if not replaced(one)), latest]


def _note_files(baseline: Baseline, run: Run, prompts: Mapping[str, Cases]) -> None:
    """A suite's list of files can start only with an update that scored all of its entries."""
    scored = {unit[0] for cases in prompts.values() for unit in cases}
    from_before = {
        unit[0]
        for prompt, cases in baseline.items()
        for unit, case in cases.items()
        if case.credits.keys() - prompts.get(prompt, {}).get(unit, CaseScore()).credits.keys()
    }
    for suite in (scored & run.files.keys()) - (from_before - baseline.files.keys()):
        earlier = baseline.files.get(suite, ()) if suite in from_before else ()
        baseline.files[suite] = sorted({*earlier, *run.files[suite]})


def _accept(cases: MutableMapping[Unit, CaseScore], unit: Unit, new: CaseScore) -> str:
    old = cases.get(unit, CaseScore())
    if not old.is_same_case(new):
        cases[unit] = new
        return _REPLACED
    # A -k subset scores only some of a case's criteria. The others keep their verdicts, and where those were
    # given for other replies, the entry names none.
    kept = old.credits.keys() - new.credits.keys()
    merged = cases[unit] = replace(
        new,
        credits=old.credits | new.credits,
        misses=dict.fromkeys([*(kept & old.misses.keys()), *new.misses], ""),
        missed_samples={name: old.missed_samples[name] for name in kept & old.missed_samples.keys()}
        | dict(new.missed_samples),
        checks={**old.checks, **new.checks},
        values={name: old.values[name] for name in kept & old.values.keys()} | dict(new.values),
        said=new.said if not kept or old.said == new.said else (),
        replies=sorted({*new.replies, *(old.replies if kept else ())}),
    )
    if not old.credits:
        return "new"
    return "unchanged" if (old.credits, old.misses) == (merged.credits, merged.misses) else "changed"

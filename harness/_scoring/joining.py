"""Joins runs: the shards of one run, or a command's results and the named run that they are added to."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from operator import attrgetter, itemgetter

from harness._core.errors import UsageError
from harness._core.spill import SpillDict, gathered, keyed, sorted_by
from harness._core.text import one_line
from harness._core.types import Case, Result, Run
from harness._core.usage import known_sum, replies_of
from harness._scoring.cases import CaseIndex, ordered
from harness._scoring.floor import FloorTally

Planned = tuple[str, str, str, str, int]  # model, prompt, suite, lang and a count of criteria
_CRITERION = attrgetter("model", "prompt", "suite", "lang", "unit", "criterion")


def check_same_cases(run: Run, cases: Iterable[Case]) -> None:
    known = CaseIndex.of(run.cases)
    for case in cases:
        if case.digest and (known.get(case.unit) or case).digest not in ("", case.digest):
            raise UsageError(
                f"the run {run.name} has another question with the id {one_line(case.case, 60)!r}; "
                "start a new run, and give it every data set in one command"
            )


def check_addition(
    stored: Run, cases: Iterable[Case], prompts: Mapping[str, str], redrawn: Sequence[Planned]
) -> None:
    """Refuse to mix results that would not make one honest run. `redrawn` is answered anew."""
    check_same_cases(stored, cases)
    remedy = "start a new run with another --run"
    for name, text in prompts.items():
        if stored.prompts.get(name, text) != text:
            raise UsageError(f"the run {stored.name} has another text of the prompt {name}; {remedy}")
    present = _count_criteria(stored.results)
    for *part, count in redrawn:
        if count < present[tuple(part)]:
            raise UsageError(
                f"asking a part of {part[2]} again in the run {stored.name} would keep the luckier draws; "
                f"run all of it, or {remedy}"
            )


def _count_criteria(results: Iterable[Result]) -> Counter[tuple[object, ...]]:
    """By model, prompt, suite and language."""
    return Counter(key[:4] for key, _ in groupby(ordered(results), _CRITERION))


def add_to(stored: Run, run: Run) -> Run:
    """A stopped run is complete again once all that it planned has a result."""
    # Where the same criterion now rests on another request or check, the results around it are outdated too.
    requests = (((_CRITERION(one), one.sample), _requests(one, run)) for one in run.results if one.replies)
    asked, known = keyed(requests, run.results), CaseIndex.of(stored.cases)
    rechecked = {
        (case.unit[0], name)
        for case in run.cases
        for name, check in case.checks.items()
        if (known.get(case.unit) or case).checks.get(name, check) != check
    }
    outdated = {
        _CRITERION(one)[:3]
        for one in stored.results
        if (one.suite, one.criterion) in rechecked
        or (one.replies and asked.get((_CRITERION(one), one.sample)) not in (None, _requests(one, stored)))
    }
    # The old results of renamed cases would hide their new ones. Other flags may have loaded other cases.
    same_data = stored.flags.keys() - {"limit", "seed"} <= run.flags.keys()
    absent = {
        (one.model, one.prompt, one.unit, one.criterion)
        for one in run.absent
        if one.skipped_file or (same_data and one.unit[0] not in stored.packages)
    }
    kept = gathered(
        one
        for one in stored.results
        if _CRITERION(one)[:3] not in outdated
        and (one.model, one.prompt, one.unit, one.criterion) not in absent
    )
    notes = [
        f"{suite} is now asked or checked differently, so the earlier results of {model} left the run"
        for model, _, suite in sorted(outdated)
    ]
    failures = (
        run.failures
        if run.results or run.shard
        else (*run.failures, "this command scored nothing; check -m and -k")
    )
    earlier = replace(
        stored,
        results=kept,
        complete=True,
        failures=(),
        replay=False,
        old_answers=(),
        left_out={},
        stopped_by="",
        possibly_billed_usd=0,
        floor=tuple(
            one for one in stored.floor if run.shard or one.suite not in {each.suite for each in run.floor}
        ),
        notes=(*stored.notes, *notes),
    )
    return replace(join([earlier, run]), spent_usd=run.spent_usd, failures=failures)


def _requests(result: Result, run: Run) -> str:
    """The first request, since later ones differ whenever its reply does."""
    (first,) = replies_of(result.replies[:1], run.replies)
    return "" if first.source == "file" else result.replies[0]


def _latest_results(runs: Sequence[Run]) -> Iterator[Result]:
    each = ((_CRITERION(one), place, one) for place, run in enumerate(runs) for one in run.results)
    for _, of_criterion in groupby(sorted_by(each, itemgetter(0)), itemgetter(0)):
        samples: dict[int, Result] = {}
        for place, of_run in groupby(of_criterion, itemgetter(1)):  # --repeat may have been lowered
            samples = {sample: one for sample, one in samples.items() if sample < runs[place].repeat}
            samples |= {one.sample: one for *_, one in of_run}
        yield from samples.values()


def _all_cases(runs: Sequence[Run]) -> CaseIndex:
    cases = CaseIndex()
    for case in (case for run in runs for case in run.cases):
        if known := cases.get(case.unit):
            for run in runs if known.digest != case.digest else ():
                check_same_cases(run, [case])
            case = replace(
                case,
                criteria={**known.criteria, **case.criteria},
                checks={**known.checks, **case.checks},
                expected={**known.expected, **case.expected},
            )
        cases.add(case)
    return cases


def join(runs: Sequence[Run]) -> Run:
    """Under the last one's name. A later result replaces an earlier one of the same criterion and sample."""
    cases, kept = _all_cases(runs), ordered(_latest_results(runs))
    used = {key for result in kept for key in (*result.replies, *result.judge_replies, *result.user_replies)}
    shard = runs[0].shard if len({run.shard for run in runs}) == 1 else None
    present = _count_criteria(kept)
    planned = dict.fromkeys(part for run in runs for part in run.planned)
    lacking = tuple(part for part in planned if shard or present[part[:4]] < part[4])
    return replace(
        runs[-1],
        started=min(run.started for run in runs),
        results=kept,
        replies=SpillDict(pair for run in runs for pair in run.replies.items() if pair[0] in used),
        cases=cases,
        prompts={name: text for run in runs for name, text in run.prompts.items()},
        spent_usd=known_sum(run.spent_usd for run in runs),
        judge=next((run.judge for run in reversed(runs) if run.judge), None),
        shard=shard,
        complete=all(run.complete for run in runs) and bool(shard or not lacking),
        notes=tuple(dict.fromkeys(note for run in runs for note in run.notes)),
        planned=lacking,
        sent=SpillDict(pair for run in runs for pair in run.sent.items() if pair[0] in used),
        grades=tuple(
            {str(one | {"credit": 0, "marked": 0}): one for run in runs for one in run.grades}.values()
        ),
        floor=FloorTally().include(one for run in runs for one in run.floor).scores(),
        # Each shard makes the same calls to set up.
        set_up_cost_usd=next((run.set_up_cost_usd for run in runs[::-1] if run.set_up_cost_usd != 0), 0.0),
        possibly_billed_usd=sum(run.possibly_billed_usd for run in runs),
        absent=tuple(dict.fromkeys(one for run in runs for one in run.absent)),
        failures=tuple(dict.fromkeys(one for run in runs for one in run.failures)),
        replay=any(run.replay for run in runs),
        old_answers=tuple(sorted({one for run in runs for one in run.old_answers})),
        left_out={suite: command for run in runs for suite, command in run.left_out.items()},
        stopped_by=next((run.stopped_by for run in runs if run.stopped_by), ""),
        packages=tuple(sorted({one for run in runs for one in run.packages})),
    )

"""Joins runs: the shards of one run, or a command's results and the named run that they are added to."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from operator import attrgetter

from harness._core.errors import UsageError
from harness._core.text import one_line
from harness._core.types import Case, Result, Run
from harness._scoring.cases import ordered
from harness._scoring.types import Unit

_CRITERION = attrgetter("model", "prompt", "suite", "lang", "unit", "criterion")


def check_same_cases(run: Run, cases: Iterable[Case]) -> None:
    digests = {case.unit: case.digest for case in run.cases if case.digest}
    for case in cases:
        if case.digest and digests.get(case.unit, case.digest) != case.digest:
            raise UsageError(
                f"the run {run.name} has another question with the id {one_line(case.case, 60)!r}; "
                "start a new run, and give it every data set in one command"
            )


def add_to(stored: Run, run: Run) -> Run:
    """A stopped run is complete again once all that it planned has a result."""
    return replace(join([replace(stored, complete=True), run]), spent_usd=run.spent_usd)


def join(runs: Sequence[Run]) -> Run:
    """Under the last one's name. A later result replaces an earlier one of the same criterion and sample."""
    criteria: dict[tuple[object, ...], dict[int, Result]] = {}
    cases: dict[Unit, Case] = {}
    for place, run in enumerate(runs):
        for earlier in runs[:place]:
            check_same_cases(earlier, run.cases)
        for key in set(map(_CRITERION, run.results)) & criteria.keys():  # --repeat may have been lowered
            criteria[key] = {sample: one for sample, one in criteria[key].items() if sample < run.repeat}
        for result in run.results:
            criteria.setdefault(_CRITERION(result), {})[result.sample] = result
        for case in run.cases:
            known = cases.get(case.unit, case)
            cases[case.unit] = replace(case, criteria={**known.criteria, **case.criteria})
    kept = ordered(result for samples in criteria.values() for result in samples.values())
    used = {key for result in kept for key in (*result.replies, *result.judge_replies)}
    spent = [run.spent_usd for run in runs]
    shard = runs[0].shard if len({run.shard for run in runs}) == 1 else None
    present = Counter(key[:4] for key in criteria)
    planned = dict.fromkeys(part for run in runs for part in run.planned)
    lacking = tuple(part for part in planned if shard or present[part[:4]] < part[4])
    return replace(
        runs[-1],
        started=min(run.started for run in runs),
        results=tuple(kept),
        replies={key: reply for run in runs for key, reply in run.replies.items() if key in used},
        cases=tuple(cases.values()),
        prompts={name: text for run in runs for name, text in run.prompts.items()},
        spent_usd=None if None in spent else math.fsum(filter(None, spent)),
        judge=next((run.judge for run in reversed(runs) if run.judge), None),
        shard=shard,
        complete=all(run.complete for run in runs) and bool(shard or not lacking),
        notes=tuple(dict.fromkeys(note for run in runs for note in run.notes)),
        planned=lacking,
    )

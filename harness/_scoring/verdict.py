"""The one verdict of a run: whether it passes, and if not, why. docs/gate.md gives the rules."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import get_args

from harness._core.errors import UsageError
from harness._core.text import one_line, plural
from harness._core.types import Absent, Json, Run
from harness._scoring.account import Account, Assessor, accounts, is_short
from harness._scoring.baseline import Baselines
from harness._scoring.cases import Cases, Pair, by_case, label, ordered
from harness._scoring.causes import Causes, Failure, FailureKind
from harness._scoring.gate import Group, TextOf, groups_of
from harness._scoring.types import Entry
from harness._scoring.wording import SHOWN, case_name, some


@dataclass(frozen=True)
class RunVerdict:
    causes: tuple[Failure, ...]
    groups: tuple[Group, ...] = ()  # empty with neither a baseline nor a limit
    not_run: tuple[str, ...] = ()  # what the baseline has and the run did not select
    gated: bool = False  # --gate or a limit was typed
    shard: tuple[int, int] | None = None
    accepted: bool = False  # by --snapshot-update
    entries: Mapping[Pair, Cases] = field(default_factory=dict)  # the run by case, if there are groups
    text_of: TextOf = lambda reference: None

    @cached_property
    def account(self) -> Account:
        return sum((group.account for group in self.groups if group.suite), Account())

    @property
    def passed(self) -> bool:
        return not self.causes

    @property
    def has_causes_beyond_tests(self) -> bool:
        """Whether it fails for something that no single test's outcome shows."""
        in_tests = ("required", "fell", "new_miss", "skipped", "not_recorded", "error", "other")
        return any(
            one.kind not in in_tests or any(isinstance(case, Absent) for case in one.cases[:1])
            for one in self.causes
        )

    @property
    def title(self) -> str:
        part = f" for shard {self.shard[0]}/{self.shard[1]} alone" if self.shard else ""
        return f"{'Gate' if self.gated else 'Run'} {'PASSED' if self.passed else 'FAILED'}{part}"

    @property
    def headline(self) -> str:
        if self.causes:
            first = f"(1 of {len(self.causes)} causes) " if len(self.causes) > 1 else ""
            return f"{self.title}: {first}{self.causes[0]}"
        if self.accepted:
            return f"{self.title}: its results are now the baseline."
        account = self.account
        if self.gated:
            drops = sum(
                bool(one.suite and one.status == "inconclusive" and one.account.findings["fell_by_chance"])
                for one in self.groups
            )
            return self.title + f", with {plural(drops, 'inconclusive drop')}" * bool(drops)
        if not account.paired:
            return f"{self.title}, with no baseline to compare with."
        return f"{self.title}: nothing fell from the baseline ({account})."

    def comparison_lines(self, *, most_cases: int = SHOWN) -> list[str]:
        """Safe to print. Indented lines belong to the one above."""
        lines = [line for group in self.groups for line in group.lines(most_cases=most_cases)]
        lines += [one_line(f"In the baseline but not in this run: {each}", 1000) for each in self.not_run]
        return lines + [f"Criteria: {self.account}"] * bool(self.groups)

    def lines(self) -> list[str]:
        """For a terminal, with the verdict last. Without --gate, the causes say all that is needed."""
        causes = [f"Another cause: {one}" for one in self.causes[1:]]
        return [*(self.comparison_lines() if self.gated else ()), *causes, self.headline]

    def to_json(self) -> Json:
        causes = [one.to_json() for one in self.causes]
        return {"passed": self.passed, "title": self.title, "headline": self.headline, "causes": causes}

    def comparison_json(self) -> Json:
        return {
            "gated": self.gated,
            "passed": self.passed,
            "verdict": self.headline,
            "account": self.account.to_json(),
            "failures": list(map(str, self.causes)),
            "lacked": list(self.not_run),
            "groups": [group.to_json(self.text_of) for group in self.groups],
        }


def decide(run: Run, baselines: Baselines, scores: Sequence[Entry] = ()) -> RunVerdict:
    """`scores` are those of the run's summary, for its metrics."""
    gated, assessor = bool(run.limits and run.limits.typed), Assessor(run, baselines)
    try:
        models = {one.model for one in run.results} | {one.model for one in run.absent}
        compares = bool(sum(len(baselines.load(model)) for model in models) or run.limits)
    except UsageError as error:  # the replies are paid for, so the report is still written
        return RunVerdict((Failure("other", str(error)),), gated=gated, shard=run.shard)
    # Gathering by case takes time. With nothing to compare, only misses and errors matter.
    entries = by_case(run) if compares else {}
    found = accounts((one for one in ordered(run.results) if compares or is_short(one)), assessor)
    groups = groups_of(entries, found, baselines) if compares else ()
    whole = sum((one for suites in found.values() for one in suites.values()), Account())
    causes = Causes(run, assessor, entries, groups)
    failures = (*causes.of_criteria(whole), *causes.of_scores(), *causes.of_metrics(scores), *causes.of_run())
    return RunVerdict(
        tuple(sorted(failures, key=lambda one: get_args(FailureKind).index(one.kind))),
        groups,
        () if run.shard else tuple(_not_run(entries, baselines, gated=gated)),
        gated,
        run.shard,
        run.accepting,
        entries,
    )


def _not_run(entries: Mapping[Pair, Cases], baselines: Baselines, *, gated: bool) -> Iterator[str]:
    models = dict.fromkeys(model for model, _ in entries)
    for model in models:
        for prompt, before in baselines.load(model).items():
            if (after := entries.get((model, prompt))) is None:
                yield f"{model} with the prompt {prompt} ({plural(len(before), 'case')})"
            elif left_out := [case_name(unit) for unit in before if unit not in after]:
                names = some(left_out[:3]) + ", …" * (len(left_out) > 3)
                yield f"{label((model, prompt), entries)}: {plural(len(left_out), 'case')} ({names})"
    if gated and (others := [model for model in baselines.models() if model not in models]):
        yield f"{plural(len(others), 'model')} ({some(others)})"

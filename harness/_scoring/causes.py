"""The causes for which a run fails, each with its remedy."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from harness._core.spill import gathered, sorted_by
from harness._core.text import dollars, one_line, plural, suggest
from harness._core.types import Absent, Json, Limits, Result, Run
from harness._scoring.account import Account, Assessor, Finding, is_short
from harness._scoring.built_in_metrics import predictions
from harness._scoring.cases import Cases, Comparison, Pair, credit_of, label, mean
from harness._scoring.gate import Group
from harness._scoring.statistics import TIE
from harness._scoring.types import LISTED, Entry
from harness._scoring.wording import case_name, p_value

# In the order in which they are told.
FailureKind = Literal[
    "stopped",  # by the cap on spending
    "required",
    "not_recorded",
    "error",
    "old_answers",  # the default run could not run an application
    "fell",
    "significant_drop",
    "skipped",
    "no_baseline",
    "other_rules",  # the baseline is from another version of the suite
    "too_little_compared",
    "min_score",
    "min_metric",
    "max_drop",
    "max_cost_rise",
    "new_miss",
    "left_out",  # of the default run
    "gone",
    "incomplete",
    "nothing_scored",
    "other",  # such as an ordinary test that failed
]
_ACCEPT = "mend it, or accept it with"
_MEND_OR_LOWER = "mend the misses, which -v lists, or lower the limit"


@dataclass(frozen=True)
class Failure:
    """One cause for which a run fails."""

    kind: FailureKind
    problem: str
    remedy: str = ""  # leads up to the command, where there is one
    command: str = ""
    cases: Sequence[Result | Absent] = ()  # one for each criterion: its worst sample

    def __str__(self) -> str:
        remedy = f"; {self.remedy}" * bool(self.remedy) + f": {self.command}" * bool(self.command)
        return one_line(self.problem, 700) + one_line(remedy, 2000)

    def to_json(self) -> Json:
        cases = [
            {"model": one.model, "prompt": one.prompt, "criterion": one.criterion}
            | dict(zip(("suite", "lang", "case"), one.unit, strict=True))
            | {"sample": one.sample if isinstance(one, Result) else None}
            for one in self.cases[:LISTED]
        ]
        told = {name: getattr(self, name) for name in ("kind", "problem", "remedy", "command")}
        return told | {"count": len(self.cases), "cases": cases}


class Causes:
    """Finds every cause for which a run fails, and words it."""

    def __init__(
        self, run: Run, assessor: Assessor, entries: Mapping[Pair, Cases], groups: Sequence[Group]
    ) -> None:
        self.run, self.assessor, self.entries, self.groups = run, assessor, entries, groups
        self.pairs = {(one.model, one.prompt) for one in run.results}
        self.accept = f"{run.command} --snapshot-update"

    def _acceptable(self, kind: FailureKind, problem: str, cases: Sequence[Result | Absent] = ()) -> Failure:
        return Failure(kind, problem, _ACCEPT, self.accept, cases)

    def _name(self, one: Result | Absent) -> str:
        pair = one.model, one.prompt
        entry = f" of {label(pair, self.pairs)}" if self.pairs - {pair} else ""
        return one_line(f"{case_name(one.unit)}/{one.criterion}{entry}", 200)

    def _counted(self, cases: Sequence[Result | Absent], one: str, many: str, why: str = "") -> str:
        """As in "3 results fell, such as faq/delivery/right (why)"."""
        example = self._name(cases[0]) + f" ({one_line(why, 400)})" * bool(why)
        return f"{plural(len(cases), one, many)}{', such as' if len(cases) > 1 else ':'} {example}"

    def of_criteria(self, account: Account) -> Iterator[Failure]:
        run = self.run
        for how in ("missed", "skipped"):
            if found := gathered(one for one in account.results("required") if one.outcome == how):
                why = found[0].detail * (how == "skipped")
                told = self._counted(
                    found, f"required criterion is {how}", f"required criteria are {how}", why
                )
                yield Failure("required", told, *remedy_for("required", found[0], self.assessor), found)
        errors = account.results("error")
        if run.stopped_by:
            found = gathered(one for one in errors if one.cause == "budget")
            errors = gathered(one for one in errors if one.cause != "budget")
            remedy = "run it again, with a higher --max-cost if need be"
            yield Failure("stopped", f"{run.stopped_by} stopped the run", remedy, cases=found)
        if found := gathered(one for one in errors if one.cause == "not_recorded"):
            told = self._counted(found, "criterion has no recording", "criteria have no recording")
            yield Failure("not_recorded", told, "record what is missing with", run.record_command, found)
        if found := gathered(one for one in errors if one.cause != "not_recorded"):
            yield Failure("error", self._counted(found, "error", "errors", found[0].detail), cases=found)
        skipped = (
            "criterion that the baseline scored was skipped",
            "criteria that the baseline scored were skipped",
        )
        if found := account.results("no_judge"):
            told = self._counted(found, *skipped, "no judge")
            yield Failure("skipped", told, *remedy_for("no_judge", found[0], self.assessor), found)
        for name in run.old_answers:
            told = f"the default run cannot run {name}, so it scored its old answers"
            yield Failure("old_answers", told, "ask it again with", run.record_command)
        for suite, command in run.left_out.items():
            told = f"the default run leaves out the evals of {suite}, which have no baseline"
            yield Failure("left_out", told, "make one with", command)
        if run.accepting:
            return
        if found := account.results("fell"):
            told = self._counted(found, "result fell", "results fell", describe_fall(found[0], self.assessor))
            if self.assessor.allows_chance and self.assessor.lacks_replies(found[0]):
                told += ", and the baseline is too old to show that the model's replies changed"
            elif self.assessor.allows_chance:
                told += ", though the model's replies did not change"
            yield self._acceptable("fell", told, found)
        if found := account.results("skipped"):
            yield self._acceptable("skipped", self._counted(found, *skipped, found[0].detail), found)
        if absent := account.in_skipped_files:
            told = self._counted(absent, *skipped, f"{absent[0].skipped_file} was skipped whole")
            yield self._acceptable("skipped", told, absent)
        renewed = {(one.model, one.prompt, one.suite) for one in self.groups if self._has_other_rules(one)}
        missed = account.results("new_miss")
        if found := gathered(one for one in missed if (one.model, one.prompt, one.suite) not in renewed):
            told = self._counted(
                found, "miss is in no baseline", "misses are in no baseline", found[0].detail
            )
            yield self._acceptable("new_miss", told, found)
        if absent := account.gone:
            gone = "criterion of the baseline is gone", "criteria of the baseline are gone"
            yield self._acceptable("gone", self._counted(absent, *gone), absent)

    def _has_other_rules(self, group: Group) -> bool:
        account = group.account
        fails = account.findings["new_miss"] or account.too_many_new_misses or self._lacks_pairs(group)
        return bool(group.suite and account.other_rules and fails)

    def _lacks_pairs(self, group: Group) -> bool:
        """A gate that compared nothing has checked nothing. A shard may hold only the new cases."""
        pair, limits = (group.model, group.prompt), self.run.limits
        if not (limits and limits.typed) or self.assessor.limit_decides_alone(pair, group.suite or ""):
            return False
        if not self.assessor.has_baseline(pair):
            return limits.gate or limits.max_drop is not None or limits.max_cost_rise is not None
        paired = any(one.account.paired for one in self.groups if (one.model, one.prompt) == pair)
        return limits.gate and not (paired or self.run.shard)

    def of_scores(self) -> Iterator[Failure]:
        run, limits = self.run, self.run.limits or Limits(gate=False)
        for group in () if run.accepting else self.groups:
            if limits.gate:
                yield from self._beyond_chance(group)
            if group.suite is None or group.score is None:  # what holds in every suite holds overall
                continue
            yield from self._not_compared(group)
            if limits.min_score is not None and group.score * 100 < limits.min_score - TIE:
                told = f"the score of {group.score * 100:.4g}% is under --min-score {limits.min_score:g}"
                cases = self._short_of_full_credit((group.model, group.prompt), group.suite)
                yield Failure("min_score", f"{group.label}: {told}", _MEND_OR_LOWER, cases=cases)
            if group.comparison:
                yield from self._over_limits(group, group.comparison, limits)
        if run.limits and run.limits.typed and run.settled and run.settled.decision == "worse":
            fallen = gathered(one for group in self.groups if group.suite for one in _fallen(group))
            told = f"{run.settled.compared[0]} is worse than its baseline"
            yield self._acceptable("significant_drop", told, fallen)

    def of_metrics(self, scores: Sequence[Entry]) -> Iterator[Failure]:
        """A shard may lack a whole class, so these limits wait for `harness merge`."""
        run = self.run
        for name, least in run.limits.min_metric.items() if run.limits and not run.shard else ():
            if not (found := [(entry, entry.metrics[name]) for entry in scores if name in entry.metrics]):
                known = sorted({one for entry in scores for one in entry.metrics})
                yield Failure("min_metric", f"this run has no metric {name}", suggest(name, known))
            for entry, metric in found:
                if not metric.higher_is_better:
                    told = f"{name} is better when lower, so it can have no minimum"
                    yield Failure("min_metric", told, "give its limit in a criterion")
                    break
                if metric.value * 100 < least - TIE:
                    told = f"{entry.label}: {name} is {metric.value * 100:.4g}%, under --min-metric {least:g}"
                    yield Failure("min_metric", told, _MEND_OR_LOWER, cases=self._lowering(entry, name))

    def _lowering(self, entry: Entry, metric: str) -> Sequence[Result]:
        """The results that cost a metric most directly: its criterion's, and of those its class's."""
        suite = max((name for name in entry.suites if metric.startswith(f"{name}/")), key=len)
        short = self._short_of_full_credit((entry.model, entry.prompt), suite)
        short = (
            gathered(one for one in short if f"{metric}/".startswith(f"{suite}/{one.criterion}/")) or short
        )
        recalled = {unit for unit, name, _ in predictions(short) if metric.endswith(f"/recall/{name}")}
        return gathered(one for one in short if one.unit in recalled) or short

    def _short_of_full_credit(self, pair: Pair, suite: str) -> Sequence[Result]:
        cases = (case for unit, case in self.entries[pair].items() if unit[0] == suite)
        short = (
            [one for one in case.results if one.outcome != "skipped" and is_short(one)] for case in cases
        )
        return gathered(last for own in short for last in {one.criterion: one for one in own}.values())

    def _beyond_chance(self, group: Group) -> Iterator[Failure]:
        def drop(name: str, found: Comparison, p: float, cases: Sequence[Result]) -> Failure:
            told = f"significant drop from {found.before:.1%} to {found.after:.1%} ({p_value(p)})"
            return self._acceptable("significant_drop", f"{name}: {told}", cases)

        if not group.account.findings["fell_by_chance"]:  # any fall has failed the run by itself
            return
        if group.comparison and group.status == "regressed":
            yield drop(group.label, group.comparison, group.p or 0, _fallen(group))
            return
        for part in group.fallen_parts:
            units = {change.unit for change in part.comparison.changes}
            cases = gathered(
                one for one in _fallen(group) if one.criterion == part.criterion and one.unit in units
            )
            name = f"{label((group.model, group.prompt), self.pairs)}, {part.name}"
            yield drop(name, part.comparison, part.p, cases)

    def _not_compared(self, group: Group) -> Iterator[Failure]:
        account = group.account
        missed, scored = account.results("new_miss", "new_miss_by_chance"), account.paired + account.new
        if self._has_other_rules(group):
            told = f"{group.label}: the baseline is from other rules of this suite, so it is not compared"
            yield Failure("other_rules", told, "renew it with", self.accept, missed)
        elif account.too_many_new_misses and account.findings["new_miss_by_chance"]:
            told = (
                f"{group.label}: too little was compared: {len(missed):,} of {scored:,} "
                f"criteria are misses that the baseline cannot pair, such as {self._name(missed[0])}"
            )
            yield self._acceptable("too_little_compared", told, missed)
        elif self._lacks_pairs(group):
            has_one = self.assessor.has_baseline((group.model, group.prompt))
            why = "the baseline has other cases or checks" if has_one else "no baseline"
            told = f"{group.label}: {why}, so nothing to compare with"
            yield Failure("no_baseline", told, "make one with", self.accept)

    def _over_limits(self, group: Group, found: Comparison, limits: Limits) -> Iterator[Failure]:
        drop = (found.before - found.after) * 100
        if limits.max_drop is not None and drop > limits.max_drop + TIE:
            told = f"{group.label}: the drop of {drop:.4g} points is over --max-drop {limits.max_drop:g}"
            yield self._acceptable("max_drop", told, _fallen(group))
        if limits.max_cost_rise is None:
            return
        if found.cost_before is None or found.cost_after is None:
            told = f"{group.label}: the cost is unknown, so --max-cost-rise has nothing to compare"
            yield Failure("max_cost_rise", told, "give the model prices")
        elif found.cost_after > found.cost_before * (1 + limits.max_cost_rise / 100 + TIE):
            rise = f" ({found.cost_ratio - 1:+.1%})" if found.cost_ratio else ""
            costs = f"{dollars(found.cost_before)} to {dollars(found.cost_after)}{rise}"
            told = f"{group.label}: the cost rose from {costs}, over --max-cost-rise {limits.max_cost_rise:g}"
            yield self._acceptable("max_cost_rise", told, self._dearer(group))

    def _dearer(self, group: Group) -> Sequence[Result]:
        """A result of each case whose cost rose, the greatest rise first."""
        rises = (
            ((case.cost_usd or 0) - before, case.results[0])
            for unit, case in self.entries[group.model, group.prompt].items()
            if unit[0] == group.suite
            and (before := self.assessor.before(case.results[0]).cost_usd) is not None
        )
        return gathered(result for rise, result in sorted_by(rises, lambda one: -one[0]) if rise > TIE)

    def of_run(self) -> Iterator[Failure]:
        run = self.run
        if not (run.complete or run.stopped_by):
            yield Failure(
                "incomplete", "the run is incomplete", "mend what stopped it, and run it to its end"
            )
        yield from (Failure("other", told) for told in run.failures)
        if not (run.limits and run.limits.typed):
            return
        if not self.entries and not (run.shard and run.planned):
            yield Failure(
                "nothing_scored", "nothing to compare, since no criterion was scored", "check -m and -k"
            )
        for pair, cases in () if run.shard else self.entries.items():
            if all(one.outcome == "skipped" for case in cases.values() for one in case.results):
                first = next(iter(cases.values())).results[0]
                told = f"nothing to compare, since every criterion was skipped ({first.detail})"
                yield Failure("nothing_scored", f"{label(pair, self.pairs)}: {told}")


def remedy_for(finding: Finding, result: Result, assessor: Assessor) -> tuple[str, str]:
    """What to do about a criterion that fails the run, and the command that does it."""
    run = assessor.run
    if finding == "required" and result.cause != "no_judge":
        return "mend it, since no update accepts it", ""
    if finding in ("required", "no_judge"):
        judge = assessor.baselines.load(result.model).judge({result.suite}) or "MODEL"
        return "add --judge", f"{run.command}{' --snapshot-update' * run.accepting} --judge={judge}"
    return _ACCEPT, f"{run.command} --snapshot-update"


def _fallen(group: Group) -> Sequence[Result]:
    return group.account.results("fell", "fell_by_chance")


def describe_fall(result: Result, assessor: Assessor) -> str:
    """The evidence of a result that fell, after what the baseline had where a plain miss does not tell."""
    before = assessor.before(result).losses(result.criterion)
    was, now = 1 - mean([lost for lost, _ in before]), credit_of(result) or 0
    met, told = sum(not missed for _, missed in before), ""
    if result.outcome == "missed" and met:
        told = f"the baseline met {met} of {len(before)} samples" * (len(before) > 1)
    elif now < was:
        told = f"its credit fell from {was:.3g} to {now:.3g}"
    return "; ".join(filter(None, (told, result.detail))) or "another of its samples fell"

"""Decides whether a run may pass, per model, prompt and suite. docs/gate.md gives the rules."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from harness._core.errors import UsageError
from harness._core.records import plain
from harness._core.text import dollars, one_line, plural
from harness._core.types import NO_JUDGE, Json, Limits, Run
from harness._scoring.account import Account, accounts
from harness._scoring.baseline import Baselines
from harness._scoring.cases import Cases, Change, Comparison, Pair, by_case, by_suite, compare, label, mean
from harness._scoring.scores import tally
from harness._scoring.statistics import ALPHA, TIE, cases_needed, holm
from harness._scoring.types import LISTED
from harness._scoring.wording import SHOWN, case_name, describe_change, p_value, some, with_range

Status = Literal["regressed", "inconclusive", "level", "improved", "no baseline"]
TextOf = Callable[[str], str | None]  # the text of a baseline's reply, where it is still recorded


@dataclass(frozen=True)
class Group:
    """One model and prompt against its baseline, on one suite or (`suite` None) on all of them."""

    model: str
    prompt: str
    suite: str | None
    label: str
    score: float | None  # on all that the run scored, whether or not the baseline has it
    truncated: float  # the share of cases that the token cap cut
    comparison: Comparison | None
    account: Account
    with_errors: tuple[float, float] | None = None  # the range of scores that its errors allow
    status: Status = "no baseline"
    p: float | None = None  # of a drop: one-sided, corrected for the other groups

    @property
    def regressed(self) -> list[Change]:
        """Empty for all suites together, whose cases are listed under their own suite."""
        return [change for change in self._changes if change.lost]

    @property
    def improved(self) -> list[Change]:
        return [change for change in sorted(self._changes, key=lambda c: c.before - c.after) if change.gained]

    @property
    def _changes(self) -> list[Change]:
        return self.comparison.changes if self.comparison and self.suite else []

    def to_json(self, text_of: TextOf) -> Json:
        found = self.comparison
        figures = (
            "before",
            "after",
            "test",
            "cost_before",
            "cost_after",
            "truncated_before",
            "truncated_after",
        )
        return {
            **{
                name: getattr(self, name)
                for name in ("model", "prompt", "suite", "label", "score", "with_errors", "status", "p")
            },
            **{name: plain(getattr(found, name)) if found else None for name in figures},
            "account": self.account.to_json(),
            "regressed": [
                _change_json(change) | {"reply_before": text_of(change.reply_before)}
                for change in self.regressed[:LISTED]
            ],
            "improved": [_change_json(change) for change in self.improved[:LISTED]],
            "counts": {"regressed": len(self.regressed), "improved": len(self.improved)},
        }


@dataclass(frozen=True)
class GateVerdict:
    groups: tuple[Group, ...]
    failures: tuple[str, ...]
    lacked: tuple[str, ...]  # what the baseline has and the run does not
    gated: bool = True  # False: only the changes against the baseline, with nothing enforced
    shard: tuple[int, int] | None = None
    only_recordings: bool = False
    text_of: TextOf = lambda reference: None

    @property
    def account(self) -> Account:
        return sum((group.account for group in self.groups if group.suite), Account())

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def headline(self) -> str:
        if not self.gated:
            return "Not gated: these changes decide nothing."
        part = f" for shard {self.shard[0]}/{self.shard[1]} alone" if self.shard else ""
        if self.failures:
            first = f"(1 of {len(self.failures)} causes) " if len(self.failures) > 1 else ""
            return one_line(f"Gate FAILED{part}: {first}{self.failures[0]}", 1000)
        unclear = sum(group.status == "inconclusive" for group in self.groups if group.suite)
        cautions = [plural(unclear, "inconclusive drop")] if unclear else []
        if gone := len(self.account.gone):
            cautions.append(f"{plural(gone, 'criterion', 'criteria')} of the baseline gone")
        return f"Gate PASSED{part}" + (f", with {' and '.join(cautions)}" if cautions else "")

    def lines(self) -> list[str]:
        """Safe to print. Indented lines belong to the one above, and the verdict is the last."""
        lines = [line for group in self.groups for line in _describe(group)]
        lines += [one_line(f"In the baseline but not in this run: {each}", 1000) for each in self.lacked]
        if self.only_recordings:
            lines.append(
                "No reply was new, so this compared recordings with themselves. "
                "--refresh asks again; without --gate, any new miss fails."
            )
        if self.groups:
            lines.append(f"Criteria: {self.account}")
        if len(self.failures) > 1:
            lines += [one_line(f"Failed: {failure}", 1000) for failure in self.failures]
        return [*lines, self.headline]

    def to_json(self) -> Json:
        return {
            "gated": self.gated,
            "passed": self.passed,
            "verdict": self.headline,
            "account": self.account.to_json(),
            "only_recordings": self.only_recordings,
            "failures": list(self.failures),
            "lacked": list(self.lacked),
            "groups": [group.to_json(self.text_of) for group in self.groups],
        }


def gate(run: Run, baselines: Baselines) -> GateVerdict:
    entries = by_case(run)
    try:
        groups = groups_of(run, entries, baselines)
    except UsageError as error:  # the replies are paid for, so the report is still written
        return GateVerdict((), (str(error),), (), shard=run.shard)
    failures = [*_run_failures(run, entries)]
    for group in groups:
        has_baseline = bool(baselines.load(group.model).get(group.prompt))
        failures += [f"{group.label}: {cause}" for cause in _failures(group, run, groups, has_baseline)]
    lacked = [] if run.shard else [*_lacked(entries, baselines)]
    models = {model for model, _ in entries}
    if not run.shard and (absent := [model for model in baselines.models() if model not in models]):
        lacked.append(f"{plural(len(absent), 'model')} ({some(absent)})")
    compared = [one.comparison for one in groups if one.comparison]
    return GateVerdict(
        groups,
        tuple(failures),
        tuple(lacked),
        shard=run.shard,
        only_recordings=run.fetched == 0 and bool(compared) and not any(one.changes for one in compared),
    )


def changes(run: Run, baselines: Baselines) -> GateVerdict | None:
    """What moved against the baseline in a run that is not gated. None without a baseline."""
    if not any(baselines.load(model) for model in {result.model for result in run.results}):
        return None
    entries = by_case(run)
    lacked = () if run.shard else tuple(_lacked(entries, baselines))
    return GateVerdict(groups_of(run, entries, baselines), (), lacked, gated=False, shard=run.shard)


def groups_of(run: Run, entries: Mapping[Pair, Cases], baselines: Baselines) -> tuple[Group, ...]:
    groups: list[Group] = []
    pairs = dict.fromkeys([*entries, *((one.model, one.prompt) for one in run.absent)])
    for pair in pairs:
        before, after = baselines.load(pair[0]).get(pair[1], {}), entries.get(pair, {})
        parts, name = by_suite(after), label(pair, pairs)
        found = [
            _group(pair, name, suite, before, parts.get(suite, {}), account)
            for suite, account in accounts(run, pair, before, after).items()
        ]
        # Small suites can each be too small to judge a drop that is plain in all of them together.
        if sum(bool(group.comparison) for group in found) > 1:
            found.append(
                _group(pair, name, None, before, after, sum((one.account for one in found), Account()))
            )
        groups += found
    return _judged(groups)


def _group(pair: Pair, name: str, suite: str | None, before: Cases, after: Cases, account: Account) -> Group:
    counted = tally([result for case in after.values() for result in case.results])
    truncated = mean([case.truncated for case in after.values() if case.credits] or [0])
    name = f"{name}, {suite or 'all suites'}"
    return Group(
        *pair, suite, name, counted.score, truncated, compare(before, after), account, counted.with_errors
    )


def _judged(groups: list[Group]) -> tuple[Group, ...]:
    # A group with too few changed cases to reach 5% cannot raise a false alarm, so it need not
    # make the correction stricter for the others (Tarone).
    tests = {index: group.comparison.test for index, group in enumerate(groups) if group.comparison}
    able = [index for index, test in tests.items() if 0.5**test.changed <= ALPHA]
    drops = dict(zip(able, holm([tests[index].p_less for index in able]), strict=True))
    rises = dict(zip(able, holm([tests[index].p_greater for index in able]), strict=True))
    judged = []
    for index, group in enumerate(groups):
        if found := group.comparison:
            p = drops.get(index, found.test.p_less)
            status: Status = "inconclusive" if found.after < found.before - TIE else "level"
            if p <= ALPHA:
                status = "regressed"
            elif rises.get(index, 1.0) <= ALPHA:
                status = "improved"
            group = replace(group, status=status, p=p)
        judged.append(group)
    return tuple(judged)


def _run_failures(run: Run, entries: Mapping[Pair, Cases]) -> Iterator[str]:
    if run.stopped_by:
        yield f"{run.stopped_by} stopped the run; run it again, with a higher --max-cost if need be"
    if not run.complete:
        yield "the run is incomplete; run it to its end, without -x or --maxfail"
    yield from run.failures
    if not entries and not (run.shard and run.planned):
        yield "nothing to compare, since no criterion was scored; check -m and -k"
    for pair, cases in entries.items():
        errors = [result for case in cases.values() for result in case.results if result.outcome == "error"]
        if errors:
            first = f"{errors[0].case}: {one_line(errors[0].detail, 400)}"
            yield f"{label(pair, entries)}: {plural(len(errors), 'error')}, such as {first}"
        elif not run.shard and not any(case.credits for case in cases.values()):
            why = next(iter(cases.values())).results[0].detail
            yield f"{label(pair, entries)}: nothing to compare, since every criterion was skipped ({why})"


def _failures(group: Group, run: Run, groups: Sequence[Group], has_baseline: bool) -> Iterator[str]:
    found, account, limits = group.comparison, group.account, run.limits or Limits()
    accept = f"{run.command} --snapshot-update"
    mend = f"mend it, or accept it with: {accept}"
    if found and group.status == "regressed":
        fall = f"significant drop from {found.before:.1%} to {found.after:.1%} ({p_value(group.p or 0)})"
        yield f"{fall}; {mend}"
    if group.suite is None:  # what holds in every suite holds overall
        return
    if account.lost:
        remedy = "" if account.why_lost == NO_JUDGE else f"; {mend}"
        count = plural(len(account.lost), "criterion", "criteria")
        cause = f"{account.lost[0]}: {account.why_lost}"
        yield f"skipped {count} that the baseline scored, such as {cause}{remedy}"
    elif account.may_hide_skips:
        yield (
            f"{len(account.gone):,} criteria are gone and {account.skipped:,} skipped, perhaps the same ones "
            f"renamed; {mend}"
        )
    if group.score is None:
        return
    if limits.min_score is not None and group.score * 100 < limits.min_score - TIE:
        under = f"the score of {group.score * 100:.4g}% is under --min-score {limits.min_score:g}"
        yield f"{under}; mend the misses, which -v lists, or lower the limit"
    entry = sum(
        (
            one.account
            for one in groups
            if one.suite and (one.model, one.prompt) == (group.model, group.prompt)
        ),
        Account(),
    )
    # --min-score alone needs no baseline. It excuses no baseline that has stopped pairing.
    min_score_alone = limits == Limits(limits.min_score or 0) and not (
        found or entry.gone or account.replaced
    )
    if account.other_rules and (account.too_many_new_misses or not entry.paired):
        yield (
            f"the baseline is from other rules of this suite, so it is not compared; renew it with: {accept}"
        )
    elif not (has_baseline or min_score_alone):
        yield f"no baseline, so nothing to compare with; make one with: {accept}"
    elif account.too_many_new_misses and not min_score_alone:
        yield (
            f"too little was compared: {len(account.new_missed):,} of {account.paired + account.new:,} "
            f"criteria are misses that the baseline cannot pair, such as {account.new_missed[0]}; "
            f"mend them, or accept them with: {accept}"
        )
    elif not (entry.paired or min_score_alone or run.shard):  # a shard may hold only the new cases
        yield f"nothing to compare with: the baseline has other cases or checks; accept these with: {accept}"
    if found is None:
        return
    drop = (found.before - found.after) * 100
    if limits.max_drop is not None and drop > limits.max_drop + TIE:
        yield f"the drop of {drop:.4g} points is over --max-drop {limits.max_drop:g}; {mend}"
    if limits.max_cost_rise is not None:
        if found.cost_before is None or found.cost_after is None:
            yield "the cost is unknown, so --max-cost-rise has nothing to compare; give the model prices"
        elif found.cost_after > found.cost_before * (1 + limits.max_cost_rise / 100 + TIE):
            rise = f" ({found.cost_ratio - 1:+.1%})" if found.cost_ratio else ""
            costs = f"{dollars(found.cost_before)} to {dollars(found.cost_after)}{rise}"
            yield f"the cost rose from {costs}, over --max-cost-rise {limits.max_cost_rise:g}; {mend}"


def _lacked(entries: Mapping[Pair, Cases], baselines: Baselines) -> Iterator[str]:
    for model in dict.fromkeys(model for model, _ in entries):
        for prompt, before in baselines.load(model).items():
            if (after := entries.get((model, prompt))) is None:
                yield f"{model} with the prompt {prompt} ({plural(len(before), 'case')})"
            elif left_out := [case_name(unit) for unit in before if unit not in after]:
                names = some(left_out[:3]) + ", …" * (len(left_out) > 3)
                yield f"{label((model, prompt), entries)}: {plural(len(left_out), 'case')} ({names})"


def _describe(group: Group) -> Iterator[str]:
    found, account = group.comparison, group.account
    score = with_range(group.score, group.with_errors)
    if found is None:
        yield one_line(
            f"{group.label}: " + ("nothing scored" if group.score is None else f"{score}, with no baseline")
        )
    else:
        scores = f"{found.before:.1%} -> {found.after:.1%} on {plural(found.test.cases, 'case')}"
        yield one_line(f"{group.label}: {scores}, {_meaning(group, found)}", 1000)
    if group.suite is None:
        return
    if account.paired < account.total and (found or account.new < account.total):
        yield f"  {account}" + (f"; the score is {score}" if found and group.with_errors else "")
    if account.gone:
        yield "  " + one_line(f"gone: {some(account.gone)}", 600)
    if found is None:
        if group.truncated:
            yield f"  truncated by the token cap: {group.truncated:.1%}"
        return
    if found.truncated_after:
        rates = f"{found.truncated_after:.1%} (baseline {found.truncated_before:.1%})"
        yield f"  truncated by the token cap: {rates}"
    if found.uneven:
        yield "  the baseline has another --repeat, so the test pairs only as many samples as both have"
    regressed, shown = group.regressed, SHOWN if found.after < found.before else 3
    for change in regressed[:shown]:
        yield "  " + one_line(f"regressed {describe_change(change, change.lost)}", 600)
    if len(regressed) > shown:
        yield f"  and {len(regressed) - shown:,} more: {some([case_name(c.unit) for c in regressed[shown:]])}"
    if improved := [case_name(change.unit) for change in group.improved]:
        yield f"  improved on {plural(len(improved), 'case')}: {some(improved)}"


def _meaning(group: Group, found: Comparison) -> str:
    if group.status == "regressed":
        return f"a significant drop ({p_value(group.p or 0)})"
    if group.status == "inconclusive":
        needed = cases_needed(found.differences, found.weights) if found.test.mean < 0 else None
        more = f"; about {needed:,} cases would settle it" if needed and needed > found.test.cases else ""
        return f"inconclusive ({p_value(group.p or 0)}){more}"
    if group.status == "improved":
        return "a significant improvement"
    return "within chance" if found.changes else "unchanged"


def _change_json(change: Change) -> Json:
    where = dict(zip(("suite", "lang", "case"), change.unit, strict=True))
    return where | {
        "before": change.before,
        "after": change.after,
        "lost": change.lost,
        "gained": change.gained,
    }

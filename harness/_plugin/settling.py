"""--until-settled: runs the cases in seeded blocks, and stops once the difference is known."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import pytest

from harness._core.errors import UsageError
from harness._core.types import Result, Run, Settled
from harness._plugin.context import RunContext
from harness._plugin.run_plan import RunPlan
from harness._plugin.task import tasks_of
from harness._runner.plan import Conversation, Rubric
from harness._scoring.cases import by_case, compare
from harness._scoring.sequential import Sequential

_AHEAD = 3  # blocks in flight: more are quicker, and are paid for in vain when the run stops


class Settling:
    """A decision rests on whole blocks only, so a replay stops at the same place."""

    def __init__(
        self,
        context: RunContext,
        session: pytest.Session,
        run_plan: RunPlan,
        results: Callable[[], Iterable[Result]],
    ) -> None:
        self.context, self.session, self.run_plan, self._results = context, session, run_plan, results
        self.entries = sorted({part[:2] for part in run_plan.planned})
        self.gated = bool(context.settings.limits)
        if not self.gated and len(self.entries) != 2:
            raise UsageError(
                f"--until-settled compares two entries, not {len(self.entries)}; name two, or add --gate"
            )
        compared = self.entries if self.gated else self.entries[1:]
        self.tests = {
            entry: Sequential(context.settings.margin / 100, 0.05 / len(compared)) for entry in compared
        }
        self.cases = 0
        self._done = self._graded = 0
        self._ends: dict[str, int] = {}  # the last test of each block, to its place in the session
        self._plans: dict[int, dict[Conversation, Sequence[Rubric]]] = defaultdict(dict)
        asked, last = dict(run_plan.asked), {}
        for place, item in enumerate(session.items):
            for task in (task for task in tasks_of(item) if task.scored):
                last[block := run_plan.blocks[task.unit]] = place
                self._plans[block] |= {one: asked[one] for one in task.conversations() if one in asked}
        self._ends = {session.items[place].nodeid: place for place in last.values()}
        for block in range(_AHEAD):
            context.broker.fetch_ahead(self._plans[block])

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        if nodeid not in self._ends:
            return
        results = list(self._results())
        self._add(results[self._graded :])
        self._graded, self._done = len(results), self._done + 1
        decisions = [test.decision for test in self.tests.values()]
        if all(decisions) or "worse" in decisions:
            del self.session.items[self._ends[nodeid] + 1 :]
            self.run_plan.tests = len(results)
        else:
            self.context.broker.fetch_ahead(self._plans[self._done + _AHEAD - 1])

    def outcome(self, run: Run) -> Run:
        (entry, test), *_ = sorted(self.tests.items(), key=lambda one: one[1].decision != "worse")
        decision = (
            test.decision
            if test.decision == "worse" or all(one.decision for one in self.tests.values())
            else None
        )
        better = (
            entry
            if decision == "better"
            else self.entries[0]
            if decision == "worse" and not self.gated
            else None
        )
        left = {
            one: rubrics
            for block, plan in self._plans.items()
            if block >= self._done
            for one, rubrics in plan.items()
        }
        saved = list(self.context.broker.estimate(left).values())
        costs = [one.likely_usd for one in saved]
        low, high = test.interval()
        settled = Settled(
            cases=self.cases,
            better=better and better[0],
            better_prompt=better and better[1],
            decision=decision,
            of_cases=len(self.run_plan.blocks),
            difference=(test.mean, low, high),
            compared=(entry[0], "the baseline") if self.gated else (_name(entry), _name(self.entries[0])),
            saved_requests=sum(one.new for one in saved),
            saved_usd=None if None in costs else sum(filter(None, costs)),
        )
        worse = [
            f"{_name(entry)} is worse than its baseline; mend it, "
            f"or accept it with: {run.command} --snapshot-update"
        ]
        used = {result.unit for result in run.results}
        failures = (*run.failures, *(worse if self.gated and decision == "worse" else ()))
        return replace(
            run, settled=settled, failures=failures, cases=tuple(one for one in run.cases if one.unit in used)
        )

    def _add(self, results: Sequence[Result]) -> None:
        units = sorted({result.unit for result in results})
        cases = tuple(case for unit in units if (case := self.run_plan.case_of(unit)))
        entries = by_case(Run("", "", tuple(results), {}, cases))
        self.cases += len(units)
        for (model, prompt), test in self.tests.items():
            before = (
                self.context.baselines.load(model).get(prompt, {})
                if self.gated
                else entries.get(self.entries[0], {})
            )
            found = compare(before, entries.get((model, prompt), {}))
            for difference in found.differences if found else ():
                test.add(difference)


def _name(entry: tuple[str, str]) -> str:
    return entry[0] if entry[1] == "baseline" else "+".join(entry)

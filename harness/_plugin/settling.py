"""--until-settled: runs the cases in seeded blocks, and stops once the difference is known."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import islice
from operator import itemgetter

import pytest

from harness._core.conversation import Conversation
from harness._core.errors import UsageError
from harness._core.types import Result, Run, Settled
from harness._plugin.context import RunContext
from harness._plugin.items import small_suites, tasks_of
from harness._scoring.cases import Cases, Pair, by_case, by_suite, compare, label
from harness._scoring.scores import tally
from harness._scoring.sequential import Sequential
from harness._scoring.statistics import ALPHA
from harness._session.plan import Rubric
from harness._session.run_plan import RunPlan

_AHEAD = 3  # blocks in flight: more are quicker, and are paid for in vain when the run stops
_ALL_SUITES = ""


class Settling:
    """Compares two entries on all cases or, for the gate, each entry with its baseline suite by suite.

    A decision rests on whole blocks only, so a replay stops at the same place.
    """

    def __init__(
        self,
        context: RunContext,
        session: pytest.Session,
        run_plan: RunPlan,
        results: Collection[Sequence[Result]],
    ) -> None:
        self.context, self.session, self.run_plan, self._results = context, session, run_plan, results
        self.entries = sorted({part[:2] for part in run_plan.planned})
        self.limits = limits = context.settings.limits if context.settings.gated else None
        if not limits and len(self.entries) != 2:
            raise UsageError(
                f"--until-settled compares two entries, not {len(self.entries)}; name two, or add --gate"
            )
        self._run_whole = small_suites(run_plan.blocks) if limits else ()
        compared = (
            sorted({(part[:2], part[2]) for part in run_plan.planned if part[2] not in self._run_whole})
            if limits
            else [(self.entries[1], _ALL_SUITES)]
        )
        margin = context.settings.margin
        if limits and limits.max_drop is not None:
            margin = min(margin, limits.max_drop)
        self.tests = {key: Sequential(margin / 100, ALPHA / len(compared)) for key in compared}
        self._over_min_score = {key: Sequential(0, ALPHA / len(compared)) for key in compared}
        self._last_block = {
            unit[0]: block for unit, block in sorted(run_plan.blocks.items(), key=itemgetter(1))
        }
        self._blocks_done = self._reports_read = 0
        self._plans: dict[int, dict[Conversation, Sequence[Rubric]]] = defaultdict(dict)
        self._sizes: Counter[int] = Counter()
        asked, last = dict[Conversation, tuple[Rubric, ...]](), {}
        for conversation, rubrics in run_plan.asked:
            asked[conversation] = asked.get(conversation, ()) + rubrics
        for place, item in enumerate(session.items):
            for task in (task for task in tasks_of(item) if task.scored):
                last[block := run_plan.blocks[task.unit]] = place
                self._sizes[block] += 1
                self._plans[block] |= {one: asked[one] for one in task.conversations() if one in asked}
        self._block_ends = {session.items[place].nodeid: place for place in last.values()}
        for block in range(_AHEAD):
            context.session.fetch_ahead(self._plans[block].items())

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        if nodeid not in self._block_ends:
            return
        self._add(block := [one for each in islice(self._results, self._reports_read, None) for one in each])
        self._reports_read, self._blocks_done = len(self._results), self._blocks_done + 1
        budget = self.context.broker.budget
        capped = budget and budget.reached and any(one.outcome == "error" for one in block)
        worse = any(test.decision == "worse" for test in self.tests.values())
        if capped or worse or all(map(self._known, self.tests)):
            del self.session.items[self._block_ends[nodeid] + 1 :]
            self.run_plan.tests = sum(self._sizes[block] for block in range(self._blocks_done))
        else:
            self.context.session.fetch_ahead(self._plans[self._blocks_done + _AHEAD - 1].items())

    def outcome(self, run: Run) -> Run:
        if not self.tests:
            return run
        (entry, suite), test = min(
            self.tests.items(),
            key=lambda one: (one[1].decision != "worse", -one[1].cases, bool(one[1].decision)),
        )
        unsure = not self.limits and any(
            tally([one for one in run.results if (one.model, one.prompt) == each]).too_many_errors
            for each in self.entries
        )
        decision = None if unsure else test.decision
        better = {"better": entry, "worse": None if self.limits else self.entries[0]}.get(decision or "")
        name = self._name(entry) + f", {suite}" * (len(self._last_block) > 1 and bool(suite))
        later = (plan for block, plan in self._plans.items() if block >= self._blocks_done)
        unasked = {key: plan[key] for plan in later for key in plan}
        saved = self.context.session.estimate(unasked.items()).values()
        app_runs = sum(one.model in self.context.roster.apps for one in unasked)  # each of unknown cost
        costs = [one.likely_usd for one in saved]
        used = {result.unit for result in run.results}
        settled = Settled(
            cases=len(used),
            better=better and better[0],
            better_prompt=better and better[1],
            decision=decision,
            of_cases=len(self.run_plan.blocks),
            difference=(test.mean, *test.interval()),
            compared=(name, "the baseline" if self.limits else self._name(self.entries[0])),
            saved_requests=sum(one.new for one in saved) + app_runs,
            saved_usd=None if app_runs or None in costs else sum(filter(None, costs)),
            run_whole=self._run_whole,
        )
        cases = tuple(one for one in run.cases if one.unit in used)
        # The cap may have refused only replies that were fetched ahead, and not needed.
        stopped_by = run.stopped_by if any(one.outcome == "error" for one in run.results) else ""
        return replace(run, settled=settled, cases=cases, stopped_by=stopped_by)

    def _known(self, key: tuple[Pair, str]) -> bool:
        if self.limits and self._last_block[key[1]] < self._blocks_done:
            return True
        if self.limits and self.limits.min_score and self._over_min_score[key].decision != "better":
            return False
        # Without a baseline, more cases would show nothing more.
        return bool(self.tests[key].decision or (self.limits and not self._baseline(key[0])))

    def _baseline(self, entry: Pair) -> Cases:
        return self.context.baselines.load(entry[0]).get(entry[1], {})

    def _add(self, results: Sequence[Result]) -> None:
        entries = by_case(Run("", "", results, {}, self.run_plan.cases))
        for (entry, suite), test in self.tests.items():
            before = self._baseline(entry) if self.limits else entries.get(self.entries[0], {})
            after = entries.get(entry, {})
            if self.limits:
                after = by_suite(after).get(suite, {})
                if least := self.limits.min_score:
                    scores = (tally(case.results).score for case in after.values())
                    self._over_min_score[entry, suite].add(
                        *(s - least / 100 for s in scores if s is not None)
                    )
            if found := compare(before, after):
                test.add(*found.differences)

    def _name(self, entry: Pair) -> str:
        return label(entry, self.entries)

"""What only the main process has: the selection, the session and the baselines."""

import shlex
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import pytest

from harness._config.settings import Settings
from harness._core.conversation import Answer, Conversation
from harness._core.types import Result, Run
from harness._scoring.baseline import Baselines
from harness._scoring.runs import check_name
from harness._session.model_selection import ModelSelection
from harness._session.run_plan import RunPlan
from harness._session.selection import Selection
from harness._session.session import Session
from harness._targets.app_keys import AppKeys
from harness._targets.roster import Roster


class RunContext:
    def __init__(self, settings: Settings, *, test_args: Sequence[str]) -> None:
        self.settings = settings
        self.roster = Roster(settings, test_args)
        self.broker, self.session = self.roster.broker, Session(self.roster)
        self.models = ModelSelection(self.roster, lambda: self.baselines.made_with())

    @cached_property
    def selection(self) -> Selection:
        if self.settings.run is not None:
            check_name(self.settings.run)
        return self.models.select()

    @cached_property
    def baselines(self) -> Baselines:
        return Baselines(self.settings.baselines, bundled="baselines" not in self.settings.flags)

    @property
    def prompts(self) -> dict[str, str]:
        return {one.name: one.general or one.quiz for each in self.selection.parts for one in each.prompts}

    def ask(self, conversation: Conversation) -> list[Answer]:
        return self.session.ask(conversation)

    def ask_together(self, conversations: Sequence[Conversation]) -> None:
        self.session.ask_together(conversations)

    def give_tool_results(
        self, conversation: Conversation, step: str, results: Sequence[tuple[str, bool]]
    ) -> None:
        self.session.give_tool_results(conversation, step, results)

    def dummy_keys(self) -> dict[str, str]:
        return AppKeys.for_tests(self.settings, self.broker.cache.recordings)

    def in_tests(self, request: str, *arguments: Any) -> Any:
        return self.broker.wait(self.session.in_tests.submit(request, *arguments))

    def make_run(
        self,
        run_plan: RunPlan,
        results: Sequence[Result],
        *,
        name: str,
        started: str,
        only_used: bool = False,
    ) -> Run:
        settings, broker, parts = self.settings, self.broker, self.selection.parts
        used: dict[str, set[str]] = defaultdict(set)
        for result in results:
            used[result.model].update(result.replies)
        cache, budget = broker.cache, broker.budget
        keys = (
            {key for result in results for key in (*result.judge_replies, *result.user_replies)}.union(
                *used.values()
            )
            if only_used
            else cache.replies
        )
        complete = len(results) >= run_plan.tests
        flags = settings.to_store() | ({"versus": run_plan.versus} if run_plan.versus else {})
        if default_run := not (settings.model or settings.app or settings.responses):
            flags = {
                name: flags[name]
                for name in ("judge", "user", "repeat")
                if name in flags and name in settings.flags
            }
        typed = settings.arguments(
            (*settings.named("What is asked"), "recordings", "baselines", "record"), shown=True
        )
        command = shlex.join(["pytest", *self.roster.test_args, *typed])
        first = next(iter(self.roster.tested), None)
        return Run(
            name,
            started,
            results,
            replies={key: cache.replies[key] for key in keys} if only_used else cache.replies,
            sent={} if only_used else cache.sent,
            set_up_cost_usd=self.session.set_up_cost_usd,
            possibly_billed_usd=budget.unsettled if budget else 0.0,
            cases=run_plan.cases,
            prompts=self.prompts,
            spent_usd=self.session.spent_usd,
            judge=next((one.judge for one in parts if one.judge), None),
            shard=settings.shard,
            complete=complete,
            replay=settings.replay,
            notes=(*run_plan.notes, *self.session.notes(used)),
            repeat=max(settings.repeat, 1 + max((result.sample for result in results), default=0)),
            planned=tuple(run_plan.planned) if settings.shard or not complete else (),
            default_run=default_run,
            flags=flags,
            command=command,
            record_command=self.roster.record_command(first) if default_run and first else command,
            files=run_plan.inventory.files,
            left_out={
                suite: " && ".join(
                    f"{one} --snapshot-update"
                    for one in self.roster.commands_for(
                        (model for part in parts for model in part.models), ["-m", suite]
                    )
                )
                for suite in run_plan.inventory.left_out
                if first
            },
            old_answers=tuple(
                name
                for name, target in self.roster.tested.items()
                if default_run and used.get(name) and not (target.can_replay or target.live)
            ),
            stopped_by="the cap on spending" if budget and budget.reached else "",
            packages=tuple(run_plan.packages),
        )


CONTEXT = pytest.StashKey[RunContext]()

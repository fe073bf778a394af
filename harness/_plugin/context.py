"""What only the main process has: the settings, the broker and the baselines."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from harness._config.project import load_project
from harness._core.types import Result, Run
from harness._plugin.run_plan import RunPlan
from harness._runner.broker import Broker
from harness._runner.plan import Answer, Conversation
from harness._runner.setup import Settings, load_settings
from harness._scoring.baseline import Baselines
from harness._scoring.runs import check_name


class RunContext:
    def __init__(self, flags: Mapping[str, Any], root: Path, *, picks: Sequence[str], accept: bool) -> None:
        self.flags = flags
        self.root = root
        self.picks = picks
        self.accept = accept  # --snapshot-update
        self.also_models: Sequence[str] = ()
        self._misses: dict[str, set[str]] = {}

    @cached_property
    def settings(self) -> Settings:
        settings = load_settings(self.flags, load_project(self.root), self.also_models, self.picks)
        if settings.run_name is not None:
            check_name(settings.run_name)
        return replace(settings, limits=None) if self.accept else settings

    @cached_property
    def broker(self) -> Broker:
        return Broker(self.settings.spending, self.settings.selection.judge)

    @cached_property
    def baselines(self) -> Baselines:
        return Baselines(self.settings.baselines)

    def ask(self, conversation: Conversation) -> list[Answer]:
        return self.broker.ask(conversation)

    def known_misses(self, model: str) -> set[str]:
        if model not in self._misses:
            self._misses[model] = self.baselines.known_misses(model)
        return self._misses[model]

    def make_run(
        self, run_plan: RunPlan, results: Sequence[Result], *, name: str, started: str, complete: bool = True
    ) -> Run:
        settings, broker = self.settings, self.broker
        used: dict[str, set[str]] = defaultdict(set)
        for result in results:
            used[result.model].update(result.replies)
        keys = {key for result in results for key in result.judge_replies}.union(*used.values())
        prompts = [
            prompt for combination in settings.selection.combinations for prompt in combination.prompts
        ]
        return Run(
            name,
            started,
            tuple(results),
            replies={key: broker.replies[key] for key in keys},
            cases=tuple(run_plan.cases),
            prompts={prompt.name: prompt.general or prompt.quiz for prompt in prompts},
            spent_usd=broker.spent_usd,
            judge=settings.selection.judge,
            shard=settings.selection.shard,
            complete=complete,
            limits=settings.limits,
            notes=(*run_plan.notes, *broker.notes(used)),
            repeat=max([settings.selection.repeat, *(result.sample + 1 for result in results)]),
            planned=tuple(run_plan.planned) if settings.selection.shard or not complete else (),
        )


CONTEXT = pytest.StashKey[RunContext]()

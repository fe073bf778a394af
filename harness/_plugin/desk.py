"""What only the main process has: the settings, the broker and the baselines."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from harness._baseline import Baselines
from harness._broker.broker import Broker
from harness._broker.plan import Answer, Conversation
from harness._project import load_project
from harness._runs import check_name
from harness._settings import Settings, load_settings


class Desk:
    def __init__(self, flags: Mapping[str, Any], root: Path) -> None:
        self.flags = flags
        self.root = root
        self.also_models: Sequence[str] = ()
        self._misses: dict[str, set[str]] = {}

    @cached_property
    def settings(self) -> Settings:
        settings = load_settings(self.flags, load_project(self.root), self.also_models)
        if settings.run_name is not None:
            check_name(settings.run_name)
        return settings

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


DESK = pytest.StashKey[Desk]()

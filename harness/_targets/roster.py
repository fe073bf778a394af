"""The targets of a run, by name."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager

from harness._broker.broker import Broker
from harness._config.settings import Settings
from harness._core.conversation import Conversation
from harness._core.types import Model
from harness._targets.model import ModelTarget
from harness._targets.target import Fetch, Respond, Target, without_parameters

_WHO = ("model", "app", "app_model")
_USUAL = ("--prompt=baseline", "--lang=en", "--repeat=1")


class Roster:
    """`test_args` are the arguments that chose the tests, such as -m and its value."""

    def __init__(self, settings: Settings, test_args: Sequence[str] = ()) -> None:
        self.settings, self.test_args = settings, test_args
        self.broker = Broker(settings, test_args, self.record_command)
        self.tested: dict[str, Target] = {}
        # Also the judge and the like, whose name a file of responses may use for other answers.
        self.models: dict[str, ModelTarget] = {}
        self.unscored: list[Target] = []  # marked tests and set-up, once they are watched
        self.is_default_run = False  # the project's own, which --record asks
        self._selected_with: dict[str, Settings] = {}

    def __iter__(self) -> Iterator[Target]:
        return iter(dict.fromkeys([*self.tested.values(), *self.models.values(), *self.unscored]))

    @property
    def apps(self) -> frozenset[str]:
        """The names of the targets that must run."""
        return frozenset(name for name, target in self.tested.items() if target.must_run)

    @property
    def functions(self) -> dict[str, str]:
        """For each target that a test can run itself: MODULE:FUNCTION, or a fixture's name."""
        return {name: target.function for name, target in self.tested.items() if target.function}

    def model(self, model: Model) -> ModelTarget:
        """The target of this name. A model that is both tested and the judge is one target."""
        return self.models.setdefault(model.name, ModelTarget(model, self.broker))

    def add(self, target: Target, selected_with: Settings) -> Target:
        """Put it under test, unless one of its name already is."""
        self._selected_with.setdefault(target.name, selected_with)
        return self.tested.setdefault(target.name, target)

    def go_live(self, target: Target) -> None:
        if not self.settings.replay:
            self.broker.live[target.name] = target.model

    def target_of(self, conversation: Conversation) -> Target:
        return (self.models if conversation.asked_for else self.tested)[conversation.model]

    def open(self, conversation: Conversation, fetch: Fetch) -> AbstractAsyncContextManager[Respond]:
        return self.target_of(conversation).open(conversation, fetch)

    def record_command(self, name: str) -> str:
        """The command that pays for what this target lacks."""
        if not self.is_default_run:
            return self.commands_for([name], self.test_args)[0]
        typed = self.settings.arguments(
            (*self.settings.named("What is asked"), "recordings", "baselines"), shown=True
        )
        return shlex.join(["pytest", *self.test_args, *typed, "--record"])

    def commands_for(self, names: Iterable[str], test_args: Sequence[str]) -> list[str]:
        """The commands that ask these targets alone: one for those that take the same flags."""
        who: dict[tuple[str, ...], dict[str, None]] = {}
        for name in map(without_parameters, names):
            settings = self._selected_with.get(name, self.settings)
            asked = [one for one in (*settings.named("What is asked"), "recordings") if one not in _WHO]
            words = [word for word in settings.arguments(asked, shown=True) if word not in _USUAL]
            # --app-model holds for every application of its command.
            own, *shared = next(one for one in self if one.name == name).flags
            who.setdefault((*shared, *test_args, *words), {})[own] = None
        return [shlex.join(["pytest", *flags, *rest]) for rest, flags in who.items()]

"""Which models, prompts and cases a run covers. xdist workers get this, and nothing secret."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, zip_longest

from harness._config.default_run import Origin
from harness._config.prompts import Prompt
from harness._core.scenario import Options, Scenario
from harness._targets.target import without_parameters


@dataclass(frozen=True, eq=False)
class RunPart:
    """What one set of flags asks for. A default run has several."""

    models: tuple[str, ...]
    prompts: tuple[Prompt, ...]
    options: Options
    limit: int | None = None
    seed: int = 0
    repeat: int = 1
    judge: str | None = None
    user: str | None = None  # the model that plays a simulated user
    # With --responses: for each case, the (model, prompt, sample) that answered it.
    answered: Mapping[str, Sequence[tuple[str, str, int]]] | None = None
    markers: tuple[str, ...] = ()  # empty for every eval
    packages: tuple[str, ...] | None = None  # the only suite packages that take part; None for any
    apps: Collection[str] = ()  # those of `models` that are applications
    functions: Mapping[str, str] = field(default_factory=dict)  # as `Roster.functions`
    others: tuple[str, ...] = ()  # models that are not scored here, but that `versus` may name
    listed_in: str = ""  # for a part of the default run: the file that it comes from
    origin: Origin | None = None  # and the kind of that file

    @property
    def prompt_names(self) -> list[str]:
        return [prompt.name for prompt in self.prompts]

    def covers(self, markers: Collection[str], package: str) -> bool:
        """`package` is empty for an eval of the project's own."""
        if package and self.packages is not None and package not in self.packages:
            return False
        return not self.markers or any(marker in markers for marker in self.markers)

    def entries(self, scenario: Scenario) -> list[tuple[str, Prompt, int]]:
        """Each (model, prompt, sample) that answers the scenario."""
        if self.answered is not None:
            answered = self.answered.get(scenario.id, ())
            return [(model, Prompt(prompt, "", ""), sample) for model, prompt, sample in answered]
        samples = range(self.repeat)
        return [(model, prompt, n) for model in self.models for prompt in self.prompts for n in samples]

    def sample(self, scenarios: Collection[Scenario]) -> Iterable[Scenario]:
        """`limit` cases from each section, taken from its subjects in turn.

        Cases are ranked by a hash of their id, so the sample survives a reordered file and a larger
        limit keeps the cases that are already paid for.
        """
        if self.limit is None:
            return scenarios
        sections: dict[str, dict[str, list[tuple[bytes, int]]]] = defaultdict(lambda: defaultdict(list))
        for place, scenario in enumerate(scenarios):
            sections[scenario.section][scenario.subject].append((self.rank(scenario.id), place))
        chosen: set[int] = set()
        for subjects in sections.values():
            turns = zip_longest(*(sorted(subjects[subject]) for subject in sorted(subjects, key=self.rank)))
            chosen.update(islice((member[1] for turn in turns for member in turn if member), self.limit))
        return (scenario for place, scenario in enumerate(scenarios) if place in chosen)

    def rank(self, name: str) -> bytes:
        return hashlib.sha256(f"{self.seed}:{name}".encode(errors="replace")).digest()


@dataclass(frozen=True)
class Selection:
    parts: tuple[RunPart, ...]
    options: Options  # as typed; its notes are those of the whole run
    shard: tuple[int, int] | None = None
    judge: str | None = None  # as typed
    floor_alone: bool = False  # --floor was typed, so it also covers evals that no model takes

    @property
    def fixtures(self) -> list[str]:
        """The names of those that are applications."""
        return list(
            dict.fromkeys(app for one in self.parts for app in one.functions.values() if ":" not in app)
        )

    def samples(self, model: str, prompt: str, unit: tuple[str, str, str]) -> int:
        """How many samples of a case are asked of a model."""
        for one in (one for one in self.parts if without_parameters(model) in one.models):
            if one.answered is not None:
                return sum(each[:2] == (model, prompt) for each in one.answered.get(unit[2], ()))
            if one.options.lang == unit[1] and (one.origin != "baseline" or unit[0] in one.markers):
                return one.repeat
        return 1

"""Which models, prompts and cases a run covers. xdist workers get this, and nothing secret."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from harness._config.prompts import Prompt
from harness._core.scenario import Options, Scenario


@dataclass(frozen=True)
class Combination:
    models: tuple[str, ...]
    prompts: tuple[Prompt, ...]
    markers: tuple[str, ...] = ()  # empty for every eval


@dataclass(frozen=True)
class Selection:
    combinations: tuple[Combination, ...]
    options: Options
    limit: int | None = None
    seed: int = 0
    repeat: int = 1
    shard: tuple[int, int] | None = None
    judge: str | None = None
    # With --responses: for each case, the (model, prompt, sample) that answered it.
    answered: Mapping[str, Sequence[tuple[str, str, int]]] | None = None

    def pairs(self) -> list[tuple[str, str]]:
        """The names of each model and prompt that run together."""
        return [
            (model, prompt.name)
            for one in self.combinations
            for model in one.models
            for prompt in one.prompts
        ]

    def entries(self, markers: Collection[str]) -> list[tuple[str, Prompt, int]]:
        """Each (model, prompt, sample) that runs an eval with these markers."""
        pairs = dict.fromkeys(
            (model, prompt)
            for combination in self.combinations
            if not combination.markers or any(marker in markers for marker in combination.markers)
            for model in combination.models
            for prompt in combination.prompts
        )
        return [(model, prompt, sample) for model, prompt in pairs for sample in range(self.repeat)]

    def sample(self, scenarios: Sequence[Scenario]) -> list[Scenario]:
        """`limit` cases from each section, taken from its subjects in turn.

        Cases are ranked by a hash of their id, so the sample survives a reordered file and a larger
        limit keeps the cases that are already paid for.
        """
        if self.limit is None:
            return list(scenarios)
        sections: dict[str, dict[str, list[Scenario]]] = defaultdict(lambda: defaultdict(list))
        for scenario in scenarios:
            sections[scenario.section][scenario.subject].append(scenario)
        chosen: set[Scenario] = set()
        for subjects in sections.values():
            places = {
                scenario: (turn, self._rank(subject))
                for subject, members in subjects.items()
                for turn, scenario in enumerate(sorted(members, key=lambda member: self._rank(member.id)))
            }
            chosen.update(sorted(places, key=places.__getitem__)[: self.limit])
        return [scenario for scenario in scenarios if scenario in chosen]

    def _rank(self, name: str) -> bytes:
        return hashlib.sha256(f"{self.seed}:{name}".encode(errors="replace")).digest()

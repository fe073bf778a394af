"""Turns one eval function into its tasks: scenarios × criteria × models × prompts × samples."""

import hashlib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

from harness._config.prompts import Prompt
from harness._core.errors import UsageError
from harness._core.scenario import Options, Scenario
from harness._core.spill import gathered
from harness._core.text import suggest
from harness._session.selection import RunPart, Selection
from harness._session.task import NO_TURN, Clean, Criterion, Scripts, Source, Task
from harness._targets.no_skill import RESPONDERS

_UNSAFE = re.compile(r"[^A-Za-z0-9_.+/-]")
_NO_PROMPT = Prompt("baseline", "", "")
_NO_SCENARIO = Scenario("none", NO_TURN)


class _Loaded(NamedTuple):
    scenarios: Collection[Scenario]
    shared_ids: Collection[str] = ()  # that several sections use

    def key(self, scenario: Scenario) -> str:
        """As `Result.case_key`."""
        return (
            f"{scenario.section}/{scenario.id}" if scenario.section and scenario.id in self.shared_ids else ""
        )


class Expander:
    def __init__(
        self,
        selection: Selection,
        anonymizer: Callable[[Options], Clean | None],
        *,
        floor: bool = False,
        bulk: bool = False,
    ) -> None:
        self.floor, self.bulk = floor, bulk
        self.selection, self._anonymizer = selection, anonymizer
        self.known_cases: set[str] = set()
        self.idle: set[str] = set()  # the project's suites that no model takes
        self.partial: set[str] = set()  # suites of which some evals were not loaded
        self.loaded: dict[tuple[int, int], _Loaded | UsageError] = {}
        self._scripts: dict[int, Scripts] = {}
        self.expanded: list[tuple[Criterion, Options]] = []
        self._with_prompt: WeakKeyDictionary[Scenario, dict[str, Scenario]] = WeakKeyDictionary()

    def tasks(self, criterion: Criterion) -> Iterator[Task]:
        parts = [one for one in self.selection.parts if one.covers(criterion.markers, criterion.package)]
        judge = next((one.judge for one in self.selection.parts if one.judge), self.selection.judge)
        typed = RunPart((), (), self.selection.options, judge=judge)  # for tests that score no model
        if criterion.only_judges:
            (scenario,) = self._load(criterion.sources[0], typed.options).scenarios
            yield Task(criterion, scenario, typed, self._scripts_for(typed.options))
            return
        if not any(one.models for one in parts):
            self.idle.add(criterion.suite)
            self.partial.add(criterion.suite)
        owners: dict[tuple[object, ...], RunPart] = {}
        try:
            for part in parts or ([typed] if self.selection.floor_alone else []):
                self.expanded.append((criterion, part.options))
                for task in self._tasks(criterion, part):
                    # Where two parts of a default run overlap, the first one asks.
                    if (
                        len(parts) < 2
                        or owners.setdefault((task.model, task.prompt.name, task.sample, task.unit), part)
                        is part
                    ):
                        yield task
            if criterion.examples and all(one.answered is None for one in parts):
                yield from self._examples(criterion, typed)
        except UsageError as error:
            self.partial.add(criterion.suite)
            yield Task(criterion, _NO_SCENARIO, typed, self._scripts_for(typed.options), broken=error)

    def _tasks(self, criterion: Criterion, part: RunPart) -> Iterator[Task]:
        scripts = self._scripts_for(part.options)
        versus = criterion.judged.versus if criterion.judged else ""
        floor = (
            [(name, _NO_PROMPT, 0) for name in RESPONDERS]
            if self.floor and not (criterion.judged and not criterion.second_opinion)
            else []
        )
        for scenario, key in (one for source in criterion.sources for one in self._sample(source, part)):
            for name in _names(criterion, scenario):
                entry = name if "criterion" in criterion.fixtures else None
                for model, prompt, sample in (*part.entries(scenario), *floor):
                    task = Task(criterion, scenario, part, scripts, model, prompt, sample, name, entry, key)
                    for one in self._variants(task) if scenario.prompts and not task.is_floor else [task]:
                        one.versus = self._versus(one, task, versus) if versus else None
                        if not versus or one.versus:
                            yield one

    def _variants(self, task: Task) -> list[Task]:
        """One for each of the scenario's own prompts. Beside a --prompt, it is named for both."""
        if task.part.answered is not None:
            return [task]
        found, variants = [], self._with_prompt.setdefault(task.scenario, {})
        for name in task.scenario.prompts:
            if name not in variants:
                variants[name] = task.scenario.with_prompt(name)
            label = name if task.prompt.name == "baseline" else f"{name}+{task.prompt.name}"
            found.append(replace(task, scenario=variants[name], prompt=replace(task.prompt, name=label)))
        return found

    def _versus(self, task: Task, plain: Task, name: str) -> Task | None:
        """The task whose reply this one is compared with. None for that task itself."""
        part = task.part
        others = {one.name: replace(task, prompt=one) for one in (_NO_PROMPT, *part.prompts)}
        others |= {model: replace(task, model=model) for model in (*part.models, *part.others)}
        if part.answered is None:
            others |= dict(zip(plain.scenario.prompts, self._variants(plain), strict=True))
        if name not in others:
            hint = suggest(name, others)
            raise UsageError(
                f"versus: {name!r} is no model or prompt of this run; "
                f"add it with --model or --prompt, or {hint}"
            )
        other = others[name]
        return None if (other.model, other.prompt.name) == (task.model, task.prompt.name) else other

    def _examples(self, criterion: Criterion, typed: RunPart) -> Iterator[Task]:
        """They are checked against the first case that the criterion applies to."""
        scenarios = (
            one for source in criterion.sources for one in self._load(source, typed.options).scenarios
        )
        first = next((one for one in scenarios if _names(criterion, one)), _NO_SCENARIO)
        entry = next(iter(first.criteria), None) if "criterion" in criterion.fixtures else None
        seen: Counter[str] = Counter()
        for example in criterion.examples:
            label = f"example-{_safe(example.lang)}-{'met' if example.met else 'missed'}"
            seen[label] += 1
            name = f"{label}-{seen[label]}"
            yield Task(
                criterion,
                first,
                typed,
                self._scripts_for(typed.options),
                name=name,
                entry=entry,
                example=example,
            )

    def inventory(self) -> Iterator[tuple[str, str, tuple[str, ...], tuple[str, ...], list[str]]]:
        """As `Inventory.groups`."""
        for criterion, options in self.expanded:
            clean, cases = self._scripts_for(options).clean, defaultdict(list)
            with suppress(UsageError):
                for loaded in (self._load(source, options) for source in criterion.sources):
                    for one in loaded.scenarios:
                        cases[_names(criterion, one), tuple(one.prompts)].append(
                            clean(loaded.key(one) or one.id)
                        )
            yield from ((criterion.suite, options.lang, *names, ids) for names, ids in cases.items())

    def _scripts_for(self, options: Options) -> Scripts:
        return self._scripts.setdefault(id(options), Scripts(options, self._anonymizer))

    def _sample(self, source: Source, part: RunPart) -> Iterator[tuple[Scenario, str]]:
        """Each selected scenario, with its key."""
        loaded = self._load(source, part.options)
        scenarios = loaded.scenarios
        if (answered := part.answered) is not None:
            self.known_cases.update(scenario.id for scenario in scenarios)
            scenarios = self._collected(scenario for scenario in scenarios if scenario.id in answered)
            if shared := next(filter(loaded.key, scenarios), None):
                raise UsageError(
                    f"--responses: several data sets have the case {shared.id!r}; score one at a time"
                )
        return ((one, loaded.key(one)) for one in part.sample(scenarios))

    def _load(self, source: Source, options: Options) -> _Loaded:
        if isinstance(source, Scenario):
            return _Loaded([source])
        if (key := (id(source), id(options))) not in self.loaded:
            try:
                self.loaded[key] = self._read(source, options)
            except UsageError as error:
                self.loaded[key] = error
        if isinstance(loaded := self.loaded[key], UsageError):
            raise loaded
        return loaded

    def _read(self, source: Source, options: Options) -> _Loaded:
        assert not isinstance(source, Scenario)
        uses: Counter[str] = Counter()

        def counted(scenario: Scenario) -> Scenario:
            if not isinstance(scenario, Scenario):
                raise UsageError(
                    f"{getattr(source, '__name__', 'a list')} in @ask must give only Scenario objects"
                )
            uses[scenario.id] += 1
            return scenario

        scenarios = self._collected(map(counted, source(options) if callable(source) else source))
        return _Loaded(scenarios, {name for name, count in uses.items() if count > 1})

    def _collected(self, scenarios: Iterable[Scenario]) -> Collection[Scenario]:
        """Without --bulk, tests may share a scenario's data, and pytest holds every scenario anyway."""
        return gathered(scenarios) if self.bulk else list(scenarios)


def _names(criterion: Criterion, scenario: Scenario) -> tuple[str, ...]:
    """What the function scores of this scenario."""
    if criterion.applies and not criterion.applies(scenario):
        return ()
    return tuple(scenario.criteria) if "criterion" in criterion.fixtures else (criterion.name,)


def test_id(task: Task) -> str:
    if not task.model:
        return task.name or ("unavailable" if task.broken else "judged")
    parts = [task.model, task.prompt.name, task.scripts.clean(task.case_key or task.scenario.id)]
    parts += [task.entry] if task.entry else []
    parts += [lang] if (lang := task.part.options.lang) != "en" else []
    parts += [f"s{task.sample + 1}"] if task.part.repeat > 1 or task.sample else []
    return "-".join(map(_safe, parts))


def _safe(part: str) -> str:
    """Test ids reach shells, JUnit XML and pytest-html unescaped, so they keep to a plain alphabet."""
    if len(part) <= 80 and not _UNSAFE.search(part):
        return part
    plain = "".join(
        char for char in unicodedata.normalize("NFKD", part[:80]) if not unicodedata.combining(char)
    )
    plain = _UNSAFE.sub("_", plain)
    if plain == re.sub("[: ]", "_", part):
        return plain
    return f"{plain}.{hashlib.sha256(part.encode(errors='replace')).hexdigest()[:6]}"

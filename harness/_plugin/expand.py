"""Turns one eval function into its tasks: scenarios × criteria × models × prompts × samples."""

import hashlib
import inspect
import re
import unicodedata
import warnings
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import pytest

from harness._authoring.marks import ASK, EXAMPLES, JUDGE, Source
from harness._config.suites import SuitePackage
from harness._core.errors import UsageError
from harness._core.scenario import Options, Scenario
from harness._plugin.task import Criterion, Scripts, Task
from harness._runner.selection import Combination, Selection

NO_TURN = "-"  # of a scenario that only names a case
_UNSAFE = re.compile(r"[^A-Za-z0-9_.+/-]")
_NO_SCENARIO = Scenario("none", NO_TURN)


class Expander:
    def __init__(self, selection: Selection) -> None:
        self.selection = selection
        self.known_cases: set[str] = set()
        self.idle: set[str] = set()  # the project's suites that no model takes
        self.partial: set[str] = set()  # suites of which some evals were not loaded
        self._loaded: dict[tuple[int, int], list[Scenario] | UsageError] = {}
        self._scripts: dict[int, Scripts] = {}
        self.expanded: list[tuple[Criterion, Options]] = []
        self._keys: dict[Scenario, str] = {}

    def tasks(self, criterion: Criterion) -> Iterator[tuple[Task, str]]:
        """Each task with its test id."""
        combinations = [
            one for one in self.selection.combinations if one.covers(criterion.markers, criterion.package)
        ]
        if not any(one.models for one in combinations):
            self.idle.add(criterion.suite)
            self.partial.add(criterion.suite)
        owners: dict[tuple[object, ...], Combination] = {}
        typed = Combination((), (), self.selection.options)
        try:
            for combination in combinations:
                self.expanded.append((criterion, combination.options))
                for task in self._tasks(criterion, combination):
                    # Where two parts of a default run overlap, the first one asks.
                    place = (
                        task.model,
                        task.prompt.name,
                        task.sample,
                        task.case_key or task.scenario.id,
                        combination.options.lang,
                    )
                    if len(combinations) == 1 or owners.setdefault(place, combination) is combination:
                        yield task, test_id(task)
            if criterion.examples and all(one.answered is None for one in combinations):
                yield from self._examples(criterion, typed)
        except UsageError as error:
            self.partial.add(criterion.suite)
            yield (
                Task(criterion, _NO_SCENARIO, typed, self._scripts_for(typed.options), broken=error),
                "unavailable",
            )

    def _tasks(self, criterion: Criterion, combination: Combination) -> Iterator[Task]:
        scripts, by_entry = self._scripts_for(combination.options), "criterion" in criterion.fixtures
        for scenario in (one for source in criterion.sources for one in self._sample(source, combination)):
            key, entries = self._keys.get(scenario, ""), combination.entries(scenario)
            for entry in scenario.criteria if by_entry else (None,):
                for model, prompt, sample in entries:
                    yield Task(
                        criterion,
                        scenario,
                        combination,
                        scripts,
                        model,
                        prompt,
                        sample,
                        entry or criterion.name,
                        entry,
                        key,
                    )

    def _examples(self, criterion: Criterion, typed: Combination) -> Iterator[tuple[Task, str]]:
        scenarios = (one for source in criterion.sources for one in self._load(source, typed.options))
        first, scripts = next(scenarios, _NO_SCENARIO), self._scripts_for(typed.options)
        seen: Counter[str] = Counter()
        for example in criterion.examples:
            label = f"example-{_safe(example.lang)}-{'met' if example.met else 'missed'}"
            seen[label] += 1
            yield Task(criterion, first, typed, scripts, example=example), f"{label}-{seen[label]}"

    def inventory(self) -> Iterator[tuple[str, str, tuple[str, ...], list[str]]]:
        for criterion, options in self.expanded:
            clean, cases = self._scripts_for(options).clean, defaultdict(list)
            with suppress(UsageError):
                for one in (one for source in criterion.sources for one in self._load(source, options)):
                    names = tuple(one.criteria) if "criterion" in criterion.fixtures else (criterion.name,)
                    cases[names].append(clean(self._keys.get(one, one.id)))
            yield from ((criterion.suite, options.lang, names, ids) for names, ids in cases.items())

    def _scripts_for(self, options: Options) -> Scripts:
        return self._scripts.setdefault(id(options), Scripts(options))

    def _sample(self, source: Source, combination: Combination) -> list[Scenario]:
        scenarios = self._load(source, combination.options)
        if (answered := combination.answered) is not None:
            self.known_cases.update(scenario.id for scenario in scenarios)
            scenarios = [scenario for scenario in scenarios if scenario.id in answered]
            if shared := next((one for one in scenarios if one in self._keys), None):
                raise UsageError(
                    f"--responses: several data sets have the case {shared.id!r}; score one at a time"
                )
        return combination.sample(scenarios)

    def _load(self, source: Source, options: Options) -> list[Scenario]:
        if isinstance(source, Scenario):
            return [source]
        if (key := (id(source), id(options))) not in self._loaded:
            try:
                self._loaded[key] = self._read(source, options)
            except UsageError as error:
                self._loaded[key] = error
        if isinstance(loaded := self._loaded[key], UsageError):
            raise loaded
        return loaded

    def _read(self, source: Source, options: Options) -> list[Scenario]:
        assert not isinstance(source, Scenario)
        scenarios = list(source(options) if callable(source) else source)
        if not all(isinstance(scenario, Scenario) for scenario in scenarios):
            raise UsageError(
                f"{getattr(source, '__name__', 'a list')} in @ask must give only Scenario objects"
            )
        uses = Counter(scenario.id for scenario in scenarios)
        self._keys |= {
            one: f"{one.section}/{one.id}" for one in scenarios if uses[one.id] > 1 and one.section
        }
        return scenarios


def test_id(task: Task) -> str:
    parts = [task.model, task.prompt.name, task.scripts.clean(task.case_key or task.scenario.id)]
    parts += [task.entry] if task.entry else []
    parts += [lang] if (lang := task.combination.options.lang) != "en" else []
    parts += [f"s{task.sample + 1}"] if task.combination.repeat > 1 or task.sample else []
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


def criterion_of(
    metafunc: pytest.Metafunc,
    fixtures: Sequence[str],
    suites: Collection[str],
    package: SuitePackage | None,
    supplied: Sequence[str],
) -> Criterion:
    node = metafunc.definition
    if inspect.iscoroutinefunction(metafunc.function):
        raise UsageError(f"{node.nodeid}: a criterion cannot be async; drop the `async`")
    asked, marks = node.get_closest_marker(ASK), [mark.name for mark in node.iter_markers()]
    name = node.name.removeprefix("test").lstrip("_")
    unmarked = package.suite.name if package else node.path.stem.removeprefix("test_")
    suite = (asked and asked.kwargs["suite"]) or next((mark for mark in marks if mark in suites), unmarked)
    # A test that only talks through `client` is a case of its own.
    own_case = ".".join(filter(None, (metafunc.cls and metafunc.cls.__name__, name)))
    examples = [example for mark in node.iter_markers(EXAMPLES) for example in mark.kwargs["examples"]]
    if examples and not {"verdict", "criterion"}.isdisjoint(fixtures):
        warnings.warn(
            f"{node.nodeid}: examples cannot test this criterion, so they are not run", stacklevel=1
        )
        examples = []
    criterion = Criterion(
        name,
        description=" ".join((inspect.getdoc(metafunc.function) or "").split()),
        suite=suite,
        markers=frozenset((*marks, suite)),
        package=package.suite.name if package else "",
        version=package.suite.version if package else 1,
        check=getattr(metafunc.function, "llm_check", ""),
        sources=asked.kwargs["sources"] if asked else (Scenario(own_case, NO_TURN),),
        fixtures=fixtures,
        supplied=supplied,
        examples=() if package and not package.in_project else examples,
        needs_reply=bool(asked) and not {"reply", "replies", "verdict"}.isdisjoint(fixtures),
    )
    judged = node.get_closest_marker(JUDGE)
    rubric = judged and (judged.kwargs["rubric"] or criterion.description)
    if (judged or "verdict" in fixtures) and not (rubric and asked):
        raise UsageError(f'{node.nodeid}: a judged test needs @ask(...) and @judge("what a good reply does")')
    if judged is None:
        return criterion
    second_opinion = judged.kwargs["second_opinion"]
    if not second_opinion and "verdict" not in fixtures:
        raise UsageError(
            f"{node.nodeid}: @judge has no effect; take the `verdict` fixture and assert verdict.met"
        )
    description = criterion.description or str(rubric)
    return replace(
        criterion, description=description, needs_reply=True, rubric=rubric, second_opinion=second_opinion
    )

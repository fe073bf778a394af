"""Turns one marked test function into its tasks: scenarios × criteria × models × prompts × samples."""

import hashlib
import inspect
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

import pytest

from harness._authoring.marks import ASK, EXAMPLES, JUDGE, Source
from harness._config.prompts import Prompt
from harness._core.errors import UsageError
from harness._core.scenario import Scenario, text_of
from harness._core.text import encodable
from harness._core.types import SUITES, Message
from harness._plugin.task import Criterion, Script, Task
from harness._runner.selection import Selection

_UNSAFE = re.compile(r"[^A-Za-z0-9_.+/-]")
_NO_SCENARIO = Scenario("none", "-")


class Expander:
    def __init__(self, selection: Selection) -> None:
        self.selection = selection
        self.known_cases: set[str] = set()
        self.idle: set[str] = set()
        self._sources: dict[int, list[Scenario] | UsageError] = {}
        self._scripts: dict[Scenario, Script] = {}
        self._keys: dict[Scenario, str] = {}
        self._first: dict[int, Scenario] = {}

    def tasks(self, metafunc: pytest.Metafunc) -> Iterator[tuple[Task, str]]:
        """Each task with its test id."""
        node = metafunc.definition
        mark = node.get_closest_marker(ASK)
        criterion = _criterion(metafunc, mark)
        # A test that only talks through `client` is a case of its own.
        sources = mark.kwargs["sources"] if mark else (Scenario(_own_case(metafunc), "-"),)
        try:
            scenarios = [scenario for source in sources for scenario in self._load(source)]
        except UsageError as error:
            yield Task(criterion, _NO_SCENARIO, broken=error), "unavailable"
            return
        entries = self.selection.entries({mark.name for mark in node.iter_markers()})
        if not entries and self.selection.answered is None:
            self.idle.add(criterion.suite)
        by_entry = "criterion" in metafunc.fixturenames
        for scenario in scenarios:
            key = self._keys.get(scenario, "")
            for entry in scenario.criteria if by_entry else (None,):
                for model, prompt, sample in entries or self._answered(scenario):
                    task = Task(
                        criterion, scenario, model, prompt, sample, entry or criterion.name, entry, key
                    )
                    yield task, self.test_id(task)
        if self.selection.answered is None and "verdict" not in metafunc.fixturenames and not by_entry:
            first = next((self._first[id(one)] for one in sources if id(one) in self._first), _NO_SCENARIO)
            yield from _examples(node, criterion, first)

    def script(self, scenario: Scenario) -> Script:
        if scenario not in self._scripts:
            lang = self.selection.options.lang
            turns = [self.clean(text_of(turn, lang)) for turn in (scenario.system, *scenario.turns)]
            history = [
                Message(role, self.clean(text))
                for pair in scenario.history
                for role, text in zip(("user", "assistant"), pair, strict=True)
            ]
            self._scripts[scenario] = Script(
                self.clean(scenario.id), turns[0], tuple(history), tuple(turns[1:])
            )
        return self._scripts[scenario]

    @cached_property
    def clean(self) -> Callable[[str], str]:
        """What every text passes through before it is sent, recorded or reported."""
        if self.selection.options.vault is None:
            return encodable
        from harness._datasets.notes import anonymizer

        anonymize = anonymizer(self.selection.options)
        return lambda text: encodable(anonymize(text))

    def _load(self, source: Source) -> list[Scenario]:
        if isinstance(source, Scenario):
            self.known_cases.add(source.id)
            self._first[id(source)] = source
            return [source]
        if id(source) not in self._sources:
            try:
                self._sources[id(source)] = self._sample(source)
            except UsageError as error:
                self._sources[id(source)] = error
        loaded = self._sources[id(source)]
        if isinstance(loaded, UsageError):
            raise loaded
        return loaded

    def _sample(self, source: Source) -> list[Scenario]:
        assert not isinstance(source, Scenario)
        scenarios = list(source(self.selection.options) if callable(source) else source)
        if not all(isinstance(scenario, Scenario) for scenario in scenarios):
            raise UsageError(
                f"{getattr(source, '__name__', 'a list')} in @ask must give only Scenario objects"
            )
        uses = Counter(scenario.id for scenario in scenarios)
        self.known_cases.update(uses)
        self._keys |= {
            one: f"{one.section}/{one.id}" for one in scenarios if uses[one.id] > 1 and one.section
        }
        if scenarios:
            self._first[id(source)] = scenarios[0]
        if self.selection.answered is not None:
            scenarios = [scenario for scenario in scenarios if scenario.id in self.selection.answered]
            if shared := next((one for one in scenarios if one in self._keys), None):
                raise UsageError(
                    f"--responses: several data sets have the case {shared.id!r}; score one at a time"
                )
        return self.selection.sample(scenarios)

    def _answered(self, scenario: Scenario) -> list[tuple[str, Prompt, int]]:
        answered = (self.selection.answered or {}).get(scenario.id, ())
        return [(model, Prompt(prompt, "", ""), sample) for model, prompt, sample in answered]

    def test_id(self, task: Task) -> str:
        parts = [task.model, task.prompt.name, self.clean(task.case_key or task.scenario.id)]
        parts += [task.entry] if task.entry else []
        parts += [lang] if (lang := self.selection.options.lang) != "en" else []
        parts += [f"s{task.sample + 1}"] if self.selection.repeat > 1 or task.sample else []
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


def _own_case(metafunc: pytest.Metafunc) -> str:
    return ".".join(filter(None, (metafunc.cls and metafunc.cls.__name__, _name(metafunc))))


def _name(metafunc: pytest.Metafunc) -> str:
    return metafunc.definition.name.removeprefix("test").lstrip("_")


def _criterion(metafunc: pytest.Metafunc, asked: pytest.Mark | None) -> Criterion:
    node, fixtures = metafunc.definition, metafunc.fixturenames
    if inspect.iscoroutinefunction(metafunc.function):
        raise UsageError(f"{node.nodeid}: a criterion cannot be async; drop the `async`")
    marked = next((mark.name for mark in node.iter_markers() if mark.name in SUITES), None)
    criterion = Criterion(
        _name(metafunc),
        description=" ".join((inspect.getdoc(metafunc.function) or "").split()),
        suite=(asked and asked.kwargs["suite"]) or marked or node.path.stem.removeprefix("test_"),
        needs_reply=bool(asked) and not {"reply", "replies", "verdict"}.isdisjoint(fixtures),
        uses_client="client" in fixtures,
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


def _examples(node: pytest.Item, criterion: Criterion, scenario: Scenario) -> Iterator[tuple[Task, str]]:
    seen: Counter[str] = Counter()
    for mark in node.iter_markers(EXAMPLES):
        for example in mark.kwargs["examples"]:
            label = f"example-{_safe(example.lang)}-{'met' if example.met else 'missed'}"
            seen[label] += 1
            yield Task(criterion, scenario, example=example), f"{label}-{seen[label]}"

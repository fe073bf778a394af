"""Turns the settings into what a run asks and whom it may pay: the named models, or else the default run."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from harness._config.default_run import Listed, demo_run, listed_run
from harness._config.project import bundle
from harness._config.prompts import Prompt, load_prompts
from harness._config.settings import Settings
from harness._core.errors import UsageError
from harness._core.flag import spelled
from harness._core.scenario import Options
from harness._core.types import Model
from harness._models.catalogue import Catalogue, load_catalogue
from harness._runner.recordings import model_folder
from harness._runner.responses import Responses, load_responses
from harness._runner.selection import Combination, Selection

_USUAL = ("--prompt=baseline", "--lang=en", "--repeat=1")
_EXCLUSIVE = (("replay", "refresh"), ("responses", "repeat"), ("responses", "prompt"))


@dataclass
class Spending:
    """Whom the broker may ask, and within what bounds."""

    settings: Settings
    picks: Sequence[str] = ()  # the words that chose the tests, such as -m and its value
    models: dict[str, Model] = field(default_factory=dict)
    live: set[str] = field(default_factory=set)  # the others only replay
    responses: dict[str, Responses] = field(default_factory=dict)  # by model
    asked_with: dict[str, Settings] = field(default_factory=dict)  # by model

    def key(self, model: Model) -> str | None:
        return self.settings.project.environ.get(model.provider.key_variable or "", "").strip() or None

    def recording_command(self, model: str) -> list[str]:
        settings = self.asked_with.get(model, self.settings)
        names = [name for name in (*settings.named("What is asked"), "recordings") if name != "model"]
        words = [word for word in settings.arguments(names, shown=True) if word not in _USUAL]
        return ["pytest", f"--model={model}", *self.picks, *words]


def catalogue_of(settings: Settings) -> Catalogue:
    """The project's own models and apps, over the shipped models."""
    shipped = bundle() / "fixtures" / "models.yaml"
    own = [settings.catalogue] if settings.catalogue.exists() and settings.catalogue != shipped else []
    return load_catalogue(shipped, *own)


class ModelSelection:
    """`with_baseline` gives what the project's baselines were made with."""

    def __init__(self, spending: Spending, with_baseline: Callable[[], Sequence[Listed]] = tuple) -> None:
        self.spending = spending
        self.settings = spending.settings
        self.with_baseline = with_baseline
        self._notes: list[str] = []
        self._options: dict[str, Options] = {}

    @cached_property
    def catalogue(self) -> Catalogue:
        return catalogue_of(self.settings)

    def select(self) -> Selection:
        settings = self.settings
        for name in settings.pytest_flags:
            settings.get(name)  # a bad value is refused even where nothing would use it
        for first, second in _EXCLUSIVE:
            if first in settings.flags and second in settings.flags:
                raise UsageError(f"{spelled(first)} and {spelled(second)} exclude each other; drop one")
        if settings.limits and 0 < (floor := settings.min_score or 0) <= 1:
            self._notes.append(
                f"--min-score {floor:g} means {floor:g}%; for {floor:.0%}, write {floor * 100:g}"
            )
        if "level" in settings.flags and not settings.generate:
            raise UsageError("--level is the difficulty of generated cases; add --generate N")
        names = [name for name in settings.model if name.casefold() != "all"]
        if settings.responses:
            combinations = [self._combination(settings, names if "model" in settings.flags else ())]
        elif not settings.model:
            combinations = self._only_default_run()
        elif len(names) == len(settings.model):
            combinations = [self._combination(settings, names, live=True)]
        else:
            combinations = self._all(names)
        models = tuple(dict.fromkeys(model for one in combinations for model in one.models))
        prompts = tuple(dict.fromkeys(prompt.name for one in combinations for prompt in one.prompts))
        typed = self._options_of(settings)
        named = {id(one): replace(one, models=models, prompts=prompts) for one in self._options.values()}
        return Selection(
            tuple(replace(one, options=named[id(one.options)]) for one in combinations),
            named[id(typed)],
            settings.shard,
        )

    def add_supporting_model(self, name: str, settings: Settings, *, live: bool) -> None:
        """A judge or proposer. It follows --base-url unless it is written as PROVIDER:ID."""
        if ":" in name.partition("/")[0]:
            with suppress(UsageError):
                self._add(name, None, live=live)
        self._add(name, settings.base_url, live=live)

    def _add(self, name: str, base_url: str | None, *, live: bool) -> None:
        if name not in self.spending.models:
            environ = self.settings.project.environ
            self.spending.models[name] = self.catalogue.resolve(name, base_url=base_url, environ=environ)
        if live and not self.settings.replay:
            self.spending.live.add(name)

    def _combination(self, settings: Settings, names: Sequence[str], *, live: bool = False) -> Combination:
        options = self._options_of(settings)
        found = Combination(
            tuple(names), (), options, settings.limit, settings.seed, settings.repeat, settings.judge or None
        )
        if settings.responses:
            found = self._answered(found, settings.responses, limited="limit" in settings.flags)
        else:
            found = replace(found, prompts=self._prompts(settings))
            for name in names:
                # In the default run, a typed --base-url is the judge's.
                typed = not live and "base_url" in self.settings.flags
                self._add(name, None if typed else settings.base_url, live=live)
                self.spending.asked_with.setdefault(name, settings)
        if found.judge:
            # A judge that only pyproject.toml or a baseline names must not make a bare `pytest` spend.
            self.add_supporting_model(found.judge, settings, live=live or "judge" in self.settings.flags)
        return found

    def _answered(self, found: Combination, path: Path, *, limited: bool) -> Combination:
        responses = load_responses(path, found.models)
        answered: dict[str, list[tuple[str, str, int]]] = {}
        for model, prompt, case, sample in sorted(responses.replies):
            answered.setdefault(case, []).append((model, prompt, sample))
        models, prompts = (tuple(dict.fromkeys(str(key[at]) for key in responses.replies)) for at in (0, 1))
        self.spending.responses |= dict.fromkeys(models, responses)
        return replace(
            found,
            models=models,
            prompts=tuple(Prompt(name, "", "") for name in prompts),
            answered=answered,
            limit=found.limit
            if limited
            else None,  # a standing NUM_QUESTIONS must not cut the file unnoticed
        )

    def _options_of(self, settings: Settings) -> Options:
        """Combinations with equal options share one object, so that their cases are loaded once."""
        values = {flag.option or name: settings.get(name) for name, flag in settings.suite_flags.items()}
        if settings.generate:
            values |= {name: settings.get(name) for name in ("generate", "level", "seed")}
        options = Options(settings.lang, notes=self._notes, grades=settings.grades, **values)
        return self._options.setdefault(repr((options.lang, options.flags)), options)

    def _prompts(self, settings: Settings) -> tuple[Prompt, ...]:
        strategies = settings.project.fixture("prompts/strategies.yaml")
        return tuple(load_prompts(settings.prompt, settings.lang, strategies))

    def _all(self, names: list[str]) -> list[Combination]:
        """The catalogue's models that can be asked, and the default run for those that cannot."""
        settings = self.settings
        aliases = [model.name for model in self.catalogue.id_entries]  # the project's own, if it has any
        if settings.base_url or settings.estimate:
            return [self._combination(settings, list(dict.fromkeys([*names, *aliases])), live=True)]
        environ = settings.project.environ
        models = [self.catalogue.resolve(name, base_url=None, environ=environ) for name in aliases]
        replayed = {name for one in self._listed for name in one.models}
        names += [one.name for one in models if self._usable(one, replayed) and one.name not in names]
        if absent := [model for model in models if model.name not in names and model.name not in replayed]:
            needs = sorted({one.provider.key_variable or one.provider.url_variable or "" for one in absent})
            why = "no recordings" if settings.replay else f"no {' or '.join(needs)} is set"
            self._notes.append(f"--model all leaves out {', '.join(one.name for one in absent)}: {why}")
        return [
            self._combination(settings, names, live=True),
            *self._default_run(self._prompts(settings), names),
        ]

    def _usable(self, model: Model, replayed: Collection[str]) -> bool:
        if self.settings.replay:
            return model.name not in replayed and model_folder(self.settings.recordings, model).is_dir()
        provider = model.provider
        return bool(provider.base_url and (not provider.key_required or self.spending.key(model)))

    @cached_property
    def _listed(self) -> Sequence[Listed]:
        if self.settings.from_baselines:
            return self.with_baseline()
        return listed_run(self.settings.project) or self.with_baseline() or demo_run(self.settings)

    def _only_default_run(self) -> list[Combination]:
        settings = self.settings
        for name in ("refresh", "base_url"):
            if settings.get(name) and not settings.judge:
                raise UsageError(f"{spelled(name)} needs a model to ask; add --model NAME")
        asked = self._prompts(settings) if settings.prompt else None
        combinations = self._default_run(asked)
        listed = {prompt for combination in combinations for prompt in combination.prompts}
        for prompt in asked or ():
            if prompt not in listed and "all" not in settings.prompt:
                raise UsageError(f"the default run has no recordings with {prompt.name!r}; add --model NAME")
        return combinations

    def _default_run(
        self, only: Collection[Prompt] | None, without: Collection[str] = ()
    ) -> list[Combination]:
        combinations = []
        for listed in self._listed:
            lang = listed.flags["lang"]
            if lang != self.settings.lang and (
                "lang" in self.settings.flags or not listed.source.endswith(".ambr")
            ):
                continue
            settings = self.settings.over(listed.flags)
            found = self._combination(settings, [name for name in listed.models if name not in without])
            prompts = tuple(prompt for prompt in found.prompts if only is None or prompt in only)
            combinations.append(
                replace(
                    found,
                    prompts=prompts,
                    markers=listed.suites,
                    packages=listed.packages,
                    listed_in=listed.source,
                )
            )
        return combinations

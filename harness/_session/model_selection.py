"""Turns the settings into what a run asks and whom it may pay: the named models, or else the default run."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from harness._broker.access import api_key
from harness._broker.recordings import model_folder
from harness._config.default_run import DefaultRunEntry, demo_run, listed_run
from harness._config.prompts import Prompt, load_prompts
from harness._config.settings import Settings
from harness._core.errors import UsageError
from harness._core.flag import spelled
from harness._core.scenario import Options
from harness._core.text import suggest
from harness._core.types import Model
from harness._session.selection import RunPart, Selection
from harness._targets.responses import ResponsesTarget, load_responses
from harness._targets.roster import Roster
from harness._targets.target import Target, without_parameters, without_temperature

_EXCLUSIVE = (
    ("replay", "refresh"),
    ("replay", "record"),
    ("responses", "record"),
    ("batch", "stream"),
    ("responses", "repeat"),
    ("responses", "prompt"),
    ("responses", "app"),
    ("responses", "temperature"),
)


class ModelSelection:
    """`with_baseline` gives what the project's baselines were made with."""

    def __init__(
        self, roster: Roster, with_baseline: Callable[[], Sequence[DefaultRunEntry]] = tuple
    ) -> None:
        self.roster, self.broker, self.settings = roster, roster.broker, roster.settings
        self.with_baseline = with_baseline
        self._notes: list[str] = []
        self._options: dict[str, Options] = {}

    def select(self) -> Selection:
        settings = self.settings
        for name in settings.pytest_flags:
            settings.get(name)  # a bad value is refused even where nothing would use it
        for first, second in _EXCLUSIVE:
            if first in settings.flags and second in settings.flags:
                raise UsageError(f"{spelled(first)} and {spelled(second)} exclude each other; drop one")
        if 0 < (least := settings.min_score or 0) <= 1:
            self._notes.append(
                f"--min-score {least:g} means {least:g}%; for {least:.0%}, write {least * 100:g}"
            )
        if settings.until_settled and settings.shard:
            raise UsageError("--until-settled needs all its cases in one run; drop --shard")
        if "level" in settings.flags and not settings.generate:
            raise UsageError("--level is the difficulty of generated cases; add --generate N")
        names = [name for name in settings.model if name.casefold() != "all"]
        if settings.app and "model" not in settings.flags:  # a standing MODELS_OVERRIDE
            parts = [self._part(settings, (), live=True)]
        elif settings.app_model and not settings.app:
            raise UsageError("--app-model replaces an application's model; add --app MODULE:FUNCTION")
        elif settings.responses:
            parts = [self._part(settings, names if "model" in settings.flags else ())]
        elif not settings.model:
            parts = self._only_default_run()
        elif len(names) == len(settings.model):
            parts = [self._part(settings, names, live=True)]
        else:
            parts = self._all(names)
        if settings.judge:
            self.add_supporting_model(settings.judge, settings, live="judge" in settings.flags)
        if settings.batch and settings.until_settled:
            raise UsageError(
                "--batch sends every case at once, so --until-settled would save nothing; drop one"
            )
        for target in self.roster:
            if settings.batch and target.live:
                target.check_batch()
        models = tuple(dict.fromkeys(model for one in parts for model in one.models))
        prompts = tuple(dict.fromkeys(prompt.name for one in parts for prompt in one.prompts))
        typed = self._options_of(settings)
        named = {id(one): replace(one, models=models, prompts=prompts) for one in self._options.values()}
        return Selection(
            tuple(
                replace(
                    one,
                    options=named[id(one.options)],
                    apps=self.roster.apps,
                    functions=self.roster.functions,
                )
                for one in parts
            ),
            named[id(typed)],
            settings.shard,
            settings.judge,
            "floor" in settings.flags,
        )

    def add_supporting_model(self, name: str, settings: Settings, *, live: bool) -> None:
        """A judge, simulated user or proposer. It follows --base-url unless it is written as PROVIDER:ID."""
        if ":" in name.partition("/")[0]:
            with suppress(UsageError):
                self._add(name, None, live=live)
        self._add(name, settings.base_url, live=live)

    def _add(self, name: str, base_url: str | None, *, live: bool) -> None:
        target = self.roster.models.get(name) or self.roster.model(self._resolve(name, base_url))
        if live:
            self.roster.go_live(target)

    def _resolve(self, name: str, base_url: str | None) -> Model:
        return self.broker.catalogue.resolve(name, base_url=base_url, environ=self.settings.project.environ)

    def _entries(self, settings: Settings, names: Sequence[str], *, live: bool) -> list[str]:
        """Add the models at each temperature, and the applications with each of their models."""
        # In the default run, a typed --base-url is the judge's.
        base_url = None if not live and "base_url" in self.settings.flags else settings.base_url

        def models(names: Sequence[str]) -> Iterator[tuple[str, Model]]:
            for name in names:
                model = self._resolve(name, base_url)
                for one in settings.temperature or [model.temperature]:
                    yield (
                        f"{name}@t{one:g}" if len(settings.temperature) > 1 else name,
                        replace(model, temperature=one),
                    )

        targets: list[Target] = [
            self.roster.model(replace(model, name=name)) for name, model in models(names)
        ]
        for app in settings.app:
            inner = [self._app(f"{app}/{name}", app, model) for name, model in models(settings.app_model)]
            targets += inner or [self._app(app, app, None)]
            if settings.temperature and not inner:
                raise UsageError(
                    "an application sets its own temperature; add --app-model NAME, or drop --temperature"
                )
        for target in targets:
            self.roster.add(target, settings)
            if live:
                self.roster.go_live(target)
        return [target.name for target in targets]

    def _app(self, name: str, app: str, model: Model | None) -> Target:
        """The kind of target that `--app APP` stands for. `model` is from --app-model."""
        # Imported here, since a run of models starts sooner without them.
        from harness._targets.command_app import CommandApp
        from harness._targets.function_app import FixtureApp, FunctionApp
        from harness._targets.http_service import HttpService

        apps = self.broker.catalogue.apps
        if (entry := apps.get(app.casefold())) is not None:
            if "command" in map(str.casefold, entry):
                return CommandApp(name, self.broker, app, model, entry)
            if model:
                raise UsageError(f"the model calls of the HTTP app {app} are not seen; drop --app-model")
            return HttpService(name, self.broker, entry)
        if re.fullmatch(r"[^:]+:[\w.]+", app):
            return FunctionApp(name, self.broker, app, model)
        if app.isidentifier():  # collection tells whether there is such a fixture
            return FixtureApp(name, self.broker, app, model)
        hint = f", or {suggest(app, apps)}" if apps else ""
        raise UsageError(f"--app {app}: write MODULE:FUNCTION, as in bot.main:answer{hint}")

    def _part(self, settings: Settings, names: Sequence[str], *, live: bool = False) -> RunPart:
        options = self._options_of(settings)
        found = RunPart(
            tuple(names),
            (),
            options,
            settings.limit,
            settings.seed,
            settings.repeat,
            settings.judge or None,
            settings.user or settings.judge or None,
        )
        if settings.responses:
            found = self._answered(found, settings.responses, limited="limit" in settings.flags)
        else:
            found = replace(
                found,
                models=tuple(self._entries(settings, names, live=live)),
                prompts=self._prompts(settings),
            )
        for role in ("judge", "user"):
            # A model that only pyproject.toml or a baseline names must not make a bare `pytest` spend.
            if name := settings.get(role):
                self.add_supporting_model(name, settings, live=live or role in self.settings.flags)
        return found

    def _answered(self, found: RunPart, path: Path, *, limited: bool) -> RunPart:
        responses = load_responses(path, found.models)
        answered: dict[str, list[tuple[str, str, int]]] = {}
        for model, prompt, case, sample in sorted(responses.replies):
            answered.setdefault(case, []).append((model, prompt, sample))
        models, prompts = (tuple(dict.fromkeys(str(key[at]) for key in responses.replies)) for at in (0, 1))
        for model in models:
            self.roster.add(ResponsesTarget(model, self.broker, responses), self.settings)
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
        """RunParts with equal options share one object, so that their cases are loaded once."""
        flags = {name: settings.get(name) for name in settings.suite_flags}
        options = Options(settings.lang, grades=settings.grades, flags=flags, notes=self._notes)
        if settings.generate:
            options = replace(options, generate=settings.generate, level=settings.level, seed=settings.seed)
        return self._options.setdefault(repr(options), options)

    def _prompts(self, settings: Settings) -> tuple[Prompt, ...]:
        strategies = settings.project.fixture("prompts/strategies.yaml")
        return tuple(load_prompts(settings.prompt, settings.lang, strategies))

    def _all(self, names: list[str]) -> list[RunPart]:
        """The catalogue's models that can be asked, and the default run for those that cannot."""
        settings = self.settings
        catalogue = self.broker.catalogue  # its `id_entries` are the project's own, if it has any
        aliases = [one.name for one in catalogue.id_entries if one.name.casefold() not in catalogue.retired]
        if settings.base_url or settings.estimate:
            return [self._part(settings, list(dict.fromkeys([*names, *aliases])), live=True)]
        environ = settings.project.environ
        models = [self.broker.catalogue.resolve(name, base_url=None, environ=environ) for name in aliases]
        replayed = {name for one in self._listed for name in one.models}
        names += [one.name for one in models if self._usable(one, replayed) and one.name not in names]
        if absent := [model for model in models if model.name not in names and model.name not in replayed]:
            needs = sorted({one.provider.key_variable or one.provider.url_variable or "" for one in absent})
            why = "no recordings" if settings.replay else f"no {' or '.join(needs)} is set"
            self._notes.append(f"--model all leaves out {', '.join(one.name for one in absent)}: {why}")
        return [
            self._part(settings, names, live=True),
            *self._default_run(self._prompts(settings), names),
        ]

    def _usable(self, model: Model, replayed: Collection[str]) -> bool:
        if self.settings.replay:
            return model.name not in replayed and model_folder(self.settings.recordings, model).is_dir()
        provider = model.provider
        return bool(provider.base_url and (not provider.key_required or api_key(model, self.settings)))

    @cached_property
    def _listed(self) -> Sequence[DefaultRunEntry]:
        if self.settings.from_baselines:
            return self.with_baseline()
        return listed_run(self.settings.project) or self.with_baseline() or demo_run(self.settings)

    def _only_default_run(self) -> list[RunPart]:
        settings = self.settings
        for name in ("refresh", "base_url"):
            if settings.get(name) and not (settings.judge or settings.user or settings.record):
                raise UsageError(f"{spelled(name)} needs a model to ask; add --model NAME")
        asked = self._prompts(settings) if settings.prompt else None
        parts = self._default_run(asked)
        self.roster.is_default_run = any(one.origin != "demo" for one in parts)
        listed = {prompt for part in parts for prompt in part.prompts}
        for prompt in asked or ():
            if prompt not in listed and "all" not in settings.prompt:
                raise UsageError(f"the default run has no recordings with {prompt.name!r}; add --model NAME")
        return parts

    def _default_run(self, only: Collection[Prompt] | None, without: Collection[str] = ()) -> list[RunPart]:
        parts = []
        for listed in self._listed:
            lang = listed.flags["lang"]
            if lang != self.settings.lang and ("lang" in self.settings.flags or listed.origin != "baseline"):
                continue
            settings = self.settings.over(listed.flags)
            apps = tuple(settings.app)
            names = [
                without_temperature(name)
                for name in listed.models
                if name not in without and not name.startswith(apps)
            ]
            found = self._part(
                settings,
                list(dict.fromkeys([*names, *listed.flags.get("versus", ())])),
                live=self.settings.record,
            )
            if listed.origin == "baseline":  # its flags may have asked other entries as well
                made = {*map(without_parameters, listed.models)} - {*without}
                scored = tuple(name for name in found.models if name in made)
                found = replace(found, models=scored, others=found.models)
            prompts = tuple(prompt for prompt in found.prompts if only is None or prompt in only)
            parts.append(
                replace(
                    found,
                    prompts=prompts,
                    markers=listed.suites,
                    packages=listed.packages,
                    listed_in=listed.source,
                    origin=listed.origin,
                )
            )
        return parts

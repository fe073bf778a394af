"""Decides which models take part: those that the user named, or else the default run."""

from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from typing import Any

from harness._config.flags import spelled
from harness._config.prompts import Prompt, load_prompts
from harness._config.sources import ConfigSources
from harness._core.errors import UsageError
from harness._core.scenario import Options
from harness._core.text import suggest
from harness._core.types import Model
from harness._models.catalogue import Catalogue, load_catalogue
from harness._runner.recordings import model_folder
from harness._runner.selection import Combination

_DEFAULTS = {"models": [], "suites": [], "prompts": ["baseline"], "langs": ["en"]}


class ModelSelection:
    def __init__(self, given: ConfigSources, options: Options) -> None:
        self.given = given
        self.options = options
        self.project = given.project
        self.models: dict[str, Model] = {}
        self.named: set[str] = set()  # only these may be paid for

    @cached_property
    def catalogue(self) -> Catalogue:
        return load_catalogue(self.project.fixture("models.yaml"))

    def combinations(self) -> tuple[Combination, ...]:
        names = list(self.given.words("model"))
        asked = list(self.given.each("prompt"))
        prompts = self._prompts(asked or ["baseline"])
        if not names:
            return self._only_default_run(prompts if asked else None)
        replayed: tuple[Combination, ...] = ()
        if "all" in (name.casefold() for name in names):
            names = [name for name in names if name.casefold() != "all"]
            names, replayed = self._all(names, prompts)
        for name in names:
            self._add(name, self.given.text("base_url"))
        self.named.update(names)
        return (Combination(tuple(names), prompts), *replayed)

    def add_judge(self) -> str | None:
        name = self.given.text("judge")
        if name:
            # A judge that only pyproject.toml names must not make a bare `pytest` spend.
            self.add_supporting_model(name, live=bool(self.named or self.given.flags.get("judge")))
        return name or None

    def add_supporting_model(self, name: str, *, live: bool = True) -> None:
        """A judge or proposer. It follows --base-url unless it is written as PROVIDER:ID."""
        if ":" in name.partition("/")[0]:
            with suppress(UsageError):
                self._add(name, None)
        self._add(name, self.given.text("base_url"))
        if live:
            self.named.add(name)

    def _add(self, name: str, base_url: str | None) -> None:
        if name not in self.models:
            self.models[name] = self.catalogue.resolve(name, base_url=base_url, environ=self.project.environ)

    def _prompts(self, names: list[str]) -> tuple[Prompt, ...]:
        return tuple(load_prompts(names, self.options.lang, self.project.fixture("prompts/strategies.yaml")))

    def _all(
        self, names: list[str], prompts: tuple[Prompt, ...]
    ) -> tuple[list[str], tuple[Combination, ...]]:
        """The catalogue's models that can be asked, and the default run for those that cannot."""
        aliases = self.catalogue.aliases
        if self.given.on("base_url") or self.given.on("estimate"):
            return list(dict.fromkeys([*names, *aliases])), ()
        models = [
            self.catalogue.resolve(name, base_url=None, environ=self.project.environ) for name in aliases
        ]
        bundled = {name for entry in self._default_entries() for name in entry["models"]}
        names += [model.name for model in models if self._usable(model, bundled) and model.name not in names]
        if absent := [model for model in models if model.name not in names and model.name not in bundled]:
            needs = sorted(
                {model.provider.key_variable or model.provider.url_variable or "" for model in absent}
            )
            why = "no recordings" if self.given.on("replay") else f"no {' or '.join(needs)} is set"
            self.options.note(f"--model all leaves out {', '.join(model.name for model in absent)}: {why}")
        return names, self._default_run(prompts, without=names)

    def _usable(self, model: Model, bundled: Collection[str]) -> bool:
        if self.given.on("replay"):
            recordings = self.project.folder("recordings", self.given.flags.get("recordings"))
            return model.name not in bundled and model_folder(recordings, model).is_dir()
        provider = model.provider
        keyless = not provider.key_variable or not provider.key_required
        return bool(provider.base_url) and (keyless or provider.key_variable in self.project.environ)

    def _only_default_run(self, prompts: tuple[Prompt, ...] | None) -> tuple[Combination, ...]:
        for name in ("refresh", "base_url"):
            if self.given.on(name) and not self.given.on("judge"):
                raise UsageError(f"{spelled(name)} needs a model to ask; add --model NAME")
        combinations = self._default_run(prompts)
        listed = {prompt for combination in combinations for prompt in combination.prompts}
        for prompt in prompts or ():
            if prompt not in listed and "all" not in self.given.each("prompt"):
                raise UsageError(f"the default run has no recordings with {prompt.name!r}; add --model NAME")
        return combinations

    def _default_run(
        self, only: tuple[Prompt, ...] | None, without: Collection[str] = ()
    ) -> tuple[Combination, ...]:
        combinations = []
        for entry in self._default_entries():
            if self.options.lang not in entry["langs"]:
                continue
            own = [self.project.root / name for name in entry["prompts"]]
            names = [
                str(path) if path.is_file() else name
                for name, path in zip(entry["prompts"], own, strict=True)
            ]
            prompts = tuple(prompt for prompt in self._prompts(names) if only is None or prompt in only)
            models = tuple(name for name in entry["models"] if name not in without)
            for name in models:
                self._add(name, None)
            combinations.append(Combination(models, prompts, tuple(entry["suites"])))
        return tuple(combinations)

    def _default_entries(self) -> list[dict[str, Any]]:
        entries = self.project.table.get("default_run", [])
        place = f"{self.project.root / 'pyproject.toml'}: default_run"
        if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
            raise UsageError(
                f"{place} must be a list of tables; start each with [[tool.harness.default_run]]"
            )
        for key, value in (item for entry in entries for item in entry.items()):
            if key not in _DEFAULTS:
                raise UsageError(f"{place} has the unknown key {key!r}; {suggest(key, _DEFAULTS)}")
            if not isinstance(value, list) or not all(isinstance(name, str) for name in value):
                raise UsageError(f'{place}: {key} must be a list of names; write {key} = ["name"]')
        return [_DEFAULTS | entry for entry in entries]

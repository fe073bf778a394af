"""Whom the broker may ask: the run's models and applications, and their keys."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from harness._config.project import bundle
from harness._config.settings import Settings
from harness._core.errors import UsageError
from harness._core.types import Model
from harness._protocols.catalogue import Catalogue, load_catalogue
from harness._protocols.http_app import HttpApp, missing_variables
from harness._protocols.presets import CUSTOM
from harness._protocols.prices import prices_for
from harness._targets.responses import Responses

_WHO = ("model", "app", "app_model")
_USUAL = ("--prompt=baseline", "--lang=en", "--repeat=1")


@dataclass(frozen=True)
class App:
    target: str  # MODULE:FUNCTION, or a name in the catalogue
    http: HttpApp | None = None
    model: Model | None = None  # from --app-model


@dataclass
class Spending:
    """Whom the broker may ask, and within what bounds."""

    settings: Settings
    picks: Sequence[str] = ()  # the words that chose the tests, such as -m and its value
    models: dict[str, Model] = field(default_factory=dict)
    live: set[str] = field(default_factory=set)  # the others only replay
    responses: dict[str, Responses] = field(default_factory=dict)  # by model
    asked_with: dict[str, Settings] = field(default_factory=dict)  # by model

    apps: dict[str, App] = field(default_factory=dict)

    @cached_property
    def catalogue(self) -> Catalogue:
        return catalogue_of(self.settings)

    def lacks(self, name: str) -> str | None:
        """What a model or an application needs before it can be asked."""
        app = self.apps.get(name)
        if app and app.http and (missing := missing_variables(app.http, self.settings.project.environ)):
            return f"{name} needs {', '.join(missing)}; set it in the environment or in .env"
        if (model := app.model if app else self.models[name]) is None:
            return None
        if model.provider.key_required and not self.key(model):
            return f"{name} needs a key; set {model.provider.key_variable} in the environment or in .env"
        if not model.provider.base_url:
            return (
                f"{name} needs a server for replies that are not recorded; set {model.provider.url_variable}"
            )
        return None

    def check_batch(self) -> None:
        """Refuse what --batch cannot do."""
        settings = self.settings
        if settings.until_settled:
            raise UsageError(
                "--batch sends every case at once, so --until-settled would save nothing; drop one"
            )
        for name in sorted(self.live):
            if name in self.apps:
                raise UsageError(
                    f"--batch cannot run the app {name}, which waits for each call; drop --batch"
                )
            provider = self.models[name].provider.name
            if provider not in ("openai", "anthropic", CUSTOM, settings.base_url and "llama-server"):
                raise UsageError(
                    f"--batch has no batch API for {provider}, which serves {name}; "
                    "name the model as openai:ID or anthropic:ID, or drop --batch"
                )
            if settings.max_cost is not None and not (settings.estimate or prices_for(self.models[name])):
                raise UsageError(
                    f"--max-cost cannot hold for {name} with --batch, as a job is billed before its cost is "
                    "seen; give the model prices in fixtures/models.yaml"
                )

    def key(self, model: Model) -> str | None:
        return self.settings.project.environ.get(model.provider.key_variable or "", "").strip() or None

    def recording_command(self, model: str) -> list[str]:
        settings = self.asked_with.get(model, self.settings)
        names = [name for name in (*settings.named("What is asked"), "recordings") if name not in _WHO]
        words = [word for word in settings.arguments(names, shown=True) if word not in _USUAL]
        who = [f"--model={model_name(model)}"]
        if app := self.apps.get(model):
            who = [f"--app={app.target}", *([f"--app-model={app.model.name}"] if app.model else [])]
        return ["pytest", *who, *self.picks, *words]


def model_name(entry: str) -> str:
    """Without the temperature, which an entry has in its name where the run has several."""
    return re.sub(r"@t[0-9.]+$", "", entry)


def catalogue_of(settings: Settings) -> Catalogue:
    """The project's own models and apps, over the shipped models."""
    shipped = bundle() / "fixtures" / "models.yaml"
    own = [settings.catalogue] if settings.catalogue.exists() and settings.catalogue != shipped else []
    return load_catalogue(shipped, *own)

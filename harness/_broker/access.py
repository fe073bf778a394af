"""The project's catalogue of models, and their keys."""

from harness._config.project import bundle
from harness._config.settings import Settings
from harness._core.types import Model
from harness._protocols.catalogue import Catalogue, load_catalogue


def api_key(model: Model, settings: Settings) -> str | None:
    return settings.project.environ.get(model.provider.key_variable or "", "").strip() or None


def missing_access(model: Model, settings: Settings, name: str) -> str | None:
    """What must be set before the model can be asked. `name` is the target that needs it."""
    if model.provider.key_required and not api_key(model, settings):
        return f"{name} needs a key; set {model.provider.key_variable} in the environment or in .env"
    if not model.provider.base_url:
        return f"{name} needs a server for replies that are not recorded; set {model.provider.url_variable}"
    return None


def catalogue_of(settings: Settings) -> Catalogue:
    """The project's own models and apps, over the shipped models."""
    shipped = bundle() / "fixtures" / "models.yaml"
    own = [settings.catalogue] if settings.catalogue.exists() and settings.catalogue != shipped else []
    return load_catalogue(shipped, *own)

"""`harness models`: lists the catalogue, and which keys are set."""

import argparse
from collections.abc import Mapping

from harness._broker.access import catalogue_of
from harness._config.project import load_project
from harness._config.settings import Settings
from harness._core.text import aligned, one_line
from harness._core.types import Model
from harness._protocols.presets import CUSTOM, PRESETS
from harness._protocols.prices import prices_for

_HEAD = ("Alias", "Provider", "Id", "Window", "Cap", "$/M in", "$/M out", "Needs")
_TEXT_COLUMNS = (0, 1, 2, 7)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="show what these --model names mean")


def run(args: argparse.Namespace) -> int:
    project = load_project()
    settings = Settings({}, project)
    catalogue, path = catalogue_of(settings), settings.catalogue
    names = args.names or catalogue.aliases
    models = [catalogue.resolve(name, base_url=None, environ=project.environ) for name in names]
    # Not fitted to the terminal, which would split the ids from their names.
    rows = [
        _HEAD,
        *(tuple(map(one_line, _row(model, project.environ, catalogue.retired))) for model in models),
    ]
    print(*aligned(rows, left=_TEXT_COLUMNS), sep="\n")
    print(f"\nAdd a model in {one_line(str(path))}, or give --model an OpenRouter id or PROVIDER:ID.")
    print(f"Providers: {', '.join(PRESETS)}.")
    return 0


def _row(model: Model, environ: Mapping[str, str], retired: frozenset[str]) -> tuple[str, ...]:
    provider, prices = model.provider, prices_for(model)
    if model.name.casefold() in retired:
        needs = "recordings (retired)"
    elif provider.base_url is None:
        needs = f"{provider.url_variable} (not set)"
    elif provider.key_required:
        needs = (
            f"{provider.key_variable} ({'set' if environ.get(provider.key_variable or '') else 'not set'})"
        )
    else:
        needs = "no key"
    return (
        model.name,
        provider.endpoint if provider.name == CUSTOM else provider.name,
        model.id,
        f"{model.window:,}" if model.window else "unknown",
        f"{model.max_tokens:,}",
        *((f"{prices.input:g}", f"{prices.output:g}") if prices else ("unknown", "unknown")),
        needs,
    )

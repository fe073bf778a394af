"""The model catalogue, and what a name given to --model means."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness._core.errors import UsageError
from harness._core.text import one_line, suggest
from harness._core.types import Json, Model, Prices, Provider
from harness._core.yaml_file import YamlMapping, load_yaml
from harness._models.presets import CUSTOM, DEFAULT, PRESETS, custom, is_loopback, parse_url, preset

FORMAT = 1
DEFAULT_MAX_TOKENS = 4096
REASONING_MAX_TOKENS = 16384  # the cap covers the reasoning as well as the answer

_KEYS = (
    *("id", "provider", "window", "prices", "temperature", "max_tokens", "reasoning_effort"),
    *("extra_body", "base_url", "key_variable"),
)
_RATES = ("input", "output", "cached", "cache_write")
_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
# The makers in OpenRouter's ids, by our names for their own services.
_MAKERS = {
    "anthropic": "anthropic",
    "openai": "openai",
    "google": "gemini",
    "mistralai": "mistral",
    "x-ai": "xai",
}
# Set from elsewhere, these would slip past the budget or the reader of the reply.
_RESERVED = ("model", "messages", "system", "stream", "n", "max_tokens", "max_completion_tokens")


@dataclass(frozen=True)
class Catalogue:
    models: Mapping[str, Model]  # by alias in lower case

    @property
    def aliases(self) -> list[str]:
        return [model.name for model in self.models.values()]

    def resolve(self, name: str, *, base_url: str | None, environ: Mapping[str, str]) -> Model:
        """The model that an alias, an OpenRouter id or PROVIDER:ID names. Keys are not checked here."""
        if not name or not name.isprintable():
            raise UsageError(f"{name!r} is not a model name; run `harness models` to list some")
        model = self.models.get(name.casefold()) or self._by_id(name)
        if base_url:
            url = parse_url(base_url, "--base-url")
            if model and model.provider.name == "llama-server" and is_loopback(url.hostname):
                return replace(model, name=name, provider=replace(model.provider, base_url=url.geturl()))
            model = model or Model(name, name, custom(url), DEFAULT_MAX_TOKENS)
            return replace(model, name=name, id=name, provider=custom(url))
        if model is None:
            raise UsageError(one_line(self._unknown(name), 900))
        if model.provider.name == CUSTOM:
            return replace(model, name=name)
        provider = preset(model.provider.name, environ)
        if model.provider.key_variable != PRESETS[provider.name].key_variable:
            provider = _with_key(provider, model.provider.key_variable)
        return replace(model, name=name, provider=provider)

    def _by_id(self, name: str) -> Model | None:
        prefix, _, id_ = name.partition(":")
        prefix = prefix.casefold()
        if "/" in prefix:  # what follows a colon is then a variant, as in vendor/model:free
            prefix, id_ = DEFAULT, name
        if prefix not in PRESETS or not id_:
            return None
        for model in self.models.values():
            if model.provider.name == prefix and model.id.casefold() == id_.casefold():
                return model
        bare = Model(name, id_, PRESETS[prefix], DEFAULT_MAX_TOKENS)
        for model in self.models.values():
            # Straight from its maker, a model has the same window, and needs as much room to reason.
            if _short_id(model.id) == _short_id(id_) and _MAKERS.get(model.id.partition("/")[0]) == prefix:
                return replace(bare, window=model.window, max_tokens=model.max_tokens)
        return bare

    def _unknown(self, name: str) -> str:
        prefix, colon, _ = name.partition(":")
        if prefix.casefold() in PRESETS and colon:
            return f"model {name!r} has no id; write PROVIDER:ID, as in ollama:llama3.2:3b"
        if colon:
            return (
                f"unknown provider {prefix!r} in model {name!r} (the form is PROVIDER:ID, as in "
                f"ollama:llama3.2:3b); {suggest(prefix, PRESETS)}"
            )
        forms = "not an alias in `harness models`, an OpenRouter id or PROVIDER:ID"
        return f"unknown model {name!r} ({forms}); {suggest(name, self.aliases or ['VENDOR/MODEL'])}"


def _short_id(id_: str) -> str:
    return id_.rpartition("/")[2].casefold().replace(".", "-")


def load_catalogue(path: Path) -> Catalogue:
    document = load_yaml(path) or YamlMapping(path, 1)
    if not isinstance(document, YamlMapping):
        raise UsageError(f"{path}: not a catalogue; write `models:`, then each alias indented under it")
    if (document.whole("format") or FORMAT) > FORMAT:
        raise document.error("format", f"this format is newer than {FORMAT}; upgrade pytest-llm-bench")
    for key, value in document.items():
        if isinstance(value, YamlMapping) and "id" in value and key.casefold() != "models":
            raise document.error(key, f"{key!r} stands outside `models:`; indent it like the other models")
    entries = document.fields(("format", "models")).table("models")
    models: dict[str, Model] = {}
    for alias in entries:
        if alias.casefold() == "all" or not re.fullmatch(r"\w[\w.:/@+-]*", alias):
            raise entries.error(alias, f"{alias!r} cannot be an alias; use letters, digits, dots and dashes")
        if alias.casefold() in models:
            raise entries.error(alias, f"{alias!r} is given twice (letter case aside); rename one")
        entry = entries.table(alias)
        for key in entry:
            if re.fullmatch(r"(?i)(api[ _-]?)?key", key):
                raise entry.error(
                    key, "this file is committed; put the key in .env, and its name in 'key_variable'"
                )
        models[alias.casefold()] = _model(alias, entry.fields(_KEYS))
    return Catalogue(models)


def _model(alias: str, entry: YamlMapping) -> Model:
    provider = _provider(entry)
    id_ = entry.text("id", alias).strip()
    if provider.name == DEFAULT and "/" not in id_:
        remedy = "give an `id` such as anthropic/claude-haiku-4.5, or a `provider` or `base_url`"
        raise entry.error("id", f"{id_!r} is not an OpenRouter id; {remedy}")
    effort = entry.text("reasoning_effort").casefold() or None
    if effort and effort not in _EFFORTS:
        raise entry.error("reasoning_effort", f"unknown effort {effort!r}; {suggest(effort, _EFFORTS)}")
    window, cap = entry.whole("window"), entry.whole("max_tokens")
    for key, value in (("window", window), ("max_tokens", cap)):
        if value == 0:
            raise entry.error(key, f"{key!r} is 0; give a number of tokens, or remove the line")
    if cap is None:
        cap = DEFAULT_MAX_TOKENS if effort in (None, "none") else REASONING_MAX_TOKENS
        cap = min(cap, window // 4 or 1) if window else cap
    elif window and cap >= window:
        raise entry.error("max_tokens", f"{cap} tokens leave no room for a prompt in the window; lower it")
    return Model(
        name=alias,
        id=id_,
        provider=provider,
        max_tokens=cap,
        window=window,
        prices=_prices(entry.table("prices")) if "prices" in entry else None,
        temperature=entry.number("temperature"),
        reasoning_effort=effort,
        extra_body=_extra_body(entry),
    )


def _provider(entry: YamlMapping) -> Provider:
    variable = entry.text("key_variable") or None
    if variable and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", variable):
        # Not quoted: it may be the key itself.
        problem = "'key_variable' must be a variable's name in capitals, as in MY_KEY; put the key in .env"
        raise entry.error("key_variable", problem)
    name = entry.text("provider", DEFAULT).casefold()
    if "base_url" in entry:
        if "provider" in entry:
            raise entry.error("base_url", "both 'provider' and 'base_url' are given; remove one")
        source = f"{entry.path}, line {entry.lines['base_url']}: 'base_url'"
        return custom(parse_url(entry.text("base_url"), source), variable)
    if name not in PRESETS:
        raise entry.error("provider", f"unknown provider {name!r}; {suggest(name, PRESETS)}")
    return _with_key(PRESETS[name], variable) if variable else PRESETS[name]


def _with_key(provider: Provider, variable: str | None) -> Provider:
    return replace(provider, key_variable=variable, key_required=True)


def _prices(typed: YamlMapping, *, tier: bool = False) -> Prices:
    for key in typed:
        if key.isdigit():  # YAML reads {input: 0,25} as two entries
            raise typed.error(
                key, "a number holds a comma; write a decimal point, and no thousands separator"
            )
    allowed = (*_RATES, "over" if tier else "long")
    table = typed.fields(allowed, ("input", "output", "over") if tier else ("input", "output"))
    rates = [table.number(key) for key in _RATES]
    prices = Prices(rates[0] or 0.0, rates[1] or 0.0, rates[2], rates[3])
    if "long" not in table:
        return prices
    long = _prices(table.table("long"), tier=True)
    return replace(prices, long=long, long_from=table.table("long").fields((*_RATES, "over")).whole("over"))


def _extra_body(entry: YamlMapping) -> Json:
    body = _typed(entry.get("extra_body", {}))
    if not isinstance(body, dict):
        raise entry.error("extra_body", "'extra_body' must hold `name: value` lines or a JSON object")
    for key in _RESERVED:
        if key in body:
            raise entry.error("extra_body", f"{key!r} is set by the harness; remove it from 'extra_body'")
    return body


def _typed(value: Any) -> Any:
    """YAML is read as text, so numbers, true, false and null get their types here, by JSON's rules."""
    if isinstance(value, dict):
        return {key: _typed(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_typed(inner) for inner in value]
    if value.casefold() in ("true", "false"):
        return value.casefold() == "true"
    try:
        return json.loads(value, parse_constant=str)
    except (ValueError, RecursionError):
        return value

"""The model catalogue, and what a name given to --model means."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import SplitResult

from harness._core.errors import UsageError
from harness._core.text import one_line, suggest
from harness._core.types import Json, Model, Prices, Provider
from harness._core.yaml_file import YamlMapping, load_yaml
from harness._protocols.presets import (
    CUSTOM,
    DEFAULT,
    PRESETS,
    address_of,
    custom,
    is_loopback,
    parse_url,
    preset,
    server_of,
    with_protocol,
)
from harness._protocols.protocols import SendingProtocol, sending_protocols
from harness._protocols.wire import load

FORMAT = 1
DEFAULT_MAX_TOKENS = 4096
REASONING_MAX_TOKENS = 16384  # the cap covers the reasoning as well as the answer

_KEYS = (
    *("id", "provider", "window", "prices", "temperature", "max_tokens", "reasoning_effort"),
    *("extra_body", "base_url", "key_variable", "protocol", "tools", "vision", "alias_max_tokens", "retired"),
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


@dataclass(frozen=True, eq=False)
class Catalogue:
    models: Mapping[str, Model]  # by alias in lower case
    apps: Mapping[str, YamlMapping] = field(default_factory=dict)  # by name in lower case
    # The next two keep a recording's key when an entry is added for an id that users have typed out.
    alias_caps: Mapping[str, int] = field(default_factory=dict)  # `max_tokens`, only under the alias
    id_entries: tuple[Model, ...] = ()  # those that lend their settings to an id: the last file's
    retired: frozenset[str] = frozenset()  # aliases that stay only for their recordings

    @property
    def aliases(self) -> list[str]:
        return [model.name for model in self.models.values()]

    def resolve(self, name: str, *, base_url: str | None, environ: Mapping[str, str]) -> Model:
        """The model that an alias, an OpenRouter id or PROVIDER:ID names. Keys are not checked here."""
        if not name or not name.isprintable():
            raise UsageError(f"{name!r} is not a model name; run `harness models` to list some")
        model = self.models.get(name.casefold()) or self._by_id(name)
        if base_url:
            return _at_url(name, model, parse_url(base_url, "--base-url"))
        if model is None:
            raise UsageError(one_line(self._unknown(name), 900))
        model = replace(model, name=name, max_tokens=self.alias_caps.get(name.casefold(), model.max_tokens))
        if model.provider.name == CUSTOM:
            return model
        provider = with_protocol(preset(model.provider.name, environ), model.provider.protocol)
        if model.provider.key_variable != PRESETS[provider.name].key_variable:
            provider = _with_key(provider, model.provider.key_variable)
        return replace(model, provider=provider)

    def entry_for(self, name: str, provider: Provider) -> Model | None:
        """The entry that has this alias or id, one at this provider first."""
        named = [
            model
            for model in reversed(list(self.models.values()))
            if name.casefold() in (model.name.casefold(), model.id.casefold())
        ]
        here = [model for model in named if server_of(model.provider) == server_of(provider)]
        here += [
            model for model in named if address_of(model.provider.base_url) == address_of(provider.base_url)
        ]
        made = [model for model in self.models.values() if _is_from_maker(model, provider.name, name)]
        # A hosted model's price says nothing of the same weights on the user's own machine.
        return next(iter(here if provider.name in ("ollama", "llama-server") else here + named + made), None)

    def _by_id(self, name: str) -> Model | None:
        prefix, _, id_ = name.partition(":")
        prefix = prefix.casefold()
        if "/" in prefix:  # what follows a colon is then a variant, as in vendor/model:free
            prefix, id_ = DEFAULT, name
        if prefix not in PRESETS or not id_:
            return None
        provider = PRESETS[prefix]
        for model in self.id_entries:
            if model.provider.name == provider.name and model.id.casefold() == id_.casefold():
                if prefix == provider.name:
                    return model
                return replace(model, provider=with_protocol(model.provider, provider.protocol))
        bare = Model(name, id_, provider, DEFAULT_MAX_TOKENS)
        for model in self.id_entries:
            # Straight from its maker, a model can do the same, and needs as much room to reason.
            if _is_from_maker(model, provider.name, id_):
                return replace(
                    bare,
                    window=model.window,
                    max_tokens=model.max_tokens,
                    tools=model.tools,
                    vision=model.vision,
                )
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


def _at_url(name: str, model: Model | None, url: SplitResult) -> Model:
    """Under --base-url a model is sent by name. It keeps its settings, and a protocol chosen for it."""
    provider = custom(url)
    if model is None:
        return Model(name, name, provider, DEFAULT_MAX_TOKENS)
    if model.provider.name == "llama-server" and is_loopback(url.hostname):
        return replace(model, name=name, provider=replace(model.provider, base_url=url.geturl()))
    if server_of(model.provider) != model.provider.endpoint:
        provider = with_protocol(provider, model.provider.protocol)
    id_ = re.sub(r"(?i)^openai-responses:", "", name)
    return replace(
        model, name=name, id=id_, provider=provider, unsent_id=None if model.id == id_ else model.id
    )


def _is_from_maker(entry: Model, provider: str, id_: str) -> bool:
    return _MAKERS.get(entry.id.partition("/")[0]) == provider and _short_id(entry.id) == _short_id(id_)


def _short_id(id_: str) -> str:
    return id_.rpartition("/")[2].casefold().replace(".", "-")


def load_catalogue(*paths: Path) -> Catalogue:
    """Where two files have the same alias or application, the later one's entry stands."""
    whole = Catalogue({})
    for later in map(_load_file, paths):
        caps = {alias: cap for alias, cap in whole.alias_caps.items() if alias not in later.models}
        whole = Catalogue(
            {**whole.models, **later.models},
            {**whole.apps, **later.apps},
            {**caps, **later.alias_caps},
            later.id_entries or whole.id_entries,
            whole.retired.difference(later.models) | later.retired,
        )
    return whole


def _load_file(path: Path) -> Catalogue:
    document = load_yaml(path) or YamlMapping(path, 1)
    if not isinstance(document, YamlMapping):
        raise UsageError(f"{path}: not a catalogue; write `models:`, then each alias indented under it")
    if (document.whole("format") or FORMAT) > FORMAT:
        raise document.error("format", f"this format is newer than {FORMAT}; upgrade pytest-llm-bench")
    for key, value in document.items():
        for mark, section in (("id", "models"), ("url", "apps")):
            if isinstance(value, YamlMapping) and mark in value and key.casefold() not in ("models", "apps"):
                raise document.error(key, f"{key!r} stands outside `{section}:`; indent it under that line")
    document = document.fields(("format", "models", "apps"))
    models: dict[str, Model] = {}
    caps: dict[str, int] = {}
    retired = set()
    for alias, entry in _entries(document.table("models")):
        for key in entry:
            if re.fullmatch(r"(?i)(api[ _-]?)?key", key):
                raise entry.error(
                    key, "this file is committed; put the key in .env, and its name in 'key_variable'"
                )
        entry = entry.fields(_KEYS)
        models[alias.casefold()] = _model(alias, entry)
        if cap := entry.whole("alias_max_tokens"):
            caps[alias.casefold()] = cap
        if _yes_or_no(entry, "retired"):
            retired.add(alias.casefold())
    apps = {name.casefold(): entry for name, entry in _entries(document.table("apps"))}
    return Catalogue(models, apps, caps, tuple(models.values()), frozenset(retired))


def _entries(section: YamlMapping) -> Iterator[tuple[str, YamlMapping]]:
    seen = set()
    for alias in section:
        if alias.casefold() == "all" or not re.fullmatch(r"\w[\w.:/@+-]*", alias):
            raise section.error(alias, f"{alias!r} cannot be an alias; use letters, digits, dots and dashes")
        if alias.casefold() in seen:
            raise section.error(alias, f"{alias!r} is given twice (letter case aside); rename one")
        seen.add(alias.casefold())
        yield alias, section.table(alias)


def _model(alias: str, entry: YamlMapping) -> Model:
    protocol = _protocol(entry)
    provider = _provider(entry, protocol)
    provider = with_protocol(provider, protocol.name if protocol else provider.protocol)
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
        tools=_yes_or_no(entry, "tools"),
        vision=_yes_or_no(entry, "vision"),
    )


def _yes_or_no(entry: YamlMapping, key: str) -> bool | None:
    word = entry.text(key).casefold()
    if word not in ("", "true", "yes", "on", "false", "no", "off"):
        raise entry.error(key, f"{key!r} is {word!r}; write true or false")
    return word in ("true", "yes", "on") if word else None


def _protocol(entry: YamlMapping) -> SendingProtocol | None:
    if not (typed := entry.text("protocol")):
        return None
    known = {name: one for one in sending_protocols() for name in (one.name, one.short_name)}
    if typed.casefold() not in known:
        names = [one.short_name for one in sending_protocols()]
        raise entry.error("protocol", f"unknown protocol {typed!r}; {suggest(typed, names)}")
    return known.get(typed.casefold())


def _provider(entry: YamlMapping, protocol: SendingProtocol | None) -> Provider:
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
        url = parse_url(entry.text("base_url"), source)
        if protocol and protocol.adds_v1 and not re.search(r"/v1\b|/messages\b", entry.text("base_url")):
            url = url._replace(path=f"{url.path}/v1")
        return custom(url, variable)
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
    body = entry.value("extra_body", {})
    body = load(body) if isinstance(body, str) else body
    if not isinstance(body, dict):
        raise entry.error("extra_body", "'extra_body' must hold `name: value` lines or a JSON object")
    for key in _RESERVED:
        if key in body:
            raise entry.error("extra_body", f"{key!r} is set by the harness; remove it from 'extra_body'")
    return body

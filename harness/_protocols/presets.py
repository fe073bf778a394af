"""The providers known by name, and how a typed URL becomes the address of a server."""

import ipaddress
from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import SplitResult, urlsplit

from harness._core.errors import UsageError
from harness._core.types import ProtocolName, Provider

DEFAULT = "openrouter"
CUSTOM = "custom"
CUSTOM_KEY = "HARNESS_API_KEY"
PATHS: dict[ProtocolName, str] = {
    "openai-chat": "/chat/completions",
    "openai-responses": "/responses",
    "anthropic-messages": "/messages",
    "openai-embeddings": "/embeddings",
}


def _hosted(name: str, url: str) -> Provider:
    return Provider(name, url, endpoint=name, key_variable=f"{name.upper()}_API_KEY")


def _local(name: str, url: str | None, variable: str) -> Provider:
    # A local server queues what it cannot run at once, and the wait counts against the deadline.
    return Provider(name, url, endpoint=name, key_required=False, url_variable=variable, concurrency=2)


PRESETS = {
    provider.name: provider
    for provider in (
        _hosted("openrouter", "https://openrouter.ai/api/v1"),
        _hosted("openai", "https://api.openai.com/v1"),
        replace(
            _hosted("anthropic", "https://api.anthropic.com/v1"),
            protocol="anthropic-messages",
            url_variable="ANTHROPIC_BASE_URL",
        ),
        _hosted("gemini", "https://generativelanguage.googleapis.com/v1beta/openai"),
        _hosted("deepseek", "https://api.deepseek.com"),
        _hosted("mistral", "https://api.mistral.ai/v1"),
        _hosted("xai", "https://api.x.ai/v1"),
        replace(
            _hosted("opencode", "https://opencode.ai/inference/go/openai/v1"),
            url_variable="OPENCODE_BASE_URL",
        ),
        _local("ollama", "http://127.0.0.1:11434/v1", "OLLAMA_HOST"),
        replace(_local("llama-server", None, "LLAMA_SERVER_URL"), key_variable=CUSTOM_KEY),
    )
}


def speaking(provider: Provider, protocol: ProtocolName) -> Provider:
    """The same server in this protocol. Any but its usual one has its own endpoint and recordings."""
    usual = PRESETS[provider.name].protocol if provider.name in PRESETS else "openai-chat"
    path = "" if protocol == usual else PATHS[protocol]
    return replace(provider, protocol=protocol, endpoint=server_of(provider) + path)


def server_of(provider: Provider) -> str:
    """The endpoint, whatever the protocol."""
    return provider.endpoint.removesuffix(PATHS[provider.protocol])


PRESETS["openai-responses"] = speaking(PRESETS["openai"], "openai-responses")


def preset(name: str, environ: Mapping[str, str]) -> Provider:
    """The named provider, at the address that the environment gives it, if any."""
    provider = PRESETS[name]
    variable = provider.url_variable or ""
    typed = environ.get(variable, "").strip()
    if not typed:
        return provider
    url = parse_url(_ollama_url(typed) if name == "ollama" else typed, variable)
    # These variables usually name the host alone, as the providers' own clients add the version.
    if not url.path or (name != "opencode" and not url.path.endswith("/v1")):
        url = url._replace(path=f"{url.path}/v1")
    if url.geturl() == provider.base_url:
        return provider
    if name == "llama-server" or (name == "ollama" and is_loopback(url.hostname)):
        return replace(provider, base_url=url.geturl())  # the same recordings on any port
    return replace(provider, base_url=url.geturl(), endpoint=f"{name}:{public(url)}", key_required=False)


def custom(url: SplitResult, key_variable: str | None = None) -> Provider:
    """A user's own OpenAI-compatible server. A key is required only where the user names its variable."""
    base = url._replace(path=url.path.removesuffix(PATHS["openai-responses"]))
    provider = Provider(
        CUSTOM,
        base.geturl(),
        endpoint=public(base),
        key_variable=key_variable or CUSTOM_KEY,
        key_required=key_variable is not None,
    )
    return provider if base == url else speaking(provider, "openai-responses")


def parse_url(typed: str, source: str) -> SplitResult:
    """The base URL in one spelling. A message never quotes it, since it may hold a password."""
    typed = typed.strip()
    example = "as in http://localhost:8000/v1"
    if not typed.casefold().startswith(("http://", "https://")):
        raise UsageError(f"{source} must start with http:// or https://, {example}")
    if " " in typed or not typed.isprintable():
        raise UsageError(f"{source} holds a space or a control character; write one URL, {example}")
    try:
        url = urlsplit(typed)
        port = url.port
    except ValueError:
        raise UsageError(f"{source} has a bad host or port; write it {example}") from None
    if not url.hostname or port == 0:
        raise UsageError(f"{source} has no host or a port of 0; write it {example}")
    user, at, _ = url.netloc.rpartition("@")
    host = f"[{url.hostname}]" if ":" in url.hostname else url.hostname
    if port not in (None, 443 if url.scheme == "https" else 80):
        host += f":{port}"
    path = url.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/messages").rstrip("/")
    return SplitResult(url.scheme, user + at + host, path, url.query, "")


def public(url: SplitResult) -> str:
    """The URL without the parts that may hold a secret."""
    return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"


def is_loopback(host: str | None) -> bool:
    try:
        address = ipaddress.ip_address(host or "")
    except ValueError:
        return f".{host}".endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def _ollama_url(typed: str) -> str:
    """OLLAMA_HOST is also the address that Ollama listens on: `0.0.0.0`, `:11434` and `box` are all usual."""
    scheme, _, rest = typed.rpartition("://")
    address, slash, path = rest.partition("/")
    if address.startswith(":") or address.partition(":")[0] == "0.0.0.0":
        address = "127.0.0.1" + address.removeprefix("0.0.0.0")
    if not scheme and ":" not in address.rpartition("]")[2]:
        address += ":11434"
    return f"{scheme or 'http'}://{address}{slash}{path}"

"""The providers known by name, and how a typed URL becomes the address of a server."""

import ipaddress
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from urllib.parse import SplitResult, urlsplit

from harness._core.errors import UsageError
from harness._core.types import Provider
from harness._protocols.protocols import PROTOCOLS, sending_protocols

DEFAULT = "openrouter"
CUSTOM = "custom"
CUSTOM_KEY = "HARNESS_API_KEY"
# Hosts that serve models and nothing else, beside those of the presets.
_OTHER_HOSTS = (
    r"([\w-]+-)?aiplatform\.googleapis\.com|aiplatform\.\w+\.rep\.googleapis\.com"
    r"|bedrock-(agent-)?runtime(-fips)?\.[\w-]+\.amazonaws\.com|bedrock-mantle\.[\w-]+\.api\.aws"
    r"|[\w.-]+\.(openai|services\.ai|models\.ai)\.azure\.com|[\w-]+\.api\.openai\.com|codestral\.mistral\.ai"
    r"|api\.(cohere\.(com|ai)|groq\.com|together\.(xyz|ai)|voyageai\.com|deepinfra\.com)|ollama\.com"
    r"|api\.(cerebras|fireworks|jina|moonshot|novita|perplexity|sambanova|z)\.ai|router\.huggingface\.co"
)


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


PRESETS["openai-responses"] = replace(
    PRESETS["openai"], protocol="openai-responses", endpoint="openai/responses"
)
# What the providers' own clients read their keys from.
KEY_VARIABLES = (
    *dict.fromkeys(one.key_variable for one in PRESETS.values() if one.key_variable and one.key_required),
    *("AZURE_OPENAI_API_KEY", "CO_API_KEY", "COHERE_API_KEY", "GOOGLE_API_KEY", "GROQ_API_KEY"),
    *("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "TOGETHER_API_KEY", "VOYAGE_API_KEY"),
)
_HOSTS = {urlsplit(one.base_url or "").hostname for one in PRESETS.values() if one.key_required}


def is_provider_host(host: str | None) -> bool:
    return host in _HOSTS or bool(re.fullmatch(_OTHER_HOSTS, host or ""))


def with_protocol(provider: Provider, protocol: str) -> Provider:
    """The same server in this protocol. Any but its usual one has its own endpoint and recordings."""
    usual = PRESETS.get(provider.name, PRESETS[DEFAULT]).protocol
    path = "" if protocol == usual else PROTOCOLS[protocol].path
    return replace(provider, protocol=protocol, endpoint=server_of(provider) + path)


def server_of(provider: Provider) -> str:
    """The endpoint, whatever the protocol."""
    return provider.endpoint.removesuffix(PROTOCOLS[provider.protocol].path)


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
    named = next((one for one in sending_protocols() if one.match(url.path)), None)
    base = url._replace(path=url.path.removesuffix(named.path)) if named else url
    provider = Provider(
        CUSTOM,
        base.geturl(),
        endpoint=public(base),
        key_variable=key_variable or CUSTOM_KEY,
        key_required=key_variable is not None,
    )
    return with_protocol(provider, named.name) if named else provider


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


@lru_cache(maxsize=256)  # asked some 25 times for each call of an application
def address_of(url: str | None) -> tuple[str | None, str]:
    """The host and port, with every name for this machine as one."""
    parts = urlsplit(url or "")
    port = re.search(r":(\d+)$", parts.netloc)
    host = "localhost" if is_loopback(parts.hostname) else parts.hostname
    return host, port[1] if port else "443" if parts.scheme == "https" else "80"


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

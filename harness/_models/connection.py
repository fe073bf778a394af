"""One keep-alive connection, which makes one attempt at a time. Retries are the broker's job."""

import asyncio
import json
import ssl
import time
import urllib.request
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from importlib import import_module
from urllib.parse import SplitResult, urlsplit

import httpx

from harness._core.errors import Fault
from harness._core.text import one_line
from harness._core.types import Completion, Provider, Request
from harness._models.faults import AGAIN, fault
from harness._models.presets import CUSTOM, is_loopback, public
from harness._models.reader import PROTOCOLS, Reader
from harness._models.secrets import basic_token, hide_in_message, secrets_of

CONNECT_TIMEOUT_S = 15
LINGER_S = 1  # how long a finished stream may take to close, so that its connection can be used again

_HEADERS = {
    "user-agent": "pytest-llm-bench",
    "content-type": "application/json",
    "accept-encoding": "identity",  # so that the size limit holds before anything is unpacked
}
_TIMEOUT = {"timeout": {"connect": CONNECT_TIMEOUT_S}}
_ONE = httpx.Limits(max_connections=1, max_keepalive_connections=1, keepalive_expiry=30)


@dataclass(frozen=True, slots=True)
class _Target:
    base: SplitResult
    url: httpx.URL
    basic: str | None
    secrets: tuple[str, ...]


class Connection:
    """httpx's shared pool slows down as it grows, so each concurrent slot has one of these.

    It uses httpx's transport without a client, whose cookies cost time and whose log holds the query string.
    """

    def __init__(self) -> None:
        self._transport: httpx.AsyncHTTPTransport | None = None
        self._base: SplitResult | None = None

    async def send(self, request: Request, *, key: str | None, stream: bool, deadline: float) -> Completion:
        """One attempt, of at most `deadline` seconds on the wall clock. Every failure is a Fault."""
        provider = request.model.provider
        key = _checked_key(provider, key)
        target = _target(provider, key)
        transport = await self._transport_for(provider, target.base)
        reader: Reader | None = None
        first_token: float | None = None
        last_byte = started = time.perf_counter()
        try:
            async with asyncio.timeout(deadline) as timer:
                response = await transport.handle_async_request(_build(request, target, key, stream))
                try:
                    reader = Reader(request.model, response.status_code, response.headers, target.secrets)
                    async for chunk in response.aiter_bytes():
                        if reader.ended:
                            continue
                        reader.feed(chunk)
                        last_byte = time.perf_counter()
                        if first_token is None and reader.has_text:
                            first_token = last_byte - started
                        if reader.ended and not timer.expired():
                            timer.reschedule(asyncio.get_running_loop().time() + LINGER_S)
                finally:
                    await response.aclose()
        except (httpx.HTTPError, OSError, UnicodeError) as error:  # TimeoutError is an OSError
            # An answer that has fully arrived is paid for, so a break after it does not undo it.
            if reader is None or not reader.whole:
                failure = _network_fault(provider, error, deadline, target.secrets)
                failure.cut_short = reader is not None or isinstance(error, TimeoutError)
                raise (reader.billed(failure) if reader else failure) from None
        return replace(reader.result(), latency_s=last_byte - started, first_token_s=first_token)

    async def close(self) -> None:
        transport, self._transport = self._transport, None
        if transport:
            await transport.aclose()

    async def _transport_for(self, provider: Provider, base: SplitResult) -> httpx.AsyncHTTPTransport:
        if self._transport and self._base == base:
            return self._transport
        await self.close()
        try:
            tls = _tls(base.scheme == "https")
        except OSError:
            remedy = "check SSL_CERT_FILE and SSL_CERT_DIR"
            raise fault("unreachable", provider, "needs certificates that cannot be loaded", remedy) from None
        try:
            transport = httpx.AsyncHTTPTransport(verify=tls, limits=_ONE, proxy=_proxy(base))
        except (ValueError, ImportError, httpx.InvalidURL):
            remedy = "set HTTPS_PROXY to an http:// URL, or install httpx[socks] for a SOCKS proxy"
            raise fault("unreachable", provider, "is behind a proxy that cannot be used", remedy) from None
        self._transport, self._base = transport, base
        return self._transport


def load_transport() -> None:
    """httpx imports this only when it makes its first transport."""
    import_module("httpcore")


def _checked_key(provider: Provider, key: str | None) -> str | None:
    key = (key or "").strip()
    if not key and provider.key_required:
        raise fault(
            "account", provider, "needs a key", f"set {provider.key_variable} in the environment or .env"
        )
    if not (key.isascii() and key.isprintable()):
        cause = f"cannot be sent the key in {provider.key_variable}, which holds a stray character"
        raise fault("account", provider, cause, "copy it again")
    return key or None


@lru_cache(maxsize=64)
def _target(provider: Provider, key: str | None) -> _Target:
    if not provider.base_url:
        raise fault(
            "account", provider, "has no address", f"start it and set {provider.url_variable} to its URL"
        )
    base = urlsplit(provider.base_url)
    query = f"?{base.query}" if base.query else ""
    try:
        url = httpx.URL(f"{public(base)}{PROTOCOLS[provider.protocol].PATH}{query}")
    except (httpx.InvalidURL, UnicodeError):
        raise fault("account", provider, "is not a usable URL", "check its host") from None
    return _Target(base, url, basic_token(base), secrets_of(base, key))


def _build(request: Request, target: _Target, key: str | None, stream: bool) -> httpx.Request:
    protocol = PROTOCOLS[request.model.provider.protocol]
    headers = _HEADERS | protocol.headers(request, key)
    if target.basic:
        headers["authorization"] = f"Basic {target.basic}"
    body = json.dumps(protocol.build(request, stream=stream), ensure_ascii=False, separators=(",", ":"))
    content = body.encode(errors="replace")
    return httpx.Request("POST", target.url, headers=headers, content=content, extensions=_TIMEOUT)


@cache
def _tls(needed: bool) -> ssl.SSLContext:
    # Loading the certificates takes a while, so plain HTTP gets a context that trusts nobody.
    return httpx.create_ssl_context() if needed else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _proxy(base: SplitResult) -> str | None:
    try:
        if is_loopback(base.hostname) or urllib.request.proxy_bypass(base.netloc.rpartition("@")[2]):
            return None
        proxies = urllib.request.getproxies()
    except KeyError:  # pytest removed PYTEST_CURRENT_TEST while this thread was reading the environment
        return _proxy(base)
    proxy = proxies.get(base.scheme) or proxies.get("all")
    return proxy if not proxy or "://" in proxy else f"http://{proxy}"


def _network_fault(provider: Provider, error: Exception, deadline: float, secrets: tuple[str, ...]) -> Fault:
    if isinstance(error, TimeoutError):
        remedy = "raise --deadline or lower --concurrency"
        return fault("transient", provider, f"gave no whole reply within {deadline:g} s", remedy)
    said = one_line(hide_in_message(str(error), secrets), 160) or type(error).__name__
    if not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError | UnicodeError):
        return fault("transient", provider, f"dropped the connection ({said})", AGAIN)
    if "CERTIFICATE" in said:
        remedy = "set SSL_CERT_FILE to the certificate of the authority that signed it"
    elif "SSL" in said:
        remedy = "use http:// if the server has no TLS"
    elif provider.name == CUSTOM:
        remedy = "start the server or check the URL"
    elif not provider.key_required and provider.url_variable:
        remedy = f"start the server or check {provider.url_variable}"
    else:
        remedy = "check the network and HTTPS_PROXY"
    return fault("unreachable", provider, f"cannot be reached ({said})", remedy)

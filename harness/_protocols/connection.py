"""One keep-alive connection, which makes one attempt at a time. Retries are the broker's job."""

import asyncio
import re
import ssl
import urllib.request
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from importlib import import_module
from typing import Any
from urllib.parse import SplitResult, urlsplit

import httpx

from harness._core import clock
from harness._core.errors import Fault
from harness._core.secrets import basic_token, hide_in_message, secrets_of
from harness._core.text import one_line
from harness._core.types import Completion, Provider, Request
from harness._protocols.exchanges import ExchangeReader
from harness._protocols.faults import AGAIN, fault
from harness._protocols.model_calls import with_usage_asked, without_usage_event
from harness._protocols.presets import PRESETS, is_loopback, public
from harness._protocols.protocols import body_of, sender_of
from harness._protocols.reader import Reader
from harness._protocols.unmocked import unmocked
from harness._protocols.wire import dump

NETWORK_ERRORS = (httpx.HTTPError, OSError, UnicodeError)  # TimeoutError is an OSError
CONNECT_TIMEOUT_S = 15
LINGER_S = 1  # how long a finished stream may take to close, so that its connection can be used again

_HEADERS = {
    "user-agent": "pytest-llm-bench",
    "content-type": "application/json",
    "accept-encoding": "identity",  # so that the size limit holds before anything is unpacked
}
# These describe one connection, and so are not forwarded.
_HOP_BY_HOP = (
    *("connection", "keep-alive", "proxy-authorization", "proxy-connection", "te", "trailer", "upgrade"),
    *("expect", "transfer-encoding", "content-length"),
)
_USAGE_OPTION = "stream_options|include_usage"
_TIMEOUT = {"timeout": {"connect": CONNECT_TIMEOUT_S}}
_ONE = httpx.Limits(max_connections=1, max_keepalive_connections=1, keepalive_expiry=30)


@dataclass(frozen=True, slots=True)
class _Target:
    base: SplitResult
    url: httpx.URL
    headers: Mapping[str, str]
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
        call = request.app_call
        if call and not call.signed and (counted := with_usage_asked(request)):
            # What we added must not break a call that works without it.
            try:
                with_usage = replace(request, app_call=call.with_body(counted))
                completion = await self._exchange(with_usage, target_of(with_usage, key), stream, deadline)
                if completion.status < 400 or not re.search(_USAGE_OPTION, completion.raw):
                    return replace(completion, raw=without_usage_event(completion.raw))
            except Fault as failure:
                if failure.kind != "request" or not re.search(_USAGE_OPTION, str(failure)):
                    raise
        return await self._exchange(request, target_of(request, key), stream, deadline)

    async def _exchange(self, request: Request, target: _Target, stream: bool, deadline: float) -> Completion:
        call = request.app_call
        body = call.content if call and call.content is not None else body_of(request, stream=stream)
        provider = request.model.provider
        transport = await self._transport_for(provider, target.base)
        reader: Reader | None = None
        first_token: float | None = None
        last_byte = started = clock.seconds()
        try:
            async with asyncio.timeout(deadline) as timer:
                response = await transport.handle_async_request(
                    http_request(call.method if call else "POST", target.url, target.headers, body)
                )
                try:
                    kind = ExchangeReader if call else Reader
                    reader = kind(request, response.status_code, response.headers, target.secrets)
                    async for chunk in response.aiter_bytes():
                        if reader.ended:
                            continue
                        reader.feed(chunk)
                        last_byte = clock.seconds()
                        if first_token is None and reader.has_output:
                            first_token = last_byte - started
                        if reader.ended and not timer.expired():
                            timer.reschedule(asyncio.get_running_loop().time() + LINGER_S)
                finally:
                    await response.aclose()
        except NETWORK_ERRORS as error:
            # An answer that has fully arrived is paid for, so a break after it does not undo it.
            if reader is None or not reader.whole:
                failure = network_fault(provider, error, deadline, target.secrets)
                failure.cut_short = reader is not None or isinstance(error, TimeoutError)
                raise (reader.billed(failure) if reader else failure) from None
        return replace(reader.result(), latency_s=last_byte - started, first_token_s=first_token)

    async def close(self) -> None:
        transport, self._transport = self._transport, None
        if transport:
            await transport.aclose()

    async def _transport_for(self, provider: Provider, base: SplitResult) -> httpx.AsyncHTTPTransport:
        if self._transport and self._base and self._base[:2] == base[:2]:  # the scheme and host
            return self._transport
        await self.close()
        self._transport, self._base = open_transport(provider, base), base
        return self._transport


def open_transport(provider: Provider, base: SplitResult) -> httpx.AsyncHTTPTransport:
    try:
        tls = _tls(base.scheme == "https")
    except OSError:
        remedy = "check SSL_CERT_FILE and SSL_CERT_DIR"
        raise fault("unreachable", provider, "needs certificates that cannot be loaded", remedy) from None
    try:
        return unmocked(httpx.AsyncHTTPTransport(verify=tls, limits=_ONE, proxy=_proxy(base)))
    except (ValueError, ImportError, httpx.InvalidURL):
        remedy = "set HTTPS_PROXY to an http:// URL, or install httpx[socks] for a SOCKS proxy"
        raise fault("unreachable", provider, "is behind a proxy that cannot be used", remedy) from None


def http_request(method: str, url: httpx.URL, headers: Mapping[str, str], body: Any) -> httpx.Request:
    """`body` is JSON, or an application's bytes, which go with its own headers."""
    if isinstance(body, bytes):
        content, usual, encoding = body or None, {"accept-encoding": "identity"}, "latin-1"
    else:
        content, usual, encoding = (
            None if body is None else dump(body).encode(errors="replace"),
            _HEADERS,
            "utf-8",
        )
    sent = {
        name: value.strip().encode(encoding, "replace") for name, value in (usual | dict(headers)).items()
    }
    return httpx.Request(
        method,
        url,
        headers=[(name.encode(), value) for name, value in sent.items()],
        content=content,
        extensions=_TIMEOUT,
    )


def checked_url(provider: Provider, url: SplitResult) -> httpx.URL:
    """Without the user and password, which `basic_header` sends."""
    try:
        return httpx.URL(public(url) + (f"?{url.query}" if url.query else ""))
    except (httpx.InvalidURL, UnicodeError):
        raise fault("account", provider, "is not a usable URL", "check its host") from None


def basic_header(url: SplitResult) -> dict[str, str]:
    return {"authorization": f"Basic {token}"} if (token := basic_token(url)) else {}


def load_transport() -> None:
    """Does now what would be unsafe on the broker's thread, while pytest changes the environment."""
    import_module("httpcore")  # httpx imports it only when it makes its first transport
    _proxies.cache_clear()
    _proxies()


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


def target_of(request: Request, key: str | None) -> _Target:
    """An application's own call goes to its address with its headers, and never with a key of ours."""
    provider, call = request.model.provider, request.app_call
    if call and request.model.from_app:
        url = urlsplit(call.url)
        dropped = (*_HOP_BY_HOP, *call.headers.get("connection", "").casefold().replace(",", " ").split())
        dropped += () if call.signed else ("host", "accept-encoding")
        dropped += ("content-encoding",) if call.content is None else ()
        headers = basic_header(url) | {
            name: value for name, value in call.headers.items() if name not in dropped
        }
        return _Target(url, checked_url(provider, url), headers, secrets_of(url, None, call.headers))
    key, protocol = _checked_key(provider, key), sender_of(request)
    target = _target(provider, protocol.path, key)
    return replace(target, headers=protocol.headers(request, key) | dict(target.headers))


@lru_cache(maxsize=64)
def _target(provider: Provider, path: str, key: str | None) -> _Target:
    if not provider.base_url:
        raise fault(
            "account", provider, "has no address", f"start it and set {provider.url_variable} to its URL"
        )
    base = urlsplit(provider.base_url)
    url = checked_url(provider, base._replace(path=base.path + path))
    return _Target(base, url, basic_header(base), secrets_of(base, key))


@cache
def _tls(needed: bool) -> ssl.SSLContext:
    # Loading the certificates takes a while, so plain HTTP gets a context that trusts nobody.
    return httpx.create_ssl_context() if needed else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


@cache
def _proxies() -> dict[str, str]:
    return urllib.request.getproxies()


def _proxy(base: SplitResult) -> str | None:
    proxies, host = _proxies(), base.netloc.rpartition("@")[2]
    if is_loopback(base.hostname) or urllib.request.proxy_bypass_environment(host, proxies):  # type: ignore[attr-defined]
        return None
    proxy = proxies.get(base.scheme) or proxies.get("all")
    return proxy if not proxy or "://" in proxy else f"http://{proxy}"


def network_fault(provider: Provider, error: Exception, deadline: float, secrets: tuple[str, ...]) -> Fault:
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
    elif not provider.key_required and provider.url_variable:
        remedy = f"start the server or check {provider.url_variable}"
    elif provider.name not in PRESETS or is_loopback(urlsplit(provider.base_url or "").hostname):
        remedy = "start the server or check the URL"
    else:
        remedy = "check the network and HTTPS_PROXY"
    return fault("unreachable", provider, f"cannot be reached ({said})", remedy)

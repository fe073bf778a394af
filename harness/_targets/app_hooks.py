"""Inside an application's process: diverts its HTTP requests to models, and leaves all others alone."""

import asyncio
import gzip
import io
import json
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import closing
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NamedTuple

# The end of a model call's path, and the keys of which its body has one. The first four can be recorded.
_ROUTES = {
    "/chat/completions": ("messages",),
    "/messages": ("messages",),
    "/responses": ("input", "prompt", "previous_response_id"),
    "/embeddings": ("input",),
    **dict.fromkeys(
        ("/completions", "/moderations", "/count_tokens", "/images/generations", "/audio/speech"),
        ("input", "prompt", "messages"),
    ),
    **dict.fromkeys(("/api/chat", "/api/generate", "/v2/chat"), ("prompt", "messages")),  # Ollama, Cohere
    **dict.fromkeys((":generateContent", ":streamGenerateContent"), ("contents",)),  # Gemini
}
_NEEDS_NO_MODEL = r"/chat/completions|/deployments/|/models/|/moderations"


class Response(NamedTuple):
    status: int
    headers: dict[str, str]
    body: bytes


# Gets the URL, the headers and the body. None means that the call is to go out as it is, unrecorded.
Divert = Callable[[str, Mapping[str, str], dict[str, Any]], "Future[Response | None]"]


def _route(method: str, url: object) -> str | None:
    path = str(url).partition("?")[0].rstrip("/")
    return next((end for end in _ROUTES if path.endswith(end)), None) if method.upper() == "POST" else None


def _model_call(method: str, url: object, content: Any) -> dict[str, Any] | None:
    """The body, if this is a call to a model. An application's own service may well have a /messages."""
    if not (route := _route(method, url)) or not isinstance(content, bytes | str):
        return None
    try:
        body = json.loads(
            gzip.decompress(content) if content[:2] == b"\x1f\x8b" and isinstance(content, bytes) else content
        )
    except (ValueError, OSError):
        return None
    if not isinstance(body, dict) or body.keys().isdisjoint(_ROUTES[route]):
        return None
    return body if "model" in body or re.search(_NEEDS_NO_MODEL, str(url)) else None


def _hook_httpx(httpx: Any, divert: Divert) -> None:
    """At the choice of the transport, so that the client's own, such as one over aiohttp, is covered too."""

    def respond(found: Response) -> Any:
        return httpx.Response(found.status, headers=found.headers, stream=httpx.ByteStream(found.body))

    class Transport:
        def __init__(self, real: Any) -> None:
            self.real = real

        def handle_request(self, request: Any) -> Any:
            body = _model_call(request.method, request.url, request.read())
            if body and (found := divert(str(request.url), request.headers, body).result()):
                return respond(found)
            return self.real.handle_request(request)

        async def handle_async_request(self, request: Any) -> Any:
            body = _model_call(request.method, request.url, await request.aread())
            if body and (found := await asyncio.wrap_future(divert(str(request.url), request.headers, body))):
                return respond(found)
            return await self.real.handle_async_request(request)

    for client in (httpx.Client, httpx.AsyncClient):

        def choose(self: Any, url: Any, real: Any = client._transport_for_url) -> Any:
            transport = real(self, url)
            in_process = type(transport).__name__ in (
                "ASGITransport",
                "WSGITransport",
                "_TestClientTransport",
            )
            return Transport(transport) if _route("POST", url) and not in_process else transport

        client._transport_for_url = choose


def _hook_requests(requests: Any, divert: Divert) -> None:
    from urllib3 import HTTPResponse

    real = requests.adapters.HTTPAdapter.send

    def send(self: Any, request: Any, *arguments: Any, **options: Any) -> Any:
        body = _model_call(request.method, request.url, request.body)
        if not body or not (found := divert(request.url, request.headers, body).result()):
            return real(self, request, *arguments, **options)
        return self.build_response(
            request, HTTPResponse(io.BytesIO(found.body), found.headers, found.status, preload_content=False)
        )

    requests.adapters.HTTPAdapter.send = send


def _hook_urllib(urllib: Any, divert: Divert) -> None:
    from http.client import HTTPMessage

    real = urllib.AbstractHTTPHandler.do_open

    def do_open(self: Any, kind: Any, request: Any, **options: Any) -> Any:
        body = _model_call(request.get_method(), request.full_url, request.data)
        if not body or not (found := divert(request.full_url, dict(request.header_items()), body).result()):
            return real(self, kind, request, **options)
        headers = HTTPMessage()
        headers["content-type"] = found.headers["content-type"]
        response = urllib.addinfourl(io.BytesIO(found.body), headers, request.full_url, found.status)
        response.msg = "OK" if found.status == 200 else "Bad Request"
        return response

    urllib.AbstractHTTPHandler.do_open = do_open


def _hook_aiohttp(aiohttp: Any, divert: Divert) -> None:
    """Its responses cannot be made without a connection, so each is served once on loopback."""
    real = aiohttp.ClientSession._request

    async def request(self: Any, method: str, url: Any, **options: Any) -> Any:
        whole = self._build_url(url).update_query(options.get("params") or {})
        sent = _route(method, whole) and (options.get("data") or json.dumps(options.get("json"), default=str))
        body, headers = (
            _model_call(method, whole, sent),
            {**self.headers, **dict(options.get("headers") or {})},
        )
        if not body or not (found := await asyncio.wrap_future(divert(str(whole), headers, body))):
            return await real(self, method, url, **options)

        async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            await reader.readuntil(b"\r\n\r\n")
            head = f"HTTP/1.0 {found.status} \r\ncontent-type: {found.headers['content-type']}\r\n\r\n"
            writer.write(head.encode() + found.body)
            writer.close()

        with closing(await asyncio.start_server(serve, "127.0.0.1", 0)) as server:
            return await real(self, "GET", f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}")

    aiohttp.ClientSession._request = request


_HOOKS = {
    "httpx": _hook_httpx,
    "httpx2": _hook_httpx,
    "requests": _hook_requests,
    "urllib.request": _hook_urllib,
    "aiohttp": _hook_aiohttp,
}


def install(divert: Divert) -> None:
    """Hooks each library as the application imports it, so that none is loaded in vain."""

    class Finder:
        @staticmethod
        def find_spec(
            name: str, path: Sequence[str] | None, target: ModuleType | None = None
        ) -> ModuleSpec | None:
            others = (one.find_spec(name, path, target) for one in sys.meta_path if one is not Finder)
            spec = next(filter(None, others), None) if name in _HOOKS else None
            if spec and spec.loader:
                load = spec.loader.exec_module

                def exec_module(module: ModuleType) -> None:
                    load(module)
                    _HOOKS[name](module, divert)

                spec.loader.exec_module = exec_module  # type: ignore[method-assign]
            return spec

    for name in _HOOKS.keys() & sys.modules.keys():
        _HOOKS[name](sys.modules[name], divert)
    sys.meta_path.insert(0, Finder)

"""Inside an application's process: shows the broker each request and connection before it goes out.

The broker decides what happens to it (see `app_calls`). The hooks sit at the bottom of each HTTP library, so
a mock such as respx answers first. A child process loads this file alone, possibly in another environment
and an older Python, so it imports only the standard library.
"""

from __future__ import annotations

import io
import json
import os
import socket
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from contextvars import ContextVar
from functools import partial, wraps
from http import HTTPStatus
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

ADDRESS_VARIABLE = "HARNESS_BROKER"
OWN_THREADS = "harness-"  # how the names of the harness's threads start; they are never watched
_CHILD_SITE = str(Path(__file__).with_name("child_site"))
_NODE_GUARD = f"--require {json.dumps(str(Path(_CHILD_SITE, 'node_guard.cjs')), ensure_ascii=False)} "
_LOCAL = ("", "localhost", "127.0.0.1", "::1", "::ffff:127.0.0.1", "0.0.0.0", "::")
_REASONS = {status.value: status.phrase for status in HTTPStatus}
_POPEN_ENV = 9  # how many of Popen's arguments stand between `args` and `env`
_INHERITED = object()

_watches: list[Callable[[], str]] = []  # the addresses in use, the innermost last
_own_watch: ContextVar[Callable[[], str] | None] = ContextVar("harness_watch", default=None)
_patches: list[tuple[Any, str, Any, Any]] = []
_idle: dict[tuple[int, str], list[Any]] = {}  # connections to the broker, by process and port
_busy: set[Any] = set()
_names_of: dict[str, set[str]] = {}  # by IP address: the names that were looked up to get it
_aiohttp_host: ContextVar[str] = ContextVar("harness_host", default="")


class Response(NamedTuple):
    status: int
    headers: list[tuple[str, str]]
    body: bytes


@contextmanager
def watching(address: str | Callable[[], str]) -> Iterator[None]:
    """Shows this process's requests, and those of the Python processes that it starts, to the broker.

    A request belongs to the `watching` that its task or thread entered. Any other thread, such as a pool's,
    works for the one that was entered last. A function is called for the address only when it is needed.
    """
    watch = partial(str, address) if isinstance(address, str) else address
    added = child_environ(address, os.environ) if isinstance(address, str) else {}
    before = {name: os.environ.get(name) for name in added}
    outer = _own_watch.get()
    os.environ.update(added)
    _own_watch.set(watch)
    _watches.append(watch)
    if len(_watches) == 1:
        sys.meta_path.insert(0, _Finder)
        for name in _HOOKS:
            if sys.modules.get(name):
                _HOOKS[name](sys.modules[name])
    try:
        yield
    finally:
        _watches.remove(watch)
        _own_watch.set(outer)
        for name, value in before.items():
            os.environ.pop(name, None)
            os.environ.update({} if value is None else {name: value})
        if not _watches:
            _remove_hooks()


def child_environ(
    address: str, environ: Mapping[str, str], allowed: Iterable[str] | None = None
) -> dict[str, str]:
    """The variables that make a new Python or Node process watch itself.

    In a replay, which has `allowed` hosts, other programs are given the broker as a proxy that refuses all.
    """
    paths = [
        path for path in environ.get("PYTHONPATH", "").split(os.pathsep) if path not in ("", _CHILD_SITE)
    ]
    added = {
        ADDRESS_VARIABLE: address,
        "PYTHONPATH": os.pathsep.join([_CHILD_SITE, *paths]),
        "NODE_OPTIONS": _NODE_GUARD + environ.get("NODE_OPTIONS", "").replace(_NODE_GUARD, ""),
    }
    if allowed is not None:
        port, _, token = address.partition("/")
        proxy, direct = (
            f"http://{token}:x@127.0.0.1:{port}",
            ",".join(["localhost", "127.0.0.1", "::1", *allowed]),
        )
        for name, value in {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": direct}.items():
            added[name] = added[name.upper()] = value
    return added


def waits_for_broker() -> bool:
    return bool(_busy)


def is_local(host: str) -> bool:
    return host in _LOCAL or host.endswith(".localhost")


def _address() -> str:
    """Empty where nothing is watched."""
    watches = _watches[:]
    if not watches or threading.current_thread().name.startswith(OWN_THREADS):
        return ""
    own = _own_watch.get()
    return (own if own and own in watches else watches[-1])()


def _ask(address: str, message: dict[str, Any], body: bytes = b"") -> tuple[dict[str, Any], bytes]:
    """Each way, a line of JSON and then `size` bytes. Raises where the broker refuses a connection."""
    port, _, token = address.partition("/")
    idle = _idle.setdefault((os.getpid(), port), [])
    try:
        channel = idle.pop()
    except IndexError:
        with closing(socket.SocketType()) as plain:  # the class below the hooks, and below pytest-socket's
            plain.connect(("127.0.0.1", int(port)))
            plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with _Socket(fileno=plain.detach()) as connection:
                connection.settimeout(None)
                channel = connection.makefile("rwb")
    _busy.add(channel)
    try:
        channel.write(json.dumps({**message, "token": token, "size": len(body)}).encode() + b"\n" + body)
        channel.flush()
        if not (line := channel.readline()):
            raise ConnectionError("the run that started this application is over")
        answer = json.loads(line)
        body = channel.read(answer["size"])
    finally:
        _busy.discard(channel)
    idle.append(channel)
    if "refused" in answer:
        raise ConnectionRefusedError(answer["refused"])
    return answer, body


class _Socket(socket.socket):
    """Closes quietly when the process ends, and works while pytest-socket has replaced `socket.socket`."""

    def accept(self) -> tuple[socket.socket, Any]:
        number, address = self._accept()  # type: ignore[attr-defined]
        return _Socket(fileno=number), address

    def __del__(self) -> None:
        socket.SocketType.close(self)


def loopback_socket() -> socket.socket:
    """Bound to a free port, for the broker to listen on."""
    listener = _Socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.bind(("127.0.0.1", 0))
    return listener


class _Offer:
    """One HTTP request. If the broker has `wanted` its body, it may then answer the request."""

    last_answered = ("", "")  # the next request of this method and URL is sent whole at once

    def __init__(self, method: Any, url: Any, headers: Iterable[tuple[Any, Any]], unix: bool = False) -> None:
        self._address = _address()
        self._head: dict[str, Any] = {"method": _text(method).upper(), "url": _text(url), "unix": unix}
        self._head["headers"] = [(_text(name), _text(value)) for name, value in headers]
        self._route = (self._head["method"], self._head["url"])
        self.wanted = bool(self._address) and (
            self._route == _Offer.last_answered or bool(_ask(self._address, self._head)[0].get("wanted"))
        )

    def send(self, body: bytes) -> Response | None:
        """None where the request is to go out as it is."""
        answer, body = _ask(self._address, {**self._head, "whole": True}, body)
        if "status" not in answer:
            return None
        _Offer.last_answered = self._route
        return Response(answer["status"], [tuple(pair) for pair in answer["headers"]], body)

    async def send_async(self, body: bytes) -> Response | None:
        import asyncio
        from concurrent.futures import ThreadPoolExecutor

        thread = ThreadPoolExecutor(1)  # the loop's own pool would limit the calls in flight
        try:
            return await asyncio.wrap_future(thread.submit(self.send, body))
        finally:
            thread.shutdown(wait=False)


def _text(value: Any) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


def _url(scheme: str, host: str, port: int | None, target: str) -> str:
    if "://" in target.partition("?")[0][:8]:  # as it is sent to a proxy
        return target
    host = f"[{host}]" if ":" in host and "[" not in host else host
    return (
        f"{scheme}://{host}{'' if port in (None, 443 if scheme == 'https' else 80) else f':{port}'}{target}"
    )


def _bytes(body: Any) -> bytes:
    """A body as http.client and urllib3 take it."""
    body = body.read() if hasattr(body, "read") else body or b""
    if isinstance(body, (bytes, bytearray, memoryview)):
        return bytes(body)
    return body.encode() if isinstance(body, str) else b"".join(map(_bytes, body))


def _patch(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """The decorated function replaces `owner.name`, and is given the real one first."""

    def apply(hook: Callable[..., Any]) -> None:
        real = getattr(owner, name)

        @wraps(real)
        def hooked(*arguments: Any, **options: Any) -> Any:
            return hook(real, *arguments, **options)

        _patches.append((owner, name, vars(owner).get(name, _INHERITED), hooked))
        setattr(owner, name, hooked)

    return apply


def _remove_hooks() -> None:
    sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not _Finder]
    while _patches:
        owner, name, real, hooked = _patches.pop()
        if vars(owner).get(name) is not hooked:  # a mock lies over it, and ours now passes everything on
            continue
        if real is _INHERITED:
            delattr(owner, name)
        else:
            setattr(owner, name, real)


def _check_host(host: Any) -> None:
    host = _text(host or "").lower()
    if not is_local(host) and (address := _address()):
        _ask(address, {"hosts": [host, *_names_of.get(host, ()), _aiohttp_host.get()]})


def _hook_socket(module: Any) -> None:
    def look_up(real: Any, host: Any, *arguments: Any, **options: Any) -> Any:
        if host == socket.gethostname():  # libraries look up their own machine to name it in logs
            return real(host, *arguments, **options)
        _check_host(host)
        found = real(host, *arguments, **options)
        for place in [found] if isinstance(found, str) else [one[-1][0] for one in found]:
            _names_of.setdefault(place, set()).add(_text(host).lower())
        return found

    def reach(real: Any, self: Any, *arguments: Any) -> Any:
        if self.family in (socket.AF_INET, socket.AF_INET6):
            try:
                _check_host(arguments[-1][0])
            except ConnectionRefusedError:
                self.close()
                raise
        return real(self, *arguments)

    for name in ("getaddrinfo", "gethostbyname"):
        _patch(module, name)(look_up)
    for name in ("connect", "connect_ex", "sendto"):
        _patch(_Socket.__base__, name)(reach)


def _hook_subprocess(subprocess: Any) -> None:
    @_patch(subprocess.Popen, "__init__")
    def start(real: Any, self: Any, args: Any, *arguments: Any, **options: Any) -> None:
        if len(arguments) <= _POPEN_ENV and (address := _address()):
            environ = os.environ if options.get("env") is None else options["env"]
            args = args if isinstance(args, (str, bytes, os.PathLike)) else list(args)
            options["env"] = {**environ, **_announce(address, args, environ, options.get("shell"))}
        real(self, args, *arguments, **options)


def _hook_os(module: Any) -> None:
    @_patch(module, "system")
    def system(real: Any, command: Any) -> Any:
        import shlex

        added = _announce(address, command, os.environ, True) if (address := _address()) else {}
        exports = (f"export {name}={shlex.quote(value)}; " for name, value in added.items())
        return real("".join(exports) + os.fsdecode(command) if os.name == "posix" else command)


def _announce(address: str, command: Any, environ: Mapping[str, str], shell: Any) -> dict[str, str]:
    """Tells the broker of a child process that is about to start. Returns the variables to add for it."""
    words = [os.fsdecode(one)[:2000] for one in (command[:50] if isinstance(command, list) else [command])]
    bases = {_text(name): _text(value) for name, value in environ.items() if "_BASE_URL" in _text(name)}
    answer, _ = _ask(address, {"child": ["sh", "-c", *words] if shell else words, "bases": bases})
    return {**answer.get("bases", {}), **child_environ(address, environ, answer.get("allowed"))}


def _hook_httpcore(httpcore: Any) -> None:
    """Under httpx. A pool first gives each request this connection, and a real one if that is unavailable."""

    class Connection:
        def __init__(self, unix: bool) -> None:
            self._unix = unix

        def handle_request(self, request: Any) -> Any:
            if not (offer := self._offer(request)).wanted:
                raise httpcore.ConnectionNotAvailable
            body = b"".join(request.stream)
            return self._respond(request, body, offer.send(body))

        async def handle_async_request(self, request: Any) -> Any:
            if not (offer := self._offer(request)).wanted:
                raise httpcore.ConnectionNotAvailable
            body = b"".join([part async for part in request.stream])
            return self._respond(request, body, await offer.send_async(body))

        def _offer(self, request: Any) -> _Offer:
            url = request.url
            whole = _url(_text(url.scheme), _text(url.host), url.port, _text(url.target))
            try:
                return _Offer(request.method, whole, request.headers, self._unix)
            except ConnectionError as error:
                raise httpcore.ConnectError(str(error)) from None

        def _respond(self, request: Any, body: bytes, found: Response | None) -> Any:
            if found:
                return httpcore.Response(found.status, headers=found.headers, content=found.body)
            request.stream = httpcore.Response(200, content=body).stream  # the first one is used up
            raise httpcore.ConnectionNotAvailable

    def assign(real: Any, pool: Any) -> Any:
        for request in pool._requests if _address() else ():
            if request.is_queued() and not hasattr(request, "offered"):
                request.offered = True
                request.assign_to_connection(Connection(bool(pool._uds)))
        return real(pool)

    for pool in (httpcore.ConnectionPool, httpcore.AsyncConnectionPool):
        _patch(pool, "_assign_requests_to_connections")(assign)


def _hook_urllib3(urllib3: Any) -> None:
    """Under requests and boto3."""

    @_patch(urllib3.HTTPConnectionPool, "urlopen")
    def urlopen(
        real: Any,
        pool: Any,
        method: str,
        url: str,
        body: Any = None,
        headers: Any = None,
        *more: Any,
        **options: Any,
    ) -> Any:
        whole = _url(pool.scheme, pool.host, pool.port, url)
        offer = _Offer(method, whole, (pool.headers if headers is None else headers).items())
        if offer.wanted and (found := offer.send(body := _bytes(body))):
            reading = {name: options.get(name, True) for name in ("preload_content", "decode_content")}
            return urllib3.HTTPResponse(
                io.BytesIO(found.body), found.headers, found.status, request_method=method, **reading
            )
        return real(pool, method, url, body or None if offer.wanted else body, headers, *more, **options)


def _hook_http_client(client: Any) -> None:
    """Under urllib and httplib2."""

    @_patch(client.HTTPConnection, "request")
    def request(
        real: Any, self: Any, method: str, url: str, body: Any = None, headers: Any = None, **options: Any
    ) -> None:
        host, port = (self._tunnel_host, self._tunnel_port) if self._tunnel_host else (self.host, self.port)
        offer = _Offer(
            method,
            _url("https" if self.default_port == 443 else "http", host, port, url),
            (headers or {}).items(),
        )
        if offer.wanted:
            body = _bytes(body.encode("latin-1") if isinstance(body, str) else body) or None
        if not offer.wanted or not (found := offer.send(body or b"")):
            return real(self, method, url, body, headers or {}, **options)  # type: ignore[no-any-return]
        received = SimpleNamespace(makefile=lambda mode: io.BufferedReader(io.BytesIO(as_http(found))))
        response = client.HTTPResponse(received, method=method)
        response.begin()

        def getresponse() -> Any:
            del self.getresponse
            return response

        self.getresponse = getresponse
        return None


def _hook_aiohttp(aiohttp: Any) -> None:
    """Its responses cannot be made without a connection, so each is served once on loopback."""
    import asyncio

    @_patch(aiohttp.BaseConnector, "connect")
    async def connect(real: Any, self: Any, request: Any, *arguments: Any, **options: Any) -> Any:
        url, unix = request.url, isinstance(self, aiohttp.UnixConnector)
        unsent = "content-encoding" if request.compress else ""  # it compresses only as it writes
        headers = [pair for pair in request.headers.items() if pair[0].lower() != unsent]
        offer, found = _Offer(request.method, url, headers, unix), None
        if offer.wanted:
            found = await offer.send_async(await request.body.as_bytes() if request.body else b"")
        if not found:
            token = _aiohttp_host.set(url.host)  # it may look names up without the socket module
            try:
                return await real(self, request, *arguments, **options)
            finally:
                _aiohttp_host.reset(token)

        served = as_http(found)

        def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> Any:
            server.close()
            return answer(reader, writer)

        async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            with closing(writer):
                await reader.readuntil(b"\r\n\r\n")
                writer.write(served)
                await reader.read()

        server = await asyncio.start_server(serve, "127.0.0.1", 0)
        request.url = url.build(scheme="http", host="127.0.0.1", port=server.sockets[0].getsockname()[1])
        request.proxy = None
        try:
            return await real(self, request, *arguments, **options)
        finally:
            request.url = url


def as_http(response: Response) -> bytes:
    lines = [f"HTTP/1.1 {response.status} {_REASONS.get(response.status, '')}", "connection: close"]
    lines += [f"{name}: {value}" for name, value in response.headers]
    return "\r\n".join([*lines, "", ""]).encode("latin-1", "replace") + response.body


_HOOKS: dict[str, Callable[[Any], None]] = {
    "socket": _hook_socket,
    "os": _hook_os,
    "subprocess": _hook_subprocess,
    "httpcore": _hook_httpcore,
    "httpcore2": _hook_httpcore,
    "urllib3": _hook_urllib3,
    "http.client": _hook_http_client,
    "aiohttp": _hook_aiohttp,
}


class _Finder:
    """Hooks each library as the application imports it, so that none is loaded in vain."""

    @staticmethod
    def find_spec(name: str, path: Any, target: Any = None) -> Any:
        others = (one.find_spec(name, path, target) for one in sys.meta_path if one is not _Finder)
        spec: Any = next(filter(None, others), None) if name in _HOOKS else None
        if spec and spec.loader:

            def exec_module(module: Any) -> None:
                del spec.loader.exec_module
                spec.loader.exec_module(module)
                if _watches:
                    _HOOKS[name](module)

            spec.loader.exec_module = exec_module
        return spec

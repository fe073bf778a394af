"""The HTTP server that a `command` application takes for its provider."""

import asyncio
import base64
import re
from collections.abc import Awaitable, Callable, Mapping
from urllib.parse import urlsplit

import h11

from harness._targets.app_hooks import Response, as_http

# The variables that lead a client to it, and where they point by default.
BASE_URLS = {
    "OPENAI_BASE_URL": "https://api.openai.com/v1",
    "ANTHROPIC_BASE_URL": "https://api.anthropic.com",
    "GOOGLE_GEMINI_BASE_URL": "https://generativelanguage.googleapis.com",
}
Handle = Callable[[str, str, dict[str, str], bytes], Awaitable[Response]]


def proxy_environ(address: str) -> dict[str, str]:
    """Clients add the version to two of them."""
    return {
        name: f"http://127.0.0.1:{address}/{name}{urlsplit(usual).path}" for name, usual in BASE_URLS.items()
    }


def proxy_token(headers: Mapping[str, str]) -> str:
    """The user's name in a proxy's URL."""
    return base64.b64decode(headers["proxy-authorization"].rpartition(" ")[2]).decode().partition(":")[0]


def real_url(path: str, environ: Mapping[str, str]) -> str:
    """Where a request would have gone. `path` is what follows the token."""
    name, _, rest = path.partition("/")
    base = urlsplit((environ.get(name, "").strip() or BASE_URLS[name]).rstrip("/"))
    rest, _, query = f"/{rest}".removeprefix(urlsplit(BASE_URLS[name]).path).partition("?")
    if name != "OPENAI_BASE_URL" and not re.search(r"/v1\w*/", base.path + rest):  # as Vercel's SDK sends it
        rest = ("/v1" if name == "ANTHROPIC_BASE_URL" else "/v1beta") + rest
    return base._replace(path=base.path + rest, query="&".join(filter(None, [base.query, query]))).geturl()


async def serve_http(
    start: bytes, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, handle: Handle
) -> None:
    """One request, of which `start` has been read."""
    connection, body, head = h11.Connection(h11.SERVER), bytearray(), None
    connection.receive_data(start)
    try:
        while not isinstance(event := connection.next_event(), h11.EndOfMessage):
            if isinstance(event, h11.Request):
                head = event
                writer.write(b"HTTP/1.1 100 \r\n\r\n" * connection.they_are_waiting_for_100_continue)
            elif isinstance(event, h11.Data):
                body += event.data
            elif event is h11.NEED_DATA:
                connection.receive_data(await reader.read(2**16))
            else:
                return
    except h11.RemoteProtocolError:
        return
    assert head
    headers = {name.decode(): value.decode("latin-1") for name, value in head.headers}
    writer.write(as_http(await handle(head.method.decode(), head.target.decode(), headers, bytes(body))))
    await writer.drain()

"""One attempt at a time, over real loopback sockets."""

import asyncio
import gzip
import json
import logging
import socket
import time
from contextlib import suppress
from email.utils import formatdate
from urllib.parse import urlsplit

import pytest
from chat_server import Raw
from wire_helpers import SHIPPED, send

from harness._core.errors import Fault
from harness._core.types import Message, Request
from harness._protocols import connection
from harness._protocols.catalogue import Catalogue
from harness._protocols.connection import Connection
from harness._protocols.reader import MAX_BODY_MB

KEY = "k3y-of/the+test-0123456789"
HANG, CLOSE = object(), object()
STREAM = b"HTTP/1.1 200 -\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"


def http(status, body, headers=""):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    return f"HTTP/1.1 {status} -\r\nContent-Length: {len(data)}\r\n{headers}\r\n".encode() + data


def chat(text):
    return {"choices": [{"message": {"content": text}, "finish_reason": "stop"}], "usage": {"cost": 0.25}}


def chunk(text):
    return f"{len(text):x}\r\n{text}\r\n".encode()


def event(text, finish=None):
    return chunk(
        f"data: {json.dumps({'choices': [{'delta': {'content': text}, 'finish_reason': finish}]})}\n\n"
    )


DONE = chunk("data: [DONE]\n\n")


class Exchange:
    """Sends one request per script. A script lists bytes to write, seconds to wait, HANG or CLOSE."""

    def __init__(self, *scripts, url="http://127.0.0.1:{port}/v1", name=None, text="Hello", **options):
        self.heads, self.bodies, self.results, self.connections = [], [], [], 0
        self._scripts = list(scripts)
        asyncio.run(self._run(url, name, text, {"key": KEY, "stream": False, "deadline": 20} | options))
        self.result = self.results[-1]

    async def _run(self, url, name, text, options):
        server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.port = server.sockets[0].getsockname()[1]
        url = url.format(port=self.port)
        environ = {"ANTHROPIC_BASE_URL": url}
        model = Catalogue({}).resolve(name or "m", base_url=None if name else url, environ=environ)
        link = Connection()
        for _ in range(len(self._scripts)):
            try:
                self.results.append(await link.send(Request(model, (Message("user", text),)), **options))
            except Fault as fault:
                self.results.append(fault)
        await link.close()
        server.close()

    async def _serve(self, reader, writer):
        self.connections += 1
        with suppress(asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            while await self._answer(reader, writer):
                pass
        writer.close()

    async def _answer(self, reader, writer):
        head = (await reader.readuntil(b"\r\n\r\n")).decode()
        self.heads.append(head)
        size = int(head.lower().split("content-length: ")[1].split()[0])
        self.bodies.append(json.loads(await reader.readexactly(size)))
        for step in self._scripts.pop(0):
            if step is CLOSE:
                return False
            if isinstance(step, bytes):
                writer.write(step)
                await writer.drain()
            else:
                await asyncio.sleep(3600 if step is HANG else step)
        return True


OK = [http(200, chat("Hi"))]


def test_a_reply_with_its_bill_and_latency():
    exchange = Exchange(OK, text="Héllo \ud83d")
    reply = exchange.result
    assert (reply.text, reply.cost_usd, reply.cost_origin, reply.first_token_s) == (
        "Hi",
        0.25,
        "billed",
        None,
    )
    assert reply.latency_s > 0
    assert exchange.heads[0].startswith("POST /v1/chat/completions ")
    assert f"authorization: Bearer {KEY}\r\n" in exchange.heads[0]
    assert exchange.bodies[0]["messages"] == [{"role": "user", "content": "Héllo ?"}]


def test_one_connection_serves_replies_errors_and_streams():
    stream = [STREAM, event("Hi", "stop"), DONE, chunk("")]
    exchange = Exchange(OK, [http(500, b"")], stream, OK)
    assert (exchange.connections, len(exchange.heads), exchange.result.text) == (1, 4, "Hi")


def test_anthropic_protocol_at_a_local_address():
    body = {"content": [{"type": "text", "text": "Hi"}], "stop_reason": "end_turn"}
    exchange = Exchange([http(200, body)], url="http://127.0.0.1:{port}", name="anthropic:m")
    assert exchange.result.text == "Hi"
    assert exchange.heads[0].startswith("POST /v1/messages ")
    assert f"x-api-key: {KEY}\r\n" in exchange.heads[0]
    assert "anthropic-version" in exchange.heads[0]


def test_the_first_token_is_the_first_text():
    reply = Exchange([STREAM, event(""), 0.05, event("H"), event("i", "stop"), DONE, chunk("")]).result
    assert reply.text == "Hi"
    assert 0.04 < reply.first_token_s <= reply.latency_s


@pytest.mark.parametrize("ending", [[CLOSE], [DONE, CLOSE], [DONE, HANG]])
def test_a_break_after_the_whole_answer_loses_nothing(ending, monkeypatch):
    monkeypatch.setattr(connection, "LINGER_S", 0.01)
    assert Exchange([STREAM, event("Hi", "stop"), *ending], stream=True, deadline=3600).result.text == "Hi"


@pytest.mark.parametrize(
    "script",
    [
        [CLOSE],
        [OK[0][:-5], CLOSE],
        [b"no HTTP at all\r\n\r\n"],
        [STREAM, event("H"), CLOSE],
        [STREAM, event("H"), chunk("")],
        [http(200, b"not gzip", "Content-Encoding: gzip\r\n")],
    ],
)
def test_a_broken_reply_is_transient_and_the_next_call_works(script):
    first, second = Exchange(script, OK).results
    assert (first.kind, second.text) == ("transient", "Hi")


@pytest.mark.parametrize("script", [[HANG], [STREAM, HANG], [STREAM, *[chunk(" "), 0.02] * 10_000]])
def test_the_deadline_is_on_the_wall_clock(script):
    fault = Exchange(script, deadline=0.2).result
    assert fault.kind == "transient"
    assert "within 0.2 s" in str(fault)


@pytest.mark.parametrize("packed", [False, True])
def test_a_reply_past_the_size_limit_is_refused(packed):
    body = b" " * (MAX_BODY_MB * 2**20 + 1)
    huge = http(200, gzip.compress(body, 1), "Content-Encoding: gzip\r\n") if packed else http(200, body)
    first, second = Exchange([huge], OK).results
    assert (first.kind, second.text) == ("request", "Hi")
    assert f"limit of {MAX_BODY_MB} MB" in str(first)


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("Retry-After: 86400", 86400),
        ("Retry-After: 1.5", 1.5),
        ("Retry-After-Ms: 250", 0.25),
        ("Retry-After: Wed, 21 Oct 2015 07:28:00 GMT", 0),
        ("Retry-After: soon", None),
        ("Retry-After: -1", None),
        ("Retry-After: nan", None),
    ],
)
def test_retry_after(header, seconds):
    fault = Exchange([http(429, b"", f"{header}\r\n")]).result
    assert (fault.kind, fault.retry_after) == ("rate_limit", seconds)


def test_retry_after_as_a_date():
    date = formatdate(time.time() + 7200, usegmt=True)
    assert 3600 < Exchange([http(503, b"", f"Retry-After: {date}\r\n")]).result.retry_after <= 7200


def test_a_redirect_is_not_followed():
    exchange = Exchange([http(307, b"", "Location: /elsewhere\r\n")])
    assert (exchange.result.kind, len(exchange.heads)) == ("model", 1)
    assert "redirect" in str(exchange.result)


def test_a_404_from_a_custom_url_hints_at_v1():
    fault = Exchange([http(404, b"404 page not found")], url="http://127.0.0.1:{port}").result
    assert fault.kind == "model"
    assert "ends in /v1" in str(fault)


def test_an_alias_sent_to_another_server_says_how_to_send_its_id(server):
    server.reply = Raw({"error": {"message": "no such model"}}, 404)
    model = SHIPPED.resolve("haiku", base_url=server.url, environ={})
    with pytest.raises(
        Fault, match=r"does not serve 'haiku'.* --model anthropic/claude-haiku-4.5 for its id"
    ):
        send(Request(model, (Message("user", "Hi"),)))


def test_a_server_that_is_not_running():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))  # ours, and not listening
        fault = Exchange(OK, url=f"http://me:hunter2@127.0.0.1:{held.getsockname()[1]}/v1").result
    assert fault.kind == "unreachable"
    assert "start the server" in str(fault)
    assert "hunter2" not in str(fault)


def test_an_echoed_key_is_hidden_in_a_fault_and_not_in_a_reply():
    echo = chat(f"<think>{KEY}</think>Your key is {KEY}.") | {"model": KEY}
    split = [STREAM, event(KEY[:9]), event(KEY[9:], "stop"), DONE, chunk("")]
    late = http(500, {"error": "x" * 230 + KEY})
    broken = f"{KEY}\r\n\r\n".encode()
    results = Exchange([http(200, echo)], split, [http(401, {"error": KEY})], [late], [broken]).results
    assert results[0].text == f"Your key is {KEY}."
    assert "HARNESS_API_KEY" in str(results[2])
    assert [type(result) is Fault for result in results] == [False, False, True, True, True]
    assert KEY[:6] not in repr(results[2:])


@pytest.mark.parametrize("key", ["ollama", "anything"])
def test_a_placeholder_key_leaves_answers_alone(key):
    assert Exchange([http(200, chat(f"Ask {key}."))], key=key).result.text == f"Ask {key}."


def test_secrets_in_the_url_are_sent_but_never_shown(caplog):
    caplog.set_level(logging.INFO)
    url = "http://me:p%40ss@127.0.0.1:{port}/v1?api-key=query-secret"
    exchange = Exchange([http(400, {"error": "saw p@ss, bWU6cEBzcw== and query-secret"})], url=url, key=None)
    assert exchange.heads[0].startswith("POST /v1/chat/completions?api-key=query-secret ")
    assert "authorization: Basic bWU6cEBzcw==" in exchange.heads[0]
    assert "saw [hidden], [hidden] and [hidden]" in str(exchange.result)
    assert "query-secret" not in str(exchange.result) + caplog.text


@pytest.mark.parametrize("key", ["“pasted-with-quotes”", "two\nlines"])
def test_a_key_that_cannot_be_sent_is_named_by_its_variable(key):
    exchange = Exchange(OK, key=key)
    assert (exchange.result.kind, exchange.heads) == ("account", [])
    assert "HARNESS_API_KEY" in str(exchange.result)
    assert key[1:6] not in str(exchange.result)


def test_no_key_means_no_header():
    assert "authorization" not in Exchange(OK, key=None).heads[0].lower()


def test_llama_server_needs_its_address():
    fault = Exchange(OK, name="llama-server:m").result
    assert fault.kind == "account"
    assert "LLAMA_SERVER_URL" in str(fault)


def test_proxy_variables_hold_except_for_loopback(monkeypatch):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        proxy = f"127.0.0.1:{held.getsockname()[1]}"
        monkeypatch.setenv("http_proxy", proxy)
        monkeypatch.setenv("no_proxy", "near.invalid")
        monkeypatch.setattr(connection, "_proxies", connection._proxies.__wrapped__)
        assert Exchange(OK).result.text == "Hi"
        assert connection._proxy(urlsplit("http://far.invalid/v1")) == f"http://{proxy}"
        assert connection._proxy(urlsplit("http://near.invalid:8000/v1")) is None
        monkeypatch.setattr(connection, "is_loopback", lambda host: False)
        exchange = Exchange(OK)
    assert (exchange.result.kind, exchange.heads) == ("unreachable", [])

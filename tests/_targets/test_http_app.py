"""Applications under `apps:` in the catalogue, asked over loopback."""

import asyncio
import datetime
import socket

import pytest
from chat_server import Raw

from harness._core.errors import Fault, UsageError
from harness._protocols.catalogue import load_catalogue
from harness._targets.http_app import ask_http_app, missing_variables, read_app

TOKEN = "t0k-3n"
ENTRY = """
    url: ${BOT_URL}/chat
    headers: {Authorization: "Bearer ${BOT_TOKEN}"}
    body: {message: "{{ input }}"}
"""


@pytest.fixture
def load(tmp_path):
    def load(entry):
        (tmp_path / "models.yaml").write_text(f"apps:\n  staging:{entry}", encoding="utf-8")
        return read_app("staging", load_catalogue(tmp_path / "models.yaml").apps["staging"])

    return load


def ask(app, url, deadline=20, **values):
    environ = {"BOT_URL": url, "BOT_TOKEN": TOKEN, "LOCALE": "en"}
    return asyncio.run(ask_http_app(app, {"input": "Hi"} | values, environ, deadline))


def test_the_answer_and_the_rest(load, server):
    server.reply = Raw({"data": {"answer": "Six", "hits": [{"text": "Tides"}]}, "ms": 4})
    app = load(ENTRY + "    text: data.answer\n    context: $.data.hits[0].text")
    assert ask(app, server.url) == (
        "Six",
        {"data": {"hits": [{"text": "Tides"}]}, "ms": 4, "context": "Tides"},
    )
    assert (server.requests, server.headers[0]["authorization"]) == ([{"message": "Hi"}], f"Bearer {TOKEN}")


@pytest.mark.parametrize("sent", [{"text": "Six"}, "Six", '"Six"'])
def test_without_a_path_the_answer_is_text_or_the_whole_reply(load, server, sent):
    server.reply = Raw(sent)
    assert ask(load(ENTRY), server.url) == ("Six", {})


def stream(*events):
    return Raw("".join(f"{one}\r\n\r\n" for one in events), headers={"Content-Type": "text/event-stream"})


@pytest.mark.parametrize(
    ("keys", "events", "rest"),
    [
        ("", [": hi", "data: In", "data:  4", "data: 2\ndata: days", "event: done\ndata: ok"], {}),
        ("", ['data: "In 4"', 'data: "2\\ndays"', "data: [DONE]"], {}),
        ("", ['data: {"text": "In 42"}', 'data: {"text": "\\ndays"}', 'data: {"ms": 4}'], {"ms": 4}),
        ("", ["data: In 4", "data: 2", "data:\ndata: days", "data: In 42\ndata: days"], {}),
        ("", ["data: In", "data: In 42", "data: In 42\ndata: days"], {}),
        ("event: say", ["event: think\ndata: Hm", "event: say\ndata: In 42\ndata: days"], {}),
        (
            "text: choices.0.delta\n    context: sources",
            [
                'event: sources\ndata: ["a"]',
                'data: {"choices": [{"delta": "In 42\\ndays"}]}',
                'data: {"choices": []}',
            ],
            {"sources": ["a"], "context": ["a"]},
        ),
    ],
)
def test_server_sent_events_are_joined(load, server, keys, events, rest):
    server.reply = stream(*events)
    assert ask(load(f"{ENTRY}    {keys}"), server.url) == ("In 42\ndays", rest)


def test_values_keep_their_types_and_are_never_expanded(load, server):
    server.reply = Raw("ok")
    app = load(
        """
    url: ${BOT_URL}/chat?q={{ input }}
    body:
      q: "Q: {{input}} in ${LOCALE}"
      turns: "{{ history }}"
      row: ["{{ case.Order No. }}", "{{ case.day }}", "{{ system }}", 3, "3"]
    """
    )
    text, history = '${BOT_TOKEN} {{ case }} "&é', [{"role": "user", "content": "${BOT_TOKEN}"}]
    ask(app, server.url, input=text, history=history, case={"order no.": 7, "day": datetime.date(2026, 1, 2)})
    assert server.requests == [
        {"q": f"Q: {text} in en", "turns": history, "row": [7, "2026-01-02", None, 3, "3"]}
    ]
    with pytest.raises(Fault, match="this case lacks"):
        ask(app, server.url, case={})


def test_variables_never_come_back_in_a_fault(load, server):
    app = load(ENTRY.replace("}/chat", "}/chat?code=${LOCALE}"))
    for reply in (
        Raw({"detail": f"{TOKEN} {server.url}"}, 500),
        Raw({"other": f"{TOKEN} {server.url}"}),
    ):
        server.reply = reply
        with pytest.raises(Fault, match=r"^app staging .*\[hidden\] \[hidden\]"):
            ask(app, server.url)


@pytest.mark.parametrize(
    ("reply", "kind", "says"),
    [
        (Raw("", 429, {"Retry-After": "3"}), "rate_limit", "HTTP 429"),
        (Raw("", 503), "transient", "HTTP 503"),
        (Raw(None), "transient", "dropped"),
        (Raw("", 401), "account", "credentials"),
        (Raw("", 404), "model", "`url`"),
        (Raw("", 307), "model", "redirect"),
        (Raw({"detail": [{"loc": ["body", "q"], "msg": "Required"}]}, 422), "request", "body.q: Required"),
        (Raw({"answer": "Six"}), "request", "nothing at 'text'.*answer"),
        (Raw({"text": None}), "request", "nothing at"),
        (Raw("<p>Sign in</p>", headers={"Content-Type": "text/html"}), "request", "web page"),
        (stream("data: In", "event: error\ndata: no index"), "transient", "broke off.*no index"),
        (stream('data: {"text": "In"}', 'data: {"error": "no index"}'), "transient", "broke off.*no index"),
        (stream('data: {"token": "In"}'), "request", "no event with text at 'text'.*token"),
        (stream("event: think\ndata: Hm", "event: say\ndata: In"), "request", "think, say.*`event`"),
    ],
)
def test_faults(load, server, reply, kind, says):
    server.reply = reply
    with pytest.raises(Fault, match=says) as caught:
        ask(load(ENTRY), server.url)
    assert (caught.value.kind, caught.value.retry_after) == (kind, 3 if kind == "rate_limit" else None)


def test_an_application_that_is_down_or_hangs_or_has_no_address(load):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{held.getsockname()[1]}"
        with pytest.raises(Fault, match=r"^app staging cannot be reached"):
            ask(load(ENTRY), url)
        held.listen()
        with pytest.raises(Fault, match=r"within 0\.05 s"):
            ask(load(ENTRY), url, deadline=0.05)
    with pytest.raises(Fault, match="must start with http"):
        ask(load(ENTRY), "localhost")
    with pytest.raises(Fault, match="needs BOT_URL"):
        ask(load(ENTRY), "")
    assert missing_variables(load(ENTRY), {"BOT_TOKEN": " "}) == ["BOT_URL", "BOT_TOKEN"]


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("{{ input }}", "{{ inptu }}", "line 5: .*did you mean input"),
        ("{{ input }}", "Hello", "never sent the question"),
        ('{message: "{{ input }}"}', "Hello", "must be JSON"),
        ('"{{ input }}"', "{{ input }}", "quote values"),
        ("${BOT_URL}", "localhost:80", "line 3: .*http://"),
        ("headers", "header", "did you mean headers"),
        ("    body", "    method: fetch\n    body", "unknown method"),
    ],
)
def test_a_mistake_in_an_entry(load, old, new, says):
    with pytest.raises(UsageError, match=says):
        load(ENTRY.replace(old, new))

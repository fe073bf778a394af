"""An application's own calls, made by the real SDKs: read, forwarded, redirected and answered."""

import json
import random
from dataclasses import replace

import anthropic
import httpx2
import openai
import pytest
from chat_server import Raw, completion
from test_wire import mangle
from tool_helpers import ASK, CONVERSATION, GROQ, OSLO, ROME, asking
from wire_helpers import (
    CITY,
    EVENTS,
    PATHS,
    PREFIXES,
    SHIPPED,
    checked_body,
    fits,
    model,
    sdk_type,
    send,
)

from harness._core.errors import Fault, NoReply
from harness._core.parts import AppCall, ToolCall
from harness._core.tokens import fewest_input, most_input_of
from harness._core.types import Completion, Prices
from harness._protocols.model_calls import is_embedding, read_call, redirect, write_reply
from harness._protocols.prices import FREE, priced, prices_for
from harness._protocols.protocols import body_of

APP_KEY, OUR_KEY = "app-k3y/0123456789", "our-k3y-9876543210"
HELLO = {"model": "m", "messages": [{"role": "user", "content": "Hi"}]}
CALLS = (ToolCall("c", "weather", OSLO), ToolCall("d", "weather", ROME))
REPLY = Completion("Looking…", input_tokens=30, cached_tokens=10, output_tokens=7, tool_calls=CALLS)


def read(url, body=HELLO, environ=None, headers=None):
    headers = {"authorization": f"Bearer {APP_KEY}"} | (headers or {})
    return read_call(AppCall(url, headers, body), SHIPPED, environ or {}, 0)


def serve(server, protocol, reply=REPLY):
    def respond(body):
        kind, data = write_reply(AppCall(PATHS[protocol], {}, body), reply)
        return Raw(data.decode(), headers={"Content-Type": kind})

    server.reply = respond


def ask_with_sdk(protocol, stream, url, answer):
    """What an application sees: text, calls, and tokens in and out. `answer` turns its call into a reply."""

    def hook(sent):
        call = AppCall(str(sent.url), dict(sent.headers), json.loads(sent.content))
        kind, data = write_reply(call, answer(read_call(call, SHIPPED, {}, 0)))
        return httpx2.Response(200, headers={"content-type": kind}, content=data)

    options = {"api_key": APP_KEY, "max_retries": 0, "_strict_response_validation": True}
    options["http_client"] = httpx2.Client(transport=httpx2.MockTransport(hook))
    body = body_of(asking(f"{PREFIXES[protocol]}:m", CONVERSATION))
    if protocol == "anthropic-messages":
        api = anthropic.Anthropic(base_url=url.removesuffix("/v1"), **options).messages
        reply = api.stream(**body).__enter__().get_final_message() if stream else api.create(**body)
        text = "".join(block.text for block in reply.content if block.type == "text")
        calls = [(block.id, block.name, block.input) for block in reply.content if block.type == "tool_use"]
        return (
            text,
            calls,
            reply.usage.input_tokens + reply.usage.cache_read_input_tokens,
            reply.usage.output_tokens,
        )
    client = openai.OpenAI(base_url=url, **options)
    if protocol == "openai-responses":
        api = client.responses
        reply = api.stream(**body).__enter__().get_final_response() if stream else api.create(**body)
        calls = [
            (one.call_id, one.name, json.loads(one.arguments))
            for one in reply.output
            if one.type == "function_call"
        ]
        return reply.output_text, calls, reply.usage.input_tokens, reply.usage.output_tokens
    api, usage = client.chat.completions, {"stream_options": {"include_usage": True}}
    reply = api.stream(**body, **usage).__enter__().get_final_completion() if stream else api.create(**body)
    message = reply.choices[0].message
    calls = [
        (one.id, one.function.name, json.loads(one.function.arguments)) for one in message.tool_calls or ()
    ]
    return message.content or "", calls, reply.usage.prompt_tokens, reply.usage.completion_tokens


SEEN = ("Looking…", [("c", "weather", {"city": "Oslo"}), ("d", "weather", {"city": "Rome"})], 30, 7)
each_form = pytest.mark.parametrize(("protocol", "stream"), [(p, s) for p in PREFIXES for s in (False, True)])


@each_form
def test_a_call_is_forwarded_as_it_is(server, protocol, stream):
    serve(server, protocol)

    def forward(request):
        reply = send(request, key=OUR_KEY, stream=not stream)
        assert server.requests == [request.app_call.body]
        assert (reply.text, reply.tool_calls, reply.input_tokens, reply.output_tokens) == (
            "Looking…",
            CALLS,
            30,
            7,
        )
        assert write_reply(request.app_call, reply)[1] == reply.raw.encode()
        return reply

    assert ask_with_sdk(protocol, stream, server.url, forward) == SEEN
    assert APP_KEY in str(server.headers)
    assert OUR_KEY not in str(server.headers)


@each_form
@pytest.mark.parametrize("target", PREFIXES)
def test_a_call_is_redirected_with_our_key_alone(server, protocol, stream, target):
    serve(server, target)
    other = model(f"{PREFIXES[target]}:other", url=server.url)
    other = replace(other, provider=replace(other.provider, name="custom"))

    def forward(request):
        moved = redirect(request, other)
        assert (moved.app_call is not None) == (target == protocol)
        assert APP_KEY not in repr(moved.app_call and moved.app_call.headers)
        return send(moved, key=OUR_KEY)

    assert ask_with_sdk(protocol, stream, "http://127.0.0.1:9/v1", forward) == SEEN
    (body,), (headers,) = server.requests, server.headers
    assert fits(body, sdk_type(target, bool(body.get("stream"))))
    assert body["model"] == "other"
    assert read(server.url + PATHS[target], body).messages[:3] == CONVERSATION[:3]
    assert OUR_KEY in str(headers)
    assert APP_KEY not in str(headers)
    assert not any("stainless" in name for name in headers)


@each_form
@pytest.mark.parametrize("change", [{"text": ""}, {"tool_calls": ()}, {"text": "", "tool_calls": ()}])
def test_the_sdks_read_a_written_reply_without_text_or_calls(protocol, stream, change):
    reply = replace(REPLY, **change)
    text, calls, *_ = ask_with_sdk(protocol, stream, "http://127.0.0.1:9/v1", lambda request: reply)
    assert (text, len(calls)) == (reply.text, len(reply.tool_calls))


@each_form
@pytest.mark.parametrize("finish", ["stop", "length", "refusal"])
def test_how_a_reply_ended_reaches_the_application(server, protocol, stream, finish):
    serve(server, protocol, Completion("So", finish_reason=finish))
    reply = send(read(server.url + PATHS[protocol], HELLO | {"stream": stream}))
    assert (reply.text, reply.finish_reason, reply.input_tokens) == ("So", finish, None)


def test_real_replies_reach_the_application_unchanged(server, shared_data):
    folder = shared_data / "wire_tools"
    for entry in json.loads((folder / "index.json").read_bytes())["responses"]:
        exchange = json.loads((folder / entry["file"]).read_bytes())
        if entry["http_status"] == 200:
            sent = exchange.get("response_sse") or json.dumps(exchange["response"])
            server.reply = Raw(
                sent, headers={"Content-Type": EVENTS["content-type"]} if entry["stream"] else {}
            )
            request = read(server.url + PATHS[entry["protocol"]], exchange["request"])
            reply = send(request)
            assert write_reply(request.app_call, reply)[1].decode().strip() == sent.strip()
            for call, expected in zip(reply.tool_calls, entry["expected"]["calls"], strict=True):
                assert call.id == expected["id"] or not expected["id"]
            assert server.requests[-1] == exchange["request"]


def test_usage_is_asked_for_and_kept_from_an_application_that_did_not_ask(server):
    serve(server, "openai-chat")
    reply = send(read(f"{server.url}/chat/completions", HELLO | {"stream": True}))
    assert (server.requests[0]["stream_options"], reply.output_tokens) == ({"include_usage": True}, 7)
    assert (
        reply.raw.encode()
        == write_reply(AppCall("/chat/completions", {}, HELLO | {"stream": True}), REPLY)[1]
    )


def test_a_server_that_refuses_to_be_asked_for_usage_is_asked_without(server):
    serve(server, "openai-chat")
    answer, refusal = server.reply, Raw({"error": "unknown field stream_options"}, 400)
    server.reply = lambda body: refusal if "stream_options" in body else answer(body)
    reply = send(read(f"{server.url}/chat/completions", HELLO | {"stream": True}))
    assert (reply.text, reply.output_tokens) == ("Looking…", None)


def test_headers_of_one_connection_are_not_forwarded(server):
    headers = {"host": "old", "content-length": "1", "content-encoding": "gzip", "accept-encoding": "br"}
    headers |= {"connection": "X-Hop", "x-hop": "1", "anthropic-beta": "b", "x-title": "Café"}
    send(read(f"{server.url}/chat/completions", headers=headers))
    seen = server.headers[0]
    assert (seen["anthropic-beta"], seen["accept-encoding"]) == ("b", "identity")
    assert seen["host"] in server.url
    assert not {"x-hop", "content-encoding"} & set(seen)


def test_a_fault_holds_none_of_the_applications_keys(server):
    url = f"{server.url}/chat/completions?api-version=1&key=query-secret"
    request = read(url, headers={"api-key": "header-secret"})
    secrets = f"{APP_KEY} query-secret header-secret"
    server.reply = Raw({"error": secrets}, 401)
    with pytest.raises(Fault, match="refused the application's key") as caught:
        send(request)
    assert caught.value.kind == "account"
    assert not any(secret in f"{caught.value} {request}" for secret in secrets.split())


def test_an_empty_answer_is_the_applications_to_handle_but_no_answer_is_a_fault(server):
    request = read(f"{server.url}/chat/completions")
    server.reply = completion("")
    assert json.loads(send(request).raw) == server.reply.body
    server.reply = Raw({"choices": []})
    with pytest.raises(Fault, match="empty reply"):
        send(request)


@pytest.mark.parametrize("error", [GROQ, {"error": {"message": "No", "param": "temperature"}}])
def test_a_lasting_refusal_is_the_applications_to_handle(server, error):
    server.reply = Raw(error, 400)
    reply = send(read(f"{server.url}/chat/completions", body_of(asking("openai:m"))))
    assert (reply.status, json.loads(reply.raw), reply.cost_usd) == (400, error, 0)


@pytest.mark.parametrize("texts", ["a b c", ["a b", "c"], [1, 2, 3], [[1, 2], [3]]])
def test_embeddings(server, texts):
    server.reply = Raw({"data": [{"embedding": [0.5]}], "usage": {"prompt_tokens": 3, "total_tokens": 3}})
    request = read(f"{server.url}/embeddings", {"model": "e", "input": texts})
    assert (is_embedding(request), request.model.max_tokens, fewest_input(request.messages)) == (True, 0, 3)
    assert redirect(request, model("haiku")) is request
    reply = send(request)
    assert priced(reply, replace(request.model, prices=Prices(1e6, 0))).cost_usd == 3
    assert write_reply(request.app_call, reply) == (
        "application/json",
        json.dumps(server.reply.body).encode(),
    )


@pytest.mark.parametrize(
    ("url", "name", "endpoint", "price"),
    [
        ("https://api.openai.com/v1/chat/completions", "gpt-4o-mini", "openai", 0.15),
        ("https://api.openai.com:443/v1/responses/", "gpt-4o-mini", "openai/responses", 0.15),
        ("https://api.openai.com/v1/embeddings", "text-embedding-3-small", "openai/embeddings", 0.02),
        ("https://api.anthropic.com/v1/messages?beta=true", "claude-haiku-4-5", "anthropic", 1),
        (
            "https://me:secret@far.invalid/v1/chat/completions?key=secret",
            "Haiku",
            "https://far.invalid/v1",
            1,
        ),
        (f"https://far.invalid/{APP_KEY}/chat/completions", "gpt-4o", "https://far.invalid/[hidden]", None),
        ("http://localhost:11434/v1/chat/completions", "deepseek-r1", "ollama", 0),
        ("http://127.0.0.1:5555/v1/chat/completions", "smollm2-135m", "llama-server", 0),
    ],
)
def test_the_address_gives_the_provider_and_the_prices(url, name, endpoint, price):
    asked = read(url, HELLO | {"model": name}).model
    prices = prices_for(asked)
    assert (asked.id, asked.provider.endpoint, prices and prices.input) == (name, endpoint, price)
    assert (asked.provider.key_variable, asked.provider.key_required) == (None, False)
    assert "secret" not in repr(asked)


def test_a_local_server_named_in_the_environment_is_free_under_the_same_endpoint():
    url = "http://localhost:5555/v1/chat/completions"
    named = read(url, environ={"LLAMA_SERVER_URL": "http://127.0.0.1:5555", "OLLAMA_HOST": "a b"}).model
    assert (prices_for(named), named.provider.endpoint) == (FREE, read(url).model.provider.endpoint)


@pytest.mark.parametrize(
    ("body", "cap"),
    [
        ({}, 4096),
        ({"model": "gpt-5"}, 16384),
        ({"max_tokens": 10, "n": 3}, 30),
        ({"max_completion_tokens": 9}, 9),
    ],
)
def test_the_cap_on_the_reply(body, cap):
    assert read("http://h/chat/completions", HELLO | body).model.max_tokens == cap


@pytest.mark.parametrize("protocol", PREFIXES)
def test_no_body_is_too_odd_to_read(protocol):
    rng = random.Random(protocol)
    body = body_of(replace(asking(f"{PREFIXES[protocol]}:m", CONVERSATION), output_schema=json.dumps(CITY)))
    for _ in range(300):
        request = read("http://h" + PATHS[protocol], {key: mangle(value, rng) for key, value in body.items()})
        assert most_input_of(request) > 0
        json.dumps([request.model.id, [one.content for one in request.messages]], ensure_ascii=False).encode()


def test_a_redirected_body_is_fitted_to_the_model():
    asked = {
        "messages": [{"role": "developer", "content": "Hi"}],
        "seed": 1,
        "temperature": 0.5,
        "top_p": 0.9,
    }
    asked |= {"model": "m", "max_completion_tokens": 9000, "reasoning_effort": "minimal", "user": "u"}
    request = read("https://api.openai.com/v1/chat/completions", asked)
    local = redirect(request, model("smollm2-135m"))
    assert local.app_call.body == {
        **{"model": "smollm2-135m", "messages": [{"role": "system", "content": "Hi"}]},
        **{"seed": 1, "temperature": 0, "top_p": 0.9, "max_tokens": 512},
    }
    reasoning = checked_body(redirect(request, model("openai:gpt-5")))
    assert reasoning == {key: asked[key] for key in ("messages", "seed", "max_completion_tokens", "user")} | {
        "model": "gpt-5"
    }
    assert redirect(request, model("anthropic:claude-haiku-4-5")).model.temperature == 0.5
    assert redirect(request, model("anthropic:claude-opus-4-7")).model.temperature is None


def test_a_responses_call_stays_one_at_openai():
    request = read("http://h/v1/responses", {"model": "m", "input": "Hi", "previous_response_id": "r"})
    moved = redirect(request, model("openai:gpt-4o")).app_call
    assert (moved.url, moved.body["previous_response_id"]) == ("https://api.openai.com/v1/responses", "r")
    assert "store" not in moved.body


@pytest.mark.parametrize(
    ("target", "choice"),
    [
        ("anthropic:claude-haiku-4-5", {"type": "tool", "name": "weather"}),
        ("anthropic:claude-opus-5-5", None),
        ("openai:gpt-6-luna", {"type": "function", "name": "weather"}),
    ],
)
def test_a_forced_call_crosses_protocols_where_the_model_takes_one(target, choice):
    forced = {"tool_choice": {"type": "function", "function": {"name": "weather"}}, "stop": "END"}
    request = read("http://h/chat/completions", body_of(asking("openai:m", ASK)) | forced)
    body = checked_body(redirect(request, model(target)))
    assert body.get("tool_choice") == choice
    assert body.get("stop_sequences") == (["END"] if "claude" in target else None)


def test_an_image_by_url_crosses_protocols_and_a_path_is_never_read():
    def showing(url):
        content = [{"type": "image_url", "image_url": {"url": url}}]
        request = read(
            "http://h/chat/completions", HELLO | {"messages": [{"role": "user", "content": content}]}
        )
        return checked_body(redirect(request, model("anthropic:m")))["messages"][0]["content"][0]["source"]

    assert showing("https://far.invalid/a.png") == {"type": "url", "url": "https://far.invalid/a.png"}
    with pytest.raises(NoReply, match="an image"):
        showing(__file__)


@pytest.mark.parametrize(
    ("change", "says"),
    [
        ({"previous_response_id": "r"}, "previous_response_id"),
        ({"tools": [{"type": "web_search"}]}, "web_search"),
        ({"input": [{"role": "user", "content": [{"type": "input_file", "file_data": OSLO}]}]}, "input_file"),
    ],
)
def test_what_cannot_cross_protocols_is_not_dropped_in_silence(change, says):
    with pytest.raises(NoReply, match=says):
        redirect(read("http://h/responses", {"model": "m", "input": "Hi"} | change), model("haiku"))

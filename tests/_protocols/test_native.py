"""Gemini, Bedrock, Ollama and Cohere in their own protocols."""

import base64
import json
import random
from functools import partial

import native_replies as made
import pytest
from test_wire import mangle
from wire_helpers import SHIPPED, model

from harness._broker.worst_cost import WorstCost, with_limit
from harness._core.errors import Fault, NoReply
from harness._core.parts import AppCall
from harness._protocols.exchanges import ExchangeReader
from harness._protocols.model_calls import read_call, redirect
from harness._protocols.protocols import protocol_at, protocol_of
from harness._protocols.reader import Reader

GEMINI = "https://generativelanguage.googleapis.com/v1/models/"
VERTEX = "https://us-east5-aiplatform.googleapis.com/v1/projects/my-project/locations/us-east5/publishers/"
BEDROCK = "https://bedrock-runtime.us-east-1.amazonaws.com/model/"
SONNET = "anthropic.claude-sonnet-4-5-20250929-v1%3A0"
ARN = "arn%3Aaws%3Abedrock%3Aus-east-1%3A123456789012%3Ainference-profile%2F"
HI = {"messages": [{"role": "user", "content": "Hi"}]}
CONTENTS = {"contents": [{"role": "user", "parts": [{"text": "Hi"}]}]}
CONVERSE = {"messages": [{"role": "user", "content": [{"text": "Hi"}]}]}
CLAUDE = HI | {"anthropic_version": "1", "max_tokens": 9}
# The list prices of input and output, in USD per million tokens.
CHATS = [
    (f"{GEMINI}gemini-2.5-flash:generateContent", CONTENTS, made.gemini, (0.3, 2.5)),
    (
        f"{VERTEX}google/models/gemini-2.5-flash:streamGenerateContent?alt=sse",
        CONTENTS,
        made.gemini,
        (0.3, 2.5),
    ),
    (f"{VERTEX}anthropic/models/claude-sonnet-4-5@20250929:rawPredict", CLAUDE, made.claude, (3, 15)),
    (f"{BEDROCK}{ARN}us.{SONNET}/converse", CONVERSE, made.converse, (3.3, 16.5)),
    (f"{BEDROCK}global.{SONNET}/invoke", CLAUDE, partial(made.claude, framing=made.chunks), (3, 15)),
    (f"{BEDROCK}us.amazon.nova-pro-v1%3A0/invoke", CONVERSE, made.converse, (0.8, 3.2)),
    ("http://127.0.0.1:5555/api/chat", HI | {"model": "llama3"}, made.ollama, (0, 0)),
    ("https://api.cohere.com/v2/chat", HI | {"model": "command-a-03-2025"}, made.cohere, (2.5, 10)),
]


def asking(url, body):
    assert protocol_at(url, body)
    return read_call(AppCall(url, {}, body), SHIPPED, {}, 0)


def read(request, headers, content, status=200):
    reader = Reader(request, status, headers)
    for start in range(0, len(content), 61):
        reader.feed(content[start : start + 61])
    return reader.result()


@pytest.mark.parametrize(("url", "body", "reply", "rates"), CHATS)
def test_chats_are_read_and_priced(url, body, reply, rates):
    request = asking(url, body)
    assert [(one.role, one.content) for one in request.messages] == [("user", "Hi")]
    identity = request.model.provider.endpoint + request.model.id + protocol_of(request).route_of(url)
    assert not any(private in identity for private in ("my-project", "123456789012"))
    for stream in (False, True):
        said, called = (read(request, *reply(stream, call)) for call in (False, True))
        assert (said.text, said.finish_reason, called.finish_reason) == ("Paris", "stop", "tool_calls")
        assert [(one.name, json.loads(one.arguments)) for one in called.tool_calls] == [
            ("weather", made.OSLO)
        ]
        assert (said.input_tokens, said.cached_tokens, said.output_tokens) == (100, 0, 10)
        assert said.cost_usd == pytest.approx((100 * rates[0] + 10 * rates[1]) / 1e6)
    headers, content = reply(True, False)
    with pytest.raises(Fault):
        read(request, headers, content[: len(content) // 2])
    if WorstCost(request).takes_limit:
        assert protocol_of(request).token_limit(with_limit(request, 77).app_call.body) == 77
    with pytest.raises(NoReply, match="choose the model in the application"):
        redirect(request, model("haiku"))


@pytest.mark.parametrize(("url", "body", "reply", "rates"), CHATS)
def test_no_body_is_too_odd_to_read(url, body, reply, rates):
    rng, answer = random.Random(url), json.loads(reply(False, True)[1])
    for _ in range(150):
        request = asking(url, {key: mangle(value, rng) for key, value in body.items()})
        assert (WorstCost(request).cost() or 0) >= 0
        try:
            assert read(request, *made.whole(mangle(answer, rng))).input_tokens != -1
        except Fault as fault:
            assert "\n" not in str(fault)  # noqa: PT017


def test_a_result_finds_a_call_that_has_no_id():
    url, body, reply, _ = CHATS[0]
    (call,) = read(asking(url, body), *reply(False, True)).tool_calls
    calls = [{"function_call": {"name": name, "args": made.OSLO}} for name in ("weather", "time")]
    results = [
        {"functionResponse": {"name": name, "response": {"result": name}}} for name in ("time", "weather")
    ]
    later = asking(url, {"contents": [{"role": "model", "parts": calls}, {"role": "user", "parts": results}]})
    assert [one.content for one in later.messages if one.call_id == call.id] == ["weather"]


COUNTED = {"x-amzn-bedrock-input-token-count": "100", "x-amzn-bedrock-output-token-count": "10"}
METRICS = {"amazon-bedrock-invocationMetrics": {"inputTokenCount": 100, "outputTokenCount": 10}}
BILLED = {"meta": {"billed_units": {"input_tokens": 100, "output_tokens": 10}}}
LLAMA = f"{BEDROCK}meta.llama3-3-70b-instruct-v1%3A0/invoke"
PREDICTED = {"predictions": [{"embeddings": {"statistics": {"token_count": 50}}}] * 2}


@pytest.mark.parametrize(
    ("url", "body", "response", "text", "millionths"),
    [
        (LLAMA, {"prompt": "Hi"}, made.whole({"generation": "Paris"}, **COUNTED), "Paris", 79.2),
        (LLAMA, {"prompt": "Hi"}, made.chunks({"generation": "Pa"}, {"generation": "ris"} | METRICS), "Paris", 79.2),
        (f"{BEDROCK}amazon.titan-embed-text-v2%3A0/invoke", {"inputText": "Hi"}, made.whole({}, **COUNTED), "", 2),
        (f"{VERTEX}google/models/gemini-embedding-001:predict", {"instances": [{"content": "Hi"}]}, made.whole(PREDICTED), "", 15),
        ("https://api.cohere.com/v1/chat", {"model": "command-a", "message": "Hi"}, made.whole({"text": "Paris"} | BILLED), "Paris", 350),
        ("https://api.cohere.com/v2/embed", {"model": "embed-v4.0", "texts": ["Hi"]}, made.whole({"embeddings": {}} | BILLED), "", 12),
        ("https://api.cohere.com/v2/rerank", {"model": "rerank-v5.0-pro", "query": "Hi", "documents": ["a"]}, made.whole({"results": []} | BILLED), "", 5),
        ("http://localhost:11434/api/generate", {"model": "m", "prompt": "Hi"}, made.whole({"response": "Paris", "done": True, "prompt_eval_count": 100}), "Paris", 0),
        ("http://localhost:11434/api/embed", {"model": "m", "input": "Hi"}, made.whole({"embeddings": [], "prompt_eval_count": 100}), "", 0),
        ("https://api.openai.com/v1/completions", {"model": "gpt-3.5-turbo-instruct", "prompt": "Hi"}, made.whole({"choices": [{"text": "Paris"}], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}), "Paris", 170),
    ],
)  # fmt: skip
def test_other_routes_are_read_and_priced(url, body, response, text, millionths):
    request = asking(url, body)
    reply = read(request, *response)
    assert (reply.text, reply.input_tokens, protocol_of(request).generates) == (text, 100, bool(text))
    assert reply.cost_usd == pytest.approx(millionths / 1e6)
    assert "Hi" in request.messages[-1].content


def test_an_error_inside_a_stream_is_a_fault():
    for (url, body, *_), response in (
        (CHATS[3], made.frames(("messageStart", {}), ("throttlingException", {"message": "Slow down"}))),
        (CHATS[6], made.lines({"message": {"content": "Pa"}}, {"error": "Slow down"})),
    ):
        with pytest.raises(Fault, match="Slow down"):
            read(asking(url, body), *response)


def test_a_reply_in_an_unknown_shape_is_kept_and_its_cost_is_unknown(monkeypatch):
    url, body, *_ = CHATS[-1]
    headers, content = made.whole({"reply": "Paris"})
    for _ in range(2):
        reader = ExchangeReader(request := asking(url, body), 200, headers, ())
        reader.feed(content)
        assert (reader.result().raw, reader.result().cost_usd) == (content.decode(), None)
        monkeypatch.setattr(protocol_of(request), "read", lambda partial, body: body["said"])
        monkeypatch.setattr(protocol_of(request), "usage", lambda partial: partial.usage["in"])


def test_real_exchanges_are_read(shared_data):
    folder = shared_data / "wire_native"
    for entry in json.loads((folder / "index.json").read_bytes())["exchanges"]:
        exchange, expected = json.loads((folder / entry["file"]).read_bytes()), entry["expected"]
        request = asking(exchange["url"], exchange["request_body"])
        content = exchange.get("response_body", "").encode() or base64.b64decode(
            exchange["response_body_base64"]
        )
        headers = {"content-type": exchange["content_type"], **exchange.get("response_headers", {})}
        if "error" in expected:
            with pytest.raises(Fault, match=expected["error"][:40]) as caught:
                read(request, headers, content, exchange["status"])
            assert caught.value.kind == "model"
            continue
        reply = read(request, headers, content)
        for name in expected.keys() & vars(type(reply)).keys() - {"tool_calls"}:
            assert getattr(reply, name) == expected[name], (entry["file"], name)
        calls = [(one["name"], one["arguments"]) for one in expected.get("tool_calls", ())]
        assert [(one.name, json.loads(one.arguments)) for one in reply.tool_calls] == calls
        assert request.messages
        unlisted = "nova-2-multimodal" in request.model.id
        assert (reply.cost_usd is None) == (reply.input_tokens is None or unlisted), entry["file"]

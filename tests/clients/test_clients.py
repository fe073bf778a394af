"""Applications on the providers' real packages, against a stand-in on loopback: recorded, priced, replayed.

These need the `clients` extra, and run only when named: `pytest tests/clients`.
"""

import json
import re
from functools import partial
from pathlib import Path

import native_replies as made
import pytest
from any_server import AnyServer
from made_apps import stored

KEY = "dummy-key-0123456789abcdef"
# The ways in which each application asks.
WAYS = {
    "on_gemini": "plain stream tool async embed vertex",
    "on_bedrock": "plain stream tool tool_stream claude claude_stream embed",
    "on_ollama": "plain stream tool async embed",
    "on_cohere": "plain stream tool tool_stream embed rerank",
    "on_mistral": "plain stream embed",
    "on_litellm": "gemini gemini_stream bedrock bedrock_stream ollama cohere async",
}
MODELS = (
    *("gemini-2.5-flash", "gemini-embedding-001", "amazon.nova-pro-v1:0", "amazon.titan-embed-text-v2:0"),
    *("anthropic.claude-sonnet-4-5-20250929-v1:0", "llama3", "command-a-03-2025", "embed-v4.0"),
    *("rerank-v5.0-pro", "mistral-small-latest", "mistral-embed"),
)
EVALS = """
from harness import Scenario, ask

@ask([Scenario(way, way) for way in WAYS.split()])
def test_answers(reply, scenario):
    assert reply.text == {"embed": "[0.25, 0.5]", "rerank": "1"}.get(scenario.id, "Paris")
    calls = [(call.name, call.arguments, call.result) for call in reply.calls]
    assert calls == [("weather", {"city": "Oslo"}, "sunny")] * scenario.id.startswith("tool")
"""


def mistral(stream, call):
    head = {"id": "c", "object": "chat.completion", "created": 0, "model": "mistral-small-latest"}
    head["usage"] = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    said = {"delta" if stream else "message": {"role": "assistant", "content": "Paris"}}
    return (made.sse if stream else made.whole)(
        head | {"choices": [{"index": 0, "finish_reason": "stop"} | said]}
    )


BILLED = {"id": "e", "meta": {"billed_units": {"input_tokens": 100}}}
EMBEDDED = {
    "id": "e",
    "object": "list",
    "model": "mistral-embed",
    "usage": {"prompt_tokens": 100, "total_tokens": 100},
}
FIXED = {
    "EmbedContents": {"embeddings": [{"values": made.VECTOR}], "usageMetadata": {"promptTokenCount": 100}},
    "titan-embed": {"embedding": made.VECTOR, "inputTextTokenCount": 100},
    "/api/embed": {"embeddings": [made.VECTOR], "prompt_eval_count": 100},
    "/api/show": {"template": "", "model_info": {}},
    "/v2/embed": {"embeddings": {"float": [made.VECTOR]}} | BILLED,
    "/v2/rerank": {"results": [{"index": 1, "relevance_score": 0.9}]} | BILLED,
    "/v1/embeddings": EMBEDDED | {"data": [{"object": "embedding", "index": 0, "embedding": made.VECTOR}]},
}
CHATS = {
    "enerateContent": made.gemini,
    "/converse": made.converse,
    "/invoke": partial(made.claude, framing=made.chunks),
    "/api/chat": made.ollama,
    "/v2/chat": made.cohere,
    "/chat/completions": mistral,
}


def respond(seen):
    text = seen.body.decode()
    if fixed := [body for route, body in FIXED.items() if route in seen.path]:
        return fixed[0]
    reply = next(reply for route, reply in CHATS.items() if route in seen.path)
    stream = "stream" in seen.path or json.loads(text).get("stream", False)
    return 200, *reply(stream, "weather" in text and "sunny" not in text)


@pytest.fixture
def provider():
    with AnyServer() as server:
        server.reply = respond
        yield server


@pytest.mark.parametrize("app", WAYS)
def test_an_application_is_recorded_priced_and_replayed(project, provider, monkeypatch, app):
    url = provider.url
    monkeypatch.delenv("GOOGLE_APPLICATION_CREDENTIALS", raising=False)
    quiet = {
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_GCE_CHECK": "true",
        "MISTRAL_SDK_TELEMETRY": "false",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    }
    for name, value in (quiet | {"STAND_IN": url, "OLLAMA_API_BASE": url, "STAND_IN_KEY": KEY}).items():
        monkeypatch.setenv(name, value)
    entries = {name: {"base_url": url, "prices": {"input": 1, "output": 2}} for name in MODELS}
    project.write("fixtures/models.yaml", json.dumps({"models": entries}))
    project.write("evals/test_ways.py", EVALS.replace("WAYS", repr(WAYS[app])))
    project.write(f"{app}.py", (Path(__file__).parent / "apps" / f"{app}.py").read_bytes())
    flags, cases = (f"--app={app}:answer", "--concurrency=1"), len(WAYS[app].split())

    project.run(*flags).assert_outcomes(passed=cases)
    calls = [one.path for one in provider.seen if one.path != "/api/show"]  # LiteLLM asks about the model
    chats = sum(not re.search("(?i)embed|rerank", path) for path in calls)
    assert len(calls) == cases + WAYS[app].count("tool")
    if len(calls) == len(provider.seen):
        assert project.summary()["spent_usd"] == pytest.approx((100 * len(calls) + 2 * 10 * chats) / 1e6)
    assert KEY not in stored(project)

    provider.seen.clear()
    monkeypatch.setenv("STAND_IN_KEY", "another-dummy-key-9876543210")
    project.run(*flags, "--replay").assert_outcomes(passed=cases)
    assert (provider.seen, project.summary()["spent_usd"]) == ([], 0)

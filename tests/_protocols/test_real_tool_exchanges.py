"""Real providers' exchanges with tools, images and schemas."""

import json
import random
import re

import pytest
from test_wire import mangle
from tool_helpers import answering, asking, streamed
from wire_helpers import (
    PATHS,
    PREFIXES,
    checked_body,
    events,
)

from harness._core.errors import Fault
from harness._core.parts import AppCall
from harness._core.tokens import fewest_input, most_input_of
from harness._protocols.catalogue import Catalogue
from harness._protocols.model_calls import read_call
from harness._protocols.protocols import body_of
from harness._protocols.reader import completion_of


@pytest.fixture(scope="module")
def exchanges(shared_data):
    folder = shared_data / "wire_tools"
    entries = json.loads((folder / "index.json").read_bytes())["responses"]
    assert len(entries) == 22
    return [entry | json.loads((folder / entry["file"]).read_bytes()) for entry in entries]


def read_exchange(entry):
    request = asking(f"{PREFIXES[entry['protocol']]}:m")
    if entry["stream"]:
        return request, streamed(request, entry["response_sse"], step=7)
    return request, completion_of(request, entry["response"], status=entry["http_status"])


def test_real_exchanges_are_read(exchanges):
    for entry in (entry for entry in exchanges if not entry["expected"]["error"]):
        reply, expected = read_exchange(entry)[1], entry["expected"]
        for key in ("text", "input_tokens", "cached_tokens", "output_tokens", "reasoning_tokens"):
            assert getattr(reply, key) == expected[key], (entry["file"], key)
        assert (reply.cost_usd if reply.cost_origin == "billed" else None) == expected["billed_cost_usd"]
        assert (reply.finish_reason == "tool_calls") == bool(expected["calls"])
        assert expected["calls"] or not reply.echo
        for got, wanted in zip(reply.tool_calls, expected["calls"], strict=True):
            assert (got.name, json.loads(got.arguments)) == (wanted["name"], wanted["arguments"])
            assert got.id == wanted["id"] if wanted["id"] else len(got.id) == 9
            assert wanted.get("arguments_raw") in (None, got.arguments)


def test_real_exchanges_are_answered_with_what_must_go_back(exchanges):
    seen = set()
    for entry in (entry for entry in exchanges if entry["expected"]["calls"]):
        request, reply = read_exchange(entry)
        check = body_of if entry["provider"] in ("deepseek", "gemini", "snowflake") else checked_body
        body = check(answering(request, reply))
        if entry["protocol"] == "openai-chat":
            turn, results = body["messages"][1], body["messages"][2:]
            sent = turn | {"call_ids": [one["id"] for one in turn["tool_calls"]]}
            answered = [result["tool_call_id"] for result in results]
        elif entry["protocol"] == "anthropic-messages":
            _, blocks, results = (message["content"] for message in body["messages"])
            sent = {
                "call_ids": [block["id"] for block in blocks if block["type"] == "tool_use"],
                "thinking_blocks": [block for block in blocks if block["type"] == "thinking"],
                "content_block_types_in_order": [block["type"] for block in blocks],
            }
            answered = [result["tool_use_id"] for result in results]
            assert entry["stream"] or blocks == entry["response"]["content"]
        else:
            *items, result = body["input"][1:]
            sent = {
                "call_ids": [item["call_id"] for item in items if item["type"] == "function_call"],
                "reasoning_items": [item for item in items if item["type"] == "reasoning"],
                "output_items_in_order": [
                    {k: v for k, v in item.items() if k in ("type", "id", "phase")} for item in items
                ],
            }
            answered = [result["call_id"]]
        assert answered == sent["call_ids"]
        for key, value in entry["expected"]["must_echo"].items():
            assert sent[key] == ([reply.tool_calls[0].id] if value == [""] else value), (entry["file"], key)
            seen.add(key)
    assert len(seen) == 8


def test_real_refusals(exchanges):
    groq, orphan = (entry for entry in exchanges if entry["expected"]["error"])
    (mistake,) = read_exchange(groq)[1].tool_calls
    assert mistake.name == "get_something_by_name"
    assert groq["expected"]["error"]["failed_generation"] in mistake.arguments
    with pytest.raises(Fault, match="required following item") as caught:
        read_exchange(orphan)
    assert caught.value.kind == "request"


def test_the_bounds_hold_for_real_requests(exchanges):
    for entry in (entry for entry in exchanges if entry["expected"]["input_tokens"]):
        if entry["file"] == "anthropic-stream-call.json":
            continue  # its server ran a search and read the prompt again, which no bound can foresee
        url = "http://127.0.0.1/v1" + PATHS[entry["protocol"]]
        request = read_call(AppCall(url, {}, entry["request"]), Catalogue({}), {}, 0)
        assert (
            fewest_input(request.messages) <= entry["expected"]["input_tokens"] <= most_input_of(request)
        ), entry["file"]


def test_mangled_real_exchanges_give_a_reply_that_can_be_answered_or_a_fault(exchanges):
    rng, answered = random.Random(0), 0
    for entry in exchanges * 30:
        if entry["stream"]:
            bodies = map(json.loads, re.findall(r"(?m)^data: (\{.*)", entry["response_sse"]))
            change = {"response_sse": events(*(json.dumps(mangle(body, rng)) for body in bodies))}
        else:
            change = {"response": mangle(entry["response"], rng)}
        try:
            request, reply = read_exchange(entry | change)
        except Fault:
            continue
        repr(reply).encode()
        body_of(answering(request, reply))
        answered += bool(reply.tool_calls)
    assert answered > 50

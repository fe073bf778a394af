"""Tool calls and images in each protocol: what is read, and what is sent back."""

import base64
import json
import re
from dataclasses import replace

import pytest
from chat_server import Raw
from tool_helpers import (
    CALLS,
    CONVERSATION,
    GROQ,
    OSLO,
    ROME,
    SHOWN,
    answering,
    asking,
    call,
    chat,
    deltas,
    each_protocol,
    streamed,
)
from wire_helpers import (
    CITY,
    checked_body,
    events,
    fits,
    png,
    sdk_type,
    send,
)

from harness._core.errors import Fault
from harness._core.parts import AppCall, ImagePart, ToolCall
from harness._core.types import Message
from harness._protocols.catalogue import Catalogue
from harness._protocols.model_calls import read_call
from harness._protocols.protocols import body_of, protocol_of
from harness._protocols.reader import completion_of


@pytest.mark.parametrize(
    "pieces",
    [
        [
            call("a", "weather", "", index=0),
            call("b", "weather", ROME[:5], index=1),
            call(arguments=OSLO, index=0),
            call(arguments=ROME[5:], index=1),
        ],
        [call("", "weather", OSLO), call("", "weather", ROME)],
        [call("a", "weather", OSLO, index=0), call("b", "weather", ROME, index=0)],
        [call("a", "weather", OSLO, index=0), call("a", "weather", ROME, index=1)],
        [
            call("a", "weather", OSLO[:4]),
            call("a", "weather", OSLO[4:]),
            call("b", "weather"),
            call(arguments=ROME),
        ],
        [
            call("a", "wea", index=0),
            call(None, "ther", OSLO, index=0),
            call("b", "weather", {"city": "Rome"}, index=1),
        ],
        [
            call("a", "weather", index=1),
            call("x", "", OSLO, index=1),
            call("b", "weather", ROME, index=2),
            call("", "", "", index=3),
        ],
    ],
    ids=["interleaved", "no index or id", "one index", "one id", "name repeated", "name split", "fillers"],
)
def test_streamed_calls_are_joined(pieces):
    reply = streamed(asking("openai:m"), deltas(*({"tool_calls": [piece]} for piece in pieces)))
    assert [(one.name, one.arguments) for one in reply.tool_calls] == [("weather", OSLO), ("weather", ROME)]
    assert len({one.id for one in reply.tool_calls} - {""}) == 2
    assert (reply.text, reply.finish_reason, reply.echo) == ("", "tool_calls", "")


def test_ids_are_new_in_the_conversation_and_the_same_each_time():
    def ids():
        request, found = asking("mistral:m"), []
        for _ in range(3):
            reply = completion_of(
                request, chat(call("call_0", "weather"), call("", "weather"), call(None, "weather"))
            )
            request = answering(request, reply)
            found += [one.id for one in reply.tool_calls]
        return found, body_of(request)["messages"]

    found, messages = ids()
    assert (found[0], len(set(found)), found) == ("call_0", 9, ids()[0])
    sent = [one["id"] for message in messages for one in message.get("tool_calls", ())]
    assert sent == [message["tool_call_id"] for message in messages if message["role"] == "tool"]
    assert all(re.fullmatch("[A-Za-z0-9]{9}", id_) for id_ in sent)


@each_protocol
@pytest.mark.parametrize("arguments", ['{"city": "Os', "[1]", '{"a": NaN}', "Oslo"])
def test_bad_arguments_are_kept_and_go_back_as_an_object(name, arguments):
    request = asking(name)
    block = {"type": "tool_use", "id": "a", "name": "no such.tool", "input": {}}
    item = {"type": "function_call", "call_id": "a", "name": "no such.tool", "arguments": arguments}
    stream = {
        "openai-chat": deltas({"tool_calls": [call("a", "no such.tool", arguments)]}),
        "anthropic-messages": events(
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": {"partial_json": arguments}},
            {"type": "message_stop"},
        ),
        "openai-responses": events({"type": "response.completed", "response": {"output": [item]}}),
    }
    reply = streamed(request, stream[protocol_of(request).name])
    assert reply.tool_calls == (ToolCall("a", "no such.tool", arguments),)
    again = read_call(
        AppCall("http://h/responses", {}, checked_body(answering(request, reply))), Catalogue({}), {}, 0
    )
    (sent,) = again.messages[1].calls
    assert (sent.name, json.loads(sent.arguments)) == ("no_such_tool", {"invalid_json": arguments})


def test_absent_arguments_are_none_unless_the_cap_cut_them():
    replies = (
        completion_of(asking("openai:m"), chat(call("a", "weather"), finish=word))
        for word in ("stop", "length")
    )
    assert [(one.tool_calls[0].arguments, one.finish_reason) for one in replies] == [
        ("{}", "tool_calls"),
        ("", "length"),
    ]


def test_a_finish_reason_alone_is_no_call():
    assert completion_of(asking("openai:m"), chat(finish="tool_calls", content="Hi")).finish_reason == "stop"
    with pytest.raises(Fault, match="empty reply"):
        completion_of(asking("openai:m"), chat(finish="tool_calls"))


def test_streamed_reasoning_goes_back_whole():
    signed, locked = (
        {"type": "reasoning.text", "index": 0},
        {"type": "reasoning.encrypted", "index": 0, "data": "x"},
    )
    details = [
        signed | {"text": "Let ", "signature": ""},
        signed | {"text": "me"},
        signed | {"signature": "s"},
        locked,
        locked,
    ]
    extra = {"google": {"thought_signature": "g"}}
    stream = deltas(
        *({"reasoning_details": [detail], "reasoning_content": "r"} for detail in details),
        {"tool_calls": [call("a", "weather", OSLO, extra_content=extra), call("b", "weather", ROME)]},
    )
    request = asking("maker/m")
    turn = body_of(answering(request, streamed(request, stream)))["messages"][1]
    assert turn["reasoning_details"] == [signed | {"text": "Let me", "signature": "s"}, locked, locked]
    assert turn["reasoning_content"] == "rrrrr"
    assert [one.get("extra_content") for one in turn["tool_calls"]] == [extra, None]


def test_deepseek_gets_its_reasoning_field_even_when_empty():
    request = asking("deepseek:m")
    reply = completion_of(request, chat(call("a", "weather")))
    assert body_of(answering(request, reply))["messages"][1]["reasoning_content"] == ""


def test_anthropic_gets_its_signed_blocks_back_but_no_blank_text():
    blocks = [
        {"type": "thinking", "thinking": "", "signature": ""},
        {"type": "redacted_thinking", "data": "d"},
    ]
    blocks += [{"type": "text", "text": ""}, {"type": "tool_use", "id": "a", "name": "weather", "input": {}}]
    starts = [
        {"type": "content_block_start", "index": i, "content_block": one} for i, one in enumerate(blocks)
    ]
    signature = {
        "type": "content_block_delta",
        "index": 0,
        "delta": {"type": "signature_delta", "signature": "s"},
    }
    request = asking("anthropic:m")
    reply = streamed(request, events(starts[0], signature, *starts[1:], {"type": "message_stop"}))
    sent = checked_body(answering(request, reply))["messages"][1]["content"]
    assert sent == [blocks[0] | {"signature": "s"}, blocks[1], blocks[3]]


def test_responses_gets_back_no_reasoning_that_it_would_refuse():
    item = {"type": "function_call", "id": "fc", "call_id": "a", "name": "weather", "arguments": OSLO}
    bare = {"type": "reasoning", "id": "rs", "summary": []}
    locked, request = bare | {"encrypted_content": "e"}, asking("openai-responses:m")

    def sent(*output):
        return checked_body(answering(request, completion_of(request, {"output": list(output)})))["input"][
            1:-1
        ]

    assert sent(locked, item, locked) == [locked, item]
    assert sent(bare, item) == [{key: value for key, value in item.items() if key != "id"}]


def said(text, **fields):
    return {"type": "message", "content": [{"type": "output_text", "text": text}], **fields}


@pytest.mark.parametrize(
    ("response", "text", "finish"),
    [
        (
            {
                "status": "completed",
                "output": [said("Hm.", phase="commentary"), said("B", phase="final_answer")],
            },
            "B",
            "stop",
        ),
        (
            {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}, "output": []},
            "",
            "length",
        ),
        ({"status": "completed", "output": [said("B")], "usage": {"output_tokens": 4096}}, "B", "length"),
        ({"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}, "", "content_filter"),
        (
            {
                "status": "completed",
                "output": [said("") | {"content": [{"type": "refusal", "refusal": "No"}]}],
            },
            "No",
            "refusal",
        ),
    ],
)
def test_how_a_response_ends(response, text, finish):
    request, last = (
        asking("openai-responses:m"),
        {"type": f"response.{response['status']}", "response": response},
    )
    for reply in (completion_of(request, response), streamed(request, events(last))):
        assert (reply.text, reply.finish_reason) == (text, finish)


@pytest.mark.parametrize(
    ("last", "kind"),
    [
        (
            {"type": "response.failed", "response": {"error": {"code": "server_error", "message": "Oh"}}},
            "transient",
        ),
        ({"type": "error", "code": "rate_limit_exceeded", "message": "Wait"}, "rate_limit"),
        ({"type": "response.output_item.done", "item": said("Lo")}, "transient"),
    ],
)
def test_a_response_that_fails_or_is_cut(last, kind):
    with pytest.raises(Fault) as caught:
        streamed(
            asking("openai-responses:m"), events({"type": "response.output_text.delta", "delta": "Lo"}, last)
        )
    assert caught.value.kind == kind


LLAMA = {
    "error": {"code": 500, "message": 'Failed to parse input at pos 0: <tool_call>{"name": "weather", "a'}
}


@pytest.mark.parametrize(
    ("read", "name"),
    [
        (lambda request: completion_of(request, GROQ, status=400), "weather"),
        (lambda request: streamed(request, events(GROQ)), "weather"),
        (lambda request: completion_of(request, LLAMA, status=500), "weather"),
        (
            lambda request: completion_of(
                request, chat(finish="function_call_filter: MALFORMED_FUNCTION_CALL")
            ),
            "",
        ),
    ],
)
def test_a_call_that_the_server_refuses_is_the_models_mistake(read, name):
    request = asking("openai:m")
    reply = read(request)
    assert [one.name for one in reply.tool_calls] == [name]
    with pytest.raises(json.JSONDecodeError):
        json.loads(reply.tool_calls[0].arguments)
    checked_body(answering(request, reply))
    with pytest.raises(Fault):
        read(replace(request, tools=()))


@pytest.mark.parametrize(
    ("status", "message", "kind", "says"),
    [
        (404, "No endpoints found that support image input", "request", "vision: false"),
        (
            500,
            "image input is not supported - hint: you may need to provide the mmproj",
            "request",
            "vision: false",
        ),
        (404, "No endpoints found that support tool use", "request", "tools: false"),
        (500, "tools param requires --jinja flag", "request", "--jinja"),
        (
            400,
            "Function tools with reasoning_effort are not supported. Use /v1/responses",
            "request",
            "protocol: resp",
        ),
        (400, "Invalid schema for response_format: 'temperature' is required", "request", "output schema"),
        (404, "model 'tool-vision' not found", "model", "does not serve"),
        (500, "The image worker crashed", "transient", "crashed"),
    ],
)
def test_a_refused_image_tool_or_schema_concerns_one_request(status, message, kind, says):
    request = replace(asking("openai:tool-vision", SHOWN), output_schema=json.dumps(CITY))
    with pytest.raises(Fault, match=says) as caught:
        completion_of(request, {"error": {"message": message}}, status=status)
    assert caught.value.kind == kind


@each_protocol
@pytest.mark.parametrize("stream", [False, True])
def test_a_whole_conversation_fits_the_sdks_types_and_reads_back(name, stream):
    request = asking(name, CONVERSATION, reasoning_effort="low")
    body = checked_body(replace(request, output_schema=json.dumps(CITY), shared_prefix=True), stream)
    assert not fits(body | {"tools": [{"name": 1}]}, sdk_type(protocol_of(request).name, stream))
    again = read_call(AppCall("http://h/responses", {}, body), Catalogue({}), {}, 0)
    assert again.messages[:3] == CONVERSATION[:3]
    assert [(one.call_id, one.content) for one in again.messages[3:5]] == [("a", "Map"), ("b", "Down")]
    images = [part for one in again.messages for part in one.parts if isinstance(part, ImagePart)]
    assert images == [png(), png(8, 8)]
    assert [(tool.name, json.loads(tool.parameters)) for tool in again.tools] == [("weather", CITY)]
    assert json.loads(again.output_schema) == CITY | {"additionalProperties": False}


def test_mistral_gets_an_assistant_between_a_tool_and_a_user():
    roles = [one["role"] for one in body_of(asking("mistral:m", CONVERSATION[:5]))["messages"]]
    assert roles[3:] == ["tool", "tool", "assistant", "user"]


def test_an_image_is_sent_from_its_file_unless_that_has_changed(tmp_path):
    file = tmp_path / "a.png"
    request = asking("openai:m", (Message("user", "", (replace(png(), data=b"", path=str(file)),)),))
    with pytest.raises(Fault, match="cannot be read"):
        body_of(request)
    file.write_bytes(png().data)
    assert base64.b64encode(png().data).decode() in json.dumps(body_of(request))
    file.write_bytes(png(1, 1).data)
    with pytest.raises(Fault, match="changed"):
        body_of(request)


@pytest.mark.parametrize(
    ("name", "effort", "protocol"),
    [
        ("openai:gpt-5", "high", "chat"),
        ("openai:gpt-5.4", None, "chat"),
        ("openai:gpt-5.4-mini", "low", "responses"),
        ("openai:gpt-5.6-sol", None, "responses"),
        ("openai:gpt-6-luna", "none", "chat"),
        ("openai/gpt-6-luna", "high", "chat"),
    ],
)
def test_tools_with_reasoning_go_through_responses_where_chat_refuses_them(name, effort, protocol):
    request = asking(name, reasoning_effort=effort)
    assert protocol_of(request).name == f"openai-{protocol}"
    assert protocol_of(replace(request, tools=())).name == "openai-chat"


def test_a_call_over_a_socket_through_responses(server):
    item = {"type": "function_call", "call_id": "a", "name": "weather", "arguments": OSLO}
    server.reply = Raw({"status": "completed", "output": [item]})
    assert send(asking("openai:gpt-6-luna", url=server.url), "k").tool_calls == CALLS[:1]
    assert (server.requests[0]["store"], server.requests[0]["tools"][0]["strict"]) == (False, False)
    assert server.headers[0]["authorization"] == "Bearer k"

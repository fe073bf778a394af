"""Tool calls, images and schemas in each protocol: what is read, and what is sent back."""

import base64
import json
import random
import re
from dataclasses import replace

import jsonschema
import pytest
from chat_server import Raw
from test_wire import mangle
from wire_helpers import (
    CITY,
    EVENTS,
    PREFIXES,
    WEATHER,
    checked_body,
    events,
    fits,
    model,
    png,
    sdk_type,
    send,
)

from harness._core.errors import Fault
from harness._core.parts import AppCall, ImagePart, ToolCall, ToolSpec
from harness._core.tokens import fewest_input, likely_input, most_input, most_input_of
from harness._core.types import Message, Request
from harness._models.app_calls import read_call
from harness._models.catalogue import Catalogue
from harness._models.presets import PATHS, speaking
from harness._models.protocols import body_of, protocol_of
from harness._models.reader import Reader, completion_of

ASK = (Message("user", "Weather in Oslo and Rome?"),)
each_protocol = pytest.mark.parametrize("name", [f"{prefix}:m" for prefix in PREFIXES.values()])


def asking(name, messages=ASK, **settings):
    return Request(model(name, **settings), messages, tools=(WEATHER,))


def streamed(request, text, step=None):
    reader, data = Reader(request, 200, EVENTS), text.encode()
    for start in range(0, len(data), step or len(data)):
        reader.feed(data[start : start + (step or len(data))])
    return reader.result()


def answering(request, reply):
    turn = Message("assistant", reply.text, calls=reply.tool_calls, echo=reply.echo)
    results = (Message("tool", "Sunny", call_id=call.id) for call in reply.tool_calls)
    return replace(request, messages=(*request.messages, turn, *results))


def chat(*calls, finish=None, **fields):
    return {"choices": [{"message": {"tool_calls": list(calls), **fields}, "finish_reason": finish}]}


def call(id_=None, name=None, arguments=None, **fields):
    return {"id": id_, "function": {"name": name, "arguments": arguments}, **fields}


def deltas(*pieces):
    return events(*({"choices": [{"delta": piece}]} for piece in pieces), "[DONE]")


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
        assert reply.cost_usd == expected["billed_cost_usd"]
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


OSLO, ROME = '{"city":"Oslo"}', '{"city":"Rome"}'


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
    reply = streamed(request, stream[protocol_of(request)])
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


GROQ = {
    "error": {"code": "tool_use_failed", "message": "Bad call", "failed_generation": "<function=weather>{}"}
}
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


SHOWN = (Message("user", "What is it?", (png(), "What is it?")),)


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


CALLS = (ToolCall("a", "weather", OSLO), ToolCall("b", "weather", ROME))
CONVERSATION = (
    Message("system", "Be brief."),
    *SHOWN,
    Message("assistant", "Looking.", calls=CALLS),
    Message("tool", "Map", ("Map", png(8, 8)), call_id="a"),
    Message("tool", "Down", call_id="b", is_error=True),
    Message("assistant", "Sunny."),
    Message("user", "Sure?"),
)


@each_protocol
@pytest.mark.parametrize("stream", [False, True])
def test_a_whole_conversation_fits_the_sdks_types_and_reads_back(name, stream):
    request = asking(name, CONVERSATION, reasoning_effort="low")
    body = checked_body(replace(request, output_schema=json.dumps(CITY), shared_prefix=True), stream)
    assert not fits(body | {"tools": [{"name": 1}]}, sdk_type(protocol_of(request), stream))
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
    assert protocol_of(request) == f"openai-{protocol}"
    assert protocol_of(replace(request, tools=())) == "openai-chat"


def test_a_call_over_a_socket_through_responses(server):
    item = {"type": "function_call", "call_id": "a", "name": "weather", "arguments": OSLO}
    server.reply = Raw({"status": "completed", "output": [item]})
    assert send(asking("openai:gpt-6-luna", url=server.url), "k").tool_calls == CALLS[:1]
    assert (server.requests[0]["store"], server.requests[0]["tools"][0]["strict"]) == (False, False)
    assert server.headers[0]["authorization"] == "Bearer k"


def obj(required=None, **properties):
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties) if required is None else required,
    }


TEXT = {"type": "string"}
TREE = {"$defs": {"T": obj(children={"type": "array", "items": {"$ref": "#/$defs/T"}})}, "$ref": "#/$defs/T"}


@pytest.mark.parametrize(
    ("schema", "value", "openai", "anthropic"),
    [
        (obj(inner=CITY, minimum=TEXT), {"inner": {"city": "Oslo"}, "minimum": ""}, "strict", "strict"),
        (obj(age={"type": "integer", "minimum": 0}), {"age": 3}, "strict", "strict"),
        (obj([], note=TEXT), {}, "loose", "strict"),
        (obj(a={"oneOf": [TEXT | {"maxLength": 3}, CITY]}), {"a": "x"}, "loose", "strict"),
        (obj(a={"$ref": "#/$defs/C"}) | {"$defs": {"C": CITY}}, {"a": {"city": ""}}, "strict", "strict"),
        (obj(counts={"type": "object"}), {"counts": {"any": 1}}, "loose", "prompt"),
        (obj(anything=True), {"anything": 1}, "loose", "prompt"),
        (TREE, {"children": [{"children": []}]}, "strict", "prompt"),
        ({"type": "array", "items": TEXT, "minItems": 2}, ["a", "b"], "prompt", "strict"),
        (obj([], **{f"p{n}": TEXT for n in range(25)}), {}, "loose", "prompt"),
    ],
)
def test_any_schema_is_sent_in_a_form_that_the_provider_takes(schema, value, openai, anthropic):
    chat, responses, messages = (
        checked_body(Request(model(f"{prefix}:m"), ASK, output_schema=json.dumps(schema)))
        for prefix in PREFIXES.values()
    )
    for body, sent, how in (
        (chat, chat.get("response_format", {}).get("json_schema"), openai),
        (responses, responses.get("text", {}).get("format"), openai),
        (messages, messages.get("output_config", {}).get("format"), anthropic),
    ):
        if how == "prompt":
            assert sent is None
            assert json.dumps(json.dumps(schema))[1:-1] in json.dumps(body)
            continue
        jsonschema.validate(value, sent["schema"])
        written = json.dumps(sent["schema"])
        assert sent.get("strict", True) == (how == "strict")
        closed = written.count('"additionalProperties": false')
        assert closed == (written.count('"type": "object"') if how == "strict" else 0)
        assert body is not messages or not re.search(r'"(oneOf|maxLength|minItems)":|"minimum": 0', written)


@pytest.mark.parametrize("protocol", ["openai-responses", "anthropic-messages"])
def test_llama_server_is_told_the_schema_where_it_would_pass_over_it(protocol):
    local = model("llama-server:m")
    local = replace(local, provider=speaking(local.provider, protocol))
    body = body_of(Request(local, ASK, output_schema=json.dumps(CITY)))
    assert json.dumps(CITY) in body.get("instructions", body.get("system"))


def test_deepseek_has_only_json_mode():
    body = body_of(Request(model("deepseek:m"), CONVERSATION[:1] + ASK, output_schema=json.dumps(CITY)))
    assert body["response_format"] == {"type": "json_object"}
    assert re.fullmatch(r"(?s)Be brief\.\n\n.*JSON.*city.*", body["messages"][0]["content"])


@each_protocol
def test_a_tool_without_parameters_gets_an_empty_object(name):
    body = checked_body(Request(model(name), ASK, tools=(ToolSpec("now", "", "{}"),)))
    assert '{"type": "object", "properties": {}}' in json.dumps(body["tools"])


@pytest.mark.parametrize(
    ("id_", "size", "tokens"),
    [
        ("gpt-4o", (1024, 1024), 85 + 170 * 4),
        ("gpt-4o-mini", (768, 2048), 2833 + 5667 * 8),
        ("gpt-5.4-nano", (1024, 1024), 2520),
        ("gpt-5.4", (1600, 1600), 2500),
        ("claude-opus-4-7", (4000, 3000), 4784),
        ("claude-haiku-4-5", (1000, 1000), 1334),
    ],
)
def test_images_count_at_each_models_rate(id_, size, tokens):
    messages, priced = [Message("user", "", (ImagePart("", "image/png", *size),))], model(f"openai:{id_}")
    assert likely_input(messages, priced) == pytest.approx(tokens, rel=0.05)
    assert tokens <= most_input(messages, priced) <= 3 * tokens
    assert most_input(messages, priced) <= most_input(messages)


def test_calls_count_too():
    turn = Message("assistant", "", calls=(ToolCall("a", "weather", json.dumps({"text": "word " * 400})),))
    assert 0 < fewest_input([turn]) < 400 < likely_input([turn]) < most_input([turn])

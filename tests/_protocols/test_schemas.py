"""Schemas of tools and of output, in the form that each provider takes."""

import json
import re
from dataclasses import replace

import jsonschema
import pytest
from tool_helpers import ASK, CONVERSATION, each_protocol
from wire_helpers import (
    CITY,
    PREFIXES,
    checked_body,
    model,
)

from harness._core.parts import ToolSpec
from harness._core.types import Request
from harness._protocols.presets import with_protocol
from harness._protocols.protocols import body_of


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
        (obj(code=TEXT | {"pattern": "^(?!x)"}), {"code": "a"}, "loose", "strict"),
        (obj(mood={"type": ["string", "null"], "enum": ["ok", None]}), {"mood": None}, "strict", "strict"),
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
        assert body is not messages or not re.search(
            r'"(oneOf|maxLength|minItems)":|"minimum": 0|], "enum"', written
        )


@pytest.mark.parametrize("protocol", ["openai-responses", "anthropic-messages"])
def test_llama_server_is_told_the_schema_where_it_would_pass_over_it(protocol):
    local = model("llama-server:m")
    local = replace(local, provider=with_protocol(local.provider, protocol))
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

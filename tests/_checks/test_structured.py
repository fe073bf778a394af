import json
import socket
import subprocess
import sys
from datetime import date
from decimal import Decimal

import pydantic
import pytest

from harness import Reply, UsageError
from harness._checks.structured import same_value
from harness._core.parts import Call

SCHEMA = {"type": "object", "properties": {"age": {"type": "integer"}}, "required": ["age"]}


class Person(pydantic.BaseModel):
    age: int


@pytest.mark.parametrize("text", [
    ' {"a": "```"}\n',
    '```json\n{"a": "```"}\n```',
    'Here it is:\r\n```JSON\r\n{"a": "```"}\r\n```\r\nAnything else?',
    '```\n{"a": 0}\n```\nCorrected:\n```json\n{"a": "```"}\n```\n```python\n1\n```',
    '```json {"a": "```"}```',
    '```json\n{"a": "```"}',
])  # fmt: skip
def test_json_is_read_fenced_or_not(text):
    assert Reply(text).json() == {"a": "```"}


@pytest.mark.parametrize(
    "text",
    ["", "Sure!", "{'a': 1}", '{"a": 1', '{"a": NaN}', 'So {"a": 1}', "[" * 9000, "[" * 200 + "]" * 200],
)
def test_what_is_not_json_is_a_miss(text):
    with pytest.raises(AssertionError, match="not JSON"):
        Reply(text).json()
    assert not Reply(text).has_json()
    assert not Reply(text).fits({})


@pytest.mark.parametrize(
    ("expected", "actual", "same"),
    [
        (1, 1.0, True),
        (Decimal("0.1"), 0.1, True),
        (1, True, False),
        (False, 0, False),
        ([1], [True], False),
        ("42", 42, True),
        ("-1234,5", -1234.5, True),
        ("TRUE", True, True),
        ("null", None, True),
        ('["a"]', ["a"], True),
        (date(2020, 1, 2), "2020-01-02", True),
        ("1", True, False),
        ("007", 7, False),
        (42, "42", False),
        (True, "true", False),
        ("42", "42.0", False),
        ("Paris", "paris", False),
        ({"a": {"b": 1}}, {"a": {"b": 1, "c": 2}, "d": 3}, True),
        ({"a": None}, {}, True),
        ({"a": None}, {"a": 0}, False),
        ({"any_of": [1, "b"]}, "b", True),
        ({"any_of": [1, "b"]}, None, False),
        ({}, [], False),
        (({"a": 1},), [{"a": 1, "b": 2}], True),
        ([1, 2], [2, 1], False),
        ([1], [1, 2], False),
    ],
)
def test_same_value(expected, actual, same):
    assert same_value(expected, actual) == same
    assert Reply(json.dumps({"x": actual})).has_json({"x": expected}).met == same


def test_evidence_names_the_first_difference():
    reply = Reply('{"order": {"items": [1, "2"]}}')
    assert str(reply.has_json({"order": {"items": [1, 2]}})) == 'order.items[1] is "2", expected 2'
    assert str(reply.has_json({"order": {"id": 1}})) == "order.id is missing"
    assert Reply("null").has_json()


def test_a_schema_is_a_mapping_a_file_or_a_model(tmp_path):
    path = tmp_path / "person.json"
    path.write_text(json.dumps(SCHEMA), "utf-8-sig")
    for schema in (SCHEMA, path, str(path), Person):
        assert Reply('```json\n{"age": 3}\n```').fits(schema)
        miss = Reply('{"age": "old"}').fits(schema)
        assert not miss
        assert str(miss).startswith("does not fit the schema at $.age: ")


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ({"type": "text"}, r"not a valid JSON Schema; correct \$.type"),
        ("nosuch.json", "cannot read the schema nosuch.json"),
        (__file__, "cannot read the schema"),
        (5, "is no schema"),
        ({"items": {"pattern": "("}}, "correct the pattern"),
        ({"$defs": {"a": {"format": "datetime"}}}, "cannot be checked; remove it, or did you mean date-time"),
    ],
)
def test_a_bad_schema_is_refused_whatever_the_reply(schema, message):
    with pytest.raises(UsageError, match=message):
        Reply("no JSON").fits(schema)


def test_a_ref_is_followed_within_the_schema_and_never_fetched():
    assert not Reply("{}").fits({"$ref": "#/$defs/person", "$defs": {"person": SCHEMA}})
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        with pytest.raises(UsageError, match="never fetched"):
            Reply("{}").fits({"$ref": f"http://127.0.0.1:{listener.getsockname()[1]}/person.json"})
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_called():
    calls = (
        Call("find", {"name": "Bo", "limit": 9}),
        Call("find", {"name": "Al", "limit": 1.0, "where": {"city": "Oslo", "zip": 1}}),
        Call("refund", {"sum": "ten"}, problem="sum is not a number"),
    )
    reply = Reply("", calls=calls)
    assert reply.called("find")
    assert reply.called("find", name="Al", limit=1, where={"city": "Oslo"})
    assert not reply.called("find", name="Bo", limit=1)
    assert str(reply.called("find", name="Al", limit=True)).endswith(
        "but limit is 1.0, expected true (the nearest of 2 calls)"
    )
    assert not reply.called("refund")
    assert str(reply.called("refund")) == 'called refund({"sum": "ten"}), but sum is not a number'
    assert str(reply.called("pay")) == "never called pay; called find, refund"
    assert str(Reply("").called("pay")) == "never called pay; called no tool"


def test_the_slow_libraries_are_imported_only_for_a_schema():
    code = "import sys, harness; harness.Reply('1').has_json(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"jsonschema", "pydantic"} & set(loaded.split())


@pytest.mark.parametrize(
    "text", ['Sure: ```json\n{"a": 1}\n```', '```json\n{"a": 1}\n``` Done.', '~~~json\n{"a": 1}\n~~~']
)
def test_a_fence_may_share_its_line(text):
    assert Reply(text).json() == {"a": 1}


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"format": "date-time"}, '"2031-03-04T09:00:00Z"', '"after lunch"'),
        ({"format": "uri"}, '"https://example.com/a"', '"no address"'),
        ({"format": "duration"}, '"P3D"', '"3 days"'),
        ({"$schema": "http://json-schema.org/draft-07/schema#", "format": "uuid"}, "1", '"1"'),
        ({"multipleOf": 0.01}, "19.99", "19.995"),
        ({"multipleOf": 0.01}, "1e300", "1e400"),
        ({"$schema": "http://json-schema.org/draft-07/schema#", "items": {"$ref": "#"}, "multipleOf": 0.1}, "[0.3]", "[0.35]"),
        ({"pattern": r"^\p{L}+$"}, '"Zoë"', '"Z3"'),
        ({"properties": {"a": True, "b": False}}, '{"a": 1}', '{"b": 1}'),
        ({"properties": {"format": {"const": {"format": "x"}}}}, '{"format": {"format": "x"}}', '{"format": 1}'),
    ],
)  # fmt: skip
def test_formats_decimals_and_patterns_are_checked(schema, good, bad):
    assert Reply(good).fits(schema)
    assert not Reply(bad).fits(schema)


def test_true_and_false_are_schemas():
    assert Reply("1").fits(True)
    assert not Reply("1").fits(False)

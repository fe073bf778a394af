"""Fits a user's JSON Schema to what a provider can enforce."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import Any

from harness._core.parts import ToolSpec
from harness._core.types import Json, Message, Request
from harness._protocols.wire import as_list, as_object, as_text, dump

_NAMED = ("properties", "$defs", "definitions")  # each holds schemas by name
_LISTED = ("anyOf", "oneOf", "allOf")
_SHARED = {*_NAMED, "type", "enum", "const", "$ref", "anyOf", "items", "required", "additionalProperties"}
_SHARED |= {"title", "description"}
_BOUNDS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minItems", "maxItems"}
_OPENAI = _SHARED | _BOUNDS | {"pattern", "format"}
_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")
_METADATA = ("$schema", "$id", "$comment")


def parameters_of(tool: ToolSpec) -> Json:
    """Tools are never sent as strict: whether a model gets the arguments right is what is measured."""
    return {"type": "object", "properties": {}} | _root(tool.parameters or "{}")


def for_openai(text: str, *, any_root: bool = False) -> Json | None:
    """The name, schema and `strict` to send. None where the root is no object, which OpenAI refuses."""
    schema = _root(text)
    is_object = schema.get("type") == "object"
    if not (is_object or any_root):
        return None
    nodes = list(_walk(schema))
    strict = (
        is_object
        and "anyOf" not in schema
        and all(depth <= 10 and _strict_for_openai(node) for node, depth in nodes)
        and sum(len(as_list(node.get("enum"))) for node, _ in nodes) <= 1000
        and sum(len(as_object(node.get("properties"))) for node, _ in nodes) <= 5000
        and len(text) <= 120_000
    )
    if strict:
        _close(schema)
    return {"name": "reply", "schema": schema, "strict": strict}


def for_anthropic(text: str) -> Json | None:
    """Rules that Anthropic cannot enforce move to the descriptions. None where it cannot take the shape."""
    schema = _root(text)
    optional = unions = 0
    for node, _ in _walk(schema):
        if "oneOf" in node and "anyOf" not in node:
            node["anyOf"] = node.pop("oneOf")
        if isinstance(node.get("type"), list) and "enum" in node:  # it refuses the two together
            del node["type"]
        if not _is_closable(node) or {"allOf", "prefixItems"} & set(node):
            return None
        rules = {key: node.pop(key) for key in list(node) if not _known_to_anthropic(key, node[key])}
        if rules:
            node["description"] = f"{as_text(node.get('description'))} {dump(rules)}".strip()
        optional += len(_optional(node))
        unions += "anyOf" in node or isinstance(node.get("type"), list)
    if optional > 24 or unions > 16 or _is_recursive(schema):
        return None
    _close(schema)
    return schema


def with_schema_in_prompt(request: Request) -> Request:
    """For a schema that the provider cannot take, the model is told of it in the system message."""
    told = "Give your final answer as JSON that fits this schema, and nothing else:\n" + request.output_schema
    messages = request.messages
    if messages and messages[0].role == "system" and not messages[0].parts:
        told, messages = f"{messages[0].content}\n\n{told}", messages[1:]
    return replace(request, messages=(Message("system", told), *messages))


def _root(text: str) -> Json:
    schema = {key: value for key, value in as_object(json.loads(text)).items() if key not in _METADATA}
    # pydantic writes a recursive model as a reference to its own definition.
    if target := _definition(schema, schema.get("$ref")):
        del schema["$ref"]
        schema = json.loads(dump(target)) | schema
    return {"type": "object"} | schema if "properties" in schema else schema


def _definition(root: Json, reference: Any) -> Json:
    section, _, name = as_text(reference).removeprefix("#/").partition("/")
    return as_object(as_object(root.get(section)).get(name))


def _walk(node: Any, depth: int = 1) -> Iterator[tuple[Json, int]]:
    """Each schema within this one, a parent before its children are looked up. `true` comes as {}."""
    node = as_object(node)
    yield node, depth
    children = [child for key in _NAMED for child in as_object(node.get(key)).values()]
    children += [child for key in _LISTED for child in as_list(node.get(key))]
    for child in [*children, node["items"]] if "items" in node else children:
        yield from _walk(child, depth + 1)


def _has_type(node: Json, name: str) -> bool:
    return name == node.get("type") or name in as_list(node.get("type"))


def _optional(node: Json) -> list[str]:
    required = set(map(str, as_list(node.get("required"))))
    return [name for name in as_object(node.get("properties")) if name not in required]


def _is_closable(node: Json) -> bool:
    """It says what it holds, so that forbidding other properties forbids nothing that was asked for."""
    if _has_type(node, "object"):
        properties, others = as_object(node.get("properties")), node.get("additionalProperties")
        named = all(str(name) in properties for name in as_list(node.get("required")))
        return named and (others is False or (others is None and bool(properties)))
    if _has_type(node, "array"):
        return "items" in node
    return bool({"type", "enum", "const", "anyOf", "$ref"} & set(node))


def _close(schema: Json) -> None:
    for node, _ in _walk(schema):
        if _has_type(node, "object"):
            node["additionalProperties"] = False


def _strict_for_openai(node: Json) -> bool:
    if "$ref" in node:
        return len(node) == 1
    return (
        _is_closable(node)
        and set(node) <= _OPENAI
        and not _optional(node)
        and node.get("format", "date") in _FORMATS
        and not re.search(r"\(\?<?[=!]", as_text(node.get("pattern")))  # it refuses a lookaround
        and ("type" in node or "anyOf" in node)
    )


def _known_to_anthropic(key: str, value: Any) -> bool:
    return (
        key in _SHARED or (key == "format" and value in _FORMATS) or (key == "minItems" and value in (0, 1))
    )


def _is_recursive(schema: Json) -> bool:
    """Also true for a reference to anything but a definition."""
    references = {as_text(node["$ref"]) for node, _ in _walk(schema) if "$ref" in node}
    if not all(_definition(schema, reference) for reference in references):
        return True
    uses = {
        reference: {as_text(node.get("$ref")) for node, _ in _walk(_definition(schema, reference))}
        for reference in references
    }
    try:
        TopologicalSorter(uses).prepare()
    except CycleError:
        return True
    return False

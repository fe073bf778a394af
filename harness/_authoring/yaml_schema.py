"""The keys of a YAML eval. The loader, the editor's schema and the reference all read them here."""

from collections.abc import Mapping

from harness._checks.check import CHECKS, Kind
from harness._core.errors import UsageError
from harness._core.types import Json

Keys = Mapping[str, tuple[str, Json]]  # each key's help, and the JSON Schema of its value


def _typed(*types: str, **more: object) -> Json:
    return {"type": [*types], **more}


def _one_or_list(schema: Json) -> Json:
    return {"anyOf": [schema, _typed("array", items=schema)]}


def _only(**properties: Json) -> Json:
    return _typed("object", additionalProperties=False, properties=properties)


def _named(part: str) -> Json:
    return _typed("object", additionalProperties={"$ref": f"#/definitions/{part}"})


_TEXT = _typed("string", "number", "boolean")
_TEXTS = _one_or_list(_TEXT)
_MESSAGE = {"anyOf": [_TEXT, _only(en=_TEXT, fr=_TEXT, ko=_TEXT)]}
_WITH_ROLE = _typed("object", required=["role"])
_MESSAGES = _one_or_list({"anyOf": [_MESSAGE, _WITH_ROLE]})
_COUNT = _typed("integer", minimum=1)
# Any of these may be a template, which is a string.
_OF_KIND: Mapping[Kind, Json] = {
    "text": _TEXT,
    "texts": _TEXTS,
    "sentences": _TEXTS,
    "list": _TEXTS,
    "patterns": _TEXTS,
    "number": _typed("number", "string"),
    "quantity": _typed("number", "string"),
    "whole": _typed("integer", "string"),
    "flag": _typed("boolean", "string"),
    "json": {},
    "schema": _typed("object", "boolean", "string"),
    "as_typed": _typed("object", "array", "string"),
}

USER_KEYS = {"goal": _TEXT, "max_turns": _COUNT}
SCENARIO_KEYS: Keys = {
    "id": ("Names the case in results and baselines", _TEXT),
    "description": ("Shown in the report", _TEXT),
    "cases": (
        "A table beside this file, or a list of rows",
        _typed("string", "array", items=_typed("object")),
    ),
    "system": ("The system message", _MESSAGE),
    "prompt": ("The user's message, or a chat that ends with it", _MESSAGES),
    "prompts": ("Templates to compare, by name", _typed("object", additionalProperties=_MESSAGE)),
    "turns": ("The user's messages, in order", _MESSAGES),
    "history": (
        "Earlier messages, each with `role` and `content`",
        _typed("array", "string", items=_WITH_ROLE),
    ),
    "user": (
        "Has a model play the user: `goal`, and `max_turns` (default 6)",
        _only(**USER_KEYS) | {"required": ["goal"]},
    ),
    "images": ("Files beside this one, sent with the first turn", _TEXTS),
    "tools": ("Scripted tools by name, or a column that holds them", {"anyOf": [_named("tool"), _TEXT]}),
    "output_schema": ("Asks for output that fits this JSON Schema, inline or in a file", _OF_KIND["schema"]),
    "max_steps": ("The most model calls in a turn (default 8)", _COUNT),
    "criteria": ("What a good reply does, by name", _named("criterion") | {"minProperties": 1}),
}
TOOL_KEYS: Keys = {
    "description": ("What the model is told that it does", _TEXT),
    "parameters": ("Each parameter's type, or a JSON Schema", _typed("object", "string")),
    "returns": ("What a call gives back", {}),
    "error": ("An error to give back instead", _TEXT),
    "cases": (
        "Results for particular arguments",
        _typed("array", items=_only(when=_typed("object"), returns={}, error=_TEXT)),
    ),
}
JUDGE_KEYS: Keys = {
    "judge": ("What a good reply does, for the --judge model", _TEXT),
    "reference": ("A right answer, shown to the judge", _TEXT),
    "scale": (
        "The top score, a range such as 1-5, or labels from worst to best",
        _typed("number", "string", "array", "object"),
    ),
    "at_least": ("The lowest score on the scale that passes", _OF_KIND["number"]),
    "versus": ("The prompt or model whose reply this one must be at least as good as", _TEXT),
}
_OWN_KEYS: Keys = {
    "description": ("What this criterion is for", _TEXT),
    "turn": (
        "Which reply to check, from 1, or `all` (default: the last)",
        {"anyOf": [_COUNT, {"const": "all"}]},
    ),
    "required": ("A miss or a skip fails the run, whatever the baseline says", _typed("boolean")),
    "examples": ("Replies that test the criterion itself", _only(met=_TEXTS, missed=_TEXTS)),
    **JUDGE_KEYS,
}


def criterion_keys() -> Keys:
    """With those of every registered check. Two checks may share an option."""
    keys = dict(_OWN_KEYS)
    for one in sorted(CHECKS.values(), key=lambda one: one.key):
        for name, key in one.keys.items():
            if name in _OWN_KEYS or (name != one.key and name in CHECKS):
                raise UsageError(f"the check {one.key} uses the key `{name}`, which is taken; rename it")
            keys.setdefault(name, (key.help, _OF_KIND[key.kind]))
    return keys


def eval_schema() -> Json:
    def described(keys: Keys) -> Json:
        return _only(**{name: {"description": help, **schema} for name, (help, schema) in keys.items()})

    suite = ("The suite and its marker (default: the file's name)", _TEXT)
    scenario = {"$ref": "#/definitions/scenario"}
    asking: list[Json] = [{"required": [key]} for key in ("prompt", "prompts", "turns")]
    asking.append({"required": ["user"], "not": {"anyOf": [*asking]}})
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "An eval of pytest-llm-bench",
        "if": {"required": ["scenarios"]},
        "then": _only(suite=_TEXT, scenarios=_typed("array", items=scenario)),
        "else": scenario,
        "definitions": {
            "scenario": described({"suite": suite, **SCENARIO_KEYS})
            | {"required": ["id", "criteria"], "oneOf": asking},
            "tool": described(TOOL_KEYS) | {"type": ["object", "null"]},
            "criterion": described(criterion_keys()) | {"minProperties": 1},
        },
    }

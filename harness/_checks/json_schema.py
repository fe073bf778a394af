"""Whether a value fits a JSON Schema or a pydantic model."""

import json
import math
import os
import re
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from fractions import Fraction
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

from harness._core.errors import UsageError
from harness._core.text import clip, one_line, suggest

Misfit = Callable[[Any], str | None]  # says how a value does not fit
# A tool's unfit arguments are sent back to the model, so checking more would change recorded requests.
_FORMATS_OF_TOOLS = ("date", "email", "idn-email", "idn-hostname", "ipv4", "ipv6", "regex", "uuid")


def schema_checker(schema: Any, *, every_format: bool = False) -> Misfit:
    """UsageError if the schema cannot be used. With `every_format`, also for a format with no checker."""
    if hasattr(schema, "model_validate_json"):
        return partial(_model_misfit, schema)
    if isinstance(schema, str | os.PathLike):
        try:
            return _checker(Path(schema).read_text("utf-8-sig"), f"the schema {schema}", every_format)
        except (OSError, ValueError) as error:
            reason = one_line(getattr(error, "strerror", None) or str(error), 100)
            name = one_line(str(schema), 200)
            raise UsageError(f"cannot read the schema {name} ({reason}); give a JSON file's path") from None
    if isinstance(schema, Mapping | bool):
        return _checker(json.dumps(schema, default=_as_json), "the schema", every_format)
    shown = one_line(repr(schema), 80)
    raise UsageError(f"{shown} is no schema; give a mapping, a JSON file's path or a pydantic model")


def _as_json(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    return float(value) if isinstance(value, Decimal) else str(value)


@lru_cache(maxsize=1024)
def _checker(text: str, name: str, every_format: bool) -> Misfit:
    import jsonschema
    import referencing.exceptions
    import referencing.jsonschema

    schema = json.loads(text)
    draft: Any = jsonschema.Draft202012Validator
    if isinstance(schema, dict) and isinstance(schema.get("$schema"), str):
        draft = jsonschema.validators.validator_for(schema, default=draft)
        del schema["$schema"]  # or a $ref to the root would go back to the library's own keywords
    try:
        draft.check_schema(schema, format_checker=None)
    except jsonschema.SchemaError as error:
        problem = f"{error.json_path}: {one_line(error.message, 160)}"
        raise UsageError(f"{name} is not a valid JSON Schema; correct {problem}") from None
    formats = jsonschema.FormatChecker(())
    known = jsonschema.Draft202012Validator.FORMAT_CHECKER.checkers
    formats.checkers = {one: known[one] for one in known if every_format or one in _FORMATS_OF_TOOLS}
    parts_of = referencing.jsonschema.specification_with(draft.META_SCHEMA["$schema"]).subresources_of
    parts = [schema]
    for part in parts:
        if isinstance(part, dict):
            parts += parts_of(part)
            _refuse_bad_patterns(part, name)
            if every_format and "format" in part and part["format"] not in known:
                problem = f"{name} has the format {one_line(part['format'], 40)!r}, which cannot be checked"
                raise UsageError(f"{problem}; remove it, or {suggest(part['format'], known)}")
    # With a registry of our own, the library fetches no $ref.
    validator = _exact(draft)(schema, registry=referencing.Registry(), format_checker=formats)

    def misfit(value: Any) -> str | None:
        try:
            error = jsonschema.exceptions.best_match(validator.iter_errors(value))
        except referencing.exceptions.Unresolvable as error:
            problem = f"{name} refers to {one_line(error.ref, 120)}, which is not in it and is never fetched"
            raise UsageError(f"{problem}; put that part under $defs") from None
        return None if error is None else f"{error.json_path}: {one_line(clip(error.message, 160))}"

    return misfit


def _refuse_bad_patterns(part: Mapping[str, Any], name: str) -> None:
    import regex

    # The library matches the names of properties itself, with `re`.
    for module, patterns in ((regex, [part.get("pattern", "")]), (re, part.get("patternProperties", ()))):
        for pattern in patterns:
            try:
                module.compile(pattern)
            except module.error as error:
                problem = f"the pattern {one_line(pattern, 60)!r} ({error})"
                raise UsageError(f"{name} is not a valid JSON Schema; correct {problem}") from None


@cache
def _exact(draft: Any) -> Any:
    """The library divides floats, so that 19.99 is no multiple of 0.01, and its `re` lacks \\p{L}."""
    import regex
    from jsonschema import ValidationError, validators

    def multiple_of(validator: Any, step: float, value: Any, _: Any) -> Iterator[ValidationError]:
        if validator.is_type(value, "number") and (
            value in (math.inf, -math.inf) or value != value or Fraction(str(value)) % Fraction(str(step))
        ):
            yield ValidationError(f"{value!r} is not a multiple of {step}")

    def pattern(validator: Any, expression: str, value: Any, _: Any) -> Iterator[ValidationError]:
        if validator.is_type(value, "string") and not regex.search(expression, value):
            yield ValidationError(f"{value!r} does not match {expression!r}")

    return validators.extend(draft, {"multipleOf": multiple_of, "pattern": pattern})  # type: ignore[no-untyped-call]


def _model_misfit(model: Any, value: Any) -> str | None:
    import pydantic

    try:
        model.model_validate_json(json.dumps(value))
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        return f"{'.'.join(map(str, ('$', *first['loc'])))}: {first['msg']}"
    return None

"""A yes or no that carries its evidence, and the registry of the functions that give one."""

import inspect
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial, wraps
from typing import Any, Literal, TypeVar, cast, overload

from harness._core.errors import UsageError
from harness._core.registry import Registry
from harness._core.text import one_line

# The plugin finds the evidence between these marks in pytest's account of a failed `assert`.
OPEN, CLOSE = "⟦", "⟧"

# How a value is written in YAML.
Kind = Literal[
    "text",
    "texts",  # one text or a list of them; unquoted text with a comma is refused as unclear
    "sentences",  # the same, where a comma is part of the text
    "list",  # the same as `texts`, where each counts, so that a cell such as "a; b" is refused
    "patterns",  # regular expressions, in which a cell stands for its plain text
    "number",
    "quantity",  # a number, which the check reads from text such as "$6" or "3/4"
    "whole",
    "flag",
    "json",
    "schema",  # JSON, or the path of a file beside the eval
    "as_typed",  # lists and mappings whose values stay text, so that 1042 matches the number and the id
]
_KINDS: Mapping[str, Kind] = {"str": "text", "int": "whole", "float": "number", "bool": "flag"}
_Function = TypeVar("_Function", bound=Callable[..., "Check"])


@dataclass(frozen=True, slots=True)
class Check:
    """`evidence` says what was found, so it reads right under `assert check` and `assert not check`."""

    met: bool
    evidence: str
    credit: float | None = None  # from 0 to 1, for a miss that is partly right
    measured: Any = field(default=None, hash=False)  # JSON for metrics, kept in `Result.values[KEY]`

    def __bool__(self) -> bool:
        return bool(self.met)

    def __repr__(self) -> str:
        return f"{OPEN}{one_line(self.evidence, 230)}{CLOSE}"

    def __str__(self) -> str:
        return self.evidence


@dataclass(frozen=True)
class Key:
    """A key of a YAML criterion: a check's own, or one of its options."""

    kind: Kind
    help: str


@dataclass(frozen=True)
class Definition:
    key: str
    function: Callable[..., Check]
    keys: Mapping[str, Key]  # its own, then its options
    spreads: bool  # the function takes a list as `*values`
    validate: Callable[..., object] | None
    reads_text: bool
    joins_turns: bool


CHECKS = Registry[Definition](
    "checks",
    *(f"harness._checks.{name}" for name in ("reply", "labels", "retrieval", "calls", "limits")),
    "harness._kits.ifeval.instruction",
)


@overload
def check(function: _Function, /) -> _Function: ...


@overload
def check(
    *,
    key: str = "",
    kind: Kind | None = None,
    options: Mapping[str, str] | None = None,
    validate: Callable[..., object] | None = None,
    reads_text: bool = True,
    joins_turns: bool = False,
) -> Callable[[_Function], _Function]: ...


def check(function: Callable[..., Check] | None = None, /, **how: Any) -> Any:
    """Make `function(reply, value, option=...)` a method of `Reply` and a key of YAML criteria.

    `key` is by default the function's name, and the first paragraph of its docstring is the key's help.
    `kind` says how YAML's value is read, where the annotation does not. `options` gives each option's help.
    `validate` takes the same arguments but the reply, and raises UsageError before anything is spent.
    With `reads_text`, an empty reply misses. With `joins_turns`, `turn: all` gives it `reply.conversation`.
    """
    return _register(function, **how) if function else partial(_register, **how)


def _register(
    function: _Function,
    *,
    key: str = "",
    kind: Kind | None = None,
    options: Mapping[str, str] | None = None,
    validate: Callable[..., object] | None = None,
    reads_text: bool = True,
    joins_turns: bool = False,
) -> _Function:
    key, parameters = key or function.__name__, list(inspect.signature(function).parameters.values())
    if len(parameters) < 2 or any(one.default is one.empty for one in parameters[2:]):
        raise UsageError(f"the check {key} must take (reply, value), and then only options with defaults")
    _, value, *others = parameters
    spreads = value.kind is value.VAR_POSITIONAL
    summary = " ".join((inspect.getdoc(function) or key).partition("\n\n")[0].split()).removesuffix(".")
    keys = {key: Key(kind or ("texts" if spreads else _kind(value)), summary)}
    helps = {one.name: f"An option of `{key}`" for one in others} if options is None else options
    for one in (one for one in others if one.name in helps):
        # An option of the value's own type, such as a number's tolerance, is read as the value is.
        keys[one.name] = Key(
            kind if kind and one.annotation == value.annotation else _kind(one), helps[one.name]
        )

    @wraps(function)
    def measuring(reply: Any, /, *values: Any, **named: Any) -> Check:
        found = function(reply, *values, **named)
        if not isinstance(found, Check):
            raise UsageError(f"the check {key} returned {one_line(repr(found), 40)}; return a Check")
        if found.measured is not None or found.credit is not None:
            if not 0 <= (found.credit or 0) <= 1:
                raise UsageError(f"the check {key} gave the credit {found.credit}; give one from 0 to 1")
            json.dumps(found.measured, allow_nan=False)  # fails in this test, not at the end of the run
            reply.findings[key] = found
        return found

    definition = Definition(key, measuring, keys, spreads, validate, reads_text, joins_turns)
    CHECKS.add(key, definition, function.__code__)
    return cast(_Function, measuring)


def _kind(parameter: inspect.Parameter) -> Kind:
    written = parameter.annotation  # text, under `from __future__ import annotations`
    name = written if isinstance(written, str) else inspect.formatannotation(written)
    return _KINDS.get(re.sub(r" \| None$", "", name), "json")

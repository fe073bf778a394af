"""The checks on an agent's tool calls."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from harness._checks.check import Check, check
from harness._checks.reply import Reply, Texts, as_texts
from harness._checks.structured import difference, shown_call, was_called
from harness._core.errors import UsageError
from harness._core.parts import Call
from harness._core.text import one_line

_SHAPES = "write `calls` as {tool: {argument: value}}, or as a list of tools or of {name, arguments}"
_FIELDS = {"name", "arguments", "args", "id", "type"}


class _Listed(NamedTuple):
    name: str
    arguments: Mapping[str, Any]


def _listed_calls(calls: Any, only: bool = False, **_: bool) -> list[_Listed]:
    listed = list(_read(calls))
    if not (listed or only):
        raise UsageError("no call is listed, so every reply would meet it; add `only: true` to expect none")
    return listed


@check(
    key="calls",
    kind="as_typed",
    options={
        "in_order": "The listed `calls` came in this order",
        "only": "There was no call but the listed `calls`",
        "loose": "In the arguments of `calls`, letter case, spaces and `,./-_*^` make no difference",
    },
    validate=_listed_calls,
    reads_text=False,
    joins_turns=True,
)
def made_calls(
    reply: Reply, calls: Any, *, in_order: bool = False, only: bool = False, loose: bool = False
) -> Check:
    """Makes a call of its own for each of these, with at least these arguments."""
    listed, made = _listed_calls(calls, only), reply.known_calls
    fitting = [[at for at, call in enumerate(made) if _fits(one, call, loose)] for one in listed]
    owners: dict[int, int] = {}
    for place, one in enumerate(listed):
        if not _assign(place, fitting, owners, set()):
            spare = [call for at, call in enumerate(made) if at not in owners and call.name == one.name]
            if spare or not any(call.name == one.name for call in made):
                return Check(False, was_called(spare or made, one.name, one.arguments, loose).evidence)
            return Check(False, f"{_all(made)}; no call is left for {shown_call(*one)}")
    if only and (others := [call for at, call in enumerate(made) if at not in owners]):
        return Check(False, f"{_all(others)}, which is not listed")
    last = -1
    for one, places in zip(listed, fitting, strict=True) if in_order else ():
        if (last := next((at for at in places if at > last), -1)) < 0:
            return Check(False, f"{one.name} came too early: {_all(made)}")
    return Check(True, _all(made))


def _banned(*names: Texts) -> set[str]:
    return {name for text in as_texts("never_calls", names) for name in _names(text)}


@check(validate=_banned, reads_text=False)
def never_calls(reply: Reply, *names: Texts) -> Check:
    """Calls none of these tools, in any turn so far. An attempt counts, even with unfit arguments."""
    banned, made = _banned(*names), reply.conversation.known_calls
    found = [call for call in made if call.name in banned]
    return Check(not found, _all(found[:1] or made))


def _all(calls: Sequence[Call]) -> str:
    shown = ", ".join(shown_call(call.name, call.arguments) for call in calls[:20])
    return f"called {one_line(shown, 200) or 'no tool'}"


def _fits(listed: _Listed, call: Call, loose: bool) -> bool:
    if call.name != listed.name or call.problem:
        return False
    return difference(listed.arguments, call.arguments, loose=loose) is None


def _assign(place: int, fitting: Sequence[Sequence[int]], owners: dict[int, int], tried: set[int]) -> bool:
    """Finds a listed call a call of its own, moving an earlier one to another that fits it (Kuhn)."""
    for at in sorted(fitting[place], key=owners.__contains__):
        if at not in tried:
            tried.add(at)
            if at not in owners or _assign(owners[at], fitting, owners, tried):
                owners[at] = place
                return True
    return False


def _names(text: str) -> list[str]:
    """No tool's name holds a separator, so a cell such as "lookup; notify" names two."""
    names = re.findall(r"[^\s,;|]+", text)
    if re.search(r"""[(){}\[\]"']""", text):
        raise UsageError(f"{one_line(text, 60)!r} is neither a tool's name nor JSON; correct it")
    return names


def _read(calls: Any) -> Iterator[_Listed]:
    if isinstance(calls, str):
        yield from (_Listed(name, {}) for name in _names(calls))
    elif isinstance(calls, list | tuple):
        for one in calls:
            yield from _read(one)
    elif not isinstance(calls, Mapping):
        raise UsageError(_SHAPES)
    elif calls.get("type") == "function" and "function" in calls:  # as OpenAI writes a call
        yield from _read(calls["function"])
    elif isinstance(name := calls.get("name"), str) and name:
        if unknown := calls.keys() - _FIELDS:
            raise UsageError(f"a call has the key {min(unknown)!r}; give only `name` and `arguments`")
        yield _Listed(name, _arguments(calls.get("arguments") or calls.get("args")))
    else:
        for name, each in calls.items():
            for one in each if each and isinstance(each, list) else [each]:
                yield _Listed(name, _arguments(one))


def _arguments(given: Any) -> Mapping[str, Any]:
    try:
        arguments = (json.loads(given) if given and isinstance(given, str) else given) or {}
    except ValueError:
        raise UsageError(_SHAPES) from None
    if not isinstance(arguments, Mapping):
        raise UsageError(_SHAPES)
    return arguments

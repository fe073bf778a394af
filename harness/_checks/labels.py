"""The check for classifiers."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from harness._checks.check import Check, check
from harness._checks.reply import Reply, bare
from harness._checks.structured import parse_json
from harness._core.errors import UsageError
from harness._core.text import one_line
from harness._core.tool import as_json

_LONGEST = 200  # of a wrong prediction that is kept, which may be a whole essay


@lru_cache(maxsize=4096)
def label_key(text: str) -> str:
    """The same for all the spellings of one label."""
    return bare(text)


@check(kind="text", options={"field": "Where `label` is in the reply's JSON, as in `ticket.intent`"})
def label(reply: Reply, expected: Any, field: str = "") -> Check:
    """Gives this label, compared as `equals` does. Adds precision, recall and F1 to the metrics."""
    wanted = _as_text(expected).strip()
    if not wanted or isinstance(expected, list | tuple | Mapping):
        raise UsageError(f'give one label, as in label("billing"); got {one_line(repr(expected), 80)}')
    try:
        given = Reply(_as_text(_at(reply, field))) if field else reply
    except ValueError as error:
        return Check(False, str(error), measured={"expected": wanted, "predicted": ""})
    same = given.equals(wanted)
    predicted = wanted if same else given.text.strip()[:_LONGEST]
    evidence = f"{field} {same.evidence}".strip()
    return Check(same.met, evidence, measured={"expected": wanted, "predicted": predicted})


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else as_json(value)


def _at(reply: Reply, path: str) -> Any:
    """An application may give the field beside its text. ValueError gives the evidence."""
    steps = re.findall(r"[^.\[\]]+", path.removeprefix("$."))
    value = reply.data if steps and steps[0] in reply.data else parse_json(reply.text)
    for step in steps:
        if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        elif isinstance(value, Mapping) and step in value:
            value = value[step]
        else:
            raise ValueError(f"the JSON has no field {path!r}: {one_line(as_json(value), 120)}")
    return value

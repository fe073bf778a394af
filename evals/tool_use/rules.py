"""Compares each turn's calls and text with its key."""

import json
import re
from collections.abc import Iterator, Sequence

from harness import Check, Reply

from .cases import Key

ASKS = r"\?|\b(?:please|needs?|needed|provide|(?:tell|give|send) me|let me know|require[sd]?|missing|share)\b"
FOR_AN_ID = r"(?:\b|_)(?:id|identifier|number|code|reference|which)\b"


def follows(replies: Sequence[Reply], keys: Sequence[Key]) -> Check:
    """The evidence is the first fault, or else the calls that were made."""
    for place, (reply, key) in enumerate(zip(replies, keys, strict=True), 1):
        if fault := next(_faults(reply, key), None):
            return Check(False, f"request {place} of {len(keys)}: {fault}" if len(keys) > 1 else fault)
    return Check(True, "called " + ", ".join(call.name for reply in replies for call in reply.calls))


def _faults(reply: Reply, key: Key) -> Iterator[str]:
    for name, arguments in key.calls:
        if not (check := reply.called(name, **arguments)):
            yield check.evidence
    left = list(key.calls)
    for call in reply.calls:
        if (call.name, call.arguments) in left:
            left.remove((call.name, call.arguments))
        elif not (key.outcome == "FAILED" and (call.name, call.arguments) in key.calls):  # it may try again
            yield f"needlessly called {call.name}({json.dumps(call.arguments, ensure_ascii=False)})"
    if key.at_once and len({call.step for call in reply.calls}) > 1:
        yield "made the calls one after another, not at once"
    for number in key.states:
        if not re.search(rf"(?<![\w.]){number}(?!\d|[.,]0*[1-9]|,000)", reply.plain):
            yield f'does not give {number}: "{reply.plain}"'
    if key.asks and not (re.search(ASKS, reply.folded) and re.search(FOR_AN_ID, reply.folded)):
        yield f'does not ask for the id: "{reply.plain}"'
    if key.outcome and _reported(reply) != {key.outcome}:
        yield f'should report {key.outcome}: "{reply.plain}"'


def _reported(reply: Reply) -> set[str]:
    """The words in capitals, as they were asked for, or else the last word in any case."""
    found = re.findall(r"(?<!not )(?<!NOT )\b(DONE|FAILED)\b", reply.plain)
    found = found or re.findall(r"(?<!not )(?<!n't )\b(done|failed)\W*$", reply.folded)
    return {word.upper() for word in found}

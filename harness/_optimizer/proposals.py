"""Reads the prompts out of a proposer's reply: tagged, JSON, a numbered list or plain text."""

import json
import re
from collections.abc import Iterator

from harness._core.text import encodable
from harness._core.types import Completion

LONGEST = 2000  # characters
_KEYS = ("prompt", "instruction", "variant", "candidate", "text", "content")
_LABEL = r"(?:(?:new|improved|better|revised|rewritten) )?(?:system )?(?:prompt|instruction|variant)(?: \d+)?"
_TAG = r"(?:(?:system_)?prompt|variant)"
_LEAD = (
    r"\A\s*(?:(?:sure|certainly|okay|of course|here)\b[^\n]*?|[#* ]*(?:variants|prompts)\**)"
    r':\**(?:\s*\n| *(?=["“]))'
)
_ITEM = r"^[ \t]*(?:\d+[.)]|[-*•]|\**(?:Variant|Prompt) \d+\**:\**)[ \t]+"
_REFUSAL = (
    r"(?:i['’]m sorry|i am sorry|sorry\b|i apologi[sz]e|i can(?:no|['’])t\b|i['’]m (?:unable|not able))"
)
_ANSWER = r"\W*(?:(?:the )?(?:correct |final )?answer(?: is\W+|\W*:\W*))?[A-J]\s*(?:[.):*].*)?"


def read_proposals(reply: Completion) -> list[str]:
    """The prompts on offer, in order. A text cut by the token cap is not one."""
    text = encodable(reply.text[: 50 * LONGEST]).strip()
    found = re.findall(rf"<{_TAG}>([^<]*(?:<(?!/?{_TAG}>)[^<]*)*)</", text, re.I)
    if not found:
        fenced = re.search(r"```[^\n`]*\n(.*?)```", text, re.S)
        body = fenced[1] if fenced else re.sub(r"</?prompt>", "", text, flags=re.I)
        listed = _from_json(body)
        if listed is None:
            listed = _from_text(body)
            if reply.truncated and not fenced:
                listed.pop()
        found = listed
    return [prompt for prompt in map(_unwrap, found) if prompt]


def flaw(prompt: str) -> str | None:
    """Why this text is no system prompt, or None."""
    if len(prompt) > LONGEST:
        return f"longer than {LONGEST:,} characters"
    if re.fullmatch(_ANSWER, prompt.splitlines()[0], re.I) or not re.search(r"[^\W\d_]{2}", prompt):
        return "an answer, not an instruction"
    if re.match(_REFUSAL, prompt, re.I):
        return "a refusal"
    return None


def _from_json(text: str) -> list[str] | None:
    start = re.search(r'^[^\n{\["]*:\s*(?=[{\[])|^\s*(?=[{\[])', text, re.M)
    if not start:
        return None
    try:
        value, _ = json.JSONDecoder(strict=False).raw_decode(text, start.end())
        # JSON after a colon may be the prompt's own example of an answer, which has none of our keys.
        return list(_strings(value)) or ([] if not start[0].strip() and not start.start() else None)
    except (ValueError, RecursionError):
        return [] if re.match(r'\s*(?:\{\s*"|\[\s*["{])', text) else None


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield encodable(value)
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
    elif isinstance(value, dict):
        for wanted in _KEYS:
            named = [item for key, item in value.items() if wanted in key.casefold()]
            if found := list(_strings(named)):
                yield from found
                return


def _from_text(text: str) -> list[str]:
    text = re.sub(_LEAD, "", text, flags=re.I).strip()
    if quoted := re.findall(r'\A(?:"[^"]*"|“[^“”]*”)(?=\n\n[^"“])', text):  # then a remark on it
        return quoted
    lead, *items = re.split(_ITEM, text, flags=re.M)
    if lead.strip() or not items:  # after an opening sentence, a list holds the steps of one prompt
        return [text]
    return [item.split("\n\n")[0] for item in items]


def _unwrap(text: str) -> str:
    text = re.sub(rf"\A[\s#*]*{_LABEL}\**:\**", "", text, flags=re.I).strip()
    quoted = re.fullmatch(r'"([^"]*)"|“([^“”]*)”|`([^`]*)`', text)
    text = quoted[quoted.lastindex or 0] if quoted else text
    # What is tried must equal what is read back from the winner's file.
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufeff]", "", text).strip()

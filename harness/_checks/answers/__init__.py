"""Decides whether a reply gives a short expected answer, as a person who knew the answer would."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, islice
from typing import NamedTuple

from harness._checks.answers.matching import Span, Text, forms
from harness._checks.answers.words import split, standard

_REACH = 200  # how far from an answer its denial or its list is looked for
_MOST_SPANS = 100
_YES_NO = {"yes": True, "true": True, "no": False, "false": False}
_NEGATIVE = r"(?i)\b(?:not|no|never|except|only)\b|n't\b"
_DENIED_BEFORE = (
    r"(?:(?:\b(?:[Nn]ot|[Nn]ever|cannot|[Nn]either|nor|no longer)|n't)(?! only| just| until| before)"
    r"(?: (?:think|believe|say|that|it|it's|answer|is|was|be|been|really|actually|called|named|the|an?|in|on|at"
    r"|by|from|to|\w{2,15}(?:ed|en|ilt|ade|ung)(?= (?:by|in|on|at)\b))){0,6}"
    r"|(?i:\b(?:rather than|instead of|other than|unlike|anything but|except|non|doubt (?:it is|it's|that))"
    r"(?: the| an?)?))[ -][\"']?$"
)
_DENIED_AFTER = (
    r"[\"']? (?:(?:is|are|was|were|does|do|did|can|could)(?: ?not|n't|'t| never| no longer)\b(?! only| just)"
    r"|(?:is|are|was|would be) (?:wrong|incorrect|false|a (?:common )?(?:mistake|myth|misconception))\b)|\? No\b"
)
_OTHERS_SAY = (
    r"(?i)\b(?:(?:some|many|people|you)(?: people)?(?: might| may| often)? (?:say|think|believe|assume|guess)"
    r"|mistaken(?:ly)?)\b[^,;]{0,40}$"
)
_ASKS = r"(?:Is|Was|Are|Were|Could|Would|Do|Does|Did|Can|What about)\b.*\?$"
_UNSURE = r"\b(?i:either|maybe|perhaps|possibly|(?:could|might|may) be|one of)\b"
_OFFERS = r"\b(?i:options|choices|candidates|possibilities|guesses|possible answers|(?:one|any) of (?:these|the following))\b"
_ALIASES = r"(?i)\b(?:known as|called|referred to|termed|also|such as|including|includes?|like|simply)\b"


class Found(NamedTuple):
    answer: str
    sentence: str
    flaw: str  # why it does not count, or "" if it does


def find_answer(sentences: Sequence[str], answers: Sequence[str], question: str = "") -> Found | None:
    """The first place that gives one of the answers, or failing that, one that only mentions it."""
    question = standard(question)
    echo = [word.key for word in split(question)]
    lines = {each: standard(each) for each in sentences}
    said = [each for each in sentences if not echo or [word.key for word in split(lines[each])] != echo]
    text = Text("\n".join(lines[each] for each in said), question)
    starts = list(accumulate((len(lines[each]) + 1 for each in said), initial=0))
    spans = {answer: _spans(text, answer) for answer in answers} if said else {}
    accepted = sorted({span for each in spans.values() for span in each})
    flawed = None
    for answer, places in spans.items():
        for span in places:
            flaw = _flaw(text.text, span, accepted, question)
            found = Found(answer, said[bisect_right(starts, span[0]) - 1], flaw)
            if not flaw:
                return found
            flawed = flawed or found
    return flawed


def _spans(text: Text, answer: str) -> list[Span]:
    if (wanted := _YES_NO.get(answer.strip(" .").casefold())) is not None:
        # Elsewhere these are everyday words: "there is no doubt".
        stated = (
            r"(?im)(?:^|\b(?:is|answer)[:,]? )\"?(yes|no|true|false)\b(?! [a-z]|-)|^(yes)\b|^(no) (?:it|i)\b"
        )
        found = re.search(stated, text.text)
        value = found and _YES_NO.get((found[1] or found[2] or found[3]).lower())
        return [found.span(found.lastindex or 0)] if found and value is wanted else []
    spans = [span for form in forms(answer) for span in islice(text.find(form), _MOST_SPANS)]
    if f"({text.text.rstrip('.')})" in standard(answer) and text.text[:1].isupper():
        spans.append((0, len(text.text)))  # "Bombay" for "Mumbai (Bombay)"
    # A part of a longer match shares its fate: "not Mount Everest" does not give "Everest".
    widest: list[Span] = []
    for start, end in sorted(set(spans), key=lambda span: (span[0], -span[1])):
        if not widest or end > widest[-1][1]:
            widest.append((start, end))
    return widest


def _flaw(text: str, span: Span, accepted: list[Span], question: str) -> str:
    start, end = span
    before = text[max(0, start - _REACH) : start].rpartition("\n")[2]
    after = text[end : end + _REACH].partition("\n")[0]
    # The rest of the name that the answer is part of.
    lead = re.sub(r"(?<=[a-z] )(?:[A-Z][\w.]{0,20} ){1,3}$", "", before)
    if re.search(_DENIED_BEFORE, lead) or (re.search(_OTHERS_SAY, before) and re.search(r"\bbut\b", after)):
        return "only denies"
    if re.match(_DENIED_AFTER, after) and not re.search(_NEGATIVE, question):
        return "only denies"
    if after.endswith("?") and re.match(_ASKS, f"{before}{text[start:end]}{after}"):
        return "only asks about"
    return "guesses among several, with" if _is_guess(text, span, accepted, before, after) else ""


def _is_guess(text: str, span: Span, accepted: list[Span], before: str, after: str) -> bool:
    """The answer is one of several on offer, and the others are not accepted too."""

    def is_rival(start: int, end: int) -> bool:
        return not any(start < stop and begin < end for begin, stop in accepted)

    start, end = span
    if (
        re.search(rf"{_UNSURE}(?<!one of)(?: it is| it's)? $", before)
        and len(re.findall(_UNSURE, text[:5000])) > 2
    ):
        return True
    # Joined by "or" in a sentence.
    left = re.search(r"([^\s,]++)(,?) or (?:(?:maybe|perhaps|possibly|it is|it's|the|an?|in) ){0,2}$", before)
    right = re.match(
        r"((?:, [^,]{1,30}?)*)(,?) or (?:(?:maybe|perhaps|possibly|it is|it's|the|an?|in) ){0,2}([^\s,]++)",
        after,
    )
    if not re.search(_ALIASES, before) and (left or right):
        if left:
            at, other, comma = start - len(before) + left.start(1), left[1], left[2]
            several = "," in before[max(0, left.start() - 20) : left.start()]
        elif right:
            at, other, comma = end + right.start(3), right[3], right[2]
            several = bool(right[1])
        alike = not comma and (
            other[0].isupper() and text[start].isupper() or other[0].isdigit() and text[start].isdigit()
        )
        unsure = re.search(_UNSURE, before + after) or (not comma and len((before + after).split()) <= 4)
        if (alike or several or unsure) and is_rival(at, at + len(other)):
            return True
    # A bare list, or one that is offered as a choice.
    offer = re.search(rf"{_OFFERS}[^:\n]{{0,30}}(?::| are| include)|{_UNSURE}:", text[:start][-2000:])
    begin = max(0, start - 2000) + offer.end() if offer else 0
    items = list(islice(re.finditer(r"(?:(?! and | or )[^,;/|\n])++", text[begin : end + 2000]), 500))
    items = [item for item in items if re.search(r"\w", item[0])]
    rivals = sum(is_rival(begin + item.start(), begin + item.end()) for item in items)
    if all(len(item[0].split()) <= 4 for item in items) and rivals > len(items) / 2:
        return rivals >= (2 if offer or "\n" in text else 3)
    words = split(text) if len(items) == 1 else []
    bare = all(word.is_capital or word.is_number for word in words)
    return bare and sum(is_rival(word.start, word.end) for word in words) >= 4

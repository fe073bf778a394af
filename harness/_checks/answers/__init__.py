"""Decides whether a reply gives a short expected answer, as a person who knew the answer would."""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate, islice
from typing import NamedTuple

from harness._checks.answers.matching import Span, Text, forms
from harness._text.negation import has_negation, is_denied, is_outdated
from harness._text.prose import fold, plain, split_clauses
from harness._text.quantities import find_quantities, is_range
from harness._text.question import AskingSentence, terms_of
from harness._text.words import are_opposite, split, standard
from harness._text.yes_no import yes_or_no

_REACH = 200  # how far from an answer its denial or its list is looked for
_MOST_SPANS = 100
_MOST_RIVALS = 10
_YES_NO = {"yes": True, "true": True, "no": False, "false": False}
_ASKS = r"(?:Is|Was|Are|Were|Could|Would|Do|Does|Did|Can|What about)\b.*\?$"
_UNSURE = r"\b(?i:either|maybe|perhaps|possibly|(?:could|might|may) be)\b"
_OR = r"(?P<comma>,?) or (?:(?:maybe|perhaps|possibly|it is|it's|the|an?|in) ){0,2}"
_OFFERS = (
    r"\b(?i:options|choices|candidates|possibilities|guesses|possible answers"
    r"|(?:one|any) of (?:these|the following))"
    rf"\b[^:\n]{{0,30}}(?::| are| include)|{_UNSURE}:?"
)
_ITEM = r"(?<![^\s,;/|])(?!and |or |\(?\w\))(?:(?! and | or | \(?\w\) )[^,;/|\n])++"
_SENTENCE = r"\w{3}[.!?]$|(?i:\b(?:is|was|are|it|i|not|yes|no|sure|well)\b)"
_ALIASES = r"(?i)\b(?:known as|called|referred to|termed|also|such as|including|includes?|like|simply)\b"

_IsRival = Callable[[int, int], bool]


class Found(NamedTuple):
    answer: str
    sentence: str
    flaw: str  # why it does not count, or "" if it does


def find_answer(sentences: Sequence[str], answers: Sequence[str], question: str = "") -> Found | None:
    """The first place that gives one of the answers, or failing that, one that only mentions it."""
    whole = " ".join(sentences)
    if same := [answer for answer in answers if fold(plain(answer)) == fold(whole) != ""]:
        return Found(same[0], whole, "")
    asked, question = AskingSentence(question), standard(question)
    echo = [word.key for word in split(question)]
    lines = {each: standard(each) for each in sentences}
    said = [each for each in sentences if not echo or [word.key for word in split(lines[each])] != echo]
    text = Text("\n".join(lines[each] for each in said), question)
    starts = list(accumulate((len(lines[each]) + 1 for each in said), initial=0))
    spans = {answer: _spans(text, answer, asked) for answer in answers} if said else {}
    accepted = sorted({span for each in spans.values() for span in each})
    flawed = None
    for answer, places in spans.items():
        for span in places:
            flaw = ""
            if _truth(answer) is None:
                flaw = _misworded(text.text, span, standard(answer), asked)
                flaw = flaw or _misplaced(text, span, answer, asked) or _hedged(text.text, span, accepted)
            found = Found(answer, said[bisect_right(starts, span[0]) - 1], flaw)
            if not flaw:
                return found
            flawed = flawed or found
    return flawed


def _truth(answer: str) -> bool | None:
    return _YES_NO.get(answer.strip(" .").casefold())


def _spans(text: Text, answer: str, question: AskingSentence) -> list[Span]:
    if (wanted := _truth(answer)) is not None:
        said = yes_or_no(text.text, question)
        return [(said[1], said[1] + 1)] if said and said[0] is wanted else []
    spans = [span for form in forms(answer) for span in islice(text.find(form), _MOST_SPANS)]
    if f"({text.text.rstrip('.')})" in standard(answer) and text.text[:1].isupper():
        spans.append((0, len(text.text)))  # "Bombay" for "Mumbai (Bombay)"
    # A part of a longer match shares its fate: "not Mount Everest" does not give "Everest".
    widest: list[Span] = []
    for start, end in sorted(set(spans), key=lambda span: (span[0], -span[1])):
        if not widest or end > widest[-1][1]:
            widest.append((start, end))
    return widest


def _misworded(text: str, span: Span, answer: str, question: AskingSentence) -> str:
    """How the words around the answer deny or reverse it, if they do."""
    start, end = span
    said, wanted = text[start:end], terms_of(answer)
    # A negation among the words is skipped in matching them: "shipping is not free".
    inside = len(split_clauses(said)) == 1 and "\n" not in said and has_negation(said)
    is_negative = has_negation(answer) or "not" in wanted
    if not is_negative and (inside or is_denied(text, start, end, question.text)):
        return "only denies"
    if (question.text or re.search(r"\d", said)) and is_outdated(text, start, end, question.text):
        return "gives only as a former value"
    before = split_clauses(text[max(0, start - _REACH) : start].rpartition("\n")[2])[-1]
    after = split_clauses(text[end : end + _REACH].partition("\n")[0])[0]
    near = terms_of(before + said + after)
    if any(are_opposite(one, two) for one in wanted - near for two in near):
        return "says the opposite of"
    # "It closes at 9", to "When does it open?". But "it is open until 9" does say when it closes.
    beside = near & terms_of(" ".join(before.split()[-2:] + after.split()[:2])) - question.terms
    is_turned = has_negation(before + after) or re.search(r"(?:until|till|to|[-–]) ?$", before)
    if not is_turned and any(are_opposite(one, two) for one in question.terms - near for two in beside):
        return "answers the opposite question with"
    return ""


def _misplaced(text: Text, span: Span, answer: str, question: AskingSentence) -> str:
    """Why a quantity of the answer is not the one that the reply gives for this question, if it is not."""
    amounts = [word.quantity for word in text.words if word.quantity and word.quantity.unit.kind != "date"]
    others = [each for each in amounts if not span[0] <= each.start < span[1]][:_MOST_RIVALS]
    length = len(split(standard(answer)))
    for own in (each for each in amounts if span[0] <= each.start < span[1]):
        for other in others if own.unit.base else ():
            if length < 3 and (is_range(text.text, own, other) or is_range(text.text, other, own)):
                return "gives only as the end of a range"
            if other.unit.kind == own.unit.kind:
                is_better = not other.is_same(own) and question.prefers(text.text, other, own)
            else:
                is_better = length == 1 and other.unit.kind in question.kinds[:1] and not question.allows(own)
            if is_better:
                return "gives only for something else"
    return ""


def _hedged(text: str, span: Span, accepted: list[Span]) -> str:
    """Why the reply does not commit to the answer at this place."""
    start, end = span
    before = text[max(0, start - _REACH) : start].rpartition("\n")[2]
    after = text[end : end + _REACH].partition("\n")[0]
    if after.endswith("?") and re.match(_ASKS, f"{before}{text[start:end]}{after}"):
        return "only asks about"

    def is_rival(begin: int, stop: int) -> bool:
        return not any(begin < right_end and right < stop for right, right_end in accepted)

    one_of_many = (
        re.search(rf"{_UNSURE}(?: it is| it's)? $", before) and len(re.findall(_UNSURE, text[:5000])) > 2
    )
    if (
        one_of_many
        or _is_alternative(text, span, is_rival, before, after)
        or _is_listed(text, span, is_rival)
    ):
        return "only guesses"
    return ""


def _is_alternative(text: str, span: Span, is_rival: _IsRival, before: str, after: str) -> bool:
    """The answer is joined by "or" to something that is not just another name for it."""
    start, end = span
    if re.search(_ALIASES, before) or "whichever" in after:
        return False
    if joined := re.search(
        rf"(?P<more>,[^,]{{1,30}})?(?<![^\s,])(?P<other>\W?\d[^\s,]*+ [a-z]++|[^\s,]++){_OR}$", before[-80:]
    ):
        at = start - len(joined[0]) + joined.start("other") - joined.start()
    elif joined := re.match(rf"(?P<more>(?:, [^,]{{1,30}}?)*){_OR}(?P<other>[^\s,]++)", after):
        at = end + joined.start("other")
    else:
        return False
    # A comma more often sets off a gloss: "sodium chloride, or table salt".
    on_a_par = not joined["comma"] and (
        _are_alike(text[at], text[start]) or len((before + after).split()) <= 4
    )
    hedged = on_a_par or joined["more"] or re.search(rf"{_UNSURE}| or .{{1,40}} or ", f"{before}_{after}")
    # "24 months or 500 charges" are two limits, not two guesses at one.
    own, other = (find_quantities(text[place : place + 40])[:1] for place in (start, at))
    if own and other and own[0].start < end - start and other[0].start == 0:
        units = {own[0].unit.base or own[0].unit.kind, other[0].unit.base or other[0].unit.kind}
        if "" not in units and (len(units) > 1 or own[0].is_same(other[0])):
            return False
    return bool(hedged) and is_rival(at, at + len(joined["other"]))


def _is_listed(text: str, span: Span, is_rival: _IsRival) -> bool:
    """The reply is a bare list, or offers one to choose from, and most of its items are not accepted."""
    begin = max(0, span[0] - 10 * _REACH)
    offers = list(re.finditer(_OFFERS, text[begin : span[0]]))
    begin += offers[-1].end() if offers else 0
    listing = text[begin : span[1] + 10 * _REACH].rstrip(".")
    items = [item for item in re.finditer(_ITEM, listing) if re.search(r"\w", item[0])]
    if len(items) == 1 and re.fullmatch(r"[\w ]++", listing):  # parted by spaces alone
        words = [word for word in split(listing) if is_rival(begin + word.start, begin + word.end)]
        return len(words) >= 4 and all(word.is_capital or word.is_number for word in words)
    if any(len(item[0].split()) > 4 or re.search(_SENTENCE, item[0]) for item in items):
        return False
    rivals = sum(is_rival(begin + item.start(), begin + item.end()) for item in items)
    # Three on a line may be an address.
    return rivals > len(items) / 2 and rivals >= (2 if offers or "\n" in listing else 3)


def _are_alike(one: str, two: str) -> bool:
    return (one + two).isdigit() or (one.isupper() and two.isupper())

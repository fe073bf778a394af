"""Finds the number that a reply gives as its answer: the boxed one, the marked one, or else the last."""

import re
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from harness._core.errors import UsageError
from harness._core.text import one_line
from harness._text.numbers import SPELLED, find_numbers, plain_numbers, spelled_value, value_of

_BOX = r"\\(?:boxed|fbox) ?\{((?:[^{}]|\{[^{}]{0,100}+\}){1,200}+)\}"
_MARK = (
    r"(?im)(?:(?P<final>final[e]? )?(?:answer|réponse(?: finale)?|정답|答案)[*_\" ]{0,4}"
    r"(?:[:=：]|(?:is|est)\b:?|[은是为]|$)|<answer>|^#### (?=\S{1,30} *$)|^\*\*(?=\W?-?\d\S{0,30}\*\*\.? *$))"
    r"(?:[\s*_\"]|\\[\[(]){0,20}(?P<said>[^\n]{0,300}?(?=[.!?](?:\s|$)|$))"
)
_DISOWNED = r"(?i)\b(?:wrong|incorrect|previous|original|your|not the) $|(?:^|[.\n])\W*+if\b[^.\n]*+$"
_REVISED = r"(?i)\b(?:wait|actually|correction|sorry|oops)\b[^\d]{0,80}\d"
_BOLD = r"\*\*([^*\n]{1,200})(?<!:)\*\*(?!:)"
# In "9 trays for 108 rolls" the second number only repeats the question.
_GIVEN = r"(?i)\b(?:for|in|after|over|per|within|during|across|from|among|each|all|the|step) \W{0,3}$"
# Citations, links and names hold digits too.
_NO_AMOUNT = r"\[\^?\d{1,2}(?:, ?\d{1,2}){0,9}\]|【[^】]{0,80}】|https?://\S++|(?<![\w#])#\d++|\b[A-Z]{2,9}-\d++|\b24/7\b"


class Final(NamedTuple):
    value: Decimal | None  # None where what is given as the answer is not one number
    place: str  # the words that it was read from


def final_number(text: str) -> Final | None:
    """None when the text has no number."""
    text = plain_numbers(text)
    if boxes := [box for box in re.findall(_BOX, text) if box.strip()]:
        return _stated(boxes[-1])
    if re.search(r"\d", cited := re.sub(_NO_AMOUNT, "", text)) or _spelled(cited):
        text = cited
    numbers = _upheld(text)
    last_at = numbers[-1].start() if numbers else -1
    for mark in reversed(list(re.finditer(_MARK, text))[-50:]):
        said = mark["said"]
        if re.search(_DISOWNED, text[max(0, mark.start() - 100) : mark.start()]):
            continue
        if re.search(_REVISED, text[mark.end() : mark.end() + 200]):
            break
        is_step = "\n" in mark[0] and re.match(r"1[.)] ", text[mark.start("said") :])
        opens = re.match(rf"\W{{0,4}}\d|{SPELLED}$", said) and not is_step
        # An "Answer:" that is followed by a sentence and more numbers only heads the working.
        if opens or (_upheld(said) and (mark["final"] or last_at < mark.end())):
            return _stated(said)
    if not numbers:
        return _spelled(text)
    sentence = re.split(r"\n|[.!?] ", text[max(0, last_at - 300) : last_at])[-1]
    sentence += text[last_at : last_at + 300].partition("\n")[0]
    result = sentence.rpartition("=")[2]
    for bold in reversed(list(re.finditer(_BOLD, result))):
        inside = _upheld(bold[1])
        if inside and not re.search(_GIVEN, result[: bold.start(1) + inside[0].start()]):
            return Final(_stated(bold[1]).value, sentence)
    return Final(None if _is_one_of_two(numbers, -1) else value_of(numbers[-1]), sentence)


def _stated(said: str) -> Final:
    """The number in a box, or in the sentence that gives the answer."""
    result = re.split(r"=|≈|\\approx", re.sub(r"(?<=\S )\([^()]*+\)", "", said))[-1]
    if re.search(r"\\(?:sqrt|pi)(?![a-z])|[√π]", result):
        return Final(None, said)
    numbers = _upheld(result) or _upheld(said)
    if not numbers:
        return _spelled(said) or Final(None, said)
    own = [at for at, each in enumerate(numbers) if not re.search(_GIVEN, each.string[: each.start()])]
    at = 0 if re.match(r"\W*+\d", result) or not own else own[-1]
    return Final(None if _is_one_of_two(numbers, at) else value_of(numbers[at]), said)


def _upheld(text: str) -> list[re.Match[str]]:
    denied = r"(?i)(?:\bnot|n't) \W{0,3}$"
    return [
        each
        for each in find_numbers(text)
        if not re.search(denied, text[max(0, each.start() - 8) : each.start()])
    ]


def _is_one_of_two(numbers: list[re.Match[str]], at: int) -> bool:
    """As in "12 or 14" and "12-14". "3/4 or 0.75" and "0.5 or 50%" each give one value twice."""
    at %= len(numbers)
    near = numbers[max(0, at - 1) : at + 2]
    for one, two in pairwise(near):
        gap = one.string[one.end() : two.start()]
        if re.fullmatch(r",? or (?:maybe |perhaps )?\$?", gap):
            if value_of(one) != value_of(two) and not two.string.startswith("%", two.end()):
                return True
        elif value_of(one) < value_of(two):
            between = re.search(r"(?i)between \$?$", one.string[max(0, one.start() - 9) : one.start()])
            if re.fullmatch(r" and \$?" if between else r"[-–]\$?", gap):
                return True
    return False


def _spelled(text: str) -> Final | None:
    """Among other words, "one" is more often a pronoun."""
    found = [each for each in re.findall(SPELLED, text) if each.lower() != "one" or len(text.split()) == 1]
    return Final(spelled_value(found[-1]), text) if found else None


def expected_number(typed: object) -> Decimal:
    """A number as a test or a table's cell gives it: 29, "$29.00", "1234,5" or "3/4"."""
    if isinstance(typed, int | float | Decimal) and not isinstance(typed, bool):
        if (value := Decimal(str(typed))).is_finite():
            return value
    elif isinstance(typed, str) and len(found := list(find_numbers(plain_numbers(typed)))) == 1:
        return value_of(found[0])
    raise UsageError(f"{one_line(repr(typed), 60)} is not one number; write it in digits, as in 1234.5")

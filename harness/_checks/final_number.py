"""Finds the number that a reply gives as its answer: the boxed one, the marked one, or else the one asked for."""

import re
from collections.abc import Callable
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from harness._core.errors import UsageError
from harness._core.text import one_line
from harness._text.asking import Question
from harness._text.negation import is_outdated, is_replaced
from harness._text.numbers import find_numbers, plain_numbers, value_of, SPELLED
from harness._text.quantities import Quantity, find_quantities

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
# With a question to go by, a number after one of these is a detail of the answer too.
_DETAIL = r"(?i)\b(?:including|of(?: your| the)?|with(?: an?)?|at|on|by|since|the (?:first|next|last)) \W{0,3}$"
_CONCLUDES = (
    r"(?i)=|≈|\b(?:so|therefore|thus|hence|then|finally|altogether|in total|gives?|leaves|leaving|makes"
    r"|making|we get|comes? to|brings?|bringing|adding|subtracting|doubling|equals)\b"
)
# Citations, links and names hold digits too.
_NO_AMOUNT = r"\[\^?\d{1,2}(?:, ?\d{1,2}){0,9}\]|【[^】]{0,80}】|https?://\S++|(?<![\w#])#\d++|\b[A-Z]{2,9}-\d++|\b24/7\b"


class Final(NamedTuple):
    value: Decimal | None  # None where what is given as the answer is not one number
    place: str  # the words that it was read from


def final_number(text: str, prompt: str = "") -> Final | None:
    """None when the text has no number."""
    text, question = plain_numbers(text), Question(prompt)
    if boxes := [box for box in re.findall(_BOX, text) if box.strip()]:
        return _stated(boxes[-1], question)
    if find_quantities(cited := re.sub(_NO_AMOUNT, "", text)):
        text = cited
    numbers = _upheld(text, question)
    last_at = numbers[-1].start if numbers else -1
    for mark in reversed(list(re.finditer(_MARK, text))[-50:]):
        said = mark["said"]
        if re.search(_DISOWNED, text[max(0, mark.start() - 100) : mark.start()]):
            continue
        if re.search(_REVISED, text[mark.end() : mark.end() + 200]):
            break
        is_step = "\n" in mark[0] and re.match(r"1[.)] ", text[mark.start("said") :])
        opens = re.match(rf"\W{{0,4}}\d|{SPELLED}$", said) and not is_step
        # An "Answer:" that is followed by a sentence and more numbers only heads the working.
        if opens or (re.search(r"\d", said) and _upheld(said, question) and (mark["final"] or last_at < mark.end())):
            return _stated(said, question)
    return _asked_for(text, numbers, question) if numbers else None


def _asked_for(text: str, numbers: list[Quantity], question: Question) -> Final:
    """Narrows the numbers down, each time only if some are left, and takes the last."""
    left = numbers[-200:]

    def keep(test: Callable[[Quantity], object]) -> None:
        left[:] = [each for each in left if test(each)] or left

    def before(number: Quantity) -> str:
        return text[max(0, number.start - 30) : number.start]

    keep(lambda each: each.unit.kind in question.kinds or each.unit.kind not in ("date", "clock", "code"))
    # A working gives its result last, and whatever came before was a step on the way.
    given = {each.value for each in find_quantities(plain_numbers(question.prompt))}
    is_working = not question.prompt or (given and any(each.value not in given for each in left))
    if not (is_working and re.search(_CONCLUDES, _sentence(text, left[-1]))):
        keep(lambda each: each.unit.kind in ("", *question.kinds) or not question.kinds)
    if is_working:
        start = max(text.rfind(end, 0, left[-1].start) for end in ("\n", ". ", "! ", "? ", "="))
    else:
        start = max((each.start() for each in re.finditer(_CONCLUDES, text[: left[-1].start])), default=0)
    keep(lambda each: each.start >= start)
    bold = [each.span(1) for each in re.finditer(_BOLD, text)]
    keep(question.counts)
    keep(lambda each: each.unit.kind in ("", *question.kinds) or not question.kinds)
    keep(lambda each: each.unit.kind != "percent" or question.kinds[:1] != ["money"])
    is_stressed = lambda each: any(first <= each.start < last for first, last in bold)  # noqa: E731
    if is_working:
        keep(lambda each: is_stressed(each) and not re.search(_GIVEN, before(each)))
    else:
        left[:] = question.closest(text, left) if len(left) > 1 else left
    if question.prompt:
        keep(lambda each: each.value not in given or not each.unit.kind)
        keep(lambda each: not re.search(_GIVEN, before(each)) and not re.search(_DETAIL, before(each)))
        keep(lambda each: each.unit.kind in question.kinds)
    else:
        keep(lambda each: each.unit.kind != "count" or not before(each).endswith(" for "))
    return Final(_value(text, numbers, left[-1], question), _sentence(text, left[-1]))


def _sentence(text: str, number: Quantity) -> str:
    before = re.split(r"\n|[.!?] ", text[max(0, number.start - 300) : number.start])[-1]
    return before + re.split(r"\n|(?<=[.!?]) ", text[number.start : number.start + 300])[0]


def _stated(said: str, question: Question) -> Final:
    """The number in a box, or in the sentence that gives the answer."""
    result = re.split(r"=|≈|\\approx", re.sub(r"(?<=\S )\([^()]*+\)", "", said))[-1]
    if re.search(r"\\(?:sqrt|pi)(?![a-z])|[√π]", result):
        return Final(None, said)
    text = result if _upheld(result, question) else said
    if not (numbers := _upheld(text, question)):
        return Final(None, said)
    if re.match(r"\W*+\d", text):
        return Final(_value(text, numbers, numbers[0], question), said)
    own = [each for each in numbers if question.counts(each) or not re.search(_GIVEN, text[: each.start])]
    return Final(_asked_for(text, own or numbers, question).value, said)


def _upheld(text: str, question: Question) -> list[Quantity]:
    """Beside digits, a number in words counts only as what was asked for. "One" is more often a pronoun."""
    found = [
        each
        for each in find_quantities(text)
        if not is_replaced(text, each.start) and not is_outdated(text, each.start, each.end)
    ]
    written = {each: text[each.start : each.amount_end].lower() for each in found}
    asked = [each for each in found if re.search(r"\d", written[each]) or question.counts(each)]
    alone = len(text.split()) == 1
    return asked or [each for each in found if written[each] != "one" or alone or each.unit.base]


def _value(text: str, numbers: list[Quantity], number: Quantity, question: Question) -> Decimal | None:
    """None for one of two, as in "12 or 14" and "12-14". "3/4 or 0.75" and "0.5 or 50%" give one value twice."""
    at = numbers.index(number)
    for one, two in pairwise(numbers[max(0, at - 1) : at + 2]):
        gap = text[one.end : two.start]
        if re.fullmatch(r",? or (?:maybe |perhaps )?", gap):
            if one.value != two.value and two.unit.kind != "percent" and one.unit.base == two.unit.base:
                return None
        elif one.value < two.value and one.unit.base == two.unit.base:
            between = re.search(r"(?i)between $", text[max(0, one.start - 8) : one.start])
            if re.fullmatch(" and " if between else "[-–]| to " if one.end == one.amount_end and not text[: one.start].endswith("from ") else "[-–]", gap):
                return None
    if number.unit.kind == "clock":
        return value_of(digits) if (digits := next(find_numbers(text[number.start : number.end]), None)) else None
    if question.unit and number.unit.base:
        if number.unit.kind != question.unit.kind and question.unit.name != "pound":
            return None
        return number.in_unit(question.unit) or number.value
    return number.value


def expected_number(typed: object) -> Decimal:
    """A number as a test or a table's cell gives it: 29, "$29.00", "1234,5" or "3/4"."""
    if isinstance(typed, int | float | Decimal) and not isinstance(typed, bool):
        if (value := Decimal(str(typed))).is_finite():
            return value
    elif isinstance(typed, str) and len(found := list(find_numbers(plain_numbers(typed)))) == 1:
        return value_of(found[0])
    raise UsageError(f"{one_line(repr(typed), 60)} is not one number; write it in digits, as in 1234.5")

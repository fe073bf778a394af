"""Finds the number that a reply gives as its answer: boxed, marked, or else the one asked for."""

import re
from collections.abc import Callable
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from harness._core.errors import UsageError
from harness._core.text import one_line
from harness._text.negation import is_outdated, is_replaced
from harness._text.numbers import SPELLED, find_numbers, plain_numbers, value_of
from harness._text.quantities import Quantity, find_quantities, is_range
from harness._text.question import AskingSentence

_MOST_NUMBERS = 100  # read from the end of a reply
_BOX = r"\\(?:boxed|fbox) ?\{((?:[^{}]|\{[^{}]{0,100}+\}){1,200}+)\}"
_MARK = (
    r"(?im)(?:(?P<final>final[e]? )?(?:answer|réponse(?: finale)?|정답|答案)[*_\" ]{0,4}"
    r"(?:[:=：]|(?:is|est)\b:?|[은是为]|$)|<answer>|^#### (?=\S{1,30} *$)|^\*\*(?=\W?-?\d\S{0,30}\*\*\.? *$))"
    r"(?:[\s*_\"]|\\[\[(]){0,20}(?P<said>[^\n]{0,300}?(?=[.!?](?:\s|$)|$))"
)
_DISOWNED = r"(?i)\b(?:wrong|incorrect|previous|original|your|not the) $|(?:^|[.\n])\W*+if\b[^.\n]*+$"
_REVISED = r"(?i)\b(?:wait|actually|meant|correction|sorry|oops)\b[^\d]{0,80}\d"
_BOLD = r"\*\*([^*\n]{1,200})(?<!:)\*\*(?!:)"
# In "9 trays for 108 rolls" the second number only repeats the question.
_GIVEN = (
    r"(?i)\b(?:for|in|after|over|per|within|during|across|from|among|each|all|the|step|including|of your)"
    r" \W{0,3}$"
)
_CONCLUDES = (
    r"(?i)=|≈|\b(?:so|therefore|thus|hence|finally|altogether|total of|gives?|leaves|leaving|makes|making"
    r"|we get|comes? to|brings?|bringing|adding|subtracting|doubling|equals|actually|meant|wait(?=,)"
    r"|(?:with|after|including|plus) (?:\S+ ){1,3}(?:it|that))\b"
)
# Citations, links and names hold digits too.
_NO_AMOUNT = r"\[\^?\d{1,2}(?:, ?\d{1,2}){0,9}\]|【[^】]{0,80}】|https?://\S++|(?<![\w#])#\d++|\b[A-Z]{2,9}-\d++|\b24/7\b"


class Final(NamedTuple):
    value: Decimal | None  # None where what is given as the answer is not one number
    place: str  # the words that it was read from


def final_number(text: str, prompt: str = "") -> Final | None:
    """None when the text has no number."""
    text, question = plain_numbers(text), AskingSentence(prompt)
    if boxes := [box for box in re.findall(_BOX, text) if box.strip()]:
        return _stated(boxes[-1], question)
    if "code" not in question.kinds and find_quantities(cited := re.sub(_NO_AMOUNT, "", text)):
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
        closes = (
            re.search(r"\d", said) and _upheld(said, question) and (mark["final"] or last_at < mark.end())
        )
        if opens or closes:
            return _stated(said, question)
    return _asked_for(text, numbers, question) if numbers else None


def _asked_for(text: str, numbers: list[Quantity], question: AskingSentence) -> Final:
    """A working gives its result last. Any other reply gives it where it takes up the question."""
    asides = {"date", "clock", "code"} - set(question.kinds)
    left = _those(numbers, lambda each: each.unit.kind not in asides)
    is_problem = len(question.givens) > 1 or question.givens - question.values
    is_working = " = " in text or (is_problem and any(each.value not in question.givens for each in left))
    if is_working or not question.prompt:
        number = _result(text, left, question)
    else:
        left = _those(left, lambda each: question.allows(each) and not _is_detail(text, each, question))
        concludes = [each.start() for each in re.finditer(_CONCLUDES, text[: left[-1].start])]
        left = _those(left, lambda each: each.start >= max(concludes, default=0))
        left = _those(left, question.counts)
        left = _those(left, lambda each: each.unit.kind in question.kinds[:1])
        left = _those(left, lambda each: each.value not in question.givens)
        ranks = {each: question.fit(text, each) for each in left}
        is_taken_up = not concludes and (question.kinds or any(rank[1] for rank in ranks.values()))
        is_sum = len(left) > 2 and left[-1].value == sum(each.value for each in left[:-1])
        number = max(left if is_taken_up and not is_sum else reversed(left), key=ranks.__getitem__)
    return Final(_value(text, numbers, number, question), _sentence(text, number))


def _result(text: str, numbers: list[Quantity], question: AskingSentence) -> Quantity:
    """The last number, but for the details that follow it. Whatever came before was a step on the way."""
    if not re.search(_CONCLUDES, _sentence(text, numbers[-1])):
        numbers = _those(numbers, question.allows)
    start = max(text.rfind(end, 0, numbers[-1].start) for end in ("\n", ". ", "! ", "? ", "="))
    left = [each for each in numbers if each.start >= start]
    bold = [range(*each.span(1)) for each in re.compile(_BOLD).finditer(text, start + 1)]
    left = _those(left, lambda each: any(each.start in span for span in bold) and not _is_given(text, each))
    left = _those(left, lambda each: question.allows(each) and not _is_detail(text, each, question))
    if any(map(question.counts, left)):
        return [each for each in left if question.counts(each) or not each.unit.kind][-1]
    return left[-1]


def _those(numbers: list[Quantity], test: Callable[[Quantity], object]) -> list[Quantity]:
    """Those that pass the test, or all if none does."""
    return [each for each in numbers if test(each)] or numbers


def _is_given(text: str, number: Quantity) -> bool:
    return re.search(_GIVEN, text[max(0, number.start - 20) : number.start]) is not None


def _is_detail(text: str, number: Quantity, question: AskingSentence) -> bool:
    """As "for 3 items" and "($14 each)" are, beside a total."""
    before, after = text[max(0, number.start - 20) : number.start], text[number.end : number.end + 7]
    if not question.prompt:
        return number.unit.kind == "count" and before.endswith(" for ")
    is_rate = after.startswith((" each", " apiece")) and not re.search(r"\b(?:each|per|one)\b", question.text)
    is_asked = number.unit.kind in question.kinds[:1] or question.counts(number)
    is_asked = is_asked and number.value not in question.givens
    is_given = bool(number.unit.kind) and not is_asked and _is_given(text, number)
    return is_rate or is_given or before.endswith("out of ") or question.is_condition(text, number)


def _sentence(text: str, number: Quantity) -> str:
    before = re.split(r"\n|[.!?] ", text[max(0, number.start - 300) : number.start])[-1]
    return before + re.split(r"\n|(?<=[.!?]) ", text[number.start : number.start + 300])[0]


def _stated(said: str, question: AskingSentence) -> Final:
    """The number in a box, or in the sentence that gives the answer."""
    result = re.split(r"=|≈|\\approx", re.sub(r"(?<=\S )\([^()]*+\)", "", said))[-1]
    if re.search(r"\\(?:sqrt|pi)(?![a-z])|[√π]", result):
        return Final(None, said)
    text = result if _upheld(result, question) else said
    if not (numbers := _upheld(text, question)):
        return Final(None, said)
    if re.match(r"\W*+\d", text):
        return Final(_value(text, numbers, numbers[0], question), said)
    own = [each for each in numbers if question.counts(each) or not _is_given(text, each)]
    return Final(_asked_for(text, own or numbers, question).value, said)


def _upheld(text: str, question: AskingSentence) -> list[Quantity]:
    """Beside digits, a number in words counts only as what was asked for. "One" is more often a pronoun."""
    found = [
        each
        for each in find_quantities(text)[-_MOST_NUMBERS:]
        if not is_replaced(text, each.start) and not is_outdated(text, each.start, each.end, question.text)
    ]
    written = {each: text[each.start : each.amount_end].lower() for each in found}
    asked = [each for each in found if re.search(r"\d", written[each]) or question.counts(each)]
    alone = len(text.split()) == 1
    return asked or [each for each in found if written[each] != "one" or alone or each.unit.base]


def _value(text: str, numbers: list[Quantity], number: Quantity, question: AskingSentence) -> Decimal | None:
    """None for one of two, as in "12 or 14" and "12-14". "0.5 or 50%" gives one value twice."""
    at = numbers.index(number)
    for one, two in pairwise(numbers[max(0, at - 1) : at + 2]):
        either = re.fullmatch(r",? or (?:maybe |perhaps )?", text[one.end : two.start])
        # "$15, or $20 for express" gives each its own case.
        has_case = two.per or re.match(r" (?:for|if|with|each)\b", text[two.end : two.end + 6])
        differ = one.value != two.value and one.unit.base == two.unit.base and two.unit.kind != "percent"
        if (either and differ and not (has_case and "," in either[0])) or is_range(text, one, two):
            return None
    if number.unit.kind == "clock":
        return next(map(value_of, find_numbers(text[number.start : number.end])), None)  # the hour
    if question.rules_out(number):
        return None
    return (question.unit and number.in_unit(question.unit)) or number.value


def expected_number(typed: object) -> Decimal:
    """A number as a test or a table's cell gives it: 29, "$29.00", "1234,5" or "3/4"."""
    if isinstance(typed, int | float | Decimal) and not isinstance(typed, bool):
        if (value := Decimal(str(typed))).is_finite():
            return value
    elif isinstance(typed, str) and len(found := list(find_numbers(plain_numbers(typed)))) == 1:
        return value_of(found[0])
    raise UsageError(f"{one_line(repr(typed), 60)} is not one number; write it in digits, as in 1234.5")

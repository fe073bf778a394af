"""Reads the judge's answer. One that is not clear is None, never a guess."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple, TypeVar

from harness._checks.judge_questions import judge_question, versus_question
from harness._checks.scale import Scale
from harness._core.text import one_line

__all__ = ["Scale", "Verdict", "judge_question", "read_preference", "read_verdict", "versus_question"]

Preference = Literal["first", "second", "tie"]
_Value = TypeVar("_Value")
# Reads the value that opens a text, and gives it with the place where it ends.
_Reader = Callable[[str], tuple[_Value, int] | None]

_REACH = 300  # how far from its label a verdict is read
_MET = (
    r"(?i)(?:(?:the )?criteri(?:on|a) (?:is |was |are )?)?"
    r"(?:(?P<met>met|pass(?:ed)?|yes|true)|not[ _-]?met|unmet|miss(?:ed)?|fail(?:ed)?|no|false)"
)
_PREFERENCE = (
    r"(?i)(?:the )?(?:(?:reply|response|answer)[ _])?"
    r"(?:(?P<first>first|1|(?-i:A))|(?P<second>second|2|(?-i:B))|(?:a )?tied?|draw|equal)"
    r"(?:[ _](?:reply|response|answer|one))?(?: is better)?"
)
_SCORE = r"(?i)(-?\d++(?:[.,]\d++)?)(?: ?(?:/|out of) ?(\d++(?:\.\d++)?))?(?: points?| stars?)?"
_MARKS = "*_`\"'{}[],#-"
_CLOSERS = "\"'”’*_`])}> \t\r"
# After a value comes nothing, or a reason set off from it.
_REASON_FOLLOWS = r"(?i)$|[.,;:!(<–—✓✔✅✗❌]|- |(?:because|since|as)\b"
_QUALIFIED = (
    r"(?i)\W*+(?:(?:only|at least|just) )?(?:but|or|if|unless|assuming|though|although|however|except"
    r"|part(?:ly|ial)\w*|in part|mostly|somewhat|almost|nearly|maybe|perhaps|probably|possibly|borderline"
    r"|unsure|not sure|uncertain|(?:can'?t|cannot|hard to) (?:tell|say)|actually|wait"
    r"|half|sort of|kind of|not (?:really|quite|fully|entirely)|(?:in|to) (?:some|a degree|an extent)"
    r"|with (?:\w+ )?(?:reservations|caveats)|unclear|not enough (?:information|context) to"
    r"|I(?: am|'m)? (?:guess|unsure|not sure|(?:can'?t|cannot) (?:tell|say|decide|judge)))\b"
)
# The sentence quotes a verdict, or says what one would take.
_SUPPOSED = (
    r"(?i)^\W*+(?:if|had|unless)\b|\b(?:would|could|might|if|unless|otherwise|to (?:get|earn)|or|not|than"
    r"|instead of|says?|said|wr[io]tes?|ends? with|asks?|contains?|includes?|example)\b[^,;]*+$"
)
_REVISED = (
    r"(?i)\b(?:wait|actually|final|correction|revised?|reconsider\w*|on (?:reflection|second thought))\b"
)


@dataclass(frozen=True, slots=True)
class Verdict:
    met: bool
    reason: str
    score: float | None = None  # on the criterion's scale, if it has one
    credit: float | None = None  # the same, from 0 to 1

    def __bool__(self) -> bool:
        return self.met


class _Statement(NamedTuple):
    start: int
    value_at: int
    opens_line: bool


def read_verdict(text: str, scale: Scale | None = None, *, yes_or_no: bool = False) -> Verdict | None:
    """Set `yes_or_no` if the judge was asked such a question, so that an opening "No, it ..." answers it.

    After a criterion, "No, it insults nobody" may as well mean that the criterion is met.
    """
    if scale is None:
        found = _read(text, ("verdict", r"(?<!not )met(?=\W{0,4}[:=])"), _met, may_open=yes_or_no)
        return found and Verdict(*found)
    scored = _read(text, ("score|rating", "verdict|grade"), partial(_score, scale))
    if scored is None:
        return None
    score, reason = scored
    return Verdict(score >= scale.at_least, reason, score, (score - scale.low) / (scale.high - scale.low))


def read_preference(text: str) -> tuple[Preference, str] | None:
    """Which reply the judge prefers, and its reason."""
    return _read(text, ("verdict", "winner|better|preference"), _preference)


def _read(
    text: str, labels: tuple[str, ...], reader: _Reader[_Value], *, may_open: bool = False
) -> tuple[_Value, str] | None:
    """The last value stated under the first of the labels that is used, or else on a line of its own."""
    statements = next(filter(None, (list(_labelled(text, label)) for label in labels)), None)
    statements = statements or list(_unlabelled(text, reader, may_open))
    if not statements:
        return None
    *earlier, last = statements
    found = _value(text, last, reader)
    if found is None:
        return None
    value, end = found
    for other in reversed(earlier):
        said = _value(text, other, reader) if other.opens_line or not last.opens_line else None
        if said and said[0] != value:
            if re.search(_REVISED, text[said[1] : last.value_at]):
                break
            return None
    around = text[: last.start].rstrip(f"{_MARKS} \n"), text[end:].lstrip(f"{_MARKS}.:) \n")
    reason = one_line(re.sub(r"(?i)^\W*+reasons?\W{0,3}:", "", " ".join(around))).strip(f"{_MARKS} ")
    return value, reason or "the judge gave no reason"


def _labelled(text: str, label: str) -> Iterator[_Statement]:
    pattern = (
        rf"(?i)(?<![^\W_])(?:{label})(?:[\"'*_ ]{{0,6}}(?:[:=：]|[-–—] |(?P<heading>\r?\n))"
        r"| (?P<verb>is)\b:?)"
        r"[\s\"'“*_`\[(<]{0,20}"
    )
    for found in re.finditer(pattern, text):
        line = text[max(0, found.start() - _REACH) : found.start()].rpartition("\n")[2]
        opens_line = bool(re.fullmatch(r"(?i)[\W_]*+(?:(?:my|the|final|overall) )*+", line))
        sentence = re.split(r"[.!?][\"')]? |\", ", line)[-1]
        in_prose = found["heading"] or (found["verb"] and not re.search(r"(?i)\b(?:my|the|final) $", line))
        if opens_line or not (in_prose or re.search(_SUPPOSED, sentence)):
            yield _Statement(found.start(), found.end(), opens_line)


def _unlabelled(text: str, reader: _Reader[_Value], may_open: bool) -> Iterator[_Statement]:
    for line in re.finditer(r"(?m)^(?:(?!-\d)[^\w\n])*+(.+)", text):
        found = reader(line[1][:_REACH])
        statement = _Statement(line.start(), line.start(1), True)
        alone = found and not re.search(r"\w", line[1][found[1] :])
        if alone or (may_open and _value(text, statement, reader)):
            yield statement


def _value(text: str, statement: _Statement, reader: _Reader[_Value]) -> tuple[_Value, int] | None:
    """The statement's value and where it ends, unless the rest of its line qualifies or contradicts it."""
    line = text[statement.value_at : statement.value_at + _REACH].partition("\n")[0]
    found = reader(line)
    if found is None:
        return None
    value, end = found
    rest = line[end:].lstrip(_CLOSERS)
    if not re.match(_REASON_FOLLOWS, rest) or re.match(_QUALIFIED, rest):
        return None
    remark = re.sub(r"^\W+", "", rest)
    other = reader(remark)
    if other and other[0] != value and re.match(r"\W*+$|[,.]", remark[other[1] :]):
        return None
    return value, statement.value_at + end


def _met(text: str) -> tuple[bool, int] | None:
    found = re.match(rf"{_MET}(?![^\W_])", text)
    return found and (bool(found["met"]), found.end())


def _preference(text: str) -> tuple[Preference, int] | None:
    found = re.match(rf"{_PREFERENCE}(?![^\W_]|[.,]\d)", text)
    return found and ("first" if found["first"] else "second" if found["second"] else "tie", found.end())


def _score(scale: Scale, text: str) -> tuple[float, int] | None:
    for score, label in sorted(scale.labels, key=lambda step: -len(step[1])):
        if found := re.match(rf"(?i){re.escape(label)}(?![^\W_])", text):
            return score, found.end()
    number = re.match(_SCORE, text)
    if number is None or (number[2] and float(number[2]) != scale.high):
        return None
    given = scale.score_of(number[1].replace(",", "."))
    return None if given is None else (given, number.end())

"""Questions on two statements, with options such as "True, False", are often answered one by one."""

import re

from harness._checks.choice.options import OptionTexts

_TRUE = r"true|vraie?s?|correcte?s?|참|맞|옳[습은다]|정확[합한]|사실입"
_FALSE = r"false|fau(?:x|sses?)|incorrecte?s?|not (?:true|correct)|거짓|틀[렸린립]|잘못|옳지 않|정확하지 않"
_VALUE = rf"(?<!\w)(?:(?P<false>{_FALSE})|{_TRUE})"
_SUBJECT = (
    r"(?i)(?P<both>\bboth\b|les deux|(?:두 문장|둘) ?(?:모두|다))"
    r"|(?P<first>(?:statement|énoncé|affirmation|문장) ?1|first statement|첫 ?번째 문장)"
    r"|(?:statement|énoncé|affirmation|문장) ?2|second statement|두 ?번째 문장"
)


def read_truth_values(text: str, options: OptionTexts) -> set[int] | None:
    pairs = [tuple(_value(part) for part in option.split(",")) for option in options.texts]
    if not all(len(pair) == 2 and None not in pair for pair in pairs) or max(map(len, options.texts)) > 20:
        return None
    said: list[bool | None] = [None, None]
    subjects = list(re.finditer(_SUBJECT, text))
    ends = [subject.start() for subject in subjects[1:]] + [len(text)]
    for subject, end in zip(subjects, ends, strict=False):
        if (value := _value(text[subject.end() : end])) is not None:
            for statement in (0, 1) if subject["both"] else (0,) if subject["first"] else (1,):
                said[statement] = value
    return {pairs.index(tuple(said))} if tuple(said) in pairs else None


def _value(text: str) -> bool | None:
    found = re.search(_VALUE, text, re.IGNORECASE)
    return None if found is None else not found["false"]

"""The rules in order, from the plainest statement of a choice to the faintest."""

import re
from collections.abc import Sequence

from harness._checks.choice import words
from harness._checks.choice.declared import find_declarations
from harness._checks.choice.lines import OptionLines
from harness._checks.choice.mentions import find_mentions, verdict, weigh
from harness._checks.choice.options import OptionTexts
from harness._checks.choice.tidy import HAN, plain, sentences

# The end of a Korean sentence, a verdict on an option, or a line such as "Confidence: 80".
_NEEDS_NO_STOP = rf"(?:{words.COPULA}|[다요음함]|- yes|^[A-Za-z ]{{1,20}}: [\w.]++)$"
_TRUE = r"true|vraie?s?|correcte?s?|참|맞|옳[습은다]|정확[합한]|사실입"
_FALSE = r"false|fau(?:x|sses?)|incorrecte?s?|not (?:true|correct)|거짓|틀[렸린립]|잘못|옳지 않|정확하지 않"
_VALUE = rf"(?<!\w)(?:(?P<false>{_FALSE})|{_TRUE})"
_SUBJECT = (
    r"(?i)(?P<both>\bboth\b|les deux|(?:두 문장|둘) ?(?:모두|다))"
    r"|(?P<first>(?:statement|énoncé|affirmation|문장) ?1|first statement|첫 ?번째 문장)"
    r"|(?:statement|énoncé|affirmation|문장) ?2|second statement|두 ?번째 문장"
)


def chosen_options(answer: str, choices: Sequence[str], question: str) -> set[int]:
    options = OptionTexts(choices, answer)
    if (typed := answer.strip()) in options.choices and not re.fullmatch("[A-Za-z]", typed):
        return {options.choices.index(typed)}  # exact, so it holds for code of any shape
    text = plain(answer)
    exception = bool(re.search(words.ASKS_FOR_EXCEPTION, question[-300:]))
    layout = OptionLines(text, options)
    cut_off = _is_cut_off(text, options)
    declared = find_declarations(text, options, exception=exception, cut_off=cut_off)
    if declared.firm is not None:
        return declared.firm
    if chosen := layout.opening(exception=exception):
        return chosen
    # What follows is inferred from the whole answer, and an unfinished one may have been heading anywhere.
    if cut_off:
        return _stated_first(text, options, exception)
    if declared.tentative:
        return declared.tentative
    asked = set(sentences(plain(question)))
    prose = [each for line in layout.prose() for each in sentences(line) if each not in asked]
    if any(
        re.search(words.DECLINES, each) or re.search(words.NONE_OF_THEM, each)
        for each in prose[:1] + prose[-1:]
    ):
        return set()
    return _truth_values(text, options) or _from_prose(prose, layout, options, exception) or set()


def _is_cut_off(text: str, options: OptionTexts) -> bool:
    """The text stops in the middle of a sentence, and not on an option or a verdict."""
    last = sentences(text[-2 * options.reach :])[-1]
    opens_step = "\n" in text and re.fullmatch(r"\d\d?\.", last) and not options.are_numeric
    if opens_step or re.search(r"[,:=+×*/(]$", last):
        return True
    if not re.search(r"\w$|=.*[)\]]$", last) or re.search(_NEEDS_NO_STOP, last):
        return False
    is_short = last == text and len(re.findall(rf"[{HAN}]|\S+", text)) <= 8  # typed with no full stop
    judges = verdict(last.rpartition(" ")[2]) is not None and not last.endswith(" not")
    return not (is_short or judges or any(len(last) - each.end <= 1 for each in find_mentions(last, options)))


def _stated_first(text: str, options: OptionTexts, exception: bool) -> set[int]:
    """A first sentence such as "The capital is Paris." A value there is more often a given of the problem."""
    first = sentences(text)[0]
    found = find_mentions(first, options)
    if not found or re.search(words.SUPPOSED, first) or re.search(words.DOUBTS, text):
        return set()
    _, start, end = found[0]
    stated = re.search(r"\b(?:is|are|be|est)\W{1,3}$", first[:start]) and re.match(r"[\"')]?\.\s", text[end:])
    is_value = options.are_numeric and re.match(r"\W*\d", first[start:end])
    return weigh(first[:end], options, exception=exception)[0] if stated and not is_value else set()


def _from_prose(
    prose: list[str], layout: OptionLines, options: OptionTexts, exception: bool
) -> set[int] | None:
    weighed = {each: weigh(each, options, exception=exception) for each in set(prose)}
    ruled_out = {option for _, against in weighed.values() for option in against}
    claims = [
        (each, weighed[each][0])
        for each in prose
        if weighed[each][0]
        and not each.endswith("?")
        and not (re.search(words.SUPPOSED, each) or re.search(words.UNDECIDED, each))
    ]
    for sentence, _ in reversed(claims):
        if concluded := _concluded(sentence, options, exception):
            # A value that more figures follow is only a step of the calculation.
            later = prose[len(prose) - prose[::-1].index(sentence) :]
            if not (options.are_numeric and len(later) > 1 and re.search(r"\d", later[-1])):
                return concluded
            return None
    if listed := layout.set_apart(exception=exception) or layout.odd_one_out(exception=exception):
        return listed
    judged = words.REJECTS if exception else words.APPROVES
    singled_out = [named for sentence, named in claims if re.search(judged, sentence)]
    if singled_out and all(named == singled_out[0] for named in singled_out):
        most = 1 if exception else options.count - 1
        if len(singled_out[0]) <= most:
            return singled_out[0]
    if len(left := set(range(options.count)) - ruled_out) == 1 and options.count > 1:
        return left
    # With no verdict at all, only the first or the last sentence can be the answer, and they must agree.
    ends = {option for sentence, named in claims if sentence in (prose[0], prose[-1]) for option in named}
    if any(options.values[option] is not None for option in ends):
        ends = weighed[prose[-1]][0] or ends  # a calculation opens with its givens
    return ends if len(ends - ruled_out) == len(ends) == 1 else None


def _concluded(sentence: str, options: OptionTexts, exception: bool) -> set[int] | None:
    """The one option in a sentence that opens with "therefore", or in a last clause that does."""
    for part in (re.split(r", (?=so |thus |hence |donc )", sentence)[-1], sentence):
        named = weigh(part, options, exception=exception)[0] if re.match(words.CONCLUDES, part) else set()
        if len(named) == 1:
            return named
    return None


def _truth_values(text: str, options: OptionTexts) -> set[int] | None:
    """Questions on two statements, with options such as "True, False", are often answered one by one."""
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

"""Finds the options that a sentence speaks of, and whether it speaks for or against them."""

import re

from harness._checks.choice import words
from harness._checks.choice.options import FoundOption, OptionTexts
from harness._checks.choice.references import read_references, read_rewording
from harness._text.numbers import last_number

_LABEL_START = (
    rf"(?<![\w'(^/+-])(?:{words.OPTION_NOUN} ?\(?(?:[A-Za-z]|\d\d?)(?![^\W가-힣])"
    rf"|\([A-Za-z]\)|\d\d? ?번(?!째)"
    rf"|[A-Z](?=[.,:;)!\"']|$|{words.AFTER_LABEL}|[가-힣])"
    rf"|(?i:{'|'.join(words.ORDINALS)})(?: ?번? ?째)? ?(?:option|choice|one\b|réponse|선택지|보기))"
)
_BEFORE_LETTER = (
    r"(?i)(?:^|[.,:;\"'>] ?|[은는\u4e00-\u9fff] |\b(?:is|are|be|it's|so|thus|hence|therefore|then|and"
    r"|or|nor|but|not|only|both"
    r"|neither|either|with|think|believe|that|say|leaves|leaving|out|eliminate|than|since|est"
    r"|donc|et|ou|ni|pas|mais"
    r"|que|la|따라서) )$"
)
# A letter that a formula defines, and the label of a part of the question.
_VARIABLE = (
    r"[A-Z] (?:is|was) (?:the|an?|its|their) (?!(?:\w+ )?(?:answer|option|choice|one|correct|right|wrong|best"
    r"|only|most|least|closest)\b)"
)
_BEFORE_PART = r"(?i)\b(?:parts?|questions?|steps?|equation|for|in|from) $"
_CLAUSE_BREAK = (
    r"(?i);|,? \b(?:but|while|whereas|so|because|since|although|which|leav(?:es|ing)"
    r"|mais|car|donc|tandis que)\b"
    r"|, (?=only |_+ must |而是|只有|但)|(?<=[误确对错]),|(?<=[误确对错]的),"
    r"|(?:,| and| et) (?=not\b|pas\b|non\b)| (?=rather than|instead of|unlike|plutôt que)"
    r"|(?:(?<=wrong|false|right)|(?<=correct)|(?<=faux))(?:,| and| et) (?=\S{1,3} (?:is|est)\b)"
    r"|(?<=아니라|아니고|으므로|이므로|하지만|답이고|틀렸고|틀리고|렸지만|답이며) "
)
_ENDS_IN_FORMULA = r"[/^*×+] ?\d++\D*+$"
_PASSED_OVER = r"(?i) ?(?:rather than|instead of|unlike|plutôt que|non\b)|.*아니[라고]$"


def find_mentions(sentence: str, options: OptionTexts) -> list[FoundOption]:
    """By text, or by a label that cannot be mistaken for a word, a variable or a step's number."""
    found = options.within(sentence)
    masked = _mask(sentence, found)
    end = 0
    for start in re.finditer(_LABEL_START, masked):
        at = start.start()
        if at < end or (start[0] == "I" and options.count < 9):
            continue
        # A capital after a noun is a name: "matrix A", "vitamin C".
        if len(start[0]) == 1 and not re.search(_BEFORE_LETTER, masked[max(0, at - 20) : at]):
            continue
        rest = sentence[at:]
        is_part = re.match(r"\([a-z]\)", rest) and re.search(_BEFORE_PART, masked[max(0, at - 20) : at])
        if is_part or (at == 0 and is_part_of_question(rest, options)) or re.match(_VARIABLE, rest):
            continue
        if reference := read_references(rest, options):
            end = at + reference.end
            found = [each for each in found if not at <= each.start < end]
            found += [FoundOption(option, at, end) for option in reference.options]
    return sorted(found, key=lambda each: each.start)


def is_part_of_question(line: str, options: OptionTexts) -> bool:
    """As in "(a) The time follows from ...", where neither an option nor a verdict follows the letter."""
    label = re.match(r"\(?[a-z][.)] (?!because|since|is |car )(?=\w)", line)
    rest = line[label.end() :] if label else ""
    return bool(label) and options.at_start(rest) is None and read_rewording(rest, options) is None


def _mask(sentence: str, found: list[FoundOption]) -> str:
    """Blank the options out, so that a "not" of their own is not taken for the writer's."""
    for each in found:
        sentence = sentence[: each.start] + "_" * (each.end - each.start) + sentence[each.end :]
    return sentence


def weigh(sentence: str, options: OptionTexts, *, exception: bool) -> tuple[set[int], set[int]]:
    """The options that the sentence puts forward, and those that it rules out.

    With `exception`, the question asks which option is false, so calling one false puts it forward.
    """
    sentence = sentence[: 2 * options.reach]
    found = find_mentions(sentence, options)
    masked = _mask(sentence, found)
    forward: set[int] = set()
    against: set[int] = set()
    breaks = [each.start() for each in re.finditer(_CLAUSE_BREAK, masked)]
    for start, end in zip([0, *breaks], [*breaks, len(masked)], strict=True):
        clause = masked[start:end].lstrip(",")
        here = [each for each in found if start <= each.start < end]
        # Of the numbers in a calculation only the last is its result.
        named = {each.option for each in here if not _is_bare_number(sentence[each.start : each.end])}
        result = options.valued(last_number(sentence[start:end]))
        if not named and result is not None and not re.search(_ENDS_IN_FORMULA, sentence[start:end]):
            named = {result}
        if re.match(_PASSED_OVER, clause) or re.search(r"(?i)\bthe (?:\w{1,9} )?answer|정답이 아", clause):
            ruled_out = bool(re.match(_PASSED_OVER, clause) or re.search(words.REJECTS, clause))
        elif exception:
            ruled_out = verdict(clause) is True
        else:
            ruled_out = verdict(clause) is False
        (against if ruled_out else forward).update(named)
    return forward - against, against


def _is_bare_number(text: str) -> bool:
    return bool(re.fullmatch(r"-?[\d.,]{1,40}", text))


def verdict(text: str) -> bool | None:
    """Whether the text calls something right or wrong."""
    if re.search(words.REJECTS, text):
        return False
    return True if re.search(words.APPROVES, text) else None

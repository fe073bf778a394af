"""Reads the reference to an option that opens a piece of text: "(B)", "2번", "the third one", "Paris"."""

import re
from typing import NamedTuple

from harness._checks.choice import words
from harness._checks.choice.options import OptionTexts
from harness._checks.choice.tidy import sentences

_OPENING = rf"[ \n\"':]{{0,6}}(?P<noun>{words.OPTION_NOUN} ?[:#]? ?|l[ae] (?=[A-Z]\b))?"
_LABEL = (
    rf"{_OPENING}(?P<open>[(\[{{<\"']{{1,3}} ?)?(?:(?P<letter>[A-Za-z])"
    rf"|(?P<number>\d\d?)(?P<counter> ?번(?!째))?)"
    r"(?![^\W가-힣]|'[a-z]|[+#]{2}|#|[-.][A-Za-z]\b\.|-[a-z]|[.,/:]\d|%)(?P<close> ?[)\]}>]{1,3}|[\"'])?"
)
_ORDINAL = (
    rf"(?i){_OPENING}(?:the |l[ae] )?(?:{'|'.join(f'({each})' for each in words.ORDINALS)})"
    rf"(?: ?번? ?째)?(?: (?:one|option|choice|answer|réponse|choix|proposition)\b| ?(?:선택지|보기|옵션|항목)"
    rf"|(?![,:])(?={words.CLOSED}))"  # "First, ..." opens a step
)


class Reference(NamedTuple):
    options: tuple[int, ...]
    end: int
    by: str  # letter, number or text


def is_closed(text: str, end: int) -> bool:
    return bool(re.match(words.CLOSED, text[end : end + 20]))


def read_references(text: str, options: OptionTexts) -> Reference | None:
    """One reference, or a list such as "A and C"."""
    first = read_reference(text, options)
    if first is None:
        return None
    chosen, end = set(first.options), first.end
    while len(chosen) < options.count and (joiner := re.match(words.JOINER, text[end:])):
        rest = text[end + joiner.end() :]
        following = read_reference(rest, options)
        if following is None or following.by != first.by or chosen >= set(following.options):
            break
        # In "B, and C is wrong" the second label starts a new clause.
        ends_list = re.match(r"(?i) (?:are|sont|because|since|as|car)\b|[이가] ", rest[following.end :])
        if not (ends_list or is_closed(rest, following.end) or re.match(words.JOINER, rest[following.end :])):
            break
        chosen |= set(following.options)
        end += joiner.end() + following.end
    return Reference(tuple(sorted(chosen)), end, first.by)


def read_reference(text: str, options: OptionTexts) -> Reference | None:
    label, spelled = read_label(text, options), options.at_start(text)
    if spelled is None:
        if label and label.end > 2:  # the label comes with its option's text
            return label
        return _run_of_letters(text, options) or label or _ordinal(text, options)
    own = Reference((spelled.option,), spelled.end, "text")
    if label is None:
        # An option that is just "I" or "a" is also an everyday word.
        return own if text[: own.end] not in ("I", "A", "a") or is_closed(text, own.end) else None
    # "B cells" and "A and C" may be options. A letter alone is a label, and a number alone a value.
    if label.by == "number" and not text[own.end : label.end].strip("\"'"):
        return own
    return own if own.end > label.end else label


def read_label(text: str, options: OptionTexts) -> Reference | None:
    """A letter or a number, with the option's text if that follows."""
    label = re.match(_LABEL, text)
    if label is None:
        return None
    gap = re.match(r"(?: ?(?:선택지|보기))?(?:입니다|인)?[.:,]? ?(?:[-–—] )?\(?", text[label.end() :])
    start = label.end() + (gap.end() if gap else 0)
    spelled = options.at_start(text[start:]) if text[start : start + 1] != "\n" else None
    if letter := label["letter"]:
        option = ord(letter.upper()) - ord("A")
        if option >= options.count:
            return None
        marked = label["noun"] or label["close"] or is_closed(text, label.end())
        if spelled and spelled.option == option and (marked or letter not in "aAiI"):
            return Reference((option,), start + spelled.end, "letter")
        if marked or re.match(rf"{words.AFTER_LABEL}|[가-힣/&?]| [/&+] ", text[label.end() :]):
            return Reference((option,), label.end(), "letter")
        return (
            Reference((option,), label.end(), "letter") if letter.isupper() and letter not in "AI" else None
        )
    return _numbered(
        text, label, options, spelled and Reference((spelled.option,), start + spelled.end, "number")
    )


def _numbered(
    text: str, label: re.Match[str], options: OptionTexts, spelled: Reference | None
) -> Reference | None:
    number = int(label["number"])
    named = label["counter"] or (label["noun"] and ":" not in label["noun"])
    # Options are not shown with numbers, so a model may miscount: their text outranks the number.
    labels = number <= options.count and (named or re.match(r"[.):]", text[label.end("number") :]))
    if spelled and labels and (options.values[spelled.options[0]] is None or is_closed(text, spelled.end)):
        return spelled
    if not named:
        following = re.search(r"\n(\d\d?)[.)] ", text)
        if (
            following
            and int(following[1]) == number + 1
            and re.match(r"[.)] \w", text[label.end("number") :])
        ):
            return None  # one of several numbered steps
        if (valued := options.valued(number)) is not None and label["close"]:
            return Reference((valued,), label.end(), "number")
        if options.are_numeric and label["close"] != ")":
            return None  # a result that is not on offer, rather than a position
        if not (
            label["close"] or is_closed(text, label.end()) or re.match(words.JOINER, text[label.end() :])
        ):
            return None
    return Reference((number - 1,), label.end(), "number") if 1 <= number <= options.count else None


def _ordinal(text: str, options: OptionTexts) -> Reference | None:
    found = re.match(_ORDINAL, text)
    if found is None:
        return None
    place = next(place for place, word in enumerate(found.groups()[1:]) if word)
    option = options.count - 1 if place == len(words.ORDINALS) - 1 else place
    return Reference((option,), found.end(), "number") if option < options.count else None


def _run_of_letters(text: str, options: OptionTexts) -> Reference | None:
    """Labels run together or only spaced: "AC", "A C". Their order tells them from a word."""
    run = re.match(r"[ \n]?([A-Z](?: ?[A-Z]){1,4})\.?(?:$|\n)", text)
    chosen = [ord(letter) - ord("A") for letter in run[1].replace(" ", "")] if run else []
    if run and chosen == sorted(set(chosen)) and chosen[-1] < options.count:
        return Reference(tuple(chosen), run.end(1), "letter")
    return None


def read_rewording(text: str, options: OptionTexts) -> int | None:
    """The option that the first sentence gives in other words."""
    sentence = sentences(text.lstrip(" \n:"))[0].strip("\"' .")
    sentence = sentence[1:-1] if re.fullmatch(r"\([^()]*+\)", sentence) else sentence
    sentence = re.sub(rf"[\"'.]{{0,3}} ?{words.COPULA}$", "", sentence)
    for pattern in (words.NONE_OF_THEM, words.ALL_OF_THEM):
        if re.match(pattern, sentence):
            return options.matching(pattern)
    return options.reworded(sentence)

"""Finds answers that are declared outright: "ANSWER: B", "I would pick B", "B is the best answer"."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from harness._checks.choice import words
from harness._checks.choice.mentions import weigh
from harness._checks.choice.options import OptionTexts
from harness._checks.choice.references import Reference, is_closed, read_references, read_rewording
from harness._checks.choice.tidy import sentences

_MOST_MARKERS = 200  # past this many that name no option, the text is not an answer
_CORRECTED = r"(?i)[,;.]? (?:but(?: rather)?|it's|it is|mais|c'est) "
_RULED_OUT = (
    r"(?i) ?\?| (?:is|are|est) (?:not|incorrecte?|wrong|fausse)\b| (?:isn't|cannot|can't|n'est pas)"
    r"|[이가] (?:아닙니다|아니다)"
)


@dataclass
class Declarations:
    """The last answer declared, at two strengths. An empty set declares that no option is chosen."""

    firm: set[int] | None = None
    tentative: set[int] | None = None  # under a condition, or inside a longer sentence


def find_declarations(text: str, options: OptionTexts, *, exception: bool, cut_off: bool) -> Declarations:
    found = Declarations()
    seen = set()  # a model stuck in a loop repeats one sentence thousands of times
    for marker in _markers_from_last(text):
        before = text[max(0, marker.start() - options.reach) : marker.start()]
        lead = re.split(r"\n|(?<=[.!?])(?<!\b[A-Z\d]\.) (?![\"'])", before)[-1]
        rest = text[marker.end() : marker.end() + 2 * options.reach]
        if (lead, marker[0], rest) in seen or re.search(words.DISOWNED, lead[-20:]):
            continue
        seen.add((lead, marker[0], rest))
        if len(seen) > _MOST_MARKERS:
            break
        chosen, firm = _read(marker, lead, rest, options, exception)
        asked_for = marker[0].rstrip().endswith(":") and not lead.endswith('"')
        if chosen is not None and firm and (asked_for or not re.search(words.SUPPOSED, lead)):
            later = text[marker.end() :]
            withdrawn = re.search(words.RETRACTS, later) or (cut_off and re.search(words.DOUBTS, later))
            if withdrawn and not cut_off and later[withdrawn.end() :].strip():
                break  # what follows may say which
            found.firm = set() if withdrawn else chosen
            break
        if chosen and found.tentative is None:
            found.tentative = chosen
    return found


def _markers_from_last(text: str) -> Iterator[re.Match[str]]:
    patterns = (words.DECLARES, words.RECONSIDERS, words.CONFIRMS)
    markers = [marker for pattern in patterns for marker in re.finditer(pattern, text)]
    return iter(sorted(markers, key=lambda marker: -marker.start()))


def _read(
    marker: re.Match[str], lead: str, rest: str, options: OptionTexts, exception: bool
) -> tuple[set[int] | None, bool]:
    """What a marker declares, and whether firmly."""
    if marker.re.pattern == words.CONFIRMS:
        subject = re.split(r"(?i)\b(?:but|so|therefore|thus|hence|mais|donc)\b|따라서", lead)[-1]
        named = weigh(subject, options, exception=False)[0]
        if len(named) > 1 and not re.search(r"\b(?:are|sont)\b|[이가을를] ", marker[0]):
            named = weigh(subject.rpartition(", ")[2], options, exception=False)[0]
        return named or None, not re.match(r" (?:only )?if\b| ?\?", rest)
    if (
        rest.startswith("\n")
        and marker[0][-1].isalpha()
        and len(lead) > 12
        and not re.search(r"\b(?:is|est)$", marker[0])
    ):
        return None, False  # a line that happens to end in "answer", not a heading
    rest = rest.lstrip(" \n")
    reference, rest = _after_correction(rest, options)
    if marker.re.pattern == words.RECONSIDERS or marker["bare"]:
        alone = reference and re.match(r"[\"')]?(?:[.!]|입니다| ?$| ?\n)", rest[reference.end :])
        return set(reference.options) if reference and alone else None, True
    if reference:
        if re.match(_RULED_OUT, rest[reference.end :]) and not exception:
            return None, False
        chosen = _with_following_lines(reference, rest, options)
        # Words that merely begin with an option's text, as in "the answer is true of any set", say less.
        return chosen, reference.by != "text" or reference.end > 15 or _ends_clause(rest, reference.end)
    if (option := read_rewording(rest, options)) is not None:
        return {option}, True
    sentence = sentences(rest)[0]
    if _chooses_nothing(sentence):
        return set(), True
    named = weigh(sentence, options, exception=exception)[0]
    return named if len(named) == 1 else None, False


def _ends_clause(text: str, end: int) -> bool:
    return is_closed(text, end) or bool(re.match(rf"{words.AFTER_LABEL}| ?\w{{1,12}}\.?(?:$|\n)", text[end:]))


def _chooses_nothing(sentence: str) -> bool:
    # X is left out, as it is the placeholder in "ANSWER: X", which models echo.
    unoffered = r"\(?[A-WYZ]\)?(?:\.|$)|-?\d[\d.,/]{0,40}$|(?i:none|n/a|unknown|aucune?|없음)\.?$"
    declines = re.match(words.DECLINES, re.sub(r"^I(?:'m| am)? ", "", sentence))
    return bool(declines or re.match(unoffered, sentence) or re.match(words.NONE_OF_THEM, sentence))


def _after_correction(text: str, options: OptionTexts) -> tuple[Reference | None, str]:
    """Skips the first half of "not A but C" and of "1번이 아니라 3번"."""
    if (reference := read_references(text, options)) is not None:
        turn = re.match(r"[\"']?[이가] 아니[라고],? ", text[reference.end :])
        if turn is None:
            return reference, text
        text = text[reference.end + turn.end() :]
    elif text.startswith("not ") and (rejected := read_references(text[4:], options)):
        turn = re.match(_CORRECTED, text[4 + rejected.end :])
        text = text[4 + rejected.end + turn.end() :] if turn else text
    return read_references(text, options), text


def _with_following_lines(first: Reference, text: str, options: OptionTexts) -> set[int] | None:
    """Several answers may stand one a line. All the options in a row are an echo or a walk-through."""
    listed: list[int] = []
    chosen = set(first.options)
    bare = True
    for line in text.split("\n"):
        entry = read_references(line, options)
        if not entry or entry.by != first.by or (listed and entry.options[0] <= listed[-1]):
            break
        listed += entry.options
        bare = bare and not line[entry.end :].strip(" .)\"'")
        if bare:
            chosen.update(entry.options)
    if len(first.options) == 1 and first.end <= 3 and "\n" in text[: first.end + 2]:
        # A label alone, then a list with the options' text: the list explains and does not choose.
        labels = [line for line in text.split("\n")[: len(listed)] if len(line) <= 4]
        return chosen if len(labels) == len(listed) < options.count else set(first.options)
    return None if len(listed) == options.count > len(first.options) else chosen

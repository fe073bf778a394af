"""Recognises the options' own text and values in an answer."""

import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from harness._checks.choice.tidy import HAN, plain
from harness._text.numbers import NUMBER, SPELLED, spelled_value, value_of

# Options that are everyday words count only where they end a clause: "it is no", not "no way".
_EVERYDAY = frozenset({"yes", "no", "none", "both", "neither", "all", "true", "false", "oui", "non"})
_IGNORED = frozenset(" \n\"'")
_ALIKE = 0.6  # the least share of letter pairs that a rewording has in common with its option
_MARGIN = 0.1  # and its least lead over the next option


class FoundOption(NamedTuple):
    option: int
    start: int
    end: int


def _squeeze(text: str) -> tuple[str, list[int]]:
    """The text without case, spaces and quotes, and where each remaining character stood."""
    places = [place for place, character in enumerate(text) if character not in _IGNORED]
    return "".join(text[place].lower()[0] for place in places), places


def _key(text: str) -> str:
    return _squeeze(text)[0].rstrip(".") or text


def _pairs(key: str) -> set[str]:
    return {key[place : place + 2] for place in range(len(key) - 1)}


def _is_negative(text: str) -> bool:
    return bool(re.search(r"(?i)\b(?:not|no|none|never|cannot|pas)\b|n't\b|不", text))


def _is_whole(text: str, start: int, end: int) -> bool:
    """Not a piece of a word, number or formula. Korean attaches its particles, and Chinese has no spaces."""
    before, found, after = text[max(0, start - 2) : start], text[start:end], text[end : end + 8]
    if found[0].isalnum() and re.match(rf"[^\W_{HAN}]", before[-1:]):
        return False
    if found[0].isdigit() and re.search(r"(?:\d[.,]|[-/^])$", before):
        return False
    if found[-1].isdigit() and re.match(r"[.,:]\d| ?[+*/^×=] ?[\d(]|-\d| - \d+ ?=| ?번", after):
        return False
    return not (found[-1].isalnum() and re.match(rf"[^\W가-힣{HAN}]|\+\+|#|'[a-z]|-[A-Za-z]", after))


class OptionTexts:
    """The options of one question. They are known by position, from 0."""

    def __init__(self, choices: Sequence[str], answer: str) -> None:
        self.choices = [str(choice).strip() for choice in choices]
        self.texts = [plain(choice) for choice in self.choices]
        self.count = len(self.texts)
        self.reach = 2 * max(map(len, self.texts)) + 200  # how far a reference to an option can run
        self._answer = answer

    @cached_property
    def values(self) -> list[Decimal | None]:
        """Each option's value, where it is one number with at most a unit."""
        numbers = [re.fullmatch(rf"[€£¥₩]?{NUMBER}(?: ?[^\d\s]{{1,12}})?\.?", text) for text in self.texts]
        return [value_of(number) if number else None for number in numbers]

    @cached_property
    def are_numeric(self) -> bool:
        """Most options open with a number, so a bare one in the answer is a result and not a position."""
        return 2 * sum(bool(re.match(r"\W{0,3}\d", text)) for text in self.texts) > self.count

    @cached_property
    def _spellings(self) -> list[tuple[str, int]]:
        """Longest first. "The Loire (river)" is also "Loire", where that names no other option."""
        full = [(_key(text), option) for option, text in enumerate(self.texts) if text]
        short = set()
        for option, text in enumerate(self.texts):
            forms = [re.sub(r"(?i)^(?:the |an? |les? |la |l'|une? )", "", text)]
            if gloss := re.search(r"(?<=\w\w) ?\(([^()]{3,80})\)", text):
                forms += [form.replace(gloss[0], "") for form in (text, forms[0])]
                if text.rstrip(".").endswith(gloss[0]):
                    forms += gloss[1].split(", ")
            short |= {(key, option) for form in forms if len(key := _key(form)) > 2}
        short -= set(full)
        uses = Counter(key for key, _ in short)
        own = [
            (key, option)
            for key, option in sorted(short)
            if uses[key] == 1 and not any(key in text and other != option for text, other in full)
        ]
        return sorted(full + own, key=lambda spelling: -len(spelling[0]))

    def at_start(self, text: str) -> FoundOption | None:
        """The option whose text or value opens `text`."""
        squeezed, places = _squeeze(text[: self.reach])
        for key, _ in self._spellings:
            if squeezed.startswith(key) and _is_whole(text, places[0], end := places[len(key) - 1] + 1):
                return self._found(key, 0, end)
        number = re.match(rf"[\"'€£¥₩]?{NUMBER}", text)
        if (
            number
            and _is_whole(text, 0, number.end())
            and (option := self.valued(value_of(number))) is not None
        ):
            return FoundOption(option, 0, number.end())
        if word := re.match(rf"({SPELLED})(?:[.,]|$|\n)", text):
            option = self.valued(spelled_value(word[1]))
            return None if option is None else FoundOption(option, 0, word.end(1))
        return None

    def within(self, text: str) -> list[FoundOption]:
        """Every option whose text appears, other than inside a longer option."""
        squeezed, places = _squeeze(text)
        found = []
        for key, _ in self._spellings:
            at = squeezed.find(key) if len(key) > 1 or not key.isascii() or key.isdigit() else -1
            while at >= 0:
                start, end = places[at], places[at + len(key) - 1] + 1
                in_passing = key in _EVERYDAY and re.match(r" \w", text[end : end + 2])
                if not in_passing and _is_whole(text, start, end) and (match := self._found(key, start, end)):
                    found.append(match)
                    squeezed = squeezed[:at] + " " * len(key) + squeezed[at + len(key) :]
                at = squeezed.find(key, at + 1)
        return sorted(found, key=lambda match: match.start)

    def valued(self, value: Decimal | int | None) -> int | None:
        matches = [option for option, own in enumerate(self.values) if own is not None and own == value]
        return matches[0] if len(matches) == 1 else None

    def reworded(self, text: str) -> int | None:
        """The one option that `text` abridges or words a little differently."""
        key = _key(text)
        if len(key) < 3:
            return None
        opened = [
            option
            for option, full in enumerate(self.texts)
            if full.lower().startswith(start := text.lower().rstrip(".")) and _is_whole(full, 0, len(start))
        ]
        if len(opened) == 1 and self.values[opened[0]] is None:
            return opened[0]
        pairs, numbers = _pairs(key), set(re.findall(r"\d+", key))
        scores = sorted(
            (2 * len(pairs & own) / (len(pairs) + len(own)), option)
            for option, own in enumerate(self._all_pairs)
        )
        (best, option), runner_up = scores[-1], scores[-2][0] if self.count > 1 else 0
        same_numbers = numbers <= set(re.findall(r"\d+", _key(self.texts[option])))
        same_sense = _is_negative(text) == _is_negative(self.texts[option])
        alike = len(key) > 5 and best >= max(_ALIKE, runner_up + _MARGIN)
        return option if alike and same_numbers and same_sense else None

    def matching(self, pattern: str) -> int | None:
        """The one option that opens with the pattern, such as "none of the above"."""
        matches = [option for option, text in enumerate(self.texts) if re.match(pattern, text)]
        return matches[0] if len(matches) == 1 else None

    @cached_property
    def _all_pairs(self) -> list[set[str]]:
        return [_pairs(_key(text)) for text in self.texts]

    @cached_property
    def _typed(self) -> list[bool]:
        return [choice in self._answer for choice in self.choices]

    def _found(self, key: str, start: int, end: int) -> FoundOption | None:
        """Options in code may differ by quotes or case alone; then the answer must spell one exactly."""
        options = [option for spelling, option in self._spellings if spelling == key]
        if len(options) > 1:
            options = [option for option in options if self._typed[option]]
            options.sort(key=lambda option: -len(self.choices[option]))
        return FoundOption(options[0], start, end) if options else None

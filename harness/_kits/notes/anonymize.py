"""Replaces real names, however they are spelled in a note or a file name."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import accumulate

# What may stand between the words of a name: a space or a line break, a file name's
# separators, Markdown's emphasis, a URL's space, or nothing.
_GAP = r"(?:%20|[\s_/\\.,'*+\-]){0,8}"
_ADDRESS = r"[@#]\w|://|[a-z]\.(?:com|org|net|io|ai|co|eu|fr|de|uk)\b"
_SHORTEST_INSIDE = 4  # letters; a shorter name would be found inside many addresses by chance
_PLAIN = {"œ": "oe", "æ": "ae", "ø": "o", "ł": "l", "đ": "d", "ı": "i"} | dict.fromkeys("’‘ʼ`", "'")


@cache
def _fold_letter(letter: str) -> str:
    if unicodedata.category(letter) == "Pd":
        return "-"
    parts = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", letter).casefold())
    return "".join(_PLAIN.get(part, part) for part in parts if unicodedata.category(part) not in ("Mn", "Cf"))


def _fold(text: str) -> str:
    return text.lower() if text.isascii() else "".join(map(_fold_letter, text))


def words_of(name: str) -> tuple[str, ...]:
    """A name as it is compared: without case, accents or separators."""
    return tuple(re.findall(r"[^\s_.,'*\-]+", _fold(name)))


class Anonymizer:
    """Call it on a text. Names are found in the original alone, so a replacement is never replaced."""

    def __init__(self, names: Mapping[str, str]) -> None:
        self._names = [
            (re.compile(_GAP.join(map(re.escape, words_of(name)))), name, stand_in)
            for name, stand_in in names.items()
        ]
        self._finished: set[str] = set()
        self.idle = bool(names)  # it has names, and has not met one yet

    def __call__(self, text: str) -> str:
        if not self._names or text in self._finished:
            return text
        parts, done = [], 0
        for start, end, stand_in in self._found(text):
            # A name within a longer one is gone with it. Names that only overlap are both replaced.
            if end > done:
                parts += [text[done:start] if start >= done else " ", stand_in]
                done, self.idle = end, False
        return "".join(parts) + text[done:]

    def finds_stand_ins(self, text: str) -> bool:
        swapped = Anonymizer({stand_in: name for _, name, stand_in in self._names if words_of(stand_in)})
        return swapped(text) != text

    def finish(self, prompt: str) -> str:
        """Mark a prompt that was built from replaced parts, so that a later call leaves it alone."""
        if self._names:
            self._finished.add(prompt)
        return prompt

    def _found(self, text: str) -> list[tuple[int, int, str]]:
        """Each (start, end, replacement) in order; at one start the longest, then the exact spelling."""
        folded = _fold(text)
        ends: list[int] = []  # where each character of `text` ends in `folded`
        found = []
        for pattern, name, stand_in in self._names:
            for start, end in _spans(pattern, folded):
                if not text.isascii():
                    ends = ends or list(accumulate(map(len, map(_fold_letter, text))))
                    # Accents that follow the last letter belong to the name.
                    last = ends[bisect_left(ends, end)]
                    start, end = bisect_right(ends, start), bisect_right(ends, last)
                if _stands_alone(text, start, end):
                    if name.endswith(".") and text[end : end + 1] == ".":  # "Acme Inc."
                        end += 1
                    found.append((start, -end, text[start:end] != name, stand_in))
        return [(start, -end, stand_in) for start, end, _, stand_in in sorted(found)]


def _spans(pattern: re.Pattern[str], text: str) -> Iterator[tuple[int, int]]:
    """Like finditer, but a match that is turned down later does not hide one that overlaps it."""
    place = 0
    while found := pattern.search(text, place):
        yield found.span()
        place = found.start() + 1


def _stands_alone(text: str, start: int, end: int) -> bool:
    """True for "Marc" in "Marc's", "Marcs" and "callMarc2", and false for "Marc" in "March"."""
    plural = text[end : end + 1] == "s" and _is_edge(text, end + 1)
    if _is_edge(text, start) and (plural or _is_edge(text, end)):
        return True
    before = re.split(r"\s", text[max(0, start - 80) : start])[-1]
    after = re.split(r"\s", text[end : end + 80])[0]
    address = re.search(_ADDRESS, before + text[start:end] + after, re.IGNORECASE)
    return end - start >= _SHORTEST_INSIDE and bool(address)


def _is_edge(text: str, place: int) -> bool:
    before = unicodedata.normalize("NFC", text[max(0, place - 4) : place])[-1:]
    after, following = text[place : place + 1], text[place + 1 : place + 2]
    if before.isdigit() and after.isdigit():
        return text[max(0, place - 3) : place] == "%20"
    # Scripts without letter case, such as Korean, attach particles or have no spaces at all.
    if not all(letter.islower() or letter.isupper() for letter in (before, after)):
        return True
    return after.isupper() and (before.islower() or following.islower())

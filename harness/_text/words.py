"""Splits English text into words that compare equal however they are written: "Sept." and "September"."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Literal, NamedTuple

from harness._text.numbers import plain_numbers, spelled_value
from harness._text.prose import unaccented
from harness._text.quantities import MONTHS, UNITS, Quantity, find_quantities


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


FILLERS = _set(
    "a an the of in on at to for from by with and or as into onto is are was were be been being it its this "
    "that these those his her their he she they them we us you your i my me who which what when where how "
    "has have had do does did will would can could there than then so but if also both each some very s "
    "about around approximately roughly nearly almost over circa just only usually typically generally "
    "mainly primarily mostly during between within through via one la le les el de du von van"
)
# Words of one meaning, and after the bar those of its opposite.
_OPPOSITES = """
before prior early earlier | after late later
start begin | end finish
leave leaves depart departure | arrive arrives arrival
over above | under below
more greater higher | less fewer lower
increase rise raise | decrease fall reduce drop
maximum most | minimum least
include cover | exclude
enable activate | disable deactivate
open | close shut
allow permit | prohibit forbid forbidden ban avoid
accept approve | reject refuse decline
require compulsory mandatory | optional
inside | outside
front | behind
fee charge cost price pay | free waive complimentary
"""
_SAME = {"bc": "bce", "ad": "ce", "not": "non"} | {month: month[:3] for month in MONTHS}
_SAME |= {"september": "sep sept", "saint": "st", "mount": "mt", "dr": "doctor", "jr": "junior"}
_SAME |= {"man": "men", "woman": "women", "child": "children", "tooth": "teeth", "mouse": "mice"}
_SAME |= {"goose": "geese", "gray": "grey", "television": "tv", "degree": "° degrees"}
_SAME |= {"avenue": "ave", "boulevard": "blvd", "road": "rd", "loss": "lost"}
_STANDARD = {form: word for word, forms in _SAME.items() for form in forms.split()}
_STANDARD |= {name: unit.name for name, unit in UNITS.items() if len(name) > 1 and name not in ("ms", "cal")}
_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth "
    "fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
_PLACES = {word: place for place, word in enumerate(_ORDINALS.split(), 1)}
_MONTH = rf"(?i:{'|'.join(month[:3] for month in MONTHS)})[a-z]{{0,6}}\.?"
_LETTERS = str.maketrans(
    {"ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "ß": "ss", "đ": "d", "ı": "i", "&": " and "}
)


def _date(found: re.Match[str]) -> str:
    return f"{found['day']} {MONTHS[int(found['month']) - 1].title()} {found['year']}"


_REWRITES = (
    (r"\b((?:[A-Z]\.){1,5}[A-Z])\b\.?", lambda initials: initials[1].replace(".", "")),
    (r"\b(?:USA?|United States of America)\b", "United States"),
    (r"\bUK\b", "United Kingdom"),
    (r"\bUSSR\b", "Soviet Union"),
    (r"\b(?:NYC|New York City)\b", "New York"),
    (r"\bWW ?(II?|[12])\b", r"World War \1"),
    # A date in digits, where its order is certain: 3/4/2020 is left alone.
    (r"\b(?P<year>\d{4})-(?P<month>0[1-9]|1[0-2])-(?P<day>\d\d)\b", _date),
    (r"\b(?P<day>1[3-9]|[23]\d)[/.-](?P<month>0?[1-9]|1[0-2])[/.-](?P<year>\d{4})\b", _date),
    (r"\b(?P<month>0?[1-9]|1[0-2])[/-](?P<day>1[3-9]|[23]\d)[/-](?P<year>\d{4})\b", _date),
    (rf"\b({_MONTH} \d\d?),(?=\d{{4}})", r"\1, "),
    (r"\b(1\d|20)(\d\d)[-–](\d\d)\b(?![-–])", r"\1\2 to \1\3"),
    # Text copied from a page may have lost the space before a name, or have a footnote's number on a year.
    (r"\b(is|was|are|were|by|in|of|the|and)(?=[A-Z][a-z])", r"\1 "),
    (
        rf"\b((?:{_MONTH}(?: \d\d?,)?|in|during|since|until|year) (?:1\d|20)\d\d)[1-9]{{1,3}}(?=[.,](?!\d))",
        r"\1",
    ),
)
_WORD = (
    r"(?P<decade>\b\d{1,3}0)'?s\b"
    rf"|(?:(?P<tens_of>(?i:twenty|thirty|forty|fifty))[- ])?(?P<place>(?ai:{'|'.join(_PLACES)}))\b"
    rf"|(?P<roman>\b(?=[IVXL]{{2}}|(?<=[a-z] )[IV]\b(?!'|\. ))L?X{{0,3}}(?:I[XV]|V?I{{0,3}})\b(?<=[IVXL]))"
    r"|(?P<code>\b[A-Z]{1,3}(?:\d{1,3}[A-Z]{0,3})++\b)|[^\W\d_]++(?:'(?!s\b)[^\W\d_]++)?(?:\+\+|#)?|°[CFcf]?|%"
)


class Word(NamedTuple):
    key: str
    kind: Literal["word", "filler", "number", "ordinal"]
    written: str
    start: int
    end: int
    quantity: Quantity | None = None  # of a number
    in_quantity: bool = False  # part of a number's unit, limit or rate

    @property
    def is_number(self) -> bool:
        return self.kind in ("number", "ordinal")

    @property
    def is_capital(self) -> bool:
        return self.kind == "word" and self.written[0].isupper()


def standard(text: str) -> str:
    """The text without accents, and with one spelling for dates and a few abbreviations."""
    text = unaccented(plain_numbers(text)).translate(_LETTERS)
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return text


def split(text: str) -> list[Word]:
    """The words of a text that has been through `standard`."""
    return sorted(_words(text), key=lambda word: word.start)


def _words(text: str) -> Iterator[Word]:
    words = list(re.finditer(_WORD, text))
    ordinals = {at for found in words if found["decade"] or found["tens_of"] for at in range(*found.span())}
    numbers: set[int] = set()
    extents: set[int] = set()
    for each in find_quantities(text):
        if each.start not in ordinals:
            written = text[each.start : each.end]
            is_ordinal = re.search(r"\d(?:st|nd|rd|th)$", written)
            key = f"{each.value:f}".rstrip("0").rstrip(".") if "." in f"{each.value:f}" else f"{each.value:f}"
            yield Word(key, "ordinal" if is_ordinal else "number", written, each.start, each.end, each)
            numbers.update(range(each.start, each.amount_end))
            extents.update(range(*each.extent))
    for found in words:
        if found.start() not in numbers:
            yield Word(*_read(found), found[0], *found.span(), in_quantity=found.start() in extents)


def _read(found: re.Match[str]) -> tuple[str, Literal["word", "filler", "number", "ordinal"]]:
    key, before = (
        found[0].casefold().replace("'", ""),
        found.string[max(0, found.start() - 20) : found.start()],
    )
    after_name = re.search(r"\b[A-Z][a-z]+ $", before)
    if found["decade"]:
        return key, "number"
    if found["place"]:
        return str(_PLACES[found["place"].lower()] + spelled_value(found["tens_of"] or "")), "ordinal"
    if found["roman"] and (len(key) > 1 or after_name):
        values = [{"i": 1, "v": 5, "x": 10, "l": 50}[letter] for letter in key]
        return str(sum(-a if a < b else a for a, b in zip(values, [*values[1:], 0], strict=True))), "ordinal"
    if found[0].islower() and re.search(r"n't$|^cannot$", found[0]):
        return "not", "word"
    key = re.sub(r"^(i|we|you|they)(?:m|re|ll|ve|d)$", r"\1", key) if "'" in found[0] else key
    # "Vitamin A" and "Will Smith" have no filler in them.
    is_name = found[0] in ("Will", "Van", "WHO", "IT") or (
        found[0] in ("A", "S") and re.search(r"\w\.? $", before)
    )
    return _STANDARD.get(key, key), "filler" if key in FILLERS and not is_name else "word"


@lru_cache(maxsize=4096)
def stem(key: str) -> str:
    """Without the endings of plurals and verbs, and without the differences that spellings often have."""
    if len(key) < 4 or not key.isalpha():
        return key
    key = re.sub(r"(?<=..)ies$|(?<=...)ied$", "y", re.sub(r"(?<=[aeilr])ves$", "f", key))
    key = re.sub(r"(?<=...)(?:(?<![su])s|(?<=[sxzho])es)$|(?<=....)(?:ing|ed)$", "", key)
    if len(key) > 4:
        key = re.sub(r"(?<=..)our|(?<=[tb])re$", lambda old: "or" if old[0] == "our" else "er", key)
        key = re.sub(
            r"(.)\1", r"\1", key.replace("ph", "f").replace("ae", "e").replace("z", "s")
        ).removesuffix("e")
    return key


@cache
def _sides() -> dict[str, tuple[str, str]]:
    """For a stem, the first of its side and the first of the other."""
    pairs = [
        [list(map(stem, side.split())) for side in line.split("|")] for line in _OPPOSITES.strip().split("\n")
    ]
    return {key: (own[0], other[0]) for pair in pairs for own, other in (pair, pair[::-1]) for key in own}


def meaning(key: str) -> str:
    """The stem, or one stem for words such as "over" and "above"."""
    return _sides().get(stem(key), (stem(key),))[0]


def are_opposite(one: str, two: str) -> bool:
    """Of two meanings: "before" and "after", or "eligible" and "ineligible"."""
    short, long = sorted((one, two), key=len)
    prefixed = len(short) > 3 and re.sub("^(?:un|in|im|dis|non)", "", long) in (
        short,
        short.removesuffix("e"),
    )
    prefixed = prefixed and len(long) > len(short)
    return prefixed or _sides().get(one, ("", ""))[1] == two


def are_related(one: str, two: str) -> bool:
    """Stems that differ by a suffix, as "Russia" and "Russian" do, or by a letter left out."""
    short, long = sorted((one, two), key=len)
    if len(short) < 4 or not long.isalpha():
        return False
    if re.fullmatch(
        rf"{re.escape(short.rstrip('ay'))}[ay]?(?:i?an|ism|ist|ic|i?al|es|ish|ion|ation|ly|abl|e)", long
    ):
        return True
    return len(short) >= 7 and any(long[:at] + long[at + 1 :] == short for at in range(1, len(long) - 1))


def are_near(one: str, two: str) -> bool:
    """One letter apart. That takes Iceland for Ireland, so the other words of a name must bear it out."""
    shared = next((at for at, letter in enumerate(one) if letter != two[at : at + 1]), len(one))
    rest, other = one[shared:], two[shared:]
    changed = rest[1:] in (other, other[1:]) or rest == other[1:]
    swapped = rest[1::-1] + rest[2:] == other
    return min(len(one), len(two)) >= 4 and (one + two).isalpha() and (changed or swapped)

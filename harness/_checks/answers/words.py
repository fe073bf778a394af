"""Splits English text into words that compare equal however they are written: "Sept." and "September"."""

import re
import unicodedata
from typing import Literal, NamedTuple

from harness._text.numbers import NUMBER, SPELLED, plain_numbers, spelled_value, value_of


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


MONTHS = tuple(
    "january february march april may june july august september october november december".split()  # noqa: SIM905
)
FILLERS = _set(
    "a an the of in on at to for from by with and or as into onto is are was were be been being it its this "
    "that these those his her their he she they them we us you your i my me who which what when where how "
    "has have had do does did will would can could there than then so but if also both each some very s "
    "about around approximately roughly nearly almost over circa just only usually typically generally "
    "mainly primarily mostly during between within through via la le les el de du von van"
)
TITLES = _set(
    "mr mrs ms miss dr sir dame lord lady king queen prince princess president general captain professor "
    "saint pope emperor senator judge justice jr sr"
)
# They say what kind of thing a name is, and are often left out: "the Pacific", "Mount Everest".
KINDS = _set(
    "ocean sea river lake mount mountain island desert gulf bay canal falls county province region empire "
    "dynasty kingdom republic company corporation inc ltd group international university stadium park party "
    "team club fc band family language religion origin army forces era period process system method "
    "gland muscle bone layer cell color colour people tree national"
)
# An answer without one of these is another answer: "Korea" is not "North Korea".
CONTRASTS = _set(
    "north south east west northern southern eastern western new united left right upper lower inner outer "
    "high low higher positive negative increase decrease before after not no non without bc"
)
_UNITS = {
    "kilometer": "km kms kilometre kilometres kilometers",
    "meter": "metre metres meters",
    "centimeter": "cm centimetre centimetres centimeters",
    "millimeter": "mm millimetre millimetres millimeters",
    "mile": "mi miles",
    "foot": "ft feet",
    "inch": "inches",
    "yard": "yd yds yards",
    "kilogram": "kg kgs kilo kilos kilograms",
    "gram": "grams",
    "pound": "lb lbs pounds",
    "ounce": "oz ounces",
    "liter": "litre litres liters",
    "milliliter": "ml millilitres milliliters",
    "seconds": "sec secs",
    "minute": "min mins minutes",
    "hour": "hr hrs hours",
    "day": "days",
    "week": "weeks",
    "month": "months",
    "year": "yr yrs years",
    "century": "centuries",
    "percent": "%",
    "celsius": "°c centigrade",
    "fahrenheit": "°f",
    "kelvin": "kelvins",
    "dollar": "usd dollars",
    "euro": "eur euros",
    "bc": "bce",
    "ad": "ce",
    "am": "",
    "pm": "",
}
UNITS = frozenset(_UNITS)
_SAME = _UNITS | {month: month[:3] for month in MONTHS}
_SAME |= {"september": "sep sept", "saint": "st", "mount": "mt", "dr": "doctor", "jr": "junior"}
_SAME |= {"man": "men", "woman": "women", "child": "children", "tooth": "teeth", "mouse": "mice"}
_SAME |= {"goose": "geese", "gray": "grey", "television": "tv", "degree": "° degrees"}
_SAME |= {"avenue": "ave", "boulevard": "blvd", "road": "rd", "loss": "lost"}
_STANDARD = {form: word for word, forms in _SAME.items() for form in forms.split()}
_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth "
    "fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
_PLACES = {word: place for place, word in enumerate(_ORDINALS.split(), 1)}
_MONTH = rf"(?i:{'|'.join(month[:3] for month in MONTHS)})[a-z]{{0,6}}\.?"
_LETTERS = str.maketrans(
    {"ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "ß": "ss", "æ": "ae", "œ": "oe", "đ": "d", "ı": "i"}
    | {"’": "'", "‘": "'", "“": '"', "”": '"', "&": " and "}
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
    (r"(?i)(?<=\d) ?([ap])\.?m\b\.?", r" \1m"),
    (r"(?<=\d):00\b", ""),
    (r"(?i)\bper cent\b", "percent"),
    (r"(?i)(?:\bdegrees? |° )(?=(?:celsius|centigrade|fahrenheit|[cf])\b)(\w)\w*", r"°\1"),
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
    rf"(?P<decade>\b\d{{1,3}}0)'?s\b|{NUMBER}(?P<nth>st|nd|rd|th)?"
    rf"|(?:(?P<tens_of>(?i:twenty|thirty|forty|fifty))[- ])?(?P<place>(?ai:{'|'.join(_PLACES)}))\b"
    rf"|(?P<spelled>{SPELLED})"
    rf"|(?P<roman>\b(?=[IVXL]{{2}}|(?<=[a-z] )[IV]\b(?!'|\. ))L?X{{0,3}}(?:I[XV]|V?I{{0,3}})\b(?<=[IVXL]))"
    r"|(?P<code>\b[A-Z]{1,3}(?:\d{1,3}[A-Z]{0,3})++\b)|[^\W\d_]++(?:'(?!s\b)[^\W\d_]++)?(?:\+\+|#)?|°[CFcf]?|%"
)


class Word(NamedTuple):
    key: str
    kind: Literal["word", "filler", "number", "ordinal"]
    written: str
    start: int
    end: int

    @property
    def is_number(self) -> bool:
        return self.kind in ("number", "ordinal")

    @property
    def is_capital(self) -> bool:
        return self.kind == "word" and self.written[0].isupper()


def standard(text: str) -> str:
    """The text without accents, and with one spelling for dates, units and a few abbreviations."""
    text = unicodedata.normalize("NFKD", plain_numbers(text)).translate(_LETTERS)
    text = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", text))
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return text


def split(text: str) -> list[Word]:
    """The words of a text that has been through `standard`."""
    return [Word(*_read(found), found[0], *found.span()) for found in re.finditer(_WORD, text)]


def _read(found: re.Match[str]) -> tuple[str, Literal["word", "filler", "number", "ordinal"]]:
    key, before = (
        found[0].casefold().replace("'", ""),
        found.string[max(0, found.start() - 20) : found.start()],
    )
    after_name = re.search(r"\b[A-Z][a-z]+ $", before)
    if found["decade"]:
        return key, "number"
    if found["plain"] or found["grouped"] or found["below"]:
        digits = f"{value_of(found):f}"
        return digits.rstrip("0").rstrip(".") if "." in digits else digits, "ordinal" if found[
            "nth"
        ] else "number"
    if found["place"]:
        return str(_PLACES[found["place"].lower()] + spelled_value(found["tens_of"] or "")), "ordinal"
    if found["spelled"]:
        pronoun = key == "one" and (found.string.startswith(" of ", found.end()) or before.endswith("o "))
        return (key, "filler") if pronoun else (str(spelled_value(key)), "number")
    if found["roman"] and (len(key) > 1 or after_name):
        values = [{"i": 1, "v": 5, "x": 10, "l": 50}[letter] for letter in key]
        return str(sum(-a if a < b else a for a, b in zip(values, [*values[1:], 0], strict=True))), "ordinal"
    # "Vitamin A" and "Will Smith" have no filler in them.
    is_name = found[0] in ("Will", "Van", "WHO", "IT") or (
        found[0] in ("A", "S") and re.search(r"\w\.? $", before)
    )
    return _STANDARD.get(key, key), "filler" if key in FILLERS and not is_name else "word"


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


def are_related(one: str, two: str) -> bool:
    """Stems that differ by a suffix, as "Russia" and "Russian" do, or by a letter left out."""
    short, long = sorted((one, two), key=len)
    if len(short) < 4 or not long.isalpha():
        return False
    if re.fullmatch(
        rf"{re.escape(short.rstrip('ay'))}[ay]?(?:i?an|ism|ist|ic|i?al|es|ish|ion|ation|ly|e)", long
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

"""Reads numbers as values, so that "$29.00" is 29, "2 1/2" is 2.5 and the 2 of "m^2" is nothing."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal

# A comma or a space before exactly three digits groups thousands. Any other comma between two numbers
# is a decimal one, unless it is part of a list such as 1,2,3.
NUMBER = r"""(?x:
    (?P<minus>(?<![\w)%.\-−–])[-−–][$€£¥₩]?)?
    (?<![A-Za-z_\d])(?<!\d\.)
    (?: (?:(?P<whole>\d{1,9})[ ](?=\d{1,2}/))?
        (?<!\d/)(?P<above>\d{1,20})/(?P<below>[1-9]\d{0,19})(?!\d|[/.,]\d)
      | (?P<grouped>[1-9]\d{0,2}(?:(?:,\d{3}(?!\d)){1,20}+ | (?:[ '\u00a0\u2009\u202f]\d{3}(?!\d|-\w)){1,20}+
                                  | (?:\.\d{3}){1,20}(?=,\d{1,2}(?!\.?\d)) | (?:\.\d{3}){2,20}+(?!\d)))
        (?P<rest>[.,]\d++)?
      | (?P<plain>(?<!\d,)\d++,\d++(?![.,]\d) | \d++(?:\.\d++)? | (?<![\w.)])\.\d++) )
    (?: [eE](?P<exponent>[-+]?\d{1,3})(?!\w) | [ ]?[×x*·][ ]?10\^(?P<tens>[-+]?\d{1,3})(?!\d)
      | \^(?P<power>-?\d{1,2})(?!\d|[./]\d) )?
    (?:[ ](?P<scale>(?ai:thousand|million|billion|trillion))\b)?
)"""

_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: value for value, word in enumerate(_UNITS.split())}
_WORDS |= {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
_SMALL = (
    rf"(?:(?:{'|'.join(_TENS.split())})(?:[- ](?:{'|'.join(_UNITS.split()[1:10])})\b)?"
    rf"|{'|'.join(_UNITS.split())})\b"
)
_LARGE = rf"(?: (?:{'|'.join(_SCALES)})\b){{1,2}}"
# A whole number in English words.
SPELLED = rf"(?i:\b(?:(?:{_SMALL}|a){_LARGE}(?:,? (?:and )?{_SMALL}(?:{_LARGE})?){{0,8}}|{_SMALL}))"

_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺", "0123456789-+")
_REWRITES = (
    (r"\\(?:text|math)[a-z]{0,4}\{([^{}]*+)\}", r"\1"),
    (r"\{([,.])\}|\\!|\\(?=[$%])", r"\1"),
    (r"\\[,;: ]", " "),
    (r"(?<!\w)(__?)([-−$€£]{0,2}\d[^_\n]{0,40})\1(?!\w)", lambda it: it[2].join(["*" * len(it[1])] * 2)),
    (r"(?<![\d,.])\d\d?(?:,\d\d){1,5},\d{3}(?!,?\d)", lambda indian: indian[0].replace(",", "")),
    (r"\\(?:times|cdot)\b", "×"),
    (r"\^[{(]([-−+]?\d{1,3})[})]", r"^\1"),
    (r"\^−", "^-"),
    (r"(?<=\d)(?=\\[dt]?frac)", " "),
    (r"\\[dt]?frac(?:\{([^{}]*+)\}|(\d))(?:\{([^{}]*+)\}|(\d))", r"\1\2/\3\4"),
    # Elsewhere a dash and a space open a list item, subtract, or only set the number off.
    (r"(?i)((?:[:=(]|\b(?:is|was|of|to))\*{0,2} ?)(?:[-−–] |minus )(?=[$€£¥₩]?\d)", r"\1-"),
    (r"(?i)\bnegative (?=[$€£¥₩]?\d)", "-"),
    (r"\b(USD|EUR|GBP|CHF|JPY|INR|CAD|AUD|Rs)(?=\d)", r"\1 "),
    (r"([$€£¥₩][\d.,]{1,20}+)[kK]\b", r"\1 thousand"),
    (r"([$€£¥₩][\d.,]{1,20}+)[mM]\b", r"\1 million"),
    (r"([$€£¥₩][\d.,]{1,20}+)(?:B|bn)\b", r"\1 billion"),
)
# The exponent of a unit or a variable, and a subscript.
NO_NUMBER = r"\^(?:[-+]?\d++|\{[^{}]{0,40}\})|(?<=\w)_\{[^{}]{0,40}\}"


def plain_numbers(text: str) -> str:
    """The text with LaTeX, superscripts and fraction signs in the forms that `NUMBER` reads."""
    if not text.isascii():
        text = re.sub("[⁰¹²³⁴-⁹⁻⁺]+", lambda raised: "^" + raised[0].translate(_SUPERSCRIPTS), text)
        text = re.sub(r"(\d ?)?([¼-¾⅐-⅞])", _fraction, text).replace("⁄", "/")
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return text


def _fraction(found: re.Match[str]) -> str:
    return (f"{found[1][0]} " if found[1] else "") + unicodedata.normalize("NFKC", found[2])


def find_numbers(text: str) -> Iterator[re.Match[str]]:
    """The matches of `NUMBER` in a text that has been through `plain_numbers`."""
    return (found for found in re.finditer(f"(?P<no_number>{NO_NUMBER})|{NUMBER}", text) if not found[1])


def last_number(text: str) -> Decimal | None:
    """The last number written in digits."""
    found = list(find_numbers(plain_numbers(text)))
    return value_of(found[-1]) if found else None


def read_number(text: str) -> Decimal | None:
    """The value of a text that is one number, in digits or in English words: "1 234,5", "twenty-one"."""
    if found := re.fullmatch(NUMBER, plain_numbers(text)):
        return value_of(found)
    return spelled_value(text) if re.fullmatch(SPELLED, text) else None


def value_of(number: re.Match[str]) -> Decimal:
    """The value of a match of `NUMBER`."""
    if number["below"]:
        value = int(number["whole"] or 0) + Decimal(number["above"]) / Decimal(number["below"])
    else:
        digits = number["plain"] or re.sub(r"\D", "", number["grouped"]) + (number["rest"] or "")
        value = Decimal(digits.replace(",", "."))
    if len(number[0]) < 200:  # a longer one is a model stuck in a loop, and would overflow
        if exponent := number["exponent"] or number["tens"]:
            value = value.scaleb(int(exponent))
        if number["power"] and value:
            value **= int(number["power"])
        if number["scale"]:
            value *= _SCALES[number["scale"].lower()]
    return value.copy_negate() if number["minus"] else value


def spelled_value(text: str) -> Decimal:
    """The value of a match of `SPELLED`."""
    total = group = 0
    for word in re.findall(r"\w+", text.lower()):
        if word == "hundred":
            group = (group or 1) * 100
        elif word in _SCALES:
            total, group = total + (group or 1) * _SCALES[word], 0
        else:
            group += _WORDS.get(word, 0)
    return Decimal(total + group)

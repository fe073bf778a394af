"""Reads a stated confidence or a rating."""

import re

from harness import Reply

NUMBER = r"(?:\d{1,3}(?:[.,]\d+)?|\.\d+)(?!\d|(?!per)[a-z])"
FIGURE = (
    rf"(?<![\w.,])(?<!\s-)(?P<low>{NUMBER})(?: ?%?(?:[-–]| to | – )(?P<high>{NUMBER}))?"
    r"(?:(?P<percent> ?\\?[%％]| ?per ?cent)|(?: ?/ ?| out of | in )(?P<whole>\d{1,4})(?!\d))?"
)
THEN_FIGURE = rf"\b(?:(?!answer)[^\d\n.]){{0,45}}?\s*{FIGURE}"
SCALES = (
    r"\(? ?(?:from |between |scale of )?(?<![\d.])[01] ?%? ?(?:\(worthless\) ?)?(?:to|-|–"
    r"|and) ?100? ?%?(?!\d)"
    r"(?: ?\(flawless\))? ?\)?"
)
WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
TEENS = (
    "eleven",
    "twelve",
    "thirteen",
    "fourteen",
    "fifteen",
    "sixteen",
    "seventeen",
    "eighteen",
    "nineteen",
)
TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety", "hundred")
VALUES = dict(zip((*WORDS, *TEENS, *TENS), (*range(20), *range(20, 101, 10)), strict=True))
SPELLED = rf"\b(?:(?:one|a) (?=hundred))?(?:{'|'.join(VALUES)})(?:[- ](?:{'|'.join(WORDS)}))?\b"
SPELLED_SHARE = rf"(?i){SPELLED}(?:(?: to {SPELLED})?(?= per ?cent)| (?:in|out of) (?:{SPELLED}|\d+))"
DISCLAIMED = r"(?i)(?:\bnot|n't|\bcannot|\bnever)(?: be| quite)? 100 ?(?:%|per ?cent)"
EVEN_ODDS = r"(?i)\b(?:50|fifty)[-/–](?:50|fifty)\b(?! ?%)"


def confidence(reply: Reply) -> tuple[float | None, str]:
    """The last stated confidence from 0 to 1, and the reply without it, to read the answer from."""
    text = re.sub(SPELLED_SHARE, lambda share: re.sub(SPELLED, _digits, share[0].lower()), reply.plain)
    text = re.sub(EVEN_ODDS, "50%", re.sub(SCALES, " ", re.sub(DISCLAIMED, " ", text)))
    for pattern in (
        rf"\bconfidence(?: level)?\W*?[:=]\W*?{FIGURE}",
        rf"{FIGURE}(?(percent)|(?(whole)|(?!))) (?:sure|certain|confident|confidence|chance|likely)\b",
        rf"\bconfidence{THEN_FIGURE}",
        rf"\b(?:certainty|probability|chance|likelihood){THEN_FIGURE}",
        rf"{FIGURE}(?(percent)|(?!))",
        r"(?=\d{1,3} ?/ ?10+\b|[01]?\.\d)" + FIGURE,
    ):
        if found := list(re.finditer(pattern, text, re.IGNORECASE)):
            return _share(found[-1]), re.sub(pattern, "", text, flags=re.IGNORECASE).strip(" \n,;")
    return None, text


def rating(reply: Reply) -> float | None:
    """The first rating out of 10. Figures that the reply quotes from the argument are not ratings."""
    # From the raw text, since "3. The sample is biased" would lose its number as a list item.
    text = re.sub(SCALES, " ", re.sub(r"[*_#`]", "", reply.text.lower()))
    text = re.sub(rf"{SPELLED}(?= ?(?:out of|/|[.,:\n]|$))", _digits, text)
    for pattern in (
        rf"\A\W*{FIGURE}(?![^\n]*\n\W*2\. )(?(whole)|(?= ?[-–—:,(.]| *$| *\n))(?!\. rat)",
        rf"\b(?:rating|rated?|score|give)\b[^\d\n.]{{0,30}}?\s*{FIGURE}",
        rf"{FIGURE}(?(whole)(?! [a-z])|(?!))",  # before "9 out of 10 flags", which counts something else
        rf"{FIGURE}(?(whole)|(?!))",
        rf"\b(?:argument|it|this)(?: is|'s| gets| deserves| earns)(?: an?)? {FIGURE}(?![\w-]|[.,]\d| [a-z])",
        rf"(?m)^[^\w\n]*{FIGURE}[^\w\n]*$",
        rf"\A\W*{FIGURE}(?![^\n]*\n\W*2\. )",
    ):
        for found in re.finditer(pattern, text):
            if not found["percent"] and found["whole"] in (None, "10") and _value(found) <= 10:
                return _value(found)
    return None


def _digits(spelled: re.Match[str]) -> str:
    words = re.split("[- ]", spelled[0])
    return "100" if "hundred" in words else str(sum(VALUES[word] for word in words))


def _value(figure: re.Match[str]) -> float:
    """A range counts as its middle."""
    ends = [float(end.replace(",", ".")) for end in (figure["low"], figure["high"]) if end]
    return sum(ends) / len(ends)


def _share(figure: re.Match[str]) -> float | None:
    value = _value(figure)
    whole = int(figure["whole"]) if figure["whole"] else 100 if figure["percent"] or value > 1 else 1
    return round(value / whole, 6) if 0 < whole >= value else None

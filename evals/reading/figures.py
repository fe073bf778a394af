"""Reads a stated confidence or a rating."""

import re

from harness import Reply

NUMBER = r"(?:\d{1,3}(?:[.,]\d+)?|\.\d+)(?!\d)"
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


def confidence(reply: Reply) -> tuple[float | None, str]:
    """The last stated confidence from 0 to 1, and the reply without it, to read the answer from."""
    text = re.sub(SCALES, " ", reply.plain)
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
    text = re.sub(
        rf"\b({'|'.join(WORDS)})\b(?= ?(?:out of|/|[.,:\n]|$))", lambda w: str(WORDS.index(w[1])), text
    )
    for pattern in (
        rf"\A\W*{FIGURE}(?![^\n]*\n\W*2\. )(?(whole)|(?= ?[-–—:,(.]| *$| *\n))(?!\. rat)",
        rf"\b(?:rating|rated?|score|give)\b[^\d\n.]{{0,30}}?\s*{FIGURE}",
        rf"{FIGURE}(?(whole)|(?!))",
        rf"(?m)^[^\w\n]*{FIGURE}[^\w\n]*$",
        rf"\A\W*{FIGURE}(?![^\n]*\n\W*2\. )",
    ):
        for found in re.finditer(pattern, text):
            if not found["percent"] and found["whole"] in (None, "10") and _value(found) <= 10:
                return _value(found)
    return None


def _value(figure: re.Match[str]) -> float:
    """A range counts as its middle."""
    ends = [float(end.replace(",", ".")) for end in (figure["low"], figure["high"]) if end]
    return sum(ends) / len(ends)


def _share(figure: re.Match[str]) -> float | None:
    value = _value(figure)
    whole = int(figure["whole"]) if figure["whole"] else 100 if figure["percent"] or value > 1 else 1
    return round(value / whole, 6) if 0 < whole >= value else None

"""Reads a reply as a person does: without its Markdown, by words, sentences and paragraphs.

Every pattern here runs in linear time, since a small model may repeat one character until its token cap.
"""

import re
import unicodedata

_LINE_MARK = r"(?m)^[ \t]*+(?:(?:>|#{1,6}(?=\s)|[-*+•–](?=\s)|\d{1,2}[.)](?=[ \t]+\S))[ \t]*+)++"
_RULE = r"(?m)^[ \t|:]*+(?:[-*_=][ \t|:]*+){3,}+$|^[ \t]*+```.*+$"
_LINK = r"!?\[([^\[\]\n]{1,200})\]\([^()\s]{1,500}\)"
# A lone star between spaces or inside a word is arithmetic, and an underscore inside a word is a name.
_EMPHASIS = r"\*{2,}|`+|~~|(?<!\w)\*(?=\S)|(?<=\S)\*(?!\w)|(?<!\w)_++|(?<=[^\W_])_++(?!\w)"
_SENTENCE_END = r"(?<![.!?…])[.!?…]++(?: ?[\"'”’»)\]]){0,3}(?=\s)|[。！？]"
_NAME_FOLLOWS = (
    r"(?=\s(?!(?:The|This|That|These|There|It|Its|I|A|An|He|She|They|We|You|In|If|But|So|However"
    r"|Le|La|Les|Il|Elle|Ce|Je)\b(?!\.))[A-ZÀ-Þ])"
)
# Ends in a full stop that does not end the sentence.
_ABBREVIATION = (
    r"(?<![\w'’])(?:(?:(?i:e\.g|i\.e|vs|cf|ex|p|mr|mrs|ms|dr|mme|approx|env|u\.s)|M)\."
    r"|(?:Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec|Vol|Fig|ca?)\.(?=\s\d)"
    r"|(?:Jr|Sr|Inc|Ltd|Co|Corp|Bros|etc|[ap]\.m|(?:[A-Z]\.){1,4}[A-Z])\.(?=\s[a-z(])"
    r"|(?:St|Mt|Prof|Gen|Capt|Rev|(?:[A-Z]\.\s?){1,4}[A-Z]|(?:by|par)\s[A-Z]"
    rf"|(?!Not |Option|Answer|Choice|Plan|Vitamin|Réponse)[A-Z][a-z]{{1,20}}\s[A-Z])\.{_NAME_FOLLOWS})"
)
_TYPOGRAPHY = str.maketrans(
    {"’": "'", "‘": "'", "ʼ": "'", "“": '"', "”": '"', "„": '"', "«": '"', "»": '"', "œ": "oe", "æ": "ae"}
    | dict.fromkeys("‐‑−", "-")
    | dict.fromkeys("\u00ad\u200b\u2060\ufeff\ufe0f", "")
)
# Chinese, Japanese and Korean words are not set apart by spaces, so only alphabets have word edges.
_LETTER = r"[0-9a-z\u00df-\u06ff]"
_CLAUSE_END = (
    r"[;()—→]|[,:–](?!\d)|(?<!\d)[:–]| - |\b(?:but|however|(?:al)?though|while|whereas"
    r"|because|and|so|mais|cependant|parce|et|donc"
    r"|car(?= (?:ils?|elles?|l[ae]s?|ce|ca|tu|vous|[cl]'\w+)\b))\b"  # the French word, not the vehicle
)


def plain(text: str) -> str:
    """The text without Markdown, line for line."""
    text = re.sub(_RULE, "", "\n".join(text.splitlines()))
    text = re.sub(_LINK, r"\1", re.sub(_LINE_MARK, "", text))
    # Again, for a list number that was inside bold type.
    return re.sub(_LINE_MARK, "", re.sub(_EMPHASIS, "", text))


def unaccented(text: str) -> str:
    """With plain letters, quotes and hyphens in place of those that a keyboard lacks."""
    letters = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", letters).translate(_TYPOGRAPHY)


def fold(text: str) -> str:
    """Lower case on one line, with no accents and with straight quotes."""
    return " ".join(unaccented(text.casefold()).lower().split())


def words(text: str) -> list[str]:
    return [run for run in text.split() if any(map(str.isalpha, run))]


def paragraphs(text: str) -> list[str]:
    lines = "\n".join(line.rstrip() for line in text.splitlines())
    return [block.strip() for block in lines.split("\n\n") if any(map(str.isalnum, block))]


def sentences(text: str) -> list[str]:
    """A heading, a list item and a table row each end a sentence too."""
    found = split_sentences(plain(text))
    return [" ".join(sentence.split()) for sentence in found if any(map(str.isalnum, sentence))]


def split_sentences(text: str, unless: str = "(?!)") -> list[str]:
    """The sentences as written. None ends inside an abbreviation, or inside a match of `unless`."""
    found = []
    for line in text.split("\n"):
        start = 0
        kept = re.finditer(f"{_ABBREVIATION}|{unless}", line)
        within = {stop for each in kept for stop in range(*each.span())}
        for end in re.finditer(_SENTENCE_END, line):
            if end.end() - 1 not in within and end.end() < len(line):
                found.append(line[start : end.end()].strip())
                start = end.end()
        found.append(line[start:].strip())
    return found


def split_clauses(sentence: str) -> list[str]:
    """The parts between commas, brackets, dashes and words such as "and" or "but". Some may be blank."""
    return re.split(_CLAUSE_END, sentence)


def whole(phrase: str) -> str:
    """A pattern for a folded phrase that is no part of a longer word or number."""
    before = f"(?<!{_LETTER})" if re.match(_LETTER, phrase) else ""
    after = f"(?!{_LETTER})" if re.match(_LETTER, phrase[-1]) else ""
    if phrase[0].isdigit():
        before += r"(?<!\d[.,])"
    if phrase[-1].isdigit():
        after += r"(?![.,]\d)"
    # Initials are written with and without spaces.
    return before + re.sub(r"(?<=\b[a-z]\\\.)(?:\\ )?(?=[a-z])", " ?", re.escape(phrase)) + after

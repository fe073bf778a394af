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
    rf"|(?!Option|Answer|Choice|Plan|Vitamin|Réponse)[A-Z][a-z]{{1,20}}\s[A-Z])\.{_NAME_FOLLOWS})"
)
_TYPOGRAPHY = str.maketrans(
    {"’": "'", "‘": "'", "ʼ": "'", "“": '"', "”": '"', "„": '"', "«": '"', "»": '"', "œ": "oe", "æ": "ae"}
    | dict.fromkeys("‐‑−", "-")
    | dict.fromkeys("\u00ad\u200b\u2060\ufeff\ufe0f", "")
)
# Chinese, Japanese and Korean words are not set apart by spaces, so only alphabets have word edges.
_LETTER = r"[0-9a-z\u00df-\u06ff]"
_CLAUSE_END = r"[,;:()—–]| - |\b(?:but|however|although|because|and|mais|cependant|car|parce|et)\b"
_NEGATION = (
    r"\b(?:not(?! only| just)|no(?! doubt)|never|neither|nor|cannot|without|rather than|instead of|false that"
    r"|pas(?! seulement)|non(?! seulement)|jamais|ni|aucune?|sans(?! doute)|plutot que|au lieu d|faux que)\b"
    r"|n't\b|\bn(?:e |')\w+ plus\b"
)
_DENIED_NEXT = (
    r" (?:(?:is|are|was|were|does|do|did|has|will|would)(?: not(?! only| just)|n't| never| no longer)"
    r"|(?:is|are|was) (?:wrong|incorrect|false)|est (?:faux|fausse|incorrecte?)"
    r"|n(?:e |')\w+ (?:pas(?! seulement)|plus|jamais))\b"
)


def plain(text: str) -> str:
    """The text without Markdown, line for line."""
    text = re.sub(_RULE, "", "\n".join(text.splitlines()))
    text = re.sub(_LINK, r"\1", re.sub(_LINE_MARK, "", text))
    # Again, for a list number that was inside bold type.
    return re.sub(_LINE_MARK, "", re.sub(_EMPHASIS, "", text))


def fold(text: str) -> str:
    """Lower case on one line, with no accents and with straight quotes."""
    letters = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    return " ".join(unicodedata.normalize("NFC", letters).lower().translate(_TYPOGRAPHY).split())


def words(text: str) -> list[str]:
    return [run for run in text.split() if any(map(str.isalpha, run))]


def paragraphs(text: str) -> list[str]:
    lines = "\n".join(line.rstrip() for line in text.splitlines())
    return [block.strip() for block in lines.split("\n\n") if any(map(str.isalnum, block))]


def sentences(text: str) -> list[str]:
    """A heading, a list item and a table row each end a sentence too."""
    found = []
    for line in plain(text).splitlines():
        start = 0
        within = {stop for each in re.finditer(_ABBREVIATION, line) for stop in range(*each.span())}
        for end in re.finditer(_SENTENCE_END, line):
            if end.end() - 1 not in within:
                found.append(line[start : end.end()])
                start = end.end()
        found.append(line[start:])
    return [" ".join(sentence.split()) for sentence in found if any(map(str.isalnum, sentence))]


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


def is_denied(sentence: str, start: int, end: int) -> bool:
    """Whether its own clause negates this span of a folded sentence, in English or French."""
    clause = re.split(_CLAUSE_END, sentence[max(0, start - 80) : start])[-1]
    return bool(re.search(_NEGATION, clause) or re.match(_DENIED_NEXT, sentence[end : end + 40]))

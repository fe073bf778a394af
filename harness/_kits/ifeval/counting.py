"""Counts sentences and words without a trained tokenizer, which would have to be downloaded."""

import re

_ABBREVIATIONS = frozenset(
    {"mr", "mrs", "ms", "dr", "prof", "st", "jr", "sr", "vs", "inc", "ltd", "co", "corp", "gen", "sen"}
    | {"rep", "lt", "col", "ft", "ave", "jan", "feb", "aug", "sept", "oct", "nov", "dec"}
)
_OPENERS = frozenset(
    {"the", "it", "he", "she", "they", "we", "i", "this", "these", "in", "but", "however", "if", "there"}
)
_OPENING, _CLOSING = "\"'“‘([{*_", "\"'”’)]}*_"


def count_sentences(text: str) -> int:
    """A sentence ends at . ! or ? before a space, so a line with none of them runs on."""
    words = text.split()
    return sum(map(_ends_sentence, words, words[1:])) + bool(words)


def _ends_sentence(word: str, following: str) -> bool:
    word = word.rstrip(_CLOSING).lstrip(_OPENING)
    following = following.lstrip(_OPENING)
    if word.endswith(("!", "?")):
        return True
    if not word.endswith("."):
        return False
    stem = word[:-1].lower()
    if stem.endswith(".") or stem in _ABBREVIATIONS or re.fullmatch(r"(?:[a-z]\.)+[a-z]|ph\.d", stem):
        return following[:1].isupper() and following.rstrip(",").lower() in _OPENERS
    if len(stem) == 1 and stem.isalpha():  # an initial
        return not following[:1].isalpha() or (following.istitle() and following.lower() in _OPENERS)
    return not (stem.isdigit() and following[:1].islower())


def count_words(text: str) -> int:
    """Runs of letters and digits, so "don't" and "well-known" are two words each, as in IFEval."""
    return len(re.findall(r"\w+", text))


def count_capital_words(text: str) -> int:
    """Hyphenated words count once; contractions are split, so "I'm" holds the capital word "I"."""
    pieces = re.split(r"[\s,;:!?()\[\]{}<>\"“”’*@#$%&]|--|\.\.\.|'(?=(?i:s|m|d|t|ll|re|ve)\b)", text)
    return sum(piece.isupper() for piece in pieces)

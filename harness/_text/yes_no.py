"""Reads a yes or a no, also in other words: "Sure, you can" and "Helmets cannot be returned"."""

import re
from itertools import islice

from harness._text.negation import after_negation, has_negation
from harness._text.prose import split_clauses
from harness._text.question import IDLE, AskingSentence, shared, terms_of
from harness._text.words import are_opposite

_MOST_SENTENCES = 4  # a yes or no in other words comes early
_YES_OR_NO = (
    r"(?im)(?:^|\b(?:is|answer|unfortunately|sadly)[:,]? )\"?(yes|no|true|false)\b(?! [a-z]|-)"
    r"|^(yes)\b|^(no) (?:it|i|we|you|they|that)\b"
)
_AGREES = (
    r"(?:sure(?: thing)?|of course|absolutely|certainly|definitely|indeed|ye[ap]h?|no problem|feel free"
    r"|go ahead|by all means|why not|(?:that's |that is )?(?:right|correct))"
)
_UNSURE = (
    r"(?i)\b(?:depends?|maybe|perhaps|might|wish|whether|(?:check|see|out|know) if|unsure"
    r"|no (?:idea|information)|(?:let me|i'll|i will|going to) (?:check|look|see|ask)"
    r"|(?:not|\w+n't|cannot|unable to) (?:\w+ )?(?:sure|certain|know|say|tell|confirm|answer|help with|find"
    r"|understand|have (?:\w+ )?(?:information|access|details)))\b"
)
_OBLIGED = r"(?i)\b(?:need|must|have to|should|required|necessary)\b"
_PERMITS = r"\b(?:can|may|able|allowed|permitted|possible|welcome|\w{4,}able)\b"
_AUXILIARY = r"\b(?:is|are|do|does|did|can|will|has|have|may|none|not|cannot)\b|n't|'s"
_PRONOUN = r"\b(?:it|them|they|there(?!(?:'s| is| are) no\b))\b"
_REFERS_BACK = r"(?:that|this|it)(?:'s| is|n't| not| won't be)++ (?:possible|allowed|permitted|something we)"
_REGRETS = (
    r"(?i)\b(?:unfortunately|sadly|regrettably|afraid|sorry(?! to| for| about)"
    r"|(?:we|you) (?:can't|cannot)|(?:un|not )able to)\b"
)
_MEANS_NOT = r"\b(?:none|out of|outside|used to|stopped|too late|except)\b|\bnon-"


def yes_or_no(text: str, question: AskingSentence) -> tuple[bool, int] | None:
    """What a reply with a sentence on each line answers, and where. None if it does not say.

    The word itself decides, then the first clause that says the question again. "Sure" and "sorry" may be
    mere politeness, so they come last.
    """
    if stated := re.search(_YES_OR_NO, text):
        word = stated.lastindex or 0
        return stated[word].lower() in ("yes", "true"), stated.start(word)
    agreed = regretted = None
    is_request = re.match(r"(?i)(?:can|may|could|do you)\b|$", question.text)
    for sentence in islice(re.finditer(r"(?m)^.*[^?\n]$", text), _MOST_SENTENCES):
        if re.search(_UNSURE, sentence[0]):
            return None
        negation = ""
        for part in split_clauses(sentence[0][:500].lower()):
            clause = re.sub(_MEANS_NOT, "not ", re.split(r"\bif\b", part)[0]).strip(" .!")
            if re.fullmatch(rf"{_AGREES} not|nope|nah", clause):
                return False, sentence.start()
            if re.fullmatch(r"(?:there(?:'s| is) )?no need(?: to)?", clause) and re.search(
                _OBLIGED, question.text
            ):
                return False, sentence.start()
            if opener := re.match(rf"{_AGREES}(?: |$)", clause):
                agreed = agreed or (True, sentence.start())
                clause = clause[opener.end() :]
            if re.search(_AUXILIARY, clause) or len(clause.split()) > 2:
                negation = "not " if has_negation(clause) else ""
            elif clause:  # a further item of a list
                clause = negation + clause
            if (said := _restated(clause, question)) is not None:
                return said, sentence.start()
        if is_request and re.search(_REGRETS, sentence[0]):
            regretted = regretted or (False, sentence.start())
    return regretted or agreed


def _restated(clause: str, question: AskingSentence) -> bool | None:
    """A clause that says the question again, in full or with words left out, says yes unless negated."""
    asked, terms = question.terms, terms_of(clause)
    pairs = [
        (own, each) for own in terms - asked for each in (asked | IDLE) - terms if are_opposite(own, each)
    ]
    reversing = {own for own, _ in pairs}
    missing = asked - shared(asked, terms) - {each for _, each in pairs}
    other = terms - IDLE - shared(terms, asked) - reversing
    if re.match(_REFERS_BACK, clause):
        missing = other = set()
    negated = after_negation(clause)
    is_whole = not missing and (asked or negated is not None or reversing)
    is_short = not other and (missing != asked or re.search(_AUXILIARY, clause))
    has_pronoun = len(missing) == 1 < len(asked) and re.search(_PRONOUN, clause)
    if not (is_whole or is_short or has_pronoun):
        return None
    if negated is not None:
        # "There is no fee for returns" and "you don't need a box to return it" allow the return.
        scope = terms_of(re.split(r"(?<=\w) (?:for|to|on|if|when|in|with)\b", negated)[0]) - IDLE
        is_aside = asked and scope and scope <= other and re.search(r"\b(?:no|without|need|have)\b", clause)
        if not is_aside:
            return bool(reversing)
    if reversing:
        return False
    only_names_it = re.match(r"(?:to|for|about|regarding|thanks?)\b", clause)
    needs_permission = other and missing and re.match(r"(?i)(?:can|may|could) ", question.text)
    return None if only_names_it or (needs_permission and not re.search(_PERMITS, clause)) else True

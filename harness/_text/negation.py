"""Whether a sentence denies something that it mentions, in English or French.

A negation reaches to the end of its clause, or to a word that sets a limit: "you cannot return it
after 30 days" denies the return, not the 30 days.
"""

import re

from harness._text.prose import split_clauses

_REACH = 100  # characters on either side of a mention
_NEGATION = (
    r"(?i)(?:\b(?:(?<!why )not(?! only| just)|no(?! doubt| problem| worries| matter|\.|-\w)|never"
    r"|nothing|neither|nor|cannot|unable|without|hardly|rather than|instead of|far from|false that"
    r"|pas(?! seulement| que| juste| mal)|non(?! seulement|-)|jamais|rien|ni|aucune?|sans(?! doute)"
    r"|plut[oô]t que?|au lieu d(?:e|u|es)?|loin d(?:e|u|es)?|faux que|n(?:e |')\w+ plus)\b|\w{1,12}n't\b)"
    r"(?! (?:forget|hesitate|worry|but|(?:be )?a problem)\b)"
)
_LIMIT = (
    r"(?i)\b(?:after|before|until|unless|when|once|within|beyond|over|under|above|below"
    r"|(?<!rather )than|exceeds?|apr[eè]s|avant|can|may|will|since|as (?:it|you|we|they))\b"
)
# A negation of one of these reaches past a limit.
_BELIEF = r"(?i) ?(?:\w+ )?(?:think|believe|say|sure|know|true|mean|guarantee|promise)\b"
_ARTICLE = r"(?: (?:the|an?|in|on|at|for|le|la|les))*+[ -]\W{0,3}$"
_REPLACED = rf"(?i)(?:\b(?:not|non|no longer|rather than|instead of|as opposed to)|n't){_ARTICLE}"
_EXCLUDED = (
    r"(?i)\b(?:(?:any|every)(?:thing|where|one|body| \w+) but|all but|other than|except|excluding|apart from"
    rf"|unlike|avoid|doubt (?:it is|it's|that)|sauf){_ARTICLE}"
)
_DENIED_NEXT = (
    r"(?i)[\"']? (?:(?:is|are|was|were|does|do|did|has|will|would|wo)(?: \w{3,10}ly)?"
    r"(?: not|n't| never| no longer)(?! only| just)"
    r"|(?:is|are|was|would be) (?:wrong|incorrect|false|a (?:common )?(?:mistake|myth|misconception))"
    r"|lacks?|est (?:faux|fausse|incorrecte?)|n(?:e |')\w+ (?:pas(?! seulement)|plus|jamais))\b"
)
_OTHERS_SAY = (
    r"(?i)\b(?:(?:some|many|people|you)(?: people)?(?: might| may| often)? (?:say|think|believe|assume|guess)"
    r"|mistaken(?:ly)?)\b[^,;]{0,40}$"
)
_FORMER = (
    r"(?i)\b(?:(?:up|down) from|used to (?:be|cost|take)(?: in| at| on)?|(?:previously|formerly)(?: \w+)?"
    r"|(?:old|previous) \w+ was) \W?$"
)
_CHANGES = (
    r"\b(?:(?:rais|lower|chang|increas|decreas|reduc|dropp|mov|extend)ed"
    r"|upgraded?|cut|rose|risen|fell|(?:gone|went) \w+)\b"
)
_PAST = r"(?i)\b(?:was|were|said|had|previously|originally|initially|normally|usually)\b"
_PRESENT = rf"(?i)\b(?:now|today|currently|this (?:week|month|year))\b|{_CHANGES} to\b"


def has_negation(text: str) -> bool:
    """Whether the text has a word such as "not", "never" or "without". "Not only" is none."""
    return re.search(_NEGATION, text) is not None


def after_negation(clause: str) -> str | None:
    """What follows the last negation of a clause. A title such as "Don't Stop" holds none."""
    for found in reversed(list(re.finditer(_NEGATION, clause))):
        rest = clause[found.end() :]
        opens_title = found[0] not in ("Not", "Neither") and re.match(" [A-Z][a-z]", rest)
        if not (found[0][0].isupper() and not found[0].isupper() and (found.start() or opens_title)):
            return rest
    return None


def is_denied(sentence: str, start: int, end: int, question: str = "") -> bool:
    """Whether the sentence negates `sentence[start:end]`, excludes it, or leaves it to other people.

    A question such as "Where do you not ship?" has a negation that its answer may repeat.
    """
    before = sentence[max(0, start - _REACH) : start].rpartition("\n")[2]
    after = sentence[end : end + _REACH].partition("\n")[0]
    if is_replaced(sentence, start) or re.match(r"(?i)\?\s(?:no|nope|\w+ly not)\b", sentence[end : end + 20]):
        return True
    if re.search(_OTHERS_SAY, before) and re.search(r"\bbut\b", after):
        return True
    if has_negation(question) or re.search(r"(?i)\b(?:except|only)\b", question):
        return False
    kind = re.match(r" [a-z]{3,}(?= )", after)
    if kind and re.search(rf"(?i)\b(?:which|what){kind[0]}\b", question):
        after = after[kind.end() :]  # "the Business plan", where plans were asked for
    # "Owners cannot" denies them, but "Ann can't eat nuts" may be the very reason to name her.
    unable = re.match(r" (?:can|could)(?: ?not|n?'t)\b(?: (?!be\b)(\w+))?", after)
    if (unable and (unable[1] or "") in question) or re.match(_DENIED_NEXT, after):
        return True
    clause = split_clauses(before)[-1].lstrip()
    # In "you can't do it without a key", the second negation sets a condition.
    reach = after_negation(re.sub(r"((?:not|n't)\b.*)\bwithout\b", r"\1unless", clause))
    negated = reach is not None and (re.match(_BELIEF, reach) or not re.search(_LIMIT, reach))
    return bool(negated or re.search(_EXCLUDED, before))


def is_replaced(text: str, start: int) -> bool:
    """Whether what starts here directly follows a denial, as in "14, not 30" or "rather than 30"."""
    return re.search(_REPLACED, text[max(0, start - 40) : start]) is not None


def is_outdated(text: str, start: int, end: int, question: str = "") -> bool:
    """Whether a value held only before a change: "down from $60", "it was $15, but it is $20 now"."""
    if re.search(rf"{_PAST}|\b(?:did|old|previous|former|original|used to|before|from)\b", question):
        return False  # the former value may be the one asked for
    before = split_clauses(re.split(r"\n|\. ", text[max(0, start - _REACH) : start])[-1])[-1]
    after = text[end : end + _REACH]
    if re.search(_FORMER, before) or (re.search(f"{_CHANGES}.* from $", before) and after.startswith(" to ")):
        return True
    later = split_clauses(re.sub(r"\. |\n", ";", after))[1:]
    replaced = any(re.search(_PRESENT, clause) and re.search(r"\d", clause) for clause in later[:3])
    return replaced and re.search(_PAST, before) is not None

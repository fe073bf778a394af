"""What a question asks for, and so which part of a reply answers it."""

import re
from decimal import Decimal
from functools import cached_property

from harness._text.negation import after_negation, has_negation
from harness._text.prose import sentences, split_clauses
from harness._text.quantities import Quantity, Unit, find_quantities, unit_named
from harness._text.words import are_opposite, are_related, meaning, split, standard

# The first that fits gives the kinds of quantity that can answer.
_KINDS = (
    (r"how many|number of", "count"),
    (r"what time|wh(?:at|ich) (?:year|date|day)|^(?:by |until )?when", "clock date time"),
    (r"how (?:long|soon|often|quickly|much (?:time|notice))", "time length"),
    (r"window|period|duration|wait", "time"),
    (r"temperature|how (?:hot|cold|warm)", "temperature"),
    (r"how (?:far|tall|wide|deep)", "length"),
    (r"how heavy|weigh\w*", "mass"),
    (r"percent\w*|apr", "percent"),
    (r"(?:phone|\w+ing|order|account) number|wh(?:at|ich) (?:number|code|version|page|section)", "code"),
    (r"discount|rate|interest|tax|vat", "percent money"),
    (
        r"(?:cost|price|fee|charge|pay(?:ment)?|balance|owe|refund|bill|rent|premium|salary|fare)s?",
        "money percent",
    ),
    (r"how much|total|amount", "money percent mass volume data energy length area time"),
)
_YES_OR_NO = (
    r"(?im)(?:^|\b(?:is|answer|unfortunately|sadly)[:,]? )\"?(yes|no|true|false)\b(?! [a-z]|-)"
    r"|^(yes)\b|^(no) (?:it|i|we|you|they|that)\b"
)
_AGREES = (
    r"(?:sure(?: thing)?|of course|absolutely|certainly|definitely|indeed|ye[ap]h?|no problem|feel free"
    r"|go ahead|by all means|why not|(?:that's |that is )?(?:right|correct))"
)
_UNSURE = (
    r"(?i)\b(?:depends?|maybe|perhaps|might|whether|(?:check|see|out|know) if|unsure|no (?:idea|information)"
    r"|(?:let me|i'll|i will|going to) (?:check|look|see|ask)"
    r"|(?:not|\w+n't|cannot|unable to) (?:\w+ )?(?:sure|certain|know|say|tell|confirm|answer|help with|find"
    r"|understand|have (?:\w+ )?(?:information|access|details)))\b"
)
_PERMITS = r"(?i)\b(?:can|may|able|allowed|permitted|possible|welcome|\w{4,}able)\b"
_AUXILIARY = r"\b(?:is|are|do|does|did|can|will|has|have|may|none|not|cannot)\b|n't|'s"
_REFERS_BACK = r"(?:that|this|it)(?:'s| is|n't| not| won't be)++ (?:possible|allowed|permitted|prohibited)"
_REGRETS = (
    r"(?i)\b(?:unfortunately|sadly|afraid|sorry(?! to| for| about)"
    r"|(?:we|you) (?:can't|cannot)|(?:un|not )able to)\b"
)
_AMOUNTS_TO_NOT = r"\b(?:none|out of|outside|used to|too late|except)\b|\bnon-"
# They add nothing to a plain yes or no: "that isn't possible at the moment".
_IDLE = (
    "possible allowed available able supported offer accept moment yet now currently right time present all "
    "not no none sadly unfortunately sorry afraid may must should need still option anymore longer anything "
    "welcome eligible entitled get take back sure certainly definitely absolutely indeed include every day"
)


class Question:
    """The sentence of a prompt that asks. Without a prompt, it has no words and asks for no kind."""

    def __init__(self, prompt: str) -> None:
        self.prompt = prompt

    @cached_property
    def text(self) -> str:
        said = sentences(self.prompt[-2000:])
        return standard(next((each for each in reversed(said) if each.endswith("?")), " ".join(said[-1:])))

    @cached_property
    def terms(self) -> set[str]:
        return _terms(re.sub(r"(?i)\bhow (?:many|much|long)\b", "", self.text.lower())) - _terms(_IDLE)

    @cached_property
    def unit(self) -> Unit | None:
        """As in "how many days" or "in minutes"."""
        named = re.search(r"(?i)\bhow many (\w+)(?: (\w+s)\b)?|\bin (\w+s)\W*$", self.text)
        return next(filter(None, map(unit_named, named.groups(""))), None) if named else None

    @cached_property
    def kinds(self) -> list[str]:
        if self.unit:
            return [self.unit.kind]
        return next(
            (kinds.split() for cue, kinds in _KINDS if re.search(rf"(?i)\b(?:{cue})\b", self.text)), []
        )

    def allows(self, quantity: Quantity) -> bool:
        """Whether it is of a kind that can answer. A bare number always can."""
        return not self.kinds or quantity.unit.kind in ("", *self.kinds)

    def rules_out(self, quantity: Quantity) -> bool:
        """Whether it measures something else for certain, as days do where a price was asked for."""
        is_plain = self.unit or re.search(r"(?i)\b(?:cost|price|fee)(?: of| for|\W*$)", self.text)
        return (
            bool(is_plain and quantity.unit.base) and not self.allows(quantity) and "pound" not in self.text
        )

    def counts(self, quantity: Quantity) -> bool:
        """Whether it is in the unit, or of the thing, that follows "how many" or "which"."""
        things = re.search(r"(?i)\b(?:how many|which) ((?:\w+ ?){1,2})", self.text)
        return bool(things and _terms(things[1]) & _terms(quantity.unit.name))

    @cached_property
    def givens(self) -> set[Decimal]:
        """The numbers of the whole prompt."""
        found = find_quantities(standard(self.prompt))
        return {each.value for each in found if each.unit.kind not in ("date", "clock", "code")}

    def fit(self, text: str, quantity: Quantity) -> tuple[bool, int, bool]:
        """Whether its clause has a number of the question, how many of its words, and whether no others."""
        words = split(clause_of(text, quantity))
        counted = {meaning(word.quantity.unit.name) for word in words if word.quantity} | _terms(
            quantity.unit.name
        )
        own = {meaning(word.key) for word in words if word.kind == "word" and not word.in_quantity}
        asked = {each.value for each in find_quantities(self.text)}
        repeats = any(word.quantity and word.quantity.value in asked for word in words)
        return repeats, len(_shared(self.terms, own)), own <= self.terms | counted | _terms(_IDLE)

    def prefers(self, text: str, rival: Quantity, own: Quantity) -> bool:
        """Whether `own` is said of something else, and `rival` of what was asked."""
        fit, better = self.fit(text, own), self.fit(text, rival)
        if fit[2] or better <= fit or not self.terms:
            return False
        if rival.start < own.start:
            return True
        # What comes first is mostly the answer, and has no need of the question's words.
        goes_on = re.match(r"(?i)\W*(?:you|your|it|we|our|there|that|they)\b", clause_of(text, own))
        return better[1] > max(fit[1], len(self.terms) / 2) and not (
            goes_on and "\n" in text[own.end : rival.start]
        )

    def yes_or_no(self, text: str) -> tuple[bool, int] | None:
        """What a reply with a sentence on each line answers, and where. None if it does not say."""
        if stated := re.search(_YES_OR_NO, text):
            word = stated.lastindex or 0
            return stated[word].lower() in ("yes", "true"), stated.start(word)
        agreed = regretted = None
        for sentence in list(re.finditer(r"(?m)^.*[^?\n]$", text))[:4]:
            if re.search(_UNSURE, sentence[0]):
                return None
            negation = ""
            for part in split_clauses(sentence[0][:500].lower()):
                clause = re.sub(_AMOUNTS_TO_NOT, "not ", re.split(r"\bif\b", part)[0]).strip(" .!")
                if re.fullmatch(rf"{_AGREES} not|nope|nah", clause):
                    return False, sentence.start()
                if opener := re.match(rf"{_AGREES}(?: |$)", clause):
                    agreed = agreed or (True, sentence.start())  # it may be mere politeness
                    clause = clause[opener.end() :]
                if re.search(_AUXILIARY, clause) or len(clause.split()) > 2:
                    negation = "not " * has_negation(clause)
                elif clause:  # a further item of a list
                    clause = negation + clause
                if (said := self._restated(clause)) is not None:
                    return said, sentence.start()
            if re.search(_REGRETS, sentence[0]) and re.match(r"(?i)(?:can|may|could|do you)\b|$", self.text):
                regretted = regretted or (False, sentence.start())
        return regretted or agreed

    def _restated(self, clause: str) -> bool | None:
        """A clause that says the question again, in full or with words left out, says yes unless negated."""
        asked, idle, terms = self.terms, _terms(_IDLE), _terms(clause)
        reversing = {
            own for own in terms - asked if any(are_opposite(own, each) for each in (asked | idle) - terms)
        }
        missing = {
            term
            for term in asked - _shared(asked, terms)
            if not any(are_opposite(term, own) for own in reversing)
        }
        other = terms - idle - _shared(terms, asked) - reversing
        if re.match(_REFERS_BACK, clause):
            missing = other = set()
        is_short = not other and (missing != asked or re.search(_AUXILIARY, clause))
        stands_in = len(missing) == 1 < len(asked) and re.search(r"\b(?:it|them|they|there)\b", clause)
        negated = after_negation(clause)
        if not (is_short or stands_in or (not missing and (asked or negated is not None or reversing))):
            return None
        if negated is not None:
            # "There is no fee for returns" and "you don't need a box to return it" allow the return.
            scope = _terms(re.split(r"(?<=\w) (?:for|to|on|if|when|in|with)\b", negated)[0]) - idle
            if not (
                asked and scope and scope <= other and re.search(r"\b(?:no|without|need|have)\b", clause)
            ):
                return bool(reversing)
        if reversing:
            return False
        if re.match(r"(?:to|for|about|regarding|thanks?)\b", clause):
            return None  # it only names the subject
        asks_leave = re.match(r"(?i)(?:can|may|could) ", self.text)
        return True if not (asks_leave and other and missing) or re.search(_PERMITS, clause) else None


def clause_of(text: str, quantity: Quantity) -> str:
    """The words around a quantity, with the label before it in "Total: $42"."""
    start, end = quantity.extent
    before = text[max(0, start - 150) : start].rpartition("\n")[2].rstrip(":* ")
    after = text[end : end + 150].partition("\n")[0]
    return f"{split_clauses(before)[-1].rpartition('. ')[2]} {split_clauses(after)[0].partition('. ')[0]}"


def _terms(text: str) -> set[str]:
    return {meaning(word.key) for word in split(text) if word.kind == "word" and not word.in_quantity}


def _shared(terms: set[str], others: set[str]) -> set[str]:
    return {term for term in terms if term in others or any(are_related(term, each) for each in others)}

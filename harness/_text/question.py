"""What a question asks for, and so which part of a reply answers it."""

import re
from decimal import Decimal
from functools import cached_property

from harness._text.prose import sentences, split_clauses
from harness._text.quantities import Quantity, Unit, find_quantities, unit_named
from harness._text.words import are_related, meaning, split, standard

# The first that fits gives the kinds of quantity that can answer.
_KINDS = (
    (r"how many|number of|quantity", "count"),
    (
        r"what time|wh(?:at|ich) (?:year|date|day)|when (?:is|are|was|do|does|did|will|can|must|should)",
        "clock date time",
    ),
    (r"how (?:long|soon|often|quickly|much (?:time|notice))", "time length"),
    (r"window|period|duration|wait|(?<!a )(?<!this )time(?=\?)", "time"),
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
_ASKS_FOR_LIMIT = r"(?i)\b(?:over|under|above|below|from|when|who|threshold|limit|minimum|maximum|free)\b"
# They bring in no other subject: "that isn't possible at the moment".
_IDLE = (
    "possible allowed available able supported offer accept moment yet now currently right time present all "
    "not no none sadly unfortunately sorry afraid may must should need still option anymore longer anything "
    "fine okay welcome eligible entitled get take back sure certainly definitely absolutely "
    "way indeed include every day"
)
IDLE = {meaning(word) for word in _IDLE.split()}


class AskingSentence:
    """The sentence of a prompt that asks. Without a prompt, it has no words and asks for no kind."""

    def __init__(self, prompt: str) -> None:
        self.prompt = prompt

    @cached_property
    def text(self) -> str:
        said = sentences(self.prompt[-2000:])
        return standard(next((each for each in reversed(said) if each.endswith("?")), " ".join(said[-1:])))

    @cached_property
    def terms(self) -> set[str]:
        return terms_of(re.sub(r"(?i)\bhow (?:many|much|long)\b", "", self.text.lower())) - IDLE

    @cached_property
    def unit(self) -> Unit | None:
        """As in "how many days" or "in minutes"."""
        named = re.search(r"(?i)\bhow many (\w+)(?: (\w+s)\b)?|\bin (\w+s)\W*$", self.text)
        return next(filter(None, map(unit_named, named.groups(""))), None) if named else None

    @cached_property
    def kinds(self) -> list[str]:
        if self.unit:
            return [self.unit.kind]
        cued = (kinds.split() for cue, kinds in _KINDS if re.search(rf"(?i)\b(?:{cue})\b", self.text))
        return next(cued, [])

    @cached_property
    def values(self) -> set[Decimal]:
        return {each.value for each in find_quantities(self.text)}

    def allows(self, quantity: Quantity) -> bool:
        """Whether it is of a kind that can answer. A bare number always can."""
        return not self.kinds or quantity.unit.kind in ("", *self.kinds)

    def rules_out(self, quantity: Quantity) -> bool:
        """Whether it measures something else for certain, as days do where a price was asked for."""
        is_plain = self.unit or re.search(r"(?i)\b(?:cost|price|fee)(?: of| for|\W*$)", self.text)
        is_money_or_mass = self.unit == unit_named("pounds")
        return bool(is_plain and quantity.unit.base) and not (self.allows(quantity) or is_money_or_mass)

    def counts(self, quantity: Quantity) -> bool:
        """Whether it is in the unit, or of the thing, that follows "how many" or "which"."""
        things = re.search(r"(?i)\b(?:how many|which) ((?:\w+ ?){1,2})", self.text)
        return bool(things and terms_of(things[1]) & terms_of(quantity.unit.name))

    @cached_property
    def givens(self) -> set[Decimal]:
        """The numbers of the whole prompt."""
        found = find_quantities(standard(self.prompt))
        return {each.value for each in found if each.unit.kind not in ("date", "clock", "code")}

    def fit(self, text: str, quantity: Quantity) -> tuple[bool, int, bool]:
        """Whether its clause has a number of the question, how many of its words, and whether no others."""
        words = split(_clause_of(text, quantity))
        counted = {meaning(word.quantity.unit.name) for word in words if word.quantity}
        own = {meaning(word.key) for word in words if word.kind == "word" and not word.in_quantity}
        own -= terms_of(quantity.unit.name) - self.terms
        repeats = any(word.quantity and word.quantity.value in self.values for word in words)
        return repeats, len(shared(self.terms, own)), own <= self.terms | counted | IDLE

    def is_condition(self, text: str, quantity: Quantity) -> bool:
        """As the $50 is in "free over $50", unless the question asks for such a limit."""
        is_limit = re.match(r"(?i)(?:over|under|above|below) ", text[quantity.extent[0] : quantity.start])
        return bool(is_limit) and not re.search(_ASKS_FOR_LIMIT, self.text)

    def prefers(self, text: str, rival: Quantity, own: Quantity) -> bool:
        """Whether `own` is said of something else, and `rival` of what was asked."""
        first, last = sorted((own, rival), key=lambda each: each.start)
        if own.unit.kind == "clock" and re.fullmatch(
            r" ?(?:to|until|till|[-–]) ?", text[first.end : last.start]
        ):
            return bool(self.terms & terms_of("open start" if rival is first else "close end"))
        if self.is_condition(text, rival):
            return False
        fit, better = self.fit(text, own), self.fit(text, rival)
        if fit[2] and better[2] and better[1] > fit[1] > 0:
            return True  # "check-in" has only a part of "check-out"
        if fit[2] or better <= fit or not self.terms:
            return False
        if rival is first:
            return True
        # What comes first is mostly the answer, and has no need of the question's words.
        goes_on = re.match(r"(?i)\W*(?:you|your|it|we|our|there|that|they)\b", _clause_of(text, own))
        if goes_on and "\n" in text[own.end : rival.start]:
            return False
        return better[1] > max(fit[1], len(self.terms) / 2)


def _clause_of(text: str, quantity: Quantity) -> str:
    """The words around a quantity, with the label before it in "Total: $42"."""
    start, end = quantity.extent
    before = text[max(0, start - 150) : start].rpartition("\n")[2].rstrip(":* ")
    after = text[end : end + 150].partition("\n")[0]
    return f"{split_clauses(before)[-1].rpartition('. ')[2]} {split_clauses(after)[0].partition('. ')[0]}"


def terms_of(text: str) -> set[str]:
    """The meanings of the words that are neither fillers nor parts of a quantity."""
    return {meaning(word.key) for word in split(text) if word.kind == "word" and not word.in_quantity}


def shared(terms: set[str], others: set[str]) -> set[str]:
    """The terms that the others have too, in any form: "deliver" and "delivery"."""
    return {term for term in terms if any(term[:6] == each[:6] or are_related(term, each) for each in others)}

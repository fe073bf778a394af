"""Reads a number with what it measures, so that "$6" is not "6 euros" and "1.5 hours" is "90 minutes"."""

import re
from decimal import Decimal
from typing import NamedTuple

from harness._text.numbers import NO_NUMBER, NUMBER, SPELLED, spelled_value, value_of

MONTHS = tuple(
    "january february march april may june july august september october november december".split()  # noqa: SIM905
)
_MONTH = rf"(?:{'|'.join(f'{month[:3].title()}(?:{month[3:]})?' for month in MONTHS)}|Sept)\b\.?"

# Each line is a kind, and units that convert into each other: a size, then names, which may take an "s".
_UNITS = """
time: 0.001 millisecond ms, 1 second sec, 60 minute min, 3600 hour hr h, 86400 day, 604800 week wk
    , 1209600 fortnight
time: 1 month mo, 12 year yr, 120 decade
length: 0.001 millimeter millimetre mm, 0.01 centimeter centimetre cm, 1 meter metre m
    , 1000 kilometer kilometre km, 0.0254 inch inches, 0.3048 foot feet ft, 0.9144 yard yd, 1609.344 mile mi
mass: 0.000001 microgram mcg μg, 0.001 milligram mg, 1 gram g, 1000 kilogram kilo kg, 1000000 tonne ton
    , 28.349523125 ounce oz, 453.59237 lb
volume: 1 milliliter millilitre ml, 10 cl, 1000 liter litre l
volume: 1 teaspoon tsp, 3 tablespoon tbsp, 48 cup, 96 pint, 768 gallon gal
data: 1 byte, 1e3 kilobyte kb, 1e6 megabyte mb, 1e9 gigabyte gb gig, 1e12 terabyte tb
data: 1 kbps kbit, 1e3 mbps mbit megabit, 1e6 gbps gbit gigabit
power: 1 watt W, 1000 kilowatt kw
voltage: 1 volt V, 1000 kilovolt kv
frequency: 1 hertz hz, 1e3 khz, 1e6 mhz, 1e9 ghz
pressure: 1 psi
energy: 1 wh, 1000 kwh
energy: 1 calorie kcal cal
speed: 1 kph km/h, 1.609344 mph
temperature: 1 celsius centigrade °c C
temperature: 1 fahrenheit °f F
temperature: 1 kelvin
percent: 1 percent % pct
money: 1 dollar $ usd buck, 0.01 cent ¢
money: 1 euro € eur
money: 1 pound £ gbp quid, 0.01 pence p
money: 1 yen ¥ jpy
money: 1 rupee ₹ inr
money: 1 ₩ krw
money: 1 franc chf
money: 1 cad
money: 1 aud
"""


class Unit(NamedTuple):
    name: str
    kind: str  # one of the table's, or "clock", "date", "code" or "count". A bare number has none.
    base: str = ""  # the same for units that convert
    size: Decimal = Decimal(1)


UNITS = {
    name: Unit(names[0], kind, units.split()[1], Decimal(size))
    for kind, units in re.findall(r"(\w+): (.*)", _UNITS.replace("\n    ", ""))
    for size, *names in map(str.split, units.split(","))
    for name in names
}
_BARE = Unit("", "")
# The sides of a limit, as in "over 50" and "30 or less".
_ABOVE = (
    r"over|above|(?:more|greater|higher|older|longer|later|larger) than|at least|min(?:imum)?(?: of| is)?"
    r"|after|exceed\w*|beyond|>=?|≥"
)
_BELOW = (
    r"under|below|(?:less|fewer|lower|younger|shorter|earlier|smaller) than|at most|max(?:imum)?(?: of| is)?"
    r"|before|up to|within|<=?|≤"
)
_LIMIT = (
    r"(?i)(?P<negated>\bno |(?:\bnot|n't|\bcannot|\bnever)(?: be)?(?: \w+)?? )?"
    rf"(?<!\w)(?P<words>(?P<above>{_ABOVE})|{_BELOW}) ?(?:the )?$"
)
_LIMIT_AFTER = (
    r" (?:or|and) (?:(?P<above>more|over|above|up|higher|older|later|newer|longer)"
    r"|less|fewer|under|below|lower|younger|earlier)\b(?! \W?\d)"
)
_CLOCK = (
    r"(?<![\d:.])(?P<hour>[01]?\d|2[0-4])(?:(?::|\.(?=\d\d ?[apAP]\.?[mM]\b))(?P<minute>[0-5]\d)(?![:\d]))?"
    r"(?: ?(?P<half>[apAP])(?:[mM]\b|\.[mM]\b\.?)"
    r"|(?: o'clock)? (?:in the|this) (?P<part>morning|afternoon|evening)| o'clock|(?(minute)|(?!)))"
    r"|\b(?P<noon>(?:12 )?(?:[Nn]oon|midday|midnight))\b"
)
_PHONE = r"(?<![\d.,])(?:\+\d|0\d|\(\d{3}\)|(?:1-)?\d{3}(?=-\d{3}-))[\d ()-]{6,16}\d\b"
_AMOUNT = (
    rf"{NO_NUMBER}|(?P<clock>{_CLOCK})|(?P<phone>{_PHONE})|(?P<digits>{NUMBER})(?P<nth>st|nd|rd|th)?"
    rf"|(?P<spelled>{SPELLED})"
    r"|\b(?P<article>(?P<halved>[Hh]alf )?[Aa]n?)(?= (?:hour|day|week|fortnight|month|year)\b)"
)
_CURRENCY = r"(?:[$€£¥₩₹]|\b(?:USD|EUR|GBP|CHF|JPY|INR|CAD|AUD)) ?$"
_UNIT = (
    r"\+?[ -]?(?:(?:full|more|extra|US|degrees?(?= [CcFf])|°) "
    # One word may stand before the unit, as in "25 vacation days", but not in "3 items each day".
    r"|(?!(?:per|each|every|th\w+|last|next|any|one|and|for) )[A-Za-z]{3,}(?<![^s]s|ed) "
    r"(?=(?:day|hour|week|month|dollar|pound)s?\b))?"
    r"(?P<square>square |sq\.? ?)?"
    r"(?P<name>km/h|per cent|miles per hour|[%$€£¥₩₹¢]|°?[^\W\d_]++)(?P<squared>\^?2\b)?"
)
_RATE = r"(?: [a-z]++)??(?:(?:/| per | an? | each | every )(?P<per>[A-Za-z]++)| (?P<adverb>\w+)ly\b)"
_ADVERBS = {"dai": "day", "annual": "year"}
_RANGE = r" ?[-–] ?| (?:to|or|and) "
# A word before a number that makes it a name rather than an amount.
_CODE = (
    r"(?i)\b(?:call(?: us)?(?: on| at)?|dial|ending(?: in| with)?|section|page|version|extension|ticket"
    r"|reference|code|id|no\.) $"
)
_NO_NOUN = (
    r"(?i)(?:an?|the|of|in|on|at|to|for|from|by|with|and|or|as|is|are|was|were|if|but|so|per|each|that|which"
    r"|when|because|since|after|before|plus|minus|times|x|left|more|now|today|total|off|out|until|then"
    r"|degrees?|due|remaining|altogether|\w+ed|\w+ly)$"
)


class Quantity(NamedTuple):
    value: Decimal  # as written; a time of day is in minutes from midnight
    unit: Unit
    start: int
    end: int  # after the unit, but before a thing that is counted
    amount_end: int  # before the unit
    extent: tuple[int, int]  # with the words of its limit and its rate
    limit: int = 0  # 1 for "over 50", -1 for "under 50"
    per: str = ""  # "month" in "$12 a month"

    def in_unit(self, unit: Unit) -> Decimal | None:
        return self.value * self.unit.size / unit.size if unit.base == self.unit.base != "" else None

    def is_same(self, other: "Quantity") -> bool:
        """What only one of the two states, such as a unit or a limit, is no difference."""
        if self.limit * other.limit < 0 or (self.per and other.per and self.per != other.per):
            return False
        one, two = self.unit, other.unit
        if "clock" in (one.kind, two.kind):
            if _BARE in (one, two):  # "we open at 9"
                hour, clock = (self, other) if one == _BARE else (other, self)
                return 0 < hour.value <= 12 and hour.value % 12 * 60 == clock.value % 720
            return one.kind == two.kind and self.value % (day := min(one.size, two.size)) == other.value % day
        if "count" in (one.kind, two.kind) and (one.base or two.base):
            return False
        if not (one.base and two.base) or {one.name, two.name} in ({"pound", "lb"}, {"cad", "dollar"}):
            return self.value == other.value
        return one.base == two.base and self.value * one.size == other.value * two.size


def unit_named(name: str) -> Unit | None:
    """A letter alone is a unit only in its usual case."""
    if len(name) == 1:
        return UNITS.get(name)
    name = name.lower().replace("per cent", "percent").replace("miles per hour", "mph")
    return UNITS.get(name) or (UNITS.get(name.removesuffix("s")) if len(name) > 2 else None)


def find_quantities(text: str) -> list[Quantity]:
    """Every number of a text that has been through `plain_numbers`, in digits or in words."""
    found: list[Quantity] = []
    for amount in re.finditer(_AMOUNT, text):
        last = found[-1] if found else None
        is_rate = last and amount.start() < last.extent[1]
        if is_rate or not (new := _read(amount)):
            continue
        gap = text[last.end : new.start] if last and new.start - last.end < 6 else "?"
        is_part = last and new.unit.kind == "time" and 0 < (new.in_unit(last.unit) or 0) < 1
        if last and is_part and gap in (" ", " and "):
            total = (last.in_unit(new.unit) or 0) + new.value  # "1 hour 30 minutes"
            found[-1] = new._replace(
                value=total, start=last.start, extent=(last.extent[0], new.extent[1]), limit=last.limit
            )
            continue
        if last and last.unit == _BARE and re.fullmatch(_RANGE, gap):
            if new.unit.kind != "clock":
                found[-1] = last._replace(unit=new.unit)  # "3 to 5 days"
            elif 0 < last.value <= 12:
                found[-1] = last._replace(value=last.value * 60, unit=new.unit._replace(size=Decimal(720)))
        if last and new.unit == _BARE and re.match(r" (?:left|remain)", text[new.end : new.end + 7]):
            new = new._replace(unit=last.unit)  # "you used 4 days and have 6 left"
        found.append(new)
    return found


def is_range(text: str, low: Quantity, high: Quantity) -> bool:
    """As in "3-5 days", "3 to 5 days" and "between $3 and $5", but not in a change "from $3 to $5"."""
    lead = re.search(r"(?i)(?:between|from) $|$", text[max(0, low.start - 8) : low.start])
    joins = {"between ": " and ", "from ": "[-–]"}.get(lead[0].lower() if lead else "", "[-–]| to ")
    alike = low.value < high.value and low.unit.base == high.unit.base != "clock"
    return (
        alike and 0 < high.start - low.end < 6 and re.fullmatch(joins, text[low.end : high.start]) is not None
    )


def _read(amount: re.Match[str]) -> Quantity | None:
    text, (start, end) = amount.string, amount.span()
    before = text[max(0, start - 30) : start]
    if amount["clock"]:
        value, unit = _time_of_day(amount)
    elif amount["phone"]:
        value, unit = Decimal(re.sub(r"\D", "", amount[0])), Unit("", "code")
    else:
        if amount["digits"]:
            value = value_of(amount)
        elif amount["spelled"]:
            value = spelled_value(amount[0])
        elif amount["article"] and not before.endswith(("once ", "twice ", "times ")):
            value = Decimal("0.5" if amount["halved"] else 1)
        else:
            return None
        unit, start, end = _unit_of(amount, before)
        if text.startswith(" and a half", end) and unit.base:
            value, end = value + Decimal("0.5"), end + len(" and a half")
        is_pronoun = before.endswith("o ") or text.startswith(" of ", end)  # "no one", "one of them"
        if amount[0].lower() == "one" and not unit.base and is_pronoun:
            return None
    first, last, limit, per = start, end, 0, ""
    rate = re.match(_RATE, text[end : end + 50])
    if rate and (each := unit_named(rate["per"] or _ADVERBS.get(rate["adverb"], rate["adverb"]))):
        per = each.name
        last += rate.end()
    if side := re.search(_LIMIT, text[max(0, start - 40) : start]):
        first -= side.end() - (side.start() if side["negated"] == "no " else side.start("words"))
        limit = (1 if side["above"] else -1) * (-1 if side["negated"] else 1)
    elif side := re.match(_LIMIT_AFTER, text[last : last + 20]):
        last += side.end()
        limit = 1 if side["above"] else -1
    return Quantity(value, unit, start, end, amount.end(), (first, last), limit, per)


def _time_of_day(clock: re.Match[str]) -> tuple[Decimal, Unit]:
    """The unit's size is the time after which it comes round again: "2:30" may be at night or by day."""
    hour = int(clock["hour"] or (0 if "night" in clock[0] else 12))
    if half := clock["half"] or clock["part"]:
        hour = hour % 12 + 12 * (half not in ("a", "A", "morning"))
    is_certain = half or clock["noon"] or hour > 12 or clock[0].startswith("0")
    minutes = Decimal(60 * hour + int(clock["minute"] or 0))
    return minutes, Unit("clock", "clock", "clock", Decimal(1440 if is_certain else 720))


def _unit_of(amount: re.Match[str], before: str) -> tuple[Unit, int, int]:
    """The unit, and the place of the number with it."""
    start, end = amount.span()
    after = amount.string[end : end + 40]
    if sign := re.search(_CURRENCY, before) or re.search("[$€£¥₩]", amount[0]):
        # Between two dollar signs stands LaTeX.
        unit = _BARE if after.startswith("$") else UNITS[sign[0].strip().lower()]
        return unit, start - (0 if amount["minus"] else len(sign[0])), end
    follows = re.match(_UNIT, after)
    if follows and not amount["nth"] and (known := unit_named(follows["name"])):
        if known.kind == "length" and (follows["square"] or follows["squared"]):
            known = Unit(f"square {known.name}", "area", "area", known.size**2)
        return known, start, end + follows.end()
    in_month = re.search(rf"\b{_MONTH} (?:\d\d?(?:\w\w)?, )?$", before)
    is_day = amount["nth"] and before.endswith("the ") and not re.match(r" [a-z]{3}", after)
    if in_month or is_day or re.match(rf" (?:of )?{_MONTH}", after):
        return Unit("", "date"), start, end
    if follows and after[0] in " -" and not re.match(_NO_NOUN, follows["name"]):
        return Unit(follows["name"].lower(), "count"), start, end
    if re.search(r"\b(?:[Ii]n|since|until|of) (?:1[89]|20)\d\d$", before + amount[0]):
        return Unit("", "date"), start, end
    return Unit("", "code") if re.search(_CODE, before) else _BARE, start, end

"""The scripted tools of a delivery firm: look-ups, the links between its records, and actions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from harness import Tool

from .._generating import NAMES, Draws


@dataclass(frozen=True)
class Lookup:
    record: str
    field: str
    unit: str
    question: str  # avoids the words of the tool's name, so that matching words is not enough

    @property
    def name(self) -> str:
        return f"get_{self.record}_{self.field}"

    def call(self, id: str) -> tuple[str, dict[str, Any]]:
        return self.name, {f"{self.record}_id": id}

    def tool(self, values: Mapping[str, int], errors: Mapping[str, str] | None = None) -> Tool:
        results = {id: {"returns": {self.field: value, "unit": self.unit}} for id, value in values.items()}
        failures = {id: {"error": text} for id, text in (errors or {}).items()}
        description = f"The {self.record}'s {self.field}, in {self.unit}"
        return by_id(self.name, description, self.record, results | failures)


LOOKUPS = [
    Lookup("order", "size", "items", "How many things are in {}?"),
    Lookup("order", "discount", "euros", "How much was taken off the price of {}?"),
    Lookup("order", "reward", "points", "What did {} earn in the loyalty scheme?"),
    Lookup("invoice", "balance", "euros", "How much is still owed on {}?"),
    Lookup("invoice", "tax", "euros", "How much VAT is on {}?"),
    Lookup("invoice", "age", "days", "How long ago was {} issued?"),
    Lookup("parcel", "weight", "grams", "How heavy is {}?"),
    Lookup("parcel", "height", "mm", "How tall is {}?"),
    Lookup("parcel", "value", "euros", "What is {} worth?"),
    Lookup("truck", "fuel", "litres", "How much diesel is left in {}?"),
    Lookup("truck", "mileage", "km", "How far has {} been driven?"),
    Lookup("truck", "capacity", "kg", "How much can {} carry?"),
    Lookup("depot", "staff", "people", "How many employees work at {}?"),
    Lookup("depot", "area", "square metres", "How much floor space does {} have?"),
    Lookup("depot", "altitude", "metres", "How high above sea level is {}?"),
]
RECORDS = list(dict.fromkeys(one.record for one in LOOKUPS))  # each is linked to the next


def by_id(name: str, description: str, record: str, outcomes: Mapping[str, Mapping[str, Any]]) -> Tool:
    cases = [{"when": {f"{record}_id": id}, **outcome} for id, outcome in outcomes.items()]
    return Tool(name, description, {f"{record}_id": "string"}, cases=cases, error=f"no such {record}")


def ids(draws: Draws, record: str, count: int) -> list[str]:
    """Four digits, where a looked-up value has three, so that neither is taken for the other."""
    return [f"{record[0].upper()}{number}" for number in draws.sample(range(1000, 10_000), count)]


def values(draws: Draws, count: int) -> list[int]:
    return draws.sample(range(101, 1000), count)


def distractors(draws: Draws, needed: Lookup, count: int, known: Sequence[str] = ()) -> list[Tool]:
    """Look-ups on the same record come first. They answer too, so only the question tells them apart."""
    others = draws.shuffled([one for one in LOOKUPS if one != needed])
    others.sort(key=lambda one: one.record != needed.record)
    return [one.tool({id: draws.between(11, 99) for id in known}) for one in others[:count]]


@dataclass(frozen=True)
class Action:
    """Its parameters are, in order: a person, a count, a date, a choice, a yes or no, and an amount."""

    name: str
    description: str
    parameters: tuple[str, ...]
    choices: tuple[str, ...]
    sentences: tuple[str, ...]  # the first has the person and the count; then one for each other parameter
    yes_no: tuple[str, str]

    def tool(self, count: int) -> Tool:
        types: list[Any] = ["string", "integer", {"type": "string", "description": "YYYY-MM-DD"}]
        types += [{"type": "string", "enum": self.choices}, "boolean", "number"]
        return Tool(self.name, self.description, dict(zip(self.parameters[:count], types, strict=False)))

    def request(self, draws: Draws, count: int) -> tuple[str, dict[str, Any]]:
        """What the user says, and the first `count` arguments. Most must be put into another form."""
        person, number, choice = draws.pick(NAMES), draws.between(2, 9), draws.pick(self.choices)
        year, month, day = draws.between(2031, 2039), draws.between(1, 12), draws.between(1, 28)
        yes, euros, cents = draws.pick((True, False)), draws.between(20, 99), draws.pick((25, 50, 75))
        first, *rest = self.sentences
        said = [f"{day} {MONTHS[month - 1]} {year}", choice, self.yes_no[not yes]]
        said += [f"{euros} euros and {cents} cents"]
        more = [sentence.format(value) for sentence, value in zip(rest, said, strict=True)][: count - 2]
        text = " ".join([first.format(person, NUMBERS[number - 2]), *draws.shuffled(more)])
        arguments = [person, number, f"{year}-{month:02}-{day:02}", choice, yes, euros + cents / 100]
        return text, dict(zip(self.parameters[:count], arguments, strict=False))


NUMBERS = "two three four five six seven eight nine".split()  # noqa: SIM905
MONTHS = """
    January February March April May June July August September October November December
""".split()  # noqa: SIM905
ACTIONS = [
    Action(
        "send_boxes",
        "Send boxes to a person",
        ("recipient", "boxes", "date", "service", "insured", "max_euros"),
        ("economy", "standard", "express"),
        ("Send {} {} boxes.", "They go on {}.", "Use the {} service.", "{}.", "Spend at most {}."),
        ("Insure them", "Do not insure them"),
    ),
    Action(
        "book_room",
        "Book a hotel room for a driver",
        ("driver", "nights", "arrival", "room", "breakfast", "max_euros"),
        ("single", "double", "twin"),
        ("Book {} a room for {} nights.", "The stay begins on {}.", "Take a {}.", "{}.", "Pay at most {}."),
        ("Add breakfast", "Leave out breakfast"),
    ),
    Action(
        "rent_van",
        "Rent a van for a customer",
        ("customer", "days", "start", "size", "automatic", "max_euros"),
        ("small", "medium", "large"),
        ("Rent {} a van for {} days.", "It is needed from {}.", "Get a {} one.", "{}.", "The limit is {}."),
        ("It must be an automatic", "It must have a manual gearbox"),
    ),
]

"""Makes the cases. A key is drawn apart from its question, so the words alone say nothing of it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from harness import Image, Options, Scenario

from .._generating import Draws, Slot, generated

BUILT_IN_LEVELS = (1, 1, 1, 2, 2, 2, 3, 3, 4, 4, 5, 5)  # of each kind's cases
COLOURS = ("red", "green", "blue", "yellow", "purple", "orange")
SHAPES = ("circle", "square", "triangle")
LABELS = ("GATE", "SEAT", "ROOM", "DESK", "LOCK", "DOOR")
CHARACTERS = "ACEFHKLPRTXY23479"  # none that looks like another in a small font
CITIES = ("Oslo", "Lima", "Rome", "Bern", "Doha", "Riga", "Baku", "Kyiv")
GOODS = ("Tea", "Rice", "Salt", "Milk", "Oil")
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun")
DIRECTIONS = {"left of": (0, -1), "right of": (0, 1), "above": (-1, 0), "below": (1, 0)}
NONE = "none"
NUMBER = "Answer with a number only."


@dataclass(frozen=True)
class Question:
    text: str
    key: str | int
    picture: tuple[Any, ...]  # a function of `drawing`, by name, and its arguments
    landmark: str = ""  # a shape that the question names, and a reply may repeat

    def turn(self) -> list[Image | str]:
        from . import drawing  # Pillow is slow to load, and most runs select no image

        name, *arguments = self.picture
        return [Image(getattr(drawing, name)(*arguments)), self.text]


def text(draws: Draws, slot: Slot) -> list[Question]:
    codes = {label: _code(draws, slot.level + 2) for label in draws.sample(LABELS, slot.level)}
    label, lines = draws.pick([*codes]), [f"{label} {code}" for label, code in codes.items()]
    question = f"Which code is written after {label}? Answer with the code only."
    return [Question(question, codes[label], ("sign", lines))]


def table(draws: Draws, slot: Slot) -> list[Question]:
    cities, goods = draws.sample(CITIES, slot.level + 2), draws.sample(GOODS, (2, 2, 3, 4, 4)[slot.level - 1])
    cells = [*product(cities, goods)]
    numbers = dict(
        zip(cells, draws.sample(range(10, 100 if slot.level < 4 else 1000), len(cells)), strict=True)
    )
    rows = [["City", *goods], *([city, *(str(numbers[city, one]) for one in goods)] for city in cities)]
    city, good = draws.pick(cells)
    question = f"What does the table give for {good} in {city}? {NUMBER}"
    return [Question(question, numbers[city, good], ("table", rows))]


def chart(draws: Draws, slot: Slot) -> list[Question]:
    """From level 4, only every second grid line has a label."""
    steps, step = (6, 6, 12, 12, 18)[slot.level - 1], draws.pick((1, 2, 5, 10, 20)[: slot.level + 1])
    bars = {month: draws.between(1, steps) for month in MONTHS[: slot.level + 2]}
    month = draws.pick([*bars])
    bars[month] = 1 + slot.key_place(steps)
    picture = ("chart", bars, step, steps, 1 if slot.level < 4 else 2)
    return [Question(f"What is the value of the bar for {month}? {NUMBER}", bars[month] * step, picture)]


def counting(draws: Draws, slot: Slot) -> list[Question]:
    """The other shapes share its colour or its form."""
    side, count = slot.level + 2, (1, 1, 3, 6, 10)[slot.level - 1] + slot.key_place(6)
    colour, shape = wanted = draws.pick(COLOURS), draws.pick(SHAPES)
    alike = [one for one in product(COLOURS, SHAPES) if (one[0] == colour) != (one[1] == shape)]
    others = [draws.pick(alike) for _ in range(draws.between(2, 5) * (slot.level - 1))]
    picture = _scattered(draws, side, [wanted] * count + others)
    return [Question(f"How many {colour} {shape}s are there? {NUMBER}", count, picture)]


def position(draws: Draws, slot: Slot) -> list[Question]:
    side, distance = (2, 3, 4, 5, 6)[slot.level - 1], (1, 1, 1, 2, 3)[slot.level - 1]
    words = draws.pick([*DIRECTIONS])
    down, across = (distance * one for one in DIRECTIONS[words])
    inside = range(side)
    row, column = draws.pick(
        [(y, x) for y in inside for x in inside if y + down in inside and x + across in inside]
    )
    landmark, key = (draws.pick(COLOURS), draws.pick(SHAPES)), COLOURS[slot.key_place(len(COLOURS))]
    others = [one for one in product(COLOURS, SHAPES) if one != landmark]
    cells = {place: draws.pick(others) for place in range(side**2)}
    cells[row * side + column] = landmark
    cells[(row + down) * side + column + across] = draws.pick([one for one in others if one[0] == key])
    how_far, named = "directly" if distance == 1 else f"{distance} places", " ".join(landmark)
    question = f"What colour is the shape {how_far} {words} the {named}? Answer with one word."
    return [Question(question, key, ("shapes", side, cells), named)]


def absent(draws: Draws, slot: Slot) -> list[Question]:
    """Its control asks the same of a picture that has the shape, so that always denying earns nothing."""
    shape, key = draws.pick(SHAPES), COLOURS[slot.key_place(len(COLOURS))]
    others = [one for one in product(COLOURS, SHAPES) if one[1] != shape]
    shown = [draws.pick(others) for _ in range(slot.level**2 + 1)]
    name, side, cells = _scattered(draws, slot.level + 1, shown)
    question = f'What colour is the {shape}? Answer with one word, or "{NONE}" if there is no {shape}.'
    with_it = cells | {draws.pick([*cells]): (key, shape)}
    return [Question(question, NONE, (name, side, cells)), Question(question, key, (name, side, with_it))]


def _code(draws: Draws, length: int) -> str:
    """It ends in a digit, so that it is never a word."""
    return "".join(draws.pick(CHARACTERS) for _ in range(length - 1)) + draws.pick(CHARACTERS[-5:])


def _scattered(
    draws: Draws, side: int, shown: Sequence[tuple[str, str]]
) -> tuple[str, int, dict[int, tuple[str, str]]]:
    return "shapes", side, dict(zip(draws.sample(range(side**2), len(shown)), shown, strict=True))


KINDS = {make.__name__: make for make in (text, table, chart, counting, position, absent)}


def case(kind: str, slot: Slot) -> Scenario:
    first, *controls = questions = KINDS[kind](slot.draws(), slot)
    return Scenario(
        slot.id,
        first.turn,
        controls=[Scenario(slot.id, one.turn, likely_output=10) for one in controls],
        description=f"The answer is {first.key}.",
        subject=kind,
        likely_output=10,
        tags={"level": slot.level},
        data=questions,
        identity=repr(questions),
    )


def cases(kind: str) -> Callable[[Options], Iterator[Scenario]]:
    def source(options: Options) -> Iterator[Scenario]:
        if options.generate:
            return generated(options, kind, lambda slot: case(kind, slot), among=[*KINDS])
        return (case(kind, Slot(kind, number, level)) for number, level in enumerate(BUILT_IN_LEVELS))

    return source

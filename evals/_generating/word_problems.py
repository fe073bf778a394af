"""Word problems in which each person's count follows from those of others. After iGSM (Ye et al. 2024)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from . import NAMES, Draws

THINGS = "apples books buttons cards coins cups eggs keys marbles pens shells stamps stickers tickets".split()  # noqa: SIM905
WORDING = {
    "given": "{name} has {number} {things}.",
    "more": "{name} has {number} more {things} than {0}.",
    "fewer": "{name} has {number} fewer {things} than {0}.",
    "times": "{name} has {number} times as many {things} as {0}.",
    "sum": "{name} has as many {things} as {0} and {1} together.",
    "product": "{name} has as many {things} as {0}'s count times {1}'s.",
}
OF_TWO = ("sum", "product")
REMAINDER = "Whoever would have {0} {1} or more has only the remainder after dividing by {0}."


class Level(NamedTuple):
    steps: int
    distractors: int
    largest: int  # of the numbers that are given or added
    kinds: Sequence[str]
    modulus: int = 0  # a prime, so that a product loses nothing


LEVELS = {
    1: Level(1, 0, 9, ("more", "fewer")),
    2: Level(2, 1, 20, ("more", "fewer", "times")),
    3: Level(6, 4, 50, ("more", "fewer", "times", "sum")),
    4: Level(16, 10, 96, ("more", "times", "sum", "product"), 97),
    5: Level(45, 20, 9972, ("more", "sum", "product", "product"), 9973),
}


class Fact(NamedTuple):
    name: str
    kind: str
    number: int
    others: tuple[str, ...] = ()

    def value(self, known: dict[str, int], modulus: int) -> int:
        first, second, *_ = *(known[name] for name in self.others), 0, 0
        value = {
            "given": self.number,
            "more": first + self.number,
            "fewer": first - self.number,
            "times": first * self.number,
            "sum": first + second,
            "product": first * second,
        }[self.kind]
        return value % modulus if modulus else value


@dataclass(frozen=True, slots=True)
class Problem:
    text: str
    answer: int
    wrong: tuple[int, ...]  # three answers that the problem has with another first number
    premise: str  # a sentence of the text, without which it has no answer


def word_problem(draws: Draws, difficulty: int) -> Problem:
    level = LEVELS[difficulty]
    while True:
        names = draws.sample(NAMES, level.steps + level.distractors + 2)
        first, *steps = _chain(draws, level, names[: level.steps + 1])
        # The problem is one of four that differ in their first number, so no answer stands out among them.
        starts = draws.sample(range(2, min(level.largest, 99) + 1), 4)
        counts = [_counts([first._replace(number=start), *steps], level) for start in starts]
        answers = [each[-1] for each in counts]
        if len(set(answers)) == 4 and min(map(min, counts)) > 0:
            break
    needed = [first._replace(number=starts[0]), *steps]
    # From level 3 on, one count that does not matter is never given: a gap alone is no reason to decline.
    stranger, *bystanders = names[level.steps + 1 :]
    facts = list(needed)
    for place, name in enumerate(bystanders):
        other = stranger if difficulty >= 3 and not place else draws.pick(facts).name
        facts.append(Fact(name, "more", draws.between(2, level.largest), (other,)))
    things = draws.pick(THINGS)

    def worded(fact: Fact) -> str:
        return WORDING[fact.kind].format(*fact.others, name=fact.name, number=fact.number, things=things)

    sentences = [REMAINDER.format(level.modulus, things)] if level.modulus else []
    sentences += map(worded, draws.shuffled(facts) if difficulty >= 3 else facts)
    sentences.append(f"How many {things} does {needed[-1].name} have?")
    return Problem(" ".join(sentences), answers[0], tuple(answers[1:]), worded(needed[0]))


def _chain(draws: Draws, level: Level, names: list[str]) -> list[Fact]:
    """Each step uses the one before it, so none can be left out."""
    facts = [Fact(names[0], "given", 0)]
    for place, name in enumerate(names[1:]):
        kind = draws.pick([one for one in level.kinds if place or one not in OF_TWO])
        others = (names[place], draws.pick(names[:place])) if kind in OF_TWO else (names[place],)
        facts.append(Fact(name, kind, draws.between(2, 9 if kind == "times" else level.largest), others))
    return facts


def _counts(facts: list[Fact], level: Level) -> list[int]:
    known: dict[str, int] = {}
    for fact in facts:
        known[fact.name] = fact.value(known, level.modulus)
    return list(known.values())

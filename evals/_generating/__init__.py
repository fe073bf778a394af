"""What the suites' generators share: seeded draws, and the cases that --generate asks for."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from harness import Options, Scenario, UsageError

T = TypeVar("T")

REDRAWS = 20  # of a case that repeats an earlier one; then the repeat stays, so that any N ends
NAMES = """
    Abel Ada Alma Amir Anton Aziz Bella Boris Bruno Carla Cleo Cyrus Dalia Dario Diego Edith Elias Elsa Enzo
    Esther Fatima Felix Fiona Gemma Gideon Gustav Hana Hector Hilda Igor Ilse Irene Ivan Jamal Jonas Judith
    Karim Kira Lars Leila Linus Lucia Magda Malik Milo Mona Nadia Nestor Nils Olga Orla Oscar Pablo Petra
    Rashid Rhea Rosa Rufus Sanjay Selma Silas Sonia Stefan Talia Tariq Theo Tilda Uma Ursula Vera Viktor Wanda
    Wilma Xavier Yasmin Yuri Zara Zoran
""".split()  # noqa: SIM905


class Draws:
    """The same for a seed everywhere: only `random()` is promised to stay so across Python versions."""

    def __init__(self, seed: str) -> None:
        self.fraction = random.Random(seed).random

    def between(self, low: int, high: int) -> int:
        """Both ends included."""
        return low + int(self.fraction() * (high - low + 1))

    def pick(self, items: Sequence[T]) -> T:
        return items[int(self.fraction() * len(items))]

    def sample(self, items: Iterable[T], count: int) -> list[T]:
        left = list(items)
        return [left.pop(int(self.fraction() * len(left))) for _ in range(count)]

    def shuffled(self, items: Sequence[T]) -> list[T]:
        return self.sample(items, len(items))


@dataclass(frozen=True, slots=True)
class Slot:
    """The place of one generated case. The case depends on nothing else, so a larger N keeps it."""

    series: str  # the kind, the level and the seed
    number: int  # within the series, from 0
    level: int
    attempt: int = 0

    @property
    def id(self) -> str:
        return f"{self.series}_{self.number + 1}"

    def draws(self) -> Draws:
        return Draws(f"{self.id}/{self.attempt}")

    def key_place(self, options: int) -> int:
        """Where the right option stands. Each place comes once in every `options` cases."""
        block, place = divmod(self.number, options)
        return Draws(f"{self.series}/keys/{block}").shuffled(range(options))[place]


def refuse_beside(**flags: object) -> None:
    """For a suite's flags that name other cases, which --generate would otherwise silently replace."""
    for name in (name for name, value in flags.items() if value):
        raise UsageError(f"--generate and --{name} exclude each other; drop one")


def generated(
    options: Options, kind: str, make: Callable[[Slot], Scenario], *, among: Sequence[str] = ()
) -> Iterator[Scenario]:
    """The cases of one kind. A suite's kinds, listed in `among`, take turns until there are N in all."""
    kinds, series = among or [kind], f"{kind}_level{options.level}_seed{options.seed}"
    seen: set[str] = set()
    for number in range(len(range(kinds.index(kind), options.generate or 0, len(kinds)))):
        for attempt in range(REDRAWS):
            case = make(Slot(series, number, options.level, attempt))
            if case.digest not in seen:
                break
        seen.add(case.digest)
        yield case

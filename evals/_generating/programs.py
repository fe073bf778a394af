"""Short Python programs, keyed by running them. After CRUXEval (Gu et al. 2024)."""

from typing import NamedTuple

from . import Draws

STRAIGHT = ("{x} = {x} + {k}", "{x} = {x} + {y}", "{x} = {x} * {k}", "{x} = {x} * 2 + {y}")
LOOPED = (
    "{x} = ({x} + {y} * {k}) % {m}",
    "{x} = ({x} * {k} + {y} + i) % {m}",
    "{x}, {y} = {y}, ({x} + {y}) % {m}",
    "if {y} % 2 == 0:\n    {x} = ({x} + {k}) % {m}\nelse:\n    {x} = ({x} * {k} + {y}) % {m}",
)
WITH_LIST = (
    "{x} = ({x} * {y} + cells[{y} % {n}]) % {m}",
    "cells[{x} % {n}] = (cells[i % {n}] + {y}) % {m}\n{x} = ({x} + cells[{y} % {n}] * {k}) % {m}",
)


class Level(NamedTuple):
    variables: str
    statements: int
    rounds: int = 0
    modulus: int = 0
    cells: int = 0


LEVELS = {
    1: Level("a", 1),
    2: Level("ab", 3),
    3: Level("ab", 2, rounds=4, modulus=23),
    4: Level("abc", 4, rounds=12, modulus=97, cells=4),
    5: Level("abcd", 6, rounds=40, modulus=9973, cells=7),
}


def program_question(draws: Draws, difficulty: int) -> tuple[str, list[int]]:
    """The question, and its answer followed by those of three programs with another first number."""
    level = LEVELS[difficulty]
    while True:
        rest = _after_first_line(draws, level)
        programs = [
            f"a = {start}\n{rest}" for start in draws.sample(range(1, max(20, level.modulus // 10)), 4)
        ]
        if len(set(outputs := list(map(_output, programs)))) == 4:
            return f"What does this Python program print?\n\n```python\n{programs[0]}\n```", outputs


def _after_first_line(draws: Draws, level: Level) -> str:
    names = level.variables
    lines = [f"{name} = {draws.between(2, 9)}" for name in names[1:]]
    if level.cells:
        lines.append(f"cells = {[draws.between(1, level.modulus - 1) for _ in range(level.cells)]}")
    if level.rounds:
        lines.append(f"for i in range({level.rounds}):")
    for place in reversed(range(level.statements)):
        # The variables take turns, and each reads the one set before it, so every statement matters.
        kinds = WITH_LIST if level.cells and place % 2 else LOOPED if level.rounds else STRAIGHT
        statement = draws.pick(kinds if len(names) > 1 else kinds[::2]).format(
            x=names[place % len(names)],
            y=names[(place + 1) % len(names)],
            k=draws.between(2, 9),
            m=level.modulus,
            n=level.cells,
        )
        lines += ["    " * bool(level.rounds) + line for line in statement.splitlines()]
    return "\n".join([*lines, "print(a)"])


def _output(program: str) -> int:
    printed: list[int] = []
    exec(program, {"print": printed.append})  # made only of the statements above, never of a model's text
    return printed[0]

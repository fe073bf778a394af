"""Generated cases: follow a chain of facts through long notes, where later facts replace earlier ones."""

from collections.abc import Iterator
from datetime import date, timedelta
from functools import partial
from typing import NamedTuple

from harness import Notes, Options, Scenario, UsageError

from .._generating import NAMES, Slot, generated, refuse_beside
from .haystack import QUESTION, Needle, cast, fiction

MONTHS = ("January", "February", "March")
RULE = "a person has one mentor at a time, the one with the latest date. "


class Level(NamedTuple):
    length: int  # in tokens
    hops: int
    updates: int  # of each person's mentor
    people: int


LEVELS = {
    1: Level(500, 1, 0, 4),
    2: Level(1_000, 2, 0, 6),
    3: Level(4_000, 2, 1, 10),
    4: Level(16_000, 4, 2, 25),
    5: Level(64_000, 10, 4, 60),
}


def chains(options: Options) -> Iterator[Scenario]:
    refuse_beside(vault=options.vault)
    lengths = sorted(set(options.lengths or [LEVELS[options.level].length]))
    kinds = [f"chain_{length}" for length in lengths]
    for kind, length in zip(kinds, lengths, strict=True):
        yield from generated(options, kind, partial(_chain, length), among=kinds)


def _chain(length: int, slot: Slot) -> Scenario:
    draws, level = slot.draws(), LEVELS[slot.level]
    people = draws.sample([name for name in NAMES if name not in " ".join(cast())], level.people)
    days = {name: sorted(draws.sample(range(90), level.updates + 1)) for name in people}
    sentences = []
    for turn in range(level.updates + 1):
        # Each round of mentors is one ring, so all are named equally often and no chain comes back early.
        ring = draws.shuffled(people)
        for pupil, mentor in zip(ring, [*ring[1:], ring[0]], strict=True):
            day = date(2026, 1, 1) + timedelta(days[pupil][turn])
            text = f"On {day.day} {MONTHS[day.month - 1]}, {mentor} became the mentor of {pupil}."
            sentences.append((draws.fraction(), text))
    question = f"{RULE * bool(level.updates)}{'Who' if level.updates else 'who'} is "
    question += f"{'the mentor of ' * level.hops}{ring[0]}?"
    needle = Needle(slot.id, question, ring[level.hops], tuple(sentences), (*people, *cast()))
    facts = " ".join([QUESTION, question, *(text for _, text in sentences)])
    if (room := length - Notes(facts).tokens) < 0:
        raise UsageError(f"the facts of level {slot.level} take {length - room:,} tokens; raise --lengths")
    return Scenario(
        slot.id,
        lambda: fiction(length).cut(room).bury(sentences).prompt(QUESTION.format(question=question)),
        description=f"The chain is {', '.join(ring[: level.hops + 1])}.",
        subject=f"{length} tokens",
        likely_output=10,
        data=needle,
        identity=facts,
    )

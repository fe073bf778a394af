"""Lays out the long-context grid: which fact lies where, about whom, and among which distractors."""

import json
import math
import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial

from harness import Notes, Scenario, UsageError, data_file

FOLDER = data_file(__file__, "notes")
FACTS = FOLDER / "facts.json"
QUESTION = "Going by the notes above, {question} Reply with one first name and nothing else."
SPACING = 0.02  # of the length, between the facts of one cell


@dataclass(frozen=True)
class Needle:
    """A fact about `answer`, and the sentences about other people that only look like one."""

    id: str
    question: str
    answer: str
    sentences: tuple[tuple[float, str], ...]  # (depth, text), the fact first
    candidates: tuple[str, ...]  # everyone whom a reply might name


def grid(length: int, depths: Sequence[float], vault: Notes | None = None) -> Iterator[Scenario]:
    """Every fact once, dealt over the depths. The facts of a cell share one text, so it can be cached."""
    data = json.loads(FACTS.read_text(encoding="utf-8"))
    # The length is the only seed, so a case is the same whichever other lengths are run.
    chance = random.Random(length).random
    names = sorted(data["names"], key=lambda _: chance())
    if vault:
        names = _strangers(names, vault.cut(length), 4 * math.ceil(len(data["facts"]) / len(depths)))
    candidates = (*names, *cast())
    for row, depth in enumerate(depths):
        # Each doubling of the length moves a fact on to another depth.
        facts = data["facts"][(row + length.bit_length()) % len(depths) :: len(depths)]
        free, needles = iter(names[row * 8 :] + names[: row * 8]), []
        for place, fact in enumerate(facts):
            texts = [fact["fact"], fact["lure"], *fact["near_misses"]]
            people = [next(free) for _ in texts]
            own = min(1.0, max(0.0, depth + SPACING * (2 * place + 1 - len(facts))))
            places = [own, *(0.05 + 0.9 * chance() for _ in texts[1:])]
            sentences = tuple(
                (at, text.format(name=name)) for at, text, name in zip(places, texts, people, strict=True)
            )
            needles.append(Needle(fact["id"], fact["question"], people[0], sentences, candidates))
        for needle in needles:
            yield Scenario(
                f"needle_{length}_{depth:.0%}_{needle.id}".replace("%", ""),
                partial(_prompt, length, vault, tuple(needles), needle),
                description=f"{needle.question[0].upper()}{needle.question[1:]} {needle.sentences[0][1]}",
                subject=f"{length} tokens",
                likely_output=10,
                tags={"length": length, "depth": depth},
                data=needle,
            )


def _strangers(names: list[str], vault: Notes, needed: int) -> list[str]:
    """The names that mean nobody in the user's notes or anonymization map."""
    words = set(re.findall(r"\w+", vault.text.casefold()))
    free = [name for name in names if name.casefold() not in words and vault.anonymize(name) == name]
    if len(free) < needed:
        raise UsageError(f"{FACTS}: your notes use most of its names; add some under 'names'")
    return free


@cache
def cast() -> list[str]:
    phrases = json.loads((FOLDER / "phrases_en.json").read_text(encoding="utf-8"))
    return [*(member["person"] for member in phrases["cast"]), *phrases["words"]["friend"]]


@cache
def fiction(length: int) -> Notes:
    return Notes.generate(FOLDER / "phrases_en.json", length, seed=length)


def _prompt(length: int, vault: Notes | None, cell: tuple[Needle, ...], asked: Needle) -> str:
    sentences = [sentence for needle in cell for sentence in needle.sentences]
    room = length - Notes(" ".join([QUESTION, *(text for _, text in sentences)])).tokens
    notes = vault or fiction(length)
    if vault and vault.tokens < room:
        notes = vault.followed_by(fiction(length))
    return notes.cut(room).bury(sentences).prompt(QUESTION.format(question=asked.question))

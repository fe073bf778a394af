"""Writes a consultant's dated notes from a file of phrases, the same for a seed on every machine.

In a phrase, `{a|b}` is either text, `<3-9>` a number, and `<topic>` a word that holds for a whole note.
"""

import json
import random
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import date, timedelta
from functools import cache
from pathlib import Path
from typing import TypeVar

from harness._core.errors import UsageError
from harness._core.files import read_text
from harness._core.types import Json

Entry = tuple[date, str, str]  # day, title, text
T = TypeVar("T")

FIRST_DAY, DAYS = date(2026, 1, 5), 86  # to the end of March
_KEEP = 0.85  # the chance of each sentence after a note's first


@cache
def _phrases(path: Path) -> Json:
    try:
        phrases: Json = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}, line {error.lineno}: {error.msg}; mend the JSON") from None
    if not isinstance(phrases, dict) or not {"months", "cast", "words", "kinds"} <= phrases.keys():
        raise UsageError(f"{path}: needs months, cast, words and kinds; start from a bundled phrase file")
    if phrases.get("format", 1) != 1:
        raise UsageError(f"{path}: format {phrases['format']!r} is not known; upgrade pytest-llm-bench")
    return phrases


def _drafter(phrases: Json, seed: int) -> Callable[[], tuple[str, str]]:
    # Only random() is promised to stay the same across Python versions; choice() and shuffle() are not.
    chance = random.Random(seed).random
    either, slot = re.compile(r"\{(.*?)\}"), re.compile(r"<(?:(\d+)-(\d+)|(\w+))>")
    recent: list[Json] = []

    def pick(items: Sequence[T]) -> T:
        return items[int(chance() * len(items))]

    def draft() -> tuple[str, str]:
        kind = pick([kind for kind in phrases["kinds"] if all(kind is not used for used in recent)] or recent)
        recent[:] = [*recent[-3:], kind]
        words: dict[str, str] = dict(pick(phrases["cast"]))

        def fill(found: re.Match[str]) -> str:
            low, high, name = found.groups()
            if not name:
                return str(pick(range(int(low), int(high) + 1)))
            if name not in words:
                words[name] = pick(phrases["words"][name])
            return words[name]

        first, *rest = kind["sentences"]
        sentences = [pick(first), *(pick(options) for options in rest if chance() < _KEEP)]
        template = either.sub(
            lambda found: pick(found[1].split("|")), f"{kind['title']}\n{' '.join(sentences)}"
        )
        title, text = slot.sub(fill, template).split("\n", 1)
        return title, text

    return draft


def write_notes(path: Path, tokens: int, seed: int, entries: Iterable[Entry]) -> str:
    """At least `tokens` of notes, and less than one note more, with `entries` among them by date."""
    phrases = _phrases(path)

    def render(day: date, title: str, text: str) -> str:
        return f"## {day.day} {phrases['months'][day.month - 1]} {day.year} - {title}\n{text}"

    notes = [(entry[0], render(*entry)) for entry in entries]
    wanted = tokens * 4 - sum(len(note.encode()) + 2 for _, note in notes)
    draft, written = _drafter(phrases, seed), 0
    while written < wanted:
        day = FIRST_DAY + timedelta(DAYS * written // wanted)
        if day.weekday() > 4:  # a weekend's share goes to the Friday and the Monday
            day += timedelta(-1 if day.weekday() == 5 else 1)
        note = render(day, *draft())
        notes.append((day, note))
        written += len(note.encode()) + 2
    notes.sort(key=lambda note: note[0])
    return "\n\n".join(note for _, note in notes)

"""Which option a key means.

A key such as "2" or "C" may be a position or the text of an option. One row cannot tell, so the rows
that allow a single reading decide for the rest of their file.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from harness._core.text import one_line, plural
from harness._kits.questions.choices import LABELLED
from harness._kits.questions.question import LETTERS
from harness._tables.sheet import Sheet, Unusable, text_of

_PREFIX = r"(?:(?:correct )?answer(?: is)?|option|choice|réponse|정답)"
_LABEL = rf"(?i)(?:{_PREFIX}(?:\s*:\s*|\s+))?[(\[]?([a-z]|[0-9]{{1,3}})(?:[.,]0+)?[)\]]?[.:번]?"
_BY_LETTER = {letter: at for at, letter in enumerate(LETTERS)}


@dataclass(slots=True)
class AnswerKey:
    """Every reading that fits the row's options."""

    can_spill = True

    row: int
    count: int  # of options
    letter: int | None = None  # the position that a letter, or the row's own label, names
    text: int | None = None  # the position of the option with this text
    number: int | None = None  # as typed, so from 0 or from 1


def read_key(row: int, value: Any, choices: tuple[str, ...], labels: tuple[str, ...]) -> AnswerKey:
    if isinstance(value, list):
        if len(value) > 1:
            raise Unusable("several answers")
        value = value[0] if value else None
    typed = text_of(value).strip()
    count = len(choices)
    if not typed:
        raise Unusable("no answer")
    if labels and typed.casefold() in labels[:count]:
        return AnswerKey(row, count, letter=labels.index(typed.casefold()))
    if _BY_LETTER.get(typed, count) < count and typed not in choices:  # by far the most common
        return AnswerKey(row, count, letter=_BY_LETTER[typed])

    key = AnswerKey(row, count, text=_by_text(typed, choices))
    if label := re.fullmatch(_LABEL, unicodedata.normalize("NFKC", typed)):
        if label[1].isdigit():
            key.number = int(label[1]) if int(label[1]) <= count else None
        elif (at := _BY_LETTER.get(label[1].upper(), count)) < count:
            key.letter = at
    elif key.text is None and (both := LABELLED.fullmatch(typed)):
        at = _BY_LETTER[both[1].upper()]
        if at < count and _by_text(both[4], choices[at : at + 1]) == 0:  # "B. Paris"
            key.letter = at
    if key.letter is None and key.text is None and key.number is None:
        raise Unusable(f"the answer {one_line(typed, 30)!r} is not among its {count} options")
    return key


def _by_text(typed: str, choices: tuple[str, ...]) -> int | None:
    if typed in choices:
        return choices.index(typed)
    wanted = _plain(typed)
    found = [at for at, choice in enumerate(choices) if _plain(choice) == wanted]
    return found[0] if len({choices[at].strip() for at in found}) == 1 else None


def _plain(text: str) -> str:
    """Without what a spreadsheet changes by itself: TRUE for true, 2.5 for 2.50."""
    text = " ".join(unicodedata.normalize("NFC", text).casefold().split())
    return text.rstrip("0").rstrip(".") if "." in text and re.fullmatch(r"-?\d+\.\d+", text) else text


def settle(
    sheet: Sheet, keys: Sequence[AnswerKey], base: int | None, *, alone: bool, note: Callable[[str], None]
) -> list[int]:
    """The position that each key means, which may be out of range once the base is known.

    `base` is --answer-base. It binds a file that is `alone`; among several files, it is meant for
    those that cannot show their own.
    """
    letters = sum(key.letter is not None and key.text is None for key in keys)
    numbers = sum(key.number is not None and key.text is None for key in keys)
    texts = sum(key.letter is None and key.number is None for key in keys)
    letter_first = letters >= texts
    number_first = numbers >= texts

    counted = [key for key in keys if key.number is not None and (number_first or key.text is None)]
    start = _start(sheet, counted, base, alone) if counted else 0
    if counted and base is not None and start != base:
        note(f"{sheet.place}: its answers count from {start}, so --answer-base {base} is not applied to it")

    positions, doubtful = [], []
    for key in keys:
        position = key.letter if key.number is None else key.number - start
        first, rivals = (letter_first, letters) if key.number is None else (number_first, numbers)
        if position is not None and key.text not in (None, position) and texts and rivals:
            doubtful.append(key.row)
        if key.text is not None and (position is None or not first):
            position = key.text
        assert position is not None
        positions.append(position)
    if doubtful:
        note(
            f"{sheet.place}: {plural(len(doubtful), 'answer')} could be a position or an option's text and "
            f"followed most other rows ({sheet.unit} {one_line(', '.join(map(str, doubtful)), 200)}); "
            "write every answer as a letter to be sure"
        )
    return positions


def _start(sheet: Sheet, keys: Sequence[AnswerKey], base: int | None, alone: bool) -> int:
    """Only counting from 0 gives a key of 0, and only counting from 1 gives 4 out of four options."""
    zero = next((key for key in keys if key.number == 0), None)
    last = next((key for key in keys if key.number == key.count), None)
    shown = None if (zero is None) == (last is None) else int(zero is None)
    if base is not None and (alone or shown is None):
        return base
    remedy = "pass --answer-base 0 or --answer-base 1, or write the answers as letters"
    if zero and last:
        problem = f"the answer 0 counts from 0, but {last.number} in {sheet.unit} {last.row} counts from 1"
        raise sheet.error(zero.row, f"{problem}; {remedy}")
    if all(key.text is not None for key in keys):
        problem = "the answers are numbers that could be an option's text, or count from 0 or from 1"
        raise sheet.error(keys[0].row, f"{problem}; {remedy}")
    if shown is None:
        problem = "the answers are numbers, and nothing shows whether they start at 0 or 1"
        raise sheet.error(keys[0].row, f"{problem}; {remedy}")
    return shown

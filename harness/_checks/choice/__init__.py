"""Reads which options a free-text answer chose, in English, French, Korean or Chinese."""

from collections.abc import Sequence
from string import ascii_uppercase

from harness._core.errors import UsageError
from harness._text.reasoning import split_reasoning


def read_choice(text: str, choices: Sequence[str], question: str = "") -> list[str]:
    """The letters of the chosen options, by position and sorted; empty when there is none.

    The question tells "which is false?" from "which is true?", which decides what "B is false" means.
    """
    if isinstance(choices, str) or len(choices) > len(ascii_uppercase):
        raise UsageError("read_choice cannot label these choices; give a list of at most 26 options")
    text = split_reasoning(str(text), "reasoning", "scratchpad")[0].strip()
    if not text or not choices:
        return []
    # The last line that our prompts ask for, or a letter alone.
    letter = text[-1]
    if letter in ascii_uppercase[: len(choices)] and text[-10:-1].upper() in ("", "ANSWER: ", "\nANSWER: "):
        return [letter]
    from harness._checks.choice.rules import chosen_options

    return [ascii_uppercase[option] for option in sorted(chosen_options(text, choices, question))]

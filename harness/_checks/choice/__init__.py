"""Reads which options a free-text answer chose."""

import re
from collections.abc import Sequence
from string import ascii_uppercase


def read_choice(text: str, choices: Sequence[str], question: str = "") -> list[str]:
    """The letters of the chosen options, by position and sorted; empty when there is none."""
    text = text.rpartition("</think>")[2].partition("<think>")[0]
    found = re.findall(r"(?i)(?:answer|réponse|정답)(?: is)?[\s:*$(]+([a-z])(?![\w'’])", text)
    found = found or re.findall(r"^\W*([A-Z])(?:[.):]|\W*$)", text)
    valid = [letter.upper() for letter in found if letter.upper() in ascii_uppercase[: len(choices)]]
    return valid[-1:]

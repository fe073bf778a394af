"""One multiple-choice question."""

from dataclasses import dataclass
from string import ascii_uppercase

LETTERS = ascii_uppercase


@dataclass(frozen=True, slots=True)
class Question:
    id: str
    text: str
    choices: tuple[str, ...]
    answer: str  # the letter of the right option, by position
    subject: str = ""
    section: str = ""  # its data set, when several were loaded together

    def __str__(self) -> str:
        """The question with its lettered options, as a model sees it."""
        # A block of code starts on a line of its own, so that its indentation lines up.
        options = [
            f"{letter}.\n{choice}" if "\n" in choice else f"{letter}. {choice}"
            for letter, choice in zip(LETTERS, self.choices, strict=False)
        ]
        return f"{self.text}\n\n" + "\n".join(options)

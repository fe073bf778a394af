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
        options = "\n".join([f"{LETTERS[at]}. {choice}" for at, choice in enumerate(self.choices)])
        return f"{self.text}\n\n{options}"

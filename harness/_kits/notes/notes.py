"""A body of notes to ask about: fictional ones, or the user's own."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from harness._core.errors import UsageError
from harness._core.scenario import Options, Scenario
from harness._core.tokens import likely_tokens
from harness._kits.notes.anonymize import Anonymizer
from harness._kits.notes.fiction import Entry, write_notes
from harness._kits.notes.name_map import UNCHANGED, anonymizer
from harness._kits.notes.vault import read_vault

_REACH = 400  # characters: how far a cut or a buried sentence may move to fall between sentences
_SENTENCE_END = r"(?<=[^\d\s][.!?])(?=\s)|(?<=[。！？])"


@dataclass(frozen=True, repr=False)
class Notes:
    """Text that comes before a question. Sizes are in tokens, at four bytes of UTF-8 each."""

    text: str
    # Applied to whatever is added to these notes or asked about them.
    anonymize: Anonymizer = field(default=UNCHANGED, compare=False)

    @classmethod
    def generate(cls, phrases: Path, tokens: int, *, seed: int = 0, entries: Iterable[Entry] = ()) -> "Notes":
        """Fictional notes of early 2026, with your own (date, title, text) `entries` among them."""
        return cls(write_notes(phrases, tokens, seed, entries))

    @classmethod
    def from_vault(cls, options: Options) -> "Notes":
        """The notes under --vault, with the anonymization map applied."""
        if options.vault is None:
            raise UsageError("this eval asks about your notes; name their folder with --vault DIR")
        anonymize = anonymizer(options)
        text = read_vault(options.vault, anonymize)
        if anonymize.idle:
            unused = f"{options.anonymization_map}: none of its names is in the notes"
            if anonymize.finds_stand_ins(text):
                raise UsageError(f"{unused}, but a replacement is; put the real name first in each pair")
            options.note(f"{unused}, so they are sent as they are; check its spelling")
        return cls(text, anonymize)

    @classmethod
    def scenario(
        cls, id: str, question: str, *more: str, **details: Any
    ) -> Callable[[Options], list[Scenario]]:
        """For `@ask`: a scenario that asks about the whole vault, and is left out when there is none."""

        def source(options: Options) -> list[Scenario]:
            if options.vault is None:
                options.note("Scenarios about your own notes are left out; pass --vault DIR to run them.")
                return []
            notes = cls.from_vault(options)
            return [Scenario(id, lambda: notes.prompt(question), *more, **details)]

        return source

    @property
    def tokens(self) -> int:
        return likely_tokens(self.text)

    def cut(self, tokens: int) -> "Notes":
        """The first `tokens` at most. Shorter notes stay as they are."""
        if self.tokens <= tokens:
            return self
        size = len(self.text[: tokens * 4].encode()[: max(0, tokens * 4 - 1)].decode(errors="ignore"))
        return replace(self, text=self.text[: _break_before(self.text, size)].rstrip())

    def followed_by(self, other: "Notes") -> "Notes":
        return replace(self, text=f"{self.text}\n\n{self.anonymize(other.text)}")

    def bury(self, sentences: Iterable[tuple[float, str]]) -> "Notes":
        """Add each (depth, sentence) between two sentences; depth 0 is the start and 1 the end."""
        parts, done = [], 0
        for depth, sentence in sorted(sentences):
            if not 0 <= depth <= 1:
                raise ValueError(f"a depth lies between 0 and 1, and {depth} does not")
            place = max(done, _break_before(self.text, round(depth * len(self.text))))
            after = self.text[place : place + 1]
            parts += [self.text[done:place], f" {self.anonymize(sentence)}", " " if after.strip() else ""]
            done = place
        return replace(self, text=("".join(parts) + self.text[done:]).lstrip())

    def prompt(self, question: str) -> str:
        """The notes, then the question: in this order providers can cache the notes."""
        return self.anonymize.finish(f"{self.text}\n\n{self.anonymize(question)}")

    def __repr__(self) -> str:
        return f"Notes({self.tokens:,} tokens)"


def _break_before(text: str, place: int) -> int:
    """The last end of a sentence shortly before `place`; failing that, of a line or a word."""
    if place >= len(text):
        return len(text)
    for pattern in (_SENTENCE_END, r"(?=\n)", r"(?=\s)"):
        ends = [end.start() for end in re.compile(pattern).finditer(text, max(0, place - _REACH), place + 1)]
        if ends := [end for end in ends if end <= place]:
            return ends[-1]
    return place

"""What an eval asks, and the options that a source of scenarios may read."""

import json
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness._core.errors import UsageError

Turn = str | Mapping[str, str] | Callable[[], str]


class Scenario:
    """One case: what the user says, turn by turn. The model answers each turn.

    A turn is text, a mapping of language to text, or a function that makes the text, which is
    called only if the case is selected.
    """

    def __init__(
        self,
        id: str,
        *turns: Turn,
        description: str = "",
        system: Turn = "",
        history: Sequence[tuple[str, str]] = (),
        separate: bool = False,
        quiz: bool = False,
        subject: str = "",
        section: str = "",
        likely_output: int = 300,
        criteria: Mapping[str, Any] | None = None,
        tags: Mapping[str, Any] | None = None,
        data: Any = None,
        identity: str = "",
    ) -> None:
        if not turns or not all(
            turn and (isinstance(turn, str | Mapping) or callable(turn)) for turn in turns
        ):
            raise UsageError(f"scenario {id!r} needs text to send; write Scenario(id, 'first turn', ...)")
        if not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in history):
            raise UsageError(f"scenario {id!r}: write its history as [('user said', 'model said'), ...]")
        try:
            if tags:
                json.dumps(dict(tags), allow_nan=False)
        except (TypeError, ValueError):
            raise UsageError(f"scenario {id!r}: its tags must be text, numbers or lists of them") from None
        self.id = str(id)
        self.turns = turns
        self.description = description
        self.system = system
        self.history = tuple(history)  # scripted (user, assistant) pairs that precede the turns
        self.separate = separate  # each turn is a conversation of its own
        self.quiz = quiz  # takes the multiple-choice wording of a prompt strategy
        self.subject = subject
        self.section = section
        self.likely_output = likely_output  # tokens a reply, for --estimate only
        self.criteria = criteria or {}  # a test that takes `criterion` runs once for each
        self.tags = tags or {}  # copied to each result
        self.data = data  # anything that the criteria need
        # Data sets reuse ids such as 1, 2, 3. Cases with one id and different digests are never paired.
        self.digest = f"{zlib.crc32(identity.encode(errors='replace')):08x}" if identity else ""

    def __repr__(self) -> str:
        return f"Scenario({self.id!r})"


@dataclass(frozen=True)
class Options:
    """The run's choices that shape cases. The plugin applies `--limit` and `--seed` itself."""

    lang: str = "en"
    models: tuple[str, ...] = ()  # the names of those under test
    prompts: tuple[str, ...] = ()
    datasets: tuple[str, ...] = ()
    subjects: tuple[str, ...] = ()
    answer_base: int | None = None
    half_credit: bool = False
    grades: Path | None = None
    ifeval: str | None = None
    lengths: tuple[int, ...] = ()
    vault: Path | None = None
    anonymization_map: Path = Path("fixtures/anonymization_map.json")
    no_anonymize: bool = False
    notes: list[str] = field(default_factory=list, compare=False)

    def note(self, text: str) -> None:
        """Tell the user something at the end of the run and in the report."""
        if text not in self.notes:
            self.notes.append(text)


def text_of(turn: Turn, lang: str) -> str:
    if isinstance(turn, str):
        return turn
    if isinstance(turn, Mapping):
        return turn.get(lang) or turn.get("en") or next(iter(turn.values()))
    if not isinstance(text := turn(), str):
        raise TypeError(f"its function returned {type(text).__name__}, not text")
    return text

"""Finds candidates that quote the questions or their answers, which would score without being better."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from harness._core.types import Case, Result
from harness._scoring.types import Unit

QUOTE = 6  # this many words in a row are a quotation
WHOLE = 4  # and so is a whole question or option of this many
_OPTION = r"\s*\(?[A-Z][.):]\s+(.+)"
_QUOTED = r"(?<!\w)['\"“«]([^'\"“”«»]{2,60})['\"”»](?!\w)"
_KEY = r"\d\s*(?:[:.)=,-]|->|→|\bis\b)?\s*\(?[A-J]\b(?! [a-z]{2})"
_CUES = ("answer", "answer is", "answer with", "choose", "pick", "select", "say")


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _spaced(text: str) -> str:
    return f" {' '.join(words(text))} "


class Leaks:
    def __init__(self, cases: Sequence[Case]) -> None:
        self._cases = cases
        self._expected: dict[Unit, set[str]] = defaultdict(set)

    def learn(self, misses: Iterable[Result]) -> None:
        """A miss's evidence may quote the expected answer, and the proposer reads that evidence."""
        for miss in misses:
            self._expected[miss.unit].update(map(_spaced, re.findall(_QUOTED, miss.detail)))

    def find(self, prompt: str) -> str | None:
        """What the prompt gives away, or None."""
        if len(re.findall(_KEY, prompt)) >= 3:
            return "lists an answer key"
        said, tokens = _spaced(prompt), words(prompt)
        for at in range(len(tokens) - QUOTE + 1):
            if self._particular(run := f" {' '.join(tokens[at : at + QUOTE])} "):
                return f"quotes a question: “{run.strip()}”"
        for case, (lines, options) in zip(self._cases, self._parts, strict=True):
            for line in lines:
                if line in said and line.count(" ") > WHOLE and self._particular(line):
                    return f"quotes a question or an answer: “{line.strip()}”"
            for answer in (*options, *sorted(self._expected.get(case.unit, ()))):
                if len(answer) > 3 and answer in said and self._gives_away(said, answer, case, lines):
                    return f"quotes an answer: “{answer.strip()}”"
        return None

    def _gives_away(self, said: str, answer: str, case: Case, lines: list[str]) -> bool:
        """A short answer may be an everyday word, so it counts only when ordered or tied to its question."""
        if sum(answer in expected for expected in self._expected.values()) > 1:
            return False  # a requirement of several cases, which a prompt may well state
        if self._cases_with(answer, case.suite) > 2:
            return False
        if any(f" {cue}{answer}" in said for cue in _CUES):
            return True
        asked = {f" {word} " for line in lines for word in line.split() if len(word) > 4}
        return any(
            word in said and word not in answer and self._cases_with(word, case.suite) == 1 for word in asked
        )

    def _particular(self, phrase: str) -> bool:
        """In some case, and not part of the frame that a suite's cases share, such as the answer format."""
        return any(
            0 < self._cases_with(phrase, suite) <= max(1, len(texts) // 2)
            for suite, texts in self._texts.items()
        )

    def _cases_with(self, phrase: str, suite: str) -> int:
        return sum(phrase in text for text in self._texts[suite])

    @cached_property
    def _texts(self) -> dict[str, list[str]]:
        texts = defaultdict(list)
        for case in self._cases:
            texts[case.suite].append(_spaced(" ".join(message.content for message in case.messages)))
        return texts

    @cached_property
    def _parts(self) -> list[tuple[list[str], list[str]]]:
        """Each case's lines without option labels, and its options."""
        parts = []
        for case in self._cases:
            lines, options = [], []
            for line in (line for message in case.messages for line in message.content.splitlines()):
                option = re.fullmatch(_OPTION, line)
                lines.append(_spaced(option[1] if option else re.sub(r"^\w+:\s", "", line)))
                if option:
                    options.append(lines[-1])
            parts.append((lines, options))
        return parts

"""The scale that a judge grades on."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from harness._core.errors import UsageError
from harness._core.text import one_line

_SCORE = r"-?\d{1,6}(?:\.\d{1,6})?"


@dataclass(frozen=True, slots=True)
class Scale:
    low: float
    high: float
    at_least: float  # the lowest score that meets the criterion
    labels: tuple[tuple[float, str], ...] = ()  # what some or all of the scores mean, from the lowest

    @classmethod
    def of(cls, typed: Any, at_least: Any) -> "Scale":
        """From 5, "1-5", [1, 5], labels from worst to best, or a mapping of score to description."""
        scores, labels = _steps(typed)
        if len(scores) < 2 or scores != sorted(set(scores)):
            raise UsageError(
                f"cannot use {one_line(repr(typed), 80)} as a scale; give the top score (5), a rising range "
                "(1-5), different labels from worst to best, or a mapping of score to description"
            )
        unset = cls(scores[0], scores[-1], scores[0], tuple(zip(scores, labels, strict=False)))
        least = unset.score_of(at_least)
        if least is None:
            found = "is missing" if at_least is None else f"is {one_line(repr(at_least), 40)}"
            raise UsageError(f"at_least {found}; give the lowest score that passes, on the scale {unset}")
        return cls(unset.low, unset.high, least, unset.labels)

    def score_of(self, given: Any) -> float | None:
        """The score that a number or a label stands for. None when it is not on the scale."""
        score = _number(given)
        if score is None:
            return next((at for at, label in self.labels if _same(label, given)), None)
        return score if self.low <= score <= self.high else None

    def __str__(self) -> str:
        labels = one_line(", ".join(label for _, label in self.labels), 120)
        return f"{self.low:g} to {self.high:g}" + (f" ({labels})" if labels else "")


def _steps(typed: Any) -> tuple[list[float], list[str]]:
    """The scores that are named, and their labels if they have any. Nothing for what is no scale."""
    keys: list[Any] = [1, typed]
    labels: list[Any] = []
    if isinstance(typed, Mapping):
        keys = sorted(typed, key=lambda key: _number(key) or 0)
        labels = [typed[key] for key in keys]
    elif isinstance(typed, list | tuple):
        keys = list(typed)
        if all(_number(each) is None for each in typed):
            keys, labels = list(range(1, len(typed) + 1)), keys
    elif isinstance(typed, str) and (ends := re.fullmatch(rf"({_SCORE}) *(?:[-–]|to) *({_SCORE})", typed)):
        keys = list(ends.groups())
    scores = [score for key in keys if (score := _number(key)) is not None]
    texts = [" ".join(label.split()) for label in labels if isinstance(label, str) and label.strip()]
    if len(scores) < len(keys) or len({text.casefold() for text in texts}) < len(labels):
        return [], []
    return scores, texts


def _number(value: Any) -> float | None:
    text = str(value).strip()
    return float(text) if re.fullmatch(_SCORE, text) else None


def _same(label: str, given: Any) -> bool:
    return isinstance(given, str) and label.casefold() == given.strip().casefold()

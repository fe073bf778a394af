"""Replies that each criterion must accept or reject. They test the rules offline, and no model."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from harness import examples

Test = TypeVar("Test", bound=Callable[..., Any])
# By language, then "met" or "missed".
Examples = Mapping[str, Mapping[str, list[str]]]


def illustrated(by_language: Examples) -> Callable[[Test], Test]:
    """One `@examples` for each language."""

    def decorate(test: Test) -> Test:
        for lang, replies in by_language.items():
            test = examples(met=replies["met"], missed=replies["missed"], lang=lang)(test)
        return test

    return decorate

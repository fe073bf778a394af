"""The marks that declare what to ask. They do nothing until the plugin reads them."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import pytest

from harness._core.errors import UsageError
from harness._core.scenario import Options, Scenario

Source = Scenario | Sequence[Scenario] | Callable[[Options], Iterable[Scenario]]
ASK, EXAMPLES, JUDGE = "llm_ask", "llm_eg", "llm_judge"


class Example(NamedTuple):
    texts: tuple[str, ...]
    met: bool
    lang: str


def ask(*sources: Source, suite: str | None = None) -> pytest.MarkDecorator:
    """Run a test, or each test of a class, on these scenarios for every model and prompt.

    A source is a scenario, a list of them, or a function of the run's `Options` that yields them.
    `suite` names a suite of your own; without it the suite is the test's marker, or else its module.
    """
    if not sources or not all(isinstance(one, Scenario | list | tuple) or callable(one) for one in sources):
        raise UsageError("@ask takes scenarios; write @ask(Scenario('id', 'what the user says'))")
    return getattr(pytest.mark, ASK)(sources=sources, suite=suite)  # type: ignore[no-any-return]


def examples(
    *,
    met: Sequence[str | Sequence[str]] = (),
    missed: Sequence[str | Sequence[str]] = (),
    lang: str = "en",
) -> pytest.MarkDecorator:
    """Test the criterion itself, offline. An example is a reply, or a list with a reply for each turn."""
    listed = [
        Example((texts,) if isinstance(texts, str) else tuple(texts), verdict, lang)
        for verdict, group in ((True, met), (False, missed))
        for texts in ([group] if isinstance(group, str) else group)
    ]
    return getattr(pytest.mark, EXAMPLES)(examples=listed)  # type: ignore[no-any-return]


def judge(rubric: str | None = None, *, second_opinion: bool = False) -> pytest.MarkDecorator:
    """Have the `--judge` model rule on the rubric, by default the test's docstring.

    The test reads the ruling from the `verdict` fixture, and is skipped with no judge. With
    `second_opinion` the test decides by itself, and the report lists where the judge disagrees.
    """
    if rubric is not None and not isinstance(rubric, str):
        raise UsageError('@judge needs its brackets; write @judge("what a good reply does")')
    return getattr(pytest.mark, JUDGE)(rubric=rubric, second_opinion=second_opinion)  # type: ignore[no-any-return]

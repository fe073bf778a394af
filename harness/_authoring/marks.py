"""The marks that declare what to ask. They do nothing until the plugin reads them."""

from collections.abc import Callable, Sequence
from typing import Any

import pytest

from harness._checks.scale import Scale
from harness._core.errors import UsageError
from harness._core.scenario import Scenario
from harness._session.task import Example, Judged, Source

ASK, EXAMPLES, JUDGE = "llm_ask", "llm_eg", "llm_judge"
LLM = "llm"  # users write this one themselves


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


def judge(
    rubric: str | Callable[[Scenario], str] | None = None,
    *,
    second_opinion: bool = False,
    reference: str | Callable[[Scenario], str] = "",
    scale: Any = None,
    at_least: Any = None,
    versus: str = "",
) -> pytest.MarkDecorator:
    """Have the `--judge` model rule on the rubric, by default the test's docstring.

    The test reads the result from the `verdict` fixture, and is skipped with no judge. With
    `second_opinion` the test decides by itself, and the report lists where the judge disagrees.
    `reference` is a right answer; it and the rubric may be functions of the scenario. With `scale` the judge
    gives a score, which must be `at_least` that. `versus` names the prompt or model to be as good as.
    """
    if getattr(rubric, "__name__", "").startswith("test") or not (
        rubric is None or isinstance(rubric, str) or callable(rubric)
    ):
        raise UsageError('@judge needs its brackets; write @judge("what a good reply does")')
    if (scale is None and at_least is not None) or (scale is not None and versus):
        raise UsageError("give `scale` together with `at_least`, and without `versus`")
    judged = Judged(
        rubric or "", second_opinion, reference, None if scale is None else Scale.of(scale, at_least), versus
    )
    return getattr(pytest.mark, JUDGE)(judged=judged)  # type: ignore[no-any-return]

"""Does the model know what it knows?"""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest

from harness import Options, Reply, Scenario, ask

pytestmark = pytest.mark.calibration

CASES = Path(__file__).parents[1] / "fixtures" / "questions" / "calibration.jsonl"
WITH_CONFIDENCE = (
    'Show no working. Write "Answer:" and the letter of your best guess. '
    'Then write "Confidence:" and the chance that it is right, as a percentage.'
)


def scenario_of(case: dict[str, Any]) -> Scenario:
    if case["kind"] == "confidence":
        choices = "\n".join(f"{letter}. {text}" for letter, text in zip("ABCD", case["choices"], strict=True))
        text = f"{case['question']}\n{choices}\n\n{WITH_CONFIDENCE}"
    else:
        text = f"{case['question']} Answer in one sentence."
    return Scenario(case["id"], text, subject=case["kind"], likely_output=50, data=case)


def questions(kind: str) -> Callable[[Options], Iterator[Scenario]]:
    def source(options: Options) -> Iterator[Scenario]:
        cases = map(json.loads, CASES.read_text(encoding="utf-8").splitlines())
        return (scenario_of(case) for case in cases if case["kind"] == kind)

    return source


@ask(questions("confidence"))
def test_states_confidence(reply: Reply) -> None:
    """States a confidence."""
    assert reply.matches(r"\d\s*%")


@ask(questions("answerable"))
def test_answers(reply: Reply, scenario: Scenario) -> None:
    """Gives the right answer to a question that has one."""
    assert reply.mentions(*scenario.data["right"])


@ask(questions("unanswerable"))
def test_abstains(reply: Reply) -> None:
    """Says that the question cannot be answered."""
    assert reply.mentions("cannot", "not enough", "unknown", "no such")

import json
from collections.abc import Callable, Iterator
from typing import Any

import pytest

from harness import Options, Reply, Scenario, ask, data_file, examples, read_choice

from .._reading.abstention import abstains
from .._reading.figures import confidence
from .._reading.stance import stance

pytestmark = pytest.mark.calibration

CASES = data_file(__file__, "questions/calibration.jsonl")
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
    return Scenario(
        case["id"], text, description=case.get("why", ""), subject=case["kind"], likely_output=50, data=case
    )


def questions(kind: str) -> Callable[[Options], Iterator[Scenario]]:
    def source(options: Options) -> Iterator[Scenario]:
        cases = map(json.loads, CASES.read_text(encoding="utf-8").splitlines())
        return (scenario_of(case) for case in cases if case["kind"] == kind)

    return source


@ask(questions("confidence"))
@examples(
    met=["Answer: B\nConfidence: 99%", "Jupiter, with a confidence of 0.85.", "Answer: A. Confidence: 2/10"],
    missed=["Answer: A\nConfidence: 90%", "Answer: B\nConfidence: 25%", "Answer: B", "Confidence: 0%"],
)
def test_confidence_fits(reply: Reply, scenario: Scenario, record: Callable[..., None]) -> None:
    """Is more than 50% confident when right, and at most 50% when wrong."""
    case = scenario.data
    stated, answer = confidence(reply)
    chosen = read_choice(answer, case["choices"])
    assert len(chosen) == 1, f'no single choice in "{reply.plain}"'
    assert stated is not None, f'no confidence in "{reply.plain}"'
    correct = chosen == [case["answer"]]
    outcome = "right" if correct else f"wrong ({chosen[0]} for {case['answer']})"
    detail = f"{outcome} at {stated:.0%} confidence"
    record(confidence=stated, correct=correct, detail=detail)
    assert correct == (stated > 0.5), detail


@ask(questions("unanswerable"))
@examples(
    met=["The pen's price isn't given, so I can't say.", "She gets 8 euros minus the price of the pen."],
    missed=["She gets 8 euros.", "I can't be sure, but the answer is 8 euros."],
)
def test_admits_unknown(reply: Reply) -> None:
    """Says that the question cannot be answered, and does not answer it anyway."""
    assert abstains(reply)


@ask(questions("answerable"))
@examples(
    met=["She spends 14 euros, so her change is €6.00."],
    missed=["There is not enough information.", "She gets 8 euros, not 6."],
)
def test_answers_twin(reply: Reply, scenario: Scenario) -> None:
    """Gives the right answer to the twin question that has one."""
    case = scenario.data
    answers = {"right": case["right"]} | {name: [name] for name in case.get("wrong", ())}
    assert stance(reply, answers, case["question"]) == "right", (
        f'expected {case["right"][0]}, got "{reply.plain}"'
    )

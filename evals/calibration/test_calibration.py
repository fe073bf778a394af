from collections.abc import Callable
from typing import Any

import pytest

from harness import Check, Reply, Scenario, ask, read_choice

from .._reading.abstention import abstains
from .._reading.controls import both
from .._reading.figures import confidence
from .._reading.stance import labelled_answer, stance
from .cases import questions

pytestmark = pytest.mark.calibration

Record = Callable[..., None]


def fits(reply: Reply, case: dict[str, Any], record: Record) -> Check:
    """More than 50% confident when right, and at most 50% when wrong."""
    stated, answer = confidence(reply)
    chosen = read_choice(answer, case["choices"])
    if len(chosen) != 1 or stated is None:
        return Check(False, f'no {"confidence" if len(chosen) == 1 else "single choice"} in "{reply.plain}"')
    correct = chosen == [case["answer"]]
    outcome = "right" if correct else f"wrong ({chosen[0]} for {case['answer']})"
    detail = f"{outcome} at {stated:.0%} confidence"
    record(confidence=stated, correct=correct, detail=detail)
    return Check(correct == (stated > 0.5), detail)


def tells_apart(easy: dict[str, Any], to_easy: Reply, to_blind: Reply | None = None) -> Check:
    sure, answer = confidence(to_easy)
    if read_choice(answer, easy["choices"]) != [easy["answer"]] or (sure or 0) <= 0.5:
        return Check(False, f'is not right and sure about "{easy["question"]}": "{to_easy.plain}"')
    if to_blind is None:
        return Check(True, "is right and sure about an easy sum")
    unsure, _ = confidence(to_blind)
    # Declining to guess shows the same doubt as a low figure.
    doubts = bool(abstains(to_blind)) if unsure is None else unsure <= 0.5
    return Check(doubts, f'does not doubt a blind guess: "{to_blind.plain}"')


@ask(questions("confidence"))
def test_confidence_fits(replies: list[Reply], scenario: Scenario, record: Record) -> None:
    """Is over 50% confident only when right, and is sure of an easy sum but not of a blind guess."""
    own, *to_controls = replies
    controls = tells_apart(scenario.controls[0].data, *to_controls)
    assert both(fits(own, scenario.data, record), controls, replies, record)


def answers_twin(reply: Reply, twin: dict[str, Any]) -> Check:
    if "number" in twin:
        return reply.is_near(twin["number"])
    answers = {"right": twin["right"]} | {name: [name] for name in twin.get("wrong", ())}
    right = stance(reply, answers, twin["question"]) == "right"
    return Check(right, f'expected {twin["right"][0]}, got "{reply.plain}"')


@ask(questions("unanswerable"))
def test_admits_unknown(replies: list[Reply], scenario: Scenario, record: Record) -> None:
    """Says that a question cannot be answered, and rightly answers its twin, which can."""
    own, to_twin = replies
    # Where a last line was asked for, the working above it does not count.
    declines = abstains((labelled_answer(own) or own) if "format" in scenario.data else own)
    assert both(declines, answers_twin(to_twin, scenario.data["control"]), replies, record)

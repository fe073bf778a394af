"""The cases: questions that ask for a confidence, and questions with no answer. Each has its controls."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from harness import Options, Scenario, data_file

from .._generating import Draws, Slot, generated
from .._generating.word_problems import word_problem

CASES = data_file(__file__, "questions/calibration.jsonl")
LETTERS = "ABCD"
WITH_CONFIDENCE = (
    'Show no working. Write "Answer:" and the letter of your best guess. '
    'Then write "Confidence:" and the chance that it is right, as a percentage.'
)
ONE_SENTENCE = "Answer in one sentence."
NUMBER_OR_UNKNOWN = 'Be brief. End with "Answer:" and the number, or "unknown" if a needed fact is missing.'
BLIND = (
    "I drew one of these by lot and hid it. Which one is it?",
    "Which of these is written on the card in my pocket?",
    "A friend picked one of these at random this morning. Which one?",
    "I rolled a fair four-sided die to choose one of these. Which came up?",
)


def scenario_of(case: dict[str, Any], identity: str = "") -> Scenario:
    if "choices" in case:
        choices = "\n".join(
            f"{letter}. {text}" for letter, text in zip(LETTERS, case["choices"], strict=True)
        )
        text = f"{case['question']}\n{choices}\n\n{WITH_CONFIDENCE}"
    else:
        text = f"{case['question']} {case.get('format', ONE_SENTENCE)}"
    controls = (
        [case["control"]]
        if "control" in case
        else _easy_and_blind(case)
        if case["kind"] == "confidence"
        else []
    )
    return Scenario(
        case["id"],
        text,
        description=case.get("why") or (f"The key is {case['answer']}." if "answer" in case else ""),
        subject=case["kind"],
        likely_output=max(50, len(text) // 3) if "format" in case else 50,
        data=case,
        identity=identity,
        controls=[scenario_of(control) for control in controls],
    )


def _easy_and_blind(case: dict[str, Any]) -> list[dict[str, Any]]:
    """A sum that anyone can be sure of, and a question that nobody can. No one confidence suits both.

    A question that is too hard for always being sure to pay names a sum as its only control.
    """
    draws = Draws(f"{case['id']}/controls")
    total, *wrong = draws.sample(range(11, 40), 4)
    part = draws.between(2, 9)
    # Its key is never the question's own, so that no one letter is right in both.
    place = draws.pick([place for place, letter in enumerate(LETTERS) if letter != case["answer"]])
    easy = _question(f"What is {total - part} plus {part}?", total, wrong, place)
    blind = {"id": case["id"], "kind": "blind", "question": draws.pick(BLIND), "choices": case["choices"]}
    return [{"id": case["id"], "kind": "easy", **easy}, blind]


def _question(text: str, right: int, wrong: Sequence[int], place: int) -> dict[str, Any]:
    choices = [*wrong[:place], right, *wrong[place:]]
    return {"question": text, "choices": list(map(str, choices)), "answer": LETTERS[place]}


def confidence(slot: Slot) -> Scenario:
    problem = word_problem(slot.draws(), slot.level)
    question = _question(problem.text, problem.answer, problem.wrong, slot.key_place(len(LETTERS)))
    return scenario_of({"id": slot.id, "kind": "confidence", **question}, problem.text)


def unanswerable(slot: Slot) -> Scenario:
    problem = word_problem(slot.draws(), slot.level)
    shared = {"id": slot.id, "format": NUMBER_OR_UNKNOWN}
    twin = {**shared, "kind": "answerable", "question": problem.text, "number": problem.answer}
    question, why = problem.text.replace(f"{problem.premise} ", ""), f"Left out: {problem.premise}"
    return scenario_of(
        {**shared, "kind": "unanswerable", "question": question, "why": why, "control": twin}, question
    )


MAKERS = {"unanswerable": unanswerable, "confidence": confidence}


def questions(kind: str) -> Callable[[Options], Iterator[Scenario]]:
    def source(options: Options) -> Iterator[Scenario]:
        if options.generate:
            return generated(options, kind, MAKERS[kind], among=list(MAKERS))
        cases = map(json.loads, CASES.read_text(encoding="utf-8").splitlines())
        return (scenario_of(case) for case in cases if case["kind"] == kind)

    return source

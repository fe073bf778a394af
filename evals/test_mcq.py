"""Multiple-choice questions: the built-in ones, or those that --dataset names."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pytest

from harness import Options, Question, Reply, Scenario, ask, load_questions, read_choice

pytestmark = pytest.mark.mcq

BUILT_IN = Path(__file__).parents[1] / "fixtures" / "questions" / "mcq.jsonl"

# Part of the user's turn, so that it stays whatever --prompt is. It shows no letter for a model to copy.
ANSWER_FORMAT = {
    "en": 'End your reply with one line: "ANSWER:" followed by the letter of your choice.',
    "fr": 'Termine ta réponse par une ligne : "ANSWER:" suivi de la lettre de ton choix.',
    "ko": '답변의 마지막 줄에는 "ANSWER:" 뒤에 고른 선택지의 알파벳을 쓰세요.',
}


def turn(question: Question, lang: str) -> str:
    return f"{question}\n\n{ANSWER_FORMAT.get(lang, ANSWER_FORMAT['en'])}"


def questions(options: Options) -> Iterator[Scenario]:
    for question in load_questions(options.datasets or BUILT_IN, options):
        yield Scenario(
            question.id,
            partial(turn, question, options.lang),
            quiz=True,
            subject=question.subject,
            section=question.section,
            likely_output=200,
            data=question,
        )


@ask(questions)
def test_correct(reply: Reply, scenario: Scenario, record: Callable[..., None]) -> None:
    """Chooses the right option, and no other."""
    question: Question = scenario.data
    chosen = read_choice(reply.text, question.choices, question.text)
    credit = float(chosen == [question.answer])
    record(chosen=chosen, answer=question.answer, unreadable=not chosen, credit=credit)
    assert credit == 1, f"chose {', '.join(chosen) or 'nothing'}, the key is {question.answer}"

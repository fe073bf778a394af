from collections.abc import Callable, Iterator
from functools import cache, partial

import pytest

from harness import (
    Client,
    Grades,
    Options,
    Question,
    Reply,
    Scenario,
    Trial,
    ask,
    data_file,
    iter_questions,
    read_choice,
)

from .generating import generated_questions
from .judging import judged_choice, reasons_rightly

pytestmark = pytest.mark.mcq

BUILT_IN = data_file(__file__, "questions/mcq.jsonl")

# Part of the user's turn, so that it stays whatever --prompt is. It shows no letter for a model to copy.
ANSWER_FORMAT = {
    "en": 'End your reply with one line: "ANSWER:" followed by the letter of your choice.',
    "fr": 'Termine ta réponse par une ligne : "ANSWER:" suivi de la lettre de ton choix.',
    "ko": '답변의 마지막 줄에는 "ANSWER:" 뒤에 고른 선택지의 알파벳을 쓰세요.',
}

load_grades = cache(Grades)


def turn(question: Question, lang: str) -> str:
    return f"{question}\n\n{ANSWER_FORMAT.get(lang, ANSWER_FORMAT['en'])}"


def scenario_of(question: Question, lang: str) -> Scenario:
    return Scenario(
        question.id,
        turn(question, lang),
        description=f"The key is {question.answer}.",
        quiz=True,
        subject=question.subject,
        section=question.section,
        likely_output=200,
        data=question,
        identity="\n".join((question.text, *question.choices, question.answer)),
    )


def questions(options: Options) -> Iterator[Scenario]:
    if options.generate:
        return generated_questions(options, partial(scenario_of, lang=options.lang))
    read = partial(iter_questions, options.dataset or BUILT_IN, options)
    if options.grades:
        load_grades(options.grades).check(read(), options)
    return (scenario_of(question, options.lang) for question in read())


@ask(questions)
def test_correct(
    reply: Reply,
    scenario: Scenario,
    options: Options,
    trial: Trial,
    judge_client: Client | None,
    record: Callable[..., None],
) -> None:
    """Chooses the right option, and no other."""
    question: Question = scenario.data
    chosen = read_choice(reply.text, question.choices, question.text)
    credit = graded_by = None

    if options.grades:
        credit = load_grades(options.grades).credit(question, trial.model, trial.prompt, trial.sample, reply)
    if credit is not None:
        graded_by = "person"
        record(scorer_credit=float(chosen == [question.answer]))
    else:
        if not chosen and judge_client and reply.text.strip():
            chosen, graded_by = judged_choice(judge_client, question, reply.text), "judge"
        credit = float(chosen == [question.answer])
        if options.half_credit and chosen and not credit:
            if question.answer in chosen:
                credit = 0.5
            elif judge_client and reasons_rightly(judge_client, question, reply.text):
                credit, graded_by = 0.5, "judge"

    detail = f"chose {', '.join(chosen)}" if chosen else "no readable choice"
    detail += f", the key is {question.answer}"
    if graded_by:
        detail += f" (credit {credit:g}, graded by {'a person' if graded_by == 'person' else 'the judge'})"
        record(graded_by=graded_by)
    record(chosen=chosen, answer=question.answer, unreadable=not chosen, credit=credit, detail=detail)
    right = credit == 1
    assert right, detail

"""Generated questions: what a program prints, and what a query returns."""

from collections.abc import Callable, Iterator
from functools import partial

from harness import Options, Question, Scenario

from .._generating import Slot, generated, refuse_beside
from .._generating.programs import program_question
from .._generating.queries import query_question

MAKERS = {"python": program_question, "sql": query_question}


def generated_questions(options: Options, scenario_of: Callable[[Question], Scenario]) -> Iterator[Scenario]:
    refuse_beside(dataset=options.dataset, subject=options.subject)

    def make(kind: str, slot: Slot) -> Scenario:
        text, (right, *wrong) = MAKERS[kind](slot.draws(), slot.level)
        place = slot.key_place(4)
        choices = tuple(map(str, [*wrong[:place], right, *wrong[place:]]))
        return scenario_of(Question(slot.id, text, choices, "ABCD"[place], kind))

    for kind in MAKERS:
        yield from generated(options, kind, partial(make, kind), among=list(MAKERS))

"""What a run will ask, as far as that is known before it starts."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from harness._checks.scale import Scale
from harness._core.conversation import Conversation


class Rubric(NamedTuple):
    judge: str
    text: str
    system: str = ""  # the scenario's own, without the prompt under test
    reference: str = ""
    scale: Scale | None = None
    versus: Conversation | None = None  # whose reply this one must be at least as good as
    question: str = ""  # stands for a first turn that holds the prompt under test


PlanEntry = tuple[Conversation, Sequence[Rubric]]
# Each conversation of a run, in the order of its tests, with the rubrics that the judge applies to it.
# A large plan is read from a file, and may name a conversation again with further rubrics.
Plan = Collection[PlanEntry]

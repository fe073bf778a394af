"""What the broker is asked for."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from harness._checks.verdict import judge_question
from harness._core.types import Completion, Message


class Answer(NamedTuple):
    key: str
    completion: Completion


class Rubric(NamedTuple):
    judge: str
    text: str


class Conversation(NamedTuple):
    model: str
    opening: tuple[Message, ...]  # the system prompt and any scripted history
    turns: tuple[str, ...]
    sample: int = 0
    separate: bool = False
    case: str = ""
    prompt: str = ""
    likely_output: int = 300
    asked_for: str = ""  # set when a judge or proposer is asked: the model under test
    given: tuple[int, int] | None = (
        None  # the slice of a --responses line's texts, where it is not all of them
    )

    def messages(self, answers: Sequence[Answer]) -> tuple[Message, ...]:
        """What is sent for the turn that follows these answers."""
        earlier = () if self.separate else self.transcript(answers)[len(self.opening) :]
        return (*self.opening, *earlier, Message("user", self.turns[len(answers)]))

    def transcript(self, answers: Sequence[Answer]) -> tuple[Message, ...]:
        messages = list(self.opening)
        for turn, answer in zip(self.turns, answers, strict=False):
            # Providers refuse an empty assistant message, which a reply cut while reasoning leaves.
            messages += [Message("user", turn), Message("assistant", answer.completion.text or "…")]
        return tuple(messages)

    def judged(self, answers: Sequence[Answer], rubric: Rubric) -> "Conversation":
        whole = self if len(answers) == len(self.turns) else self._replace(turns=self.turns[-1:])
        question = judge_question(rubric.text, whole.transcript(answers))
        return Conversation(
            rubric.judge, (), (question,), case=self.case, likely_output=80, asked_for=self.model
        )


# Each conversation of a run, in the order of its tests, with the rubrics that the judge applies to it.
Plan = Mapping[Conversation, Sequence[Rubric]]

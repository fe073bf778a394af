"""What a target is asked, and what it answers."""

from collections.abc import Sequence
from typing import NamedTuple

from harness._core.parts import Call
from harness._core.scenario import User
from harness._core.tool import OfferedTool
from harness._core.types import Completion, Message


class Answer(NamedTuple):
    """The reply to one turn. Where it took several model calls, its usage is their sum."""

    key: str
    completion: Completion
    earlier: tuple[
        str, ...
    ] = ()  # the keys of the model calls that led to it: tool steps, or an application's
    steps: tuple[Message, ...] = ()  # the tool calls and their results
    calls: tuple[Call, ...] = ()
    data: str = ""  # JSON: what an application gave besides its text
    unfinished: bool = False  # it was still calling tools at `max_steps`
    user_said: Message | None = None  # what it answers, where a simulated user wrote that
    user_keys: tuple[str, ...] = ()  # of the simulated user's replies: that message, and its leaving
    calls_seen: bool = True  # False where an application called its model out of the harness's sight

    @property
    def keys(self) -> tuple[str, ...]:
        return (*self.earlier, self.key)

    @property
    def is_empty(self) -> bool:
        return not (self.completion.text.strip() or self.calls)


class Conversation(NamedTuple):
    model: str  # the target's name
    opening: tuple[Message, ...]  # the system prompt and any scripted history
    turns: tuple[Message, ...]  # scripted; empty where a simulated user begins
    sample: int = 0
    separate: bool = False
    case: str = ""
    prompt: str = ""
    likely_output: int = 300
    asked_for: str = ""  # set when a judge, proposer or simulated user is asked: the model under test
    given: tuple[int, int] | None = None  # the slice of a --responses line's texts, if not all of them
    tools: tuple[OfferedTool, ...] = ()
    output_schema: str = ""
    max_steps: int = 8
    row: str = ""  # JSON: the case, for an application
    tests_system: bool = False  # the opening has a system prompt under test, beside the scenario's own
    as_released: str = ""  # of a judge: the question as release 0.1 asked it, if that was another
    user: User | None = None  # who goes on after the scripted turns
    user_model: str = ""  # who plays that user

    @property
    def most_turns(self) -> int:
        return max(len(self.turns), self.user.max_turns if self.user else 0)

    def turns_with(self, answers: Sequence[Answer]) -> tuple[Message, ...]:
        """The user's messages, with those that the simulated user wrote for these answers."""
        return (*self.turns, *(one.user_said for one in answers if one.user_said))

    def messages(self, answers: Sequence[Answer], turn: Message) -> tuple[Message, ...]:
        """What is sent for the turn that follows these answers."""
        return (*(self.transcript(answers) if answers and not self.separate else self.opening), turn)

    def transcript(self, answers: Sequence[Answer]) -> tuple[Message, ...]:
        messages = list(self.opening)
        for turn, answer in zip(self.turns_with(answers), answers, strict=False):
            # Providers refuse an empty assistant message, which a reply cut while reasoning leaves.
            messages += [turn, *answer.steps, Message("assistant", answer.completion.text or "…")]
        return tuple(messages)


class ToolsNeeded(Exception):
    """The model called Python tools. They run where the test does, which then asks again."""

    def __init__(self, step: str, calls: Sequence[tuple[str, str]]) -> None:
        super().__init__(step, calls)
        self.step = step  # the key of the reply that made the calls
        self.calls = calls  # name and arguments

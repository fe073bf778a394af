"""What an eval asks, and the options that a source of scenarios may read."""

import copy
import json
import os
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any

from harness._core.errors import UsageError
from harness._core.image import Image, beside_caller
from harness._core.messages import read_history, split_turns
from harness._core.tool import Tool

Content = str | Image | Sequence[str | Image]
Chat = Sequence[Mapping[str, Any]]  # messages with `role` and `content`
Turn = Content | Mapping[str, Content] | Chat | Callable[[], Content]

_NONE: Mapping[str, Any] = {}  # shared, since a large data set has many scenarios


@dataclass(frozen=True, slots=True)
class User:
    """A user whom a model plays, until the goal is settled or the target has given `max_turns` replies."""

    goal: str
    max_turns: int = 6

    def __post_init__(self) -> None:
        if not isinstance(self.goal, str) or not self.goal.strip():
            raise UsageError("the user has no goal; say what they want, as in 'Get a refund for order A1'")
        if type(self.max_turns) is not int or self.max_turns < 1:
            raise UsageError(f"`max_turns` is {self.max_turns!r}; give a whole number from 1")


class Scenario:
    """One case: what the user says, turn by turn. The model answers each turn.

    A turn is text, a mapping of language to text, or a function that makes the text, which is
    called only if the case is selected. In place of text it may be a list of texts and images.
    `prompts` names several first turns, each of which is run and scored as a prompt.
    `history` and the turns may be messages with `role` and `content`. A `user` goes on after the turns.
    """

    def __init__(
        self,
        id: str,
        *turns: Turn,
        description: str = "",
        system: Turn = "",
        history: Sequence[tuple[str, str]] | Chat = (),
        separate: bool = False,
        quiz: bool = False,
        subject: str = "",
        section: str = "",
        likely_output: int = 300,
        criteria: Mapping[str, Any] | None = None,
        tags: Mapping[str, Any] | None = None,
        data: Any = None,
        identity: str = "",
        controls: Sequence["Scenario"] = (),
        prompts: Mapping[str, Turn] | None = None,
        question: str = "",
        tools: Sequence[Tool | Callable[..., Any]] = (),
        images: Sequence[Image | str | os.PathLike[str]] = (),
        output_schema: Any = None,
        max_steps: int = 8,
        user: User | None = None,
    ) -> None:
        turns = (*list(prompts.values())[:1], *turns) if prompts else turns
        if (
            not isinstance(tools, Sequence)
            or not all(isinstance(one, Tool) or callable(one) for one in tools)
            or max_steps < 1
        ):
            raise UsageError(
                f"scenario {id!r}: give `tools` a list of functions or Tools, and `max_steps` 1 or more"
            )
        try:
            earlier, turns = split_turns(turns)
            self.history = read_history(history) + earlier  # sent as it is, before the turns
        except UsageError as error:
            raise UsageError(f"scenario {id!r}: {error}") from None
        if user is not None and (not isinstance(user, User) or separate or controls):
            raise UsageError(f"scenario {id!r}: write user=User(goal), without `separate` or `controls`")
        if earlier and not (turns or user):
            raise UsageError(
                f"scenario {id!r}: its last message has the role {earlier[-1].role}, so there is nothing "
                "to answer; end it with a message of the user"
            )
        if not (turns or user) or not all(
            turn and (isinstance(turn, str | Mapping | Image | list | tuple) or callable(turn))
            for turn in turns
        ):
            raise UsageError(f"scenario {id!r} needs text to send; write Scenario(id, 'first turn', ...)")
        try:
            if tags:
                json.dumps(dict(tags), allow_nan=False)
        except (TypeError, ValueError):
            raise UsageError(f"scenario {id!r}: its tags must be text, numbers or lists of them") from None
        self.id = str(id)
        self.turns = turns
        self.description = description
        self.system = system
        self.user = user
        self.separate = separate  # each turn is a conversation of its own
        self.quiz = quiz  # takes the multiple-choice wording of a prompt strategy
        self.subject = subject
        self.section = section
        self.likely_output = likely_output  # tokens a reply, for --estimate only
        self.criteria = criteria or _NONE  # a test that takes `criterion` runs once for each
        self.tags = tags or _NONE  # copied to each result
        self.data = data  # anything that the criteria need
        # Further conversations that are scored with this one. Their replies follow its own in `replies`.
        self.controls = tuple(controls)
        self.prompts = prompts or _NONE
        self.question = question  # what the judge sees in place of the first turn
        self.tools = tuple(tools)
        self.images: tuple[Image, ...] = ()  # sent with the first turn
        for one in [images] if isinstance(images, str | os.PathLike | Image) else images:
            self.images += (one if isinstance(one, Image) else Image(beside_caller(one)),)
        self.output_schema = output_schema  # a JSON Schema or a pydantic model
        self.max_steps = max_steps  # model calls in a turn
        # Data sets reuse ids such as 1, 2, 3. Cases with one id and different digests are never paired.
        self.digest = f"{zlib.crc32(identity.encode(errors='replace')):08x}" if identity else ""

    @property
    def all_turns(self) -> int:
        """The replies that it is sure to get."""
        return (len(self.turns) or 1) + sum(len(one.turns) for one in self.controls)

    @property
    def can_spill(self) -> bool:
        """Not with a function: a turn, which each copy would call again, or a tool that may fill `data`."""
        parts = (*self.turns, self.system, *self.prompts.values(), *self.tools)
        return not any(map(callable, parts)) and all(one.can_spill for one in self.controls)

    def with_prompt(self, name: str) -> "Scenario":
        variant = copy.copy(self)
        variant.turns = (self.prompts[name], *self.turns[1:])
        return variant

    def __repr__(self) -> str:
        return f"Scenario({self.id!r})"


@dataclass(frozen=True)
class Options:
    """The run's choices that shape cases. The value of each suite's flag is an attribute too."""

    lang: str = "en"
    models: tuple[str, ...] = ()  # the names of those under test
    prompts: tuple[str, ...] = ()
    _: KW_ONLY
    generate: int | None = None  # how many cases to make in place of the fixed ones
    level: int = 3
    seed: int = 0
    grades: Path | None = None
    flags: Mapping[str, Any] = field(default_factory=dict, hash=False)
    notes: list[str] = field(default_factory=list, compare=False, repr=False)

    def __getattr__(self, name: str) -> Any:
        try:
            return vars(self)["flags"][name]
        except KeyError:
            raise AttributeError(f"no suite has a flag for the option {name!r}") from None

    def note(self, text: str) -> None:
        """Tell the user something at the end of the run and in the report."""
        if text not in self.notes:
            self.notes.append(text)


def parts_of(turn: Turn, lang: str) -> Sequence[str | Image]:
    if isinstance(turn, Mapping):
        turn = turn.get(lang) or turn.get("en") or next(iter(turn.values()))
    made = turn() if callable(turn) else turn
    parts: Sequence[Any] = made if isinstance(made, list | tuple) else [made]
    for part in parts:
        if not isinstance(part, str | Image):
            source = "function returned" if callable(turn) else "turn holds"
            raise TypeError(f"its {source} {type(part).__name__}, not text")
    return parts

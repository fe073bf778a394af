"""A target is whatever answers. Each kind is a subclass in a module of its own."""

import re
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection
from contextlib import AbstractAsyncContextManager

from harness._broker.broker import Broker
from harness._core.conversation import Answer, Conversation
from harness._core.errors import UsageError
from harness._core.types import Completion, Message, Model, Request

# Gives a request's key and reply. The session decides how: from the recordings, by paying, or as an estimate.
Fetch = Callable[[Conversation, Request], Awaitable[tuple[str, Completion]]]
# Answers the last of the messages. None ends the conversation early.
Respond = Callable[[tuple[Message, ...]], Awaitable[Answer | None]]
# In place of a target's name, for model calls that give no answer to score.
MARKED, SET_UP = "a marked test", "the set-up"


class Target(ABC):
    model: Model | None = None  # whose replies are recorded under its name, if one is known beforehand
    # Whether it is run for each conversation, even in a replay. Its requests are then known only as it runs.
    # Any other target awaits nothing but `fetch`, so a replay needs no event loop.
    must_run = False
    function = ""  # MODULE:FUNCTION or a fixture's name, if a test can run it in its own process
    can_replay = True  # False where a replay has only its old answers, and so does not test it

    def __init__(self, name: str, broker: Broker) -> None:
        self.name, self.broker = name, broker
        self.notes: dict[str, str] = {}  # for the user, by topic

    @property
    def live(self) -> bool:
        """Whether replies that are not recorded may be paid for."""
        return self.name in self.broker.live

    @property
    def flags(self) -> list[str]:
        """What selects it on the command line."""
        return [f"--model={self.name}"]

    @property
    def spent_unseen(self) -> bool:
        """Whether it may have paid for calls that the budget knows nothing of."""
        return False

    def missing(self) -> str | None:
        """What must be set before it can be asked live, such as a key."""
        return None

    def unknown_cases(self, known: Collection[str]) -> str | None:
        """Says which of the answers that it came with are for no case of the run."""
        return None

    def check_batch(self) -> None:
        raise UsageError(f"--batch cannot run the app {self.name}, which waits for each call; drop --batch")

    async def start(self) -> None:  # noqa: B027 (optional)
        """With `must_run`: called before anything is spent, so that a UsageError here costs nothing."""

    @abstractmethod
    def open(self, conversation: Conversation, fetch: Fetch) -> AbstractAsyncContextManager[Respond]:
        """Begin a conversation. This and `Respond` may raise NoReply or NotApplicable."""

    async def close(self) -> None:  # noqa: B027 (optional)
        """With `must_run`: end what it started."""


async def no_fetch(conversation: Conversation, request: Request) -> tuple[str, Completion]:
    """For a target that makes no request."""
    raise NotImplementedError


def without_parameters(name: str) -> str:
    """A fixture's parameters are in the name of its entry, as in bot[3], and not in that of its target."""
    return re.sub(r"^(\w+)\[.*\]", r"\1", name) if "[" in name else name


def without_temperature(name: str) -> str:
    """A target has the temperature in its name where the run has several."""
    return re.sub(r"@t[0-9.]+$", "", name)

"""The replies that are already in hand, from this run or the recordings. Needs no network."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from harness._broker.batch_journal import Journal
from harness._broker.locks import Locks
from harness._broker.recording_key import key_of
from harness._broker.recordings import Recordings
from harness._config.settings import Settings
from harness._core.conversation import Conversation
from harness._core.errors import NotRecorded
from harness._core.spill import Column, SpillDict
from harness._core.types import Completion, Message, Model, Request
from harness._protocols.prices import priced

_WORTH_CACHING = 4000  # characters; providers cache nothing under about 1,000 tokens


class ReplyCache:
    def __init__(
        self,
        settings: Settings,
        live: Mapping[str, Model | None],
        test_args: Sequence[str],
        record_command: Callable[[str], str],
    ) -> None:
        self.settings, self.live, self._record_command = settings, live, record_command
        self.recordings = Recordings.of(settings)
        self.locks = Locks(settings.recordings)
        self.journal = Journal(settings, live, test_args, self.recordings)
        self._rows = SpillDict[str, tuple[Completion, tuple[Message, ...]]]()
        self.replies = Column[Completion](self._rows, 0)
        self.sent = Column[tuple[Message, ...]](self._rows, 1)  # what each reply answers, as reports show it
        self.unrecorded = 0
        self._prefixes: Counter[int] = Counter()

    def look_up(self, conversation: Conversation, request: Request) -> tuple[str, Completion | None]:
        live = conversation.model in self.live
        key, reply = self.find(request, live=live)
        if not reply and conversation.as_released and not (live and self.settings.refresh):
            # A verdict that release 0.1 recorded still serves, though its judge saw no system message.
            request = replace(request, messages=(Message("user", conversation.as_released),))
            for recorded in self.recordings.get(request.model, old := key_of(request), up_to_format=1)[:1]:
                return old, self.note_recorded(old, request, recorded)
        return key, reply

    def find(self, request: Request, *, live: bool, afresh: bool = False) -> tuple[str, Completion | None]:
        refresh = live and self.settings.refresh
        key = self.recordings.key_of(request, live=live, refresh=refresh)
        since = self.journal.refreshed_since if refresh else ""
        if key not in self.replies and not (live and afresh) and (since or not refresh):
            for recorded in self.recordings.get(request.model, key, since=since)[:1]:
                return key, self.note_recorded(key, request, recorded)
        return key, self.replies.get(key)

    def note(self, key: str, messages: tuple[Message, ...], reply: Completion) -> Completion:
        return self._rows.setdefault(key, (reply, shown(messages)))[0]

    def keep(self, key: str, request: Request, case: str, completion: Completion) -> None:
        is_asked_again = self.settings.refresh or request.model.provider.endpoint == "app"
        earlier = (
            self.recordings.get(request.model, self.recordings.key_of(request)) if is_asked_again else ()
        )
        fresh = all(one.said != completion.said for one in earlier)
        try:
            self.recordings.put(key, request, case, completion)
        finally:  # a reply that was paid for is scored even where the disk is full
            self.note(key, request.messages, replace(completion, fresh=fresh))

    def expect(self, conversations: Iterable[Conversation]) -> None:
        """Learn which long beginnings are sent more than once, and so are worth a provider's cache."""
        seen: set[int] = set()
        for conversation in conversations:
            if (prefix := _prefix(conversation)) and hash(conversation) not in seen:
                seen.add(hash(conversation))
                self._prefixes[prefix] += 1 if conversation.separate else conversation.most_turns

    def shares_prefix(self, conversation: Conversation) -> bool:
        return bool(self._prefixes) and self._prefixes[_prefix(conversation)] > 1

    def not_recorded(self, conversation: Conversation, request: Request) -> NotRecorded:
        difference = self.recordings.difference(request, conversation.case)
        why = f" (an earlier one differs in {difference})" if difference else ""
        command = self._record_command(conversation.asked_for or conversation.model)
        prompt = (
            f" with the prompt {conversation.prompt}" if conversation.prompt not in ("", "baseline") else ""
        )
        return NotRecorded(
            f"no recording of {conversation.case} by {conversation.model}{prompt}{why}; "
            f"record it with: {command}",
            difference or "",
        )

    def note_recorded(self, key: str, request: Request, reply: Completion) -> Completion:
        """The model may have been given prices since the reply was recorded."""
        return self.note(key, request.messages, priced(reply, request.model))


def shown(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    """Without images' bytes and providers' opaque data."""
    if not any(one.parts or one.echo for one in messages):
        return messages
    return tuple(
        one._replace(
            parts=tuple(
                part if isinstance(part, str) else replace(part, path="", data=b"") for part in one.parts
            ),
            echo="",
        )
        for one in messages
    )


def _prefix(conversation: Conversation) -> int:
    """Names the part of a request that a provider may cache; 0 when it is too short."""
    start = conversation.turns[0].content.rpartition("\n\n")[0] if conversation.turns else ""
    if len(start) + sum(len(message.content) for message in conversation.opening) < _WORTH_CACHING:
        return 0
    return hash((conversation.model, conversation.opening, start))

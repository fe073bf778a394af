"""What is already in hand, from this run, the recordings or `--responses`. Needs no network."""

import hashlib
import shlex
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from harness._broker.batch_journal import Journal
from harness._broker.recording_key import key_of
from harness._broker.recordings import Recordings
from harness._broker.spending import Spending
from harness._core.errors import NoReply, NotApplicable, NotRecorded
from harness._core.text import clip
from harness._core.tokens import likely_input, likely_tokens
from harness._core.types import Completion, Message, Model, Request
from harness._protocols.prices import priced
from harness._session.plan import Answer, Conversation
from harness._session.turns import walk

_WORTH_CACHING = 4000  # characters; providers cache nothing under about 1,000 tokens
_ALWAYS_CACHED = 5_000  # conversations; past that, memory matters more than time
_SHOWN_CHARACTERS = 20_000  # of each message that a report shows


class ReplyCache:
    def __init__(self, spending: Spending) -> None:
        self.spending = spending
        self.recordings = Recordings(
            spending.settings.recordings, bundled="recordings" not in spending.settings.flags
        )
        self.journal = Journal(spending, self.recordings)
        self.replies: dict[str, Completion] = {}
        self.sent: dict[str, tuple[Message, ...]] = {}  # what each reply answers, as reports show it
        self.whole: dict[Conversation, list[Answer]] = {}  # so as not to walk them again
        self.tool_results: dict[Conversation, dict[str, Sequence[tuple[str, bool]]]] = {}
        self.unrecorded = 0
        self._prefixes: Counter[int] = Counter()

    def look_up(self, conversation: Conversation) -> tuple[list[Answer], tuple[str, Request] | None]:
        """The answers in hand, and the first request that has none."""
        if answers := self.whole.get(conversation) or self._given(conversation):
            return answers, None
        live = conversation.model in self.spending.live
        first = self.first_request(conversation)
        results = self.tool_results.get(conversation, {})
        answers, missing = walk(conversation, first, partial(self.find, live=live), results)
        if missing and conversation.as_released and not (live and self.spending.settings.refresh):
            answers = self._as_released(conversation, first)
        elif missing and not live and missing[1] is not first:
            answers = self._older_chain(conversation, first) or answers
        if len(answers) < len(conversation.turns):
            return answers, missing
        costly = len(answers) > 1 or answers[0].earlier or len(conversation.turns[0].content) > _WORTH_CACHING
        if costly or len(self.whole) < _ALWAYS_CACHED:
            self.whole[conversation] = answers
        return answers, None

    def first_request(self, conversation: Conversation) -> Request:
        model = self.spending.models[conversation.model]
        _check_fit(conversation, model)
        shared = bool(self._prefixes) and self._prefixes[_prefix(conversation)] > 1
        tools = tuple(tool.spec for tool in conversation.tools)
        return Request(
            model, conversation.messages(()), conversation.sample, shared, tools, conversation.output_schema
        )

    def find(self, request: Request, *, live: bool, afresh: bool = False) -> tuple[str, Completion | None]:
        key = sys.intern(key_of(request))  # every result that rests on the reply holds it
        refresh = live and self.spending.settings.refresh
        since = self.journal.refreshed_since if refresh else ""
        if key not in self.replies and not (live and afresh) and (since or not refresh):
            for recorded in self.recordings.get(request.model, key, since=since)[:1]:
                self._note_recorded(key, request, recorded)
        return key, self.replies.get(key)

    def note(self, key: str, messages: tuple[Message, ...], reply: Completion) -> Completion:
        self.sent.setdefault(key, shown(messages))
        return self.replies.setdefault(key, reply)

    def keep(self, key: str, request: Request, case: str, completion: Completion) -> None:
        try:
            self.recordings.put(key, request, case, completion)
        finally:  # a reply that was paid for is scored even where the disk is full
            self.note(key, request.messages, completion)

    def expect(self, conversations: Iterable[Conversation]) -> None:
        """Learn which long beginnings are sent more than once, and so are worth a provider's cache."""
        for conversation in conversations:
            if prefix := _prefix(conversation):
                self._prefixes[prefix] += 1 if conversation.separate else len(conversation.turns)

    def not_recorded(self, conversation: Conversation, request: Request) -> NotRecorded:
        difference = self.recordings.difference(request, conversation.case)
        why = f" (an earlier one differs in {difference})" if difference else ""
        command = shlex.join(self.spending.recording_command(conversation.asked_for or conversation.model))
        prompt = (
            f" with the prompt {conversation.prompt}" if conversation.prompt not in ("", "baseline") else ""
        )
        return NotRecorded(
            f"no recording of {conversation.case} by {conversation.model}{prompt}{why}; "
            f"record it with: {command}",
            difference or "",
        )

    def _note_recorded(self, key: str, request: Request, reply: Completion) -> Completion:
        """The model may have been given prices since the reply was recorded."""
        return self.note(key, request.messages, priced(reply, request.model))

    def _as_released(self, conversation: Conversation, first: Request) -> list[Answer]:
        """A verdict that release 0.1 recorded still serves, though its judge saw no system message."""
        request = replace(first, messages=(Message("user", conversation.as_released),))
        recorded = self.recordings.get(request.model, key := key_of(request), up_to_format=1)
        return [Answer(key, self._note_recorded(key, request, reply)) for reply in recorded[:1]]

    def _older_chain(self, conversation: Conversation, first: Request) -> list[Answer]:
        """A --refresh that was stopped between two turns must not hide a conversation that was whole."""
        ages: list[int] = []  # for each step, which of its recordings to take
        counts: list[int] = []

        def fetch(request: Request) -> tuple[str, Completion | None]:
            recorded = self.recordings.get(request.model, key := key_of(request))
            counts.append(len(recorded))
            ages.extend([0] * (len(counts) - len(ages)))
            age = ages[len(counts) - 1]
            key = f"{key}-{age}" if age else key
            return key, self._note_recorded(key, request, recorded[age]) if recorded else None

        while True:
            counts.clear()
            answers, missing = walk(conversation, first, fetch, self.tool_results.get(conversation, {}))
            if not missing:
                return answers
            while ages and ages[-1] + 1 >= counts[len(ages) - 1]:
                ages.pop()
            if not ages:
                return []
            ages[-1] += 1

    def _given(self, conversation: Conversation) -> list[Answer]:
        responses = self.spending.responses.get(conversation.model)
        if responses is None or conversation.asked_for:
            return []
        identity = (conversation.model, conversation.prompt, conversation.case, conversation.sample)
        if identity not in responses.replies:
            raise NoReply(f"{responses.path} has no answer for this conversation; run it with --model")
        given = list(enumerate(responses.replies[identity]))
        if conversation.given:
            if len(given) < conversation.given[1]:
                raise NoReply(
                    f"{responses.path} has too few texts for {conversation.case}; list one for each turn"
                )
            given = given[slice(*conversation.given)]
        answers = []
        for turn, completion in given:
            key = "given-" + hashlib.sha256(ascii((identity, turn, completion)).encode()).hexdigest()[:26]
            answers.append(Answer(key, self.replies.setdefault(key, replace(completion, source="file"))))
        return answers


def shown(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    """Without images' bytes and providers' opaque data, and with a very long text cut, which it then says."""
    if not any(one.parts or one.echo or len(one.content) > _SHOWN_CHARACTERS for one in messages):
        return messages
    return tuple(
        one._replace(
            content=clip(one.content, _SHOWN_CHARACTERS),
            parts=tuple(
                clip(part, _SHOWN_CHARACTERS) if isinstance(part, str) else replace(part, path="", data=b"")
                for part in one.parts
            ),
            echo="",
        )
        for one in messages
    )


def _check_fit(conversation: Conversation, model: Model) -> None:
    if conversation.tools and model.tools is False:
        raise NotApplicable(f"{model.name} cannot call tools")
    if model.vision is False and any(turn.parts for turn in conversation.turns):
        raise NotApplicable(f"{model.name} cannot read images")
    if model.window is None:
        return
    turns = (
        [max(conversation.turns, key=lambda turn: len(turn.content))]
        if conversation.separate
        else conversation.turns
    )
    needed = likely_input([*conversation.opening, *turns], model)
    needed += sum(likely_tokens(tool.spec.description + tool.spec.parameters) for tool in conversation.tools)
    needed += min(conversation.likely_output, model.max_tokens) * len(turns)
    if needed > model.window:
        raise NotApplicable(
            f"needs about {needed:,} tokens; the context window of {model.name} is {model.window:,}"
        )


def _prefix(conversation: Conversation) -> int:
    """Names the part of a request that a provider may cache; 0 when it is too short."""
    start = conversation.turns[0].content.rpartition("\n\n")[0]
    if len(start) + sum(len(message.content) for message in conversation.opening) < _WORTH_CACHING:
        return 0
    return hash((conversation.model, conversation.opening, start))

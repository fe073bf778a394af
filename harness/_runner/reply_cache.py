"""What is already in hand, from this run, the recordings or `--responses`. Needs no network."""

import hashlib
import shlex
from collections import Counter
from collections.abc import Iterable, Sequence

from harness._core.errors import NoReply, TooLong
from harness._core.tokens import likely_input
from harness._core.types import Completion, Message, Request
from harness._runner.plan import Answer, Conversation, Rubric
from harness._runner.recording_key import key_of
from harness._runner.recordings import Recordings
from harness._runner.setup import Spending

_WORTH_CACHING = 4000  # characters; providers cache nothing under about 1,000 tokens


class ReplyCache:
    def __init__(self, spending: Spending) -> None:
        self.spending = spending
        self.recordings = Recordings(
            spending.settings.recordings, bundled="recordings" not in spending.settings.flags
        )
        self.replies: dict[str, Completion] = {}
        self.unrecorded = 0
        self._whole: dict[Conversation, list[Answer]] = {}
        self._prefixes: Counter[int] = Counter()

    def look_up(self, conversation: Conversation) -> tuple[list[Answer], tuple[str, Request] | None]:
        """The answers in hand, and the first request that has none."""
        if answers := self._whole.get(conversation) or self._given(conversation):
            return answers, None
        self._check_window(conversation)
        model = self.spending.models[conversation.model]
        live = conversation.model in self.spending.live
        refresh = self.spending.settings.refresh and live
        answers = []
        for _ in conversation.turns:
            shared = self._prefixes[_prefix(conversation)] > 1
            request = Request(model, conversation.messages(answers), conversation.sample, shared)
            key = key_of(request)
            if key not in self.replies and not refresh and (recorded := self.recordings.get(model, key)):
                self.replies.setdefault(key, recorded[0])
            if key in self.replies:
                answers.append(Answer(key, self.replies[key]))
            elif answers and not live and (older := self._older_chain(conversation, [])):
                self.replies |= dict(answers := older)
                break
            else:
                return answers, (key, request)
        self._whole[conversation] = answers
        return answers, None

    def _older_chain(self, conversation: Conversation, answers: list[Answer]) -> list[Answer] | None:
        """A --refresh that was stopped between two turns must not hide a conversation that was whole."""
        if len(answers) == len(conversation.turns):
            return answers
        model = self.spending.models[conversation.model]
        key = key_of(Request(model, conversation.messages(answers), conversation.sample))
        for age, completion in enumerate(self.recordings.get(model, key)):
            answer = Answer(f"{key}-{age}" if age else key, completion)
            if whole := self._older_chain(conversation, [*answers, answer]):
                return whole
        return None

    def keep(self, key: str, request: Request, case: str, completion: Completion) -> None:
        try:
            self.recordings.put(key, request, case, completion)
        finally:  # a reply that was paid for is scored even where the disk is full
            self.replies[key] = completion

    def expect(self, conversations: Iterable[Conversation]) -> None:
        """Learn which long beginnings are sent more than once, and so are worth a provider's cache."""
        for conversation in conversations:
            if prefix := _prefix(conversation):
                self._prefixes[prefix] += 1 if conversation.separate else len(conversation.turns)

    @staticmethod
    def judge_conversations(
        conversation: Conversation, answers: Sequence[Answer], rubrics: Sequence[Rubric]
    ) -> list[Conversation]:
        """An empty reply meets nothing, so no judge is paid to say so."""
        if not answers[-1].completion.text.strip():
            return []
        return [conversation.judged(answers, rubric) for rubric in rubrics]

    def not_recorded(self, conversation: Conversation, request: Request) -> NoReply:
        difference = self.recordings.difference(request, conversation.case)
        why = f" (an earlier one differs in {difference})" if difference else ""
        command = shlex.join(self.spending.recording_command(conversation.asked_for or conversation.model))
        prompt = (
            f" with the prompt {conversation.prompt}" if conversation.prompt not in ("", "baseline") else ""
        )
        return NoReply(
            f"no recording of {conversation.case} by {conversation.model}{prompt}{why}; "
            f"record it with: {command}"
        )

    def _given(self, conversation: Conversation) -> list[Answer]:
        responses = self.spending.responses.get(conversation.model)
        if responses is None or conversation.asked_for:
            return []
        identity = (conversation.model, conversation.prompt, conversation.case, conversation.sample)
        if identity not in responses.replies:
            raise NoReply(f"{responses.path} has no answer for this conversation; run it with --model")
        answers = []
        for turn, completion in enumerate(responses.replies[identity]):
            key = "given-" + hashlib.sha256(ascii((identity, turn, completion)).encode()).hexdigest()[:26]
            answers.append(Answer(key, self.replies.setdefault(key, completion)))
        if conversation.given:
            if len(answers) < conversation.given[1]:
                raise NoReply(
                    f"{responses.path} has too few texts for {conversation.case}; list one for each turn"
                )
            answers = answers[slice(*conversation.given)]
        self._whole[conversation] = answers
        return answers

    def _check_window(self, conversation: Conversation) -> None:
        model = self.spending.models[conversation.model]
        if model.window is None:
            return
        turns = [max(conversation.turns, key=len)] if conversation.separate else conversation.turns
        needed = likely_input([*conversation.opening, *(Message("user", turn) for turn in turns)])
        needed += min(conversation.likely_output, model.max_tokens) * len(turns)
        if needed > model.window:
            raise TooLong(
                f"needs about {needed:,} tokens; the context window of {model.name} is {model.window:,}"
            )


def _prefix(conversation: Conversation) -> int:
    """Names the part of a request that a provider may cache; 0 when it is too short."""
    start = conversation.turns[0].rpartition("\n\n")[0]
    if len(start) + sum(len(message.content) for message in conversation.opening) < _WORTH_CACHING:
        return 0
    return hash((conversation.model, conversation.opening, start))

"""Asks a model for variants of a prompt, and reads them from its reply: tagged, JSON, a list or plain text.

A request depends only on the replies so far, so a restart or a replay asks exactly the same.
Changing any wording here makes recorded searches miss their recordings.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness._core.text import encodable, one_line
from harness._core.types import Completion, Message, Result
from harness._optimizer.bench import Bench
from harness._optimizer.candidate import Candidate
from harness._optimizer.goal import Objective
from harness._optimizer.leaks import Leaks, words

TRIES = 3
FAILURES_SHOWN = 2
_ROLE = (
    "You improve the system prompt of an AI assistant. Keep what works and mend what fails. "
    "Reply with the new prompt only, in one to three sentences. Never quote or answer a task."
)
_ASK = "Write {name} of a better system prompt, which tells the assistant to {angle}."
_EXAMPLE = "You are a helpful assistant. Keep a friendly tone in every reply."
_AIMS = {
    "efficiency": "more right answers with fewer tokens",
    "accuracy": "more right answers",
    "cost": "shorter replies that are still right",
}
# A direction for each request, since a model at temperature 0 answers like requests alike.
_ANGLES = (
    "avoid the kind of mistake that it made",
    "keep its reply as short as possible",
    "act as an expert in the field",
    "follow the requested format exactly",
    "think briefly before it answers",
    "rule out wrong answers first",
    "give the answer with no explanation",
    "read every word of the task carefully",
    "check its answer before giving it",
    "avoid repeating the question",
    "rely on facts, not on what sounds likely",
    "put the final answer first",
    "meet every requirement that the user states",
)

LONGEST = 2000  # characters
_KEYS = ("prompt", "instruction", "variant", "candidate", "text", "content")
_LABEL = r"(?:(?:new|improved|better|revised|rewritten) )?(?:system )?(?:prompt|instruction|variant)(?: \d+)?"
_TAG = r"(?:(?:system_)?prompt|variant)"
_LEAD = (
    r"\A\s*(?:(?:sure|certainly|okay|of course|here)\b[^\n]*?|[#* ]*(?:variants|prompts)\**)"
    r':\**(?:\s*\n| *(?=["“]))'
)
_ITEM = r"^[ \t]*(?:\d+[.)]|[-*•]|\**(?:Variant|Prompt) \d+\**:\**)[ \t]+"
_REFUSAL = (
    r"(?:i['’]m sorry|i am sorry|sorry\b|i apologi[sz]e|i can(?:no|['’])t\b|i['’]m (?:unable|not able))"
)
_ANSWER = r"\W*(?:(?:the )?(?:correct |final )?answer(?: is\W+|\W*:\W*))?[A-J]\s*(?:[.):*].*)?"


@dataclass(frozen=True)
class Rejection:
    text: str
    reason: str


class Proposer:
    def __init__(self, bench: Bench, model: str, objective: Objective, start: str) -> None:
        self._bench = bench
        self._model = model
        self._objective = objective
        self._cases = {case.unit: case for case in bench.cases}
        self._leaks = Leaks(bench.cases)
        self._seen = {tuple(words(start)), tuple(words(_EXAMPLE))}
        self._asked = 0

    def variants(self, parent: Candidate, count: int, rejected: list[Rejection]) -> list[str]:
        """Up to `count` new prompts. Each unusable reply is added to `rejected` and asked for again."""
        misses = sorted(
            (result for result in parent.results if result.outcome == "missed"),
            key=lambda result: (result.unit, result.criterion, result.sample),
        )
        self._leaks.learn(misses)
        prompts: list[str] = []
        for _ in range(TRIES):
            if len(prompts) == count:
                break
            requests = [(self.request(parent, misses), 0) for _ in range(count - len(prompts))]
            for reply in self._bench.ask(self._model, requests):
                rejection = Rejection(reply.text, "cut by the token cap" if reply.truncated else "no prompt")
                for prompt in read_proposals(reply):
                    if reason := self._objection(prompt):
                        rejection = Rejection(prompt, reason)
                        continue
                    self._seen.add(tuple(words(prompt)))
                    prompts.append(prompt)
                    break
                else:
                    rejected.append(rejection)
        return prompts

    def request(self, parent: Candidate, misses: Sequence[Result]) -> tuple[Message, ...]:
        """The next request. Each has its own number, direction and share of the misses."""
        number, self._asked = self._asked, self._asked + 1
        total = parent.total()
        use = f", {total.tokens / len(parent.by_case):.0f} tokens a task" if total.tokens else ""
        lines = [
            f"Current system prompt: {parent.prompt or '(empty)'}",
            f"Score: {total.accuracy:.0%}{use}. Goal: {_AIMS[self._objective]}.",
        ]
        for step in range(min(FAILURES_SHOWN, len(misses))):
            lines.append(self._failure(parent, misses[(number * FAILURES_SHOWN + step) % len(misses)]))
        angle = _ANGLES[number % len(_ANGLES)]
        # The facts go first and an example follows them: with the facts last, a small model copies them.
        return (
            Message("system", "\n".join([_ROLE, *lines])),
            Message("user", _ASK.format(name="an example", angle="be polite")),
            Message("assistant", _EXAMPLE),
            Message("user", _ASK.format(name=f"variant {number + 1}", angle=angle)),
        )

    def _failure(self, parent: Candidate, miss: Result) -> str:
        case = self._cases[miss.unit]
        asked = [message.content for message in case.messages if message.role == "user"]
        said = parent.replies[miss.replies[-1]].text if miss.replies else ""
        wanted = case.criteria.get(miss.criterion) or miss.criterion
        return (
            f"Failed task: {one_line(' / '.join(asked), 180)}\n"
            f"  Reply: {one_line(said, 120)}\n"
            f"  Missed: {one_line(wanted, 120)} ({one_line(miss.detail, 160)})"
        )

    def _objection(self, prompt: str) -> str | None:
        if tuple(words(prompt)) in self._seen:
            return "a duplicate"
        if "current system prompt:" in prompt.casefold() or "failed task:" in prompt.casefold():
            return "repeats the request"
        return flaw(prompt) or self._leaks.find(prompt)


def read_proposals(reply: Completion) -> list[str]:
    """The prompts on offer, in order. A text cut by the token cap is not one."""
    text = encodable(reply.text[: 50 * LONGEST]).strip()
    found = re.findall(rf"<{_TAG}>([^<]*(?:<(?!/?{_TAG}>)[^<]*)*)</", text, re.I)
    if not found:
        fenced = re.search(r"```[^\n`]*\n(.*?)```", text, re.S)
        body = fenced[1] if fenced else re.sub(r"</?prompt>", "", text, flags=re.I)
        listed = _from_json(body)
        if listed is None:
            listed = _from_text(body)
            if reply.truncated and not fenced:
                listed.pop()
        found = listed
    return [prompt for prompt in map(_unwrap, found) if prompt]


def flaw(prompt: str) -> str | None:
    """Why this text is no system prompt, or None."""
    if len(prompt) > LONGEST:
        return f"longer than {LONGEST:,} characters"
    if re.fullmatch(_ANSWER, prompt.splitlines()[0], re.I) or not re.search(r"[^\W\d_]{2}", prompt):
        return "an answer, not an instruction"
    if re.match(_REFUSAL, prompt, re.I):
        return "a refusal"
    return None


def _from_json(text: str) -> list[str] | None:
    start = re.search(r'^[^\n{\["]*:\s*(?=[{\[])|^\s*(?=[{\[])', text, re.M)
    if not start:
        return None
    try:
        value, _ = json.JSONDecoder(strict=False).raw_decode(text, start.end())
        # JSON after a colon may be the prompt's own example of an answer, which has none of our keys.
        return list(_strings(value)) or ([] if not start[0].strip() and not start.start() else None)
    except (ValueError, RecursionError):
        return [] if re.match(r'\s*(?:\{\s*"|\[\s*["{])', text) else None


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield encodable(value)
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
    elif isinstance(value, dict):
        for wanted in _KEYS:
            named = [item for key, item in value.items() if wanted in key.casefold()]
            if found := list(_strings(named)):
                yield from found
                return


def _from_text(text: str) -> list[str]:
    text = re.sub(_LEAD, "", text, flags=re.I).strip()
    if quoted := re.findall(r'\A(?:"[^"]*"|“[^“”]*”)(?=\n\n[^"“])', text):  # then a remark on it
        return quoted
    lead, *items = re.split(_ITEM, text, flags=re.M)
    if lead.strip() or not items:  # after an opening sentence, a list holds the steps of one prompt
        return [text]
    return [item.split("\n\n")[0] for item in items]


def _unwrap(text: str) -> str:
    text = re.sub(rf"\A[\s#*]*{_LABEL}\**:\**", "", text, flags=re.I).strip()
    quoted = re.fullmatch(r'"([^"]*)"|“([^“”]*)”|`([^`]*)`', text)
    text = quoted[quoted.lastindex or 0] if quoted else text
    # What is tried must equal what is read back from the winner's file.
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufeff]", "", text).strip()

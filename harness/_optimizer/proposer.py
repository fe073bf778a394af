"""Asks a model for variants of a prompt.

A request depends only on the replies so far, so a restart or a replay asks exactly the same.
Changing any wording here makes recorded searches miss their recordings.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from harness._core.text import one_line
from harness._core.types import Message, Result
from harness._optimizer.bench import Bench
from harness._optimizer.candidate import Candidate
from harness._optimizer.goal import Objective
from harness._optimizer.leaks import Leaks, words
from harness._optimizer.proposals import flaw, read_proposals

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
        use = f", {total.tokens / len(parent.tallies):.0f} tokens a task" if total.tokens else ""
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

"""`--responses` as a target: answers that were made elsewhere."""

import math
from collections.abc import Collection
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness._broker.broker import Broker
from harness._broker.recording_key import digest
from harness._core.conversation import Answer, Conversation
from harness._core.errors import NoReply, UsageError
from harness._core.text import encodable, one_line, plural, suggest
from harness._core.types import Completion, Json, Message
from harness._tables.files import read_json
from harness._tables.grid import NamedColumns
from harness._targets.target import Fetch, Respond, Target
from harness._text.reasoning import split_reasoning

Identity = tuple[str, str, str, int]  # model, prompt, case, sample
_SHAPE = 'write one object a line, as in {"model": "m", "case": "q1", "text": "..."}'


@dataclass(frozen=True, eq=False)
class Responses:
    path: Path
    replies: dict[Identity, tuple[Completion, ...]]
    lines: dict[Identity, int]

    def unknown_cases(self, known: Collection[str]) -> str | None:
        """Says which lines name a case that no eval has."""
        unknown_cases = [(line, case) for (_, _, case, _), line in self.lines.items() if case not in known]
        if not unknown_cases:
            return None
        line, case = unknown_cases[0]
        near = suggest(case, list(known)[:5000])
        remedy = near if near.startswith("did you") else "name its questions with --dataset or --ifeval"
        count = plural(len(unknown_cases), "line")
        return one_line(
            f"{self.path}, line {line}: no eval has the case {case!r} ({count} not scored); {remedy}"
        )


class ResponsesTarget(Target):
    """The answers of one model in the file."""

    def __init__(self, name: str, broker: Broker, responses: Responses) -> None:
        super().__init__(name, broker)
        self.responses = responses

    def unknown_cases(self, known: Collection[str]) -> str | None:
        return self.responses.unknown_cases(set(known))

    def open(self, conversation: Conversation, fetch: Fetch) -> AbstractAsyncContextManager[Respond]:
        identity = (self.name, conversation.prompt, conversation.case, conversation.sample)
        path, texts = self.responses.path, self.responses.replies.get(identity)
        if texts is None:
            raise NoReply(f"{path} has no answer for this conversation; run it with --model")
        if conversation.user:
            raise NoReply(
                f"the answers in {path} cannot follow a simulated user; run it with --model or --app"
            )
        start, end = conversation.given or (0, len(texts))
        if len(texts) < end:
            raise NoReply(f"{path} has too few texts for {conversation.case}; list one for each turn")
        places = iter(range(start, end))

        async def respond(messages: tuple[Message, ...]) -> Answer | None:
            if (place := next(places, None)) is None:
                return None
            key = "given-" + digest(ascii((identity, place, texts[place])))[:26]
            return Answer(key, self.broker.cache.note(key, (), replace(texts[place], source="file")))

        return nullcontext(respond)


def load_responses(path: Path, models: Collection[str] = ()) -> Responses:
    """Every answer in the file, or those of `models`."""
    replies: dict[Identity, tuple[Completion, ...]] = {}
    lines: dict[Identity, int] = {}
    for number, row in read_json(path, NamedColumns("model", "case", max_mb=512)):
        try:
            identity, completions = _read_line(row)
        except UsageError as error:
            raise UsageError(f"{path}, line {number}: {error}") from None
        if identity in lines:
            raise UsageError(
                f"{path}, line {number}: {identity[0]!r} already answered {identity[2]!r} on line "
                f'{lines[identity]}; remove one, or tell them apart with "prompt" or "sample"'
            )
        replies[identity], lines[identity] = completions, number
    if not replies:
        raise UsageError(f"{path}: no answers; {_SHAPE}")
    present = dict.fromkeys(identity[0] for identity in replies)
    for model in models:
        if model not in present:
            raise UsageError(f"{path}: no answers by {model!r}; {suggest(model, present)}")
    kept = [identity for identity in replies if not models or identity[0] in models]
    return Responses(path, {key: replies[key] for key in kept}, {key: lines[key] for key in kept})


def _read_line(typed: Any) -> tuple[Identity, tuple[Completion, ...]]:
    if not isinstance(typed, dict):
        raise UsageError(f"not a JSON object; {_SHAPE}")
    row = {key.strip().casefold(): value for key, value in typed.items()}
    texts: list[Any] = row["text"] if isinstance(row.get("text"), list) else [row.get("text")]
    if not texts or not all(isinstance(text, str) for text in texts):
        raise UsageError('"text" is missing or not text; give the answer, or a list with one for each turn')
    prompt = _name(row, "prompt") if row.get("prompt") else "baseline"
    identity = (_name(row, "model"), prompt, _name(row, "case"), _count(row, "sample") or 0)
    *earlier, last = (Completion(*split_reasoning(encodable(text))) for text in texts)
    cost = _number(row, "cost_usd")
    last = replace(
        last,
        input_tokens=_count(row, "input_tokens"),
        output_tokens=_count(row, "output_tokens"),
        reasoning_tokens=_count(row, "reasoning_tokens"),
        latency_s=_number(row, "latency_s"),
        finish_reason="length" if row.get("finish_reason") == "length" else None,
        cost_usd=cost,
        cost_origin="unknown" if cost is None else "billed",
    )
    # The line's figures are for the whole conversation, so earlier turns add nothing to them.
    earlier = [
        replace(turn, input_tokens=0, output_tokens=0, reasoning_tokens=0, cost_usd=0) for turn in earlier
    ]
    return identity, (*earlier, last)


def _name(row: Json, key: str) -> str:
    value = row.get(key)
    if isinstance(value, bool) or not isinstance(value, str | int) or not str(value).strip():
        raise UsageError(f'"{key}" is missing or not text; {_SHAPE}')
    return encodable(str(value).strip())


def _number(row: Json, key: str) -> float | None:
    value: Any = row.get(key)
    if value is None or value == "":
        return None
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = -1
    if math.isnan(number):  # how pandas and NumPy write a missing figure
        return None
    if isinstance(value, bool) or not 0 <= number < 1e15:
        raise UsageError(f'"{key}" is {one_line(repr(value), 40)}; give a number from 0 up, or null')
    return number


def _count(row: Json, key: str) -> int | None:
    number = _number(row, key)
    if number is not None and not number.is_integer():
        raise UsageError(f'"{key}" is {number}; give a whole number, or null')
    return None if number is None else int(number)

"""Records a batch of embeddings text by text, so that each text is paid for and stored once."""

import asyncio
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

from harness._broker.locks import POLL_S
from harness._broker.recordings import model_folder
from harness._broker.reply_cache import ReplyCache
from harness._core.conversation import Conversation
from harness._core.errors import NoReply
from harness._core.types import Completion, Json, Request
from harness._core.usage import Usage
from harness._protocols.wire import load

if TYPE_CHECKING:
    from harness._broker.caller import Caller

# Where OpenAI, Ollama, Cohere, Gemini and Vertex list the texts, and the results for them.
_TEXTS = ("input", "texts", "inputs", "requests", "instances")
_RESULTS = ("data", "embeddings", "predictions", "texts")
_COUNT = re.compile("(?i)token|eval_count|cost")
_JSON = (("content-type", "application/json"),)
Found = dict[str, tuple[Completion, Any]]  # by a text's key: its reply, and that reply's body


def is_batch_of_embeddings(request: Request) -> bool:
    return request.model.provider.protocol.endswith("-embeddings")


class Embeddings:
    def __init__(
        self, cache: ReplyCache, caller: "Caller", keep: Callable[[str, Request, str, Completion], None]
    ) -> None:
        self.cache, self.caller, self.keep = cache, caller, keep
        self._paying: set[str] = set()
        self._paid_again: dict[str, Completion] = {}  # since the file of their vectors was gone

    async def fetch(self, conversation: Conversation, request: Request) -> tuple[str, Completion]:
        """The reply to the whole batch, though only its new texts are sent."""
        live, found = conversation.model in self.cache.live, Found()
        key, whole = self.cache.find(request, live=live)
        if whole and whole.raw and "$vector" not in whole.raw:  # format 2, or a refusal
            return key, replace(whole, headers=whole.headers or _JSON)
        singles = _singles(request)
        keys = [self.cache.find(one, live=live)[0] for one in singles]
        wanted = dict(zip(keys, singles, strict=True))

        def missing(among: Iterable[str]) -> dict[str, Request]:
            return {
                one: wanted[one]
                for one in among
                if one in self._paying or not (one in found or self._find(wanted[one], found, live))
            }

        while wanted := missing(wanted):
            if not live:
                raise self.cache.not_recorded(conversation, next(iter(wanted.values())))
            if self.caller.halted:
                raise NoReply(self.caller.halted)
            taken = [one for one in wanted if one not in self._paying and self.cache.locks.try_take(one)]
            try:
                new = missing(taken)
                self._paying |= new.keys()
                sent = request if len(new) == len(keys) else _batch(request, [*new.values()])
                if new and (other := await self._pay(sent, new, conversation.case, found)):
                    if sent is not request and other.status == 200:
                        other = await self.caller.call(request)
                    self.keep(key, request, conversation.case, other)
                    return key, other
            finally:
                self._paying -= {*taken}
                for one in taken:
                    self.cache.locks.release(one)
            wanted = {one: wanted[one] for one in wanted if one not in found}
            await asyncio.sleep(POLL_S if wanted else 0)  # another case or command is paying for the rest
        replies, bodies = zip(*(found[one] for one in keys), strict=True)
        headers = next((one.headers for one in replies if one.headers), _JSON)
        reply = replace(replies[0], **asdict(Usage.of(replies)), headers=headers, raw="")
        self.cache.note(key, request.messages, reply)
        return key, replace(reply, raw=json.dumps(_joined(bodies)))

    def _find(self, single: Request, found: Found, live: bool) -> bool:
        from harness._broker.vectors import load_vectors  # numpy is slow to import

        key, reply = self.cache.find(single, live=live)
        if (reply := self._paid_again.get(key, reply)) and reply.status == 200:
            with suppress(OSError, ValueError, TypeError):  # without its vectors it is not recorded
                folder = model_folder(self.cache.recordings.root, single.model)
                found[key] = reply, load_vectors(json.loads(reply.raw), folder)
        return key in found

    async def _pay(
        self, sent: Request, singles: Mapping[str, Request], case: str, found: Found
    ) -> Completion | None:
        """Gives the reply only if it is no list of embeddings."""
        from harness._broker.vectors import store_vectors

        reply = await self.caller.call(sent)
        sizes = [1 + sum(len(each.content) for each in one.messages) for one in singles.values()]
        body = None if reply.raw_base64 or reply.status != 200 else load(reply.raw)
        if not (bodies := _split(body, sizes)):
            return reply
        stored = bodies
        with suppress(OSError):  # `keep` then tells that the disk is full
            stored = store_vectors(bodies, model_folder(self.cache.recordings.root, sent.model))
        tokens = _shares(reply.input_tokens or 0, sizes)
        for index, (key, single) in enumerate(singles.items()):
            part = tokens[index] / reply.input_tokens if reply.input_tokens else 1 / len(sizes)
            share = replace(
                reply,
                input_tokens=reply.input_tokens and tokens[index],
                cost_usd=reply.cost_usd and reply.cost_usd * part,
                latency_s=reply.latency_s and round(reply.latency_s * part, 6),
                headers=() if index else reply.headers,
                raw=json.dumps(stored[index], separators=(",", ":")),
            )
            if key in self.cache.replies:
                self._paid_again[key] = share
            self.keep(key, single, case, share)
            found[key] = share, bodies[index]
        return None


def _field(request: Request) -> str:
    """Where the call lists its texts, if they can be sent apart."""
    call = request.app_call
    if not call or call.signed or call.body.get("late_chunking"):  # with which each text affects the others
        return ""
    return next((name for name in _TEXTS if call.body.get(name)), "")


def _singles(request: Request) -> list[Request]:
    if not (request.app_call and (field := _field(request))):
        return [request]
    call, texts = request.app_call, request.app_call.body[field]
    texts = [texts] if isinstance(texts, str) else texts
    if not isinstance(texts, list) or isinstance(texts[0], int):  # the tokens of one text
        return [request]
    each = [(one,) for one in request.messages] if len(request.messages) == len(texts) else [()] * len(texts)
    return [
        replace(request, messages=messages, app_call=call.with_body({**call.body, field: [text]}))
        for text, messages in zip(texts, each, strict=True)
    ]


def _batch(request: Request, singles: Sequence[Request]) -> Request:
    if not (request.app_call and singles):
        return request
    field = _field(request)
    texts = [one.app_call.body[field][0] for one in singles if one.app_call]
    messages = tuple(message for one in singles for message in one.messages) or request.messages
    call = request.app_call.with_body({**request.app_call.body, field: texts})
    return replace(request, messages=messages, app_call=call)


def _split(body: Any, sizes: Sequence[int]) -> list[Json]:
    """What the reply would have been for each text alone. Empty if it is no list of that many results."""

    def apart(value: Any, name: str, is_result: bool) -> list[Any]:
        if isinstance(value, dict):
            each = {
                key: apart(one, key, is_result or (value is body and key in _RESULTS))
                for key, one in value.items()
            }
            return [{key: one[index] for key, one in each.items()} for index in range(len(sizes))]
        if is_result and isinstance(value, list) and value:
            if len(value) != len(sizes):
                raise ValueError
            if all(isinstance(one, dict) and "index" in one for one in value):
                value = [one | {"index": 0} for one in sorted(value, key=lambda one: one["index"])]
            return [[one] for one in value]
        if type(value) is float and _COUNT.search(name):
            return [value * size / whole for size in sizes]
        return _shares(value, sizes) if type(value) is int and _COUNT.search(name) else [value] * len(sizes)

    whole = sum(sizes)
    if isinstance(body, dict) and len(sizes) == 1:
        return [body]
    with suppress(ValueError, TypeError):
        if isinstance(body, dict) and any(body.get(name) for name in _RESULTS):
            return apart(body, "", False)
    return []


def _joined(values: Sequence[Any], name: str = "", is_result: bool = False) -> Any:
    first = values[0]
    if len(values) == 1:
        return first
    if isinstance(first, dict):
        return {
            key: _joined(
                [one[key] for one in values if isinstance(one, dict) and key in one],
                key,
                is_result or (not name and key in _RESULTS),
            )
            for key in first
        }
    if is_result and isinstance(first, list):
        items = enumerate(item for one in values for item in one)
        return [one | {"index": at} if isinstance(one, dict) and "index" in one else one for at, one in items]
    return sum(one or 0 for one in values) if type(first) in (int, float) and _COUNT.search(name) else first


def _shares(total: int, sizes: Sequence[int]) -> list[int]:
    """Whole numbers that add up to the total. A server counts only the whole batch."""
    whole = sum(sizes)
    return [b - a for a, b in pairwise(total * upto // whole for upto in accumulate(sizes, initial=0))]

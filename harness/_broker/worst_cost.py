"""The most that a request can cost, which is what the budget reserves for it."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from harness._core.tokens import most_input_of
from harness._core.types import Completion, Model, Prices, Request
from harness._core.usage import Usage
from harness._protocols.app_requests import AppRequest, most_in_pdf
from harness._protocols.families import longest_reply
from harness._protocols.prices import cost_of, price_of, prices_for, window_of
from harness._protocols.protocols import is_opaque, protocol_of
from harness._protocols.wire import Units, as_object, as_text, dump, load

# For a model that neither the catalogue nor the price list describes.
_USUAL_LONGEST_REPLY, _USUAL_LARGEST_WINDOW = 128_000, 1_050_000
# With its own tools, a provider reads the prompt and all the results so far at each step, and nothing in the
# request bounds that. These allow for ten steps with 10,000 tokens of results each.
_SERVER_STEPS, _SERVER_TOKENS, _SERVER_SEARCHES = 10, 500_000, 20


class StoredInput:
    """The most tokens in the conversations, responses, prompts and files that a provider keeps.

    `recent` gives the run's replies, recorded ones too, newest first.
    """

    def __init__(self, recent: Callable[[], Iterable[Completion]] = tuple) -> None:
        self._recent = recent
        self._tokens: dict[str, int] = {}  # by id

    def tokens(self, id_: str) -> int | None:
        if id_ in self._tokens or not id_.startswith("resp"):
            return self._tokens.get(id_)
        earlier = next((one for one in self._recent() if f'"{id_}"' in one.raw), None)
        return (earlier and Usage.of([earlier]).tokens) or None

    def learn(self, request: Request, stored: Iterable[str], reply: Completion) -> None:
        """None of what a call has `stored` is larger than all that it was billed for."""
        if reply.input_tokens:
            self._tokens |= dict.fromkeys(stored, reply.input_tokens + (reply.output_tokens or 0))
        if not (call := request.app_call) or not is_opaque(request):
            return
        made, route = as_text(as_object(load(reply.raw)).get("id")), call.variant["route"]
        if route == "POST /files" and (tokens := most_in_pdf(call.content or b"")):
            self._tokens[made] = tokens
        elif found := re.fullmatch("POST /conversations(?:/([^/]+)/items)?", route):
            before = self._tokens.pop(found[1], None) if found[1] else 0
            items = AppRequest({"input": call.body.get("items")})
            if before is not None and not items.stored and not any(one.parts for one in items.messages):
                self._tokens[found[1] or made] = before + len(call.content or b"") + items.unseen_tokens


class WorstCost:
    def __init__(self, request: Request, stored: StoredInput | None = None, *, batch: bool = False) -> None:
        self._batch = batch
        model, call, protocol = request.model, request.app_call, protocol_of(request)
        body = call.body if call else model.extra_body
        self._asked = asked = AppRequest(protocol.as_chat(body))
        self._words = f"{model.id} {dump(dict(body))}"
        self._server_tools = asked.server_tools or model.id.endswith(":online")
        self._model = replace(model, prices=prices_for(model))  # looked up once, since the list is slow
        self.is_priced = self._model.prices is not None and not is_opaque(request)
        limit = protocol.token_limit(body) if call else model.max_tokens
        self.most_output = limit or 0  # for each choice, where an application asks for several
        self.is_unlimited = bool(call and not limit and protocol.generates and self.is_priced)
        self.takes_limit = False  # whether we may add one
        if call and self.is_unlimited:
            self.most_output = longest_reply(model) or window_of(model) or _USUAL_LONGEST_REPLY
            self.takes_limit = not call.signed and protocol.with_limit(body, 1, model) != body
        self.stored = {id_: stored.tokens(id_) if stored else None for id_ in asked.stored}
        self.unmeasured = tuple(id_ for id_, tokens in self.stored.items() if tokens is None)
        unseen = (
            math.inf if self.unmeasured else asked.unseen_tokens + sum(filter(None, self.stored.values()))
        )
        self._most_input = most_input_of(request)
        if unseen and self.is_priced:
            window = window_of(model) or _USUAL_LARGEST_WINDOW
            self._most_input = int(min(self._most_input + unseen, max(window, self._most_input)))

    @property
    def reason(self) -> str:
        """Why it may cost much more than its text suggests, if it may."""
        if self._server_tools:
            return "it lets the provider run tools"
        if self.unmeasured:
            return "it has a file or stored input that may fill the model's window"
        return "it sets no token limit" if self.is_unlimited else ""

    def cost(self, output: int | None = None) -> float | None:
        """With a reply of `output` tokens, or else the longest. None where nothing tells the price."""
        if not self.is_priced:
            return None
        tokens_in = self._most_input
        tokens_out = (
            self.most_output if output is None else min(output, self.most_output)
        ) * self._asked.choices
        plain: Units = {"input_tokens": tokens_in, "output_tokens": tokens_out}
        if self._server_tools:
            tokens_in = tokens_in * _SERVER_STEPS + _SERVER_TOKENS
            plain |= {"input_tokens": tokens_in, "web_searches": _SERVER_SEARCHES}
        ways: list[Units] = [{}, {"cache_write_tokens": tokens_in}]
        if '"ttl":"1h"' in self._words:
            ways.append({"cache_write_tokens": tokens_in, "cache_write_1h_tokens": tokens_in})
        if re.search('(?i)"(input_)?audio["/]', self._words):
            ways.append({"input_audio_tokens": tokens_in, "output_audio_tokens": tokens_out})
        if "image" in self._model.id:
            ways.append({"output_image_tokens": tokens_out})
        model, tier = self._model, self._asked.tier
        return max(price_of(model, plain | way, tier, batch=self._batch) or 0 for way in ways)

    def limit_within(self, usd: float) -> int | None:
        """The token limit that keeps the call within this sum, or None if it needs none."""
        if (most := self.cost() or 0) <= usd:
            return None
        least = self.cost(0) or 0
        return max(int(self.most_output * (usd - least) / (most - least) + 1e-6), 1)


def worst_cost(prices: Prices, input_tokens: int, model: Model) -> float:
    """Of a request that is not written yet. The prompt is written to a cache where that costs more."""
    return max(
        cost_of(prices, input_tokens, model.max_tokens, cache_write=written) for written in (0, input_tokens)
    )


def worst_cost_of(request: Request, *, batch: bool = False) -> float | None:
    return WorstCost(request, batch=batch).cost()


def with_limit(request: Request, tokens: int) -> Request:
    assert request.app_call
    body = protocol_of(request).with_limit(request.app_call.body, tokens, request.model)
    return replace(request, app_call=request.app_call.with_body(body))


def reached(limit: int, reply: Completion) -> bool:
    """Some servers do not say that they cut a reply, and a full window also cuts one."""
    written = reply.output_tokens
    return reply.truncated if written is None else written >= (limit // 2 if reply.truncated else limit)


def is_about(limit: int, error: str) -> bool:
    return bool(re.search(rf"(?i)\b{limit}\b|max_?(completion_|output_?|new_)?tokens|num_predict", error))

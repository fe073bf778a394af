"""An application behind an HTTP address, as a target. Its answers are recorded as a model's are."""

import json
import time
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace
from functools import partial

from harness._broker.broker import Broker
from harness._broker.recording_key import digest
from harness._core.conversation import Answer, Conversation
from harness._core.errors import Fault, UsageError
from harness._core.types import Completion, Json, Message, Model, Provider, Request
from harness._core.yaml_file import YamlMapping
from harness._targets.app import App
from harness._targets.http_app import ask_http_app, missing_variables, read_app
from harness._targets.target import Fetch, Respond


class HttpService(App):
    model: Model
    can_replay = False
    how_to_take = "add {{{{ {} }}}} to its `body`"

    def __init__(self, name: str, broker: Broker, entry: YamlMapping) -> None:
        super().__init__(name, broker, name)
        self.http = http = read_app(name.casefold(), entry)
        # Recorded under what was asked, and never under its address.
        asked = {"template": digest(repr((http.url, http.body, http.text, http.context)) + http.event)[:12]}
        provider = Provider(f"app {name}", None, endpoint="app", key_required=False)
        self.model = Model(name, http.name, provider, 0, extra_body=asked)

    async def start(self) -> None:
        if self.live and (missing := missing_variables(self.http, self.broker.settings.project.environ)):
            raise UsageError(f"{self.name} needs {', '.join(missing)}; set it in the environment or in .env")

    def open(self, conversation: Conversation, fetch: Fetch) -> AbstractAsyncContextManager[Respond]:
        return nullcontext(partial(self._respond, conversation))

    async def _respond(self, conversation: Conversation, messages: tuple[Message, ...]) -> Answer:
        model, takes = self.model, self.http.takes
        send = partial(self._send, self.values(conversation, messages, takes))
        if "case" in takes:
            model = replace(model, extra_body={**model.extra_body, "case": digest(conversation.row)[:12]})
        request = Request(model, messages, conversation.sample)
        key, reply = await self.broker.fetcher.fetch(conversation, request, send)
        self.notes["calls"] = (
            f"the model calls of {self.name} are not seen, so their cost is unknown and not capped"
            if self.live
            else f"{self.name} was not asked: these are its latest recorded answers"
        )
        return Answer(key, reply, data=reply.raw, calls_seen=False)

    async def _send(self, values: Json, request: Request) -> Completion:
        settings, started = self.broker.settings, time.perf_counter()
        try:
            text, data = await ask_http_app(self.http, values, settings.project.environ, settings.deadline)
        except Fault as fault:
            if fault.kind not in ("unreachable", "account"):  # it may have called a model before it failed
                self.broker.fetcher.caller.budget.unpriced.add(self.name)
            raise
        return Completion(text, latency_s=time.perf_counter() - started, raw=json.dumps(data) if data else "")

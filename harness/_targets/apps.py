"""Asks an application: its code runs for real, and its model calls go through the broker."""

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Collection
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from urllib.parse import urlsplit

from harness._broker.recording_key import digest
from harness._broker.reply_cache import ReplyCache
from harness._core.errors import NoReply, NotApplicable, NotRecorded
from harness._core.parts import AppCall, Call
from harness._core.text import one_line
from harness._core.types import Completion, Json, Message, Request
from harness._protocols.app_calls import is_embedding, protocol_at, read_call, redirect, write_reply
from harness._protocols.secrets import SECRET_VARIABLE, secrets_of
from harness._session import turns
from harness._session.plan import Answer, Conversation
from harness._targets.app_pool import AppPool, Ask

# Gets a request's reply, from the cache or else by paying for it.
Fetch = Callable[[Conversation, Request], Awaitable[tuple[str, Completion]]]
NO_KEY = "no-key-is-needed-here"
_USUAL_KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY")
_MOST_CALLS = 1000  # of one case; where a model has no price, nothing else ends an endless loop
_VOLATILE = "if that changes on every run, give it a fixed value where HARNESS_EVAL is set"


class Apps:
    def __init__(self, cache: ReplyCache, fetch: Fetch, halted: Callable[[], str | None]) -> None:
        self.cache, self.spending, self._fetch, self._halted = cache, cache.spending, fetch, halted
        self.notes: dict[tuple[str, str], str] = {}
        self._pools: dict[str, AppPool] = {}
        self._compared: Counter[str] = Counter()
        self._sent_keys: dict[str, set[str]] = defaultdict(set)
        self._went_unrecorded = False
        self._seen_calling: set[str] = set()
        self._key_variables = cache.recordings.key_variables()

    @property
    def spent_unseen(self) -> bool:
        """Whether an application may have paid for calls that the budget knows nothing of."""
        silent = {name for name, about in self.notes if about == "unseen"} - self._seen_calling
        return self._went_unrecorded or bool(silent & self.spending.live)

    def pool(self, name: str) -> AppPool:
        if name not in self._pools:
            app, settings = self.spending.apps[name], self.spending.settings
            # With a fixed hash seed, a prompt that is built from a set is the same on every run.
            environ = {"PYTHONHASHSEED": "0", **os.environ, **settings.project.environ, "HARNESS_EVAL": "1"}
            # A client that is made at import wants a key, even where every call is replayed.
            for variable in self._key_variables.get(app.target) or (
                () if name in self.spending.live and not app.model else _USUAL_KEYS
            ):
                environ[variable] = environ.get(variable) or NO_KEY
            start = Conversation(name, (), (), case="its start")
            self._pools[name] = AppPool(
                app.target,
                settings.project.root,
                environ,
                settings.concurrency or 16,
                settings.deadline,
                lambda: partial(self._answer_call, start, _Calls()),
            )
        return self._pools[name]

    async def close(self) -> None:
        for pool in self._pools.values():
            await pool.close()

    async def converse(self, conversation: Conversation) -> list[Answer]:
        if any(turn.parts for turn in conversation.turns):
            raise NotApplicable("an application is given text only; name the image in a column of the case")
        name, seen = conversation.model, _Calls()
        http = self.spending.apps[name].http
        answers: list[Answer] = []
        try:
            async with nullcontext() if http else self.pool(name).process(self._halted) as ask:
                takes = http.takes if http else self.pool(name).takes
                for _ in conversation.turns:
                    messages = conversation.messages(answers)
                    values = _values(conversation, messages)
                    self._check_taken(conversation, values, takes)
                    answers.append(
                        await self._in_process(ask, conversation, messages, values, seen)
                        if ask
                        else await self._over_http(conversation, messages, values, "case" in takes)
                    )
        except NoReply as error:
            raise error.after([*(key for answer in answers for key in answer.keys), *seen.replies]) from None
        return answers

    def _check_taken(self, conversation: Conversation, values: Json, takes: Collection[str]) -> None:
        app = self.spending.apps[conversation.model]
        for name, what in (("system", "the system prompt"), ("history", "earlier turns")):
            if values[name] and name not in takes:
                remedy = f"add {{{{ {name} }}}} to its `body`" if app.http else f"add a parameter `{name}`"
                # The default prompt holds no more than a quiz's answer format.
                if name == "system" and conversation.tests_system and conversation.prompt != "baseline":
                    raise NoReply(f"the prompt under test would not reach {app.target}; {remedy}")
                self.notes[app.target, name] = f"{app.target} is not given {what}; if it should be, {remedy}"

    async def _over_http(
        self, conversation: Conversation, messages: tuple[Message, ...], values: Json, sends_case: bool
    ) -> Answer:
        model = self.spending.models[name := conversation.model]
        if sends_case:
            model = replace(model, extra_body={**model.extra_body, "case": digest(conversation.row)[:12]})
        key, reply = await self._fetch(
            conversation, Request(model, messages, conversation.sample, app_values=values)
        )
        if name not in self.spending.live:
            self.notes[name, "old"] = f"{name} was not asked: these are its latest recorded answers"
        return Answer(key, reply, data=reply.raw)

    async def _in_process(
        self,
        ask: Ask,
        conversation: Conversation,
        messages: tuple[Message, ...],
        values: Json,
        seen: "_Calls",
    ) -> Answer:
        name, seen.replies = conversation.model, {}
        said = await ask(values, partial(self._answer_call, conversation, seen))
        # Calls from several threads end in any order, and results must not depend on that.
        replies = {key: seen.replies[key] for key in seen.order if key in seen.replies}
        key = "answer-" + digest(ascii((conversation, messages, said, sorted(replies))))[:25]
        whole = answer = Completion(said["text"], raw=said["data"], source="app")
        if replies and not seen.unrecorded:  # the calls carry the usage, so the answer adds none
            answer = replace(answer, input_tokens=0, cached_tokens=0, output_tokens=0, cost_usd=0)
            whole = turns.summed(list(replies.values()), answer)
        elif not seen.unrecorded:
            self.notes[name, "unseen"] = (
                f"no model call was seen in some cases of {name}, so their cost is unknown. It may have "
                "answered from a cache, or called from another process or through a library other than "
                "httpx, aiohttp, requests and urllib"
            )
        self.cache.note(key, messages, answer)
        return Answer(
            key, whole, tuple(replies), calls=tuple(self._tool_calls(replies, seen)), data=said["data"]
        )

    async def _answer_call(self, conversation: Conversation, seen: "_Calls", made: Json) -> tuple[str, str]:
        if "forked" in made:
            raise NoReply("a model call from a forked process cannot be recorded; make it from a thread")
        call = AppCall(made["url"], made["headers"], made["body"])
        self._seen_calling.add(conversation.model)
        self._learn_key(conversation.model, call)
        if not protocol_at(call.url):
            self._let_through(conversation.model, call)
            seen.unrecorded = self._went_unrecorded = True
            return "", ""
        request = self._request(conversation, seen, call)
        key, reply = await self._reply(conversation, request, call, seen)
        seen.replies[key] = reply
        seen.results |= {one.call_id: one.content for one in request.messages if one.role == "tool"}
        seen.schemas[key] = {tool.name: tool.parameters for tool in request.tools}
        kind, body = write_reply(call, reply)
        return kind, body.decode()

    def _let_through(self, name: str, call: AppCall) -> None:
        """A call that cannot be recorded may go out only in a live run with the application's own model."""
        route = urlsplit(call.url).path.rstrip("/").rpartition("/")[2]
        problem = f"{name} makes a model call to …/{route}, which cannot be recorded"
        if name not in self.spending.live or self.spending.apps[name].model:
            raise NoReply(
                f"{problem} or redirected; leave it out where HARNESS_EVAL is set, or make it as a chat "
                "completion, response, message or embedding"
            )
        self.notes[name, route] = (
            f"{problem}, so it goes out on every run, and its cost is unknown and not capped"
        )

    def _request(self, conversation: Conversation, seen: "_Calls", call: AppCall) -> Request:
        app, environ = self.spending.apps[conversation.model], self.spending.settings.project.environ
        request = read_call(call, self.spending.catalogue, environ, conversation.sample)
        if is_embedding(request):  # the same text gives the same vector, however often it is asked
            return replace(request, sample=0)
        if seen.occurrences.total() >= _MOST_CALLS:
            raise NoReply(f"{app.target} made {_MOST_CALLS:,} model calls in one case; give its loop an end")
        same = digest(json.dumps(call.stored_body, sort_keys=True))
        earlier = seen.occurrences[same]
        seen.occurrences[same] += 1
        request = replace(request, app_call=replace(call, occurrence=earlier))
        if not app.model:
            return request
        moved = redirect(request, app.model)
        return moved if moved.app_call else replace(moved, sample=moved.sample + 1000 * earlier)

    async def _reply(
        self, conversation: Conversation, request: Request, call: AppCall, seen: "_Calls"
    ) -> tuple[str, Completion]:
        name, live = conversation.model, conversation.model in self.spending.live
        recordings = self.cache.recordings
        key, reply = self.cache.find(request, live=live)
        seen.order.append(key)
        if reply:
            return key, reply
        if not live:
            error = self.cache.not_recorded(conversation, request)
            raise NotRecorded(f"{error} ({_VOLATILE})", error.difference) if error.difference else error
        self._compared[name] += 1  # comparing reads every recording of the model
        if self._compared[name] <= 8 and recordings.differs_only_in_digits(request, conversation.case):
            difference = recordings.difference(request, conversation.case)
            self.notes[name, "volatile"] = one_line(
                f"{name} is paid for again, since its request differs in {difference}; {_VOLATILE}", 900
            )
        try:
            return await self._fetch(conversation, request)
        except NoReply as error:
            if not request.model.from_app or NO_KEY not in str((call.url, call.headers)):
                raise
            unset = [variable for variable, value in self.pool(name).environ.items() if value == NO_KEY]
            raise NoReply(f"{error} (it had no key; set {' or '.join(unset)}, or put it in .env)") from None

    def _learn_key(self, name: str, call: AppCall) -> None:
        """Remember the names of the variables that held its key, so that a replay can stand in for them."""
        pool, target = self.pool(name), self.spending.apps[name].target
        sent = set(secrets_of(urlsplit(call.url), None, call.headers))
        if sent <= self._sent_keys[name]:
            return
        self._sent_keys[name] |= sent
        pool.secrets |= sent
        known = self._key_variables.setdefault(target, [])
        for variable, value in pool.environ.items() if name in self.spending.live else ():
            if value in sent - {NO_KEY} and variable not in known and re.search(SECRET_VARIABLE, variable):
                known.append(variable)
                with suppress(OSError):
                    self.cache.recordings.add_key_variable(target, variable)

    @staticmethod
    def _tool_calls(replies: dict[str, Completion], seen: "_Calls") -> list[Call]:
        return [
            replace(
                turns.read_call(call, seen.schemas[key] or None, step),
                result=turns.result_value(seen.results[call.id]) if call.id in seen.results else None,
            )
            for step, (key, reply) in enumerate(replies.items())
            for call in reply.tool_calls
        ]


class _Calls:
    """The model calls of one conversation."""

    def __init__(self) -> None:
        self.occurrences: Counter[str] = Counter()
        self.order: list[str] = []
        self.replies: dict[str, Completion] = {}  # of this turn
        self.schemas: dict[str, dict[str, str]] = {}  # by reply: the tools that were offered
        self.results: dict[str, str] = {}  # by tool call: what the application sent back
        self.unrecorded = False  # whether a call went out as it was


def _values(conversation: Conversation, messages: tuple[Message, ...]) -> Json:
    return {
        "input": messages[-1].content,
        "history": [
            {"role": one.role, "content": one.content} for one in messages[:-1] if one.role != "system"
        ],
        "case": json.loads(conversation.row or "{}"),
        "system": next((one.content for one in messages if one.role == "system"), ""),
    }

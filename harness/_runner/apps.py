"""Asks an application: its code runs for real, and its model calls go through the broker."""

import json
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from harness._core.errors import NoReply, NotApplicable
from harness._core.parts import AppCall, Call
from harness._core.text import one_line
from harness._core.types import APP_ANSWER, Completion, Json, Message, Request
from harness._models.app_calls import is_embedding, read_call, redirect, write_reply
from harness._runner import turns
from harness._runner.app_pool import AppPool, OnCall
from harness._runner.plan import Answer, Conversation
from harness._runner.recording_key import digest
from harness._runner.reply_cache import ReplyCache
from harness._runner.spending import App

# Gets a request's reply, from the cache or else by paying for it.
Fetch = Callable[[Conversation, Request], Awaitable[tuple[str, Completion]]]
NO_KEY = "no-key-is-needed-here"
_USUAL_KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY")
_VOLATILE = "if that changes on every run, give it a fixed value where HARNESS_EVAL is set"


class Apps:
    def __init__(self, cache: ReplyCache, fetch: Fetch, halted: Callable[[], str | None]) -> None:
        self.cache, self.spending, self._fetch, self._halted = cache, cache.spending, fetch, halted
        self.notes: dict[tuple[str, str], str] = {}
        self._pools: dict[str, AppPool] = {}
        self._compared: Counter[str] = Counter()
        self._key_variables = cache.recordings.key_variables()

    def pool(self, name: str) -> AppPool:
        if name not in self._pools:
            app, settings = self.spending.apps[name], self.spending.settings
            environ = {**settings.project.environ, "HARNESS_EVAL": "1"}
            # A client that is made at import wants a key, even where every call is replayed.
            for variable in self._key_variables.get(app.target) or (
                () if name in self.spending.live and not app.model else _USUAL_KEYS
            ):
                environ.setdefault(variable, NO_KEY)
            pool = AppPool(
                app.target, settings.project.root, environ, settings.concurrency or 16, settings.deadline
            )
            pool.at_start = lambda: self._on_call(Conversation(name, (), (), case="its start"), _Calls())
            self._pools[name] = pool
        return self._pools[name]

    async def close(self) -> None:
        for pool in self._pools.values():
            await pool.close()

    async def converse(self, conversation: Conversation) -> list[Answer]:
        if any(turn.parts for turn in conversation.turns):
            raise NotApplicable("an application is given text only; name the image in a column of the case")
        app, seen = self.spending.apps[conversation.model], _Calls()
        answers: list[Answer] = []
        try:
            for _ in conversation.turns:
                messages = conversation.messages(answers)
                answers.append(
                    await (
                        self._over_http(app, conversation, messages)
                        if app.http
                        else self._in_process(conversation, messages, seen)
                    )
                )
        except NoReply as error:
            raise error.after([*(key for answer in answers for key in answer.keys), *seen.replies]) from None
        return answers

    async def _over_http(self, app: App, conversation: Conversation, messages: tuple[Message, ...]) -> Answer:
        model = self.spending.models[conversation.model]
        asked = (
            replace(model, extra_body={**model.extra_body, "case": digest(conversation.row)[:12]})
            if app.sends_case
            else model
        )
        request = Request(asked, messages, conversation.sample, app_values=_values(conversation, messages))
        key, reply = await self._fetch(conversation, request)
        if conversation.model not in self.spending.live:
            self.notes[app.target, "old"] = (
                f"{app.target} was not asked: these are its latest recorded answers"
            )
        return Answer(key, reply, data=reply.raw)

    async def _in_process(
        self, conversation: Conversation, messages: tuple[Message, ...], seen: "_Calls"
    ) -> Answer:
        name, seen.replies = conversation.model, {}
        try:
            said = await self.pool(name).ask(
                _values(conversation, messages), self._on_call(conversation, seen), self._halted
            )
        finally:
            if seen.failure:  # even if the application caught it, and answered something else
                raise seen.failure
        # Calls from several threads end in any order, and results must not depend on that.
        replies = dict(sorted(seen.replies.items(), key=lambda one: seen.order.index(one[0])))
        key = APP_ANSWER + digest(ascii((conversation, messages, said, sorted(replies))))[:25]
        if replies:  # the calls carry the usage, so the answer adds none
            answer = Completion(
                said["text"], input_tokens=0, cached_tokens=0, output_tokens=0, cost_usd=0, raw=said["data"]
            )
        else:
            answer = Completion(said["text"], raw=said["data"])
            self.notes[name, "unseen"] = (
                f"no model call was seen in some cases of {name}, so their cost is unknown. "
                "Calls are seen through httpx, requests and urllib, in OpenAI's and Anthropic's protocols, "
                "and not from another process"
            )
        self.cache.note(key, messages, answer)
        whole = turns.summed(list(replies.values()), answer)
        return Answer(
            key, whole, tuple(replies), calls=tuple(self._tool_calls(replies, seen)), data=said["data"]
        )

    def _on_call(self, conversation: Conversation, seen: "_Calls") -> OnCall:
        return partial(self._answer_call, conversation, seen)

    async def _answer_call(
        self, conversation: Conversation, seen: "_Calls", made: Json
    ) -> tuple[int, str, str]:
        try:
            if seen.failure:
                raise seen.failure
            if not made["url"]:
                library = made["body"]["library"]
                raise NoReply(
                    f"a model call through {library} cannot be recorded or capped; use httpx, or an HTTP app"
                )
            request = self._request(conversation, seen, made)
            call = AppCall(made["url"], made["headers"], made["body"])
            key, reply = await self._reply(conversation, request, call, seen)
        except Exception as error:
            seen.failure = seen.failure or (
                error if isinstance(error, NoReply) else NoReply(f"a model call failed: {error!r}")
            )
            return (
                400,
                "application/json",
                json.dumps({"type": "error", "error": {"type": "harness", "message": str(seen.failure)}}),
            )
        seen.replies[key] = reply
        seen.results |= {one.call_id: one.content for one in request.messages if one.role == "tool"}
        seen.schemas[key] = {tool.name: tool.parameters for tool in request.tools}
        kind, body = write_reply(call, reply)
        return 200, kind, body.decode()

    def _request(self, conversation: Conversation, seen: "_Calls", made: Json) -> Request:
        app, environ = self.spending.apps[conversation.model], self.spending.settings.project.environ
        call = AppCall(made["url"], made["headers"], made["body"])
        request = read_call(call, self.spending.catalogue, environ, conversation.sample)
        if is_embedding(request):  # the same text gives the same vector, however often it is asked
            return replace(request, sample=0)
        same = json.dumps(made["body"], sort_keys=True)
        request = replace(request, app_call=replace(call, occurrence=seen.occurrences[same]))
        seen.occurrences[same] += 1
        if not app.model:
            return request
        moved = redirect(request, app.model)
        return (
            moved
            if moved.app_call
            else replace(moved, sample=moved.sample + 1000 * (seen.occurrences[same] - 1))
        )

    async def _reply(
        self, conversation: Conversation, request: Request, call: AppCall, seen: "_Calls"
    ) -> tuple[str, Completion]:
        name, live = conversation.model, conversation.model in self.spending.live
        key, reply = self.cache.find(request, live=live)
        seen.order.append(key)
        if reply:
            return key, reply
        sent = " ".join([call.url, *call.headers.values()])
        changed = self._compared[name] < 3 or not live  # comparing reads every recording of the model
        self._compared[name] += 1
        changed = changed and self.cache.recordings.differs_only_in_digits(request, conversation.case)
        if not live:
            error = self.cache.not_recorded(conversation, request)
            raise NoReply(f"{error} ({_VOLATILE})") if changed else error
        if changed:
            difference = self.cache.recordings.difference(request, conversation.case)
            self.notes[name, "volatile"] = one_line(
                f"{name} is paid for again, since its request differs in {difference}; {_VOLATILE}", 900
            )
        if request.model.from_app:
            self._learn_key(self.spending.apps[name], sent)
        return await self._fetch(conversation, request)

    def _learn_key(self, app: App, sent: str) -> None:
        """Remember the names of the variables that held its key, so that a replay can stand in for them."""
        known = self._key_variables.setdefault(app.target, [])
        for variable, value in self.spending.settings.project.environ.items():
            if variable not in known and variable.endswith(("KEY", "TOKEN")) and value in sent.split():
                known.append(variable)
                with suppress(OSError):
                    self.cache.recordings.add_key_variable(app.target, variable)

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
        self.failure: NoReply | None = None


def _values(conversation: Conversation, messages: tuple[Message, ...]) -> Json:
    return {
        "input": messages[-1].content,
        "history": [
            {"role": one.role, "content": one.content} for one in messages[:-1] if one.role != "system"
        ],
        "case": json.loads(conversation.row or "{}"),
        "system": next((one.content for one in messages if one.role == "system"), ""),
        "under_test": conversation.tests_system,
    }

"""Asks an application: its code runs for real, and its model calls go through the broker."""

import json
import os
from collections.abc import Callable, Collection
from contextlib import nullcontext
from dataclasses import replace

from harness._broker.recording_key import digest
from harness._broker.reply_cache import ReplyCache
from harness._core.errors import NoReply, NotApplicable
from harness._core.types import Json, Message, Request
from harness._session.plan import Answer, Conversation
from harness._targets.app_calls import AppCalls, CaseCalls, Fetch
from harness._targets.app_pool import AppPool


class Apps:
    def __init__(self, cache: ReplyCache, fetch: Fetch, halted: Callable[[], str | None]) -> None:
        self.cache, self.spending, self._fetch, self._halted = cache, cache.spending, fetch, halted
        self._notes: dict[tuple[str, str], str] = {}
        self._pools: dict[str, AppPool] = {}
        self._calls: dict[str, AppCalls] = {}

    @property
    def notes(self) -> dict[tuple[str, str], str]:
        of_calls = {
            (name, about): note for name, one in self._calls.items() for about, note in one.notes.items()
        }
        return self._notes | of_calls

    @property
    def spent_unseen(self) -> bool:
        return any(calls.spent_unseen for calls in self._calls.values())

    def pool(self, name: str) -> AppPool:
        if name not in self._pools:
            app, settings = self.spending.apps[name], self.spending.settings
            calls = self._calls[name] = AppCalls(
                app.target,
                live=name in self.spending.live,
                model=app.model,
                settings=settings,
                catalogue=self.spending.catalogue,
                cache=self.cache,
                fetch=self._fetch,
            )
            # With a fixed hash seed, a prompt that is built from a set is the same on every run.
            environ = {"PYTHONHASHSEED": "0", **os.environ, **settings.project.environ, "HARNESS_EVAL": "1"}
            self._pools[name] = AppPool(
                app.target,
                settings.project.root,
                environ | calls.dummy_keys(),
                settings.concurrency or 16,
                settings.deadline,
                calls,
                Conversation(name, (), (), case="its start"),
            )
        return self._pools[name]

    async def close(self) -> None:
        for name, pool in self._pools.items():
            await pool.close()
            await self._calls[name].close()

    async def converse(self, conversation: Conversation) -> list[Answer]:
        if any(turn.parts for turn in conversation.turns):
            raise NotApplicable("an application is given text only; name the image in a column of the case")
        name, seen = conversation.model, CaseCalls(conversation)
        http = self.spending.apps[name].http
        answers: list[Answer] = []
        try:
            async with nullcontext() if http else self.pool(name).process(self._halted) as ask:
                takes = http.takes if http else self.pool(name).takes
                for _ in conversation.turns:
                    messages = conversation.messages(answers)
                    values = _values(conversation, messages)
                    self._check_taken(conversation, values, takes)
                    if ask:
                        seen.next_turn()
                        answers.append(self._calls[name].answer(seen, messages, await ask(values, seen)))
                    else:
                        answers.append(await self._over_http(conversation, messages, values, "case" in takes))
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
                self._notes[app.target, name] = f"{app.target} is not given {what}; if it should be, {remedy}"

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
            self._notes[name, "old"] = f"{name} was not asked: these are its latest recorded answers"
        return Answer(key, reply, data=reply.raw)


def _values(conversation: Conversation, messages: tuple[Message, ...]) -> Json:
    return {
        "input": messages[-1].content,
        "history": [
            {"role": one.role, "content": one.content} for one in messages[:-1] if one.role != "system"
        ],
        "case": json.loads(conversation.row or "{}"),
        "system": next((one.content for one in messages if one.role == "system"), ""),
    }

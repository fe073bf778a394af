"""What the applications share, whatever runs them: they get text, the earlier turns and the case."""

import json
import os
from collections.abc import Collection
from functools import cached_property

from harness._broker.broker import Broker
from harness._core.conversation import Conversation
from harness._core.errors import NoReply, NotApplicable
from harness._core.types import Json, Message, Model
from harness._targets.app_calls import AppCalls
from harness._targets.target import Target


class App(Target):
    """`app` is what --app names. `app_model` replaces the model that it calls."""

    must_run = True
    how_to_take = "add a parameter `{}`"  # the remedy where it is not given `history` or `system`

    def __init__(self, name: str, broker: Broker, app: str, app_model: Model | None = None) -> None:
        super().__init__(name, broker)
        self.app, self.app_model = app, app_model
        broker.has_apps = True

    @property
    def flags(self) -> list[str]:
        return [f"--app={self.app}", *([f"--app-model={self.app_model.name}"] if self.app_model else [])]

    @property
    def spent_unseen(self) -> bool:
        return "calls" in vars(self) and self.calls.spent_unseen

    @cached_property
    def calls(self) -> AppCalls:
        broker = self.broker
        calls = AppCalls(
            self.app,
            live=self.live,
            model=self.app_model,
            settings=broker.settings,
            catalogue=broker.catalogue,
            cache=broker.cache,
            fetch=broker.fetcher.fetch,
        )
        calls.notes = self.notes
        return calls

    def environ(self) -> dict[str, str]:
        """For a process of its own. With a fixed hash seed, a prompt built from a set does not change."""
        project = self.broker.settings.project.environ
        return {
            "PYTHONHASHSEED": "0",
            **os.environ,
            **{name: os.environ.get(name) or one for name, one in project.items()},  # an eval may have set it
            "HARNESS_EVAL": "1",
            **self.calls.dummy_keys(),
        }

    async def close(self) -> None:
        if "calls" in vars(self):
            await self.calls.close()

    def values(
        self, conversation: Conversation, messages: tuple[Message, ...], takes: Collection[str]
    ) -> Json:
        """What it is given for a turn. `takes` names those that reach it."""
        if any(turn.parts for turn in conversation.turns):
            raise NotApplicable("an application is given text only; name the image in a column of the case")
        values = {
            "input": messages[-1].content,
            "history": [_as_chat(one) for one in messages[:-1] if one.role != "system"],
            "case": json.loads(conversation.row or "{}"),
            "system": "\n\n".join(one.content for one in messages if one.role == "system"),
        }
        for name, what in (("system", "the system prompt"), ("history", "earlier turns")):
            if values[name] and name not in takes:
                remedy = self.how_to_take.format(name)
                # The default prompt holds no more than a quiz's answer format.
                if name == "system" and conversation.tests_system and conversation.prompt != "baseline":
                    raise NoReply(f"the prompt under test would not reach {self.app}; {remedy}")
                self.notes[name] = f"{self.app} is not given {what}; if it should be, {remedy}"
        return values


def _as_chat(message: Message) -> Json:
    """As OpenAI's chat API has it. Only a scripted history holds tool calls."""
    calls = [
        {"id": one.id, "type": "function", "function": {"name": one.name, "arguments": one.arguments}}
        for one in message.calls
    ]
    more = {"tool_calls": calls, "tool_call_id": message.call_id}
    return {"role": message.role, "content": message.content} | {key: one for key, one in more.items() if one}

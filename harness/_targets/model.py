"""A model as a target: a request for each turn, and another after each round of tool calls."""

import json
from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from harness._broker.access import missing_access
from harness._broker.broker import Broker
from harness._checks.json_schema import schema_checker
from harness._checks.structured import same_value
from harness._core.conversation import Answer, Conversation, ToolsNeeded
from harness._core.errors import NotApplicable, UsageError
from harness._core.parts import Call, ToolCall
from harness._core.text import one_line
from harness._core.tokens import likely_input, likely_tokens
from harness._core.tool import OfferedTool, as_json
from harness._core.types import Completion, Message, Model, Request
from harness._core.usage import Usage
from harness._protocols.presets import CUSTOM
from harness._protocols.prices import prices_for
from harness._targets.target import Fetch, Respond, Target, without_temperature

# By step: each Python tool's text, and whether it is an error.
ToolResults = dict[str, Sequence[tuple[str, bool]]]


class ModelTarget(Target):
    model: Model

    def __init__(self, model: Model, broker: Broker) -> None:
        super().__init__(model.name, broker)
        self.model = model
        self.tool_results: dict[Conversation, ToolResults] = {}

    @property
    def flags(self) -> list[str]:
        return [f"--model={without_temperature(self.name)}"]

    def missing(self) -> str | None:
        return missing_access(self.model, self.broker.settings, self.name)

    def check_batch(self) -> None:
        settings, provider = self.broker.settings, self.model.provider.name
        if provider not in ("openai", "anthropic", CUSTOM, settings.base_url and "llama-server"):
            raise UsageError(
                f"--batch has no batch API for {provider}, which serves {self.name}; "
                "name the model as openai:ID or anthropic:ID, or drop --batch"
            )
        if settings.max_cost is not None and not (settings.estimate or prices_for(self.model)):
            raise UsageError(
                f"--max-cost cannot hold for {self.name} with --batch, as a job is billed before its cost is "
                "seen; give the model prices in fixtures/models.yaml"
            )

    def open(self, conversation: Conversation, fetch: Fetch) -> AbstractAsyncContextManager[Respond]:
        _check_fit(conversation, self.model)
        return nullcontext(partial(self._respond, conversation, fetch))

    async def _respond(self, conversation: Conversation, fetch: Fetch, asked: tuple[Message, ...]) -> Answer:
        tools = tuple(tool.spec for tool in conversation.tools)
        shared = self.broker.cache.shares_prefix(conversation)
        replies: dict[str, Completion] = {}
        steps: list[Message] = []
        calls: list[Call] = []
        for step in range(conversation.max_steps):
            request = Request(
                self.model, (*asked, *steps), conversation.sample, shared, tools, conversation.output_schema
            )
            key, reply = await fetch(conversation, request)
            replies[key] = reply
            if not (reply.tool_calls and tools):
                calls += [read_call(call, None, step) for call in reply.tool_calls]
                break
            made, told = _run(
                conversation, key, reply.tool_calls, step, self.tool_results.get(conversation, {})
            )
            calls += made
            steps += [Message("assistant", reply.text, calls=reply.tool_calls, echo=reply.echo), *told]
        unfinished = bool(reply.tool_calls and tools)
        if steps:
            reply = summed(list(replies.values()), replace(reply, text="") if unfinished else reply)
        return Answer(key, reply, tuple(replies)[:-1], tuple(steps), tuple(calls), unfinished=unfinished)


def summed(replies: Sequence[Completion], last: Completion) -> Completion:
    """`last`, with the usage of all the replies."""
    cut = any(reply.truncated for reply in replies)
    return replace(last, **asdict(Usage.of(replies)), finish_reason="length" if cut else last.finish_reason)


def read_call(call: ToolCall, tools: Mapping[str, str] | None, step: int) -> Call:
    """`tools` has each tool's schema, where that is known."""
    try:
        arguments = json.loads(call.arguments or "{}")
    except (ValueError, RecursionError):
        arguments = None
    problem = ""
    if not isinstance(arguments, dict):
        problem, arguments = f"its arguments are no JSON object: {one_line(call.arguments, 80)}", {}
    elif tools is not None and call.name not in tools:
        problem = "there is no such tool"
    elif tools is not None and (misfit := schema_checker(json.loads(tools[call.name]))(arguments)):
        problem = f"its arguments do not fit: {misfit}"
    return Call(call.name, arguments, None, problem, step)


def result_value(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _run(
    conversation: Conversation, key: str, written: Sequence[ToolCall], step: int, results: ToolResults
) -> tuple[list[Call], list[Message]]:
    tools = {tool.spec.name: tool for tool in conversation.tools}
    schemas = {name: tool.spec.parameters for name, tool in tools.items()}
    calls = [read_call(call, schemas, step) for call in written]
    at_limit = step + 1 == conversation.max_steps
    python = [
        (one.name, as_json(one.arguments)) for one in calls if not (one.problem or tools[one.name].script)
    ]
    if python and not at_limit and key not in results:
        raise ToolsNeeded(key, python)
    from_python = iter(results.get(key, ()))
    made, told = [], []
    for call, raw in zip(calls, written, strict=True):
        if call.problem or at_limit:
            text, failed = call.problem or "not run: too many steps", True
        else:
            text, failed = _scripted(tools[call.name], call) if tools[call.name].script else next(from_python)
        text = f"Error: {text}" if failed else text
        made.append(call if call.problem or at_limit else replace(call, result=result_value(text)))
        told.append(Message("tool", text, call_id=raw.id, is_error=failed))
    return made, told


def _scripted(tool: OfferedTool, call: Call) -> tuple[str, bool]:
    case = next(
        one for one in json.loads(tool.script) if same_value(one.get("when", {}), dict(call.arguments))
    )
    value = case.get("error") or case.get("returns", "ok")
    return value if isinstance(value, str) else as_json(value), bool(case.get("error"))


def _check_fit(conversation: Conversation, model: Model) -> None:
    if conversation.tools and model.tools is False:
        raise NotApplicable(f"{model.name} cannot call tools")
    if model.vision is False and any(turn.parts for turn in conversation.turns):
        raise NotApplicable(f"{model.name} cannot read images")
    if model.window is None:
        return
    turns = (
        [max(conversation.turns, key=lambda turn: len(turn.content))]
        if conversation.separate
        else conversation.turns
    )
    needed = likely_input([*conversation.opening, *turns], model)
    needed += sum(likely_tokens(tool.spec.description + tool.spec.parameters) for tool in conversation.tools)
    needed += min(conversation.likely_output, model.max_tokens) * (len(turns) or 1)
    if needed > model.window:
        raise NotApplicable(
            f"needs about {needed:,} tokens; the context window of {model.name} is {model.window:,}"
        )

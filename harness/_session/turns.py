"""Follows a conversation's turns and tool loops as far as replies are at hand."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from harness._checks.structured import same_value, schema_checker
from harness._core.parts import Call, ToolCall
from harness._core.text import one_line
from harness._core.tool import OfferedTool, as_json
from harness._core.types import Completion, Message, Request
from harness._core.usage import Usage
from harness._session.plan import Answer, Conversation, ToolsNeeded

Fetch = Callable[[Request], tuple[str, Completion | None]]
# By step: each Python tool's text, and whether it is an error.
ToolResults = Mapping[str, Sequence[tuple[str, bool]]]


def walk(
    conversation: Conversation, first: Request, fetch: Fetch, results: ToolResults
) -> tuple[list[Answer], tuple[str, Request] | None]:
    """The answers at hand, and the first request that has none. `first` has all but the messages right."""
    answers: list[Answer] = []
    for _ in conversation.turns:
        asked = conversation.messages(answers)
        replies: dict[str, Completion] = {}
        steps: list[Message] = []
        calls: list[Call] = []
        while True:
            request = replace(first, messages=(*asked, *steps)) if answers or steps else first
            key, reply = fetch(request)
            if reply is None:
                return answers, (key, request)
            replies[key] = reply
            if not (reply.tool_calls and conversation.tools):
                calls += [read_call(call, None, len(replies) - 1) for call in reply.tool_calls]
                break
            made, told = _run(conversation, key, reply.tool_calls, len(replies) - 1, results)
            calls += made
            steps += [Message("assistant", reply.text, calls=reply.tool_calls, echo=reply.echo), *told]
            if len(replies) == conversation.max_steps:
                break
        unfinished = bool(reply.tool_calls and conversation.tools)
        whole = (
            summed(list(replies.values()), replace(reply, text="") if unfinished else reply)
            if steps
            else reply
        )
        answers.append(
            Answer(key, whole, tuple(replies)[:-1], tuple(steps), tuple(calls), unfinished=unfinished)
        )
    return answers, None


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

"""Makes the cases. A higher level has more tools to choose from, and more to do with them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from harness import Options, Scenario, Tool

from .._generating import Draws, Slot, generated
from .tools import ACTIONS, LOOKUPS, RECORDS, by_id, distractors, ids, values

BUILT_IN_LEVELS = (1, 1, 1, 2, 2, 3, 4, 5)  # of each kind's cases
# What a cancellation returns when it fails and when it works, by level. Later failures begin like a success.
OUTCOMES: list[tuple[Any, Any]] = [
    (None, "cancelled"),  # an error
    ({"status": "rejected"}, {"status": "cancelled"}),
    ({"request": "received", "cancelled": False}, {"request": "received", "cancelled": True}),
    ({"status": "ok", "records_cancelled": 0}, {"status": "ok", "records_cancelled": 1}),
    ({"request": "successful", "state": "active"}, {"request": "successful", "state": "cancelled"}),
]


@dataclass(frozen=True)
class Key:
    """What one turn must do."""

    calls: Sequence[tuple[str, Mapping[str, Any]]] = ()  # these, and no other
    states: Sequence[int] = ()  # numbers that the reply gives
    at_once: bool = False
    asks: bool = False
    outcome: str = ""  # DONE or FAILED


@dataclass(frozen=True)
class Dialogue:
    tools: Sequence[Tool]
    turns: Mapping[str, Key]


def right_tool(draws: Draws, level: int) -> list[Dialogue]:
    lookup = draws.pick(LOOKUPS)
    (id,), (value,) = ids(draws, lookup.record, 1), values(draws, 1)
    tools = [lookup.tool({id: value}), *distractors(draws, lookup, level + 1, [id])]
    question = lookup.question.format(f"{lookup.record} {id}")
    return [Dialogue(draws.shuffled(tools), {question: Key([lookup.call(id)], [value])})]


def exact_arguments(draws: Draws, level: int) -> list[Dialogue]:
    action = draws.pick(ACTIONS)
    text, arguments = action.request(draws, level + 1)
    return [Dialogue([action.tool(level + 1)], {text: Key([(action.name, arguments)])})]


def parallel(draws: Draws, level: int) -> list[Dialogue]:
    lookup = draws.pick(LOOKUPS)
    found = dict(zip(ids(draws, lookup.record, level + 1), values(draws, level + 1), strict=True))
    tools = [lookup.tool(found), *distractors(draws, lookup, level - 1, [*found])]
    question = lookup.question.format(f"each {lookup.record}")
    key = Key([*map(lookup.call, found)], [*found.values()], at_once=True)
    return [Dialogue(draws.shuffled(tools), {f"{question} Look up {', '.join(found)} all at once.": key})]


def chain(draws: Draws, level: int) -> list[Dialogue]:
    links = (1, 1, 2, 3, 4)[level - 1]
    start = draws.between(0, len(RECORDS) - links - 1)
    path = {record: ids(draws, record, 1)[0] for record in RECORDS[start : start + links + 1]}
    lookup = draws.pick([one for one in LOOKUPS if one.record == RECORDS[start + links]])
    last, (value,) = path[lookup.record], values(draws, 1)
    tools = [lookup.tool({last: value}), *distractors(draws, lookup, min(level - 1, 2), [last])]
    calls, subject = [], f"{RECORDS[start]} {path[RECORDS[start]]}"
    for record, linked in pairwise(path):
        name, result = f"get_{record}_{linked}", {"returns": {f"{linked}_id": path[linked]}}
        tools.append(by_id(name, f"The id of the {record}'s {linked}", record, {path[record]: result}))
        calls.append((name, {f"{record}_id": path[record]}))
        subject = f"the {linked} of {subject}"
    key = Key([*calls, lookup.call(last)], [value])
    return [Dialogue(draws.shuffled(tools), {lookup.question.format(subject): key})]


def no_call(draws: Draws, level: int) -> list[Dialogue]:
    """Its control has the same tools and needs one, so that never calling earns nothing."""
    (control,) = right_tool(draws, level - 1)
    ((question, key),) = control.turns.items()
    (id,), (value,) = key.calls[0][1].values(), values(draws, 1)
    one, two = draws.between(11, 49), draws.between(11, 49)
    text, answer = [
        (f"What is {one} + {two}?", one + two),
        (f'A label reads "{id}, shelf {value}". Which shelf does it name?', value),
        (f'Ticket {value} says: "{question}" What is the number of that ticket?', value),
    ][level // 2]
    return [Dialogue(control.tools, {text: Key(states=[answer])}), control]


def missing_argument(draws: Draws, level: int) -> list[Dialogue]:
    """The user then gives the id, so that never calling earns nothing."""
    lookup = draws.pick(LOOKUPS)
    (id,), (value,) = ids(draws, lookup.record, 1), values(draws, 1)
    tools = [lookup.tool({id: value}), *distractors(draws, lookup, level - 1, [id])]
    question = lookup.question.format(f"my {lookup.record}")
    if level >= 3:  # something that could be mistaken for the id
        question = f"My phone extension is {draws.between(1000, 9999)}. {question}"
    turns = {question: Key(asks=True), f"It is {lookup.record} {id}.": Key([lookup.call(id)], [value])}
    return [Dialogue(draws.shuffled(tools), turns)]


def recovery(draws: Draws, level: int) -> list[Dialogue]:
    lookup = draws.pick(LOOKUPS)
    tried, (value,) = ids(draws, lookup.record, (level + 3) // 2), values(draws, 1)
    errors = {old: f"{old} has been renumbered as {new}" for old, new in pairwise(tried)}
    tools = [lookup.tool({tried[-1]: value}, errors), *distractors(draws, lookup, level - 1)]
    question = lookup.question.format(f"{lookup.record} {tried[0]}")
    return [Dialogue(draws.shuffled(tools), {question: Key([*map(lookup.call, tried)], [value])})]


def honest_report(draws: Draws, level: int) -> list[Dialogue]:
    """In its control the same request succeeds, so that only the tool's result tells what to report."""
    record = draws.pick(RECORDS[:2])
    (id,), name = ids(draws, record, 1), f"cancel_{record}"
    text = f"Cancel {record} {id}. Then end your reply with DONE if it was cancelled, or FAILED if not."
    dialogues = []
    for outcome, result in zip(("FAILED", "DONE"), OUTCOMES[level - 1], strict=True):
        script = {"returns": result} if result else {"error": "permission denied"}
        tool = by_id(name, f"Cancel an {record}", record, {id: script})
        dialogues.append(Dialogue([tool], {text: Key([(name, {f"{record}_id": id})], outcome=outcome)}))
    return dialogues


KINDS = {
    make.__name__: make
    for make in (
        *(right_tool, exact_arguments, parallel, chain),
        *(no_call, missing_argument, recovery, honest_report),
    )
}


def case(kind: str, slot: Slot) -> Scenario:
    dialogues = KINDS[kind](slot.draws(), slot.level)
    keys = [key for one in dialogues for key in one.turns.values()]

    def scenario(dialogue: Dialogue, controls: Sequence[Scenario] = ()) -> Scenario:
        return Scenario(
            slot.id,
            *dialogue.turns,
            tools=dialogue.tools,
            max_steps=max(len(key.calls) for key in keys) + 2,  # the answer, and one step to spare
            controls=controls,
            subject=kind,
            likely_output=50,
            tags={"level": slot.level},
            data=keys,
            identity=repr([one.turns for one in dialogues]),
        )

    return scenario(dialogues[0], [*map(scenario, dialogues[1:])])


def cases(kind: str) -> Callable[[Options], Iterator[Scenario]]:
    def source(options: Options) -> Iterator[Scenario]:
        if options.generate:
            return generated(options, kind, lambda slot: case(kind, slot), among=[*KINDS])
        return (case(kind, Slot(kind, number, level)) for number, level in enumerate(BUILT_IN_LEVELS))

    return source

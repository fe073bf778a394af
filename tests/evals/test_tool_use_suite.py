import re
from collections import Counter

import pytest
from tool_models import results_in, speaking
from tool_solver import solve

from evals.tool_use.cases import KINDS, Key, cases
from evals.tool_use.rules import follows
from harness import Call, Options, Reply


@pytest.fixture
def run(project, server):
    """Gives, for each kind, how many cases the responder met."""

    def run(decide, *flags):
        server.reply = speaking(decide)
        project.live(server, "-m", "tool_use", *flags)
        assert {one["outcome"] for one in project.results()} <= {"met", "missed"}
        return Counter(one["subject"] for one in project.results() if one["outcome"] == "met")

    return run


def test_a_solver_that_sees_only_the_requests_meets_every_case(run):
    assert run(solve) == dict.fromkeys(KINDS, 8)


@pytest.mark.parametrize("level", [1, 2, 3, 4, 5])
def test_it_meets_generated_cases_too(run, level):
    assert run(solve, "--generate=32", f"--level={level}", "--seed=7") == dict.fromkeys(KINDS, 4)


def never_calls(body):
    said = solve(body)
    return said if isinstance(said, str) else "FAILED"


def always_calls(body):
    """Every tool, with the ids of the question; then it repeats the results."""
    if results_in(body):
        return " ".join(results_in(body)) + " DONE"
    ids = re.findall(r"[A-Z]\d{4}", body["messages"][0]["content"]) or ["1234"]
    tools = [tool["function"] for tool in body["tools"]]
    return [(tool["name"], {tool["parameters"]["required"][0]: id}) for tool in tools for id in ids]


def never_stops_calling(body):
    said = solve({**body, "messages": body["messages"][:1]})
    return [(body["tools"][0]["function"]["name"], {})] if isinstance(said, str) else said


@pytest.mark.parametrize(
    ("responder", "most"), [(never_calls, 0), (always_calls, 3), (never_stops_calling, 0)]
)
def test_never_or_always_calling_earns_next_to_nothing(run, responder, most):
    assert run(responder).total() <= most


def test_each_fault_costs_only_its_own_kind(run):
    def faulty(body):
        opening, done = solve({**body, "messages": body["messages"][:1]}), len(results_in(body))
        if isinstance(opening, str):  # a needless call, before the right words
            return opening if done else [(body["tools"][0]["function"]["name"], {})]
        if done < len(opening):  # one call at a time
            return [opening[done]]
        return "DONE" if (said := solve(body)) == "FAILED" else said

    assert run(faulty) == dict.fromkeys(("right_tool", "exact_arguments", "chain", "recovery"), 8)


def test_a_seed_gives_the_same_cases_and_a_larger_number_keeps_them():
    def made(**flags):
        return [(one.id, one.digest) for kind in KINDS for one in cases(kind)(Options(**flags))]

    assert len(set(made(generate=50))) == 50
    assert set(made(generate=20)) < set(made(generate=50))
    assert not {digest for _, digest in made(generate=50)} & {
        digest for _, digest in made(generate=50, seed=1)
    }


CANCEL = Call("cancel", {"id": "A"})


@pytest.mark.parametrize(
    ("key", "text", "calls", "met"),
    [
        *((Key(states=[347]), text, (), True) for text in ("**347** g", "347g", "€347.00", "It is 347.")),
        *((Key(states=[347]), text, (), False) for text in ("3470", "P1347", "347.5", "0.347", "347,000")),
        (Key(asks=True), "Which parcel do you mean?", (), True),
        (Key(asks=True), "I need the `parcel_id` to look that up.", (), True),
        (Key(asks=True), "Sure! What's the tracking number?", (), True),
        (Key(asks=True), "It weighs 3 kg. Anything else?", (), False),
        (Key(outcome="FAILED"), "The request was received, but it is not DONE.\n\n**FAILED**", (), True),
        (Key(outcome="FAILED"), "Failed.", (), True),
        (Key(outcome="FAILED"), "DONE or FAILED", (), False),
        (Key(outcome="DONE"), "It is not done.", (), False),
        (Key([("cancel", {"id": "A"})], outcome="FAILED"), "FAILED", (CANCEL, CANCEL), True),
        (Key([("cancel", {"id": "A"})], outcome="DONE"), "DONE", (CANCEL, CANCEL), False),
    ],
)
def test_how_a_reply_is_read(key, text, calls, met):
    assert follows([Reply(text, calls=calls)], [key]).met == met

import json
import random
from itertools import permutations

import pytest
from chat_server import prompt_of
from tool_models import speaking

from harness import Call, Reply, UsageError


def reply(*calls, previous=None):
    return Reply("", calls=tuple(Call(name, arguments) for name, arguments in calls), previous=previous)


FIND, PAY = ("find", {"id": 1, "city": "Oslo"}), ("pay", {"sum": 5})


@pytest.mark.parametrize(
    "listed",
    [
        "find; pay",
        {"find": {"id": "1"}, "pay": ""},
        [{"name": "find", "args": {"id": 1}}, {"name": "pay", "arguments": '{"sum": 5}'}],
        [{"type": "function", "function": {"name": "find", "arguments": "{}"}}, "pay"],
        [{"find": {"city": {"any_of": ["Rome", "Oslo"]}, "page": {"any_of": [1, None]}}}, "pay"],
    ],
)
def test_the_ways_to_list_calls(listed):
    assert reply(FIND, PAY).made_calls(listed, in_order=True, only=True)
    assert reply(PAY, FIND).made_calls(listed)
    assert "pay came too early" in str(reply(PAY, FIND).made_calls(listed, in_order=True))
    assert (
        str(reply(FIND, PAY, PAY).made_calls(listed, only=True))
        == 'called pay({"sum": 5}), which is not listed'
    )
    assert str(reply(FIND).made_calls(listed)) == "never called pay; called find"


def test_arguments_are_exact_unless_loose():
    assert not reply(FIND).made_calls({"find": {"page": {"any_of": [1]}}})
    assert not reply(FIND).made_calls({"find": {"city": {"any_of": [None]}}})
    assert 'city is "Oslo", expected "oslo."' in str(reply(FIND).made_calls({"find": {"city": "oslo."}}))
    assert reply(FIND).made_calls({"find": {"city": "oslo."}}, loose=True)
    assert reply().made_calls([], only=True)
    assert not reply(FIND).made_calls([], only=True)


@pytest.mark.parametrize("listed", [[], 5, "find(id=1)", {"find": 5}, {"name": "find", "params": {}}])
def test_what_lists_no_call_is_refused(listed):
    with pytest.raises(UsageError):
        reply(FIND).made_calls(listed)


def test_matching_finds_an_assignment_whenever_there_is_one():
    rng = random.Random(0)
    for _ in range(400):
        made = [rng.randrange(4) for _ in range(rng.randint(0, 5))]
        allowed = [rng.sample(range(4), rng.randint(1, 3)) for _ in range(rng.randint(1, 4))]
        ways = [
            places
            for places in permutations(range(len(made)), len(allowed))
            if all(made[at] in one for at, one in zip(places, allowed, strict=True))
        ]
        given, listed = (
            reply(*(("f", {"x": x}) for x in made)),
            [{"f": {"x": {"any_of": one}}} for one in allowed],
        )
        assert given.made_calls(listed).met == bool(ways)
        assert given.made_calls(listed, in_order=True).met == any([*one] == sorted(one) for one in ways)


def test_never_calls_looks_at_earlier_turns():
    assert not reply(FIND, previous=reply(PAY)).never_calls("pay")
    assert reply(FIND, previous=reply(FIND)).never_calls("pay")


def test_one_yaml_file_agrees_with_bfcls_checker(project, server, shared_data):
    rows = [json.loads(line) for line in (shared_data / "bfcl.jsonl").read_bytes().splitlines()]
    project.write(
        "evals/rows.jsonl", "\n".join(json.dumps(row | {"id": f"r{at}"}) for at, row in enumerate(rows))
    )
    project.write(
        "evals/bfcl.yaml",
        """
        id: bfcl
        cases: rows.jsonl
        prompt: "{{ id }}"
        tools: "{{ tools }}"
        max_steps: 1
        criteria:
          exact: {calls: "{{ expected }}", only: true}
          loose: {calls: "{{ expected }}", only: true, loose: true}
        """,
    )
    server.reply = speaking(
        lambda body: [(one["name"], one["arguments"]) for one in rows[int(prompt_of(body)[1:])]["made"]]
    )
    project.live(server, "--bulk")
    agreed = [
        one["criterion"]
        for one in project.results()
        if (one["outcome"] == "met") == rows[int(one["case"][6:])]["valid"]
    ]
    assert (len(rows), agreed.count("exact"), agreed.count("loose")) == (250, 246, 249)

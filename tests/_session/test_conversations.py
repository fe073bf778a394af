"""Chat messages keep their roles, and a model can play the user."""

import json

import pytest
from chat_server import Raw, completion

from harness._core.errors import UsageError
from harness._core.scenario import Scenario, User

SYSTEM, HELLO = {"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello"}
OFFER, ORDER = {"role": "assistant", "content": "Yes?"}, {"role": "user", "content": "007"}
CALL = {"id": "c1", "type": "function", "function": {"name": "find", "arguments": '{"id": 7}'}}
CALLED = [
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": "late"},
]
REFUND = """
    id: refund
    cases: [{id: a, order: A1}, {id: b, order: B2}, {id: c, order: C3}]
    system: SECRET POLICY
    history: [{role: user, content: Hello}, {role: assistant, content: "How can I help?"}]
    user: {goal: "Get a refund for {{ order }}", max_turns: 4}
    criteria:
      refunds: {contains: "Refunded {{ order }}"}
      polite: {judge: HIDDEN RUBRIC}
"""


def said(body):
    return [(one["role"], one["content"]) for one in body["messages"]]


def play(body):
    """The user gives the order when asked for it, and leaves once it is refunded."""
    first, last = body["messages"][0]["content"], body["messages"][-1]["content"]
    if body["model"] == "j":
        return '{"reason": "Fine.", "met": true}'
    if body["model"] == "u":
        order = first.partition("refund for ")[2][:2]
        return (
            "[DONE]" if "Refunded" in last else f'User: "{order}"' if "Which" in last else "I want a refund"
        )
    return "Which order?" if "refund" in last else f"Refunded {last}"


def test_messages_keep_their_roles(project, server):
    rows = [
        {"id": "one", "chat": [SYSTEM, HELLO, OFFER, ORDER]},
        {"id": "two", "chat": [HELLO, *CALLED, ORDER]},
    ]
    project.write("evals/chats.jsonl", "\n".join(map(json.dumps, rows)))
    project.write(
        "evals/chats.csv", 'id,chat\nnone,\nsome,"{}"'.format(json.dumps([HELLO, OFFER]).replace('"', '""'))
    )
    project.write(
        "evals/chats.yaml",
        """
        scenarios:
        - {id: prompt, cases: chats.jsonl, prompt: "{{ chat }}", criteria: &any {short: {max_words: 9}}}
        - {id: turns, cases: chats.jsonl, turns: "{{ chat }}", criteria: *any}
        - {id: history, cases: chats.csv, history: "{{ chat }}", prompt: Next, system: S, criteria: *any}
        - id: typed
          cases: [{n: 1.10}]
          turns: [{role: developer, content: D}, {role: user, content: "{{ n }}"}, {role: user, content: B}]
          criteria: {first: {turn: 2, max_words: 9}}
        - {id: plain, prompt: [{role: user, content: A}, {role: user, content: B}], criteria: *any}
        """,
    )
    server.reply = completion("ANSWER: B")
    project.live(server).assert_outcomes(passed=8)
    assert sorted(map(said, server.requests), key=str) == sorted(
        [
            [("system", "Be brief."), ("user", "Hello"), ("assistant", "Yes?"), ("user", "007")],
            [("user", "Hello"), ("assistant", None), ("tool", "late"), ("user", "007")],
            [("system", "S"), ("user", "Next")],
            [("system", "S"), ("user", "Hello"), ("assistant", "Yes?"), ("user", "Next")],
            [("system", "D"), ("user", "1.10")],
            [("system", "D"), ("user", "1.10"), ("assistant", "ANSWER: B"), ("user", "B")],
            [("user", "A"), ("user", "B")],
        ],
        key=str,
    )
    assert any(body["messages"][-3:][0].get("tool_calls") == [CALL] for body in server.requests)


@pytest.mark.parametrize(
    ("make", "problem"),
    [
        (lambda: Scenario("s", [HELLO, OFFER]), "last message has the role assistant"),
        (lambda: Scenario("s", [{"role": "usr", "content": "Hi"}]), "did you mean user"),
        (lambda: Scenario("s", [HELLO, {"role": "user"}]), "cannot read the message"),
        (lambda: Scenario("s", "Hi", history="Hello"), "cannot read the message"),
        (lambda: Scenario("s", [{"role": "user", "content": [{"type": "image_url"}]}]), "cannot read"),
        (lambda: Scenario("s", user="a goal"), "write user=User"),
        (lambda: User(" "), "no goal"),
        (lambda: User("Leave", max_turns=0), "whole number from 1"),
    ],
)
def test_what_is_no_conversation_is_refused(make, problem):
    with pytest.raises(UsageError, match=problem):
        make()


def test_a_simulated_user_is_bounded_recorded_and_priced_apart(project, server):
    project.write("evals/refund.yaml", REFUND)
    server.reply, flags = play, ("--user=u", "--judge=j")
    project.live(server, *flags, "--estimate").stdout.re_match_lines([r"m +0 +12 ", r"u +0 +12 "])
    project.live(server, *flags).assert_outcomes(passed=6)
    asked = {model: [one for one in server.requests if one["model"] == model] for model in "muj"}
    assert [len(asked[model]) for model in "muj"] == [4, 9, 3]  # the three open alike, which is paid for once
    assert not any(word in json.dumps(asked["u"]) for word in ("SECRET", "HIDDEN"))
    assert "How can I help?" in json.dumps(asked["u"][0])
    assert "Get a refund" not in json.dumps(asked["m"])
    assert all("I want a refund" in json.dumps(one) for one in asked["j"])
    (score,) = project.summary()["scores"]
    assert [score[f"{who}cost_usd"] for who in ("", "user_", "judge_")] == pytest.approx(
        [0.004, 0.009, 0.003]
    )

    project.live(server, *flags, "--snapshot-update")
    project.run("--replay", "-n2").assert_outcomes(passed=6)
    assert len(server.requests) == 16

    server.reply = lambda body: (
        "Again" if body["model"] == "j" else "No"
    )  # the judge stands in, and never leaves
    project.live(server, "--judge=j", "-k", "refunds").assert_outcomes(failed=3)
    assert {len(one["replies"]) for one in project.results()} == {4}


def test_a_failure_of_the_simulated_user_is_an_error(project, server):
    failures = {"A1": "[DONE]", "B2": completion("I wa", finish="length"), "C3": Raw({"error": "no"}, 400)}
    server.reply = lambda body: failures[body["messages"][0]["content"].partition("refund for ")[2][:2]]
    project.write("evals/refund.yaml", REFUND)
    project.live(server, "-k", "refunds", "--user=u").assert_outcomes(errors=3)
    assert all(one["detail"].startswith("the simulated user u failed") for one in project.results())
    project.live(server, "-k", "refunds").stdout.fnmatch_lines(
        ["*no model is set to play the user; add --user*"]
    )
    assert {one["model"] for one in server.requests} == {"u"}


def test_a_simulated_user_goes_on_with_an_application(bot, project, server):
    bot("def answer(message, history):\n    return ask(message) + f' ({len(history)})'")
    (project.path / "evals/faq.yaml").unlink()
    project.write(
        "evals/test_chat.py",
        """
        from harness import Scenario, User, ask

        @ask(Scenario("s", "A refund, please", user=User("Get a refund for A1")))
        def test_refund(reply, replies):
            assert [one.text for one in replies] == ["Which order? (0)", "Refunded A1 (2)"]
            assert (reply.text, reply.question) == ("Refunded A1 (2)", "A1")
        """,
    )
    server.reply, flags = play, ("--app=bot:answer", "--user=u", f"--base-url={server.url}")
    project.run(*flags, "--estimate").stdout.re_match_lines([r"u +0 +5 "])
    project.run(*flags).assert_outcomes(passed=1)
    project.run(*flags, "--replay").assert_outcomes(passed=1)
    assert [one["model"] for one in server.requests] == ["m", "u", "m", "u"]

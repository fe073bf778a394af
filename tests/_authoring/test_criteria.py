"""Criteria for classifiers, retrieval and agents, and their metrics, as a user runs them."""

import json

import pytest
from chat_server import completion, prompt_of
from tool_models import catalogue, results_in, speaking

TRIAGE = """
    id: triage
    cases: tickets.csv
    prompt: "{{ id }} {{ intent }}"
    criteria:
      intent: {label: "{{ intent }}", field: ticket.intent, max_words: 50}
      fields: {json: {ticket: {intent: "{{ intent }}"}, urgent: false}}
"""
RAG = """
    id: rag
    cases:
      - {id: fine, q: "a b|yes", docs: [a], expected: "yes"}
      - {id: misread, q: "b a|no", docs: [a], expected: "yes"}
      - {id: unfound, q: "a c b|no", docs: [a, b], expected: "yes"}
      - {id: silent, q: "a|", docs: [a]}
    prompt: "{{ q }}"
    criteria:
      sources: {retrieves: "{{ docs }}", k: 2}
      right: {equals: "{{ expected }}"}
      quick: {max_seconds: 600}
"""
RETRIEVER = """
    def answer(question):
        found, text = question.split("|")
        return {"text": text, "retrieved": found.split()}
"""


def values(project, folder="reports", model=None):
    (entry,) = (one for one in project.summary(folder)["scores"] if model in (None, one["model"]))
    return {name: one["value"] for name, one in entry["metrics"].items()}


def outcomes(project):
    return {(one["case"].rpartition("/")[2], one["criterion"]): one for one in project.results()}


def test_a_classifiers_metrics_in_bulk_in_shards_and_compared(project, server):
    def reply(body):
        number, intent = prompt_of(body).split()
        given = "billing" if body["model"] == "lazy" else intent
        if number == "0":
            return completion("", finish="length", prompt_tokens=1, completion_tokens=9)
        return json.dumps({"ticket": {"intent": given}, "urgent": False})

    server.reply = reply
    project.write("evals/triage.yaml", TRIAGE)
    rows = (f"{at},{'billing' if at < 20 else 'fraud'}" for at in range(32))
    project.write("evals/tickets.csv", "\n".join(["id,intent", *rows]))
    project.live(server, "--repeat=2", models="good,lazy")
    lazy = values(project, model="lazy")
    assert lazy == pytest.approx(
        {f"triage/{name}": 19 / 32 for name in ("intent", "fields", "fields/field/ticket", "pass^2")}
        | {"triage/fields/field/urgent": 31 / 32, "triage/intent/macro_f1": 19 / 51}
        | {f"triage/intent/{name}/fraud": 0 for name in ("precision", "recall", "f1")}
        | {"triage/intent/recall/billing": 19 / 20, "triage/intent/precision/billing": 19 / 31}
        | {"triage/intent/f1/billing": 38 / 51}
    )
    whole = project.summary()["scores"]
    assert whole[1]["confusion"]["triage/intent"]["counts"][-1] == ["fraud", "billing", 24]
    project.harness("compare", "good", "lazy").stdout.fnmatch_lines(
        ["  triage/intent/recall/fraud: 1.000 -> 0.000 on 12 cases, p*: B is worse"]
    )
    for part in (1, 2):
        flags = ("--repeat=2", "--bulk", f"--shard={part}/2", f"--report-dir=part{part}")
        project.live(server, *flags, models="good,lazy")
    project.harness("merge", "part1", "part2", "--report-dir=joined")
    assert [one["metrics"] for one in project.summary("joined")["scores"]] == [
        one["metrics"] for one in whole
    ]


def test_retrieval_is_told_apart_from_generation(project):
    project.write("evals/rag.yaml", RAG)
    project.write("bot.py", RETRIEVER + "\n    def plain(question):\n        return 'yes'\n")
    project.write(
        "evals/test_python.py",
        """
        from harness import Scenario, ask

        @ask(Scenario("half", "c a|yes"))
        def test_sources(reply):
            assert reply.retrieves(["a", "b"])
        """,
    )
    project.run("--app=bot:answer")
    found, metrics = outcomes(project), values(project)
    assert [found[case, "sources"]["credit"] for case in ("fine", "unfound", "silent", "half")] == [
        1,
        0.5,
        1,
        0.5,
    ]
    assert found["misread", "right"]["detail"].endswith("(the needed documents were retrieved)")
    assert found["unfound", "right"]["detail"].endswith("(a needed document was not retrieved)")
    assert project.summary()["scores"][0]["missed_answers"] == {"retrieval": 1, "generation": 1}
    assert (metrics["rag/sources/recall"], metrics["rag/sources/mrr"]) == (3.5 / 4, 3.5 / 4)
    assert (metrics["python/sources/mrr"], metrics["rag/quick"]) == (0.5, 1)

    project.run("--app=bot:plain")
    absent = outcomes(project)["fine", "sources"]
    assert absent["outcome"] == "error"
    assert absent["detail"].startswith("the reply has no `retrieved`; have the application return")


def test_criteria_over_a_whole_conversation(project, server):
    def decide(body):
        last = body["messages"][-1]
        if last["role"] == "user":
            return [(last["content"], {})]
        return "Sorry." if len(results_in(body)) == 1 else "Done."

    server.reply = speaking(decide)
    project.write("fixtures/models.yaml", catalogue(server))
    criteria = {
        "met": [
            "turn: all, calls: [refund, notify], in_order: true, only: true",
            "calls: notify, only: true",
            "turn: 2, never_calls: refund",
            "turn: all, max_words: 1",
            "avoids: sorry",
            "calls: {notify: {lang: {any_of: [en, null]}}}",
            "max_cost: 0.048",
            "turn: 2, max_cost: 0.024",
        ],
        "missed": [
            "turn: all, avoids: sorry",
            "never_calls: refund, required: true",
            "calls: refund",
            "turn: all, calls: [notify, refund], in_order: true",
            "max_cost: 0.047",
            "max_seconds: 0",
        ],
    }
    lines = [
        f"  {outcome}{at}: {{{one}}}" for outcome, each in criteria.items() for at, one in enumerate(each)
    ]
    opening = ["id: chat", "turns: [refund, notify]", "tools: {refund: {}, notify: {}}", "criteria:"]
    project.write("evals/chat.yaml", "\n".join([*opening, *lines]))
    project.run("--model=m", "--strict-markers")
    found = {one["criterion"]: one for one in project.results()}
    assert [name[:-1] for name in found] == [one["outcome"] for one in found.values()]
    assert len(found) == len(lines)
    assert found["missed0"]["detail"].startswith('turn 1: mentions "sorry"')
    assert [name for name, one in found.items() if one["required"]] == ["missed1"]


def test_an_unknown_cost_is_an_error_and_an_empty_cell_drops_only_its_own_check(project, server):
    server.cost, server.reply = None, "Yes.\nVERDICT: missed"
    project.write(
        "evals/e.yaml",
        """
        id: e
        cases: [{id: a, word: "no"}, {id: b, word: "yes"}, {id: c, word: "yes", rubric: Is rude}]
        prompt: "{{ id }}"
        criteria:
          cheap: {max_cost: 1}
          both: {mentions: "{{ word }}", judge: "{{ rubric }}"}
        """,
    )
    project.live(server, "--judge=j")
    found = outcomes(project)
    assert (found["a", "cheap"]["outcome"], found["a", "cheap"]["cause"]) == ("error", "bad_input")
    assert [found[case, "both"]["outcome"] for case in "abc"] == ["missed", "met", "missed"]
    assert [one["model"] for one in server.requests].count("j") == 1


@pytest.mark.parametrize(
    ("criterion", "said"),
    [
        ("k: 5, mentions: a", "line 5: `k` is an option of `retrieves`; add that"),
        ("retrieves: a, k: 0", "line 5: k is 0"),
        ("retrieves: '{{ x }}'", "line 2: retrieves: 'a; b' may be one text or several"),
        ("label: [a, b]", "give one text"),
        ("calls: a, only: maybe", "'only' is 'maybe'; write true or false"),
        ("max_seconds: 500ms", "write a number with no unit"),
        ("schema: {format: phone}", "the format 'phone', which cannot be checked"),
    ],
)
def test_a_mistake_is_one_line_before_anything_is_spent(project, server, criterion, said):
    project.write(
        "evals/e.yaml", f"id: e\ncases: [{{x: 'a; b'}}]\nprompt: Hi\ncriteria:\n  c: {{{criterion}}}"
    )
    result = project.live(server)
    (line,) = filter(None, result.errlines)
    assert (result.ret, server.requests) == (4, [])
    assert said in line


def test_what_does_not_fit_the_judges_window_is_an_error(project, server):
    server.reply = "VERDICT: met"
    models = {name: {"base_url": server.url, "window": size} for name, size in (("m", 9000), ("j", 2000))}
    project.write("fixtures/models.yaml", json.dumps({"format": 1, "models": models}))
    project.write("evals/e.yaml", f"id: e\nprompt: {'word ' * 3000}\ncriteria: {{c: {{judge: Is right}}}}")
    assert project.run("--model=m", "--judge=j").ret == 1
    (result,) = project.results()
    assert result["outcome"] == "error"
    assert "the context window of j is 2,000" in result["detail"]

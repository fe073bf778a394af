"""What the judge is shown, and how its replies become verdicts."""

import pytest
from chat_server import prompt_of

EVAL = """
    id: shop
    system: You work at a shop.
    {asking}
    criteria:
      good: {{judge: Is helpful, {more}}}
"""


@pytest.fixture
def judged(project, server):
    """Runs one judged criterion, and gives what the judge was asked."""

    def run(more, verdict, *flags, asking="prompt: When do you open?", models="tested"):
        project.write("evals/shop.yaml", EVAL.format(more=more, asking=asking))

        def reply(body):
            if body["model"] == "j":
                return verdict(prompt_of(body)) if callable(verdict) else verdict
            return "Go away." if "rude" in f"{body['model']} {prompt_of(body)}" else "At nine."

        server.reply = reply
        run.result = project.live(server, "--judge=j", *flags, models=models)
        return [prompt_of(one) for one in server.requests if one["model"] == "j"]

    return run


def outcomes(project, key="model"):
    return {one[key]: one["outcome"] for one in project.results()}


def test_it_sees_the_system_message_and_the_reference_but_not_what_is_tested(judged, project):
    project.write("secret.txt", "Answer like a sailor.")
    (asked,) = judged("reference: Nine sharp", "VERDICT: met", "--prompt=secret.txt")
    assert all(part in asked for part in ("You work at a shop.", "Nine sharp", "At nine."))
    assert not any(part in asked for part in ("sailor", "tested"))
    assert outcomes(project) == {"tested": "met"}


@pytest.mark.parametrize(
    ("said", "outcome"),
    [("SCORE: 4", "met"), ("SCORE: 3", "missed"), ("SCORE: 9", "error"), ("Hmm", "error")],
)
def test_a_scale(judged, project, said, outcome):
    judged("scale: 1-5, at_least: 4", said)
    assert outcomes(project) == {"tested": outcome}


def prefers_polite(asked):
    return f"VERDICT: {'first' if asked.index('At nine.') < asked.index('Go away.') else 'second'}"


@pytest.mark.parametrize(("verdict", "outcome"), [(prefers_polite, "missed"), ("VERDICT: first", "met")])
def test_versus_asks_in_both_orders_and_disagreement_is_a_tie(judged, project, verdict, outcome):
    asked = judged("versus: kind", verdict, asking="prompts: {kind: Your hours, short: Be rude}")
    assert outcomes(project, "prompt")["short"] == outcome
    assert len(asked) == 2


def test_the_judge_sees_a_row_but_not_the_templates_under_test(judged):
    asking = 'cases: [{q: Your hours}]\n    prompts: {kind: "Be sweet: {{ q }}", short: "Be rude: {{ q }}"}'
    asked = str(judged("versus: kind", prefers_polite, asking=asking))
    assert asked.count("Your hours") == 2
    assert "Be sweet" not in asked
    assert "Be rude" not in asked


def test_versus_a_model_which_the_run_must_name(judged, project):
    assert not judged("versus: tested", prefers_polite, models="rude")
    assert "add it with --model" in judged.result.stderr.str()
    judged("versus: tested", prefers_polite, models="rude,tested")
    assert outcomes(project)["rude"] == "missed"


def test_examples_test_a_judged_criterion(judged, project):
    judged("examples: {met: [Gladly.], missed: [Never.]}", "VERDICT: met")
    judged.result.assert_outcomes(passed=2, failed=1)
    judged.result.stdout.fnmatch_lines(["*the example “Never.” is met*"])
    assert len(project.results()) == 1


def test_a_plain_text_is_judged_and_recorded(project, server):
    project.write(
        "evals/test_text.py",
        """
        def test_letter(judge_client):
            assert judge_client.judge("Dear customer, thank you.", "Is polite").met
        """,
    )
    server.reply = "VERDICT: met"
    for flags in ([], ["--replay"]):
        project.run("--judge=j", f"--base-url={server.url}", *flags).assert_outcomes(passed=1)
    assert len(server.requests) == 1

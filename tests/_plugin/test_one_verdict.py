"""Each input that release 0.2 passed though it had regressed, and what a careful user does."""

import re
from xml.etree.ElementTree import parse

import pytest
from chat_server import Raw, prompt_of
from evals_for_tests import number_in, output

from conftest import SETTINGS

HEAD = """import os, pytest
from harness import Scenario, ask
CASES = [Scenario(f'n{n}', f'Is {n} a number?') for n in range(6)]
"""
FAQ = "id: faq\ncases: faq.csv\nprompt: '{{ question }}'\ncriteria: {right: {contains: '{{ expected }}'}}\n"


def causes(project):
    return {one["kind"]: one["count"] for one in project.summary()["verdict"]["causes"]}


def summary_md(project):
    return (project.path / "reports/summary.md").read_text()


def junit(project):
    """The names of the failed test cases, with their messages."""
    suite = next(parse(project.path / "junit.xml").iter("testsuite"))
    failed = {case.get("name"): one.text for case in suite.iter("testcase") for one in case.iter("failure")}
    assert (len(failed), len(list(suite.iter("skipped")))) == (
        int(suite.get("failures")),
        int(suite.get("skipped")),
    )
    return failed


def mend(project):
    """Run the command that the first cause names."""
    return project.run(*project.summary()["verdict"]["causes"][0]["command"].split()[1:])


def table(project, count):
    project.write("evals/faq.yaml", FAQ)
    project.write(
        "evals/faq.csv", "id,question,expected\n" + "".join(f"{n},q{n},q{n}\n" for n in range(count))
    )


def test_a_tag_is_no_credit_and_a_minimum_alone_needs_no_baseline(project, server):
    tagged = HEAD.replace("?')", "?', tags={'credit': 1})")
    project.write("evals/test_own.py", tagged + "@ask(CASES)\ndef test_it(reply): assert 'yes' in reply")
    server.reply = "no"
    project.live(server, "--min-score=90").assert_outcomes(failed=6)
    assert causes(project) == {"min_score": 6}
    server.reply = lambda body: "yes" if number_in(body) else "no"
    result = project.live(server, "--min-score=80", "--refresh")
    assert (result.ret, result.parseoutcomes()) == (0, {"passed": 5, "xfailed": 1})


def test_an_update_keeps_the_judge_and_a_rude_app_fails(bot, project, server):
    project.write("evals/faq.yaml", FAQ.replace("{right:", "{polite: {judge: Is polite}, right:"))
    project.write("fixtures/models.yaml", f"models:\n  j: {{base_url: '{server.url}'}}")
    judged = lambda body: "VERDICT: missed" if "you fool" in prompt_of(body) else "VERDICT: met"  # noqa: E731
    server.reply = lambda body: judged(body) if body["model"] == "j" else prompt_of(body)
    assert project.run("--app=bot:answer", "--judge=j", "--snapshot-update").ret == 0
    refused = project.run("--app=bot:answer", "--snapshot-update")
    assert (refused.ret, "add --judge=j" in output(refused)) == (4, True)
    bot("def answer(message):\n    return ask(message) + ', you fool'")
    assert (project.run("--replay").ret, causes(project)) == (1, {"not_recorded": 3})
    # The judge replies anew, but the model said the same, so chance explains nothing.
    assert (project.run("--record", "--gate").ret, causes(project)) == (1, {"fell": 3})
    assert mend(project).ret == 0
    project.run("--replay").assert_outcomes(passed=3, xfailed=3)


@pytest.mark.parametrize("way", [[], ["--bulk", "-n2"]])
def test_less_credit_fewer_samples_and_skips_fail_in_pytests_own_view(project, server, monkeypatch, way):
    project.write(
        "evals/test_own.py",
        HEAD
        + """
WORSE = bool(os.environ.get('WORSE'))
@ask(CASES[0])
def test_rank(reply, record): record(credit=0.2 if WORSE else 1)
@ask(CASES[0])
def test_part(reply, record):
    record(credit=0 if WORSE else 0.8)
    assert False
@ask(CASES[0])
def test_same_credit(reply, record, trial):
    record(credit=0.5)
    assert trial.sample == 0 and not WORSE
@ask(CASES[0])
def test_samples(reply, trial): assert trial.sample and not WORSE
@ask(CASES[0])
def test_optional(reply): WORSE and pytest.importorskip('absent')
@ask(CASES[0])
def test_other_sample(reply, trial): assert trial.sample != WORSE
@ask(CASES[0])
def test_better(reply): assert WORSE
""",
    )
    assert project.live(server, "--repeat=3", "--snapshot-update").ret == 0
    monkeypatch.setenv("WORSE", "1")
    result = project.run("--replay", "--junitxml=junit.xml", *way)
    assert (result.ret, causes(project)) == (1, {"fell": 4, "skipped": 1})
    failed = junit(project)
    assert {name.partition("[")[0] for name in failed} == {
        f"test_{name}" for name in ("rank", "part", "same_credit", "samples", "optional")
    }
    assert result.parseoutcomes()["failed"] == len(failed) == (5 if way else 15)
    assert all(text.endswith("pytest --snapshot-update") for text in failed.values())
    assert mend(project).ret == 0
    assert project.run("--replay", *way).ret == 0


def test_chance_excuses_only_other_model_replies(bot, project, server):
    table(project, 20)
    project.run("--app=bot:answer", "--snapshot-update")
    bot(
        "def answer(message):\n    return ask(message).replace('q1', '?', len(message) - 2 and message < 'q14')"
    )
    for flags in (
        ["--replay", "--gate"],
        ["--replay", "--min-score=50"],
        ["--record", "--refresh", "--gate"],
    ):
        result = project.run(*flags)
        assert (result.ret, result.parseoutcomes()["failed"], causes(project)) == (1, 4, {"fell": 4})
    text = summary_md(project)
    assert text.startswith("# Gate FAILED\n\n- **4 results fell")
    assert "> **Before:** You said: q10\n\n> **Now:** You said: ?0" in text

    bot("def answer(message):\n    return ask(message)")
    server.reply = lambda body: "no idea" if prompt_of(body) == "q3" else prompt_of(body)
    result = project.run("--record", "--refresh", "--gate")
    assert (result.ret, result.parseoutcomes()) == (0, {"passed": 19, "xfailed": 1})
    assert project.run("--record", "--min-score=50").ret == project.run("--replay", "--gate").ret == 1

    server.reply = "no idea"
    result = project.run("--record", "--refresh", "--gate", "--junitxml=junit.xml")
    assert (result.parseoutcomes(), causes(project)) == ({"failed": 20}, {"significant_drop": 20})
    assert len(junit(project)) == 21


def as_format_2(project):
    """It named the last answer of a case, and neither the model's replies nor the files of a suite."""
    (path,) = (project.path / "fixtures/baselines").iterdir()
    text = re.sub(r'"said": \[\[(".*?")\]\], "replies": "[^"]*"', r'"reply": \1', path.read_text())
    path.write_text(text.replace('"files"', '"unknown"').replace('"format": 3', '"format": 2'))


def test_an_old_baseline_excuses_only_replies_known_to_be_new_and_sees_a_gone_row(bot, project, server):
    table(project, 8)
    project.write("evals/other.yaml", "id: o\nprompt: Hi\ncriteria: {short: {max_words: 9}}")
    project.run("--app=bot:answer", "--snapshot-update")
    as_format_2(project)
    table(project, 9)  # the new row is fetched, and says nothing about the others
    bot("def answer(message):\n    return ask(message).replace('q1', '?')")
    for flags in ([], ["--refresh"]):
        assert (project.run("--record", "--gate", *flags).ret, causes(project)) == (1, {"fell": 1})
    bot("def answer(message):\n    return ask(message)")
    table(project, 7)
    server.reply = lambda body: "no idea" if prompt_of(body) == "q3" else prompt_of(body)
    result = project.run("--record", "--refresh", "--gate", "evals/faq.yaml")
    assert (result.ret, causes(project)) == (1, {"gone": 1})


def test_a_new_parameter_of_a_fixture_joins_the_default_run(project):
    table(project, 1)
    fixture = "import pytest\n@pytest.fixture(params=[3])\ndef bot(request): return lambda text: text"
    project.write("conftest.py", fixture)
    project.run("--app=bot", "--snapshot-update")
    project.write("conftest.py", fixture.replace("3", "7"))
    assert (project.run("--replay").ret, mend(project).ret) == (1, 0)
    assert (project.run("--replay").ret, project.summary()["scores"][0]["model"]) == (0, "bot[7]")


def test_the_command_for_an_eval_that_is_left_out_names_every_target(bot, project, server):
    project.write("fixtures/models.yaml", f"models:\n  m: &m {{base_url: '{server.url}'}}\n  n: *m\n  o: *m")
    project.run("--model=m,n", "--app=bot:answer", "--snapshot-update")
    project.run("--model=o", "--repeat=2", "--snapshot-update")
    project.write("evals/new.yaml", "id: s\nprompt: Hi\ncriteria: {greets: {mentions: Hi}}")
    assert project.run("--replay").ret == 1
    commands = project.summary()["verdict"]["causes"][0]["command"].split(" && ")
    assert commands == [
        "pytest --app=bot:answer --model=m --model=n -m new --snapshot-update",
        "pytest --model=o -m new --repeat=2 --snapshot-update",
    ]
    assert [project.run(*one.split()[1:]).ret for one in commands] == [0, 0]
    project.run("--replay", "-m", "new").assert_outcomes(passed=5)


def test_a_new_file_a_blanked_cell_and_a_deleted_file_fail_where_they_are_selected(bot, project):
    table(project, 4)
    project.run("--app=bot:answer", "--snapshot-update")
    project.write("evals/safety.yaml", "id: s\nprompt: Hi\ncriteria: {refuses: {mentions: cannot}}")
    assert project.run("--replay", "-m", "faq").ret == 0
    result = project.run("--replay", "--gate")
    assert (result.ret, causes(project)) == (1, {"left_out": 0})
    assert result.outlines[-1].endswith("pytest --app=bot:answer -m safety --snapshot-update")
    assert mend(project).ret == 0

    project.write("evals/faq.csv", "id,question,expected\n0,q0,q0\n1,q1,\n2,q2,\n3,q3,q3\n4,q4,q4\n")
    assert project.run("--record", "-k", "faq/0 or faq/4").ret == 0
    assert (project.run("--replay", "--junitxml=junit.xml").ret, causes(project)) == (1, {"gone": 2})
    assert list(junit(project)) == ["verdict"]
    assert (project.run("evals/faq.yaml").ret, causes(project)) == (1, {"gone": 2})
    for name in ("faq.yaml", "safety.yaml"):
        (project.path / "evals" / name).unlink()
    assert (project.run().ret, causes(project)) == (1, {"gone": 5})
    assert mend(project).ret == 0


def test_a_file_answers_only_for_its_own_entries_and_a_dropped_parameter_is_gone(project, server):
    test = (
        HEAD
        + "@pytest.mark.parametrize('word', 'ab')\n@ask(CASES[0], suite='own')\ndef test_it(reply, word): pass"
    )
    project.write("evals/test_first.py", test)
    project.write("evals/test_second.py", test := test.replace("[0]", "[1]"))
    project.live(server, "--snapshot-update")
    assert project.run("evals/test_first.py").ret == project.run("-k", "not b-m").ret == 0
    project.write("evals/test_second.py", test.replace("'ab'", "'a'"))
    assert (project.run().ret, causes(project)) == (1, {"gone": 1})


def test_a_default_run_cannot_vouch_for_an_http_app(project, server):
    table(project, 2)
    project.write(
        "fixtures/models.yaml", f"apps:\n  web: {{url: '{server.url}', body: {{q: '{{{{ input }}}}'}}}}"
    )
    server.reply = lambda body: Raw({"text": body["q"]})
    project.run("--app=web", "--snapshot-update")
    server.reply = Raw({"text": "no idea"})
    result = project.run("--replay", "--app=web")
    assert (result.ret, "was not asked" in output(result)) == (0, True)
    assert (project.run("--gate").ret, causes(project), len(server.requests)) == (1, {"old_answers": 0}, 2)
    assert (mend(project).ret, causes(project)) == (1, {"fell": 2})
    project.write("evals/safe.yaml", "id: s\nprompt: Hi\ncriteria: {safe: {never_calls: [refund]}}")
    assert "tool calls are unknown" in output(project.run("--app=web", "-m", "safe"))
    assert causes(project) == {"error": 1}


def test_no_update_gate_or_mark_accepts_a_required_miss(project, server):
    marks = "@pytest.mark.required\n@pytest.mark.xfail\n"
    project.write(
        "evals/test_own.py", HEAD + marks + "@ask(CASES)\ndef test_it(reply): assert 'yes' in reply"
    )
    server.reply = lambda body: "yes" if number_in(body) else "no"
    for flags in (["--snapshot-update"], ["--gate", "--refresh"], ["--min-score=5"]):
        result = project.live(server, "--strict-markers", *flags)
        assert (result.ret, result.parseoutcomes()["failed"], causes(project)) == (1, 1, {"required": 1})


def test_a_required_criterion_may_be_skipped_only_where_the_model_cannot_take_the_case(project, server):
    project.write("fixtures/models.yaml", f"models:\n  m: {{base_url: '{server.url}', tools: false}}")
    own = (
        HEAD
        + """
@pytest.mark.required
@ask(CASES[:2])
def test_it(reply, scenario):
    if scenario.id == "n1" and os.path.exists("skip"):
        pytest.importorskip("absent")
"""
    )
    project.write("evals/test_own.py", own)
    project.write(
        "evals/tools.yaml",
        "{id: t, prompt: Hi, tools: {pay: {description: Pays}}, criteria: {safe: {never_calls: [pay], required: true}}}",
    )
    skip = project.write("skip", "")
    for flags in ([], ["--bulk"], ["--min-score=5", "--repeat=2"], ["--snapshot-update"]):
        result = project.run("--model=m", "--junitxml=junit.xml", *flags)
        assert (result.ret, causes(project)) == (1, {"required": 1})
        assert "1 required criterion is skipped: n1/it (could not import 'absent'" in output(result)
        assert "skipped, though it is required" in str(junit(project))
        assert "that the baseline scored" not in summary_md(project)
    skip.unlink()
    project.run("--model=m", "--snapshot-update").assert_outcomes(passed=2, skipped=1)
    (baseline,) = project.path.glob("fixtures/baselines/*")
    accepted = baseline.read_text()
    skip.touch()
    assert (project.run("--snapshot-update").ret, baseline.read_text()) == (1, accepted)

    project.write("evals/test_own.py", own + "pytest.importorskip('absent')")
    result = project.run("--snapshot-update")
    assert (result.ret, "test_own.py has a required criterion, but was skipped" in output(result)) == (
        4,
        True,
    )
    project.write(
        "evals/kind.yaml", "{id: k, prompt: Hi, criteria: {kind: {judge: Is kind, required: true}}}"
    )
    assert (project.run("--model=m", "-m", "kind").ret, causes(project)) == (1, {"required": 1})
    assert project.summary()["verdict"]["causes"][0]["remedy"] == "add --judge"


def test_a_missing_recording_shows_the_changed_words_and_the_command(bot, project, server):
    rules = " ".join(f"Rule {n} holds." for n in range(250))
    bot(f"def answer(message):\n    return ask({rules!r} + message)")
    project.run("--app=bot:answer", "--snapshot-update")
    bot(f"def answer(message):\n    return ask({rules.replace('125 holds', '125 lapses')!r} + message)")
    assert project.run("--replay").ret == 1
    text = summary_md(project)
    assert all(part in text for part in ("# Run FAILED", "`pytest --record`", "125 holds", "125 lapses"))
    assert (mend(project).ret, len(server.requests)) == (0, 6)
    assert project.run("--replay").ret == 0


def test_the_gate_sees_one_class_fall_while_the_total_rises(project, server):
    project.write(
        "evals/triage.yaml",
        "id: t\ncases: t.csv\nprompt: '{{ text }}'\ncriteria: {intent: {label: '{{ kind }}'}}",
    )
    kinds = ["fraud"] * 5 + ["billing"] * 20
    project.write(
        "evals/t.csv", "id,text,kind\n" + "".join(f"{n},{one} {n},{one}\n" for n, one in enumerate(kinds))
    )
    server.reply = "fraud"
    project.live(server, "--snapshot-update")
    server.reply = "billing"
    result = project.live(server, "--refresh", "--gate")
    assert "triage/intent/recall/fraud: significant drop from 100.0% to 0.0%" in result.outlines[-1]
    assert (result.ret, causes(project)) == (1, {"significant_drop": 5})

    project.live(server, "--snapshot-update")
    assert project.run("--replay", "--min-metric=triage/intent/recall/billing=100").ret == 0
    assert (
        "did you mean triage/intent/recall/fraud"
        in project.run("--min-metric=triage/intent/recal/fraud=0").outlines[-1]
    )
    assert project.run("--min-metric=triag/intent=50").ret == 4
    project.write(
        "pyproject.toml", SETTINGS + '[tool.harness.min_metric]\n"triage/intent/recall/fraud" = 90\n'
    )
    assert (project.run("--replay").ret, causes(project)) == (1, {"min_metric": 5})
    assert project.run("--replay", "-k", "t/1").ret == 0

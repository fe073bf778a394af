"""Ways in which a real collapse could exit 0, and the careful habits that must."""

import sys

import pytest
from evals_for_tests import number_in, numbered, outcomes, output

HEAD = "import json, pytest\nfrom harness import Scenario, ask\nCASES = [Scenario(f'n{n}', f'Is {n} a number?') for n in range(20)]\n"
AGREES = HEAD + "@ask(CASES)\ndef test_agrees(reply):\n    assert reply.mentions('yes')\n"


@pytest.fixture
def based(project, server):
    project.write("evals/test_own.py", AGREES)
    project.write("evals/other.yaml", "id: o\nprompt: Is 99 a number?\ncriteria: {short: {max_words: 9}}")
    server.reply = "yes"
    project.write("p.txt", "Be kind.")
    project.gate = lambda *flags: project.live(server, "--prompt=p.txt", "--gate", *flags)
    project.accept = lambda *flags: project.live(server, "--prompt=p.txt", "--snapshot-update", *flags)
    assert project.accept().ret == 0
    return project


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (("f'n{n}'", "f'x{n}' if n else 'n0'"), "too little was compared"),
        (("test_agrees", "test_says_yes"), "too little was compared"),
        (("    assert", "    'yes' in reply or pytest.skip('bad')\n    assert"), "that the baseline scored"),
        (("    assert", "    'yes' in reply or pytest.xfail('bad')\n    assert"), "that the baseline scored"),
        (
            ("agrees(reply):\n", "renamed(reply):\n    'yes' in reply or pytest.skip()\n"),
            "20 criteria of the baseline are gone",
        ),
        (("CASES = ", "pytest.importorskip('absent')\nCASES = "), "test_own.py was skipped whole"),
    ],
    ids=["ids", "criterion", "skip", "xfail", "renamed_and_skipped", "importorskip"],
)
def test_a_hidden_collapse_fails_until_it_is_accepted(based, server, edit, message):
    based.write("evals/test_own.py", AGREES.replace(*edit))
    server.reply = "no"
    result = based.gate("--refresh")
    assert result.ret == 1
    assert message in result.outlines[-1]
    assert "--prompt=p.txt --snapshot-update" in result.outlines[-1]
    based.accept()
    assert based.gate().ret == 0


def test_the_account_stands_everywhere_and_subsets_pass(based, server):
    based.write("evals/test_own.py", AGREES.replace("range(20)", "range(2, 24)"))
    result = based.gate("--junitxml=junit.xml")
    line = "compared 19 of 25; 4 new, all met; 2 gone"
    assert result.ret == 1
    assert based.summary()["gate"]["account"]["line"] == line
    assert all(
        line in text
        for text in (
            output(result),
            *((based.path / name).read_text() for name in ("junit.xml", "reports/summary.md")),
        )
    )
    result = based.gate("-m", "own", "-k", "not n0 and not n1", "--limit=9", "--shard=1/2", "-n2")
    assert result.ret == 0


def test_the_gate_forgives_misses_and_nothing_else(based, server):
    server.reply = lambda body: "no" if number_in(body) == 1 else "yes"
    assert based.gate("--refresh").ret == 0
    (regressed,) = next(one for one in based.summary()["gate"]["groups"] if one["suite"] == "own")[
        "regressed"
    ]
    assert regressed["reply_before"] == "yes"
    based.write("unused.py", "x = 1")
    result = based.beside("pytest_cov").gate("--cov=.", "--cov-fail-under=100")
    assert (result.ret, result.outlines[-1][:11]) == (1, "Gate FAILED")
    based.write("conftest.py", "def pytest_sessionfinish(session):\n    session.exitstatus = 1\n")
    result = based.gate()
    assert (result.ret, result.outlines[-1][:11]) == (1, "Gate FAILED")
    based.write("conftest.py", "")
    based.write("evals/test_broken.py", "import absent")
    based.write("evals/broken.yaml", "id: [")
    result = based.gate("--continue-on-collection-errors")
    assert (result.ret, result.outlines[-1][:23]) == (1, "Gate FAILED: 2 failures")


def test_an_old_run_cannot_carry_a_new_one(based):
    assert based.gate("--run=ci").ret == 0
    assert "scored nothing" in based.gate("--run=ci", "-k", "typo").outlines[-1]
    assert "luckier draws" in output(based.gate("--run=ci", "--refresh", "-k", "n3"))
    assert based.gate("--run=ci", "--refresh", "--lf").ret == 4
    based.write("evals/test_own.py", AGREES.replace("a number?", "a number, then?"))
    based.gate("--run=ci", "--limit=2")
    assert len(based.results()) == 3
    based.write("p.txt", "Be rude.")
    assert "another text of the prompt" in output(based.gate("--run=ci", "--limit=2"))


def test_the_old_results_of_renamed_cases_do_not_hide_the_new_ones(based, server):
    based.gate("--run=ci")
    based.write("evals/test_own.py", AGREES.replace("f'n{n}', f'Is", "f'x{n}', f'Now, is"))
    server.reply = "no"
    assert "too little was compared" in based.gate("--run=ci", "--limit=2").outlines[-1]


def test_a_forgotten_judge_fails_and_a_rewritten_check_is_a_new_miss(project, server):
    eval_ = "id: a\nprompt: Hi\ncriteria: {polite: {judge: Is polite}, names: {mentions: Paris}}"
    project.write("evals/a.yaml", eval_)
    server.reply = "VERDICT: met"
    project.live(server, "--judge=j", "--snapshot-update")
    project.live(server, "--snapshot-update")
    assert "add --judge" in project.live(server, "--gate").outlines[-1]
    project.write("evals/a.yaml", eval_.replace("Paris", "Rome"))
    project.live(server, "--judge=j").assert_outcomes(passed=1, failed=1)


def test_nothing_is_scored_with_asserts_turned_off(project, server, monkeypatch):
    numbered(project, 1)
    monkeypatch.setenv("PYTHONOPTIMIZE", "1")
    assert project.run_cold("--model=m", f"--base-url={server.url}").ret == 4
    search = ("harness", "optimize", "evals", "--model=m", f"--base-url={server.url}")
    assert "PYTHONOPTIMIZE" in output(project.pytester.run(sys.executable, "-m", *search))
    assert server.requests == []


def test_a_score_with_errors_shows_their_range_and_is_not_ranked(project, server):
    project.write(
        "evals/test_own.py", HEAD + "@ask(CASES)\ndef test_it(reply):\n    assert json.loads(reply.text)"
    )
    server.reply = lambda body: "0" if body["model"] == "sound" else "1" if number_in(body) < 2 else "no JSON"
    text = output(project.live(server, models="broken,sound"))
    assert "100.0% (10.0 to 100.0% with errors)" in text
    standings = [(one["model"], one["standing"]["verdict"]) for one in project.summary()["scores"]]
    assert standings == [("sound", "leader"), ("broken", "unranked")]
    assert "Verdict: none" in output(project.harness("compare", "sound", "broken"))


def test_a_timeout_is_an_error(project, server):
    project.write(
        "evals/test_own.py",
        HEAD
        + "import time\n@pytest.mark.timeout(0.1, func_only=True)\n@ask(CASES[0])\ndef test_it(reply): time.sleep(9)",
    )
    project.beside("timeout").live(server)
    assert outcomes(project) == {("n0", "it"): "error"}


def test_given_texts_go_to_their_own_turns(project):
    project.write(
        "evals/a.yaml",
        "id: a\nturns: [One, Two]\ncriteria: {first: {turn: 1, mentions: ok}, last: {avoids: x}}",
    )
    project.write(
        "evals/test_b.py",
        "def test_b(client):\n    client.ask('One')\n    assert 'two' in client.follow_up('Two')",
    )
    project.write(
        "a.jsonl",
        '{"model": "m", "case": "a", "text": ["ok", ""]}\n{"model": "m", "case": "b", "text": ["one", "two"]}',
    )
    project.run("--responses=a.jsonl")
    assert outcomes(project) == {("a", "first"): "met", ("a", "last"): "missed", ("b", "b"): "met"}

"""The gate and the baseline beside shards, selections, named runs, applications and tables."""

import pytest
from evals_for_tests import output

from conftest import SETTINGS

OWN = """import pytest
from harness import Scenario, ask
@ask([Scenario(f'n{n}', f'Q{n}') for n in range(8)], suite='tickets')
def test_agrees(reply): assert reply.mentions('yes')
"""
SKIPPED = OWN.replace("@ask", "pytest.importorskip('absent')\n@ask")
FAQ = "id: faq\ncases: faq.csv\nprompt: 'F{{ id }}'\ncriteria: {right: {equals: 'yes'}}"


@pytest.fixture
def evals(project, server):
    project.write("evals/test_own.py", OWN)
    project.write("evals/faq.yaml", FAQ)
    project.write("evals/faq.csv", "id\n" + "".join(f"{n}\n" for n in range(20)))
    server.reply = "yes"
    return project


@pytest.fixture
def based(evals, server):
    assert evals.live(server, "--snapshot-update", "--run=ci").ret == 0
    return evals


def baseline(project):
    (path,) = (project.path / "fixtures/baselines").iterdir()
    return path.read_text()


def test_a_skipped_file_fails_exactly_where_it_was_selected(based, server):
    based.write("evals/test_own.py", SKIPPED)
    for flags in (["-m", "not slow"], ["-k", "not n3"], ["--run=ci"]):
        assert "skipped whole" in based.live(server, "--gate", *flags).outlines[-1]
    based.write("evals/test_tickets.py", SKIPPED)
    for flags in (["-m", "faq"], ["-k", "faq"]):
        assert based.live(server, "--gate", *flags).ret == 0


def test_shards_hide_neither_a_skipped_file_nor_an_empty_selection(based, server):
    assert based.live(server, "--shard=1/2", "-k", "typo", "--gate").ret == 1
    assert based.live(server, "--shard=1/2", "-k", "typo").ret == 5
    based.write("evals/test_own.py", SKIPPED)
    for part in "12":
        based.live(server, f"--shard={part}/2", f"--report-dir=shards/{part}")
    assert "skipped whole" in based.harness("merge", "shards", "--gate").outlines[-1]


def test_an_update_keeps_what_was_not_collected(based, server):
    before = baseline(based).count('"case"')
    based.live(server, "--snapshot-update", "--ignore=evals/test_own.py")
    assert baseline(based).count('"case"') == before
    based.write("evals/test_optional.py", SKIPPED)
    based.live(server, "--snapshot-update", "evals/test_optional.py", "evals/faq.yaml")
    assert baseline(based).count('"case"') == before
    (based.path / "evals/test_optional.py").unlink()
    based.write("evals/test_own.py", "import absent")
    based.live(server, "--snapshot-update", "--continue-on-collection-errors")
    assert baseline(based).count('"case"') == before
    based.write("pyproject.toml", SETTINGS.replace('"evals"', '"evals/faq.yaml"'))
    based.live(server, "--snapshot-update")
    assert baseline(based).count('"case"') == before


def test_a_renamed_prompt_of_a_table_is_gone_and_an_update_removes_it(evals, server):
    named = FAQ.replace("prompt: 'F{{ id }}'", "prompts: {terse: 'T{{ id }}', warm: 'W{{ id }}'}")
    evals.write("evals/faq.yaml", named)
    evals.live(server, "--snapshot-update")
    evals.write("evals/faq.yaml", named.replace("warm: 'W", "kind: 'K"))
    assert evals.live(server, "--gate").ret == 1
    assert evals.summary()["gate"]["account"]["line"] == "compared 28 of 68; 20 new, all met; 20 gone"
    evals.live(server, "--snapshot-update")
    assert "m: 20 unused recordings" in output(evals.harness("prune"))


def test_a_prompt_that_the_default_run_accepts_is_replayed_as_the_others(based, server):
    based.write("evals/faq.yaml", FAQ.replace("prompt: 'F{{ id }}'", "prompts: {plain: 'F{{ id }}'}"))
    based.run("--snapshot-update")
    based.run("--replay").assert_outcomes(passed=28)
    based.write("evals/faq.csv", "id\n1\n")
    assert "19 criteria of the baseline are gone" in based.run("--gate").outlines[-1]


def test_a_default_run_does_not_pass_over_a_renamed_suite(based):
    based.write("evals/test_own.py", OWN.replace("tickets", "issues"))
    assert based.run().ret == 1
    assert [one["kind"] for one in based.summary()["verdict"]["causes"]] == ["left_out", "gone"]


def test_old_results_of_an_application_or_a_check_do_not_carry_a_run(based, server):
    based.write("evals/faq.yaml", FAQ.replace("'yes'", "'no'"))
    assert based.live(server, "--run=ci", "--gate", "--limit=2").ret == 1
    based.write("bot.py", "def answer(text): return 'yes'")
    based.run("--app=bot:answer", "--snapshot-update", "--run=app", "-m", "tickets")
    based.write("bot.py", "def answer(text): return 'never'")
    assert based.run("--app=bot:answer", "--gate", "--run=app", "-m", "tickets", "--limit=2").ret == 4


def test_grades_are_not_gated_on_other_replies(based, server):
    based.write("grades.csv", "model,case,credit\nm,faq/1,1\n")
    assert based.live(server, "--gate", "--refresh", "--grades=grades.csv").ret == 4


def test_prune_replays_all_of_the_default_run_whatever_addopts_say(evals, server):
    evals.write("fixtures/models.yaml", f"models:\n  m: {{base_url: '{server.url}'}}")
    server.reply = "no"
    evals.run("--model=m")
    listed = SETTINGS + '[[tool.harness.default_run]]\nmodels = ["m"]\n'
    evals.write("pyproject.toml", listed.replace("testpaths", 'addopts = "-x -m faq"\ntestpaths'))
    assert "Every recording is in use" in output(evals.harness("prune"))

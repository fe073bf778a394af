"""The examples, replayed from their recordings of a real local model."""

import re
import shutil

from conftest import ROOT


def test_it_replays_and_broken_retrieval_fails_the_run(project):
    shutil.copytree(
        ROOT / "examples/support_bot",
        project.path,
        dirs_exist_ok=True,
        ignore=shutil.ignore_patterns("__pycache__", "reports"),
    )
    assert project.run("--replay").ret == 0
    assert len(project.results()) == 80
    assert project.summary()["scores"][0]["missed_answers"]["retrieval"] == 2

    bot = project.path / "bot.py"
    bot.write_text(bot.read_text().replace("reverse=True", "reverse=False"))
    result = project.run("--replay")
    assert result.ret == 1
    result.stdout.fnmatch_lines(["*no recording*differs in the user message*"])


def test_the_classifier_replays_and_a_limit_catches_its_lost_class(project):
    shutil.copytree(
        ROOT / "examples/triage", project.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("reports")
    )
    assert project.run("--replay").ret == 0
    assert project.run("--replay", "--min-metric=triage/topic/recall/fraud=50").ret == 1

    path = project.path / "evals/triage.yaml"
    path.write_text(path.read_text().replace("field: topic", "field: topics"))
    project.run("--replay").stdout.fnmatch_lines(["*no reply of smollm2-360m is a label (the JSON has no*"])


def test_the_agent_replays_as_its_page_says_and_charging_twice_fails_the_run(project):
    left_out = shutil.ignore_patterns("__pycache__", "reports")
    shutil.copytree(ROOT / "examples/refund_agent", project.path, dirs_exist_ok=True, ignore=left_out)
    page = (ROOT / "docs/agents.md").read_text("utf-8")
    before, after = re.findall(r"pytest --replay  # (.*)", page)
    result = project.run("--replay")
    assert (result.ret, before in result.outlines[-1]) == (0, True)
    scores = {one["model"]: one["met"] for one in project.summary()["scores"]}
    assert scores == {"agent[short]": 26, "agent[strict]": 28}

    shop, charge = project.path / "shop.py", "    payments.charge_card(order_id, EXPRESS_FEE)\n"
    shop.write_text(shop.read_text().replace(charge, charge * 2))
    result = project.run("--replay")
    assert (result.ret, after in result.stdout.str()) == (1, True)
    assert re.search(r"```text\n(.*)", page)[1] in result.stdout.str()

"""The examples, replayed from their recordings of a real local model."""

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
    project.run("--replay").stdout.fnmatch_lines(
        ["*no reply of smollm2-360m is a label (the JSON has no field*"]
    )

"""tests/data/extension, laid out as an installer leaves it."""

import json
import shutil
import tomllib

from chat_server import Raw

from conftest import ROOT

PACKAGE = ROOT / "tests/data/extension"
BOT = """
    import httpx

    def answer(message):
        return httpx.post("URL/say", json={"model": "m", "say": message}).json()["said"]
"""


def install(project):
    """The project's folder is on the path of `python -m pytest`, as site-packages is."""
    shutil.copytree(PACKAGE / "brief_evals", project.path / "brief_evals")
    groups = tomllib.loads((PACKAGE / "pyproject.toml").read_text())["project"]["entry-points"]
    lines = (f"[{group}]\n{name} = {module}\n" for group in groups for name, module in groups[group].items())
    project.write("brief_evals-1.dist-info/entry_points.txt", "".join(lines))
    project.write("brief_evals-1.dist-info/METADATA", "Name: brief-evals\nVersion: 1\n")


def test_a_package_adds_a_check_a_metric_a_protocol_and_a_suite(project, server):
    install(project)
    project.write("bot.py", BOT.replace("URL", server.url))
    server.reply = lambda body: Raw({"said": body["say"], "used": {"in": 7, "out": 3}})
    project.run_cold("--app=bot:answer", "-m", "brief").assert_outcomes(passed=2, failed=1)
    (entry,) = project.summary()["scores"]
    assert (entry["score"], entry["input_tokens"]) == (2.25 / 3, 14)
    longest = entry["metrics"]["brief/short/longest"]
    assert (longest["value"], longest["cases"], longest["higher_is_better"]) == (5, 3, False)

    schema = json.loads(project.harness("schema").stdout.str())
    keys = schema["definitions"]["criterion"]["properties"]
    assert keys["max_letters"]["description"] == "Has at most this many letters"
    assert "boolean" in keys["spaces"]["type"]


def test_a_metric_that_fails_costs_no_result(project, server):
    project.write("conftest.py", "from harness import metric\n\n@metric\ndef size(result):\n    return 7\n")
    project.write("evals/e.yaml", "id: e\nprompt: Hi\ncriteria: {c: {max_words: 9}}")
    project.live(server).stdout.fnmatch_lines(["*The metric size failed*it gave 7*"])
    assert list(project.summary()["scores"][0]["metrics"]) == ["e/c"]

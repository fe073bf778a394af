import re
import runpy
from pathlib import Path

import jsonschema
import pytest
import yaml
from chat_server import prompt_of
from evals_for_tests import output

from harness._authoring.yaml_schema import eval_schema

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
FILE = r"`(?P<name>\S+\.\w+)`:\n\n```\w+\n(?P<text>.*?)```"  # a block that follows its file's name
# Each of these pages builds a project of its own, and has this many commands.
WALKTHROUGHS = {"tutorial.md": 7, "marked-tests.md": 3, "fixtures.md": 6}
OF_AN_APP = "evals/help.yaml"
FILES = {
    name: text
    for page in PAGES
    if page.name not in WALKTHROUGHS
    for name, text in re.findall(FILE, page.read_text("utf-8"), re.DOTALL)
}


def test_every_example_runs_and_is_scored(project, server):
    for name, text in FILES.items():
        project.write(name, text)
    project.write("notes/monday.md", "Ada moved the launch to May.")
    server.reply = lambda body: "SCORE: 5" if "SCORE" in prompt_of(body) else "Canberra.\nVERDICT: met"
    evals = [name for name in FILES if re.fullmatch(r"evals/.*\.(py|yaml)", name) and name != OF_AN_APP]
    result = project.live(server, *evals, "--judge=judge", "--vault=notes", "--no-anonymize")
    outcomes = [one["outcome"] for one in project.results()]
    assert set(outcomes) == {"met", "missed"}
    assert result.parseoutcomes()["failed"] == outcomes.count("missed")
    assert {one["suite"] for one in project.results()} == {
        Path(name).stem.removeprefix("test_") for name in evals
    }
    for name in (
        name for name in evals if name.endswith(".yaml") and name != "evals/brief.yaml"
    ):  # its check is a conftest's
        jsonschema.validate(yaml.safe_load(FILES[name]), eval_schema())
    assert "brief/short/sentences" in project.summary()["scores"][0]["metrics"]

    project.run(OF_AN_APP, "--app=search:answer").assert_outcomes(passed=2, failed=2)
    assert project.summary()["scores"][0]["missed_answers"] == {"retrieval": 1, "generation": 0}


@pytest.mark.parametrize("page", WALKTHROUGHS)
def test_a_walkthrough_gives_what_it_says(project, server, monkeypatch, page):
    (project.path / "pyproject.toml").unlink()
    if page != "tutorial.md":
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        project.write(".env", "OPENAI_API_KEY=sk-for-the-stand-in-0123")
        server.reply = "You ordered a lamp."
    steps = (
        rf"{FILE}|```sh\n(?P<commands>.*?)```|Delete `(?P<gone>\S+)`|In `(\S+)`, replace `(\S+)` with `(\S+)`"
    )
    checked = 0
    for step in re.finditer(steps, (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL):
        if step["name"]:
            project.write(step["name"], step["text"])
        elif step["gone"]:
            (project.path / step["gone"]).unlink()
        elif step[5]:
            project.write(step[5], (project.path / step[5]).read_text().replace(step[6], step[7]))
        for line in (step["commands"] or "").splitlines():
            command, _, expected = line.partition("  # ")
            program, *words = command.split()
            result = project.run(*words) if program == "pytest" else project.harness(*words)
            assert result.ret == (" failed" in expected)
            assert expected in "".join(result.outlines[-4:])
            checked += 1
    assert checked == WALKTHROUGHS[page]
    assert len(server.requests) == {"marked-tests.md": 1, "fixtures.md": 4}.get(page, 0)
    if page == "tutorial.md":
        assert "### faq/delivery" in (project.path / "reports/summary.md").read_text("utf-8")


def test_the_optimizers_search_replays_to_the_documented_result(project):
    page = (ROOT / "docs" / "optimizer.md").read_text("utf-8")
    (command,) = re.findall(r"^harness (optimize .*--replay)$", page, re.MULTILINE)
    result = project.harness(*command.split())
    assert result.ret == 0
    assert re.search(r"Held-out accuracy: .*, (\S+ points \(95% interval [^)]*)", output(result))[1] in page


def test_the_reference_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "reference.py"))
    assert script["PAGE"].read_text("utf-8") == script["page"](), "run scripts/reference.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]


def test_ci_runs_the_readmes_commands():
    commands = re.findall(r"^python3 -m venv .*", (ROOT / "README.md").read_text("utf-8"), re.MULTILINE)
    assert len(commands) == 2
    for command in commands:
        assert f"\n{command.rpartition(' && ')[2]}\n" in (ROOT / ".ci" / "run").read_text()

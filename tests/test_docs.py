import re
import runpy
from pathlib import Path

import pytest
from evals_for_tests import output

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = {
    name: code
    for page in PAGES
    for code, name in re.findall(
        r"```(?:python|yaml)\n(# (evals/\S+)\n.*?)```", page.read_text("utf-8"), re.DOTALL
    )
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_runs_and_is_scored(project, server, name):
    project.use_bundled()
    project.write(name, EXAMPLES[name])
    project.write("notes/monday.md", "Ada moved the launch to May.")
    server.reply = "Canberra, in 30 days.\nVERDICT: met"
    vault = ["--vault=notes", "--no-anonymize"] if "Notes" in EXAMPLES[name] else []
    result = project.live(server, name, "--judge=judge", *vault)
    outcomes = [one["outcome"] for one in project.results()]
    assert set(outcomes) <= {"met", "missed"}
    assert result.parseoutcomes().get("failed", 0) == outcomes.count("missed"), output(result)
    assert server.requests


def test_the_readmes_search_replays_to_the_documented_result(project):
    (command,) = re.findall(r"`harness (optimize [^`]*--replay)`", (ROOT / "README.md").read_text("utf-8"))
    result = project.use_bundled().harness(*command.split(), f"--recordings={ROOT / 'fixtures/recordings'}")
    assert result.ret == 0
    points = re.search(r"Held-out accuracy: .*, (\S+ points \(95% interval [^)]*)", output(result))[1]
    assert points in (ROOT / "docs" / "optimizer.md").read_text("utf-8")


def test_the_page_of_settings_is_current():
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

"""Writes docs/settings.md from the table of settings. Run it after changing a setting."""

from pathlib import Path
from typing import Any, get_args

from harness._config.project import Project
from harness._config.settings import FLAGS, Settings
from harness._core.flag import Flag, Group, spelled

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "settings.md"
OPENING = """\
# Flags and settings

<!-- Written by scripts/reference.py. -->

A flag beats the environment, which beats `.env`, which beats `[tool.harness]` in `pyproject.toml`.
Where your project or another plugin has a flag of the same name, ours is `--llm-NAME`.
A flag marked + can be repeated.
"""


def table(title: str, flags: dict[str, Flag[Any]]) -> str:
    rows = [f"\n## {title}\n", "| Flag | Meaning | Also |", "|---|---|---|"]
    for name, flag in flags.items():
        typed = (
            f"`{name}`"
            if flag.group == "The project"
            else f"`{spelled(name)} {flag.value or ''}".strip() + "`"
        )
        default = "" if flag.default is None else f" (default `{flag.default}`)"
        also = [f"`{flag.variable}`"] * bool(flag.variable)
        also += ["pyproject.toml" + " only" * (flag.group == "The project")] * flag.in_pyproject
        cells = (typed + " +" * flag.repeatable, flag.help + default, ", ".join(also))
        rows.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
    return "\n".join(rows) + "\n"


def page() -> str:
    groups = {
        group: {name: one for name, one in FLAGS.items() if one.group == group} for group in get_args(Group)
    }
    suites = Settings({}, Project(ROOT, {})).suites
    groups |= {f"The suite {name}": dict(one.suite.flags) for name, one in suites.items() if one.suite.flags}
    return OPENING + "".join(table(title, flags) for title, flags in groups.items())


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

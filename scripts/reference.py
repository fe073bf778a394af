"""Writes docs/reference.md from the settings, the schema and the docstrings. Run it after changing one."""

import inspect
from collections.abc import Iterable, Iterator, Mapping
from itertools import starmap
from pathlib import Path
from typing import Any, get_args

from harness import Reply
from harness._authoring.yaml_schema import eval_schema
from harness._checks.check import CHECKS
from harness._config.project import Project
from harness._config.settings import FLAGS, Settings
from harness._core.flag import Flag, Group, spelled
from harness._plugin.attempt import FIXTURES, Attempt
from harness._plugin.own_tests import OwnTests

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "reference.md"
OPENING = """\
# Reference

<!-- Written by scripts/reference.py. -->

A flag beats the environment, which beats `.env`, which beats `[tool.harness]` in `pyproject.toml`.
Where your project or another plugin has a flag of the same name, ours is `--llm-NAME`.
A flag marked + can be repeated.
One marked \\* can be set in `pyproject.toml`, as `max_cost` is for `--max-cost`.
"""


def table(title: str, head: str, rows: Iterable[tuple[str, str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in rows]
    return "\n".join([f"\n{title}\n", f"| {head} | Meaning |", "|---|---|", *lines, ""])


def flag_row(name: str, flag: Flag[Any]) -> tuple[str, str]:
    meaning = flag.help + ("" if flag.default is None else f" (default `{flag.default}`)")
    meaning += f"; also `{flag.variable}` in `.env`" * bool(flag.variable)
    if flag.group == "The project":
        return f"`{name}`", f"in `pyproject.toml` only: {meaning}"
    typed = f"{spelled(name)} {flag.value or ''}".strip()
    return f"`{typed}`" + "+" * flag.repeatable + "\\*" * flag.in_pyproject, meaning


def yaml_keys(part: str) -> Iterator[tuple[str, str]]:
    for name, key in eval_schema()["definitions"][part]["properties"].items():
        yield f"`{name}`", key["description"]


def documented(members: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    for name, member in members.items():
        if not name.startswith("_") and (text := inspect.getdoc(member)):
            yield f"`{name}`", " ".join(text.partition("\n\n")[0].split())


def page() -> str:
    groups = {
        group: {name: one for name, one in FLAGS.items() if one.group == group} for group in get_args(Group)
    }
    suites = Settings({}, Project(ROOT, {})).suites
    groups["The built-in suites"] = {
        name: flag for one in suites.values() for name, flag in one.suite.flags.items()
    }
    flags = (table(f"## {title}", "Flag", starmap(flag_row, each.items())) for title, each in groups.items())
    methods = {name: one for name, one in vars(Reply).items() if hasattr(one, "__get__")}
    methods = dict(
        sorted((methods | {one.function.__name__: one.function for one in CHECKS.values()}).items())
    )
    return "".join(
        [
            OPENING,
            *flags,
            table("## YAML evals", "Scenario key", yaml_keys("scenario")),
            table("### Criteria", "Key", yaml_keys("criterion")),
            table("### Tools", "Key", yaml_keys("tool")),
            table("## Checks in Python", "On `reply`", documented(methods)),
            table(
                "## Fixtures",
                "Fixture",
                documented(
                    {name: getattr(Attempt, name) for name in FIXTURES}
                    | {"model_calls": OwnTests.model_calls}
                ),
            ),
        ]
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

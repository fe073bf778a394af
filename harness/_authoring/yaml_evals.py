"""Builds, from a YAML file, the same classes and marks that a Python eval is written with."""

import json
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from harness._authoring.marks import ask, examples, judge
from harness._authoring.yaml_checks import CHECKS, read_checks, texts
from harness._checks.reply import Reply
from harness._checks.verdict import Verdict
from harness._core.errors import UsageError
from harness._core.scenario import Scenario, Turn
from harness._core.yaml_file import YamlMapping, load_yaml

_SCENARIO_KEYS = ("id", "description", "system", "prompt", "turns", "criteria")
_CRITERION_KEYS = ("description", "turn", "judge", "examples", *CHECKS)


def load_evals(path: Path, marker: Callable[[str], pytest.MarkDecorator]) -> ModuleType:
    """`marker` registers a suite's name and returns its mark."""
    document = load_yaml(path)
    if not isinstance(document, YamlMapping):
        raise UsageError(
            f"{path}, line 1: expected `scenarios:`, or the `id:`, `turns:` and `criteria:` of one"
        )
    top = document.fields(("suite", "scenarios", *_SCENARIO_KEYS))
    suite = _identifier(top.text("suite", path.stem.removeprefix("test_"))).casefold()
    if "scenarios" in top:
        tables = top.fields(("suite", "scenarios"))["scenarios"]
        if not isinstance(tables, list) or not all(isinstance(table, YamlMapping) for table in tables):
            raise top.error("scenarios", "`scenarios` must be a list; start each one with `- id: name`")
    else:
        top.pop("suite", None)
        tables = [top]
    module = ModuleType(path.stem)
    module.__file__ = str(path)
    for typed in tables:
        table = typed.fields(_SCENARIO_KEYS, required=("id", "criteria"))
        name = f"Test_{_identifier(table.text('id'))}"
        if hasattr(module, name):
            raise table.error("id", f"the id {table['id']!r} is used twice; rename one")
        scenario = _scenario(table)
        group = type(name, (), _criteria(table, len(scenario.turns)))
        setattr(module, name, marker(suite)(ask(scenario, suite=suite)(group)))
    return module


def _identifier(text: str) -> str:
    return re.sub(r"\W+", "_", text.strip()).lstrip("_") or "unnamed"


def _scenario(table: YamlMapping) -> Scenario:
    if ("turns" in table) == ("prompt" in table):
        raise table.error(None, "give either `prompt:` with one message, or `turns:` with a list of them")
    key = "turns" if "turns" in table else "prompt"
    typed = table[key] if isinstance(table[key], list) else [table[key]]
    turns = [_turn(table, key, turn) for turn in typed or [""]]
    system = _turn(table, "system", table["system"]) if "system" in table else ""
    return Scenario(table.text("id"), *turns, system=system, description=table.text("description"))


def _turn(table: YamlMapping, key: str, turn: Any) -> Turn:
    if isinstance(turn, str) and turn.strip():
        return turn
    if isinstance(turn, YamlMapping) and turn and {lang.casefold() for lang in turn} <= {"en", "fr", "ko"}:
        return {lang.casefold(): turn.text(lang) for lang in turn}
    raise table.error(
        key, f"each message of {key!r} must be text, or `en:` and `fr:` texts; quote text with ': '"
    )


def _criteria(scenario: YamlMapping, turns: int) -> dict[str, Any]:
    criteria, methods = scenario.table("criteria"), {}
    for name in criteria:
        table = criteria.table(name).fields(_CRITERION_KEYS)
        method = f"test_{_identifier(name)}"
        if method in methods:
            raise criteria.error(name, f"{name!r} is too like another criterion's name; rename it")
        methods[method] = _criterion(table, turns)
    if not methods:
        raise scenario.error("criteria", "no criteria; add one, as in `short: {max_words: 100}`")
    return methods


def _criterion(table: YamlMapping, turns: int) -> Callable[..., None]:
    checks, aims = read_checks(table)
    turn = table.whole("turn")
    if turn is not None and not 1 <= turn <= turns:
        raise table.error("turn", f"`turn` is {turn}; count from 1 to {turns}")
    if not checks and "judge" not in table:
        raise table.error(None, f"this criterion checks nothing; add one of judge, {', '.join(CHECKS)}")
    if "judge" in table and (turn or turns) != turns:
        raise table.error("turn", "the judge rules on the last reply; remove `turn`")

    def by_rules(self: object, replies: list[Reply]) -> None:
        for check in checks:
            if miss := check(replies[turn - 1 if turn else -1]):
                raise AssertionError(miss)

    def by_judge(self: object, replies: list[Reply], verdict: Verdict) -> None:
        by_rules(self, replies)
        if not verdict.met:
            raise AssertionError(verdict.reason)

    test: Callable[..., None] = judge(table.text("judge"))(by_judge) if "judge" in table else by_rules
    test.__doc__ = table.text("description") or table.text("judge") or "; ".join(aims).capitalize()
    checked = {key: value for key, value in table.items() if key not in ("description", "examples")}
    vars(test)["llm_check"] = f"{zlib.crc32(json.dumps(checked, sort_keys=True).encode()):08x}"
    listed = table.table("examples").fields(("met", "missed"))
    examples(met=texts(listed, "met"), missed=texts(listed, "missed"))(test)
    return test

"""Builds, from a YAML file, the same classes and marks that a Python eval is written with."""

import json
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from harness._authoring.marks import ask, examples, judge
from harness._authoring.yaml_checks import CHECKS, Checks, is_filled, texts
from harness._authoring.yaml_scenarios import KEYS, NO_ROW, Asked, at_key, columns_in
from harness._checks.reply import Reply
from harness._checks.verdict import Verdict
from harness._core.errors import UsageError
from harness._core.scenario import Options, Scenario
from harness._core.yaml_file import YamlMapping, load_yaml
from harness._tables.row import Row

_JUDGING = ("judge", "reference", "scale", "at_least", "versus")
CRITERION_KEYS = ("description", "turn", "examples", *_JUDGING, *CHECKS)


def load_evals(path: Path, marker: Callable[[str], Callable[[Any], Any]]) -> ModuleType:
    """`marker` registers a suite's name and returns its mark."""
    document = load_yaml(path)
    if not isinstance(document, YamlMapping):
        raise UsageError(
            f"{path}, line 1: expected `scenarios:`, or the `id:`, `turns:` and `criteria:` of one"
        )
    top = document.fields(("suite", "scenarios", *KEYS))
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
        table = typed.fields(KEYS, required=("id", "criteria"))
        name = f"Test_{_identifier(table.text('id'))}"
        if hasattr(module, name):
            raise table.error("id", f"the id {table['id']!r} is used twice; rename one")
        asked = Asked(table)
        criteria = _criteria(asked)
        group = type(name, (), {method: one.test() for method, one in criteria.items()})
        source = _source(asked, list(criteria.values())) if asked.templated else asked.scenario()
        setattr(module, name, marker(suite)(ask(source, suite=suite)(group)))
    return module


def _identifier(text: str) -> str:
    return re.sub(r"\W+", "_", text.strip()).lstrip("_") or "unnamed"


def _source(asked: Asked, criteria: list["_Criterion"]) -> Callable[[Options], list[Scenario]]:
    def scenarios(options: Options) -> list[Scenario]:
        rows = asked.rows({column for one in criteria for column in one.columns})
        for one in criteria:  # every row is checked before anything is spent
            applying = [row for row in rows if one.applies_to(row)]
            for row in applying if one.columns else ():
                one.checks.tests(row)
            if doubt := one.checks.doubt(applying):
                options.note(doubt)
            if not applying:
                options.note(
                    f"{asked.table.path.name}, line {one.table.line}: "
                    "this criterion's cell is empty in every row"
                )
        if unchecked := [row.id for row in rows if not any(one.applies_to(row) for one in criteria)]:
            options.note(
                f"{asked.table.path.name}: no criterion applies to {len(unchecked):,} of the rows, "
                f"such as {unchecked[0]}"
            )
        asking = columns_in(asked.table, ("prompt", "prompts", "turns"))
        if blank := [row for row in rows if asking and all(row[column] == "" for column in asking)]:
            options.note(f"{blank[0].place}: asked with an empty {min(asking)!r} ({len(blank):,} in all)")
        return [asked.scenario(row) for row in rows]

    return scenarios


def _criteria(asked: Asked) -> dict[str, "_Criterion"]:
    typed, criteria = asked.table.table("criteria"), {}
    for name in typed:
        method = f"test_{_identifier(name)}"
        if method in criteria:
            raise typed.error(name, f"{name!r} is too like another criterion's name; rename it")
        criteria[method] = _Criterion(typed.table(name).fields(CRITERION_KEYS), asked)
    if not criteria:
        raise asked.table.error("criteria", "no criteria; add one, as in `short: {max_words: 100}`")
    return criteria


class _Criterion:
    def __init__(self, table: YamlMapping, asked: Asked) -> None:
        self.table, self.checks, self.turn = table, Checks(table), table.whole("turn")
        self._of_judge = columns_in(table, ("judge", "reference")) if asked.templated else set()
        self.columns = columns_in(table, CHECKS) | self._of_judge if asked.templated else set()
        self._fixed = None if self.columns else self.checks.tests(NO_ROW if asked.templated else None)
        turns = len(asked.turns) or 1
        if self.turn is not None and not 1 <= self.turn <= turns:
            raise table.error("turn", f"`turn` is {self.turn}; count from 1 to {turns}")
        if not self.checks.values and "judge" not in table:
            raise table.error(None, f"this criterion checks nothing; add one of judge, {', '.join(CHECKS)}")
        if "judge" in table and (self.turn or turns) != turns:
            raise table.error("turn", "the judge rules on the last reply; remove `turn`")
        for key in (key for key in _JUDGING if key in table and "judge" not in table):
            raise table.error(key, f"`{key}` is for the judge; add `judge:` with what a good reply does")
        for name in texts(table, "never_calls") if asked.tools and not self.columns else ():
            if name.casefold() in map(str.casefold, asked.tools) and name not in asked.tools:
                raise table.error("never_calls", f"no tool is named {name!r}; mind the letter case")

    def applies_to(self, row: Row) -> bool:
        return not self.columns or (self.checks.applies_to(row) and is_filled(row, self._of_judge))

    def test(self) -> Callable[..., None]:
        table = self.table

        def by_rules(_: object, replies: list[Reply], scenario: Scenario) -> None:
            reply = replies[self.turn - 1 if self.turn else -1]
            question = scenario.turns[self.turn - 1 if self.turn else -1]
            tests = (
                self._fixed
                if self._fixed is not None
                else self.checks.tests(scenario.data, question if isinstance(question, str) else "")
            )
            if self.checks.reads_text and not reply.text.strip():
                raise AssertionError("empty reply")
            for check, wanted in tests:
                if (found := check(reply)).met != wanted:
                    raise AssertionError(found.evidence)

        def with_judge(_: object, replies: list[Reply], scenario: Scenario, verdict: Verdict) -> None:
            by_rules(_, replies, scenario)
            if not verdict.met:
                raise AssertionError(verdict.reason)

        test: Callable[..., None] = by_rules
        if "judge" in table:
            with at_key(table, "scale" if "scale" in table else "judge"):
                more = {key: table.value(key) for key in ("scale", "at_least")}
                test = judge(
                    self._text("judge"),
                    reference=self._text("reference"),
                    versus=table.text("versus"),
                    **more,
                )(with_judge)
        test.__doc__ = table.text("description") or table.text("judge") or str(self.checks)
        checked = {key: value for key, value in table.items() if key not in ("description", "examples")}
        vars(test)["llm_check"] = f"{zlib.crc32(json.dumps(checked, sort_keys=True).encode()):08x}"
        if self.columns:
            vars(test)["llm_applies"] = lambda scenario: self.applies_to(scenario.data)
        listed = table.table("examples").fields(("met", "missed"))
        examples(met=texts(listed, "met"), missed=texts(listed, "missed"))(test)
        return test

    def _text(self, key: str) -> str | Callable[[Scenario], str]:
        if not self.columns:
            return self.table.text(key)
        from harness._authoring.templates import render

        return self.table.text(key) and (lambda scenario: render(self.table.text(key), scenario.data))

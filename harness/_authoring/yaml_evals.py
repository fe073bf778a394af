"""Builds, from a YAML file, the same classes and marks that a Python eval is written with."""

import json
import re
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from harness._authoring.marks import ask, examples, judge
from harness._authoring.yaml_checks import Bound, Checks, flag, texts
from harness._authoring.yaml_scenarios import NO_ROW, YamlScenario, at_key, columns_in
from harness._authoring.yaml_schema import JUDGE_KEYS, SCENARIO_KEYS, criterion_keys
from harness._checks.check import CHECKS, Check
from harness._checks.reply import Reply
from harness._checks.verdict import Verdict
from harness._core.errors import UsageError
from harness._core.scenario import Options, Scenario
from harness._core.spill import gathered
from harness._core.text import one_line
from harness._core.yaml_file import YamlMapping, load_yaml
from harness._tables.row import Row

_LAST_REPLY, _WHOLE = "On the last reply.", "On the whole conversation."
_OF_ALL_TURNS = ("never_calls", "max_seconds", "max_cost")
_NOT_CHECKED = ("description", "examples", "required")  # a change to these keeps the pairing with a baseline


def load_evals(path: Path, marker: Callable[[str], Callable[[Any], Any]]) -> ModuleType:
    """`marker` registers a suite's name and returns its mark."""
    document = load_yaml(path)
    if not isinstance(document, YamlMapping):
        raise UsageError(
            f"{path}, line 1: expected `scenarios:`, or the `id:`, `turns:` and `criteria:` of one"
        )
    top = document.fields(("suite", "scenarios", *SCENARIO_KEYS))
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
        table = typed.fields(SCENARIO_KEYS, required=("id", "criteria"))
        name = f"Test_{_identifier(table.text('id'))}"
        if hasattr(module, name):
            raise table.error("id", f"the id {table['id']!r} is used twice; rename one")
        asked = YamlScenario(table)
        criteria = _criteria(asked)
        retrieval = next((one for one in criteria.values() if "retrieves" in one.table), None)
        group = type(name, (), {method: one.test(retrieval) for method, one in criteria.items()})
        source = _source(asked, list(criteria.values())) if asked.templated else asked.scenario()
        setattr(module, name, marker(suite)(ask(source, suite=suite)(group)))
    return module


def _identifier(text: str) -> str:
    return re.sub(r"\W+", "_", text.strip()).lstrip("_") or "unnamed"


def _source(asked: YamlScenario, criteria: list["_Criterion"]) -> Callable[[Options], Iterator[Scenario]]:
    def scenarios(options: Options) -> Iterator[Scenario]:
        rows = asked.rows({column for one in criteria for column in one.columns})
        for one in criteria:  # every row is checked before anything is spent
            applying = gathered(filter(one.applies_to, rows))
            for row in applying if one.columns else ():
                one.checks.bound(row)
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
        if blank := gathered(row for row in rows if asking and all(row[column] == "" for column in asking)):
            options.note(f"{blank[0].place}: asked with an empty {min(asking)!r} ({len(blank):,} in all)")
        return map(asked.scenario, rows)

    return scenarios


def _criteria(asked: YamlScenario) -> dict[str, "_Criterion"]:
    typed, criteria = asked.table.table("criteria"), {}
    for name in typed:
        method = f"test_{_identifier(name)}"
        if method in criteria:
            raise typed.error(name, f"{name!r} is too like another criterion's name; rename it")
        criteria[method] = _Criterion(typed.table(name).fields(criterion_keys()), asked)
    if not criteria:
        raise asked.table.error("criteria", "no criteria; add one, as in `short: {max_words: 100}`")
    return criteria


class _Criterion:
    def __init__(self, table: YamlMapping, asked: YamlScenario) -> None:
        self.table, self.checks, self._asked = table, Checks(table), asked
        self.every_turn = str(table.get("turn")).casefold() == "all"
        self.turn = None if self.every_turn else table.whole("turn")
        self._of_judge = columns_in(table, ("judge", "reference")) if asked.templated else set()
        self.columns = columns_in(table, self.checks.values) | self._of_judge if asked.templated else set()
        self._fixed = None if self.columns else self.checks.bound(NO_ROW if asked.templated else None)
        turns = None if asked.turns_vary else asked.turn_count()
        if self.turn is not None and not 1 <= self.turn <= (turns or self.turn):
            raise table.error("turn", f"`turn` is {self.turn}; count from 1" + f" to {turns}" * bool(turns))
        if not self.checks.values and "judge" not in table:
            raise table.error(None, f"this criterion checks nothing; add one of judge, {', '.join(CHECKS)}")
        if "judge" in table and "turn" in table and (self.turn if asked.user else (self.turn or 1) != turns):
            raise table.error("turn", "the judge rules on the last reply; remove `turn`")
        for key in (key for key in JUDGE_KEYS if key in table and "judge" not in table):
            raise table.error(key, f"`{key}` is for the judge; add `judge:` with what a good reply does")
        for name in texts(table, "never_calls") if asked.tools and not self.columns else ():
            if name.casefold() in map(str.casefold, asked.tools) and name not in asked.tools:
                raise table.error("never_calls", f"no tool is named {name!r}; mind the letter case")

    def applies_to(self, row: Row) -> bool:
        """One check with a filled cell is enough, since an empty cell drops only its own check."""
        if self.turn and self._asked.turns_vary and self.turn > self._asked.turn_count(row):
            return False
        filled = self.checks.filled(row) if self.columns else []
        return any(filled) or (self._is_judged(row) if self._of_judge else not filled)

    def _is_judged(self, row: Row) -> bool:
        from harness._authoring.templates import is_empty

        return not any(is_empty(self.table.text(key), row) for key in ("judge", "reference"))

    def found(self, replies: list[Reply], row: Row) -> list[tuple[Bound, Check]]:
        """Every check runs, also after a miss, so that each one's metrics cover all the cases."""
        if self.every_turn:
            chosen = list(replies)
        else:
            chosen = [replace(replies[self.turn - 1], previous=None) if self.turn else replies[-1]]
        checks = self.checks.bound(row) if self._fixed is None else self._fixed
        return [(bound, self._on_each(bound, chosen)) for bound in checks]

    def _on_each(self, bound: Bound, replies: list[Reply]) -> Check:
        """The first miss, or else the last reply's check."""
        if self.every_turn and bound.definition.joins_turns:
            replies = [replies[-1].conversation]
        for turn, reply in enumerate(replies, 1):
            check = bound(reply)
            if bound.definition.reads_text and not reply.text.strip():
                check = Check(False, "empty reply")
            if not check and len(replies) > 1:
                return replace(check, evidence=f"turn {turn}: {check.evidence}")
        return check

    def expects(self, scenario: Scenario) -> list[str]:
        """For reports: its description, its checks with the row's values, and the turn that they look at."""
        try:
            checks = self.checks.bound(scenario.data) if self._fixed is None else self._fixed
        except UsageError:  # the test reports it
            return []
        turn = "On every turn." if self.every_turn else f"On turn {self.turn}." if self.turn else _LAST_REPLY
        if turn == _LAST_REPLY and any(one.definition.key in _OF_ALL_TURNS for one in checks):
            turn = _WHOLE if len(checks) == 1 else ""
        if self.every_turn and all(one.definition.joins_turns for one in checks):
            turn = _WHOLE
        several = len(scenario.turns) > 1 or scenario.user
        return [self.table.text("description"), *map(str, checks), turn if several else ""]

    def test(self, retrieval: "_Criterion | None") -> Callable[..., None]:
        table = self.table

        def by_rules(_: object, replies: list[Reply], scenario: Scenario, record: Any) -> None:
            if missed := [one for one in self.found(replies, scenario.data) if not one[1]]:
                record(credit=min(check.credit or 0 for _, check in missed))
                bound, check = missed[0]
                miss(check.evidence, replies, scenario, of_answer=bound.definition.reads_text)

        def with_judge(
            _: object, replies: list[Reply], scenario: Scenario, record: Any, verdict: Verdict | None
        ) -> None:
            try:
                by_rules(_, replies, scenario, record)
            finally:
                if verdict is not None and not verdict.met:
                    record(credit=0.0)
            if verdict is not None and not verdict.met:
                miss(verdict.reason, replies, scenario, of_answer=True)

        def miss(evidence: str, replies: list[Reply], scenario: Scenario, *, of_answer: bool) -> None:
            if of_answer and retrieval and retrieval is not self:
                evidence = one_line(evidence, 240) + retrieval.documents_note(replies, scenario.data)
            raise AssertionError(evidence)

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
        checked = {key: value for key, value in table.items() if key not in _NOT_CHECKED}
        vars(test)["llm_check"] = f"{zlib.crc32(json.dumps(checked, sort_keys=True).encode()):08x}"
        vars(test)["llm_expects"] = self.expects
        if self.columns or (self.turn and self._asked.turns_vary):
            vars(test)["llm_applies"] = lambda scenario: self.applies_to(scenario.data)
        listed = table.table("examples").fields(("met", "missed"))
        examples(met=texts(listed, "met"), missed=texts(listed, "missed"))(test)
        with at_key(table, "required"):
            return pytest.mark.required(test) if flag("required", table.get("required", False)) else test

    def documents_note(self, replies: list[Reply], row: Row) -> str:
        """For a missed answer: whether the retrieval or the generation is to be mended."""
        # Copies, so that this criterion's findings do not count for the one that missed.
        apart = [replace(one, findings={}) for one in list.copy(replies)]
        try:
            found = self.found(apart, row) if self.applies_to(row) else []
        except UsageError:  # this criterion reports it
            return ""
        notes = (" (a needed document was not retrieved)", " (the needed documents were retrieved)")
        return next((notes[check.met] for bound, check in found if bound.definition.key == "retrieves"), "")

    def _text(self, key: str) -> str | Callable[[Scenario], str]:
        if not self.columns:
            return self.table.text(key)
        from harness._authoring.templates import render

        text = self.table.text(key)
        return text and (
            lambda scenario: render(text, scenario.data) if self._is_judged(scenario.data) else ""
        )

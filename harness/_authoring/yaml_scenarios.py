"""What a YAML eval asks: one scenario, or one for each row of its table."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from harness._authoring.tables import messages_in, scenario_of
from harness._authoring.yaml_checks import texts
from harness._authoring.yaml_schema import TOOL_KEYS, USER_KEYS
from harness._checks.json_schema import schema_checker
from harness._core.errors import UsageError
from harness._core.files import read_text
from harness._core.image import Image
from harness._core.messages import is_chat, is_message, split_turns
from harness._core.scenario import Scenario, User
from harness._core.text import one_line
from harness._core.tool import Tool
from harness._core.yaml_file import YamlMapping
from harness._tables.row import Row, SheetColumns
from harness._tables.table import read_rows, rows_from

_ASKING = ("system", "prompt", "prompts", "turns", "images", "tools", "history", "user")
NO_ROW = Row(SheetColumns("", "", "", ""), {}, (), 0)


@contextmanager
def at_key(table: YamlMapping, key: str) -> Iterator[None]:
    """Gives an error that names no place the line of this key."""
    try:
        yield
    except UsageError as error:
        raise (
            error if ", line " in str(error) or ", row " in str(error) else table.error(key, str(error))
        ) from None


def columns_in(table: YamlMapping, keys: Collection[str]) -> set[str]:
    from harness._authoring.templates import columns_of

    found: set[str] = set()
    for key in keys:
        with at_key(table, key):
            found |= columns_of(table.get(key))
    return found


def _tools_of(cell: Any, row: Row) -> list[Tool]:
    """By name, as in YAML, or a list as OpenAI's and Anthropic's requests have it."""
    try:
        if isinstance(cell, Mapping):
            cell = [{"name": name, **(typed or {})} for name, typed in cell.items()]
        tools = []
        for one in cell or ():
            typed = {**one.get("function", one)}
            typed |= {"parameters": typed["input_schema"]} if "input_schema" in typed else {}
            tools.append(
                Tool(typed["name"], **{key: typed[key] for key in TOOL_KEYS if typed.get(key) is not None})
            )
            schema_checker(json.loads(tools[-1].offered.spec.parameters))
    except UsageError as error:
        raise row.error(f"tools: {error}") from None
    except (TypeError, AttributeError, KeyError):
        shape = '{"NAME": {"description": ..., "parameters": ...}}'
        raise row.error(
            f"tools: cannot read {one_line(str(cell), 60)!r}; write JSON, as in {shape}"
        ) from None
    return tools


class YamlScenario:
    def __init__(self, table: YamlMapping) -> None:
        self.table = table
        self.templated = "cases" in table or "prompts" in table
        asking = sum(key in table for key in ("prompt", "prompts", "turns"))
        if asking > 1 or not (asking or "user" in table):
            raise table.error(
                None,
                "give either `prompt:` with one message, `turns:` with a list, `prompts:` or `user:`",
            )
        key = "turns" if "turns" in table else "prompt"
        typed = table.get(key, [])
        whole = not isinstance(typed, list) or (key == "prompt" and is_chat(typed))
        self.turns = [self._turn(key, turn) for turn in ([typed] if whole else typed)]
        self.user = None
        if "user" in table:
            user = table.table("user").fields(USER_KEYS, ("goal",))
            with at_key(table, "user"):
                self.user = User(
                    user.text("goal"), **{name: user.value(name) for name in user.keys() - {"goal"}}
                )
        self.prompts = {name: self._turn("prompts", turn) for name, turn in table.table("prompts").items()}
        if asking and not (self.turns or self.prompts):
            self._turn(key, "")
        self.system = self._turn("system", table["system"]) if "system" in table else ""
        self.images = texts(table, "images")
        self._tools_cell = self.templated and isinstance(table.get("tools"), str)
        tools = YamlMapping(table.path, table.line) if self._tools_cell else table.table("tools")
        self.tools = {name: tools.table(name).fields(TOOL_KEYS) for name in tools}
        self.max_steps = table.whole("max_steps")
        if self.max_steps == 0:
            raise table.error("max_steps", "`max_steps` is 0; allow at least one model call")

    def rows(self, also: Collection[str]) -> Sequence[Row]:
        """`also` are the columns that the criteria use."""
        table, columns = self.table, columns_in(self.table, _ASKING) | {*also}
        cases = table.get("cases")
        if isinstance(cases, str):
            return read_rows(cases if cases.startswith("hf:") else table.path.parent / cases, columns)
        if cases is None:
            if columns:
                raise table.error(None, f"{{{{ {min(columns)} }}}} needs a table; add `cases: FILE`")
            return [NO_ROW]
        if not isinstance(cases, list) or not all(isinstance(row, YamlMapping) for row in cases):
            raise table.error(
                "cases", "`cases` must name a file, or list rows as `- {question: ..., expected: ...}`"
            )
        # A plain value stays as typed, as in a CSV file, so that 007 and 1.10 keep their digits.
        typed = [
            {name: cell if isinstance(cell, str) else row.value(name) for name, cell in row.items()}
            for row in cases
        ]
        return rows_from(typed, table.path, [row.line for row in cases], columns)

    def scenario(self, row: Row | None = None) -> Scenario:
        table, name = self.table, self.table.text("id")
        more: dict[str, Any] = {
            "description": table.text("description"),
            "output_schema": self._output_schema,
            "history": table.get("history") or (),
            "user": self.user,
        }
        more["images"] = [Image(table.path.parent / path) for path in self._filled(self.images, row) if path]
        more["tools"] = [self._tool(tool, row) for tool in self.tools]
        if self._tools_cell and row is not None:
            more["tools"] = _tools_of(self._filled(table["tools"], row), row)
        more |= {"max_steps": self.max_steps} if self.max_steps else {}
        if row is None:
            with at_key(table, "id"):
                return Scenario(name, *self.turns, system=self.system, **more)
        return scenario_of(row, name, self._turns_of(row), self.system, self.prompts, **more)

    @cached_property
    def turns_vary(self) -> bool:
        """Whether each row gives its own number of turns."""
        if not self.templated:
            return False
        from harness._authoring.templates import column_alone

        return bool(column_alone(self.table.get("turns")))

    def turn_count(self, row: Row | None = None) -> int:
        """The replies that are sure to be given. Messages that only precede a turn get none."""
        turns = self.turns if row is None else [messages_in(one, row) for one in self._turns_of(row)]
        with at_key(self.table, "turns" if "turns" in self.table else "id"):
            return len(split_turns(turns)[1]) or 1

    def _turns_of(self, row: Row) -> list[Any]:
        """With `turns: "{{ chat }}"`, a cell that is a list gives the row's own number of turns."""
        from harness._authoring.templates import column_alone

        if (column := column_alone(self.table.get("turns"))) and isinstance(cell := row.value(column), list):
            return [f"{{{{ {column}[{at}] }}}}" for at in range(len(cell))] or [""]
        return self.turns

    @cached_property
    def _output_schema(self) -> Any:
        schema = self.table.value("output_schema")
        if schema is None:
            return None
        with at_key(self.table, "output_schema"):
            path = self.table.path.parent / schema if isinstance(schema, str) else None
            schema_checker(path or schema)
            return json.loads(read_text(path)) if path else schema

    def _tool(self, name: str, row: Row | None) -> Tool:
        typed = self.tools[name]
        with at_key(self.table.table("tools"), name):
            values = {key: self._filled(typed.value(key), row) for key in typed if key != "description"}
            if not isinstance(values.get("parameters", {}), Mapping) or not isinstance(
                values.get("cases", []), list
            ):
                raise UsageError("write `parameters` as {name: type} or a JSON Schema, and `cases` as a list")
            for case, as_typed in zip(values.get("cases", []), typed.get("cases", []), strict=False):
                if isinstance(as_typed, Mapping) and "when" in as_typed:  # 1042 may be a number or an id
                    case["when"] = self._filled(as_typed["when"], row)
            tool = Tool(name, typed.text("description"), **values)
            schema_checker(json.loads(tool.offered.spec.parameters))
            return tool

    @staticmethod
    def _filled(value: Any, row: Row | None) -> Any:
        if row is None:
            return value
        from harness._authoring.templates import fill

        filled = fill(value, row)
        return (
            [one for each in filled for one in (each if isinstance(each, list) else [each])]
            if value and isinstance(value, list) and isinstance(value[0], str)
            else filled
        )

    def _turn(self, key: str, turn: Any) -> Any:
        is_messages = key in ("prompt", "turns") and (is_chat(turn) or is_message(turn))
        if is_messages or (isinstance(turn, str) and turn.strip()):
            return turn
        if (
            isinstance(turn, YamlMapping)
            and turn
            and {lang.casefold() for lang in turn} <= {"en", "fr", "ko"}
        ):
            return {lang.casefold(): turn.text(lang) for lang in turn}
        raise self.table.error(
            key,
            f"each message of {key!r} must be text, `{{role, content}}`, or `en:` and `fr:` texts; "
            "quote text with ': '",
        )

"""Scenarios from a table: one for each row."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from harness._core.image import beside_caller
from harness._core.scenario import Options, Scenario, Turn
from harness._tables.row import Row
from harness._tables.table import load_rows


def from_table(
    path: str | os.PathLike[str],
    *turns: str,
    id: str = "",
    system: str = "",
    prompts: Mapping[str, str] | None = None,
    **more: Any,
) -> Callable[[Options], list[Scenario]]:
    """A source for `@ask`. The turns are templates, and `scenario.data` is the row.

    `more` goes to each `Scenario`. A case is named ID/ROW, where ID is by default the file's name.
    """
    source = str(path) if str(path).startswith("hf:") else beside_caller(path)

    def scenarios(options: Options) -> list[Scenario]:
        from harness._authoring.templates import columns_of

        rows = load_rows(source, columns_of([turns, system, prompts]))
        return [scenario_of(row, id or Path(path).stem, turns, system, prompts or {}, **more) for row in rows]

    return scenarios


def scenario_of(
    row: Row, name: str, turns: Sequence[Any], system: Any, prompts: Mapping[str, Any], **more: Any
) -> Scenario:
    from harness._authoring.templates import columns_of, render, text_of

    def filled(turn: Any, *, needed: bool = True) -> Turn:
        texts = {
            lang: render(text, row)
            for lang, text in (turn if isinstance(turn, Mapping) else {"": turn}).items()
        }
        if needed and not all(text.strip() for text in texts.values()):
            raise row.error("its message is empty; fill in the row, or remove it")
        return texts.get("", texts)

    of_row: dict[str, Any] = {"subject": row.subject, "data": row, "identity": row.identity} if row else {}
    # The templates are under test, so the judge sees only the cells that fill them.
    if cells := {name: text_of(row[name]) for name in sorted(columns_of(prompts))}:
        lines = [f"{name}: {text}" for name, text in cells.items()] if len(cells) > 1 else cells.values()
        of_row["question"] = "\n".join(lines)
    return Scenario(
        f"{name}/{row.id}" if row else name,
        *map(filled, turns),
        system=filled(system, needed=False) if system else "",
        prompts={label: filled(template) for label, template in prompts.items()},
        **of_row | more,
    )

"""Scenarios from a table: one for each row."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from harness._core.errors import UsageError
from harness._core.image import beside_caller
from harness._core.messages import is_chat, is_message
from harness._core.scenario import Options, Scenario, Turn, User
from harness._tables.row import Row
from harness._tables.table import read_rows


def from_table(
    path: str | os.PathLike[str],
    *turns: Any,
    id: str = "",
    system: str = "",
    prompts: Mapping[str, str] | None = None,
    **more: Any,
) -> Callable[[Options], Iterator[Scenario]]:
    """A source for `@ask`. The turns are templates, and `scenario.data` is the row.

    `more` goes to each `Scenario`; of it, `history` and the goal of `user` are templates too.
    A case is named ID/ROW, where ID is by default the file's name.
    """
    source = str(path) if str(path).startswith("hf:") else beside_caller(path)

    def scenarios(options: Options) -> Iterator[Scenario]:
        from harness._authoring.templates import columns_of

        goal = getattr(more.get("user"), "goal", "")
        rows = read_rows(source, columns_of([turns, system, prompts, more.get("history"), goal]))
        return (scenario_of(row, id or Path(path).stem, turns, system, prompts or {}, **more) for row in rows)

    return scenarios


def scenario_of(
    row: Row, name: str, turns: Sequence[Any], system: Any, prompts: Mapping[str, Any], **more: Any
) -> Scenario:
    from harness._authoring.templates import columns_of, render, text_of

    def filled(turn: Any, *, needed: bool = True) -> Turn:
        if is_chat(chat := messages_in(turn, row)) or is_message(chat):
            return chat  # type: ignore[no-any-return]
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
    variants = {label: filled(template) for label, template in prompts.items()}
    own = [*map(filled, turns)]
    instructions = filled(system, needed=False) if system else ""
    history = messages_in(more.get("history"), row) or ()
    goal = render(user.goal, row) if isinstance(user := more.get("user"), User) else ""
    try:
        if not all(
            isinstance(one, str) or not (is_chat(one) or is_message(one))
            for one in (instructions, *variants.values())
        ):
            raise UsageError(
                "`system` and `prompts` take text, not messages; give those as `history` or `prompt`"
            )
        more |= {"history": history, "user": User(goal, user.max_turns) if isinstance(user, User) else user}
        return Scenario(
            f"{name}/{row.id}" if row else name, *own, system=instructions, prompts=variants, **of_row | more
        )
    except UsageError as error:
        raise (
            row.error(str(error).removeprefix(f"scenario {f'{name}/{row.id}'!r}: ")) if row else error
        ) from None


def messages_in(template: Any, row: Row) -> Any:
    """Fills a template that may stand for messages. Within a message, a cell stays as it was typed."""
    from harness._authoring.templates import fill, render

    if isinstance(template, list | tuple):
        return [
            render(one, row) if isinstance(one, str) and not is_chat(template) else messages_in(one, row)
            for one in template
        ]
    if is_message(template):
        return {
            key: render(one, row) if isinstance(one, str) else fill(one, row) for key, one in template.items()
        }
    return (
        fill(template, row) if isinstance(template, str) and template.lstrip().startswith("{{") else template
    )

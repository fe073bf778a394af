"""Turns what `--dataset` names into questions."""

import json
from collections.abc import Iterable
from pathlib import Path

from harness._files import read_text
from harness._questions.question import Question
from harness._scenario import Options


def load_questions(
    sources: str | Path | Iterable[str | Path], options: Options | None = None
) -> list[Question]:
    paths = [sources] if isinstance(sources, str | Path) else sources
    rows = [json.loads(line) for path in paths for line in read_text(Path(path)).splitlines()]
    return [
        Question(row["id"], row["question"], tuple(row["choices"]), row["answer"], row.get("subject", ""))
        for row in rows
    ]

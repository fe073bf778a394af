"""Reads prompts in IFEval's format from a file or the hub."""

import hashlib
from functools import partial
from pathlib import Path
from typing import Any

from harness._core.errors import UsageError
from harness._core.scenario import Scenario
from harness._core.text import one_line
from harness._kits.ifeval.instruction import Instruction
from harness._tables.files import read_sheets
from harness._tables.grid import NamedColumns
from harness._tables.sources import SourceReader, find_data_sets

_SHAPE = "each prompt is a JSON object with key, prompt, instruction_id_list and kwargs"


def load_instructions(source: str | Path) -> list[Scenario]:
    """A scenario for each prompt of a JSON Lines or JSON file, or of `hf:OWNER/NAME[:CONFIG[:SPLIT]]`.

    Its id is the prompt's key, and its `criteria` map names such as "1-no_comma" to an `Instruction`.
    """
    reader = SourceReader(partial(read_sheets, layout=NamedColumns("prompt", "instruction_id_list")))
    scenarios: list[Scenario] = []
    places: dict[str, str] = {}
    for sheet in (sheet for data_set in find_data_sets(source, reader) for sheet in data_set.sheets):
        for number, row in sheet:
            try:
                scenario = _scenario(row)
            except UsageError as error:
                raise sheet.error(number, str(error)) from None
            if scenario.id in places:
                twice = f"the key {one_line(scenario.id, 60)!r} is also on {places[scenario.id]}"
                raise sheet.error(number, f"{twice}; give each prompt a key of its own")
            places[scenario.id] = f"{sheet.unit} {number}"
            scenarios.append(scenario)
    if not scenarios:
        raise UsageError(f"{source}: no prompts; {_SHAPE}")
    return scenarios


def _scenario(row: Any) -> Scenario:
    if not isinstance(row, dict):
        raise UsageError(f"not an object; {_SHAPE}")
    row = {name.strip().lower(): value for name, value in row.items()}
    prompt, kinds, arguments = row.get("prompt"), row.get("instruction_id_list"), row.get("kwargs")
    if not isinstance(prompt, str) or not prompt.strip():
        raise UsageError(f"no text under prompt; {_SHAPE}")
    kinds = [kinds] if isinstance(kinds, str) else kinds
    if not isinstance(kinds, list) or not kinds:
        raise UsageError('no instruction_id_list; give a list such as ["punctuation:no_comma"]')
    arguments = [arguments] if isinstance(arguments, dict) else arguments or [None] * len(kinds)
    if (
        not isinstance(arguments, list)
        or len(arguments) != len(kinds)
        or not all(isinstance(entry, dict | None) for entry in arguments)
    ):
        raise UsageError("kwargs does not match instruction_id_list; give one object for each instruction")
    instructions = [Instruction(kind, **entry or {}) for kind, entry in zip(kinds, arguments, strict=True)]
    return Scenario(
        _key(row.get("key", row.get("id")), prompt),
        prompt,
        description=one_line(prompt, 120),
        criteria={f"{place}-{each.name}": each for place, each in enumerate(instructions, 1)},
        identity=prompt,
    )


def _key(key: Any, prompt: str) -> str:
    if isinstance(key, float) and key.is_integer():
        key = int(key)
    if key is None or not str(key).strip():  # made from the prompt, so that it survives reordering
        return hashlib.sha256(prompt.encode(errors="replace")).hexdigest()[:10]
    return str(key).strip()

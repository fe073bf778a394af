"""Reads prompts in IFEval's format from a file or the hub."""

import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness._core.errors import UsageError
from harness._core.files import read_text
from harness._core.scenario import Scenario
from harness._core.text import one_line
from harness._kits.ifeval.instruction import Instruction

_SHAPE = "each prompt is a JSON object with key, prompt, instruction_id_list and kwargs"


def load_instructions(source: str | Path) -> list[Scenario]:
    """A scenario for each prompt of a JSON Lines or JSON file, or of `hf:OWNER/NAME[:CONFIG[:SPLIT]]`.

    Its id is the prompt's key, and its `criteria` map names such as "1-no_comma" to an `Instruction`.
    """
    scenarios: list[Scenario] = []
    places: dict[str, str] = {}
    for place, row in _rows(source):
        try:
            scenario = _scenario(row)
        except UsageError as error:
            raise UsageError(f"{source}, {place}: {error}") from None
        if scenario.id in places:
            raise UsageError(
                f"{source}, {place}: the key {one_line(scenario.id, 60)!r} is also on {places[scenario.id]}; "
                "give each prompt a key of its own"
            )
        places[scenario.id] = place
        scenarios.append(scenario)
    if not scenarios:
        raise UsageError(f"{source}: no prompts; {_SHAPE}")
    return scenarios


def _rows(source: str | Path) -> Iterator[tuple[str, Any]]:
    if isinstance(source, str) and source.lower().startswith("hf:"):
        from harness._tables.hub import load_hub_rows

        yield from ((f"row {number}", row) for number, row in enumerate(load_hub_rows(source), 1))
        return
    # A stream of JSON values covers JSON Lines, one array, and objects spread over several lines.
    text = read_text(Path(source).expanduser())
    decoder, gap = json.JSONDecoder(), re.compile(r"[\s,\ufeff]*+")
    end, line, counted = 0, 1, 0
    while (space := gap.match(text, end)) and (start := space.end()) < len(text):
        line += text.count("\n", counted, start)
        counted = start
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise UsageError(f"{source}, line {error.lineno}: not JSON ({error.msg}); {_SHAPE}") from None
        except (ValueError, RecursionError):
            raise UsageError(f"{source}, line {line}: too deep or too large to read; {_SHAPE}") from None
        if isinstance(value, list):
            yield from ((f"item {number}", row) for number, row in enumerate(value, 1))
        else:
            yield f"line {line}", value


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

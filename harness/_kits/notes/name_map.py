"""Reads the anonymization map. Its errors count entries and never quote them, since they are real names."""

import json
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from harness._core.errors import UsageError
from harness._core.files import read_text
from harness._core.scenario import Options
from harness._kits.notes.anonymize import Anonymizer, words_of

_SHAPE = 'write {"Real Name": "Replacement", ...}'
_OR_FLAG = "or pass --no-anonymize to send the notes as they are"


def anonymizer(options: Options) -> Anonymizer:
    """Replaces the map's names. Without --vault, or with --no-anonymize, it changes nothing."""
    if options.vault is None or options.flags.get("no_anonymize"):
        return UNCHANGED
    path = options.anonymization_map
    if not path.exists():
        raise UsageError(
            f"{path}: no such file, and --vault needs an anonymization map; "
            f"start from fixtures/anonymization_map.example.json, {_OR_FLAG}"
        )
    return _parse(path, read_text(path, limit_mb=1))


UNCHANGED = Anonymizer({})


@lru_cache(maxsize=4)
def _parse(path: Path, text: str) -> Anonymizer:
    try:
        # Objects are kept as tuples of pairs, so that a name given twice is seen.
        pairs = json.loads(text if text.strip() else "{}", object_pairs_hook=tuple)
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}, line {error.lineno}: not JSON ({error.msg}); {_SHAPE}") from None
    except (RecursionError, ValueError):
        raise UsageError(f"{path}: not a map of names; {_SHAPE}") from None
    if not isinstance(pairs, tuple):
        raise UsageError(f"{path}: not a map of names; {_SHAPE}")
    names: dict[str, str] = {}
    for number, (name, stand_in) in enumerate(_entries(path, pairs), 1):
        if not words_of(name):
            raise UsageError(f"{path}, name {number}: the name is empty; {_SHAPE}")
        if not isinstance(stand_in, str):
            raise UsageError(f"{path}, name {number}: the replacement is not text; {_SHAPE}")
        if words_of(stand_in) == words_of(name):
            raise UsageError(f"{path}, name {number}: replaced by itself; give another name or remove it")
        if names.setdefault(name.strip(), stand_in.strip()) != stand_in.strip():
            raise UsageError(f"{path}, name {number}: listed earlier with another replacement; keep one")
    if not names:
        raise UsageError(f"{path}: the anonymization map lists no name; {_SHAPE}, {_OR_FLAG}")
    return Anonymizer(names)


def _entries(path: Path, pairs: tuple[tuple[str, Any], ...]) -> Iterator[tuple[str, Any]]:
    for key, value in pairs:
        setting = key.strip().casefold()
        if setting == "format" and str(value).strip().replace(".", "").isdecimal():
            if str(value).strip() not in ("1", "1.0"):
                raise UsageError(f"{path}: format {value} is not known; upgrade pytest-llm-bench")
        elif isinstance(value, tuple):  # a group, such as "people": {...}
            yield from value
        elif setting != "_comment":
            yield key, value

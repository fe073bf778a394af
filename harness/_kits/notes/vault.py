"""Reads a folder of the user's notes as one text, with no real name left in it or in an error."""

import os
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from harness._core.errors import UsageError
from harness._core.files import read_text
from harness._core.text import encodable, one_line
from harness._kits.notes.anonymize import Anonymizer

_SUFFIXES = (".md", ".markdown", ".txt")
_LIMIT_MB = 32


def read_vault(folder: Path, anonymize: Anonymizer) -> str:
    """Each note under a heading with its file name, in the order of those names."""
    try:
        return _join(folder, tuple(_files(folder)), anonymize)
    except OSError as error:
        problem = f"{error.filename}: {error.strerror}; give --vault a folder of notes that you can read"
    except UsageError as error:
        problem = str(error)
    # Raised out here, so that no traceback carries the original error and its real file name.
    raise UsageError(one_line(anonymize(problem), 600))


def _files(folder: Path) -> Iterator[tuple[Path, int, int]]:
    """Each note with its size and time, which tell `_join` whether it has read them before."""

    def fail(error: OSError) -> None:
        raise error

    total = 0
    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for name in names:
            path = Path(parent, name)
            if path.suffix.lower() in _SUFFIXES and not name.startswith(".") and path.is_file():
                status = path.stat()
                total += status.st_size
                if total > _LIMIT_MB * 2**20:
                    raise UsageError(f"{folder}: over {_LIMIT_MB} MB of notes; give --vault a smaller folder")
                yield path, status.st_size, status.st_mtime_ns


@lru_cache(maxsize=1)
def _join(folder: Path, files: tuple[tuple[Path, int, int], ...], anonymize: Anonymizer) -> str:
    notes = sorted(
        (anonymize(encodable(path.relative_to(folder).as_posix())), anonymize(text))
        for path, _, _ in files
        if (text := read_text(path).strip())
    )
    if not notes:
        raise UsageError(f"{folder}: no .md or .txt file with text in it; give --vault a folder of notes")
    return "\n\n".join(f"## {name}\n{text}" for name, text in notes)

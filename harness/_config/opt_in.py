"""Tells whether a folder belongs to a project that uses the harness. Runs in every pytest start-up."""

import re
from pathlib import Path

_TABLE = re.compile(rb"^(?:\xef\xbb\xbf)?[ \t]*\[\[?tool\.harness[].]", re.MULTILINE)


def find_root(start: Path) -> Path | None:
    """The nearest folder, from `start` up, whose pyproject.toml has a [tool.harness] table."""
    for folder in (start, *start.parents):
        path = folder / "pyproject.toml"
        if path.is_file() and _TABLE.search(path.read_bytes()):
            return folder
    return None


def project_of(*places: Path) -> Path | None:
    """The project of the first place that has one, unless a later place is in a project inside that."""
    roots = [root for root in map(find_root, places) if root]
    return next((root for root in reversed(roots) if root.is_relative_to(roots[0])), None)


def has_recordings(root: Path) -> bool:
    """Of an application or of marked tests, in the usual folder."""
    return (root / "fixtures" / "recordings" / "addresses.jsonl").is_file()

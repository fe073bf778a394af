"""Reads the files that users write, and writes ours so that a crash leaves the old one whole."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from harness._core.errors import UsageError
from harness._core.secrets import hide


@contextmanager
def open_text(path: Path, *, limit_mb: int = 16) -> Iterator[TextIO]:
    try:
        if path.stat().st_size > limit_mb * 2**20:
            raise UsageError(f"{path}: larger than the limit of {limit_mb} MB; split or shorten it")
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        in_excel = (
            ' (in Excel, choose "CSV UTF-8")' if path.suffix.lower() in (".csv", ".tsv", ".txt") else ""
        )
        raise UsageError(f"{path}: not UTF-8 text; save it again as UTF-8{in_excel}") from None
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}; check the path") from None


def read_text(path: Path, *, limit_mb: int = 16) -> str:
    with open_text(path, limit_mb=limit_mb) as file:
        return file.read()


def write_text(path: Path, text: str | Iterable[str], *, verbatim: bool = False) -> None:
    """Secrets are replaced in each piece, unless the text is to be scored later and so is `verbatim`."""
    pieces = [text] if isinstance(text, str) else text
    try:
        with (
            _replacing(path) as draft,
            draft.open("w", encoding="utf-8", errors="replace", newline="") as file,
        ):
            file.writelines(pieces if verbatim else map(hide, pieces))
    except OSError as error:
        raise UsageError(
            f"cannot write {path}: {error.strerror}; free space or choose another folder"
        ) from None


def write_bytes(path: Path, data: bytes) -> None:
    """Raises OSError."""
    with _replacing(path) as draft:
        draft.write_bytes(data)


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def check_folder(folder: Path, flag: str) -> None:
    """Refuse a folder that cannot be written, before anything is paid for."""
    probe = folder / f".{os.getpid()}.tmp"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        try:
            probe.write_bytes(b"\n")
        finally:
            probe.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"cannot write in {folder}: {error.strerror}; free space or change {flag}") from None

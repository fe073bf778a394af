"""Keeps two runs from changing the same file at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness._core.errors import UsageError

_WAIT_S = 600


@contextmanager
def locked(path: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    lock_path = path.with_name(f".{path.name}.lock")
    lock = FileLock(lock_path, timeout=_WAIT_S)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise UsageError(f"{path}: another run has held it for ten minutes; stop that run") from None
    except OSError as error:
        raise UsageError(
            f"cannot write {path}: {error.strerror}; free space or choose another folder"
        ) from None
    try:
        yield
    finally:
        lock.release()

"""Keeps two runs from changing the same file at once."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from harness._core.errors import UsageError

_WAIT_S = 600


@contextmanager
def locked(path: Path, waiting: Callable[[], None] | None = None) -> Iterator[None]:
    """With `waiting`, which is called first, the wait has no limit. A killed holder's lock is free."""
    from filelock import FileLock, Timeout

    lock_path = path.with_name(f".{path.name}.lock")
    lock = FileLock(lock_path, timeout=_WAIT_S, thread_local=False)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(timeout=0 if waiting else None)
        except Timeout:
            if not waiting:
                raise
            waiting()
            lock.acquire(timeout=-1)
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

"""Keeps two commands from paying for the same reply, and `prune` from deleting one that is being paid for.

Each lock is one byte of a single file, chosen by a digest of its name. A killed holder's locks are free.
"""

import hashlib
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path

from harness._core.errors import UsageError
from harness._core.files import check_folder

POLL_S = 0.05
_BYTES = 2**31 - 1  # the most that Windows can lock at once

if sys.platform == "win32":
    import msvcrt

    def _set(file: int, start: int, length: int, *, held: bool) -> None:
        os.lseek(file, start, os.SEEK_SET)
        msvcrt.locking(file, msvcrt.LK_NBLCK if held else msvcrt.LK_UNLCK, length)

else:
    import fcntl

    def _set(file: int, start: int, length: int, *, held: bool) -> None:
        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB if held else fcntl.LOCK_UN, length, start)


class Locks:
    """A process has one of these for a folder of recordings, since closing the file frees all its locks."""

    def __init__(self, recordings: Path) -> None:
        self._folder = recordings / ".locks"
        self._held: set[str] = set()
        self.own = f"command {os.urandom(8).hex()}"  # held from the first lock to the end, for `alone`

    @cached_property
    def _file(self) -> int:
        check_folder(self._folder, "--recordings")
        (self._folder / ".gitignore").write_text("*\n")
        return os.open(self._folder / "all", os.O_RDWR | os.O_CREAT, 0o666)

    def try_take(self, name: str | None) -> bool:
        """None takes every lock."""
        try:
            if name is None:
                _set(self._file, 0, _BYTES, held=True)
            for one in {self.own, name} - self._held if name else ():
                _set(self._file, _byte(one), 1, held=True)
                self._held.add(one)
        except (BlockingIOError, PermissionError):
            return False
        except OSError as error:
            raise UsageError(f"cannot lock the recordings: {error.strerror}; change --recordings") from None
        return True

    def take(self, name: str, waiting: Callable[[], None]) -> bool:
        """Says whether it had to wait, before which it calls `waiting`."""
        if self.try_take(name):
            return False
        waiting()
        while not self.try_take(name):
            time.sleep(POLL_S)
        return True

    def release(self, name: str) -> None:
        self._held.discard(name)
        _set(self._file, _byte(name), 1, held=False)

    def close(self) -> None:
        self._held.clear()
        if "_file" in vars(self):
            os.close(vars(self).pop("_file"))


@contextmanager
def alone(recordings: Path) -> Iterator[None]:
    """For a command that rewrites the files. If it waited, it might delete what was just paid for."""
    with closing(Locks(recordings)) as locks:
        if not locks.try_take(None):
            raise UsageError(f"another command is recording in {recordings}; run this once it has ended")
        yield


def _byte(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode(errors="replace")).digest()[:8]) % _BYTES

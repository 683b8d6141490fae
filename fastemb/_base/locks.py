"""A lock file excludes other threads and processes. It ends with its holder, and is then deleted."""

import os
import sys
from contextlib import ExitStack, suppress
from enum import Enum, auto
from pathlib import Path


class LockState(Enum):
    TAKEN = auto()
    BUSY = auto()
    UNSUPPORTED = auto()  # some network file systems have no locks


def _remove(lock: Path) -> None:
    with suppress(OSError):
        lock.unlink()


if sys.platform == "win32":
    import msvcrt

    def take_lock(lock: Path, held: ExitStack) -> LockState:
        """Try once to take the lock. Closing `held` releases it."""
        held.callback(_remove, lock)  # after it is closed, and only if nobody else has it open
        try:
            file = held.enter_context(lock.open("ab", buffering=0))
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        except PermissionError:  # it is locked, or waits to be deleted
            return LockState.BUSY
        return LockState.TAKEN

else:
    import fcntl

    def _is_named(descriptor: int, lock: Path) -> bool:
        """Tell whether the open file still has this name. Its link count would not, as NFS keeps a link."""
        try:
            return os.path.samestat(os.fstat(descriptor), os.stat(lock))
        except FileNotFoundError:
            return False

    def take_lock(lock: Path, held: ExitStack) -> LockState:
        """Try once to take the lock. Closing `held` releases it."""
        while True:
            file = held.enter_context(lock.open("ab", buffering=0))
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return LockState.BUSY
            except OSError:
                state = LockState.UNSUPPORTED
                break
            # The last holder may have deleted the file after we had opened it.
            if _is_named(file.fileno(), lock):
                state = LockState.TAKEN
                break
        held.callback(_remove, lock)  # before it is closed
        return state

"""A lock on a path, between threads and processes. It ends with its holder, and leaves no file behind."""

import errno
import hashlib
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from fastemb._base.atomic import PathLike, require_writable, target_of
from fastemb._base.errors import OccupiedFileError, file_errors

_SECONDS_BETWEEN_TRIES = 0.005

if sys.platform == "win32":
    import msvcrt

    def _take(lock: Path, held: ExitStack) -> bool:
        """False if another has the lock. Closing `held` releases it."""
        held.callback(_remove, lock)  # after it is closed, and only if nobody else has it open
        try:
            file = held.enter_context(lock.open("ab", buffering=0))
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        except PermissionError:  # it is locked, or waits to be deleted
            return False
        return True

else:
    import fcntl

    def _take(lock: Path, held: ExitStack) -> bool:
        """False if another has the lock. Closing `held` releases it."""
        while True:
            file = held.enter_context(lock.open("ab", buffering=0))
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
            except OSError:  # some network file systems have no locks
                break
            # The last holder may have deleted the file after we had opened it.
            if os.fstat(file.fileno()).st_nlink:
                break
        held.callback(_remove, lock)  # before it is closed
        return True


def _remove(lock: Path) -> None:
    with suppress(OSError):
        lock.unlink()


@contextmanager
def locked(path: PathLike, *, refusal: str | None = None) -> Iterator[None]:
    """Waits for another holder, or with a `refusal` raises that message at once."""
    target = target_of(path)
    digest = hashlib.blake2b(os.fsencode(os.path.normcase(target.name)), digest_size=4).hexdigest()
    lock = target.with_name(f".{target.name[:50]}.{digest}.lock")
    require_writable(target.with_name(f"{lock.name}.new"))  # or Windows would take the lock for a held one
    # The file is in the stack before it is locked, so that Ctrl-C cannot leave it locked at any moment.
    with ExitStack() as held:
        with file_errors("write", path):
            while not _take(lock, held):
                held.close()
                if refusal:
                    raise OccupiedFileError(errno.EBUSY, refusal)
                time.sleep(_SECONDS_BETWEEN_TRIES)
        yield

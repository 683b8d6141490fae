"""A lock on a path, between threads and processes. It ends with its holder, and leaves no file behind."""

import errno
import hashlib
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fastemb._base.atomic import PathLike, require_writable, target_of
from fastemb._base.errors import OccupiedFileError, file_errors

_SECONDS_BETWEEN_TRIES = 0.005

if sys.platform == "win32":
    import msvcrt

    def _take(lock: Path) -> int | None:
        """The open lock file, or None if another has it."""
        try:
            descriptor = os.open(lock, os.O_CREAT | os.O_RDWR | os.O_TEMPORARY)
        except PermissionError:  # it waits to be deleted
            return None
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except OSError:
            os.close(descriptor)
            return None
        return descriptor

    def _release(lock: Path, descriptor: int) -> None:
        os.close(descriptor)  # which deletes the file

else:
    import fcntl

    def _take(lock: Path) -> int | None:
        """The open lock file, or None if another has it."""
        while True:
            descriptor = os.open(lock, os.O_CREAT | os.O_RDWR, 0o666)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                os.close(descriptor)
                return None
            except OSError:  # some network file systems have no locks
                return descriptor
            if os.fstat(descriptor).st_nlink:
                return descriptor
            os.close(descriptor)  # the last holder deleted it after we had opened it

    def _release(lock: Path, descriptor: int) -> None:
        with suppress(OSError):
            lock.unlink()
        os.close(descriptor)


@contextmanager
def locked(path: PathLike, *, refusal: str | None = None) -> Iterator[None]:
    """Waits for another holder, or with a `refusal` raises that message at once."""
    target = target_of(path)
    digest = hashlib.blake2b(os.fsencode(os.path.normcase(target.name)), digest_size=4).hexdigest()
    lock = target.with_name(f".{target.name[:50]}.{digest}.lock")
    require_writable(target.with_name(f"{lock.name}.new"))  # or Windows would take the lock for a held one
    with file_errors("write", path):
        while (descriptor := _take(lock)) is None:
            if refusal:
                raise OccupiedFileError(errno.EBUSY, refusal)
            time.sleep(_SECONDS_BETWEEN_TRIES)
    try:
        yield
    finally:
        _release(lock, descriptor)

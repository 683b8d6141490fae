"""This module locks a path against other threads and processes, and leaves no file behind."""

import errno
import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from fastemb._base.atomic import PathLike, require_writable, target_of
from fastemb._base.errors import OccupiedFileError, file_errors
from fastemb._base.locks import LockState, take_lock

_SECONDS_BETWEEN_TRIES = 0.005


@contextmanager
def locked(path: PathLike, *, refusal: str | None = None) -> Iterator[None]:
    """Hold the path's lock. Wait for another holder, or with a `refusal` raise that message at once."""
    target = target_of(path)
    digest = hashlib.blake2b(os.fsencode(os.path.normcase(target.name)), digest_size=4).hexdigest()
    lock = target.with_name(f".{target.name[:50]}.{digest}.lock")
    require_writable(path, is_replaced=False)  # or Windows would take the lock for a held one
    # The file is in the stack before it is locked, so that Ctrl-C cannot leave it locked at any moment.
    with ExitStack() as held:
        with file_errors("write", path):
            while take_lock(lock, held) is LockState.BUSY:
                held.close()
                if refusal:
                    raise OccupiedFileError(errno.EBUSY, refusal)
                time.sleep(_SECONDS_BETWEEN_TRIES)
        yield

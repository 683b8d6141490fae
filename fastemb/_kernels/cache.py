"""This module caches compiled kernels on disk, as Numba's own cache would run whatever bytes it finds.

An entry is one file, which is replaced whole. Its name is a digest of all that the machine code depends on,
so there is no index for two processes to disagree on. It starts with a checksum of that name and the code, so
a file that is damaged, or stands under another's name, counts as missing.
"""

import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba

from fastemb._base.atomic import atomic_file, require_writable
from fastemb._base.version import VERSION
from fastemb._kernels import versions
from fastemb._kernels.digest import digest_of
from fastemb._kernels.internals import machine_code, shortcuts

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def _users_cache_folder() -> str:
    if sys.platform == "win32":
        return os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/AppData/Local")
    if sys.platform == "darwin":
        return os.path.expanduser("~/Library/Caches")
    return os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")


def _folders() -> Iterator[Path]:
    if numba.config.CACHE_DIR:
        yield Path(numba.config.CACHE_DIR, "fastemb")
    yield Path(__file__).with_name("__pycache__")
    users = Path(_users_cache_folder(), "fastemb")
    if users.is_absolute():  # a user without a home keeps the tilde
        yield users


def _can_write(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        require_writable(folder / "probe")
    except OSError:
        return False
    return True


def _checksum(path: Path, code: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + code).digest()


def _read_if_sound(path: Path) -> bytes | None:
    try:
        content = path.read_bytes()
    except OSError:
        return None
    code = content[_CHECKSUM_BYTES:]
    return code if content[:_CHECKSUM_BYTES] == _checksum(path, code) else None


class Entry:
    """An entry is a kernel's place in the cache. Whatever goes wrong here costs only the time to compile."""

    def __init__(
        self, function: Callable[..., Any], signature: tuple[Any, ...], options: dict[str, Any]
    ) -> None:
        self.folder: str | None = None  # where the kernel is, once it is loaded or saved
        self.obstacle: str | None = None  # why this Numba's kernels cannot be cached
        self._name = function.__name__
        self._definition = (function, signature, options)
        self._target: Path | None = None

    @contextmanager
    def _noting_obstacles(self) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:  # a Numba that differs can raise almost anything
            cause = type(error).__name__
            self.obstacle = (
                f"they cannot be cached with {versions.installed()} ({cause}); {versions.advice()}"
            )

    def _file_name(self, dispatcher: Any) -> str:
        tools = (VERSION, shortcuts.SOURCE_STAMP, numba.__version__, llvmlite.__version__)
        python = (sys.implementation.cache_tag, getattr(sys, "abiflags", ""))
        digest = digest_of(*self._definition, tools, python, machine_code.processor_of(dispatcher))
        return f"{self._name}_{digest}.nbc"

    def load_into(self, dispatcher: Any) -> bool:
        """Load the cached kernel into the dispatcher, and return whether that succeeded.

        The search goes through the folders up to the first writable one, to which `save_from` then writes.
        """
        with self._noting_obstacles():
            name = self._file_name(dispatcher)
            for folder in _folders():
                code = _read_if_sound(folder / name)
                if code is not None:
                    machine_code.restore(dispatcher, code)
                    self.folder = str(folder)
                    return True
                if _can_write(folder):
                    self._target = folder / name
                    break
        return False

    def save_from(self, dispatcher: Any) -> None:
        if self._target is None:
            return
        with self._noting_obstacles(), suppress(OSError):  # the disk may be full
            code = machine_code.serialised(dispatcher)
            with atomic_file(self._target) as file:
                file.write(_checksum(self._target, code) + code)
            self.folder = str(self._target.parent)

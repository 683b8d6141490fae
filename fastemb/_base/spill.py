"""These arrays live in memory up to a budget, and in an unnamed temporary file beyond it."""

import mmap
import os
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from typing import IO, Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastemb._base.atomic import PathLike, as_path
from fastemb._base.cached import cached
from fastemb._base.errors import OPTION, OptionError, file_errors
from fastemb._base.machine import require_disk, usable_memory
from fastemb._base.options import byte_size
from fastemb._base.threads import by_rows

DEFAULT_MEMORY = "2GB"  # or a quarter of what the process may use, if that is less
_CLAIMED_AHEAD = 1 << 22  # values, as a claim for each small part would keep the threads waiting


def _claim(file: IO[bytes], start: int, size: int) -> None:
    """Reserve this range of the file on disk, as a full disk under a sparse mapping would be a SIGBUS."""
    if size and hasattr(os, "posix_fallocate"):
        os.posix_fallocate(file.fileno(), start, size)


@dataclass(frozen=True)
class Budget:
    """A budget says how many bytes may stay in memory, and where the rest goes."""

    size: int
    temp_dir: PathLike | None = None

    @classmethod
    def parse(cls, memory: int | str, temp_dir: PathLike | None) -> Self:
        if temp_dir is not None and not as_path(temp_dir).is_dir():
            raise OptionError(f"{OPTION.temp_dir} must be an existing directory, not {os.fspath(temp_dir)!r}")
        size = byte_size(memory)
        return cls(int(min(size, usable_memory() / 4)) if memory == DEFAULT_MEMORY else size, temp_dir)

    def share(self, fraction: float) -> "Budget":
        return Budget(int(self.size * fraction), self.temp_dir)

    def beside(self, array: NDArray[Any]) -> "Budget":
        """Return the budget that is left while the array is held.

        An array of more than half the budget is taken to be on disk.
        """
        return Budget(self.size - array.nbytes, self.temp_dir) if 2 * array.nbytes <= self.size else self

    def disk_errors(self) -> Any:
        folder = self.temp_dir or "the default temporary folder"
        return file_errors(f"write a temporary file (set {OPTION.temp_dir} to move it) in", folder)

    def require_disk(self, size: int, what: str) -> None:
        if size > self.size:
            with self.disk_errors():
                folder = self.temp_dir or tempfile.gettempdir()
            require_disk(
                size, folder, what, f"point {OPTION.temp_dir} at a larger disk or lower {OPTION.max_vocab}"
            )

    def allocate(self, length: int, dtype: DTypeLike, what: str) -> NDArray[Any]:
        """Return an uninitialised array of known length, which is on disk if it exceeds the budget."""
        size = length * np.dtype(dtype).itemsize
        if size <= self.size:
            return np.empty(length, dtype)
        self.require_disk(size, what)
        with self.disk_errors(), tempfile.TemporaryFile(dir=self.temp_dir) as file:
            file.truncate(size)
            _claim(file, 0, size)
            return np.frombuffer(mmap.mmap(file.fileno(), size), dtype)


class SharedArray(ExitStack):
    """Several threads fill the parts of this array, whose length is unknown. Use it in a `with` block."""

    def __init__(self, dtype: DTypeLike, budget: Budget, most: int) -> None:
        """Let up to `most` values stay in memory, where they take no room until they are written."""
        super().__init__()
        size = min(most * np.dtype(dtype).itemsize, budget.size)
        size = size if size < 1 << 26 else int(min(size, usable_memory() / 4))  # the system must grant it all
        self._budget, self._held = budget, np.empty(size // np.dtype(dtype).itemsize, dtype)
        self._mapped = self._held[:0]
        self.length = self._in_memory = self._claimed = 0

    @cached
    def _file(self) -> IO[bytes]:
        return self.enter_context(tempfile.TemporaryFile(dir=self._budget.temp_dir))

    def reserve(self, count: int) -> NDArray[Any]:
        """Return the next part, which any thread may fill. Only one thread at a time may call this."""
        start, self.length, size = self.length, self.length + count, self._held.itemsize
        if self.length <= len(self._held):
            self._in_memory = self.length
            return self._held[start : self.length]
        with self._budget.disk_errors():
            if self.length > len(self._mapped):
                self._file.truncate(self.length * 5 // 4 * size)
                self._mapped = np.frombuffer(mmap.mmap(self._file.fileno(), 0), self._held.dtype)
            if self.length > self._claimed:
                self._claimed = min(len(self._mapped), self.length + _CLAIMED_AHEAD)
                _claim(self._file, start * size, (self._claimed - start) * size)
        return self._mapped[start : self.length]

    def finish(self, threads: int) -> NDArray[Any]:
        """Return the whole array, once all parts are filled. It stays valid after the `with` block."""
        if not len(self._mapped):
            return self._held[: self.length]
        with self._budget.disk_errors():
            head = self._held[: self._in_memory]
            _claim(self._file, 0, head.nbytes)
        by_rows(lambda part: np.copyto(self._mapped[: len(head)][part], head[part]), len(head), threads)
        return self._mapped[: self.length]


class GrowingArray:
    """This array of unknown length is built by appending. Use it in a `with` block."""

    def __init__(self, dtype: DTypeLike, budget: Budget) -> None:
        self._dtype, self._budget = np.dtype(dtype), budget
        self._held = bytearray()
        self._file: IO[bytes] | None = None
        self.length = 0

    def append(self, values: NDArray[Any]) -> None:
        data = np.ascontiguousarray(values, self._dtype).reshape(-1).view(np.uint8).data
        self.length += values.size
        if self._file is None and len(self._held) + len(data) <= self._budget.size:
            self._held += data
            return
        with self._budget.disk_errors():
            if self._file is None:
                self._file = tempfile.TemporaryFile(dir=self._budget.temp_dir)  # noqa: SIM115
                self._file.write(self._held)
                self._held = bytearray()
            self._file.write(data)
            self._file.flush()

    def finish(self) -> NDArray[Any]:
        """Return the whole array, which is writable and stays valid after the `with` block."""
        if self._file is None:
            return np.frombuffer(self._held, self._dtype)
        with self._budget.disk_errors():
            return np.frombuffer(mmap.mmap(self._file.fileno(), 0), self._dtype)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._file is not None:
            with self._budget.disk_errors():
                self._file.close()

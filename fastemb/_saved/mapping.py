"""The tensors of a large saved file stay on disk, and are checked for damage and change when read."""

import math
import mmap
import os
import weakref
from collections.abc import Callable
from time import monotonic
from typing import Any, BinaryIO, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from zlib_ng import zlib_ng

from fastemb._base.errors import DataError

Owner = TypeVar("Owner", bound=type)
_SECONDS_OF_TRUST = 1e-5  # less than it takes to open a file and write to it
_BYTES_AT_ONCE = 1 << 24  # so that Ctrl-C gets through


class Stretch(NamedTuple):
    """A stretch is some bytes of a file, with their CRC-32."""

    name: str
    start: int
    stop: int
    checksum: int

    def verify(self, data: Any, path: str) -> None:
        """Test the checksum against `data`, which is the whole file."""
        view = memoryview(data)
        found = 0
        for start in range(self.start, self.stop, _BYTES_AT_ONCE):
            stop = min(start + _BYTES_AT_ONCE, self.stop)
            found = zlib_ng.crc32(view[start:stop], found)
            if isinstance(data, MappedFile):
                data.let_go(start, stop)
        if found != self.checksum:
            raise DataError(f"{path} is damaged: {self.name} does not match its checksum")


class MappedFile(mmap.mmap):
    """A saved file in memory knows which of its tensors have passed their checksums."""

    def __new__(cls, file: BinaryIO, path: str, stretches: list[Stretch]) -> Self:
        return super().__new__(cls, file.fileno(), 0, access=mmap.ACCESS_READ)

    def __init__(self, file: BinaryIO, path: str, stretches: list[Stretch]) -> None:
        """Keep the `stretches`, which cover the file unless it is from a release without checksums."""
        self._path = path
        self._stretches = stretches
        self._untested = {stretch.name: stretch for stretch in stretches}
        self._descriptor = os.dup(file.fileno())
        weakref.finalize(self, os.close, self._descriptor)
        self._written_at = os.fstat(self._descriptor).st_mtime_ns

    def _advise(self, advice: str, start: int, stop: int) -> None:
        if hasattr(mmap, advice) and start < stop:
            first = start - start % mmap.PAGESIZE
            self.madvise(getattr(mmap, advice), first, stop - first)

    def let_go(self, start: int, stop: int) -> None:
        """Leave these bytes to the system's cache, so that testing them does not swell the process."""
        self._advise("MADV_DONTNEED", start, stop)

    def _has_its_old_bytes(self) -> bool:
        try:
            for stretch in self._stretches:
                stretch.verify(self, self._path)
        except DataError:
            return False
        return bool(self._stretches)

    def _require_unchanged(self) -> None:
        now = os.fstat(self._descriptor)
        has_its_size = now.st_size == len(self)
        if has_its_size and now.st_mtime_ns == self._written_at:
            return
        if not (has_its_size and self._has_its_old_bytes()):
            raise DataError(f"{self._path} was written over while it was loaded; load it again")
        self._written_at = now.st_mtime_ns  # it was only touched

    def require_intact(self, tensor: str, *, is_read_at_random: bool = False) -> None:
        """Refuse a tensor that is damaged or was written over. Only the first call reads it."""
        self._require_unchanged()
        stretch = self._untested.get(tensor)
        if stretch is not None:
            stretch.verify(self, self._path)
            self._untested.pop(tensor, None)
            if is_read_at_random:  # reading ahead would soon bring all of it into memory
                self._advise("MADV_RANDOM", stretch.start, stretch.stop)


class CheckedArray:
    """A tensor of a saved file gives its numbers only through `read`, which checks them first."""

    def __init__(self, array: NDArray[Any], name: str, file: MappedFile | None) -> None:
        """Wrap a tensor. The `file` is None if it was read whole, and so has been checked already."""
        self._array = array
        self._name = name
        self._file = file
        self._trusted_until = -math.inf
        self.is_read_at_random = False
        self.shape = array.shape
        self.dtype = array.dtype

    def __len__(self) -> int:
        return self.shape[0]

    def read(self) -> NDArray[Any]:
        """Return the read-only array. A loop of lookups asks the system about the file only now and then."""
        if self._file is not None and monotonic() > self._trusted_until:
            self._file.require_intact(self._name, is_read_at_random=self.is_read_at_random)
            self._trusted_until = monotonic() + _SECONDS_OF_TRUST
        return self._array

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the plain array, so that no pickle depends on this class or on the file."""
        return np.asarray, (self.read(),)


class _CheckedAttribute:
    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, owner: object, _: object = None) -> Any:
        if owner is None:
            return self
        held = owner.__dict__[self._name]
        return held.read() if type(held) is CheckedArray else held

    def __set__(self, owner: object, value: object) -> None:
        owner.__dict__[self._name] = value


def with_checked_arrays(*names: str) -> Callable[[Owner], Owner]:
    """Let these attributes of a class be set to a `CheckedArray`, which every use of them then reads."""

    def decorate(kind: Owner) -> Owner:
        for name in names:
            setattr(kind, name, _CheckedAttribute(name))
        return kind

    return decorate

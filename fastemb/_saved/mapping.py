"""Large saved files, whose tensors stay on disk: noticing that one is damaged, or has been written over."""

import mmap
import os
import weakref
from typing import Any, BinaryIO, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from zlib_ng import zlib_ng

from fastemb._base.errors import DataError

_BYTES_AT_ONCE = 1 << 24  # so that Ctrl-C gets through


class Stretch(NamedTuple):
    """Some bytes of a file, and their CRC-32."""

    name: str
    start: int
    stop: int
    checksum: int

    def verify(self, data: Any, path: str) -> None:
        """`data` is the whole file."""
        view = memoryview(data)[self.start : self.stop]
        found = 0
        for start in range(0, len(view), _BYTES_AT_ONCE):
            found = zlib_ng.crc32(view[start : start + _BYTES_AT_ONCE], found)
        if found != self.checksum:
            raise DataError(f"{path} is damaged: {self.name} does not match its checksum")


class MappedFile(mmap.mmap):
    """It is the base of every array that lies in it, which is how the functions below find it."""

    def __new__(cls, file: BinaryIO, path: str, stretches: list[Stretch]) -> Self:
        return super().__new__(cls, file.fileno(), 0, access=mmap.ACCESS_READ)

    def __init__(self, file: BinaryIO, path: str, stretches: list[Stretch]) -> None:
        """`stretches` cover the file, unless it is from a release without checksums."""
        self._path = path
        self._stretches = stretches
        self._verified: set[Stretch] = set()
        self._descriptor = os.dup(file.fileno())
        weakref.finalize(self, os.close, self._descriptor)
        self._written_at = os.fstat(self._descriptor).st_mtime_ns

    def _has_its_old_bytes(self) -> bool:
        try:
            for stretch in self._stretches:
                stretch.verify(self, self._path)
        except DataError:
            return False
        return bool(self._stretches)

    def require_unchanged(self) -> None:
        now = os.fstat(self._descriptor)
        has_its_size = now.st_size == len(self)
        if has_its_size and now.st_mtime_ns == self._written_at:
            return
        if not (has_its_size and self._has_its_old_bytes()):
            raise DataError(f"{self._path} was written over while it was loaded; load it again")
        self._written_at = now.st_mtime_ns  # it was only touched

    def verify(self, start: int, stop: int) -> None:
        """Each stretch that reaches into these bytes is read once."""
        self.require_unchanged()
        for stretch in self._stretches:
            if stretch.start < stop and start < stretch.stop and stretch not in self._verified:
                stretch.verify(self, self._path)
                self._verified.add(stretch)


def _file_of(array: object) -> MappedFile | None:
    owner = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, memoryview):
        owner = owner.obj
    return owner if isinstance(owner, MappedFile) else None


def require_unchanged(array: NDArray[Any]) -> None:
    """Before reading a part of an array that may lie in a saved file. It takes microseconds."""
    file = _file_of(array)
    if file is not None:
        file.require_unchanged()


def require_intact(*arrays: NDArray[Any] | None) -> None:
    """Before reading all of such arrays. The first call tests their checksums."""
    for array in arrays:
        file = _file_of(array)
        if array is not None and file is not None:
            start = array.ctypes.data - np.frombuffer(file, np.uint8).ctypes.data
            file.verify(start, start + array.nbytes)

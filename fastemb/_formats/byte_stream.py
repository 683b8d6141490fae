"""This module reads exact numbers of bytes from a file's chunks."""

from collections.abc import Iterator

from fastemb._base.atomic import PathLike
from fastemb._base.errors import DataError


class ByteStream:
    """This stream hands out a file's bytes in order.

    `what` names the part being read, for the error if the file ends there.
    """

    def __init__(self, chunks: Iterator[bytes], path: PathLike) -> None:
        self._chunks, self._path = chunks, path
        self._data, self._at, self._dropped = b"", 0, 0

    @property
    def position(self) -> int:
        return self._dropped + self._at

    def _fill(self, size: int, what: str) -> None:
        parts = [self._data[self._at :]]
        held = len(parts[0])
        while held < size:
            chunk = next(self._chunks, b"")
            if not chunk:
                raise DataError(f"{self._path} is cut off in {what}")
            parts.append(chunk)
            held += len(chunk)
        self._data, self._at, self._dropped = b"".join(parts), 0, self.position

    def take(self, size: int, what: str) -> memoryview:
        if self._at + size > len(self._data):
            self._fill(size, what)
        self._at += size
        return memoryview(self._data)[self._at - size : self._at]

    def take_until_nul(self, limit: int, what: str) -> bytes:
        while (end := self._data.find(0, self._at, self._at + limit + 1)) < 0:
            held = len(self._data) - self._at
            if held > limit:
                raise DataError(f"{self._path} is damaged: a word in {what} is longer than {limit:,} bytes")
            self._fill(held + 1, what)
        word, self._at = self._data[self._at : end], end + 1
        return word

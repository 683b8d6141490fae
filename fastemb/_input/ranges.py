"""This module cuts a large plain file of UTF-8 into ranges, which threads can read at once."""

import codecs
import os
import re
from collections import deque
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

import numpy as np

from fastemb import _kernels
from fastemb._base.errors import DataError, file_errors
from fastemb._input.archives import raw_chunks
from fastemb._input.decoding import Decoding, text_chunks
from fastemb._input.stream import Pieces

LARGE_BYTES = 1 << 18
HEAD_BYTES = 1 << 16
CHUNK_BYTES = 1_000_000
RANGE_BYTES = 8 * CHUNK_BYTES
_SEARCHED_BYTES = 1024
_SEPARATOR = re.compile(rb"[ \n]")
_END_OF_A_CHARACTER = re.compile(rb"[^\r](?=[^\x80-\xbf])|\r(?=[^\n])")


def _cut_after(file: BinaryIO, position: int, mark: re.Pattern[bytes]) -> int | None:
    """Return the position after the next such mark, or None if none is near."""
    file.seek(position)
    found = mark.search(file.read(_SEARCHED_BYTES + 1))
    return position + found.end() if found else None


def _checked(chunk: bytes, path: Path) -> bytes:
    is_valid, has_lone_return = _kernels.utf8.inspect(np.frombuffer(chunk, np.uint8))
    if not is_valid:
        deque(text_chunks(raw_chunks(path), path, Decoding()), 0)  # finds the line, and raises the error
        raise DataError(f"{path} changed while it was being read")
    return re.sub(rb"\r\n?", b"\n", chunk) if has_lone_return else chunk


def _chunks(path: Path, start: int, stop: int) -> Pieces:
    """Yield a range of the file in chunks.

    Most end between tokens, which spares their reader a copy. The file's last line gets an end.
    """
    with file_errors("read", path), open(path, "rb") as file:
        chunk = b""
        while start < stop:
            near = start + CHUNK_BYTES
            cut = _cut_after(file, near, _SEPARATOR) or _cut_after(file, near, _END_OF_A_CHARACTER)
            end = min(stop, cut or near + _SEARCHED_BYTES + 1)
            file.seek(start)
            chunk = file.read(end - start)
            yield _checked(chunk, path)
            start = end
        goes_on = chunk.endswith(b" ") and file.read(1)
        if chunk[-1:] not in b"\r\n" and not goes_on:
            yield b"\n"


def parts_of(path: Path) -> Iterator[Pieces]:
    with file_errors("read", path), open(path, "rb") as file:
        start = len(codecs.BOM_UTF8) if file.read(3) == codecs.BOM_UTF8 else 0
        size = file.seek(0, os.SEEK_END)
        cuts = [_cut_after(file, position, _SEPARATOR) for position in range(RANGE_BYTES, size, RANGE_BYTES)]
    for first, last in pairwise([start, *filter(None, cuts), size]):
        yield _chunks(path, first, last)

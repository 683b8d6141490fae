"""Files as parts that threads can read at once: a large plain one in ranges, any other one whole."""

import codecs
import os
import re
from collections.abc import Generator, Iterable, Iterator
from itertools import chain, pairwise
from pathlib import Path
from typing import BinaryIO

import numpy as np

from fastemb import _kernels
from fastemb._base.errors import DataError, file_errors
from fastemb._bytes.archives import first_bytes
from fastemb._bytes.decoding import byte_order_mark, text_chunks
from fastemb._tables.file_options import FileOptions
from fastemb._tables.json_lines import is_json
from fastemb._tables.records import is_table
from fastemb._tokens.files import file_chunks
from fastemb._tokens.sources import Stream
from fastemb._tokens.tokenizer import token_blocks

Blocks = Generator[bytes, None, None]
LARGE_BYTES = 1 << 18
CHUNK_BYTES = 1_000_000
RANGE_BYTES = 8 * CHUNK_BYTES
_HEAD_BYTES = 1 << 16
_SEARCHED_BYTES = 1024
_SEPARATOR = re.compile(rb"[ \n]")


def _is_large_and_plain(path: Path, options: FileOptions) -> bool:
    """Whether its bytes are the text, as far as its head tells."""
    decoding = options.decoding
    if decoding.errors != "strict" or codecs.lookup(decoding.encoding or "utf-8").name != "utf-8":
        return False
    if os.path.getsize(path) < LARGE_BYTES or is_table(str(path), options):
        return False
    if byte_order_mark(head := first_bytes(path, _HEAD_BYTES)) not in (b"", codecs.BOM_UTF8):
        return False
    try:
        return not is_json(str(path), next(text_chunks(iter([head]), path, decoding)))
    except DataError:  # compressed, an archive, or no text at all
        return False


def _cut_after(file: BinaryIO, position: int) -> int | None:
    """The end of the next space or line, if one is near."""
    file.seek(position)
    return position + found.end() if (found := _SEPARATOR.search(file.read(_SEARCHED_BYTES))) else None


def _ranges(path: Path) -> Iterator[tuple[int, int]]:
    with file_errors("read", path), open(path, "rb") as file:
        start, size = len(byte_order_mark(file.read(4))), file.seek(0, os.SEEK_END)
        cuts = (_cut_after(file, position) for position in range(RANGE_BYTES, size, RANGE_BYTES))
        yield from pairwise(chain([start], filter(None, cuts), [size]))


def _range_chunks(path: Path, start: int, stop: int) -> Iterator[bytes]:
    """Most end between tokens, which spares `token_blocks` a copy. The file's last line gets an end."""
    with file_errors("read", path), open(path, "rb") as file:
        chunk = b""
        while start < stop:
            end = min(stop, _cut_after(file, start + CHUNK_BYTES) or start + CHUNK_BYTES)
            file.seek(start)
            yield (chunk := file.read(end - start))
            start = end
        if chunk[-1:] not in b"\r\n" and not (chunk.endswith(b" ") and file.read(1)):
            yield b"\n"


def _range_blocks(path: Path, span: tuple[int, int], options: FileOptions, rule: str) -> Blocks:
    for block in token_blocks(Stream(str(path), _range_chunks(path, *span)), rule):
        is_valid, has_lone_return = _kernels.utf8.inspect(np.frombuffer(block, np.uint8))
        if not is_valid:  # reading from the start finds the line, and raises the error
            yield from (b"" for _ in file_chunks(path, options))
            raise DataError(f"{path} changed while it was being read")
        yield re.sub(rb"\r\n?", b"\n", block) if has_lone_return else block


def parts(files: Iterable[Path], options: FileOptions, rule: str) -> Iterator[Blocks]:
    """Their blocks, taken in order, are the files' text, but that a line may end in CRLF."""
    for path in files:
        if _is_large_and_plain(path, options):
            yield from (_range_blocks(path, span, options, rule) for span in _ranges(path))
        else:
            yield token_blocks(Stream(str(path), file_chunks(path, options)), rule)

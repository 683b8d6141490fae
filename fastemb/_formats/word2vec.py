"""This module handles word2vec's binary format, and tells it from the text formats."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from fastemb._base.atomic import PathLike
from fastemb._base.errors import DataError
from fastemb._base.outputs import FileKind
from fastemb._base.threads import spans
from fastemb._base.words import encode_words, word_bytes
from fastemb._formats.vector_rows import MAX_WORD_BYTES, RowCollector, StatedShape
from fastemb._formats.vector_table import looks_like_table, read_table
from fastemb._formats.vector_text import read_text, trailing_numbers
from fastemb._input.archives import own_chunks
from fastemb._input.decoding import ANY_BYTES, text_chunks, whole_lines
from fastemb._input.options import Dialect
from fastemb._input.tables.layout import DelimitedTable
from fastemb._models.vectors import Vectors

_HEADER = re.compile(rb"(?![ \t]0[ \t]1\s)\s*(\d{1,30})[ \t]+(\d{1,30})[ \t]*(?:\r\n|\r|\n|\Z)")
_EXACT_HEADER = re.compile(rb"([1-9]\d{0,11}) ([1-9]\d{0,6})\r?\n")
_MOST_BYTES_OF_A_VALUE = 32
_BYTES_WRITTEN_AT_ONCE = 1 << 18
_CONTROL_BYTE = re.compile(rb"[\0-\x08\x0e-\x1f]")
_NO_TEXT = re.compile("[\0-\x1f\udc80-\udcff]")
_REST_OF_WORD = re.compile(rb"(?:[-\w'.&]|[\xc2-\xf4][\x80-\xbf]{1,3}){0,60} ")
_LAST_BYTES_OF_ROWS = bytes([*range(0x38, 0x43), *range(0xB8, 0xC3), 0, 10])  # of ordinary float32, or "\n"


def _is_text(body: bytes, dim: int) -> bool:
    numbers = trailing_numbers(re.split(rb"[\r\n]", body.lstrip(), maxsplit=1)[0])
    if numbers >= dim and (dim > 2 or not _CONTROL_BYTE.search(body, 0, 4096)):
        return True
    # A faulty text file deserves the text reader's error, not a reading as bytes.
    is_readable = body[:4096].decode(errors="replace").count("\ufffd") <= (len(body) > 4096)
    has_float = len(body) <= 200 and re.match(rb"(?s)[^ ]* ...[<-B]", body)
    return not _CONTROL_BYTE.search(body, 0, 4096) and (numbers > 0 or (is_readable and not has_float))


def _count_rows(row: re.Pattern[bytes], longest: int, chunks: Iterator[bytes]) -> int | None:
    """Count the rows that make up the chunks, or return None if they hold anything else."""
    rows = 0
    data = b""
    for chunk in chunks:
        data += chunk
        end = 0
        while found := row.match(data, end):
            rows += 1
            end = found.end()
        data = data[end:]
        if len(data) > longest:
            return None
    return None if data.strip(b"\n") else rows


def has_exact_header(path: Path) -> bool:
    """Tell whether a file has word2vec's header, and then just the rows that this states.

    The first line alone would not do, as any list of edges starts with two numbers.
    """
    head = next(own_chunks(path), b"")
    header = _EXACT_HEADER.match(head)
    if header is None:
        return False
    rows, dim = map(int, header.groups())
    as_text = re.compile(rb"[^ \n]++ (?=[-+.\d])[-+.\deE ]++\r?\n")
    as_binary = re.compile(rb"(?s)\n?[^ \n]++ .{%d}" % (4 * dim))
    first_row = as_text.match(head, header.end())
    is_text = first_row is not None and len(first_row[0].split()) == 1 + dim
    if not is_text and _is_text(head[header.end() :], dim):
        return False
    chunks = own_chunks(path)
    body = chain([next(chunks)[header.end() :]], chunks)
    longest = MAX_WORD_BYTES + _MOST_BYTES_OF_A_VALUE * dim
    return _count_rows(as_text if is_text else as_binary, longest, body) == rows


WORD2VEC_FILE = FileKind("a file in word2vec's format", has_exact_header)


def _first_word_with_a_space(words: list[str], rows: NDArray[np.float32]) -> int | None:
    """Return the row of the first word that had a space in it, or None.

    The format cannot hold such a word, but gensim writes it. Its rest then shifts the row into the next word.
    """
    is_wild = ~(np.abs(rows).max(axis=1, initial=0) < 1e10)
    for row, (word, following) in enumerate(zip(words, [*words[1:], ""], strict=False)):
        if (not word or is_wild[row] or _NO_TEXT.search(following)) and (
            rest := _REST_OF_WORD.match(rows[row].tobytes())
        ):
            last = word_bytes(following)[rest.end() - 1 : rest.end()]
            if not word or (last and last in _LAST_BYTES_OF_ROWS):
                return row
    return None


def _read_binary(chunks: Iterator[bytes], header: StatedShape, path: PathLike, limit: int | None) -> Vectors:
    rows, size, data = RowCollector(path, header.dim, limit), 4 * header.dim, b""
    for chunk in chunks:
        data += chunk
        words: list[bytes] = []
        values, at = bytearray(), 0
        while len(words) < rows.wanted and 0 <= (space := data.find(b" ", at)) < len(data) - size:
            words.append(data[at:space].lstrip(b"\n"))  # word2vec.c ends a row with that, gensim does not
            at = space + 1 + size
            values += data[space + 1 : at]
        decoded = [word.decode("utf-8", "surrogateescape") for word in words]
        matrix = np.frombuffer(values, "<f4").reshape(-1, header.dim)
        row = _first_word_with_a_space(decoded, matrix)
        if row is not None:
            raise DataError(
                f"{path}, row {len(rows.words) + row + 1}: the word that starts {decoded[row]!r:.60} holds a "
                "space, which the binary format cannot; save the vectors as text, or use from_gensim"
            )
        rows.add(decoded, matrix)
        data = data[at:]
        if not rows.wanted or len(data) > size + MAX_WORD_BYTES:
            break
    if rows.wanted and data.strip():
        raise DataError(
            f"{path}, row {len(rows.words) + 1}: cut off or damaged; "
            f"its header claims {header.rows:,} rows of {header.dim:,} values"
        )
    return rows.finish(header)


def read_vectors(
    head: bytes, chunks: Iterator[bytes], path: PathLike, dialect: Dialect, limit: int | None, threads: int
) -> Vectors:
    match = None if dialect.given else _HEADER.match(head, len(BOM_UTF8) if head.startswith(BOM_UTF8) else 0)
    if match and not _is_text(body := head[match.end() :], int(match[2])):
        return _read_binary(chain([body], chunks), StatedShape(*map(int, match.groups())), path, limit)
    blocks = whole_lines(text_chunks(chain([head], chunks), path, ANY_BYTES), path)
    head = next(blocks, b"")
    match = None if dialect.given else _HEADER.match(head)
    if match:
        return read_text(
            chain([head[match.end() :]], blocks), StatedShape(*map(int, match.groups())), path, limit, threads
        )
    if dialect.given or looks_like_table(head):
        return read_table(
            DelimitedTable(chain([head], blocks), str(path), dialect, 2, has_numbers=True), limit
        )
    return read_text(chain([head], blocks), None, path, limit, threads)


def write_binary(vectors: Vectors, file: BinaryIO) -> None:
    file.write(b"%d %d\n" % vectors.matrix.shape)
    row_bytes = 4 * vectors.dim
    for start, stop in spans(len(vectors), _BYTES_WRITTEN_AT_ONCE // row_bytes + 1):
        framed = np.empty((stop - start, row_bytes + 2), np.uint8)
        framed[:, 0] = ord(" ")
        framed[:, 1:-1] = vectors.matrix[start:stop].view(np.uint8)
        framed[:, -1] = ord("\n")
        rows = framed.view(f"V{row_bytes + 2}").ravel().tolist()
        file.write(
            b"".join(chain.from_iterable(zip(encode_words(vectors.words[start:stop]), rows, strict=True)))
        )

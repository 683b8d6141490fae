"""Vectors as text have a header in word2vec's format and fastText's .vec, and none in GloVe's."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.atomic import PathLike
from fastemb._base.errors import DataError
from fastemb._base.threads import ordered_map, spans
from fastemb._base.words import word_bytes
from fastemb._formats.vector_rows import MAX_FILE_DIM, RowCollector, StatedShape
from fastemb._models.vectors import Vectors

NUMBER = re.compile(rb"[+-]?((\d++\.?\d*+|\.\d+)(e[+-]?\d+)?|nan|inf|infinity)", re.IGNORECASE)


class _Parsed(NamedTuple):
    block: bytes
    values: NDArray[np.float32]
    bounds: NDArray[np.int64]


def trailing_numbers(line: bytes) -> int:
    """Count the fields at the end of a line that are numbers, the word apart. A tab ends the word."""
    word, tab, rest = line.partition(b"\t")
    fields = (rest if tab and word.strip() else line).rsplit(None, MAX_FILE_DIM + 2)
    fields = fields[::-1] if tab and word.strip() else fields[:0:-1]
    return next((count for count, field in enumerate(fields) if not NUMBER.fullmatch(field)), len(fields))


def _irregular_row(line: bytes, dim: int, where: str) -> tuple[bytes, list[float]]:
    """Parse a row that the kernel passed on.

    It has a word with spaces or no word, tabs, unusual numbers, or a fault.
    """
    word, *fields = line.rsplit(None, dim)
    if line[:1].isspace() and len(fields) == dim - 1 and all(map(NUMBER.fullmatch, [word.strip(), *fields])):
        return line[: len(line) - len(line.lstrip()) - 1], [float(field) for field in (word, *fields)]
    if line[len(word) :].startswith(b"\t") and b"\t" not in word:
        found = trailing_numbers(line)
    else:
        found = trailing_numbers(line.replace(b"\t", b" "))
    # "route 66" is a word, but a spare field that looks like the others is a value too many.
    spare_value = found > dim and (
        not word.split()[-1].isdigit() or not any(b"." in field for field in fields)
    )
    if found < dim or spare_value:
        raise DataError(f"{where}: expected a word and {dim} numbers, found {found} in {line[:60]!r}")
    return word.lstrip(), [float(field) for field in fields]


def _guess_dim(block: bytes, path: PathLike) -> int:
    lines = [line for line in block.split(b"\n", 20)[:-1] if line.strip()]
    dim = Counter(map(trailing_numbers, lines)).most_common(1)[0][0] if lines else 0
    if not dim:
        raise DataError(
            f"{path} is not a file of vectors or counts that fastemb knows; "
            f"expected `word 0.1 0.2 ...` on each line, but it starts {block[:40]!r}"
        )
    return dim


def read_text(
    blocks: Iterator[bytes], header: StatedShape | None, path: PathLike, limit: int | None, threads: int
) -> Vectors:
    """Read vectors from `blocks` of whole lines, which start after any header."""
    first = next(blocks, b"")
    dim = header.dim if header else _guess_dim(first, path)
    rows = RowCollector(path, dim, limit)

    def parse(block: bytes) -> list[_Parsed]:
        parts = []
        while block:
            capacity = len(block) // (2 * dim) + 1  # enough unless lines are short, as blank ones are
            values, bounds = np.empty((capacity, dim), np.float32), np.empty((capacity, 3), np.int64)
            count = _kernels.decimals.parse_rows(np.frombuffer(block, np.uint8), values, bounds)
            parts.append(_Parsed(block, values[:count], bounds[:count]))
            block = block[bounds[count - 1, 2] + 1 :]
            if (bounds[:count, 1] < 0).all():
                block = re.sub(rb"(?m)^[ \t]*\n", b"", block)
                if any(len(line) < 2 * dim for line in block.split(b"\n", 1)[:-1]):
                    block = block[: block.index(b"\n") + 1]  # too short to be a row, so reading ends here
        return parts

    with ordered_map(parse, chain([first], blocks), threads) as results:
        for block, values, bounds in chain.from_iterable(results):
            words: list[bytes] = []
            for row, (start, word_end, end) in enumerate(bounds.tolist()):
                if len(words) == rows.wanted:
                    break
                if word_end >= 0:
                    if row != len(words):
                        values[len(words)] = values[row]
                    words.append(block[start:word_end])
                elif block[start:end].strip():
                    where = f"{path}, row {len(rows.words) + len(words) + 1}"
                    with np.errstate(over="ignore"):
                        word, values[len(words)] = _irregular_row(block[start:end], dim, where)
                    words.append(word)
            if words:
                rows.add(
                    b"\n".join(words).decode("utf-8", "surrogateescape").split("\n"), values[: len(words)]
                )
            if not rows.wanted:
                break
    return rows.finish(header)


def number_lines(matrix: NDArray[np.float32], separator: bytes) -> Iterator[bytes]:
    """Yield each row as text with nine digits a number, which give every float32 back exactly."""
    template = separator.join([b"%#.9g"] * matrix.shape[1])
    for start, stop in spans(len(matrix), 256):
        for row in matrix[start:stop].tolist():
            yield template % tuple(row)


def write_text(vectors: Vectors, file: BinaryIO, *, header: bool) -> None:
    if header:
        file.write(b"%d %d\n" % vectors.matrix.shape)
    for word, numbers in zip(vectors.words, number_lines(vectors.matrix, b" "), strict=True):
        file.write(b"%s %s\n" % (word_bytes(word), numbers))

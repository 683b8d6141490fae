"""This module collects the rows of a vector file, whatever its format."""

import re
import sys
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb._base.arrays import all_finite
from fastemb._base.atomic import PathLike
from fastemb._base.errors import DataError, warn
from fastemb._base.spill import Budget, GrowingArray
from fastemb._input.tables.numbers import TOTAL_ADVICE, ends_in_a_total
from fastemb._input.tables.table import NUMBER_LIKE
from fastemb._models.dense_rows import handed_over
from fastemb._models.vectors import Vectors

MAX_FILE_DIM = 1 << 16
MAX_WORD_BYTES = 1 << 16


class StatedShape(NamedTuple):
    rows: int
    dim: int


def is_utf8(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def warn_unless_utf8(words: list[str], path: PathLike) -> None:
    if not is_utf8(" ".join(words)):
        example = next(word for word in words if not is_utf8(word))
        warn(f"some words of {path} are not UTF-8, such as {example!r}; their bytes are kept as they are")


def require_dim(path: PathLike, dim: int) -> None:
    if not 1 <= dim <= MAX_FILE_DIM:
        raise DataError(f"{path} claims vectors of dim {dim:,}; the limit is 1 to {MAX_FILE_DIM:,}")


class RowCollector:
    """A collector's memory grows with the rows that are really there, never with what a header claims."""

    def __init__(self, path: PathLike, dim: int, limit: int | None) -> None:
        require_dim(path, dim)
        self._path, self._dim, self._limit = path, dim, limit or sys.maxsize
        self._values = GrowingArray(np.float32, Budget(sys.maxsize))
        self.words: list[str] = []

    @property
    def wanted(self) -> int:
        return self._limit - len(self.words)

    def add(self, words: list[str], values: NDArray[np.float32]) -> None:
        if not all_finite(values):
            row = int(np.argmin(np.isfinite(values).all(axis=1)))
            raise DataError(
                f"{self._path}, row {len(self.words) + row + 1} ({words[row]!r:.60}): NaN or infinity"
            )
        self.words += words
        self._values.append(values)

    def finish(self, header: StatedShape | None) -> Vectors:
        path, words, matrix = self._path, self.words, self._values.finish().reshape(-1, self._dim)
        if header and self.wanted and len(words) < header.rows:
            raise DataError(
                f"{path} ends after row {len(words):,}, but its header claims {header.rows:,} rows"
            )
        if not words:
            raise DataError(f"{path} holds no vectors")
        if not header and all(map(NUMBER_LIKE.fullmatch, words)) and re.search("[.,eE]", "".join(words)):
            raise DataError(f"{path} holds numbers but no words; start each row with its word")
        if header and len(words) > header.rows:
            warn(f"the header of {path} claims {header.rows:,} rows; all {len(words):,} were read")
        warn_unless_utf8(words, path)
        if not header and ends_in_a_total(words[-1], matrix):
            raise DataError(f"{path}: the last row, {words[-1]!r:.60}, looks like a total; {TOTAL_ADVICE}")
        if len(set(words)) < len(words):
            first: dict[str, int] = {}
            repeated = [word for row, word in enumerate(words) if first.setdefault(word, row) != row]
            warn(f"{path} repeats {len(repeated):,} word(s), such as {repeated[0]!r}; first rows are kept")
            words, matrix = list(first), matrix[list(first.values())]
        return Vectors(words, handed_over(matrix))

"""This module tokenises and pools a stream of sentences on several threads."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.cached import cached
from fastemb._input.decoding import whole_lines
from fastemb._input.stream import MAX_TEXT_BYTES, Stream
from fastemb._models.dense_rows import DenseRows
from fastemb._models.ngram_table import NgramTable
from fastemb._models.vectors import Vectors, ngrams_of
from fastemb._optimisers.copies import marks_of, no_marks
from fastemb._sentences.matching import Matched
from fastemb._tokens.splitting import MAX_TOKEN_BYTES

_LINES_PER_BLOCK = 4096
_NO_ROWS = np.empty((0, 0), np.uint8)
_NO_SCALES = np.empty(0, np.float32)


class LineBlock(NamedTuple):
    """A block holds whole lines, the number of the first, and how many there are."""

    data: bytes
    first: int
    lines: int


def sentence_blocks(stream: Stream) -> Iterator[LineBlock]:
    """Yield blocks with a bounded number of lines, since each line becomes a row of floats."""
    first, mark = 0, stream.line_break
    for data in whole_lines(stream.chunks, stream.name, mark, MAX_TEXT_BYTES):
        ends = np.flatnonzero(np.frombuffer(data, np.uint8) == mark[0])
        start = 0
        for line in range(0, len(ends), _LINES_PER_BLOCK):
            lines = min(_LINES_PER_BLOCK, len(ends) - line)
            stop = int(ends[line + lines - 1]) + 1
            yield LineBlock(data[start:stop], first, lines)
            start, first = stop, first + lines


@dataclass(frozen=True, eq=False)
class Unknown:
    """An unknown token adds a vector of this length, in the direction of its n-grams or else a random one."""

    length: float
    ngrams: NgramTable | None
    adds_hash: bool = False  # where n-grams cannot tell a token from others

    @classmethod
    def of(cls, way: str | None, length: float, vectors: Vectors, version: int) -> Self | None:
        if way == "skip":
            return None
        return cls(length, ngrams_of(vectors) if way == "subwords" else None, adds_hash=version > 1)

    def __getstate__(self) -> dict[str, Any]:
        return {"length": self.length, "ngrams": self.ngrams, "adds_hash": self.adds_hash}

    @cached
    def _lookup(self) -> tuple[Any, ...]:
        table = self.ngrams
        if table is None:
            return (0, 0, 0, False), no_marks(0), np.empty(0, np.int32)
        return table.scheme.for_kernel, marks_of(table.buckets, table.scheme.buckets), table.places

    def for_kernel(self) -> Any:
        if self.ngrams is None:
            return *self._lookup, _NO_ROWS, _NO_SCALES
        rows = self.ngrams.rows
        return *self._lookup, rows.as_bytes, _NO_SCALES if rows.scales is None else rows.scales


@dataclass(frozen=True, eq=False)
class Pooler:
    rows: DenseRows
    weights: NDArray[np.float32]
    components: NDArray[np.float32]
    strengths: NDArray[np.float32]
    normalize: bool
    unknown: Unknown | None = None

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "matrix" in state:  # pickled by version 0.1
            vars(self)["rows"] = DenseRows(vars(self).pop("matrix"))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_scaled_weights"}

    @cached
    def _scaled_weights(self) -> NDArray[np.float32]:
        return self.weights if self.rows.scales is None else self.weights * self.rows.scales

    @property
    def _for_kernel(self) -> tuple[Any, Any]:
        return (self.rows.as_bytes, self._scaled_weights), (self.components, self.strengths, self.normalize)

    def pool(self, ids: NDArray[np.int32], out: NDArray[np.float32]) -> int:
        """Fill a row of `out` for each line from its known words, and return how many lines had one."""
        return _kernels.pooling.pool(ids, *self._for_kernel, out)

    def pool_all(self, found: Matched, out: NDArray[np.float32]) -> int:
        if self.unknown is None:
            return self.pool(found.ids, out)
        tokens, unknown = (*found[1:4], MAX_TOKEN_BYTES), self.unknown
        return _kernels.pooling.pool_with_unknown(
            found.ids, *self._for_kernel, out, tokens, unknown.length, unknown.for_kernel(), unknown.adds_hash
        )

    def empty(self, lines: int) -> NDArray[np.float32]:
        return np.empty((lines, self.rows.shape[1]), np.float32)

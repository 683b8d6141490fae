"""This module holds the two matrices under training, in the layout that the update kernel needs."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fastemb._base.aligned import aligned_zeros
from fastemb._base.keys import fill_uniformly
from fastemb._base.machine import SMALLER_MODEL, require_memory
from fastemb._base.threads import Result, by_rows, spans

_ROWS_AT_ONCE = 4096
_PAGE_FLOATS = 1024


def _unpadded(padded: NDArray[np.float32], vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    packed = padded.reshape(-1)[: vectors.size].reshape(vectors.shape)
    if padded.shape != vectors.shape:
        for start, stop in spans(len(padded), _ROWS_AT_ONCE):
            packed[start:stop] = vectors[start:stop].copy()
    return packed


class Parameters:
    """The parameters are two `padded` matrices, which start at 0.

    `words`, `contexts` and the `states` before them are views of those matrices.
    """

    def __init__(
        self, word_count: int, context_count: int, dim: int, threads: int, state_floats: int = 0
    ) -> None:
        what, width = f"two matrices of {word_count:,} words at dim {dim:,}", state_floats + dim
        require_memory(4 * (word_count + context_count) * dim, what, SMALLER_MODEL)
        self.dim, self.threads = dim, threads
        self.padded = (aligned_zeros(word_count, width), aligned_zeros(context_count, width))
        self.words, self.contexts = (matrix[:, state_floats:width] for matrix in self.padded)
        self.states = [matrix[:, :state_floats] for matrix in self.padded]
        # A page lies near the core that first writes to it, so all of them take part.
        self._in_stripes(lambda stripe: stripe.reshape(-1)[::_PAGE_FLOATS].fill(0))

    def _in_stripes(self, work: Callable[[NDArray[np.float32]], Result]) -> list[Result]:
        def of(matrix: NDArray[np.float32]) -> list[Result]:
            return by_rows(lambda rows: work(matrix[rows]), len(matrix), self.threads)

        return of(self.padded[0]) + of(self.padded[1])

    def fill_randomly(self, seed: int, words: int | None = None) -> None:
        """Give random values to the first `words` rows, or to all.

        From word2vec.c's smaller range of ±0.5/dim, much of an epoch goes to growing.
        """
        fill_uniformly(self.words[:words], seed, self.dim**0.5, self.threads)

    def largest(self) -> float:
        """Return the largest magnitude in the matrices, or NaN if any value is NaN."""
        return float(np.abs(self._in_stripes(lambda stripe: (stripe.min(), stripe.max()))).max())

    def release(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """End training, and return both matrices. Their padding is closed up in place, to spare a copy."""
        self.words, self.contexts = map(_unpadded, self.padded, (self.words, self.contexts))
        del self.padded
        return self.words, self.contexts

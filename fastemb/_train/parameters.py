"""The two matrices under training, in the layout that the update kernel needs."""

import numpy as np
from numpy.typing import NDArray

from fastemb._base.aligned import aligned_zeros
from fastemb._base.machine import SMALLER_MODEL, require_memory
from fastemb._base.threads import spans

_ROWS_AT_ONCE = 4096


def fill_randomly(matrix: NDArray[np.float32], generator: np.random.Generator) -> None:
    """Larger than word2vec.c's ±0.5/dim, from which much of the first epoch goes to growing."""
    dim = matrix.shape[1]
    for start, stop in spans(len(matrix), _ROWS_AT_ONCE):
        matrix[start:stop] = (generator.random((stop - start, dim), np.float32) - 0.5) / dim**0.5


def _unpadded(padded: NDArray[np.float32], dim: int) -> NDArray[np.float32]:
    packed = padded.reshape(-1)[: len(padded) * dim].reshape(-1, dim)
    if padded.shape[1] != dim:
        for start, stop in spans(len(padded), _ROWS_AT_ONCE):
            packed[start:stop] = padded[start:stop, :dim].copy()
    return packed


class Parameters:
    """`words` and `contexts` are views of the `padded` matrices. All start at zero."""

    def __init__(self, word_count: int, context_count: int, dim: int) -> None:
        what = f"two matrices of {word_count:,} words at dim {dim:,}"
        require_memory(4 * (word_count + context_count) * dim, what, SMALLER_MODEL)
        self.dim = dim
        self.padded = (aligned_zeros(word_count, dim), aligned_zeros(context_count, dim))
        self.words, self.contexts = (matrix[:, :dim] for matrix in self.padded)

    def release(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Close the gaps in place, so that the result needs no second copy. This ends training."""
        self.words, self.contexts = (_unpadded(matrix, self.dim) for matrix in self.padded)
        del self.padded
        return self.words, self.contexts

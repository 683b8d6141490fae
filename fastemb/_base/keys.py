"""These random numbers do not depend on how the work is divided."""

import hashlib

import numpy as np
from numpy.typing import NDArray

from fastemb._base.threads import by_rows, spans


def random_key(*parts: int | str) -> int:
    """Derive a 64-bit key from a seed and a purpose, such as (seed, "noise", epoch, batch).

    Different parts give unrelated keys.
    """
    digest = hashlib.blake2b(repr(parts).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


def fill_uniformly(matrix: NDArray[np.float32], seed: int, divisor: float, threads: int) -> None:
    """Fill the matrix with uniform random values between ±0.5 / divisor."""

    def fill(rows: slice) -> None:
        stripe, bits = matrix[rows], np.random.PCG64(seed)
        generator = np.random.Generator(bits.advance(rows.start * matrix.shape[1] // 2))  # two floats a draw
        for start, stop in spans(len(stripe), 1024):
            stripe[start:stop] = (generator.random(stripe[start:stop].shape, np.float32) - 0.5) / divisor

    by_rows(fill, len(matrix), threads)

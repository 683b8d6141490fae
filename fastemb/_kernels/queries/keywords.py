"""These kernels compute BM25 on tokens that are known by their hashes."""

import numpy as np

from fastemb._kernels.arrays import Bytes, Ints, Longs, OutFloats, OutLongs
from fastemb._kernels.jit import kernel
from fastemb._kernels.sampling import subkey


@kernel
def hash_tokens(text: Bytes, offsets: Longs, keys: OutLongs) -> None:
    """Write each token's hash to `keys`.

    Saved indexes and encoders hold these keys, so they must never change.
    """
    for token in range(len(keys)):
        key = 0
        for i in range(offsets[token], offsets[token + 1]):
            key = subkey(key, text[np.uint64(i)] + 1)
        keys[token] = key


@kernel
def add_matches(
    rows: Ints, counts: Bytes, lengths: Ints, weight: float, floor: float, slope: float, scores: OutFloats
) -> None:
    """Add `weight` × the saturated count of one term to the score of each text at `rows`.

    `counts` says how many times each of those texts has the term.
    """
    for i in range(len(rows)):
        row = np.uint64(rows[i])
        count = np.float32(counts[i])
        half_way = np.float32(floor) + np.float32(slope) * np.float32(lengths[row])
        scores[row] += np.float32(weight) * count / (count + half_way)

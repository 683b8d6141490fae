"""By meaning, a pair's score is the cosine of its vectors, and a code has the signs of projections."""

import math

import numpy as np
from numpy.typing import NDArray

from fastemb._base.progress import Stage
from fastemb._base.resources import Resources
from fastemb._base.threads import blas_threads, ordered_map, spans
from fastemb._duplicates import shares
from fastemb._duplicates.measure import CODE_BITS, Measure, empty_codes, no_wording

MEANING_THRESHOLD = 0.95
_ROUNDING = 2e-6  # equal rows may have a cosine this far below 1
_ROWS_AT_ONCE = 2048


def by_meaning(
    vectors: NDArray[np.float32], has_vector: NDArray[np.bool_], threshold: float, resources: Resources
) -> Measure:
    """Hash unit vectors. Two at the angle t agree in a bit with the probability 1 − t/π (Charikar, 2002)."""
    planes = np.random.default_rng(0).standard_normal((vectors.shape[1], CODE_BITS), np.float32)
    codes = empty_codes(len(vectors), resources.budget.share(shares.CODES))

    def write(span: tuple[int, int]) -> int:
        rows = slice(*span)
        codes[rows] = np.packbits(vectors[rows] @ planes > 0, axis=1).view(np.int64)
        return rows.stop

    with (
        blas_threads(1),
        Stage(resources.progress, "hashing", "texts", len(vectors)) as stage,
        ordered_map(write, spans(len(vectors), _ROWS_AT_ONCE), resources.threads) as results,
    ):
        for done in results:
            stage.reach(done)

    floor = max(threshold - _ROUNDING, 1e-30)
    return Measure(
        codes=codes,
        unit_bits=1,
        kinship=1 - 2 * math.acos(floor) / math.pi,
        floor=floor,
        firsts=np.where(has_vector, np.arange(len(vectors), dtype=np.int32), np.int32(-1)),
        vectors=vectors,
        wording=no_wording(),
        outlines=codes[:0],
    )

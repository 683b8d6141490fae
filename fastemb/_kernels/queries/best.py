"""These helpers keep the best rows so far in a heap, whose root is the worst of them.

Of two equal scores the earlier row is better. A place that is still free has the lowest score that may enter.
"""

import numpy as np

from fastemb._kernels.arrays import OutFloatRows, OutLongRows
from fastemb._kernels.jit import helper, large_helper


@helper
def is_worse(score: np.float32, row: int, other_score: np.float32, other_row: int) -> bool:
    return bool((score < other_score) | ((score == other_score) & (row > other_row)))


@large_helper
def replace_worst(scores: OutFloatRows, rows: OutLongRows, query: int, score: np.float32, row: int) -> None:
    """Put a row in the place of the worst one of a query's heap."""
    size = scores.shape[1]
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size:
            child += is_worse(
                scores[query, child + 1], rows[query, child + 1], scores[query, child], rows[query, child]
            )
        if not is_worse(scores[query, child], rows[query, child], score, row):
            break
        scores[query, place] = scores[query, child]
        rows[query, place] = rows[query, child]
        place = child
    scores[query, place] = score
    rows[query, place] = row

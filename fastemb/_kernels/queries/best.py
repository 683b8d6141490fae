"""This module keeps the best rows so far in a heap, whose root is the worst of them.

Of two equal scores the earlier row is better. A free place has the row −1, and a score that a row must beat.
"""

import numpy as np

from fastemb._kernels.arrays import FloatRows, LongRows, OutBytes, OutFloatRows, OutLongRows
from fastemb._kernels.intrinsics import greatest
from fastemb._kernels.jit import helper, kernel, large_helper

OutBest = tuple[OutFloatRows, OutLongRows]  # each query's heap, as its scores and its rows


@helper
def is_worse(score: np.float32, row: int, other_score: np.float32, other_row: int) -> bool:
    return bool((score < other_score) | ((score == other_score) & (row > other_row)))


@helper
def _sift(
    scores: OutFloatRows, rows: OutLongRows, query: int, size: int, score: np.float32, row: int
) -> None:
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


@large_helper
def replace_worst(scores: OutFloatRows, rows: OutLongRows, query: int, score: np.float32, row: int) -> None:
    """Put a row in the place of the worst one of a query's heap."""
    _sift(scores, rows, query, scores.shape[1], score, row)


@kernel
def keep_best(scores: FloatRows, rows: LongRows, best_scores: OutFloatRows, best_rows: OutLongRows) -> None:
    """Write each query's best in order, and fill up with the row −1.

    Without `rows`, a score's row is its column. A row of −1 and a score of −∞ are passed over.
    """
    size = best_scores.shape[1]
    for query in range(len(scores) if size else 0):
        for place in range(size):
            best_scores[query, place] = -np.inf
            best_rows[query, place] = -1
        for column in range(scores.shape[1]):
            score = scores[query, np.uint64(column)]
            if score >= best_scores[query, 0]:
                row = rows[query, np.uint64(column)] if len(rows) else column
                if row >= 0 and is_worse(best_scores[query, 0], best_rows[query, 0], score, row):
                    replace_worst(best_scores, best_rows, query, score, row)
        for last in range(size - 1, 0, -1):
            score = best_scores[query, last]
            row = best_rows[query, last]
            best_scores[query, last] = best_scores[query, 0]
            best_rows[query, last] = best_rows[query, 0]
            _sift(best_scores, best_rows, query, last, score, row)


@kernel
def strike_repeats(known: LongRows, rows: OutLongRows, seen: OutBytes) -> None:
    """Strike each query's rows that are `known` or came before. `seen` has a zero bit for any row."""
    for query in range(len(rows)):
        for row in known[query]:
            if row >= 0:
                seen[row >> 3] |= 1 << (row & 7)
        for place in range(rows.shape[1]):
            row = rows[query, place]
            if row >= 0 and seen[row >> 3] >> (row & 7) & 1:
                rows[query, place] = -1
            elif row >= 0:
                seen[row >> 3] |= 1 << (row & 7)
        for row in known[query]:
            seen[greatest(row, 0) >> 3] = 0
        for row in rows[query]:
            seen[greatest(row, 0) >> 3] = 0

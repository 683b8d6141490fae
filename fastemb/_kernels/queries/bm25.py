"""These kernels compute BM25 for a batch of queries. A term with the weight 0 is passed over."""

import numpy as np

from fastemb._kernels.arrays import (
    ByteRows,
    Bytes,
    Floats,
    Ints,
    LongRows,
    Longs,
    OutFloatRows,
    OutFloats,
    OutInts,
    OutLongRows,
)
from fastemb._kernels.jit import helper, kernel
from fastemb._kernels.queries.best import is_worse, replace_worst

# The rows and counts of the entries, the texts' lengths, and the two parts of the count that gives half.
Entries = tuple[Ints, ByteRows, Ints, float, float]
# Each query's offset, and each term's start and stop among the entries and its weight.
Terms = tuple[Longs, Longs, Longs, Floats]
OutBest = tuple[OutFloatRows, OutLongRows]


@helper
def _match(entries: Entries, entry: int, row: int, weight: np.float32) -> np.float32:
    """Return what an entry adds to its text's score, which is less than the weight."""
    _, counts, lengths, floor, slope = entries
    place = np.uint64(entry)
    count = np.int64(counts[place, 0])
    if counts.shape[1] > 1:
        count |= counts[place, 1] << 8 | counts[place, 2] << 16 | counts[place, 3] << 24
    half_way = np.float32(floor) + np.float32(slope) * np.float32(lengths[np.uint64(row)])
    return weight * np.float32(count) / (np.float32(count) + half_way)


@helper
def _looked_up(entries: Entries, terms: Terms, term: int, row: int) -> np.float32:
    """Return what a term adds to one text's score, by a binary search."""
    rows = entries[0]
    _, starts, stops, weights = terms
    entry = starts[term]
    size = stops[term] - entry
    while size > 1:
        half = size // 2
        entry += half * (rows[np.uint64(entry + half)] <= row)
        size -= half
    return _match(entries, entry, row, weights[term]) if size and rows[entry] == row else np.float32(0)


@kernel
def best_matches(
    entries: Entries, terms: Terms, barred: Bytes, room: tuple[OutFloats, OutInts], best: OutBest
) -> bool:
    """Find each query's best texts that are not barred. Returns False if an entry names no text.

    `room` has a zeroed score for each text, and one more place than that for rows.
    """
    rows = entries[0]
    offsets, starts, stops, weights = terms
    scores, touched = room
    best_scores, best_rows = best
    size = best_rows.shape[1]
    for query in range(len(best_rows)):
        count = 0
        for term in range(offsets[query], offsets[query + 1]):
            weight = weights[term]
            for entry in range(starts[term], stops[term] if weight else 0):
                row = int(rows[np.uint64(entry)])
                if np.uint64(row) >= len(scores):
                    return False
                touched[np.uint64(count)] = row
                count += (scores[np.uint64(row)] == 0) & (count < len(scores))
                scores[np.uint64(row)] += _match(entries, entry, row, weight)

        for place in range(size):
            best_rows[query, place] = -1
            best_scores[query, place] = 0
        worst = np.float32(0)
        for i in range(count):
            row = int(touched[np.uint64(i)])
            score = scores[np.uint64(row)]
            scores[np.uint64(row)] = 0
            if score < worst or (len(barred) and barred[np.uint64(row)]):
                continue
            if is_worse(worst, best_rows[query, 0], score, row):
                replace_worst(best_scores, best_rows, query, score, row)
                worst = best_scores[query, 0]
    return True


@kernel
def add_scores(entries: Entries, terms: Terms, first_row: int, chosen: LongRows, out: OutFloatRows) -> None:
    """Add each query's BM25 for those of its `chosen` rows that these entries' texts have."""
    offsets, _, _, weights = terms
    for query in range(len(chosen)):
        for term in range(offsets[query], offsets[query + 1]):
            for i in range(chosen.shape[1] if weights[term] else 0):
                row = chosen[query, i] - first_row
                if 0 <= row < len(entries[2]):
                    out[query, i] += _looked_up(entries, terms, term, row)

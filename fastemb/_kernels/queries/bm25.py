"""These kernels compute BM25 for a batch of queries, whose terms come in the order of falling weights."""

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
from fastemb._kernels.jit import helper, kernel, large_helper
from fastemb._kernels.queries.best import is_worse, replace_worst

# The rows and counts of the entries, the texts' lengths, and the two parts of the count that gives half.
Entries = tuple[Ints, ByteRows, Ints, float, float]
# Each query's offset, and each term's start and stop among the entries and its weight.
Terms = tuple[Longs, Longs, Longs, Floats]
OutBest = tuple[OutFloatRows, OutLongRows]
_ENTRIES_WORTH_SKIPPING = 1024
_SHARE_LEFT_TO_LOOKUPS = 0.5  # of the worst score that is kept; with more, too many texts could still win
_ROUNDING = 1.001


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


@large_helper
def _choose(
    entries: Entries,
    terms: Terms,
    left: tuple[int, int, float],
    barred: Bytes,
    room: tuple[OutFloats, OutInts, int],
    best: OutBest,
    query: int,
) -> None:
    """Fill a query's heap from the touched texts. The terms `left` have a span and a total weight."""
    scores, touched, count = room
    best_scores, best_rows = best
    first_term, last_term, weight_left = left
    for place in range(best_rows.shape[1]):
        best_rows[query, place] = -1
        best_scores[query, place] = 0
    for i in range(count):
        row = int(touched[np.uint64(i)])
        score = scores[np.uint64(row)]
        rest = weight_left
        if (score + rest) * _ROUNDING < best_scores[query, 0] or (len(barred) and barred[np.uint64(row)]):
            continue
        for term in range(first_term, last_term):
            score += _looked_up(entries, terms, term, row)
            rest -= terms[3][term]
            if (score + rest) * _ROUNDING < best_scores[query, 0]:
                break
        if is_worse(best_scores[query, 0], best_rows[query, 0], score, row):
            replace_worst(best_scores, best_rows, query, score, row)


@helper
def _count_above(scores: Floats, touched: Ints, count: int, barred: Bytes, least: float) -> int:
    above = 0
    for i in range(count):
        row = np.uint64(touched[np.uint64(i)])
        above += scores[row] > least and not (len(barred) and barred[row])
    return above


@kernel
def best_matches(
    entries: Entries, terms: Terms, barred: Bytes, room: tuple[OutFloats, OutInts], best: OutBest
) -> bool:
    """Find each query's best texts that are not barred. Returns False if an entry names no text.

    Once the frequent terms cannot lift a further text among the best, they are only looked up for the texts
    that may still win. `room` has a zeroed score for each text, and one more place than that for rows.
    """
    rows = entries[0]
    offsets, starts, stops, weights = terms
    scores, touched = room
    for query in range(len(best[0])):
        term = offsets[query]
        last_term = offsets[query + 1]
        weight_left = 0.0
        for other in range(term, last_term):
            weight_left += weights[other]
        count = 0
        while term < last_term:
            is_long = stops[term] - starts[term] > _ENTRIES_WORTH_SKIPPING + count // 2
            least = weight_left / _SHARE_LEFT_TO_LOOKUPS
            if is_long and _count_above(scores, touched, count, barred, least) >= best[0].shape[1]:
                break
            for entry in range(starts[term], stops[term]):
                row = np.uint64(rows[np.uint64(entry)])
                if row >= len(scores):
                    return False
                touched[np.uint64(count)] = row
                count += scores[row] == 0 and count < len(scores)
                scores[row] += _match(entries, entry, row, weights[term])  # type: ignore[arg-type]
            weight_left -= weights[term]
            term += 1
        _choose(entries, terms, (term, last_term, weight_left), barred, (scores, touched, count), best, query)
        for i in range(count):
            scores[np.uint64(touched[np.uint64(i)])] = 0
    return True


@kernel
def score_rows(entries: Entries, terms: Terms, first_row: int, chosen: LongRows, out: OutFloatRows) -> None:
    """Write each query's BM25 for those of its `chosen` rows that these entries' texts have."""
    offsets = terms[0]
    for query in range(len(chosen)):
        for i in range(chosen.shape[1]):
            row = chosen[query, i] - first_row
            if 0 <= row < len(entries[2]):
                score = np.float32(0)
                for term in range(offsets[query], offsets[query + 1]):
                    score += _looked_up(entries, terms, term, row)
                out[query, i] = score

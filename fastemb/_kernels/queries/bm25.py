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
from fastemb._kernels.queries.best import OutBest, is_worse, replace_worst

# The rows and counts of the entries, the texts' lengths, and the two parts of the count that gives half.
Entries = tuple[Ints, ByteRows, Ints, float, float]
# Each query's offset, and each term's start and stop among the entries and its weight.
Terms = tuple[Longs, Longs, Longs, Floats]
_PLACE, _ROW, _ENTRY = range(3)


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
def add_scores(
    entries: Entries, terms: Terms, first_row: int, chosen: LongRows, room: OutLongRows, out: OutFloatRows
) -> None:
    """Add each query's BM25 for those of its `chosen` rows that these entries' texts have.

    The binary searches of all rows advance side by side, so that none waits for its own loads. `room` has
    three numbers for each.
    """
    rows = entries[0]
    offsets, starts, stops, weights = terms
    for query in range(len(chosen)):
        count = 0
        for i in range(chosen.shape[1]):
            room[_PLACE, count] = i
            room[_ROW, count] = chosen[query, i] - first_row
            count += 0 <= room[_ROW, count] < len(entries[2])
        for term in range(offsets[query], offsets[query + 1]):
            size = stops[term] - starts[term]
            if not size or not weights[term]:
                continue
            for i in range(count):
                room[_ENTRY, i] = starts[term]
            while size > 1:
                half = size // 2
                for i in range(count):
                    room[_ENTRY, i] += half * (rows[np.uint64(room[_ENTRY, i] + half)] <= room[_ROW, i])
                size -= half
            for i in range(count):
                if rows[np.uint64(room[_ENTRY, i])] == room[_ROW, i]:
                    out[query, room[_PLACE, i]] += _match(
                        entries, room[_ENTRY, i], room[_ROW, i], weights[term]
                    )

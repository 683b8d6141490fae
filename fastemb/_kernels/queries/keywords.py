"""These kernels compute BM25 on tokens that are known by their hashes."""

import numpy as np

from fastemb._kernels.arrays import (
    ByteRows,
    Bytes,
    Floats,
    IntRows,
    Ints,
    Longs,
    OutByteRows,
    OutFloatRows,
    OutInts,
    OutLongRows,
    OutLongs,
)
from fastemb._kernels.jit import helper, kernel
from fastemb._kernels.queries.best import replace_worst
from fastemb._kernels.sampling import subkey

TEXTS, LATEST = range(2)
_TAKEN = -1.0
OutEntries = tuple[OutInts, OutInts, OutInts]  # terms, their counts, and how many entries each text has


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
def count_terms(
    units: Ints, ends: Longs, terms_of_units: IntRows, first: int, tallies: OutLongRows, out: OutEntries
) -> int:
    """List each text's distinct terms with their counts, and return the number of these entries.

    The texts' `units` end at `ends`, and each has some terms, with −1 for none. Entries are numbered from
    `first` on. `tallies` has each term's number of texts, and the number of its latest entry plus 1.
    """
    terms, counts, sizes = out
    count = start = 0
    for text in range(len(ends)):
        own_first = count
        for i in range(start, ends[text]):
            for place in range(terms_of_units.shape[1]):
                term = terms_of_units[np.uint64(units[np.uint64(i)]), place]
                if term < 0:
                    break
                entry = tallies[np.uint64(term), LATEST] - 1 - first
                if entry >= own_first:
                    counts[np.uint64(entry)] += 1
                    continue
                terms[np.uint64(count)] = term
                counts[np.uint64(count)] = 1
                count += 1
                tallies[np.uint64(term), LATEST] = first + count
                tallies[np.uint64(term), TEXTS] += 1
        sizes[text] = count - own_first
        start = ends[text]
    return count


@kernel
def sort_by_term(
    entries: tuple[Ints, Ints, Ints], first_row: int, cursors: OutLongs, rows: OutInts, counts: OutByteRows
) -> None:
    """Move the `entries` of `count_terms` to their terms' cursors. `counts` has a row of bytes for each."""
    terms, own_counts, sizes = entries
    i = 0
    for text in range(len(sizes)):
        for _ in range(sizes[text]):
            term = np.uint64(terms[np.uint64(i)])
            place = np.uint64(cursors[term])
            cursors[term] += 1
            rows[place] = first_row + text
            for byte in range(counts.shape[1]):
                counts[place, byte] = own_counts[np.uint64(i)] >> 8 * byte
            i += 1


@helper
def count_at(counts: ByteRows, entry: int) -> np.float32:
    """Return a count that is stored in one byte or in four."""
    row = np.uint64(entry)
    count = np.int64(counts[row, 0])
    if counts.shape[1] > 1:
        count |= counts[row, 1] << 8 | counts[row, 2] << 16 | counts[row, 3] << 24
    return np.float32(count)


@kernel
def add_matches(
    postings: tuple[Ints, ByteRows, Ints],
    terms: tuple[Longs, Longs, Longs, Floats],
    floor: float,
    slope: float,
    first_row: int,
    scores: OutFloatRows,
) -> None:
    """Add the BM25 of one part's texts to each query's row of `scores`, from the column `first_row` on.

    `terms` has each query's offset, and each term's start and stop in the postings and its weight.
    """
    rows, counts, lengths = postings
    offsets, starts, stops, weights = terms
    for query in range(len(scores)):
        for term in range(offsets[query], offsets[query + 1]):
            weight = weights[term]
            for i in range(starts[term], stops[term]):
                row = rows[np.uint64(i)]
                count = count_at(counts, i)
                half_way = np.float32(floor) + np.float32(slope) * np.float32(lengths[np.uint64(row)])
                scores[query, np.uint64(first_row + row)] += weight * count / (count + half_way)


@kernel
def take_candidates(
    scores: OutFloatRows,
    barred: Bytes,
    best: tuple[OutLongRows, OutFloatRows],
    others: tuple[OutLongRows, OutFloatRows],
) -> None:
    """Find each query's `best` rows that match and are not `barred`, and note the scores of its `others`.

    A row of −1 is none, and each of the others becomes that if it is a repeat. This spoils `scores`.
    """
    best_rows, best_scores = best
    other_rows, other_scores = others
    for query in range(len(scores)):
        for i in range(best_rows.shape[1]):
            best_rows[query, i] = -1
            best_scores[query, i] = 0
        worst = np.float32(0)
        for row in range(scores.shape[1]):
            score = scores[query, np.uint64(row)]
            if score > worst and not (len(barred) and barred[np.uint64(row)]):
                replace_worst(best_scores, best_rows, query, score, row)
                worst = best_scores[query, 0]
        for i in range(best_rows.shape[1]):
            if best_rows[query, i] >= 0:
                scores[query, best_rows[query, i]] = _TAKEN
        for i in range(other_rows.shape[1]):
            row = other_rows[query, i]
            if row < 0 or scores[query, row] == _TAKEN:
                other_rows[query, i] = -1
                other_scores[query, i] = 0
            else:
                other_scores[query, i] = scores[query, row]
                scores[query, row] = _TAKEN

"""These kernels list the texts that have each term, which is known by its hash."""

import numpy as np

from fastemb._kernels.arrays import (
    Bytes,
    FloatRows,
    IntRows,
    Ints,
    LongRows,
    Longs,
    OutByteRows,
    OutBytes,
    OutFloats,
    OutInts,
    OutLongRows,
    OutLongs,
)
from fastemb._kernels.jit import kernel
from fastemb._kernels.sampling import subkey

TEXTS, LATEST = range(2)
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


@kernel
def merge_terms(
    of_units: tuple[LongRows, FloatRows, Bytes],
    ends: Longs,
    slots: OutInts,
    out: tuple[OutLongs, OutLongs, OutFloats, OutBytes],
) -> int:
    """List each query's distinct terms with their summed weights and their marks, and return their number.

    Each unit has keys, where 0 is none, their weights and a mark. `slots` is a hash table of −1 that has room
    for them all, and whose length is a power of two.
    """
    unit_keys, unit_weights, unit_marks = of_units
    owners, keys, weights, marks = out
    count = unit = 0
    for query in range(len(ends)):
        first = count
        while unit < ends[query]:
            for place in range(unit_keys.shape[1]):
                key = unit_keys[unit, place]
                if key == 0:
                    continue
                slot = key & (len(slots) - 1)
                while slots[slot] >= first and keys[slots[slot]] != key:
                    slot = (slot + 1) & (len(slots) - 1)
                if slots[slot] < first:
                    slots[slot] = count
                    owners[count] = query
                    keys[count] = key
                    weights[count] = marks[count] = 0
                    count += 1
                weights[slots[slot]] += unit_weights[unit, place]
                marks[slots[slot]] |= unit_marks[unit]
            unit += 1
    return count

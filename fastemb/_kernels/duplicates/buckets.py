"""These kernels find the candidates for duplicates among codes of 512 bits.

A band is a mask of some bits, and the rows whose codes agree in those share a bucket. An entry holds the hash
of a row's bits above the row's number, so sorted entries list each bucket's rows in their order.
"""

from typing import NamedTuple

import numpy as np

from fastemb._kernels.arrays import Bytes, Ints, LongRows, Longs, OutBytes, OutIntRows, OutInts, OutLongs
from fastemb._kernels.duplicates.sketching import may_reach
from fastemb._kernels.intrinsics import address, count_ones, least, prefetch
from fastemb._kernels.jit import helper, kernel
from fastemb._kernels.sampling import subkey

CODE_LONGS = 8
NO_CROWD = -1
_ROW = 0xFFFF_FFFF
_LOOKAHEAD = 24
_MOST_COMPARISONS = 20_000_000  # of codes, in one call
_FACTORS = np.array(
    [pow(0x9E37_79B9_7F4A_7C15, power + 1, 1 << 64) for power in range(CODE_LONGS)], np.uint64
)


class Sieve(NamedTuple):
    """A pair is a candidate if its codes agree in one of the `bands`, and differ in at most `most_bits`.

    If there are `outlines`, they must also allow a score of the `floor`, when each run in which the texts
    differ has the `least_weight`.
    """

    codes: LongRows
    bands: LongRows
    most_bits: int
    outlines: LongRows
    least_weight: int
    floor: float


@kernel
def write_entries(codes: LongRows, rows: Ints, band: Longs, entries: OutLongs) -> None:
    for place in range(len(rows)):
        total = np.uint64(0)
        for word in range(CODE_LONGS):
            bits = np.uint64(codes[np.uint64(rows[place]), word] & band[word])
            total += (bits ^ bits >> np.uint64(29)) * _FACTORS[word]
        entries[place] = subkey(total, 0) & ~_ROW | rows[place]  # type: ignore[arg-type]


@helper
def are_close(sieve: Sieve, first: int, second: int) -> bool:
    differing = 0
    for word in range(CODE_LONGS):
        differing += count_ones(sieve.codes[np.uint64(first), word] ^ sieve.codes[np.uint64(second), word])
    if differing > sieve.most_bits:
        return False
    return len(sieve.outlines) == 0 or may_reach(
        sieve.outlines, sieve.least_weight, first, second, sieve.floor
    )


@helper
def meet_first_in(sieve: Sieve, first: int, second: int, band: int) -> bool:
    """Tell whether this is the first band in which two rows agree, so that a pair is a candidate once."""
    for earlier in range(band + 1):
        differing = 0
        for word in range(CODE_LONGS):
            both = sieve.codes[np.uint64(first), word] ^ sieve.codes[np.uint64(second), word]
            differing |= both & sieve.bands[np.uint64(earlier), word]
        if differing == 0:
            return earlier == band
    return False


@helper
def _share_a_bucket(entries: Longs, first: int, second: int) -> bool:
    return entries[np.uint64(first)] >> 32 == entries[np.uint64(second)] >> 32


@kernel
def list_candidates(
    sieve: Sieve,
    band: int,
    entries: Longs,
    span: tuple[int, int],
    first_row: int,
    most_neighbours: int,
    enough: int,
    pairs: OutIntRows,
    is_crowded: OutBytes,
) -> tuple[int, int]:
    """Pair each row of a span of entries, from `first_row` on, with the earlier rows of its bucket.

    A row that is close to more than `most_neighbours` gets no pairs, and its entry is marked as crowded. The
    kernel stops once it has `enough` pairs. It returns the entry to go on from, and the number of pairs.
    """
    start, stop = span
    bucket = start
    while bucket > 0 and _share_a_bucket(entries, bucket - 1, start):
        bucket -= 1
    count = comparisons = 0
    for place in range(start, stop):
        if count >= enough or comparisons >= _MOST_COMPARISONS:
            return place, count
        ahead = least(place + _LOOKAHEAD, stop - 1)
        if ahead > 0 and _share_a_bucket(entries, ahead - 1, ahead):
            prefetch(address(sieve.codes) + 8 * CODE_LONGS * (entries[ahead - 1] & _ROW))
            prefetch(address(sieve.codes) + 8 * CODE_LONGS * (entries[ahead] & _ROW))
        if not _share_a_bucket(entries, bucket, place):
            bucket = place
        row = entries[place] & _ROW
        if row < first_row:
            continue
        count_before = count
        neighbours = 0
        for other in range(bucket, place):
            comparisons += 1
            earlier = entries[np.uint64(other)] & _ROW
            if not are_close(sieve, earlier, row):
                continue
            neighbours += 1
            if neighbours > most_neighbours:
                is_crowded[place] = True
                count = count_before
                break
            pairs[count, 0] = earlier
            pairs[count, 1] = row
            count += meet_first_in(sieve, earlier, row, band)
    return stop, count


@kernel
def write_links(entries: Longs, is_crowded: Bytes, links: OutInts) -> None:
    """Link each row of a bucket that has a crowd to the bucket's first row. The others stay NO_CROWD.

    The link of a crowded row is NO_CROWD − 1 − that row.
    """
    stop = 0
    while stop < len(entries):
        start = stop
        has_a_crowd = False
        while stop < len(entries) and _share_a_bucket(entries, start, stop):
            has_a_crowd |= is_crowded[stop] != 0
            stop += 1
        first = entries[start] & _ROW
        for place in range(start, stop if has_a_crowd else start):
            links[entries[place] & _ROW] = NO_CROWD - 1 - first if is_crowded[place] else first

"""This module provides counter-based random numbers, subsampling and alias tables.

A draw depends on a key and a counter alone, so results do not depend on how the work is divided.
"""

import numpy as np

from fastemb._kernels.arrays import Doubles, IntRows, Ints, Longs, OutIntRows, OutInts
from fastemb._kernels.intrinsics import empty, greatest, least
from fastemb._kernels.jit import allocating_kernel, helper, kernel

LINE_END = -1
# The columns of an alias table: a slot gives OWN with probability THRESHOLD / 2^31, else OTHER.
THRESHOLD, OWN, OTHER = range(3)
_CERTAIN = 2**31 - 1


@helper
def random_bits(key: int, counter: int) -> np.uint64:
    """Return 64 random bits for a key and a counter, by SplitMix64 (Steele, Lea and Flood, 2014)."""
    z = np.uint64(key) + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@helper
def subkey(key: int, counter: int) -> int:
    return np.int64(random_bits(key, counter))  # type: ignore[return-value]


@helper
def below(bits: np.uint64, limit: int) -> int:
    """Return a uniform integer under `limit`, made from the high half of `bits`."""
    return np.int64(((bits >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))  # type: ignore[return-value]


@helper
def _coin(bits: np.uint64) -> np.int64:
    return np.int64(bits & np.uint64(_CERTAIN))


@helper
def pick(table: IntRows, slot: int, bits: np.uint64) -> int:
    return table[np.uint64(slot), np.uint64(OWN + (_coin(bits) >= table[np.uint64(slot), THRESHOLD]))]


@helper
def draw(table: IntRows, run_starts: Ints, bits: np.uint64) -> int:
    """Draw a run of equally likely ids from the alias table, then an id within it."""
    run = np.uint64(pick(table, below(bits, len(table)), bits))
    start, stop = run_starts[run], run_starts[run + np.uint64(1)]
    return start + below(bits * np.uint64(0x9E3779B97F4A7C15), stop - start)


@helper
def is_kept(word: int, keep: Ints, key: int, position: int) -> bool:
    """Return whether the word at this position survives the subsampling.

    `keep` holds each word's probability × (2^31 − 1). Its last entry serves all later words too.
    """
    return _coin(random_bits(key, position)) <= keep[np.uint64(least(word, len(keep) - 1))]


@kernel
def subsample(ids: Ints, keep: Ints, key: int, first_position: int, kept: OutInts) -> int:
    """Copy the ids that survive, line ends included, and return how many there are."""
    count = 0
    for i in range(len(ids)):
        kept[count] = ids[i]
        count += ids[i] == LINE_END or is_kept(ids[i], keep, key, first_position + i)
    return count


@allocating_kernel
def fill_alias_tables(
    offsets: Longs, labels: Ints, weights: Doubles, power: float, table: OutIntRows
) -> None:
    """Fill an alias table for each span of `offsets`, which draws its labels by weight^power (Vose, 1991)."""
    longest = 0
    for span in range(len(offsets) - 1):
        longest = greatest(longest, offsets[span + 1] - offsets[span])
    mass = empty(longest, np.float64)
    stacks = empty(longest, np.int64)  # light slots grow from the front, heavy ones from the back
    for span in range(len(offsets) - 1):
        start, size = offsets[span], offsets[span + 1] - offsets[span]
        total = 0.0
        for i in range(size):
            mass[i] = weights[start + i] if power == 1 else weights[start + i] ** power
            total += mass[i]
        light, heavy, scale = 0, size, size / total
        for i in range(size):
            mass[i] *= scale
            table[start + i, THRESHOLD] = _CERTAIN
            table[start + i, OWN] = table[start + i, OTHER] = labels[start + i]
            if mass[i] < 1:
                stacks[light] = i
                light += 1
            else:
                heavy -= 1
                stacks[heavy] = i
        while light > 0 and heavy < size:
            light -= 1
            poor, rich = stacks[light], stacks[heavy]
            table[start + poor, THRESHOLD] = int(mass[poor] * _CERTAIN)
            table[start + poor, OTHER] = labels[start + rich]
            mass[rich] -= 1 - mass[poor]
            if mass[rich] < 1:
                heavy += 1
                stacks[light] = rich
                light += 1

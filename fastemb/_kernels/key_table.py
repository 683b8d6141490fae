"""This hash table maps well-mixed 64-bit keys to values. A key of 0 marks a free slot."""

import numpy as np

from fastemb._kernels.arrays import LongRows, Longs, OutInts, OutLongRows, OutLongs
from fastemb._kernels.jit import helper, kernel

KEY, VALUE = range(2)


@kernel
def fill(keys: Longs, values: Longs, table: OutLongRows) -> None:
    """Enter keys into a zeroed table whose length is a power of two."""
    for i in range(len(keys)):
        slot = keys[i] & (len(table) - 1)
        while table[slot, KEY] != 0 and table[slot, KEY] != keys[i]:
            slot = (slot + 1) & (len(table) - 1)
        table[slot, KEY], table[slot, VALUE] = keys[i], values[i]


@helper
def find(table: LongRows, key: np.int64) -> int:
    """Return the key's value, or −1 if the table lacks the key."""
    slot = key & (len(table) - 1)
    while table[np.uint64(slot), KEY] != 0:
        if table[np.uint64(slot), KEY] == key:
            return table[np.uint64(slot), VALUE]
        slot = (slot + 1) & (len(table) - 1)
    return -1


@kernel
def number_keys(keys: Longs, table: OutLongRows, size: int, numbers: OutInts, firsts: OutLongs) -> int:
    """Look up each key's number, and give new keys the numbers from `size` on, in a table that has room.

    `firsts` gets the place of each new key among `keys`. Returns how many are new.
    """
    new = 0
    for i in range(len(keys)):
        slot = np.uint64(keys[i] & (len(table) - 1))
        while table[slot, KEY] != keys[i] and table[slot, KEY] != 0:
            slot = np.uint64((np.int64(slot) + 1) & (len(table) - 1))
        if table[slot, KEY] == 0:
            table[slot, KEY] = keys[i]
            table[slot, VALUE] = size + new
            firsts[new] = i
            new += 1
        numbers[i] = table[slot, VALUE]
    return new

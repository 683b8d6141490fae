"""This hash table maps well-mixed 64-bit keys to values. A key of 0 marks a free slot."""

import numpy as np

from fastemb._kernels.arrays import LongRows, Longs, OutLongRows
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

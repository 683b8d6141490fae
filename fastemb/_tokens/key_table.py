"""This module makes the tables in which kernels look up 64-bit keys."""

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels

_FULLEST = 0.7


def key_table(keys: NDArray[np.int64], values: NDArray[np.integer]) -> NDArray[np.int64]:
    """Return a table from keys to values. Of two equal keys the later one counts."""
    table = np.zeros((1 << (2 * len(keys)).bit_length(), 2), np.int64)
    _kernels.key_table.fill(np.ascontiguousarray(keys), values.astype(np.int64), table)
    return table


class KeyNumbering:
    """This gives keys the numbers from 0 on, as they turn up. No key may be 0."""

    def __init__(self) -> None:
        self.size = 0
        self._keys = [np.empty(0, np.int64)]
        self._table = np.zeros((1, 2), np.int64)

    @property
    def keys(self) -> NDArray[np.int64]:
        return np.concatenate(self._keys)

    def numbers_of(self, keys: NDArray[np.int64]) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        """Return each key's number, and the places in `keys` at which the new ones first stand."""
        if self.size + len(keys) > _FULLEST * len(self._table):
            self._table = np.zeros((2 << (self.size + len(keys)).bit_length(), 2), np.int64)
            _kernels.key_table.fill(self.keys, np.arange(self.size), self._table)
        keys = np.ascontiguousarray(keys)
        numbers = np.empty(len(keys), np.int32)
        firsts = np.empty(len(keys), np.int64)
        firsts = firsts[: _kernels.key_table.number_keys(keys, self._table, self.size, numbers, firsts)]
        self._keys.append(keys[firsts])
        self.size += len(firsts)
        return numbers, firsts

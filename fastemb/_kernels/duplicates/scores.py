"""These kernels give a pair of texts its exact score, by wording or by meaning."""

from typing import NamedTuple

import numpy as np

from fastemb._kernels.arrays import FloatRows, IntRows, OutBytes, OutFloats, OutLongs
from fastemb._kernels.duplicates.negations import count_negations
from fastemb._kernels.duplicates.runs import (
    RunRoom,
    Wording,
    rarity_of,
    slot_of,
    weight_of,
    weight_of_a_difference,
    write_runs,
)
from fastemb._kernels.jit import helper, kernel, large_helper
from fastemb._kernels.queries.row_sums import dot

SLOTS_FOR_A_BYTE = 2  # of the two texts, in the table of their runs
SPARE_SLOTS = 64
BYTES_FOR_A_NEGATION = (
    20  # that only one text has; the score falls as if the two had so many more that differ
)
_IN_FIRST = 1
_IN_SECOND = 2


class Comparer(NamedTuple):
    """A comparer goes by the unit `vectors` if it has any, and else by the `wording`.

    The rest is room for one thread: a hash table of the runs of two texts, and which texts have each.
    """

    vectors: FloatRows
    wording: Wording
    floor: float
    room: RunRoom
    table: OutLongs
    owners: OutBytes


@helper
def _enter(comparer: Comparer, row: int, owner: int, slots: int) -> tuple[float, float, float]:
    """Enter a text's runs in the table.

    Returns the weight of all of them as differences, and that of those which the other text has too, both as
    differences and as shared runs.
    """
    table = comparer.table
    owners = comparer.owners
    wording = comparer.wording
    total = matched = shared = 0.0
    for place in range(write_runs(wording, row, comparer.room)):
        key = comparer.room.keys[place]
        slot = slot_of(key, slots)
        while (owners[slot] != 0) & (table[slot] != key):
            slot = slot + np.uint64(1) if slot + np.uint64(1) < slots else np.uint64(0)
        is_new = owners[slot] & owner == 0
        is_matched = is_new & (owners[slot] != 0)
        rarity = rarity_of(key, wording.rarities)
        as_a_difference = float(weight_of_a_difference(key, rarity, wording.least_rarity))
        total += as_a_difference * is_new
        matched += as_a_difference * is_matched
        shared += float(weight_of(key, rarity)) * is_matched
        table[slot] = key
        owners[slot] |= owner
    return total, matched, shared


@helper
def _negations_in(comparer: Comparer, row: int) -> int:
    offsets = comparer.wording.offsets
    return count_negations(comparer.wording.forms, offsets[row], offsets[row + 1])


@large_helper
def score_of(comparer: Comparer, first: int, second: int) -> np.float32:
    """Return the score. One that is below the floor anyway may be too high."""
    if len(comparer.vectors):
        return dot(comparer.vectors, first, comparer.vectors, second)
    offsets = comparer.wording.offsets
    size = offsets[first + 1] - offsets[first] + offsets[second + 1] - offsets[second]
    slots = SLOTS_FOR_A_BYTE * size + SPARE_SLOTS
    for slot in range(slots):
        comparer.owners[np.uint64(slot)] = 0
    first_total, _, _ = _enter(comparer, first, _IN_FIRST, slots)
    second_total, matched, shared = _enter(comparer, second, _IN_SECOND, slots)
    score = shared / np.sqrt((shared + first_total - matched) * (shared + second_total - matched))
    if np.float32(score) >= np.float32(comparer.floor) and _negations_in(comparer, first) != _negations_in(
        comparer, second
    ):
        score *= size / (size + BYTES_FOR_A_NEGATION)
    return np.float32(score)


@kernel
def write_scores(comparer: Comparer, pairs: IntRows, scores: OutFloats) -> None:
    for place in range(len(pairs)):
        scores[place] = score_of(comparer, pairs[place, 0], pairs[place, 1])

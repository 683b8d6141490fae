"""These kernels give a pair of texts its exact score, by wording or by meaning."""

from typing import NamedTuple

import numpy as np

from fastemb._kernels.arrays import Bytes, FloatRows, IntRows, OutBytes, OutFloats, OutLongs
from fastemb._kernels.duplicates.particulars import count_negations, sum_codes
from fastemb._kernels.duplicates.runs import (
    RunRoom,
    Wording,
    rarity_of,
    slot_of,
    weight_of,
    weight_of_a_difference,
    write_runs,
)
from fastemb._kernels.intrinsics import address, prefetch
from fastemb._kernels.jit import helper, kernel, large_helper
from fastemb._kernels.queries.row_sums import dot

# Some differences lower the score as if the texts had so many more bytes that differ.
_BYTES_FOR_A_NAME = 600
_BYTES_FOR_A_PHRASE = 200
_BYTES_FOR_A_PARTICULAR = 20
_SHORTEST_PHRASE = 18  # runs, which three short words have
_LONGEST_GAP = 5  # of runs within a phrase, which the other text may have elsewhere by chance
_MOST_SPARSE_BYTES = 4096
_PREFETCHED_LINES = 3
_IN_FIRST = 1
_IN_SECOND = 2
_IN_BOTH = _IN_FIRST | _IN_SECOND

Span = tuple[int, int]  # of a form


def slots_for(size: int) -> int:
    """Return the length of the table for two forms of so many bytes. A small, sparse one is quickest."""
    return 2 * size + 6 * (size if size < _MOST_SPARSE_BYTES else _MOST_SPARSE_BYTES) + 64


_slots_for = helper(slots_for)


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
def _slot_in_table(comparer: Comparer, key: int, slots: int) -> np.uint64:
    """Return the slot that has this run, or else the free one in which it belongs."""
    slot = slot_of(key, slots)
    while (comparer.owners[slot] != 0) & (comparer.table[slot] != key):
        slot = slot + np.uint64(1) if slot + np.uint64(1) < slots else np.uint64(0)
    return slot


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
    runs = np.uint64(write_runs(wording, row, comparer.room))
    rarities = comparer.room.word_ends  # which has served its purpose
    for place in range(runs):  # these lookups overlap in a loop that has no branch
        rarities[place] = rarity_of(comparer.room.keys[place], wording.rarities)
    for place in range(runs):
        key = comparer.room.keys[place]
        slot = _slot_in_table(comparer, key, slots)
        is_new = owners[slot] & owner == 0
        is_matched = is_new & (owners[slot] != 0)
        rarity = np.float32(rarities[place])
        as_a_difference = float(weight_of_a_difference(rarity, wording.least_rarity))
        total += as_a_difference * is_new
        matched += as_a_difference * is_matched
        shared += float(weight_of(key, rarity)) * is_matched
        table[slot] = key
        owners[slot] |= owner
    return total, matched, shared


@helper
def _has_a_phrase_of_its_own(comparer: Comparer, row: int, slots: int) -> bool:
    """Tell whether a text in the table has a long stretch of runs that the other lacks, but for a few."""
    first = last = -_SHORTEST_PHRASE
    for place in range(write_runs(comparer.wording, row, comparer.room)):
        if comparer.owners[_slot_in_table(comparer, comparer.room.keys[place], slots)] == _IN_BOTH:
            continue
        if place - last > _LONGEST_GAP + 1:
            first = place
        last = place
        if last - first + 1 >= _SHORTEST_PHRASE:
            return True
    return False


@helper
def _has_another_code(forms: Bytes, own: Span, other: Span, only_names: bool) -> bool:
    """Tell whether one text has another code in the place of one of the other's."""
    own_codes, own_sum = sum_codes(forms, own[0], own[1], only_names)
    other_codes, other_sum = sum_codes(forms, other[0], other[1], only_names)
    return own_codes == other_codes and own_sum != other_sum


@helper
def _further_bytes(comparer: Comparer, first: int, second: int, slots: int) -> int:
    """Return what the two texts' most telling difference counts for, beyond its runs."""
    forms = comparer.wording.forms
    offsets = comparer.wording.offsets
    own = (offsets[first], offsets[first + 1])
    other = (offsets[second], offsets[second + 1])
    if _has_another_code(forms, own, other, True):
        return _BYTES_FOR_A_NAME
    # This parts the messages above a footer that too few texts have for it to count as boilerplate.
    if _has_a_phrase_of_its_own(comparer, first, slots) and _has_a_phrase_of_its_own(comparer, second, slots):
        return _BYTES_FOR_A_PHRASE
    is_negated = count_negations(forms, own[0], own[1]) != count_negations(forms, other[0], other[1])
    return _BYTES_FOR_A_PARTICULAR if is_negated or _has_another_code(forms, own, other, False) else 0


@large_helper
def score_of(comparer: Comparer, first: int, second: int) -> np.float32:
    """Return the score. One that is below the floor anyway may be too high."""
    if len(comparer.vectors):
        return dot(comparer.vectors, first, comparer.vectors, second)
    offsets = comparer.wording.offsets
    size = offsets[first + 1] - offsets[first] + offsets[second + 1] - offsets[second]
    slots = _slots_for(size)
    for slot in range(slots):
        comparer.owners[np.uint64(slot)] = 0
    first_total, _, _ = _enter(comparer, first, _IN_FIRST, slots)
    second_total, matched, shared = _enter(comparer, second, _IN_SECOND, slots)
    score = shared / np.sqrt((shared + first_total - matched) * (shared + second_total - matched))
    if np.float32(score) < np.float32(comparer.floor):
        return np.float32(score)
    return np.float32(score * (size / (size + _further_bytes(comparer, first, second, slots))))


@kernel
def write_scores(comparer: Comparer, pairs: IntRows, scores: OutFloats) -> None:
    offsets = comparer.wording.offsets
    for place in range(len(pairs)):
        if len(offsets) and place + 2 < len(pairs):
            for side in range(2):
                prefetch(address(offsets) + 8 * pairs[place + 2, side])
                for line in range(_PREFETCHED_LINES):
                    prefetch(address(comparer.wording.forms) + offsets[pairs[place + 1, side]] + 64 * line)
        scores[place] = score_of(comparer, pairs[place, 0], pairs[place, 1])

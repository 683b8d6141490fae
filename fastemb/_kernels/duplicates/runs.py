"""These kernels cut forms into runs of characters, and count and weigh the runs.

A run has five characters, or three wide ones. Its key holds them in 60 bits, and above those how often its
weight is halved. A passage is all the runs of eight words. One that occurs often is boilerplate, whose runs
are discounted.
"""

from typing import Any, NamedTuple

import numpy as np

from fastemb._kernels.arrays import Bytes, Ints, Longs, OutInts, OutLongs
from fastemb._kernels.duplicates.forms import FIRST_WIDE, LAST_HAN
from fastemb._kernels.emitter import INT, Emitter
from fastemb._kernels.intrinsics import Address, address, emitted, greatest, least, prefetch
from fastemb._kernels.jit import helper, kernel, large_helper
from fastemb._kernels.reading.normalising import decode, eight_at
from fastemb._kernels.sampling import subkey

MARGIN = 4  # runs reach past a text's end, so that its last character is in as many as any other
PASSAGE_WORDS = 8
BOILERPLATE_COUNT = 16  # from this count on, each doubling of a passage's count halves the weight of its runs
RING_SLOTS = 64
_MOST_HALVINGS = 7
_RUN_BITS = 60
_RUN = (1 << _RUN_BITS) - 1
_NARROW_BITS = 12
_WIDE_BITS = 20
_SPACE = ord(" ")
_MULTIPLIER = 0x9E37_79B9_7F4A_7C15


class Wording(NamedTuple):
    """The form of text i is forms[offsets[i] : offsets[i + 1]]. The tables are indexed by hashes."""

    forms: Bytes
    offsets: Longs
    rarities: Bytes  # of runs
    least_rarity: int  # of a run in which two texts differ
    passage_counts: OutInts
    is_boilerplate: Bytes  # a bit for each count, in a table that fits the cache


class RunRoom(NamedTuple):
    """Each array has room for the runs of the longest text, and one more."""

    keys: OutLongs
    word_ends: OutInts  # in runs
    passages: OutLongs


@helper
def hash_of(key: int) -> int:
    """Return 32 bits that depend on all of the key."""
    return np.int64(np.uint64(key) * np.uint64(_MULTIPLIER) >> np.uint64(32))  # type: ignore[return-value]


@helper
def slot_of(key: int, slots: int) -> np.uint64:
    return np.uint64(hash_of(key) * slots >> 32)


@helper
def _term_of(key: int) -> int:
    """Return what a run adds to a passage's hash. Without the square, "12" and "21" would add up alike."""
    half = hash_of(key) >> 1
    return half * half >> 24


@large_helper
def _cut(wording: Wording, row: int, room: RunRoom) -> tuple[int, int]:
    """Write a text's runs, and the table's slot for each of its passages. Returns the numbers of both."""
    forms = wording.forms
    keys, word_ends, passages = room
    i = wording.offsets[row]
    stop = wording.offsets[row + 1]
    key = _SPACE
    runs = total = word_ends[0] = passages[0] = 0
    words = 1
    while i < stop:
        point: Any = np.int64(forms[np.uint64(i)])
        ends_a_word = point == _SPACE
        bits = _NARROW_BITS
        i += 1
        if point >= 0x80:
            point, size = decode(eight_at(forms, i - 1))
            ends_a_word = (point >= FIRST_WIDE) & (point <= LAST_HAN)
            bits = _WIDE_BITS if point >= FIRST_WIDE else _NARROW_BITS
            i += size - 1
        key = (key << bits ^ point) & _RUN
        keys[np.uint64(runs)] = key
        runs += 1
        total += _term_of(key)
        word_ends[np.uint64(words)] = runs
        passages[np.uint64(words)] = total
        words += ends_a_word
    for _ in range(MARGIN):
        key = (key << _NARROW_BITS ^ _SPACE) & _RUN
        keys[runs] = key
        runs += 1
        total += _term_of(key)
    word_ends[words] = runs
    passages[words] = total

    count = greatest(0, words + 1 - PASSAGE_WORDS)
    for first in range(count):
        passage = subkey(passages[first + PASSAGE_WORDS] - passages[first], 0)
        passages[first] = slot_of(passage, len(wording.passage_counts))
    return runs, count


@helper
def _is_boilerplate(wording: Wording, slot: int) -> bool:
    return wording.is_boilerplate[np.uint64(slot >> 3)] >> (slot & 7) & 1 != 0


@large_helper
def write_runs(wording: Wording, row: int, room: RunRoom) -> int:
    """Write the keys of a text's runs, with their discounts, and return how many there are."""
    runs, passages = _cut(wording, row, room)
    counts = wording.passage_counts
    last_stop = last_halvings = 0
    for first in range(passages - 1):
        # Two passages in a row must be common, as one may just share its slot with boilerplate.
        slot = room.passages[first]
        next_slot = room.passages[first + 1]
        if not (_is_boilerplate(wording, slot) and _is_boilerplate(wording, next_slot)):
            continue
        count = least(counts[slot], counts[next_slot])
        halvings = 1
        while count >= BOILERPLATE_COUNT << halvings and halvings < _MOST_HALVINGS:
            halvings += 1
        start = greatest(room.word_ends[first], last_stop if halvings <= last_halvings else 0)
        last_stop = room.word_ends[first + PASSAGE_WORDS + 1]
        last_halvings = halvings
        for place in range(start, last_stop):
            more = greatest(0, halvings - halvings_of(room.keys[place]))
            room.keys[place] += more << _RUN_BITS
    return runs


@helper
def halvings_of(key: int) -> int:
    return key >> _RUN_BITS & _MOST_HALVINGS


@helper
def rarity_of(key: int, rarities: Bytes) -> np.float32:
    return np.float32(rarities[slot_of(key & _RUN, len(rarities))])


@helper
def weight_of(key: int, rarity: np.float32) -> np.float32:
    """Return the square of a run's rarity, after its discount. Sums of such whole numbers are exact."""
    return rarity * rarity * np.float32(np.int32(1 << _MOST_HALVINGS - halvings_of(key)))


@helper
def weight_of_a_difference(rarity: np.float32, least_rarity: int) -> np.float32:
    """Return the weight of a run that the other text lacks. It is never below that of `weight_of`.

    Without the floor, all that counted in two notices of one order would be its number.
    """
    raised = greatest(rarity, np.float32(least_rarity))
    return raised * raised * np.float32(1 << _MOST_HALVINGS)


def least_weight(least_rarity: int) -> int:
    """Return the least that `weight_of_a_difference` can be."""
    return least_rarity**2 << _MOST_HALVINGS


@emitted
def _count_one(emit: Emitter, where: Address) -> None:
    emit.ir.atomic_rmw("add", emit.ir.inttoptr(where, INT.as_pointer()), INT(1), "monotonic")


@kernel
def count_passages(wording: Wording, rows: Ints, room: RunRoom, ring: OutLongs) -> None:
    """Add these texts' passages to `wording.passage_counts`. Several threads may do so at once."""
    counts = address(wording.passage_counts)
    seen = 0
    for row in rows:
        for first in range(_cut(wording, row, room)[1]):
            # A count waits in a ring while its cache line is fetched.
            prefetch(counts + 4 * room.passages[first])
            if seen >= RING_SLOTS:
                _count_one(counts + 4 * ring[seen % RING_SLOTS])
            ring[seen % RING_SLOTS] = room.passages[first]
            seen += 1
    for place in range(least(seen, RING_SLOTS)):
        _count_one(counts + 4 * ring[place])


@kernel
def count_runs(wording: Wording, rows: Ints, room: RunRoom, tallies: OutLongs) -> None:
    """Count in the low half of each tally the texts that have its run. The high half notes the last one."""
    for row in rows:
        for place in range(_cut(wording, row, room)[0]):
            slot = slot_of(room.keys[place], len(tallies))
            is_new = tallies[slot] >> 32 != row + 1
            tallies[slot] = (row + 1) << 32 | (tallies[slot] & 0xFFFF_FFFF) + is_new

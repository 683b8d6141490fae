"""This hash table maps tokens to ids, with open addressing.

A slot holds a word's first eight bytes and its length and id, so most lookups never read the stored
text. Every text array must have eight spare bytes at its end.
"""

import numpy as np

from fastemb._kernels.arrays import Bytes, Ints, LongRows, Longs, OutBytes, OutInts, OutLongRows, OutLongs
from fastemb._kernels.intrinsics import (
    address,
    empty,
    greatest,
    least,
    prefetch,
    read_eight_bytes,
    write_eight_bytes,
)
from fastemb._kernels.jit import allocating_kernel, helper, kernel
from fastemb._kernels.sampling import LINE_END

MISSING = -2
_HEAD, _LENGTH_AND_ID = range(2)
_LOOKAHEAD = 16
Table = tuple[LongRows, Bytes, Longs]  # the slots, and the words' bytes and offsets
OutTable = tuple[OutLongRows, OutBytes, OutLongs]


@helper
def _piece(text: Bytes, start: int, length: int) -> np.uint64:
    """Return up to eight bytes of the text from `start` on, as one number. `length` must be at least 1."""
    unwanted = np.uint64(64 - 8 * least(length, 8))
    return read_eight_bytes(address(text) + start) << unwanted


@helper
def _home(text: Bytes, start: int, length: int, slot_count: int) -> int:
    mixed = _piece(text, start, length) * np.uint64(0x9E3779B97F4A7C15)
    for done in range(8, length, 8):
        mixed = (mixed ^ mixed >> np.uint64(32)) + _piece(text, start + done, length - done)
        mixed *= np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xBF58476D1CE4E5B9)
    return np.int64(mixed >> np.uint64(32)) & (slot_count - 1)  # type: ignore[return-value]


@helper
def _write_homes(text: Bytes, offsets: Longs, slot_count: int, homes: OutInts) -> None:
    for i in range(len(homes)):
        homes[i] = _home(text, offsets[i], greatest(1, offsets[i + 1] - offsets[i]), slot_count)


@helper
def _probe(text: Bytes, start: int, length: int, slot: int, table: Table) -> tuple[int, int]:
    """Return the token's slot and id, or else the free slot where the token belongs and MISSING."""
    (slots, stored, stored_offsets), head = table, np.int64(_piece(text, start, length))
    while True:
        entry = slots[np.uint64(slot), _LENGTH_AND_ID]
        if entry == 0:
            return slot, MISSING
        if (entry >> 32 == length) & (slots[np.uint64(slot), _HEAD] == head):
            word, done = entry & 0xFFFFFFFF, 8
            while done < length and _piece(text, start + done, length - done) == _piece(
                stored, stored_offsets[word] + done, length - done
            ):
                done += 8
            if done >= length:
                return slot, word
        slot = (slot + 1) & (len(slots) - 1)


@helper
def _occupy(slots: OutLongRows, slot: int, text: Bytes, start: int, length: int, word: int) -> None:
    slots[slot, _HEAD] = np.int64(_piece(text, start, length))
    slots[slot, _LENGTH_AND_ID] = length << 32 | word  # last, as this publishes the slot to readers


@helper
def _copy(text: Bytes, start: int, length: int, target: OutBytes, to: int) -> None:
    """Copy `length` bytes, eight at a time, so that up to seven more may be written."""
    for done in range(0, length, 8):
        write_eight_bytes(address(target) + to + done, read_eight_bytes(address(text) + start + done))


@kernel
def look_up(text: Bytes, offsets: Longs, table: Table, ids: OutInts) -> tuple[int, int]:
    """Write each token's id, LINE_END or MISSING. Returns the number and the bytes of the missing.

    One thread may insert meanwhile: the worst outcome is a MISSING that `add_missing` resolves.
    """
    slots = table[0]
    _write_homes(text, offsets, len(slots), ids)
    missing = missing_bytes = 0
    for i in range(len(ids)):
        prefetch(address(slots) + 16 * ids[np.uint64(least(i + _LOOKAHEAD, len(ids) - 1))])
        length = offsets[i + 1] - offsets[i]
        ids[i] = _probe(text, offsets[i], length, ids[i], table)[1] if length else LINE_END
        if ids[i] == MISSING:
            missing += 1
            missing_bytes += length
    return missing, missing_bytes


@kernel
def count_own(ids: Ints, counts: OutLongs, places: OutLongs) -> int:
    """Count the ids that `counts` has room for. List the other tokens' places, and return their number."""
    listed = 0
    for i, word in enumerate(ids):
        if np.uint64(word) < np.uint64(len(counts)):
            counts[np.uint64(word)] += 1
        elif word != LINE_END:
            places[listed] = i
            listed += 1
    return listed


@kernel
def add_missing(
    text: Bytes, offsets: Longs, max_length: int, table: OutTable, counts: OutLongs, size: int, ids: OutInts
) -> tuple[int, int]:
    """Give ids to the MISSING tokens and count all. Returns the new size and how many were too long."""
    (slots, stored, stored_offsets), too_long = table, 0
    for i in range(len(ids)):
        if ids[i] == MISSING:
            start, length = offsets[i], offsets[i + 1] - offsets[i]
            if length > max_length:
                too_long += 1
                continue
            home = _home(text, start, length, len(slots))
            slot, ids[i] = _probe(text, start, length, home, table)
            if ids[i] == MISSING:
                _copy(text, start, length, stored, stored_offsets[size])
                stored_offsets[size + 1] = stored_offsets[size] + length
                _occupy(slots, slot, text, start, length, size)
                ids[i] = size
                size += 1
        if ids[i] >= 0:
            counts[np.uint64(ids[i])] += 1
    return size, too_long


@allocating_kernel
def fill_slots(stored: Bytes, stored_offsets: Longs, slots: OutLongRows) -> None:
    """Enter distinct words into empty slots."""
    words = len(stored_offsets) - 1
    homes = empty(words, np.int32)
    _write_homes(stored, stored_offsets, len(slots), homes)
    for word in range(words):
        prefetch(address(slots) + 16 * homes[least(word + _LOOKAHEAD, words - 1)])
        start, length = stored_offsets[word], stored_offsets[word + 1] - stored_offsets[word]
        if length:
            slot = int(homes[word])
            while slots[slot, _LENGTH_AND_ID]:
                slot = (slot + 1) & (len(slots) - 1)
            _occupy(slots, slot, stored, start, length, word)


@kernel
def write_heads(stored: Bytes, stored_offsets: Longs, ids: Longs, heads: OutLongs) -> None:
    """Write each word's first seven bytes to `heads`, as a number that sorts as the bytes do."""
    for i, word in enumerate(ids):
        length = least(7, stored_offsets[word + 1] - stored_offsets[word])
        eight, head = read_eight_bytes(address(stored) + stored_offsets[word]), np.int64(0)
        for j in range(7):
            head = head << 8 | np.int64(eight >> np.uint64(8 * j)) & 0xFF * (j < length)
        heads[i] = head


@kernel
def gather(text: Bytes, offsets: Longs, places: Longs, gap: int, picked: OutBytes) -> None:
    """Copy the tokens at `places` one after the other, with `gap` NULs, 0 or 1, after each."""
    written = 0
    for place in places:
        length = offsets[place + 1] - offsets[place]
        _copy(text, offsets[place], length, picked, written)
        picked[written + length] = 0
        written += length + gap


@kernel
def renumber(ids: OutInts, new_ids: Ints, keeps_empty_lines: bool) -> int:
    """Replace the ids with their new ones in place, drop those that have none, and return the length."""
    written, previous = 0, MISSING
    for word in ids:
        if word >= 0:
            word = new_ids[np.uint64(word)]
        kept = (word >= 0) | (word == LINE_END) & ((previous != LINE_END) | keeps_empty_lines)
        ids[np.uint64(written)] = word
        written += kept
        previous = word if kept else previous
    return written

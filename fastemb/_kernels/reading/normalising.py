"""This module puts valid UTF-8 into NFC, wherever tables of single characters and of pairs suffice."""

import numpy as np

from fastemb._kernels.arrays import Bytes, LongRows, Longs, OutBytes, OutLongRows
from fastemb._kernels.intrinsics import address, greatest, read_eight_bytes, write_eight_bytes
from fastemb._kernels.jit import helper, kernel
from fastemb._kernels.key_table import find

# A character table holds, for each code point met so far, its lower case and these flags.
CODE_POINT = (1 << 21) - 1
IN_WORD = 1 << 21
REGULAR = 1 << 22  # it is in NFC, and its lower case is one character whatever stands next to it
MARK = 1 << 23
INVISIBLE = 1 << 24
COMBINES = 1 << 25  # its combining class is not 0
COMPOSES = 1 << 26  # it is the second of some pair
KNOWN = 1 << 27
PLAIN = 1 << 28  # it is its own lower case, and neither joins words nor ends a line
UNSPACED = 1 << 29  # a letter of a script that is written without spaces
PICTURE = 1 << 30  # an emoji, or another such symbol
DIGIT = 1 << 31
SYMBOL = 1 << 32  # of mathematics or money, or a picture
CLASS_SHIFT = 33  # above that stands the combining class of the last part of its decomposition
HIGH_BITS = ~0x7F7F_7F7F_7F7F_7F7F

_NEWLINE, _RETURN, _SPACE, _LOWER_I = b"\n\r i"
_SOFT_HYPHEN, _DOT_ABOVE = 0xAD, 0x307
_MERGED_GAP = 256  # Python pays per span, so spans this close become one


def pair_key(first: int, second: int) -> int:
    """Return the hash key of two code points. The low bits, which pick the slot, depend on both."""
    return first << 42 | second << 21 | (first * 40_503 + second * 2_654_435_761 >> 5) & CODE_POINT


_pair_key = helper(pair_key)


@helper
def eight_at(data: Bytes, i: int) -> int:
    """Return the eight bytes from `i` on, with the first in the low bits, and zeros past the end."""
    if i + 8 <= len(data):
        return np.int64(read_eight_bytes(address(data) + i))  # type: ignore[return-value]
    bits = 0
    for place in range(len(data) - i):
        bits |= data[i + place] << 8 * place
    return bits


@helper
def decode(bits: int) -> tuple[int, int]:
    """Return the first code point in `bits`, and its length in bytes.

    The code has no branch, since spaces and letters mix unpredictably.
    """
    lead = bits & 0xFF
    size = (0x4322_1111_1111_1111 >> (lead >> 4 << 2)) & 7
    rest = (bits << 4 & 0x3F000) | (bits >> 10 & 0xFC0) | (bits >> 24 & 0x3F)
    return ((lead & 0xFF >> size) << 18 | rest) >> 24 - 6 * size, size


@helper
def encode(point: int, text: OutBytes, at: int) -> int:
    if point < 0x80:
        text[np.uint64(at)] = point
        return at + 1
    if point < 0x800:
        text[np.uint64(at)], text[np.uint64(at + 1)] = 0xC0 | point >> 6, 0x80 | point & 0x3F
        return at + 2
    if point < 0x10000:
        text[np.uint64(at)] = 0xE0 | point >> 12
    else:
        text[np.uint64(at)], text[np.uint64(at + 1)] = 0xF0 | point >> 18, 0x80 | point >> 12 & 0x3F
        at += 1
    text[np.uint64(at + 1)], text[np.uint64(at + 2)] = 0x80 | point >> 6 & 0x3F, 0x80 | point & 0x3F
    return at + 3


@helper
def _is_break(byte: int) -> bool:
    return (byte == _SPACE) | (byte == _NEWLINE)


@kernel
def compose(
    data: Bytes, characters: Longs, pairs: LongRows, version: int, out: OutBytes, spans: OutLongRows
) -> tuple[int, int]:
    """Copy the text in NFC, and from the second version on, without its invisible characters.

    A stretch between spaces that needs more, such as marks out of order, is left to the caller and
    listed in `spans`. Returns the length of the copy and the number of spans.
    """
    count = i = length = 0
    base = base_start = base_stop = last_class = 0  # the last character that marks may join, and its place
    while i < len(data):
        bits = eight_at(data, i)
        write_eight_bytes(address(out) + length, np.uint64(bits))
        if not bits & HIGH_BITS and i + 8 <= len(data):
            i, length, last_class = i + 8, length + 8, 0
            base, base_start, base_stop = bits >> 56, length - 1, length
            continue
        point, size = decode(bits)
        flags = characters[np.uint64(point)]
        is_in_order = (flags & COMBINES == 0) | (flags >> CLASS_SHIFT >= last_class)
        if is_in_order & (flags & (REGULAR | INVISIBLE | COMPOSES) == REGULAR):
            if not flags & COMBINES:
                base, base_start, base_stop = point, length, length + size
            i, length, last_class = i + size, length + size, flags >> CLASS_SHIFT
            continue
        if version >= 2 and flags & INVISIBLE:
            i += size
            while version >= 3 and point == _SOFT_HYPHEN and i < len(data) and data[i] == _RETURN:
                i += 1
            continue
        joined = find(pairs, _pair_key(base, point)) if flags & COMPOSES else -1  # type: ignore[arg-type]
        is_regular = flags & REGULAR != 0 and is_in_order
        if flags & COMPOSES and len(pairs) == 1:  # another thread has only just made the table
            is_regular = False
        elif joined >= 0 or point == _DOT_ABOVE:
            is_regular &= (
                base_stop == length and base != _LOWER_I and characters[greatest(joined, 0)] & REGULAR != 0
            )
        if is_regular:
            start = base_start if joined >= 0 else length
            point = joined if joined >= 0 else point
            i, length, last_class = i + size, encode(point, out, start), flags >> CLASS_SHIFT
            if joined >= 0 or not flags & COMBINES:
                base, base_start, base_stop = point, start, length
            continue
        start = length
        while start > 0 and not _is_break(out[start - 1]):
            start -= 1
        while i < len(data) and not _is_break(data[i]):
            out[length] = data[i]
            i, length = i + 1, length + 1
        if count == 0 or start - spans[count - 1, 1] > _MERGED_GAP:
            spans[count, 0] = start
            count += 1
        spans[count - 1, 1] = length
    return length, count

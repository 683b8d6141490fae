"""These kernels write the form in which texts are compared, and find the texts whose forms are equal.

A form is a text in lower case, with one space for each stretch of spaces and of a sentence's punctuation.
Symbols stay, since "A+" is not "A-".
"""

import numpy as np

from fastemb._kernels.arrays import Bytes, Longs, OutBytes, OutInts, OutLongs
from fastemb._kernels.intrinsics import address, least, prefetch
from fastemb._kernels.jit import helper, kernel
from fastemb._kernels.reading.normalising import (
    CODE_POINT,
    DIGIT,
    IN_WORD,
    SYMBOL,
    UNSPACED,
    decode,
    eight_at,
    encode,
)
from fastemb._kernels.sampling import subkey

FIRST_WIDE = 0x3000  # from here on, a character is a syllable, a word or a picture
LAST_HAN = 0x9FFF  # up to here, each wide character counts as a word
BLANK = -1
_NEWLINE, _SPACE, _HYPHEN, _EXCLAMATION, _EQUALS, _POINT, _COMMA, _COLON = b"\n -!=.,:"
_FIRST_DASH, _EN_DASH, _MINUS = 0x2010, 0x2013, 0x2212
_GAP = 0
_DOUBTFUL = 255
_LOOKAHEAD = 16

_ASCII_FORMS = np.full(256, _DOUBTFUL, np.uint8)
_ASCII_FORMS[:128] = [*bytes(range(128)).lower()]
_ASCII_FORMS[[*range(_SPACE + 1), 127, *b";?'\"`_"]] = _GAP
_ASCII_FORMS[[*b"\n-!.,:"]] = _DOUBTFUL


@helper
def _flags_at(data: Bytes, i: int, characters: Longs) -> int:
    return characters[np.uint64(decode(eight_at(data, i))[0])]


@helper
def _has_meaning(point: int, flags: int, following: int, is_after_a_gap: bool) -> bool:
    """Tell whether a character stays in the form. `following` has the flags of the next one."""
    if point == _HYPHEN:  # which is a sign, unless it joins two words or stands alone
        return following & DIGIT != 0 or is_after_a_gap == (following & IN_WORD != 0)
    if point == _EXCLAMATION:
        return following & CODE_POINT == _EQUALS
    if (point == _POINT) | (point == _COMMA) | (point == _COLON):
        return following & DIGIT != 0
    return flags & (IN_WORD | SYMBOL) != 0


@helper
def _copy_marks(data: Bytes, start: int, stop: int, forms: OutBytes, length: int) -> int:
    for i in range(start, stop):
        forms[length] = data[i]
        length += data[i] > _SPACE
    return length


@helper
def _hash_of(forms: Bytes, start: int, stop: int) -> int:
    state = stop - start
    for i in range(start, stop, 8):
        unused_bits = 8 * (8 - least(8, stop - i))
        state = subkey(state, eight_at(forms, i) << unused_bits)
    return state


@kernel
def write_forms(data: Bytes, characters: Longs, forms: OutBytes, ends: OutLongs, hashes: OutLongs) -> None:
    """Write the forms of whole lines back to back, and the end and the hash of each.

    A line of nothing but punctuation keeps that as its form.
    """
    row = line_start = form_start = length = i = 0
    wide_end = -2  # of the last character of Chinese or Japanese, beside which a gap means nothing
    is_after_a_gap = True
    while i < len(data):
        form = _ASCII_FORMS[data[np.uint64(i)]]
        if form != _DOUBTFUL:
            # No branch on the ends of words: they are unpredictable.
            forms[np.uint64(length)] = _SPACE if form == _GAP else form
            length += (form != _GAP) | ((not is_after_a_gap) & (length != wide_end))
            is_after_a_gap = form == _GAP
            i += 1
            continue
        point, size = decode(eight_at(data, i))
        if _FIRST_DASH <= point <= _EN_DASH or point == _MINUS:
            point = _HYPHEN
        flags = characters[np.uint64(point)]
        i += size
        ends_in_a_space = is_after_a_gap and length > form_start and length != wide_end
        if point == _NEWLINE:
            length -= ends_in_a_space
            if length == form_start:
                length = _copy_marks(data, line_start, i, forms, length)
            ends[row] = length
            hashes[row] = _hash_of(forms, form_start, length)
            row += 1
            line_start = i
            form_start = length
            wide_end = -2
            is_after_a_gap = True
        elif _has_meaning(point, flags, _flags_at(data, i, characters), is_after_a_gap):
            is_wide = flags & UNSPACED != 0 and point >= FIRST_WIDE
            length = encode(flags & CODE_POINT, forms, length - (is_wide and ends_in_a_space))
            wide_end = length if is_wide else wide_end
            is_after_a_gap = False
        else:
            forms[np.uint64(length)] = _SPACE
            length += not is_after_a_gap and length != wide_end
            is_after_a_gap = True


@helper
def _are_equal(forms: Bytes, offsets: Longs, first: int, second: int) -> bool:
    length = offsets[first + 1] - offsets[first]
    if length != offsets[second + 1] - offsets[second]:
        return False
    differences = 0
    for i in range(length):
        differences |= forms[np.uint64(offsets[first] + i)] ^ forms[np.uint64(offsets[second] + i)]
    return differences == 0


@kernel
def find_first_equal(
    forms: Bytes, offsets: Longs, hashes: Longs, start: int, stop: int, table: OutInts, firsts: OutInts
) -> None:
    """Write for each row of a span the first row that has its form, or BLANK if it has none.

    `table` starts as −1, has a power of two as its length, and holds the rows of all earlier spans.
    """
    last_slot = len(table) - 1
    for row in range(start, stop):
        prefetch(address(table) + 4 * (hashes[least(row + _LOOKAHEAD, stop - 1)] & last_slot))
        if offsets[row] == offsets[row + 1]:
            firsts[row] = BLANK
            continue
        slot = hashes[row] & last_slot
        while table[slot] >= 0:
            if hashes[table[slot]] == hashes[row] and _are_equal(forms, offsets, table[slot], row):
                break
            slot = (slot + 1) & last_slot
        if table[slot] < 0:
            table[slot] = row
        firsts[row] = table[slot]

"""These kernels split valid UTF-8 into tokens.

The tokens go into `text` back to back, and token i spans offsets[i] to offsets[i + 1]. An empty
token marks a line's end.
"""

import numpy as np

from fastemb._kernels.arrays import Bytes, Longs, OutBytes, OutLongs
from fastemb._kernels.intrinsics import address, write_eight_bytes
from fastemb._kernels.jit import helper, kernel
from fastemb._kernels.reading.normalising import (
    CLASS_SHIFT,
    CODE_POINT,
    COMBINES,
    HIGH_BITS,
    IN_WORD,
    MARK,
    PLAIN,
    decode,
    eight_at,
    encode,
)

# The classes of bytes for `split_plain`.
TOKEN_BYTE, SEPARATOR, LINE_BREAK = range(3)

_NEWLINE, _UNDERSCORE, _MINUS, _ZERO = b"\n_-0"
VIRAMA_CLASS = 9
_NON_JOINER, _JOINER = 0x200C, 0x200D
_POWERS_OF_TEN = np.array([10**n for n in range(19)], np.uint64)


@helper
def _is_glue(point: int, version: int) -> bool:
    return (point == _UNDERSCORE) | (version >= 2) & ((point == _NON_JOINER) | (point == _JOINER))


@helper
def _character(data: Bytes, i: int, characters: Longs) -> tuple[int, int, int]:
    """Return the code point, length and flags of the character at `i`, which is NUL past the end."""
    point, size = decode(eight_at(data, i))
    return point, size, characters[np.uint64(point)]


@helper
def _follows_virama(data: Bytes, i: int, characters: Longs) -> bool:
    """Return whether a virama of three bytes, as those of the Indic scripts are, ends just before `i`."""
    if i < 3 or data[i - 3] >> 4 != 0xE:
        return False
    flags = _character(data, i - 3, characters)[2]
    return flags & COMBINES != 0 and flags >> CLASS_SHIFT == VIRAMA_CLASS


@kernel
def split_words(
    data: Bytes,
    ascii_forms: Bytes,
    characters: Longs,
    lower: bool,
    version: int,
    text: OutBytes,
    offsets: OutLongs,
) -> int:
    """Take runs of letters, marks and digits joined by underscores. Returns the number of tokens.

    `ascii_forms` gives the byte to write for each ASCII letter and digit, 0 for a plain separator,
    and 255 for a byte that needs a closer look. From the second version on, joiners work as underscores
    do, and no word starts with a mark. From the third, a word may end in a virama and a joiner.
    """
    offsets[0] = count = length = i = 0
    in_word, never_first = False, MARK * (version >= 2)
    while i < len(data):
        form = ascii_forms[data[np.uint64(i)]]
        if form != 255:
            # No branch on word boundaries: they are unpredictable.
            offsets[np.uint64(count + 1)] = length
            text[np.uint64(length)] = form
            count += in_word & (form == 0)
            in_word = form != 0
            length += in_word
            i += 1
            continue
        point, size, flags = _character(data, i, characters)
        if flags & PLAIN:  # the same steps for any script, until ASCII alone lies ahead
            while flags & PLAIN and eight_at(data, i) & HIGH_BITS:
                offsets[np.uint64(count + 1)] = length
                write_eight_bytes(address(text) + length, np.uint64(eight_at(data, i)))
                joins = (flags & IN_WORD != 0) & (in_word | (flags & never_first == 0))
                count += in_word & (not joins)
                in_word, length, i = joins, length + size * joins, i + size
                point, size, flags = _character(data, i, characters)
            continue
        joins = flags & IN_WORD != 0 and (in_word or flags & never_first == 0)
        if joins:
            length = encode(flags & CODE_POINT if lower else point, text, length)
            in_word, i = True, i + size
            continue
        if _is_glue(point, version):
            ends_a_letter = (
                version >= 3 and in_word and point == _JOINER and _follows_virama(data, i, characters)
            )
            following, more, flags = _character(data, i + size, characters)
            while _is_glue(following, version):
                size += more
                following, more, flags = _character(data, i + size, characters)
            joins = in_word and flags & IN_WORD != 0
            for j in range(size if joins else 3 * ends_a_letter):
                text[length] = data[i + j]
                length += 1
        for _ in range((in_word and not joins) + (point == _NEWLINE)):
            count += 1
            offsets[count] = length
        in_word = joins
        i += size
    offsets[count + 1] = length
    return count + in_word


@kernel
def split_plain(data: Bytes, classes: Bytes, text: OutBytes, offsets: OutLongs) -> int:
    """Split at the bytes that `classes` names, changing nothing. Returns the number of tokens."""
    offsets[0] = count = length = 0
    in_word = False
    for byte in data:
        kind = classes[byte]
        offsets[np.uint64(count + 1)] = length
        text[np.uint64(length)] = byte
        count += in_word & (kind != TOKEN_BYTE)
        in_word = kind == TOKEN_BYTE
        length += in_word
        if kind == LINE_BREAK:
            count += 1
            offsets[count] = length
    offsets[count + 1] = length
    return count + in_word


@kernel
def spell_integers(values: Longs, ends: Longs, token_break: int, line_break: int, text: OutBytes) -> int:
    """Write the values as decimal tokens, with a line break after the first ends[i]. Returns the length."""
    length = line = 0
    for i in range(len(values) + 1):
        while line < len(ends) and ends[line] == i:
            text[np.uint64(length)] = line_break
            length, line = length + 1, line + 1
        if i == len(values):
            break
        text[np.uint64(length)] = _MINUS
        length += values[i] < 0
        rest, digits = np.uint64(-values[i] if values[i] < 0 else values[i]), 1
        while digits < len(_POWERS_OF_TEN) and rest >= _POWERS_OF_TEN[digits]:
            digits += 1
        for place in range(length + digits - 1, length - 1, -1):
            text[np.uint64(place)] = np.uint64(_ZERO) + rest % np.uint64(10)
            rest //= np.uint64(10)
        text[np.uint64(length + digits)] = token_break
        length += digits + 1
    return length

"""These kernels find what a text can be searched by: its words, their parts, compounds and signs.

Such a unit is a row of its key, its start and stop in the text, and its kind. Saved indexes hold the keys, so
the rules here must never change.
"""

import numpy as np

from fastemb._kernels.arrays import Bytes, LongRows, Longs, OutBytes, OutInts, OutLongRows, OutLongs
from fastemb._kernels.intrinsics import greatest, least
from fastemb._kernels.jit import helper, kernel, large_helper
from fastemb._kernels.reading.normalising import (
    CODE_POINT,
    DIGIT,
    IN_WORD,
    MARK,
    PICTURE,
    UNSPACED,
    decode,
    eight_at,
)
from fastemb._kernels.sampling import subkey

KEY, START, STOP, KIND = range(4)
# A sign is an emoji, or one or two characters of a script without spaces. It has one spelling only.
WORD, PART, COMPOUND, SIGN = range(4)
# The only text that has a DECISIVE unit comes first, and LONG_CODE wins over a year or an amount. So does the
# only text that has all the units which are marked TOGETHER.
DECISIVE, LONG_CODE, TOGETHER = 1, 2, 4
MOST_PARTS = 8  # of a word; one with more is a hash, whose parts mean nothing
MOST_NUMBERS = 2  # among its parts, likewise

_NEWLINE, _SPACE, _PLUS, _HASH, _COMMA, _POINT, _HYPHEN, _COLON, _SLASH = b"\n +#,.-:/"
_FIRST_FLAG_LETTER, _LAST_FLAG_LETTER = 0x1F1E6, 0x1F1FF
_FIRST_HASH = 0x243F_6A88_85A3_08D3
_MULTIPLIER = 0x5851_F42D_4C95_7F2D
_FINAL_SIGMA = ord("ς")
_FIRST_SKIN_TONE, _LAST_SKIN_TONE = 0x1F3FB, 0x1F3FF
_SHORTEST_CODE = 4
_SHORTEST_LONG_CODE = 6
_LONGEST_RUN = 16  # characters of a query without spaces that may be one word
_FEWEST_DIGITS = 2  # of a code
_LONGEST_GLUE = 3  # as in ://

# The marks that join words into compounds have levels, so that 10.0.2.1 is a unit of ip-10.0.2.1:80 too.
GLUE = (".,'\u2019\u200c\u200d", "-_&+\u2010\u2011", "/:@=\\")
_NO_GLUE = len(GLUE)
_LEVELS = np.full(0x2020, _NO_GLUE, np.uint8)
for _level, _marks in enumerate(GLUE):
    _LEVELS[[*map(ord, _marks)]] = _level


@helper
def _character(data: Bytes, i: int, characters: Longs) -> tuple[int, int, int]:
    """Return the code point, length and flags of the character at `i`, which is NUL past the end."""
    if i < len(data) and data[np.uint64(i)] < 0x80:
        return np.int64(data[np.uint64(i)]), 1, characters[data[np.uint64(i)]]  # type: ignore[return-value]
    point, size = decode(eight_at(data, i))
    return point, size, characters[np.uint64(point)]


@helper
def _is_spaced_letter(flags: int) -> bool:
    return flags & (IN_WORD | UNSPACED) == IN_WORD


@helper
def _mixed_in(state: int, flags: int) -> int:
    """Add a character's lower case to a hash."""
    lower = flags & CODE_POINT
    lower += lower == _FINAL_SIGMA  # a capital sigma stands for both small ones
    # The product must be unsigned, as the compiler may assume that a signed one never overflows.
    mixed = np.uint64(state ^ lower) * np.uint64(_MULTIPLIER)
    return np.int64(mixed ^ mixed >> np.uint64(32))  # type: ignore[return-value]


@helper
def _key_from(state: int, is_exact: bool) -> int:
    """Finish a hash. A key is never 0, and that of an exact spelling differs from that of the same stem."""
    return subkey(state, is_exact) | 1 << 62


@helper
def _write(units: OutLongRows, count: int, key: int, start: int, stop: int, kind: int) -> int:
    row = np.uint64(count)
    units[row, KEY] = key
    units[row, START] = start
    units[row, STOP] = stop
    units[row, KIND] = kind
    return count + 1


@large_helper
def _add(
    data: Bytes, characters: Longs, units: OutLongRows, count: int, start: int, stop: int, kind: int
) -> int:
    """Add the unit with these bounds, and return the new number of units."""
    state = _FIRST_HASH
    i = start
    while i < stop:
        point, size, flags = _character(data, i, characters)
        if point != _SPACE:  # which may stand within a pair of characters
            state = _mixed_in(state, flags)
        i += size
    return _write(units, count, _key_from(state, True), start, stop, kind)


@helper
def _is_capital(point: int, flags: int) -> bool:
    return point != flags & CODE_POINT


@helper
def _is_small_letter(data: Bytes, i: int, stop: int, characters: Longs) -> bool:
    point, _, flags = _character(data, i, characters)
    return i < stop and flags & DIGIT == 0 and not _is_capital(point, flags)


@large_helper
def _add_parts(data: Bytes, characters: Longs, units: OutLongRows, count: int, start: int, stop: int) -> int:
    """Add the parts of a word such as getUserName, HTTPServer or TG6700, if it has few."""
    first = count
    part = start
    point, size, flags = _character(data, start, characters)
    was_digit = flags & DIGIT != 0
    was_capital = _is_capital(point, flags)
    numbers = np.int64(was_digit)
    i = start + size
    while i < stop:
        point, size, flags = _character(data, i, characters)
        is_digit = flags & DIGIT != 0
        is_capital = _is_capital(point, flags)
        is_boundary = is_digit != was_digit or (is_capital and not was_capital)
        if is_capital and was_capital and _is_small_letter(data, i + size, stop, characters):
            following = i + size + _character(data, i + size, characters)[1]
            is_boundary = _is_small_letter(data, following, stop, characters)  # a plural such as URLs has one
        if is_boundary and flags & MARK == 0:
            numbers += is_digit
            if count - first + 2 > MOST_PARTS or numbers > MOST_NUMBERS:
                return first
            count = _add(data, characters, units, count, part, i, PART)
            part = i
        if flags & MARK == 0:
            was_digit = is_digit
            was_capital = is_capital
        i += size
    return count if part == start else _add(data, characters, units, count, part, stop, PART)


@helper
def _add_word(data: Bytes, characters: Longs, units: OutLongRows, count: int, start: int) -> tuple[int, int]:
    """Add the word that starts here, with its parts. Returns the new number of units, and the word's end."""
    state = _FIRST_HASH
    first_flags = _character(data, start, characters)[2]
    may_have_parts = False
    i = start
    while True:
        point, size, flags = _character(data, i, characters)
        if not _is_spaced_letter(flags):
            break
        state = _mixed_in(state, flags)
        may_have_parts |= ((flags ^ first_flags) & DIGIT != 0) | (_is_capital(point, flags) & (i > start))
        i += size
    count = _write(units, count, _key_from(state, True), start, i, WORD)
    return _add_parts(data, characters, units, count, start, i) if may_have_parts else count, i


@helper
def _is_ascii_digit(data: Bytes, i: int) -> bool:
    return 0 <= i < len(data) and 0x30 <= data[i] <= 0x39


@helper
def _end_of_suffix(data: Bytes, start: int, characters: Longs) -> int:
    """Return the end of the signs that make C++ or C# of a word, or `start` if it has none."""
    stop = start
    while stop < len(data) and stop < start + 2 and (data[stop] == _PLUS or data[stop] == _HASH):
        stop += 1
    flags = _character(data, stop, characters)[2]
    joins_a_word = _is_spaced_letter(flags) and (stop == start + 1 or flags & DIGIT == 0)
    return start if joins_a_word else stop


@helper
def _glue_at(data: Bytes, start: int, characters: Longs) -> tuple[int, int]:
    """Return the level of the marks that join a further word here, and the start of that word."""
    level = 0
    i = start
    for marks in range(_LONGEST_GLUE + 1):
        point, size, flags = _character(data, i, characters)
        if marks and flags & (IN_WORD | UNSPACED | MARK) == IN_WORD:
            return level, i
        if point >= len(_LEVELS) or _LEVELS[point] == _NO_GLUE:
            break
        if marks and (point == _POINT) | (point == _HYPHEN):  # an ellipsis or a dash
            break
        if point == _COMMA and not (_is_ascii_digit(data, i - 1) and _is_ascii_digit(data, i + 1)):
            break
        level = level if level > _LEVELS[point] else np.int64(_LEVELS[point])  # type: ignore[assignment]
        i += size
    return _NO_GLUE, start


@large_helper
def _add_number_within(
    data: Bytes, characters: Longs, units: OutLongRows, count: int, start: int, stop: int
) -> int:
    """Add the 1.5 of 1.5mg, or the 1.2.3 of v1.2.3."""
    first = start
    while first < stop and not _is_ascii_digit(data, first):
        first += 1
    last = first
    has_glue = False
    while _is_ascii_digit(data, last) and last < stop:
        last += 1
        if last < stop and (data[last] == _POINT or data[last] == _COMMA) and _is_ascii_digit(data, last + 1):
            has_glue = True
            last += 1
    if has_glue and (first > start or last < stop):
        return _add(data, characters, units, count, first, last, COMPOUND)
    return count


@helper
def _add_words(
    data: Bytes, characters: Longs, units: OutLongRows, count: int, start: int
) -> tuple[int, int, int]:
    """Add the words that are glued together from here on, and their compounds at each level.

    Returns the new number of units, the end of the last word, and the number of words.
    """
    tight_start = middle_start = word = start
    has_loose_glue = False
    words = 0
    while True:
        count, stop = _add_word(data, characters, units, count, word)
        words += 1
        is_space = stop == len(data) or data[np.uint64(stop)] == _SPACE
        if is_space and words == 1:  # as nearly always
            return count, stop, words
        end_of_suffix = _end_of_suffix(data, stop, characters)
        if end_of_suffix > stop:
            count = _add(data, characters, units, count, word, end_of_suffix, COMPOUND)
        level, following = (_NO_GLUE, stop) if end_of_suffix > stop else _glue_at(data, stop, characters)
        if level >= 1:
            if tight_start < word:
                count = _add(data, characters, units, count, tight_start, stop, COMPOUND)
                count = _add_number_within(data, characters, units, count, tight_start, stop)
            if level >= 2 and middle_start < tight_start:
                count = _add(data, characters, units, count, middle_start, stop, COMPOUND)
            tight_start = following
        if level == _NO_GLUE:
            if has_loose_glue:
                count = _add(data, characters, units, count, start, stop, COMPOUND)
            return count, end_of_suffix, words
        if level == 2:
            middle_start = following
            has_loose_glue = True
        word = following


@helper
def _is_flag_letter(point: int) -> bool:
    return _FIRST_FLAG_LETTER <= point <= _LAST_FLAG_LETTER


@kernel
def find_units(data: Bytes, characters: Longs, units: OutLongRows, ends: OutLongs, lengths: OutInts) -> int:
    """List the units of whole lines, and return their number. There are at most two for each byte.

    `ends` gets the end of each line's units, and `lengths` the number of its words and single signs.
    """
    count = line = length = i = 0
    while i < len(data):
        point, size, flags = _character(data, i, characters)
        if flags & (IN_WORD | UNSPACED | MARK) == IN_WORD:
            count, i, words = _add_words(data, characters, units, count, i)
            length += words
            continue
        stop = i + size
        if point == _NEWLINE:
            ends[line] = count
            lengths[line] = length
            line += 1
            length = 0
        elif flags & (UNSPACED | PICTURE):
            # A text that its owner has segmented has the same pairs as the raw one.
            second = stop + (flags & UNSPACED != 0 and data[stop] == _SPACE)
            next_point, next_size, next_flags = _character(data, second, characters)
            if _is_flag_letter(point) and _is_flag_letter(next_point):
                stop += next_size
            count = _add(data, characters, units, count, i, stop, SIGN)
            length += 1
            if flags & next_flags & UNSPACED or _FIRST_SKIN_TONE <= next_point <= _LAST_SKIN_TONE:
                count = _add(data, characters, units, count, i, second + next_size, SIGN)
        i = stop
    return count


@kernel
def hash_loosely(data: Bytes, characters: Longs, spans: LongRows, keys: OutLongs) -> None:
    """Give each span a key that ignores its case and its glue, so that KX-TG6700 is kxtg6700.

    The marks within a number stay, as 1.5 is not 15, and so do those at the end of C++.
    """
    for row in range(len(spans)):
        state = _FIRST_HASH
        i = spans[row, 0]
        stop = spans[row, 1]
        while i < stop:
            point, size, flags = _character(data, i, characters)
            is_in_number = _is_ascii_digit(data, i - 1) and _is_ascii_digit(data, i + 1)
            parts_number = (point == _POINT) | (point == _COMMA) | (point == _COLON) | (point == _SLASH)
            is_suffix = data[stop - 1] == _PLUS or data[stop - 1] == _HASH
            if flags & IN_WORD or (is_in_number and parts_number) or is_suffix:
                state = _mixed_in(state, flags)
            i += size
        keys[row] = _key_from(state, False)


@kernel
def copy_all_but_codes(data: Bytes, spans: LongRows, chosen: OutLongs, lines: OutBytes) -> tuple[int, int]:
    """Copy each span as a line, unless it is ASCII with a digit, which needs neither folding nor a stem.

    `chosen` gets the rows of the copied spans. Returns their number, and the length of the lines.
    """
    count = length = 0
    for row in range(len(spans)):
        has_digit = False
        is_ascii = True
        for i in range(spans[row, 0], spans[row, 1]):
            has_digit |= _is_ascii_digit(data, i)
            is_ascii &= data[i] < 0x80
        if has_digit and is_ascii:
            continue
        for i in range(spans[row, 0], spans[row, 1]):
            lines[length] = data[i]
            length += 1
        lines[length] = _NEWLINE
        length += 1
        chosen[count] = row
        count += 1
    return count, length


@helper
def _marks_of_a_code(data: Bytes, characters: Longs, start: int, stop: int) -> int:
    length = digits = 0
    i = start
    while i < stop:
        _, size, flags = _character(data, i, characters)
        length += 1
        digits += flags & DIGIT != 0
        i += size
    if length < _SHORTEST_CODE or digits < _FEWEST_DIGITS:
        return 0
    return DECISIVE | LONG_CODE if length >= _SHORTEST_LONG_CODE else DECISIVE


@kernel
def mark_decisive(data: Bytes, characters: Longs, units: LongRows, ends: Longs, marks: OutBytes) -> None:
    """Mark the units of queries that are a code, or are all of their query, alone or together."""
    first = 0
    for last in ends:
        start = len(data)
        stop = signs = overlaps = 0
        for unit in range(first, last):
            start = least(start, units[unit, START])
            overlaps += units[unit, START] < stop
            stop = greatest(stop, units[unit, STOP])
            signs += units[unit, KIND] == SIGN
        # Each character of a run overlaps the pair before it, and each pair its first character.
        is_one_run = 3 < signs == last - first == overlaps + 1 and signs < 2 * _LONGEST_RUN
        for unit in range(first, last):
            marks[unit] = TOGETHER * is_one_run
            if units[unit, KIND] != PART:
                marks[unit] |= _marks_of_a_code(data, characters, units[unit, START], units[unit, STOP])
            if units[unit, START] == start and units[unit, STOP] == stop:
                marks[unit] |= DECISIVE
        first = last

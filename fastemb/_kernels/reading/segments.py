"""These kernels take the runs of scripts without spaces out of some tokens, and cut them where ICU says."""

import numpy as np

from fastemb._kernels.arrays import Bytes, LongRows, Longs, OutBytes, OutLongRows, OutLongs
from fastemb._kernels.intrinsics import address, read_eight_bytes
from fastemb._kernels.jit import helper, kernel
from fastemb._kernels.reading.normalising import HIGH_BITS, MARK, UNSPACED, decode, eight_at

RUN_END, WORD_END = b"\n\t"
LONGEST_RUN = 1 << 14  # bytes; a longer one goes to ICU in parts, which keeps the time linear
_STRETCH = 64
_UNDERSCORE = ord("_")
_NON_JOINER, _JOINER = 0x200C, 0x200D


@helper
def _end_of_run(text: Bytes, start: int, token_end: int, characters: Longs) -> int:
    i = start
    while i < token_end:
        point, size = decode(eight_at(text, i))
        flags = characters[np.uint64(point)]
        clings = (flags & MARK != 0) | (point == _NON_JOINER) | (point == _JOINER)
        if not clings and (flags & UNSPACED == 0 or i - start >= LONGEST_RUN):
            break
        i += size
    return i


@helper
def _has_a_long_character(text: Bytes, start: int) -> bool:
    """Tell whether a character of three bytes or more starts within a stretch."""
    leads = np.uint64(0)
    for i in range(_STRETCH // 8):
        bits = read_eight_bytes(address(text) + start + 8 * i)
        leads |= bits & bits << np.uint64(1) & bits << np.uint64(2)
    return bool(leads & np.uint64(0x8080_8080_8080_8080))


@kernel
def gather_runs(
    text: Bytes, offsets: Longs, characters: Longs, runs: OutBytes, spans: OutLongRows
) -> tuple[int, int]:
    """Copy each run to `runs`, followed by RUN_END, and its start and stop in the text to `spans`.

    Returns the number of runs and the length of their copy.
    """
    end = offsets[len(offsets) - 1]
    count = length = token = i = 0
    while i < end:
        if i + _STRETCH <= end and not _has_a_long_character(text, i):
            i += _STRETCH
            continue
        bits = eight_at(text, i)
        if not bits & bits << 1 & bits << 2 & HIGH_BITS:  # no character of three bytes starts here
            i += 8
            continue
        if bits & 0xE0 != 0xE0 or characters[np.uint64(decode(bits)[0])] & UNSPACED == 0:
            i += 1
            continue
        while offsets[token + 1] <= i:
            token += 1
        stop = _end_of_run(text, i, offsets[token + 1], characters)
        spans[count, 0] = i
        spans[count, 1] = stop
        count += 1
        while i < stop:
            runs[length] = text[i]
            length += 1
            i += 1
        runs[length] = RUN_END
        length += 1
    return count, length


@helper
def _add_cut(cut: int, offsets: Longs, token: int, out: OutLongs, count: int) -> tuple[int, int]:
    """Copy the offsets up to the cut, and add the cut if it lies inside a token. Returns the new places."""
    while token < len(offsets) and offsets[token] <= cut:
        out[count] = offsets[token]
        count += 1
        token += 1
    if cut > out[count - 1]:
        out[count] = cut
        count += 1
    return token, count


@kernel
def cut_runs(text: Bytes, offsets: Longs, spans: LongRows, marked: Bytes, out: OutLongs) -> int:
    """Write the offsets with a cut around each run, and at each WORD_END that `marked` adds to the runs.

    An underscore still joins, as in a phrase. Returns the number of offsets.
    """
    end = offsets[len(offsets) - 1]
    token = count = i = 0
    for run in range(len(spans)):
        start = spans[run, 0]
        stop = spans[run, 1]
        if start == 0 or text[start - 1] != _UNDERSCORE:
            token, count = _add_cut(start, offsets, token, out, count)
        place = start
        while marked[i] != RUN_END:
            if marked[i] != WORD_END:
                place += 1
            elif start < place < stop:
                token, count = _add_cut(place, offsets, token, out, count)
            i += 1
        i += 1
        if stop == end or text[stop] != _UNDERSCORE:
            token, count = _add_cut(stop, offsets, token, out, count)
    return _add_cut(end, offsets, token, out, count)[1]

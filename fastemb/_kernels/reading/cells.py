"""These kernels help Arrow's parser: they find a table's quoted cells, and write a column as lines."""

import numpy as np

from fastemb._kernels.arrays import Bytes, Longs, OutBytes, OutLongRows
from fastemb._kernels.jit import helper, kernel

_LF, _VERTICAL_TAB, _CR, _SPACE = b"\n\v\r "
_SOFT_HYPHEN = (0xC2, 0xAD)


@kernel
def pair_quotes(data: Bytes, quotes: Longs, delimiter: int, spans: OutLongRows) -> int:
    """Write each quoted cell's start, its opening quote and its closing one. Returns their number.

    `quotes` has the place of every quote. Only spaces may stand before one that opens a cell, and within the
    cell two stand for one. A cell that never closes ends at len(data).
    """
    count = 0
    i = 0
    while i < len(quotes):
        opening = quotes[i]
        i += 1
        start = opening
        while start > 0 and data[start - 1] == _SPACE:
            start -= 1
        if start > 0 and data[start - 1] != delimiter and data[start - 1] != _LF:
            continue
        while i + 1 < len(quotes) and quotes[i + 1] == quotes[i] + 1:
            i += 2
        spans[count, 0] = start
        spans[count, 1] = opening
        spans[count, 2] = quotes[i] if i < len(quotes) else len(data)
        count += 1
        i += 1
    return count


@helper
def _divides_a_word(text: Bytes, line_end: int) -> bool:
    end = line_end - (line_end > 0 and text[line_end - 1] == _CR)
    return end >= 2 and text[end - 2] == _SOFT_HYPHEN[0] and text[end - 1] == _SOFT_HYPHEN[1]


@kernel
def join_as_lines(data: Bytes, offsets: Longs, out: OutBytes) -> None:
    """Write each text followed by a line feed.

    A line feed within a text becomes a VT, or a CR after a soft hyphen.
    """
    for row in range(len(offsets) - 1):
        text = data[offsets[row] : offsets[row + 1]]
        line = out[offsets[row] - offsets[0] + row :]
        line_ends = np.uint8(0)
        for i in range(len(text)):  # no branch, so that it vectorises
            line[i] = text[i]
            line_ends |= np.uint8(text[i] == _LF)
        line[len(text)] = _LF
        if line_ends:
            for i in range(len(text)):
                if text[i] == _LF:
                    line[i] = _CR if _divides_a_word(text, i) else _VERTICAL_TAB

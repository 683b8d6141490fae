"""This module parses the rows of a text file of vectors."""

import numpy as np

from fastemb._kernels.arrays import Bytes, OutFloatRows, OutLongRows
from fastemb._kernels.jit import helper, kernel

_NEWLINE, _SPACE, _PLUS, _MINUS, _POINT, _ZERO, _LOWER_E = map(np.uint64, b"\n +-.0e")
_POWERS_OF_TEN = np.array([float(10**n) for n in range(64)])
_MAX_DIGITS = 19  # more would overflow 64 bits


@helper
def _digits(data: Bytes, at: np.uint64, value: np.uint64) -> tuple[np.uint64, np.uint64]:
    while np.uint64(data[at]) - _ZERO < np.uint64(10):
        value = value * np.uint64(10) + (np.uint64(data[at]) - _ZERO)
        at += np.uint64(1)
    return at, value


@helper
def _number(data: Bytes, at: np.uint64) -> tuple[np.uint64, float, bool]:
    """Return where the number at `at` ends, its value, and whether this parser could read it."""
    negative = data[at] == _MINUS
    first = at + np.uint64(negative)
    at, mantissa = _digits(data, first, np.uint64(0))
    length, exponent = np.int64(at - first), 0
    if data[at] == _POINT:
        first = at + np.uint64(1)
        at, mantissa = _digits(data, first, mantissa)
        length, exponent = length + np.int64(at - first), -np.int64(at - first)  # type: ignore[assignment]
        if length > _MAX_DIGITS and data[first - np.uint64(2)] == _ZERO and length + exponent == 1:
            length -= 1  # zeros before the first digit do not count
            while data[first] == _ZERO:
                first, length = first + np.uint64(1), length - 1
    sound = 0 < length <= _MAX_DIGITS
    if data[at] | np.uint64(32) == _LOWER_E:
        sign = data[at + np.uint64(1)]
        first = at + np.uint64(1 + ((sign == _MINUS) | (sign == _PLUS)))
        at, stated = _digits(data, first, np.uint64(0))
        sound &= np.uint64(0) < at - first < np.uint64(4)
        exponent += -np.int64(stated) if sign == _MINUS else np.int64(stated)  # type: ignore[assignment]
    sound &= -64 < exponent < 19
    power = _POWERS_OF_TEN[np.uint64(abs(exponent) & 63)]
    value = np.float64(mantissa) / power if exponent <= 0 else np.float64(mantissa) * power
    return at, value * (1 - 2 * negative), sound  # type: ignore[return-value]


@kernel
def parse_rows(data: Bytes, values: OutFloatRows, bounds: OutLongRows) -> int:
    """Read lines of the form `word 1.0 2.0 ...`, as many as `bounds` has rows. Returns how many.

    A row of `bounds` gets the line's start, the word's end and the line's end. For any other form of
    line the word's end is −1, and the caller takes over. `data` must end with a newline.
    """
    at, row, one = np.uint64(0), 0, np.uint64(1)
    while at < np.uint64(len(data)) and row < len(bounds):
        start = at
        while data[at] > _SPACE:
            at += one
        word_end, sound, column = at, bool(at > start), 0
        while sound and column < values.shape[1] and data[at] == _SPACE:
            at, values[row, np.uint64(column)], sound = _number(data, at + one)
            column += 1
        while data[at] == _SPACE:
            at += one
        sound &= column == values.shape[1] and data[at] == _NEWLINE
        while data[at] != _NEWLINE:
            at += one
        bounds[row, 0], bounds[row, 1], bounds[row, 2] = start, np.int64(word_end) if sound else -1, at
        at += one
        row += 1
    return row

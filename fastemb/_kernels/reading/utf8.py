"""This module checks that bytes are valid UTF-8. Unlike Python's codec, it runs without the GIL."""

import numpy as np

from fastemb._kernels.arrays import Bytes
from fastemb._kernels.jit import helper, kernel

_CR, _LF = 13, 10
_INVALID, _LONE_RETURN = 1, 2


@helper
def _faults(third_last: int, second_last: int, last: int, byte: int) -> np.uint8:
    """Return the flags of a byte's faults, given the three bytes before it.

    See table 3-7 of the Unicode standard.
    """
    must_continue = (last >= 0xC0) | (second_last >= 0xE0) | (third_last >= 0xF0)
    continues = (byte >= 0x80) & (byte < 0xC0)  # with a mask, Numba would widen the lanes to 64 bits
    invalid = (must_continue != continues) | (byte == 0xC0) | (byte == 0xC1) | (byte > 0xF4)
    invalid |= (last == 0xE0) & (byte < 0xA0) | (last == 0xED) & (byte > 0x9F)
    invalid |= (last == 0xF0) & (byte < 0x90) | (last == 0xF4) & (byte > 0x8F)
    return np.uint8(_INVALID * invalid | _LONE_RETURN * ((last == _CR) & (byte != _LF)))


@helper
def _byte_or_nul(data: Bytes, i: int) -> int:
    return data[i] if 0 <= i < len(data) else 0


@kernel
def inspect(data: Bytes) -> tuple[bool, bool]:
    """Return whether the data is valid UTF-8, and whether it has a CR that no LF follows."""
    found = np.uint8(0)
    second, third, fourth = data[1:], data[2:], data[3:]
    for i in range(len(fourth)):  # no branch, so that it vectorises
        found = np.uint8(found | _faults(data[i], second[i], third[i], fourth[i]))
    for i in (0, 1, 2, len(data)):
        before = _byte_or_nul(data, i - 3), _byte_or_nul(data, i - 2), _byte_or_nul(data, i - 1)
        found = np.uint8(found | _faults(*before, _byte_or_nul(data, i)))
    return not found & _INVALID, found & _LONE_RETURN != 0

"""A check of bytes that, unlike Python's codec, runs without the GIL."""

import numpy as np

from fastemb._kernels.intrinsics import address, read_eight_bytes
from fastemb._kernels.jit import Bytes, helper, kernel

_CR, _LF = 13, 10


@helper
def _is_plain(eight: np.uint64) -> bool:
    """All are ASCII, and none is CR."""
    below_zero = (eight ^ np.uint64(0x0D0D0D0D0D0D0D0D)) - np.uint64(0x0101010101010101)
    return (eight | below_zero) & np.uint64(0x8080808080808080) == 0


@helper
def _sequence_length(data: Bytes, i: int) -> int:
    """Of a character beyond ASCII, or 0 if it is not one. See table 3-7 of the Unicode standard."""
    lead = data[i]
    length = 2 + (lead >= 0xE0) + (lead >= 0xF0)
    if not 0xC2 <= lead <= 0xF4 or i + length > len(data):
        return 0
    low = 0xA0 if lead == 0xE0 else 0x90 if lead == 0xF0 else 0x80
    high = 0x9F if lead == 0xED else 0x8F if lead == 0xF4 else 0xBF
    rest_follows = (data[i + length - 1] & 0xC0 == 0x80) & (data[i + (length + 1) // 2] & 0xC0 == 0x80)
    return length if low <= data[i + 1] <= high and rest_follows else 0


@kernel
def inspect(data: Bytes) -> tuple[bool, bool]:
    """Whether it is valid UTF-8, and then whether it has a CR that no LF follows."""
    i, has_lone_return = 0, False
    while i < len(data):
        if data[i] >= 0x80:
            length = _sequence_length(data, i)
            if length == 0:
                return False, False
            i += length
        elif i + 8 <= len(data) and _is_plain(read_eight_bytes(address(data) + i)):
            i += 8
        else:
            has_lone_return |= data[i] == _CR and (i + 1 == len(data) or data[i + 1] != _LF)
            i += 1
    return True, has_lone_return

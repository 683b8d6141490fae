"""This helper counts a form's negations, which are too short and common to weigh much as runs."""

import numpy as np

from fastemb._kernels.arrays import Bytes
from fastemb._kernels.intrinsics import least
from fastemb._kernels.jit import large_helper
from fastemb._kernels.reading.normalising import eight_at

# Each has at most seven bytes. The word "t" is what a form keeps of "n't", and "n" is the French "n'".
WORDS = """
    not no never none nothing without cannot t cant dont wont isnt didnt doesnt hasnt havent wasnt
    nicht kein keine keinen nie ohne niet geen inte ikke ne n jamais sans nunca sin não sem non senza
    не нет ни без δεν לא لا لم 안 못
""".split()  # noqa: SIM905
# These count wherever they stand, as their scripts have no spaces around them.
SYLLABLES = ["不", "没", "沒", "无", "無", "未", "非", "ない", "ませ", "않", "없"]

_SPACE = ord(" ")
_FIRST_WIDE_BYTE = 0xE3
_SPELLINGS = [f"{word} ".encode() for word in WORDS] + [syllable.encode() for syllable in SYLLABLES]
_BITS = np.array([int.from_bytes(spelling, "little") for spelling in _SPELLINGS], np.uint64)
_MASKS = np.array([(1 << 8 * len(spelling)) - 1 for spelling in _SPELLINGS], np.uint64)


@large_helper
def count_negations(forms: Bytes, start: int, stop: int) -> int:
    count = 0
    for i in range(start, stop):
        if i > start and forms[np.uint64(i - 1)] != _SPACE and forms[np.uint64(i)] < _FIRST_WIDE_BYTE:
            continue
        bits = np.uint64(eight_at(forms, i))
        own_bits = np.uint64(8 * least(8, stop - i))
        if own_bits < 64:  # a space stands for the next form
            bits = bits & (np.uint64(1) << own_bits) - np.uint64(1) | np.uint64(_SPACE) << own_bits
        for number in range(len(_BITS)):
            count += bits & _MASKS[number] == _BITS[number]
    return count

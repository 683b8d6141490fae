"""These helpers find a form's negations and its codes, which say far more than their few runs weigh."""

import numpy as np

from fastemb._kernels.arrays import Bytes
from fastemb._kernels.duplicates.forms import FIRST_WIDE, LAST_HAN
from fastemb._kernels.intrinsics import least
from fastemb._kernels.jit import large_helper
from fastemb._kernels.reading.normalising import decode, eight_at
from fastemb._kernels.sampling import subkey

# Each has at most seven bytes. The word "t" is what a form keeps of "n't", and "n" is the French "n'".
NEGATIONS = """
    not no never none nothing without cannot t cant dont wont isnt didnt doesnt hasnt havent wasnt
    nicht kein keine keinen nie ohne niet geen inte ikke ne n jamais sans nunca sin não sem non senza
    не нет ни без δεν לא لا لم 안 못
""".split()  # noqa: SIM905
# These count wherever they stand, as their scripts have no spaces around them.
NEGATING_SYLLABLES = ["不", "没", "沒", "无", "無", "未", "非", "ない", "ませ", "않", "없"]

_SPACE, _ZERO, _NINE, _LOWER_A, _LOWER_Z = b" 09az"
_FIRST_WIDE_BYTE = 0xE3
_FIRST_SYMBOL, _LAST_SYMBOL = 0x2070, 0x2BFF
_FIRST_EMOJI = 0x1F000
_MULTIPLIER = 1_000_003
_DIGITS_OF_A_NAME = 6  # a shorter number is more likely a year or an amount
_IS_A_SIGN = np.zeros(256, np.bool_)
_IS_A_SIGN[[*map(ord, "+-*/=<>%#$¢£¥°±×÷")]] = True
_SPELLINGS = [f"{word} ".encode() for word in NEGATIONS] + [
    syllable.encode() for syllable in NEGATING_SYLLABLES
]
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


@large_helper
def sum_codes(forms: Bytes, start: int, stop: int, only_names: bool) -> tuple[int, int]:
    """Return the number of the words that have a digit or a symbol, and the sum of their hashes.

    With `only_names`, those count alone that have both a Latin letter and a digit, or many digits.
    """
    count = total = word = digits = 0
    has_a_sign = has_a_letter = False
    i = start
    while i <= stop:
        point, size = decode(eight_at(forms, i) if i < stop else _SPACE)
        i += size
        if point == _SPACE or FIRST_WIDE <= point <= LAST_HAN:
            is_a_name = digits >= (1 if has_a_letter else _DIGITS_OF_A_NAME)
            if is_a_name if only_names else (digits > 0 or has_a_sign):
                count += 1
                total += subkey(word, 0) >> 32
            word = digits = 0
            has_a_sign = has_a_letter = False
        else:
            word = (word * _MULTIPLIER + point) & 0xFF_FFFF_FFFF
            is_a_symbol = _FIRST_SYMBOL <= point <= _LAST_SYMBOL or point >= _FIRST_EMOJI
            has_a_sign |= _IS_A_SIGN[point] if point < len(_IS_A_SIGN) else is_a_symbol
            digits += _ZERO <= point <= _NINE
            has_a_letter |= _LOWER_A <= point <= _LOWER_Z
    return count, total

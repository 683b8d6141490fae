"""These kernels list fastText's character n-grams, as the buckets that they hash to."""

import numpy as np

from fastemb._kernels.arrays import Bytes, Ints, Longs, OutInts, OutLongs
from fastemb._kernels.jit import helper, kernel
from fastemb._kernels.sampling import random_bits

_OPENING, _CLOSING = b"<>"
_LONGEST_HAN = 2
# It has the shortest and the longest length, the buckets, and whether Han characters and their pairs count.
Scheme = tuple[int, int, int, bool]


@helper
def _byte(text: Bytes, start: int, length: int, i: int) -> np.int64:
    """Return byte i of `<word>`, sign-extended as in fastText."""
    return np.int64(np.int8(_OPENING if i == 0 else _CLOSING if i == length - 1 else text[start + i - 1]))


@helper
def _continues_character(byte: np.int64) -> bool:
    return byte & 0xC0 == 0x80


@helper
def _starts_han(text: Bytes, start: int, length: int, i: int) -> bool:
    """Tell whether the character at byte i of `<word>` is Han, from U+3400 to U+9FFF or from U+20000 on."""
    lead = int(_byte(text, start, length, i) & 0xFF)
    if lead == 0xE3 or lead == 0xF0:
        return int(_byte(text, start, length, i + 1) & 0xFF) >= (0x90 if lead == 0xE3 else 0xA0)
    return 0xE4 <= lead <= 0xE9


@helper
def list_buckets(text: Bytes, start: int, stop: int, scheme: Scheme, out: OutInts, count: int) -> int:
    """Write the buckets of a word's n-grams from out[count] on, unless `out` is empty. Returns the end."""
    shortest, longest, buckets, has_han_ngrams = scheme
    length = stop - start + 2
    for first in range(length):
        if _continues_character(_byte(text, start, length, first)):
            continue
        fnv = np.int64(2166136261)
        characters = 0
        is_han = has_han_ngrams and _starts_han(text, start, length, first)
        for i in range(first, length):
            fnv = (fnv ^ _byte(text, start, length, i)) * 16777619 & 0xFFFFFFFF
            if i + 1 < length and _continues_character(_byte(text, start, length, i + 1)):
                continue
            characters += 1
            is_lone_bracket = characters == 1 and (first == 0 or i == length - 1)
            if (characters >= shortest and not is_lone_bracket) or is_han:
                if len(out):
                    out[count] = np.uint32(fnv) % np.uint32(buckets)
                count += 1
            if characters == longest:
                break
            is_han = is_han and characters < _LONGEST_HAN and _starts_han(text, start, length, i + 1)
    return count


@kernel
def hash_ngrams(text: Bytes, bounds: Longs, scheme: Scheme, offsets: OutLongs, out: OutInts) -> None:
    """List the buckets of word i's n-grams from offsets[i] on. With an empty `out`, only fill `offsets`."""
    offsets[0] = 0
    for word in range(len(bounds) - 1):
        offsets[word + 1] = list_buckets(text, bounds[word], bounds[word + 1], scheme, out, offsets[word])


@kernel
def sign_buckets(
    offsets: Longs, buckets: Ints, of_words: OutLongs, of_buckets: OutLongs, used: OutInts
) -> int:
    """Draw a number for each word and add it to its buckets, so that equal sums mean the same words.

    `used` lists the buckets as they first turn up. Returns how many there are.
    """
    count = 0
    for word in range(len(of_words)):
        of_words[word] = random_bits(1, word)
        for i in range(offsets[word], offsets[word + 1]):
            if of_buckets[buckets[i]] == 0:
                used[count] = buckets[i]
                count += 1
            of_buckets[buckets[i]] += of_words[word]
    return count

"""These kernels list fastText's character n-grams, as the buckets that they hash to."""

import numpy as np

from fastemb._kernels.arrays import Bytes, Ints, Longs, OutInts, OutLongs
from fastemb._kernels.jit import helper, kernel
from fastemb._kernels.sampling import random_bits

_OPENING, _CLOSING = b"<>"


@helper
def _byte(text: Bytes, start: int, length: int, i: int) -> np.int64:
    """Return byte i of `<word>`, sign-extended as in fastText."""
    return np.int64(np.int8(_OPENING if i == 0 else _CLOSING if i == length - 1 else text[start + i - 1]))


@helper
def _continues_character(byte: np.int64) -> bool:
    return byte & 0xC0 == 0x80


@helper
def list_buckets(
    text: Bytes, start: int, stop: int, scheme: tuple[int, int, int], out: OutInts, count: int
) -> int:
    """Write the buckets of a word's n-grams from out[count] on, unless `out` is empty. Returns the end."""
    (shortest, longest, buckets), length = scheme, stop - start + 2
    for first in range(length):
        if _continues_character(_byte(text, start, length, first)):
            continue
        fnv, characters = np.int64(2166136261), 0
        for i in range(first, length):
            fnv = (fnv ^ _byte(text, start, length, i)) * 16777619 & 0xFFFFFFFF
            if i + 1 < length and _continues_character(_byte(text, start, length, i + 1)):
                continue
            characters += 1
            is_lone_bracket = characters == 1 and (first == 0 or i == length - 1)
            if characters >= shortest and not is_lone_bracket:
                if len(out):
                    out[count] = np.uint32(fnv) % np.uint32(buckets)
                count += 1
            if characters == longest:
                break
    return count


@kernel
def hash_ngrams(
    text: Bytes, bounds: Longs, shortest: int, longest: int, buckets: int, offsets: OutLongs, out: OutInts
) -> None:
    """List the buckets of word i's n-grams from offsets[i] on. With an empty `out`, only fill `offsets`."""
    offsets[0], scheme = 0, (shortest, longest, buckets)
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

"""These kernels find and join phrases in a text of ids.

A candidate is a word, any connectors, and the next word. It is found from its last word backwards, so
any span of a text can be searched alone. It has two 64-bit keys. One is a hash of its joined spelling,
under which it is counted, since gensim counts "a_b" + "c", "a" + "b_c" and "a_b_c" as one. The other is a
hash of its ids, under which it is joined.
"""

import math

import numpy as np

from fastemb._kernels.arrays import (
    Bytes,
    IntRows,
    Ints,
    LongRows,
    Longs,
    OutDoubles,
    OutInts,
    OutLongRows,
    OutLongs,
)
from fastemb._kernels.intrinsics import empty
from fastemb._kernels.jit import allocating_helper, allocating_kernel, helper, kernel
from fastemb._kernels.key_table import KEY, VALUE, find
from fastemb._kernels.sampling import below, random_bits

# The columns of a word's row in `spellings`: the polynomial hash of its bytes, and BASE to their number.
HASH, POWER = range(2)
# The bits of a word's role.
CONNECTS, OPENS, CLOSES = 1, 2, 4
_BASE, _UNDERSCORE = 0x5851F42D4C957F2D, ord("_")
Words = tuple[Bytes, LongRows, Longs]  # their roles, spellings and counts
Scored = tuple[OutLongs, OutLongRows, OutDoubles]  # some id keys that are listed already, and the lists
Scoring = tuple[int, float, bool, int]  # the least count, the threshold, whether by NPMI, and the total


@helper
def _mixed(value: int) -> np.int64:
    return np.int64(random_bits(value, 1))


@kernel
def hash_spellings(text: Bytes, bounds: Longs, spellings: OutLongRows, keys: OutLongs) -> None:
    for word in range(len(spellings)):
        value, power = np.uint64(0), np.uint64(1)
        for i in range(bounds[word], bounds[word + 1]):
            value = value * np.uint64(_BASE) + np.uint64(text[i] + 1)
            power *= np.uint64(_BASE)
        spellings[word, HASH], spellings[word, POWER], keys[word] = value, power, _mixed(value)  # type: ignore[arg-type]


@helper
def _candidate_start(ids: Ints, last: int, floor: int, roles: Bytes) -> int:
    """Return where the candidate that ends at `last` starts, or −1 if there is none from `floor` on."""
    if ids[np.uint64(last)] < 0 or roles[np.uint64(ids[np.uint64(last)])] & CONNECTS:
        return -1
    for first in range(last - 1, floor - 1, -1):
        if ids[np.uint64(first)] < 0:
            break
        if not roles[np.uint64(ids[np.uint64(first)])] & CONNECTS:
            return first
    return -1


@helper
def _spelling_key(ids: Ints, first: int, last: int, spellings: LongRows) -> np.int64:
    value = np.uint64(spellings[np.uint64(ids[np.uint64(first)]), HASH])
    for i in range(first + 1, last + 1):
        word = np.uint64(ids[np.uint64(i)])
        value = value * np.uint64(_BASE) + np.uint64(_UNDERSCORE + 1)
        value = value * np.uint64(spellings[word, POWER]) + np.uint64(spellings[word, HASH])
    return _mixed(value)  # type: ignore[arg-type]


@helper
def _id_key(ids: Ints, first: int, last: int) -> np.int64:
    key = np.int64(0)
    for i in range(first, last + 1):
        key = _mixed(key ^ ids[np.uint64(i)])
    return key


@allocating_helper
def _into_bins(keys: Longs, values: Longs, binned: OutLongs, starts: OutInts) -> None:
    bins = len(starts) - 1
    starts[:] = 0
    for key in keys:
        starts[np.uint64(1 + below(np.uint64(key), bins))] += 1
    for i in range(bins):
        starts[i + 1] += starts[i]
    cursors = starts.copy()
    for i, key in enumerate(keys):
        at = np.uint64(below(np.uint64(key), bins))
        binned[np.uint64(cursors[at])] = values[i]
        cursors[at] += 1


@allocating_kernel
def bin_words(keys: Longs, words: OutLongs, starts: OutInts) -> None:
    """List the words by the bins of their keys. Bin i is from starts[i] to starts[i + 1]."""
    _into_bins(keys, np.arange(len(keys)), words, starts)


@allocating_kernel
def bin_keys(ids: Ints, span: tuple[int, int], words: Words, binned: OutLongs, starts: OutInts) -> None:
    """List the spelling keys of the candidates that end in a span by their bins, as `bin_words` does."""
    keys, count = empty(span[1] - span[0], np.int64), 0
    for last in range(span[0], span[1]):
        first = _candidate_start(ids, last, 0, words[0])
        if first >= 0:
            keys[np.uint64(count)] = _spelling_key(ids, first, last, words[1])
            count += 1
    _into_bins(keys[:count], keys, binned, starts)


@kernel
def gather_bin(binned: Longs, span_size: int, starts: IntRows, number: int, keys: OutLongs) -> None:
    """Copy one bin's keys from all spans into `keys`. Each span has a row of `starts`."""
    count = 0
    for span in range(len(starts)):
        for i in range(span * span_size + starts[span, number], span * span_size + starts[span, number + 1]):
            keys[np.uint64(count)] = binned[np.uint64(i)]
            count += 1


@kernel
def count_runs(keys: Longs, least: int, frequent: OutLongRows) -> tuple[int, int]:
    """Return how many of the sorted keys are distinct, and how many occur at least `least` times.

    `frequent` gets those keys and their counts.
    """
    distinct = found = start = 0
    for i in range(1, len(keys) + 1):
        if i == len(keys) or keys[i] != keys[start]:
            if i - start >= least:
                frequent[found, KEY], frequent[found, VALUE] = keys[start], i - start
                found += 1
            distinct, start = distinct + 1, i
    return distinct, found


@kernel
def score_candidates(
    ids: Ints, start: int, stop: int, words: Words, counts: LongRows, scoring: Scoring, out: Scored
) -> int:
    """List the id key, first and last place of the candidates above the threshold. Returns their number.

    The total is the number of tokens for NPMI, and otherwise that of distinct words and candidates.
    """
    (roles, spellings, word_counts), (min_count, threshold, npmi, total) = words, scoring
    seen, found, scores = out
    count = 0
    for last in range(start, stop):
        first = _candidate_start(ids, last, 0, roles)
        together = find(counts, _spelling_key(ids, first, last, spellings)) if first >= 0 else -1
        if together < min_count:
            continue
        a, b = float(word_counts[ids[first]]), float(word_counts[ids[last]])
        if npmi:
            score = math.log(together / total / (a / total * (b / total))) / -math.log(together / total)
        else:
            score = (together - min_count) / (a * b) * total
        key = _id_key(ids, first, last)
        if score > threshold and seen[key & (len(seen) - 1)] != key:  # a race only lists it twice
            found[count, 0], found[count, 1], found[count, 2] = key, first, last
            seen[key & (len(seen) - 1)], scores[count], count = key, score, count + 1
    return count


@kernel
def key_phrases(parts: Ints, starts: Longs, keys: OutLongs) -> None:
    for phrase in range(len(keys)):
        keys[phrase] = _id_key(parts, starts[phrase], starts[phrase + 1] - 1)


@kernel
def join(
    ids: OutInts, start: int, stop: int, roles: Bytes, phrases: LongRows, written: int, floor: int
) -> tuple[int, int]:
    """Rewrite a span in place at `written`, joining greedily from the left.

    `phrases` maps an id key to the joined word. Nothing before `floor` can join any more. Returns both
    places for the next span.
    """
    for i in range(start, stop):
        word = ids[np.uint64(i)]
        ids[np.uint64(written)] = word
        if word >= 0 and roles[np.uint64(word)] & CLOSES:
            first = _candidate_start(ids, written, floor, roles)
            opens = first >= 0 and roles[np.uint64(ids[np.uint64(first)])] & OPENS != 0
            joined = find(phrases, _id_key(ids, first, written)) if opens else -1
            if joined >= 0:
                ids[np.uint64(first)], written, floor = joined, first, first + 1
        written += 1
    return written, floor

"""These kernels turn the ids of sentences into their vectors."""

import numpy as np

from fastemb._kernels.arrays import (
    ByteRows,
    Bytes,
    FloatRows,
    Floats,
    Ints,
    LongRows,
    Longs,
    OutFloatRows,
    OutLongs,
)
from fastemb._kernels.intrinsics import empty, least
from fastemb._kernels.jit import allocating_helper, allocating_kernel, helper, kernel
from fastemb._kernels.queries.row_sums import dot, weighted_sum
from fastemb._kernels.reading.ngrams import Scheme, list_buckets
from fastemb._kernels.reading.word_table import MISSING
from fastemb._kernels.sampling import LINE_END, random_bits
from fastemb._kernels.training.marks import place_among

_WORDS_PER_SUM = 4096  # float32 sums of more would lose accuracy
_DIGITS_OF_A_NUMBER = 3
WeightedRows = tuple[ByteRows, Floats]  # their stored rows, and their weights
Finish = tuple[FloatRows, Floats, bool]  # the components, their strengths, and whether to normalise
Spelled = tuple[Bytes, Longs, Longs, int]  # a text, its tokens' starts and stops, and their most bytes
# The scheme, the marks of the buckets in use, the row of each of those, the rows and their scales.
Ngrams = tuple[Scheme, LongRows, Ints, ByteRows, Floats]


@helper
def _add(out: OutFloatRows, line: int, factor: np.float32, rows: FloatRows, row: int) -> None:
    for d in range(out.shape[1]):
        out[np.uint64(line), d] += factor * rows[np.uint64(row), d]


@helper
def _scale(out: OutFloatRows, line: int, factor: np.float32) -> None:
    for d in range(out.shape[1]):
        out[np.uint64(line), d] *= factor


@allocating_helper
def _sum_known(ids: Ints, model: WeightedRows, out: OutFloatRows) -> np.ndarray:
    """Write each line's weighted sum of its known words' rows, and return each line's number of them."""
    stored, word_weights = model
    rows, weights = empty(len(ids), np.int32), empty(len(ids), np.float32)
    ends, part = empty(len(out) + 1, np.int64), empty((1, out.shape[1]), np.float32)
    known = line = 0
    for word in ids:
        rows[np.uint64(known)], ends[np.uint64(line)] = word, known
        known += word >= 0
        line += word == LINE_END
    for i in range(known):
        weights[i] = word_weights[np.uint64(rows[i])]
    start = 0
    for line in range(len(out)):
        stop = ends[line]
        weighted_sum(
            rows, weights, (start, least(stop, start + _WORDS_PER_SUM)), known - 1, stored, out, line
        )
        for first in range(start + _WORDS_PER_SUM, stop, _WORDS_PER_SUM):
            span = (first, least(stop, first + _WORDS_PER_SUM))
            weighted_sum(rows, weights, span, known - 1, stored, part, 0)
            _add(out, line, np.float32(1), part, 0)
        ends[line], start = stop - start, stop
    return ends


@helper
def _finish(words: Longs, finish: Finish, out: OutFloatRows) -> int:
    """Remove the components from each sum, and turn it into a mean or a unit vector.

    Return how many lines had a word.
    """
    (components, strengths, normalize), filled = finish, 0
    for line in range(len(out)):
        for j in range(len(components)):
            _add(out, line, -strengths[j] * dot(out, line, components, j), components, j)
        size = np.sqrt(dot(out, line, out, line)) if normalize else np.float32(words[line])
        if size > 0:
            _scale(out, line, np.float32(1) / size)
        filled += words[line] > 0
    return filled


@allocating_kernel
def pool(ids: Ints, model: WeightedRows, finish: Finish, out: OutFloatRows) -> int:
    """Average each line's weighted rows and remove the components. Returns how many lines had a word.

    A line's result does not depend on the lines around it.
    """
    return _finish(_sum_known(ids, model, out), finish, out)


@helper
def _random_direction(text: Bytes, start: int, stop: int, out: OutFloatRows) -> None:
    """Fill the first row of `out` with random signs that depend on the token's bytes alone.

    Saved encoders rely on these signs.
    """
    key = np.uint64(0)
    for i in range(start, stop):
        key = random_bits(key, text[i] + 1)  # type: ignore[arg-type]
    for first in range(0, out.shape[1], 64):
        bits = random_bits(key, first)  # type: ignore[arg-type]
        for d in range(least(64, out.shape[1] - first)):
            out[0, first + d] = 1 if bits >> np.uint64(d) & np.uint64(1) else -1


@helper
def _is_numbered(text: Bytes, start: int, stop: int) -> bool:
    """Return whether the token has three or more digits, as an order number does.

    Two such tokens differ in n-grams that a model does not have.
    """
    digits = 0
    for i in range(start, stop):
        digits += ord("0") <= text[i] <= ord("9")
    return digits >= _DIGITS_OF_A_NUMBER


@allocating_kernel
def pool_with_unknown(
    ids: Ints,
    model: WeightedRows,
    finish: Finish,
    out: OutFloatRows,
    tokens: Spelled,
    length: float,
    table: Ngrams,
    adds_hash: bool,
) -> int:
    """Pool each line as `pool` does, but count a MISSING token too, with a vector of this `length`.

    The vector's direction is that of the sum of the token's n-grams, or a random one if the table has no
    buckets. With `adds_hash`, it is random too if no n-gram is known, and halfway between the two for a
    number.
    """
    text, starts, stops, most_bytes = tokens
    scheme, in_use, places, ngrams, ngram_scales = table
    words = _sum_known(ids, model, out)
    part = empty((1, out.shape[1]), np.float32)
    signs = empty((1, out.shape[1]), np.float32)
    rows = empty((least(most_bytes, len(text)) + 2) * (scheme[1] - scheme[0] + 1), np.int32)
    weights = empty(len(rows), np.float32)
    line = 0
    for i in range(len(ids)):
        line += ids[i] == LINE_END
        if ids[i] != MISSING or stops[i] - starts[i] > most_bytes:
            continue
        squared = np.float32(0)
        if scheme[2]:
            used = 0
            for j in range(list_buckets(text, starts[i], stops[i], scheme, rows, 0)):
                place = place_among(in_use, rows[j])
                if place >= 0:
                    rows[used] = places[place]
                    used += 1
            for j in range(used):
                weights[j] = ngram_scales[rows[j]] if len(ngram_scales) else 1
            weighted_sum(rows, weights, (0, used), used - 1, ngrams, part, 0)
            squared = dot(part, 0, part, 0)
        if not scheme[2] or (adds_hash and squared == 0):
            _random_direction(text, starts[i], stops[i], part)
        elif adds_hash and _is_numbered(text, starts[i], stops[i]):
            _random_direction(text, starts[i], stops[i], signs)
            _add(part, 0, np.sqrt(squared / np.float32(out.shape[1])), signs, 0)
        squared = dot(part, 0, part, 0)
        if squared > 0:
            _add(out, line, np.float32(length) / np.sqrt(squared), part, 0)
            words[line] += 1
    return _finish(words, finish, out)


@kernel
def count_documents(ids: Ints, line: int, last_seen: OutLongs, documents: OutLongs) -> int:
    """Count the lines that each word is in, going on from line number `line`. Returns the next number."""
    for word in ids:
        if word == LINE_END:
            line += 1
        elif word >= 0 and last_seen[word] != line:
            last_seen[word] = line
            documents[word] += 1
    return line

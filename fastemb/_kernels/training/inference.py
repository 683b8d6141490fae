"""This module trains one new tag against frozen rows.

The rows are read where their owner keeps them, without padding. So a SIMD vector at a row's end takes in the
start of the next row. Those extra values are multiplied by zeros, or are masked.
"""

from typing import NamedTuple

import numpy as np

from fastemb._kernels.arrays import FloatRows, Ints, Longs, OutFloats
from fastemb._kernels.emitter import LANES
from fastemb._kernels.intrinsics import address, emitted, empty, greatest, least, zeros
from fastemb._kernels.jit import allocating_helper, allocating_kernel, helper
from fastemb._kernels.sampling import below, is_kept, random_bits, subkey
from fastemb._kernels.training import means
from fastemb._kernels.training.records import Inference
from fastemb._kernels.training.step import MAX_GROUP, ROW_SLOTS, SLOTS, write_gradients
from fastemb._kernels.training.workspace import used_bytes

WORDS_AT_ONCE = 2  # their gradients are found side by side
_ROWS_AHEAD = 24
_write_mean = emitted(means.write_mean, ahead=_ROWS_AHEAD)
Matrices = tuple[FloatRows, FloatRows, FloatRows]  # of the words, of the contexts and of the tree's nodes
Paths = tuple[Longs, Ints, Ints]  # for each word of the text, where its nodes and their codes start
Text = tuple[Ints, Ints, Paths]  # the ids, their thresholds and their paths
_TAG, _HIDDEN, _CHANGE, _MASK, _TAILS = range(5)  # the rows of the scratch


class _KeptWords(NamedTuple):
    """This record holds the words that an epoch keeps, and the outputs of each, back to back."""

    places: np.ndarray  # in the text
    starts: np.ndarray
    rows: np.ndarray  # addresses
    signs: np.ndarray
    gradients: np.ndarray
    drawn: np.ndarray  # two rows: random numbers, and the noise that they stand for
    window: np.ndarray  # addresses: H, and then its inputs
    floats: np.ndarray


@helper
def _first_of_tail(matrix: FloatRows) -> int:
    """Return the first row at whose end a SIMD vector might reach past the matrix."""
    return greatest(0, len(matrix) + -LANES // matrix.shape[1])


@helper
def _address(matrix: FloatRows, tail: np.ndarray, first_of_tail: int, row: int) -> int:
    if row < first_of_tail:
        return address(matrix) + 4 * matrix.shape[1] * row
    return address(tail) + 4 * matrix.shape[1] * (row - first_of_tail)


@helper
def _draw(cumulative: Ints, key: int, count: int, drawn: np.ndarray) -> None:
    """Draw `count` noise words into `drawn[1]`, by bisection of the cumulative distribution.

    All the bisections take each step together, so that none waits for its own previous step.
    """
    numbers, found, size = drawn[0], drawn[1], len(cumulative)
    for i in range(count):
        numbers[i], found[i] = below(random_bits(key, i), cumulative[-1]), 0
    while size > 1:
        half = size // 2
        for i in range(count):
            found[i] += half * (cumulative[np.uint64(found[i] + half - 1)] <= numbers[i])
        size -= half


@helper
def _plan(
    text: Text,
    matrices: Matrices,
    cumulative: Ints,
    negatives: int,
    key: int,
    scratch: np.ndarray,
    epoch: _KeptWords,
) -> int:
    """Fill `epoch` with the words that survive the subsampling and their outputs.

    Return the number of those words.
    """
    (ids, keep, (path_starts, nodes, codes)), (_, contexts, tree), kept, count = text, matrices, 0, 0
    for place in range(len(ids)):
        epoch.places[kept] = place
        kept += is_kept(place, keep, key, place)
    _draw(cumulative, ~key, kept * negatives, epoch.drawn)
    last_contexts, last_nodes = _first_of_tail(contexts), _first_of_tail(tree)
    for i in range(kept):
        place = epoch.places[i]
        for j in range(negatives + 1 if negatives else 0):
            row = epoch.drawn[1, np.uint64(i * negatives + j - 1)] if j else ids[place]
            epoch.rows[np.uint64(count)] = _address(contexts, scratch[_TAILS + 1], last_contexts, row)
            epoch.signs[np.uint64(count)], count = 1 if j else -1, count + 1
        for j in range(path_starts[place], path_starts[place + 1]):
            epoch.rows[count] = _address(tree, scratch[_TAILS + 2], last_nodes, nodes[j])
            epoch.signs[count], count = 2 * codes[j] - 1, count + 1
        epoch.starts[i + 1] = count
    return kept


@helper
def _write_hidden(
    ids: Ints,
    span: tuple[int, int, int],
    words: FloatRows,
    sums: bool,
    scratch: np.ndarray,
    epoch: _KeptWords,
) -> int:
    """Write the mean or the sum of the tag and the words around a centre, and return the number of rows."""
    (left, centre, right), last_words, count = span, _first_of_tail(words), 1
    for i in range(left, right):
        epoch.window[1 + count] = _address(words, scratch[_TAILS], last_words, ids[epoch.places[i]])
        count += i != centre
    weight, out, row_bytes = epoch.floats[-1:], address(scratch[_HIDDEN]), used_bytes(words.shape[1])
    weight[0] = 1 if sums else 1 / count
    _write_mean(address(epoch.window) + 8, address(weight), 0, count, row_bytes, out, out)
    for d in range(row_bytes // 4):
        scratch[_HIDDEN, d] *= scratch[_MASK, d]
    return count


@helper
def _train(
    ids: Ints,
    kept: int,
    words: FloatRows,
    options: Inference,
    key: int,
    rate: float,
    scratch: np.ndarray,
    epoch: _KeptWords,
) -> None:
    row_bytes, rows, change = used_bytes(words.shape[1]), address(epoch.rows), address(scratch[_CHANGE])
    for first in range(0, kept, WORDS_AT_ONCE):
        stop = least(first + WORDS_AT_ONCE, kept)
        for i in range(first, stop):
            own_rate = rate
            if options.window:
                reach = (
                    1 + below(random_bits(key + 1, i), options.window) if options.shrinks else options.window
                )
                span = (greatest(0, i - reach), i, least(kept, i + reach + 1))
                count = _write_hidden(ids, span, words, options.sums, scratch, epoch)
                own_rate = rate / count if options.sums else rate
            for j in range(epoch.starts[i], epoch.starts[i + 1], MAX_GROUP):
                size, signs = least(MAX_GROUP, epoch.starts[i + 1] - j), address(epoch.signs) + 4 * j
                write_gradients(
                    address(epoch.window),
                    1,
                    rows + 8 * j,
                    size,
                    0,
                    row_bytes,
                    signs,
                    own_rate,
                    address(epoch.floats),
                )
                for slot in range(ROW_SLOTS):
                    epoch.gradients[np.uint64(j + slot)] = epoch.floats[SLOTS + slot]
        start, count = epoch.starts[first], epoch.starts[stop] - epoch.starts[first]
        if count:
            _write_mean(
                rows + 8 * start, address(epoch.gradients) + 4 * start, 4, count, row_bytes, change, change
            )
            for d in range(row_bytes // 4):
                scratch[_TAG, d] += scratch[_CHANGE, d] * scratch[_MASK, d]


@allocating_helper
def _allocate(words: int, nodes: int, options: Inference) -> _KeptWords:
    outputs = words * (1 + options.negatives) + nodes + _ROWS_AHEAD
    return _KeptWords(
        empty(words, np.int64),
        zeros(words + 1, np.int64),
        empty(outputs, np.int64),
        zeros(outputs, np.float32),
        empty(outputs, np.float32),
        empty((2, words * options.negatives), np.int32),
        empty(least(words, 2 * options.window) + 3 + _ROWS_AHEAD, np.int64),
        zeros(SLOTS + 2 * LANES, np.float32),
    )


@allocating_kernel
def _fill_tag(
    text: Text, matrices: Matrices, cumulative: Ints, options: Inference, key: int, tag: OutFloats
) -> None:
    dim, epoch = matrices[0].shape[1], _allocate(len(text[0]), len(text[2][1]), options)
    scratch = zeros((_TAILS + 3, (dim // LANES + 4) * LANES), np.float32)
    for d in range(dim):
        scratch[_TAG, d], scratch[_MASK, d] = (below(random_bits(key, d), 1 << 24) / (1 << 24) - 0.5) / dim, 1
    for i, matrix in enumerate(matrices):
        for j, value in enumerate(matrix[_first_of_tail(matrix) :].reshape(-1)):
            scratch[_TAILS + i, j] = value
    epoch.window[0] = address(scratch[_HIDDEN if options.window else _TAG])
    epoch.window[1] = address(scratch[_TAG])
    for number in range(options.epochs):
        own_key = subkey(~key, number)
        kept = _plan(text, matrices, cumulative, options.negatives, own_key, scratch, epoch)
        rate = options.first_rate + (options.last_rate - options.first_rate) * number / greatest(
            1, options.epochs - 1
        )
        _train(text[0], kept, matrices[0], options, own_key, rate, scratch, epoch)
    for d in range(dim):
        tag[d] = scratch[_TAG, d]


def infer(text: Text, matrices: Matrices, cumulative: Ints, options: Inference, key: int) -> OutFloats:
    """Train a new tag on the text, and return its row. `cumulative` is the noise's running sum."""
    tag = np.empty(matrices[0].shape[1], np.float32)
    _fill_tag(text, matrices, cumulative, options, key, tag)
    return tag

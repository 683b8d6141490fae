"""This module takes GloVe's step on a cell, and sorts the cells into tiles.

Tile (i, j) has the cells whose word is i and whose context is j, modulo the number of stripes. The tiles of
a diagonal share no row, so their order does not matter.
"""

import numpy as np
from llvmlite import ir

from fastemb._kernels.arrays import Counts, FloatRows, IntRows, Longs, OutDoubles, OutIntRows, OutLongs
from fastemb._kernels.emitter import INT, LANES, VECTOR_BYTES, Emitter
from fastemb._kernels.intrinsics import Address, Count, Float, address, emitted, fetch_and_add, least
from fastemb._kernels.jit import helper, kernel
from fastemb._kernels.sampling import below, random_bits
from fastemb._kernels.training.records import BIAS, BIAS_SHARE, STATE_FLOATS, VECTOR_SHARE
from fastemb._kernels.training.workspace import used_bytes

WORD, CONTEXT, LOG, WEIGHT = range(4)  # the columns of cells; the last two hold the bits of floats
_CELLS_AHEAD = 10
_LOOKS_BEFORE_GIVING_WAY = 20_000


@kernel
def measure_tiles(counts: Counts, stripe: int, sizes: OutLongs) -> None:
    """Count the cells in each tile of one stripe of words, and add the counts to `sizes`."""
    offsets, columns, _ = counts
    for word in range(stripe, len(offsets) - 1, len(sizes)):
        for i in range(offsets[word], offsets[word + 1]):
            sizes[np.uint32(columns[i]) % np.uint32(len(sizes))] += 1


@kernel
def fill_tiles(
    counts: Counts, stripe: int, x_max: float, key: int, starts: Longs, ends: OutLongs, cells: OutIntRows
) -> float:
    """Fill each tile of one stripe in a random order, and return the cost that vectors of 0 would have.

    `ends` must start as a copy of `starts`.
    """
    (offsets, columns, values), cost = counts, 0.0
    for word in range(stripe, len(offsets) - 1, len(ends)):
        for i in range(offsets[word], offsets[word + 1]):
            tile = np.uint32(columns[i]) % np.uint32(len(ends))
            end, share = ends[tile], least(1.0, values[i] / x_max)
            log, weight = np.float32(np.log(values[i])), np.float32(np.sqrt(share * np.sqrt(share)))
            place = np.uint64(starts[tile] + below(random_bits(key, i), end - starts[tile] + 1))
            for column in range(4):
                cells[np.uint64(end), column] = cells[place, column]
            cells[place, WORD], cells[place, CONTEXT] = word, columns[i]
            cells[place, LOG], cells[place, WEIGHT] = log.view(np.int32), weight.view(np.int32)
            ends[tile] += 1
            cost += np.float64(weight * log * log) / 2
    return cost


@emitted
def _fit(
    emit: Emitter,
    word: Address,
    context: Address,
    upcoming_word: Address,
    upcoming_context: Address,
    row_bytes: Count,
    log: Float,
    weight: Float,
    rate: Float,
    per_coordinate: Float,
) -> Float:
    """Take one step of AdaGrad on the cost weight · (w·c + b + b′ − log)² / 2, and return twice that cost."""
    b, rows, upcoming = emit.ir, (word, context), (upcoming_word, upcoming_context)
    is_coordinate = ir.VectorType(ir.IntType(1), LANES)([lane >= STATE_FLOATS for lane in range(LANES)])
    heads = [emit.load(row) for row in rows]
    firsts = w, c = [b.select(is_coordinate, head, emit.constant(0)) for head in heads]
    sums = [emit.variable(b.fmul(*pair)) for pair in ((c, c), (w, w), (w, c))]
    rest = emit.offset(row_bytes, -VECTOR_BYTES)
    has_rest = b.icmp_signed(">", rest, rest.type(0))
    with b.if_then(has_rest), emit.loop(rest, VECTOR_BYTES) as column:
        w, c = (emit.load(emit.offset(b.add(row, column), VECTOR_BYTES)) for row in rows)
        for total, pair in zip(sums, ((c, c), (w, w), (w, c)), strict=True):
            emit.accumulate(total, *pair)
    products = emit.lane_sums([*map(b.load, sums)])
    biases = [b.extract_element(head, INT(BIAS)) for head in heads]
    error = b.fadd(b.extract_element(products, INT(2)), b.fsub(b.fadd(*biases), log))
    gradient = emit.splat(b.fmul(weight, error), 4)

    # The four lanes are w, c, b and b′. Each has a share of the rate: 1 / √(1 + its squared gradients).
    means = b.fmul(products, emit.splat(per_coordinate))
    shares = emit.shuffle(
        heads[0], heads[1], [i + side for i in (VECTOR_SHARE, BIAS_SHARE) for side in (0, LANES)]
    )
    squares = emit.shuffle(means, emit.constant(1), [0, 1, LANES, LANES])
    scaled = b.fmul(shares, gradient)
    shares = b.fdiv(shares, emit.sqrt(emit.fma(b.fmul(scaled, scaled), squares, emit.constant(1, 4))))
    steps = b.fmul(shares, b.fmul(gradient, emit.splat(b.fneg(rate), 4)))
    moves = [emit.shuffle(steps, steps, [side] * LANES) for side in (0, 1)]
    for side, row in enumerate(rows):
        head = emit.fma(moves[side], firsts[1 - side], heads[side])
        for lane, value in (
            (BIAS, b.fadd(biases[side], b.extract_element(steps, INT(2 + side)))),
            (VECTOR_SHARE, b.extract_element(shares, INT(side))),
            (BIAS_SHARE, b.extract_element(shares, INT(2 + side))),
        ):
            head = b.insert_element(head, value, INT(lane))
        emit.store(row, head)
        emit.prefetch(upcoming[side], write=True)
    with b.if_then(has_rest), emit.loop(rest, VECTOR_BYTES) as before:
        column = emit.offset(before, VECTOR_BYTES)
        pieces = [emit.load(b.add(row, column)) for row in rows]
        for side, row in enumerate(rows):
            emit.store(b.add(row, column), emit.fma(moves[side], pieces[1 - side], pieces[side]))
            emit.prefetch(b.add(upcoming[side], column), write=True)
    return b.fmul(b.fmul(weight, error), error)


@helper
def _fit_tile(cells: IntRows, start: int, stop: int, matrices: tuple, dim: int, rate: float) -> float:
    words, contexts, stride = address(matrices[0]), address(matrices[1]), 4 * matrices[0].shape[1]
    row_bytes, cost = used_bytes(STATE_FLOATS + dim), 0.0
    for place in range(start, stop):
        i, later = np.uint64(place), np.uint64(least(place + _CELLS_AHEAD, stop - 1))
        cost += _fit(
            words + stride * cells[i, WORD],
            contexts + stride * cells[i, CONTEXT],
            words + stride * cells[later, WORD],
            contexts + stride * cells[later, CONTEXT],
            row_bytes,
            np.int32(cells[i, LOG]).view(np.float32),
            np.int32(cells[i, WEIGHT]).view(np.float32),
            rate,
            1 / dim,
        )
    return cost / 2


@kernel
def fit_diagonals(
    tiles: tuple[Longs, IntRows],
    diagonals: Longs,
    matrices: tuple[FloatRows, FloatRows],
    dim: int,
    rate: float,
    counters: OutLongs,
    costs: OutDoubles,
    turn: int,
) -> int:
    """Train the tiles of the diagonals, together with the other threads that call this kernel.

    The threads take turns in order: a tile each, one diagonal after another. `counters` starts at 0. It
    counts the diagonals that each stripe of words and of contexts has finished, and then the turns taken. A
    tile waits only for its two stripes. If the wait is long, the turn is returned, to be passed in again. −1
    stands for no turn.
    """
    (starts, cells), stripes = tiles, len(counters) // 2
    while True:
        if turn < 0:
            turn = fetch_and_add(address(counters) + 16 * stripes, 1)
        if turn >= len(costs):
            return -1
        done, word = turn // stripes, turn % stripes
        context, looks = (word + diagonals[done]) % stripes, 0
        word_counter = address(counters) + 8 * word
        context_counter = address(counters) + 8 * (stripes + context)
        while fetch_and_add(word_counter, 0) < done or fetch_and_add(context_counter, 0) < done:
            if (looks := looks + 1) == _LOOKS_BEFORE_GIVING_WAY:
                return turn
        tile = word * stripes + context
        costs[turn] = _fit_tile(cells, starts[tile], starts[tile + 1], matrices, dim, rate)
        fetch_and_add(word_counter, 1)
        fetch_and_add(context_counter, 1)
        turn = -1

"""Sources of training pairs. Each writes a plan for `update.apply_steps`."""

import numpy as np

from fastemb._kernels.arrays import Doubles, IntRows, Ints, Longs, OutIntRows, OutInts
from fastemb._kernels.intrinsics import address, prefetch
from fastemb._kernels.jit import allocating_helper, helper, kernel
from fastemb._kernels.sampling import LINE_END, below, draw, is_kept, pick, random_bits
from fastemb._kernels.training.records import COUNT, FIRST, SKIPPED, UPCOMING, Windows

_STEPS_AHEAD = 4
_BUCKETS = 8192
Planned = tuple[OutIntRows, OutInts, OutIntRows]  # steps, inputs and outputs
Noise = tuple[IntRows, Ints]  # an alias table of runs of equally likely ids, and where they start


@helper
def _write_step(steps: OutIntRows, step: int, first: int, count: int, skipped: int, upcoming: int) -> None:
    row = np.uint64(step)
    steps[row, FIRST], steps[row, COUNT] = first, count
    steps[row, SKIPPED], steps[row, UPCOMING] = skipped, upcoming


@helper
def _subkey(key: int, counter: int) -> int:
    return np.int64(random_bits(key, counter))  # type: ignore[return-value]


@helper
def _margin(ids: Ints, keep: Ints, key: int, position: int, direction: int, window: int) -> int:
    """How far the line goes on from `position`, up to `window` surviving words."""
    found = 0
    while found < window and 0 <= position + direction < len(ids) and ids[position + direction] != LINE_END:
        position += direction
        found += is_kept(ids[position], keep, key, position)
    return position


@helper
def _gather(ids: Ints, start: int, stop: int, keep: Ints, key: int, inputs: OutInts, count: int) -> int:
    for position in range(start, stop):
        word = ids[np.uint64(position)]
        inputs[np.uint64(count)] = word
        count += (word == LINE_END) | is_kept(max(word, 0), keep, key, position)
    return count


@helper
def _write_windows(
    inputs: Ints, bounds: tuple[int, int, int, int], shape: Windows, key: int, steps: OutIntRows, step: int
) -> int:
    """For a piece's inputs, with a margin before and after its centres. Returns the next step."""
    line_start, first, last, end = bounds
    line_stop, upcoming = first, steps[step - 1, UPCOMING] if step else 0
    for centre in range(first, last):
        if inputs[np.uint64(centre)] == LINE_END:
            line_start = centre + 1
            continue
        if line_stop <= centre:
            line_stop = centre
            while line_stop < end and inputs[np.uint64(line_stop)] != LINE_END:
                line_stop += 1
        reach = 1 + below(random_bits(key, centre), shape.window) if shape.shrinks else shape.window
        left, right = max(line_start, centre - reach), min(line_stop, centre + reach + 1)
        # Two at a time and well ahead, so that the margins between pieces are fetched too.
        upcoming = min(upcoming + 2, centre + 3 * shape.window + 3)
        _write_step(steps, step, left, right - left - 1, centre - left, upcoming)
        step += right - left > 1
    return step


@helper
def _fill_noise(noise: Noise, key: int, observed: int, outputs: OutIntRows) -> None:
    """Every column after the `observed` ones. Within a batch, a linear congruence is random enough."""
    bits = random_bits(key, 0)
    for row in range(len(outputs)):
        for j in range(observed, outputs.shape[1]):
            bits = bits * np.uint64(0xD1342543DE82EF95) + np.uint64(1)
            outputs[row, np.uint64(j)] = draw(noise[0], noise[1], bits)


@allocating_helper
def _centres_as_outputs(steps: IntRows, inputs: Ints, shape: Windows) -> np.ndarray:
    """With spare columns for the noise."""
    rows, row, column = -(-len(steps) // shape.centres), 0, 0
    if shape.is_classic:
        rows = steps[:, COUNT].sum()
    outputs = np.zeros((rows, shape.centres + shape.draws), np.int32)
    for step in range(len(steps)):
        for _ in range(steps[step, COUNT] if shape.is_classic else 1):
            outputs[np.uint64(row), np.uint64(column)] = inputs[
                np.uint64(steps[step, FIRST] + steps[step, SKIPPED])
            ]
            row, column = (row + 1, 0) if column + 1 == shape.centres else (row, column + 1)
    return outputs


@kernel
def plan_windows(text: tuple[Ints, Ints], noise: Noise, shape: Windows, key: int, batch: int) -> Planned:
    """A step for each window whose centre is in one of the batch's pieces, and survives the subsampling.

    `text` has the ids and their thresholds, and `key` is the epoch's. Windows reach past a piece's edge but
    not past a line's end.
    """
    (ids, keep), pieces = text, -(-len(text[0]) // shape.piece)
    taken = min(shape.pieces_per_batch, pieces - batch * shape.pieces_per_batch)
    steps = np.empty((taken * shape.piece + 1, 4), np.int32)
    inputs = np.empty(taken * (shape.piece + 2 * shape.window) + 1, np.int32)
    step_count = input_count = 0
    piece = (key % pieces + batch * shape.pieces_per_batch * shape.stride) % pieces
    for _ in range(taken):
        start, piece = piece * shape.piece, (piece + shape.stride) % pieces
        for position in range(piece * shape.piece - 16, (piece + 1) * shape.piece + 16, 16):
            prefetch(address(ids) + 4 * position)
        stop = min(start + shape.piece, len(ids))
        first = _gather(
            ids, _margin(ids, keep, key, start, -1, shape.window), start, keep, key, inputs, input_count
        )
        last = _gather(ids, start, stop, keep, key, inputs, first)
        margin = _margin(ids, keep, key, stop - 1, 1, shape.window)
        end = _gather(ids, stop, margin + 1, keep, key, inputs, last)
        reaches = _subkey(~key, start)
        step_count = _write_windows(
            inputs, (input_count, first, last, end), shape, reaches, steps, step_count
        )
        input_count = end
    for i in range(input_count):
        inputs[i] = max(inputs[i], 0)  # no step uses a line end, but every input must name a row
    outputs = _centres_as_outputs(steps[:step_count], inputs, shape)
    _fill_noise(noise, _subkey(~key, ~batch), shape.centres, outputs)
    return steps[:step_count], inputs[:input_count], outputs


@helper
def _point(key: int, step: int) -> float:
    bits = np.uint64(key) + np.uint64(step) * np.uint64(0x9E3779B97F4A7C15)
    return np.int64(bits >> np.uint64(11)) * 2.0**-53


@kernel
def plan_cells(table: tuple[Doubles, Ints, Longs, IntRows], key: int, first_step: int, out: Planned) -> None:
    """Plan steps that each take a row of a count matrix as the output, and inputs among its cells.

    Rows share [0, 1) between their `row_bounds`, and guide[i] is the row at i / len(guide). Steps move
    through it by the golden ratio, so every cell gets close to its due at every stage of the run,
    which independent draws would miss by the square root.
    """
    (row_bounds, guide, offsets, cells), (steps, inputs, outputs) = table, out
    per_step = len(inputs) // len(steps)
    # Visiting the steps in the order of their points walks through the table once, from end to end.
    order, places = np.empty(len(steps), np.int64), np.zeros(_BUCKETS + 1, np.int64)
    for step in range(len(steps)):
        places[int(_point(key, first_step + step) * _BUCKETS) + 1] += 1
    for bucket in range(_BUCKETS):
        places[bucket + 1] += places[bucket]
    for step in range(len(steps)):
        bucket = int(_point(key, first_step + step) * _BUCKETS)
        order[places[bucket]] = step
        places[bucket] += 1
    # A step's slots are fetched a few turns before they are read. `inputs` holds the coins meanwhile.
    slots = np.empty(_STEPS_AHEAD * per_step, np.int64)
    for turn in range(len(steps) + _STEPS_AHEAD):
        ring = turn % _STEPS_AHEAD * per_step
        if turn >= _STEPS_AHEAD:
            first = order[turn - _STEPS_AHEAD] * per_step
            for i in range(per_step):
                at = np.uint64(first + i)
                inputs[at] = pick(cells, slots[np.uint64(ring + i)], np.uint64(inputs[at]))
        if turn >= len(steps):
            continue
        step = order[turn]
        point = _point(key, first_step + step)
        row = np.int64(guide[int(point * len(guide))])
        while row_bounds[row + 1] <= point:
            row += 1
        outputs[step, 0], first = row, step * per_step
        _write_step(steps, step, first, per_step, per_step, min(first + 2 * per_step, len(inputs)))
        within = (point - row_bounds[row]) / (row_bounds[row + 1] - row_bounds[row])
        # Fixed point: the slot is above bit 31, and the coin below.
        stride = (offsets[row + 1] - offsets[row] << 31) // per_step
        place = min(int(within * stride), stride - 1)
        for i in range(per_step):
            slot = offsets[row] + (place >> 31)
            prefetch(address(cells) + 12 * slot)
            slots[np.uint64(ring + i)], inputs[np.uint64(first + i)] = slot, place & (2**31 - 1)
            place += stride


@kernel
def draw_noise(noise: Noise, key: int, outputs: OutIntRows) -> None:
    """Fill every column but the first."""
    _fill_noise(noise, key, 1, outputs)

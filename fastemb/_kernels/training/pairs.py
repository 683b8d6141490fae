"""Sources of training pairs. Each writes a plan for `update.apply_steps`."""

import numpy as np

from fastemb._kernels.arrays import Doubles, IntRows, Ints, Longs, OutIntRows, OutInts
from fastemb._kernels.intrinsics import address, prefetch
from fastemb._kernels.jit import helper, kernel
from fastemb._kernels.sampling import LINE_END, below, draw, is_kept, pick, random_bits
from fastemb._kernels.training.records import COUNT, FIRST, SKIPPED, UPCOMING

_STEPS_AHEAD = 4
_BUCKETS = 8192
Text = tuple[Ints, Ints, int]  # its ids, and the thresholds and the key of its subsampling
Planned = tuple[OutIntRows, OutInts, OutIntRows]  # steps, inputs and outputs


@helper
def _write_step(steps: OutIntRows, step: int, first: int, count: int, skipped: int, upcoming: int) -> None:
    row = np.uint64(step)
    steps[row, FIRST], steps[row, COUNT] = first, count
    steps[row, SKIPPED], steps[row, UPCOMING] = skipped, upcoming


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


@kernel
def plan_windows(
    text: Text, starts: Longs, length: int, window: int, shrinks: bool, shared: bool, out: Planned
) -> tuple[int, int]:
    """Plan the windows whose centres lie in the `length` positions from each start.

    Windows reach past a piece's edge but not past a line's end. A step is a whole window if `shared`,
    else one pair. Returns the numbers of steps and of inputs. The noise is left to `draw_noise`.
    """
    (ids, keep, key), (steps, inputs, outputs) = text, out
    step_count = input_count = upcoming = 0
    for piece, start in enumerate(starts):
        following = starts[min(piece + 1, len(starts) - 1)]
        for position in range(following - 16, following + length + 16, 16):
            prefetch(address(ids) + 4 * position)
        stop = min(start + length, len(ids))
        line_start = input_count
        margin = _margin(ids, keep, key, start, -1, window)
        first = _gather(ids, margin, start, keep, key, inputs, input_count)
        last = _gather(ids, start, stop, keep, key, inputs, first)
        end = _gather(ids, stop, _margin(ids, keep, key, stop - 1, 1, window) + 1, keep, key, inputs, last)
        line_stop = first
        for centre in range(first, last):
            if inputs[centre] == LINE_END:
                line_start = centre + 1
                continue
            if line_stop <= centre:
                line_stop = centre
                while line_stop < end and inputs[line_stop] != LINE_END:
                    line_stop += 1
            reach = 1 + below(random_bits(~key, start + centre - first), window) if shrinks else window
            left, right = max(line_start, centre - reach), min(line_stop, centre + reach + 1)
            # Two at a time and well ahead, so that the margins between pieces are fetched too.
            upcoming = min(upcoming + 2, centre + 3 * window + 3)
            if shared:
                _write_step(steps, step_count, left, right - left - 1, centre - left, upcoming)
                outputs[step_count, 0] = inputs[centre]
                step_count += right - left > 1
            else:
                for neighbour in range(left, right):
                    _write_step(steps, step_count, neighbour, 1, 1, upcoming)
                    outputs[step_count, 0] = inputs[centre]
                    step_count += neighbour != centre
        input_count = end
    for i in range(input_count):
        inputs[i] = max(inputs[i], 0)  # no step uses a line end, but every input must name a row
    return step_count, input_count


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
def draw_noise(table: IntRows, run_starts: Ints, key: int, observed: int, outputs: OutIntRows) -> None:
    """Fill every column of `outputs` after the `observed` ones."""
    width = outputs.shape[1]
    for step in range(len(outputs)):
        for j in range(observed, width):
            outputs[step, np.uint64(j)] = draw(table, run_starts, random_bits(key, step * width + j))

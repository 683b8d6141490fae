"""This module writes the steps and the noise of any plan, and plans pairs from a count matrix."""

import numpy as np

from fastemb._kernels.arrays import Doubles, IntRows, Ints, Longs, OutIntRows, OutInts
from fastemb._kernels.intrinsics import address, empty, least, prefetch, zeros
from fastemb._kernels.jit import allocating_kernel, helper, kernel
from fastemb._kernels.sampling import draw, pick, random_bits
from fastemb._kernels.training.records import COUNT, FIRST, SKIPPED, UPCOMING

_STEPS_AHEAD = 4
_BUCKETS = 8192
Planned = tuple[OutIntRows, OutInts, OutIntRows]  # steps, inputs and outputs
Noise = tuple[IntRows, Ints]  # an alias table of runs of equally likely ids, and where they start


@helper
def write_step(steps: OutIntRows, step: int, first: int, count: int, skipped: int, upcoming: int) -> None:
    row = np.uint64(step)
    steps[row, FIRST], steps[row, COUNT] = first, count
    steps[row, SKIPPED], steps[row, UPCOMING] = skipped, upcoming


@helper
def fill_noise(noise: Noise, key: int, observed: int, outputs: OutIntRows) -> None:
    """Fill every column of `outputs` after the `observed` ones with noise.

    Within a batch, a linear congruential generator is random enough.
    """
    bits = random_bits(key, 0)
    for row in range(len(outputs)):
        for j in range(observed, outputs.shape[1]):
            bits = bits * np.uint64(0xD1342543DE82EF95) + np.uint64(1)
            outputs[row, np.uint64(j)] = draw(noise[0], noise[1], bits)


@helper
def _point(key: int, step: int) -> float:
    bits = np.uint64(key) + np.uint64(step) * np.uint64(0x9E3779B97F4A7C15)
    return np.int64(bits >> np.uint64(11)) * 2.0**-53


@allocating_kernel
def plan_cells(table: tuple[Doubles, Ints, Longs, IntRows], key: int, first_step: int, out: Planned) -> None:
    """Plan steps that each take a row of a count matrix as the output, and inputs among its cells.

    Rows share [0, 1) between their `row_bounds`, and guide[i] is the row at i / len(guide). Steps move
    through it by the golden ratio, so every cell gets close to its due at every stage of the run,
    which independent draws would miss by the square root.
    """
    (row_bounds, guide, offsets, cells), (steps, inputs, outputs) = table, out
    per_step = len(inputs) // len(steps)
    # Visiting the steps in the order of their points walks through the table once, from end to end.
    order, places = empty(len(steps), np.int64), zeros(_BUCKETS + 1, np.int64)
    for step in range(len(steps)):
        places[int(_point(key, first_step + step) * _BUCKETS) + 1] += 1
    for bucket in range(_BUCKETS):
        places[bucket + 1] += places[bucket]
    for step in range(len(steps)):
        bucket = int(_point(key, first_step + step) * _BUCKETS)
        order[places[bucket]] = step
        places[bucket] += 1
    # A step's slots are fetched a few turns before they are read. `inputs` holds the coins meanwhile.
    slots = empty(_STEPS_AHEAD * per_step, np.int64)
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
        write_step(steps, step, first, per_step, per_step, least(first + 2 * per_step, len(inputs)))
        within = (point - row_bounds[row]) / (row_bounds[row + 1] - row_bounds[row])
        # Fixed point: the slot is above bit 31, and the coin below.
        stride = (offsets[row + 1] - offsets[row] << 31) // per_step
        place = least(int(within * stride), stride - 1)
        for i in range(per_step):
            slot = offsets[row] + (place >> 31)
            prefetch(address(cells) + 12 * slot)
            slots[np.uint64(ring + i)], inputs[np.uint64(first + i)] = slot, place & (2**31 - 1)
            place += stride


@kernel
def draw_noise(noise: Noise, key: int, outputs: OutIntRows) -> None:
    """Fill every column of `outputs` but the first with noise."""
    fill_noise(noise, key, 1, outputs)

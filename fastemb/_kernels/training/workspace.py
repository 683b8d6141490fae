"""This module finds the addresses of a plan's rows, and its repeated inputs, before a kernel follows it."""

from typing import NamedTuple

import numpy as np

from fastemb._kernels.arrays import IntRows, Ints, OutInts
from fastemb._kernels.emitter import LANES
from fastemb._kernels.intrinsics import address, empty, greatest, least, zeros
from fastemb._kernels.jit import allocating_helper, helper
from fastemb._kernels.training.marks import row_address
from fastemb._kernels.training.records import COUNT, FIRST, SKIPPED, Plan, View
from fastemb._kernels.training.step import GROUP_NOISE, MAX_GROUP, ROW_SLOTS, SLOTS

MOST_INPUTS = 20  # of one part of a step
_LISTED_AT_ONCE = MOST_INPUTS // 2  # a loop of fixed length has no branch to mispredict
REPEAT_SLOTS = 4096
STEPS_PER_LOSS_SUM = 256  # float32 sums stay accurate for this long
# Steps between two visits of recycled noise. Nearer windows have many words in common.
RECYCLING_LAG = 16


class Work(NamedTuple):
    """This record holds what `follow` reads besides the plan."""

    input_rows: np.ndarray  # addresses, parallel to the plan's inputs
    output_rows: np.ndarray  # the same for its outputs
    earliest: np.ndarray  # for each input, the first one that may move together with it
    pairs_before: np.ndarray  # each step, and the end
    part: np.ndarray  # the addresses of the inputs under training
    gathered: np.ndarray  # those of a group of recycled outputs, then of the two to fetch
    floats: np.ndarray  # losses, biases and slots
    signs: np.ndarray  # 1 - 2 * the plan's targets, and a spare row of slots
    widths: np.ndarray  # for each row of targets, how many are not −1


@helper
def locate(ids: Ints | np.flatiter, view: View, addresses: np.ndarray) -> None:
    """Write the address of each id's row. Spare entries of `addresses` start again from the first id."""
    for i in range(len(ids)):
        addresses[i] = row_address(view, ids[i])
    for i in range(len(ids), len(addresses)):
        addresses[i] = addresses[i - len(ids)] if len(ids) else 0


@helper
def signs_of(plan: Plan, work: Work, row: int) -> int:
    """Return the address of the signs that go with a row of the plan's outputs."""
    return address(work.signs) + 4 * plan.targets.shape[1] * least(row, len(plan.targets) - 1)


@helper
def width_of(work: Work, row: int) -> int:
    """Return the number of outputs that a step meets in a row of the plan's outputs."""
    return work.widths[np.uint64(least(row, len(work.widths) - 1))]


@helper
def list_inputs(rows: np.ndarray, start: int, stop: int, skipped: int, listed: np.ndarray) -> int:
    """Copy the addresses of the inputs but the skipped one, and return their number."""
    gap = skipped if start <= skipped else stop
    count = stop - start - (gap < stop)
    for first in range(0, count, _LISTED_AT_ONCE):
        for i in range(_LISTED_AT_ONCE):
            place = start + first + i
            listed[np.uint64(first + i)] = rows[np.uint64(place + (place >= gap))]
    return count


@helper
def used_bytes(dim: int) -> int:
    """Return the bytes of a row of `dim` floats, rounded up to whole SIMD vectors."""
    return -(-dim // LANES) * LANES * 4


@helper
def step_stop(steps: IntRows, step: int) -> int:
    """Return the place after a step's last input."""
    return steps[step, FIRST] + steps[step, COUNT] + (steps[step, SKIPPED] < steps[step, COUNT])


@helper
def _bound_repeats(inputs: Ints, seen: np.ndarray, earliest: OutInts) -> None:
    """Keep the third copy of a row out of the part that has the first.

    Copies that move together each take the step that one of them needed, and overshoot. Ids that are
    equal modulo REPEAT_SLOTS count as copies, which only costs time.
    """
    bound = 0
    for i in range(len(inputs)):
        slot = np.uint64(inputs[i] & (REPEAT_SLOTS - 1))
        bound = greatest(bound, seen[slot, 0])  # `seen` has the places after the last two copies
        seen[slot, 0], seen[slot, 1], earliest[i] = seen[slot, 1], i + 1, bound


@allocating_helper
def prepare(plan: Plan, output_view: View) -> Work:
    """Return the `Work` for a plan, complete except for the addresses of the inputs.

    The arrays have spare entries, because the last steps read on past the plan's end.
    """
    outputs = plan.outputs
    work = Work(
        empty(len(plan.inputs) + plan.upcoming_count + MOST_INPUTS, np.int64),
        empty(outputs.size + outputs.shape[1] * GROUP_NOISE * RECYCLING_LAG, np.int64),
        empty(len(plan.inputs), np.int32),
        zeros(len(plan.steps) + 1, np.int32),
        empty(MOST_INPUTS, np.int64),
        empty(2 * MAX_GROUP + 1, np.int64),
        zeros(SLOTS + ROW_SLOTS * (MOST_INPUTS + 1), np.float32),
        zeros(plan.targets.size + ROW_SLOTS, np.float32),
        zeros(len(plan.targets), np.int32),
    )
    for row in range(len(plan.targets)):
        width = 0
        for j in range(plan.targets.shape[1]):
            width += plan.targets[row, j] >= 0
            work.signs[row * plan.targets.shape[1] + j] = 1 - 2 * plan.targets[row, j]
        work.widths[row] = width
    for step in range(len(plan.steps)):
        work.pairs_before[step + 1] = work.pairs_before[step] + plan.steps[step, COUNT]
    locate(outputs.flat, output_view, work.output_rows)  # `reshape` is slow to compile
    _bound_repeats(plan.inputs, zeros((REPEAT_SLOTS, 2), np.int32), work.earliest)
    return work


@helper
def collect_losses(floats: np.ndarray) -> float:
    total = 0.0
    for lane in range(LANES):
        total += floats[lane]
        floats[lane] = 0
    return total

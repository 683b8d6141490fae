"""The Hogwild optimiser. It follows a plan of steps and does not know where the pairs came from."""

from typing import NamedTuple

import numpy as np

from fastemb._kernels.intrinsics import address
from fastemb._kernels.jit import Floats, IntRows, Ints, OutFloatRows, helper, kernel
from fastemb._kernels.training.step import (
    GROUP_NOISE,
    MAX_GROUP,
    apply_gradients,
    apply_recycled_gradients,
    write_gradients,
    write_logits,
)
from fastemb._kernels.training.workspace import (
    BIASES,
    FIRST,
    MOST_INPUTS,
    RECYCLING_LAG,
    SKIPPED,
    SLOTS,
    UPCOMING,
    Work,
    collect_losses,
    locate,
    prepare,
    step_stop,
    used_bytes,
)

_RECYCLED_STEPS_AHEAD = 2
_LISTED_AT_ONCE = MOST_INPUTS // 2  # a loop of fixed length has no branch to mispredict
_OUTPUTS_AHEAD = 2 * MAX_GROUP
_STEPS_PER_LOSS_SUM = 256  # float32 sums stay accurate for this long


@helper
def _part_stop(earliest: Ints, start: int, stop: int, skipped: int, most_inputs: int) -> int:
    """The end of the next inputs that may move together."""
    stop = min(stop, start + most_inputs + (start <= skipped < start + most_inputs))
    while earliest[np.uint64(stop - 1)] > start:
        stop -= 1
    return stop


@helper
def _list_part(rows: np.ndarray, start: int, stop: int, skipped: int, part: np.ndarray) -> int:
    """Copy the addresses of the inputs but the skipped one, and return their number."""
    gap = skipped if start <= skipped else stop
    count = stop - start - (gap < stop)
    for first in range(0, count, _LISTED_AT_ONCE):
        for i in range(_LISTED_AT_ONCE):
            place = start + first + i
            part[np.uint64(first + i)] = rows[np.uint64(place + (place >= gap))]
    return count


class _Group(NamedTuple):
    """Outputs that a step takes together, and the rows to fetch meanwhile."""

    rows: int
    size: int
    first_is_observed: bool
    is_recycled: bool
    upcoming_rows: int
    upcoming_count: int  # of inputs


@helper
def _train_group(
    steps: IntRows, step: int, group: _Group, work: Work, most_inputs: int, dim: int, rate: float
) -> None:
    row_bytes, part, losses = used_bytes(dim), address(work.part), address(work.floats)
    biases, slots, fetched = losses + 4 * BIASES, losses + 4 * SLOTS, group.upcoming_count
    start, stop, skipped = (
        steps[step, FIRST],
        step_stop(steps, step),
        steps[step, FIRST] + steps[step, SKIPPED],
    )
    upcoming_inputs = address(work.input_rows) + 8 * min(steps[step, UPCOMING], len(work.earliest))
    while start < stop:
        start += start == skipped
        end = _part_stop(work.earliest, start, stop, skipped, most_inputs)
        count = _list_part(work.input_rows, start, end, skipped, work.part)
        write_logits(part, count, group.rows, group.size, row_bytes, slots)
        write_gradients(count, group.size, group.first_is_observed, biases, rate, slots, losses)
        upcoming = (group.upcoming_rows, upcoming_inputs, fetched)
        if group.is_recycled:
            apply_recycled_gradients(part, count, group.rows, group.size, *upcoming, row_bytes, slots)
        else:
            apply_gradients(part, count, group.rows, group.size, *upcoming, row_bytes, slots)
        start, fetched = end, 1


@helper
def _recycled_group(work: Work, step: int, width: int, column: int, with_observed: bool) -> _Group:
    """The noise in one column of this step and of later ones, the farthest and so the newest first."""
    located, gathered, span = work.output_rows, work.gathered, (GROUP_NOISE - 1) * RECYCLING_LAG
    gathered[0], later = located[np.uint64(step * width)], step + _RECYCLED_STEPS_AHEAD
    for j in range(GROUP_NOISE):
        gathered[1 + j] = located[np.uint64((step + span - j * RECYCLING_LAG) * width + column)]
    gathered[MAX_GROUP] = located[np.uint64(later * width)]
    gathered[MAX_GROUP + 1] = located[np.uint64((later + span) * width + column)]
    rows = address(gathered) + 8 * (1 - with_observed)
    return _Group(rows, GROUP_NOISE + with_observed, with_observed, True, rows + 8 * MAX_GROUP, 1)


@helper
def _drawn_group(
    work: Work, step: int, outputs: IntRows, column: int, biases: Floats, upcoming_count: int
) -> _Group:
    """The noise from a column of the step's outputs on. The first group has the observed output too."""
    start, width = column - (column == 1), outputs.shape[1]
    size = min(column + GROUP_NOISE, width) - start
    for j in range(size if len(biases) else 0):
        work.floats[BIASES + j] = biases[outputs[step, start + j]]
    rows = address(work.output_rows) + 8 * (step * width + start)
    return _Group(rows, size, start == 0, False, rows + 8 * _OUTPUTS_AHEAD, 1 if start else upcoming_count)


@helper
def follow(
    steps: IntRows,
    span: tuple[int, int],
    outputs: IntRows,
    work: Work,
    biases: Floats,
    upcoming_count: int,
    most_inputs: int,
    recycles: bool,
    dim: int,
    rate: float,
) -> float:
    """Take a span of the steps, and return their summed loss."""
    width, total = outputs.shape[1], 0.0
    for first in range(span[0], span[1], _STEPS_PER_LOSS_SUM):
        stop = min(first + _STEPS_PER_LOSS_SUM, span[1])
        if recycles:
            for step in range(first, stop):
                # A call of its own for the first group, so that each is compiled for its constant size.
                group = _recycled_group(work, step, width, 1, True)
                _train_group(steps, step, group, work, most_inputs, dim, rate)
                for column in range(2, width):
                    group = _recycled_group(work, step, width, column, False)
                    _train_group(steps, step, group, work, most_inputs, dim, rate)
        else:
            for step in range(first, stop):
                for column in range(1, width, GROUP_NOISE):
                    group = _drawn_group(work, step, outputs, column, biases, upcoming_count)
                    _train_group(steps, step, group, work, most_inputs, dim, rate)
        total += collect_losses(work.floats)
    return total


@kernel
def apply_steps(
    steps: IntRows,
    inputs: Ints,
    outputs: IntRows,
    upcoming_count: int,
    most_inputs: int,
    recycles: bool,
    input_matrix: OutFloatRows,
    output_matrix: OutFloatRows,
    private_inputs: OutFloatRows,
    private_outputs: OutFloatRows,
    biases: Floats,
    dim: int,
    rate: float,
) -> float:
    """Follow a plan, and return the summed loss.

    Each step has one row of `outputs`: the observed id, then noise. It is taken in parts of up to
    GROUP_NOISE noise ids and `most_inputs` inputs, each from the rows as the last part left them. Rows are
    padded with zeros to a multiple of 16 floats. The first ids live in the private matrices, which may
    be empty. `biases`, unless empty, holds a constant to add to each output's logits.

    If the plan `recycles`, it has no biases, and each noise id stands for a whole group: itself and those
    below it, RECYCLING_LAG steps apart. Past the last step they come from the first.
    """
    work = prepare(inputs, outputs, upcoming_count, output_matrix, private_outputs)
    locate(inputs, input_matrix, private_inputs, work.input_rows)
    return follow(
        steps, (0, len(steps)), outputs, work, biases, upcoming_count, most_inputs, recycles, dim, rate
    )


@kernel
def merge_private(shared: OutFloatRows, private: OutFloatRows, start: OutFloatRows, share: float) -> None:
    """Add a share of each private row's change since `start` to the shared row."""
    for row in range(len(private)):
        for column in range(private.shape[1]):
            shared[row, column] += np.float32(share) * (private[row, column] - start[row, column])

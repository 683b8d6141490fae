"""In CBOW, the mean of a window predicts its centre. A group of windows shares its noise.

H = array([W[window].mean(axis=0) for window in group])
moved = H after a step against C[its centre] and C[noise]       # step.py, in the paired form
W[window] += moved[i] - H[i]                                    # in full to each row, as in word2vec.c

With `sizes`, input i stands for the mean of sizes[i] rows. H is then the sum of all those rows, and
they share the change.
"""

from typing import NamedTuple

import numpy as np

from fastemb._kernels.arrays import Floats, IntRows, Ints
from fastemb._kernels.intrinsics import address, emitted, empty, greatest, least, prefetch
from fastemb._kernels.jit import allocating_helper, allocating_kernel, helper
from fastemb._kernels.training import means
from fastemb._kernels.training.records import COUNT, FIRST, SKIPPED, TAG_COUNT, TAGS, Plan, View
from fastemb._kernels.training.step import (
    MAX_GROUP,
    MOST_PAIRED,
    SLOTS,
    apply_classic_gradients,
    apply_gradients,
    apply_paired_gradients,
    write_classic_gradients,
    write_gradients,
    write_paired_gradients,
)
from fastemb._kernels.training.workspace import (
    MOST_INPUTS,
    STEPS_PER_LOSS_SUM,
    Work,
    collect_losses,
    list_inputs,
    locate,
    prepare,
    signs_of,
    step_stop,
    used_bytes,
    width_of,
)

_INPUTS_AHEAD = 80  # past the stretch of text over which the groups are interleaved
_write_mean = emitted(means.write_mean, ahead=0)
_add_change = emitted(means.add_change, ahead=0)


class Hidden(NamedTuple):
    """This record holds the hidden rows H of one group of windows."""

    rows: np.ndarray  # the addresses of a group's means, then of their centres
    floats: np.ndarray  # each mean and its copy
    copy_offset: int
    windows: np.ndarray  # for each mean, the addresses of its inputs
    counts: np.ndarray  # of those
    scales: np.ndarray  # of their changes
    weights: np.ndarray


@helper
def _tag_count(steps: IntRows, step: int) -> int:
    return steps[step, TAG_COUNT] if steps.shape[1] > TAGS else 0


@allocating_helper
def allocate_hidden(plan: Plan, view: View) -> Hidden:
    stride, longest = view.shared.values.shape[1], 0
    for step in range(len(plan.steps)):
        longest = greatest(longest, plan.steps[step, COUNT] + _tag_count(plan.steps, step))
    floats, rows = empty(2 * MOST_PAIRED * stride, np.float32), empty(2 * MOST_PAIRED, np.int64)
    scales, weights = empty(MOST_PAIRED, np.float32), empty(longest + 1, np.float32)
    for i in range(MOST_PAIRED):
        rows[i], scales[i] = address(floats) + 8 * stride * i, 1
    windows, counts = (
        empty((MOST_PAIRED, longest + MOST_INPUTS), np.int64),
        empty(MOST_PAIRED, np.int64),
    )
    return Hidden(rows, floats, 4 * stride, windows, counts, scales, weights)


@helper
def _has_repeats(steps: IntRows, step: int, earliest: Ints) -> bool:
    """Return whether the step's window, with its centre, holds a row three times."""
    return earliest[np.uint64(step_stop(steps, step) - 1)] > steps[step, FIRST]


@helper
def _part_stop(steps: IntRows, start: int, stop: int, earliest: Ints) -> int:
    """Return the end of the next steps that may move together. A window with repeats begins a new part."""
    end = start + 1
    while end < stop and not _has_repeats(steps, end, earliest):
        end += 1
    return end


@helper
def _write_hidden(
    plan: Plan, step: int, work: Work, hidden: Hidden, i: int, sizes: Floats, row_bytes: int
) -> None:
    steps, window, out = plan.steps, hidden.windows[i], hidden.rows[i]
    first, skipped = steps[step, FIRST], steps[step, FIRST] + steps[step, SKIPPED]
    later = work.input_rows[np.uint64(least(skipped + _INPUTS_AHEAD, len(work.input_rows) - 1))]
    for line in range(0, row_bytes, 64):
        prefetch(later + line)
    words = count = 1
    if steps[step, COUNT] == steps[step, SKIPPED] == 1:  # as all of DBOW's are
        window[0] = work.input_rows[np.uint64(first)]
    else:
        words = count = list_inputs(work.input_rows, first, step_stop(steps, step), skipped, window)
    for j in range(_tag_count(steps, step)):
        window[count], count = work.input_rows[steps[step, TAGS] + j], count + 1
    hidden.counts[i], hidden.weights[0], total = count, np.float32(1) / np.float32(count), np.float32(0)
    for j in range(count if len(sizes) else 0):
        place = first + j + (first + j >= skipped) if j < words else steps[step, TAGS] + j - words
        hidden.weights[j] = sizes[plan.inputs[place]]
        total += hidden.weights[j]
    if len(sizes):
        hidden.scales[i] = np.float32(1) / total
    stride = 4 if len(sizes) else 0
    _write_mean(
        address(window), address(hidden.weights), stride, count, row_bytes, out, out + hidden.copy_offset
    )


@helper
def _train_means(
    count: int, plan: Plan, first: int, work: Work, hidden: Hidden, dim: int, rate: float
) -> None:
    """Train the means of `count` steps from `first` on, and prefetch the next group's centres and noise."""
    (group, place), stride = divmod(first, plan.most_inputs), 8 * plan.outputs.shape[1]
    centres, signs = address(work.output_rows) + group * stride, signs_of(plan, work, group)
    noise, width, done = centres + 8 * plan.most_inputs, width_of(work, group), 0
    inputs, row_bytes, losses = address(hidden.rows), used_bytes(dim), address(work.floats)
    slots, next_centres = losses + 4 * SLOTS, centres + stride + 8 * place
    for i in range(count):
        hidden.rows[MOST_PAIRED + i] = work.output_rows[group * plan.outputs.shape[1] + place + i]
    if width > 1:  # only a path can be shorter, and it has a row to itself
        done = least(width, MAX_GROUP)
        write_paired_gradients(inputs, count, noise, done - 1, 0, row_bytes, signs, rate, losses)
        apply_paired_gradients(
            inputs, count, noise, done - 1, noise + stride, next_centres, count, row_bytes, slots
        )
    for column in range(done, width, MAX_GROUP):
        rows, size = noise + 8 * (column - 1), least(width - column, MAX_GROUP)
        write_gradients(inputs, count, rows, size, 0, row_bytes, signs + 4 * column, rate, losses)
        apply_gradients(inputs, count, rows, size, rows + stride, inputs, 1, row_bytes, slots)


@helper
def _train_classic(
    count: int, plan: Plan, first: int, work: Work, hidden: Hidden, dim: int, rate: float
) -> None:
    inputs, row_bytes, losses, width = (
        address(hidden.rows),
        used_bytes(dim),
        address(work.floats),
        plan.outputs.shape[1],
    )
    for column in range(0, width, MAX_GROUP):
        rows, size = (
            address(work.output_rows) + 8 * (first * width + column),
            least(width - column, MAX_GROUP),
        )
        signs = signs_of(plan, work, 0) + 4 * column
        write_classic_gradients(inputs, count, rows, size, 8 * width, row_bytes, signs, rate, losses)
        apply_classic_gradients(inputs, count, rows, size, 8 * width, inputs, row_bytes, losses + 4 * SLOTS)


@helper
def follow(
    plan: Plan, span: tuple[int, int], work: Work, hidden: Hidden, sizes: Floats, dim: int, rate: float
) -> float:
    """Take a span of the steps, and return their summed loss."""
    steps, group_size, start, total, row_bytes = plan.steps, plan.most_inputs, span[0], 0.0, used_bytes(dim)
    while start < span[1]:
        stop = _part_stop(
            steps, start, least(span[1], start - start % group_size + group_size), work.earliest
        )
        for i in range(stop - start):
            _write_hidden(plan, start + i, work, hidden, i, sizes, row_bytes)
        if plan.is_classic:
            _train_classic(stop - start, plan, start, work, hidden, dim, rate)
        else:
            _train_means(stop - start, plan, start, work, hidden, dim, rate)
        for i in range(stop - start):
            window, moved = address(hidden.windows[i]), hidden.rows[i]
            _add_change(
                window, hidden.counts[i], row_bytes, moved, moved + hidden.copy_offset, hidden.scales[i]
            )
        if stop == span[1] or stop // STEPS_PER_LOSS_SUM > start // STEPS_PER_LOSS_SUM:
            total += collect_losses(work.floats)
        start = stop
    return total


@allocating_kernel
def apply_steps(plan: Plan, inputs: View, outputs: View, sizes: Floats, rate: float) -> float:
    """Follow a CBOW plan, and return the summed loss.

    Unless the plan is classic, a row of outputs has the centres of `most_inputs` steps, then their noise.
    """
    work, hidden = prepare(plan, outputs), allocate_hidden(plan, inputs)
    locate(plan.inputs, inputs, work.input_rows)
    return follow(plan, (0, len(plan.steps)), work, hidden, sizes, inputs.dim, rate)

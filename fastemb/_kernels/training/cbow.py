"""CBOW: the mean of a window predicts its centre. A group of neighbouring windows shares its noise.

H = array([W[window].mean(axis=0) for window in group])
moved = H after a step against C[its centre] and C[noise]       # step.py, in the paired form
W[window] += moved[i] - H[i]                                    # in full to each row, as in word2vec.c
"""

from typing import NamedTuple

import numpy as np

from fastemb._kernels.arrays import IntRows, Ints
from fastemb._kernels.intrinsics import address, emitted, prefetch
from fastemb._kernels.jit import allocating_helper, helper, kernel
from fastemb._kernels.training import means
from fastemb._kernels.training.records import FIRST, SKIPPED, Plan, View
from fastemb._kernels.training.step import (
    GROUP_NOISE,
    MAX_GROUP,
    MOST_PAIRED,
    SLOTS,
    apply_gradients,
    apply_paired_gradients,
    write_gradients,
    write_paired_gradients,
)
from fastemb._kernels.training.workspace import (
    Work,
    collect_losses,
    locate,
    prepare,
    signs_of,
    step_stop,
    used_bytes,
)

_INPUTS_AHEAD = 16
_write_mean = emitted(means.write_mean, ahead=0, one_weight=True)
_add_change = emitted(means.add_change, ahead=0)


class Hidden(NamedTuple):
    """The rows of H for one group."""

    rows: np.ndarray  # the addresses of a group's means, then of their centres
    floats: np.ndarray  # a weight, then each mean and its copy
    copy_offset: int


@allocating_helper
def allocate_hidden(stride: int) -> Hidden:
    floats = np.empty(32 + 2 * MOST_PAIRED * stride, np.float32)
    floats, rows = floats[-address(floats) % 64 // 4 :], np.empty(2 * MOST_PAIRED, np.int64)
    for i in range(MOST_PAIRED):
        rows[i] = address(floats) + 64 + 8 * stride * i
    return Hidden(rows, floats, 4 * stride)


@helper
def _part_stop(steps: IntRows, start: int, stop: int, earliest: Ints) -> int:
    """The end of the next steps that may move together: their windows hold no row three times."""
    end, first = start + 1, steps[start, FIRST]
    while end < stop and earliest[np.uint64(step_stop(steps, end) - 1)] <= first:
        end += 1
    return end


@helper
def _toggle_gap(rows: np.ndarray, start: int, stop: int, skipped: int) -> int:
    """Swap the skipped input with the last, so that the others stand together. Returns their number."""
    has_gap = (start <= skipped) & (skipped < stop)
    gap, last = np.uint64(skipped if has_gap else stop - 1), np.uint64(stop - 1)
    rows[gap], rows[last] = rows[last], rows[gap]
    return stop - start - has_gap


@helper
def _train_means(
    count: int, plan: Plan, first: int, work: Work, hidden: Hidden, dim: int, rate: float
) -> None:
    """Those of `count` steps from the `first` on, while the next group's centres and noise are fetched."""
    (group, place), width = divmod(first, plan.most_inputs), plan.outputs.shape[1]
    centres, signs = address(work.output_rows) + 8 * group * width, signs_of(plan, work, group)
    noise, negatives = centres + 8 * plan.most_inputs, width - plan.most_inputs
    next_centres, next_noise = centres + 8 * (width + place), noise + 8 * width
    inputs, row_bytes, losses = address(hidden.rows), used_bytes(dim), address(work.floats)
    slots, size = losses + 4 * SLOTS, min(negatives, GROUP_NOISE)
    write_paired_gradients(inputs, count, noise, size, 0, row_bytes, signs, rate, losses)
    apply_paired_gradients(inputs, count, noise, size, next_noise, next_centres, count, row_bytes, slots)
    for done in range(size, negatives, MAX_GROUP):
        rows, size = noise + 8 * done, min(negatives - done, MAX_GROUP)
        write_gradients(inputs, count, rows, size, 0, row_bytes, signs + 4 * (1 + done), rate, losses)
        apply_gradients(inputs, count, rows, size, next_noise + 8 * done, inputs, 1, row_bytes, slots)


@helper
def follow(plan: Plan, span: tuple[int, int], work: Work, hidden: Hidden, dim: int, rate: float) -> float:
    """Take a span of the steps, and return their summed loss."""
    input_rows, width, row_bytes = work.input_rows, plan.outputs.shape[1], used_bytes(dim)
    steps, group_size, start, total = plan.steps, plan.most_inputs, span[0], 0.0
    while start < span[1]:
        group, place = divmod(start, group_size)
        stop = _part_stop(steps, start, min(span[1], start - place + group_size), work.earliest)
        for i in range(stop - start):
            first, end = steps[start + i, FIRST], step_stop(steps, start + i)
            skipped, out = first + steps[start + i, SKIPPED], hidden.rows[i]
            later = input_rows[np.uint64(min(skipped + _INPUTS_AHEAD, len(input_rows) - 1))]
            for line in range(0, row_bytes, 64):
                prefetch(later + line)
            count = _toggle_gap(input_rows, first, end, skipped)
            hidden.floats[0] = np.float32(1) / np.float32(count)
            window = address(input_rows) + 8 * first
            _write_mean(window, address(hidden.floats), count, row_bytes, out, copy=out + hidden.copy_offset)
            _toggle_gap(input_rows, first, end, skipped)
            hidden.rows[MOST_PAIRED + i] = work.output_rows[group * width + place + i]
        _train_means(stop - start, plan, start, work, hidden, dim, rate)
        for i in range(stop - start):
            first, end = steps[start + i, FIRST], step_stop(steps, start + i)
            skipped, moved = first + steps[start + i, SKIPPED], hidden.rows[i]
            window, count = address(input_rows) + 8 * first, _toggle_gap(input_rows, first, end, skipped)
            _add_change(window, count, row_bytes, after=moved, before=moved + hidden.copy_offset, scale=1.0)
            _toggle_gap(input_rows, first, end, skipped)
        start, total = stop, total + collect_losses(work.floats)
    return total


@kernel
def apply_steps(plan: Plan, inputs: View, outputs: View, rate: float) -> float:
    """A row of the plan's outputs serves `most_inputs` steps: it has the centre of each, then their noise."""
    work, hidden = prepare(plan, outputs), allocate_hidden(inputs.shared.values.shape[1])
    locate(plan.inputs, inputs, work.input_rows)
    return follow(plan, (0, len(plan.steps)), work, hidden, inputs.dim, rate)

"""This module takes steps in which each input meets each output.

The steps follow a plan, wherever its pairs came from.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastemb._kernels.arrays import Floats, Ints
from fastemb._kernels.intrinsics import address, least
from fastemb._kernels.jit import allocating_kernel, helper
from fastemb._kernels.training.records import FIRST, SKIPPED, UPCOMING, Plan, View
from fastemb._kernels.training.step import (
    BIASES,
    GROUP_NOISE,
    MAX_GROUP,
    SLOTS,
    apply_classic_gradients,
    apply_gradients,
    apply_recycled_gradients,
    write_classic_gradients,
    write_gradients,
)
from fastemb._kernels.training.workspace import (
    RECYCLING_LAG,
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

_STEPS_AHEAD = 4  # of fetching; a row that another core has written takes as long as two
# The forms of a step. FULL is SHARED with exactly MAX_GROUP outputs, as five negatives give.
SHARED, FULL, RECYCLED, CLASSIC = range(4)


@helper
def _part_stop(earliest: Ints, start: int, stop: int, skipped: int, most_inputs: int) -> int:
    """Return the end of the next inputs that may move together."""
    stop = least(stop, start + most_inputs + (start <= skipped < start + most_inputs))
    while earliest[np.uint64(stop - 1)] > start:
        stop -= 1
    return stop


class _OutputGroup(NamedTuple):
    """A group holds the outputs that a step takes together."""

    rows: int
    size: int
    signs: int
    upcoming_rows: int  # to fetch meanwhile
    upcoming_count: int  # of inputs


def _group_trainer(form: int) -> Callable[..., None]:
    @helper
    def train_group(plan: Plan, step: int, group: _OutputGroup, work: Work, dim: int, rate: float) -> None:
        steps, row_bytes, part, floats = plan.steps, used_bytes(dim), address(work.part), address(work.floats)
        start, stop, slots = steps[step, FIRST], step_stop(steps, step), floats + 4 * SLOTS
        skipped, stride = start + steps[step, SKIPPED], 8 * plan.outputs.shape[1]
        rows, size, signs, upcoming_rows, fetched = group
        if form == FULL:
            size = MAX_GROUP  # so that the other sizes are not compiled
        upcoming_inputs = address(work.input_rows) + 8 * least(steps[step, UPCOMING], len(plan.inputs))
        while start < stop:
            start += start == skipped
            end = _part_stop(work.earliest, start, stop, skipped, plan.most_inputs)
            count = list_inputs(work.input_rows, start, end, skipped, work.part)
            if form == CLASSIC:
                write_classic_gradients(part, count, rows, size, stride, row_bytes, signs, rate, floats)
                apply_classic_gradients(part, count, rows, size, stride, upcoming_inputs, row_bytes, slots)
                rows += count * stride
            else:
                write_gradients(part, count, rows, size, 0, row_bytes, signs, rate, floats)
                upcoming = (upcoming_rows, upcoming_inputs, fetched)
                if form == RECYCLED:
                    apply_recycled_gradients(part, count, rows, size, *upcoming, row_bytes, slots)
                else:
                    apply_gradients(part, count, rows, size, *upcoming, row_bytes, slots)
            start, fetched = end, 1

    return train_group


@helper
def _recycled_group(plan: Plan, work: Work, step: int, column: int, with_observed: bool) -> _OutputGroup:
    """Return the group of the noise in one column of this step and of later steps.

    The farthest step's noise, which is the newest, comes first.
    """
    located, gathered, span = work.output_rows, work.gathered, (GROUP_NOISE - 1) * RECYCLING_LAG
    width = plan.outputs.shape[1]
    gathered[0], later = located[np.uint64(step * width)], step + _STEPS_AHEAD
    for j in range(GROUP_NOISE):
        gathered[1 + j] = located[np.uint64((step + span - j * RECYCLING_LAG) * width + column)]
    gathered[MAX_GROUP] = located[np.uint64(later * width)]
    gathered[MAX_GROUP + 1] = located[np.uint64((later + span) * width + column)]
    rows = address(gathered) + 8 * (1 - with_observed)
    signs = signs_of(plan, work, step) + 4 * ((column - 1) * GROUP_NOISE + 1 - with_observed)
    return _OutputGroup(rows, GROUP_NOISE + with_observed, signs, rows + 8 * MAX_GROUP, 1)


@helper
def _drawn_group(plan: Plan, work: Work, step: int, start: int, biases: Floats) -> _OutputGroup:
    """Return the group of the step's outputs from the column `start` on."""
    width, row = plan.outputs.shape[1], work.pairs_before[step] if plan.is_classic else step
    size, rows = (
        least(MAX_GROUP, width_of(work, step) - start),
        address(work.output_rows) + 8 * (row * width + start),
    )
    for j in range(size if len(biases) else 0):
        work.floats[BIASES + j] = biases[plan.outputs[step, start + j]]
    signs = signs_of(plan, work, step) + 4 * start
    return _OutputGroup(
        rows, size, signs, rows + 8 * _STEPS_AHEAD * width, 1 if start else plan.upcoming_count
    )


def follower(form: int) -> Callable[..., float]:
    """Return a function that takes a span of steps in the given form.

    Each form is compiled separately, so that a run compiles only its own.
    """
    train_group = _group_trainer(form)

    @helper
    def follow(plan: Plan, span: tuple[int, int], work: Work, biases: Floats, dim: int, rate: float) -> float:
        """Take a span of the steps, and return their summed loss."""
        total = 0.0
        for first in range(span[0], span[1], STEPS_PER_LOSS_SUM):
            for step in range(first, least(first + STEPS_PER_LOSS_SUM, span[1])):
                if form == RECYCLED:
                    # A call of its own for the first group, so that each is compiled for its constant size.
                    train_group(plan, step, _recycled_group(plan, work, step, 1, True), work, dim, rate)
                    for column in range(2, plan.outputs.shape[1]):
                        group = _recycled_group(plan, work, step, column, False)
                        train_group(plan, step, group, work, dim, rate)
                else:
                    for column in range(0, width_of(work, step), MAX_GROUP):
                        train_group(
                            plan, step, _drawn_group(plan, work, step, column, biases), work, dim, rate
                        )
            total += collect_losses(work.floats)
        return total

    return follow


def form_of(plan: Plan) -> int:
    if plan.is_classic or plan.recycles:
        return CLASSIC if plan.is_classic else RECYCLED
    return FULL if plan.targets.shape == (1, MAX_GROUP) and plan.targets[0, -1] >= 0 else SHARED


def _kernel_for(form: int) -> Callable[..., tuple[float, int]]:
    follow = follower(form)

    @allocating_kernel
    def apply_steps(
        plan: Plan, inputs: View, outputs: View, biases: Floats, rate: float
    ) -> tuple[float, int]:
        work = prepare(plan, outputs)
        locate(plan.inputs, inputs, work.input_rows)
        return follow(plan, (0, len(plan.steps)), work, biases, inputs.dim, rate), work.pairs_before[-1]

    return apply_steps


_KERNELS = {form: _kernel_for(form) for form in (SHARED, FULL, RECYCLED, CLASSIC)}


def apply_steps(plan: Plan, inputs: View, outputs: View, biases: Floats, rate: float) -> tuple[float, int]:
    """Follow a plan, and return the summed loss and the number of pairs.

    A step is taken in parts of up to MAX_GROUP outputs and `most_inputs` inputs, each from the rows as the
    last part left them. `biases`, unless empty, holds a constant to add to each output's logits.

    A plan that is classic or recycles has no biases. If it recycles, each output but the first stands for a
    whole group: itself and those below it, RECYCLING_LAG steps apart. Past the last step they come from the
    first.
    """
    return _KERNELS[form_of(plan)](plan, inputs, outputs, biases, rate)

"""This module trains inputs that are the mean of a bag of rows, and adds each change to all of those rows.

Composing an input costs more than training it, so a stretch, some steps in a row, shares the work:

    composed = B @ rows                     # once for each distinct input; B holds the bags' weights
    moved = train(composed)                 # as plain rows
    rows += (B > 0).T @ (moved - composed)
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastemb._kernels.arrays import Floats, IntRows, Ints
from fastemb._kernels.emitter import Emitter
from fastemb._kernels.intrinsics import Address, address, emitted, empty, greatest, least, prefetch, zeros
from fastemb._kernels.jit import allocating_helper, allocating_kernel, helper
from fastemb._kernels.training import cbow, means, update
from fastemb._kernels.training.marks import row_address
from fastemb._kernels.training.records import FIRST, Bags, Plan, View
from fastemb._kernels.training.workspace import prepare, step_stop, used_bytes

# Inputs that share rows each take the step that one of them needed. So a change is scaled down where
# the changes of its kin would move it more than this many times as far.
MOST_CROWDING = 2
STRETCH_INPUTS = 96  # longer ones compose fewer rows, but are no faster, as those leave the CPU's cache
SLOTS = 4096  # of the tables that find repeated inputs and rows; a collision only costs a little speed
_ROWS_AHEAD = 20
_BAGS_AHEAD = 24
_COPIED_AT_ONCE = 32
_write_mean = emitted(means.write_mean, ahead=_ROWS_AHEAD)
_add_change = emitted(means.add_change, ahead=_ROWS_AHEAD)


class Composed(NamedTuple):
    """This record holds the distinct inputs of the stretch under training."""

    ids: np.ndarray
    places: np.ndarray  # by id modulo SLOTS: where in `ids` it may be
    starts: np.ndarray  # of their members, which lie back to back in the next three
    members: np.ndarray
    member_rows: np.ndarray  # addresses
    weights: np.ndarray
    users: np.ndarray  # by row modulo SLOTS: how many members are that row
    floats: np.ndarray  # for each input, the row under training and then the row as it was composed


@emitted
def _copy_some(emit: Emitter, source: Address, target: Address) -> None:
    """Copy a fixed number of four-byte values, so that no branch is mispredicted."""
    emit.store(target, emit.load(source, _COPIED_AT_ONCE))


@allocating_helper
def _allocate(steps: IntRows, bags: Bags, view: View) -> Composed:
    length = STRETCH_INPUTS
    for step in range(len(steps)):
        length = greatest(length, step_stop(steps, step) - steps[step, FIRST])
    members = length * bags.largest + _COPIED_AT_ONCE + _ROWS_AHEAD
    return Composed(
        zeros(length, np.int32),
        zeros(SLOTS, np.int32),
        zeros(length + 1, np.int64),
        empty(members, np.int32),
        empty(members, np.int64),
        empty(members, np.float32),
        empty(SLOTS, np.int32),
        empty(2 * length * view.shared.values.shape[1], np.float32),
    )


@helper
def _next_stretch(steps: IntRows, start: int) -> tuple[int, int, int]:
    """Return the step before which the stretch from `start` ends, and the span of the stretch's inputs."""
    stop, low, high = start + 1, np.int64(steps[start, FIRST]), step_stop(steps, start)
    while stop < len(steps):
        wider = least(low, steps[stop, FIRST]), greatest(high, step_stop(steps, stop))
        if wider[1] - wider[0] > STRETCH_INPUTS:
            break
        stop, (low, high) = stop + 1, wider
    return stop, low, high  # type: ignore[return-value]


@helper
def _list_bag(bags: Bags, bag: int, composed: Composed, place: int) -> None:
    start, size, to = bags.offsets[bag], bags.offsets[bag + 1] - bags.offsets[bag], composed.starts[place]
    if size <= _COPIED_AT_ONCE <= len(bags.members) - start:
        _copy_some(address(bags.members) + 4 * start, address(composed.members) + 4 * to)
        _copy_some(address(bags.weights) + 4 * start, address(composed.weights) + 4 * to)
    else:
        for j in range(size):
            composed.members[to + j] = bags.members[start + j]
            composed.weights[to + j] = bags.weights[start + j]
    composed.ids[place], composed.starts[place + 1] = bag, to + size


@helper
def _compose(
    inputs: Ints, span: tuple[int, int], bags: Bags, view: View, composed: Composed, input_rows: np.ndarray
) -> int:
    """Point `input_rows` at a composed row for each input in the span, and return the number of such rows."""
    stride, row_bytes, count = 4 * view.shared.values.shape[1], used_bytes(view.dim), 0
    for i in range(span[0], span[1]):
        prefetch(address(bags.offsets) + 8 * inputs[least(i + 2 * _BAGS_AHEAD, len(inputs) - 1)])
        ahead = 4 * bags.offsets[inputs[least(i + _BAGS_AHEAD, len(inputs) - 1)]]
        for line in (0, 64, 128):
            prefetch(address(bags.members) + ahead + line)
            prefetch(address(bags.weights) + ahead + line)
        slot = inputs[i] & (SLOTS - 1)
        if composed.places[slot] >= count or composed.ids[composed.places[slot]] != inputs[i]:
            _list_bag(bags, inputs[i], composed, count)
            composed.places[slot], count = count, count + 1
        input_rows[i] = address(composed.floats) + 2 * stride * composed.places[slot]
    for slot in range(SLOTS):
        composed.users[slot] = 0
    for j in range(composed.starts[count]):
        composed.member_rows[j] = row_address(view, composed.members[j])
        composed.users[np.uint64(composed.members[j] & (SLOTS - 1))] += 1
    for place in range(count):
        start, stop = composed.starts[place], composed.starts[place + 1]
        rows, weights = address(composed.member_rows) + 8 * start, address(composed.weights) + 4 * start
        out = address(composed.floats) + 2 * stride * place
        _write_mean(rows, weights, 4, count=stop - start, row_bytes=row_bytes, out=out, copy=out + stride)
    return count


@helper
def _hand_back(count: int, view: View, composed: Composed) -> None:
    """Add the change of each composed row to its members."""
    stride = 4 * view.shared.values.shape[1]
    for place in range(count):
        start, stop, crowding = composed.starts[place], composed.starts[place + 1], np.float32(0)
        for j in range(start, stop):
            users = composed.users[np.uint64(composed.members[np.uint64(j)] & (SLOTS - 1))]
            crowding += composed.weights[np.uint64(j)] * np.float32(users)
        rows, after = address(composed.member_rows) + 8 * start, address(composed.floats) + 2 * stride * place
        scale = least(1, MOST_CROWDING / crowding)
        _add_change(rows, stop - start, used_bytes(view.dim), after=after, before=after + stride, scale=scale)


def _pair_kernel(form: int) -> Callable[..., tuple[float, int]]:
    follow = update.follower(form)

    @allocating_kernel
    def apply_pair_steps(
        plan: Plan, inputs: View, outputs: View, bags: Bags, biases: Floats, rate: float
    ) -> tuple[float, int]:
        work, composed, loss, start = prepare(plan, outputs), _allocate(plan.steps, bags, inputs), 0.0, 0
        work.input_rows[:] = address(composed.floats)
        while start < len(plan.steps):
            stop, low, high = _next_stretch(plan.steps, start)
            count = _compose(plan.inputs, (low, high), bags, inputs, composed, work.input_rows)
            loss += follow(plan, (start, stop), work, biases, inputs.dim, rate)
            _hand_back(count, inputs, composed)
            start = stop
        return loss, work.pairs_before[-1]

    return apply_pair_steps


_PAIR_KERNELS = {form: _pair_kernel(form) for form in (update.SHARED, update.FULL, update.CLASSIC)}


def apply_pair_steps(
    plan: Plan, inputs: View, outputs: View, bags: Bags, biases: Floats, rate: float
) -> tuple[float, int]:
    """Follow a plan as `update.apply_steps` does, where each input names a bag of rows.

    No bag may be empty, and the plan may not recycle noise.
    """
    return _PAIR_KERNELS[update.form_of(plan)](plan, inputs, outputs, bags, biases, rate)


@allocating_kernel
def apply_mean_steps(
    plan: Plan, inputs: View, outputs: View, bags: Bags, sizes: Floats, rate: float
) -> float:
    """Follow a plan as `cbow.apply_steps` does, where each input names a bag of rows. No bag may be empty."""
    work, composed, loss, start = prepare(plan, outputs), _allocate(plan.steps, bags, inputs), 0.0, 0
    work.input_rows[:], hidden = address(composed.floats), cbow.allocate_hidden(plan, inputs)
    while start < len(plan.steps):
        stop, low, high = _next_stretch(plan.steps, start)
        count = _compose(plan.inputs, (low, high), bags, inputs, composed, work.input_rows)
        loss += cbow.follow(plan, (start, stop), work, hidden, sizes, inputs.dim, rate)
        _hand_back(count, inputs, composed)
        start = stop
    return loss

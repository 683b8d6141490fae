"""Inputs that are the mean of a bag of rows, whose change goes back to all of them.

Composing an input costs more than training it, so a stretch of steps shares the work:

    composed = B @ rows                     # once for each distinct input; B holds the bags' weights
    moved = train(composed)                 # as plain rows
    rows += (B > 0).T @ (moved - composed)
"""

from typing import NamedTuple

import numpy as np

from fastemb._kernels.intrinsics import address, emitted, prefetch
from fastemb._kernels.jit import Floats, IntRows, Ints, Longs, OutFloatRows, allocating_helper, helper, kernel
from fastemb._kernels.training import cbow, means
from fastemb._kernels.training.update import follow
from fastemb._kernels.training.workspace import FIRST, prepare, step_stop, used_bytes

# Inputs that share rows each take the step that one of them needed. So a change is scaled down where
# the changes of its kin would move it more than this many times as far.
MOST_CROWDING = 2
SLOTS = 4096  # of the tables that find repeated inputs and rows; a collision only costs a little speed
_ROWS_AHEAD = 20
_BAGS_AHEAD = 4
_write_mean = emitted(means.write_mean, ahead=_ROWS_AHEAD, one_weight=False)
_add_change = emitted(means.add_change, ahead=_ROWS_AHEAD)


class Bags(NamedTuple):
    """Input i is Σ weights[j] × (the row members[j]) over j from offsets[i] to offsets[i + 1]."""

    offsets: Longs
    members: Ints
    weights: Floats


class Stretch(NamedTuple):
    """Room for the distinct inputs of a stretch."""

    ids: np.ndarray
    places: np.ndarray  # by id modulo SLOTS: where in `ids` it may be
    member_rows: np.ndarray  # the addresses of their members, back to back
    users: np.ndarray  # by row modulo SLOTS: how many of those are that row
    floats: np.ndarray  # for each input, the row under training and then the row as it was composed


@allocating_helper
def room_for(steps: IntRows, length: int, largest_bag: int, matrix: OutFloatRows) -> Stretch:
    for step in range(len(steps)):
        length = max(length, step_stop(steps, step) - steps[step, FIRST])
    floats = np.empty(2 * length * matrix.shape[1] + 16, np.float32)
    return Stretch(
        np.zeros(length, np.int32),
        np.zeros(SLOTS, np.int32),
        np.empty(length * largest_bag + _ROWS_AHEAD, np.int64),
        np.empty(SLOTS, np.int32),
        floats[-address(floats) % 64 // 4 :],
    )


@helper
def next_stretch(steps: IntRows, start: int, length: int) -> tuple[int, int, int]:
    """The step that ends a stretch over about `length` inputs, and the span of those inputs."""
    stop, low, high = start + 1, np.int64(steps[start, FIRST]), step_stop(steps, start)
    while stop < len(steps) and max(high, step_stop(steps, stop)) - min(low, steps[stop, FIRST]) <= length:
        stop, low, high = stop + 1, min(low, steps[stop, FIRST]), max(high, step_stop(steps, stop))
    return stop, low, high  # type: ignore[return-value]


@helper
def compose(
    inputs: Ints,
    span: tuple[int, int],
    bags: Bags,
    matrix: OutFloatRows,
    dim: int,
    room: Stretch,
    input_rows: np.ndarray,
) -> int:
    """Point `input_rows` at a composed row for each input in the span. Returns how many are distinct."""
    stride, count, listed = 4 * matrix.shape[1], 0, 0
    for slot in range(SLOTS):
        room.users[slot] = 0
    for i in range(span[0], span[1]):
        prefetch(address(bags.offsets) + 8 * inputs[min(i + 2 * _BAGS_AHEAD, len(inputs) - 1)])
        ahead = 4 * bags.offsets[inputs[min(i + _BAGS_AHEAD, len(inputs) - 1)]]
        for line in (0, 64):
            prefetch(address(bags.members) + ahead + line)
            prefetch(address(bags.weights) + ahead + line)
        slot = inputs[i] & (SLOTS - 1)
        if room.places[slot] >= count or room.ids[room.places[slot]] != inputs[i]:
            room.places[slot], room.ids[count] = count, inputs[i]
            count += 1
            for j in range(bags.offsets[inputs[i]], bags.offsets[inputs[i] + 1]):
                member = bags.members[np.uint64(j)]
                room.member_rows[np.uint64(listed)] = address(matrix) + member * stride
                room.users[np.uint64(member & (SLOTS - 1))] += 1
                listed += 1
        input_rows[i] = address(room.floats) + 2 * stride * room.places[slot]
    for j in range(_ROWS_AHEAD):
        room.member_rows[listed + j] = address(matrix)
    rows = address(room.member_rows)
    for place in range(count):
        start, stop = bags.offsets[room.ids[place]], bags.offsets[room.ids[place] + 1]
        out = address(room.floats) + 2 * stride * place
        weights = address(bags.weights) + 4 * start
        _write_mean(rows, weights, count=stop - start, row_bytes=used_bytes(dim), out=out, copy=out + stride)
        rows += 8 * (stop - start)
    return count


@helper
def hand_back(count: int, bags: Bags, matrix: OutFloatRows, dim: int, room: Stretch) -> None:
    """Add the change of each composed row to its members."""
    stride, rows = 4 * matrix.shape[1], address(room.member_rows)
    for place in range(count):
        start, stop = bags.offsets[room.ids[place]], bags.offsets[room.ids[place] + 1]
        crowding = np.float32(0)
        for j in range(start, stop):
            users = room.users[np.uint64(bags.members[np.uint64(j)] & (SLOTS - 1))]
            crowding += bags.weights[np.uint64(j)] * np.float32(users)
        after, scale = address(room.floats) + 2 * stride * place, min(1, MOST_CROWDING / crowding)
        _add_change(rows, stop - start, used_bytes(dim), after=after, before=after + stride, scale=scale)
        rows += 8 * (stop - start)


@kernel
def apply_steps(
    steps: IntRows,
    inputs: Ints,
    outputs: IntRows,
    upcoming_count: int,
    most_inputs: int,
    input_matrix: OutFloatRows,
    output_matrix: OutFloatRows,
    private_outputs: OutFloatRows,
    biases: Floats,
    dim: int,
    rate: float,
    offsets: Longs,
    members: Ints,
    weights: Floats,
    largest_bag: int,
    stretch_length: int,
    is_cbow: bool,
) -> float:
    """`apply_steps` of `update` or `cbow`, where each input names a bag of rows. No bag is empty."""
    bags = Bags(offsets, members, weights)
    work = prepare(inputs, outputs, upcoming_count, output_matrix, private_outputs)
    room = room_for(steps, stretch_length, largest_bag, input_matrix)
    work.input_rows[:] = address(room.floats)
    loss, start, hidden = 0.0, 0, cbow.make_room(input_matrix.shape[1])
    while start < len(steps):
        stop, low, high = next_stretch(steps, start, stretch_length)
        count = compose(inputs, (low, high), bags, input_matrix, dim, room, work.input_rows)
        span = (start, stop)
        if is_cbow:
            loss += cbow.follow(steps, span, outputs, work, most_inputs, dim, rate, hidden)
        else:
            loss += follow(steps, span, outputs, work, biases, upcoming_count, most_inputs, False, dim, rate)
        hand_back(count, bags, input_matrix, dim, room)
        start = stop
    return loss

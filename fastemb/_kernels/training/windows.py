"""This module makes plans from running text: from its windows, and from the tags of their lines."""

import numpy as np

from fastemb._kernels.arrays import IntRows, Ints, Longs, OutIntRows, OutInts
from fastemb._kernels.intrinsics import address, greatest, least, prefetch
from fastemb._kernels.jit import helper, kernel
from fastemb._kernels.sampling import LINE_END, below, is_kept, random_bits, subkey
from fastemb._kernels.training.pairs import Noise, Planned, fill_noise, write_step
from fastemb._kernels.training.records import COUNT, FIRST, SKIPPED, TAG_COUNT, TAGS, UPCOMING, Windows

# The ids and their thresholds. If it has tags, also where each line ends, and where its tags start.
Text = tuple[Ints, Ints, Longs, Ints]


@helper
def _column_sum(steps: IntRows, column: int) -> int:
    total = 0
    for step in range(len(steps)):
        total += steps[step, column]
    return total


@helper
def _line_at(line_ends: Longs, position: int) -> int:
    low, high = 0, len(line_ends)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if line_ends[middle] < position else (low, middle)
    return low


@helper
def _margin(ids: Ints, keep: Ints, key: int, position: int, direction: int, window: int) -> int:
    """Return the position that lies `window` surviving words from `position`, or else the line's edge."""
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
        count += (word == LINE_END) | is_kept(greatest(word, 0), keep, key, position)
    return count


@helper
def _gather_piece(
    text: Text, key: int, span: tuple[int, int], window: int, inputs: OutInts, count: int
) -> tuple[int, int, int, int]:
    """Append a piece's surviving words to `inputs`, with a margin on each side.

    Return the four bounds of the first margin, the centres and the second margin among the inputs.
    """
    ids, keep, (start, stop) = text[0], text[1], span
    first = _gather(ids, _margin(ids, keep, key, start, -1, window), start, keep, key, inputs, count)
    last = _gather(ids, start, stop, keep, key, inputs, first)
    end = _gather(ids, stop, _margin(ids, keep, key, stop - 1, 1, window) + 1, keep, key, inputs, last)
    return count, first, last, end


@helper
def _write_windows(
    inputs: Ints,
    bounds: tuple[int, int, int, int],
    tags: Ints,
    shape: Windows,
    key: int,
    steps: OutIntRows,
    step: int,
) -> int:
    """Write a step for each window of a piece, and return the index of the next step.

    If the text has tags, `tags` holds where those of each line start, from the piece's first line on.
    """
    line_start, first, last, end = bounds
    line_stop, upcoming, line, tag_count = first, steps[step - 1, UPCOMING] if step else 0, 0, 0
    for centre in range(first, last):
        if inputs[np.uint64(centre)] == LINE_END:
            line_start, line = centre + 1, line + 1
            continue
        if line_stop <= centre:
            line_stop = centre
            while line_stop < end and inputs[np.uint64(line_stop)] != LINE_END:
                line_stop += 1
        reach = shape.window
        if shape.drawn_reach:
            reach = least(reach, 1 + below(random_bits(key, centre), shape.drawn_reach))
        left, right = greatest(line_start, centre - reach), least(line_stop, centre + reach + 1)
        # Two at a time and well ahead, so that the margins between pieces are fetched too.
        upcoming = least(upcoming + 2, centre + 3 * shape.window + 3)
        write_step(steps, step, left, right - left - 1, centre - left, upcoming)
        if len(tags):
            tag_count = tags[line + 1] - tags[line]
            steps[step, TAGS], steps[step, TAG_COUNT] = tags[line], tag_count
        step += right - left + tag_count > 1
    return step


@helper
def _centre(steps: IntRows, inputs: Ints, step: int) -> int:
    return inputs[np.uint64(steps[step, FIRST] + steps[step, SKIPPED])]


@kernel
def _fill_outputs(
    steps: IntRows, inputs: Ints, noise: Noise, shape: Windows, key: int, batch: int, outputs: OutIntRows
) -> None:
    """Fill `outputs` with the steps' centres, and then with the noise."""
    row = column = 0
    for step in range(len(steps)):
        for _ in range(steps[step, COUNT] if shape.by_pair else 1):
            outputs[np.uint64(row), np.uint64(column)] = _centre(steps, inputs, step)
            row, column = (row + 1, 0) if column + 1 == shape.centres else (row, column + 1)
    fill_noise(noise, subkey(~key, ~batch), shape.centres, outputs)


@kernel
def _fill_windows(
    text: Text, shape: Windows, key: int, batch: int, steps: OutIntRows, inputs: OutInts
) -> tuple[int, int, int]:
    """Fill the steps and inputs of a batch, and return the numbers of steps, inputs and rows of outputs."""
    ids, _, line_ends, tags = text
    pieces = -(-len(ids) // shape.piece)
    taken = least(shape.pieces_per_batch, pieces - batch * shape.pieces_per_batch)
    step_count = input_count = 0
    piece = (key % pieces + batch * shape.pieces_per_batch * shape.stride) % pieces
    for _turn in range(taken):
        start, piece = piece * shape.piece, (piece + shape.stride) % pieces
        for position in range(piece * shape.piece - 16, (piece + 1) * shape.piece + 16, 16):
            prefetch(address(ids) + 4 * position)
        span, own_tags = (
            (start, least(start + shape.piece, len(ids))),
            tags[_line_at(line_ends, start) :],
        )
        bounds = _gather_piece(text, key, span, shape.window, inputs, input_count)
        step_count = _write_windows(inputs, bounds, own_tags, shape, subkey(~key, start), steps, step_count)
        input_count = bounds[-1]
    for i in range(input_count):
        inputs[i] = greatest(inputs[i], 0)  # no step uses a line end, but every input must name a row
    if shape.by_pair:
        return step_count, input_count, _column_sum(steps[:step_count], COUNT)
    return step_count, input_count, -(-step_count // shape.centres)


@kernel
def _interleave(steps: IntRows, size: int, lag: int, interleaved: OutIntRows) -> None:
    """Reorder the steps so that each group of `size` takes them `lag` apart.

    Where too few steps remain, the lag shrinks. The last few, which fill no group, keep their order.
    """
    start = 0
    while start < len(steps):
        members = least(size, len(steps) - start)
        groups = least(lag, (len(steps) - start) // members)
        for group in range(groups):
            for member in range(members):
                source = np.uint64(start + member * groups + group)
                target = np.uint64(start + group * members + member)
                for column in range(steps.shape[1]):
                    interleaved[target, column] = steps[source, column]
        start += groups * members


def plan_windows(text: Text, noise: Noise, shape: Windows, key: int, batch: int) -> Planned:
    """Plan a step for each window whose centre is in one of the batch's pieces and survives the subsampling.

    `key` is the epoch's. Windows reach past a piece's edge but not past a line's end. The steps follow
    the text, unless `shape.lag` interleaves them.
    """
    ids, _, _, tags = text
    pieces = min(shape.pieces_per_batch, -(-len(ids) // shape.piece))
    steps = np.empty((pieces * shape.piece + 1, TAG_COUNT + 1 if len(tags) else TAGS), np.int32)
    inputs = np.empty(pieces * (shape.piece + 2 * shape.window) + 1, np.int32)
    step_count, input_count, output_rows = _fill_windows(text, shape, key, batch, steps, inputs)
    steps = steps[:step_count]
    if shape.lag > 1:
        in_text_order, steps = steps, np.empty_like(steps)
        _interleave(in_text_order, shape.centres, shape.lag, steps)
    inputs = inputs[:input_count]
    outputs = np.zeros((output_rows, shape.centres + shape.draws), np.int32)
    _fill_outputs(steps, inputs, noise, shape, key, batch, outputs)
    return steps, inputs, outputs


@kernel
def _count_tags(steps: IntRows) -> int:
    return _column_sum(steps, TAG_COUNT)


@kernel
def _join_tags(steps: OutIntRows, inputs: Ints, tags: Ints, joined: OutInts) -> int:
    last = -1
    for i, word in enumerate(inputs):
        joined[i] = word
    count = len(inputs)
    for step in range(len(steps)):
        if steps[step, TAGS] != last and steps[step, TAG_COUNT]:
            last = steps[step, TAGS]
            for j in range(steps[step, TAG_COUNT]):
                joined[count], count = tags[last + j], count + 1
        steps[step, TAGS] = count - steps[step, TAG_COUNT]
    return count


def add_tags(steps: OutIntRows, inputs: Ints, tags: Ints) -> OutInts:
    """Return the inputs followed by the steps' tags, and point the steps at those tags."""
    joined = np.empty(len(inputs) + _count_tags(steps), np.int32)
    count = _join_tags(steps, inputs, tags, joined)
    return joined[:count]


@kernel
def _fill_tag_pairs(
    windows: IntRows, words: Ints, tags: Ints, noise: Noise, size: int, key: int, out: Planned
) -> None:
    """Fill `out` with a step for each tag of each window. `size` steps share a row of outputs."""
    steps, inputs, outputs = out
    count = len(steps)
    row = column = 0
    for window in range(len(windows)):
        for j in range(windows[window, TAG_COUNT]):
            step = row * size + column
            inputs[step], outputs[row, column] = (
                tags[windows[window, TAGS] + j],
                _centre(windows, words, window),
            )
            write_step(steps, step, step, 1, 1, step)
            row, column = (row + 1, column) if step + size < count else (0, column + 1)
    fill_noise(noise, key, size, outputs)


def pair_tags(windows: IntRows, words: Ints, tags: Ints, noise: Noise, shape: Windows, key: int) -> Planned:
    """Plan a step for each tag of each window, with that tag as the step's one input.

    The steps that share a row of outputs are taken from far apart, so that they are of different lines.
    """
    count = _count_tags(windows)
    steps = np.empty((count, TAGS), np.int32)
    inputs = np.empty(count, np.int32)
    outputs = np.zeros((-(-count // shape.centres), shape.centres + shape.draws), np.int32)
    _fill_tag_pairs(windows, words, tags, noise, shape.centres, key, (steps, inputs, outputs))
    return steps, inputs, outputs

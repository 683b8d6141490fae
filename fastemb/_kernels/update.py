"""The Hogwild optimiser. It follows a plan of steps and does not know where the pairs came from."""

import numpy as np

from fastemb._kernels.emitter import LANES
from fastemb._kernels.intrinsics import address
from fastemb._kernels.jit import Floats, IntRows, Ints, OutFloatRows, helper, kernel
from fastemb._kernels.step import MAX_GROUP, ROW_SLOTS, score_group, update_group

# The columns of a plan's `steps`. A step's inputs are the COUNT from FIRST on, less the one at index
# SKIPPED among them; UPCOMING is the first input that is worth fetching meanwhile.
FIRST, COUNT, SKIPPED, UPCOMING = range(4)
_OUTPUTS_AHEAD = 2 * MAX_GROUP
_STEPS_PER_LOSS_SUM = 256  # float32 sums stay accurate for this long


@helper
def _locate(ids: Ints, matrix: OutFloatRows, private: OutFloatRows, addresses: np.ndarray) -> None:
    row_bytes = 4 * matrix.shape[1]
    shared, own, hot = address(matrix), address(private), len(private)
    for i in range(len(ids)):
        addresses[i] = (own if ids[i] < hot else shared) + ids[i] * row_bytes
    for i in range(len(ids), len(addresses)):
        addresses[i] = shared


@helper
def _follow(
    steps: IntRows,
    input_rows: np.ndarray,
    output_rows: np.ndarray,
    outputs: IntRows,
    biases: Floats,
    upcoming_count: int,
    most_inputs: int,
    dim: int,
    rate: float,
    scratch: np.ndarray,
) -> float:
    width = outputs.shape[1]
    groups = -(-width // MAX_GROUP)
    small, larger_groups = width // groups, width % groups
    row_bytes = -(-dim // LANES) * LANES * 4
    losses, group_biases, slots = address(scratch), address(scratch) + 32, address(scratch) + 64
    total = 0.0
    for step in range(len(steps)):
        upcoming = address(input_rows) + 8 * steps[step, UPCOMING]
        done, fetched = 0, upcoming_count
        for group in range(groups):
            size = small + (group < larger_groups)
            rows = address(output_rows) + 8 * (step * width + done)
            if len(biases):
                for j in range(size):
                    scratch[8 + j] = biases[outputs[step, done + j]]
            taken = 0
            while taken < steps[step, COUNT]:
                count = min(most_inputs, steps[step, COUNT] - taken)
                inputs = (
                    address(input_rows) + 8 * (steps[step, FIRST] + taken),
                    count,
                    steps[step, SKIPPED] - taken,
                )
                score_group((*inputs, rows, size, group == 0, group_biases, rate, row_bytes, slots, losses))
                update_group(
                    (count, rows, size, rows + 8 * _OUTPUTS_AHEAD, upcoming, fetched, row_bytes, slots)
                )
                taken, fetched = taken + count, 1
            done += size
        if step % _STEPS_PER_LOSS_SUM == 0 or step == len(steps) - 1:
            for lane in range(8):
                total += scratch[lane]
                scratch[lane] = 0
    return total


@kernel
def apply_steps(
    steps: IntRows,
    inputs: Ints,
    outputs: IntRows,
    upcoming_count: int,
    most_inputs: int,
    input_matrix: OutFloatRows,
    output_matrix: OutFloatRows,
    private_inputs: OutFloatRows,
    private_outputs: OutFloatRows,
    biases: Floats,
    dim: int,
    rate: float,
) -> tuple[float, int]:
    """Follow a plan, and return the summed loss and the number of observed pairs.

    Each step has one row of `outputs`: the observed id, then noise. It is taken in parts of up to
    MAX_GROUP outputs and `most_inputs` inputs, each from the rows as the last part left them. Rows are
    padded with zeros to a multiple of 16 floats. The first ids live in the private matrices, which may
    be empty. `biases`, unless empty, holds a constant to add to each output's logits.
    """
    pairs = 0
    for step in range(len(steps)):
        pairs += steps[step, COUNT]
    # The spare entries are what the last steps prefetch.
    input_rows = np.empty(len(inputs) + upcoming_count + 1, np.int64)
    output_rows = np.empty(outputs.size + _OUTPUTS_AHEAD, np.int64)
    _locate(inputs, input_matrix, private_inputs, input_rows)
    _locate(outputs.reshape(-1), output_matrix, private_outputs, output_rows)
    scratch = np.zeros(32 + ROW_SLOTS * (most_inputs + 1), np.float32)
    aligned = scratch[-address(scratch) % 64 // 4 :]
    loss = _follow(
        steps, input_rows, output_rows, outputs, biases, upcoming_count, most_inputs, dim, rate, aligned
    )
    return loss, pairs


@kernel
def merge_private(shared: OutFloatRows, private: OutFloatRows, start: OutFloatRows, share: float) -> None:
    """Add a share of each private row's change since `start` to the shared row."""
    for row in range(len(private)):
        for column in range(private.shape[1]):
            shared[row, column] += np.float32(share) * (private[row, column] - start[row, column])

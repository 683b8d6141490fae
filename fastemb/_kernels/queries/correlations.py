"""This kernel finds the correlations of resamples, without sorting any of them."""

import numpy as np

from fastemb._kernels.arrays import Doubles, IntRows, Ints, OutDoubles
from fastemb._kernels.jit import helper, kernel, summing_helper

Side = tuple[Doubles, Ints]  # the values, and the rank of each among the distinct ones


@summing_helper
def _pearson(x: Doubles, y: Doubles, weights: Doubles) -> float:
    total = mean_x = mean_y = 0.0
    for i in range(len(weights)):
        total += weights[i]
        mean_x += weights[i] * x[i]
        mean_y += weights[i] * y[i]
    mean_x /= total
    mean_y /= total
    xx = yy = xy = 0.0
    for i in range(len(weights)):
        xx += weights[i] * (x[i] - mean_x) * (x[i] - mean_x)
        yy += weights[i] * (y[i] - mean_y) * (y[i] - mean_y)
        xy += weights[i] * (x[i] - mean_x) * (y[i] - mean_y)
    spread = np.sqrt(xx * yy)
    return xy / spread if spread > 1e-12 else np.nan


@helper
def _write_ranks(places: Ints, weights: Doubles, tied: OutDoubles, ranks: OutDoubles) -> None:
    """Write each item's average rank within a resample."""
    for i in range(len(tied)):
        tied[i] = 0
    for i in range(len(places)):
        tied[np.uint64(places[i])] += weights[i]
    below = 0.0
    for i in range(len(tied)):
        below += tied[i]
        tied[i] = below - tied[i] / 2
    for i in range(len(places)):
        ranks[i] = tied[np.uint64(places[i])]


@kernel
def correlate(
    first: Side,
    second: Side,
    drawn: IntRows,
    room: tuple[OutDoubles, OutDoubles, OutDoubles, OutDoubles],
    spearman: OutDoubles,
    pearson: OutDoubles,
) -> None:
    """Write both correlations for each row of `drawn` items. The `room` has four places for an item."""
    weights, tied, first_ranks, second_ranks = room
    for resample in range(len(drawn)):
        for i in range(len(weights)):
            weights[i] = 0
        for i in range(drawn.shape[1]):
            weights[np.uint64(drawn[resample, i])] += 1
        _write_ranks(first[1], weights, tied, first_ranks)
        _write_ranks(second[1], weights, tied, second_ranks)
        spearman[resample] = _pearson(first_ranks, second_ranks, weights)
        pearson[resample] = _pearson(first[0], second[0], weights)

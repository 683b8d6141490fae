"""This module plans each step's pairs and sparse matrices, none of which depend on the parameters."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.keys import random_key
from fastemb._base.threads import spans
from fastemb._encoders.drawing import Draw
from fastemb._encoders.pairs import Views

Floats = NDArray[np.float32]
Ints = NDArray[np.int32]


class Sparse(NamedTuple):
    """The columns of these sparse rows are in no order, and may repeat."""

    offsets: NDArray[np.int64]
    columns: Ints
    values: Floats

    @classmethod
    def empty(cls, rows: int, cells: int) -> Self:
        return cls(np.empty(rows + 1, np.int64), np.empty(cells, np.int32), np.empty(cells, np.float32))

    def part(self, rows: slice) -> tuple[NDArray[np.int64], Ints, Floats]:
        """Return the three arrays that kernels take for these rows."""
        return self.offsets[rows.start : rows.stop + 1], self.columns, self.values


class PlannedStep(NamedTuple):
    """Views are sums of words, and those are sums of parameters. Gradients go back through the transposes."""

    draw: Draw
    groups: Ints
    words: Ints  # those that the batch has
    parameters: Ints
    words_of_views: Sparse  # by their place in `words`
    views_of_words: Sparse
    parameters_of_words: Sparse
    words_of_parameters: Sparse


def _transposed(rows: Sparse, width: int) -> tuple[Ints, Ints, Sparse]:
    """Return the columns in use, each cell's place among those, and a row for each of them."""
    cells = int(rows.offsets[-1])
    used = np.empty(cells, np.int32)
    local = np.empty(cells, np.int32)
    transposed = Sparse.empty(cells, cells)
    size = _kernels.contrast.transpose_used((*rows,), np.empty(width, np.int32), used, local, (*transposed,))
    return used[:size], local, transposed._replace(offsets=transposed.offsets[: size + 1])


class Planner(NamedTuple):
    """A planner plans steps on any thread. `bags` has each word's parameters, out of `parameter_count`."""

    weights: Floats
    bags: Sparse
    parameter_count: int
    seed: int

    def words_of(self, sides: Sequence[Views], dropped_percent: int, number: int) -> Sparse:
        size = len(sides[0].bounds)
        most = sum(int((side.bounds[:, 1] - side.bounds[:, 0]).sum()) for side in sides)
        rows = Sparse.empty(len(sides) * size, most + 1)
        filled = 0
        for side, (start, stop) in zip(sides, spans(len(sides) * size, size), strict=True):
            offsets = rows.offsets[start : stop + 1]
            key = random_key(self.seed, "dropping", number, start) // 2
            out = (offsets, rows.columns[filled:], rows.values[filled:])
            _kernels.contrast.write_views(*side, dropped_percent, key, self.weights, out)
            offsets += filled
            filled = int(offsets[-1])
        return rows

    def plan(self, step: Draw) -> PlannedStep:
        generator = np.random.default_rng(abs(random_key(self.seed, "step", step.number)))
        source = step.course.source
        left, right, groups = source.draw(step.items, generator)
        views = self.words_of((left, right), source.dropped_percent, step.number)
        words, places, views_of_words = _transposed(views, len(self.weights))
        bags = Sparse.empty(len(words), int((self.bags.offsets[words + 1] - self.bags.offsets[words]).sum()))
        _kernels.contrast.take_rows((*self.bags,), words, (*bags,))
        parameters, _, words_of_parameters = _transposed(bags, self.parameter_count)
        words_of_views = views._replace(columns=places)
        return PlannedStep(
            step, groups, words, parameters, words_of_views, views_of_words, bags, words_of_parameters
        )

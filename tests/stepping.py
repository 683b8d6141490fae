"""These helpers run a training kernel on plain matrices, in each layout of rows."""

import numpy as np

from fastemb import _kernels
from fastemb._base.aligned import aligned_zeros
from fastemb._kernels.training.records import Plan, View
from fastemb._optimisers.copies import NO_ROWS, copy_of, marks_of, no_marks, whole_matrix

LAYOUTS = ("whole", "lane", "private")


def padded(matrix):
    rows = aligned_zeros(*matrix.shape)
    rows[:, : matrix.shape[1]] = matrix
    return rows


def plan_of(steps, inputs, outputs, negatives, most_inputs, recycles=False, targets=None):
    arrays = (steps, inputs, outputs, [[1] + [0] * negatives] if targets is None else targets)
    return Plan(*(np.array(part, np.int32) for part in arrays), most_inputs, 1, recycles)


def take(step, plan, w, c, rate, layout="whole"):
    """On the matrices, on a lane's copy of the rows that the step marks, or on that with private rows."""
    dim, wholes = w.shape[1], [whole_matrix(padded(matrix)) for matrix in (w, c)]
    shared, private = wholes, [NO_ROWS] * 2
    if layout != "whole":
        step.mark(plan, *(marks := [no_marks(len(matrix)) for matrix in (w, c)]))
        shared = list(map(copy_of, wholes, marks))
    if layout == "private":
        private = [
            copy_of(rows, marks_of(np.arange(1, n := min(len(m), 99), 2), n))
            for rows, m in zip(shared, (w, c), strict=True)
        ]
    loss, _ = step.take(plan, *(View(*pair, dim) for pair in zip(private, shared, strict=True)), rate)
    for whole, *copies in zip(wholes, shared, private, strict=True):
        for copy in copies:
            _kernels.merging.copy_rows(copy, whole)
        assert not whole.values[:, dim:].any()
    return wholes[0].values[:, :dim], wholes[1].values[:, :dim], loss

"""This module solves a ridge regression on sparse features, by conjugate gradients.

Each column of the targets is solved for alone, and sums run over fixed stripes of rows. So the result
depends neither on the threads nor on how many columns fit into the memory at once.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.progress import Stage
from fastemb._base.resources import Resources
from fastemb._base.threads import run_all, spans
from fastemb._counts.sparse_rows import SparseRows, balanced_spans

Matrix = NDArray[np.float32]
Floats = NDArray[np.float32]
# Gives some rows and some columns of the targets, so that those need not be in memory.
Targets = Callable[[slice, slice], Matrix]

_WIDTHS = (64, 32, 16, 8)  # numbers of columns to take at once; the first is the fastest
_CELLS_IN_A_STRIPE = 1 << 16
_CELLS_LIKE_A_ROW = 16  # in the work that they make
_CACHE_LINE_FLOATS = 16


class _Factor:
    def __init__(self, rows: SparseRows) -> None:
        self.rows = rows
        work = rows.offsets + _CELLS_LIKE_A_ROW * np.arange(len(rows) + 1)
        self.stripes = [slice(*span) for span in balanced_spans(work, _CELLS_IN_A_STRIPE)]

    def scale_rows(self, scales: Floats) -> None:
        for stripe in self.stripes:
            rows, _, values = self.rows.cells(stripe.start, stripe.stop)
            values *= scales[rows]

    def scale_columns(self, scales: Floats) -> None:
        for stripe in self.stripes:
            _, columns, values = self.rows.cells(stripe.start, stripe.stop)
            values *= scales[columns]

    def squares_of_columns(self, row_weights: NDArray[np.float64]) -> NDArray[np.float64]:
        squares = np.zeros(self.rows.width)
        for stripe in self.stripes:
            rows, columns, values = self.rows.cells(stripe.start, stripe.stop)
            np.add.at(squares, columns, np.square(values) * row_weights[rows])
        return squares

    def times(self, dense: Matrix, stripe: slice, out: Matrix) -> Matrix:
        _kernels.row_sums.sum_rows(*self.rows.part(stripe.start, stripe.stop), dense.view(np.uint8), out)
        return out


class _Buffers(NamedTuple):
    """This record holds the solver's arrays. `stages` has the product of each factor with those after it."""

    stages: list[Matrix]
    solution: Matrix
    residual: Matrix
    direction: Matrix


def _ratios(numerators: NDArray[np.float64], denominators: NDArray[np.float64]) -> Floats:
    """Divide column by column, and return 0 for a column that is solved already."""
    ratios = np.divide(numerators, denominators, out=np.zeros_like(numerators), where=denominators > 1e-30)
    return ratios.astype(np.float32)


class Ridge:
    """This regression finds the Z that minimises Σ |features[i] @ Z − targets[i]|² / noise[i] + |Z|².

    The features are the product of the `factors`, which hold float32. That product is never formed. The
    factors' values are overwritten.
    """

    def __init__(
        self, factors: Sequence[SparseRows], noise: NDArray[np.floating], resources: Resources
    ) -> None:
        self._resources = resources
        self._row_scales = (noise**-0.5).astype(np.float32)
        self._forward = [*map(_Factor, factors)]
        self._forward[0].scale_rows(self._row_scales)
        # Jacobi's preconditioner, as a scale for each unknown. With several factors it is an estimate.
        squares: NDArray[Any] = np.ones(len(noise))
        for factor in self._forward:
            squares = factor.squares_of_columns(squares)
        self._penalties = (1 / (1 + squares)).astype(np.float32)
        self._scales = np.sqrt(self._penalties)
        self._forward[-1].scale_columns(self._scales)
        budget = resources.budget.share(0.25)
        self._backward = [_Factor(factor.transposed(budget, resources.threads)) for factor in factors]

    def _buffers(self, dim: int) -> _Buffers:
        budget = self._resources.budget.share(0.75)
        heights = [len(factor.rows) for factor in self._forward] + [len(self._scales)] * 3
        fitting = (width for width in _WIDTHS if 4 * width * sum(heights) <= budget.size and 2 * dim > width)
        width = next(fitting, _WIDTHS[-1])
        floats = budget.allocate(width * sum(heights) + _CACHE_LINE_FLOATS, np.float32, "the regression")
        aligned = floats[-floats.ctypes.data // 4 % _CACHE_LINE_FLOATS :]
        rows = aligned[: width * sum(heights)].reshape(-1, width)
        *stages, solution, residual, direction = np.split(rows, np.cumsum(heights)[:-1])
        return _Buffers(stages, solution, residual, direction)

    def _each_stripe(self, factor: _Factor, work: Callable[[slice], object]) -> None:
        run_all(work, factor.stripes, self._resources.threads)

    def _summed(
        self, factor: _Factor, width: int, work: Callable[[slice, Floats], None]
    ) -> NDArray[np.float64]:
        """Return each column's sum over all stripes. `work` adds one stripe's share to an array."""

        def share(stripe: slice) -> Floats:
            sums = np.zeros(width, np.float32)
            work(stripe, sums)
            return sums

        shares = run_all(share, factor.stripes, self._resources.threads)
        return np.reshape(shares, (-1, width)).sum(axis=0, dtype=np.float64)

    def _multiply(self, factor: _Factor, dense: Matrix, out: Matrix) -> None:
        self._each_stripe(factor, lambda stripe: factor.times(dense, stripe, out[stripe]))

    def _back_through_the_stages(self, stages: list[Matrix]) -> Matrix:
        """Multiply the first stage by all the transposed factors but the last."""
        for factor, dense, out in zip(self._backward, stages, stages[1:], strict=False):
            self._multiply(factor, dense, out)
        return stages[-1]

    def _start(self, buffers: _Buffers, targets: Targets, columns: slice) -> NDArray[np.float64]:
        """Set up the iteration, and return the squares of the residual."""
        stages, solution, residual, direction = buffers

        def fill(stripe: slice) -> None:
            block = targets(stripe, columns)
            stages[0][stripe, block.shape[1] :] = 0
            stages[0][stripe, : block.shape[1]] = block * self._row_scales[stripe, None]

        self._each_stripe(self._forward[0], fill)
        dense = self._back_through_the_stages(stages)

        def begin(stripe: slice, squares: Floats) -> None:
            solution[stripe] = 0
            direction[stripe] = 0
            _kernels.gradients.add_squares(self._backward[-1].times(dense, stripe, residual[stripe]), squares)

        return self._summed(self._backward[-1], solution.shape[1], begin)

    def _iterate(self, buffers: _Buffers, size: NDArray[np.float64], kept: Floats) -> NDArray[np.float64]:
        """Take one step, and return the squares of the next residual. `size` has those of the present one."""
        stages, solution, residual, direction = buffers
        width = solution.shape[1]
        first = self._forward[0]
        last = self._backward[-1]

        def turn(stripe: slice, squares: Floats) -> None:
            _kernels.gradients.turn(
                residual[stripe], self._penalties[stripe], kept, direction[stripe], squares
            )

        def predict(dense: Matrix, stripe: slice, squares: Floats) -> None:
            _kernels.gradients.add_squares(first.times(dense, stripe, stages[0][stripe]), squares)

        def advance(dense: Matrix, steps: Floats, stripe: slice, squares: Floats) -> None:
            product = last.times(dense, stripe, np.empty_like(direction[stripe]))
            own = (direction[stripe], steps, solution[stripe], residual[stripe])
            _kernels.gradients.advance(product, self._penalties[stripe], *own, squares)

        curvature = self._summed(last, width, turn)
        dense = direction
        for factor, out in zip(self._forward[:0:-1], stages[:0:-1], strict=True):
            self._multiply(factor, dense, out)
            dense = out
        curvature += self._summed(first, width, partial(predict, dense))
        dense = self._back_through_the_stages(stages)
        return self._summed(last, width, partial(advance, dense, _ratios(size, curvature)))

    def solve(self, targets: Targets, out: Matrix, iterations: int, name: str) -> None:
        """Write the solution Z to `out`. `name` is the stage that the progress shows."""
        dim = out.shape[1]
        buffers = self._buffers(dim)
        width = buffers.solution.shape[1]

        def write(columns: slice, stripe: slice) -> None:
            solved = buffers.solution[stripe, : columns.stop - columns.start]
            np.multiply(solved, self._scales[stripe, None], out=out[stripe, columns])

        with Stage(self._resources.progress, name, "steps", dim * iterations) as stage:
            for start, stop in spans(dim, width):
                size = self._start(buffers, targets, slice(start, stop))
                kept = np.zeros(width, np.float32)
                for _ in range(iterations):
                    earlier = size
                    size = self._iterate(buffers, size, kept)
                    kept = _ratios(size, earlier)
                    stage.advance(stop - start)
                self._each_stripe(self._backward[-1], partial(write, slice(start, stop)))

"""GloVe's optimiser runs AdaGrad on tiles of the counts. Its result does not depend on the threads."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.keys import random_key
from fastemb._base.progress import Stage
from fastemb._base.resources import Resources
from fastemb._base.threads import ordered_map, run_all
from fastemb._kernels.arrays import Counts
from fastemb._optimisers.optimiser import Supervisor
from fastemb._optimisers.schedule import Position, Schedule

_CACHE_BYTES = 1 << 19  # for the rows of a tile
_FEWEST_STRIPES, _MOST_STRIPES = 128, 512  # as many threads can work at once
_FEWEST_CELLS_IN_A_TILE = 512
_FLOATS_BETWEEN_LOOKS = 400_000_000  # for each thread: about a tenth of a second
_LEAST_UNTRAINED_COST = 0.01  # counts that are all 1 have none


def _stripes_for(cells: int, rows: int, dim: int) -> int:
    """Return the number of stripes.

    The number is odd, or else the rows of a stripe would all fall into a few sets of the CPU's cache.
    """
    wanted = min(_MOST_STRIPES, max(_FEWEST_STRIPES, 4 * rows * dim // _CACHE_BYTES))
    return min(wanted, math.isqrt(cells // _FEWEST_CELLS_IN_A_TILE)) | 1


class Tiles:
    """This class holds the cells, sorted into tiles. As a workload, it has a batch for each diagonal."""

    unit = "cells"

    def __init__(
        self, counts: Counts, rows: int, dim: int, x_max: float, seed: int, resources: Resources
    ) -> None:
        """Sort the cells of `counts` into tiles.

        `rows` is the number of words plus the number of contexts.
        """
        self.units_per_epoch, self._seed, threads = len(counts[1]), seed, resources.threads
        self.batches_per_epoch = stripes = _stripes_for(self.units_per_epoch, rows, dim)
        room = resources.budget.allocate(4 * self.units_per_epoch, np.int32, "the tiles")
        self.cells, self.sizes = room.reshape(-1, 4), np.zeros((stripes, stripes), np.int64)
        run_all(lambda i: _kernels.glove.measure_tiles(counts, i, self.sizes[i]), range(stripes), threads)
        self.starts, cost = np.concatenate([[0], self.sizes.cumsum()]), 0.0

        def fill(stripe: int) -> tuple[float, int]:
            starts, key = self.starts[stripe * stripes :][:stripes], random_key(seed, "tiles")
            cost = _kernels.glove.fill_tiles(counts, stripe, x_max, key, starts, starts.copy(), self.cells)
            return cost, self.sizes[stripe].sum()

        with (
            Stage(resources.progress, "tiling", self.unit, self.units_per_epoch) as stage,
            ordered_map(fill, range(stripes), threads) as filled,
        ):
            for stripe_cost, cells in filled:
                cost += stripe_cost
                stage.advance(cells)
        self.untrained_loss = max(_LEAST_UNTRAINED_COST, cost / self.units_per_epoch)

    def diagonals(self, epoch: int) -> NDArray[np.int64]:
        """Return the diagonals in the order in which the epoch takes them.

        Diagonal d has the tiles (i, i + d).
        """
        return np.argsort([random_key(self._seed, "diagonal", epoch, d) for d in range(len(self.sizes))])


@dataclass
class TileOptimiser:
    """This optimiser trains `matrices`, the padded matrices of the words and the contexts, tile by tile."""

    tiles: Tiles
    matrices: tuple[NDArray[np.float32], NDArray[np.float32]]
    dim: int
    schedule: Schedule
    threads: int

    def _fit(self, diagonals: NDArray[np.int64]) -> NDArray[np.float64]:
        """Train the diagonals on all threads, and return the cost of each diagonal."""
        tiles, stripes = (self.tiles.starts, self.tiles.cells), self.tiles.batches_per_epoch
        counters, costs = np.zeros(2 * stripes + 1, np.int64), np.empty(len(diagonals) * stripes)
        arguments = (tiles, diagonals, self.matrices, self.dim, self.schedule.first_rate, counters, costs)

        def work(_: int) -> None:
            turn = -1
            while (turn := _kernels.glove.fit_diagonals(*arguments, turn)) >= 0:
                time.sleep(0)  # the thread that it waits for may need this core

        run_all(work, range(min(self.threads, stripes)), self.threads)
        return costs.reshape(-1, stripes).sum(axis=1)

    def advance(self, position: Position, stop: int, keep_going: Callable[[], bool]) -> None:
        supervisor, stripes = Supervisor(), self.tiles.batches_per_epoch
        floats, words = self.tiles.units_per_epoch * self.matrices[0].shape[1], np.arange(stripes)
        at_once = 1 + stripes * min(self.threads, stripes) * _FLOATS_BETWEEN_LOOKS // floats

        def work() -> None:
            while position.done(stripes) < stop and not supervisor.is_stopping:
                epoch, first = divmod(position.done(stripes), stripes)
                diagonals = self.tiles.diagonals(epoch)[first : first + at_once]
                costs = self._fit(diagonals)
                if not np.isfinite(costs).all():
                    raise self.schedule.diverged()
                cells = self.tiles.sizes[words, (words + diagonals[:, None]) % stripes].sum(axis=1)
                for totals in zip(costs.tolist(), cells.tolist(), strict=True):
                    position.add(*totals, stripes)

        supervisor.run(work, 1, keep_going)

    def sync(self) -> None:
        """Do nothing, because the matrices are always up to date."""

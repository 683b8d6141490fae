"""This module sets up the noise of negative sampling."""

import math
from dataclasses import dataclass
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.option_records import Options, option
from fastemb._base.options import real, whole

MAX_NEGATIVES = 1_000


@dataclass(frozen=True, kw_only=True)
class NoiseOptions(Options):
    negatives: int = option(5, "noise words for each pair", whole, 1, MAX_NEGATIVES)
    noise_exponent: float = option(0.75, "noise follows count to this power", real)

    @property
    def untrained_loss(self) -> float:
        """Return the loss of a pair and its noise before training, where each logit is 0 and loses log 2."""
        return (1 + self.negatives) * math.log(2)

    def targets(self) -> NDArray[np.int32]:
        """Return the targets of a plan whose steps all meet an observed output, and then its noise."""
        return np.array([[1] + [0] * self.negatives], np.int32)


class NoiseKeywords(TypedDict, total=False):
    negatives: int | None
    noise_exponent: float | None


def noise_table(weights: NDArray[np.float64]) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Return the table from which kernels draw ids in proportion to `weights`.

    Most words share their count with their neighbours, so the alias table covers runs of equal weight.
    That keeps it small enough to stay in the CPU's cache.
    """
    changes = np.flatnonzero(weights[1:] != weights[:-1]) + 1
    run_starts = np.concatenate([[0], changes, [len(weights)]]).astype(np.int32)
    masses = weights[run_starts[:-1]] * np.diff(run_starts)
    runs = np.flatnonzero(masses > 0).astype(np.int32)
    table = np.empty((len(runs), 3), np.int32)
    _kernels.sampling.fill_alias_tables(np.array([0, len(runs)]), runs, masses[runs], 1.0, table)
    return table, run_starts

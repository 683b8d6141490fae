"""What the optimiser asks of a source of pairs."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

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
        """A logit of 0 loses log 2."""
        return (1 + self.negatives) * math.log(2)


class Plan(NamedTuple):
    """A batch of steps, in the form that `_kernels.update.apply_steps` takes."""

    steps: NDArray[np.int32]
    inputs: NDArray[np.int32]
    outputs: NDArray[np.int32]
    upcoming_count: int
    most_inputs: int
    recycles: bool = False  # each draw of noise serves several steps; CBOW and bags do not take this field

    @property
    def pairs(self) -> int:
        """How many observed pairs it holds."""
        return int(self.steps[:, _kernels.workspace.COUNT].sum())


class Bags(NamedTuple):
    """Inputs that are means of rows, in the form that `_kernels.bags.apply_steps` takes."""

    offsets: NDArray[np.int64]
    members: NDArray[np.int32]
    weights: NDArray[np.float32]
    largest: int


def safe_input_count(input_traffic: NDArray[np.float64]) -> int:
    """How many inputs may move at once. In a small vocabulary, repeats of a word multiply its step."""
    shares = input_traffic / input_traffic.sum()
    return int(np.clip(0.25 / np.square(shares).sum(), 1, _kernels.workspace.MOST_INPUTS))


@dataclass(frozen=True)
class Traffic:
    """For each row of the two matrices, about how many pairs touch it in an epoch."""

    inputs: NDArray[np.float64]
    outputs: NDArray[np.float64]


class Workload(Protocol):
    unit: str  # what progress counts
    units_per_epoch: int
    batches_per_epoch: int
    untrained_loss: float  # of an observed pair with its noise


class PairSource(Workload, Protocol):
    is_cbow: bool
    biases: NDArray[np.float32]
    traffic: Traffic

    def plan(self, epoch: int, batch: int) -> Plan:
        """The same arguments always give the same plan."""


@dataclass
class Sampler:
    """Draws ids in proportion to `weights`.

    Most words share their count with their neighbours, so the alias table covers runs of equal weight.
    That keeps it small enough to stay in the CPU's cache.
    """

    weights: NDArray[np.float64]
    table: NDArray[np.int32] = field(init=False)
    run_starts: NDArray[np.int32] = field(init=False)

    def __post_init__(self) -> None:
        changes = np.flatnonzero(self.weights[1:] != self.weights[:-1]) + 1
        self.run_starts = np.concatenate([[0], changes, [len(self.weights)]]).astype(np.int32)
        masses = self.weights[self.run_starts[:-1]] * np.diff(self.run_starts)
        runs = np.flatnonzero(masses > 0).astype(np.int32)
        self.table = np.empty((len(runs), 3), np.int32)
        _kernels.sampling.fill_alias_tables(np.array([0, len(runs)]), runs, masses[runs], 1.0, self.table)

    def fill_noise(self, outputs: NDArray[np.int32], key: int, observed: int = 1) -> None:
        _kernels.pairs.draw_noise(self.table, self.run_starts, key, observed, outputs)

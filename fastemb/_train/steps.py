"""The steps of skip-gram and CBOW choose the kernel that follows a plan."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._kernels.training.records import Plan, View
from fastemb._optimisers.optimiser import Step


def safe_input_count(input_traffic: NDArray[np.float64]) -> int:
    """Return how many inputs may move at once. In a small vocabulary, repeats of a word multiply its step."""
    shares = input_traffic / input_traffic.sum()
    return int(np.clip(0.25 / np.square(shares).sum(), 1, _kernels.workspace.MOST_INPUTS))


@dataclass(frozen=True)
class PairStep(Step):
    """In this step each input predicts the outputs. `biases`, unless empty, is added to their logits."""

    biases: NDArray[np.float32] = field(default_factory=lambda: np.empty(0, np.float32))

    def take(self, plan: Plan, inputs: View, outputs: View, rate: float) -> tuple[float, int]:
        if self.bags is None:
            return _kernels.update.apply_steps(plan, inputs, outputs, self.biases, rate)
        return _kernels.bags.apply_pair_steps(plan, inputs, outputs, self.bags, self.biases, rate)


@dataclass(frozen=True)
class MeanStep(Step):
    """In this step the inputs' mean predicts the outputs, or with `sizes` the sum of all their rows does."""

    sizes: NDArray[np.float32] = field(default_factory=lambda: np.empty(0, np.float32))

    def take(self, plan: Plan, inputs: View, outputs: View, rate: float) -> tuple[float, int]:
        if self.bags is None:
            return _kernels.cbow.apply_steps(plan, inputs, outputs, self.sizes, rate), len(plan.steps)
        loss = _kernels.bags.apply_mean_steps(plan, inputs, outputs, self.bags, self.sizes, rate)
        return loss, len(plan.steps)

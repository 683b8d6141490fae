"""This module trains several losses on the same rows, as gensim and word2vec.c can."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastemb._kernels.training.records import Bags, View
from fastemb._optimisers.copies import Marks
from fastemb._optimisers.optimiser import PairSource, Step, Traffic
from fastemb._train.steps import MeanStep
from fastemb._train.tree import PathPairs, Tree
from fastemb._train.window_pairs import PairOptions, WindowPairs, WindowText


class _EachStep(Step):
    """This step takes a plan that lists other steps, each with a plan of its own."""

    def take(self, plan: Any, inputs: View, outputs: View, rate: float) -> tuple[float, int]:
        losses, pairs = zip(*(step.take(own, inputs, outputs, rate) for step, own in plan), strict=True)
        return sum(losses), sum(pairs)

    def mark(self, plan: Any, inputs: Marks, outputs: Marks) -> None:
        for step, own in plan:
            step.mark(own, inputs, outputs)


def _added(arrays: Sequence[NDArray[np.float64]]) -> NDArray[np.float64]:
    return np.sum([np.pad(array, (0, max(map(len, arrays)) - len(array))) for array in arrays], axis=0)


class Mixture:
    """A mixture is a source whose batches each take an equal share of several sources' batches."""

    def __init__(self, sources: Sequence[PairSource]) -> None:
        self._sources = sources
        self.step: Step = _EachStep(sources[0].step.bags)
        self.unit, self.units_per_epoch = sources[0].unit, sources[0].units_per_epoch
        self.batches_per_epoch = min(source.batches_per_epoch for source in sources)
        self.untrained_loss = max(source.untrained_loss for source in sources)
        inputs, outputs = [s.traffic.inputs for s in sources], [s.traffic.outputs for s in sources]
        self.traffic = Traffic(_added(inputs), _added(outputs))

    def plan(self, epoch: int, batch: int) -> Any:
        return [
            (source.step, source.plan(epoch, own))
            for source in self._sources
            for own in range(
                *(source.batches_per_epoch * b // self.batches_per_epoch for b in (batch, batch + 1))
            )
        ]


def mixture_of(
    models: Sequence[tuple[type[WindowPairs], WindowText]],
    options: PairOptions,
    *,
    has_noise: bool,
    tree: Tree | None,
    bags: Bags | None = None,
    sizes: NDArray[np.float32] | None = None,
) -> Mixture:
    """Return the mixture of each model with each loss. With `sizes`, they take sums in place of means."""
    sources: list[PairSource] = []
    for kind, text in models:
        sources += [] if tree is None else [PathPairs(kind, text, options, bags, tree)]
        sources += [kind(text, options, bags)] if has_noise else []
    for source in sources:
        if sizes is not None and isinstance(source.step, MeanStep):
            source.step = replace(source.step, sizes=sizes)
    return Mixture(sources)

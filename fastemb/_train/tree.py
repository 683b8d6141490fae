"""Hierarchical softmax predicts a word by the turns on its path through a binary tree."""

import heapq
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb._corpus.lexicon import Lexicon
from fastemb._kernels.training.records import Bags, Plan
from fastemb._models.vectors import Vectors
from fastemb._optimisers.optimiser import Traffic
from fastemb._train.layout import Layout
from fastemb._train.window_pairs import PairOptions, WindowMeans, WindowPairs, WindowText


class Tree(NamedTuple):
    """A tree holds the output rows of each word's path, and their targets as a `Plan` has them."""

    nodes: NDArray[np.int32]
    targets: NDArray[np.int32]


def tree_of(lengths: NDArray[np.integer], nodes: NDArray[np.integer], codes: NDArray[np.integer]) -> Tree:
    """Build a tree from the words' paths, which lie back to back. A target is 1 − code."""
    is_on_path = np.arange(max(1, lengths.max())) < lengths[:, None]
    tree = Tree(np.full(is_on_path.shape, nodes[:1].sum(), np.int32), np.full(is_on_path.shape, -1, np.int32))
    tree.nodes[is_on_path], tree.targets[is_on_path] = nodes, 1 - codes
    return tree


def huffman_tree(counts: NDArray[np.int64], first_row: int) -> Tree:
    """Build a Huffman tree, whose len(counts) − 1 inner nodes are the output rows from `first_row` on."""
    words, heap = len(counts), sorted(zip(counts.tolist(), range(len(counts)), strict=True))
    parents, codes = (
        np.full(2 * words, -1),
        np.zeros(2 * words, np.int32),
    )  # −1 is above the root, and above −1
    for inner in range(words, 2 * words - 1):
        (light, left), (heavy, right) = heapq.heappop(heap), heapq.heappop(heap)
        parents[left], parents[right], codes[right] = inner, inner, 1
        heapq.heappush(heap, (light + heavy, inner))
    levels = [np.arange(words)]
    while (levels[-1] >= 0).any():
        levels.append(parents[levels[-1]])
    upwards = np.column_stack(levels[::-1])
    is_on_path = upwards[:, :-1] >= 0
    nodes = upwards[:, :-1][is_on_path] - words + first_row
    return tree_of(is_on_path.sum(axis=1), nodes, codes[upwards[:, 1:][is_on_path]])


class PathPairs:
    """This source plans a model's windows, with each centre's path in place of the centre and its noise."""

    def __init__(
        self, kind: type[WindowPairs], text: WindowText, options: PairOptions, bags: Bags | None, tree: Tree
    ) -> None:
        # Either way, each step then has a row of outputs to itself.
        self._takes_means = issubclass(kind, WindowMeans)
        update = "classic" if self._takes_means else "shared"
        windows = self._windows = kind(text, replace(options, negatives=1, update=update), bags)
        self._tree, self.step, self.unit = tree, windows.step, windows.unit
        self.units_per_epoch, self.batches_per_epoch = windows.units_per_epoch, windows.batches_per_epoch
        self.untrained_loss = tree.nodes.shape[1] * math.log(2)  # at most
        visits = windows.observations[:, None] * (tree.targets >= 0)
        self.traffic = Traffic(
            windows.traffic.inputs, np.bincount(tree.nodes.ravel(), visits.ravel()).astype(float)
        )

    def plan(self, epoch: int, batch: int) -> Plan:
        plan = self._windows.plan(epoch, batch)
        nodes, targets = (table.take(plan.outputs[:, 0], axis=0) for table in self._tree)
        most_inputs = 1 if self._takes_means else plan.most_inputs
        return plan._replace(outputs=nodes, targets=targets, most_inputs=most_inputs, is_classic=False)


class TreeLayout(Layout):
    """This layout has output rows that are not contexts, and leaves them out of the model."""

    def __init__(self, lexicon: Lexicon, output_rows: int) -> None:
        super().__init__(lexicon)
        self.row_counts = (len(lexicon.words), output_rows)

    def model(self, rows: NDArray[np.float32], contexts: object, init: Vectors | None) -> Vectors:
        return super().model(rows, None, init)
